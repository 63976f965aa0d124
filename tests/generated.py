"""Seeded generated data for the tests of the core."""

import numpy as np
from scipy import sparse
from scipy.sparse import csr_array
from sklearn import linear_model

import landmarkxc as lx


def long_tail(n_rows=600, n_features=2000, n_labels=60, seed=0, draw=0):
    """Sparse counts in which each label raises a few features of its own."""
    topics = np.random.default_rng(seed).integers(n_features, size=(n_labels, 8))
    rng = np.random.default_rng([seed, draw, 1])
    chances = 1 / np.arange(2, n_labels + 2)
    labels = rng.choice(n_labels, (n_rows, 2), p=chances / chances.sum())
    signal = topics[labels.repeat(2, axis=1), rng.integers(8, size=(n_rows, 4))]
    noise = (n_features * rng.random((n_rows, 12)) ** 3).astype(int)
    return _counts(np.hstack([signal, noise]), n_features), _counts(labels, n_labels).sign()


def _counts(ids, width):
    rows = np.arange(len(ids)).repeat(ids.shape[1])
    ones = np.ones(ids.size, np.float32)
    return sparse.csr_array((ones, (rows, ids.ravel())), shape=(len(ids), width))


def embeddings(n_rows=400, n_features=20, n_labels=12, seed=0):
    """Signed dense features, with labels that are linear in them."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_features))
    scores = X @ rng.normal(size=(n_features, n_labels))
    return X, (scores >= np.sort(scores)[:, [-2]]).astype(np.int8)


def clusters(n_rows, n_features=32, n_labels=500, draw=0):
    """Signed dense rows near the sum of their three long-tailed labels' centres."""
    centres = np.random.default_rng(0).normal(size=(n_labels, n_features))
    rng = np.random.default_rng([draw, 2])
    labels = ((n_labels + 1) ** rng.random((n_rows, 3))).astype(int) - 1
    X = centres[labels].sum(axis=1) + rng.normal(size=(n_rows, n_features)) / 2
    return X.astype(np.float32), _counts(labels, n_labels).sign()


def precision(model, X, Y, k=1):
    return lx.evaluate(Y, model.predict_topk(X, k).indices, k=(k,))[f"P@{k}"]


def problem(n_rows, n_features, n_labels, density=0.1, noise=0.5):
    """Rows of unit length and uneven fullness, with labels that depend on them."""
    rng = np.random.default_rng(0)
    X = rng.random((n_rows, n_features))
    X *= rng.random(X.shape) < (density * rng.random((n_rows, 1)) if density < 1 else 1)
    X /= np.maximum(np.linalg.norm(X, axis=1, keepdims=True), 1e-9)
    signal = (X - X.mean(axis=0)) @ rng.normal(size=(n_features, n_labels))
    Y = signal / signal.std() + noise * rng.normal(size=signal.shape) > 1
    return csr_array(X.astype(np.float32)), csr_array(Y.astype(np.float32))


def reference(X, Y, penalty, weight=None):
    ridge = linear_model.Ridge(penalty, solver="cholesky")
    return ridge.fit(X.toarray().astype(float), Y.toarray().astype(float), weight)


def row_weights(n_rows):
    return np.random.default_rng(1).uniform(0.2, 3, n_rows).astype(np.float32)
