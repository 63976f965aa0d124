"""A model as named arrays and a manifest, and every check on reading one back.

docs/model-file.md describes the format. A change to it needs a new `container.FORMAT_VERSION`, a
migration, and a sample in tests/model/samples.
"""

from __future__ import annotations

import math
import os
from typing import Annotated, Any

import msgspec
import numpy as np

from landmarkxc._util.sparse import Array, Csr
from landmarkxc.errors import ModelFileError
from landmarkxc.features.matrix import Scaling
from landmarkxc.features.text import Featuriser
from landmarkxc.model import Model, container
from landmarkxc.model.linear import Part, Term, Weights

_Count = Annotated[int, msgspec.Meta(ge=0, lt=2**31)]
_Factor = Annotated[float, msgspec.Meta(ge=1, le=1000)]


class _Text(msgspec.Struct):
    rare_idf: Annotated[int, msgspec.Meta(ge=1, le=255)]
    bigrams: bool
    title_weight: _Factor


class _Part(msgspec.Struct):
    plugin: str
    state: dict[str, Any]


class _Term(msgspec.Struct):
    n_outputs: _Count
    source: _Part | None
    propagator: _Part | None


class _Edits(msgspec.Struct):
    renamed: dict[str, str] = {}
    retired: list[str] = []


class _Info(msgspec.Struct):
    threshold: float = 0.5
    precision_curve: list[tuple[float, float, float]] = []
    held_out: dict[str, float] = {}
    held_out_rows: int = 0
    pruning: dict[str, Any] = {}


class _Manifest(msgspec.Struct):
    n_features: _Count
    n_labels: Annotated[int, msgspec.Meta(ge=1, lt=2**31)]
    n_rows: _Count
    calibrated: bool
    bend: tuple[Annotated[float, msgspec.Meta(ge=-1e30, le=1e30)], _Factor]
    unit_rows: bool
    power: Annotated[float, msgspec.Meta(ge=0.5, le=1, multiple_of=0.25)]
    text: _Text | None
    terms: list[_Term]
    settings: dict[str, Any]
    info: dict[str, Any]
    edits: _Edits


def encode(model: Model) -> bytes:
    """Return the content of a model's file."""
    out = _Writer()
    out.weights("weights", model.direct)
    out.arrays |= {
        "labels.counts": _narrowest(model.label_counts),
        "labels.active": model.active,
        "landmarks.labels": _narrowest(model.landmarks),
        "scaling.centres": model.scaling.centres.astype(np.float64),
        "scaling.factors": model.scaling.factors.astype(np.float64),
    }
    if model.propagation is not None:
        out.matrix("landmarks.propagation", model.propagation)
    for name, strings in (("labels.ids", model.labels), ("labels.names", model.label_names)):
        if strings is not None:
            out.json(name, strings)
    text = None
    if (words := model.featuriser) is not None:
        out.arrays["vocabulary.terms"] = np.frombuffer(words.terms, np.uint8)
        out.arrays["vocabulary.idf"] = words.idf
        text = _Text(words.rare_idf, words.bigrams, words.title_weight)
    manifest = _Manifest(
        model.n_features,
        model.n_labels,
        model.n_rows,
        model.calibrated,
        model.bend,
        model.scaling.unit_rows,
        model.scaling.power,
        text,
        [out.term(f"terms.{number}", term) for number, term in enumerate(model.terms)],
        model.settings,
        model.info,
        _Edits(**model.edits),
    )
    out.json("manifest", manifest)
    return container.pack(out.arrays)


def read(path: str | os.PathLike[str]) -> Model:
    """Read and check a model file."""
    try:
        with open(path, "rb") as file:
            start = file.read(9)
            container.header_length(start)  # before reading what may be a huge data file
            return decode(start + file.read())
    except ModelFileError as error:
        raise ModelFileError(f"cannot load {os.fspath(path)}: {error}") from error


def decode(content: bytes) -> Model:
    """Check the content of a model file and return the model."""
    source = _Reader(container.unpack(content))
    manifest: _Manifest = source.json("manifest", _Manifest)
    try:
        msgspec.convert(manifest.info, _Info)
    except msgspec.ValidationError as error:
        raise ModelFileError(f"its held-out figures are inconsistent: {error}") from error
    n_features, n_labels = manifest.n_features, manifest.n_labels
    landmarks = source.ids("landmarks.labels", None, n_labels)
    labels = source.strings("labels.ids", n_labels)
    _require(labels is None or len(set(labels)) == n_labels, "labels.ids", "repeats a label")
    _require(len(set(landmarks.tolist())) == len(landmarks), "landmarks", "repeats a label")
    centres, factors = (source.array(f"scaling.{name}", "f8") for name in ("centres", "factors"))
    _require({len(centres), len(factors)} <= {0, n_features}, "scaling", "has the wrong length")
    model = Model(
        direct=source.weights("weights", n_features, n_labels),
        label_counts=source.ids("labels.counts", n_labels, manifest.n_rows + 1),
        n_rows=manifest.n_rows,
        active=source.array("labels.active", "b1", n_labels),
        terms=tuple(
            source.term(f"terms.{number}", term, n_features, n_labels)
            for number, term in enumerate(manifest.terms)
        ),
        calibrated=manifest.calibrated,
        bend=manifest.bend,
        scaling=Scaling(centres, factors, manifest.unit_rows, manifest.power),
        featuriser=None if manifest.text is None else source.featuriser(manifest.text, n_features),
        labels=labels,
        label_names=source.strings("labels.names", n_labels),
        landmarks=landmarks,
        propagation=source.propagation(len(landmarks), n_labels),
        settings=manifest.settings,
        info=manifest.info,
        edits=msgspec.structs.asdict(manifest.edits),
    )
    _require(not source.arrays, next(iter(source.arrays), ""), "belongs to no part")
    vars(model)["checksum"] = container.stated_checksum(content)
    return model


def _narrowest(values: Array) -> Array:
    return values.astype(np.min_scalar_type(int(values.max(initial=0))))


def _require(condition: Any, name: str, fault: str) -> None:
    if not condition:
        raise ModelFileError(f"it is inconsistent: {name} {fault}")


class _Writer:
    def __init__(self) -> None:
        self.arrays: dict[str, Array] = {}

    def json(self, name: str, value: Any) -> None:
        try:
            text = msgspec.json.encode(value, order="sorted")
        except (TypeError, ValueError) as error:
            raise ModelFileError(f"only arrays and JSON can be saved: {error}") from error
        self.arrays[name] = np.frombuffer(text, np.uint8)

    def matrix(self, name: str, matrix: Csr) -> None:
        ids = _narrowest(matrix.indices)
        # Gaps are small, so they compress. They wrap around where a row starts.
        self.arrays[f"{name}.gaps"] = np.diff(ids, prepend=ids.dtype.type(0))
        self.arrays[f"{name}.lengths"] = _narrowest(np.diff(matrix.indptr))
        self.arrays[f"{name}.values"] = matrix.data

    def weights(self, name: str, weights: Weights) -> None:
        values = weights.values
        if weights.steps is not None and 2 * len(values.data) > math.prod(values.shape):
            codes = np.zeros(values.shape, np.int8)
            codes[np.arange(len(codes)).repeat(np.diff(values.indptr)), values.indices] = (
                values.data
            )
            # By output, so that a trimmed label is one run of zeros.
            self.arrays[f"{name}.dense"] = codes.T.ravel()
        else:
            self.matrix(name, values)
        self.arrays[f"{name}.intercepts"] = weights.intercepts
        if weights.steps is not None:
            self.arrays[f"{name}.steps"] = weights.steps

    def part(self, name: str, part: Part) -> _Part:
        state = dict(part.predictor.state())
        if part.plugin is None:
            raise ModelFileError(
                f"a {type(part.predictor).__name__} cannot be saved without pickle: what made it "
                "must be an installed plugin with a restore method"
            )
        for key in [key for key, value in state.items() if isinstance(value, np.ndarray)]:
            self.arrays[f"{name}.{key}"] = state.pop(key)
        return _Part(part.plugin, state)

    def term(self, name: str, term: Term) -> _Term:
        self.weights(f"{name}.mix", term.mix)
        self.arrays[f"{name}.labels"] = _narrowest(term.labels)
        entry = _Term(term.source.n_outputs, None, None)
        if isinstance(term.source, Part):
            entry.source = self.part(f"{name}.source", term.source)
        else:
            self.weights(f"{name}.source", term.source)
        if term.propagator is not None and term.picks is not None:
            entry.propagator = self.part(f"{name}.propagator", term.propagator)
            self.arrays[f"{name}.picks"] = _narrowest(term.picks)
        return entry


class _Reader:
    """Hands out each array once, checked."""

    def __init__(self, arrays: dict[str, Array]) -> None:
        self.arrays = arrays

    def array(self, name: str, dtypes: str, length: int | None = None) -> Array:
        _require(name in self.arrays, name, "is missing")
        array = self.arrays.pop(name)
        _require(array.dtype.str[1:] in dtypes.split(), name, f"has type {array.dtype}")
        _require(array.ndim == 1 and length in (None, len(array)), name, "has the wrong length")
        _require(array.dtype.kind != "f" or np.isfinite(array).all(), name, "is not finite")
        return array

    def ids(self, name: str, length: int | None, limit: int) -> Array:
        ids = self.array(name, "u1 u2 u4", length)
        _require(not len(ids) or int(ids.max()) < limit, name, "is out of range")
        return ids.astype(np.int32)

    def json(self, name: str, schema: Any) -> Any:
        text = self.array(name, "u1").tobytes()
        try:
            return msgspec.json.decode(text, type=schema)
        except (msgspec.DecodeError, ValueError, RecursionError) as error:
            raise ModelFileError(f"it is inconsistent: {name}: {error}") from error

    def strings(self, name: str, length: int) -> tuple[str, ...] | None:
        if name not in self.arrays:
            return None
        strings: tuple[str, ...] = self.json(name, tuple[str, ...])
        _require(len(strings) == length, name, "has the wrong length")
        return strings

    def matrix(self, name: str, rows: int, cols: int, dtype: str) -> Csr:
        lengths = self.ids(f"{name}.lengths", rows, cols + 1)
        indptr = np.zeros(rows + 1, np.int64)
        np.cumsum(lengths, out=indptr[1:])
        gaps = self.array(f"{name}.gaps", "u1 u2 u4", int(indptr[-1]))
        ids = np.cumsum(gaps, dtype=gaps.dtype)
        _require(not len(ids) or int(ids.max()) < cols, name, "has an id out of range")
        values = self.array(f"{name}.values", dtype, len(ids))
        return Csr(values, ids.astype(np.int32), indptr, (rows, cols))

    def propagation(self, rows: int, cols: int) -> Csr | None:
        name = "landmarks.propagation"
        return self.matrix(name, rows, cols, "f4") if f"{name}.values" in self.arrays else None

    def weights(self, name: str, rows: int, cols: int) -> Weights:
        steps = None
        if f"{name}.steps" in self.arrays:
            steps = self.array(f"{name}.steps", "f4", cols)
            _require(np.abs(steps).max(initial=0) < 1e36, name, "has a step out of range")
        if steps is not None and f"{name}.dense" in self.arrays:
            codes = self.array(f"{name}.dense", "i1", rows * cols)
            _require(len(codes), name, "is empty")  # or a tiny file could claim any number of rows
            values = Csr.of_dense(np.ascontiguousarray(codes.reshape(cols, rows).T))
        else:
            values = self.matrix(name, rows, cols, "f4" if steps is None else "i1")
        return Weights(values, self.array(f"{name}.intercepts", "f4", cols), steps)

    def featuriser(self, text: _Text, n_features: int) -> Featuriser:
        terms = self.array("vocabulary.terms", "u1").tobytes()
        whole = terms.count(b"\n") == n_features and terms[-1:] in (b"", b"\n")
        _require(whole, "vocabulary.terms", "has the wrong length")
        idf = self.array("vocabulary.idf", "u1", n_features)
        return Featuriser(terms, idf, **msgspec.structs.asdict(text))

    def part(self, name: str, entry: _Part, n_outputs: int, is_propagator: bool) -> Part:
        from landmarkxc.registry import PROPAGATORS, REGRESSORS

        own = [key for key in self.arrays if key.startswith(f"{name}.")]
        state = entry.state | {key[len(name) + 1 :]: self.arrays.pop(key) for key in own}
        registry = PROPAGATORS if is_propagator else REGRESSORS
        return Part(registry.restore(entry.plugin, state), entry.plugin, n_outputs)

    def term(self, name: str, entry: _Term, n_features: int, n_labels: int) -> Term:
        width = entry.n_outputs
        _require(width <= n_labels, name, "has more outputs than there are labels")
        source = (
            self.weights(f"{name}.source", n_features, width)
            if entry.source is None
            else self.part(f"{name}.source", entry.source, width, is_propagator=False)
        )
        propagator = picks = None
        if entry.propagator is not None:
            picks, width = self.ids(f"{name}.picks", None, width), n_labels
            propagator = self.part(f"{name}.propagator", entry.propagator, width, True)
        mix = self.weights(f"{name}.mix", width, n_labels)
        return Term(source, mix, self.ids(f"{name}.labels", width, n_labels), propagator, picks)
