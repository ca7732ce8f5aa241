"""Choose an experiment's best cell on one task."""

import numpy as np

from rlreport.mdp import Floats
from rlreport.study.records import SCORE_COLUMNS

_SCORE_ROUNDING = 1e-10
"""Two means are the same if they differ by less than this share of the better one's scores."""

_REWARD_ROUNDING = 1e-14
"""Rewards that cancel leave about this share of the largest, so less is no difference either."""


def best_cell(scores: Floats, choose_by: str, reward_scale: float) -> int:
    """The index of the cell with the best mean of `choose_by` in `scores[cell, seed, column]`.

    Ties go to the higher return, then to the faster learner, then to the first cell. A difference
    that is only rounding is a tie, whatever the unit of the rewards.
    """
    tied = np.arange(len(scores))
    for measure in dict.fromkeys([choose_by, "return", "mean_return"]):
        values = scores[tied, :, SCORE_COLUMNS.index(measure)]
        if measure == "error":
            values = -values
        with np.errstate(invalid="ignore"):
            means = values.mean(axis=1)
        means[np.isnan(means)] = -np.inf
        leader = means.argmax()
        slack = 0.0
        if np.isfinite(means[leader]):
            slack = _SCORE_ROUNDING * abs(values[leader]).mean()
            if measure != "success":
                slack += _REWARD_ROUNDING * reward_scale
        tied = tied[means >= means[leader] - slack]
    return int(tied[0])
