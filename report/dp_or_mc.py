"""The figures for "DP or MC?"."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd
import shared
from matplotlib.axes import Axes

from rlreport import figures as drawing
from rlreport.analysis import Exhibit, Query
from rlreport.analysis.charts import Panels
from rlreport.analysis.queries import Runs
from rlreport.study.results import Results
from rlreport.support import formatting

METHODS = {
    "value iteration": "value_iteration",
    "policy iteration": "policy_iteration",
    "first-visit MC": "speed mc_control",
    "exploring starts": "speed mc_exploring_starts",
    "Q-learning": "speed q_learning",
    "estimated model": "speed estimated_model",
}
"""The name of each method's experiment, after that of the task."""

LOOKS: dict[str, dict[str, Any]] = {
    "backups": {"color": "black", "marker": "s"},
    "steps": {"color": drawing.COLOURS[0], "marker": "o"},
}


def figures(results: Results) -> Iterator[Exhibit]:
    query = Query(results)
    yield _work_to_learn(query)
    yield _cost(query, results)
    yield _near_goal(query)
    yield _wrong_model(query)


def _work(runs: Runs) -> dict[str, Any]:
    """A planner's backups, or the steps between which the median seed came near the optimum."""
    row: dict[str, Any] = {"experiment": runs.experiment.name}
    if runs.experiment.kind == "planner":
        count = float(runs["backups"])
        text = formatting.number(count)
        return row | {"unit": "backups", "after": count, "work": count, "text": text}
    assert runs.threshold
    after, by = min(runs.threshold.after, runs.threshold.budget), runs.threshold.by
    low, high = (formatting.number(formatting.round_to(steps, 2)) for steps in (after, by))
    text = f"{low} to {high}" if math.isfinite(by) else f"over {low}"
    return row | {"unit": "steps", "after": after, "work": by, "text": text}


def _draw_work(ax: Axes, rows: pd.DataFrame) -> None:
    """A dot for each row's work, with a whisker back to `after`, or an arrow if it is infinite."""
    for unit, same in rows.groupby("unit", sort=False):
        look, reached = LOOKS[str(unit)], same["work"] < math.inf
        work = same["work"].where(reached)
        drawing.plot_dots(ax, same["method"], work, same["after"], work, **look)
        budget = same["after"].mask(reached)
        drawing.plot_dots(ax, same["method"], budget, color=look["color"], marker=">")
    ax.set(xscale="log", xlabel="Backups or steps")


def _work_to_learn(query: Query) -> Exhibit:
    data = pd.DataFrame(
        {"env": env, "task": runs.task.title, "method": method} | _work(runs)
        for env in shared.TASKS
        for method, name in METHODS.items()
        for runs in [query.runs(f"{env} {name}")]
    )

    def draw(data: pd.DataFrame, axes: Any) -> None:
        for ax, rows in shared.panels(data, "task", axes):
            _draw_work(ax, rows)
            ax.axvline(rows["work"].iloc[0], color="grey", linestyle=":")
            ax.tick_params(labelbottom=True)

    return Exhibit(
        "work-to-learn",
        "The work of finding a good policy",
        caption="Backups until a planner stops (squares), and steps until the median seed of a "
        "learner, tuned for speed, first scores 95% of the optimum (dots). A whisker goes back to "
        "the checkpoint before, and an arrow marks a budget that ran out.",
        data=data,
        table=shared.as_table(data, task="Task", method="Method", text="Work", unit="Unit"),
        chart=Panels(draw, rows=2, columns=3, wide=True, height=3.3, share_x=True, share_y=True),
        explained="backups-and-steps",
    )


def _cost(query: Query, results: Results) -> Exhibit:
    task = query.runs("taxi value_iteration").task
    assert task.model and task.max_steps
    states, pairs = task.n_states, task.n_states * task.n_actions
    model = 3 * len(task.model.reward)  # An outcome has a probability, a next state and a reward.
    monte_carlo = 2 * pairs + states + 3 * task.max_steps  # Q, N, the policy and one episode.
    numbers_kept = {
        "value iteration": model + states,
        "policy iteration": model + 2 * states,
        "first-visit MC": monte_carlo,
        "Q-learning": pairs,
        "estimated model": model + pairs,
    }
    rows = []
    for method, kept in numbers_kept.items():
        runs = query.runs(f"taxi {METHODS[method]}")
        milliseconds = 1000 * results.timings[runs.table.index].median()
        rows.append((runs.experiment.name, method, formatting.round_to(milliseconds, 2), kept))
    data = pd.DataFrame(rows, columns=["experiment", "method", "milliseconds", "numbers_kept"])

    def draw(data: pd.DataFrame, axes: Any) -> None:
        titles = {"milliseconds": "Milliseconds for a run", "numbers_kept": "Numbers in memory"}
        for ax, (column, title) in zip(axes, titles.items(), strict=True):
            drawing.plot_dots(ax, data["method"], data[column])
            ax.set(xlabel=title, xlim=(0, None))
            shared.numbers_beside(ax, data[column].map(formatting.number))

    return Exhibit(
        "time-and-memory",
        "Time and memory on Taxi",
        caption="Processor time on Taxi for a planner to stop, or for a learner to take "
        f"{runs.setting('steps')} steps, on the machine that built this report; and the numbers "
        "that each method must keep.",
        data=data,
        chart=Panels(draw, columns=2, wide=True, height=1.4),
    )


def _near_goal(query: Query) -> Exhibit:
    data = pd.DataFrame(
        {"map": runs.task.options["seed"], "distance": runs.task.options["distance"]} | _work(runs)
        for name in ("near DP", "near MC")
        for runs in query.each_task(name)
    )

    def draw(data: pd.DataFrame, ax: Axes) -> None:
        labels = {"backups": "value iteration (backups)", "steps": "first-visit MC (steps)"}
        for (unit, _), rows in data.groupby(["unit", "map"], sort=False):
            look, label = LOOKS[str(unit)], labels.pop(str(unit), None)
            reached = rows["work"] < math.inf
            work = rows["work"].where(reached, rows["after"])
            ax.plot(rows["distance"], work, "-", label=label, markevery=list(reached), **look)
            ax.plot(rows["distance"], work.mask(reached), "^", color=look["color"])
        ax.set(xlabel="Rows plus columns from start to goal", xticks=data["distance"].unique())
        ax.set(ylabel="Backups or steps", yscale="log")
        drawing.legend_below(ax)

    return Exhibit(
        "near-goal",
        "MC wins when the goal is near",
        caption="The work of finding a good policy on lakes of side 32, as the goal moves away "
        "from the start. Each line is one map. MC is not tuned (γ = 0.98, ε = 0.4), and a "
        "triangle marks a budget that ran out.",
        data=data,
        table=shared.as_table(data, distance="Distance", map="Map", text="Work", unit="Unit"),
        chart=draw,
        explained="backups-and-steps",
    )


def _wrong_model(query: Query) -> Exhibit:
    labels = {
        "true model": "DP, true model",
        "model with no slips": "DP, assumes 0",
        "model with some slips": "DP, assumes 0.2",
        "no model": "first-visit MC",
    }
    data = pd.DataFrame(
        {"method": label, "slip": runs.task.options["slip"]} | shared.summary(runs)
        for name, label in labels.items()
        for runs in query.each_task(name)
    )

    def draw(data: pd.DataFrame, ax: Axes) -> None:
        shared.curves(ax, data, "method", "slip", marker="o")
        ax.set(xlabel="True chance that a move slips")
        drawing.legend_below(ax)

    learner = query.each_task("no model")[0]
    return Exhibit(
        "wrong-model",
        "Planning on a wrong model",
        caption="Success on Gymnasium's 8 × 8 lake of plans that assume a chance of slipping, and "
        f"of MC after {learner.setting('steps')} steps on the real lake (γ = 0.98, ε = 0.3, with a "
        f"95% interval over {learner.seeds} seeds).",
        data=data,
        table=shared.as_table(data, method="Method", slip="Chance of a slip", text="Success"),
        chart=draw,
        explained="scores",
    )
