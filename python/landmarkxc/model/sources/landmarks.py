"""What the likely landmarks of a row say of its other candidates, through Z."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from landmarkxc import _core
from landmarkxc._util.sparse import Array, Csr, row_entries
from landmarkxc.model.arrays import Reader, require
from landmarkxc.model.sources.base import Known, Shortlist, Source


@dataclass(frozen=True, eq=False, repr=False)
class Landmarks(Source):
    """The landmarks' first-stage probabilities times Z. No landmark speaks for itself."""

    landmarks: Array
    propagation: Csr
    """Z, landmarks x labels."""
    counts: Array
    """Each label's training rows."""

    kind: ClassVar[str] = "landmarks"
    prior: ClassVar[Mapping[str, float]] = {"support": 0.0, "reverse support": 0.0}
    from_training_rows: ClassVar[tuple[str, ...]] = tuple(prior)

    def describe(self, shortlist: Shortlist, planes: Array, n_threads: int) -> None:
        self._native.describe(shortlist.candidates, shortlist.leading, planes, n_threads)

    def explain(
        self, shortlist: Shortlist, row: int, label: int, share: float, known: Known
    ) -> dict[str, Any]:
        """Divide the share among the landmarks by what each added to the support."""
        if label >= self._by_label.shape[0]:
            return {}
        labels, scores = (
            each[: shortlist.leading] for each in row_entries(shortlist.candidates, row)
        )
        chances = dict(
            zip(labels.tolist(), np.exp(-np.logaddexp(0, -scores)).tolist(), strict=True)
        )
        places, weights = row_entries(self._by_label, label)
        voices = {
            landmark: abs(weight) * chances[landmark] + 1e-30
            for landmark, weight in zip(
                self.landmarks[places].tolist(), weights.tolist(), strict=True
            )
            if landmark in chances
        }
        total = sum(voices.values())
        named = known.table.labels
        return {"landmarks": [(named[at], share * voice / total) for at, voice in voices.items()]}

    @classmethod
    def read(cls, stored: Reader, name: str, known: Known) -> Landmarks:
        require(known.propagation is not None, name, "has no propagation")
        assert known.propagation is not None
        return cls(known.landmarks, known.propagation, known.table.counts)

    @cached_property
    def _by_label(self) -> Csr:
        return Csr(*_core.transpose(self.propagation, 1))

    @cached_property
    def _native(self) -> _core.rerank.Landmarks:
        places = np.full(len(self.counts), -1, np.int32)
        places[self.landmarks] = np.arange(len(self.landmarks))
        return _core.rerank.Landmarks(self._by_label, places, self.counts)
