"""Run a user's planner on a model's table."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from rlreport import dp, envs, usercode
from rlreport.dp.solution import History
from rlreport.mdp import MDP, Floats, Ints
from rlreport.mdp.policy import check_available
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
) -> tuple[dp.Solution, float]:
    """The function's solution, and the seconds that it took. Each yield counts as a sweep.

    The policy is the one that it returned, which may be probabilities `[s, a]`, or else the
    greedy one. If it returned no values, they are NaN. Work that was not counted is 0.
    """
    env = envs.as_gymnasium(model, seed=seed)
    gamma, given = settings["gamma"], settings.get("policy")
    _ = env.P  # Built now, since it is no part of the planner's time.
    if given is not None:
        settings = settings | {"policy": given_policy(given, env, by_state=True)}
    call = parameters.bind(function, env, settings, seed)
    tables = Tables(function, env, None)
    frames, residuals = [np.zeros(model.n_states)], []

    def sweep_to_the_end() -> None:
        for _ in tables.follow(call):
            values = values_of(tables.latest(), given)
            residuals.append(abs(values - frames[-1]).max())
            if not history:
                frames.clear()
            frames.append(values)

    # A planner that never converges may yield for ever, so to yield does not count as progress.
    with usercode.watching(lambda: 0):
        seconds = timed(sweep_to_the_end)[1]
    if given is None:
        table, policy = tables.plan(lambda: dp.solve(model, gamma).values)
    else:
        table, policy = tables.latest(), None

    if table is None:
        values, q = np.full(model.n_states, np.nan), np.full(model.available.shape, np.nan)
        residuals, history = [], False
    else:
        values = values_of(table, given)
        q = table if table.ndim == 2 else dp.action_values(model, values, gamma)
        if policy is None:
            policy = _greedy(table, dp.improve(model, values, gamma))
    assert policy is not None
    solution = dp.Solution(
        values=values,
        q=q,
        policy=check_available(model, policy, "the policy that was returned"),
        bound=None,
        sweeps=tables.count,
        backups=0,
        iterations=0,
        residuals=np.array(residuals) if record else None,
    )
    if history and tables.count:
        policies = [dp.improve(model, frame, gamma) for frame in frames]
        solution = replace(solution, history=History(np.array(frames), np.array(policies)))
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
