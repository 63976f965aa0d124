"""The second stage's rescorer. cpp/network.hpp has its shape."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from landmarkxc import _core
from landmarkxc._util.sparse import Array

UNITS = _core.rerank.UNITS


def network_size(n_inputs: int) -> int:
    """Return the number of weights."""
    return (n_inputs + 1) * (UNITS + 1) + UNITS


@dataclass(frozen=True, eq=False)
class Network:
    """One small layer of rectified units beside a linear path, shared by all labels."""

    weights: Array

    @classmethod
    def of(cls, into_units: Array, out_of_units: Array, linear: Array) -> Network:
        """The last row of `into_units`, and the last of `linear`, are the biases."""
        return cls(np.concatenate([into_units.ravel(), out_of_units, linear], dtype=np.float32))

    @classmethod
    def linear(cls, weights: Array) -> Network:
        """Return the network that gives `weights @ inputs`."""
        silent = np.zeros((len(weights) + 1, UNITS))
        return cls.of(silent, silent[0], np.append(weights, 0))

    def layers(self) -> tuple[Array, Array, Array]:
        """Return copies of the arguments of `of`."""
        n_rows = (len(self.weights) - UNITS) // (UNITS + 1)
        into, out, linear = np.split(self.weights.astype(float), [n_rows * UNITS, -n_rows])
        return into.reshape(n_rows, UNITS), out, linear

    def scores(self, planes: Array, n_threads: int = 1) -> Array:
        """Return a raw score for each column of `planes`, which is inputs x candidates."""
        return _core.rerank.run_network(self.weights, planes, n_threads)

    def rescaled(self, factor: float, shift: float) -> Network:
        """Return the network whose scores are `factor * score + shift`."""
        into, out, linear = self.layers()
        linear *= factor
        linear[-1] += shift
        return Network.of(into, factor * out, linear)
