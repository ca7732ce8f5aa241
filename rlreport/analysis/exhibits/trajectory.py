"""One episode of a run's greedy policy."""

from dataclasses import replace

import numpy as np
import pandas as pd

from rlreport.analysis import words
from rlreport.analysis.charts import Chart, GridMap, path_through
from rlreport.analysis.exhibit import Exhibit
from rlreport.analysis.exhibits import on_a_line, states
from rlreport.analysis.trials import Trial
from rlreport.envs.simulator import ModelEnv
from rlreport.mdp import Layout
from rlreport.support import formatting

MAX_STEPS = 200
"""A longer episode would be a tangle on any map."""

_SEED = 0
_ROWS_PRINTED = 20


def exhibit(trial: Trial) -> Exhibit:
    """The episode on the task's map or line, or as a table if it has neither."""
    task, layout = trial.task, states.layout_of(trial.task)
    data, ended = _episode(trial)
    steps, earned = words.count(len(data) - 1, "step"), formatting.number(data["reward"].sum())
    if ended:
        outcome = f"ends after {steps}, with a return of {earned}"
    else:
        visited = words.count(data["state"].nunique(), "state")
        outcome = f"has not ended after {steps}, which visit {visited} and earn {earned}"
    chart: Chart | None = None
    if layout:
        chart = on_a_line.walk_chart(layout) if states.is_on_a_line(task) else _map(layout, data)
    return Exhibit(
        name=f"{trial.name}-trajectory",
        title=f"A greedy trajectory: {states.subject([trial])}",
        finding=f"On {task.title}, one greedy episode of {trial.label} {outcome}.",
        caption=f"One episode of the greedy policy of {states.describe_runs([trial])}.",
        explained="maps",
        experiments=[trial.experiment.name],
        topics=["trajectory"],
        data=data,
        chart=chart,
        table=[] if chart else _printed(data),
    )


def _episode(trial: Trial) -> tuple[pd.DataFrame, bool]:
    """A row for each state, with the action taken there and its reward, and whether it ended."""
    task, policy = trial.task, states.arrays_of(trial)["policy"]
    assert task.model
    env = ModelEnv(task.model)
    env.reset(seed=_SEED)
    visited, rewards, ended = [env.s], list[float](), False
    while not ended and len(rewards) < min(task.max_steps or MAX_STEPS, MAX_STEPS):
        _, reward, ended, _, _ = env.step(policy[env.s])
        visited.append(env.s)
        rewards.append(reward)
    data = states.named_states(task, np.array(visited))
    data.insert(0, "step", range(len(data)))
    actions = states.action_names(task, policy[visited[:-1]])
    return data.assign(action=[*actions, ""], reward=[*rewards, np.nan]), ended


def _map(layout: Layout, data: pd.DataFrame) -> GridMap:
    """All of the layout's panels are laid over one another, with the marks of the first state's."""
    visited = data["state"].tolist()
    cells = layout.cells.max(axis=0, keepdims=True)
    placed = [state for state in visited if state in layout.cells]
    path = path_through(layout, placed)
    for state, (row, column) in reversed(list(zip(placed, path, strict=True))):
        cells[0, row, column] = state
    marks = layout.marks[np.isin(layout.cells, visited[0]).any(axis=(1, 2)).argmax()]
    for panel in layout.marks[np.isin(layout.cells, visited).any(axis=(1, 2))]:
        marks = np.where(marks == "", panel, marks)
    flat = replace(layout, cells=cells, marks=marks[None], panels=("",))
    return GridMap(flat, "step", "Step", path=path)


def _printed(data: pd.DataFrame) -> list[list[str]]:
    called = data["state_name" if "state_name" in data else "state"]
    rows = [
        [str(step), str(state), str(action), formatting.number(reward)]
        for step, state, action, reward in zip(
            data["step"], called, data["action"], data["reward"], strict=True
        )
    ]
    if len(rows) > _ROWS_PRINTED:
        rows[_ROWS_PRINTED - 2 : -1] = [["…"] * 4]
    return [["Step", "State", "Action", "Reward"], *rows]
