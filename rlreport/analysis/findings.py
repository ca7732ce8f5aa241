"""Decide what the runs show. Every claim on a page rests on a record from this module.

A set of runs is some rows of `Results.runs`, one for each seed, and a measure is one of its
columns. `sentences.py` puts the records into words.
"""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rlreport import stats
from rlreport.analysis import words
from rlreport.mdp import Floats
from rlreport.study import measures
from rlreport.study.records import SOLVED_SHARE, Task
from rlreport.study.results import Results

__all__ = [
    "RARE",
    "RISK",
    "Comparison",
    "Ranking",
    "Shape",
    "Threshold",
    "are_numbers",
    "compare",
    "cut_short",
    "is_at_edge",
    "misses_goal",
    "rank",
    "shape",
    "threshold",
    "without_limit",
]

RISK = 0.05
"""The highest chance that one finding calls any of a set of equal methods different."""

RARE = 0.01
"""What happens in a smaller share of the episodes than this is not reported."""

_ROUNDING = 1e-9

_FAR = 0.1
"""A return is far from the optimum's if it is lower by this share of it."""

_BOUNDS = dict.fromkeys(["gamma", "epsilon", "alpha", "trace_decay"], (0, 1))
_BOUNDS |= dict.fromkeys(["final_epsilon", "target_epsilon", "final_alpha"], (0, 1))
_BOUNDS |= dict.fromkeys(["epsilon_decay", "alpha_decay"], (0, 1))
_BOUNDS |= {"n": (1, 1), "planning_steps": (0, 0)}
"""The values of each setting beyond which no grid can go."""


@dataclass(frozen=True)
class Comparison:
    """The comparison of one set of runs, `a`, with another, `b`.

    Attributes:
        measure: The column that was compared.
        a: Its mean in the first set.
        b: Its mean in the second.
        p: The test's p-value, before allowing for other comparisons. NaN if there was no test.
        verdict: `higher` or `lower` if `a` clearly is. Otherwise `the same` if the difference is
            too small to print, `too few seeds` if no result could have been clear, or `unclear`.
    """

    measure: str
    a: float
    b: float
    p: float
    verdict: Literal["higher", "lower", "the same", "unclear", "too few seeds"]

    @property
    def better(self) -> bool:
        """Whether `a` clearly beats `b`. For an error, a cost or a failure, lower is better."""
        higher_is_better = measures.measure(self.measure).higher_is_better
        return self.verdict == ("higher" if higher_is_better else "lower")

    @property
    def worse(self) -> bool:
        """Whether `b` clearly beats `a`."""
        return self.verdict in ("higher", "lower") and not self.better


def compare(a: pd.DataFrame, b: pd.DataFrame, measure: str, comparisons: int = 1) -> Comparison:
    """Whether two sets of runs differ in a measure.

    Runs are paired if they share their seeds. A planner's run has no seed and no spread.

    Args:
        a: The first set of runs.
        b: The second.
        measure: The column to compare.
        comparisons: How many comparisons the finding makes in all. They share `RISK` equally.

    Examples:
        >>> import pandas as pd
        >>> from rlreport.analysis import findings
        >>> a = pd.DataFrame({"seed": range(30), "success": [1] * 30})
        >>> b = pd.DataFrame({"seed": range(30), "success": [0] * 4 + [1] * 26})
        >>> found = findings.compare(a, b, "success")
        >>> found.p, found.verdict
        (0.125, 'unclear')
    """
    return _compare(_Sample.of(a, measure), _Sample.of(b, measure), measure, comparisons)


@dataclass(frozen=True)
class _Sample:
    """A measure of some runs in the order of their seeds. `seeds` is `None` for an exact value."""

    values: Floats
    seeds: Floats | None

    @classmethod
    def of(cls, runs: pd.DataFrame, measure: str) -> "_Sample":
        """The scores in a column of the runs."""
        values, seeds = runs[measure].to_numpy(float), runs["seed"].to_numpy(float)
        if len(runs) == 1 and np.isnan(seeds[0]):
            return cls(values, None)
        order = np.argsort(seeds, kind="stable")
        return cls(values[order], seeds[order])

    @property
    def mean(self) -> float:
        """The mean, which is NaN if any score is missing."""
        return _mean(self.values)


def _compare(a: _Sample, b: _Sample, measure: str, comparisons: int) -> Comparison:
    found = Comparison(measure, a.mean, b.mean, math.nan, "unclear")
    if math.isnan(found.a) or math.isnan(found.b):
        return found
    if are_tied(measure, a.values, b.values):
        return replace(found, verdict="the same")
    a_leads = merit(measure, a.values) > merit(measure, b.values)
    is_higher = a_leads == measures.measure(measure).higher_is_better
    clear = replace(found, verdict="higher" if is_higher else "lower")
    if a.seeds is None and b.seeds is None:
        return clear
    x, y = a.values, b.values
    if paired := a.seeds is None or b.seeds is None or np.array_equal(a.seeds, b.seeds):
        x, y = np.broadcast_arrays(x, y)
    if not math.isfinite(found.a - found.b):
        # Infinite values have no mean to test, but they have an order.
        ranks = np.asarray(pd.Series(np.append(x, y)).rank(), dtype=np.float64)
        x, y = ranks[: len(x)], ranks[len(x) :]
        if (x.mean() > y.mean()) != is_higher:
            return found
    p = stats.p_value(x, y, paired)
    if p * comparisons <= RISK:
        return replace(clear, p=p)
    arrangements = 2 ** len(x) if paired else math.comb(len(x) + len(y), len(x))
    too_few = 2 / min(arrangements, 2**64) * comparisons > RISK
    return replace(found, p=p, verdict="too few seeds" if too_few else "unclear")


def merit(measure: str, values: ArrayLike) -> tuple[float, float]:
    """A key that sorts sets of runs from the worst to the best, given their values of a measure.

    Runs that never got there count first, and then the mean of the others. A mean that is
    unknown is the worst.
    """
    known, values = measures.measure(measure), np.atleast_1d(values)
    got_there = values[values != known.missing]
    mean = _mean(got_there) if len(got_there) else math.nan
    return len(got_there) / len(values), round(known.merit(mean), 9)


def are_tied(measure: str, a: ArrayLike, b: ArrayLike) -> bool:
    """Whether two sets of values of a measure are the same, as far as a table prints them."""
    (share_a, mean_a), (share_b, mean_b) = merit(measure, a), merit(measure, b)
    return share_a == share_b and words.look_alike(measure, mean_a, mean_b)


def _mean(values: Floats) -> float:
    with np.errstate(invalid="ignore"):
        return float(values.mean())


def _pairs(count: int) -> int:
    return max(1, math.comb(count, 2))


@dataclass(frozen=True)
class Ranking:
    """Several sets of runs in the order of their means, each compared with the first.

    Attributes:
        measure: The column that they are ranked by.
        means: The mean of each, by its label, the best first.
        against_leader: The comparison of each of the others with the first.
    """

    measure: str
    means: dict[str, float]
    against_leader: dict[str, Comparison]

    @property
    def leader(self) -> str:
        """The label with the best mean. It need not be clearly the best."""
        return next(iter(self.means))

    @property
    def tied(self) -> list[str]:
        """The leader, and those whose mean is the same as printed."""
        same = [label for label, c in self.against_leader.items() if c.verdict == "the same"]
        return [self.leader, *same]

    @property
    def behind(self) -> list[str]:
        """Those that the leader clearly beats."""
        return [label for label, found in self.against_leader.items() if found.worse]

    @property
    def undecided(self) -> list[str]:
        """Those with a worse mean whose difference from the leader is not significant."""
        return [label for label in self.means if label not in self.tied + self.behind]


def rank(sets: Mapping[str, pd.DataFrame], measure: str) -> Ranking:
    """Rank sets of runs, given by their labels, by the mean of the column `measure`.

    The leader is picked by the same data that test it, so every pair counts as a comparison.
    """
    scores = {label: _Sample.of(runs, measure) for label, runs in sets.items()}
    leader, *others = sorted(scores, key=lambda x: merit(measure, scores[x].values), reverse=True)
    against = {
        label: _compare(scores[label], scores[leader], measure, _pairs(len(scores)))
        for label in others
    }
    return Ranking(measure, {label: scores[label].mean for label in [leader, *others]}, against)


@dataclass(frozen=True)
class Shape:
    """How a measure changes along one axis of a grid.

    Attributes:
        axis: The setting.
        measure: The column.
        values: The setting's values, in rising order if they are all numbers.
        means: The measure's mean at each.
        best: The value with the best mean.
        worse: The values that are clearly worse than the best.
        at_edge: Whether a wider grid might hold a better value. See `is_at_edge`.
        kind: What the clear differences between all pairs of values add up to. Results get
            better along a `rising` axis and worse along a `falling` one, or they have a `peak`
            or a `dip` inside it. They are `uneven` if they differ in any other way, as between
            values that have no order. With no clear difference they are `flat` (the same
            as printed), or there are `too few seeds`, or it is `unclear`.
    """

    axis: str
    measure: str
    values: list[Any]
    means: list[float]
    best: Any
    worse: list[Any]
    at_edge: bool
    kind: str


def shape(axis: str, values: Sequence[Any], runs: Sequence[pd.DataFrame], measure: str) -> Shape:
    """The shape of a measure along an axis, where `runs[i]` are the runs at `values[i]`."""
    ordered = are_numbers(values)
    order = sorted(range(len(values)), key=values.__getitem__) if ordered else range(len(values))
    values, scores = [values[i] for i in order], [_Sample.of(runs[i], measure) for i in order]
    means = [each.mean for each in scores]
    beats, verdicts = np.zeros((len(values), len(values)), bool), set()
    for i, j in itertools.combinations(range(len(values)), 2):
        found = _compare(scores[i], scores[j], measure, _pairs(len(values)))
        beats[i, j], beats[j, i] = found.better, found.worse
        verdicts.add(found.verdict)
    best = max(range(len(values)), key=lambda i: merit(measure, scores[i].values))
    if beats.any():
        kind = _outline(beats, best) if ordered else "uneven"
    elif verdicts <= {"the same"}:
        kind = "flat"
    else:
        kind = "too few seeds" if "too few seeds" in verdicts else "unclear"
    worse = [value for value, beaten in zip(values, beats[best], strict=True) if beaten]
    at_edge = is_at_edge(axis, values, means, measure)
    return Shape(axis, measure, values, means, values[best], worse, at_edge, kind)


def _outline(beats: Any, best: int) -> str:
    """The kind of a shape, given whether value `i` clearly beats value `j` as `beats[i, j]`."""
    over_earlier, over_later = np.tril(beats), np.triu(beats)
    if not over_later.any():
        return "rising" if over_earlier[:, 0].any() else "uneven"
    if not over_earlier.any():
        return "falling" if over_later[:, -1].any() else "uneven"
    peak = (over_earlier.any(axis=1) & over_later.any(axis=1)).any()
    dip = (over_earlier.any(axis=0) & over_later.any(axis=0)).any()
    if peak == dip or (peak and best in (0, len(beats) - 1)):
        return "uneven"
    return "peak" if peak else "dip"


def are_numbers(values: Sequence[Any]) -> bool:
    """Whether the values of an axis have an order."""
    return all(isinstance(v, int | float | np.number) and not isinstance(v, bool) for v in values)


def is_at_edge(axis: str, values: Sequence[Any], means: Sequence[float], measure: str) -> bool:
    """Whether the best mean is at the least or the greatest value, and the grid could go further.

    It is not if another value does as well, or if the setting ends there, as γ does at 1.
    A budget and an environment's option are not tuned, so they have no edge.
    """
    numbers = [value for value in values if are_numbers([value])]
    if len(numbers) < 2 or axis.startswith("env.") or axis in ("episodes", "steps"):
        return False
    top = max(means, key=lambda mean: merit(measure, mean))
    best = [v for v, m in zip(values, means, strict=True) if words.look_alike(measure, m, top)]
    return best in ([min(numbers)], [max(numbers)]) and best[0] not in _BOUNDS.get(axis, ())


@dataclass(frozen=True)
class Threshold:
    """When a learner's greedy policy first scored near the optimum.

    Attributes:
        measure: `success` or `return`.
        level: The score that counts as near. With a map for each run, its mean over the maps.
        seeds: The number of runs.
        reached: How many were at the level at some checkpoint.
        at_end: How many were at the level at the last one.
        after: The median steps at the checkpoint before the first at the level.
        by: The median steps at the first checkpoint at the level. A run that never gets there
            counts as infinitely slow, so both are infinite unless most seeds do.
        quartiles: The lower quartile of the first of those, and the upper quartile of the second.
        budget: The mean steps in a whole run.
        poor_return: The mean final return of the runs that end at the level, if that is over a
            tenth below the optimum's, as when the goal is reached the long way. Otherwise `None`.
    """

    measure: str
    level: float
    seeds: int
    reached: int
    at_end: int
    after: float
    by: float
    quartiles: tuple[float, float]
    budget: float
    poor_return: float | None

    def against(self, count: float) -> Literal["more", "fewer", "about as many", "unknown"]:
        """Whether the median run needs more steps than `count`, as far as checkpoints can tell."""
        if math.isinf(self.by):
            return "more" if self.budget >= count else "unknown"
        if self.after >= count:
            return "more"
        if self.by < count:
            return "fewer"
        return "about as many" if self.by <= 2 * self.after else "unknown"


def threshold(results: Results, runs: pd.DataFrame, task: Task) -> Threshold | None:
    """When these runs of one cell got near the optimum, or `None` if that is not known."""
    measure = task.solved_at[0]
    chance = 0 if measure == "success" else task.random_return
    levels = chance + SOLVED_SHARE * (runs[f"optimal_{measure}"].to_numpy(float) - chance)
    if not np.isfinite(levels).all():
        return None
    scores, steps = results.curve(runs, measure), results.curve(runs, "steps")
    scored = ~np.isnan(scores).all(axis=0)
    if not scored.any():
        return None
    good = scores[:, scored] >= (levels - _ROUNDING * abs(levels))[:, None]
    steps = np.pad(steps[:, scored], [(0, 0), (1, 0)])
    first, reached = good.argmax(axis=1), good.any(axis=1)
    after, by = (
        np.where(reached, steps[np.arange(len(runs)), first + later], np.inf) for later in (0, 1)
    )
    return Threshold(
        measure=measure,
        level=float(levels.mean()),
        seeds=len(runs),
        reached=int(reached.sum()),
        at_end=int(good[:, -1].sum()),
        after=_quantile(after, 0.5),
        by=_quantile(by, 0.5),
        quartiles=(_quantile(after, 0.25), _quantile(by, 0.75)),
        budget=float(runs["steps"].mean()),
        poor_return=_poor_return(runs[good[:, -1]]),
    )


def _poor_return(runs: pd.DataFrame) -> float | None:
    earned, best = runs["return"].mean(), runs["optimal_return"].mean()
    return float(earned) if earned < best - _FAR * abs(best) - _ROUNDING else None


def _quantile(steps: Floats, share: float) -> float:
    return float(np.quantile(steps, share, method="higher"))


def misses_goal(task: Task) -> bool:
    """Whether the task has a goal that the policy with the best return almost never reaches."""
    return task.goal_reachable is not None and bool(task.optimal_success < RARE)


def without_limit(runs: pd.DataFrame) -> float | None:
    """A planner's return with no step limit, if that is finite and the limit changes it by 1%."""
    cut, whole = float(runs["return"].mean()), float(runs["unlimited_return"].mean(skipna=False))
    if not math.isfinite(whole) or math.isclose(cut, whole, rel_tol=RARE):
        return None
    return None if words.look_alike("return", cut, whole) else whole


def cut_short(runs: pd.DataFrame) -> float:
    """The share of episodes that the step limit cuts off although the policy could end them.

    It is 0 if that is below 1%, or unknown.
    """
    share = float((runs["unfinished"] - runs["looping"].fillna(0)).mean())
    return share if share >= RARE else 0.0
