"""Look for a difference between a model and the environment that it claims to describe.

One impossible outcome is proof of a difference, so the audit goes where such outcomes hide: every
pair that it can reach, the longest episodes, and the extremes of the random draws. Probabilities
can only be tested, and the pairs that look worst are played again and again.
"""

import math
import random
from collections.abc import Iterable
from dataclasses import replace
from functools import partial, reduce
from typing import Any

import numpy as np

from rlreport.envs.gym import known
from rlreport.envs.gym.comparison import RESET, Comparison
from rlreport.envs.gym.spaces import Finite, layers
from rlreport.errors import ModelUnavailableError
from rlreport.mdp import MDP, Bools, Floats
from rlreport.mdp.draws import Draws

STEPS = 10_000
"""The unit of effort. An audit of a small table takes up to eight of them."""

_RNG = np.random.Generator | np.random.RandomState | random.Random


def audited(env: Any, finite: Finite, mdp: MDP) -> MDP:
    """The model with the step limit and the action masks that the environment showed.

    Raises:
        ModelUnavailableError: At the first difference between the two.
    """
    comparison, navigator = Comparison(env, finite, mdp), _Navigator(mdp)
    pairs = np.flatnonzero(mdp.reachable[:, None] & mdp.available).tolist()
    navigator.visit(comparison, pairs, 1, min(STEPS + 20 * len(pairs), 20 * STEPS))
    if comparison.restrictions:
        return audited(env, finite, _masked(comparison))
    draws = Draws()
    if known.keeps_state_in_s(env.unwrapped) and mdp.layout is not None:
        missed = [pair for pair in pairs if not comparison.tries[pair]]
        _try_directly(comparison, missed[:: 1 + len(missed) // (2 * STEPS)])
    for _ in range(np.clip(50 * np.count_nonzero(mdp.start), STEPS // 2, 2 * STEPS)):
        comparison.reset()
    navigator.keep_going(comparison, STEPS)
    navigator.visit(comparison, pairs, 1 + 2 * STEPS // len(pairs), 2 * STEPS)
    comparison.check_frequencies()

    suspects = [
        pair for pair in comparison.tries if pair != RESET and len(comparison.outcomes(pair)) > 1
    ]
    for _ in range(3 if suspects else 0):
        suspects = sorted(suspects, key=comparison.mismatch, reverse=True)[: 1 + len(suspects) // 8]
        navigator.visit(comparison, suspects, 1 + STEPS // len(suspects), STEPS)
        comparison.check_frequencies()

    # Extreme draws spoil frequencies, so they come last.
    used = [generator for generator in draws.used() if generator is not navigator.rng]
    comparison.play = partial(_extreme_step, env, draws, used)
    try:
        with draws.watching():
            navigator.visit(comparison, pairs, min(1 + STEPS // len(pairs), 200), STEPS)
    finally:
        draws.undo()
    if comparison.restrictions:
        mdp = _masked(comparison)
    return replace(mdp, max_steps=comparison.cut_at or finite.max_steps)


def _extreme_step(env: Any, draws: Draws, used: list[Any], action: Any) -> Any:
    """Take a step with extreme draws, from the generators `used` and any that `reset` has made."""
    held = (value for layer in layers(env) for value in vars(layer).values())
    own = [getattr(value, "_bit_generator", value) for value in held if isinstance(value, _RNG)]
    is_followed, draws.unseeded = draws.make_extreme(dict.fromkeys(used + own)), 0
    result = env.step(action)
    if draws.unseeded or not is_followed:
        raise ModelUnavailableError(
            "`step` draws from a generator that cannot be followed, so a rare event could be "
            "missing from the table; draw from self.np_random"
        )
    return result


def _masked(comparison: Comparison) -> MDP:
    """The model without the actions that masks forbid, if every mask that matters was seen."""
    mdp = comparison.mdp.restricted(comparison.allowed)
    if unseen := set(np.flatnonzero(mdp.reachable).tolist()) - comparison.masks.keys():
        raise ModelUnavailableError(
            f"its action mask forbids actions that the table lists, and play never reached state "
            f"{min(unseen)} to see the mask there; leave such actions out of the table"
        )
    return mdp


def _try_directly(comparison: Comparison, pairs: list[int]) -> None:
    """Try pairs that no walk reached. Gymnasium's own tasks keep their whole state in `s`."""
    for pair in pairs:
        if comparison.state is None:
            comparison.reset()
        comparison.env.unwrapped.s = pair // comparison.mdp.n_actions
        comparison.step(pair)


class _Navigator:
    """Steers an environment by its table, through `reset` and `step` alone."""

    def __init__(self, mdp: MDP) -> None:
        from scipy import sparse

        self.mdp, self.rng = mdp, random.Random(0)
        self.onward = sparse.csr_array(
            (mdp.probability * ~mdp.ended, mdp.successor, mdp.offsets),
            shape=(mdp.n_states * mdp.n_actions, mdp.n_states),
            copy=True,
        )
        self.onward.sum_duplicates()
        self.onward.eliminate_zeros()
        self._back, self._restrictions = self._edges_back(mdp.available), 0

    def _edges_back(self, allowed: Bools) -> Any:
        """An edge leads back from each successor, and is the longer the less likely it is."""
        onward, n_actions = self.onward.multiply(allowed.reshape(-1, 1)).tocsr(), allowed.shape[1]
        onward.eliminate_zeros()
        by_action = [onward[action::n_actions] for action in range(n_actions)]
        back = reduce(lambda first, second: first.maximum(second), by_action).T.tocsr()
        back.data = 0.1 - np.log(back.data)
        return back

    def visit(self, comparison: Comparison, pairs: Iterable[int], times: int, steps: int) -> None:
        """Play each pair `times` more, or stop after `steps` steps and resets."""
        from scipy.sparse import csgraph

        n_actions = self.mdp.n_actions
        to_play: dict[int, list[int]] = {}
        for pair in pairs:
            to_play.setdefault(pair // n_actions, []).extend([pair] * times)
        for queue in to_play.values():
            self.rng.shuffle(queue)
        distance, replan_at = np.zeros(self.mdp.n_states), 0
        route: dict[int, int] = {}
        for step in range(steps):
            if not to_play:
                break
            if (state := comparison.state) is None:
                comparison.reset()
                continue
            if state in to_play:
                if comparison.allowed.flat[pair := to_play[state].pop()]:
                    comparison.step(pair)
                if not to_play[state]:
                    del to_play[state]
                continue
            is_stale = self._restrictions != comparison.restrictions
            if (distance[state] == 0 or is_stale) and step >= replan_at:
                if is_stale:
                    self._back = self._edges_back(comparison.allowed)
                    self._restrictions = comparison.restrictions
                distance = csgraph.dijkstra(self._back, indices=list(to_play), min_only=True)
                route.clear()
                replan_at = step + self._back.nnz // 200  # Planning must not outweigh playing.
            if np.isinf(distance[state]):
                comparison.state = None
            elif distance[state] == 0:  # The plan has run out, and the next is not due yet.
                comparison.step(self.rng.choice(comparison.allowed_pairs(state)))
            else:
                if state not in route:
                    route[state] = self._towards(comparison, state, distance)
                comparison.step(route[state])

    def keep_going(self, comparison: Comparison, steps: int) -> None:
        """Keep episodes going for as long as they can, with runs of the same action."""
        lasting = np.ones(self.mdp.n_states)
        for _ in range(50):
            survival = (self.onward @ lasting).reshape(-1, self.mdp.n_actions)
            lasting = survival.max(axis=1)
        safest, action = survival >= 0.999 * lasting[:, None], 0
        for _ in range(steps):
            state = comparison.reset() if comparison.state is None else comparison.state
            allowed = comparison.allowed[state]
            if not (safest[state, action] and allowed[action]) or self.rng.random() < 0.2:
                choices = (safest[state] & allowed).nonzero()[0].tolist()
                action = self.rng.choice(choices or allowed.nonzero()[0].tolist())
            comparison.step(state * self.mdp.n_actions + action)

    def _towards(self, comparison: Comparison, state: int, distance: Floats) -> int:
        """The pair that brings a wanted state nearest."""

        def progress(pair: int) -> float:
            return sum(
                outcome.probability * math.exp(distance[state] - distance[outcome.successor])
                for outcome in comparison.outcomes(pair)
                if not outcome.ended
            )

        return max(comparison.allowed_pairs(state), key=progress)
