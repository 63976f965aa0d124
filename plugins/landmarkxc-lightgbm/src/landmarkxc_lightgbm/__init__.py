"""Gradient-boosted trees as a landmark regressor: one LightGBM model for each landmark.

The trees are kept as arrays, which can be checked in full when they come from a file. LightGBM's
own model text cannot, and serving then needs no LightGBM.
"""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, csr_matrix

from landmarkxc import Context, SettingError

_BLOCK_CELLS = 2**20


@dataclass(frozen=True)
class Forest:
    """All trees' nodes. A split's children follow it: `left` (value <= threshold), `left + 1`."""

    features: NDArray[Any]  # for each node; 0 at a leaf
    values: NDArray[Any]  # a split's threshold, or a leaf's output
    left: NDArray[Any]  # 0 at a leaf
    roots: NDArray[Any]  # for each tree
    starts: NDArray[Any]  # each output's first tree, then the number of trees

    def predict(self, X: csr_array) -> NDArray[Any]:
        used, columns = np.unique(self.features, return_inverse=True)
        outputs = np.empty((X.shape[0], len(self.starts) - 1), dtype=np.float32)
        step = max(1, _BLOCK_CELLS // max(len(used), len(self.roots)))
        for start in range(0, X.shape[0], step):
            block = X[start : start + step][:, used].toarray()
            nodes = np.tile(self.roots, len(block))
            moving = np.flatnonzero(self.left[nodes])
            while len(moving):
                at = nodes[moving]
                right = block[moving // len(self.roots), columns[at]] > self.values[at]
                nodes[moving] = at = self.left[at] + right
                moving = moving[self.left[at] > 0]
            leaves = self.values[nodes].reshape(len(block), -1)
            outputs[start : start + step] = np.add.reduceat(leaves, self.starts[:-1], axis=1)
        return outputs

    def state(self) -> dict[str, Any]:
        return dict(vars(self))


@dataclass(frozen=True)
class LightGbm:
    """The options have LightGBM's meanings. The loss is squared error."""

    n_estimators: int = 100
    learning_rate: float = 0.08
    num_leaves: int = 15
    min_child_samples: int = 20
    colsample_bytree: float = 0.5

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not isinstance(value, int | float | np.number) or not value > 0:
                raise SettingError(f"{name} must be a positive number, not {value!r}")

    def boost(self, X: csr_array, target: NDArray[Any], context: Context) -> Any:
        """Return LightGBM's booster for one column, fitted on one thread so that it repeats."""
        import lightgbm

        options = dict(vars(self), objective="regression", seed=context.seed, verbosity=-1)
        options.update(num_threads=1, deterministic=True, force_col_wise=True, use_missing=False)
        rounds = options.pop("n_estimators")
        data = lightgbm.Dataset(csr_matrix(X), target, weight=context.sample_weight)
        return lightgbm.train(options, data, rounds)

    def fit(self, X: csr_array, Y: csr_array, context: Context) -> Forest:
        by_label = Y.T.tocsr()

        def trees(label: int) -> Any:
            booster = self.boost(X, by_label[[label]].toarray().ravel(), context)
            return booster.dump_model()["tree_info"]

        nodes: list[tuple[int, float, int]] = []
        roots: list[int] = []
        starts: list[int] = []
        with ThreadPoolExecutor(context.n_threads) as pool:
            for dumped in pool.map(trees, range(Y.shape[1])):
                starts.append(len(roots))
                for tree in dumped:
                    roots.append(len(nodes))
                    nodes += _flattened(tree["tree_structure"], len(nodes))
                if context.progress:
                    context.progress(len(starts) / Y.shape[1])
        features, values, left = zip(*nodes, strict=True)
        return Forest(
            np.array(features, np.int32),
            np.array(values, np.float64),
            *(np.array(ids, np.int32) for ids in (left, roots, [*starts, len(roots)])),
        )

    @staticmethod
    def restore(state: Mapping[str, Any]) -> Forest:
        forest = Forest(**state)
        for name, array in state.items():
            if array.ndim != 1 or array.dtype != (np.float64 if name == "values" else np.int32):
                raise ValueError(f"{name} has the wrong type or shape")
        n_nodes = len(forest.left)
        splits = np.flatnonzero(forest.left)
        children = forest.left[splits].astype(np.int64)
        if not len(forest.features) == len(forest.values) == n_nodes:
            raise ValueError("the node arrays differ in length")
        if forest.features.min() < 0 or not np.isfinite(forest.values).all():
            raise ValueError("a node has a negative feature or a value that is not finite")
        # Children come after their parent, so every walk ends.
        reached = np.sort(np.concatenate([forest.roots, children, children + 1]))
        if (children <= splits).any() or not np.array_equal(reached, np.arange(n_nodes)):
            raise ValueError("the nodes do not form trees")
        if (
            forest.starts[[0, -1]].tolist() != [0, len(forest.roots)]
            or (np.diff(forest.starts.astype(np.int64)) < 1).any()
        ):
            raise ValueError("every output needs trees of its own")
        return forest


def _flattened(root: dict[str, Any], first: int) -> list[tuple[int, float, int]]:
    """List a tree breadth first as (feature, value, left), numbering its nodes from `first`."""
    queue, nodes = [root], []
    for node in queue:
        if "leaf_value" in node:
            nodes.append((0, node["leaf_value"], 0))
        else:
            nodes.append((node["split_feature"], node["threshold"], first + len(queue)))
            queue += [node["left_child"], node["right_child"]]
    return nodes
