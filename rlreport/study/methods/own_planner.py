"""Run a user's planner on a model's table."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np

from rlreport import dp, envs, usercode
from rlreport.mdp import MDP, Floats, Ints
from rlreport.support.timing import timed
from rlreport.usercode.parameters import Parameters
from rlreport.usercode.tables import Tables, given_policy, values_of


def run(
    function: Callable[..., Any],
    parameters: Parameters,
    model: MDP,
    settings: dict[str, Any],
    *,
    seed: int,
    record: bool = False,
    history: bool = False,
) -> tuple[SimpleNamespace, float]:
    """A result like `dp.Solution`, and its seconds. Each yield counts as a sweep."""
    env = envs.as_gymnasium(model, seed=seed)
    gamma, policy = settings["gamma"], settings.get("policy")
    _ = env.P  # Built now, since it is no part of the planner's time.
    if policy is not None:
        settings = settings | {"policy": given_policy(policy, env, by_state=True)}
    call = parameters.bind(function, env, settings, seed)
    tables = Tables(function, env, None)
    frames, residuals = [np.zeros(model.n_states)], []

    def sweep_to_the_end() -> None:
        for _ in tables.follow(call):
            values = values_of(tables.latest(), policy)
            residuals.append(abs(values - frames[-1]).max())
            if not history:
                frames.clear()
            frames.append(values)

    # A planner that never converges may yield for ever, so to yield does not count as progress.
    with usercode.watching(lambda: 0):
        seconds = timed(sweep_to_the_end)[1]
    table = tables.latest()
    values = values_of(table, policy)
    solution = SimpleNamespace(
        values=values,
        q=table if table.ndim == 2 else dp.action_values(model, values, gamma),
        policy=_greedy(table, dp.improve(model, values, gamma)),
        sweeps=tables.count or None,
        backups=None,
        iterations=None,
        residuals=np.array(residuals) if record else None,
        history=None,
    )
    if history and tables.count:
        policies = [dp.improve(model, frame, gamma) for frame in frames]
        solution.history = SimpleNamespace(values=np.array(frames), policies=np.array(policies))
    return solution, seconds


def _greedy(table: Floats, improved: Ints) -> Ints:
    """The policy that is greedy on the user's own table.

    Among equal actions it takes that of `dp.improve`, which at gamma 1 does not walk into a wall.
    """
    if table.ndim == 1:
        return improved
    best = table.max(axis=1)
    ties = table[np.arange(len(table)), improved] >= best - 1e-13 * abs(best).max()
    return np.where(ties, improved, table.argmax(axis=1)).astype(np.int32)
