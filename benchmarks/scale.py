"""Train on TIB-SID and on many times TIB-SID, and compare time, accuracy and peak memory."""

import harness
from datasets import COPIES
from harness import OURS
from peers import HEADER, OWN, figure_rows, rows_of, run_system
from record import Results, number, table, times

BASE = "tib-sid"


def main():
    sets = [BASE, *COPIES]
    parser = harness.options(__doc__, sets=sets, systems=[*OWN, "pecos"])
    parser.set_defaults(sets=sets[:2], systems=[OURS])
    args = harness.start(parser)
    results = Results("scale", args)
    for system in args.systems:
        for name in args.sets:
            results.put(name, system, run_system(system, name, args)[system])

    lines = []
    for name in sets:
        rows = rows_of(results, name)
        for cells, (system, row) in zip(figure_rows(name, rows), rows.items(), strict=True):
            base = {} if name == BASE else results.of(BASE).get(system, {})
            growth = [times(costs(row), costs(base), field) for field in costs(row)]
            lines.append([*cells, number(row["peak_bytes"] / 1e9), *growth])
    header = [*HEADER, "Peak GB", "Growth of training", "Growth of a row's prediction"]
    results.publish("scale", table(header, lines))


def costs(row):
    """The seconds of training, and of predicting one row."""
    return row and {"train": row["train_seconds"], "row": row["predict_seconds"] / row["test_rows"]}


if __name__ == "__main__":
    main()
