"""The report's plots, as SVG images in data URIs. They hold no text of the user's."""

import base64
import io
from collections.abc import Sequence

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, NullFormatter, PercentFormatter

from landmarkxc.metrics import mean_over_k
from landmarkxc.tools.curves import Band, Calibration, Thresholds

_BLUE, _ORANGE, _GREY = "#1f63a8", "#d9730d", "#777777"


def _axes(x_label: str, y_label: str = "") -> Axes:
    axes = Figure(figsize=(5.4, 3.4), layout="constrained").subplots()
    axes.set(xlabel=x_label, ylabel=y_label, axisbelow=True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="#e4e4e4")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return axes


def _image(axes: Axes) -> str:
    axes.legend(frameon=False, ncols=3, loc="lower left", bbox_to_anchor=(0, 1), borderpad=0)
    figure, svg = axes.get_figure(root=True), io.BytesIO()
    assert figure is not None
    with rc_context({"svg.hashsalt": "landmarkxc"}):  # the same input gives the same page
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"


def by_frequency(bands: Sequence[Band]) -> str:
    axes = _axes("Training rows of the label")
    places = np.arange(len(bands))
    axes.bar(places - 0.2, [b.precision or 0 for b in bands], 0.4, color=_BLUE, label="Precision")
    axes.bar(places + 0.2, [b.recall or 0 for b in bands], 0.4, color=_ORANGE, label="Recall")
    axes.set_xticks(places, [band.training_rows for band in bands], fontsize=8)
    axes.set_ylim(0, 1)
    return _image(axes)


def reliability(curve: Calibration) -> str:
    axes = _axes("Stated probability", "Tags that were right")
    axes.plot([0, 1], [0, 1], ":", color=_GREY, label="Perfect")
    axes.plot(curve.stated, curve.observed, "o-", color=_BLUE, label="This model", clip_on=False)
    axes.set(xlim=(0, 1), ylim=(0, 1))
    return _image(axes)


def by_threshold(curve: Thresholds, stored: float | None) -> str:
    axes = _axes("Threshold")
    axes.plot(curve.threshold, curve.precision, color=_BLUE, label="Precision", clip_on=False)
    axes.plot(curve.threshold, curve.recall, "--", color=_ORANGE, label="Recall", clip_on=False)
    if stored is not None:
        axes.axvline(stored, linestyle=":", color=_GREY, label="Stored threshold")
    axes.set_ylim(0, 1)
    return _image(axes)


def by_size(curve: Sequence[tuple[int, dict[str, float]]]) -> str:
    axes = _axes("File size")
    points = sorted(curve, key=lambda point: point[0])
    sizes = [size for size, _ in points]
    for name, style, colour in (("P", "o-", _BLUE), ("PSP", "s--", _ORANGE)):
        means = [mean_over_k(m, name) for _, m in points]
        axes.plot(sizes, means, style, color=colour, markersize=4, label=f"Mean {name}@k")
    if sizes[-1] > 30 * sizes[0]:
        axes.set_xscale("log")
    else:
        axes.locator_params(axis="x", nbins=5)
    axes.xaxis.set_major_formatter(EngFormatter("B"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    return _image(axes)
