"""Choose an experiment's best cell on one task."""

import math

import numpy as np

from rlreport.mdp import Floats
from rlreport.study.measures import MEASURES
from rlreport.study.records import SCORE_COLUMNS

_SCORE_ROUNDING = 1e-10
"""Two means are the same if they differ by less than this share of the better one's scores."""

_REWARD_ROUNDING = 1e-14
"""Rewards that cancel leave about this share of the largest, so less is no difference either."""


def best_cell(scores: Floats, choose_by: str, reward_scale: float) -> int:
    """The index of the cell with the best mean of `choose_by` in `scores[cell, seed, column]`.

    Where a missing value means that a run never got there, as in `solved_steps`, only the cells
    with the fewest such runs can win. Ties go to the higher return, then to the faster learner,
    then to the first cell. A difference that is only rounding is a tie.
    """
    tied = np.arange(len(scores))
    for name in dict.fromkeys([choose_by, "return", "mean_return"]):
        measure, values = MEASURES[name], scores[tied, :, SCORE_COLUMNS.index(name)]
        if math.isinf(measure.missing):
            failures = np.isnan(values).sum(axis=1)
            fewest = failures == failures.min()
            tied, values = tied[fewest], np.nan_to_num(values[fewest])
        with np.errstate(invalid="ignore"):
            merits = np.array([measure.merit(mean) for mean in values.mean(axis=1)])
        leader = merits.argmax()
        slack = 0.0
        if np.isfinite(merits[leader]):
            slack = _SCORE_ROUNDING * abs(values[leader]).mean()
            if name not in ("success", "solved_steps"):
                slack += _REWARD_ROUNDING * reward_scale
        tied = tied[merits >= merits[leader] - slack]
    return int(tied[0])
