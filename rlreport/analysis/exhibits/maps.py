"""One run, state by state: its values and policy, Q-table, regret, and a greedy episode."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rlreport.analysis import charts, findings, words
from rlreport.analysis.charts import Chart, GridMap, Lines, QTable, are_numerals, path_through
from rlreport.analysis.exhibit import Exhibit, OnRequest
from rlreport.analysis.exhibits import states
from rlreport.analysis.exhibits.states import action_names, arrays_of, layout_of, on_grid
from rlreport.analysis.runs import Runs, names
from rlreport.envs.simulator import ModelEnv
from rlreport.mdp import Ints, Layout
from rlreport.study.records import Task
from rlreport.support import formatting

MAX_POLICIES = 6

MAX_TASKS = 12
"""The most tasks of one experiment that get the figures of its `show`."""

MAX_Q_STATES, MAX_Q_ACTIONS = 2_500, 120

MAX_STEPS = 200
"""A longer episode could not be followed on a map."""

_MOST_ACTIONS_MAPPED, _MOST_CURVES, _MOST_NUMBERS, _ROWS_PRINTED = 12, 8, 100, 20

_LEGIBLE_ROWS, _LEGIBLE_CELLS = 100, 2_500
"""A Q-table with more states in one image, or more cells in its maps, is too dense to read."""


def exhibits(found: list[Runs], name: str) -> Iterator[Exhibit | OnRequest]:
    """The examples' values and policies, where their task can be drawn, and their Q-tables."""
    if not (shown := [runs for runs in found if runs.example and _has(runs, "values")]):
        return
    task, layout = shown[0].task, layout_of(shown[0].task)
    if layout:
        yield _values(shown, name, layout)
        acting = [runs for runs in shown if _has(runs, "policy")]
        if acting and are_numerals(layout.actions) and layout.kind != "line":
            yield _number_maps(acting, name, layout)
    elif sum(quantity["count"] > 1 for quantity in task.bins) >= 2:
        yield _binned_maps(shown, name)
    with_q = [runs for runs in shown if _has(runs, "q")]
    if with_q and task.n_states <= MAX_Q_STATES and 1 < task.n_actions <= MAX_Q_ACTIONS:
        make = partial(_q_table, with_q, name)
        yield make() if _is_legible(task, len(with_q)) else OnRequest(f"{name}-q", make)


def extras(found: list[Runs]) -> Iterator[Exhibit]:
    """The figures that the experiments ask for under `show`."""
    for name in names(found):
        same = [r for r in found if r.experiment.name == name and r.example and r.task.model]
        chosen = [runs for runs in same if runs.task.name in runs.experiment.map_tasks]
        for runs in chosen or same[:MAX_TASKS]:
            if "policies" in runs.experiment.show and _has(runs, "history_policies"):
                yield _policy_sequence(runs)
            if "trajectory" in runs.experiment.show and _has(runs, "policy"):
                yield trajectory(runs)


def _has(runs: Runs, array: str) -> bool:
    """Whether the example has an array. A user's planner may return a policy and no values."""
    return array in arrays_of(runs) and not np.isnan(arrays_of(runs)[array]).all()


def _values(found: list[Runs], name: str, layout: Layout) -> Exhibit:
    """Each run's values and greedy actions. A planner's ties are shown."""
    task, parts, tied = found[0].task, list(map(states.state_values, found)), ""
    on_line = layout.kind == "line"
    acts = task.n_actions > 1 and any(_has(runs, "policy") for runs in found)
    acts = acts and (on_line or not are_numerals(layout.actions))
    for runs, part in zip(found, parts, strict=True):
        if acts and runs.experiment.kind == "planner" and _has(runs, "q"):
            best = _with_ties(runs)[part["state"]]
            if on_line and not found[1:]:
                part["tied"] = best
            elif not on_line:
                tied = " (all that tie for the best)" if (best != part["action"]).any() else tied
                part["action"] = best
    chart: Chart = GridMap(layout, "value", "Value", "action" if acts else None, "method", True)
    if on_line:
        chart = charts.values_on_line(layout, acts, "Tied for the best action")
        if (exact := arrays_of(found[-1]).get("exact_values")) is not None:
            parts.append(on_grid(task, value=exact).assign(action="", method="Exact"))
    return Exhibit(
        name=f"{name}-values",
        title=f"Values{' and policy' if acts else ''}: {states.subject(found)}",
        finding=f"On {task.title}, {'; '.join(map(_start, found))}.",
        caption=f"State values{f' and greedy actions{tied}' if acts else ''} of "
        f"{states.describe_runs(found)}{states.describe_panels(task)}.",
        explained="maps",
        experiments=names(found),
        topics=["value-map"],
        data=pd.concat(parts, ignore_index=True),
        chart=chart,
    )


def _with_ties(runs: Runs) -> NDArray[np.str_]:
    """The action of a planner's policy in each state, with any that its values make as good."""
    task, q, policy = runs.task, arrays_of(runs)["q"], arrays_of(runs)["policy"]
    is_greedy = states.is_best(q)[np.arange(len(q)), policy]
    return np.where(is_greedy, states.greedy_names(task, q), action_names(task, policy))


def _start(runs: Runs) -> str:
    """What the example makes of the start, beside the exact answer."""
    task, arrays, run = runs.task, arrays_of(runs), runs.table.iloc[0]
    assert task.model
    said = f"{runs.title} values the start at "
    said += formatting.number(task.model.start @ arrays["values"])
    if runs.experiment.kind == "prediction" or runs.evaluates:
        return f"{said}, whose exact value is {formatting.number(run['truth'])}"
    said += f", and its greedy policy earns {formatting.number(run['return'])}"
    if runs.settings.get("gamma", 1) < 1:
        said += " undiscounted"
    if task.max_steps and run["unfinished"] > findings.RARE:
        said += f" within {words.count(task.max_steps, 'step')}"
    return said


def _number_maps(found: list[Runs], name: str, layout: Layout) -> Exhibit:
    """Policies whose actions are numbers, which are clearest as the colour of a map."""
    tables = [states.state_values(r).drop(columns="value").astype({"action": float}) for r in found]
    return Exhibit(
        name=f"{name}-policy",
        title=f"Policy: {states.subject(found)}",
        caption=f"Greedy actions of {states.describe_runs(found)}"
        f"{states.describe_panels(found[0].task)}.",
        explained="maps",
        experiments=names(found),
        topics=["policy-map"],
        data=pd.concat(tables, ignore_index=True),
        chart=GridMap(layout, "action", "Action", by="method", annotate=True),
    )


def _binned_maps(found: list[Runs], name: str) -> Exhibit:
    """Values and actions over the two quantities that have the most bins."""
    task = found[0].task
    counts = [quantity["count"] for quantity in task.bins]
    across, up = sorted(np.argsort(counts, kind="stable")[-2:])
    bins = np.unravel_index(np.arange(task.n_states), counts)
    cell, parts = bins[up] * counts[across] + bins[across], []
    for runs in found:
        arrays = arrays_of(runs)
        if "visits" in arrays:
            weight = arrays["visits"].sum(axis=1)
        else:  # Where a planner's model has no samples, all the actions tie.
            weight = 1.0 * ~states.is_best(arrays["q"]).all(axis=1)
        seen = pd.DataFrame({"state": cell, "weight": weight, "value": weight * arrays["values"]})
        seen["action"] = action_names(task, arrays["policy"]) if _has(runs, "policy") else ""
        seen = seen[weight > 0]
        sums = seen.groupby("state")[["value", "weight"]].sum()
        votes = seen.pivot_table("weight", "state", "action", "sum")
        part = {"value": sums["value"] / sums["weight"], "action": votes.idxmax(axis=1)}
        parts.append(pd.DataFrame(part).reset_index().assign(method=words.capital(runs.title)))
    columns, rows = (_bin_centres(task.bins[quantity]) for quantity in (across, up))
    cells = np.arange(len(rows) * len(columns), dtype=np.int32).reshape(1, len(rows), -1)[:, ::-1]
    titles = {"column_title": task.bins[across]["name"], "row_title": task.bins[up]["name"]}
    marks, actions = np.full(cells.shape, ""), states.every_action(task)
    layout = Layout("grid", cells, marks, actions, rows=rows[::-1], columns=columns, **titles)
    data = pd.concat(parts, ignore_index=True)
    data[titles["column_title"]] = np.array(columns)[data["state"] % len(columns)]
    data[titles["row_title"]] = np.array(rows)[data["state"] // len(columns)]
    acts = bool((data["action"] != "").any())
    others = (
        "the bins where one action is best"
        if found[0].experiment.kind == "planner"
        else "its visits"
    )
    return Exhibit(
        name=f"{name}-values",
        title=f"Values{' and policy' if acts else ''}: {states.subject(found)}",
        caption=words.clauses(
            f"state values{' and greedy actions' if acts else ''} of {states.describe_runs(found)}",
            "the axes give the centres of the bins",
            f"a cell shows the mean value and the most common action over {others}, whatever "
            "the other quantities"
            if cells.size < math.prod(counts)
            else "",
        ),
        explained="maps",
        experiments=names(found),
        topics=["value-map"],
        data=data,
        chart=GridMap(layout, "value", "Value", "action" if acts else None, "method"),
    )


def _bin_centres(quantity: dict[str, Any]) -> tuple[str, ...]:
    edges = np.linspace(quantity["low"], quantity["high"], quantity["count"] + 1)
    return tuple(formatting.number(centre, 2) for centre in (edges[:-1] + edges[1:]) / 2)


def _is_legible(task: Task, count: int) -> bool:
    """Whether the Q-tables of `count` runs on a task can be read in one figure."""
    layout, pictures = layout_of(task), count * task.n_actions
    if layout and layout.kind == "line" and pictures <= _MOST_CURVES:
        return True
    if layout and layout.kind != "line" and task.n_actions <= _MOST_ACTIONS_MAPPED:
        return pictures * states.small_multiple(task, pictures)[0].cells.size <= _LEGIBLE_CELLS
    return (task.model.reachable.sum() if task.model else task.n_states) <= _LEGIBLE_ROWS


def _q_table(found: list[Runs], name: str) -> Exhibit:
    """The runs' Q-tables. The CSV holds every available action of every reachable state."""
    task, layout = found[0].task, layout_of(found[0].task)
    shown = _known_states(found)
    data = pd.concat([_action_values(runs, shown) for runs in found], ignore_index=True)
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
            chart = charts.curves_on_line(layout, "q", "curve", "Action value")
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
        finding=f"On {task.title}, {words.listed(_coverage(runs, shown) for runs in found)}.",
        caption=f"{caption}.",
        explained="maps",
        experiments=names(found),
        topics=["q-table"],
        data=data,
        chart=chart,
    )


def _known_states(found: list[Runs]) -> Ints:
    if model := found[0].task.model:
        return np.flatnonzero(model.reachable)
    kept = list(map(arrays_of, found))
    if not all("visits" in arrays for arrays in kept):
        return np.arange(found[0].task.n_states)
    return np.flatnonzero(np.any([arrays["visits"] for arrays in kept], axis=(0, 2)))


def _action_values(runs: Runs, shown: Ints) -> pd.DataFrame:
    """A row for each available action, whose value is NaN if a learner never tried it."""
    task, arrays = runs.task, arrays_of(runs)
    q = arrays["q"][shown]
    action, row = np.nonzero(~np.isneginf(q.T))
    tried = arrays["visits"][shown] > 0 if "visits" in arrays else np.ones(q.shape, bool)
    called = action_names(task, action)
    table = states.named_states(task, shown).iloc[row].reset_index(drop=True)
    table.insert(0, "method", words.capital(runs.title))
    return table.assign(
        action=called,
        q=np.where(tried, q, np.nan)[row, action],
        greedy=np.where((states.is_best(q) & tried)[row, action], called, ""),
    )


def _coverage(runs: Runs, shown: Ints) -> str:
    arrays = arrays_of(runs)
    q = arrays["q"][shown]
    if "visits" in arrays:
        tried = arrays["visits"][shown][~np.isneginf(q)] > 0
        pairs = words.count(tried.size, "state-action pair")
        return f"{runs.title} has tried {formatting.share(tried.mean())} of {pairs}"
    tied = (states.is_best(q).sum(axis=1) > 1).mean()
    if not tied:
        return f"{runs.title} has one best action in each state"
    return f"{runs.title} has several best actions in {formatting.share(tied)} of the states"


def _policy_sequence(runs: Runs) -> Exhibit:
    """A planner's policy each time that it changes, thinned to a few."""
    task, arrays, layout = runs.task, arrays_of(runs), layout_of(runs.task)
    assert task.model
    unit = str(runs.experiment.properties.get("iteration", "step"))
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
            chart = charts.policies_on_line(layout, len(shown))
        elif are_numerals(layout.actions):
            data = data.astype({"action": float})
            chart = GridMap(layout, "action", "Action", by="policy", annotate=True)
        else:
            chart = GridMap(layout, "value", "Value", "action", "policy")
    else:
        data = pd.DataFrame({unit: range(1, len(changes) + 1), "changed": changes})
        chart = Lines(unit, "changed", None, unit.capitalize(), "States whose action changes")
    return Exhibit(
        name=f"{runs.stem}-policies",
        title=f"The sequence of policies: {states.subject([runs])}",
        finding=f"On {task.title}, the policy of {runs.title} {outcome}.",
        caption=f"How the policy changes in {states.describe_runs([runs])}{which}.",
        explained="maps",
        experiments=[runs.experiment.name],
        topics=["policy-sequence"],
        data=data.reset_index(drop=True),
        chart=chart,
    )


def regret_map(runs: Runs) -> Exhibit:
    """Where a learner's policy earns less than the optimal one."""
    task, arrays = runs.task, arrays_of(runs)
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
        data["method"] = words.capital(runs.title)
        chart = charts.curves_on_line(layout, "regret", "method", "Return lost")
    elif are_numerals(layout.actions):
        chart = GridMap(layout, "regret", "Return lost", annotate=True)
    return Exhibit(
        name=f"{runs.stem}-regret",
        title=f"Where {runs.title} loses return on {task.title}",
        finding=f"On {task.title}, this run of {runs.title} {outcome}.",
        caption=f"Return lost from each state within {words.count(task.max_steps or 0, 'step')} by "
        f"the greedy policy of {states.describe_runs([runs])}{states.describe_panels(task)}.",
        explained="maps",
        experiments=[runs.experiment.name],
        topics=["regret-map", f"env:{task.env}"],
        data=data,
        chart=chart,
    )


def trajectory(runs: Runs) -> Exhibit:
    """The episode on the task's map or line, or as a table if it has neither."""
    task, layout = runs.task, layout_of(runs.task)
    data, ended = _episode(runs)
    steps, earned = words.count(len(data) - 1, "step"), formatting.number(data["reward"].sum())
    if ended:
        outcome = f"ends after {steps}, with a return of {earned}"
    else:
        visited = words.count(data["state"].nunique(), "state")
        outcome = f"has not ended after {steps}, which visit {visited} and earn {earned}"
    chart: Chart | None = None
    if layout:
        chart = (
            charts.walk_on_line(layout) if states.is_on_a_line(task) else _path_map(layout, data)
        )
    return Exhibit(
        name=f"{runs.stem}-trajectory",
        title=f"A greedy trajectory: {states.subject([runs])}",
        finding=f"On {task.title}, one greedy episode of {runs.title} {outcome}.",
        caption=f"One episode of the greedy policy of {states.describe_runs([runs])}.",
        explained="maps",
        experiments=[runs.experiment.name],
        topics=["trajectory"],
        data=data,
        chart=chart,
        table=[] if chart else _printed(data),
    )


def _episode(runs: Runs) -> tuple[pd.DataFrame, bool]:
    """A row for each state, with the action taken there and its reward, and whether it ended."""
    task, policy = runs.task, arrays_of(runs)["policy"]
    assert task.model
    env = ModelEnv(task.model)
    env.reset(seed=0)
    visited, rewards, ended = [env.s], list[float](), False
    while not ended and len(rewards) < min(task.max_steps or MAX_STEPS, MAX_STEPS):
        _, reward, ended, _, _ = env.step(policy[env.s])
        visited.append(env.s)
        rewards.append(reward)
    data = states.named_states(task, np.array(visited))
    data.insert(0, "step", range(len(data)))
    actions = action_names(task, policy[visited[:-1]])
    return data.assign(action=[*actions, ""], reward=[*rewards, np.nan]), ended


def _path_map(layout: Layout, data: pd.DataFrame) -> GridMap:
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
