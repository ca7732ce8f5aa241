"""Chapter 6, temporal-difference learning."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from rlreport import figures, stats
from rlreport.analysis import findings, sentences, words
from rlreport.analysis.charts import GridMap, Lines, Panels
from rlreport.analysis.exhibit import Exhibit
from rlreport.analysis.exhibits import curves, maps, states
from rlreport.analysis.runs import Runs
from rlreport.reproductions.sutton_barto.parts import by_episode, seeds
from rlreport.support import formatting


def random_walk(found: list[Runs]) -> Exhibit:
    """Example 6.2: the values that TD(0) learns, and its error beside that of constant-α MC."""
    one_run, *compared = found
    arrays, inner = states.arrays_of(one_run), slice(1, -1)
    values = {"Exact": arrays["exact_values"]}
    values["At the start"] = np.full(len(values["Exact"]), one_run.settings["initial"])
    for count, row in zip(arrays["checkpoint_episodes"], arrays["checkpoint_values"], strict=True):
        values[words.count(count, "episode")] = row
    parts = [
        pd.DataFrame({"curve": label, "state": list("ABCDE"), "mean": row[inner]})
        for label, row in values.items()
    ]
    best = {}
    for runs in compared:
        for alpha in runs.axes["alpha"]:
            label = f"{runs.title}, {words.settings({'alpha': alpha})}"
            parts.append(curves.band(label, "episodes", *by_episode(runs.at(alpha=alpha), "error")))
        best[f"{runs.title} at {words.settings(runs.chosen)}"] = runs.table
    td, mc = compared
    pairs = len(td.axes["alpha"]) * len(mc.axes["alpha"])
    test = findings.compare(td.table, mc.table, "error", pairs)
    td_label, mc_label = best
    return Exhibit(
        name="example-6-2",
        title="TD(0) and constant-α MC on the random walk",
        finding=sentences.versus(td_label, mc_label, test, f"the RMS error after {td.budget}")
        + " Each is at its best α.",
        caption="Left: values of the five-state random walk during one run of TD(0) at α = 0.1, "
        "and the exact ones, 1/6 to 5/6. Right: the root-mean-square error of TD(0) and of "
        f"every-visit constant-α MC. Lines are means of {seeds(td, 100)}.",
        reading="A larger α learns sooner, and then leaves more noise in the values.",
        method="All values start at 0.5.",
        data=pd.concat(parts, ignore_index=True),
        chart=Panels(_draw_walk, columns=2, wide=True, height=2.9),
    )


def _draw_walk(data: pd.DataFrame, axes: Any) -> None:
    values, errors = axes
    for label, rows in data.dropna(subset="state").groupby("curve", sort=False):
        figures.plot_band(values, rows["state"], rows["mean"], label=label, marker=".")
    values.set(xlabel="State", ylabel="Estimated value")
    for label, rows in data.dropna(subset="episodes").groupby("curve", sort=False):
        dashes = "-" if str(label).startswith("TD") else "--"
        errors.plot(rows["episodes"], rows["mean"], linestyle=dashes, label=label)
    errors.set(xlabel="Episodes", ylabel="RMS error", xlim=(0, None), ylim=(0, 0.25))
    for ax in axes:
        figures.legend_below(ax)


def windy_gridworld(found: list[Runs]) -> Exhibit:
    """Example 6.5: SARSA's episodes against its steps, and its greedy path."""
    [runs] = found
    best = runs.task.optimal_return
    episodes, steps = by_episode(runs, "steps")
    lengths = by_episode(runs, "episode_length")[1]
    late = lengths[:, -max(1, len(episodes) // 10) :].mean(axis=1)
    curve = curves.band(runs.title, "episodes", np.append(0, episodes), np.insert(steps, 0, 0, 1))
    walk = maps.trajectory(runs)
    assert isinstance(walk.chart, GridMap) and walk.data is not None
    optimal, stuck = (
        np.isclose(runs.column("return"), best).sum(),
        (runs.column("looping") > 0.5).sum(),
    )
    return Exhibit(
        name="example-6-5",
        title="SARSA on the windy gridworld",
        finding=f"At the end of training an episode takes {words.estimate(stats.interval(late))} "
        f"steps, exploring included, where the shortest path takes {formatting.number(-best)}. The "
        f"greedy policy takes a shortest path on {optimal:,} of {sentences.seeds(found)}, and "
        f"never reaches the goal on {stuck:,}. The book reports about 17 steps and a shortest "
        "path, for its one run.",
        caption=f"Left: the steps that {runs.describe()} needs to finish its episodes on the "
        f"windy gridworld. The line is the mean of {sentences.seeds(found)}, where the book shows "
        f"one run, and the band is a {words.BAND}. Right: the first seed's greedy path.",
        reading="A steeper line means shorter episodes. At so large an α the values never settle, "
        "so a greedy policy can be caught in a loop that learning would soon leave.",
        method="The end of training is its last tenth. The wind pushes upwards by 0, 0, 0, 1, 1, "
        "1, 2, 2, 1 and 0 cells, from the left column to the right, so the dark cells are never "
        "entered.",
        data=pd.concat([curve, walk.data.assign(curve="greedy path")], ignore_index=True),
        chart=Panels(partial(_draw_windy, walk.chart, -best), columns=2, wide=True, height=2.7),
    )


def _draw_windy(path: GridMap, shortest: float, data: pd.DataFrame, axes: Any) -> None:
    ax, rows = axes[0], data.dropna(subset="episodes")
    [line] = ax.plot(rows["mean"], rows["episodes"], label=rows["curve"].iloc[0])
    band = rows["episodes"], rows["low"], rows["high"]
    ax.fill_betweenx(*band, color=line.get_color(), alpha=0.18, linewidth=0)
    fastest = shortest * rows["episodes"], rows["episodes"]
    ax.plot(*fastest, color="0.3", linestyle=":", label="Shortest path every time")
    ax.set(xlabel="Time steps", ylabel="Episodes")
    figures.legend_below(ax)
    figures.grid_map(data.dropna(subset="state").astype({"state": int}), path, axes[1])


def cliff_walking(found: list[Runs]) -> Exhibit:
    """Example 6.6: what SARSA and Q-learning earn on the cliff while they explore."""
    (sarsa, q_learning), task = found, found[0].task
    online = [by_episode(runs, "training_return") for runs in found]
    late = [returns[:, returns.shape[1] // 2 :].mean(axis=1) for _, returns in online]
    a, b = (t.table.assign(training_return=each) for t, each in zip(found, late, strict=True))
    test = findings.compare(a, b, "training_return")
    greedy = (f"{formatting.number(t.table['return'].median())} for {t.title}" for t in found)
    return Exhibit(
        name="example-6-6",
        title="SARSA and Q-learning on the cliff",
        finding=words.sentences(
            sentences.versus(sarsa.title, q_learning.title, test, "the return while exploring"),
            f"The median return of the final greedy policy is {words.listed(greedy)}.",
        ),
        caption=f"Return of the training episodes of {words.listed(t.describe() for t in found)} "
        f"on Cliff. Lines are means of {sentences.seeds(found)}, and each band is a {words.BAND}.",
        reading="Q-learning learns the values of the shortest path, along the edge, and falls off "
        "it when it explores. SARSA's values count the exploring, which steers it away.",
        method="Each point averages the episodes since the one before, and the axis stops at −100. "
        "The return while exploring is the mean over the second half of training. Greedy "
        "returns are medians, since a policy that loops is charged for every step of the limit.",
        data=pd.concat(
            [curves.band(t.title, "episodes", *each) for t, each in zip(found, online, strict=True)]
        ),
        chart=Lines(
            "episodes",
            "mean",
            "curve",
            "Episodes",
            "Return while exploring",
            references={"optimum": task.optimal_return},
            y_limits=(-100, 0),
        ),
        table=[["Method", "While exploring", "Greedy, median", "Greedy policy loops"]]
        + [
            [
                runs.title,
                words.estimate(stats.interval(returns)),
                formatting.number(runs.table["return"].median()),
                formatting.share(runs["looping"]),
            ]
            for runs, returns in zip(found, late, strict=True)
        ],
    )


def maximisation_bias(found: list[Runs]) -> Exhibit:
    """Figure 6.5: how often Q-learning and Double Q-learning take the worse action."""
    single, double = found
    parts, overall, peaks = [], [], []
    for runs in found:
        episodes, lengths = by_episode(runs, "episode_length")
        left = 100 * (lengths - 1)  # Going right ends the episode in one step, and left in two.
        parts.append(curves.band(runs.title, "episodes", episodes, left))
        mean = np.average(left, axis=1, weights=np.diff(episodes, prepend=0))
        overall.append(runs.table.assign(left=mean))
        peaks.append(f"{formatting.share(left.mean(axis=0).max() / 100)} with {runs.title}")
    test = findings.compare(overall[0], overall[1], "left")
    least = 100 * single.settings["epsilon"] / 2
    what = "the percentage of all episodes that go left"
    return Exhibit(
        name="figure-6-5",
        title="maximisation bias",
        finding=words.sentences(
            sentences.versus(single.title, double.title, test, what),
            f"The curves peak at {words.listed(peaks)}; the least that exploring allows is "
            f"{formatting.number(least)}%.",
        ),
        caption=f"How often {words.listed(runs.describe() for runs in found)} go left, which "
        f"loses 0.1 on average. Lines are means of {seeds(single, 10_000)}, and each "
        f"band is a {words.BAND}.",
        reading="Going left leads to a choice of noisy gambles. The largest of their estimates is "
        "too high, and Q-learning takes it as the value of going left.",
        method="Each point averages the episodes since the one before. There are 10 gambles, a "
        "number that the book leaves open, and 100 quantiles stand for their normal rewards.",
        data=pd.concat(parts, ignore_index=True),
        chart=Lines(
            "episodes",
            "mean",
            "curve",
            "Episodes",
            "Episodes that go left (%)",
            references={"optimum": least},
            y_limits=(0, 100),
        ),
    )
