"""Run a learner, and score it at each checkpoint."""

from collections.abc import Sequence
from dataclasses import astuple
from typing import Any

import numpy as np

from rlreport import dp, scoring
from rlreport.mdp import MDP, Floats
from rlreport.scoring.chains import from_start
from rlreport.study.training import changing, truth
from rlreport.study.training.plan import Cell

EXAMPLE_CHECKPOINTS = 12

_PROGRESS = (
    "episodes",
    "steps",
    "training_return",
    "episode_length",
    "q_change",
    "mean_value",
    "q_error",
)
"""The columns of the curve that a learner records itself."""


def score(cell: Cell, seed: int) -> tuple[dict[str, Any], dict[str, Any]]:
    """The run's scores, and its curve. A column that is short belongs to the last checkpoints."""
    model = cell.task.model_for(seed)
    exact_q = truth.exact_q(cell, model) if model else None
    result, scored = _learn(cell, seed, cell.checkpoints, exact_q=exact_q)
    points, visited = result.checkpoints, result.visits.any(axis=1)
    scores = {
        "steps": result.steps,
        "episodes": result.episodes,
        "cut": result.cut,
        "effective_samples": result.effective_samples,
        "unvisited": 1 - visited[model.reachable].mean() if model else None,
        "seconds": result.seconds,
    }
    curve = {name: getattr(points, name) for name in _PROGRESS}

    if scored:
        curve |= {"success": scored.success, "return": scored.expected_return}
        scores |= truth.last_scores(scored)
        scores["mean_return"] = _mean_over_training(scored.expected_return, cell.checkpoints)
        if model and len(points.policies) == len(points):
            column, level = truth.threshold(cell.task, seed if cell.task.varies else 0)
            reached = points.steps[curve[column] >= level - 1e-9 * abs(level)]
            scores["solved_steps"] = reached[0] if len(reached) else None
    elif model:
        exact = truth.true_values(cell, model)
        curve["estimate"] = (points.values * model.start).sum(axis=1)
        curve["error"] = np.sqrt(((points.values[:, visited] - exact[visited]) ** 2).mean(axis=1))
        scores |= {name: curve[name][-1] for name in ("estimate", "error")}
        scores["truth"] = from_start(model, exact)
    return scores, curve


def example(cell: Cell, seed: int) -> dict[str, Any]:
    """The arrays that `records.Example` lists for a learner."""
    model = cell.task.model_for(seed)
    result, scored = _learn(cell, seed, _early_and_late(cell), history=True)
    points = result.checkpoints
    arrays = {name: getattr(result, name) for name in ("values", "q", "visits")}
    if np.isnan(result.q).all():  # A user's predictor may have V alone.
        del arrays["q"]
    seen = slice(-len(points.policies if scored else points.values), None)
    arrays |= {"checkpoint_episodes": points.episodes[seen], "checkpoint_steps": points.steps[seen]}
    if not scored:
        arrays["checkpoint_values"] = points.values
        if model:
            arrays["exact_values"] = truth.true_values(cell, model)
        return arrays

    arrays |= {
        "policy": result.policy,
        "checkpoint_q": points.q,
        "checkpoint_policies": points.policies,
        "checkpoint_success": scored.success,
        "checkpoint_return": scored.expected_return,
    }
    if model and (limit := cell.task.max_steps):
        best = dp.backward_induction(model, 1.0, limit)
        regret = best.values - dp.evaluate(model, result.policy, 1.0, horizon=limit)
        arrays |= {"optimal_q": best.q, "regret": regret}
    return arrays


def _learn(
    cell: Cell, seed: int, checkpoints: Sequence[int], **extras: Any
) -> tuple[Any, "scoring.Score[Floats] | None"]:
    """The learner's result, and in control the score of its policy at each checkpoint."""
    task, env, controls = cell.task, cell.task.env(seed), cell.method.kind == "control"
    # Only a user's environment can change: those of Gymnasium and of rlreport do not.
    may_change = controls and not isinstance(env, MDP) and bool(task.inputs)
    if may_change:
        env = changing.Watched(env, checkpoints, by_steps=not cell.settings["episodes"])
    result = cell.method.call(
        env, cell.settings, seed=seed, max_steps=cell.max_steps, checkpoints=checkpoints, **extras
    )
    if not controls:
        return result, None
    policies = result.checkpoints.policies
    copies = env.copies(lambda: task.env(seed), result.policy) if may_change else []
    if copies is None:
        return result, scoring.Score(*np.full((4, len(policies)), np.nan))
    if not copies:
        return result, truth.score_each(task, seed, policies)
    scores = [
        astuple(
            scoring.estimate(copy, policy[None], task.evaluation_episodes, task.max_steps, seed)
        )
        for copy, policy in zip(copies[-len(policies) :], policies, strict=True)
    ]
    return result, scoring.Score(*np.hstack(scores))


def _mean_over_training(returns: Floats, checkpoints: Sequence[int]) -> float:
    """The area under the curve: each checkpoint stands for the budget since the one before."""
    if len(returns) < len(checkpoints):
        return np.nan
    return float(np.average(returns, weights=np.diff(checkpoints, prepend=0)))


def _early_and_late(cell: Cell) -> list[int]:
    """Up to `EXAMPLE_CHECKPOINTS` of the checkpoints, closest together at the start."""
    checkpoints = cell.checkpoints
    if len(checkpoints) <= EXAMPLE_CHECKPOINTS:
        return list(checkpoints)
    first = max(checkpoints[0], checkpoints[-1] / 1000)  # Before that, little has been learned.
    wanted = np.geomspace(first, checkpoints[-1], EXAMPLE_CHECKPOINTS).round()
    return [checkpoints[place] for place in np.unique(np.searchsorted(checkpoints, wanted))]
