"""Finds plugins of each kind by name, runs them and checks what they return.

A built-in name always means the built-in, so choosing one reads no entry points. Any plugin can
also be chosen as `distribution:name`, which settles a clash.
"""

from __future__ import annotations

import dataclasses
import inspect
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from landmarkxc._util.sparse import Array
from landmarkxc.contracts import (
    Context,
    Encoder,
    Linear,
    Predictor,
    Propagation,
    Propagator,
    Regressor,
    Restorable,
    Score,
    State,
)
from landmarkxc.errors import LandmarkError, ModelFileError, PluginError, SettingError

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_PACKAGE = "landmarkxc"
_TRIAL_ROWS = 4


class Entry(NamedTuple):
    """One registered name. `target` is "module:attribute"."""

    name: str
    target: str
    distribution: str = _PACKAGE
    version: str = ""

    @property
    def qualified(self) -> str:
        return f"{self.distribution}:{self.name}"

    @property
    def built_in(self) -> bool:
        return self.distribution == _PACKAGE


_SKLEARN_ADAPTER = Entry("scikit-learn", f"{_PACKAGE}.regress.adapter:SklearnRegressor")


class Registry:
    """The built-ins and plugins of one kind. Nothing is imported until it is chosen."""

    def __init__(self, kind: str, methods: Sequence[str] = ("fit",), **built_in: str) -> None:
        self.kind = kind
        self._methods = methods
        self.group = f"{_PACKAGE}.{kind}s"
        self._built_in = {name: Entry(name, f"{_PACKAGE}.{at}") for name, at in built_in.items()}

    def entries(self) -> list[Entry]:
        """Return the built-ins, then every installed plugin."""
        from importlib.metadata import entry_points

        plugins = {
            Entry(point.name, f"{point.module}:{point.attr or ''}", dist.name, dist.version)
            for point in entry_points(group=self.group)
            if (dist := point.dist) is not None
        }
        return [*self._built_in.values(), *sorted(plugins)]

    def choices(self) -> dict[str, Entry]:
        """Map the shortest name that chooses each entry to that entry."""
        entries = self.entries()
        names = [entry.name for entry in entries]
        return {
            e.name if e.built_in or names.count(e.name) == 1 else e.qualified: e for e in entries
        }

    def find(self, name: str) -> Entry:
        """Return the one entry that `name` means."""
        if name in self._built_in:
            return self._built_in[name]
        choices = self.choices()
        matches = [entry for entry in choices.values() if name in (entry.name, entry.qualified)]
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise PluginError(
                f"several distributions offer the {self.kind} {name!r}; "
                f"choose one of {', '.join(entry.qualified for entry in matches)}"
            )
        raise PluginError(
            f"no {self.kind} named {name!r} is installed; "
            + (f"the choices are {', '.join(choices)}" if choices else "there are none")
        )

    def load(self, entry: Entry) -> Any:
        """Import an entry's function or class."""
        with self._blame(entry, "cannot be loaded"):
            loaded = resolve_name(entry.target)
            if not callable(loaded):
                raise TypeError(f"{entry.target} is neither a function nor a class")
        return loaded

    def make(self, choice: Any, options: Mapping[str, Any] | None = None) -> Any:
        """Return a plugin that is ready to run, from a name, a class or an object."""
        options = dict(options or {})
        if isinstance(choice, str):
            choice = self.find(choice)
            plugin = self.load(choice)
        else:
            plugin = choice
        if self.kind == "score":
            if not callable(plugin):
                raise PluginError(f"a score is a name or a function of (X, Y), not {plugin!r}")
            self._check_options(choice, plugin, options, n_given=2)
            return partial(plugin, **options) if options else plugin
        if isinstance(choice, Entry) or isinstance(plugin, type):
            self._check_options(choice, plugin, options)
            with self._blame(choice, "cannot be set up"):
                plugin = plugin(**options)
        elif options:
            plugin = self._with_options(plugin, options)
        if (
            self.kind == "regressor"
            and hasattr(plugin, "get_params")
            and hasattr(plugin, "predict")
        ):
            return self.load(_SKLEARN_ADAPTER)(plugin)
        for method in self._methods:
            if not callable(getattr(plugin, method, None)):
                raise PluginError(f"{self.describe(choice)} has no {method} method")
        return plugin

    def name_of(self, choice: Any) -> str | None:
        """Return the name under which a saved model finds `choice` again, if it has one.

        A plugin's includes its distribution: that says what to install, and survives later clashes.
        """
        entry = self.find(choice) if isinstance(choice, str) else self._entry_of(choice)
        if entry is None:
            return None
        return entry.name if entry.built_in else entry.qualified

    def restore(self, name: str, state: State) -> Predictor:
        """Rebuild a saved predictor with the plugin that made it."""
        try:
            entry = self.find(name)
        except PluginError as error:
            raise PluginError(f"this model needs the {self.kind} {name!r}: {error}") from error
        maker = self.load(entry)
        if not isinstance(maker, Restorable):
            raise ModelFileError(f"{self.describe(entry)} cannot restore a saved predictor")
        try:
            predictor = maker.restore(state)
        except Exception as error:
            raise ModelFileError(
                f"{self.describe(entry)} rejects the saved state: {_one_line(error)}"
            ) from error
        if not isinstance(predictor, Predictor):
            raise PluginError(f"{self.describe(entry)} restored something that is no predictor")
        return predictor

    def describe(self, plugin: Any) -> str:
        """Name an entry or an object for a message, with its distribution where it has one."""
        entry = plugin if isinstance(plugin, Entry) else self._entry_of(plugin)
        if entry is None:
            return f"the {self.kind} {_definition(plugin).__name__}"
        origin = "" if entry.built_in else f" of {entry.distribution} {entry.version}"
        return f"the {self.kind} {entry.name!r}{origin}"

    def _entry_of(self, plugin: Any) -> Entry | None:
        definition = _definition(plugin)
        target = f"{definition.__module__}:{definition.__qualname__}"
        if _is_ours(plugin):
            return next((e for e in self._built_in.values() if e.target == target), None)
        for entry in self.entries():
            # A package may register a re-export, so compare objects, importing nothing foreign.
            if _top_package(entry.target) == _top_package(target):
                try:
                    if self.load(entry) is definition:
                        return entry
                except PluginError:
                    continue
        return None

    def _check_options(
        self, choice: Any, call: Callable[..., Any], options: dict[str, Any], n_given: int = 0
    ) -> None:
        if not options:
            return
        parameters = list(inspect.signature(call).parameters.values())
        if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
            return
        known = [p.name for p in parameters[n_given:] if p.name != "context"]
        if unknown := [name for name in options if name not in known]:
            offer = f"its options are {', '.join(known)}" if known else "it takes none"
            if takers := self._takers(unknown[0]):
                offer += f"; name a {self.kind} that has it: {' or '.join(takers)}"
            raise SettingError(f"{self.describe(choice)} has no option {unknown[0]!r}; {offer}")

    def _takers(self, option: str) -> list[str]:
        """Name the built-ins that have this option."""
        return [
            repr(name)
            for name, entry in self._built_in.items()
            if option in inspect.signature(self.load(entry)).parameters
        ]

    def _with_options(self, plugin: Any, options: dict[str, Any]) -> Any:
        if hasattr(plugin, "set_params"):
            from sklearn.base import clone

            with self._blame(plugin, "cannot be set up"):
                return clone(plugin).set_params(**options)
        if not dataclasses.is_dataclass(plugin) or isinstance(plugin, type):
            raise SettingError(
                f"options cannot be applied to {self.describe(plugin)}, which is already made; "
                "pass its class or its name"
            )
        self._check_options(plugin, type(plugin), options)
        with self._blame(plugin, "cannot be set up"):
            return dataclasses.replace(plugin, **options)

    @contextmanager
    def _blame(self, plugin: Any, what: str) -> Iterator[None]:
        """Report other people's exceptions under their name. Ours pass unchanged."""
        try:
            yield
        except (LandmarkError, MemoryError):
            raise
        except _Breach as breach:
            raise PluginError(f"{self.describe(plugin)} broke its contract: {breach}") from None
        except Exception as error:
            if plugin.built_in if isinstance(plugin, Entry) else _is_ours(plugin):
                raise
            raise PluginError(f"{self.describe(plugin)} {what}: {_one_line(error)}") from error


SCORES = Registry(
    "score",
    auto="landmarks.scores:auto",
    g2="landmarks.scores:g2",
    chi2="landmarks.scores:chi2",
    fisher_z="landmarks.scores:fisher_z",
    t="landmarks.scores:t",
)
PROPAGATORS = Registry(
    "propagator",
    auto="landmarks.propagate:Auto",
    admm="landmarks.propagate:Admm",
    shares="landmarks.propagate:Shares",
)
REGRESSORS = Registry(
    "regressor",
    auto="regress.auto:Auto",
    screened="regress.screened:Screened",
    ridge="regress.ridge:Ridge",
    discriminant="regress.discriminant:Discriminant",
    rbf="regress.kernel:Rbf",
)
ENCODERS = Registry("encoder", methods=("encode", "options", "fingerprint"))


def run_score(score: Score, X: csr_array, Y: csr_array, context: Context) -> Array:
    """Return one float64 for each label. A score with a `context` parameter is handed it."""
    with SCORES._blame(score, "failed"):
        extra = {"context": context} if "context" in inspect.signature(score).parameters else {}
        values = _numbers(score(X, Y, **extra), (Y.shape[1],), "the scores", np.float64)
        if (values < 0).any():
            raise _Breach(f"the scores must not be negative, and one is {values.min():g}")
    return values


def run_propagator(
    propagator: Propagator, Y: csr_array, landmarks: Array, context: Context
) -> Propagation:
    """Fit a propagator. A matrix Z comes back as a float32 `csr_array`."""
    from scipy.sparse import csr_array

    with PROPAGATORS._blame(propagator, "failed"):
        result = propagator.fit(Y, landmarks, context)
        if not isinstance(result, Propagation):
            raise _Breach(f"fit must return a Propagation, not {type(result).__name__}")
        outliers = np.asarray(result.outliers)
        if outliers.dtype != bool or outliers.shape != (Y.shape[1],):
            raise _Breach(f"the outliers must be {Y.shape[1]} bools, one for each label")
        mapping = result.mapping
        if isinstance(mapping, Predictor):
            _try_out(mapping, Y[:_TRIAL_ROWS][:, landmarks].toarray(), Y.shape[1])
        else:
            mapping = csr_array(_matrix(mapping, (len(landmarks), Y.shape[1]), "the mapping"))
    return Propagation(mapping, outliers)


def run_regressor(
    regressor: Regressor, X: csr_array, Y: csr_array, context: Context
) -> Linear | Predictor:
    """Fit a regressor. Linear weights come back as float32, sparse ones as a `csr_array`."""
    with REGRESSORS._blame(regressor, "failed"):
        result = regressor.fit(X, Y, context)
        if isinstance(result, Linear):
            return Linear(
                _matrix(result.weights, (X.shape[1], Y.shape[1]), "the weights"),
                _numbers(result.intercepts, (Y.shape[1],), "the intercepts"),
            )
        if not isinstance(result, Predictor):
            raise _Breach(
                "fit must return a Linear, or an object with predict and state methods, "
                f"not {type(result).__name__}"
            )
        _try_out(result, X[:_TRIAL_ROWS], Y.shape[1])
    return result


def run_encoder(encoder: Encoder, texts: Sequence[str], context: Context) -> Array:
    """Return float32 vectors, texts x dimensions."""
    with ENCODERS._blame(encoder, "failed"):
        vectors = np.asarray(encoder.encode(texts, context))
        width = vectors.shape[-1] if vectors.ndim else 0
        return _numbers(vectors, (len(texts), max(width, 1)), "the vectors")


def identify_encoder(encoder: Encoder) -> tuple[dict[str, Any], str]:
    """Return an encoder's options, as a model file gives them back, and its fingerprint."""
    with ENCODERS._blame(encoder, "cannot describe itself"):
        options = json.loads(json.dumps(dict(encoder.options()), allow_nan=False))
        fingerprint = encoder.fingerprint()
        if not isinstance(fingerprint, str) or not fingerprint:
            raise _Breach(f"the fingerprint must be a text, not {fingerprint!r}")
    return options, fingerprint


class _Breach(Exception):
    """What is wrong with a plugin's output."""


def _numbers(values: Any, shape: tuple[int, ...], what: str, dtype: Any = np.float32) -> Array:
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise _Breach(f"{what} must be an array of real numbers, not {type(values).__name__}")
    if array.shape != shape:
        raise _Breach(f"{what} must have shape {shape}, not {array.shape}")
    with np.errstate(over="ignore"):
        array = array.astype(dtype, copy=False)
    if not np.isfinite(array).all():
        raise _Breach(f"{what} hold NaN or infinity")
    return array


def _matrix(values: Any, shape: tuple[int, int], what: str) -> csr_array | Array:
    from scipy.sparse import csr_array, issparse

    if not issparse(values):
        return _numbers(values, shape, what)
    if values.shape != shape:
        raise _Breach(f"{what} must have shape {shape}, not {values.shape}")
    matrix = csr_array(values)
    matrix.check_format()
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    matrix.data = _numbers(matrix.data, matrix.data.shape, what)
    return matrix


def _try_out(predictor: Predictor, batch: Any, n_outputs: int) -> None:
    _numbers(predictor.predict(batch), (batch.shape[0], n_outputs), "the predictions")


def _definition(plugin: Any) -> Any:
    """Return the function or class behind a plugin."""
    while isinstance(plugin, partial):
        plugin = plugin.func
    return plugin if hasattr(plugin, "__qualname__") else type(plugin)


def _top_package(target: str) -> str:
    return target.partition(":")[0].partition(".")[0]


def _is_ours(plugin: Any) -> bool:
    return _top_package(_definition(plugin).__module__ or "") == _PACKAGE


def _one_line(error: Exception) -> str:
    return " ".join(f"{type(error).__name__}: {error}".split())
