"""A non-linear propagator: each landmark that is on switches a label on with some probability.

Unlike a sum, the result saturates: two landmarks that each imply a label do not count twice.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from landmarkxc import Context, Propagation, SettingError

_BLOCK_LABELS = 4096


@dataclass(frozen=True)
class Gates:
    """A label stays off with probability (1 - leak) * product(1 - strength * parent's score)."""

    parents: NDArray[Any]  # labels x parents, each a place among the landmarks
    strengths: NDArray[Any]  # the same shape
    leaks: NDArray[Any]  # labels

    def predict(self, landmark_scores: NDArray[Any]) -> NDArray[Any]:
        chances = np.clip(landmark_scores, 0, 1)
        off = np.tile(1 - self.leaks, (len(chances), 1))
        for parent, strength in zip(self.parents.T, self.strengths.T, strict=True):
            off *= 1 - strength * chances[:, parent]
        return 1 - off

    def state(self) -> dict[str, Any]:
        return dict(vars(self))


@dataclass(frozen=True)
class NoisyOr:
    """Gives each label its `n_parents` most correlated landmarks, and fits them by EM."""

    n_parents: int = 8
    n_iterations: int = 20

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not isinstance(value, int | np.integer) or value < 1:
                raise SettingError(f"{name} must be a positive integer, not {value!r}")

    def fit(self, Y: csr_array, landmarks: NDArray[Any], context: Context) -> Propagation:
        known, by_label = Y[:, landmarks], Y.T.tocsr()
        blocks = []
        for start in range(0, Y.shape[1], _BLOCK_LABELS):
            blocks.append(self._fit_block(known, by_label[start : start + _BLOCK_LABELS]))
            if context.progress:
                context.progress(start / Y.shape[1])
        parents, strengths, leaks = map(np.concatenate, zip(*blocks, strict=True))

        parents[landmarks, 0] = np.arange(len(landmarks))
        strengths[landmarks] = np.eye(1, parents.shape[1])
        leaks[landmarks] = 0
        outliers = np.diff(by_label.indptr) > 0
        outliers[landmarks] = False
        gates = Gates(parents.astype("i4"), strengths.astype("f4"), leaks.astype("f4"))
        return Propagation(gates, outliers)

    def _fit_block(self, known: csr_array, block: csr_array) -> tuple[NDArray[Any], ...]:
        n_rows = known.shape[0]
        landmark_counts = known.sum(axis=0).clip(min=1)
        counts = np.diff(block.indptr)
        excess = (block @ known).toarray() - np.outer(counts, landmark_counts / n_rows)
        parents = np.argsort(-excess / np.sqrt(landmark_counts), kind="stable")[:, : self.n_parents]

        # EM needs only the rows where a label is on: it shares each among the causes present.
        labels = np.repeat(np.arange(len(counts)), counts)
        present = np.zeros((block.nnz, parents.shape[1]), dtype=bool)
        if block.nnz:
            present = known[block.indices[:, None], parents[labels]].toarray() > 0
        per_label = csr_array(
            (np.ones(block.nnz), np.arange(block.nnz), block.indptr), shape=(len(counts), block.nnz)
        )
        strengths, leaks = np.full(parents.shape, 0.1), counts / (2 * n_rows)
        for _ in range(self.n_iterations):
            on = 1 - (1 - leaks[labels]) * (1 - present * strengths[labels]).prod(axis=1)
            strengths *= per_label @ (present / on[:, None]) / landmark_counts[parents]
            leaks *= per_label @ (1 / on) / n_rows
        return parents, strengths.clip(0, 1), leaks.clip(0, 1)

    @staticmethod
    def restore(state: Mapping[str, Any]) -> Gates:
        gates = Gates(**state)
        shape = gates.parents.shape
        if len(shape) != 2 or gates.strengths.shape != shape or gates.leaks.shape != shape[:1]:
            raise ValueError("parents, strengths and leaks differ in shape")
        if gates.parents.dtype != np.int32 or gates.parents.min(initial=0) < 0:
            raise ValueError("parents must be places among the landmarks")
        for chances in (gates.strengths, gates.leaks):
            if chances.dtype != np.float32 or not ((chances >= 0) & (chances <= 1)).all():
                raise ValueError("strengths and leaks must be probabilities")
        return gates
