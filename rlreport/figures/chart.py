"""What all charts share. A new kind is one frozen dataclass of `Chart` with a `plot` method."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rlreport.figures import keys, sheet

Drawing = Callable[[pd.DataFrame, Any], object]
"""A function `draw(data, axes)`."""


@dataclass(frozen=True)
class Plotted:
    """What a chart still needs after `plot`: a height in points, and a legend for the handles."""

    height: float
    handles: Sequence[Artist] = ()


class Chart:
    """A way to draw a tidy table."""

    def plot(self, data: pd.DataFrame, ax: Axes) -> Plotted:
        """Draw `data` on `ax` with plain matplotlib calls."""
        raise NotImplementedError

    @sheet.styled()
    def figure(self, data: pd.DataFrame, ax: Axes | None = None) -> Figure:
        """Draw `data` in the report's style, on a new figure one column wide or on `ax`."""
        ax = sheet.start(ax)
        plotted = self.plot(data, ax)
        keys.legend_below(ax.figure if sheet.grows(ax) else ax, plotted.handles)
        return sheet.finish(ax, plotted.height)
