"""Give a drawing function its axes, and finish what it draws in the report's style."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from rlreport.errors import InputError
from rlreport.figures import sheet
from rlreport.figures.chart import Chart, Drawing
from rlreport.figures.scales import number_ticks
from rlreport.figures.typeset import printable
from rlreport.support import validation

MAX_AXES = 64
MAX_INCHES = 20


@dataclass(frozen=True)
class Panels(Chart):
    """A drawing function with the axes that it needs. These fields name no columns.

    Attributes:
        draw: Called as `draw(data, axes)`. `axes` is what `plt.subplots(rows, columns)` gives:
            one `Axes`, or an array of them.
        rows: How many rows of axes there are.
        columns: How many columns.
        wide: Whether the figure spans both columns of a paper: 6.85 inches in place of 3.3.
            On a phone, its axes stand one above another.
        height: The figure's height in inches, or `None` for one that suits the axes.
        share_x: Whether the axes share their x axis, or `"row"` or `"col"`.
        share_y: The same for the y axis.
    """

    draw: Drawing
    rows: int = 1
    columns: int = 1
    wide: bool = False
    height: float | None = None
    share_x: bool | str = False
    share_y: bool | str = False

    def __post_init__(self) -> None:
        if not callable(self.draw):
            raise InputError(f"Panels needs a function draw(data, axes), not {self.draw!r}")
        if (
            validation.count("rows", self.rows) * validation.count("columns", self.columns)
            > MAX_AXES
        ):
            raise InputError(f"a figure may have at most {MAX_AXES} axes")
        if self.height is not None and validation.positive("height", self.height) > MAX_INCHES:
            raise InputError(f"height is in inches, at most {MAX_INCHES}, not {self.height!r}")

    @sheet.styled()
    def figure(self, data: pd.DataFrame, ax: Axes | None = None) -> Figure:
        """Call the function on new axes, or on `ax`, which is split if it needs several."""
        shape = self.rows, self.columns
        shared: dict[str, Any] = {"sharex": self.share_x, "sharey": self.share_y}
        if ax is None:
            figure = sheet.new(sheet.PAGE if self.wide else sheet.COLUMN, self._points())
            return self._fill(data, figure, figure.subplots(*shape, **shared))
        root = cast(Figure, ax.get_figure(root=True))
        axes: Any = sheet.start(ax) if shape == (1, 1) else _split(ax, shape, shared)
        self._call(data, axes, lambda: list(np.ravel(axes)))
        return root

    @sheet.styled()
    def stacked(self, data: pd.DataFrame) -> Figure:
        """Draw the figure one column wide, with its axes one above another, for a phone."""
        count = self.rows * self.columns
        figure = sheet.new(sheet.COLUMN, self._points() * max(self.columns, 1.2))
        grid = figure.subplots(count, squeeze=False).reshape(self.rows, self.columns)
        for (i, j), ax in np.ndenumerate(grid):
            first = {True: grid[0, 0], "all": grid[0, 0], "row": grid[i, 0], "col": grid[0, j]}
            for way, share in ((self.share_x, ax.sharex), (self.share_y, ax.sharey)):
                if first.get(way, ax) is not ax:
                    share(first[way])
        return self._fill(data, figure, grid.item() if count == 1 else grid.squeeze())

    def _points(self) -> float:
        row = 1.7 if self.columns <= (3 if self.wide else 1) else 1.3
        return 72 * (self.height or 0.5 + row * self.rows)

    def _fill(self, data: pd.DataFrame, figure: Figure, axes: Any) -> Figure:
        self._call(data, axes, lambda: figure.axes)
        for text in figure.findobj(Text):
            text.set_text(printable(text.get_text()))
        sheet.lay_out(figure)
        return figure

    def _call(self, data: pd.DataFrame, axes: Any, drawn: Callable[[], list[Axes]]) -> None:
        """Call the function, and give our ticks to the axes that `drawn` lists afterwards."""
        before = _pyplot_figures()
        self.draw(data.copy(), axes)
        if strays := _pyplot_figures() - before:
            for number in strays:
                sys.modules["matplotlib.pyplot"].close(number)
            raise InputError(
                "the chart's function drew on a pyplot figure; use the axes that it is given, as "
                "in ax.plot(...), ax.set_xlabel(...) and data.plot(ax=ax)"
            )
        if not any(ax.has_data() or ax.texts or ax.tables for ax in drawn()):
            raise InputError("the chart's function drew nothing; draw on the axes that it is given")
        for ax in drawn():
            for axis, length in zip((ax.xaxis, ax.yaxis), sheet.size(ax), strict=True):
                number_ticks(axis, length)


def draw(exhibit: Any, ax: Axes | None = None) -> Figure:
    """Draw one of a report's figures, as it appears on the site.

    Args:
        exhibit: An `Exhibit` from `rlreport.analysis.report`.
        ax: Where to draw. It gives up some of its room to the legend or colour bar, and a
            figure of several panels takes its place.

    Returns:
        A new figure, or the one that holds `ax`.

    Examples:
        >>> import pandas as pd
        >>> from rlreport import figures
        >>> from rlreport.analysis import Exhibit
        >>> from rlreport.analysis.charts import Intervals
        >>> data = pd.DataFrame({"method": ["SARSA", "MC"], "mean": [-17, -21]})
        >>> chart = Intervals("method", "mean", "Return")
        >>> figure = figures.draw(Exhibit("returns", "Returns", data=data, chart=chart))
        >>> float(figure.get_figwidth())
        3.3
    """
    if not exhibit.is_figure and exhibit.chart is None:
        raise InputError(f"{exhibit.name} is a table, with no picture; see its `data`")
    if exhibit.chart is None:
        raise InputError(
            f"{exhibit.name} was read without its data; "
            "take it from rlreport.analysis.report(rlreport.load(folder))"
        )
    chart = Panels(exhibit.chart) if callable(exhibit.chart) else exhibit.chart
    return cast(Figure, chart.figure(exhibit.data, ax))


def _pyplot_figures() -> set[int]:
    pyplot = sys.modules.get("matplotlib.pyplot")
    return set(pyplot.get_fignums()) if pyplot else set()


def _split(ax: Axes, shape: tuple[int, int], shared: dict[str, Any]) -> Any:
    """A grid of axes that takes the place of `ax`."""
    place = ax.get_subplotspec()
    if place is None:
        raise InputError("a figure of several panels needs an `ax` that `subplots` made")
    axes = place.subgridspec(*shape).subplots(**shared)
    ax.remove()
    return axes
