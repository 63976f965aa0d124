"""One self-contained HTML page about a model on labelled data."""

from __future__ import annotations

import os
from importlib.resources import files
from typing import TYPE_CHECKING, Any

from landmarkxc import metrics
from landmarkxc._util.atomic import atomic_write
from landmarkxc.errors import SettingError
from landmarkxc.evaluation.labelled import labelled
from landmarkxc.evaluation.results import Evaluation, by_cutoff
from landmarkxc.tools import curves
from landmarkxc.tools.compression import size_curve

if TYPE_CHECKING:
    from landmarkxc.model import Model

_WORST = 25
_LEAST_SUPPORT = 5


def _percent(share: float | None) -> str:
    return "–" if share is None else f"{100 * share:.1f}"


def report(
    model: Model,
    data: Any,
    Y: Any = None,
    *,
    path: str | os.PathLike[str] | None = None,
    title: str = "Model report",
    n_jobs: int | None = None,
) -> str:
    """Return the page, and write it to `path` if given. `data` and `Y` are as in `evaluate_model`.

    It needs the `report` extra.
    """
    try:
        import jinja2

        from landmarkxc.tools import plots
    except ModuleNotFoundError as error:
        raise SettingError(
            f"a report needs {error.name}; install landmarkxc with its `report` extra"
        ) from error

    rows = labelled(model, data, Y)
    evaluation = Evaluation(model, rows, n_jobs=n_jobs)
    results, top = evaluation.per_label(), evaluation.top
    given = top.indices >= 0
    scores, correct = top.scores[given], metrics.hits(rows.Y, top.indices)[given]
    bands = curves.frequency_bands(results)
    calibration = curves.calibration(scores, correct) if model.calibrated else None
    threshold = model.info.get("threshold")

    # Labels with little support come last: their F1 is mostly chance.
    flawed = [result for result in results if result.support and result.f1 != 1]
    worst = sorted(flawed, key=lambda result: (result.support < _LEAST_SUPPORT, result.f1))

    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"percent": _percent, "grouped": "{:,}".format}
    template = files("landmarkxc.tools").joinpath("report.html").read_text(encoding="utf-8")
    page = environment.from_string(template).render(
        title=title,
        model=model,
        n_bytes=len(model.to_bytes()),
        n_rows=len(top.indices),
        n_unseen=sum(result.status == "unseen" for result in results),
        n_zero_shot=model.table.n_zero_shot,
        k=evaluation.k[-1],
        metrics=by_cutoff(evaluation.metrics()),
        bands=bands,
        calibration=calibration,
        threshold=threshold,
        least_support=_LEAST_SUPPORT,
        worst=worst[:_WORST],
        frequency_plot=plots.by_frequency(bands),
        calibration_plot=calibration and plots.reliability(calibration),
        threshold_plot=plots.by_threshold(
            curves.thresholds(scores, correct, rows.Y.nnz), threshold
        ),
        size_plot=plots.by_size(size_curve(model, rows.inputs, rows.Y, n_jobs=n_jobs)),
    )
    if path is not None:
        with atomic_write(path) as file:
            file.write(page.encode("utf-8", "backslashreplace"))
    return page
