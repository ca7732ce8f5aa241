"""The racetrack."""

from collections.abc import Iterable, Iterator
from itertools import product
from typing import Any

from rlreport.errors import InputError
from rlreport.mdp import MDP, Grid
from rlreport.support import validation

Car = tuple[int, int, int, int]
"""A row, a column, and the speeds upwards and to the right."""

TOP_SPEED = 4

RIGHT_TURN = (
    ["###.............G"]
    + ["##..............G"] * 2
    + ["#...............G"]
    + ["................G"] * 2
    + ["..........#######"]
    + [".........########"] * 7
    + ["#........########"] * 8
    + ["##.......########"] * 7
    + ["###......########"] * 2
    + ["###SSSSSS########"]
)


def racetrack(track: str | Iterable[str] | None = None, noise: float = 0.1) -> MDP:
    """The racetrack of Sutton and Barto's exercise 5.12: -1 a step until the finish is crossed.

    A state is `(row, column, speed upwards, speed to the right)`, and an action changes each
    speed by -1, 0 or 1. Speeds stay from 0 to 4, and may both be 0 only on the starting line. A
    car whose path leaves the track goes back to a random place on that line, at rest.

    Args:
        track: Rows of `.` track, `#` off the track, `S` start and `G` finish, as a list or one
            text. By default, a right turn of 32 rows like the first in their figure 5.5.
        noise: The probability that an action has no effect on the speeds.

    Examples:
        >>> from rlreport import envs
        >>> envs.racetrack(["..G", "S##"]).states[-1]
        (1, 0, 0, 0)
    """
    cells = _read(RIGHT_TURN if track is None else track)
    noise = validation.fraction("noise", noise)
    starts = [(*cell, 0, 0) for cell, letter in cells.items() if letter == "S"]

    def changes(car: Car) -> Iterator[tuple[int, ...]]:
        for change in product((-1, 0, 1), repeat=2):
            speeds = car[2] + change[0], car[3] + change[1]
            is_legal = min(speeds) >= 0 and max(speeds) <= TOP_SPEED
            if is_legal and (any(speeds) or cells[car[:2]] == "S"):
                yield change

    def drive(chance: float, row: int, column: int, up: int, right: int) -> list[Any]:
        steps = max(up, right)
        for step in range(1, steps + 1):
            cell = row - int(up * step / steps + 0.5), column + int(right * step / steps + 0.5)
            if cell not in cells:
                return [(chance / len(starts), start, -1.0, False) for start in starts]
            if cells[cell] == "G":
                return [(chance, (*cell, 0, 0), -1.0, True)]
        return [(chance, (row - up, column + right, up, right), -1.0, False)]

    def outcomes(car: Car, change: tuple[int, int]) -> Iterator[Any]:
        row, column, up, right = car
        yield from drive(1 - noise, row, column, up + change[0], right + change[1])
        yield from drive(noise, row, column, up, right)

    def is_finished(car: Car) -> bool:
        return cells[car[:2]] == "G"

    return MDP.from_outcomes(outcomes, starts, changes, is_finished, Grid(panels="Speed"))


def _read(track: str | Iterable[str]) -> dict[tuple[int, int], str]:
    """The letter of each cell that is on the track."""
    form = "the track must be rows of . (track), # (off it), S (start) and G (finish)"
    lines = track.splitlines() if isinstance(track, str) else track
    if not isinstance(lines, list | tuple) or not all(isinstance(line, str) for line in lines):
        raise InputError(f"{form}, as one text or a list of texts")
    rows = [row for line in lines if (row := line.lstrip("\ufeff").strip().upper())]
    cells = {}
    for row, letters in enumerate(rows):
        if len(letters) != len(rows[0]):
            raise InputError(f"row {row + 1} of the track is not as long as the first")
        for column, letter in enumerate(letters):
            if letter not in ".#SG":
                raise InputError(f"{form}, but row {row + 1}, column {column + 1} is {letter!r}")
            if letter != "#":
                cells[row, column] = letter
    if not {"S", "G"} <= set(cells.values()):
        raise InputError(f"{form}, with at least one S and one G")
    return cells
