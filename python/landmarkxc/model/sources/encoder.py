"""How close a text's meaning is to a label's, as an encoder sees them."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from landmarkxc._util.sparse import Array, Csr
from landmarkxc.errors import ModelFileError, PluginError
from landmarkxc.features.intake import Passages, Rows
from landmarkxc.features.text import Featuriser
from landmarkxc.model.arrays import Reader, Writer, require
from landmarkxc.model.encoding import EncoderName, Encoding
from landmarkxc.model.sources.base import Known, Shortlist, Source
from landmarkxc.model.vectors import Search, Whitening, company, cosines, text_codes

_TRAINED_PROPOSED, _UNTRAINED_PROPOSED = 16, 8
_COUNT_BIAS = 0.04  # cosine that a proposal gains for each unit of its log count
# The numbers are in tenths of a cosine, and are 0 for an ordinary candidate.
_TENTHS, _USUAL_COSINE, _USUAL_GAP = 10.0, 0.3, 0.2
_USUAL_SCORE, _SUREST = -5.0, 12.0  # in log-odds
_HTML = re.compile(r"\A\s*<[A-Za-z!?]|</[A-Za-z]+>")
_OPENING_LETTERS, _OPENING_WORDS = 2000, 2000


def readable(texts: Sequence[str], featuriser: Featuriser) -> list[str]:
    """Return texts as an encoder gets them. HTML would use up its tokens, so only its words go."""

    def words(text: str) -> str:
        lengths = featuriser.rows([text]).lengths
        assert lengths is not None
        return featuriser.stretch(text, 0, min(int(lengths[0]), _OPENING_WORDS))

    return [words(text) if _HTML.search(text, 0, _OPENING_LETTERS) else text for text in texts]


def familiarity(X: Csr, featuriser: Featuriser, rare_idf: int) -> Array:
    """Return the share of each row's squared length that lies in terms which are not rare."""
    common = featuriser.idf[X.indices] < rare_idf
    return np.bincount(X.row_numbers(), np.square(X.data) * common, X.shape[0])


class Meanings(NamedTuple):
    """Each row's vector, and the labels that are closest to it."""

    codes: Array
    nearest: Array

    def band(self, start: int, stop: int) -> Meanings:
        """View a run of rows."""
        return Meanings(self.codes[start:stop], self.nearest[start:stop])


@dataclass(frozen=True, eq=False, repr=False)
class Encoded(Source):
    """The cosines of a text with a label's name, and with its profile.

    A profile is the mean of the label's training texts and its name. A label is in good company
    where its profile is like those of the row's other likely labels. Where a text's words are
    strange to the model, as in another language, further numbers let the cosines take over.
    """

    encoding: Encoding
    whitening: Whitening
    codes: Array
    """As int8: every label's name, all zero where it has none, then the trained ones' profiles."""
    counts: Array
    """Each label's training rows."""
    featuriser: Featuriser
    least_familiarity: float
    """A text with less is strange, the more so the less it has."""

    kind: ClassVar[str] = "encoder"
    prior: ClassVar[Mapping[str, float]] = {
        "name": 0.2,
        "name, against the best": 0.2,
        "profile": 0.1,
        "profile, against the best": 0.1,
        "company": 0.0,
        "strangeness": 0.0,
        "name, where strange": 0.3,
        "profile, where strange": 0.6,
        "training rows, where strange": 0.0,
        "linear score, where strange": 0.0,
    }
    from_training_rows: ClassVar[tuple[str, ...]] = ("training rows, where strange",)

    def find(self, rows: Rows, n_threads: int) -> Meanings:
        assert rows.texts is not None
        vectors = np.empty((0, len(self.whitening.centre)))
        if len(rows):
            vectors = self.encoding.vectors(readable(rows.texts, self.featuriser), n_threads)
        if vectors.shape[1] != len(self.whitening.centre):
            raise PluginError(f"the vectors of {self.encoding.name} do not fit this model")
        codes = text_codes(self.whitening.apply(vectors, n_threads))
        found = [search.nearest(codes, k, n_threads) for search, k in self._searches]
        nearest = np.hstack([np.empty((len(rows), 0), np.int32), *found])
        return Meanings(codes, self._label_of[nearest])

    def find_in_passages(self, passages: Passages, rows: Rows, n_threads: int) -> Meanings:
        """Give each passage its text's vector. Encoding them all would take far longer."""
        owners = passages.owners.repeat(np.diff(passages.offsets))
        return Meanings(*(each[owners] for each in rows.found[self.kind]))

    def propose(self, rows: Rows, n_threads: int) -> Csr:
        assert rows.lengths is not None
        has_words = rows.lengths > 0
        nearest = rows.found[self.kind].nearest
        offsets = np.append(0, np.cumsum(has_words)) * nearest.shape[1]
        labels = nearest[has_words].ravel()
        return Csr(np.ones(len(labels), np.float32), labels, offsets, (len(rows), len(self.counts)))

    def describe(self, shortlist: Shortlist, planes: Array, n_threads: int) -> None:
        rows, candidates, _ = shortlist
        labels, offsets, lengths = candidates.indices, candidates.indptr, candidates.lengths()
        texts, profiles = rows.found[self.kind].codes, self._profile_of[labels]
        for plane, chosen in ((0, labels), (2, profiles)):
            found = cosines(texts, self.codes, chosen, offsets)
            best = np.maximum.reduceat(found, offsets[:-1][lengths > 0]).repeat(
                lengths[lengths > 0]
            )
            planes[plane] = _TENTHS * (found - _USUAL_COSINE)
            planes[plane + 1] = _TENTHS * (found - best + _USUAL_GAP)
        planes[:2] *= self._is_named[labels]
        scores = candidates.data.clip(-_SUREST, _SUREST)
        chances = 1 / (1 + np.exp(-scores))
        planes[4] = _TENTHS * (company(self.codes, profiles, offsets, chances) - _USUAL_COSINE)
        known = familiarity(rows.X, self.featuriser, self.featuriser.rare_idf)
        strangeness = (1 - known / self.least_familiarity).clip(min=0).repeat(lengths)
        planes[5] = strangeness
        planes[6] = strangeness * planes[1]
        planes[7] = strangeness * planes[3]
        planes[8] = strangeness * np.log1p(self.counts[labels])
        planes[9] = strangeness * (scores - _USUAL_SCORE)

    def keeping(self, features: Array) -> Encoded:
        return replace(self, featuriser=self.featuriser.keeping(features)[0])

    def write(self, out: Writer, name: str) -> None:
        if self.encoding.name.plugin is None:
            raise ModelFileError("a model can be saved only if its encoder is an installed plugin")
        out.json(f"{name}.name", self.encoding.name)
        out.arrays[f"{name}.centre"] = self.whitening.centre
        out.arrays[f"{name}.whitening"] = self.whitening.matrix.ravel()
        out.arrays[f"{name}.codes"] = self.codes.ravel()
        out.arrays[f"{name}.familiarity"] = np.array([self.least_familiarity])

    @classmethod
    def read(cls, stored: Reader, name: str, known: Known) -> Encoded:
        require(isinstance(known.intake, Featuriser), name, "needs a model of text")
        assert isinstance(known.intake, Featuriser)
        encoder: EncoderName = stored.json(f"{name}.name", EncoderName)
        require(encoder.plugin, name, "names no plugin")
        centre = stored.array(f"{name}.centre", "f4")
        require(width := len(centre), name, "has no dimensions")
        matrix = stored.array(f"{name}.whitening", "f4", width * width).reshape(width, width)
        require(np.abs([*centre, np.abs(matrix).max()]).max() < 1e6, name, "is out of range")
        codes = stored.array(f"{name}.codes", "i1")
        n_rows, odd = divmod(len(codes), width)
        counts = known.table.counts
        n_labels = n_rows - np.count_nonzero(counts)  # an edit may have added labels since
        fits = 0 < n_labels <= len(counts) and not counts[n_labels:].any()
        require(fits and not odd, name, "does not fit the labels")
        (least,) = stored.array(f"{name}.familiarity", "f8", 1).tolist()
        require(1e-6 <= least <= 1, f"{name}.familiarity", "is out of range")
        parts = Whitening(centre, matrix), codes.reshape(n_rows, width), counts[:n_labels]
        return cls(Encoding(encoder), *parts, known.intake, least)

    @cached_property
    def _label_of(self) -> Array:
        """The label of each row of `codes`."""
        return np.append(np.arange(len(self.counts)), np.flatnonzero(self.counts)).astype(np.int32)

    @cached_property
    def _profile_of(self) -> Array:
        """Each label's profile among `codes`. With no training row, that is its name."""
        rows = np.arange(len(self.counts))
        rows[self.counts > 0] = np.arange(len(self.counts), len(self.codes))
        return rows

    @cached_property
    def _is_named(self) -> Array:
        return np.asarray(self.codes[: len(self.counts)].any(axis=1))

    @cached_property
    def _searches(self) -> list[tuple[Search, int]]:
        """Trained labels are searched apart, as a vocabulary's names would crowd them out."""
        kinds = (
            (self.counts > 0, _TRAINED_PROPOSED),
            (self._is_named & (self.counts == 0), _UNTRAINED_PROPOSED),
        )
        biases = _COUNT_BIAS * np.log1p(self.counts)
        return [
            (Search(self.codes, self._profile_of[among], biases[among]), k)
            for among, k in kinds
            if among.any()
        ]
