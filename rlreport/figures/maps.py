"""Values and actions on a task's grid.

All the panels share one pair of axes whose unit is a cell. That is several times faster to draw
than axes for each, and it fits into an `ax` of the user's.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.path import Path
from numpy.typing import ArrayLike, NDArray

from rlreport.errors import InputError
from rlreport.figures import cells, keys, scales, sheet
from rlreport.figures.chart import Chart, Plotted
from rlreport.figures.scales import column, entitle, names, span
from rlreport.figures.sheet import PAD
from rlreport.figures.tiling import Tiling, tile
from rlreport.figures.typeset import LINE, SIZE, height, width, wrap
from rlreport.mdp import MDP, Floats, Layout
from rlreport.support import formatting

_HAZARD_GREY, _BLOCKED_GREY = 160, 70
_MOST_NUMBERS = 1000
_FOR_SYMBOLS = 13.0, 9.0, cells.FOR_SYMBOL
"""Cells that hold an arrow with room to spare, snugly, and only just."""
_FOR_COLOUR = 4.5
_KEY_HEIGHT = 40.0
"""About what the colour bar takes, in points."""


@dataclass(frozen=True)
class _Panel:
    title: str
    index: int
    rows: NDArray[np.intp]
    """The row of the table for each cell, or -1."""


def plot_map(
    ax: Axes,
    mdp: MDP,
    values: ArrayLike,
    policy: ArrayLike | None = None,
    path: Iterable[int] = (),
    label: str = "Value",
    limits: tuple[float, float] | None = None,
    panels: Iterable[int] | None = None,
) -> None:
    """Draw a value, and an action if given, for each reachable state of a model with a layout.

    Args:
        ax: Where to draw.
        mdp: The model, such as `results.tasks[name].model`.
        values: A number for each state. NaN leaves a state blank.
        policy: The number of an action for each state.
        path: The numbers of states to join with a line.
        label: The title of the colour bar. With none, there is no bar.
        limits: The ends of the colour scale. Maps with the same limits can be compared.
        panels: Which of the layout's panels to draw. By default, the first four.

    Examples:
        >>> from matplotlib.figure import Figure
        >>> from rlreport import dp, envs, figures
        >>> lake = envs.frozen_lake(["SFG"])
        >>> best = dp.solve(lake, gamma=0.9)
        >>> ax = Figure().subplots()
        >>> figures.plot_map(ax, lake, best.values, best.policy, path=[0, 1, 2])
        >>> ax.lines[0].get_xydata().tolist()
        [[0.5, 0.5], [1.5, 0.5], [2.5, 0.5]]
    """
    if (layout := mdp.layout) is None:
        raise InputError("this model has no layout, so its states have no places on a map")
    for name, given in (("values", values), ("policy", policy)):
        if given is not None and np.shape(given) != (mdp.n_states,):
            raise InputError(f"{name} must have the shape ({mdp.n_states},), not {np.shape(given)}")
    shown = layout.cells[:4] if panels is None else layout.cells[list(panels)]
    states = shown[(shown >= 0) & mdp.reachable[shown]]
    data = pd.DataFrame({"state": states, "value": np.asarray(values)[states], "action": ""})
    if policy is not None:
        data["action"] = np.array(layout.actions)[np.asarray(policy)[states]]
    options: dict[str, Any] = {"path": path_through(layout, path), "limits": limits}
    grid_map(data, GridMap(layout, "value", label, "action", annotate=True, **options), ax)


@dataclass(frozen=True)
class GridMap(Chart):
    """Values on a task's grid, from a table with a column `state`.

    Only the layout's panels that hold one of the table's states are drawn, and cells whose state
    is not in the table stay blank but for their mark.

    Attributes:
        layout: The grid itself.
        value: The cell's colour.
        value_label: The title of the colour bar.
        action: The name of the action drawn in the cell. Tied moves are joined by `+`.
            Moves such as `left`, or steps such as `(0, -1)` for (row, column), are arrows.
            Numbers are written out, and other actions get signs and a legend.
        by: The title of the map that the row is on. All maps share one colour scale.
        annotate: Whether to print the values too, where they fit.
        path: The `(row, column)` of each cell along a line to draw over the map.
        limits: The ends of the colour scale, if they are fixed.
    """

    layout: Layout
    value: str
    value_label: str
    action: str | None = None
    by: str | None = None
    annotate: bool = False
    path: tuple[tuple[int, int], ...] = ()
    limits: tuple[float, float] | None = None

    def plot(self, data: pd.DataFrame, ax: Axes) -> Plotted:
        layout = self.layout if self.path else _cropped(self.layout, column(data, "state"))
        panels, values = _panels(data, self.by, layout), column(data, self.value)
        action, choices = names(data, self.action)
        symbols, numbers, signs = _entries(
            layout, action, choices, values if self.annotate else None
        )

        beside = width(*map(wrap, layout.rows)), height(layout.row_title)
        across = sheet.width_left(ax, sum(part + PAD for part in beside if part))
        across = across if sheet.grows(ax) else min(across, sheet.size(ax)[0])
        up = sheet.size(ax)[1] - (_KEY_HEIGHT if self.value_label else 0)
        # An en dash is narrower than a minus sign, and lets a one-digit number into a small cell.
        narrow = [number.replace("−", "–") for number in numbers]
        wanted = (
            max(width(*narrow) + 1.5, 21 if any(map(len, symbols)) else LINE)
            if numbers
            else math.inf
        )
        shape = rows, columns = layout.cells.shape[1:]
        titles, period = [panel.title for panel in panels], len({panel.index for panel in panels})
        sizes = [wanted, *_FOR_SYMBOLS] if any(map(len, symbols)) else [wanted, _FOR_COLOUR]
        tiling = tile(shape, titles, period, (across, up), sizes if sheet.grows(ax) else [])
        (wide, tall), cell = tiling.extent, tiling.cell
        if cell < width(*numbers) + 2:
            numbers = narrow
        contents = cells.Contents(cell, symbols, numbers if cell >= wanted else [], bool(self.path))

        ax.set(xlim=(0, wide), ylim=(tall, 0), frame_on=False)
        limits = self.limits or span(values, False, 0)
        for number, panel in enumerate(panels):
            x, y = tiling.corner(number)
            colours = _colours(panel, layout, values, limits)
            keys.paint(ax, colours, (x, x + columns, y + rows, y))
            if cell >= cells.FOR_SYMBOL:
                cells.rule(ax, (x, y), shape)
            keys.write(ax, x + columns / 2, y - PAD / 2 / cell, tiling.titles[number], va="bottom")
            walls = [Path([(x + c + 1, y + r), (x + c + 1, y + r + 1)]) for r, c in layout.walls]
            cells.stroke(ax, walls, "white", cell / 9, "butt")
            cells.stroke(ax, walls, "black", cell / 16, "butt")
            if self.path:
                _draw_path(ax, np.add(np.flip(self.path, 1), (x + 0.5, y + 0.5)), cell)
            marks = layout.marks[panel.index]
            if (
                layout.rows and cell < SIZE
            ):  # On labelled axes, a mark is not worth hiding cells for.
                marks = np.full(shape, "")
            contents.draw(ax, (x, y), panel.rows, marks, colours)

        _label_axes(ax, layout, tiling)
        keys.colour_bar(ax, values, limits, self.value_label, across)
        ax.set_aspect("equal")
        named = signs if cell >= cells.FOR_SYMBOL else []
        return Plotted(tall * cell, [cells.key(sign, layout.actions) for sign in named])


def grid_map(data: pd.DataFrame, chart: GridMap, ax: Axes | None = None) -> Figure:
    """Draw a colour and an action for each state. Arrows and numbers appear where they fit.

    Examples:
        >>> import pandas as pd
        >>> from rlreport import envs, figures
        >>> from rlreport.analysis.charts import GridMap
        >>> data = pd.DataFrame({"state": [0, 1], "value": [99, 100], "action": "right"})
        >>> layout = envs.frozen_lake(["SFG"]).layout
        >>> chart = GridMap(layout, "value", "Value", "action", annotate=True)
        >>> sorted(text.get_text() for text in figures.grid_map(data, chart).axes[0].texts)
        ['100', '99', 'G', 'S']
    """
    return chart.figure(data, ax)


def _entries(
    layout: Layout, action: NDArray[np.intp], choices: list[str], values: Floats | None
) -> tuple[list[Path], list[str], list[str]]:
    """The symbol and the number for each row of the table, and the signs to name in a legend."""
    written, few = cells.written(layout.actions), len(action) <= _MOST_NUMBERS
    if written and any(choices):
        texts = [_written(choice, written) for choice in choices]
        numbers = [texts[index] for index in action] if few else []
        return [cells.symbol("", ())] * len(action), numbers, []
    symbols = [cells.symbol(choice, layout.actions) for choice in choices]
    used = {part for choice in choices for part in (choice, *choice.split("+"))}
    signs = [name for name in cells.signed(layout.actions) if name in used]
    numbers = _numbers(values) if values is not None and few else []
    return [symbols[index] for index in action], numbers, signs


def _written(choice: str, written: dict[str, str]) -> str:
    """An action as its number. Of many tied ones, the first and the last."""
    tied = [written.get(name, "") for name in cells.tied(choice, tuple(written))]
    return ",".join(tied) if len(tied) <= 2 else f"{tied[0]}…{tied[-1]}"


def path_through(layout: Layout, states: Iterable[int]) -> tuple[tuple[int, int], ...]:
    """The `GridMap.path` through states on any of the panels. States with no cell are skipped."""
    states = list(states)
    found = np.argwhere(np.isin(layout.cells, states)).tolist()
    places = {layout.cells[panel, row, column]: (row, column) for panel, row, column in found}
    return tuple(places[state] for state in states if state in places)


def _cropped(layout: Layout, states: Floats) -> Layout:
    """The layout without the labelled rows that hold none of the states."""
    kept = np.flatnonzero(np.isin(layout.cells, states).any(axis=(0, 2)))
    if not layout.rows or not kept.size:
        return layout
    rows = tuple(layout.rows[index] for index in kept)
    return replace(layout, cells=layout.cells[:, kept], marks=layout.marks[:, kept], rows=rows)


def _panels(data: pd.DataFrame, by: str | None, layout: Layout) -> list[_Panel]:
    group, titles = names(data, by)
    states = data["state"].to_numpy(int)
    drawn = np.flatnonzero(np.isin(layout.cells, states).any(axis=(1, 2))).tolist() or [0]
    panels = []
    for number, title in enumerate(titles or [""]):
        row_of = np.full(max(layout.cells.max(), states.max(initial=0)) + 2, -1)
        rows = np.flatnonzero(group == number)[::-1]  # A state that comes twice shows its first.
        row_of[states[rows]] = rows
        for index in drawn:
            both = ": ".join(filter(None, [title, layout.panels[index]]))
            panels.append(_Panel(both, index, row_of[layout.cells[index]]))
    return panels


def _colours(
    panel: _Panel, layout: Layout, values: Floats, limits: tuple[float, float]
) -> NDArray[np.uint8]:
    colours = keys.colours(np.append(values, np.nan)[panel.rows], limits)
    marks = layout.marks[panel.index]
    colours[layout.cells[panel.index] < 0] = 255
    colours[(panel.rows < 0) & np.isin(marks, cells.HAZARDS)] = _HAZARD_GREY
    colours[marks == cells.BLOCKED] = _BLOCKED_GREY
    return colours


def _numbers(values: Floats) -> list[str]:
    """Each value, to the place that gives the largest two or three figures."""
    known = values[~np.isnan(values)]
    largest = np.abs(known).max(initial=0)
    places = 0 if np.all(known % 1 == 0) else max(0, 2 - math.floor(math.log10(largest * 2)))
    return ["" if np.isnan(v) else formatting.fixed(v, places).replace(",", "") for v in values]


def _draw_path(ax: Axes, points: Floats, cell: float) -> None:
    thickness = min(1.2, max(0.6, cell / 10))
    for colour, wide in (("white", 2 * thickness), (sheet.COLOURS[1], thickness)):
        ax.plot(*points.T, "o-", color=colour, linewidth=wide, ms=wide + thickness, zorder=0.9)


def _label_axes(ax: Axes, layout: Layout, tiling: Tiling) -> None:
    """Label the outer rows and columns."""
    if not any([layout.rows, layout.columns, layout.row_title, layout.column_title]):
        ax.xaxis.set_visible(False)
        ax.yaxis.set_visible(False)
        return
    tops = [tiling.corner(number)[1] for number in range(0, len(tiling.titles), tiling.columns)]
    lefts = [tiling.corner(number)[0] for number in range(tiling.columns)]
    scales.name_rows(ax.yaxis, layout.rows, tiling.cell, tops)
    scales.number_columns(ax.xaxis, layout.columns, tiling.cell, lefts)
    ax.tick_params(length=0, pad=PAD)
    entitle(ax.xaxis, layout.column_title, max(100, tiling.extent[0] * tiling.cell))
    entitle(ax.yaxis, layout.row_title, max(60, tiling.extent[1] * tiling.cell))
