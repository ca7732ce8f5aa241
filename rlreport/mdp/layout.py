"""Where a model's states sit when it is drawn."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlreport.errors import InputError
from rlreport.mdp import names
from rlreport.support import validation

MAX_CELLS = 4 * validation.MAX_STATES
"""The most cells that a layout may have, empty ones included."""


@dataclass(frozen=True, eq=False)
class Layout:
    """States arranged on one or more panels of the same grid. `Grid` and `Line` make one.

    Attributes:
        kind: `line` for one row of states, against which values are drawn as a curve. Any other
            word, such as `grid` or `lake`, is drawn as a map.
        cells: The state at `[panel, row, column]`, or -1 for none. Row 0 is the top.
        marks: A letter for each cell, or `""`: `S` start, `G` goal, `H` hole, `C` cliff,
            `P` waiting passenger, `X` an exit that is not a goal, `#` never entered (a wall).
        actions: A name for each action. `left`, `right`, `up` and `down` are drawn as arrows.
        panels: A title for each panel.
        walls: The `(row, column)` of each cell with a wall on its right.
        rows: A label for each row, where rows are not just positions.
        columns: A label for each column, likewise.
        row_title: What the row labels measure.
        column_title: What the column labels measure.
    """

    kind: str
    cells: NDArray[np.int32]
    marks: NDArray[np.str_]
    actions: tuple[str, ...]
    panels: tuple[str, ...] = ("",)
    walls: tuple[tuple[int, int], ...] = ()
    rows: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    row_title: str = ""
    column_title: str = ""


@dataclass(frozen=True)
class Line:
    """For `MDP.from_outcomes`: the states lie on a line, in the order of their names.

    Attributes:
        title: What a state's name measures.
    """

    title: str = "State"

    def arrange(self, states: Sequence[Any], actions: Sequence[Any], marks: Any) -> Layout:
        """The layout of these states, each with its mark."""
        order = names.in_order(states)
        return Layout(
            kind="line",
            cells=np.array([[order]], dtype=np.int32),
            marks=np.asarray(marks)[None, None, order],
            actions=tuple(map(names.label, actions)),
            columns=tuple(names.label(states[state]) for state in order),
            column_title=self.title,
        )


@dataclass(frozen=True)
class Grid:
    """For `MDP.from_outcomes`: each state is a `(row, column)`, or a `(row, column, ...)`.

    Whatever follows the column chooses a panel. With no titles the grid is a map: row 0 is at
    the top, and cells where no state lies are marked `#`. With titles it is a pair of labelled
    axes, with the highest row at the top.

    Attributes:
        rows: What a state's row measures.
        columns: What its column measures.
        panels: What the rest of it measures.
        place: A function that gives a state's `(row, column, ...)`, or `None` to leave it out,
            for states that are not such tuples already.
    """

    rows: str = ""
    columns: str = ""
    panels: str = ""
    place: Callable[[Any], Any] | None = None

    def arrange(self, states: Sequence[Any], actions: Sequence[Any], marks: Any) -> Layout:
        """The layout of these states, each with its mark."""
        places = self._places(states)
        is_map = not (self.rows or self.columns)
        rows = _axis([place[0] for place in places.values()], is_map)
        columns = _axis([place[1] for place in places.values()], is_map)
        panels = _axis([place[2:] for place in places.values()], is_map=False)
        shape = len(panels), len(rows), len(columns)
        if (n_cells := shape[0] * shape[1] * shape[2]) > MAX_CELLS:
            raise InputError(f"a layout of {n_cells:,} cells is past the limit of {MAX_CELLS:,}")
        if not is_map:
            rows = rows[::-1]
        panel_at, row_at, column_at = (
            {value: at for at, value in enumerate(axis)} for axis in (panels, rows, columns)
        )
        cells = np.full(shape, -1, dtype=np.int32)
        for state, place in places.items():
            cell = panel_at[place[2:]], row_at[place[0]], column_at[place[1]]
            if cells[cell] >= 0:
                raise InputError(
                    f"the layout puts both {states[cells[cell]]!r} and {states[state]!r} at {place}"
                )
            cells[cell] = state
        letters = np.where(cells >= 0, np.asarray(marks)[cells], "")
        if is_map:
            letters[:, (cells < 0).all(axis=0)] = "#"
        return Layout(
            kind="grid",
            cells=cells,
            marks=letters,
            actions=tuple(map(names.label, actions)),
            panels=tuple(map(self._panel_title, panels)),
            rows=() if is_map else tuple(map(names.label, rows)),
            columns=() if is_map else tuple(map(names.label, columns)),
            row_title=self.rows,
            column_title=self.columns,
        )

    def _places(self, states: Sequence[Any]) -> dict[int, tuple[Any, ...]]:
        places = {}
        for number, state in enumerate(states):
            place = self.place(state) if self.place else state
            if isinstance(place, tuple | list) and len(place) >= 2:
                places[number] = tuple(place)
            elif self.place and place is not None:
                raise InputError(f"the place of {state!r} must be (row, column), not {place!r}")
        if not places:
            raise InputError(
                f"a grid needs states that are (row, column), not {states[0]!r}; "
                "give layout=Grid(place=function), whose function returns a state's (row, column)"
            )
        return places

    def _panel_title(self, rest: tuple[Any, ...]) -> str:
        if not rest:
            return ""
        return f"{self.panels} {names.label(rest[0] if len(rest) == 1 else rest)}".strip()


def _axis(values: list[Any], is_map: bool) -> Sequence[Any]:
    """The distinct values in order. A map also keeps the rows or columns that hold no state."""
    distinct = list(dict.fromkeys(values))
    if is_map and all(isinstance(value, int | np.integer) for value in distinct):
        return range(min(distinct), max(distinct) + 1)
    return [distinct[at] for at in names.in_order(distinct)]
