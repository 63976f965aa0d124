"""What scores, propagators, regressors and encoders take and return, built in or not.

`X` is a float32 `scipy.sparse.csr_array` (rows x features), already scaled. `Y` is one of ones
(rows x labels). Both have sorted ids, and neither may be changed.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Protocol, TypeAlias, runtime_checkable

from landmarkxc._util.sparse import Array

if TYPE_CHECKING:
    from scipy.sparse import csr_array

State: TypeAlias = Mapping[str, Any]
"""A predictor as it is saved: each value is a numeric NumPy array or plain JSON."""


@dataclass(frozen=True)
class Context:
    """What a fit may use. Its result must not depend on `n_threads`."""

    n_threads: int = 1
    seed: int = 0
    sample_weight: Array | None = None
    """One positive float32 for each row, or None for all ones. `Skipping` also gets zeros."""
    progress: Callable[[float], None] | None = None
    """Takes the finished share of the work, from 0 to 1."""
    by_others: bool = False
    """For a propagator: a landmark's weight on itself will be dropped, so use the others."""


@dataclass(frozen=True)
class Linear:
    """`X @ weights + intercepts`. A model stores this itself, and serves it without the plugin."""

    weights: csr_array | Array
    """Features x outputs, sparse or dense."""
    intercepts: Array


@runtime_checkable
class Predictor(Protocol):
    """A fitted non-linear map. It is called from many threads at once."""

    def predict(self, X: Any, /) -> Array:
        """Map a batch to a dense array, rows x outputs."""

    def state(self) -> State:
        """Return what the plugin's `restore(state)` needs to rebuild this predictor."""


@dataclass(frozen=True)
class Propagation:
    """How landmark scores reach every label."""

    mapping: csr_array | Array | Predictor
    """Z (landmarks x labels), or a predictor from dense landmark scores to label scores."""
    outliers: Array
    """One bool for each label: True where the landmarks leave part of it unexplained."""


class Score(Protocol):
    """Rates how well the features predict each label."""

    def __call__(self, X: csr_array, Y: csr_array, /) -> Array:
        """Return one finite, non-negative number for each label."""


@runtime_checkable
class Propagator(Protocol):
    """Explains all labels by the landmarks."""

    def fit(self, Y: csr_array, landmarks: Array, context: Context, /) -> Propagation:
        """`landmarks` holds column numbers of `Y`, in order of selection."""


@runtime_checkable
class Regressor(Protocol):
    """Fits features to binary columns. It holds settings only, and `fit` does not change it."""

    def fit(self, X: csr_array, Y: csr_array, context: Context, /) -> Linear | Predictor:
        """Return a model whose outputs are about 0 where `Y` is 0 and about 1 where it is 1."""


@runtime_checkable
class Resolvable(Protocol):
    """A regressor that chooses settings from the data: once, for both fits of a training run."""

    def resolve(self, X: csr_array, Y: csr_array, context: Context, /) -> Regressor:
        """Return a regressor with every open setting filled in."""


@runtime_checkable
class Restorable(Protocol):
    """A regressor or propagator whose predictors can be saved."""

    def restore(self, state: State, /) -> Predictor:
        """Rebuild a predictor. A static method; `state` comes from a file, so check it."""


@runtime_checkable
class Separable(Regressor, Protocol):
    """A linear regressor whose result for a label depends on no other, so labels can be sharded."""

    def label_costs(self, counts: Array, /) -> Array:
        """Estimate each label's share of the work from its number of positive rows."""


@runtime_checkable
class Skipping(Protocol):
    """A regressor that leaves out rows of weight 0, so that a trial fit needs no copy of X."""

    skips_weightless_rows: ClassVar[Literal[True]]


@runtime_checkable
class Tunable(Protocol):
    """A dataclass regressor that tells `tune` what it may vary."""

    tunable: ClassVar[tuple[str, ...]]
    """Fields that hold positive numbers, which the search doubles and halves, in this order."""


class Encoder(Protocol):
    """Turns texts into vectors that are close where the texts mean much the same."""

    def encode(self, texts: Sequence[str], context: Context, /) -> Array:
        """Map one or more texts to an array, texts x dimensions. Many threads call it at once."""

    def options(self) -> Mapping[str, Any]:
        """Return, as plain JSON, the options with which the class makes this encoder again."""

    def fingerprint(self) -> str:
        """Return a text that changes whenever the vectors would, such as the weights' digest."""
