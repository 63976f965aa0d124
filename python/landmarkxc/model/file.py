"""A model as named arrays and a manifest, and every check on reading one back.

docs/model-file.md describes the format. A change to it needs a new `container.FORMAT_VERSION`, a
migration, and a sample in tests/model/samples.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Annotated, Any

import msgspec
import numpy as np

from landmarkxc.errors import ModelFileError
from landmarkxc.features.intake import Intake
from landmarkxc.features.matrix import Scaling
from landmarkxc.features.text import Featuriser, TextRules
from landmarkxc.labels.table import LabelTable, Status
from landmarkxc.model import container
from landmarkxc.model.added import AddedNames
from landmarkxc.model.arrays import Reader, Writer, narrowest, require
from landmarkxc.model.figures import Figures
from landmarkxc.model.linear import LinearScorer, NonLinear, Route
from landmarkxc.model.link import Link
from landmarkxc.model.migrations import migrate
from landmarkxc.model.network import Network, network_size
from landmarkxc.model.parts import Parts
from landmarkxc.model.second_stage import SecondStage
from landmarkxc.model.sources import SOURCES, Context, Known

_Positive = Annotated[int, msgspec.Meta(ge=1, lt=2**31)]
_Count = Annotated[int, msgspec.Meta(ge=0, lt=2**31)]
_HEAVIEST = 1e6  # of a rescorer's weights, so that no score overflows
_Factor = Annotated[float, msgspec.Meta(ge=1, le=1000)]


class _Text(msgspec.Struct, tag="text"):
    passages: tuple[_Positive, _Positive] | None
    rare_idf: Annotated[int, msgspec.Meta(ge=1, le=255)]
    rules: TextRules


class _Matrix(msgspec.Struct, tag="features"):
    unit_rows: bool
    power: Annotated[float, msgspec.Meta(ge=0.5, le=1, multiple_of=0.25)]


class _Plugin(msgspec.Struct):
    plugin: str
    state: dict[str, Any]


class _Route(msgspec.Struct):
    n_outputs: _Count
    source: _Plugin | None
    propagator: _Plugin | None


class _Edits(msgspec.Struct):
    renamed: dict[str, str] = {}
    retired: list[str] = []


class _SecondStage(msgspec.Struct):
    leading: Annotated[int, msgspec.Meta(ge=1, le=10_000)]
    sources: Annotated[list[str], msgspec.Meta(min_length=1, max_length=len(SOURCES))]


class _Vocabulary(msgspec.Struct):
    language: str
    translations: dict[str, tuple[str, ...]]
    synonyms: dict[str, list[tuple[int, tuple[str, ...]]]]
    notations: tuple[str, ...] | None


class _Manifest(msgspec.Struct):
    n_features: _Count
    n_labels: _Positive
    n_scored: _Positive
    n_rows: _Count
    exhaustive: bool
    calibrated: bool
    bend: tuple[Annotated[float, msgspec.Meta(ge=-1e30, le=1e30)], _Factor]
    intake: _Text | _Matrix
    routes: list[_Route]
    second_stage: _SecondStage | None
    settings: dict[str, Any]
    reading: dict[str, Any]
    figures: Figures
    edits: _Edits


def encode(parts: Parts) -> bytes:
    """Return the content of a model's file."""
    out, table, scorer = Writer(), parts.table, parts.scorer
    out.weights("weights", scorer.direct)
    out.arrays |= {
        "labels.counts": narrowest(table.counts),
        "labels.status": table.status,
        "landmarks.labels": narrowest(parts.landmarks),
    }
    if parts.propagation is not None:
        out.matrix("landmarks.propagation", parts.propagation, ordered_as="weights")
    for name, strings in (("labels.ids", table.ids), ("labels.names", table.names)):
        if strings is not None:
            out.json(name, strings)
    if table.language is not None:
        synonyms = {key: sorted(lists.items()) for key, lists in table.synonyms.items()}
        described = _Vocabulary(table.language, table.translations, synonyms, table.notations)
        out.json("labels.vocabulary", described)
    parts.added.write(out)
    manifest = _Manifest(
        scorer.n_features,
        len(table),
        scorer.n_labels,
        table.n_rows,
        scorer.exhaustive,
        parts.link.calibrated,
        parts.link.bend,
        _write_intake(out, parts.intake),
        [_write_route(out, f"routes.{at}", route) for at, route in enumerate(scorer.routes)],
        _write_second_stage(out, parts.second_stage),
        parts.settings,
        parts.reading,
        parts.figures,
        _Edits(table.renamed, list(table.retired)),
    )
    out.json("manifest", manifest)
    return container.pack(out.arrays)


def decode(content: bytes) -> Parts:
    """Check the content of a model file, of any format version, and return what it holds."""
    stored = Reader(container.unpack(content))
    described = stored.json("manifest", dict[str, Any])
    migrate(container.format_version(content), described, stored.arrays)
    try:
        manifest = msgspec.convert(described, _Manifest)
    except msgspec.ValidationError as error:
        raise ModelFileError(f"it is inconsistent: manifest: {error}") from error
    n_features, n_labels = manifest.n_features, manifest.n_scored
    table = _read_table(stored, manifest)
    require(n_labels <= len(table) and not table.counts[n_labels:].any(), "labels", "lack weights")
    landmarks = stored.ids("landmarks.labels", None, n_labels)
    require(len(set(landmarks.tolist())) == len(landmarks), "landmarks", "repeats a label")
    direct, propagation = stored.weights("weights", n_features, n_labels), None
    if "landmarks.propagation.lengths" in stored.arrays:
        shape = len(landmarks), n_labels
        propagation = stored.matrix("landmarks.propagation", *shape, "f4", ordered_as="weights")
    routes = tuple(
        _read_route(stored, f"routes.{at}", route, n_features, n_labels)
        for at, route in enumerate(manifest.routes)
    )
    intake = _read_intake(stored, manifest.intake, n_features)
    known = Known(intake, n_features, table, landmarks, propagation)
    parts = Parts(
        intake,
        LinearScorer(direct, routes, manifest.exhaustive),
        Link(manifest.calibrated, manifest.bend),
        table,
        manifest.figures,
        landmarks,
        propagation,
        _read_second_stage(stored, manifest.second_stage, known),
        AddedNames.read(stored, len(table)),
        manifest.settings,
        manifest.reading,
    )
    by_text = intake.kind == "text" or not parts.added.names
    require(by_text, "added.names", "need a model of text")
    by_passages = isinstance(intake, Featuriser) and intake.passages
    has_link = parts.link.calibrated or not (parts.second_stage or parts.added.names or by_passages)
    require(has_link, "manifest", "has parts that need probabilities, and no link to them")
    require(not stored.arrays, next(iter(stored.arrays), ""), "belongs to no part")
    return parts


def _write_intake(out: Writer, intake: Intake) -> _Text | _Matrix:
    if isinstance(intake, Featuriser):
        out.arrays["terms.spellings"] = np.frombuffer(intake.terms, np.uint8)
        out.arrays["terms.idf"] = intake.idf
        return _Text(intake.passages, intake.rare_idf, intake.rules)
    assert isinstance(intake, Scaling)
    out.arrays["scaling.centres"] = intake.centres.astype(np.float64)
    out.arrays["scaling.factors"] = intake.factors.astype(np.float64)
    return _Matrix(intake.unit_rows, intake.power)


def _read_intake(stored: Reader, entry: _Text | _Matrix, n_features: int) -> Intake:
    if isinstance(entry, _Text):
        terms = stored.array("terms.spellings", "u1").tobytes()
        whole = terms.count(b"\n") == n_features and terms[-1:] in (b"", b"\n")
        require(whole, "terms.spellings", "has the wrong length")
        idf = stored.array("terms.idf", "u1", n_features)
        return Featuriser(terms, idf, entry.rare_idf, entry.rules, entry.passages)
    centres, factors = (stored.array(f"scaling.{name}", "f8") for name in ("centres", "factors"))
    require({len(centres), len(factors)} <= {0, n_features}, "scaling", "has the wrong length")
    return Scaling(n_features, centres, factors, entry.unit_rows, entry.power)


def _read_table(stored: Reader, manifest: _Manifest) -> LabelTable:
    n_labels = manifest.n_labels
    ids = stored.strings("labels.ids", n_labels)
    require(ids is None or len(set(ids)) == n_labels, "labels.ids", "repeats a label")
    table = LabelTable(
        stored.ids("labels.counts", n_labels, manifest.n_rows + 1),
        manifest.n_rows,
        stored.ids("labels.status", n_labels, len(Status)).astype(np.uint8),
        ids,
        stored.strings("labels.names", n_labels),
        manifest.edits.renamed,
    ).retiring(set(manifest.edits.retired))
    if "labels.vocabulary" not in stored.arrays:
        return table
    entry: _Vocabulary = stored.json("labels.vocabulary", _Vocabulary)
    columns = [table.names or (), *entry.translations.values(), *filter(None, [entry.notations])]
    fits = entry.notations != () and all(len(column) == n_labels for column in columns)
    fits &= all(0 <= at < n_labels for lists in entry.synonyms.values() for at, _ in lists)
    require(fits, "labels.vocabulary", "does not fit the labels")
    synonyms = {key: dict(lists) for key, lists in entry.synonyms.items()}
    return replace(
        table,
        language=entry.language,
        translations=entry.translations,
        synonyms=synonyms,
        notations=entry.notations,
    )


def _write_second_stage(out: Writer, second: SecondStage | None) -> _SecondStage | None:
    if second is None:
        return None
    out.arrays["rescorer.weights"] = second.network.weights
    for source in second.sources:
        source.write(out, source.kind)
    return _SecondStage(second.leading, [source.kind for source in second.sources])


def _read_second_stage(
    stored: Reader, entry: _SecondStage | None, known: Known
) -> SecondStage | None:
    if entry is None:
        return None
    kinds = entry.sources
    sound = kinds[0] == Context.kind and len(SOURCES.keys() & kinds) == len(kinds)
    require(sound, "second_stage", "has unknown or repeated sources")
    sources = tuple(SOURCES[kind].read(stored, kind, known) for kind in kinds)
    size = network_size(sum(len(source.prior) for source in sources))
    weights = stored.array("rescorer.weights", "f4", size)
    require(np.abs(weights).max() < _HEAVIEST, "rescorer.weights", "is out of range")
    return SecondStage(entry.leading, sources, Network(weights))


def _write_plugin(out: Writer, name: str, fitted: NonLinear) -> _Plugin:
    state = dict(fitted.predictor.state())
    if fitted.plugin is None:
        raise ModelFileError(
            f"a {type(fitted.predictor).__name__} cannot be saved without pickle: what made it "
            "must be an installed plugin with a restore method"
        )
    for key in [key for key, value in state.items() if isinstance(value, np.ndarray)]:
        out.arrays[f"{name}.{key}"] = state.pop(key)
    return _Plugin(fitted.plugin, state)


def _write_route(out: Writer, name: str, route: Route) -> _Route:
    out.weights(f"{name}.mix", route.mix)
    out.arrays[f"{name}.labels"] = narrowest(route.labels)
    entry = _Route(route.source.n_outputs, None, None)
    if isinstance(route.source, NonLinear):
        entry.source = _write_plugin(out, f"{name}.source", route.source)
    else:
        out.weights(f"{name}.source", route.source)
    if route.propagator is not None and route.picks is not None:
        entry.propagator = _write_plugin(out, f"{name}.propagator", route.propagator)
        out.arrays[f"{name}.picks"] = narrowest(route.picks)
    return entry


def _read_plugin(
    stored: Reader, name: str, entry: _Plugin, n_outputs: int, is_propagator: bool
) -> NonLinear:
    from landmarkxc.registry import PROPAGATORS, REGRESSORS  # slow to import, and seldom needed

    own = [key for key in stored.arrays if key.startswith(f"{name}.")]
    state = entry.state | {key[len(name) + 1 :]: stored.arrays.pop(key) for key in own}
    registry = PROPAGATORS if is_propagator else REGRESSORS
    return NonLinear(registry.restore(entry.plugin, state), entry.plugin, n_outputs)


def _read_route(stored: Reader, name: str, entry: _Route, n_features: int, n_labels: int) -> Route:
    width = entry.n_outputs
    require(width <= n_labels, name, "has more outputs than there are labels")
    source = (
        stored.weights(f"{name}.source", n_features, width)
        if entry.source is None
        else _read_plugin(stored, f"{name}.source", entry.source, width, is_propagator=False)
    )
    propagator = picks = None
    if entry.propagator is not None:
        picks, width = stored.ids(f"{name}.picks", None, width), n_labels
        propagator = _read_plugin(stored, f"{name}.propagator", entry.propagator, width, True)
    mix = stored.weights(f"{name}.mix", width, n_labels)
    return Route(source, mix, stored.ids(f"{name}.labels", width, n_labels), propagator, picks)
