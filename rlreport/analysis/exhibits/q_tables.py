"""One run's action values: as a map or a curve for each action, or else as an image."""

import numpy as np
import pandas as pd

from rlreport.analysis import words
from rlreport.analysis.charts import Chart, GridMap, QTable, are_numerals
from rlreport.analysis.exhibit import Exhibit
from rlreport.analysis.exhibits import on_a_line, states
from rlreport.analysis.trials import Trial, names
from rlreport.mdp import Ints
from rlreport.study.records import Task
from rlreport.support import formatting

MAX_STATES = 2_500
MAX_ACTIONS = 120

_MOST_ACTIONS_MAPPED, _MOST_CURVES, _MOST_NUMBERS = 12, 8, 100


def exhibit(found: list[Trial], name: str) -> Exhibit:
    """The runs' Q-tables. The CSV holds every available action of every reachable state."""
    task, layout = found[0].task, states.layout_of(found[0].task)
    shown = _known_states(found)
    data = pd.concat([_table(trial, shown) for trial in found], ignore_index=True)
    caption = f"Action values of {states.describe_runs(found)}"
    titles = data["action"]
    if are_numerals(states.every_action(task)):
        titles = "action " + titles.str.replace("-", "−")
    if len(found) > 1:
        titles = data["method"] + ", " + titles
    chart: Chart = QTable("method", "Action value")
    if layout and states.is_on_a_line(task):
        if len(found) * task.n_actions <= _MOST_CURVES:
            data["curve"] = titles
            chart = on_a_line.curves_chart(layout, "q", "curve", "Action value")
        else:
            chart = QTable("method", "Action value", layout.column_title or "State")
    elif layout and task.n_actions <= _MOST_ACTIONS_MAPPED:
        data["map"], count = titles, len(found) * task.n_actions
        part, which = states.small_multiple(task, count)
        greedy = None if are_numerals(layout.actions) else "greedy"
        annotate = count * part.cells.size <= _MOST_NUMBERS
        chart = GridMap(part, "q", "Action value", greedy, "map", annotate)
        caption += f", as a map for each action{which}"
    return Exhibit(
        name=f"{name}-q",
        title=f"Q-table: {states.subject(found)}",
        finding=f"On {task.title}, {words.listed(_note(trial, shown) for trial in found)}.",
        caption=f"{caption}.",
        explained="maps",
        experiments=names(found),
        topics=["q-table"],
        data=data,
        chart=chart,
    )


def fits(task: Task) -> bool:
    """Whether the task's Q-table is small enough to show, and holds a choice."""
    return task.n_states <= MAX_STATES and 1 < task.n_actions <= MAX_ACTIONS


def _known_states(found: list[Trial]) -> Ints:
    if model := found[0].task.model:
        return np.flatnonzero(model.reachable)
    kept = list(map(states.arrays_of, found))
    if not all("visits" in arrays for arrays in kept):
        return np.arange(found[0].task.n_states)
    return np.flatnonzero(np.any([arrays["visits"] for arrays in kept], axis=(0, 2)))


def _table(trial: Trial, shown: Ints) -> pd.DataFrame:
    """A row for each available action, whose value is NaN if a learner never tried it."""
    task, arrays = trial.task, states.arrays_of(trial)
    q = arrays["q"][shown]
    action, row = np.nonzero(~np.isneginf(q.T))
    tried = arrays["visits"][shown] > 0 if "visits" in arrays else np.ones(q.shape, bool)
    called = states.action_names(task, action)
    table = states.named_states(task, shown).iloc[row].reset_index(drop=True)
    table.insert(0, "method", words.capital(trial.label))
    return table.assign(
        action=called,
        q=np.where(tried, q, np.nan)[row, action],
        greedy=np.where((states.is_best(q) & tried)[row, action], called, ""),
    )


def _note(trial: Trial, shown: Ints) -> str:
    arrays = states.arrays_of(trial)
    q = arrays["q"][shown]
    if "visits" in arrays:
        tried = arrays["visits"][shown][~np.isneginf(q)] > 0
        return f"{trial.label} has tried {formatting.share(tried.mean())} of {tried.size:,} pairs"
    tied = (states.is_best(q).sum(axis=1) > 1).mean()
    if not tied:
        return f"{trial.label} has no tied actions"
    return f"{trial.label} has tied actions in {formatting.share(tied)} of the states"
