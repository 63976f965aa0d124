"""The first stage's scores: direct weights, plus the routes that pass through landmarks."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from landmarkxc import _core
from landmarkxc._util.frozen import Frozen
from landmarkxc._util.sparse import NOTHING, Array, Csr
from landmarkxc.contracts import Predictor
from landmarkxc.errors import PluginError

if TYPE_CHECKING:
    from landmarkxc._core.serve import Ranking

_BATCH_ROWS = 256  # rows in one call of a plugin's predictor
_BAND_ENTRIES = 2**22  # dense outputs held at a time
_BAND_ROWS = 4096


def by_score(k: int) -> Ranking:
    """Rank by raw score, with no threshold."""
    return k, None, -np.inf, NOTHING, 0


class TopK(NamedTuple):
    """Rows x k, best first. Places that no label fills hold -1 and 0."""

    indices: Array
    scores: Array

    @classmethod
    def stack(cls, bands: Sequence[tuple[Array, Array]]) -> TopK:
        """Join runs of rows."""
        return cls(*(bands[0] if len(bands) == 1 else map(np.vstack, zip(*bands, strict=True))))


@dataclass(frozen=True, eq=False, repr=False)
class Weights(Frozen):
    """A linear map, inputs x outputs, stored by input."""

    values: Csr
    """float32, or int8 multiples of `steps`."""
    intercepts: Array
    steps: Array | None = None
    """One float32 for each output."""

    @classmethod
    def of(cls, matrix: Any, intercepts: Array | None = None) -> Weights:
        """Wrap a float32 matrix, dense or CSR."""
        values = Csr.of_dense(matrix) if isinstance(matrix, np.ndarray) else Csr.of(matrix)
        zeros = np.zeros(values.shape[1], np.float32)
        return cls(values, zeros if intercepts is None else intercepts)

    @property
    def n_outputs(self) -> int:
        return self.values.shape[1]

    def matrix(self) -> Csr:
        """Return the weights as float32."""
        if self.steps is None:
            return self.values
        return self.values._replace(data=self.steps.take(self.values.indices) * self.values.data)

    def rescaled(self, factors: Array | float, shifts: Array | float = 0.0) -> Weights:
        """Return the map whose outputs are `factors * output + shifts`."""
        each = np.broadcast_to(np.asarray(factors, np.float32), self.n_outputs)
        intercepts = (self.intercepts * each + shifts).astype(np.float32)
        if self.steps is not None:
            return Weights(self.values, intercepts, self.steps * each)
        data = np.ascontiguousarray(each).take(self.values.indices) * self.values.data
        return Weights(self.values._replace(data=data), intercepts)

    def keeping(self, inputs: Array) -> Weights:
        """Remove the inputs not marked, which must have no weights."""
        indptr = self.values.indptr[np.append(inputs, True)]
        shape = (len(indptr) - 1, self.n_outputs)
        return replace(self, values=self.values._replace(indptr=indptr, shape=shape))

    def outputs(self, X: Csr, n_threads: int) -> Array:
        """Return dense rows x outputs."""
        return self._scorer.scores(X, n_threads)

    def contributions(
        self, inputs: Array, values: Array, outputs: list[int]
    ) -> list[list[tuple[int, float]]]:
        """For each of some outputs, list the inputs of one row that move it, and by how much."""
        entries, offsets = self.values.entries_of(inputs)
        found = []
        ids = self.values.indices[entries]
        for output in outputs:
            own = np.flatnonzero(ids == output)
            places = np.searchsorted(offsets, own, "right") - 1
            step = 1.0 if self.steps is None or not len(own) else self.steps[output]
            products = values[places].astype(float) * (self.values.data[entries[own]] * step)
            found.append(list(zip(inputs[places].tolist(), products.tolist(), strict=True)))
        return found

    def top(self, X: Csr, k: int, n_threads: int) -> TopK:
        """Return each row's `k` largest outputs."""
        self._scorer.native(n_threads)
        return self._scorer.top(X, self._every, by_score(k), n_threads)

    @cached_property
    def _scorer(self) -> LinearScorer:
        return LinearScorer(replace(self))  # a copy, so that no cycle keeps the weights alive

    @cached_property
    def _every(self) -> _core.serve.Filter:
        return self._scorer.native().filter(np.ones(self.n_outputs, bool))


@dataclass(frozen=True, eq=False)
class NonLinear:
    """A non-linear predictor, and the name of the plugin that can restore it, if one can."""

    predictor: Predictor
    plugin: str | None
    n_outputs: int

    def outputs(self, X: Csr | Array, n_threads: int) -> Array:
        """Return dense rows x outputs. The batches are the same on any number of threads."""
        batches = [
            X.band(at, at + _BATCH_ROWS) if isinstance(X, Csr) else X[at : at + _BATCH_ROWS]
            for at in range(0, X.shape[0], _BATCH_ROWS)
        ]
        if n_threads == 1 or len(batches) == 1:
            return np.vstack([self._predict(batch) for batch in batches])
        with ThreadPoolExecutor(n_threads) as pool:
            return np.vstack(list(pool.map(self._predict, batches)))

    def _predict(self, X: Csr | Array) -> Array:
        batch = X.to_scipy().sorted_indices() if isinstance(X, Csr) else X
        result = np.asarray(self.predictor.predict(batch), np.float32)
        if result.shape != (X.shape[0], self.n_outputs) or not np.isfinite(result).all():
            raise PluginError(
                f"{self.plugin or type(self.predictor).__name__} must predict "
                f"{X.shape[0]} x {self.n_outputs} finite numbers; it gave shape {result.shape}"
            )
        return result


@dataclass(frozen=True, eq=False)
class Route:
    """Adds `outputs(X) @ mix` to the scores: H Z, or what a non-linear predictor makes of it."""

    source: Weights | NonLinear
    mix: Weights
    """Outputs x labels, without intercepts."""
    labels: Array
    """The label that each output estimates."""
    propagator: NonLinear | None = None
    """A non-linear propagator, which turns the source's outputs at `picks` into this route's."""
    picks: Array | None = None

    def outputs(self, X: Csr, n_threads: int = 1) -> Array:
        """Return dense rows x outputs."""
        found = self.source.outputs(X, n_threads)
        if self.propagator is None:
            return found
        return self.propagator.outputs(found[:, self.picks], n_threads)


@dataclass(frozen=True, eq=False, repr=False)
class LinearScorer(Frozen):
    """A label's score is `X @ direct` plus what the routes bring it."""

    direct: Weights
    routes: tuple[Route, ...] = ()
    exhaustive: bool = False
    """Read all of a row's weights, even where labels are so many that the heaviest would do."""

    @property
    def n_features(self) -> int:
        return self.direct.values.shape[0]

    @property
    def n_labels(self) -> int:
        return self.direct.n_outputs

    @property
    def n_weights(self) -> int:
        maps = [self.direct, *(each for route in self.routes for each in (route.source, route.mix))]
        return sum(len(each.values.data) for each in maps if isinstance(each, Weights))

    def rescaled(self, factor: float, shift: float) -> LinearScorer:
        """Return the scorer whose scores are `factor * score + shift`."""
        routes = tuple(replace(route, mix=route.mix.rescaled(factor)) for route in self.routes)
        return replace(self, direct=self.direct.rescaled(factor, shift), routes=routes)

    def used_features(self) -> Array:
        """Mark the features that can move a score. A non-linear predictor may use any."""
        used = np.diff(self.direct.values.indptr) > 0
        for source in (route.source for route in self.routes):
            used |= isinstance(source, NonLinear) or np.diff(source.values.indptr) > 0
        return np.asarray(used)

    def keeping(self, features: Array) -> LinearScorer:
        """Remove the features not marked, which must be unused."""
        routes = tuple(
            replace(route, source=route.source.keeping(features))
            if isinstance(route.source, Weights)
            else route
            for route in self.routes
        )
        return replace(self, direct=self.direct.keeping(features), routes=routes)

    def native(self, n_threads: int = 1) -> _core.serve.Scorer:
        """Return the core's index of the weights, which the first call builds on `n_threads`."""
        if not self._built:
            maps = [self.direct, *(route.mix for route in self.routes)]
            bands = [(each.values, each.steps) for each in maps]
            how = self.direct.intercepts, self.exhaustive, n_threads
            self._built[:] = [_core.serve.Scorer(bands, *how)]
        return self._built[0]

    @cached_property
    def _built(self) -> list[_core.serve.Scorer]:
        return []

    def top(self, X: Csr, among: _core.serve.Filter, how: Ranking, n_threads: int) -> TopK:
        """Return each row's best labels."""
        return TopK.stack(
            [
                self.native(n_threads).top(*band, among, how, n_threads)
                for band in self._bands(X, n_threads)
            ]
        )

    def shortlist(
        self,
        X: Csr,
        among: _core.serve.Filter,
        k: int,
        proposals: Sequence[Csr],
        absent: float,
        n_threads: int,
    ) -> Csr:
        """Return each row's best `k` labels with their scores, in order, then those proposed.

        A proposed label that is not `among` the scorer's has the score `absent`.
        """
        found, start, k = [], 0, min(k, self.n_labels)
        for band, routed in self._bands(X, n_threads):
            stop = start + band.shape[0]
            own = proposals if band is X else [each.band(start, stop) for each in proposals]
            found.append(
                Csr(
                    *self.native(n_threads).shortlist(
                        band, routed, among, k, own, absent, n_threads
                    )
                )
            )
            start = stop
        return Csr.stack(found)

    def scores(self, X: Csr, n_threads: int) -> Array:
        """Return dense rows x labels."""
        found = [self.native(n_threads).all(*band, n_threads) for band in self._bands(X, n_threads)]
        return found[0] if len(found) == 1 else np.vstack(found)

    def _bands(self, X: Csr, n_threads: int) -> Iterator[tuple[Csr, Array | None]]:
        """Yield bands of rows with the routes' outputs, which are dense and so kept bounded."""
        if not self.routes or X.shape[0] == 0:
            width = sum(len(route.labels) for route in self.routes)
            yield X, np.empty((0, width), np.float32) if width else None
            return
        width = sum(len(route.labels) + route.source.n_outputs for route in self.routes)
        size = int(np.clip(_BAND_ENTRIES // (width + 1), 1, _BAND_ROWS))
        for start in range(0, X.shape[0], size):
            rows = X.band(start, start + size)
            yield rows, np.hstack([route.outputs(rows, n_threads) for route in self.routes])
