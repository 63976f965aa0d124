"""Everything that a model holds, and that its file stores."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from landmarkxc._util.frozen import Frozen
from landmarkxc._util.sparse import Array, Csr
from landmarkxc.features.intake import Intake
from landmarkxc.labels.table import LabelTable
from landmarkxc.model.added import AddedNames
from landmarkxc.model.figures import Figures
from landmarkxc.model.linear import LinearScorer
from landmarkxc.model.link import Link
from landmarkxc.model.second_stage import SecondStage


@dataclass(frozen=True, eq=False, repr=False)
class Parts(Frozen):
    """The fields of `Model`, which adds what can be done with them."""

    intake: Intake
    scorer: LinearScorer
    link: Link
    table: LabelTable
    figures: Figures
    landmarks: Array = field(default_factory=lambda: np.empty(0, np.int32))
    """Columns, in order of selection."""
    propagation: Csr | None = None
    """Z, landmarks x labels."""
    second_stage: SecondStage | None = None
    added: AddedNames = field(default_factory=AddedNames)
    settings: dict[str, Any] = field(default_factory=dict)
    reading: dict[str, Any] = field(default_factory=dict)
    """How the training files were read, so that later files are read the same way."""
