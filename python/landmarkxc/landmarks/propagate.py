"""Explains every label as a sparse sum of landmarks, and finds the outliers."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING

from landmarkxc import _core
from landmarkxc._util.checks import require_non_negative
from landmarkxc._util.resources import require_memory
from landmarkxc._util.sparse import Array, Csr, transposed
from landmarkxc.contracts import Context, Propagation
from landmarkxc.errors import SettingError

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True)
class Admm:
    """The published method: min ||Z||_1 + alpha ||E||_2,1 subject to Y = Y_S Z + E.

    A larger `alpha` gives a denser Z. A label's solve stops when its relative duality gap and
    constraint residual are both within `tolerance`. A landmark is explained by itself alone.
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
        require_memory(8 * k * k, f"propagation from {k:,} landmarks", "lower n_landmarks")
        by_label, outliers, unconverged = _core.landmarks.admm(
            Y,
            landmarks,
            self.alpha,
            self.tolerance,
            self.max_iterations,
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
