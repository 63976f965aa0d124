"""Keep results as JSON, and write them as tables into marked sections of the pages in docs/."""

import json
import operator
import os
import platform
import re
import subprocess
from pathlib import Path

from harness import HERE

DOCS = HERE.parent / "docs"
_RELATIONS = {"at least": operator.ge, "at most": operator.le, "under": operator.lt}
TARGET_HEADER = ["Measure", "Measured", "Target", "Result"]


class Results:
    """One benchmark's rows, by group and name. A new row replaces only its own predecessor."""

    def __init__(self, benchmark, args):
        self.trial = args.trial
        self.path = (args.work_dir if args.trial else HERE) / "results" / f"{benchmark}.json"
        self.groups = json.loads(self.path.read_text()) if self.path.exists() else {}
        self.origin = {"machine": f"{_processor()}, {args.threads} threads", "commit": _commit()}

    def put(self, group, name, row):
        self.groups.setdefault(group, {})[name] = {**row, **self.origin}
        self.path.parent.mkdir(exist_ok=True)
        self.path.write_text(json.dumps(self.groups, indent=1, sort_keys=True) + "\n")

    def of(self, group):
        return self.groups.get(group, {})

    def publish(self, section, *blocks, page="benchmarks.md"):
        """Print the blocks, and put them between `<!-- section -->` and `<!-- /section -->`."""
        machines = {row["machine"] for rows in self.groups.values() for row in rows.values()}
        if not machines:
            return
        text = "\n\n".join([*blocks, f"Measured on {'; '.join(sorted(machines))}."])
        print(text, end="\n\n")
        if not self.trial:
            path = DOCS / page
            opening, closing = f"<!-- {section} -->", f"<!-- /{section} -->"
            before, rest = path.read_text("utf-8").split(opening)
            after = rest.split(closing)[1]
            path.write_text(f"{before}{opening}\n{text}\n{closing}{after}", "utf-8")


def earlier(group):
    """Accuracy and size of slow peers from a separate run, to stand in where they were skipped."""
    return json.loads((HERE / "results" / "earlier.json").read_text()).get(group, {})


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


def verdict(met):
    return "met" if met else "**missed**"


def target(what, value, relation, bound, unit=""):
    """Return a row under TARGET_HEADER."""
    met = _RELATIONS[relation](value, bound)
    return [what, f"{number(value)}{unit}", f"{relation} {bound:g}{unit}", verdict(met)]


def _processor():
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return f"{model[1] if model else platform.machine()} ({os.cpu_count()} CPUs)"


def _commit():
    command = ["git", "rev-parse", "--short", "HEAD"]
    return subprocess.run(command, cwd=HERE, capture_output=True, text=True).stdout.strip()
