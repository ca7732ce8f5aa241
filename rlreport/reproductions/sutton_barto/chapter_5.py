"""Chapter 5, Monte Carlo methods."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from rlreport import figures, stats
from rlreport.analysis import findings, sentences, words
from rlreport.analysis.charts import Lines, Panels
from rlreport.analysis.exhibit import Exhibit
from rlreport.analysis.exhibits import curves, states
from rlreport.analysis.runs import Runs
from rlreport.envs.tasks.racing import RIGHT_TURN
from rlreport.mdp import MDP, Ints
from rlreport.reproductions.sutton_barto.parts import by_episode, grid
from rlreport.support import formatting


def _from_12(runs: Runs, title: str, **columns: Any) -> pd.DataFrame:
    """The hands of 12 to 21, where there is a choice to make."""
    data = states.on_grid(runs.task, **columns).assign(map=title)
    return data[data["state"].isin(grid(runs, "").layout.cells[:, :10].ravel())]


def blackjack_values(found: list[Runs]) -> Exhibit:
    """Figure 5.1: the values of sticking on 20, estimated and exact."""
    [runs], arrays = found, states.arrays_of(found[0])
    episodes = [words.count(arrays["checkpoint_episodes"][end], "episode") for end in (0, -1)]
    values = {f"After {episodes[end]}": arrays["checkpoint_values"][end] for end in (0, -1)}
    values["Exact"] = arrays["exact_values"]
    errors = runs.curve("error")
    first, last = (words.estimate(stats.interval(errors[:, end])) for end in (0, -1))
    return Exhibit(
        name="figure-5-1",
        title="Monte Carlo prediction in Blackjack",
        finding=f"The root-mean-square error of the values is {first} after {episodes[0]} and "
        f"{last} after {episodes[1]}, over {sentences.seeds([runs])}.",
        caption="Values of sticking only on 20 or 21 in Blackjack, estimated by first-visit MC on "
        "one seed, and computed exactly.",
        reading="Hands with a usable ace are rarer, so their estimates stay rough for longer.",
        method="A natural looks like any other 21 with a usable ace, so that cell's exact value is "
        "the mean of the two, weighted by how often each occurs.",
        data=pd.concat([_from_12(runs, title, value=v) for title, v in values.items()]),
        chart=grid(runs, "Value"),
    )


def blackjack_policy(found: list[Runs]) -> Exhibit:
    """Figure 5.2: the policy that exploring starts learns, and the optimal one."""
    [runs], arrays = found, states.arrays_of(found[0])
    best, actions = arrays["optimal_q"], partial(states.action_names, runs.task)
    loss = best.max(axis=1) - best[np.arange(len(best)), arrays["policy"]]
    learned = _from_12(
        runs, "Learned", value=arrays["values"], action=actions(arrays["policy"]), loss=loss
    )
    exact = _from_12(runs, "Exact", value=best.max(axis=1), action=actions(best.argmax(axis=1)))
    return Exhibit(
        name="figure-5-2",
        title="exploring starts in Blackjack",
        finding=f"The policy shown takes an optimal action in {(learned['loss'] < 1e-9).sum()} of "
        f"{len(learned)} hands. Over {sentences.seeds([runs])}, the expected return is "
        f"{runs.estimate('return')}, against an optimum of "
        f"{formatting.number(runs.task.optimal_return)}.",
        caption=f"Greedy policy and values of {runs.describe()} in Blackjack on one seed, and the "
        "optimal ones.",
        reading="Compare the line between hitting and sticking.",
        method="The exact policy comes from backward induction on the model of an infinite deck.",
        data=pd.concat([learned, exact]),
        chart=grid(runs, "Value", action="action"),
    )


def importance_sampling(found: list[Runs]) -> Exhibit:
    """Figure 5.3: the error of ordinary and of weighted importance sampling."""
    [runs] = found
    truth, errors, parts = runs["truth"], {}, []
    for weighting in ("ordinary", "weighted"):
        episodes, estimates = by_episode(runs.at(weighting=weighting), "estimate")
        errors[weighting] = squared = (estimates - truth) ** 2
        parts.append(curves.band(weighting, "episodes", episodes, squared))
    notes = []
    points = dict.fromkeys([int(abs(episodes - 10).argmin()), len(episodes) - 1])
    for at in points:
        ordinary, weighted = (runs.at().table.assign(error=each[:, at]) for each in errors.values())
        test = findings.compare(weighted, ordinary, "error", len(points))
        what = f"the mean squared error after {words.count(episodes[at], 'episode')}"
        notes.append(sentences.versus("weighted", "ordinary importance sampling", test, what))
    return Exhibit(
        name="figure-5-3",
        title="ordinary and weighted importance sampling",
        finding=words.sentences(f"The exact value is {formatting.number(truth, 6)}.", *notes),
        caption="Mean squared error of off-policy MC estimates of one Blackjack state (13 with a "
        "usable ace, against a 2) under sticking on 20 or 21, from random play. Lines are means of "
        f"{words.count(len(squared), 'seed')}, and each band is a {words.BAND}.",
        reading="Lower is better. The ordinary estimate is unbiased, but a few large weights can "
        "throw it far off while episodes are few.",
        method="The error is against the exact value. The book estimates it, as −0.27726.",
        data=pd.concat(parts),
        chart=Lines("episodes", "mean", "curve", "Episodes", "Mean squared error", log_x=True),
    )


def infinite_variance(found: list[Runs]) -> Exhibit:
    """Figure 5.4: estimates whose variance is infinite."""
    [runs] = found
    runs = replace(runs, table=runs.table.head(curves.MAX_CURVES))
    episodes, estimates = by_episode(runs, "estimate")
    truth, final = float(runs["truth"]), estimates[:, -1]
    return Exhibit(
        name="figure-5-4",
        title="infinite variance",
        finding=f"After {words.count(episodes[-1], 'episode')}, the estimates of "
        f"{words.count(runs.seeds, 'seed')} lie between {formatting.number(final.min())} and "
        f"{formatting.number(final.max())}. The exact value is {formatting.number(truth)}.",
        caption="First-visit MC estimates with ordinary importance sampling on a one-state task, "
        "where the weighted returns have infinite variance. Each line is one of "
        f"{words.count(runs.seeds, 'seed')}.",
        reading="Each jump is one long episode with a huge weight. Such episodes never stop "
        "coming, so the lines settle very slowly.",
        method="The target policy always goes left, and the behaviour picks either action at "
        "random. The axis stops at 3, below the highest peaks.",
        data=pd.DataFrame(
            {
                "seed": np.repeat(runs.column("seed").astype(int), len(episodes)),
                "episodes": np.tile(episodes, runs.seeds),
                "estimate": estimates.ravel(),
            }
        ),
        chart=Lines(
            "episodes",
            "estimate",
            "seed",
            "Episodes",
            "Estimated value",
            references={"exact": truth},
            log_x=True,
            legend=False,
            y_limits=(0, 3),
        ),
    )


def racetrack(found: list[Runs]) -> Exhibit:
    """Figure 5.5 and exercise 5.12: laps of the learned policy and of the optimal one."""
    learner, planner = found
    model = learner.task.model
    assert model
    rows = [
        (title, lap, step, *model.states[state])
        for title, runs in {"Learned": learner, "Exact": planner}.items()
        for lap, start in enumerate(np.flatnonzero(model.start))
        for step, state in enumerate(_lap(model, states.arrays_of(runs)["policy"], int(start)))
    ]
    return Exhibit(
        name="figure-5-5",
        title="the racetrack",
        finding=f"Over {sentences.seeds([learner])}, the greedy policy of {learner.title} earns "
        f"{learner['return']} on average, against an optimum of "
        f"{formatting.number(learner.task.optimal_return)}.",
        caption="Laps from each starting cell with the noise turned off, by the greedy policy of "
        f"{learner.describe()} on one seed and by the optimal policy. The book shows two tracks "
        "and leaves the method, its settings and the laps to exercise 5.12; this track is like "
        "its first.",
        reading="Each dot is one step. A line that stops short of the finish has crashed or "
        "stalled there. A crash draws a new starting cell, so from the worst cell it is optimal to "
        "crash at once.",
        method="Returns are exact, with the noise on: −1 a step, and back to the start after a "
        "crash.",
        data=pd.DataFrame(rows, columns=["policy", "lap", "step", "row", "column", "up", "right"]),
        chart=Panels(_draw_laps, columns=2, height=3.2),
    )


def _lap(model: MDP, policy: Ints, start: int) -> list[int]:
    """The states of a lap in which every action takes effect, up to the finish or a crash.

    The noise has a chance of 0.1, so the action's own outcome is the one that has over a half. A
    crash has none that likely, since it may put the car on any starting cell.
    """
    lap = [start]
    while True:
        pair = lap[-1] * model.n_actions + policy[lap[-1]]
        first, last = model.offsets[pair : pair + 2]
        outcome = first + model.probability[first:last].argmax()
        successor = int(model.successor[outcome])
        if model.probability[outcome] < 0.5 or successor in lap:
            return lap
        lap.append(successor)
        if model.ended[outcome]:
            return lap


def _draw_laps(data: pd.DataFrame, axes: Any) -> None:
    shades = {"#": 0.55, ".": 0.97, "S": 0.8, "G": 0.8}
    track = [[shades[letter] for letter in row] for row in RIGHT_TURN]
    for ax, (title, laps) in zip(axes, data.groupby("policy", sort=False), strict=True):
        ax.imshow(track, "gray", vmin=0, vmax=1)
        for _, lap in laps.groupby("lap"):
            ax.plot(lap["column"], lap["row"], ".-", color=figures.COLOURS[0], lw=0.6, ms=3)
        ax.text(10, len(track) - 1, "← Start", va="bottom")
        ax.text(len(track[0]) - 1, 6.5, "Finish ↑", ha="right", va="top")
        ax.set_title(title)
        ax.set_axis_off()
