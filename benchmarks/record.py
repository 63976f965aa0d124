"""Keep results as JSON, and write them as tables into marked sections of the pages in docs/."""

import json
import os
import platform
import re
import subprocess
from datetime import UTC, datetime
from pathlib import Path

from harness import HERE, say

DOCS = HERE.parent / "docs"
# Rows that one command measured share this, so their times can be compared with most trust.
RUN = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


class Results:
    """One benchmark's rows, by group and name. A new row replaces only its own predecessor."""

    def __init__(self, benchmark, args):
        self.trial = args.trial
        self.path = (args.work_dir if args.trial else HERE) / "results" / f"{benchmark}.json"
        self.groups = self._stored()
        machine = f"{_processor()}, {args.threads} threads"
        self.origin = {"machine": machine, "commit": _commit(), "run": RUN}

    def _stored(self):
        return json.loads(self.path.read_text()) if self.path.exists() else {}

    def put(self, group, name, row):
        """Store a row. Its variants, named `name@setting`, are then out of date, and go."""
        self.groups = self._stored()
        rows = {key: old for key, old in self.of(group).items() if not key.startswith(f"{name}@")}
        self.groups[group] = {**rows, name: {**row, **self.origin}}
        self.path.parent.mkdir(exist_ok=True)
        self.path.write_text(json.dumps(self.groups, indent=1, sort_keys=True) + "\n")

    def of(self, group):
        return self.groups.get(group, {})

    def publish(self, section, *blocks, page=DOCS / "benchmarks.md"):
        """Print the blocks, and put them between `<!-- section -->` and `<!-- /section -->`."""
        machines = {row["machine"] for rows in self.groups.values() for row in rows.values()}
        if not machines:
            return
        text = "\n\n".join([*blocks, f"Measured on {'; '.join(sorted(machines))}."])
        print(text, end="\n\n")
        if self.trial:
            return
        opening, closing = f"<!-- {section} -->", f"<!-- /{section} -->"
        before, found, rest = page.read_text("utf-8").partition(opening)
        if found:
            page.write_text(
                f"{before}{opening}\n{text}\n{closing}{rest.split(closing)[1]}", "utf-8"
            )
        else:
            say(f"{page.name} has no {opening}, so this table was only printed")


def table(header, rows):
    return "\n".join(
        "| " + " | ".join(map(str, row)) + " |" for row in [header, ["---"] * len(header), *rows]
    )


def number(value):
    """Three significant digits, never in exponent form."""
    if value is None:
        return ""
    exponent = int(f"{value:e}".partition("e")[2])
    return f"{value:,.{max(0, 2 - exponent)}f}"


def percent(metrics, name, ks=(1, 3, 5)):
    return " / ".join(f"{100 * metrics[f'{name}@{k}']:.2f}" for k in ks)


def times(theirs, ours, field):
    """How many times less of `field` we need, or nothing where either side has no figure."""
    return f"{number(theirs[field] / ours[field])}x" if field in theirs and field in ours else ""


def megabytes(row, field="compressed_bytes"):
    return number(row[field] / 1e6) if field in row else ""


def _processor():
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return f"{model[1] if model else platform.machine()} ({os.cpu_count()} CPUs)"


def _git(*arguments):
    done = subprocess.run(["git", *arguments], cwd=HERE.parent, capture_output=True, text=True)
    return done.stdout.strip()


def _commit():
    """The checkout's commit, with "+" if the product has changes that are not in it."""
    is_changed = _git("status", "--porcelain", "python", "cpp")
    return _git("rev-parse", "--short", "HEAD") + ("+" if is_changed else "")
