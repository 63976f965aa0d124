"""Brings features, as callers have them, to rows of about unit length."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np

from landmarkxc import _core
from landmarkxc._util.resources import require_memory
from landmarkxc._util.sparse import NOTHING, Array, Csr, as_csr, is_dense, scaled
from landmarkxc.errors import DataError
from landmarkxc.features.intake import Rows

_BLOCK_ENTRIES = 2**20
_EVEN_ENOUGH = 0.68
# Values spread around zero are uneven by nature: a normal distribution gives 0.64.
_EVEN_ENOUGH_SIGNED = 0.5
_EMBEDDING_WIDTH = 64
# Centring a table takes room for all of its cells, however few are filled.
_WIDEST_TABLE, _LARGEST_TABLE = 2048, 2**26


@dataclass(frozen=True, eq=False)
class Scaling:
    """`(x - centres) * factors` to a power, then unit length if asked. The arrays may be empty."""

    n_features: int
    centres: Array = field(default_factory=NOTHING.view)
    factors: Array = field(default_factory=NOTHING.view)
    unit_rows: bool = False
    power: float = 1.0
    """1, 0.75 or 0.5. It applies to magnitudes: signs are kept."""

    kind: ClassVar[str] = "features"

    def rows(self, data: Any, n_threads: int, names: object = None) -> Rows:
        """Check and scale a caller's matrix."""
        X = as_rows(data)
        if X.shape[1] != self.n_features:
            raise DataError(
                f"X has {X.shape[1]} features, but the model is expecting "
                f"{self.n_features} features as input"
            )
        return Rows(self.apply(X, n_threads))

    def nothing(self) -> Csr:
        """Return one row of zeros."""
        return Csr.empty(1, self.n_features)

    def feature_name(self, feature: int) -> str:
        """A feature is known by its number."""
        return str(feature)

    def keeping(self, used: Array) -> tuple[Scaling, Array]:
        """Every feature stays, as callers' matrices have them all."""
        return self, np.ones_like(used)

    def apply(self, X: Csr | Array, n_threads: int) -> Csr:
        """Scale the result of `as_rows`, refusing NaN, infinity and ids out of range."""
        if len(self.centres):
            require_memory(8 * X.shape[0] * X.shape[1], "scaling X", "pass fewer rows at a time")
        how = (self.centres, self.factors, self.power, self.unit_rows)
        return scaled(X, *how, n_threads)


def as_rows(X: Any) -> Csr | Array:
    """Accept any SciPy sparse format or dense array-like of real numbers."""
    if not isinstance(X, Csr) and not hasattr(X, "tocsr"):
        try:
            X = np.asarray(X)
            X = X.astype(np.float64) if X.dtype == object else X
        except (TypeError, ValueError) as error:
            raise DataError(f"X must be a matrix of numbers: {error}") from error
        if X.dtype.kind in "US":
            raise DataError("X holds strings where features are expected; a Tagger takes text")
    if len(X.shape) != 2:
        raise DataError(
            f"X must be rows x features, not of shape {X.shape}. "
            "Reshape your data: one row is X.reshape(1, -1)"
        )
    rows: Csr | Array = X if isinstance(X, np.ndarray) else as_csr(X, "X")
    dtype = rows.data.dtype if isinstance(rows, Csr) else rows.dtype
    if dtype.kind not in "biuf":
        lead = "Complex data not supported: " if dtype.kind == "c" else ""
        raise DataError(f"{lead}X must hold real numbers, not {dtype}")
    return rows


def fit_scaling(X: Csr | Array, n_threads: int) -> tuple[Scaling, Csr]:
    """Standardise dense features; give sparse ones even rows of unit length. Also scale `X`."""
    scaling = _linear_scaling(X)
    rows = scaling.apply(X, n_threads)
    if not len(scaling.centres) and (power := _evening_power(rows)) != 1:
        del rows  # before as large a one is made
        scaling = replace(scaling, power=power)
        rows = scaling.apply(X, n_threads)
    return scaling, rows


def _evening_power(X: Csr) -> float:
    """Return the mildest power after which a few large values no longer dominate a row.

    A row's evenness, mean(|x|)^2 / mean(x^2), is 1 for binary features and about 0.75 for sublinear
    TF-IDF. Raw counts and their TF-IDF fall far below that in long documents.
    """
    rows = np.flatnonzero(np.diff(X.indptr))
    sample = X.to_scipy()[rows[:: 1 + len(rows) // 500]]
    starts, lengths = sample.indptr[:-1], np.diff(sample.indptr)
    signed = 4 * np.count_nonzero(sample.data < 0) > sample.nnz
    enough = _EVEN_ENOUGH_SIGNED if signed else _EVEN_ENOUGH
    for power in (1.0, 0.75):
        sizes = np.abs(sample.data, dtype=np.float64) ** power
        sums, squares = (np.add.reduceat(values, starts) for values in (sizes, sizes**2))
        if not len(rows) or np.mean(sums**2 / (squares * lengths)) >= enough:
            return power
    return 0.5


def _linear_scaling(X: Csr | Array) -> Scaling:
    stored = int(np.count_nonzero(X.data if isinstance(X, Csr) else X))
    if isinstance(X, Csr):
        _core.check_structure(X)
    # NaN and infinity are reported, with their place, when the scaling is applied.
    with np.errstate(all="ignore"):
        if is_dense(stored, X.shape):
            return _standardising(X)
        X = X if isinstance(X, Csr) else Csr.of_dense(X)
        if (table := _table_scaling(X)) is not None:
            return table
        return Scaling(X.shape[1], factors=_taming(X), unit_rows=True)


def _blocks(X: Csr | Array) -> Any:
    size = max(1, _BLOCK_ENTRIES // X.shape[1])
    for start in range(0, X.shape[0], size):
        stop = start + size
        block = X.band(start, stop).to_scipy().toarray() if isinstance(X, Csr) else X[start:stop]
        yield np.asarray(block, np.float64, order="C")


def _standardising(X: Csr | Array) -> Scaling:
    """Moments are taken of each column's place within its range, which cannot overflow."""
    n_rows, n_features = X.shape
    ends = np.array([(block.min(axis=0), block.max(axis=0)) for block in _blocks(X)])
    low, high = ends[:, 0].min(axis=0), ends[:, 1].max(axis=0)
    middle, reach = low / 2 + high / 2, high / 2 - low / 2
    varies = reach > 1e-300
    reach[~varies] = 1
    mean, square = np.zeros((2, n_features))
    for block in _blocks(X):
        places = (block - middle) / reach
        mean += places.sum(axis=0) / n_rows
        square += np.einsum("ij,ij->j", places, places) / n_rows
    factors = 1 / np.sqrt((square - mean**2) * max(varies.sum(), 1)) / reach
    factors = np.where(varies & np.isfinite(factors), factors, 0)
    # Many signed columns are an embedding, whose meaning lies in its direction.
    embedding = np.count_nonzero((low < 0) & (high > 0)) >= _EMBEDDING_WIDTH
    return Scaling(n_features, middle + mean * reach, factors, unit_rows=bool(embedding))


def _table_scaling(X: Csr) -> Scaling | None:
    """Standardise the numbers of a table whose other columns are flags, such as one-hot categories.

    Return None for any other matrix. Rows keep their lengths, as a large number is evidence.
    """
    n_rows, n_features = X.shape
    if n_features > _WIDEST_TABLE or n_rows * n_features > _LARGEST_TABLE:
        return None
    stored = slice(X.indptr[-1])
    ids, values = X.indices[stored], X.data[stored]
    ones = np.bincount(ids[values == 1], minlength=n_features)
    filled = np.bincount(ids[values != 0], minlength=n_features)
    numbers = filled > ones
    flags, in_numbers = ones[~numbers].sum(), filled[numbers].sum()
    # Word counts fail here: their columns are mostly empty.
    if 2 * in_numbers <= n_rows * np.count_nonzero(numbers) or not flags:
        return None
    found = _standardising(Csr.of(X.to_scipy()[:, np.flatnonzero(numbers)]))
    n_varying = np.count_nonzero(found.factors)
    centres, factors = np.zeros(n_features), np.ones(n_features)
    centres[numbers], factors[numbers] = found.centres, found.factors * n_varying**0.5
    return Scaling(n_features, centres, factors / (n_varying + flags / n_rows) ** 0.5)


def _taming(X: Csr) -> Array:
    """Shrink common columns on a far larger scale, such as a price beside word counts.

    Left alone, such a column would take up the whole length of every row.
    """
    stride = 1 + int(X.indptr[-1]) // 2**16
    # Uneven steps, as even ones would meet the same columns in rows of equal length.
    places = np.arange(0, int(X.indptr[-1]) - stride + 1, stride)
    places += np.random.default_rng(0).integers(stride, size=len(places))
    sizes, ids = np.abs(X.data[places].astype(np.float64)), X.indices[places]
    usual = np.median(sizes) if len(sizes) else 0
    counts = np.bincount(ids[sizes > 30 * usual], minlength=1)
    loud = np.flatnonzero(counts * stride > 0.2 * X.shape[0])
    if not usual > 0 or not len(loud):
        return NOTHING
    factors = np.ones(X.shape[1])
    factors[loud] = usual * np.bincount(ids)[loud] / np.bincount(ids, sizes)[loud]
    return factors
