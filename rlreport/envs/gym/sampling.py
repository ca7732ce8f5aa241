"""Learn about an environment that has no table, by playing it."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from rlreport.envs.gym.sandbox import borrowed
from rlreport.envs.gym.spaces import Finite
from rlreport.envs.gym.tables import origin_of
from rlreport.errors import InputError
from rlreport.mdp import MDP, Floats
from rlreport.mdp.rules import by_pair
from rlreport.support import validation

MAX_STEPS = 100_000_000
"""The most steps that a model may be estimated from."""

_RESTART_AFTER = 1000
"""The steps after which sampling starts afresh, on a task with no limit of its own."""

_LONGEST_EPISODE = 10_000

_ROUNDS = 9
_EPSILON = 0.1


class _Transition(NamedTuple):
    state: int
    action: int
    successor: int
    ended: bool
    reward: float
    cut: bool
    number: int  # Counted from 1 in each episode.


def sample_model(
    env: gymnasium.Env[Any, Any],
    steps: int,
    seed: int = 0,
    plan: Callable[[MDP], Floats] | None = None,
) -> MDP:
    """An approximate model: the outcomes seen while playing, at their frequencies.

    Plan on it, but score the policy on the environment: scores on the model itself can be far
    out. Nothing is assumed about what was not seen. An action that was never tried in a state is
    not available there, and a step into a state where none was tried is left out.

    Play is random unless `plan` is given. Random play may never go where a good policy goes: it
    drops CartPole's pole long before the cart can run off the track. With `plan`, only the first
    quarter of the steps is random. The rest is nine rounds, each of which plans on the model so
    far and then follows that plan, with a random action one time in ten.

    Args:
        env: An environment with finite spaces. It is left as it was.
        steps: How many steps to sample.
        seed: The seed of the environment and of the actions.
        plan: A function from a model to its action values, `q[s, a]`.

    Examples:
        >>> from rlreport import dp, envs
        >>> pole = envs.cartpole((1, 1, 3, 3))
        >>> envs.sample_model(pole, steps=1000, plan=lambda mdp: dp.solve(mdp, 0.99).q).n_states
        9
    """
    finite = Finite(env)
    steps = validation.at_most("steps", validation.count("steps", steps), MAX_STEPS)
    totals: dict[tuple[int, int, int, bool], list[float]] = {}
    start = np.zeros(finite.n_states)
    planned: dict[int, list[int]] = {}
    rounds = np.linspace(steps // 4, steps, _ROUNDS, endpoint=False).astype(int)
    plan_after = set(rounds.tolist())
    with borrowed(env, seed := validation.count("seed", seed, least=0)):
        moves = walk(env, finite, seed, finite.max_steps or _RESTART_AFTER, planned)
        for taken, step in enumerate(islice(moves, steps), start=1):
            total = totals.setdefault(step[:4], [0, 0.0])
            total[0] += 1
            total[1] += step.reward
            if step.number == 1:
                start[step.state] += 1
            if plan and taken in plan_after and (so_far := _model(totals, start, finite)):
                planned |= _best_actions(plan(so_far), {state for state, *_ in totals})
    if (model := _model(totals, start, finite)) is None:
        raise InputError("too few steps were sampled to estimate a model")
    return replace(model, max_steps=finite.max_steps, origin=origin_of(env))


def step_limit(env: gymnasium.Env[Any, Any]) -> int | None:
    """The step at which an environment truncates its episodes, or `None` if none was found.

    That is its `TimeLimit` or, with none, the one step at which episodes were cut in 10,000
    random steps. The environment is left as it was.

    Examples:
        >>> from rlreport import envs
        >>> envs.step_limit(envs.make("Taxi-v4"))
        200
    """
    finite = Finite(env)
    if finite.max_steps:
        return finite.max_steps
    with borrowed(env):
        moves = list(islice(walk(env, finite, 0, _LONGEST_EPISODE, {}), _LONGEST_EPISODE))
    cuts = {step.number for step in moves if step.cut}
    is_fixed = len(cuts) == 1 and max(step.number for step in moves) in cuts
    return cuts.pop() if is_fixed else None


def walk(
    env: Any, finite: Finite, seed: int, longest: int, planned: dict[int, list[int]]
) -> Iterator[_Transition]:
    """Steps, episode after episode. They are random in states that have no `planned` actions."""
    rng = np.random.default_rng([seed, 1])
    while True:
        state, info = finite.reset(env.reset())
        for number in range(1, longest + 1):
            mask = finite.mask(info)
            choices = range(finite.n_actions) if mask is None else np.flatnonzero(mask).tolist()
            if not choices:
                raise InputError(f'info["action_mask"] allows no action in state {state}')
            if state in planned and rng.random() >= _EPSILON:
                choices = [action for action in planned[state] if action in choices] or choices
            action = choices[int(rng.random() * len(choices))]
            successor, reward, ended, cut, info = finite.step(env.step(finite.action(action)))
            yield _Transition(state, action, successor, ended, reward, cut, number)
            if ended or cut:
                break
            state = successor


def _best_actions(q: Floats, states: set[int]) -> dict[int, list[int]]:
    """The best actions, with any that tie or are untried: the model has nothing against those."""
    is_best = np.isclose(q, q.max(axis=1, keepdims=True), rtol=1e-9, atol=0) | np.isneginf(q)
    return {state: np.flatnonzero(is_best[state]).tolist() for state in states}


def _model(totals: dict[Any, list[float]], start: Any, finite: Finite) -> MDP | None:
    """The model of each (state, action, successor, ended)'s count and summed rewards, if any."""
    seen = np.array([(*key, *total) for key, total in sorted(totals.items())])
    n_states, n_actions = finite.n_states, finite.n_actions
    while True:
        state, action, successor, ended, count = seen[:, :5].T.astype(np.int64)
        is_known = np.bincount(state, minlength=n_states) > 0
        # An unknown state would look like a free end, and a planner would head for it.
        if (kept := is_known[successor] | (ended == 1)).all():
            break
        seen = seen[kept]
    if not (start := start * is_known).any():
        return None
    pair = state * n_actions + action
    probability = count / np.bincount(pair, count)[pair]
    fields = by_pair(pair, probability, successor, seen[:, 5] / count, ended, ~is_known, n_actions)
    return MDP(**fields, start=start / start.sum())
