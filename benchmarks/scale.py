"""Large studies through the command line: a long sweep, and very many runs."""

import csv
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.harness import duration, measure, table
from benchmarks.learners import plain_loop_rate

TAXI_SWEEP = """
envs.taxi = { id = "Taxi-v4", max_steps = 500 }
[[experiments]]
env = "taxi"
method = "mc_control"
gamma = [1.0, 0.98, 0.96, 0.94]
epsilon = [0.1, 0.2, 0.3, 0.4, 0.5]
episodes = 10_000
checkpoints = 100
seeds = 30
"""

SCALED = """
envs.lake = {{ size = {size}, slippery = true, frozen = 0.95, max_steps = 100 }}
[[experiments]]
env = "lake"
method = "q_learning"
gamma = 0.99
alpha = [0.1, 0.2]
epsilon = {epsilons}
episodes = {episodes}
seeds = {seeds}
"""

_COMMAND = sys.executable, "-m", "rlreport"


def _study(folder: Path, text: str) -> Path:
    folder.mkdir()
    (folder / "study.toml").write_text(text)
    return folder


def _sweep(scratch: Path) -> str:
    folder = _study(scratch / "sweep", TAXI_SWEEP)
    warm = _study(scratch / "warm", TAXI_SWEEP.replace("seeds = 30", "seeds = 1"))
    measure(warm, *_COMMAND, "train")  # Compiling is not counted.
    before = plain_loop_rate()
    seconds, _ = measure(folder, *_COMMAND, "train")
    plain = max(before, plain_loop_rate())
    with (folder / "data/metrics/runs.csv").open() as file:
        steps = sum(float(run["steps"]) for run in csv.DictReader(file))
    return (
        f"`rlreport train` on Taxi's published grid takes {steps / 1e9:.2f} billion steps in "
        f"{duration(seconds)}, start-up, exact scoring and storing included. That is "
        f"{steps / seconds / 1e6:.0f} million a second, **{steps / seconds / plain:,.0f}×** the "
        f"plain Gymnasium loop's {plain:,.0f} (the goal is 1,000×)."
    )


def _scale_rows(scratch: Path) -> Iterator[list[str]]:
    sizes = {"10,000 runs": (5, 1000), "10× the seeds": (5, 10_000), "10× the cells": (50, 1000)}
    for work, (count, seeds) in sizes.items():
        epsilons = [(n + 1) / count / 2 for n in range(count)]
        text = SCALED.format(size=8, epsilons=epsilons, episodes=100, seeds=seeds)
        seconds, peak = measure(_study(scratch / "scale", text), *_COMMAND, "report")
        yield [work, duration(seconds), f"{peak / 1e9:.2f} GB"]
        shutil.rmtree(scratch / "scale")


def run(options: Any) -> str:
    """The section of the manual. `options.quick` leaves out the many runs."""
    with tempfile.TemporaryDirectory() as name:
        parts = ["## Large studies", _sweep(Path(name))]
        if not options.quick:
            parts += [
                "`rlreport report` on Q-learning for 100 episodes on 64 states. The target for "
                "100,000 runs is 0.8 GB.",
                table(["Work", "Time", "Peak memory"], _scale_rows(Path(name))),
            ]
    return "\n\n".join(parts)
