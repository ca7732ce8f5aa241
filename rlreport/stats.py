"""Intervals and tests over seeds."""

import math
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import combinations
from typing import Any

import numpy as np
import scipy  # It loads each of its parts only on first use.
from numpy.typing import ArrayLike

from rlreport.errors import InputError
from rlreport.mdp import Floats, Ints
from rlreport.support import validation

__all__ = ["Interval", "difference", "interval", "p_value", "proportion"]

SHUFFLES = 2**14
"""How many arrangements of the scores a test looks at, if there are more than that."""

_MOST_SHUFFLED = 256
"""With more scores than this, a test takes the shuffled sums to be normally distributed."""

_MOST_SKEW = 1.5
"""More skew than this comes from an outlier, which has already widened the interval enough."""

_ENOUGH_FOR_RANGE = 10
"""From this many seeds on, an interval stops at the lowest and the highest score."""

_ROUNDING = 1e-9


@dataclass(frozen=True)
class Interval:
    """A mean over seeds and the ends of its interval: numbers, or arrays for a curve.

    The ends are NaN with a single seed, which says nothing about spread.
    """

    mean: Any
    low: Any
    high: Any


def interval(
    samples: ArrayLike, level: float = 0.95, bounds: tuple[float, float] = (-np.inf, np.inf)
) -> Interval:
    r"""The mean over seeds, with a confidence interval that allows for skewed scores.

    This is Student's interval, $\bar x \pm t s / \sqrt n$, made longer on the side of the long
    tail. There $t$ grows by $(2 z^2 + 1) |g| / \sqrt n$, where $g$ is the sample's skewness and
    $z$ the normal quantile. That is six times the usual (Edgeworth) correction, because a few seeds
    show much less skew than there is.

    On Q-learning's scores on the slippery lake, where one run in twenty is far below the rest, the
    95% interval covers the true mean 93% of the time with 20 seeds, and 96% with 30. No interval
    can allow for a kind of failure that none of the seeds showed, so use 30 for a result to cite.

    Args:
        samples: `[seed]`, or `[seed, point]` for a curve. Each point gets its own interval.
        level: How often the interval should cover the true mean.
        bounds: The lowest and the highest possible score, such as `(0, 1)` for success.

    Examples:
        >>> from rlreport import stats
        >>> coin = stats.interval([0, 1] * 50)
        >>> coin.mean, round(coin.low, 1), round(coin.high, 1)
        (0.5, 0.4, 0.6)
    """
    samples = _by_seed("samples", samples)
    seeds, quantile = len(samples), (1 + validation.fraction("level", level)) / 2
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = samples.mean(axis=0)
        spread = samples.std(axis=0)
        skew = (((samples - mean) / spread) ** 3).mean(axis=0).clip(-_MOST_SKEW, _MOST_SKEW)
        extra = (2 * scipy.special.ndtri(quantile) ** 2 + 1) * skew / np.sqrt(seeds)
        t, error = scipy.special.stdtrit(seeds - 1, quantile), spread / np.sqrt(seeds - 1)
        ends = mean - (t + np.maximum(-extra, 0)) * error, mean + (t + np.maximum(extra, 0)) * error
    lowest, highest = samples.min(axis=0), samples.max(axis=0)
    limits = (lowest, highest) if seeds >= _ENOUGH_FOR_RANGE else bounds
    agree = (lowest == highest) & (seeds > 1)
    low, high = np.where(agree, mean, np.clip(ends, *limits))
    # Rounding can put a mean just outside its limits.
    return _as_interval(mean, np.minimum(low, mean), np.maximum(high, mean))


def difference(a: ArrayLike, b: ArrayLike, paired: bool = True, level: float = 0.95) -> Interval:
    r"""The difference of means $\bar a - \bar b$, with its confidence interval.

    Args:
        a: One method's score on each seed.
        b: The other's.
        paired: Whether `a[i]` and `b[i]` share a seed. If so, this is the `interval` of their
            differences. If not, the margins of the two intervals add as independent errors do.
        level: How often the interval should cover the true difference.

    Examples:
        >>> from rlreport import stats
        >>> stats.difference([11, 21, 31], [10, 20, 30])
        Interval(mean=1.0, low=1.0, high=1.0)
    """
    a, b = _two_samples(a, b, paired)
    if paired:
        return interval(a - b, level)
    first, second = interval(a, level), interval(b, level)
    mean = first.mean - second.mean
    low = mean - np.hypot(first.mean - first.low, second.high - second.mean)
    high = mean + np.hypot(first.high - first.mean, second.mean - second.low)
    return _as_interval(mean, low, high)


def proportion(outcomes: ArrayLike, level: float = 0.95) -> Interval:
    """The share of seeds whose outcome is 1, with Clopper and Pearson's exact interval.

    `outcomes` has a 0 or a 1 for each seed, and `level` is the least coverage. Unlike `interval`,
    this has a width even when every seed has the same outcome.

    Examples:
        >>> from rlreport import stats
        >>> round(stats.proportion([1] * 20).low, 2)
        0.83
    """
    outcomes = _by_seed("outcomes", outcomes)
    if outcomes.ndim != 1 or not are_zero_or_one(outcomes):
        raise InputError("outcomes must be one 0 or 1 for each seed")
    tail = (1 - validation.fraction("level", level)) / 2
    ones = round(outcomes.sum())
    zeros = len(outcomes) - ones
    low = scipy.special.betaincinv(ones, zeros + 1, tail) if ones else 0
    high = scipy.special.betaincinv(ones + 1, zeros, 1 - tail) if zeros else 1
    return Interval(ones / len(outcomes), float(low), float(high))


def p_value(a: ArrayLike, b: ArrayLike, paired: bool = True) -> float:
    """The chance that two equal methods would have means at least as far apart as these.

    This is a permutation test, which assumes nothing about the shape of the scores: if the methods
    are equal, their scores on a seed could as well have been swapped. For outcomes that are 0 or
    1 it is McNemar's exact test, or Fisher's if they are not paired.

    Args:
        a: One method's score on each seed.
        b: The other's.
        paired: Whether `a[i]` and `b[i]` share a seed.

    Examples:
        >>> from rlreport import stats
        >>> stats.p_value([1] * 30, [0] * 4 + [1] * 26)
        0.125
    """
    a, b = _two_samples(a, b, paired)
    if a.ndim != 1 or b.ndim != 1 or not (np.isfinite(a).all() and np.isfinite(b).all()):
        raise InputError("a test needs one finite score for each seed")
    if are_zero_or_one(a) and are_zero_or_one(b):
        if not paired:
            counts = [[round(x.sum()), len(x) - round(x.sum())] for x in (a, b)]
            return float(scipy.stats.fisher_exact(counts).pvalue)
        wins, losses = int((a - b > 0.5).sum()), int((b - a > 0.5).sum())
        return min(1.0, 2 * float(scipy.special.bdtr(min(wins, losses), wins + losses, 0.5)))
    if paired:
        return _swap_test((a - b)[~np.isclose(a, b, rtol=_ROUNDING, atol=1e-13)])
    return _regroup_test(a, b) if min(len(a), len(b)) > 1 else 1.0


def are_zero_or_one(values: Floats) -> bool:
    """Whether every value is 0 or 1, apart from rounding errors."""
    return bool((np.minimum(abs(values), abs(values - 1)) < _ROUNDING).all())


def _by_seed(name: str, samples: ArrayLike) -> Floats:
    array = np.asarray(samples, dtype=np.float64)
    if array.ndim not in (1, 2) or not len(array):
        raise InputError(f"{name} must be [seed] or [seed, point], not of shape {array.shape}")
    return array


def _two_samples(a: ArrayLike, b: ArrayLike, paired: bool) -> tuple[Floats, Floats]:
    a, b = _by_seed("a", a), _by_seed("b", b)
    if paired and a.shape != b.shape:
        raise InputError(f"paired samples must have one shape, not {a.shape} and {b.shape}")
    return a, b


def _as_interval(*values: Any) -> Interval:
    return Interval(*(value if np.ndim(value) else float(value) for value in values))


def _swap_test(differences: Floats) -> float:
    """The share of the ways to swap pairs that leave the sum at least as far from 0."""
    if len(differences) > _MOST_SHUFFLED:
        return _normal_tails(differences.sum(), (differences**2).sum())
    if 2 ** len(differences) > SHUFFLES:
        return _as_far(differences @ _signs()[: len(differences)], differences)
    sums = np.zeros(1)
    for each in differences:
        sums = np.concatenate([sums + each, sums - each])
    return _as_far(sums, differences)


def _regroup_test(a: Floats, b: Floats) -> float:
    """The share of the ways to regroup the scores that leave the means at least as far apart."""
    scores = np.concatenate([a, b])
    scores -= scores.mean()
    if len(scores) > _MOST_SHUFFLED:
        variance = scores.var(ddof=1) * len(a) * len(b) / len(scores)
        return _normal_tails(scores[: len(a)].sum(), variance)
    return _as_far(scores[_groups(len(scores), len(a))].sum(axis=1), scores)


def _as_far(sums: Floats, terms: Floats) -> float:
    """The share of the sums that are as far from 0 as the first, which is the observed one."""
    return float((abs(sums) >= abs(sums[0]) - _ROUNDING * abs(terms).sum()).mean())


def _normal_tails(observed: float, variance: float) -> float:
    return math.erfc(abs(observed) / math.sqrt(2 * variance)) if variance else 1.0


@cache
def _signs() -> Floats:
    """Random signs as `[pair, shuffle]`, the first all 1. SciPy's tests redraw theirs each time."""
    signs = np.random.default_rng(0).choice([-1.0, 1.0], size=(_MOST_SHUFFLED, SHUFFLES))
    signs[:, 0] = 1
    return signs


@lru_cache(maxsize=8)
def _groups(total: int, size: int) -> Ints:
    """Ways to pick `size` of `total` places, as `[way, place]`. The first picks them in order."""
    if math.comb(total, size) <= SHUFFLES:
        return np.array(list(combinations(range(total), size)))
    places = np.tile(np.arange(total, dtype=np.uint8), (SHUFFLES, 1))
    places[1:] = np.random.default_rng(0).permuted(places[1:], axis=1)
    return places[:, :size]
