"""The exact answers that runs are held against."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from rlreport import dp, scoring
from rlreport.dp.engine.backups import largest
from rlreport.errors import ConvergenceError
from rlreport.mdp import MDP, Floats
from rlreport.mdp.policy import chain
from rlreport.study.tasks.tasks import LiveTask
from rlreport.study.training.plan import Cell


def reward_scale(model: MDP) -> float:
    """The largest reward in size, against which a difference is small or large."""
    return largest(model.reward)


def score_each(task: LiveTask, seed: int, policies: Any) -> "scoring.Score[Floats]":
    """Each policy's score on a run's task: exact with a model, and otherwise by episodes."""
    env = task.env(seed)
    if isinstance(env, MDP):
        return scoring.score_each(env, policies, task.max_steps)
    return scoring.estimate(env, policies, task.evaluation_episodes, task.max_steps, seed)


def last_scores(score: "scoring.Score[Any]") -> dict[str, float]:
    """A policy's score, or that of the last of several, under the names of its columns."""
    columns = {
        "success": score.success,
        "return": score.expected_return,
        "looping": score.looping,
        "unfinished": score.unfinished,
    }
    return {name: float(np.ravel(value)[-1]) for name, value in columns.items()}


@lru_cache(maxsize=1024)
def threshold(task: LiveTask, map_seed: int) -> tuple[str, float]:
    """The score, and its level, that count as near the optimum on a task that has a model."""
    model = task.model_for(map_seed)
    assert model is not None
    best = scoring.optimum(model, task.max_steps)
    chance = scoring.random_policy(model, task.max_steps)
    return replace(
        task.record,
        optimal_return=best.expected_return,
        optimal_success=best.success,
        random_return=chance.expected_return,
        random_success=chance.success,
    ).solved_at


@lru_cache(maxsize=4)
def optimum(model: MDP, gamma: float) -> dp.Solution:
    """The optimal solution, to ten digits of the rewards where those are small."""
    return dp.solve(model, gamma, tol=1e-10 * min(1.0, reward_scale(model) or 1.0))


@lru_cache(maxsize=8)
def exact_q(cell: Cell, model: MDP) -> Floats | None:
    """The Q that a learner is after: the given policy's, or else the optimal one.

    It is `-inf` where a learner can never act, and `None` if the values are unbounded.
    """
    gamma = cell.settings["gamma"]
    try:
        if cell.method.kind == "prediction":
            q = dp.action_values(model, dp.evaluate(model, cell.settings["policy"], gamma), gamma)
        else:
            q = optimum(model, gamma).q
    except ConvergenceError:
        return None
    return np.where(model.reachable[:, None], q, -np.inf)


@lru_cache(maxsize=4)
def true_values(cell: Cell, model: MDP) -> Floats:
    """The value of the cell's policy in each state, with no step limit.

    States that show the same observation share one estimate. It tends to the mean of their
    values, weighted by how often each is visited, so they are given that mean.
    """
    policy = cell.settings["policy"]
    values = dp.evaluate(model, policy, cell.settings["gamma"])
    if (shown := model.observation) is None:
        return values
    behaviour = cell.settings.get("behaviour")
    visits = _visits(model, policy if behaviour is None else behaviour, cell.max_steps or 0)
    weights = np.bincount(shown, visits)[shown]
    return np.divide(np.bincount(shown, visits * values)[shown], weights, values, where=weights > 0)


def _visits(model: MDP, policy: Any, max_steps: int) -> Floats:
    """The expected number of visits to each state in an episode."""
    walk = chain(model, policy)
    source = np.repeat(np.arange(walk.n_states), np.diff(walk.offsets))
    flow = walk.probability * ~walk.ended
    here: Any = model.start
    visits = np.zeros(model.n_states)
    for _ in range(max_steps):
        if not here.any():
            break
        visits += here
        here = np.bincount(walk.successor, here[source] * flow, walk.n_states)
    return visits
