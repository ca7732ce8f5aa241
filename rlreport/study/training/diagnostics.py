"""Warn where the stored runs show that a user's code did not do what the study says."""

import warnings
from collections import defaultdict
from collections.abc import Iterator
from hashlib import sha256

import numpy as np

from rlreport.study.methods.own import PlainMethod
from rlreport.study.records import CURVE_COLUMNS, SCORE_COLUMNS, Experiment
from rlreport.study.training import runner
from rlreport.study.training.plan import Cell
from rlreport.study.training.training import Trained, stored, sweep_runs

_NOT_ITS_OWN = ("seconds", "truth", "error", "q_error", "agreement")
"""These depend on the clock or on the study's gamma, and can differ where the code did the same."""

NOT_COPIED = (
    "it changes during training in a way that cannot be copied, so only training returns are "
    "reported; keep what changes in attributes of the environment, as plain numbers and arrays"
)


def warn(trained: Trained) -> list[Experiment]:
    """Give the warnings, and return the experiments whose policies could not be scored."""
    unscored = []
    for experiment in trained.plan.study.experiments:
        cells = trained.plan.cells[experiment.name]
        if not cells[0].in_python:
            continue
        scores: dict[Cell, list[dict[str, float]]] = defaultdict(list)
        contents: dict[Cell, list[bytes]] = defaultdict(list)
        for job in sweep_runs(trained.plan, experiment):
            final, curve = runner.unpack(stored(job, trained.cache))
            run = dict(zip(SCORE_COLUMNS, final.tolist(), strict=True))
            scores[job.cell].append(run)
            own = [value for name, value in run.items() if name not in _NOT_ITS_OWN]
            columns = [name not in _NOT_ITS_OWN for name in CURVE_COLUMNS]
            content = repr(own).encode() + curve[:, columns].tobytes()
            contents[job.cell].append(sha256(content).digest())

        notes = []
        returns = [run["return"] for runs in scores.values() for run in runs]
        if experiment.kind == "control" and np.isnan(returns).any():
            unscored.append(experiment)
            notes.append(f"its environment cannot be scored, because {NOT_COPIED}")
        if experiment.own:
            notes += _axes_with_no_effect(experiment, contents)
        if isinstance(cells[0].method, PlainMethod) and experiment.kind != "planner":
            notes += _budget_not_spent(scores)
            best = [contents[cell] for cell in trained.best[experiment.name]]
            if any(len(runs) > 1 and len(set(runs)) == 1 for runs in best):
                notes.append(
                    "every seed gave the same results. If the function makes a generator with a "
                    "fixed seed, give it a parameter `rng` and draw from that"
                )
        for note in notes:
            warnings.warn(f"experiment {experiment.name!r}: {note}", stacklevel=1)
    return unscored


def _axes_with_no_effect(
    experiment: Experiment, contents: dict[Cell, list[bytes]]
) -> Iterator[str]:
    """A note for each setting whose values all give the very same runs."""
    for axis in experiment.axes:
        alike = defaultdict(set)
        for cell, runs in contents.items():
            others = experiment.cell(cell.number) | {axis: None}
            alike[repr(others)].add(tuple(runs))
        if not axis.startswith("env.") and all(len(group) == 1 for group in alike.values()):
            yield (
                f"every value of {axis} gave the very same runs, so they differ only in their "
                f"labels; check that the function uses the {axis} that it is given"
            )


def _budget_not_spent(scores: dict[Cell, list[dict[str, float]]]) -> Iterator[str]:
    """A note on the first run that ended early, if there is one."""
    for cell, runs in scores.items():
        unit = "episodes" if cell.settings["episodes"] else "steps"
        budget, played = cell.settings[unit], int(min(run[unit] for run in runs))
        if played < budget:
            yield (
                f"a run ended after {played:,} of its {budget:,} {unit}; check that the function "
                f"uses the {unit} that it is given"
            )
            return
