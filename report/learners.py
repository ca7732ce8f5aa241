"""The figures for "Which learner?"."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pandas as pd
import shared

from rlreport import figures as drawing
from rlreport import stats
from rlreport.analysis import Exhibit, Query, words
from rlreport.analysis.charts import Panels
from rlreport.analysis.queries import Runs
from rlreport.study.results import Results

RACE = "Control methods"
HARD = ("taxi", "slippery-lake")
SHORT = {"DP on an estimated model": "estimated model", "MC exploring starts": "exploring starts"}
"""Labels that fit on one line."""


def figures(results: Results) -> Iterator[Exhibit]:
    query = Query(results)
    yield _race(query)
    yield _initial_values(query)
    yield _over_training(query)
    yield _n_step(query)
    yield _one_change(query)
    yield _why_learners(query)


def _rivals(query: Query, env: str) -> dict[str, Runs]:
    return {SHORT.get(runs.label, runs.label): runs for runs in query.compared(RACE, env)}


def _race(query: Query) -> Exhibit:
    cases, cells = {}, []
    for env in shared.TASKS:
        rivals = _rivals(query, env)
        for runs in rivals.values():
            cells.append(words.settings({axis: runs.settings[axis] for axis in runs.axes}))
        cases[f"{runs.task.title}, {runs.setting('steps')} steps"] = rivals
    caption = "Final return at each method's best cell, on fresh seeds"
    race = shared.dot_plot("race", "The race: final return", caption, cases, "return")
    table = [[*row, cell] for row, cell in zip(race.table, ["Best cell", *cells], strict=True)]
    return replace(race, table=table, explained="best-cell")


def _initial_values(query: Query) -> Exhibit:
    rows = []
    for env in HARD:
        for method, runs in _rivals(query, env).items():
            for initial in runs.values("initial"):
                cell = runs.at(initial=initial)
                about = {"task": runs.task.title, "method": method}
                about["initial"] = str(cell.setting("initial"))
                rows.append(about | shared.summary(cell))
    data = pd.DataFrame(rows)

    def draw(data: pd.DataFrame, axes: Any) -> None:
        for ax, rows in shared.panels(data, "task", axes):
            for number, (initial, same) in enumerate(rows.groupby("initial", sort=False)):
                label, marker = f"initial {initial}", "ox"[number]
                drawing.plot_dots(ax, same["method"], same["success"], marker=marker, label=label)
            ax.set(xlabel="Success")
            drawing.legend_below(ax)

    return Exhibit(
        "race-sensitivity",
        "How much the initial value matters",
        caption="Final success at each initial value, with the other settings at the method's best "
        "cell. These are means over the few seeds that chose it, so only large gaps count.",
        data=data,
        chart=Panels(draw, columns=2, wide=True, height=2.3),
        explained="axes",
    )


def _over_training(query: Query) -> Exhibit:
    taxi, ice = query.runs("optimism"), query.runs("ice optimism")
    cases = {
        "Taxi": {
            "model, initial 0": taxi.at(initial=0),
            "model, initial −200": taxi.at(initial=-200),
            "Q-learning": query.runs("taxi speed q_learning"),
        },
        "Slippery lake": {
            "model, initial 1": ice.at(initial=1),
            "model, initial −1": ice.at(initial=-1),
            "Q-learning": query.runs("slippery-lake speed q_learning"),
        },
        "Random slippery lakes": {
            "model": query.runs("other ice estimated_model"),
            "first-visit MC": query.runs("other ice mc_control"),
            "Q-learning": query.runs("other ice q_learning"),
        },
    }
    tables = []
    for task, curves in cases.items():
        for label, runs in curves.items():
            band = stats.interval(runs.curve("success"))
            names = {"task": task, "experiment": runs.experiment.name, "curve": label}
            columns = {"steps": runs.curve("steps")[0], "success": band.mean}
            tables.append(pd.DataFrame(names | columns | {"low": band.low, "high": band.high}))

    def draw(data: pd.DataFrame, axes: Any) -> None:
        for ax, rows in shared.panels(data, "task", axes):
            shared.curves(ax, rows, "curve", "steps")
            ax.set(xscale="log", xlabel="Steps", xlim=(1000, rows["steps"].max()))
            drawing.legend_below(ax)

    return Exhibit(
        "optimism",
        "The estimated model as it trains",
        caption="Success during training, with 95% intervals. In the first two panels Q-learning "
        "is tuned for speed. On the random lakes nothing is tuned (γ = 0.98, ε = 0.5).",
        data=pd.concat(tables, ignore_index=True),
        chart=Panels(draw, columns=3, wide=True, height=2.5, share_y=True),
        explained="learning-curves",
    )


def _n_step(query: Query) -> Exhibit:
    rows = []
    for env in HARD:
        sarsa, whole = query.runs(f"{env} n-step"), query.runs(f"{env} whole returns")
        for alpha in sarsa.values("alpha"):
            along = {str(n): sarsa.at(alpha=alpha, n=n) for n in sarsa.values("n")}
            for n, runs in (along | {"MC": whole.at(alpha=alpha)}).items():
                about = {"task": runs.task.title, "alpha": f"α = {alpha}", "n": n}
                rows.append(about | shared.summary(runs))
    data = pd.DataFrame(rows)

    def draw(data: pd.DataFrame, axes: Any) -> None:
        for ax, rows in shared.panels(data, "task", axes):
            shared.curves(ax, rows, "alpha", "n", marker="o")
            ax.set(xlabel="Steps n before bootstrapping")
            ax.legend()

    return Exhibit(
        "n-step",
        "From TD to MC",
        caption=f"Final success of n-step SARSA after {sarsa.setting('steps')} steps (γ = 0.98, "
        f"ε = 0.2), with 95% intervals over {sarsa.seeds} seeds. MC is every-visit MC with the "
        "same settings.",
        data=data,
        table=shared.as_table(data, task="Task", alpha="Step size", n="n", text="Success"),
        chart=Panels(draw, columns=2, wide=True, height=2.0, share_y=True),
        explained="scores",
    )


def _one_change(query: Query) -> Exhibit:
    cases = {}
    for env in HARD:
        weighted = query.runs(f"{env} recency")
        constant = weighted.settings["epsilon"]
        cases[weighted.task.title] = {
            "first-visit MC": query.runs(f"{env} first-visit"),
            "constant α": query.runs(f"{env} constant step"),
            "decaying ε": query.runs(f"{env} decaying"),
            "recent returns": weighted.at(recency=1, final_epsilon=constant),
            "recent and decaying": weighted.at(recency=1, final_epsilon=0),
        }
    caption = (
        "Final return of MC control. The first three rows are tuned as in the race. The last two "
        "weight each return by the steps so far, and are not tuned"
    )
    return shared.dot_plot("one-change", "Forgetting old returns", caption, cases, "return")


def _why_learners(query: Query) -> Exhibit:
    cases = {}
    for env in ("cliff", "taxi"):
        repeats, cut = query.runs(f"{env} repeats"), query.runs(f"{env} cut")
        cases[cut.task.title] = {
            "first visit": repeats.at(visits="first"),
            "every visit": repeats.at(visits="every"),
            "visits share a weight": repeats.at(visits="shared"),
            "off-policy": cut.at(cut_cost=0),
            "off-policy, cut costs": cut.at(cut_cost=50),
        }
    for limit in query.runs("training limit").values("max_steps"):
        cases["Taxi"][f"starts, cut at {limit}"] = query.runs("training limit").at(max_steps=limit)
    caption = "Final success of three kinds of MC control, each with one thing changed"
    return shared.dot_plot("why-learners", "Why some kinds of MC fail", caption, cases, "success")
