"""Data of shapes unlike long-tailed text. Each maker returns (inputs, label matrix, training rows).

Inputs are a list of texts or a matrix. The rows after the training rows are for testing.
"""

from collections import Counter

import numpy as np
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_digits, load_wine
from sklearn.preprocessing import OneHotEncoder

import datasets


def _classes(ids):
    return sparse.csr_array(np.asarray(ids)[:, None] == np.unique(ids), dtype=np.float32)


def _top_tenth(scores, rng):
    """Give each label to the rows whose noisy score is in its top tenth."""
    scores = (scores - scores.mean(axis=0)) / scores.std(axis=0)
    scores += 0.3 * rng.normal(size=scores.shape)
    return sparse.csr_array(scores > np.quantile(scores, 0.9, axis=0), dtype=np.float32)


def _filler(rng):
    return [f"w{word}" for word in rng.integers(3000, size=12)]


def cake_and_not_egg(rng, data_dir):
    cake, egg = (rng.random((4000, 2)) < (0.3, 0.5)).T.astype(int)
    texts = [
        " ".join(_filler(rng) + ["cake"] * c + ["egg"] * e) for c, e in zip(cake, egg, strict=True)
    ]
    return texts, _classes(cake > egg), 3000


def exceptions(rng, data_dir):
    """Forty topics. A word that is rare elsewhere moves a text to the topic's sister label."""
    topics, moved = rng.integers(40, size=6000), (rng.random(6000) < 0.3).astype(int)
    texts = [
        " ".join([*_filler(rng), f"topic{topic}"] + [f"unless{topic}"] * move)
        for topic, move in zip(topics, moved, strict=True)
    ]
    return texts, _classes(2 * topics + moved), 4000


def one_hot(rng, data_dir):
    X = OneHotEncoder().fit_transform(rng.zipf(1.3, size=(12_000, 10)) % 300)
    return sparse.csr_array(X), _top_tenth(X @ rng.normal(size=(X.shape[1], 20)), rng), 8400


def sparse_signed(rng, data_dir):
    ids = rng.zipf(1.2, size=(9000, 30)) % 5000
    ids = ids.astype(np.int32)
    offsets = np.arange(len(ids) + 1, dtype=np.int32) * ids.shape[1]
    X = sparse.csr_array((rng.normal(size=ids.size), ids.ravel(), offsets), shape=(len(ids), 5000))
    X.sum_duplicates()
    return X, _top_tenth(X @ rng.normal(size=(5000, 30)), rng), 6000


def mixed_table(rng, data_dir):
    """Six numbers on very different scales, beside six one-hot categories."""
    numbers = rng.normal(size=(2400, 6))
    categories = OneHotEncoder(sparse_output=False).fit_transform(rng.integers(12, size=(2400, 6)))
    plain = np.hstack([numbers, categories])
    X = np.hstack([(numbers + 3) * 10.0 ** np.arange(-1, 5), categories])
    return X, _top_tenth(plain @ rng.normal(size=(plain.shape[1], 12)), rng), 400


def _bundled(load):
    def make(rng, data_dir):
        X, classes = load(return_X_y=True)
        order = rng.permutation(len(X))
        return X[order], _classes(classes[order]), len(X) // 2

    return make


def _cooking(rng, data_dir, n_labels):
    """Return shuffled training texts, and the columns of their commonest labels."""
    texts, lists, _, _ = datasets.load_texts("cooking", data_dir)
    common = Counter(label for labels in lists for label in labels).most_common(n_labels)
    order = rng.permutation(len(texts))
    Y = np.array([[label in lists[row] for label, _ in common] for row in order])
    return np.array(texts, object)[order], Y


def _first_trial(n_rows):
    def make(rng, data_dir):
        texts, Y = _cooking(rng, data_dir, 5)
        rows = np.flatnonzero(Y.any(axis=1))[: n_rows + 2000]
        return list(texts[rows]), sparse.csr_array(Y[rows], dtype=np.float32), n_rows

    return make


def catch_all(rng, data_dir):
    texts, Y = _cooking(rng, data_dir, 30)
    Y = np.column_stack([Y, ~Y.any(axis=1)])
    return list(texts[:8000]), sparse.csr_array(Y[:8000], dtype=np.float32), 5000


def single_label(rng, data_dir):
    texts, Y = _cooking(rng, data_dir, 20)
    rows = np.flatnonzero(Y.sum(axis=1) == 1)
    return list(texts[rows]), sparse.csr_array(Y[rows], dtype=np.float32), 3000


def long_documents(rng, data_dir):
    texts, lists, _, _ = datasets.load_texts("fao780", data_dir)
    order = rng.permutation(len(texts))
    Y = datasets.indicator(lists, datasets.label_columns(lists, []))
    Y = Y[:, np.argsort(-Y.sum(axis=0), kind="stable")[:100]]
    return [texts[row] for row in order], Y[order], 400


SHAPES = {
    "cake": ('"cake" and not "egg"', cake_and_not_egg),
    "exceptions": ("Topics with exceptions", exceptions),
    "one-hot": ("One-hot columns", one_hot),
    "signed": ("Sparse signed features", sparse_signed),
    "table": ("A small mixed table", mixed_table),
    "wine": ("Wine", _bundled(load_wine)),
    "cancer": ("Breast cancer", _bundled(load_breast_cancer)),
    "digits": ("Digits", _bundled(load_digits)),
    **{f"rows-{n}": (f"{n} texts, five labels", _first_trial(n)) for n in (60, 100, 200)},
    "catch-all": ('30 labels and "other"', catch_all),
    "single-label": ("20 classes, one to a text", single_label),
    "long": ("Long documents, 100 labels", long_documents),
}
