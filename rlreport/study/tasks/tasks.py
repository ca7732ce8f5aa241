"""The tasks of a study: each is an environment with one value for each of its options."""

import warnings
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlreport import dp, usercode
from rlreport.errors import InputError
from rlreport.mdp import DEFAULT_MAX_STEPS, MDP
from rlreport.mdp.policy import as_policy, read_policy, uniform
from rlreport.study.cache import remembered
from rlreport.study.records import Task
from rlreport.study.tasks import examining, sources
from rlreport.study.tasks.environment import Environment, Variant
from rlreport.study.tasks.examining import Facts
from rlreport.support import seeding
from rlreport.support.files import digest
from rlreport.usercode import Inputs, isolation

_SLOW_TO_EXAMINE = ("function", "task", "table", "model", "bins", "action_mask", "reset_options")
_SHARED_MAP_STATES = 64 * 64


@dataclass(frozen=True, eq=False)
class LiveTask:
    """A task ready to run, on its `model` or else through a Gymnasium environment.

    Attributes:
        record: What results store about it, but with no scores and no model yet.
        keys: The environment's keys, with one value each.
        model: The exact model, if there is one. For a task that `varies`, that of seed 0.
        approximate_model: What planners are given when there is no exact model. It may have
            more states than the environment, such as one for the end of an episode.
        max_steps: The step limit of episodes and scores.
        evaluation_episodes: The episodes behind each estimated score, or 0 with a model.
        key: A hash of all that its runs are known to depend on.
        folder: The study's folder.
        inputs: The user's files that are needed to make the environment.
        timeout: The seconds that the user's code may take with no sign of progress.
    """

    record: Task
    keys: Environment
    model: MDP | None
    approximate_model: MDP | None
    max_steps: int | None
    evaluation_episodes: int
    key: str
    folder: Path
    inputs: Inputs
    timeout: float

    @property
    def varies(self) -> bool:
        """Whether each run draws its own map."""
        return self.record.map_for_each_run

    def model_for(self, seed: int) -> MDP | None:
        """The exact model of the run with this seed."""
        if not self.varies:
            return self.model
        draw = _shared_lake if self.record.n_states <= _SHARED_MAP_STATES else _lake
        return draw(self, seed)

    def env(self, seed: int) -> Any:
        """The run's model, or else a new environment, which needs `UserCode` around it."""
        return self.model_for(seed) or examining.new_environment(self.keys, seed)

    def policy(self, name: str, written: Any, gamma: float) -> NDArray[Any]:
        """The table, `[s]` or `[s, a]`, for the setting `name` as the study file gives it."""
        shape = self.record.n_states, self.record.n_actions
        if written == "random":
            return uniform(self.model) if self.model else np.full(shape, 1 / shape[1])
        if written == "optimal":
            if self.model is None:
                raise InputError(f"an optimal {name} needs a model, but {self.record.no_model}")
            return dp.solve(self.model, gamma).policy
        if isinstance(written, str):
            job = partial(_policy_from_function, name, written, self)
            isolated = sources.names_users_code(written) or self.model is None
            about = repr((written, self.key, self.keys))
            return remembered(job, self.folder, self.timeout, isolated, about)[0]
        table = np.full(shape[0], written) if isinstance(written, int) else written
        return (
            read_policy(self.model, table, name) if self.model else as_policy(table, *shape, name)
        )


def _policy_from_function(name: str, reference: str, task: LiveTask) -> NDArray[Any]:
    env = task.env(0)
    with seeding.seeded(0):
        return read_policy(env, usercode.current().function(reference)(env), name)


def _lake(task: LiveTask, seed: int) -> MDP:
    return examining.adjusted(sources.lake(replace(task.keys, map_seed=seed)), task.keys)


_shared_lake = lru_cache(maxsize=256)(_lake)
"""The cells of a sweep have the same seeds, so they share their maps."""


def build_task(variant: Variant, folder: Path) -> LiveTask:
    """Build a task of the study in `folder`, on a model wherever one is true to the environment."""
    keys, timeout = variant.environment.essentials(), variant.environment.timeout
    job, is_users = partial(examining.examine, keys), sources.runs_users_code(keys)
    if is_users or keys.given(*_SLOW_TO_EXAMINE):
        facts, inputs = remembered(job, folder, timeout, isolated=is_users)
    else:
        facts, inputs = isolation.call_here(job, folder)
    _warn_of_ambiguous_bins(variant, len(facts.bins))
    max_steps, limit_from = _step_limit(keys, facts)
    record = Task(
        name=variant.name,
        env=variant.table.name,
        title=variant.title,
        source=facts.source,
        options=variant.swept,
        n_states=facts.n_states,
        n_actions=facts.n_actions,
        max_steps=max_steps,
        no_model=facts.no_model,
        goal_reachable=None,
        optimal_return=np.nan,
        optimal_success=np.nan,
        random_return=np.nan,
        random_success=np.nan,
        published=variant.environment.published,
        limit_from=limit_from,
        planned_on=facts.planned_on,
        map_for_each_run=keys.map_seed == "run",
        limit_is_success=facts.limit_is_success,
        bins=facts.bins,
    )
    if facts.model and not record.map_for_each_run:
        content, inputs = facts.model.digest, {}
    else:
        content = digest(repr(keys), inputs, facts.behaviour)
    episodes = variant.environment.evaluation_episodes if facts.no_model else 0
    return LiveTask(
        record=record,
        keys=keys,
        model=facts.model,
        approximate_model=facts.approximate_model,
        max_steps=max_steps,
        evaluation_episodes=episodes,
        key=digest(content, max_steps, episodes),
        folder=folder.resolve(),
        inputs=inputs,
        timeout=timeout,
    )


def _warn_of_ambiguous_bins(variant: Variant, n_quantities: int) -> None:
    """`bins = [18, 14]` is an axis, but `envs.discretise` would read it as one grid."""
    bins = variant.table.values("bins")
    is_ambiguous = len(bins) == n_quantities > 1 and all(isinstance(count, int) for count in bins)
    if is_ambiguous and variant.environment.bins == bins[0]:
        warnings.warn(
            f"environment {variant.table.name!r}: bins = {bins} is read as an axis of {len(bins)} "
            "tasks, each with the same number of bins for every quantity. For one "
            f"task with a number for each quantity, write bins = {[bins]}; to keep the axis "
            f"without this warning, write bins = {[[count] * n_quantities for count in bins]}",
            stacklevel=1,
        )


def _step_limit(keys: Environment, facts: Facts) -> tuple[int | None, str]:
    """The limit and who set it. No study can lengthen episodes that the environment cuts."""
    if keys.max_steps == "own":
        own = facts.model.max_steps if facts.model else facts.cut_at
        return (own, "environment") if own else (DEFAULT_MAX_STEPS, "default")
    if facts.cut_at and facts.cut_at < (keys.max_steps or sources.NO_LIMIT):
        return facts.cut_at, "environment"
    return keys.max_steps, "study"
