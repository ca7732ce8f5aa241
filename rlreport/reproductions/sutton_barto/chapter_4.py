"""Chapter 4, dynamic programming."""

from typing import Any

import numpy as np
import pandas as pd

from rlreport import figures
from rlreport.analysis import words
from rlreport.analysis.charts import Panels
from rlreport.analysis.exhibit import Exhibit
from rlreport.analysis.exhibits import states
from rlreport.analysis.runs import Runs
from rlreport.envs.tasks.rental import FLEETS, MOST_CARS, MOST_MOVED
from rlreport.reproductions.sutton_barto.parts import grid
from rlreport.support import formatting

_TIE = 1e-10
"""Stakes whose values are this close are equally good."""


def policy_evaluation(found: list[Runs]) -> Exhibit:
    """Figure 4.1: the random policy's values on the small gridworld, sweep by sweep."""
    [runs], arrays = found, states.arrays_of(found[0])
    run, frames = runs.table.iloc[0], arrays["history_values"]
    shown = {f"After {words.count(k, 'sweep')}": k for k in (0, 1, 2, 3, 10) if k < len(frames)}
    parts = [
        states.on_grid(
            runs.task,
            value=frames[k],
            action=states.greedy_names(runs.task, arrays["history_q"][k]),
        ).assign(map=title)
        for title, k in (shown | {"Converged": -1}).items()
    ]
    return Exhibit(
        name="figure-4-1",
        title="iterative policy evaluation",
        finding=f"After {words.count(run['sweeps'], 'sweep')}, the random policy's values are "
        f"within {formatting.number(run['error'], 1)} of the exact ones, the lowest being "
        f"{formatting.number(arrays['values'].min())}.",
        caption="Values of the random policy on the 4×4 gridworld during synchronous policy "
        "evaluation at γ = 1, with the actions that are greedy on them.",
        reading="Every move costs 1, and the corners marked G end the episode. Each sweep carries "
        "news of the exits one cell further.",
        method="The exact values come from solving the Bellman equations as a linear system.",
        data=pd.concat(parts, ignore_index=True),
        chart=grid(runs, "Value", action="action", annotate=True),
    )


def car_rental(found: list[Runs]) -> Exhibit:
    """Figure 4.2: the policies that policy iteration finds for Jack, and the last one's values."""
    [runs], arrays = found, states.arrays_of(found[0])
    policies, values, run = arrays["history_policies"], arrays["values"], runs.table.iloc[0]
    data = pd.DataFrame(FLEETS, columns=["first", "second"])
    for number, policy in enumerate(policies):
        data[f"policy {number}"] = policy - MOST_MOVED
    return Exhibit(
        name="figure-4-2",
        title="policy iteration on Jack's car rental",
        finding=f"Policy iteration ends at policy {len(policies) - 1}, which takes an optimal "
        f"action in {formatting.share(run['agreement'])} of the states. Its values run from "
        f"{formatting.fixed(values[0], 1)} with no cars to "
        f"{formatting.fixed(values[-1], 1)} with both "
        f"locations full, and are within {formatting.number(run['error'], 1)} of the exact ones.",
        caption="The policies that policy iteration finds for Jack's car rental at γ = 0.9, "
        "starting from moving no cars, and the values of the last. A policy is the number of cars "
        "moved overnight from the first location to the second.",
        method="No tail of the Poisson distributions is cut off, and cars past 20 are lost.",
        data=data.assign(value=values),
        chart=Panels(_draw_rental, 2, 3, wide=True, height=4.3, share_x=True, share_y=True),
    )


def _draw_rental(data: pd.DataFrame, axes: Any) -> None:
    *policy_axes, value_ax = axes.flat
    side = MOST_CARS + 1
    columns = words.thinned(list(data.filter(like="policy")), len(policy_axes))
    for ax, name in zip(policy_axes, columns, strict=False):
        moved = data[name].to_numpy().reshape(side, side)
        limit = MOST_MOVED + 0.5
        image = ax.imshow(moved, "RdBu_r", vmin=-limit, vmax=limit, origin="lower", aspect="auto")
        ax.set_title(name.capitalize())
        for cars in np.unique(moved):
            _label_region(ax, np.argwhere(moved == cars), int(cars))
    figure = value_ax.figure
    figure.colorbar(image, ax=axes[0, -1], label="Cars moved")
    values = data["value"].to_numpy().reshape(side, side)
    figure.colorbar(value_ax.imshow(values, origin="lower", aspect="auto"), label="Value")
    value_ax.set_title(f"Values of {columns[-1]}")
    for ax in axes[:, 0]:
        ax.set_ylabel("Cars at the first location")
    for ax in axes[-1]:
        ax.set_xlabel("Cars at the second location")


def _label_region(ax: Any, cells: Any, cars: int) -> None:
    """Write the action in the cell of its region that is nearest to the region's centre."""
    row, column = cells[((cells - cells.mean(axis=0)) ** 2).sum(axis=1).argmin()]
    colour = "white" if abs(cars) > 3 else "black"
    ax.text(column, row, formatting.number(cars), color=colour, ha="center", va="center")


def gambler(found: list[Runs]) -> Exhibit:
    """Figure 4.3: value iteration on the gambler's problem, and every optimal stake."""
    [runs], arrays = found, states.arrays_of(found[0])
    frames, values, run = arrays["history_values"], arrays["values"], runs.table.iloc[0]
    capital = np.arange(1, len(values) - 1)
    q = arrays["q"][capital]
    is_best = q >= q.max(axis=1, keepdims=True) - _TIE
    stakes = [np.flatnonzero(row) + 1 for row in is_best]
    data = pd.DataFrame(
        {
            "capital": capital,
            **{f"sweep {k}": frames[k][capital] for k in (1, 2, 3)},
            "final": values[capital],
            "smallest stake": [each[0] for each in stakes],
            "optimal stakes": [" ".join(map(str, each)) for each in stakes],
        }
    )
    chances = words.listed(f"{formatting.number(values[at])} from {at}" for at in (25, 50, 75))
    return Exhibit(
        name="figure-4-3",
        title="value iteration on the gambler's problem",
        finding=f"The chance of winning is {chances}. After "
        f"{words.count(run['sweeps'], 'sweep')} the values are within "
        f"{formatting.number(max(run['error'], 1e-12), 1)} of the exact ones. More than "
        "one stake is "
        f"optimal at {(is_best.sum(axis=1) > 1).sum()} of the {len(capital)} capitals.",
        caption="Values of the gambler's problem, with heads at 0.4, during value iteration in "
        "place at γ = 1 (left), and the stakes that are optimal (right).",
        reading="The book draws the smallest optimal stake. A program that breaks ties another "
        "way, or by rounding, draws other dots and is just as right.",
        data=data,
        chart=Panels(_draw_gambler, columns=2, wide=True, height=2.6),
    )


def _draw_gambler(data: pd.DataFrame, axes: Any) -> None:
    values, policy = axes
    for name in ("final", "sweep 1", "sweep 2", "sweep 3"):
        figures.plot_band(values, data["capital"], data[name], label=name.capitalize())
    values.set(xlabel="Capital", ylabel="Value")
    pairs = data.assign(stake=data["optimal stakes"].str.split()).explode("stake")
    policy.bar(data["capital"], data["smallest stake"], 1, color="0.7", label="The smallest")
    policy.plot(pairs["capital"], pairs["stake"].astype(int), ".", ms=2, label="Optimal stakes")
    policy.set(xlabel="Capital", ylabel="Stake")
    for ax in axes:
        figures.legend_below(ax)
