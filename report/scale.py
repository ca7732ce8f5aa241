"""The figures for "How far does each scale?"."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
import shared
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
    yield _planner_work(query)
    yield _planner_reach(query)
    yield _learners(query)


def _planner_work(query: Query) -> Exhibit:
    data = pd.DataFrame(
        [
            {"experiment": runs.experiment.name, "size": runs.task.options["size"]}
            | {"states": f"{runs.task.n_states:,}"}
            | {column: runs[column] for column in ("sweeps", "backups", "success")}
            for runs in (lake.at(gamma=1) for lake in query.each_task("lakes value_iteration"))
        ],
        dtype=object,
    )
    columns = {name: name.capitalize() for name in ("states", "sweeps", "backups", "success")}
    return Exhibit(
        "planner-work",
        "The work of value iteration by size",
        caption="Value iteration at γ = 1 on one random lake of each side.",
        data=data,
        table=shared.as_table(data, size="Side", **columns),
        explained="planners",
    )


def _planner_reach(query: Query) -> Exhibit:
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
        "and γ. Below the line, the goal's reward, discounted over the shortest possible path, is "
        f"less than the stopping threshold of {formatting.number(theta)}.",
        experiments=["lakes value_iteration"],
        data=pd.DataFrame(rows, columns=["size", "gamma", "predicted", "reached"]),
        chart=draw,
        explained="planners",
    )


def _learners(query: Query) -> Exhibit:
    rows = []
    for lake in query.each_task("sized MC"):
        size = lake.task.options["size"]
        q_learning = query.runs("sized Q-learning", size=size)
        curves = {
            ("Monte Carlo", "ε-greedy"): lake.at(initial=0),
            ("Monte Carlo", "ε-greedy, initial −50"): lake.at(initial=-50),
            ("Monte Carlo", "exploring starts"): query.runs("sized starts", size=size),
            ("Q-learning", "initial 0"): q_learning.at(initial=0),
            ("Q-learning", "initial −50"): q_learning.at(initial=-50),
        }
        chance = formatting.significant(lake.task.random_success, 2)
        for (family, case), runs in curves.items():
            about = {"family": family, "case": case, "size": size, "chance": chance}
            rows.append(about | shared.summary(runs))
    data = pd.DataFrame(rows)

    def draw(data: pd.DataFrame, axes: Any) -> None:
        for ax, rows in shared.panels(data, "family", axes):
            shared.curves(ax, rows, "case", "size", marker="o")
            ax.set(xlabel=SIZE, xticks=rows["size"].unique())
            drawing.legend_below(ax)

    headings = {"size": "Side", "chance": "Success of a random episode", "family": "Method"}
    return Exhibit(
        "learners-by-size",
        "Learners on larger and larger lakes",
        caption=f"Final success after {lake.setting('steps')} steps, over {lake.seeds} random maps "
        "of each size, with 95% intervals.",
        data=data,
        table=shared.as_table(data, **headings, case="Case", text="Success"),
        chart=Panels(draw, columns=2, wide=True, height=2.4, share_y=True),
        explained="scores",
    )
