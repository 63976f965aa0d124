"""`landmarkxc explain`."""

import argparse
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import islice
from typing import Any

from landmarkxc.cli.options import (
    add_language,
    add_read_options,
    add_steering,
    add_threads,
    positive_int,
    read_options,
)
from landmarkxc.cli.terminal import caller, print_json, say, titled
from landmarkxc.errors import DataError
from landmarkxc.io.formats import stream_rows
from landmarkxc.io.options import Reading, ReadOptions, Request
from landmarkxc.io.rows import numbered_ids
from landmarkxc.model import Model, added, load
from landmarkxc.model.explanation import Explainer, Explanation
from landmarkxc.model.sources import Names, Neighbours
from landmarkxc.serving.stream import inputs_of

_EXAMPLES = """examples:
  landmarkxc explain model.lxc new.jsonl --limit 3
  landmarkxc explain model.lxc new.jsonl --id 4711 --label billing
  echo "my printer is jammed" | landmarkxc explain model.lxc - --format text
"""
_LEAST_SHOWN = 0.0005  # a smaller contribution would be printed as 0.000


def configure(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "Show the words (or features), landmarks and other evidence behind each tag. Their\n"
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
    add_steering(parser)
    add_language(parser)
    add_threads(parser)
    add_read_options(parser)


def _explained(model: Model, args: argparse.Namespace) -> Iterator[tuple[Any, list[Explanation]]]:
    explainer = Explainer(model, args.label, args.threads, args.language)
    cut = model.cut(args.k, only=args.only, exclude=args.exclude)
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
            yield from zip((ids[at] for at in kept), explainer.rows(inputs, cut), strict=True)
    if unmet:
        raise DataError(f"{args.data} has no row with the id {min(unmet)!r}")


def _detail(explanation: Explanation, source: str, top: int) -> str:
    """Say what a source of evidence found. An added name that decides has the match to itself."""
    matcher = added.KIND if added.KIND in explanation.evidence else Names.kind
    if source == matcher and (match := explanation.match) is not None:
        where = f"at word {match.place}" + ", in the title" * match.in_title
        times = f"; {match.times} matches in all" * (match.times > 1)
        return f' "{match.name}" as "{match.words}" {where}{times}'
    if source == Neighbours.kind and (rows := explanation.neighbours):
        listed = ", ".join(f"{row} ({cosine:.2f})" for row, cosine in rows[:top])
        return f" rows {listed}" + f" and {len(rows) - top} more" * (len(rows) > top)
    return ""


def _show(explanation: Explanation, top: int, called: Callable[[str], str]) -> None:
    if explanation.rank is not None:
        place = f"rank {explanation.rank}"
    else:
        place = "not ranked" if explanation.status == "active" else explanation.status
    say(f"  {titled(explanation.label, explanation.name)}: {explanation.score:.3f} ({place})")
    for prefix, noun, parts in (
        ("", "features", explanation.features),
        ("landmark ", "landmarks", [(called(x), value) for x, value in explanation.landmarks]),
    ):
        for name, value in parts[:top]:
            say(f"    {value:+8.3f}  {prefix}{name}")
        if rest := parts[top:]:
            say(f"    {sum(value for _, value in rest):+8.3f}  (other {noun}: {len(rest)})")
    for source, value in explanation.evidence.items():
        detail = _detail(explanation, source, top)
        if detail or source == "baseline" or abs(value) >= _LEAST_SHOWN:
            say(f"    {value:+8.3f}  ({source}){detail}")
    say(f"  = {explanation.raw:+8.3f}  (raw score)")


def run(args: argparse.Namespace) -> None:
    model = load(args.model)
    called = caller(model.table, args.language)
    for row_id, explanations in islice(_explained(model, args), args.limit):
        if args.json:
            print_json({"id": row_id, "tags": [e.as_dict() for e in explanations]}, indent=None)
            continue
        say(f"Row {row_id}" if explanations else f"Row {row_id}: no tags")
        for explanation in explanations:
            _show(explanation, args.top, called)
        say()
