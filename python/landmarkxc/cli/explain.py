"""`landmarkxc explain`."""

import argparse
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from typing import Any

from landmarkxc.cli.options import add_read_options, add_threads, positive_int, read_options
from landmarkxc.cli.terminal import print_json, say, titled
from landmarkxc.errors import DataError
from landmarkxc.io.formats import stream_rows
from landmarkxc.io.options import Reading, ReadOptions, Request
from landmarkxc.io.rows import numbered_ids
from landmarkxc.model import Model, load
from landmarkxc.model.explanation import Explainer, Explanation
from landmarkxc.serving.stream import inputs_of

_EXAMPLES = """examples:
  landmarkxc explain model.lxc new.jsonl --limit 3
  landmarkxc explain model.lxc new.jsonl --id 4711 --label billing
  echo "my printer is jammed" | landmarkxc explain model.lxc - --format text
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "Show the words (or features) and landmarks behind each tag. With the intercept, their\n"
        "contributions add up to the raw score, from which the probability follows."
    )
    parser.epilog = _EXAMPLES
    add = parser.add_argument
    add("model", metavar="MODEL")
    add("data", metavar="DATA", help="rows to explain; - is a pipe")
    add("-k", type=positive_int, default=5, help="tags for each row (default: 5)")
    add("--label", action="append", metavar="NAME", help="explain this label, be it a tag or not")
    add("--id", action="append", help="explain only the rows with this id; may be repeated")
    add("--limit", type=positive_int, metavar="N", help="stop after this many rows")
    add("--top", type=positive_int, default=5, metavar="N", help="words to list (default: 5)")
    add("--json", action="store_true", help="print JSON Lines, with every contribution")
    add_threads(parser)
    add_read_options(parser)


def _explained(model: Model, args: argparse.Namespace) -> Iterator[tuple[Any, list[Explanation]]]:
    explainer = Explainer(model, args.label, args.threads)
    options = ReadOptions(n_jobs=args.threads, **read_options(args))
    wanted, unmet, n_rows = set(args.id or ()), set(args.id or ()), 0
    with closing(
        stream_rows(args.data, Request(options, like=Reading.of(model.reading)))
    ) as batches:
        for rows in batches:
            if rows.errors:
                raise DataError(rows.errors[min(rows.errors)])
            given = inputs_of(model, rows)
            ids = numbered_ids(rows, n_rows)
            n_rows += len(ids)
            kept = [at for at, row_id in enumerate(ids) if not wanted or str(row_id) in wanted]
            if not kept:
                continue
            unmet -= {str(ids[at]) for at in kept}
            inputs = (
                [given[at] for at in kept] if isinstance(given, list) else given.to_scipy()[kept]
            )
            yield from zip((ids[at] for at in kept), explainer.rows(inputs, args.k), strict=True)
    if unmet:
        raise DataError(f"{args.data} has no row with the id {min(unmet)!r}")


def _show(explanation: Explanation, top: int) -> None:
    if explanation.rank is not None:
        place = f"rank {explanation.rank}"
    else:
        place = "no known word" if explanation.status == "active" else explanation.status
    say(f"  {titled(explanation.label, explanation.name)}: {explanation.score:.3f} ({place})")
    for prefix, noun, parts in (
        ("", "features", explanation.features),
        ("landmark ", "landmarks", explanation.landmarks),
    ):
        for name, value in parts[:top]:
            say(f"    {value:+8.3f}  {prefix}{name}")
        if rest := parts[top:]:
            say(f"    {sum(value for _, value in rest):+8.3f}  (other {noun}: {len(rest)})")
    say(f"    {explanation.intercept:+8.3f}  (intercept)")
    say(f"  = {explanation.raw:+8.3f}  (raw score)")


def run(args: argparse.Namespace) -> None:
    for row_id, explanations in islice(_explained(load(args.model), args), args.limit):
        if args.json:
            print_json({"id": row_id, "tags": [vars(e) for e in explanations]}, indent=None)
            continue
        say(f"Row {row_id}" if explanations else f"Row {row_id}: no tags")
        for explanation in explanations:
            _show(explanation, args.top)
        say()
