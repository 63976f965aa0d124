"""Train on TIB-SID and on ten times TIB-SID, and compare time, accuracy and peak memory."""

import harness
from datasets import TEN_TIMES
from harness import OURS
from peers import EARLIER_NOTE, HEADER, figure_rows, rows_of, run_system
from record import TARGET_HEADER, Results, table, target


def main():
    parser = harness.options(__doc__, systems=[OURS, "pecos"])
    parser.set_defaults(systems=[OURS])
    args = harness.start(parser)
    results = Results("scale", args)
    for system in args.systems:
        for name in ("tib-sid", TEN_TIMES):
            results.put(name, system, run_system(system, name, args)[system])

    small, large = results.of("tib-sid"), rows_of(results, TEN_TIMES)
    targets = []
    if ours := large.get(OURS):
        growth = ours["train_seconds"] / small[OURS]["train_seconds"]
        targets = [
            target("Growth of training time", growth, "at most", 15, "x"),
            target("P@1", 100 * ours["P@1"], "at least", 47.5),
            target("Peak memory, data included", ours["peak_bytes"] / 1e9, "under", 5, " GB"),
            target("Peak memory on TIB-SID", small[OURS]["peak_bytes"] / 1e9, "under", 1.5, " GB"),
        ]
    results.publish(
        "scale",
        table(TARGET_HEADER, targets),
        table(HEADER, [*figure_rows("tib-sid", small), *figure_rows(TEN_TIMES, large)]),
        *([] if "pecos" in results.of(TEN_TIMES) else [EARLIER_NOTE]),
    )


if __name__ == "__main__":
    main()
