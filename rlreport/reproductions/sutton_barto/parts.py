"""What the chapters' figures share."""

from typing import Any

from rlreport.analysis import words
from rlreport.analysis.charts import GridMap
from rlreport.analysis.exhibits import curves, states
from rlreport.analysis.runs import Runs
from rlreport.mdp import Floats


def grid(runs: Runs, label: str, **options: Any) -> GridMap:
    """Maps of the column `value` on the task's grid, one for each title in the column `map`."""
    layout = states.layout_of(runs.task)
    assert layout
    return GridMap(layout, "value", label, by="map", **options)


def by_episode(runs: Runs, column: str) -> tuple[Floats, Floats]:
    """The episodes at the checkpoints, and a column of the curves as `[run, checkpoint]`."""
    return curves.aligned(runs, "episodes", column)


def seeds(runs: Runs, in_book: int) -> str:
    """Such as `20 seeds (the book has 100)`."""
    count = words.count(runs.seeds, "seed")
    return count if runs.seeds == in_book else f"{count} (the book has {in_book:,})"
