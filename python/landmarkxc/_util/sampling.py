"""Seeded choices of rows."""

import numpy as np

from landmarkxc._util.sparse import Array

_HELD_SHARE, _MOST_HELD, _FEWEST_HELD = 0.15, 5000, 10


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
