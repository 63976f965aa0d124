"""`landmarkxc compress`."""

import argparse

from landmarkxc.cli.files import check_model_output, read_data
from landmarkxc.cli.options import (
    add_model_output,
    add_read_options,
    add_threads,
    byte_count,
    loss_bound,
)
from landmarkxc.cli.terminal import change_rows, note, print_json, print_table, readable_size, say
from landmarkxc.evaluation.labelled import labelled
from landmarkxc.model import load
from landmarkxc.tools.compression import compress

_EXAMPLES = """examples:
  landmarkxc compress model.lxc validation.jsonl -o small.lxc --max-loss 0.005
  landmarkxc compress model.lxc validation.jsonl -o small.lxc --max-size 2MB
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "Shrink a model by dropping its weakest weights. No label is removed. If the size cannot\n"
        "be reached, nothing is written and the exit status is 1."
    )
    parser.epilog = _EXAMPLES
    add = parser.add_argument
    add("model", metavar="MODEL")
    add("data", metavar="VALIDATION", help="labelled rows that the model was not trained on")
    add_model_output(parser)
    goal = parser.add_mutually_exclusive_group(required=True).add_argument
    goal(
        "--max-loss", type=loss_bound, metavar="X", help="the most that mean P@k or PSP@k may fall"
    )
    goal("--max-size", type=byte_count, metavar="SIZE", help="the largest file, such as 2MB")
    add("--json", action="store_true", help="print the sizes and metrics as JSON")
    add_threads(parser)
    add_read_options(parser)


def run(args: argparse.Namespace) -> None:
    check_model_output(args.output, [args.model, args.data, args.label_xml, args.label_file])
    model = load(args.model)
    data = labelled(model, read_data(args.data, args, model))
    smaller = compress(
        model,
        data.inputs,
        data.Y,
        max_loss=args.max_loss,
        max_bytes=args.max_size,
        n_jobs=args.threads,
    )
    before, after = smaller.info["pruning"]["bytes_before"], smaller.save(args.output)
    result = smaller.info["pruning"] | {"bytes_after": after}
    if result.get("too_few_rows"):
        note(
            f"{data.Y.shape[0]:,} rows are too few to show so small a loss; no weight was dropped."
        )
    if args.json:
        print_json(result)
        return
    size = ["size", readable_size(before), readable_size(after), f"{after / before - 1:+.0%}"]
    rows = change_rows(result["metrics_before"], result["metrics_after"])
    print_table(["", "before", "after", "change"], [size, *rows])
    say(f"Wrote {args.output}.")
