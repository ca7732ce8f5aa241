"""Choose the state-by-state figures of a task, and make those that are maps of it."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from rlreport.analysis import words
from rlreport.analysis.charts import Chart, GridMap, Lines, are_numerals
from rlreport.analysis.exhibit import Exhibit
from rlreport.analysis.exhibits import on_a_line, q_tables, states, trajectory
from rlreport.analysis.exhibits.states import action_names, arrays_of, layout_of, on_grid
from rlreport.analysis.trials import Trial, names
from rlreport.support import formatting

MAX_POLICIES = 6
MAX_TASKS = 12
"""The most tasks of one experiment that get the figures of its `show`."""


def exhibits(found: list[Trial], name: str) -> Iterator[Exhibit]:
    """The examples' values and policies, where their task has a layout, and their Q-tables."""
    shown = [trial for trial in found if trial.example]
    if not shown:
        return
    task = shown[0].task
    if states.is_on_a_line(task):
        yield on_a_line.values(shown, name)
    elif layout := layout_of(task):
        acting = [trial for trial in shown if "policy" in arrays_of(trial)]
        yield _value_maps(shown, name, acts=bool(acting) and not are_numerals(layout.actions))
        if acting and are_numerals(layout.actions):
            yield _number_maps(acting, name)
    with_q = [trial for trial in shown if "q" in arrays_of(trial)]
    if with_q and q_tables.fits(task):
        yield q_tables.exhibit(with_q, name)


def extras(found: list[Trial]) -> Iterator[Exhibit]:
    """The figures that the trials' experiments ask for under `show`."""
    for name in names(found):
        same = [t for t in found if t.experiment.name == name and t.example and t.task.model]
        chosen = [trial for trial in same if trial.task.name in trial.experiment.map_tasks]
        for trial in chosen or same[:MAX_TASKS]:
            if trial.shows("policies") and "history_policies" in arrays_of(trial):
                yield _policy_sequence(trial)
            if trial.shows("trajectory") and "policy" in arrays_of(trial):
                yield trajectory.exhibit(trial)


def _value_maps(found: list[Trial], name: str, acts: bool) -> Exhibit:
    task, layout = found[0].task, layout_of(found[0].task)
    assert layout
    drawn = "State values and greedy actions" if acts else "State values"
    return Exhibit(
        name=f"{name}-values",
        title=f"{'Values and policy' if acts else 'Values'}: {states.subject(found)}",
        finding=states.describe_start(found),
        caption=f"{drawn} of {states.describe_runs(found)}{states.describe_panels(task)}.",
        explained="maps",
        experiments=names(found),
        topics=["value-map"],
        data=pd.concat(map(states.state_values, found), ignore_index=True),
        chart=GridMap(layout, "value", "Value", "action" if acts else None, "method", True),
    )


def _number_maps(found: list[Trial], name: str) -> Exhibit:
    """Policies whose actions are numbers, which are clearest as the colour of a map."""
    task, layout = found[0].task, layout_of(found[0].task)
    assert layout
    tables = [states.state_values(t).drop(columns="value").astype({"action": float}) for t in found]
    ranges = (
        f"{trial.label} chooses actions from {formatting.number(table['action'].min())} "
        f"to {formatting.number(table['action'].max())}"
        for trial, table in zip(found, tables, strict=True)
    )
    return Exhibit(
        name=f"{name}-policy",
        title=f"Policy: {states.subject(found)}",
        finding=f"On {task.title}, {words.listed(ranges)}.",
        caption=f"Greedy actions of {states.describe_runs(found)}{states.describe_panels(task)}.",
        explained="maps",
        experiments=names(found),
        topics=["policy-map"],
        data=pd.concat(tables, ignore_index=True),
        chart=GridMap(layout, "action", "Action", by="method", annotate=True),
    )


def _policy_sequence(trial: Trial) -> Exhibit:
    """A planner's policy each time that it changes, thinned to a few."""
    task, arrays, layout = trial.task, arrays_of(trial), layout_of(trial.task)
    assert task.model
    unit = str(trial.experiment.properties.get("iteration", "step"))
    policies, values = arrays["history_policies"], arrays["history_values"]
    changes = (policies[1:] != policies[:-1])[:, task.model.reachable].sum(axis=1)
    frames = [0, *(np.flatnonzero(changes) + 1).tolist()]
    shown = {
        f"After {words.count(frame, unit)}" if frame else "At the start": frame
        for frame in words.thinned(frames, MAX_POLICIES)
    }
    if arrays.get("history_length", 0) > len(policies):
        outcome = f"changes in {len(frames) - 1:,} of the {words.count(len(changes), unit)} kept"
        policies, values = [*policies, arrays["policy"]], [*values, arrays["values"]]
        shown["At the end"] = -1
    elif len(frames) == 1:
        outcome = "never changes from the first"
    else:
        changed = words.count(changes[frames[-1] - 1], "state")
        outcome = f"last changes in {unit} {frames[-1]:,}, in {changed}"

    chart: Chart
    which = ""
    if layout:
        layout, which = states.small_multiple(task, len(shown))
        tables = (
            on_grid(task, value=values[frame], action=action_names(task, policies[frame]))
            for frame in shown.values()
        )
        data = pd.concat([t.assign(policy=title) for t, title in zip(tables, shown, strict=True)])
        if states.is_on_a_line(task):
            chart = on_a_line.policies_chart(layout, len(shown))
        elif are_numerals(layout.actions):
            data = data.astype({"action": float})
            chart = GridMap(layout, "action", "Action", by="policy", annotate=True)
        else:
            chart = GridMap(layout, "value", "Value", "action", "policy")
    else:
        data = pd.DataFrame({unit: range(1, len(changes) + 1), "changed": changes})
        chart = Lines(unit, "changed", None, unit.capitalize(), "States whose action changes")
    return Exhibit(
        name=f"{trial.name}-policies",
        title=f"The sequence of policies: {states.subject([trial])}",
        finding=f"On {task.title}, the policy of {trial.label} {outcome}.",
        caption=f"How the policy changes in {states.describe_runs([trial])}{which}.",
        explained="maps",
        experiments=[trial.experiment.name],
        topics=["policy-sequence"],
        data=data.reset_index(drop=True),
        chart=chart,
    )


def regret_map(trial: Trial) -> Exhibit:
    """Where a learner's policy earns less than the optimal one."""
    task, arrays = trial.task, arrays_of(trial)
    assert task.model and task.model.layout
    layout = task.model.layout
    regret = np.where(arrays["regret"] > states.TIE, arrays["regret"], 0.0)
    reachable = regret[task.model.reachable]
    if reachable.any():
        lost = float(task.model.start @ regret)
        outcome = (
            f"earns less than the optimum in {(reachable > 0).sum():,} of the {len(reachable):,} "
            f"reachable states, and loses {formatting.number(lost)} from the start"
        )
    else:
        outcome = "is optimal from every reachable state"
    data = on_grid(task, regret=regret, action=action_names(task, arrays["policy"]))
    chart: Chart = GridMap(layout, "regret", "Return lost", "action", annotate=True)
    if states.is_on_a_line(task):
        data["method"] = words.capital(trial.label)
        chart = on_a_line.curves_chart(layout, "regret", "method", "Return lost")
    elif are_numerals(layout.actions):
        chart = GridMap(layout, "regret", "Return lost", annotate=True)
    return Exhibit(
        name=f"{trial.name}-regret",
        title=f"Where {trial.label} loses return on {task.title}",
        finding=f"On {task.title}, this run of {trial.label} {outcome}.",
        caption=f"Return lost from each state within {words.count(task.max_steps or 0, 'step')} by "
        f"the greedy policy of {states.describe_runs([trial])}{states.describe_panels(task)}.",
        explained="maps",
        experiments=[trial.experiment.name],
        topics=["regret-map", f"env:{task.env}"],
        data=data,
        chart=chart,
    )
