"""The figures for "Which learner?"."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from rlreport import figures as drawing
from rlreport import stats
from rlreport.analysis import Exhibit, Query, findings, words
from rlreport.analysis.charts import Heatmap, Panels
from rlreport.study.results import Results
from rlreport.support import formatting

ENVS = ("cliff", "lake", "lake-holes", "taxi", "slippery-lake", "blackjack")
EXPLORED = ("lake", "slippery-lake", "taxi")


def figures(results: Results) -> Iterator[Exhibit]:
    query = Query(results)
    yield _race(query)
    yield _sensitivity(query)
    yield _one_change(query)
    yield _optimism(query)


def _race(query: Query) -> Exhibit:
    tables = []
    for env in ENVS:
        rivals = query.compared("Control methods", env)
        task = rivals[0].task
        ranking = findings.rank({runs.label: runs.table for runs in rivals}, "return")
        table = pd.DataFrame(
            {
                "env": env,
                "task": task.title,
                "experiment": runs.trial.experiment.name,
                "method": runs.label,
                "return": float(runs["return"]),
                "text": str(runs["return"]),
                "leads": runs.label in ranking.tied,
                "at_edge": bool(runs.trial.edges),
            }
            for runs in rivals
        )
        shortfall = (task.optimal_return - table["return"]).round(9)
        tables.append(table.assign(nearness=1 - shortfall / (shortfall.max() or 1)))
    return Exhibit(
        "race",
        "The race: final return",
        caption=f"Exact return of the greedy policy after {rivals[0].trial.budget}, as a mean over "
        f"{rivals[0].seeds} fresh seeds at each method's best cell. The highest on each task is "
        "outlined. Colour runs from the worst method on a task to its optimum.",
        data=pd.concat(tables, ignore_index=True),
        chart=Panels(_draw_race, wide=True, height=3.0),
        explained="best-cell",
    )


def _draw_race(data: pd.DataFrame, ax: Axes) -> None:
    chart = Heatmap("task", "method", "nearness", "text", "leads", "", "", "", (0, 1))
    drawing.heatmap(data, chart, ax)


def _sensitivity(query: Query) -> Exhibit:
    rows = []
    for env in ("taxi", "slippery-lake"):
        for runs in query.compared("Control methods", env):
            (axis,) = set(runs.trial.axes) - {"gamma"}
            about = runs.task.title, runs.trial.experiment.name, runs.label, axis
            for value in runs.values(axis):
                if value is not None:
                    rows.append((*about, value, float(runs.at(**{axis: value})["success"])))

    def draw(data: pd.DataFrame, axes: Any) -> None:
        methods = list(data["method"].unique())
        for row, (task, on_task) in zip(axes, data.groupby("task", sort=False), strict=True):
            for ax, (axis, rows) in zip(row, on_task.groupby("axis", sort=False), strict=True):
                for method, curve in rows.groupby("method", sort=False):
                    number = methods.index(method)
                    look = {"color": drawing.COLOURS[number], "marker": "osD^v<>Ph"[number]}
                    drawing.plot_band(ax, curve["value"], curve["success"], label=method, **look)
                ax.set(title=task, xlabel=words.axis_title(str(axis)))
                ax.set_xscale("log" if axis == "alpha" else "linear")
            row[0].set_ylabel("Success")
        drawing.legend_below(axes[0, 0].figure)

    names = ["task", "experiment", "method", "axis", "value", "success"]
    return Exhibit(
        "race-sensitivity",
        "How much the main setting matters",
        caption="Final greedy success along each method's main setting, at its best γ, as a mean "
        f"over the {runs.trial.experiment.seeds[1]} tuning seeds, so only the broad shapes "
        "count.",
        data=pd.DataFrame(rows, columns=names),
        chart=Panels(draw, rows=2, columns=2, wide=True, height=4.0, share_y=True),
        explained="axes",
    )


def _one_change(query: Query) -> Exhibit:
    rows = []
    for env in EXPLORED:
        for runs in query.compared("Ways to explore", env):
            mean = runs.interval("return")
            about = runs.task.title, runs.trial.experiment.name, runs.label
            rows.append((*about, mean.mean, mean.low, mean.high, runs.task.optimal_return))

    def draw(data: pd.DataFrame, axes: Any) -> None:
        for ax, (task, rows) in zip(axes, data.groupby("task", sort=False), strict=True):
            drawing.plot_dots(ax, rows["way"], rows["return"], rows["low"], rows["high"])
            ax.axvline(rows["optimum"].iloc[0], color="grey", linestyle=":")
            ax.set(title=task, xlabel="Expected return")

    return Exhibit(
        "one-change",
        "MC control with one thing changed",
        caption=f"Final return at γ = {runs.setting('gamma')}, with a 95% interval over "
        f"{runs.seeds} fresh seeds; the dotted line is the optimum. Each way is tuned over six "
        "values of ε, and exploring starts over six limits on a training episode.",
        data=pd.DataFrame(
            rows, columns=["task", "experiment", "way", "return", "low", "high", "optimum"]
        ),
        chart=Panels(draw, columns=3, wide=True, height=1.9, share_y=True),
        explained="comparisons",
    )


def _optimism(query: Query) -> Exhibit:
    estimated = query.runs("optimism")
    curves = {
        f"estimated model, untried pairs worth {formatting.number(initial)}": estimated.at(
            initial=initial
        )
        for initial in estimated.values("initial")
    }
    tables = []
    for label, runs in (curves | {"Q-learning": query.runs("taxi q_learning")}).items():
        band = stats.interval(runs.curve("success"))
        names = {"experiment": runs.trial.experiment.name, "curve": label}
        columns = {"steps": np.mean(runs.curve("steps"), axis=0), "success": band.mean}
        tables.append(pd.DataFrame(names | columns | {"low": band.low, "high": band.high}))

    def draw(data: pd.DataFrame, ax: Axes) -> None:
        for label, curve in data.groupby("curve", sort=False):
            columns = (curve[name] for name in ("steps", "success", "low", "high"))
            drawing.plot_band(ax, *columns, label=label)
        ax.set(xscale="log", xlabel="Environment steps", ylabel="Success")
        ax.set_xlim(math.sqrt(data["steps"].max()), data["steps"].max())
        drawing.legend_below(ax)

    return Exhibit(
        "optimism",
        "The estimated model with and without optimism",
        caption=f"Success of the greedy policy on Taxi as it trains, with a {words.BAND}. "
        "Q-learning is at its best cell of the race.",
        data=pd.concat(tables, ignore_index=True),
        chart=draw,
        explained="learning-curves",
    )
