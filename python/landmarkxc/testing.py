"""Contract checks for plugins. The built-in scores, propagators and regressors pass the same ones.

Each takes a registered name, a class or an object, with its options. It raises `PluginError` for
malformed output and `AssertionError` for wrong behaviour.
"""

from __future__ import annotations

import json
import pickle
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from landmarkxc._util.sparse import Array
from landmarkxc.contracts import Context, Linear, Predictor, Resolvable, Restorable
from landmarkxc.model.encoding import unit_rows
from landmarkxc.registry import (
    ENCODERS,
    PROPAGATORS,
    REGRESSORS,
    SCORES,
    identify_encoder,
    run_encoder,
    run_propagator,
    run_regressor,
    run_score,
)

__all__ = ["check_encoder", "check_propagator", "check_regressor", "check_score", "sample_data"]

_TOPICS = 3
_FOLLOWER, _NOISE = _TOPICS, _TOPICS + 1
_ALIKE = (  # in pairs
    "How long should bread dough rise before baking?",
    "Baking bread: the dough did not rise",
    "The train to the airport was late again",
    "Which train goes from the airport into town?",
    "My laptop battery no longer charges",
    "A new battery for an old laptop",
)
_ODD_TEXTS = {
    "an empty text": "",
    "white space alone": " \n\t",
    "control characters": "a\0b\x1b",
    "a lone surrogate": "caf\udce9",
    "other scripts": "хлеб 面包 🍞",
    "a very long text": "many words " * 100_000,
    "a very long word": "x" * 1_000_000,
}
_SAME_COSINE = 0.999  # leaves room for 16-bit arithmetic


def sample_data(n_rows: int = 300, seed: int = 0) -> tuple[csr_array, csr_array]:
    """Generate `(X, Y)` as plugins receive them, with 24 features and 5 labels.

    Labels 0 to 2 each have features of their own, label 3 mostly follows label 0, and label 4 is
    noise.
    """
    random = np.random.default_rng(seed)
    topics = random.random((n_rows, _TOPICS)) < 0.3
    follower = topics[:, 0] & (random.random(n_rows) < 0.9)
    chance = np.full((n_rows, 24), 0.08)
    chance[:, : 4 * _TOPICS] += 0.7 * np.repeat(topics, 4, axis=1)
    X = (random.random(chance.shape) < chance).astype(np.float32)
    X /= np.linalg.norm(X, axis=1, keepdims=True).clip(min=1)
    return _sparse(X), _sparse(np.column_stack([topics, follower, random.random(n_rows) < 0.3]))


def check_score(score: Any, options: Mapping[str, Any] | None = None) -> None:
    """Check that a score is repeatable, takes degenerate data and rates signal above noise."""
    made = SCORES.make(score, options)

    def rate(X: csr_array, Y: csr_array, context: Context) -> Array:
        return run_score(made, X, Y, context)

    values = _check_any_stage(rate)
    _expect(values[:_TOPICS].min() > values[_NOISE], "a label of pure noise must score lowest")


def check_propagator(propagator: Any, options: Mapping[str, Any] | None = None) -> None:
    """Check that a propagator is repeatable, takes degenerate data, learns and can be saved."""
    made = PROPAGATORS.make(propagator, options)

    def fit(Y: csr_array, context: Context) -> tuple[Any, Array]:
        landmarks = np.arange(min(_TOPICS, Y.shape[1]), dtype=np.int32)[::-1].copy()
        return run_propagator(made, Y, landmarks, context).mapping, Y[:, landmarks].toarray()

    def propagate(X: csr_array, Y: csr_array, context: Context) -> Array:
        mapping, known = fit(Y, context)
        return np.asarray(
            mapping.predict(known) if isinstance(mapping, Predictor) else known @ mapping
        )

    with _unchanged_settings(made):
        outputs = _check_any_stage(propagate)
    _, Y = sample_data()
    _expect_learned(outputs, Y, _FOLLOWER + 1)
    mapping, known = fit(Y, Context())
    if isinstance(mapping, Predictor):
        # At serving time landmark scores are estimates, and stray outside 0 to 1.
        _check_predictor(mapping, made, 1.4 * known - np.float32(0.2), saved=True)


def check_regressor(
    regressor: Any, options: Mapping[str, Any] | None = None, *, saved: bool = True
) -> None:
    """Check that a regressor is repeatable, takes degenerate data, learns and heeds weights.

    With `saved`, a non-linear result must also survive `state` and `restore`.
    """
    made = REGRESSORS.make(regressor, options)

    def fit(X: csr_array, Y: csr_array, context: Context) -> Linear | Predictor:
        resolved = made.resolve(X, Y, context) if isinstance(made, Resolvable) else made
        return run_regressor(resolved, X, Y, context)

    def regress(X: csr_array, Y: csr_array, context: Context) -> Array:
        return _outputs(fit(X, Y, context), X)

    with _unchanged_settings(made):
        plain = _check_any_stage(regress)
    X, Y = sample_data()
    fitted = fit(X, Y, Context())
    X_new, Y_new = sample_data(seed=1)
    _expect_learned(_outputs(fitted, X_new), Y_new, _TOPICS)

    weights = 1 + 9 * Y[:, [_NOISE]].toarray().ravel()
    weighted = regress(X, Y, Context(sample_weight=weights))
    _expect(
        weighted[:, _NOISE].mean() > plain[:, _NOISE].mean() + 0.01,
        "heavier sample_weight on a label's rows must raise its outputs",
    )
    if not isinstance(fitted, Linear):
        _check_predictor(fitted, made, X_new, saved)


def check_encoder(encoder: Any, options: Mapping[str, Any] | None = None) -> None:
    """Check that an encoder takes any text, puts like texts close and can be made again."""
    made = ENCODERS.make(encoder, options)
    identity = identify_encoder(made)

    def encode(texts: Sequence[str], context: Context | None = None) -> Array:
        return unit_rows(run_encoder(made, texts, context or Context()))

    shares: list[float] = []
    vectors = encode(_ALIKE, Context(progress=shares.append))
    _expect(all(0 <= share <= 1 for share in shares), "progress must be from 0 to 1")
    nearest = (vectors @ vectors.T - 3 * np.eye(len(_ALIKE))).argmax(axis=1)
    _expect((nearest == np.arange(len(_ALIKE)) ^ 1).all(), "texts on one subject must be closest")

    def expect_same(others: Array, rule: str) -> None:
        same = others.shape == vectors.shape and (others * vectors).sum(axis=1).min() > _SAME_COSINE
        _expect(same, rule)

    for case, text in _ODD_TEXTS.items():
        try:
            encode([text])
            beside = encode([text, *_ALIKE], Context(n_threads=3))[1:]
        except Exception as error:
            raise AssertionError(f"{case} must work, but: {error}") from error
        expect_same(beside, "a text's vector must not depend on its batch, or on the threads")
    with ThreadPoolExecutor(4) as pool:
        alone = np.concatenate(list(pool.map(encode, ([text] for text in _ALIKE))))
    expect_same(alone, "a text's vector must not depend on its batch, or on other threads")

    again = ENCODERS.make(type(made), identity[0])
    rule = "the class must make the same encoder again from options()"
    _expect(identify_encoder(again) == identify_encoder(made) == identity, rule)
    expect_same(unit_rows(run_encoder(again, _ALIKE, Context())), rule)


def _sparse(values: Array) -> csr_array:
    return csr_array(values.astype(np.float32))


def _expect(condition: Any, rule: str) -> None:
    if not condition:
        raise AssertionError(rule)


def _outputs(fitted: Linear | Predictor, X: csr_array) -> Array:
    if isinstance(fitted, Linear):
        return np.asarray(X.toarray() @ fitted.weights + fitted.intercepts)
    return fitted.predict(X)


def _expect_learned(outputs: Array, Y: csr_array, n_labels: int) -> None:
    for label, on in enumerate(Y.toarray().T[:n_labels] > 0):
        gap = outputs[on, label].mean() - outputs[~on, label].mean()
        _expect(gap > 0.3, f"label {label} is easy, but its outputs differ by only {gap:.2f}")


def _degenerate_cases() -> dict[str, tuple[Array, Array]]:
    X, Y = (matrix.toarray() for matrix in sample_data(40))
    return {
        "one row": (X[:1], np.ones((1, 2))),
        "one label": (X, Y[:, :1]),
        "one feature": (X[:, :1], Y),
        "labels that are never or always on": (X, np.column_stack([np.eye(2)[[0] * 40], Y])),
        "duplicate labels": (X, Y[:, [0, 0, 1, 1]]),
        "rows without features": (0 * X, Y),
    }


def _check_any_stage(stage: Callable[[csr_array, csr_array, Context], Array]) -> Array:
    """Apply the rules that all three kinds share. Return the output on the sample data."""
    X, Y = sample_data()
    shares: list[float] = []
    first = stage(X, Y, Context(progress=shares.append))
    for given, fresh in zip((X, Y), sample_data(), strict=True):
        _expect(np.array_equal(given.toarray(), fresh.toarray()), "X and Y must not be changed")
    _expect(all(0 <= share <= 1 for share in shares), "progress must be from 0 to 1")
    _expect(
        np.array_equal(first, stage(X, Y, Context(n_threads=3))),
        "the same data and seed must give the same result, on any number of threads",
    )
    for case, (features, labels) in _degenerate_cases().items():
        try:
            outputs = stage(_sparse(features), _sparse(labels), Context())
        except Exception as error:
            raise AssertionError(f"data with {case} must work, but: {error}") from error
        _expect(np.isfinite(outputs).all(), f"data with {case} must give finite outputs")
    return first


@contextmanager
def _unchanged_settings(plugin: Any) -> Iterator[None]:
    # Pickle is how settings reach worker processes. Model files never hold it.
    try:
        before = pickle.dumps(plugin)
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise AssertionError(f"the object must be picklable, but: {error}") from error
    yield
    _expect(pickle.dumps(plugin) == before, "fit must not change the object that it is called on")


def _check_predictor(predictor: Predictor, maker: Any, batch: Any, saved: bool) -> None:
    expected = predictor.predict(batch)
    _expect(np.isfinite(expected).all(), "predictions must be finite")
    with ThreadPoolExecutor(4) as pool:
        pieces = pool.map(
            predictor.predict, (batch[at : at + 50] for at in range(0, len(expected), 50))
        )
        _expect(
            np.allclose(np.concatenate(list(pieces)), expected, atol=1e-4),
            "a row's prediction must not depend on its batch, or on other threads",
        )
    if not saved:
        return
    _expect(isinstance(maker, Restorable), "saving needs a static restore(state) method")
    state = {name: _stored(name, value) for name, value in predictor.state().items()}
    _expect(
        np.array_equal(maker.restore(state).predict(batch), expected),
        "a restored predictor must predict as the original does",
    )
    for name, value in state.items():
        if isinstance(value, np.ndarray) and value.size > 1:
            try:
                maker.restore({**state, name: value.ravel()[:-1]})
            except Exception:
                continue
            raise AssertionError(f"restore must reject a state whose {name!r} is cut short")


def _stored(name: str, value: Any) -> Any:
    """Return a value of a state as a model file gives it back."""
    if isinstance(value, np.ndarray):
        _expect(value.dtype.kind in "biuf", f"the state's array {name!r} must be numeric")
        copy = value.copy()
        copy.flags.writeable = False
        return copy
    try:
        return json.loads(json.dumps(value, allow_nan=False))
    except (TypeError, ValueError) as error:
        raise AssertionError(f"the state's {name!r} must be an array or plain JSON") from error
