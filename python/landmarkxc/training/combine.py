"""Joins the fitted stages by the model's formula: a F + beta (H - F_S) Z + c."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from landmarkxc._util.sparse import Array, Csr
from landmarkxc.labels.table import LabelTable
from landmarkxc.model.linear import LinearScorer, NonLinear, Route, Weights
from landmarkxc.model.link import Link
from landmarkxc.model.ranking import Ranker


class Fitted(NamedTuple):
    """A regressor's result, and the labels of its outputs."""

    source: Weights | NonLinear
    labels: Array


@dataclass(frozen=True)
class Blend:
    """Uncalibrated scores in two sums: `direct + own` takes the factor a, and `extra` beta."""

    direct: Weights
    own: tuple[Route, ...]
    extra: tuple[Route, ...]
    table: LabelTable

    @property
    def counts(self) -> Array:
        """The training rows of each label that has weights."""
        return self.table.counts[: self.direct.n_outputs]

    def ranker(
        self, a: Array | float = 1.0, beta: Array | float = 1.0, c: Array | float = 0.0
    ) -> Ranker:
        """Fold the factors into the weights. Routes with one source become one route."""
        routes: dict[tuple[int, int], Route] = {}
        for group, factor in ((self.own, a), (self.extra, beta)):
            for route in group if np.any(factor) else ():
                key, mix = (id(route.source), id(route.propagator)), route.mix.rescaled(factor)
                if key in routes:
                    mix = Weights.of(routes[key].mix.values.to_scipy() + mix.values.to_scipy())
                routes[key] = replace(route, mix=mix)
        scorer = LinearScorer(self.direct.rescaled(a, c), tuple(routes.values()))
        return Ranker(scorer, Link(), self.table)


def combine(
    *,
    direct: Fitted | None,
    landmark: Fitted | None,
    landmarks: Array,
    mapping: csr_array | NonLinear | None,
    n_features: int,
    table: LabelTable,
    n_labels: int,
) -> Blend:
    """`direct` is F, whose sorted labels include the landmarks. `landmark` is H, unless H = F_S.

    A label that F does not cover takes F_S Z in its place, so that only H Z remains for it.
    """
    weights = Weights.of(csr_array((n_features, n_labels), dtype=np.float32))

    def propagated(fitted: Fitted, factors: Array) -> Route:
        """Return the route for (the landmark columns of `fitted`) Z, times a factor by label."""
        order = np.argsort(fitted.labels)
        picks = order[np.searchsorted(fitted.labels, landmarks, sorter=order)]
        if isinstance(mapping, NonLinear):
            every = np.arange(n_labels, dtype=np.int32)
            mix = Weights.of(placing(every, n_labels)).rescaled(factors)
            return Route(fitted.source, mix, every, mapping, picks)
        assert mapping is not None
        scaled = Weights.of(mapping).rescaled(factors).values.to_scipy()
        if isinstance(fitted.source, Weights):
            return Route(_outputs_at(fitted.source, picks), _tidy(scaled), landmarks)
        spread = placing(picks, len(fitted.labels)).T @ scaled
        return Route(fitted.source, _tidy(spread), fitted.labels)

    ones = np.ones(n_labels, np.float32)
    if direct is None:
        assert landmark is not None
        return Blend(weights, (propagated(landmark, ones),), (), table)

    own = []
    if isinstance(direct.source, NonLinear):
        mix = Weights.of(placing(direct.labels, n_labels))
        own.append(Route(direct.source, mix, direct.labels))
    else:
        weights = _spread_out(direct.source, direct.labels, n_labels)
    uncovered = table.counts[:n_labels] > 0
    uncovered[direct.labels] = False
    if uncovered.any():
        own.append(propagated(direct, uncovered))
    extra = () if landmark is None else (propagated(landmark, ones), propagated(direct, -ones))
    return Blend(weights, tuple(own), extra, table)


def updated(old: Fitted, new: Fitted) -> Fitted:
    """Return a linear fit with the outputs of `new` in place of its own for those labels."""
    assert isinstance(old.source, Weights) and isinstance(new.source, Weights)  # noqa: PT018
    replaced = np.isin(old.labels, new.labels)
    kept = old.source.rescaled(~replaced)
    fresh = _spread_out(new.source, np.flatnonzero(replaced).astype(np.int32), len(replaced))
    weights = kept.values.to_scipy() + fresh.values.to_scipy()  # which drops the zeros
    return Fitted(Weights.of(weights, kept.intercepts + fresh.intercepts), old.labels)


def placing(columns: Array, width: int) -> csr_array:
    """Return the matrix that sends input i to output `columns[i]`."""
    offsets = np.arange(len(columns) + 1)
    shape = (len(columns), width)
    return Csr(
        np.ones(len(columns), np.float32), columns.astype(np.int32), offsets, shape
    ).to_scipy()


def _tidy(matrix: csr_array) -> Weights:
    matrix = csr_array(matrix, copy=True)
    matrix.eliminate_zeros()
    matrix.sort_indices()
    return Weights.of(matrix)


def _outputs_at(weights: Weights, picks: Array) -> Weights:
    chosen = _tidy(weights.values.to_scipy()[:, picks])
    return replace(chosen, intercepts=weights.intercepts[picks])


def _spread_out(weights: Weights, labels: Array, n_labels: int) -> Weights:
    if len(labels) == n_labels:
        return weights
    intercepts = np.zeros(n_labels, np.float32)
    intercepts[labels] = weights.intercepts
    values = weights.values
    shape = (values.shape[0], n_labels)
    return Weights(values._replace(indices=labels.take(values.indices), shape=shape), intercepts)
