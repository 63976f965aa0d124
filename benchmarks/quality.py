"""Measure what pruning costs on test rows, how calibrated the scores are, and POP's table."""

import numpy as np

import datasets
import harness
import landmarkxc as lx
from landmarkxc.metrics import hits
from record import Results, number, percent, table

MAX_LOSS = 0.005
# Wei and Li, "Learning Compact Model for Large-Scale Multi-Label Data", AAAI 2019.
PUBLISHED_POP = {
    "bibtex": {"PSP@1": 0.5071, "PSP@3": 0.5330, "PSP@5": 0.5886, "bytes": 590_000},
    "delicious": {"PSP@1": 0.3208, "PSP@3": 0.3359, "PSP@5": 0.3347, "bytes": 1_260_000},
}


def measure(name, args):
    X, Y, X_test, Y_test = datasets.load(name, args.data_dir, args.work_dir)

    def fit(X, Y, **settings):
        return lx.LandmarkClassifier(n_jobs=args.threads, **settings).fit(X, Y).model_

    def tested(model, tail_power=0.0):
        top = model.predict_topk(X_test, 5, tail_power=tail_power)
        return {**lx.evaluate(Y_test, top.indices, Y_train=Y), "bytes": len(model.to_bytes())}

    def loss(whole, pruned, rows):
        before, after = tested(whole), tested(pruned)
        lost = {m: harness.mean_at_k(before, m) - harness.mean_at_k(after, m) for m in ("P", "PSP")}
        return {**lost, "rows": rows, "before": before["bytes"], "after": after["bytes"]}

    model = fit(X, Y)
    top = model.predict_topk(X_test, 5)
    filled = top.indices >= 0
    error = harness.calibration_error(top.scores[filled], hits(Y_test, top.indices)[filled])
    yield "default", {**tested(model), "calibration_error": error}
    yield "tail-aware", tested(model, tail_power=1.0)

    pruned = fit(X, Y, max_loss=MAX_LOSS)
    yield "fit", loss(fit(X, Y, max_loss=None), pruned, pruned.info["held_out_rows"])

    held, kept = np.split(np.random.default_rng(0).permutation(X.shape[0]), [X.shape[0] // 5])
    whole = fit(X[kept], Y[kept], max_loss=None)
    yield "compress", loss(whole, lx.compress(whole, X[held], Y[held], MAX_LOSS), len(held))


def pop_rows(name, rows):
    published = PUBLISHED_POP[name]
    size = number(published["bytes"] / 1e6)
    yield [datasets.TITLES[name], "POP, published", "", percent(published, "PSP"), size]
    for key, title in (("default", "defaults"), ("tail-aware", "defaults, `tail_power=1`")):
        row = rows[key]
        size = number(row["bytes"] / 1e6)
        yield ["", title, percent(row, "P"), percent(row, "PSP"), size]


def loss_row(name, way, row):
    return [
        datasets.TITLES[name],
        f"`{way}`",
        f"{row['rows']:,}",
        f"{number(row['before'] / 1e6)} to {number(row['after'] / 1e6)}",
        f"{row['P']:.4f}",
        f"{row['PSP']:.4f}",
    ]


def publish(results):
    done = {name: rows for name in datasets.FEATURE_SETS if (rows := results.of(name))}
    pop = [row for name in PUBLISHED_POP if name in done for row in pop_rows(name, done[name])]
    header = ["Set", "Model", "P@1 / 3 / 5", "PSP@1 / 3 / 5", "MB"]
    results.publish("pop", table(header, pop))

    losses = [loss_row(name, way, done[name][way]) for name in done for way in ("fit", "compress")]
    header = ["Set", "Pruned by", "Validation rows", "MB", "Mean P lost", "Mean PSP lost"]
    results.publish("loss", table(header, losses))

    errors = [
        [datasets.TITLES[name], f"{rows['default']['calibration_error']:.4f}"]
        for name, rows in done.items()
    ]
    results.publish("calibration", table(["Set", "Calibration error"], errors))


def main():
    args = harness.start(harness.options(__doc__, sets=datasets.FEATURE_SETS))
    results = Results("quality", args)
    for name in args.sets:
        harness.say(name)
        for key, row in dict(measure(name, args)).items():
            results.put(name, key, row)
    publish(results)


if __name__ == "__main__":
    main()
