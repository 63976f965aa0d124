"""One of papers.py's large runs, in its own process: papers_large.py NAME THREADS REPORT."""

import json
import sys
import time
from pathlib import Path

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_info

import landmarkxc as lx
from landmarkxc._util.linalg import spans
from landmarkxc.contracts import Context
from landmarkxc.regress.kernel import Rbf
from landmarkxc.regress.ridge import Ridge

# Rows, features, non-zeros a row, labels, labels a row.
SHAPES = {
    "Mediamill": (30_993, 120, 120, 101, 4.4),
    "EURLex-4K": (15_539, 5_000, 237, 3_993, 5.3),
    "Wiki10-31K": (14_146, 101_938, 670, 30_938, 18.6),
    "Embeddings": (50_000, 768, 768, 10_000, 5),
}
ORDER = 17_000
SOLVES = {
    "Ridge, primal": Ridge(1.0, "primal"),
    "Ridge, dual": Ridge(1.0, "dual"),
    "RBF, exact": Rbf(0.75, 1.0),
}
_TELLING = 3  # features that each label switches on


def long_tailed(rng, n_rows, n_columns, per_row):
    """Return a matrix of ones whose columns' frequencies follow Zipf's law."""
    shares = 1 / (np.arange(n_columns) + per_row / 4 + 1)
    shares = np.minimum(shares * per_row / shares.sum(), 0.95)
    draws = np.maximum(1, np.rint(-n_rows * np.log1p(-shares))).astype(int)  # allows for repeats
    columns = np.repeat(np.arange(n_columns, dtype=np.int32), draws)
    rows = rng.integers(n_rows, size=len(columns), dtype=np.int32)
    counts = sparse.csr_array(
        (np.ones(len(rows), np.float32), (rows, columns)), (n_rows, n_columns)
    )
    return counts.sign()


def generated(n_rows, n_features, per_row, n_labels, labels_per_row):
    """Return features and labels of a given shape, with something to learn."""
    rng = np.random.default_rng(0)
    Y = long_tailed(rng, n_rows, n_labels, labels_per_row)
    if per_row == n_features:
        X = Y @ rng.standard_normal((n_labels, n_features), np.float32)
        return X + 4 * rng.standard_normal(X.shape, np.float32), Y
    labels = np.repeat(np.arange(n_labels), _TELLING)
    places = labels, rng.integers(n_features, size=len(labels))
    telling = sparse.csr_array((np.ones(len(labels), np.float32), places), (n_labels, n_features))
    X = long_tailed(rng, n_rows, n_features, per_row - _TELLING * labels_per_row) + Y @ telling
    X.data *= rng.uniform(0.1, 1, X.nnz).astype(np.float32)
    return X, Y


def timed(fit, *arguments):
    start, cpu = time.perf_counter(), time.process_time()
    result = fit(*arguments)
    return result, {"wall": time.perf_counter() - start, "cpu": time.process_time() - cpu}


def train_on_shape(name, threads):
    X, Y = generated(*SHAPES[name])
    _, times = timed(lx.LandmarkClassifier.from_preset("paper", n_jobs=threads).fit, X, Y)
    per_row = X.nnz / X.shape[0] if sparse.issparse(X) else X.shape[1]
    return {**times, "per_row": per_row}


def solve(name, threads):
    """Fit at the full order, and measure how far the answer is from solving its equations."""
    X, Y = generated(ORDER, ORDER, 30, 8, 2)
    X = sparse.csr_array(X.multiply(1 / np.sqrt(X.power(2).sum(axis=1))[:, None]))
    fit, times = timed(SOLVES[name].fit, X, Y, Context(threads))
    if isinstance(SOLVES[name], Ridge):
        found, expected = fit.weights, X.T @ (Y.toarray() - X @ fit.weights - fit.intercepts)
    else:
        rows = spans(ORDER, 1000)[-1]
        found, expected = fit.coefficients[rows], Y[rows].toarray() - fit.predict(X[rows])
    kernels = {blas.get("architecture") for blas in threadpool_info()} - {None}
    return {
        **times,
        "residual": float(np.linalg.norm(found - expected) / np.linalg.norm(found)),
        "kernel": ", ".join(sorted(kernels)),
    }


if __name__ == "__main__":
    name, threads, report = sys.argv[1:]
    run = solve if name in SOLVES else train_on_shape
    Path(report).write_text(json.dumps(run(name, int(threads))))
