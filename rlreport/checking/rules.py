"""Work out the update rule and its settings from the changes to a table.

Each change is an equation, `new - old = alpha * (reward + gamma * ahead - old)`. Two of them give
gamma, and then each gives its own alpha. A free alpha would explain any change, so the alphas must
be constant, or fall with time or with the count of visits.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rlreport.checking.experience import Experience, count_so_far
from rlreport.mdp import Bools, Floats, Ints

ONE_STEP = ("best", "taken", "mean", "state")
"""What follows the reward in Q-learning, SARSA, Expected SARSA and TD(0)."""

VISITS = ("first", "every", "last")
"""The visits in an episode whose returns Monte Carlo uses. The last is a mistake."""

FEWEST_EQUATIONS = 10


@dataclass(frozen=True, eq=False)
class Rule:
    """An update with its settings.

    Attributes:
        update: One of `ONE_STEP` or of `VISITS`.
        schedule: What alpha depends on: `nothing`, `time` or `visits`; or `mean` for a sample mean.
        alphas: The least and the most that alpha can be at each step.
        epsilon: For Expected SARSA, the chance at each step of a draw from all the actions.
        reading: Which of the experience's `rewards` it uses.
        backwards: The order of the updates that are made together after an episode.
    """

    update: str
    gamma: float
    schedule: str = "nothing"
    alphas: tuple[Any, Any] = (1.0, 1.0)
    epsilon: Any = 0.0
    reading: int = 0
    backwards: bool = False

    @property
    def first_alpha(self) -> float:
        """The step size at the start."""
        return float(np.max(self.alphas[0]))


@dataclass(frozen=True, eq=False)
class Replay:
    """What a rule gives at each step, beside what the table did.

    Attributes:
        expected: The entry's new value by the rule. It is NaN where that cannot be known.
        ahead: The estimate of what follows a one-step update. It is 0 after an end.
        wrong: Whether the table's new value is none that the rule allows.
        inside: Whether the step is one that shows the rule itself, away from any end or cut.
        bootstrapped: Whether the new value includes the next state's, and would differ without it.
        stopped: Whether the new value is from the reward alone, and would differ otherwise.
    """

    rule: Rule
    old: Floats
    new: Floats
    expected: Floats
    ahead: Floats
    wrong: Bools
    inside: Bools
    bootstrapped: Bools
    stopped: Bools

    @property
    def share(self) -> float:
        """The share of the steps inside an episode that the rule explains."""
        if self.inside.sum() < FEWEST_EQUATIONS:
            return 0.0
        return float(1 - self.wrong[self.inside].mean())


class _Equations(NamedTuple):
    """For each step, the terms of `new - old = alpha * (reward + gamma * ahead - old)`."""

    old: Floats
    new: Floats
    reward: Floats
    ahead: Floats
    usable: Bools


def fit(experience: Experience, gammas: list[float]) -> list[Replay]:
    """The replay of each update with the settings that explain the most, the best first.

    `gammas` are values worth trying, besides those that the equations give.
    """
    after_episodes = np.array_equal(experience.due, experience.episode_ends)
    updates = [
        *(VISITS if after_episodes else ()),
        *(ONE_STEP[:3] if experience.is_q else ["state"]),
    ]
    found: list[Replay] = []
    for update in updates:
        exact = next((replay.rule for replay in found if replay.share == 1), None)
        if exact and (exact.update in VISITS) != (update in VISITS):
            break
        rules = _rules(experience, update, gammas, after_episodes)
        if exact:  # Only see whether the steps can tell the two apart.
            rules = iter([replace(exact, update=update)] if update != "mean" else [])
        best = None
        for rule in rules:
            tried = replay(experience, rule)
            if best is None or _merit(tried) > _merit(best):
                best = tried
            if tried.share == 1 and not (tried.wrong.any() and len(experience.rewards) > 1):
                break
        found += [best] if best else []
    return sorted(found, key=lambda replay: -replay.share)


def replay(experience: Experience, rule: Rule) -> Replay:
    """Hold each change against a rule, starting from the values that the table really had."""
    return (_replay_returns if rule.update in VISITS else _replay_steps)(experience, rule)


def returns(experience: Experience, rule: Rule) -> Floats:
    """The discounted return from each step to the end of its episode."""
    G, found = 0.0, []
    rewards = experience.rewards[rule.reading]
    for reward, last in zip(rewards[::-1].tolist(), experience.last[::-1].tolist(), strict=True):
        G = reward if last else reward + rule.gamma * G
        found.append(G)
    return np.array(found[::-1])


@lru_cache(maxsize=8)
def counted(experience: Experience, visits: str) -> Bools:
    """Whether each step's return is used."""
    if visits == "every":
        return np.ones(len(experience.steps), bool)
    pairs = _pairs(experience, experience.episode_ends)
    return count_so_far(pairs) == 1 if visits == "first" else count_so_far(pairs[::-1])[::-1] == 1


def _merit(replay: Replay) -> tuple[float, int]:
    return replay.share, -int(replay.wrong.sum())


def _rules(
    experience: Experience, update: str, gammas: list[float], after_episodes: bool
) -> Iterator[Rule]:
    """Each rule worth trying, the simplest first."""
    orders = (False, True) if after_episodes and update not in ("first", "last") else (False,)
    weights = counted(experience, update) if update in VISITS else np.ones_like(experience.last)
    clocks = [("nothing", np.zeros_like(experience.times)), ("time", experience.times)]
    for visited in [experience.entries, experience.rows[:, 0]][: 1 + (update in ONE_STEP[:3])]:
        clocks.append(("visits", count_so_far(np.where(weights, visited, -1))))
    for reading in range(len(experience.rewards)):
        for schedule, clock in clocks:
            for backwards in orders:
                rule = Rule(update, 1.0, schedule, reading=reading, backwards=backwards)
                for epsilon in _epsilons(experience, rule, clock) if update == "mean" else [0.0]:
                    yield from _solve(experience, replace(rule, epsilon=epsilon), clock, gammas)


def _solve(experience: Experience, rule: Rule, clock: Ints, gammas: list[float]) -> Iterator[Rule]:
    """The rule with each likely gamma, and the alphas that follow from it."""
    equations = _equations(experience, rule)
    old, new, reward, ahead, usable = equations
    solved = _solve_neighbours([reward - old, ahead], new - old, usable, clock)
    likely = [*_roundings(solved[1] / solved[0]), *gammas] if solved is not None else gammas
    for gamma in dict.fromkeys(gamma for gamma in likely if 0 < gamma <= 1):
        rule = replace(rule, gamma=gamma)
        target = reward + gamma * ahead
        if rule.update in VISITS:
            if rule.schedule == "visits":
                yield replace(rule, schedule="mean")
            target, usable = returns(experience, rule), _visited_once(experience)
        with np.errstate(all="ignore"):
            alphas = (new - old) / (target - old)
            clear = usable & (abs(target - old) > 1e-4 * (abs(target) + abs(old)))
        if (bounds := _falling(alphas, clear, clock)) and 0 < bounds[1].min() <= bounds[
            0
        ].max() < 1.001:
            yield replace(rule, alphas=bounds)


def _epsilons(experience: Experience, rule: Rule, clock: Ints) -> Iterator[Any]:
    """Each likely epsilon of Expected SARSA: from the equations, and from the code's variables."""
    old, new, reward, best, usable = _equations(experience, replace(rule, update="best"))
    gap = _equations(experience, replace(rule, epsilon=1.0)).ahead - best
    solved = _solve_neighbours([reward - old, best, gap], new - old, usable, clock)
    if solved is not None and (constant := solved[2] / solved[1]) > 1e-4:
        yield from _roundings(constant)[:1]
        alpha, gamma = round(solved[0], 4), round(solved[1] / solved[0], 4)
        with np.errstate(all="ignore"):
            implied = ((new - old) / alpha + old - reward - gamma * best) / (gamma * gap)
        if rule.schedule == "nothing" and (
            bounds := _falling(implied, usable & (gap < -1e-3), experience.times)
        ):
            yield np.where(experience.last, bounds[1], bounds[0])
    n = experience.rows.shape[1]
    for _, values in experience.epsilons:
        if values.max() > 1e-4:
            yield from (values, values * n / (n - 1))


def _roundings(value: float) -> list[float]:
    return [round(float(value), digits) for digits in (6, 3, 2)]


def _solve_neighbours(terms: list[Floats], totals: Floats, usable: Bools, clock: Ints) -> Any:
    """The median solution of `sum(x[i] * terms[i]) = total`, for equations close on the clock."""
    rows = np.column_stack([*terms, totals])
    chosen = np.flatnonzero(usable & np.isfinite(rows).all(axis=1))
    n = len(terms)
    chosen = chosen[np.argsort(clock[chosen], kind="stable")][: len(chosen) // n * n]
    systems = rows[chosen].reshape(-1, n, n + 1)
    with np.errstate(all="ignore"):
        scale = np.linalg.norm(systems[..., :n], axis=1).prod(axis=1)
        systems = systems[abs(np.linalg.det(systems[..., :n])) > 1e-2 * scale]
        if not len(systems):
            return None
        solutions = np.linalg.solve(systems[..., :n], systems[..., n:])[..., 0]
        # Their ratios to the first are steady even while the first, which is alpha, falls.
        first = np.median(solutions[:, 0])
        solved = first * np.median(solutions / solutions[:, :1], axis=0)
    return solved if np.isfinite(solved).all() and solved[:2].all() else None


def _falling(values: Floats, usable: Bools, clock: Ints) -> tuple[Floats, Floats] | None:
    """Bounds at each step on a function of the clock that never rises, and fits most `values`."""
    usable = usable & np.isfinite(values)
    if usable.sum() < 3:
        return None
    order = np.lexsort((values[usable], clock[usable]))
    ticks, starts, counts = np.unique(clock[usable][order], return_index=True, return_counts=True)
    medians = values[usable][order][starts + counts // 2]
    smooth = np.sort(sliding_window_view(np.pad(medians, 2, "edge"), 5), axis=1)[:, 2]
    levels = np.minimum.accumulate(smooth)
    levels = np.concatenate([[max(levels[0], 1)], levels, [0]])
    low = levels[np.searchsorted(ticks, clock, side="left") + 1]
    return low, levels[np.searchsorted(ticks, clock, side="right")]


def _pairs(experience: Experience, times: Ints) -> Ints:
    """One number for each step's entry together with a time."""
    return times * (len(experience.history.values) + 1) + experience.entries


def _visited_once(experience: Experience) -> Bools:
    return counted(experience, "first") & counted(experience, "last")


def _equations(experience: Experience, rule: Rule) -> _Equations:
    """The equations of a one-step update, or for Monte Carlo those of each last two steps."""
    reward, last = experience.rewards[rule.reading], experience.last
    if rule.update in VISITS:
        at, entries = experience.history.at, experience.entries
        old, new = at(entries, experience.times), at(entries, experience.episode_ends)
        usable = _visited_once(experience) & (last | np.roll(last, -1))
        return _Equations(old, new, reward, np.where(last, 0, np.roll(reward, -1)), usable)

    old, new, row = _values_seen(experience, rule.backwards)
    if rule.update == "taken":
        columns = np.roll(experience.columns, -1)
        ahead = np.where(last, row.max(axis=1), row[np.arange(len(row)), columns])
    else:
        ahead = row.max(axis=1)
    if rule.update == "mean":
        ahead = (1 - rule.epsilon) * ahead + rule.epsilon * row.mean(axis=1)
    ended, cut, _, _ = _flags(experience)
    return _Equations(old, new, reward, ahead, ~(last | ended | cut))


@lru_cache(maxsize=4)
def _flags(experience: Experience) -> list[Bools]:
    return [experience.each(name) for name in ("ended", "cut", "early", "one_flag")]


@lru_cache(maxsize=4)
def _values_seen(experience: Experience, backwards: bool) -> tuple[Floats, Floats, Floats]:
    """For each step's update: the entry before and after it, and the next state's row.

    Where several updates are made between two looks, a value that only one of them saw is NaN.
    """
    at, entries, due = experience.history.at, experience.entries, experience.due
    old, new = at(entries, due - 1), at(entries, due)
    row = at(experience.next_rows, due[:, None] - 1)
    writers = defaultdict(list)
    together = np.flatnonzero(np.bincount(due)[due] > 1).tolist()
    for t in together:
        writers[due[t], entries[t]].append(t)
    for t in together:
        if len(writers[due[t], entries[t]]) > 1:
            old[t] = np.nan
        for column, entry in enumerate(experience.next_rows[t]):
            others = writers.get((due[t], entry), [])
            if earlier := [other for other in others if (other > t if backwards else other < t)]:
                row[t, column] = new[earlier[0]] if earlier == others else np.nan
    return old, np.where(due <= experience.history.until, new, np.nan), row


def _allows(rule: Rule, old: Floats, new: Floats, target: Floats) -> Bools:
    """Whether an alpha within the rule's bounds takes `old` to `new`, even in 32-bit floats."""
    ends = [old + alpha * (target - old) for alpha in rule.alphas]
    margin = 1e-6 * (abs(old) + abs(new)) + 2e-5 * rule.alphas[1] * (abs(target) + abs(old))
    return (np.minimum(*ends) - margin <= new) & (new <= np.maximum(*ends) + margin)  # type: ignore[no-any-return]


def _alpha(rule: Rule) -> Any:
    return np.where(rule.alphas[0] > 0, *rule.alphas)


@np.errstate(all="ignore")
def _replay_steps(experience: Experience, rule: Rule) -> Replay:
    old, new, reward, ahead, inside = _equations(experience, rule)
    ended, cut, early, one_flag = _flags(experience)
    stops = _allows(rule, old, new, reward)
    goes_on = _allows(rule, old, new, reward + rule.gamma * ahead)
    row = _values_seen(experience, rule.backwards)[2]
    if rule.update == "taken":  # After the last step, the next action is never seen.
        for value in row.T:
            goes_on |= experience.last & _allows(rule, old, new, reward + rule.gamma * value)
        ahead = np.where(experience.last & np.isnan(row).any(axis=1), np.nan, ahead)
    unknown = np.isnan(ahead)

    # The one flag of the longest episodes may be for a step limit inside the user's own task.
    lengths = count_so_far(experience.episodes)
    at_limit = one_flag & (lengths == lengths.max()) & (lengths.max() >= 10)
    true_end = ended & ~early & experience.last & ~at_limit
    true_cut = cut & ~one_flag
    unchanged = (new == old) & ~ended
    right = np.select(
        [inside, true_end, true_cut],
        [goes_on | unknown, stops, goes_on | unknown | unchanged],
        goes_on | unknown | stops | unchanged | (early & true_end.any()),
    )
    known = np.isfinite(old) & ~np.isnan(new)
    ahead = np.where(ended, 0, ahead)
    expected = old + _alpha(rule) * (reward + rule.gamma * ahead - old)
    inside = inside & known & ~unknown & ((new != old) | ~right)
    return Replay(
        rule, old, new, expected, ahead, known & ~right, inside, goes_on & ~stops, stops & ~goes_on
    )


@np.errstate(all="ignore")
def _replay_returns(experience: Experience, rule: Rule) -> Replay:
    """Each entry is compared once for each episode, at the last of its visits that count."""
    history, entries = experience.history, experience.entries
    change_times = np.append(np.unique(history.changes[0]), history.until + 1)
    due = change_times[
        np.searchsorted(change_times, experience.episode_ends).clip(max=len(change_times) - 1)
    ]
    old, new = history.at(entries, experience.times), history.at(entries, due)
    G, alphas = returns(experience, rule), np.broadcast_to(_alpha(rule), len(old))
    steps = np.flatnonzero(
        counted(experience, rule.update) & (entries >= 0) & (due <= history.until)
    )

    expected = np.full(len(old), np.nan)
    latest: dict[tuple[int, int], int] = {}
    sums: dict[int, tuple[float, int]] = {}
    for t in (steps[::-1] if rule.backwards and rule.schedule != "mean" else steps).tolist():
        before = latest.get((due[t], entries[t]))
        if rule.schedule == "mean":
            total, count = sums.get(entries[t], (0.0, 0))
            sums[entries[t]] = total + G[t], count + 1
            expected[t] = (total + G[t]) / (count + 1)
        else:
            value = old[t] if before is None else expected[before]
            expected[t] = value + alphas[t] * (G[t] - value)
        latest[due[t], entries[t]] = t

    compared = np.zeros(len(old), bool)
    compared[list(latest.values())] = True
    right = abs(new - expected) <= 2e-5 * (abs(expected) + alphas * abs(G))
    if rule.schedule != "mean":
        once = _visited_once(experience) | (rule.update != "every")
        right |= once & _allows(rule, old, new, G)
        compared &= once | np.isclose(*rule.alphas, rtol=1e-6)
    compared &= np.isfinite(expected)
    never = np.zeros(len(old), bool)
    return Replay(rule, old, new, expected, G, compared & ~right, compared, never, never)
