"""Compare accuracy, speed and size with PECOS, napkinXC and Omikuji on the same features."""

import json
from pathlib import Path

import numpy as np

import datasets
import harness
import landmarkxc as lx
from harness import OURS, mean_at_k
from record import DOCS, Results, earlier, number, percent, table, verdict

SYSTEMS = {OURS: OURS, "pecos": "PECOS", "napkinxc": "napkinXC", "omikuji": "Omikuji"}
PRUNING = {OURS: ("max_loss", (0.005, 0.02)), "pecos": ("threshold", (0.3, 0.5))}
HEADER = ["Set", "System", "P@1 / 3 / 5", "PSP@5", "Train s", "Predict µs a row", "Load ms", "MB"]
EARLIER_NOTE = (
    "† Accuracy and size from a separate, earlier run with the same settings. "
    "It enters no time ratio."
)
# Points of mean precision and of PSP@5 over the best peer; then training, prediction and size
# as multiples of the best peer's.
USUAL_TARGETS = (0, 0, 2, 3, 8)
TARGETS = {
    "tib-sid": (1.5, 2.5, 6, 25, 25),
    "delicious": (-0.3, -0.8, 2, 3, 8),
    "mediamill-sample": (0, 0, 2, 3, 2),
}


def run_system(system, name, args, settings=()):
    """Return the rows of one system on one set: its defaults, then each pruning setting."""
    harness.say(f"{name}: {system}")
    _, Y_train, _, Y_test = datasets.load(name, args.data_dir, args.work_dir)
    worker = [harness.interpreter(system, args.work_dir), harness.HERE / "matrix_systems.py"]
    with harness.scratch(args) as folder:
        data = args.work_dir / "data" / name
        usage = harness.measure(*worker, system, data, folder, args.threads, *settings)
        rows = json.loads(Path(folder, "times.json").read_text())
        for variant, row in rows.items():
            top = np.load(Path(folder, f"{variant}.npy"))
            row.update(lx.evaluate(Y_test, top, k=(1, 3, 5), Y_train=Y_train))
            row.update(bytes=harness.size_of(Path(folder, variant)), test_rows=len(top))
    rows[system]["peak_bytes"] = usage["peak_bytes"]
    return rows


def rows_of(results, name):
    """Return a set's rows in table order, with earlier figures for systems that were not run."""
    rows = {**earlier(name), **results.of(name)} if results.of(name) else {}
    order = sorted(rows, key=lambda variant: (list(SYSTEMS).index(system_of(variant)), variant))
    return {variant: rows[variant] for variant in order}


def system_of(variant):
    return variant.partition("@")[0]


def figure_rows(name, rows):
    for place, (variant, row) in enumerate(rows.items()):
        system, _, setting = variant.partition("@")
        title = SYSTEMS[system] + (f", `{PRUNING[system][0]}={setting}`" if setting else "")
        timed = "predict_seconds" in row
        yield [
            "" if place else datasets.TITLES[name],
            f"**{title}**" if variant == OURS else title + ("" if timed else " †"),
            percent(row, "P"),
            percent(row, "PSP", [5]),
            number(row.get("train_seconds")),
            number(1e6 * row["predict_seconds"] / row["test_rows"]) if timed else "",
            number(1e3 * row["load_seconds"]) if timed else "",
            number(row["bytes"] / 1e6),
        ]


def ratio_row(name, ours, peers):
    def lead(score):
        return 100 * (score(ours) - max(map(score, peers.values())))

    def times(field):
        return min(row[field] for row in peers.values() if field in row) / ours[field]

    leads = [lead(lambda row: mean_at_k(row, "P")), lead(lambda row: row["PSP@5"])]
    ratios = [times("train_seconds"), times("predict_seconds"), times("bytes")]
    bounds = TARGETS.get(name, USUAL_TARGETS)
    cells = [
        f"{value:+.2f} ({bound:+g}, {verdict(value >= bound)})"
        for value, bound in zip(leads, bounds[:2], strict=True)
    ] + [
        f"{number(value)}x ({bound}x, {verdict(value >= bound)})"
        for value, bound in zip(ratios, bounds[2:], strict=True)
    ]
    absent = [title for system, title in SYSTEMS.items() if system not in {OURS, *peers}]
    return [datasets.TITLES[name] + (f" (without {', '.join(absent)})" if absent else ""), *cells]


def plot(by_set, path):
    import matplotlib as mpl
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 6), layout="constrained")
    lines = {}
    for place, (name, rows) in enumerate(by_set.items(), 1):
        axes = figure.add_subplot(2, 4, place)
        for colour, (system, marker) in enumerate(zip(SYSTEMS, "osD^", strict=True)):
            points = {
                variant: (row["bytes"] / 1e6, 100 * mean_at_k(row, "P"))
                for variant, row in rows.items()
                if system_of(variant) == system
            }
            if points:
                style = {"color": f"C{colour}", "marker": marker}
                axes.plot(*zip(*sorted(points.values()), strict=True), mfc="white", **style)
                (lines[SYSTEMS[system]],) = axes.plot(*points[system], **style)
        axes.set(title=datasets.TITLES[name], xscale="log")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.tick_params(which="minor", labelbottom=False)
        axes.grid(alpha=0.3)
    figure.supxlabel("Model size, MB (filled: defaults; hollow: pruned further)")
    figure.supylabel("Mean of P@1, P@3 and P@5, percent")
    figure.legend(lines.values(), lines, loc="outside upper center", ncols=len(SYSTEMS))
    with mpl.rc_context({"svg.hashsalt": OURS, "svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None})


def publish(results, plot_folder):
    by_set = {name: rows_of(results, name) for name in datasets.FEATURE_SETS}
    ratios, notes = [], []
    for name, rows in by_set.items():
        peers = {system: rows[system] for system in SYSTEMS if system in rows and system != OURS}
        if OURS in rows and peers.keys() & results.of(name).keys():
            ratios.append(ratio_row(name, rows[OURS], peers))
        if rows.keys() - results.of(name).keys():
            notes = [EARLIER_NOTE]
    if {OURS, "pecos"} <= (tib := by_set["tib-sid"]).keys():
        ratio = tib["pecos"]["load_seconds"] / tib[OURS]["load_seconds"]
        notes.append(
            f"The TIB-SID model loads {number(ratio)}x as fast as PECOS's "
            f"(10x, {verdict(ratio >= 10)})."
        )
    plot(by_set, plot_folder / "accuracy-size.svg")
    results.publish(
        "peers",
        table(["Set", "Mean P@1, 3, 5", "PSP@5", "Training", "Prediction", "Size"], ratios),
        "![Accuracy against model size on each set](accuracy-size.svg)",
        table(HEADER, [row for name in by_set for row in figure_rows(name, by_set[name])]),
        *notes,
    )


def main():
    args = harness.start(harness.options(__doc__, sets=datasets.FEATURE_SETS, systems=SYSTEMS))
    results = Results("peers", args)
    for name in args.sets:
        for system in args.systems:
            settings = PRUNING[system][1] if system in PRUNING else ()
            for variant, row in run_system(system, name, args, settings).items():
                results.put(name, variant, row)
    publish(results, args.work_dir if args.trial else DOCS)


if __name__ == "__main__":
    main()
