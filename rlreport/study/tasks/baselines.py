"""The stored record of a task, with the scores of the optimal and of the random policy."""

import json
from dataclasses import replace
from typing import Any

import numpy as np

from rlreport import scoring
from rlreport.mdp import MDP
from rlreport.study.cache import Cache
from rlreport.study.records import Task
from rlreport.study.tasks.tasks import LiveTask

MAX_DETAILED_STATES = 20_000
MAX_DETAILED_OUTCOMES = 2_000_000

_SCORES = ("optimal_return", "optimal_success", "random_return", "random_success")


def is_detailed(task: LiveTask) -> bool:
    """Whether a task is small enough for its model and its examples to be stored."""
    outcomes = len(task.model.probability) if task.model else 0
    return task.record.n_states <= MAX_DETAILED_STATES and outcomes <= MAX_DETAILED_OUTCOMES


def record(task: LiveTask, cache: Cache, seed: int = 0) -> Task:
    """The task with its scores, on the map of this seed if each run draws its own."""
    key = f"task-{task.key}-{seed}"
    if (scores := cache.get(key)) is None:
        scores = json.dumps(_scores(task.model_for(seed), task.max_steps)).encode()
        cache.put([(key, scores)])
    return replace(
        task.record, **json.loads(scores), model=task.model if is_detailed(task) else None
    )


def summary(task: LiveTask, cache: Cache, maps: dict[tuple[LiveTask, int], Task]) -> Task:
    """The task's record. Where it has several `maps`, its scores are their means."""
    drawn = [found for (owner, _), found in maps.items() if owner is task]
    if not drawn:
        return record(task, cache)
    means: Any = {name: float(np.mean([getattr(one, name) for one in drawn])) for name in _SCORES}
    return replace(drawn[0], **means, goal_reachable=any(one.goal_reachable for one in drawn))


def _scores(model: MDP | None, limit: int | None) -> dict[str, Any]:
    """With no step limit, the score of a random policy could take for ever, and is left out."""
    scores: dict[str, Any] = dict.fromkeys(_SCORES, np.nan) | {"goal_reachable": None}
    if model is None:
        return scores
    if model.goal is not None:
        scores["goal_reachable"] = bool(scoring.goal_reachable(model))
    found = {"optimal": scoring.optimum(model, limit)}
    if limit:
        found["random"] = scoring.random_policy(model, limit)
    for name, score in found.items():
        scores[f"{name}_return"] = float(score.expected_return)
        scores[f"{name}_success"] = float(score.success)
    return scores
