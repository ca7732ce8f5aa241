"""What the state-by-state figures share: one run's arrays as tables, and how the run is named."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rlreport.analysis import findings, words
from rlreport.analysis.trials import Trial
from rlreport.mdp import Bools, Floats, Ints, Layout
from rlreport.mdp.names import label
from rlreport.study.records import Task
from rlreport.support import formatting

MAX_PANELS = 4

_MOST_MULTIPLES = 12
_WELL_FILLED = 0.75

TIE = 1e-6
"""Values this close count as equal."""


def layout_of(task: Task) -> Layout | None:
    """The task's grid or line, if it has one and was small enough to store."""
    return task.model.layout if task.model else None


def is_on_a_line(task: Task) -> bool:
    """Whether the task's states are drawn along an axis, and not on a map."""
    return (layout := layout_of(task)) is not None and layout.kind == "line"


def arrays_of(trial: Trial) -> dict[str, Any]:
    """The arrays of a trial that is known to have an example."""
    assert trial.example
    return trial.example.arrays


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
    return q >= q.max(axis=1, keepdims=True) - TIE


def greedy_names(task: Task, q: Floats) -> list[str]:
    """The best action in each state, or all the moves that tie for it, joined by `+`."""
    names = np.array(every_action(task))
    return ["+".join(names[row]) for row in is_best(q)]


def state_values(trial: Trial) -> pd.DataFrame:
    """A run's value and action in each state, but for those that a learner never visited."""
    task, arrays = trial.task, arrays_of(trial)
    policy = arrays.get("policy")
    actions = np.full(task.n_states, "") if policy is None else action_names(task, policy)
    data = on_grid(task, value=arrays["values"], action=actions)
    if "visits" in arrays:
        data = data[arrays["visits"].any(axis=1)[data["state"]]]
    return data.assign(method=words.capital(trial.label))


def subject(found: list[Trial]) -> str:
    """Such as `SARSA and Q-learning on Cliff`."""
    return f"{words.listed(trial.label for trial in found)} on {found[0].task.title}"


def describe_runs(found: list[Trial]) -> str:
    """The same, with each run's settings and seed."""
    runs = []
    for trial in found:
        seed = trial.example.seed if trial.example else None
        runs.append(trial.describe() if seed is None else f"{trial.describe()} with seed {seed:,}")
    return f"{words.listed(runs)}, on {found[0].task.title}"


def describe_panels(task: Task, most: int = MAX_PANELS) -> str:
    """A clause to end a caption with, if some of the layout's panels are left out."""
    layout = layout_of(task)
    if not layout or len(shown := panels_shown(task, most)) == len(layout.cells):
        return ""
    if len(shown) == 1:
        return f", in the panel “{layout.panels[shown[0]]}” of {len(layout.cells):,}"
    return f", in {len(shown)} of its {len(layout.cells):,} panels"


def describe_start(found: list[Trial]) -> str:
    """What each run makes of the start, beside the exact answer."""
    task, notes = found[0].task, []
    assert task.model
    for trial in found:
        arrays, start = arrays_of(trial), task.model.start
        note = f"{trial.label} values the start at {formatting.number(start @ arrays['values'])}"
        if "policy" in trial.settings:
            notes.append(f"{note}, whose exact value is {formatting.number(_truth(trial, start))}")
        else:
            earned = arrays.get("checkpoint_return", [trial.reported["return"].iloc[0]])[-1]
            note += f", and its greedy policy earns {formatting.number(earned)}"
            if trial.settings["gamma"] < 1:
                note += " undiscounted"
            if task.max_steps and trial.reported["unfinished"].mean() > findings.RARE:
                note += f" within {words.count(task.max_steps, 'step')}"
            notes.append(note)
    return f"On {task.title}, {'; '.join(notes)}."


def _truth(trial: Trial, start: Floats) -> float:
    if "exact_values" in (arrays := arrays_of(trial)):
        return float(start @ arrays["exact_values"])
    return float(trial.reported["truth"].iloc[0])
