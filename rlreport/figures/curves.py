"""Curves with bands."""

import math
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from rlreport.figures import keys, sheet
from rlreport.figures.chart import Chart, Plotted
from rlreport.figures.scales import are_whole, column, entitle, names, number_ticks, span
from rlreport.figures.typeset import width
from rlreport.mdp import Floats

_HEIGHT = 122.0
_FEW = 10


def plot_band(
    ax: Axes,
    x: ArrayLike,
    y: ArrayLike,
    low: ArrayLike | None = None,
    high: ArrayLike | None = None,
    **look: Any,
) -> Line2D:
    """Draw a curve in a band from `low` to `high`. `look` goes to `ax.plot`, as in `label="MC"`.

    Each of the report's colours has dashes of its own, so that curves differ in grey print too.

    Examples:
        >>> from matplotlib.figure import Figure
        >>> from rlreport import figures, stats
        >>> band = stats.interval([[0, 1, 3], [0, 2, 4], [0, 3, 5]])
        >>> ax = Figure().subplots()
        >>> line = figures.plot_band(ax, [10, 20, 30], band.mean, band.low, band.high, label="MC")
        >>> line.get_ydata().tolist()
        [0.0, 2.0, 4.0]
    """
    x, y = np.asarray(x), np.asarray(y, float)
    (line,) = ax.plot(x, y, **look)
    colour = line.get_color()
    if isinstance(colour, str) and colour in sheet.COLOURS and not {"linestyle", "ls"} & {*look}:
        line.set_linestyle(keys.series(sheet.COLOURS.index(colour))["linestyle"])
    drawn = np.pad(np.isfinite(y), 1)
    alone = drawn[1:-1] & ~drawn[:-2] & ~drawn[2:]  # No line reaches these points.
    if alone.any() and not look.get("marker"):
        line.set(marker="o", markevery=alone)
    if low is not None and high is not None:
        low, high = np.asarray(low, float), np.asarray(high, float)
        ax.fill_between(x, low, high, color=colour, alpha=0.18, linewidth=0)
        if alone.any():
            ax.vlines(x[alone], low[alone], high[alone], colour, linewidth=0.8)
    return line


@dataclass(frozen=True)
class Lines(Chart):
    """Curves, with a band wherever the table has columns `low` and `high`.

    Attributes:
        x: The horizontal position.
        y: The vertical position.
        by: The curve's label. Curves keep the order in which the table first has them.
        x_label: The title of the x axis.
        y_label: The title of the y axis.
        references: The height of each labelled horizontal line, such as the optimum.
        log_x: Whether the x axis is logarithmic.
        log_y: Whether the y axis is.
        markers: Whether to mark each point, for curves that have few.
        ordered: Whether the curves are steps along one scale, so colours run dark to light.
        legend: Whether to name the curves. Without, they are runs alike and share a style.
        y_limits: The ends of the y axis, if they are fixed.
    """

    x: str
    y: str
    by: str | None
    x_label: str
    y_label: str
    references: dict[str, float] = field(default_factory=dict)
    log_x: bool = False
    log_y: bool = False
    markers: bool = False
    ordered: bool = False
    legend: bool = True
    y_limits: tuple[float, float] | None = None

    def plot(self, data: pd.DataFrame, ax: Axes) -> Plotted:
        across, tall = sheet.size(ax)[0], min(_HEIGHT, 0.7 * sheet.size(ax)[1])
        x, y = column(data, self.x, self.log_x), column(data, self.y)
        band = [column(data, end) for end in ("low", "high")] if {"low", "high"} <= {*data} else []
        curve, labels = names(data, self.by)
        references = keys.references(self.references, self.log_y)
        if self.log_y:
            y[y < 0] = np.nan

        curves = []
        for index, label in enumerate(labels):
            rows = np.flatnonzero((curve == index) & ~np.isnan(x))
            rows = rows[np.argsort(x[rows], kind="stable")]
            ends = (end[rows] for end in band)
            look = _look(self, index, len(labels))
            curves.append(plot_band(ax, x[rows], y[rows], *ends, label=label, **look))
        known = [ax.axhline(value, **look) for value, look in references]

        heights = np.concatenate([y, *band, [value for value, _ in references]])
        ax.set_xlim(span(x, self.log_x, 0.04 if self.markers else 0.015))
        if self.y_limits:
            ax.set_ylim(span(np.array(self.y_limits), self.log_y, 0.02))
        else:
            ax.set_ylim(span(heights, self.log_y, 0.04))
        if self.log_x:
            ax.set_xscale("log")
        if self.log_y:
            _log_heights(ax, reaches_zero=bool((y == 0).any()))
        number_ticks(ax.xaxis, across, are_whole(x))
        number_ticks(ax.yaxis, tall, are_whole(heights))
        _tick_few_points(ax, np.unique(x[~np.isnan(x)]), across)
        entitle(ax.xaxis, self.x_label, across - 30)
        entitle(ax.yaxis, self.y_label, tall)
        ax.grid(axis="y", **sheet.GRID)
        ax.set_axisbelow(True)
        return Plotted(tall, [*curves, *known] if self.legend else known)


def lines(data: pd.DataFrame, chart: Lines, ax: Axes | None = None) -> Figure:
    """Draw curves, with bands if `data` has `low` and `high`, over a legend.

    A value that is not finite leaves a gap. A logarithmic y axis gains a place for 0 if needed.

    Examples:
        >>> import pandas as pd
        >>> from rlreport import figures
        >>> from rlreport.analysis.charts import Lines
        >>> data = pd.DataFrame({"sweep": [1, 2], "change": [1, 0.1], "method": "in place"})
        >>> chart = Lines("sweep", "change", "method", "Sweep", "Largest change", log_y=True)
        >>> figures.lines(data, chart).axes[0].get_yscale()
        'log'
    """
    return chart.figure(data, ax)


def _log_heights(ax: Axes, reaches_zero: bool) -> None:
    """Make the y axis logarithmic, with a linear foot if it needs a place for 0."""
    if not reaches_zero:
        ax.set_yscale("log")
        return
    low, high = ax.get_ylim()
    foot = 10 ** math.floor(math.log10(low))
    ax.set_yscale("symlog", linthresh=foot, linscale=0.15 * max(1, math.log10(high / foot)))
    ax.set_ylim(0, high)


def _tick_few_points(ax: Axes, spots: Floats, across: float) -> None:
    """Put the ticks at the points themselves if those are few and their labels fit."""
    if 0 < spots.size <= _FEW:
        labels = ax.xaxis.get_major_formatter().format_ticks(spots.tolist())
        places = ax.xaxis.get_transform().transform([*spots, *ax.get_xlim()])
        gaps = np.diff(places[:-2]) / (places[-1] - places[-2]) * (across - 15)
        needed = [(width(a) + width(b)) / 2 + sheet.PAD for a, b in pairwise(labels)]
        if (gaps >= needed).all():
            ax.set_xticks(spots)


def _look(chart: Lines, index: int, total: int) -> dict[str, Any]:
    if chart.legend:
        look = keys.series(index, total if chart.ordered else 0)
    else:
        look = keys.series(0) | ({"linewidth": 0.7, "alpha": 0.65} if total > 1 else {})
    return look if chart.markers else look | {"marker": ""}
