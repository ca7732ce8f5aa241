"""Made-up exhibits of every kind, ordinary and awkward, on the real tasks' grids."""

from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pandas as pd

from rlreport import envs
from rlreport.analysis.charts import GridMap, Heatmap, Intervals, Lines, QTable
from rlreport.analysis.exhibit import Exhibit, Page, Report

AWKWARD = r"$x^2$ 50% a_b & {c} \d #1 <é|湖>"
LONG = "Off-policy Monte Carlo control with weighted importance sampling, γ = 0.98, ε = 0.3"


def exhibit(name, data=None, chart=None, **fields):
    data = pd.DataFrame({"a": [1]}) if data is None else data
    text = f"Title of {name}", "A finding.", "A caption.", "", ""
    return replace(Exhibit(name, *text, [], [], data, chart, is_figure=bool(chart)), **fields)


def report(*exhibits, **fields):
    page = Page("page", "A page", "Tasks", "Its finding.", list(exhibits))
    return replace(Report("A study", "", "", None, [page], [], {}), **fields)


def curves(labels, points=50, top=1.0, **options):
    x, noise = np.linspace(100, 5000, points), np.random.default_rng(0)
    parts = []
    for index, label in enumerate(labels, 1):
        y = top * (1 - np.exp(-x * index / 6000) + noise.normal(0, 0.01, points))
        band = {"low": y - 0.04 * abs(top), "high": y + 0.04 * abs(top)}
        parts.append(pd.DataFrame({"x": x, "y": y, "by": label, **band}))
    chart = Lines("x", "y", "by", "Episodes", "Success probability")
    return pd.concat(parts), replace(chart, **options)


def cells(columns, rows, form="{:.0%}", **options):
    data = pd.DataFrame(product(columns, rows), columns=["x", "y"])
    data["value"] = np.random.default_rng(0).random(len(data))
    data["text"], data["best"] = data.value.map(form.format), data.value == data.value.max()
    chart = Heatmap("x", "y", "value", "text", "best", "Exploration ε", "Discount γ", "Success")
    return data, replace(chart, **options)


def dots(rows, groups=("",), panels=("",), note="", **options):
    data = pd.DataFrame(product(panels, rows, groups), columns=["panel", "row", "group"])
    value = 10 ** np.random.default_rng(0).uniform(3, 6.5, len(data))
    data = data.assign(value=value, low=0.7 * value, high=1.3 * value, note=note)
    chart = Intervals("row", "value", "Samples", "group", "panel", "note")
    return data, replace(chart, **options)


def grid(mdp, titles=("DP", "MC"), panels=slice(None), **options):
    layout, noise = mdp.layout, np.random.default_rng(0)
    states = layout.cells[panels][~np.isin(layout.marks[panels], ["H", "C"])]
    data = pd.DataFrame(product(titles, np.sort(states[states >= 0])), columns=["by", "state"])
    data["value"] = np.linspace(-20, 15, len(data))
    data["action"] = noise.choice(layout.actions, len(data))
    return data, replace(GridMap(layout, "value", "Value", "action", "by"), **options)


def strips(states, actions, titles=("DP", "MC")):
    data = pd.DataFrame(product(titles, range(states), actions), columns=["by", "state", "action"])
    data["q"] = np.random.default_rng(0).normal(size=len(data))
    return data, QTable("by", "Action value")


def changed(sample, **columns):
    return sample[0].assign(**columns), sample[1]


def outlined(ax):
    """The (column, row) of each cell that a heatmap marks as the best."""
    return {tuple(box.mean(axis=0) // 1) for box in ax.collections[-1].get_segments()}


def lake(size):
    return envs.frozen_lake(envs.random_map(size, seed=1))


@cache
def gallery():
    taxi, cliff = (envs.from_gymnasium(envs.make(id)) for id in ("Taxi-v4", "CliffWalking-v1"))
    epsilons, gammas = [0.1, 0.2, 0.3, 0.4, 0.5], [1.0, 0.98, 0.96, 0.94]
    by_epsilon, optimum = [f"ε = {e}" for e in epsilons], {"Optimum": 1.0, "Random policy": 0.05}
    sweeps = pd.DataFrame({"x": range(40), "y": [*np.geomspace(10, 1e-11, 39), 0], "by": "VI"})
    sizes = pd.DataFrame({"x": 2 ** np.arange(3, 10), "y": 4.0 ** np.arange(7), "by": "DP"})
    gaps = [np.nan, 1, np.inf, 0.5, -np.inf, 0.2]
    samples = {
        "curves": curves(by_epsilon, references=optimum, ordered=True, y_limits=(0, 1)),
        "curves-twelve": curves([f"Method {n}" for n in range(12)], top=-25_000),
        "curves-long": curves([LONG, AWKWARD, "_x" * 40], x_label=LONG, y_label=LONG),
        "curves-alike": curves(range(10), log_x=True, legend=False, references={"True": 1}),
        "curves-log": (sweeps, Lines("x", "y", "by", "Sweep", "Largest change", log_y=True)),
        "curves-few": (sizes, curves("a", log_x=True, log_y=True, markers=True)[1]),
        "curves-point": curves("ab", points=1),
        "curves-gaps": changed(curves("a", 6, references={"Best": np.inf}), y=gaps, low=gaps),
        "curves-flat": changed(curves("a"), y=7.93, low=7.93 - 1e-14, high=7.93),
        "curves-none": changed(curves("a", log_y=True), y=0, low=0, high=np.nan),
        "heatmap": cells(epsilons, gammas, limits=(0, 1)),
        "heatmap-one": cells([0.1], [1]),
        "heatmap-huge": cells(np.arange(30) / 100, np.arange(30) / 100),
        "heatmap-long": cells([LONG, AWKWARD, "c"], [LONG, AWKWARD], "{:.2f} ± 0.01", y_label=LONG),
        "heatmap-gaps": changed(cells("abc", "de"), value=gaps),
        "heatmap-none": changed(cells("ab", "c", value_label=AWKWARD), value=np.nan),
        "dots": dots(["SARSA", "Q-learning", "MC"], references={"Optimum": 4e6}),
        "dots-panels": dots(
            ["Published", "Ours, until solved"],
            ["DP backups", "MC steps"],
            ["Cliff", "Taxi"],
            "3 of 30 not reached",
            log=True,
        ),
        "dots-long": dots([LONG, AWKWARD], [LONG, "b"], [LONG], LONG, value_label=LONG),
        "dots-gaps": changed(dots("abcdef", note="not reached"), value=gaps, low=gaps, high=gaps),
        "map-lake": grid(lake(8)),
        "map-numbers": grid(lake(8), ["DP"], annotate=True),
        "map-cliff": grid(cliff),
        "map-taxi": grid(taxi, panels=[0, 3]),
        "map-taxi-whole": grid(taxi),
        "map-blackjack": grid(envs.blackjack(), panels=np.s_[:, :10]),
        "map-ties": changed(
            grid(envs.gridworld(), [f"k = {k}" for k in range(6)], annotate=True),
            action=["left+up", "down", "left+down+right+up"] * 32,
        ),
        "map-strip": changed(grid(envs.frozen_lake(["SFG"]), [LONG, AWKWARD]), value=gaps),
        "map-32": grid(lake(32), ["DP"]),
        "map-128": grid(lake(128)),
        "q-taxi": strips(500, taxi.layout.actions),
        "q-one": strips(1, [AWKWARD], [LONG]),
        "q-huge": strips(3000, range(40), ["DP"]),
    }
    return {name: exhibit(name, *sample) for name, sample in samples.items()}
