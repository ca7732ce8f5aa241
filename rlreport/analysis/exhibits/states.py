"""What the state-by-state figures share: one run's arrays as tables, and how the run is named."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rlreport.analysis import words
from rlreport.analysis.runs import Runs
from rlreport.mdp import Bools, Floats, Ints, Layout
from rlreport.mdp.names import label
from rlreport.study.records import Task

MAX_PANELS = 4

_MOST_MULTIPLES = 12
_WELL_FILLED = 0.75

TIE = 1e-6
"""Values this close count as equal. For values below 1, it is a share of the value."""


def layout_of(task: Task) -> Layout | None:
    """The task's grid or line, if it has one and was small enough to store."""
    return task.model.layout if task.model else None


def is_on_a_line(task: Task) -> bool:
    """Whether the task's states are drawn along an axis, and not on a map."""
    return (layout := layout_of(task)) is not None and layout.kind == "line"


def arrays_of(runs: Runs) -> dict[str, Any]:
    """The arrays of the example of runs that are known to have one."""
    assert runs.example
    return runs.example.arrays


def named_states(task: Task, states: Ints) -> pd.DataFrame:
    """A column `state`, and a column `state_name` if the task's states have names."""
    table = pd.DataFrame({"state": states})
    if task.model and task.model.state_names:
        table["state_name"] = [label(task.model.state_names[state]) for state in states]
    return table


def panels_shown(task: Task, most: int = MAX_PANELS) -> Ints:
    """All of the layout's panels if they are few, or else the first that are well filled."""
    assert task.model and task.model.layout
    cells = task.model.layout.cells
    if len(cells) <= most:
        return np.arange(len(cells))
    filled = ((cells >= 0) & task.model.reachable[cells]).sum(axis=(1, 2))
    return np.flatnonzero(filled >= _WELL_FILLED * filled.max())[:most]


def small_multiple(task: Task, count: int) -> tuple[Layout, str]:
    """The part of the layout to draw `count` times over, and its `describe_panels`."""
    layout = layout_of(task)
    assert layout
    if len(layout.cells) <= min(MAX_PANELS, _MOST_MULTIPLES // count):
        return layout, ""
    one = panels_shown(task, 1)
    part = replace(layout, cells=layout.cells[one], marks=layout.marks[one], panels=("",))
    return part, describe_panels(task, 1)


def on_grid(task: Task, **columns: Any) -> pd.DataFrame:
    """The columns, which have a row for each state, for the reachable states on show."""
    assert task.model and task.model.layout
    cells = task.model.layout.cells[panels_shown(task)]
    states = cells[cells >= 0]
    states = states[task.model.reachable[states]]
    shown = {name: np.asarray(column)[states] for name, column in columns.items()}
    return named_states(task, states).assign(**shown)


def every_action(task: Task) -> tuple[str, ...]:
    """What each of the task's actions is called."""
    if layout := layout_of(task):
        return layout.actions
    return tuple(map(label, task.model.actions if task.model else range(task.n_actions)))


def action_names(task: Task, actions: Ints) -> Any:
    """What these actions are called."""
    return np.array(every_action(task))[actions]


def is_best(q: Floats) -> Bools:
    """Whether each action is greedy, or ties with the one that is."""
    best = q.max(axis=1, keepdims=True)
    return q >= best - TIE * np.clip(abs(best), TIE, 1)


def greedy_names(task: Task, q: Floats) -> list[str]:
    """The best action in each state, or all the moves that tie for it, joined by `+`."""
    names = np.array(every_action(task))
    return ["+".join(names[row]) for row in is_best(q)]


def state_values(runs: Runs) -> pd.DataFrame:
    """A run's value and action in each state, but for those that a learner never visited."""
    task, arrays = runs.task, arrays_of(runs)
    policy = arrays.get("policy")
    actions = np.full(task.n_states, "") if policy is None else action_names(task, policy)
    data = on_grid(task, value=arrays["values"], action=actions)
    if "visits" in arrays:
        data = data[arrays["visits"].any(axis=1)[data["state"]]]
    return data.assign(method=words.capital(runs.title))


def subject(found: list[Runs]) -> str:
    """Such as `SARSA and Q-learning on Cliff`."""
    return f"{words.listed(runs.title for runs in found)} on {found[0].task.title}"


def describe_runs(found: list[Runs]) -> str:
    """Each example's method, settings and seed, and their task."""
    each = []
    for runs in found:
        seed = runs.example.seed if runs.example else None
        each.append(runs.describe() if seed is None else f"{runs.describe()} with seed {seed:,}")
    return f"{words.listed(each)}, on {found[0].task.title}"


def describe_panels(task: Task, most: int = MAX_PANELS) -> str:
    """A clause to end a caption with, if some of the layout's panels are left out."""
    layout = layout_of(task)
    if not layout or len(shown := panels_shown(task, most)) == len(layout.cells):
        return ""
    if len(shown) == 1:
        return f", in the panel “{layout.panels[shown[0]]}” of {len(layout.cells):,}"
    return f", in {len(shown)} of its {len(layout.cells):,} panels"
