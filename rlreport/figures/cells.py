"""What is drawn in the cells of a grid: arrows, signs, letters and numbers. A cell is one unit."""

import math
import re
from dataclasses import dataclass
from functools import cache

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from numpy.typing import NDArray

from rlreport.figures import keys
from rlreport.figures.scales import are_numerals
from rlreport.figures.typeset import LINE, SIZE, wrap
from rlreport.mdp import Floats

HAZARDS, BLOCKED = ("H", "C"), "#"

FOR_SYMBOL, _FOR_MARK_AND_SYMBOL = 5.0, 10.0
"""The smallest cells, in points, that can hold these."""

# Points are complex numbers, with up positive.
_MOVES = {"right": 1, "up": 1j, "left": -1, "down": -1j}
_MOVES |= {"east": 1, "north": 1j, "west": -1, "south": -1j}

_SIGNS: list[list[list[complex]]] = [
    [[0.15 + 0.15j, 0.15 - 0.15j, -0.15 - 0.15j, -0.15 + 0.15j, 0.15 + 0.15j]],
    [[0.2 + 0.2j, -0.2 - 0.2j], [0.2 - 0.2j, -0.2 + 0.2j]],
    [[0.24, 0.24j, -0.24, -0.24j, 0.24]],
    [[0.24, -0.24], [0.24j, -0.24j]],
    [[0.24j, 0.22 - 0.16j, -0.22 - 0.16j, 0.24j]],
    [[0.24, -0.24]],
    [[0.24j, -0.24j]],
    [[0.2 + 0.2j, -0.2 - 0.2j]],
    [[0.2 - 0.2j, -0.2 + 0.2j]],
    [[-0.24j, 0.22 + 0.16j, -0.22 + 0.16j, -0.24j]],
]


@cache
def _headings(actions: tuple[str, ...]) -> dict[str, complex]:
    """The direction of each action that is a move, such as `left`, `up-right` or `(0, -1)`.

    Pairs count as (row, column) steps only if every action is one, and they point both ways.
    """
    pairs = [re.fullmatch(r"\((-?[01]), (-?[01])\)", action) for action in actions]
    steps = [complex(int(pair[2]), -int(pair[1])) for pair in pairs if pair]
    if len(steps) < len(actions) or not any(step and -step in steps for step in steps):
        words = [re.split(r"[ _-]", action.lower()) for action in actions]
        steps = [sum(map(_MOVES.__getitem__, w)) if {*w} <= {*_MOVES} else 0 for w in words]
    return {action: step / abs(step) for action, step in zip(actions, steps, strict=True) if step}


def tied(choice: str, actions: tuple[str, ...]) -> list[str]:
    """The actions that a cell names: one, or several joined by `+`."""
    return [choice] if choice in actions else choice.split("+")


def signed(actions: tuple[str, ...]) -> tuple[str, ...]:
    """The actions that are not moves, and so need a legend."""
    return tuple(action for action in actions if action not in _headings(actions))


def written(actions: tuple[str, ...]) -> dict[str, str]:
    """What to write for each action if they are numbers, or too many for a sign each."""
    if are_numerals(actions):
        return {action: action.replace("-", "−") for action in actions}
    if len(signed(actions)) > len(_SIGNS):
        return {action: str(number) for number, action in enumerate(actions)}
    return {}


@cache
def symbol(choice: str, actions: tuple[str, ...]) -> Path:
    """An arrow for a move, arrows from the centre for tied moves, and a sign for anything else."""
    chosen = tied(choice, actions)
    strokes: list[list[complex]] = []
    for action in chosen:
        if heading := _headings(actions).get(action):
            tail, tip, barb = (-0.29, 0.29, 0.2) if len(chosen) == 1 else (0, 0.38, 0.14)
            arrow: list[list[complex]] = [
                [tail, tip - barb],
                [tip - barb * (1 + 0.6j), tip, tip - barb * (1 - 0.6j)],
            ]
            strokes += [[point * heading for point in stroke] for stroke in arrow]
        elif action in actions:
            place = (chosen.index(action) + 0.5) / len(chosen) - 0.5  # Tied signs stand in a row.
            sign = _SIGNS[signed(actions).index(action)]
            strokes += [[place + point / len(chosen) ** 0.5 for point in part] for part in sign]
    return Path.make_compound_path(
        *(Path(np.column_stack([np.real(stroke), np.imag(stroke)])) for stroke in strokes)
    )


def key(action: str, actions: tuple[str, ...]) -> Line2D:
    """An action's sign, for a legend."""
    marker = symbol(action, actions)
    return Line2D([], [], linestyle="", color="black", marker=marker, ms=4, mew=0.7, label=action)


@dataclass(frozen=True)
class Contents:
    """The symbol and, if any, the number for each row of a table, for cells `size` points wide."""

    size: float
    symbols: list[Path]
    numbers: list[str]
    has_path: bool = False
    """Whether a line may run through the middle of any cell."""

    def draw(
        self,
        ax: Axes,
        corner: tuple[float, float],
        rows: NDArray[np.intp],
        marks: NDArray[np.str_],
        colours: NDArray[np.uint8],
    ) -> None:
        """Fill one panel, given each cell's row of the table (or -1), its mark and its colour."""
        strokes: dict[str, list[Path]] = {"white": [], "black": []}
        marks = np.where(marks == BLOCKED, "", marks)
        landmarks = (marks != "") & ~np.isin(marks, HAZARDS)
        filled = (marks != "") | (rows >= 0)
        pinned: list[Floats] = []
        for i, j in np.argwhere(landmarks | (filled & (self.size >= FOR_SYMBOL))):
            middle, ink = np.add(corner, (j + 0.5, i + 0.5)), keys.ink(colours[i, j])
            if landmarks[i, j] and self.size < SIZE:
                if all(math.dist(middle, pin) * self.size > 2 * SIZE for pin in pinned):
                    self._pin(ax, middle, wrap(marks[i, j]), corner, rows.shape)
                    pinned.append(middle)
            else:
                strokes[ink] += self._fill(ax, middle, rows[i, j], wrap(marks[i, j]), ink)
        for ink, paths in strokes.items():
            stroke(ax, paths, ink, min(0.7, self.size / 16))

    def _fill(self, ax: Axes, middle: Floats, row: int, mark: str, ink: str) -> list[Path]:
        """Write a cell's number and mark, and return its symbol, fitted to the room left."""
        size, (x, y) = self.size, middle
        shapes = [self.symbols[row]] if row >= 0 and len(self.symbols[row]) else []
        number = self.numbers[row] if row >= 0 and self.numbers else ""
        span = min(1.0, 20 / size)
        if number:
            if size < 2 * LINE:
                mark = ""  # The cell holds only one line of text.
            drop = 0.5 - 0.6 * LINE / size if shapes or mark else 0
            keys.write(ax, x, y + drop, number, color=ink)
            middle, span = middle - (0, 0.42 * LINE / size), 1 - LINE / size
        if mark and size >= _FOR_MARK_AND_SYMBOL and (shapes or number or self.has_path):
            inset = 0.5 - 0.5 * SIZE / size
            keys.write(ax, x - inset, y - inset, mark, color=ink)
            squeeze = min(0.4, max(0, 1 - size / 24))
            middle, span = middle + ((0.1, 0) if number else 0.5 * squeeze), span * (1 - squeeze)
        elif mark and size >= SIZE:
            keys.write(ax, x, y, mark, color=ink)
            return []
        return [
            Path(np.multiply(shape.vertices, (span, -span)) + middle, shape.codes)
            for shape in shapes
        ]

    def _pin(
        self, ax: Axes, spot: Floats, mark: str, corner: tuple[float, float], shape: tuple[int, ...]
    ) -> None:
        """Put a mark that is larger than its cell on a disc, inside the panel."""
        far = np.add(corner, shape[::-1])
        margin = np.minimum(0.75 * SIZE / self.size, (far - corner) / 2)
        x, y = np.clip(spot, corner + margin, far - margin)
        disc = {"boxstyle": "circle,pad=0.08", "facecolor": "white", "linewidth": 0.4}
        keys.write(ax, x, y, mark, bbox=disc)


def rule(ax: Axes, corner: tuple[float, float], shape: tuple[int, int]) -> None:
    """Part the cells of a panel with faint lines."""
    (x, y), (rows, columns) = corner, shape
    level = [Path([(x, y + i), (x + columns, y + i)]) for i in range(1, rows)]
    upright = [Path([(x + j, y), (x + j, y + rows)]) for j in range(1, columns)]
    stroke(ax, level + upright, "#ffffff70", 0.3, "butt")


def stroke(ax: Axes, paths: list[Path], colour: str, thickness: float, ends: str = "round") -> None:
    """Draw and fill many paths as one, which is far smaller and quicker than an artist each."""
    if paths:
        patch = PathPatch(Path.make_compound_path(*paths), color=colour, linewidth=thickness)
        patch.set(capstyle=ends, joinstyle="round", snap=False, clip_on=False, in_layout=False)
        ax.add_artist(patch)
