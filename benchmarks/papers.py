"""Reproduce the landmark paper's experiments, and write the tables of docs/papers.md."""

import json
import os
import sys
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np

import datasets
import harness
import landmarkxc as lx
from datasets import TITLES
from landmarkxc.training.flow import Settings, train
from landmarkxc.training.presets import PRESETS
from papers_large import SHAPES, SOLVES
from record import DOCS, Results, number, percent, table

KS = (1, 3, 5)
COST = ("Wall s", "CPU s", "Peak GB")
PRECISIONS = "P@1 / 3 / 5"
# Barezi et al. 2019: the landmark method's means and deviations, and the best mean of any method.
PUBLISHED = {
    "bibtex": ((64.56, 39.51, 28.80), (0.79, 0.34, 0.26), (65.08, 39.64, 28.87)),
    "delicious": ((65.13, 59.07, 54.52), (0.39, 0.41, 0.34), (69.61, 64.12, 59.27)),
}
PUBLISHED_ABLATION = {
    "bibtex": (60.98, 63.27, 63.29, 64.55),
    "delicious": (62.71, 62.71, 64.33, 65.14),
}
# By folder: the published precisions, and the authors' number of landmarks.
FULL_SETS = {
    "eurlex-4k": ((81.04, 67.91, 56.81), 100),
    "mediamill": ((84.25, 67.29, 52.90), 30),
    "wiki10-31k": ((86.05, 76.85, 67.77), 100),
}
STUDIED = ("bibtex", "delicious", "eurlex-sample")
DEFAULT_SETS = (*datasets.FEATURE_SETS, "cooking")
ALONE = {**PRESETS["paper"], "outlier_regressor": None}
ABLATION = {
    "Graph term": {**ALONE, "score_weight": 0.0},
    "Score term": {**ALONE, "graph_weight": 0.0},
    "Both": ALONE,
    "Both, plus outliers": PRESETS["paper"],
}
CURVE = {str(k): {**ALONE, "n_landmarks": k} for k in (10, 25, 50, 100, 200, 400)}
SCORES = {name: {**ALONE, "score_func": name} for name in ("g2", "chi2", "fisher_z", "t")}
TEMPERING = {
    "Equation 6": ALONE,
    "Shrunken scores": {**ALONE, "score_options": {"shrink": 50}},
    "Their root": {**ALONE, "temper_scores": True},
}
DEFAULTS = {"Default": {}, "Without landmarks": {"n_landmarks": 0}, "Accurate": PRESETS["accurate"]}


def measured(parts, settings, args, cache=None):
    """Train on the first two parts, and evaluate on the last two."""
    X, Y, X_test, Y_test = parts
    start = time.perf_counter()
    model = train(X, Y, Settings(**settings), n_jobs=args.threads, cache=cache).model
    seconds = time.perf_counter() - start
    found = lx.evaluate(Y_test, model.predict_topk(X_test, n_jobs=args.threads).indices, KS)
    row = {f"P@{k}": found[f"P@{k}"] for k in KS}
    harness.say(f"{percent(row, 'P')} in {seconds:.1f} s: {settings}")
    return {**row, "train_seconds": seconds, "through_landmarks": bool(model.scorer.routes)}


def standard_splits(name, data_dir):
    """Yield the ten splits. Each column of a split file lists one-based row numbers."""
    data = lx.read(data_dir / name / "all.txt.gz")
    train_rows, test_rows = (
        np.loadtxt(data_dir / name / f"{part}_splits.txt.gz", dtype=int).T - 1
        for part in ("train", "test")
    )
    for fit, test in zip(train_rows, test_rows, strict=True):
        yield data.X[fit], data.Y[fit], data.X[test], data.Y[test]


def cells(values):
    return " / ".join(f"{value:.2f}" for value in values)


def ten_splits(preset, results, args):
    """Yield each set's name, and its means and deviations in percent."""
    for name in PUBLISHED:
        if name in args.sets:
            for split, parts in enumerate(standard_splits(name, args.data_dir)):
                results.put(name, str(split), measured(parts, PRESETS[preset], args))
        if len(rows := results.of(name)) == 10:
            values = 100 * np.array([[row[f"P@{k}"] for k in KS] for row in rows.values()])
            yield name, values.mean(axis=0), values.std(axis=0, ddof=1)


def paper(results, args):
    rows = []
    for name, means, deviations in ten_splits("paper", results, args):
        published, spread, _ = PUBLISHED[name]
        rows.append([TITLES[name], *map(cells, (means, deviations, published, spread))])
    return [table(["Set", PRECISIONS, "Deviation", "Published", "Deviation"], rows)]


def accurate(results, args):
    rows = []
    for name, means, deviations in ten_splits("accurate", results, args):
        best = PUBLISHED[name][2]
        rows.append([TITLES[name], *map(cells, (means, deviations, best))])
    return [table(["Set", PRECISIONS, "Deviation", "Best published"], rows)]


def compare(variants, names, results, args):
    """Measure each variant on each set, and return the sets that have every result."""
    for name in (name for name in names if name in args.sets):
        parts, cache = datasets.load(name, args.data_dir, args.work_dir), {}
        for variant, settings in variants.items():
            results.put(name, variant, measured(parts, settings, args, cache))
    return [name for name in names if variants.keys() <= results.of(name).keys()]


def by_variant(title, variants, results, args):
    names = compare(variants, STUDIED, results, args)
    rows = [[v, *(percent(results.of(name)[v], "P") for name in names)] for v in variants]
    return table([title, *(f"{TITLES[name]}, {PRECISIONS}" for name in names)], rows)


def ablation(results, args):
    published = zip(ABLATION, *PUBLISHED_ABLATION.values(), strict=True)
    header = ["Published", *(f"{TITLES[name]}, P@1" for name in PUBLISHED_ABLATION)]
    return [by_variant("Selection", ABLATION, results, args), table(header, published)]


def curve(results, args):
    return [by_variant("Landmarks", CURVE, results, args)]


def scores(results, args):
    return [by_variant("Score", SCORES, results, args)]


def tempering(results, args):
    return [by_variant("Selection", TEMPERING, results, args)]


def defaults(results, args):
    def cell(row):
        return percent(row, "P") + (" †" if row["through_landmarks"] else "")

    rows = [
        [TITLES[name], *(cell(results.of(name)[variant]) for variant in DEFAULTS)]
        for name in compare(DEFAULTS, DEFAULT_SETS, results, args)
    ]
    return [table([f"Set, {PRECISIONS}", *DEFAULTS], rows)]


def full(results, args):
    rows = []
    for name, (published, n_landmarks) in FULL_SETS.items():
        paths = [
            min((args.data_dir / name).glob(f"{p}.txt*"), default=None) for p in ("train", "test")
        ]
        if name in args.sets and all(paths):
            fit, test = map(lx.read, paths)
            parts = fit.X, fit.Y, test.inputs(fit.X.shape[1]), test.labels_for(fit.labels)
            settings = {**PRESETS["paper"], "n_landmarks": n_landmarks}
            results.put("full", name, measured(parts, settings, args))
        if row := results.of("full").get(name):
            rows.append([f"`{name}`", percent(row, "P"), cells(published)])
    return [table(["Folder", PRECISIONS, "Published"], rows)]


def in_own_process(name, args):
    with harness.scratch(args) as folder:
        report = Path(folder, "report.json")
        script = harness.HERE / "papers_large.py"
        usage = harness.measure(sys.executable, script, name, args.threads, report)
        return {**usage, **json.loads(report.read_text())}


def cost(row):
    return [number(row["wall"]), number(row["cpu"]), number(row["peak_bytes"] / 1e9)]


def shapes(results, args):
    rows = []
    for name, (n_rows, n_features, _, n_labels, _) in SHAPES.items():
        if name.lower() in args.sets:
            results.put("shapes", name, in_own_process(name, args))
        if row := results.of("shapes").get(name):
            sizes = [f"{size:,.0f}" for size in (n_rows, n_features, row["per_row"], n_labels)]
            rows.append([name, *sizes, *cost(row)])
    header = ["Shape", "Rows", "Features", "Non-zeros a row", "Labels", *COST]
    return [table(header, rows)]


def solves(results, args):
    """Run with OpenBLAS's own choice of kernel, and again with any that the caller has forced."""
    forcing = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
    own = {name: value for name, value in os.environ.items() if name not in forcing}
    environments = {"unset": own, os.environ.get(forcing[0], "unset"): dict(os.environ)}
    for setting, environment in environments.items() if args.sets else ():
        with patch.dict(os.environ, environment, clear=True):
            for name in SOLVES:
                results.put(setting, name, in_own_process(name, args))
    rows = [
        [name, setting, row["kernel"], *cost(row), f"{row['residual']:.0e}"]
        for setting, group in results.groups.items()
        for name, row in group.items()
    ]
    return [table(["Solve", "`OPENBLAS_CORETYPE`", "Kernel", *COST, "Residual"], rows)]


_SECTIONS = (paper, accurate, ablation, tempering, curve, scores, defaults, full, shapes, solves)
SECTIONS = {section.__name__: section for section in _SECTIONS}


def main():
    sets = [*DEFAULT_SETS, *FULL_SETS, "embeddings"]
    args = harness.start(harness.options(__doc__, sections=SECTIONS, sets=sets))
    for name in args.sections:
        results = Results(f"papers-{name}", args)
        results.publish(name, *SECTIONS[name](results, args), page=DOCS / "papers.md")


if __name__ == "__main__":
    main()
