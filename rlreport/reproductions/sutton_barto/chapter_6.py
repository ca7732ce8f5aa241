"""Chapter 6, temporal-difference learning."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from rlreport import figures, stats
from rlreport.analysis import findings, sentences, words
from rlreport.analysis.charts import GridMap, Lines, Panels
from rlreport.analysis.exhibit import Exhibit
from rlreport.analysis.exhibits import curves, states, trajectory
from rlreport.analysis.trials import Trial, describe_seeds
from rlreport.reproductions.sutton_barto.parts import by_episode, second_half, seeds
from rlreport.support import formatting


def random_walk(trials: list[Trial]) -> Exhibit:
    """Example 6.2: the values that TD(0) learns, and its error beside that of constant-α MC."""
    one_run, *compared = trials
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
    for trial in compared:
        for alpha in trial.axes["alpha"]:
            runs = trial.runs_at({"alpha": alpha})
            label = f"{trial.label}, {words.settings({'alpha': alpha})}"
            parts.append(curves.band(label, "episodes", *by_episode(trial, runs, "error")))
        best[f"{trial.label} at {words.settings(trial.best)}"] = trial.reported
    td, mc = compared
    pairs = len(td.axes["alpha"]) * len(mc.axes["alpha"])
    found = findings.compare(td.reported, mc.reported, "error", pairs)
    td_label, mc_label = best
    return Exhibit(
        name="example-6-2",
        title="TD(0) and constant-α MC on the random walk",
        finding=sentences.versus(td_label, mc_label, found, f"the RMS error after {td.budget}")
        + " Each is at its best α.",
        caption="Left: values of the five-state random walk during one run of TD(0) at α = 0.1, "
        "and the exact ones, 1/6 to 5/6. Right: the root-mean-square error of TD(0) and of "
        f"every-visit constant-α MC. Lines are means of {seeds(td.reported, 100)}.",
        reading="A larger α learns sooner, and then leaves more noise in the values.",
        method="All values start at 0.5. The CSV has each error's 95% interval.",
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


def windy_gridworld(trials: list[Trial]) -> Exhibit:
    """Example 6.5: SARSA's episodes against its steps, and its greedy path."""
    [trial] = trials
    runs, best = trial.reported, trial.task.optimal_return
    episodes, steps = by_episode(trial, runs, "steps")
    lengths = by_episode(trial, runs, "episode_length")[1]
    late = lengths[:, -max(1, len(episodes) // 10) :].mean(axis=1)
    curve = curves.band(trial.label, "episodes", np.append(0, episodes), np.insert(steps, 0, 0, 1))
    walk = trajectory.exhibit(trial)
    assert isinstance(walk.chart, GridMap) and walk.data is not None
    optimal, stuck = np.isclose(runs["return"], best).sum(), (runs["looping"] > 0.5).sum()
    return Exhibit(
        name="example-6-5",
        title="SARSA on the windy gridworld",
        finding=f"At the end of training an episode takes {words.estimate(stats.interval(late))} "
        f"steps, exploring included, where the shortest path takes {formatting.number(-best)}. The "
        f"greedy policy takes a shortest path on {optimal:,} of {describe_seeds(trials)}, and "
        f"never reaches the goal on {stuck:,}. The book reports about 17 steps and a shortest "
        "path, for its one run.",
        caption=f"Left: the steps that {trial.describe()} needs to finish its episodes on the "
        f"windy gridworld. The line is the mean of {describe_seeds(trials)}, where the book shows "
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


def cliff_walking(trials: list[Trial]) -> Exhibit:
    """Example 6.6: what SARSA and Q-learning earn on the cliff while they explore."""
    (sarsa, q_learning), task = trials, trials[0].task
    online = [by_episode(trial, trial.reported, "training_return") for trial in trials]
    late = [second_half(returns) for _, returns in online]
    a, b = (t.reported.assign(training_return=each) for t, each in zip(trials, late, strict=True))
    found = findings.compare(a, b, "training_return")
    greedy = (f"{formatting.number(t.reported['return'].median())} for {t.label}" for t in trials)
    return Exhibit(
        name="example-6-6",
        title="SARSA and Q-learning on the cliff",
        finding=words.sentences(
            sentences.versus(sarsa.label, q_learning.label, found, "the return while exploring"),
            f"The median return of the final greedy policy is {words.listed(greedy)}.",
        ),
        caption=f"Return of the training episodes of {words.listed(t.describe() for t in trials)} "
        f"on Cliff. Lines are means of {describe_seeds(trials)}, and each band is a {words.BAND}.",
        reading="Q-learning learns the values of the shortest path, along the edge, and falls off "
        "it when it explores. SARSA's values count the exploring, which steers it away.",
        method="Each point averages the episodes since the one before, and the axis stops at −100. "
        "The return while exploring is the mean over the second half of training. Greedy "
        "returns are medians, since a policy that loops is charged for every step of the limit.",
        data=pd.concat(
            [
                curves.band(t.label, "episodes", *each)
                for t, each in zip(trials, online, strict=True)
            ]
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
                trial.label,
                words.estimate(stats.interval(returns)),
                formatting.number(trial.reported["return"].median()),
                formatting.share(trial.reported["looping"].mean()),
            ]
            for trial, returns in zip(trials, late, strict=True)
        ],
    )


def maximisation_bias(trials: list[Trial]) -> Exhibit:
    """Figure 6.5: how often Q-learning and Double Q-learning take the worse action."""
    single, double = trials
    parts, overall, peaks = [], [], []
    for trial in trials:
        episodes, lengths = by_episode(trial, trial.reported, "episode_length")
        left = 100 * (lengths - 1)  # Going right ends the episode in one step, and left in two.
        parts.append(curves.band(trial.label, "episodes", episodes, left))
        mean = np.average(left, axis=1, weights=np.diff(episodes, prepend=0))
        overall.append(trial.reported.assign(left=mean))
        peaks.append(f"{formatting.share(left.mean(axis=0).max() / 100)} with {trial.label}")
    found = findings.compare(overall[0], overall[1], "left")
    least = 100 * single.settings["epsilon"] / 2
    what = "the percentage of all episodes that go left"
    return Exhibit(
        name="figure-6-5",
        title="maximisation bias",
        finding=words.sentences(
            sentences.versus(single.label, double.label, found, what),
            f"The curves peak at {words.listed(peaks)}; the least that exploring allows is "
            f"{formatting.number(least)}%.",
        ),
        caption=f"How often {words.listed(trial.describe() for trial in trials)} go left, which "
        f"loses 0.1 on average. Lines are means of {seeds(single.reported, 10_000)}, and each "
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
