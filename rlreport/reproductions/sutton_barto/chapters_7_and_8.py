"""Chapter 7, n-step bootstrapping, and chapter 8, planning and learning."""

from typing import Any

import numpy as np
import pandas as pd

from rlreport import figures, stats
from rlreport.analysis import findings, sentences, words
from rlreport.analysis.charts import Lines, Panels
from rlreport.analysis.exhibit import Exhibit
from rlreport.analysis.exhibits import curves, states
from rlreport.analysis.runs import Runs
from rlreport.mdp import MDP
from rlreport.reproductions.sutton_barto.parts import by_episode, seeds
from rlreport.support import formatting


def n_step_td(found: list[Runs]) -> Exhibit:
    """Figure 7.2: the early error of n-step TD, by n and α."""
    [runs] = found
    exact = states.arrays_of(runs)["exact_values"][1:-1]
    unlearned = float(np.sqrt((exact**2).mean()))
    alphas, parts, best, best_alpha = runs.axes["alpha"], [], {}, {}
    for n in runs.axes["n"]:
        cells = [runs.at(n=n, alpha=alpha) for alpha in alphas]
        errors = np.array([cell.curve("error").mean(axis=1) for cell in cells])
        # At α = 0 nothing is learned, so the error there is known without a run.
        samples = np.insert(errors.T, 0, unlearned, axis=1)
        parts.append(curves.band(f"n = {n}", "alpha", np.append(0, alphas), samples))
        at = int(errors.mean(axis=1).argmin())
        best[n], best_alpha[n] = cells[at].table.assign(error=errors[at]), alphas[at]
    shape = findings.shape("n", list(best), list(best.values()), "error")
    means = dict(zip(shape.values, map(formatting.number, shape.means), strict=True))
    ends = (f"{means[n]} at n = {n}" for n in (min(best), max(best)) if n != shape.best)
    return Exhibit(
        name="figure-7-2",
        title="n-step TD on the random walk",
        finding=f"With the best α for each n, accuracy {sentences.trend(shape)}. The lowest "
        f"mean error is {means[shape.best]}, at n = {shape.best} and α = "
        f"{formatting.number(best_alpha[shape.best])}, against {words.listed(ends)}.",
        caption="Root-mean-square error of n-step TD against the exact values of the 19-state "
        f"random walk, averaged over the first {runs.budget} and over "
        f"{seeds(runs, 100)}. The book's grid of α is finer.",
        reading="Lower is better. The longer the return, the smaller the α that it can bear.",
        method="Every setting meets the same walks. A state that none of a run's walks visits is "
        "left out of its error. The axis stops at 0.55.",
        data=pd.concat(parts, ignore_index=True),
        chart=Panels(_draw_n_step, height=3.1),
    )


def _draw_n_step(data: pd.DataFrame, ax: Any) -> None:
    chart = Lines("alpha", "mean", "curve", "Step size α", "Mean RMS error", ordered=True)
    figures.lines(data.drop(columns=["low", "high"]), chart, ax)
    ax.set_ylim(min(0.25, data["mean"].min() - 0.01), 0.55)


def _shortest_episode(model: MDP) -> int:
    """The fewest steps from the start to the end of an episode, by breadth-first search."""
    origin = np.repeat(np.arange(model.n_states), np.diff(model.offsets[:: model.n_actions]))
    reached, steps = model.start > 0, 1
    while not model.ended[reached[origin]].any():
        reached[model.successor[reached[origin]]] = True
        steps += 1
    return steps


def dyna_maze(found: list[Runs]) -> Exhibit:
    """Figure 8.2: the length of Dyna-Q's episodes, by the number of planning steps."""
    [runs] = found
    assert runs.task.model
    shortest = _shortest_episode(runs.task.model)
    parts, totals = [], {}
    table = [["Planning steps", "Steps in all", "Steps per episode, at the end"]]
    for n in runs.axes["planning_steps"]:
        cell = runs.at(planning_steps=n)
        episodes, lengths = by_episode(cell, "episode_length")
        parts.append(curves.band(words.count(n, "planning step"), "episodes", episodes, lengths))
        totals[words.count(n, "planning step")] = cell.table
        spent = (stats.interval(each) for each in (cell.column("steps"), lengths[:, -1]))
        table.append([str(n), *map(words.estimate, spent)])
    data = pd.concat(parts, ignore_index=True)
    if episodes[-1] > 1:
        data = data[data["episodes"] > 1]
    what = f"steps taken to finish {runs.budget}"
    return Exhibit(
        name="figure-8-2",
        title="Dyna-Q in a maze",
        finding=f"{sentences.ranking(findings.rank(totals, 'steps'), what)} The shortest path "
        f"has {shortest} steps.",
        caption="Length of the episodes of Dyna-Q (γ = 0.95, ε = 0.1, α = 0.1) in the maze. Lines "
        f"are means of {seeds(cell, 30)}, and each band is a {words.BAND}.",
        reading="With no planning, Dyna-Q is Q-learning, and an episode carries news of the goal "
        "one step further back. Planning carries it along every remembered step.",
        method="As in the book, the first episode is not drawn: it is a random walk, whatever the "
        "planning. Exploring keeps episodes a little longer than the shortest path.",
        data=data,
        chart=Lines(
            "episodes",
            "mean",
            "curve",
            "Episodes",
            "Steps per episode",
            references={"shortest path": shortest},
        ),
        table=table,
    )
