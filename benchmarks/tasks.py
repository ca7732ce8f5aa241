"""Building models from rules. All times are CPU times."""

import argparse
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from benchmarks.harness import duration, table
from rlreport import MDP, dp, envs
from rlreport.errors import InputError


def run(options: argparse.Namespace) -> str:
    """The suite's section of the manual."""
    return f"## Tasks from their rules\n\n{_building(options.quick)}"


def _seconds(call: Callable[[], Any]) -> float:
    start = time.process_time()
    call()
    return time.process_time() - start


def _torus(n_outcomes: int, slips: int) -> MDP:
    """A grid of tuples with four actions, each of which has `slips` outcomes."""
    side = round((n_outcomes / 4 / slips) ** 0.5)

    def outcomes(cell: tuple[int, int], move: tuple[int, int]) -> Iterator[Any]:
        for slip in range(slips):
            to = (cell[0] + move[0] + slip) % side, (cell[1] + move[1]) % side
            yield 1 / slips, to, -1.0, False

    return MDP.from_outcomes(outcomes, (0, 0), [(0, 1), (1, 0), (0, -1), (-1, 0)])


def _refuse_endless_rules() -> None:
    with suppress(InputError):
        MDP.from_outcomes(lambda count, _: [(1.0, count + 1, 0.0, False)], 0, ["add"])


def _building(quick: bool) -> str:
    rows = []
    for slips in 1, 4:
        for size in (10_000,) if quick else (10_000, 100_000, 1_000_000):
            took = _seconds(partial(_torus, size, slips))
            name = f"{size:,} outcomes, {slips} to a pair"
            rows.append([name, duration(took), f"{took / size * 1e6:.1f} µs"])
    if not quick:
        dp.solve(envs.car_rental(), 0.9)  # Compiling is not counted.
        took = _seconds(lambda: dp.solve(envs.car_rental(), 0.9))
        rows.append(["Jack's car rental, built and solved", duration(took), ""])
        rows.append(
            ["refusing rules that never stop", duration(_seconds(_refuse_endless_rules)), ""]
        )
    return (
        "`MDP.from_outcomes`, with the time spent in the rules themselves. The targets are 5 s for "
        "a million outcomes and 2 s for Jack's car rental.\n\n"
        + table(("work", "time", "per outcome"), rows)
    )
