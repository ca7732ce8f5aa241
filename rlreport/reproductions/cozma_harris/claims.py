"""Test each result that Cozma and Harris published against our runs."""

from collections.abc import Iterator
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
import pandas as pd

from rlreport import stats
from rlreport.analysis import words
from rlreport.analysis.queries import Runs
from rlreport.reproductions.cozma_harris import published
from rlreport.reproductions.cozma_harris.matching import Match, holds_their_grid

YES, NO, OPEN = "reproduced", "not reproduced", "too few seeds to tell"
IF_ENDLESS, SOME_SIZES = "reproduced if episodes never end", "matched at some sizes only"

RISK = 0.05
"""The chance that a faithful repeat of one result is called not reproduced."""


class Claim(NamedTuple):
    """One of their results, ours beside it, and the verdict."""

    claim: str
    published: str
    ours: str
    verdict: str


def on_task(match: Match) -> Iterator[Claim]:
    """Their claims about one task, as far as the study has the runs to test them."""
    if match.grid and holds_their_grid(match.grid, match.key):
        yield from (_plot(match, match.grid, axis) for axis in published.GRID)
    if match.planner:
        yield _dp_count(match, match.planner)
    if match.final:
        yield _mc_count(match, match.final)
    if match.planner and match.final:
        yield _fewer_samples(match, match.planner, match.final)


def points(grid: Runs, key: str, axis: str) -> pd.DataFrame:
    """Our mean success at each value of an axis, and theirs where they have one.

    Where our grid holds theirs, only their cells count. `margin` is the most by which the two means
    should differ by chance, if their runs are independent and scatter within a cell as ours do.
    """
    theirs = dict(zip(published.GRID[axis], published.SUCCESS[key][axis], strict=True))
    axes = published.GRID if holds_their_grid(grid, key) else grid.axes
    (other,) = set(axes) - {axis}
    z = NormalDist().inv_cdf(1 - RISK / 2 / len(theirs))
    rows = []
    for value in sorted(axes[axis]):
        cells = [grid.at(**{axis: value, other: each}).table["success"] for each in axes[other]]
        by_seed = np.mean(cells, axis=0)
        mean = stats.interval(by_seed, bounds=(0, 1))
        scatter = np.mean([cell.var() for cell in cells])
        if value in theirs and stats.are_zero_or_one(np.array(cells)):
            # Near 0 or 1 our own runs hardly scatter, so take the rate of both studies together.
            weights = len(by_seed), published.RUNS_PER_CELL
            rate = np.average([mean.mean, theirs[value]], weights=weights)
            scatter = rate * (1 - rate)
        variance = scatter / (len(cells) * published.RUNS_PER_CELL)
        variance += pd.Series(by_seed.tolist()).var() / len(by_seed)
        margin = z * np.sqrt(variance) + published.READING_ERROR
        rows.append((axis, value, mean.mean, mean.low, mean.high, theirs.get(value), margin))
    names = ["axis", "value", "ours", "low", "high", "published", "margin"]
    return pd.DataFrame(rows, columns=names).astype({"published": float})


def _plot(match: Match, grid: Runs, axis: str) -> Claim:
    table = points(grid, match.key, axis)
    agrees = ((table["ours"] - table["published"]).abs() <= table["margin"]).all()
    theirs, ours = (", ".join(f"{v:.2f}" for v in table[name]) for name in ("published", "ours"))
    verdict = OPEN if grid.pooled().seeds < published.RUNS_PER_CELL else YES if agrees else NO
    return Claim(f"MC's success by {words.symbol(axis)} on {match.title}", theirs, ours, verdict)


def _dp_count(match: Match, planner: Runs) -> Claim:
    theirs, ours = published.DP_SAMPLES[match.key], str(planner["backups"])
    verdict = YES if planner["backups"] == theirs else NO
    if match.endless and match.endless["backups"] != planner["backups"]:
        ours += f"; {match.endless['backups']} if episodes never end"
        if verdict == NO and match.endless["backups"] == theirs:
            verdict = IF_ENDLESS
    return Claim(f"DP's samples on {match.title}", f"{theirs:,}", ours, verdict)


def _mc_count(match: Match, final: Runs) -> Claim:
    """Their count is a mean of ten runs, so it is compared with our mean."""
    theirs, steps = published.MC_SAMPLES[match.key], final.table["steps"]
    error = steps.std() * np.sqrt(1 / published.RUNS_PER_CELL + 1 / len(steps))
    margin = NormalDist().inv_cdf(1 - RISK / 2) * error
    verdict = YES if abs(steps.mean() - theirs) <= margin else NO
    ours = f"{steps.mean():,.0f} ± {margin:,.0f}"
    if final.seeds < published.RUNS_PER_CELL:
        ours, verdict = f"{steps.mean():,.0f}", OPEN
    return Claim(f"MC's samples on {match.title}", f"{theirs:,}", ours, verdict)


def _fewer_samples(match: Match, planner: Runs, final: Runs) -> Claim:
    """They compare all of DP's backups with all of MC's steps, and so does this."""
    mc_wins = published.MC_SAMPLES[match.key] < published.DP_SAMPLES[match.key]
    steps = final["steps"]
    verdict = YES if (steps < planner["backups"]) == mc_wins else NO
    if verdict == NO and match.endless and (steps < match.endless["backups"]) == mc_wins:
        verdict = IF_ENDLESS
    return Claim(
        f"Which needs fewer samples on {match.title}",
        "MC" if mc_wins else "DP",
        "MC" if steps < planner["backups"] else "DP",
        verdict,
    )


def on_large_lakes(lakes: list[Runs]) -> Iterator[Claim]:
    """Their claim that two discounts alone reach the goal. They do not say on what size of lake."""
    if lakes:
        same = [runs for runs in lakes if _reaching_gammas(runs) == published.REACHING_GAMMAS]
        sizes = words.listed(str(runs.task.options["size"]) for runs in same)
        yield Claim(
            "Discounts at which DP crosses a large lake",
            "0.95 and 0.9 alone",
            f"the same at {len(same)} of {len(lakes)} sizes" + (f" ({sizes})" if same else ""),
            YES if same == lakes else SOME_SIZES if same else NO,
        )


def _reaching_gammas(runs: Runs) -> set[float]:
    return {gamma for gamma in published.SWEPT_GAMMAS if runs.at(gamma=gamma)["success"] > 0}
