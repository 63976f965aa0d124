"""Seeded choices of rows."""

import numpy as np

from landmarkxc import _core
from landmarkxc._util.sparse import Array, Csr

_HELD_SHARE, _MOST_HELD, _FEWEST_HELD = 0.15, 5000, 10
_MOST_FOLDS = 5
_MOST_REPEATS = 16


def sample_rows(n_rows: int, most: int, seed: int) -> Array:
    """Return at most `most` row numbers, in order."""
    if n_rows <= most:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(seed).choice(n_rows, most, replace=False))


def split(n_rows: int, seed: int) -> tuple[Array, Array]:
    """Return the rows to fit on and those to hold out, drawn at random: real files are sorted."""
    n_held = min(int(_HELD_SHARE * n_rows), _MOST_HELD)
    held = np.zeros(n_rows, bool)
    if n_held >= _FEWEST_HELD:
        held[np.random.default_rng(seed).choice(n_rows, n_held, replace=False)] = True
    return np.flatnonzero(~held), np.flatnonzero(held)


def content_groups(X: Csr, by_values: bool) -> Array:
    """Number the rows so that repeats share a number. The numbers depend on content, not on order.

    A row that is there very many times will also be met in service, so its copies stay apart.
    """
    keys = _core.row_keys(X, by_values)
    _, groups, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    commonplace = np.flatnonzero(sizes[groups] > _MOST_REPEATS)
    groups[commonplace] = len(sizes) + np.arange(len(commonplace))
    return np.asarray(np.unique(groups, return_inverse=True)[1])


def folds(groups: Array, wanted: int, seed: int) -> list[Array]:
    """Return the rows that each trial fit holds out, which are whole `content_groups`.

    Large data gives one fold. Smaller data gives up to five, until `wanted` groups are held out.
    """
    n_groups = int(groups.max()) + 1
    if n_groups < _FEWEST_HELD:
        return []
    places = np.random.default_rng(seed).permutation(n_groups)[groups]
    if wanted * _MOST_FOLDS <= n_groups:
        size = max(wanted, min(int(_HELD_SHARE * n_groups), _MOST_HELD))
        return [np.flatnonzero(places < size)]
    n_folds = min(round(_MOST_FOLDS * wanted / n_groups), _MOST_FOLDS)
    return [np.flatnonzero(places % _MOST_FOLDS == fold) for fold in range(n_folds)]
