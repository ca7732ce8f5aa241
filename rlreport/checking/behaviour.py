"""Test whether the actions that a learner took came from the policy that it should follow."""

import math
from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from rlreport.checking.experience import Experience
from rlreport.checking.wording import number
from rlreport.mdp import Bools, Floats
from rlreport.support.formatting import share
from rlreport.usercode.names import role

UNLIKELY = 1e-8
"""A count is rejected if right code would give one as far out less often than this."""


class Behaviour(NamedTuple):
    """How a learner chose its actions.

    Attributes:
        summary: Such as `ε = 0.1`.
        fault: What is wrong, with the frequency that shows it.
        note: What is unusual but allowed.
        doubt: Why too little was seen to tell.
    """

    summary: str = ""
    fault: str = ""
    note: str = ""
    doubt: str = ""


class _Choices:
    """The steps at which one action was clearly the greedy one, and whether it was taken."""

    def __init__(self, experience: Experience, among: Bools) -> None:
        at, rows, times = experience.history.at, experience.rows, experience.times[:, None]
        # An action may be chosen before or after the update for the step that led to it.
        now, before = at(rows, times), at(rows, np.maximum(times - 1, 0))
        clear = among & (now.argmax(axis=1) == before.argmax(axis=1)) & (experience.columns >= 0)
        clear &= (now != at(rows, times * 0)).any(axis=1)  # A first policy may be any.
        for values in (np.sort(now), np.sort(before)):
            clear &= values[:, -1] - values[:, -2] > 1e-4 * abs(values[:, -1]) + 1e-7
        self.steps = np.flatnonzero(clear)
        self.greedy, self.taken = now.argmax(axis=1)[clear], experience.columns[clear]
        self.strayed = self.greedy != self.taken
        self.n, self.n_actions = len(self.steps), rows.shape[1]
        self.at_random = 1 - 1 / self.n_actions

    def fit(self, chances: Any) -> bool:
        """Whether it left the greedy action with these chances, early on and overall."""
        chances = np.broadcast_to(chances, self.n) if np.ndim(chances) == 0 else chances[self.steps]
        parts = [slice(self.n // 16), slice(self.n // 4), slice(self.n // 2, None), slice(None)]
        return all(_is_likely(self.strayed[part], chances[part]) for part in parts)

    def fit_epsilon(self, epsilon: Any) -> bool:
        """Whether they fit an epsilon that draws from all the actions, or only from the others."""
        return self.fit(epsilon * self.at_random) or self.fit(epsilon)

    def is_falling(self) -> bool:
        """Whether it explored clearly more often at the start than overall."""
        overall = self.strayed.mean()
        starts = [self.strayed[: self.n // part] for part in (2, 8, 32, 128) if self.n >= part]
        return any(s.mean() > overall and not _is_likely(s, overall, 1e-3) for s in starts)

    def unevenness(self) -> str:
        """How often it explored each action, if that was not uniform."""
        greedy, taken = self.greedy[self.strayed], self.taken[self.strayed]
        actions = range(self.n_actions)
        if all(_is_likely(taken[greedy != a] == a, 1 / (self.n_actions - 1)) for a in actions):
            return ""
        counts = ", ".join(f"action {a} {(taken == a).sum():,} times" for a in actions)
        return f"It does not explore uniformly. In place of the greedy action it took {counts}."

    def describe(self) -> str:
        """The frequency of actions that were not greedy."""
        return (
            f"It took an action that was not greedy in {self.strayed.sum():,} of {self.n:,} steps "
            f"({share(self.strayed.mean())})."
        )

    def against(self, epsilon: Any) -> str:
        """That frequency, and what it should be."""
        mean = float(np.mean(epsilon[self.steps] if np.ndim(epsilon) else epsilon))
        return (
            f"{self.describe()} With {_summary(epsilon)} and {self.n_actions} actions that should "
            f"be {share(mean * self.at_random)} or {share(mean)}."
        )


def epsilon_greedy(experience: Experience, given: float | None, in_target: Any = None) -> Behaviour:
    """Judge the actions of a learner of Q.

    Args:
        experience: Its steps.
        given: The epsilon that the check passed to it, if any.
        in_target: The epsilon that Expected SARSA's target assumes.
    """
    choices = _Choices(experience, np.ones_like(experience.first))
    if choices.n < 20:
        return Behaviour(note="Its values were tied too often to test how it chooses actions.")
    behaviour = _judge(choices, experience, given)
    if behaviour.fault and (later := _Choices(experience, ~experience.first)).n > 100:
        with_starts = _judge(later, experience, given)
        first = _Choices(experience, experience.first)
        if not with_starts.fault and first.n > 100 and first.fit(first.at_random):
            return with_starts._replace(summary=f"{with_starts.summary} after a random start")
    if (
        in_target is not None
        and not behaviour.fault
        and not choices.fit(in_target * choices.at_random)
    ):
        assumed = share(float(np.mean(in_target)) * choices.at_random)
        return Behaviour(fault=f"{choices.describe()} Its target assumes {assumed}.")
    return behaviour


def following(experience: Experience, policy: Floats) -> Behaviour:
    """Judge whether the actions came from `policy[s, a]`."""
    counts = Counter((*step.state, *step.action) for step in experience.steps)
    for (state, action), chance in np.ndenumerate(policy):
        count, visits = counts[state, action], sum(counts[state, a] for a in range(len(policy[0])))
        if not _is_likely(np.arange(visits) < count, chance):
            return Behaviour(
                fault=f"It took action {action} in {count:,} of {visits:,} visits to state "
                f"{state}, but the policy takes it with probability {number(chance)}."
            )
    return Behaviour()


def _judge(choices: _Choices, experience: Experience, given: float | None) -> Behaviour:
    changing = [(name, values) for name, values in experience.epsilons if np.ptp(values) > 0]
    fixed = [(name, values[0]) for name, values in experience.epsilons if np.ptp(values) == 0]
    epsilons: list[tuple[str, Any]] = changing + (fixed if given is None else [("epsilon", given)])
    named = [epsilon for name, epsilon in epsilons if role(name) == "epsilon"]
    is_random = choices.fit(choices.at_random)
    is_greedy = not is_random and choices.strayed.mean() < choices.at_random
    uneven = choices.unevenness()

    for _, epsilon in epsilons:
        if choices.fit_epsilon(epsilon) and (is_greedy or np.max(epsilon) > 0.5 or choices.n < 100):
            if uneven:
                return Behaviour(fault=uneven)
            if not is_greedy and np.min(epsilon) < 1:
                return Behaviour(
                    doubt="It explored too often to show its greedy action. Lower epsilon sooner."
                )
            never = "" if choices.strayed.any() else "It never explored while it was watched."
            return Behaviour(
                _summary(epsilon), note=never if is_greedy else "It never acts greedily."
            )

    if not named:
        return _without_epsilon(choices, is_greedy, is_random, uneven)
    epsilon, frequency = named[0], choices.against(named[0])
    if not choices.strayed.any():
        return Behaviour(fault=f"It never explores. {frequency}")
    if is_random:
        return Behaviour(fault=f"It never acts greedily: its actions are random. {frequency}")
    if choices.fit((1 - epsilon) * choices.at_random) and not uneven:
        if (
            given is None
            and np.min(epsilon) > 0.5
            and np.ravel(epsilon)[-1] >= np.ravel(epsilon)[0]
        ):
            return Behaviour(
                _summary(1 - epsilon), note="Its epsilon is the chance of being greedy."
            )
        inverted = "Known mistake: epsilon is inverted. It explores with chance 1 - epsilon."
        return Behaviour(fault=f"{frequency}\n{inverted}")
    is_below = choices.strayed.mean() < np.max(epsilon)
    if is_greedy and is_below and not uneven and choices.is_falling():
        return Behaviour("ε falling")
    if given is None and is_greedy:  # The variable may belong to another part of the file.
        return Behaviour(doubt=f"{frequency} Pass its epsilon to a function, and check that.")
    return Behaviour(fault=frequency)


def _without_epsilon(choices: _Choices, is_greedy: bool, is_random: bool, uneven: str) -> Behaviour:
    """Judge code that has no variable for epsilon. It may explore in some other way."""
    if is_random:
        return Behaviour("random actions", note="It never acts greedily.")
    if not is_greedy:
        chance = f"Random actions would give {share(choices.at_random)}."
        return Behaviour(fault=f"{choices.describe()} {chance}")
    if not choices.strayed.any():
        return Behaviour("greedy actions", note="It never explored while it was watched.")
    if uneven and len(set(choices.taken[choices.strayed].tolist())) < choices.n_actions:
        return Behaviour(fault=uneven)
    return Behaviour(note=uneven) if uneven else Behaviour(_estimate(choices))


def _summary(epsilon: Any) -> str:
    first, last = np.ravel(epsilon)[[0, -1]]
    if np.ptp(epsilon) == 0:
        return f"ε = {number(first, 3)}"
    return f"ε {'falling' if last < first else 'changing'} from {number(first, 2)}"


def _estimate(choices: _Choices) -> str:
    if choices.is_falling():
        return "exploration falling"
    return f"ε about {number(choices.strayed.mean() / choices.at_random, 1)}"


def _is_likely(events: Bools, chances: Any, level: float = UNLIKELY) -> bool:
    """Whether so many events could come with these chances, by Hoeffding's bound on the tail."""
    if not len(events):
        return True
    seen, chance = float(events.mean()), min(max(float(np.mean(chances)), 1e-12), 1 - 1e-12)
    pairs = (seen, chance), (1 - seen, 1 - chance)
    divergence = sum(p * math.log(p / q) for p, q in pairs if p > 0)
    return len(events) * divergence < -math.log(level)
