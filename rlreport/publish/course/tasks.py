"""The tasks of the environments page, each drawn from its own model."""

from collections.abc import Iterable, Iterator
from functools import cache

import numpy as np

from rlreport import envs
from rlreport.mdp import MDP, Layout
from rlreport.publish.course import crossing, svg
from rlreport.publish.course.svg import arrow, box, circle, line, text
from rlreport.study.records import Task
from rlreport.support.formatting import significant


def _crossing() -> MDP:
    def outcomes(state: str, action: str) -> Iterator[tuple[float, str, float, bool]]:
        for reached, chance in crossing.MOVES[state, action].items():
            yield chance, reached, crossing.REWARD[action], reached == crossing.END

    return MDP.from_outcomes(outcomes, crossing.STATES[0], crossing.ACTIONS, goal=crossing.END)


_MODELS = {
    "crossing": _crossing,
    "cliff": lambda: envs.from_gymnasium(envs.make("CliffWalking-v1")),
    "lake": lambda: envs.frozen_lake(envs.random_map(8, seed=1)),
    "taxi": lambda: envs.from_gymnasium(envs.make("Taxi-v4")),
    "blackjack": envs.blackjack,
    "gridworld": envs.gridworld,
    "loop": envs.one_state_loop,
    "forest": envs.forest,
}
_SHADES = {"S": "tint", "G": "goal", "H": "danger", "C": "danger"}
_CELL = 28


@cache
def model(name: str) -> MDP:
    """The model of one of the course's tasks, such as `crossing`, `cliff` or `taxi`."""
    return _MODELS[name]()


def described_by(tasks: Iterable[Task], phrase: str) -> list[Task]:
    """The tasks whose description holds a phrase, but for variations and lakes drawn per run."""
    single = (task for task in tasks if not task.options and not task.map_for_each_run)
    return [task for task in single if phrase in task.source]


def grid(name: str, description: str) -> str:
    """A task's map, with a letter in each special cell."""
    marks = _layout(name).marks[0]
    return svg.figure(description, _map(description, marks, _SHADES))


def taxi(description: str) -> str:
    """Taxi's map, with its walls and the first letter of each stop's colour."""
    layout = _layout("taxi")
    stops = np.full(layout.marks.shape[1:], "")
    for title, marks in zip(layout.panels, layout.marks, strict=True):
        stops[marks == "G"] = title.split()[-1][0].upper()
    edges = [_centre(row, column) + _CELL / 2 for row, column in layout.walls]
    walls = [line(at - _CELL * 0.5j, at + _CELL * 0.5j, style="wall") for at in edges]
    shades = dict.fromkeys(stops[stops != ""], "tint")
    return svg.figure(description, _map(description, stops, shades, *walls))


def blackjack(description: str) -> str:
    """Every hand on which a Blackjack player can be asked to act."""
    layout, cell, corner = _layout("blackjack"), 11, 43 + 28j
    pictures = []
    for title, panel in zip(layout.panels, layout.cells, strict=True):
        cells = panel[panel[:, 0] >= 0]  # No hand below 12 has a usable ace.
        rows, columns = cells.shape
        below = corner + complex(cell * (columns - 1) / 2, cell * rows)
        parts = [
            text(complex(below.real, 10), title),
            text(below + 20j, layout.column_title, "small"),
            f'<g transform="translate(8 {corner.imag + cell * rows / 2:g}) rotate(-90)">'
            f"{text(0j, layout.row_title, 'small')}</g>",
        ]
        for row, column in np.ndindex(rows, columns):
            at = corner + cell * complex(column, row)
            parts.append(box(at, cell, cell, "cell tint"))
            if column == 0 and row % 3 == 0:
                parts.append(text(at - 17, layout.rows[row], "small"))
            if row == rows - 1 and column % 3 == 0:
                parts.append(text(at + 15j, layout.columns[column], "small"))
        pictures.append(svg.picture(f"{title}. {description}", 152, below.imag + 30, *parts))
    return svg.figure(description, *pictures)


def loop(description: str) -> str:
    """The one-state loop."""
    again, out, _ = model("loop").probability
    state, left, right = 195 + 70j, 115 + 70j, 260 + 70j
    picture = svg.picture(
        description,
        340,
        105,
        line(left, right),
        arrow(right, 311 + 70j),
        arrow(left, 29 + 70j),
        arrow(left, state - 10 - 16j, bend=145 + 0j),
        circle(state, 18, "tint"),
        *(circle(at, 4.5, "solid") for at in (left, right)),
        *(box(at, 24, 24, "end") for at in (16 + 70j, 324 + 70j)),
        text(left + 20j, "left"),
        text(right + 20j, "right"),
        text(148 + 17j, significant(again, 6)),
        text(70 + 57j, f"{significant(out, 6)}, +1"),
    )
    return svg.figure(description, picture)


def forest(description: str) -> str:
    """The forest's ages, and the ways between them."""
    ages = [complex(50 + 115 * age, 70) for age in range(model("forest").n_states)]
    parts = [circle(at, 24, "tint") + text(at, f"age {age}") for age, at in enumerate(ages)]
    for age, at in enumerate(ages[1:]):
        parts += [arrow(at - 91, at - 25), text(at - 60 - 13j, "grow")]
        bend = (at + ages[0]) / 2 + 62j + 52j * age
        ends = svg.towards(at, bend, 24), svg.towards(ages[0], bend - 70 * age, 25)
        parts.append(arrow(*ends, bend=bend - 35 * age, style="accent"))
    for at, words, style in (ages[0], "fire or cut", "accent"), (ages[-1], "grow", ""):
        parts += [
            arrow(at - 14 - 20j, at + 14 - 21j, bend=at - 68j, style=style),
            text(at - 58j, words, style),
        ]
    parts.append(text(165 + 152j, "fire or cut", "accent"))
    return svg.figure(description, svg.picture(description, 330, 165, *parts))


def cartpole(description: str) -> str:
    """A cart with a leaning pole."""
    hinge = 150 + 85j
    picture = svg.picture(
        description,
        300,
        125,
        line(10 + 118j, 290 + 118j),
        line(hinge, hinge - 78j, style="dotted"),
        box(hinge + 12j, 70, 24, "tint"),
        *(circle(hinge + side + 27j, 6, "solid") for side in (-20, 20)),
        line(hinge, hinge + 16 - 76j, style="wall accent"),
        *(arrow(hinge + 42 * side + 12j, hinge + 100 * side + 12j) for side in (-1, 1)),
        text(hinge - 78 - 4j, "push left"),
        text(hinge + 78 - 4j, "push right"),
    )
    return svg.figure(description, picture)


def _layout(name: str) -> Layout:
    layout = model(name).layout
    assert layout is not None
    return layout


def _centre(row: int, column: int) -> complex:
    return complex(column + 0.5, row + 0.5) * _CELL + 2 + 2j


def _map(description: str, marks: np.ndarray, shades: dict[str, str], *extra: str) -> str:
    parts = []
    for (row, column), mark in np.ndenumerate(marks):
        parts.append(box(_centre(row, column), _CELL, _CELL, f"cell {shades.get(mark, '')}"))
        if mark:
            parts.append(text(_centre(row, column), mark))
    height, width = (_CELL * size + 4 for size in marks.shape)
    return svg.picture(description, width, height, *parts, *extra)
