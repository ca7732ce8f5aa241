"""What the chapters' figures share."""

from typing import Any

import pandas as pd

from rlreport.analysis import words
from rlreport.analysis.charts import GridMap
from rlreport.analysis.exhibits import curves, states
from rlreport.analysis.trials import Trial
from rlreport.mdp import Floats


def grid(trial: Trial, label: str, **options: Any) -> GridMap:
    """Maps of the column `value` on the task's grid, one for each title in the column `map`."""
    layout = states.layout_of(trial.task)
    assert layout
    return GridMap(layout, "value", label, by="map", **options)


def by_episode(trial: Trial, runs: pd.DataFrame, column: str) -> tuple[Floats, Floats]:
    """The episodes at the checkpoints, and a column of the curves as `[run, checkpoint]`."""
    return curves.aligned(trial, runs, "episodes", column)


def second_half(values: Floats) -> Floats:
    """Each run's mean over the later half of its checkpoints."""
    return values[:, values.shape[1] // 2 :].mean(axis=1)


def seeds(runs: pd.DataFrame, in_book: int) -> str:
    """Such as `20 seeds (the book has 100)`."""
    count = words.count(len(runs), "seed")
    return count if len(runs) == in_book else f"{count} (the book has {in_book:,})"
