"""Explains every label as a sparse sum of landmarks, and finds the outliers."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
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


_MOST_VOICES = 32  # landmarks that may speak for one label
_EVIDENCE_BITS = 2  # evidence is read as a logarithm, so a weight's size is all that matters
_PROBED, _FAINTEST = 2**22, 1e-4  # dense scores held at a time, and the least effect that counts


@dataclass(frozen=True)
class Admm:
    """The published method: min ||Z||_1 + alpha ||E||_2,1 subject to Y = Y_S Z + E.

    A larger `alpha` gives a denser Z. A label's solve stops when its relative duality gap and
    constraint residual are both within `tolerance`. A landmark is explained by itself alone,
    unless the context asks for `by_others`: then each label has only its 16 closest landmarks.
    """

    alpha: float = 1.0
    tolerance: float = 1e-4
    max_iterations: int = 5000

    def __post_init__(self) -> None:
        require_non_negative(alpha=self.alpha, tolerance=self.tolerance)
        if self.alpha > 1e6:
            raise SettingError(f"alpha must be at most 1e6, not {self.alpha!r}")
        # Lengths come from inner products, which keep only half of a double's digits.
        if not 1e-7 <= self.tolerance <= 0.1:
            raise SettingError(f"tolerance must be from 1e-7 to 0.1, not {self.tolerance!r}")
        if not isinstance(self.max_iterations, Integral) or not 0 < self.max_iterations < 2**31:
            raise SettingError(
                f"max_iterations must be a positive 32-bit integer, not {self.max_iterations!r}"
            )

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
            context.by_others,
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


def as_evidence(mapping: Any, landmarks: Array, n_labels: int) -> Csr:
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
    if by_label.lengths().max() > _MOST_VOICES:
        kept = Csr(*_core.rerank.strongest(sizes, NOTHING, _MOST_VOICES, 1)).to_scipy()
        by_label = Csr.of(kept.sign().multiply(by_label.to_scipy()).tocsr())
    return rounded(Csr(*_core.transpose(by_label, 1)), _EVIDENCE_BITS)


def rounded(matrix: Csr, bits: int) -> Csr:
    """Keep so many significant bits of each value. The rest then cost no room in a file."""
    fractions, exponents = np.frexp(matrix.data)
    return matrix._replace(data=np.ldexp(np.rint(2**bits * fractions) / 2**bits, exponents))
