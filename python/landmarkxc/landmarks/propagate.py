"""The built-in propagators, which explain every label by the landmarks."""

from __future__ import annotations

import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, fields
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from landmarkxc import _core
from landmarkxc._util.checks import require_non_negative
from landmarkxc._util.linalg import spans
from landmarkxc._util.resources import require_memory
from landmarkxc._util.sparse import NOTHING, Array, Csr, scaled, transposed
from landmarkxc.contracts import Context, Predictor, Propagation
from landmarkxc.errors import SettingError

if TYPE_CHECKING:
    from scipy.sparse import csr_array


_MOST_VOICES = 64  # landmarks that may speak for one label
# A landmark goes with a label that it meets this many times as often as by chance. Labels of fewer
# rows than this gained nothing from landmarks on held-out rows, and would be most of Z.
_LEAST_LIFT, _FEWEST_ROWS = 1.5, 3
_LEAST_COSINE = 0.015  # weaker ties added size, and nothing on held-out rows
_LANDMARKS_PER_VOICE, _VOICES = 32, (12, 48)
_LABELS_AT_ONCE = 4096
_EVIDENCE_BITS = 2  # evidence is read as a logarithm, so a weight's size is all that matters
_PROBED, _FAINTEST = 2**22, 1e-4  # dense scores held at a time, and the least effect that counts


@dataclass(frozen=True)
class Admm:
    """The published method: min ||Z||_1 + alpha ||E||_2,1 subject to Y = Y_S Z + E.

    A larger `alpha` gives a denser Z. A label's solve stops when its relative duality gap and
    constraint residual are both within `tolerance`. A landmark is explained by itself alone,
    unless the context asks for `by_others`: then each label has only its `closest` landmarks.
    """

    alpha: float = 1.0
    tolerance: float = 1e-4
    max_iterations: int = 5000
    closest: int = 32

    def __post_init__(self) -> None:
        require_non_negative(alpha=self.alpha, tolerance=self.tolerance)
        if self.alpha > 1e6:
            raise SettingError(f"alpha must be at most 1e6, not {self.alpha!r}")
        # Lengths come from inner products, which keep only half of a double's digits.
        if not 1e-7 <= self.tolerance <= 0.1:
            raise SettingError(f"tolerance must be from 1e-7 to 0.1, not {self.tolerance!r}")
        _require_count(max_iterations=self.max_iterations, closest=self.closest)

    def fit(self, Y: csr_array, landmarks: Array, context: Context) -> Propagation:
        """Return Z, and the labels whose column of E is not zero."""
        k = len(landmarks)
        size = 0 if context.by_others else 8 * k * k
        require_memory(size, f"propagation from {k:,} landmarks", "lower n_landmarks")
        by_label, outliers, unconverged = _core.landmarks.admm(
            Y,
            landmarks,
            self.alpha,
            self.tolerance,
            self.max_iterations,
            self.closest if context.by_others else 0,
            context.n_threads,
            context.progress,
        )
        if unconverged:
            warnings.warn(
                f"ADMM did not converge for {unconverged:,} of {Y.shape[1]:,} labels; "
                "raise the propagator's max_iterations or tolerance",
                RuntimeWarning,
                stacklevel=2,
            )
        return Propagation(transposed(Csr(*by_label), context.n_threads), outliers.view(bool))


@dataclass(frozen=True)
class Shares:
    """Z holds the share of each landmark's rows that have the label.

    A label keeps its `closest` landmarks by cosine, among those that clearly go with it.
    """

    closest: int | None = None
    """None is a small share of the landmarks, from 12 to 48."""

    def __post_init__(self) -> None:
        if self.closest is not None:
            _require_count(closest=self.closest)

    def fit(self, Y: csr_array, landmarks: Array, context: Context) -> Propagation:
        """Return Z. Shares reproduce no label exactly, so all but the landmarks are outliers."""
        by_label, columns = transposed(Y, context.n_threads), Y[:, landmarks]
        counts = np.diff(by_label.indptr).astype(np.float32)
        own = counts[landmarks]
        closest = self.closest or int(np.clip(len(landmarks) // _LANDMARKS_PER_VOICE, *_VOICES))

        def band(span: slice) -> Csr:
            both = Csr.of(by_label[span] @ columns)
            labels, theirs = span.start + both.row_numbers(), own[both.indices]
            product = counts[labels] * theirs
            kept = both.data * Y.shape[0] > _LEAST_LIFT * product
            kept &= (counts[labels] >= _FEWEST_ROWS) & (both.data**2 >= _LEAST_COSINE**2 * product)
            if context.by_others:
                kept &= labels != landmarks[both.indices]
            nearness = both._replace(data=both.data / np.sqrt(theirs)).where(kept)
            near = Csr(*_core.rerank.strongest(nearness, NOTHING, closest, 1))
            return near._replace(data=near.data / np.sqrt(own[near.indices]))

        with ThreadPoolExecutor(context.n_threads) as pool:
            bands = list(pool.map(band, spans(Y.shape[1], _LABELS_AT_ONCE)))
        outliers = counts > 0
        outliers[landmarks] = False
        return Propagation(transposed(Csr.stack(bands), context.n_threads), outliers)


class Auto:
    """ADMM where the first stage scores through Z, or where one of its options is given.

    Otherwise Z is the second stage's evidence, for which `Shares` are as good, and faster.
    """

    def __init__(self, **options: Any) -> None:
        if unknown := options.keys() - {field.name for field in fields(Admm)}:
            raise SettingError(
                f"the propagator 'auto' takes the options of 'admm', not {min(unknown)!r}"
            )
        self._admm = Admm(**options)
        self._for_evidence = self._admm if options else Shares()

    def fit(self, Y: csr_array, landmarks: Array, context: Context) -> Propagation:
        """Return Z, and the labels that it leaves partly unexplained."""
        return (self._for_evidence if context.by_others else self._admm).fit(Y, landmarks, context)


def _require_count(**settings: object) -> None:
    for name, value in settings.items():
        if not isinstance(value, Integral) or not 0 < int(value) < 2**31:
            raise SettingError(f"{name} must be a positive 32-bit integer, not {value!r}")


def as_evidence(mapping: Any, landmarks: Array, n_labels: int, most: int = _MOST_VOICES) -> Csr:
    """Return any propagator's mapping as the second stage's Z: sparse, coarse, and by others.

    A non-linear mapping is read by what each landmark alone adds to the labels' scores.
    """
    k = len(landmarks)
    if isinstance(mapping, Predictor):
        resting = mapping.predict(np.zeros((1, k), np.float32))
        probes = (
            np.eye(s.stop - s.start, k, s.start, np.float32)
            for s in spans(k, 1 + _PROBED // n_labels)
        )
        effects = (np.asarray(mapping.predict(probe) - resting, np.float32) for probe in probes)
        mapping = Csr.stack([Csr.of_dense(each * (np.abs(each) > _FAINTEST)) for each in effects])
    Z = Csr.of(mapping)
    others = Z.indices != landmarks[Z.row_numbers()]
    by_label = Csr(*_core.transpose(scaled(Z._replace(data=Z.data * others)), 1))
    # Each label's largest weights, of either sign.
    sizes = by_label._replace(data=np.abs(by_label.data))
    if by_label.lengths().max() > most:
        kept = Csr(*_core.rerank.strongest(sizes, NOTHING, most, 1)).to_scipy()
        by_label = Csr.of(kept.sign().multiply(by_label.to_scipy()).tocsr())
    return rounded(Csr(*_core.transpose(by_label, 1)), _EVIDENCE_BITS)


def rounded(matrix: Csr, bits: int) -> Csr:
    """Keep so many significant bits of each value. The rest then cost no room in a file."""
    fractions, exponents = np.frexp(matrix.data)
    return matrix._replace(data=np.ldexp(np.rint(2**bits * fractions) / 2**bits, exponents))
