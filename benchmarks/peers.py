"""Compare accuracy, speed and size with PECOS, napkinXC and Omikuji on the same features."""

import json
from itertools import product
from pathlib import Path

import numpy as np

import datasets
import harness
import landmarkxc as lx
from harness import OURS, mean_at_k
from record import DOCS, Results, megabytes, number, percent, table, times

LINEAR = f"{OURS}-no-rerank"
OWN = {OURS: OURS, LINEAR: f"{OURS}, `rerank=False`"}
PEERS = {"pecos": "PECOS", "napkinxc": "napkinXC", "omikuji": "Omikuji (Bonsai, one call a row)"}
SYSTEMS = OWN | PEERS
PRUNING = {OURS: ("max_loss", (0.005, 0.02)), "pecos": ("threshold", (0.3, 0.5))}
HEADER = ["Set", "System", "P@1 / 3 / 5", "PSP@5", "Train s", "Predict µs a row", "Load ms"]
HEADER += ["MB, compressed"]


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
            row.update(harness.sizes_of(system, Path(folder, variant)), test_rows=len(top))
    rows[system]["peak_bytes"] = usage["peak_bytes"]
    return rows


def rows_of(results, name):
    """Return a set's rows in table order."""
    rows = results.of(name)
    order = sorted(rows, key=lambda variant: (list(SYSTEMS).index(system_of(variant)), variant))
    return {variant: rows[variant] for variant in order}


def system_of(variant):
    return variant.partition("@")[0]


def figure_rows(name, rows):
    for place, (variant, row) in enumerate(rows.items()):
        system, _, setting = variant.partition("@")
        title = SYSTEMS[system] + (f", `{PRUNING[system][0]}={setting}`" if setting else "")
        yield [
            "" if place else datasets.TITLES[name],
            f"**{title}**" if variant == OURS else title,
            percent(row, "P"),
            percent(row, "PSP", [5]),
            number(row.get("train_seconds")),
            number(1e6 * row["predict_seconds"] / row["test_rows"]),
            number(1e3 * row["load_seconds"]),
            megabytes(row),
        ]


def ratio_row(name, system, ours, peers):
    """Compare with the best peer in each column, and name it."""

    def named(cell, peer):
        return f"{cell} ({PEERS[peer].split()[0]})"

    cells = []
    for score in (lambda row: mean_at_k(row, "P"), lambda row: row["PSP@5"]):
        best, peer = max((score(row), peer) for peer, row in peers.items())
        cells.append(named(f"{100 * (score(ours) - best):+.2f}", peer))
    for field in ("train_seconds", "predict_seconds", "compressed_bytes"):
        costs = {peer: row[field] for peer, row in peers.items() if field in row}
        peer = min(costs, key=costs.get, default=None)
        cells.append(named(times(peers[peer], ours, field), peer) if peer else "")
    absent = [title.split()[0] for peer, title in PEERS.items() if peer not in peers]
    title = datasets.TITLES[name] + (f" (without {', '.join(absent)})" if absent else "")
    return [title, "defaults" if system == OURS else "`rerank=False`", *cells]


def plot(by_set, path):
    import matplotlib as mpl
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 6), layout="constrained")
    lines = {}
    for place, (name, rows) in enumerate(by_set.items(), 1):
        axes = figure.add_subplot(2, 4, place)
        for colour, (system, marker) in enumerate(zip(SYSTEMS, "ovsD^", strict=True)):
            points = {
                variant: (row["compressed_bytes"] / 1e6, 100 * mean_at_k(row, "P"))
                for variant, row in rows.items()
                if system_of(variant) == system and "compressed_bytes" in row
            }
            if points:
                style = {"color": f"C{colour}", "marker": marker}
                axes.plot(*zip(*sorted(points.values()), strict=True), mfc="white", **style)
                (lines[SYSTEMS[system].replace("`", "")],) = axes.plot(*points[system], **style)
        axes.set(title=datasets.TITLES[name], xscale="log")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.tick_params(which="minor", labelbottom=False)
        axes.grid(alpha=0.3)
    figure.supxlabel("Compressed size, MB (filled: defaults; hollow: pruned further)")
    figure.supylabel("Mean of P@1, P@3 and P@5, percent")
    figure.legend(lines.values(), lines, loc="outside upper center", ncols=len(SYSTEMS))
    with mpl.rc_context({"svg.hashsalt": OURS, "svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None})


def publish(results, plot_folder):
    by_set = {name: rows for name in datasets.FEATURE_SETS if (rows := rows_of(results, name))}
    if not by_set:
        return
    ratios = []
    for name, rows in by_set.items():
        if peers := {peer: rows[peer] for peer in PEERS if peer in rows}:
            ratios += [ratio_row(name, own, rows[own], peers) for own in OWN if own in rows]
    plot(by_set, plot_folder / "accuracy-size.svg")
    header = ["Set", "Settings", "Mean P@1, 3, 5", "PSP@5", "Training", "Prediction", "Size"]
    results.publish(
        "peers",
        table(header, ratios),
        "![Accuracy against model size on each set](accuracy-size.svg)",
        table(HEADER, [row for name in by_set for row in figure_rows(name, by_set[name])]),
    )


def main():
    parser = harness.options(__doc__, sets=datasets.FEATURE_SETS, systems=SYSTEMS)
    parser.add_argument("--no-pruned", action="store_true", help="skip the smaller models")
    harness.add_rounds(parser)
    args = harness.start(parser)
    results = Results("peers", args)
    for name in args.sets:
        datasets.load(name, args.data_dir, args.work_dir)  # with no systems, this fills the cache
        rows = {}
        for turn, system in product(range(args.rounds), args.systems):
            pruned = system in PRUNING and not args.no_pruned and turn == 0
            found = run_system(system, name, args, PRUNING[system][1] if pruned else ())
            for variant, row in found.items():
                rows[variant] = harness.quickest(row, rows.get(variant, {}))
        for variant, row in rows.items():
            results.put(name, variant, row)
    publish(results, args.work_dir if args.trial else DOCS)


if __name__ == "__main__":
    main()
