"""Charts against the state, for tasks whose states lie on a line."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis

from rlreport.figures.curves import plot_band
from rlreport.figures.keys import legend_below
from rlreport.figures.panels import Panels
from rlreport.figures.scales import are_numerals
from rlreport.figures.sheet import COLOURS
from rlreport.mdp import Floats, Layout

_FEW_STATES = 25
_MOST_NAMES = 6
_JAGGED = 0.3
"""A policy that changes at more than this share of the states is clearer as dots than as steps."""


def values_on_line(layout: Layout, acts: bool, tie_label: str) -> Panels:
    """A curve of `value` for each `method`, over its `action` if the task `acts`.

    The actions in a column `tied`, joined by `+`, are grey dots that `tie_label` names.
    """
    draw = partial(_draw_values, layout, tie_label)
    return Panels(draw, rows=2, height=3.2, share_x=True) if acts else Panels(draw)


def policies_on_line(layout: Layout, count: int) -> Panels:
    """A panel for each of `count` policies, from columns `policy`, `state` and `action`."""
    draw = partial(_draw_policies, layout)
    return Panels(draw, rows=count, height=0.5 + 0.8 * count, share_x=True, share_y=True)


def curves_on_line(layout: Layout, value: str, by: str, label: str) -> Panels:
    """A column against the state, with a curve for each label in the column `by`."""
    return Panels(partial(_draw_curves, layout, value, by, label))


def walk_on_line(layout: Layout) -> Panels:
    """The state against the column `step`."""
    return Panels(partial(_draw_walk, layout))


def _draw_values(layout: Layout, tie_label: str, data: pd.DataFrame, axes: Any) -> None:
    top, *below = np.ravel(axes)
    if not below:
        _draw_curves(layout, "value", "method", "Value", data, top)
        return
    _plot_curves(layout, "value", "method", "Value", data, top)
    if "tied" in data:
        tied = data.assign(action=data["tied"].str.split("+")).explode("action")
        others = tied[tied["action"].isin(layout.actions) & tied.duplicated("state", keep=False)]
        if len(others):
            spots = _state_places(layout, others), _action_places(layout, others)
            below[0].plot(*spots, "o", color="#c4c4c4", ms=2, mew=0, label=tie_label)
    for colour, (_, rows) in zip(COLOURS, data.groupby("method", sort=False), strict=False):
        _draw_policy(layout, rows[rows["action"] != ""], below[0], color=colour)
    below[0].set(xlabel=layout.column_title or "State", ylabel="Action")
    legend_below(below[0], top.lines if len(top.lines) > 1 else None)


def _draw_curves(
    layout: Layout, value: str, by: str, label: str, data: pd.DataFrame, ax: Axes
) -> None:
    _plot_curves(layout, value, by, label, data, ax)
    ax.set_xlabel(layout.column_title or "State")
    if len(ax.lines) > 1:
        legend_below(ax, ax.lines)


def _plot_curves(
    layout: Layout, value: str, by: str, label: str, data: pd.DataFrame, ax: Axes
) -> None:
    marker = "o" if layout.cells.size <= _FEW_STATES else ""
    for name, rows in data.groupby(by, sort=False):
        x, y = _with_gaps(layout, rows, rows[value].to_numpy(float))
        plot_band(ax, x, y, label=name, marker=marker, markersize=2.5)
    _name_ticks(ax.xaxis, layout.columns)
    ax.set_ylabel(label)
    ax.grid(axis="y")
    ax.update_datalim([(spot, 0) for spot in _along(layout)], updatey=False)


def _draw_policies(layout: Layout, data: pd.DataFrame, axes: Any) -> None:
    for ax, (title, rows) in zip(np.ravel(axes), data.groupby("policy", sort=False), strict=True):
        _draw_policy(layout, rows, ax)
        ax.set(title=title, ylabel="Action")
    _name_ticks(ax.xaxis, layout.columns)
    ax.set_xlabel(layout.column_title or "State")


def _draw_policy(layout: Layout, rows: pd.DataFrame, ax: Axes, **look: Any) -> None:
    x, y = _with_gaps(layout, rows, _action_places(layout, rows))
    is_few = layout.cells.size <= _FEW_STATES
    if not is_few and np.mean(np.abs(np.diff(y)) > 0) > _JAGGED:
        ax.plot(x, y, "o", markersize=2, markeredgewidth=0, **look)
    else:
        marker = "o" if is_few else ""
        plot_band(ax, x, y, drawstyle="steps-mid", lw=0.8, marker=marker, ms=2.5, **look)
    _name_ticks(ax.yaxis, layout.actions)
    if not are_numerals(layout.actions):
        ax.set_ylim(-0.5, len(layout.actions) - 0.5)


def _draw_walk(layout: Layout, data: pd.DataFrame, ax: Axes) -> None:
    ax.plot(data["step"], _state_places(layout, data), marker="o", markersize=2.5)
    _name_ticks(ax.yaxis, layout.columns)
    ax.locator_params("x", integer=True)
    ax.set(xlabel="Step", ylabel=layout.column_title or "State")


def _places(labels: Sequence[str]) -> Floats:
    """Where labels lie on an axis: at their values if they are numbers, and otherwise in turn."""
    return np.array(labels if are_numerals(labels) else range(len(labels)), float)


def _name_ticks(axis: Axis, labels: Sequence[str]) -> None:
    shown = np.unique(np.linspace(0, len(labels) - 1, _MOST_NAMES).round().astype(int))
    if not are_numerals(labels):
        axis.set_ticks(shown, [labels[index] for index in shown])
    elif len(labels) <= _MOST_NAMES + 1:
        axis.set_ticks(_places(labels), labels)


def _along(layout: Layout) -> Floats:
    return _places(layout.columns or [str(index) for index in range(layout.cells.size)])


def _state_places(layout: Layout, rows: pd.DataFrame) -> Floats:
    return np.asarray(pd.Series(_along(layout), layout.cells.ravel()).reindex(rows["state"]))


def _action_places(layout: Layout, rows: pd.DataFrame) -> Floats:
    places = dict(zip(layout.actions, _places(layout.actions), strict=True))
    return rows["action"].map(places).to_numpy(float)


def _with_gaps(layout: Layout, rows: pd.DataFrame, y: Floats) -> tuple[Floats, Floats]:
    """The points of a curve, which breaks at each state that the rows lack."""
    return _along(layout), np.asarray(pd.Series(y, rows["state"]).reindex(layout.cells.ravel()))
