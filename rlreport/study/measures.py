"""The measures of a run: what each is called, how it prints and which way is better."""

import math
from dataclasses import dataclass

from rlreport.support import formatting


@dataclass(frozen=True)
class Measure:
    """One number that describes a run.

    Attributes:
        name: Its column in `runs.csv` or `curves.npy`.
        label: What a sentence calls it.
        higher_is_better: Which way a ranking goes.
        places: The decimal places to print, or `None` for three significant digits.
        missing: What a run with no value counts as. NaN means that the value is unknown.
            Infinity means that the run never got there, which is worse than any number.
        is_score: Whether it is a score of the greedy policy, and so an estimate with no model.
        can_choose: Whether an experiment's `choose_by` may name it.
        curve_only: Whether it is recorded only at checkpoints, and has no column in `runs.csv`.
    """

    name: str
    label: str
    higher_is_better: bool
    places: int | None = None
    missing: float = math.nan
    is_score: bool = False
    can_choose: bool = False
    curve_only: bool = False

    def format(self, value: float) -> str:
        """A value of this measure as text.

        >>> MEASURES["success"].format(0.7443), MEASURES["return"].format(-13.04)
        ('0.74', '−13')
        """
        if self.places is None:
            return formatting.number(value)
        return formatting.fixed(value, self.places)

    def merit(self, value: float) -> float:
        """A number to sort by, of which more is better. A missing value is the worst."""
        if math.isnan(value):
            return -math.inf
        return value if self.higher_is_better else -value


_HIGHER, _LOWER = True, False

MEASURES = {
    measure.name: measure
    for measure in (
        Measure("steps", "number of steps", _LOWER),
        Measure("episodes", "number of episodes", _LOWER),
        Measure("success", "success probability", _HIGHER, 2, is_score=True, can_choose=True),
        Measure("return", "final return", _HIGHER, is_score=True, can_choose=True),
        Measure(
            "mean_return", "mean return over training", _HIGHER, is_score=True, can_choose=True
        ),
        Measure("looping", "chance that the greedy policy loops", _LOWER),
        Measure("unfinished", "chance that the step limit cuts the episode", _LOWER),
        Measure("unlimited_return", "return with no step limit", _HIGHER),
        Measure("cut", "share of training episodes cut", _LOWER),
        Measure("unvisited", "share of states never visited", _LOWER),
        Measure("effective_samples", "effective sample size", _HIGHER),
        Measure("sweeps", "number of sweeps", _LOWER),
        Measure("backups", "number of backups", _LOWER),
        Measure("iterations", "number of iterations", _LOWER),
        Measure("estimate", "estimated value of the start", _HIGHER),
        Measure("truth", "exact value of the start", _HIGHER),
        Measure("error", "RMS error", _LOWER),
        Measure("agreement", "share of optimal actions", _HIGHER),
        Measure(
            "solved_steps", "steps to the threshold", _LOWER, missing=math.inf, can_choose=True
        ),
        Measure("seconds", "processor time", _LOWER),
        Measure("training_return", "training return", _HIGHER, curve_only=True),
        Measure("episode_length", "episode length", _LOWER, curve_only=True),
        Measure("q_change", "largest change in Q", _LOWER, curve_only=True),
        Measure("mean_value", "mean value", _HIGHER, curve_only=True),
        Measure("q_error", "RMS error of Q", _LOWER, curve_only=True),
    )
}
"""Each measure by name, in the order of the columns of `runs.csv`."""

SCORE_COLUMNS = tuple(name for name, measure in MEASURES.items() if not measure.curve_only)
"""The measures that are stored once for each run."""

CHOOSE_BY = tuple(name for name, measure in MEASURES.items() if measure.can_choose)
"""The measures by which an experiment can choose its best cell."""


def measure(column: str) -> Measure:
    """The measure in a column. For any other column, such as a setting, higher counts as better."""
    return MEASURES.get(column) or Measure(column, column, _HIGHER)
