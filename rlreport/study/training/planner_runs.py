"""Run a planner, and hold its solution against the exact one."""

from typing import Any

import numpy as np

from rlreport import dp, scoring
from rlreport.mdp import MDP, Floats, Ints
from rlreport.mdp.policy import chances
from rlreport.scoring.chains import from_start
from rlreport.study.training import truth
from rlreport.study.training.plan import Cell

HISTORY_STATES = 2_500
HISTORY_ENTRIES = 200_000
RESIDUALS_KEPT = 200

_MOST_HISTORY = 20_000_000
"""The most values that an example may record, before it is cut to `HISTORY_ENTRIES`."""

_NOTICEABLE = 1e-6
"""The share of episodes that the limit must cut short for a score to be found without it too."""


def score(cell: Cell, seed: int) -> tuple[dict[str, Any], dict[str, Any]]:
    """The run's scores, and its residual in each of the sweeps that are kept."""
    task, model, gamma = cell.task, _model(cell, seed), cell.settings["gamma"]
    solution, seconds = cell.method.timed_plan(model, cell.settings, seed=seed, record=True)
    scores = {name: getattr(solution, name) for name in ("sweeps", "backups", "iterations")}
    if cell.method.own:  # Only a user's yields can be counted.
        scores = {"sweeps": solution.sweeps or None}
    scores["seconds"] = seconds
    given = cell.settings.get("policy")
    policy = solution.policy if given is None else given

    if task.model is None:
        # What an approximate model says of its own policy is not a result.
        policies = policy[None, : task.record.n_states]
        scores |= truth.last_scores(truth.score_each(task, seed, policies))
    else:
        scores |= _exact_scores(model, policy, task.max_steps)
        if given is None:
            exact = truth.optimum(model, gamma).values
            scores["agreement"] = _agreement(model, policy, exact, gamma)
        else:
            exact = dp.evaluate(model, given, gamma)
        scores["estimate"] = from_start(model, solution.values)
        scores["truth"] = from_start(model, exact)
        scores["error"] = abs(solution.values - exact).max()

    residuals = np.empty(0) if solution.residuals is None else solution.residuals
    kept = kept_sweeps(residuals)
    return scores, {"sweep": kept + 1, "residual": residuals[kept]}


def example(cell: Cell, seed: int) -> dict[str, Any]:
    """The arrays that `records.Example` lists for a planner."""
    model, gamma = _model(cell, seed), cell.settings["gamma"]
    solution = cell.method.call(model, cell.settings, seed=seed)
    frames = solution.iterations or solution.sweeps or 0
    if model.n_states <= HISTORY_STATES and frames * model.n_states <= _MOST_HISTORY:
        solution = cell.method.call(model, cell.settings, seed=seed, history=True)
    shown = slice(cell.task.record.n_states)  # An approximate model may have more states.
    arrays = {name: getattr(solution, name)[shown] for name in ("values", "q", "policy")}
    if solution.policy.ndim == 2:
        arrays["policy"] = arrays["policy"].argmax(axis=1).astype(np.int32)
    if np.isnan(solution.values).all():  # It returned a policy alone, so show what that earns.
        horizon = None if gamma < 1 else cell.task.max_steps
        values = dp.evaluate(model, solution.policy, gamma, horizon=horizon)
        arrays |= {"values": values[shown], "q": dp.action_values(model, values, gamma)[shown]}
    if cell.settings.get("policy") is not None:
        arrays["given_policy"] = chances(cell.settings["policy"], model.n_actions)
    if solution.history:
        kept = HISTORY_ENTRIES // model.n_states
        arrays["history_length"] = len(solution.history.values)
        values = solution.history.values[:kept]
        arrays["history_values"] = values[:, shown]
        arrays["history_policies"] = solution.history.policies[:kept, shown]
        if cell.settings.get("policy") is not None:
            arrays["history_q"] = [dp.action_values(model, frame, gamma) for frame in values]
    return arrays


def kept_sweeps(residuals: Floats) -> Ints:
    """The sweeps to keep: the first, the last, and the highest and lowest of each stretch.

    Policy iteration's residual leaps up at each new policy, and even spacing would miss the leaps.
    """
    sweeps = np.arange(len(residuals))
    if len(sweeps) <= RESIDUALS_KEPT:
        return sweeps
    kept = [0, sweeps[-1]]
    for stretch in np.array_split(sweeps, RESIDUALS_KEPT // 2 - 1):
        kept += stretch[residuals[stretch].argmax()], stretch[residuals[stretch].argmin()]
    return np.unique(kept)


def _model(cell: Cell, seed: int) -> MDP:
    model = cell.task.model_for(seed) or cell.task.approximate_model
    assert model is not None
    return model


def _exact_scores(model: MDP, policy: Any, limit: int | None) -> dict[str, float]:
    scores = truth.last_scores(scoring.score(model, policy, limit))
    if scores["unfinished"] - scores["looping"] > _NOTICEABLE:
        scores["unlimited_return"] = scoring.score(model, policy, None).expected_return
    return scores


def _agreement(model: MDP, policy: Ints, exact: Floats, gamma: float) -> float:
    """The share of reachable states in which the policy takes only best actions, ties included."""
    q = dp.action_values(model, exact, gamma)[model.reachable]
    tie = 1e-9 * max(abs(exact).max(), truth.reward_scale(model))
    is_best = q >= q.max(axis=1, keepdims=True) - tie
    taken = chances(policy, model.n_actions)[model.reachable] > 0
    return float((is_best | ~taken).all(axis=1).mean())
