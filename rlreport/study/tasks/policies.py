"""The policies that a study can ask to have evaluated."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlreport import dp, usercode
from rlreport.errors import InputError
from rlreport.mdp.policy import as_policy, read_policy, uniform
from rlreport.study.built import remembered
from rlreport.study.tasks import sources
from rlreport.study.tasks.tasks import LiveTask
from rlreport.support import seeding


def resolve(name: str, written: Any, task: LiveTask, gamma: float, folder: Path) -> NDArray[Any]:
    """The table for a `policy` or `behaviour` as the study file gives it."""
    n_states, n_actions = task.about["n_states"], task.about["n_actions"]
    if written == "random":
        return uniform(task.model) if task.model else np.full((n_states, n_actions), 1 / n_actions)
    if written == "optimal":
        if task.model is None:
            raise InputError(f"an optimal {name} needs a model, but {task.about['no_model']}")
        return dp.solve(task.model, gamma).policy
    if isinstance(written, str):
        job = partial(_from_function, name, written, task)
        isolated = sources.names_users_code(written) or task.model is None
        about = repr((written, task.key, task.keys))
        return remembered(job, folder, task.timeout, isolated, about)[0]
    table = np.full(n_states, written) if isinstance(written, int) else written
    if task.model:
        return read_policy(task.model, table, name)
    return as_policy(table, n_states, n_actions, name)


def _from_function(name: str, reference: str, task: LiveTask) -> NDArray[Any]:
    env = task.env(0)
    with seeding.seeded(0):
        return read_policy(env, usercode.current().function(reference)(env), name)
