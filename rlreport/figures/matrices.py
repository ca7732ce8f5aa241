"""Tables of numbers as cells of colour: heatmaps and Q-tables."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.path import Path
from numpy.typing import NDArray

from rlreport.figures import cells, keys, scales, sheet
from rlreport.figures.chart import Chart, Plotted
from rlreport.figures.scales import LABEL_ROOM, column, entitle, names, span
from rlreport.figures.sheet import PAD
from rlreport.figures.typeset import LINE, height, longest_word, wrap
from rlreport.support import formatting, validation


def plot_heatmap(
    ax: Axes,
    table: pd.DataFrame,
    label: str = "",
    text: str | Callable[[float], str] = formatting.number,
    best: str | None = None,
    limits: tuple[float, float] | None = None,
) -> None:
    """Draw a table as cells of colour, each with its number if all of them fit.

    Args:
        ax: Where to draw.
        table: Numbers, as `pivot_table` gives them. Its index and columns label the axes.
        label: The title of the colour bar. With none, there is no bar.
        text: How to print a number: a format such as `"{:.0%}"`, or a function.
        best: `"max"` or `"min"` outlines the cells that hold that value.
        limits: The ends of the colour scale. Panels with the same limits can be compared.

    Examples:
        >>> import pandas as pd
        >>> from matplotlib.figure import Figure
        >>> from rlreport import figures
        >>> table = pd.DataFrame([[0.2, 0.9]], index=[0.99], columns=[0.1, 0.3])
        >>> ax = Figure().subplots()
        >>> figures.plot_heatmap(ax, table, "Success", text="{:.0%}", best="max")
        >>> [text.get_text() for text in ax.texts]
        ['20%', '90%']
    """
    data = pd.DataFrame(product(table.index, table.columns), columns=["y", "x"], dtype=object)
    data["value"] = table.to_numpy(float, na_value=np.nan).ravel()
    printed = text.format if isinstance(text, str) else text
    data["text"] = data["value"].map(printed, na_action="ignore")
    if best:
        data["best"] = data["value"] == data["value"].agg(
            validation.choice("best", best, ["max", "min"])
        )
    titles = str(table.columns.name or ""), str(table.index.name or "")
    heatmap(data, Heatmap("x", "y", "value", "text", best and "best", *titles, label, limits), ax)


@dataclass(frozen=True)
class Heatmap(Chart):
    """An annotated grid. Rows and columns keep the order in which the table first has them.

    Attributes:
        x: The column label of each cell.
        y: Its row label.
        value: Its colour. Cells that are not finite stay blank but for their text.
        text: What is printed in it.
        best: Whether it is marked as the best, or `None` to mark no cell. Tied cells may all be.
        x_label: The title of the x axis.
        y_label: The title of the y axis.
        value_label: The title of the colour bar.
        limits: The ends of the colour scale, if they are fixed.
        marked: Whether it is inside a dashed outline, such as the part that was published.
        marked_label: What the legend calls that outline.
    """

    x: str
    y: str
    value: str
    text: str
    best: str | None
    x_label: str
    y_label: str
    value_label: str
    limits: tuple[float, float] | None = None
    marked: str | None = None
    marked_label: str = ""

    def plot(self, data: pd.DataFrame, ax: Axes) -> Plotted:
        (x, columns), (y, rows) = names(data, self.x), names(data, self.y)
        (text, texts), values = names(data, self.text), column(data, self.value)
        down, along = max(1, len(rows)), max(1, len(columns))

        most = min(300, 0.75 * sheet.size(ax)[1])
        label_height = height(*(wrap(row, LABEL_ROOM, most=3) for row in rows))
        tall = min(max(48, down * max(LINE + 1, label_height + 1, min(24, 150 / down))), most)
        entitle(ax.yaxis, self.y_label, max(tall, 60))
        beside = scales.name_rows(ax.yaxis, rows, tall / down) + height(ax.get_ylabel()) + 3 * PAD
        across = sheet.width_left(ax, beside)
        scales.name_columns(ax.xaxis, columns, across / along)
        entitle(ax.xaxis, self.x_label, across)
        ax.set(xlim=(0, along), ylim=(down, 0), frame_on=False)

        grid = np.full((down, along), np.nan)
        grid[y, x] = values
        limits = self.limits or span(values, False, 0)
        colours = keys.colours(grid, limits)
        keys.paint(ax, colours, (0, along, down, 0))
        cells.rule(ax, (0, 0), (down, along))
        if longest_word(texts) <= across / along - 2:
            texts = [wrap(label, across / along - 2) for label in texts]
            if (needed := (height(*texts) + PAD) * down) <= most:
                tall = max(tall, needed)
                for i, j, index in zip(y, x, text, strict=True):
                    ink = keys.ink(colours[i, j])
                    keys.write(ax, j + 0.5, i + 0.5, texts[index], va="center", color=ink)
        handles = []
        if self.marked and (marked := column(data, self.marked) == 1).any():
            look: dict[str, Any] = {"color": sheet.COLOURS[1], "linestyle": (0, (2.5, 1.2))}
            _outline(ax, _border(x[marked], y[marked]), **look)
            handles.append(Line2D([], [], label=self.marked_label, **look))
        if self.best:
            best = column(data, self.best) == 1
            inset = np.array([1.6 * along / across, 1.6 * down / tall])
            box = inset + Path.unit_rectangle().vertices * (1 - 2 * inset)
            _outline(ax, [box + cell for cell in zip(x[best], y[best], strict=True)], color="black")
        keys.colour_bar(ax, values, limits, self.value_label, across)
        return Plotted(tall, handles)


def heatmap(data: pd.DataFrame, chart: Heatmap, ax: Axes | None = None) -> Figure:
    """Draw a grid of colours with the best cell outlined, and each cell's text if all of it fits.

    Examples:
        >>> import pandas as pd
        >>> from rlreport import figures
        >>> from rlreport.analysis.charts import Heatmap
        >>> data = pd.DataFrame({"ε": [0.1, 0.3], "γ": 1, "p": [0.2, 0.9], "text": ["20%", "90%"]})
        >>> chart = Heatmap("ε", "γ", "p", "text", None, "ε", "γ", "Success")
        >>> [text.get_text() for text in figures.heatmap(data, chart).axes[0].texts]
        ['20%', '90%']
    """
    return chart.figure(data, ax)


@dataclass(frozen=True)
class QTable(Chart):
    """Action values as an image, from a table with columns `state`, `action` and `q`.

    A column `state_name`, if there is one, labels the states.

    Attributes:
        by: The title of the table that the row is in. All share one colour scale.
        value_label: The title of the colour bar.
        state_label: The title of the axis of states.
    """

    by: str
    value_label: str
    state_label: str = "State"

    def plot(self, data: pd.DataFrame, ax: Axes) -> Plotted:
        (action, actions), (table, titles) = names(data, "action"), names(data, self.by)
        state, states = pd.factorize(data["state"], sort=True)
        if "state_name" in data:
            states = pd.Index(data["state_name"].groupby(state).first())
        values = column(data, "q")
        tables, down, along = max(1, len(titles)), max(1, len(actions)), max(1, len(states))

        # The unit of the y axis is one action's row, which is `pitch` points tall.
        label_height = height(*(wrap(name, LABEL_ROOM, most=3) for name in actions))
        pitch = min(max(12, label_height + 1), min(200, 0.6 * sheet.size(ax)[1]) / tables / down)
        titles = [wrap(title, 0.6 * sheet.size(ax)[0]) for title in titles]
        heading = (height(*titles) + 2 * PAD) / pitch
        tops = heading + np.arange(tables) * (heading + down)
        beside = scales.name_rows(ax.yaxis, actions, pitch, tops.tolist()) + LINE + 3 * PAD
        across = sheet.width_left(ax, beside)
        scales.number_columns(ax.xaxis, list(states), across / along)
        entitle(ax.xaxis, self.state_label, across)
        entitle(ax.yaxis, "Action")
        ax.set(xlim=(0, along), ylim=(tops[-1] + down, 0), frame_on=False)

        grids, limits = np.full((tables, down, along), np.nan), span(values, False, 0)
        grids[table, action, state] = values
        for top, title, grid in zip(tops, titles, grids, strict=False):
            keys.paint(ax, keys.colours(grid, limits), (0, along, top + down, top))
            keys.write(ax, along / 2, top - PAD / 2 / pitch, title, va="bottom")
        keys.colour_bar(ax, values, limits, self.value_label, across)
        return Plotted((tops[-1] + down) * pitch)


def q_table(data: pd.DataFrame, chart: QTable, ax: Axes | None = None) -> Figure:
    """Draw action values as strips, one above another: a column a state, and a row an action.

    Examples:
        >>> import pandas as pd
        >>> from rlreport import figures
        >>> from rlreport.analysis.charts import QTable
        >>> data = pd.DataFrame({"state": 0, "action": ["up", "down"], "q": [1, 2], "by": "DP"})
        >>> figure = figures.q_table(data, QTable("by", "Action value"))
        >>> [label.get_text() for label in figure.axes[0].get_yticklabels()]
        ['up', 'down']
    """
    return chart.figure(data, ax)


def _border(x: NDArray[np.intp], y: NDArray[np.intp]) -> list[Any]:
    """The sides that belong to just one of these cells."""
    corners = [(0, 0, 1, 0), (0, 1, 1, 1), (0, 0, 0, 1), (1, 0, 1, 1)]
    sides = Counter(
        ((i + a, j + b), (i + c, j + d))
        for i, j in zip(x, y, strict=True)
        for a, b, c, d in corners
    )
    return [side for side, count in sides.items() if count == 1]


def _outline(ax: Axes, strokes: list[Any], **look: Any) -> None:
    """Draw lines on a white edge, so that they show on every colour."""
    for style in ({"color": "white", "linewidth": 2.2}, {"linewidth": 1.1, **look}):
        lines = LineCollection(strokes, **style)
        lines.set(clip_on=False, zorder=2.6, in_layout=False, joinstyle="miter")
        ax.add_collection(lines, autolim=False)
