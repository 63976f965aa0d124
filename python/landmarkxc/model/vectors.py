"""An encoder's vectors as a model keeps them: whitened, as whole numbers, and searchable.

Products of whole numbers this small are exact in float32, in any order. So a cosine is the same
in any batch and on any number of threads.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from landmarkxc import _core
from landmarkxc._util.sparse import Array, Csr
from landmarkxc.model.encoding import unit_rows
from landmarkxc.model.linear import Weights

# A unit vector's length as a label's codes, and as a text's. The first fills 8 bits, and leaves a
# cosine right to 0.002.
_LABEL_LENGTH, _TEXT_LENGTH = 127, 4096
_ONE = np.float32(_LABEL_LENGTH * _TEXT_LENGTH)
_BAND_ROWS = 8192
_WEIGHT_STEPS = 255
_NO_COMPANY = 0.1  # the weight of an imagined label with a cosine of 0, which steadies a mean
# A search reads as many leading dimensions as so many multiplications a text allow, and then
# measures several times as many labels as it wants on all dimensions.
_MULTIPLICATIONS, _FEWEST_DIMENSIONS, _SURPLUS = 2**23, 32, 6


@dataclass(frozen=True, eq=False)
class Whitening:
    """Takes away what all vectors share, and puts the dimensions in order of importance."""

    centre: Array
    matrix: Array

    def apply(self, vectors: Array, n_threads: int) -> Array:
        """Return float32 rows of length 1."""
        result = np.empty((len(vectors), self.matrix.shape[1]), np.float32)
        for start in range(0, len(vectors), _BAND_ROWS):
            band = slice(start, start + _BAND_ROWS)
            centred = Csr.of_dense(vectors[band].astype(np.float32) - self.centre)
            result[band] = unit_rows(_core.serve.product(centred, self.matrix, n_threads))
        return result


def label_codes(unit_vectors: Array) -> Array:
    """Return labels' vectors as int8."""
    return np.asarray(np.rint(unit_vectors * _LABEL_LENGTH), np.int8)


def text_codes(unit_vectors: Array) -> Array:
    """Return texts' vectors as whole float32 numbers."""
    return np.asarray(np.rint(unit_vectors * _TEXT_LENGTH), np.float32)


def cosines(texts: Array, labels: Array, chosen: Array, offsets: Array) -> Array:
    """Return the cosine of each text with the rows of `labels` that its run of `chosen` names."""
    products = np.empty(len(chosen), np.float32)
    bounds = offsets.tolist()
    for text, start, stop in zip(texts, bounds, bounds[1:], strict=False):
        np.matmul(labels.take(chosen[start:stop], 0).astype(np.float32), text, products[start:stop])
    return products / _ONE


def company(labels: Array, chosen: Array, offsets: Array, chances: Array) -> Array:
    """Return each chosen row's mean cosine with the others of its run, weighted by `chances`."""
    weights = np.rint(chances * _WEIGHT_STEPS).astype(np.float32)
    others, totals = np.empty((2, len(chosen)))
    bounds = offsets.tolist()
    for run in map(slice, bounds, bounds[1:]):
        own = labels.take(chosen[run], 0).astype(np.float32)
        others[run] = own.astype(float) @ (weights[run] @ own)
        totals[run] = weights[run].sum()
    mean = (others / _LABEL_LENGTH**2 - weights) / (totals - weights + _NO_COMPANY * _WEIGHT_STEPS)
    return np.asarray(mean, np.float32)


class Search:
    """Finds, among some rows of `codes`, those with the largest cosine plus a bias."""

    def __init__(self, codes: Array, rows: Array, biases: Array) -> None:
        """`biases` has one number for each of `rows`, which must not be empty."""
        self._codes, self._rows, self._biases = codes, rows, biases.astype(np.float32)
        self._width = max(_MULTIPLICATIONS // len(rows), _FEWEST_DIMENSIONS)
        leading = Csr.of_dense(np.ascontiguousarray(codes[rows, : self._width].T))
        self._index = Weights(leading, self._biases * _ONE, np.ones(len(rows), np.float32))

    def nearest(self, texts: Array, k: int, n_threads: int) -> Array:
        """Return texts x `k` rows of `codes`, or all of them where there are fewer."""
        is_exact = self._width >= texts.shape[1]
        wanted = min(k if is_exact else k * _SURPLUS, len(self._rows))
        places = self._index.top(Csr.of_dense(texts[:, : self._width]), wanted, n_threads).indices
        found: Array = self._rows[places]
        if is_exact:
            return found
        exact = cosines(texts, self._codes, found.ravel(), np.arange(len(texts) + 1) * wanted)
        order = np.argsort(-exact.reshape(found.shape) - self._biases[places], 1, "stable")
        return np.take_along_axis(found, order[:, :k], 1)
