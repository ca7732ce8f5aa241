"""The figures for "How far does each scale?"."""

from collections.abc import Iterator
from typing import Any

import causes
import pandas as pd
from matplotlib.axes import Axes

from rlreport import figures as drawing
from rlreport.analysis import Exhibit, Query
from rlreport.analysis.charts import Panels
from rlreport.study.results import Results
from rlreport.support import formatting

GOAL_REWARD = 100
SIZE = "Side of the lake"


def figures(results: Results) -> Iterator[Exhibit]:
    query = Query(results)
    yield _learners(query)
    yield _planner(query)


def _learners(query: Query) -> Exhibit:
    rows = []
    for experiment in ("sized MC", "sized Q-learning"):
        for runs in query.each_task(experiment):
            mean = runs.interval("success")
            chance = causes.three_digits(runs.task.random_success)
            about = experiment, runs.label, runs.task.options["size"]
            rows.append((*about, mean.mean, mean.low, mean.high, chance))

    def draw(data: pd.DataFrame, axes: Any) -> None:
        for method, rows in data.groupby("method", sort=False):
            columns = (rows[name] for name in ("size", "success", "low", "high"))
            drawing.plot_band(axes[0], *columns, marker="o", label=method)
        axes[0].set(ylabel="Success")
        axes[0].legend()
        lakes = data.drop_duplicates("size")
        axes[1].plot(lakes["size"], lakes["chance_of_goal"], marker="o", color="black")
        axes[1].set(ylabel="Chance of meeting the goal", yscale="log")
        for ax in axes:
            ax.set(xlabel=SIZE, xticks=lakes["size"])

    names = ["experiment", "method", "size", "success", "low", "high", "chance_of_goal"]
    return Exhibit(
        "learners-by-size",
        "Learners on larger and larger lakes",
        caption=f"Left: final greedy success after {runs.trial.budget}, over {runs.seeds} random "
        f"maps of each size, with a 95% interval. Right: the exact chance that a random episode of "
        f"{runs.task.max_steps:,} steps meets the goal, as a mean over the same maps.",
        data=pd.DataFrame(rows, columns=names),
        chart=Panels(draw, columns=2, wide=True, height=2.0),
        explained="scores",
    )


def _planner(query: Query) -> Exhibit:
    rows = []
    for lake in query.each_task("lakes value_iteration"):
        size, theta = lake.task.options["size"], lake.settings["theta"]
        for gamma in lake.values("gamma"):
            # No path from corner to corner is shorter than this.
            distance = 2 * (size - 1)
            signal = GOAL_REWARD * gamma ** (distance - 1)
            rows.append((size, gamma, signal > theta, lake.at(gamma=gamma)["success"] > 0))

    def draw(data: pd.DataFrame, ax: Axes) -> None:
        for reached, label, marker in ((True, "reaches the goal", "o"), (False, "does not", "x")):
            rows = data[data["reached"] == reached]
            ax.plot(rows["size"], rows["gamma"], marker, label=label)
        sizes = pd.Series(range(data["size"].min(), data["size"].max() + 1))
        least = (theta / GOAL_REWARD) ** (1 / (2 * (sizes - 1) - 1))
        ax.plot(sizes, least, color="black", label="the goal's reward falls to the threshold")
        ax.set(xscale="log", xlabel=SIZE, ylabel="Discount γ")
        ax.set_xticks(data["size"].unique(), data["size"].unique())
        ax.minorticks_off()
        drawing.legend_below(ax)

    return Exhibit(
        "planner-reach",
        "How far value iteration can see",
        caption="Whether the policy of value iteration reaches the goal, by the size of the lake "
        "and γ. Below the line, the goal's reward, discounted over the shortest path there could "
        f"be, is less than the stopping threshold of {formatting.number(theta)}.",
        experiments=["lakes value_iteration"],
        data=pd.DataFrame(rows, columns=["size", "gamma", "predicted", "reached"]),
        chart=draw,
        explained="planners",
    )
