"""What to draw from a tidy table. Fields name its columns, unless they say otherwise."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rlreport.errors import InputError
from rlreport.mdp import Layout
from rlreport.support import validation

__all__ = ["GridMap", "Heatmap", "Intervals", "Lines", "Panels", "QTable"]

MAX_AXES = 64
MAX_INCHES = 20


@dataclass(frozen=True)
class Heatmap:
    """An annotated grid. Rows and columns keep the order in which the table first has them.

    Attributes:
        x: The column label of each cell.
        y: Its row label.
        value: Its colour. Cells that are not finite stay blank but for their text.
        text: What is printed in it.
        best: Whether it is marked as the best, or `None` to mark no cell.
        x_label: The title of the x axis.
        y_label: The title of the y axis.
        value_label: The title of the colour bar.
        limits: The ends of the colour scale, if they are fixed.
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


@dataclass(frozen=True)
class Lines:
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


@dataclass(frozen=True)
class Intervals:
    """A labelled row for each value: a dot, with whiskers from `low` to `high` if present.

    Attributes:
        row: The row's label.
        value: Where the dot is. A row with no finite value shows only its note.
        value_label: The title of the value axis.
        group: What sets the dot's colour and shape, named in a legend.
        panel: The title of the stacked panel that the row is in. Panels share their axis.
        note: Text beside the dot, such as "3 of 30 not reached".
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


@dataclass(frozen=True)
class GridMap:
    """Values on a task's grid, from a table with a column `state`.

    Only the layout's panels that hold one of the table's states are drawn, and cells whose state
    is not in the table stay blank but for their mark.

    Attributes:
        layout: The grid itself.
        value: The cell's colour.
        value_label: The title of the colour bar.
        action: The name of the action drawn in the cell. Tied moves are joined by `+`.
            Moves are arrows, numbers are written out, and other actions get signs and a legend.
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


@dataclass(frozen=True)
class QTable:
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


@dataclass(frozen=True)
class Panels:
    """A drawing function with the axes that it needs. These fields name no columns.

    Attributes:
        draw: Called as `draw(data, axes)`. `axes` is what `plt.subplots(rows, columns)` gives:
            one `Axes`, or an array of them.
        rows: How many rows of axes there are.
        columns: How many columns.
        wide: Whether the figure spans both columns of a paper: 6.85 inches in place of 3.3.
        height: The figure's height in inches, or `None` for one that suits the axes.
        share_x: Whether the axes share their x axis, or `"row"` or `"col"`.
        share_y: The same for the y axis.
    """

    draw: Callable[[Any, Any], object]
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


Chart = Heatmap | Lines | Intervals | GridMap | QTable | Panels | Callable[[Any, Any], object]


def are_numerals(labels: Iterable[str]) -> bool:
    """Whether these names of states or actions are all numbers."""
    return all(re.fullmatch(r"[-+]?\d+(\.\d+)?(e[-+]?\d+)?", label) for label in labels)


def path_through(layout: Layout, states: Iterable[int]) -> tuple[tuple[int, int], ...]:
    """The `GridMap.path` through states on any of the panels. States with no cell are skipped."""
    states = list(states)
    found = np.argwhere(np.isin(layout.cells, states)).tolist()
    places = {layout.cells[panel, row, column]: (row, column) for panel, row, column in found}
    return tuple(places[state] for state in states if state in places)
