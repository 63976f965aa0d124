"""Training data as the stages take it, from a matrix or from texts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from scipy.sparse import csr_array

from landmarkxc._util.linalg import spans
from landmarkxc._util.resources import require_memory
from landmarkxc._util.sampling import sample_rows
from landmarkxc._util.sparse import Array, Csr
from landmarkxc.errors import DataError
from landmarkxc.features.intake import Intake, Rows
from landmarkxc.features.matrix import as_rows, fit_scaling
from landmarkxc.features.names import NameIndex
from landmarkxc.features.text import Featuriser, as_texts
from landmarkxc.labels.concepts import as_concepts, own_names, with_concepts, with_names
from landmarkxc.labels.parse import as_label_ids, as_labels, check_rows, label_counts
from landmarkxc.labels.table import LabelTable, Status
from landmarkxc.labels.vocabulary import Vocabulary
from landmarkxc.model.encoding import Encoding
from landmarkxc.model.sources import Names
from landmarkxc.training.combine import placing
from landmarkxc.training.fading import should_fade
from landmarkxc.training.settings import Settings

# A name is a few words, which weigh less in a real text: a shorter row asks more of them.
_NAME_LENGTH = np.float32(0.5)

# So many matches in so many texts are enough to tell how often a name is right.
_SAMPLED_TEXTS, _COMMON_MATCHES = 8000, 100

# From so many values, the memory that sharing saves is worth the time to compare them.
_WORTH_SHARING, _ROUNDING = 2**25, 1e-6

Examples: TypeAlias = tuple[csr_array, csr_array, Array | None]


@dataclass(frozen=True)
class Naming:
    """What the names of labels give to training on texts."""

    rows: csr_array
    """The trained labels' names as rows of features: one more example for each of `labels`."""
    labels: Array
    own: dict[int, str]
    """The labels that are their own names."""
    index: NameIndex | None
    """Every name, where a second stage may use them."""
    concepts: Array
    """Marks the labels that are in the vocabulary, and so are tags even without a training row."""


@dataclass(frozen=True)
class Corpus:
    """Rows and their labels. `table` has the columns of `Y`, then a vocabulary's other concepts."""

    X: csr_array
    Y: csr_array
    table: LabelTable
    intake: Intake
    texts: Sequence[str] | None = None
    naming: Naming | None = None
    matches: Csr | None = None
    """Rows x labels: the strength of each name that a text holds."""
    ids: Sequence[Any] | None = None
    """What each row is called."""
    weights: Array | None = None
    encoding: Encoding | None = None

    @property
    def n_rows(self) -> int:
        return int(self.X.shape[0])

    def weighted(self, weights: Array) -> Corpus:
        """Attach row weights. Rows of no weight are left out."""
        rows = np.flatnonzero(weights)
        ids = range(self.n_rows) if self.ids is None else self.ids
        return replace(
            self,
            X=self.X[rows],
            Y=self.Y[rows],
            texts=self.texts and [self.texts[row] for row in rows.tolist()],
            matches=self.matches and self.matches.take(rows),
            ids=[ids[row] for row in rows.tolist()],
            weights=weights[rows],
        )

    def ranked_rows(self, chosen: Array, names: Mapping[str, NameIndex], n_threads: int) -> Rows:
        """Return some rows as a model with these names ranks them."""
        if self.texts is None:
            return Rows(Csr.of(self.X[chosen]))
        texts = [self.texts[row] for row in chosen.tolist()]
        return replace(self.intake.rows(texts, n_threads, names), passages=None)

    def table_with(self, counts: Array, n_rows: int) -> LabelTable:
        """Return the table of a model that was fitted on rows with these label counts."""
        counts = np.pad(counts, (0, len(self.table) - len(counts)))
        active = (counts > 0) | (self.naming is not None and self.naming.concepts)
        status = np.where(active, Status.ACTIVE, Status.UNTRAINED).astype(np.uint8)
        return replace(self.table, counts=counts, n_rows=n_rows, status=status)

    def examples(self, rows: Array | None, *, by_weight: bool = False) -> Examples:
        """Return X, Y and weights for a regressor: these rows, then their labels' names.

        With `by_weight`, X is not copied. The other rows stay, with no label and no weight.
        """
        X, Y, weights = self._every_example
        kept = np.zeros(X.shape[0], bool)
        kept[slice(self.n_rows) if rows is None else rows] = True
        if self.naming is not None:
            counts = label_counts(self.Y if rows is None else self.Y[rows])
            kept[self.n_rows :] = counts[self.naming.labels] > 0
        if kept.all():
            return X, Y, weights
        if not by_weight:
            return X[kept], Y[kept], None if weights is None else weights[kept]
        Y = Csr.of(Y).where(kept.repeat(np.diff(Y.indptr))).to_scipy()
        return X, Y, kept * (np.float32(1) if weights is None else weights)

    @cached_property
    def _every_example(self) -> Examples:
        X, Y, weights, naming = self.X, self.Y, self.weights, self.naming
        if naming is None or not len(naming.labels):
            return X, Y, weights
        return (
            _stacked(X, naming.rows * _NAME_LENGTH),
            _stacked(Y, placing(naming.labels, Y.shape[1])),
            None if weights is None else np.pad(weights, (0, len(naming.labels)), mode="median"),
        )


def _stacked(upper: csr_array, lower: csr_array) -> csr_array:
    lower = Csr.of(lower)._replace(indices=lower.indices.astype(np.int32))
    return Csr.stack([Csr.of(upper), lower]).to_scipy()


def of_matrix(X: Any, Y: Any, labels: Sequence[Any] | None, n_threads: int) -> Corpus:
    """Check and scale a feature matrix."""
    rows = as_rows(X)
    targets, table = _targets(rows.shape[0], Y, labels)
    if rows.shape[1] == 0:
        raise DataError(
            f"X has 0 feature(s) (shape={rows.shape}) while a minimum of 1 is required."
        )
    size = (48 + 8 * n_threads) * rows.shape[1] + 200 * len(table)
    shape = f"{rows.shape[1]:,} features and {len(table):,} labels"
    require_memory(size, f"training on {shape}", "renumber them without gaps")
    scaling, scaled = fit_scaling(rows, n_threads)
    if isinstance(rows, Csr):
        scaled = _sharing(scaled, rows)
    return Corpus(scaled.to_scipy(), targets, table, scaling)


def _sharing(scaled: Csr, given: Csr) -> Csr:
    """Drop the copy of whatever scaling left as it was: mostly the ids, and with TF-IDF all."""
    if not np.array_equal(given.indices, scaled.indices):
        return scaled
    scaled = scaled._replace(indices=np.ascontiguousarray(given.indices, np.int32))
    if len(given.data) < _WORTH_SHARING or given.data.dtype != scaled.data.dtype:
        return scaled
    if not all(
        np.allclose(given.data[span], scaled.data[span], rtol=_ROUNDING, atol=0)
        for span in spans(len(given.data), 2**16)
    ):
        return scaled
    values = given.data.view()
    values.flags.writeable = False  # they are the caller's
    return scaled._replace(data=values)


def of_texts(
    texts: Any,
    Y: Any,
    labels: Sequence[Any] | None,
    label_names: Mapping[Any, str] | None,
    vocabulary: Any,
    settings: Settings,
    n_threads: int,
) -> Corpus:
    """Featurise texts. A label's name, or the label if it is words, is one more example."""
    documents = as_texts(texts)
    targets, table = _targets(len(documents), Y, labels)
    concepts = np.zeros(len(table), bool)
    if vocabulary is not None:
        targets, table, concepts = _in_vocabulary(
            targets, table, Vocabulary.of(vocabulary), settings
        )
    if given := {str(label): str(name) for label, name in (label_names or {}).items()}:
        given = dict(zip(table.present(list(given)), given.values(), strict=True))
        if given.keys().isdisjoint(table.columns):
            raise DataError(
                f"no label name belongs to a training label: names are for ids like "
                f"{next(iter(given))!r}, and labels look like {table.labels[0]!r}"
            )
        table = with_names(table, given)

    own = own_names(table)
    named = {
        at: name
        for at in np.flatnonzero(table.counts).tolist()
        if (name := table.display[at] or own.get(at))
    }
    examples = tuple(named.values())
    featuriser = Featuriser.fit(
        documents + examples,
        bigrams=settings.bigrams,
        n_threads=n_threads,
        fade=should_fade(documents, targets, n_threads),
    )
    index = NameIndex.of(table, table.described, own) if settings.reranks else None
    index = index if index and any(index.names) else None
    rows, matches = _rows_and_matches(featuriser, documents, index, n_threads)
    assert rows.lengths is not None
    name_rows = featuriser.transform(examples, n_threads, sort=True).to_scipy()
    return Corpus(
        rows.X.to_scipy(),
        targets,
        table,
        featuriser.with_passages(rows.lengths) if settings.calibrate else featuriser,
        documents,
        Naming(name_rows, np.array(list(named), np.int32), own, index, concepts),
        matches,
    )


def _rows_and_matches(
    featuriser: Featuriser, texts: tuple[str, ...], index: NameIndex | None, n_threads: int
) -> tuple[Rows, Csr | None]:
    """Names that are common in a sample of the texts are looked for in that sample alone."""

    def read(texts: Sequence[str], index: NameIndex) -> tuple[Rows, Csr]:
        rows = featuriser.rows(texts, n_threads, {Names.kind: index}, for_training=True)
        return rows, rows.found[Names.kind].labels

    if index is None:
        return featuriser.rows(texts, n_threads, for_training=True), None
    if len(texts) < 2 * _SAMPLED_TEXTS:
        return read(texts, index)
    chosen = sample_rows(len(texts), _SAMPLED_TEXTS, 0)
    sampled = read([texts[row] for row in chosen.tolist()], index)[1]
    is_common = np.bincount(sampled.indices, minlength=index.n_labels) >= _COMMON_MATCHES
    rows, rest = read(texts, index.confined(is_common))
    rest = rest.where(~is_common[rest.indices])
    order = np.arange(len(texts))
    order[chosen] = len(texts) + np.arange(len(chosen))
    return rows, Csr.of(Csr.stack([rest, sampled]).to_scipy()[order])


def _targets(n_rows: int, Y: Any, labels: Sequence[Any] | None) -> tuple[csr_array, LabelTable]:
    matrix, classes = as_labels(Y, None if labels is None else list(labels))
    check_rows(n_rows, matrix, "training")
    ids = as_label_ids(labels if classes is None else classes, matrix.shape[1])
    return matrix, replace(LabelTable.counted(label_counts(matrix), n_rows), ids=ids)


def _in_vocabulary(
    Y: csr_array, table: LabelTable, vocabulary: Vocabulary, settings: Settings
) -> tuple[csr_array, LabelTable, Array]:
    """Put the labels under their concepts' ids. Only a second stage can give the other concepts."""
    ids, known, places = as_concepts(table.labels, vocabulary)
    if len(ids) < len(table):
        Y = moved_columns(Y, places, len(ids))
    table = replace(LabelTable.counted(label_counts(Y), table.n_rows), ids=tuple(ids))
    unused = np.full(len(vocabulary), settings.reranks)
    unused[known[known >= 0]] = False
    more = np.flatnonzero(unused)
    concepts = (np.concatenate([known, more]) >= 0) & settings.reranks
    return Y, with_concepts(table, vocabulary, known, more), concepts


def moved_columns(Y: csr_array, places: Array, width: int) -> csr_array:
    """Send each column of an indicator matrix to its place. Several may share one."""
    moved = csr_array(Y @ placing(places, width))
    moved.sort_indices()
    moved.data[:] = 1
    return moved
