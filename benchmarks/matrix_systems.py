"""Train, save, load and run one system on a cached data set, inside that system's environment.

Usage: matrix_systems.py SYSTEM DATA_FOLDER OUT_FOLDER THREADS [SETTING...]

OUT_FOLDER gets `times.json` and, for the defaults and for each pruning setting, the saved model
and its top five labels for every test row.
"""

import json
import sys
from pathlib import Path

import numpy as np
from scipy import sparse

from timing import best_time

K = 5
# On text's features, this predicts about 1.5 times as fast as PECOS's default layout.
PECOS_HASHED = {"weight_matrix_type": "HASH_CHUNKED"}


def unit_rows(X):
    lengths = np.sqrt(np.asarray(X.multiply(X).sum(axis=1)).ravel())
    X = X.copy()
    X.data /= np.repeat(lengths, np.diff(X.indptr))
    return X


def label_lists(Y):
    return [row.tolist() for row in np.split(Y.indices, Y.indptr[1:-1])]


def padded(lists):
    return np.array([[*row, *[-1] * (K - len(row))] for row in lists], np.int32)


class System:
    """`fit`, `load` and `predict` are timed. Conversions to and from a system's types are not."""

    LAYOUTS = ({},)  # keywords for `load`, of which the one that predicts fastest counts

    def __init__(self, folder, threads):
        self.folder, self.threads = folder, threads

    def rows(self, X):
        return unit_rows(X)

    def training_input(self, X, Y):
        return unit_rows(X), Y

    def save(self, model, path):
        model.save(str(path))

    def top(self, predictions):
        return padded([label for label, _ in row] for row in predictions)


class Landmarkxc(System):
    def __init__(self, *args):
        super().__init__(*args)
        from landmarkxc import LandmarkClassifier, load

        self.estimator, self.load = LandmarkClassifier, load

    def rows(self, X):
        return X

    def training_input(self, X, Y):
        return X, Y

    def fit(self, X, Y, **settings):
        return self.estimator(n_jobs=self.threads, **settings).fit(X, Y).model_

    def pruned(self, model, data, max_loss):
        return self.fit(*data, max_loss=max_loss)

    def predict(self, model, X):
        return model.predict_topk(X, K, n_jobs=self.threads)

    def top(self, predictions):
        return predictions.indices


class LinearAlone(Landmarkxc):
    def fit(self, X, Y):
        return super().fit(X, Y, rerank=False)


class Pecos(System):
    LAYOUTS = (PECOS_HASHED, {})

    def __init__(self, *args):
        super().__init__(*args)
        import pecos.xmc.xlinear.model

        self.xmc = pecos.xmc

    def fit(self, X, Y):
        embedding = self.xmc.LabelEmbeddingFactory.create(Y, X, method="pifa", threads=self.threads)
        tree = self.xmc.Indexer.gen(embedding, "hierarchicalkmeans", threads=self.threads)
        return self.xmc.xlinear.model.XLinearModel.train(X, Y, C=tree, threads=self.threads)

    def pruned(self, model, data, threshold):
        """In place, so thresholds must rise. Training applies `threshold` in the same way."""
        for layer in model.model.model_chain:
            layer.W.data[np.abs(layer.W.data) < threshold] = 0
            layer.W.eliminate_zeros()
        return model

    def load(self, path, **layout):
        return self.xmc.xlinear.model.XLinearModel.load(path, is_predict_only=True, **layout)

    def predict(self, model, X):
        return model.predict(X, only_topk=K, threads=self.threads)

    def top(self, predictions):
        scores = np.split(predictions.data, predictions.indptr[1:-1])
        return padded(
            np.take(labels, np.argsort(-row, kind="stable"))
            for labels, row in zip(label_lists(predictions), scores, strict=True)
        )


class Napkinxc(System):
    def __init__(self, *args):
        super().__init__(*args)
        from napkinxc.models import PLT

        self.plt = PLT

    def training_input(self, X, Y):
        return unit_rows(X), label_lists(Y)

    def fit(self, X, Y):
        self.plt(str(self.folder / "trained"), threads=self.threads, seed=0).fit(X, Y)

    def save(self, model, path):
        (self.folder / "trained").rename(path)

    def load(self, path):
        model = self.plt(path, threads=self.threads)
        model.load()
        return model

    def predict(self, model, X):
        return model.predict_proba(X, top_k=K)


class Omikuji(System):
    """Runs as Bonsai. Its Python interface predicts one row a call."""

    def __init__(self, *args):
        super().__init__(*args)
        from omikuji import Model

        self.model = Model

    def rows(self, X):
        X = unit_rows(X)
        values = np.split(X.data, X.indptr[1:-1])
        return [
            list(zip(ids, row.tolist(), strict=True))
            for ids, row in zip(label_lists(X), values, strict=True)
        ]

    def training_input(self, X, Y):
        path = self.folder / "train.txt"
        with path.open("w") as file:
            print(*X.shape, Y.shape[1], file=file)
            for labels, row in zip(label_lists(Y), self.rows(X), strict=True):
                print(",".join(map(str, labels)), *(f"{f}:{v:.6g}" for f, v in row), file=file)
        return (str(path),)

    def fit(self, path):
        bonsai = self.model.default_hyper_param()
        bonsai.cluster_k, bonsai.max_depth, bonsai.cluster_balanced = 100, 3, False
        return self.model.train_on_data(path, bonsai, self.threads)

    def load(self, path):
        model = self.model.load(path)
        model.init_prediction_thread_pool(self.threads)
        return model

    def predict(self, model, rows):
        return [model.predict(row, top_k=K) for row in rows]


SYSTEMS = {kind.__name__.lower(): kind for kind in (Landmarkxc, Pecos, Napkinxc, Omikuji)}
SYSTEMS["landmarkxc-no-rerank"] = LinearAlone


def serve(system, path, rows):
    timings = [serve_as(system, path, rows, layout) for layout in system.LAYOUTS]
    return min(timings, key=lambda timing: timing["predict_seconds"])


def serve_as(system, path, rows, layout):
    """Time a saved model. Loading ends with one prediction, so that lazy set-up counts."""

    def load():
        model = system.load(str(path), **layout)
        system.predict(model, rows[:1])
        return model

    load_seconds, model = best_time(load, budget=1.0)
    predict_seconds, predictions = best_time(lambda: system.predict(model, rows), budget=1.0)
    np.save(f"{path}.npy", system.top(predictions))
    return {"load_seconds": load_seconds, "predict_seconds": predict_seconds}


def main(name, data_folder, out_folder, threads, *settings):
    out = Path(out_folder)
    system = SYSTEMS[name](out, int(threads))
    X, Y, X_test = (
        sparse.csr_matrix(sparse.load_npz(Path(data_folder, f"{part}.npz")))
        for part in ("X_train", "Y_train", "X_test")
    )
    data = system.training_input(X, Y[:, : Y.indices.max() + 1])
    rows = system.rows(X_test)
    train_seconds, model = best_time(lambda: system.fit(*data), budget=4.0)
    system.save(model, out / name)
    times = {name: {"train_seconds": train_seconds, **serve(system, out / name, rows)}}
    for setting in settings:
        path = out / f"{name}@{setting}"
        system.save(system.pruned(model, data, float(setting)), path)
        times[path.name] = serve(system, path, rows)
    (out / "times.json").write_text(json.dumps(times))


if __name__ == "__main__":
    main(*sys.argv[1:])
