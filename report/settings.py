"""The figures for "Which gamma and epsilon?": the grids, and tests of what gives them shape."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import shared

from rlreport import figures as drawing
from rlreport import stats
from rlreport.analysis import Exhibit, Query
from rlreport.analysis.charts import Heatmap, Panels
from rlreport.analysis.queries import Runs
from rlreport.reproductions.cozma_harris.published import GRID
from rlreport.study.results import Results

GRIDDED = [env for env in shared.TASKS if env != "blackjack"]
NEARLY = 0.1
ROUNDING = 1e-9


def figures(results: Results) -> Iterator[Exhibit]:
    query = Query(results)
    grids = [query.runs(f"{env} grid") for env in GRIDDED]
    cells = pd.concat(map(_cells, grids), ignore_index=True)
    yield _best_settings(grids, cells)
    yield _heatmaps(cells)
    yield _curves(query)
    yield _why_gamma(query)
    yield _why_epsilon(query)
    yield _why_holes(query)


def _cells(grid: Runs) -> pd.DataFrame:
    """A row for each cell of a grid. `best` is true in all that tie for the highest success."""
    data = pd.DataFrame(
        {"env": grid.task.env, "task": grid.task.title, "gamma": gamma, "epsilon": epsilon}
        | shared.summary(runs)
        | {"text": str(runs["success"])}
        for gamma in grid.values("gamma")
        for epsilon in grid.values("epsilon")
        for runs in [grid.at(gamma=gamma, epsilon=epsilon)]
    )
    data["best"] = data["success"] >= data["success"].max() - ROUNDING
    is_theirs = data["gamma"].isin(GRID["gamma"]) & data["epsilon"].isin(GRID["epsilon"])
    return data.assign(published=is_theirs & bool(grid.task.published))


def _best_settings(grids: list[Runs], cells: pd.DataFrame) -> Exhibit:
    rows = []
    for grid in grids:
        own = cells[cells["env"] == grid.task.env]
        at_gamma = own[own["gamma"] == grid.settings["gamma"]]
        good = at_gamma["epsilon"][at_gamma["success"] >= own["success"].max() - NEARLY - ROUNDING]
        rows.append(
            {
                "env": grid.task.env,
                "task": grid.task.title,
                "gamma": grid.setting("gamma"),
                "epsilon": grid.setting("epsilon"),
                "ties": own["best"].sum() - 1,
                "nearly": " to ".join(f"{e:g}" for e in sorted({good.min(), good.max()})),
                "optimum": f"{grid.task.optimal_success:.2f}",
            }
            | shared.summary(grid)
        )
    data = pd.DataFrame(rows, dtype=object)
    headings = {"task": "Task", "gamma": "γ", "epsilon": "ε", "ties": "Ties"}
    headings |= {"nearly": "ε nearly as good", "text": "Success", "optimum": "Optimum"}
    return Exhibit(
        "best-settings",
        "The best settings for MC control",
        caption="The best cell of each grid, how many others tie with it, and the values of ε that "
        f"come within {NEARLY} of it at that γ. Success is from {grid.seeds} fresh seeds, with a "
        "95% interval.",
        data=data,
        table=shared.as_table(data, **headings),
        explained="best-cell",
    )


def _heatmaps(cells: pd.DataFrame) -> Exhibit:
    titles = "Exploration ε", "Discount γ", ""
    chart = Heatmap("epsilon", "gamma", "success", "text", "best", *titles, (0, 1), "published")

    def draw(data: pd.DataFrame, axes: Any) -> None:
        for ax, rows in shared.panels(data, "task", axes):
            drawing.heatmap(rows, chart, ax)
        axes.flat[-1].set_axis_off()

    return Exhibit(
        "settings-heatmaps",
        "Success of MC control by γ and ε",
        caption=f"Final success of first-visit MC, as a mean over {cells['seeds'].min()} to "
        f"{cells['seeds'].max()} seeds. The best cells have a solid outline, and the published "
        "grid a dashed one. These seeds chose the best cells, which flatters them.",
        data=cells,
        chart=Panels(draw, rows=3, columns=2, wide=True, height=6.0),
        explained="best-cell",
    )


def _curves(query: Query) -> Exhibit:
    tables = []
    for env, axis, other, values in (
        ("cliff", "gamma", "epsilon", [0.94, 0.96, 0.98, 1.0]),
        ("taxi", "epsilon", "gamma", [0.1, 0.3, 0.5, 0.7]),
        ("slippery-lake", "epsilon", "gamma", [0.01, 0.2, 0.7]),
    ):
        grid = query.runs(f"{env} grid")
        for value in values:
            row = [grid.at(**{axis: value, other: each}) for each in grid.values(other)]
            band = stats.interval(np.mean([runs.curve("success") for runs in row], axis=0))
            label = f"{'γ' if axis == 'gamma' else 'ε'} = {value:g}"
            names = {"task": grid.task.title, "experiment": f"{env} grid", "curve": label}
            columns = {"episodes": row[0].curve("episodes")[0], "success": band.mean}
            tables.append(pd.DataFrame(names | columns | {"low": band.low, "high": band.high}))

    def draw(data: pd.DataFrame, axes: Any) -> None:
        for ax, rows in shared.panels(data, "task", axes):
            shared.curves(ax, rows, "curve", "episodes")
            ax.set(xlabel="Episodes", ylim=(0, None))
            drawing.legend_below(ax)

    return Exhibit(
        "settings-curves",
        "Learning curves along the setting that matters",
        caption="Success as first-visit MC trains, averaged over the other setting, with 95% "
        "intervals.",
        data=pd.concat(tables, ignore_index=True),
        chart=Panels(draw, columns=3, wide=True, height=2.4),
        explained="learning-curves",
    )


def _why_gamma(query: Query) -> Exhibit:
    cliff, lakes, cheap = map(query.runs, ["cliff grid", "random-lakes grid", "cheap holes"])
    cases = {
        "Cliff, ε = 0.3": {
            "γ = 1": cliff.at(gamma=1, epsilon=0.3),
            "γ = 0.94": cliff.at(gamma=0.94, epsilon=0.3),
            "0.94, a fall costs 1": query.runs("cheap fall"),
            "0.94, initial −50": query.runs("cliff initial"),
            "0.94, 4 × episodes": query.runs("cliff longer"),
        },
        "Random lakes, ε up to 0.5": {
            "γ = 1": lakes.pooled(gamma=1),
            "γ = 0.94": lakes.pooled(gamma=0.94),
            "1, a hole costs 1": cheap.pooled(gamma=1),
            "0.94, a hole costs 1": cheap.pooled(gamma=0.94),
        },
    }
    caption = "Final success of first-visit MC at a high and a low γ, with one thing changed"
    return shared.dot_plot("why-gamma", "Why a low γ fails", caption, cases, "success")


def _why_epsilon(query: Query) -> Exhibit:
    taxi, ice, longer = map(query.runs, ["taxi grid", "slippery-lake grid", "slippery-lake longer"])
    on_ice = {}
    for epsilon in longer.values("epsilon"):
        on_ice[f"ε = {epsilon}"] = ice.at(gamma=1, epsilon=epsilon)
        on_ice[f"{epsilon}, 4 × episodes"] = longer.at(epsilon=epsilon)
    cases = {
        "Taxi, γ = 0.98": {
            "ε = 0.7": taxi.at(gamma=0.98, epsilon=0.7),
            "ε = 0.1": taxi.at(gamma=0.98, epsilon=0.1),
            "0.1, illegal costs 1": query.runs("cheap illegal"),
            "0.1, goal pays 200": query.runs("rich delivery"),
            "0.1, initial −50": query.runs("taxi initial"),
            "0.1, 4 × episodes": query.runs("taxi longer"),
        },
        "Slippery lake, γ = 1": on_ice,
    }
    caption = "Final success of first-visit MC at a high and a low ε, with one thing changed"
    return shared.dot_plot("why-epsilon", "Why a low ε fails", caption, cases, "success")


def _why_holes(query: Query) -> Exhibit:
    cases = {
        f"Fatal holes, γ = {gamma}": {
            "a hole costs 10": query.runs("lake-holes grid").at(gamma=gamma, epsilon=0.3),
            "a hole costs 100": query.runs("hole rewards", hole=-100).at(gamma=gamma),
            "a hole costs 2.5": query.runs("hole rewards", hole=-2.5).at(gamma=gamma),
            "initial 100": query.runs("lake-holes initial").at(gamma=gamma),
            "4 × episodes": query.runs("lake-holes longer").at(gamma=gamma),
            "random maps": query.runs("random holes").at(gamma=gamma),
        }
        for gamma in (0.98, 0.6)
    }
    caption = "Final success of first-visit MC with fatal holes at ε = 0.3, with one thing changed"
    return shared.dot_plot("why-holes", "What a hole should cost", caption, cases, "success")
