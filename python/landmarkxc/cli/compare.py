"""`landmarkxc compare`."""

import argparse

from landmarkxc.cli.files import read_data
from landmarkxc.cli.options import (
    add_ranking,
    add_read_options,
    add_threads,
    loss_bound,
    positive_int,
)
from landmarkxc.cli.terminal import change_rows, note, print_json, print_table, say, titled
from landmarkxc.model import load
from landmarkxc.tools.comparison import Comparison, compare

_EXAMPLES = """examples:
  landmarkxc compare model.lxc next.lxc test.jsonl
  landmarkxc compare model.lxc next.lxc test.jsonl --max-loss 0.005 && mv next.lxc model.lxc
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "Compare two models on labelled data: the change in each metric, the labels that lost\n"
        "most, and the share of documents whose tags change."
    )
    parser.epilog = _EXAMPLES
    add = parser.add_argument
    add("old", metavar="OLD", help="the model in service")
    add("new", metavar="NEW", help="the model that would replace it")
    add("data", metavar="DATA", help="labelled rows that neither was trained on")
    add(
        "--max-loss",
        type=loss_bound,
        metavar="X",
        help="exit with status 1 if mean P@k or mean PSP@k falls by more than this",
    )
    add_ranking(parser)
    add("--top", type=positive_int, default=10, metavar="N", help="labels to list (default: 10)")
    add("--json", action="store_true", help="print JSON, with metrics as fractions")
    add_threads(parser)
    add_read_options(parser)


def _show(result: Comparison, k: int, top: int) -> None:
    print_table(["percent", "old", "new", "change"], change_rows(result.old, result.new))
    say()
    if result.lost_most:
        rows = [
            [titled(lost.label, lost.name), lost.support, lost.old_correct, lost.new_correct]
            for lost in result.lost_most[:top]
        ]
        print_table(["lost most", "support", "old hits", "new hits"], rows)
    else:
        say("No label lost.")
    say()
    say(f"The top-{k} tags change for {result.changed_share:.1%} of {result.rows:,} documents.")


def run(args: argparse.Namespace) -> int:
    old, new = load(args.old), load(args.new)
    data = read_data(args.data, args, new)
    result = compare(old, new, data, k=args.k, tail_power=args.tail_power, n_jobs=args.threads)
    passed = None if args.max_loss is None else result.passes(args.max_loss)
    if args.json:
        lost_most = [lost._asdict() for lost in result.lost_most[: args.top]]
        print_json(vars(result) | {"lost_most": lost_most, "passed": passed})
    else:
        _show(result, max(args.k), args.top)
    if passed is not None:
        verdict = "Passed" if passed else "Failed"
        note(f"{verdict}: the loss is {result.loss:.4f}, and the bound is {args.max_loss:g}.")
    return 1 if passed is False else 0
