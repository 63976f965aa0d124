"""The regressor for sparse, long-tailed data. cpp/screened.cpp has the method."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from numbers import Integral, Real
from typing import ClassVar, Literal

import numpy as np
from scipy.sparse import csr_array

from landmarkxc import _core
from landmarkxc._util.sparse import NOTHING, Array, Csr, transposed
from landmarkxc.contracts import Context, Linear
from landmarkxc.errors import SettingError

_MOST_SLOWNESS = 4


@dataclass(frozen=True)
class Screened:
    """A squared-hinge fit for each label, on its telling features and its hardest negatives.

    Below, n is the label's number of positive rows.
    """

    support: float = 22.0
    """The label keeps `support * (1/2 + sqrt(n))` features; more if common or on long rows."""
    cost: float = 0.8
    """C: the weight of the loss against the L2 penalty."""
    l1: float = 0.15
    """The L1 penalty. More gives a smaller model."""
    negatives: float = 4.0
    """Each search takes up to the `negatives * (5 + n)` hardest negative rows."""
    depth: float = 6.0
    """A search reads up to the `depth * (6 + n)` largest entries of each feature's column."""
    epochs: int = 2
    """The solver makes half this many passes between searches, and twice as many at the end."""
    cutoff: float = 0.065
    """The least that a weight must be worth to stay. More gives a smaller and faster model."""

    skips_weightless_rows: ClassVar[Literal[True]] = True
    tunable: ClassVar[tuple[str, ...]] = ("cost", "support", "l1", "negatives")

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            kind, word = (Integral, "an integer") if name == "epochs" else (Real, "a number")
            least = 0 if name in ("l1", "cutoff") else 1e-6
            if not isinstance(value, kind) or not least <= float(value) <= 1e6:
                raise SettingError(f"{name} must be {word} from {least} to 1e6, not {value!r}")

    def label_costs(self, counts: Array, /) -> Array:
        """Estimate each label's share of the work from its number of positive rows."""
        return np.where(counts > 0, counts + 4.0, 0)

    def fit(self, X: csr_array, Y: csr_array, context: Context, /) -> Linear:
        """Fit every column of `Y`."""
        by_label, intercepts = _core.train.screened(
            X,
            _positives(Y, context),
            NOTHING if context.sample_weight is None else context.sample_weight,
            self.support,
            self.cost,
            self.l1,
            self.cutoff,
            self.negatives,
            self.depth,
            self.epochs * _slowness(context.sample_weight),
            context.seed,
            context.n_threads,
            context.progress,
        )
        return Linear(transposed(Csr(*by_label), context.n_threads), intercepts)


def _slowness(weights: Array | None) -> int:
    """A heavy row has a higher cost, and so the solver needs more passes to settle."""
    if weights is None:
        return 1
    typical = np.square(weights, dtype=float).sum() / weights.sum(dtype=float)
    return int(np.clip(round(typical), 1, _MOST_SLOWNESS))


def _positives(Y: csr_array, context: Context) -> Csr:
    return Csr(*_core.transpose(Y, context.n_threads))
