"""`landmarkxc plugins`: every score, propagator, regressor and encoder that can be chosen."""

import argparse
from collections.abc import Iterator

from landmarkxc.cli.terminal import print_json, print_table
from landmarkxc.errors import PluginError
from landmarkxc.registry import ENCODERS, PROPAGATORS, REGRESSORS, SCORES, Registry


def configure(parser: argparse.ArgumentParser) -> None:
    parser.description = "List the scores, propagators, regressors and encoders on this machine."
    parser.epilog = "examples:\n  landmarkxc plugins\n  landmarkxc plugins --check --json\n"
    parser.add_argument(
        "--check", action="store_true", help="import each one, and exit with 1 if any is broken"
    )
    parser.add_argument("--json", action="store_true", help="print JSON")


def _rows(registry: Registry, check: bool) -> Iterator[dict[str, str]]:
    for name, entry in registry.choices().items():
        row = {
            "kind": registry.kind,
            "name": name,
            "distribution": f"{entry.distribution} {entry.version}".strip(),
            "target": entry.target,
            "note": "" if name == entry.name else f"the name {entry.name!r} clashes",
        }
        if check:
            try:
                registry.load(entry)
                row["status"] = "ok"
            except PluginError as error:
                row.update(status="broken", note=str(error))
        yield row


def run(args: argparse.Namespace) -> int:
    kinds = (SCORES, PROPAGATORS, REGRESSORS, ENCODERS)
    rows = [row for each in kinds for row in _rows(each, args.check)]
    if args.json:
        print_json(rows)
    else:
        columns = ["kind", "name", "distribution", "status", "note"]
        header = [column for column in columns if any(row.get(column) for row in rows)]
        print_table(header, ([row[column] for column in header] for row in rows))
    return int(any(row.get("status") == "broken" for row in rows))
