"""What a model holds, as plain JSON values."""

from __future__ import annotations

from copy import deepcopy
from typing import TYPE_CHECKING, Any

import numpy as np

from landmarkxc._util.sparse import Array, row_entries
from landmarkxc.errors import SettingError
from landmarkxc.labels.table import LabelTable
from landmarkxc.model.linear import Weights

if TYPE_CHECKING:
    from landmarkxc.model import Model


def inspect(model: Model, label: str | None = None, *, top: int | None = 10) -> dict[str, Any]:
    """Describe a model, or one of its labels.

    `top` caps each list of words or of labels that a landmark stands for; None lists them all.
    """
    if top is not None and top < 1:
        raise SettingError(f"top must be at least 1, or None, not {top!r}")
    table = model.table
    if label is not None:
        return _one_label(model, table, table.find(label), top)
    sizes = model.part_sizes()
    sources = list(model.evidence)
    return {
        "checksum": model.checksum,
        "input": model.intake.kind,
        "rows": model.n_rows,
        "features": model.n_features,
        "labels": model.n_labels,
        "active_labels": int(np.count_nonzero(model.active)),
        "calibrated": model.calibrated,
        "scores_through_landmarks": bool(model.scorer.routes) or "landmarks" in sources,
        "second_stage": sources,
        "untrained_labels": table.n_zero_shot,
        "languages": [key for key in (table.language, *table.translations) if key],
        "added_names": len(model.added.names),
        "threshold": model.info.get("threshold"),
        "bytes": sum(sizes.values()),
        "sizes": sizes,
        "settings": deepcopy(model.settings),
        "regressors": deepcopy(model.info.get("regressors")),
        "held_out_rows": model.info.get("held_out_rows", 0),
        "held_out": dict(model.info.get("held_out") or {}),
        "edits": model.edits,
        "landmarks": _landmarks(model, table, top),
    }


def _describe(model: Model, table: LabelTable, column: int) -> dict[str, Any]:
    return {
        "label": table.labels[column],
        "name": table.display[column],
        "status": table.status_of(column),
        "rows": int(model.label_counts[column]),
    }


def _strongest(ids: Array, weights: Array, top: int | None) -> list[tuple[int, float]]:
    """Return the positive weights, largest first."""
    order = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights > 0)][:top]
    return list(zip(ids[order].tolist(), weights[order].tolist(), strict=True))


def _landmarks(model: Model, table: LabelTable, top: int | None) -> list[dict[str, Any]]:
    Z = None if model.propagation is None else model.propagation.to_scipy()
    found = []
    for place, column in enumerate(model.landmarks.tolist()):
        stands_for = []
        if Z is not None:
            ids, weights = row_entries(Z, place)
            others = (ids != column) & model.active[ids]
            stands_for = _strongest(ids[others], weights[others], top)
        pairs = [[table.labels[other], weight] for other, weight in stands_for]
        found.append(_describe(model, table, column) | {"stands_for": pairs})
    return found


def _one_label(model: Model, table: LabelTable, column: int, top: int | None) -> dict[str, Any]:
    added = [model.added.names[at] for at in np.flatnonzero(model.added.labels == column)]
    names = list(dict.fromkeys([*table.vocabulary.every_name(column), *added]))
    found = _describe(model, table, column) | {"names": names}
    if column >= model.scorer.n_labels:  # a concept, which only its names can find
        return found | {"landmark": False, "linear": True, "features": [], "landmarks": []}
    weights = model.direct.matrix().to_scipy()[:, [column]]
    linear = True
    for route in model.scorer.routes:
        mix = route.mix.matrix().to_scipy()[:, [column]]
        if isinstance(route.source, Weights) and route.propagator is None:
            weights = weights + route.source.matrix().to_scipy() @ mix
        elif mix.nnz:
            linear = False
    weights = weights.tocsc()
    words = _strongest(weights.indices, weights.data, top)

    carriers = []
    if model.propagation is not None:
        shares = model.propagation.to_scipy()[:, [column]].tocsc()
        carriers = _strongest(model.landmarks[shares.indices], shares.data, top)
    return found | {
        "landmark": column in model.landmarks,
        "linear": linear,
        "features": [[model.intake.feature_name(feature), weight] for feature, weight in words],
        "landmarks": [[table.labels[other], weight] for other, weight in carriers],
    }
