"""A small panel for each method, with its score along one of its settings."""

import math
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from rlreport.figures import scales, sheet
from rlreport.figures.panels import Panels
from rlreport.figures.typeset import wrap

_COLUMNS = 4


def profiles(count: int, panel: str, x: str, x_label: str, value: str, value_label: str) -> Panels:
    """Dots joined by a line, with whiskers from `low` to `high`, in panels that share a y axis.

    Args:
        count: How many panels there are.
        panel: The column with the title of each row's panel.
        x: The column with each dot's label on the x axis.
        x_label: The column with the title of that axis.
        value: The column with each dot's height.
        value_label: The title of the y axes.
    """
    columns = min(count, _COLUMNS)
    rows = math.ceil(count / columns)
    draw = partial(_draw, panel, x, x_label, value, value_label)
    return Panels(draw, rows, columns, wide=columns > 2, height=0.3 + 1.35 * rows, share_y=True)


def _draw(
    panel: str, x: str, x_label: str, value: str, value_label: str, data: pd.DataFrame, axes: Any
) -> None:
    panels = list(np.ravel(axes))
    for title, rows in data.groupby(panel, sort=False):
        ax, places = panels.pop(0), np.arange(len(rows)) + 0.5
        across, tall = sheet.size(ax)
        ax.vlines(places, rows["low"], rows["high"], color="C0", linewidth=0.8)
        ax.plot(places, rows[value], color="C0", marker="o", markersize=3)
        ax.set(xlim=(0, len(rows)), title=wrap(title, across))
        scales.name_columns(ax.xaxis, list(map(str, rows[x])), across / len(rows))
        scales.entitle(ax.xaxis, rows[x_label].iloc[0], across)
        if ax.get_subplotspec().is_first_col():
            scales.entitle(ax.yaxis, value_label, 0.7 * tall)
    for unused in panels:
        unused.remove()
