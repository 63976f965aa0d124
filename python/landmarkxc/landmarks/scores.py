"""Label scores: a dependence statistic between a label and a feature, summed over all features.

Each sum is multiplied by n / (n + shrink) for a label in n rows, since a label seen once
correlates perfectly with its row's rare words. `shrink=0` gives the plain sums.
"""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from landmarkxc import _core
from landmarkxc._util.checks import require_non_negative
from landmarkxc._util.sparse import Array, is_dense
from landmarkxc.contracts import Context, Score

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_SHRINK = 50.0
_ONE_THREAD = Context()


def g2(
    X: csr_array, Y: csr_array, *, shrink: float = _SHRINK, context: Context = _ONE_THREAD
) -> Array:
    """The likelihood-ratio statistic G² of whether a feature is positive."""
    return _summed("g2", X, Y, shrink, context)


def chi2(
    X: csr_array, Y: csr_array, *, shrink: float = _SHRINK, context: Context = _ONE_THREAD
) -> Array:
    """Pearson's χ² of whether a feature is positive."""
    return _summed("chi2", X, Y, shrink, context)


def fisher_z(
    X: csr_array, Y: csr_array, *, shrink: float = _SHRINK, context: Context = _ONE_THREAD
) -> Array:
    """Fisher's Z of the correlation with a feature's value."""
    return _summed("fisher_z", X, Y, shrink, context)


def t(
    X: csr_array, Y: csr_array, *, shrink: float = _SHRINK, context: Context = _ONE_THREAD
) -> Array:
    """Student's t between a feature's values with and without the label."""
    return _summed("t", X, Y, shrink, context)


def auto(
    X: csr_array, Y: csr_array, *, shrink: float = _SHRINK, context: Context = _ONE_THREAD
) -> Array:
    """G² for binary features and word weights, Fisher's Z for dense or signed ones."""
    return _summed("g2" if _is_discrete(X) else "fisher_z", X, Y, shrink, context)


def unshrunk(score: Score) -> Score:
    """Make a built-in score give its plain sums. Any other, or one with options, stays as it is."""
    return partial(score, shrink=0) if score in (auto, g2, chi2, fisher_z, t) else score


def _is_discrete(X: csr_array) -> bool:
    """Tell whether a feature's presence says more than its value."""
    if X.data.min(initial=0) < 0:
        return False
    if not is_dense(X.nnz, X.shape):
        return True
    # Scaling a row to unit length turns binary features into equal non-zeros.
    starts = X.indptr[:-1][np.diff(X.indptr) > 0]
    return np.array_equal(np.minimum.reduceat(X.data, starts), np.maximum.reduceat(X.data, starts))


def _summed(statistic: str, X: csr_array, Y: csr_array, shrink: float, context: Context) -> Array:
    require_non_negative(shrink=shrink)
    counts = np.bincount(Y.indices, minlength=Y.shape[1]).clip(min=1)
    sums = _core.landmarks.scores(X, Y, statistic, context.n_threads)
    return np.asarray(sums * (counts / (counts + shrink)))
