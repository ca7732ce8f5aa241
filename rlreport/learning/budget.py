"""Check a run's budget and the checkpoints along it."""

from typing import Any

import numpy as np

from rlreport.errors import InputError
from rlreport.mdp import Ints
from rlreport.mdp.arrays import numbers
from rlreport.support import validation

MAX_BUDGET = 10**15
"""The most episodes or steps of a run: months of work, and still exact as a float."""

NEVER = 2**62
"""A count of steps that no run reaches."""

MAX_KEPT = 500_000_000
"""The most numbers that the checkpoints of a run may hold."""


def budget(episodes: int | None, steps: int | None) -> tuple[str, int]:
    """The budget's unit and size."""
    if (episodes is None) == (steps is None):
        raise InputError("give a budget of either episodes or steps, and not both")
    unit, given = ("episodes", episodes) if steps is None else ("steps", steps)
    if (size := validation.count(unit, given)) > MAX_BUDGET:
        raise InputError(f"{unit} is past the limit of {MAX_BUDGET:,}")
    return unit, size


def marks(checkpoints: Any, unit: str, size: int, width: int) -> Ints:
    """The checkpoints as whole numbers, each of which will hold `width` numbers."""
    if checkpoints is None:
        return np.empty(0, np.int64)
    rule = f"checkpoints must be a list of increasing whole numbers from 1 to the {size:,} {unit}"
    try:
        kept = len(checkpoints) * width
    except TypeError:
        raise InputError(f"{rule}, not {checkpoints!r}") from None
    if kept > MAX_KEPT:
        raise InputError(
            f"{len(checkpoints):,} checkpoints would keep {kept:,} numbers, past the limit of "
            f"{MAX_KEPT:,}: ask for fewer"
        )
    points = numbers("checkpoints", checkpoints)
    if points.ndim != 1:
        raise InputError(f"{rule}, not an array of shape {points.shape}")
    good = (points >= 1) & (points <= size) & (points == np.floor(points))
    good[1:] &= points[1:] > points[:-1]
    if not good.all():
        raise InputError(f"{rule}, but checkpoints[{good.argmin()}] is {points[good.argmin()]:g}")
    return points.astype(np.int64)
