"""Labelled rows of dots with whiskers."""

from collections.abc import Iterable
from dataclasses import dataclass, field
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
from rlreport.figures.sheet import GRID, PAD
from rlreport.figures.typeset import LINE, TEXT, width, wrap
from rlreport.mdp import Floats

_LABEL_SHARE = 0.42
_BESIDE = 4.5
_GAP = 0.5
_BACKING = {"facecolor": "white", "linewidth": 0, "pad": 0.3}


def plot_dots(
    ax: Axes,
    labels: Iterable[object],
    values: ArrayLike,
    low: ArrayLike | None = None,
    high: ArrayLike | None = None,
    shift: float = 0,
    **look: Any,
) -> Line2D:
    """Draw a labelled row for each value: a dot, with whiskers from `low` to `high`.

    Call it again for another group: a label keeps its row, and `shift` moves the new dots down
    by a share of a row. `look` goes to `ax.plot`, as in `label="MC"`.

    Examples:
        >>> from matplotlib.figure import Figure
        >>> from rlreport import figures
        >>> ax = Figure().subplots()
        >>> dots = figures.plot_dots(ax, ["SARSA", "MC"], [-17, -21], [-18, -25], [-16, -19])
        >>> [label.get_text() for label in ax.get_yticklabels()]
        ['SARSA', 'MC']
    """
    texts = [wrap(label, _LABEL_SHARE * sheet.COLUMN) for label in labels]
    ax.yaxis.update_units(np.array(texts, str))
    rows = np.asarray(ax.yaxis.convert_units(texts), float) + shift
    ax.set_ylim(len(ax.get_yticks()) - 0.5, -0.5)
    for text in ax.get_yticklabels():
        text.set_parse_math(False)
    _plain_rows(ax)
    values = np.asarray(values, float)
    ends = (values if end is None else np.asarray(end, float) for end in (low, high))
    return _dots(ax, rows, values, *ends, **look)


def _dots(ax: Axes, y: Floats, values: Floats, low: Floats, high: Floats, **look: Any) -> Line2D:
    look = {"marker": "o", "markersize": 4.4, **look, "linestyle": ""}
    (line,) = ax.plot(values, y, **look)
    ax.hlines(y, low, high, line.get_color(), linewidth=1.1)
    return line


def _plain_rows(ax: Axes) -> None:
    ax.tick_params(axis="y", length=0, pad=_BESIDE)
    ax.spines["left"].set_visible(False)
    ax.grid(axis="x", **GRID)
    ax.set_axisbelow(True)


@dataclass(frozen=True)
class Intervals(Chart):
    """A labelled row for each value: a dot, with whiskers from `low` to `high` if present.

    Attributes:
        row: The row's label.
        value: Where the dot is. A row with no finite value shows only its note.
        value_label: The title of the value axis.
        group: What sets the dot's colour and shape, named in a legend.
        panel: The title of the stacked panel that the row is in. Panels share their axis.
        note: Text under the dot, such as "3 of 30 not reached".
        references: The position of each labelled vertical line.
        log: Whether the value axis is logarithmic.
    """

    row: str
    value: str
    value_label: str
    group: str | None = None
    panel: str | None = None
    note: str | None = None
    references: dict[str, float] = field(default_factory=dict)
    log: bool = False

    def plot(self, data: pd.DataFrame, ax: Axes) -> Plotted:
        value = column(data, self.value, self.log)
        whiskers = {"low", "high"} <= {*data}
        low, high = (column(data, end) if whiskers else value for end in ("low", "high"))
        references = keys.references(self.references, self.log)
        spots = np.concatenate([value, low, high, [spot for spot, _ in references]])
        ax.set(xlim=span(spots, self.log, 0.06), xscale="log" if self.log else "linear")
        low, high = np.fmax(np.fmin(low, value), ax.get_xlim()[0]), np.fmax(high, value)

        row, labels = names(data, self.row)
        labels = [wrap(label, _LABEL_SHARE * sheet.width_left(ax, 0)) for label in labels]
        across = sheet.width_left(ax, width(*labels) + 3 * _BESIDE)
        y, depth = self._write_rows(data, ax, [labels[index] for index in row], across)
        group, groups = names(data, self.group)
        handles = []
        for index, name in enumerate(groups):
            shown = (group == index) & ~np.isnan(value)
            look = keys.series(index) | {"label": name}
            handles.append(_dots(ax, y[shown], value[shown], low[shown], high[shown], **look))
        handles += [ax.axvline(spot, **look) for spot, look in references]
        number_ticks(ax.xaxis, across, are_whole(spots))
        entitle(ax.xaxis, self.value_label, across)
        return Plotted(depth * LINE, handles)

    def _write_rows(
        self, data: pd.DataFrame, ax: Axes, labels: list[str], across: float
    ) -> tuple[Floats, float]:
        """Write headings, labels and notes. Return each dot's y and the total, in text lines."""
        (panel, titles), (note, notes) = names(data, self.panel), names(data, self.note)
        has_dot = ~np.isnan(column(data, self.value, self.log))
        centred = {"va": "center", "transform": ax.get_yaxis_transform()}
        y, depth, ticks, rules = np.zeros(len(data)), 0.0, {}, []
        for index, title in enumerate(titles):
            if heading := wrap(title, across - 2 * PAD):
                top, depth = depth, depth + _lines(heading) + _GAP
                ax.axhspan(top, depth, color="#ececec", linewidth=0, zorder=2.5)
                keys.write(ax, 0.5, (top + depth) / 2, heading, **centred)
            members = pd.Series(np.arange(len(data)), labels)[panel == index]
            for label, rows in members.groupby(level=0, sort=False):
                texts = [wrap(notes[note[row]], across - 2 * PAD) for row in rows]
                needed = [
                    max(1, has_dot[row] + _lines(t)) for row, t in zip(rows, texts, strict=True)
                ]
                tall = max(sum(needed), _lines(str(label))) + _GAP
                top = depth + (tall - sum(needed)) / 2
                for row, text, lines in zip(rows, texts, needed, strict=True):
                    y[row], top = top + 0.5, top + lines
                    keys.write(ax, 0.5, top - _lines(text) / 2, text, bbox=_BACKING, **centred)
                ticks[depth + tall / 2] = str(label)
                depth += tall
                rules.append(depth)
        ax.hlines(rules, 0, 1, transform=ax.get_yaxis_transform(), zorder=0.5, **GRID)
        ax.set_ylim(max(depth, 1), 0)
        ax.set_yticks(list(ticks), list(ticks.values()), **TEXT)
        _plain_rows(ax)
        return y, max(depth, 1)


def intervals(data: pd.DataFrame, chart: Intervals, ax: Axes | None = None) -> Figure:
    """Draw a dot for each value, with whiskers if `data` has `low` and `high`.

    Values that share a row's label are stacked beside it. The figure grows to hold every row.

    Examples:
        >>> import pandas as pd
        >>> from rlreport import figures
        >>> from rlreport.analysis.charts import Intervals
        >>> data = pd.DataFrame({"method": ["SARSA", "MC"], "mean": [-17, -21]})
        >>> figure = figures.intervals(data, Intervals("method", "mean", "Return"))
        >>> [label.get_text() for label in figure.axes[0].get_yticklabels()]
        ['SARSA', 'MC']
    """
    return chart.figure(data, ax)


def _lines(text: str) -> int:
    return len(text.splitlines())
