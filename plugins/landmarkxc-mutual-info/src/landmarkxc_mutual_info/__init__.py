"""A label score that sees any dependence on a feature's value, monotonic or not."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import entr

from landmarkxc import SettingError

_BLOCK_CELLS = 2**21


def mutual_info(
    X: csr_array, Y: csr_array, *, bins: int = 3, max_features: int = 2000
) -> NDArray[np.float64]:
    """Sum each label's mutual information, in nats, with the `max_features` commonest features.

    A feature's value is 0 or falls in one of `bins` ranges, cut at quantiles of all non-zeros.
    """
    for name, value in {"bins": bins, "max_features": max_features}.items():
        if not isinstance(value, int | np.integer) or value < 1:
            raise SettingError(f"{name} must be a positive integer, not {value!r}")
    n_rows, n_labels = Y.shape
    scores = np.zeros(n_labels)
    frequency = np.bincount(X.indices, minlength=X.shape[1])
    X = X[:, np.argsort(-frequency, kind="stable")[:max_features]]
    X.eliminate_zeros()
    if X.nnz == 0:
        return scores

    edges = np.quantile(X.data, np.arange(1, bins) / bins)
    columns = X.indices.astype(np.int64) * bins + np.searchsorted(edges, X.data)
    binned = csr_array((np.ones(X.nnz), columns, X.indptr), shape=(n_rows, X.shape[1] * bins))
    everywhere = _with_zeros(binned.sum(axis=0)[None], np.array([n_rows]), bins)

    by_label = Y.T.tocsr()
    step = max(1, _BLOCK_CELLS // binned.shape[1])
    for start in range(0, n_labels, step):
        block = by_label[start : start + step]
        counts = np.diff(block.indptr)
        on = _with_zeros((block @ binned).toarray(), counts, bins)
        joint = (entr(on / n_rows) + entr((everywhere - on) / n_rows)).sum(axis=(1, 2))
        label = entr(counts / n_rows) + entr(1 - counts / n_rows)
        scores[start : start + step] = entr(everywhere / n_rows).sum() + X.shape[1] * label - joint
    return scores.clip(min=0)


def _with_zeros(counts: NDArray[Any], totals: NDArray[Any], bins: int) -> NDArray[Any]:
    """Return labels x features x (bins + 1) counts, the last being the rows where it is 0."""
    counts = counts.reshape(len(totals), -1, bins)
    return np.dstack([counts, totals[:, None] - counts.sum(axis=2)])
