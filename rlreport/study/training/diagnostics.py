"""Compare what a user's code did with what the study says, from the runs that it made."""

import warnings
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from hashlib import sha256
from typing import NamedTuple

import numpy as np

from rlreport.study.methods.own import PlainMethod
from rlreport.study.records import CURVE_COLUMNS, SCORE_COLUMNS, Experiment, Task
from rlreport.study.training import runner
from rlreport.study.training.plan import Cell
from rlreport.study.training.training import Trained, stored, sweep_runs

_NOT_ITS_OWN = ("seconds", "truth", "error", "q_error", "agreement")
"""These depend on the clock or on the study's gamma, and can differ where the code did the same."""

_NOT_COPIED = (
    "it changes during training in a way that cannot be copied, so only training returns are "
    "reported; keep what changes in attributes of the environment, as plain numbers and arrays"
)


class _Run(NamedTuple):
    """A run's final scores, a hash of all that its code did, and whether it has a curve."""

    scores: dict[str, float]
    content: bytes
    has_curve: bool


def review(trained: Trained) -> tuple[list[Experiment], list[Task]]:
    """Warn of what looks wrong, and return the study's records with what the runs have shown."""
    experiments, tasks = [], dict(trained.tasks)
    for experiment in trained.plan.study.experiments:
        cells = trained.plan.cells[experiment.name]
        if not any(cell.in_python for cell in cells):
            experiments.append(experiment)
            continue
        runs: dict[Cell, list[_Run]] = defaultdict(list)
        for job in sweep_runs(trained.plan, experiment):
            runs[job.cell].append(_read(stored(job, trained.cache)))

        notes = list(_axes_with_no_effect(experiment, runs)) if experiment.own else []
        if isinstance(cells[0].method, PlainMethod) and experiment.kind != "planner":
            notes += _budget_not_spent(runs)
            notes += _equal_seeds([runs[cell] for cell in trained.best[experiment.name]])
            if not all(run.has_curve for group in runs.values() for run in group):
                experiment = _without_curve(experiment)
        unscored = [
            cell for cell in runs if np.isnan([r.scores["return"] for r in runs[cell]]).any()
        ]
        if unscored and experiment.kind == "control":
            notes.append(f"its environment cannot be scored, because {_NOT_COPIED}")
            experiment = replace(experiment, show=sorted({*experiment.show, "training_return"}))
            tasks |= {c.task: replace(tasks[c.task], no_model=_NOT_COPIED) for c in unscored}
        for note in notes:
            warnings.warn(f"experiment {experiment.name!r}: {note}", stacklevel=1)
        experiments.append(experiment)
    return experiments, list(tasks.values())


def _read(packed: bytes) -> _Run:
    final, curve = runner.unpack(packed)
    scores = dict(zip(SCORE_COLUMNS, final.tolist(), strict=True))
    own = [value for name, value in scores.items() if name not in _NOT_ITS_OWN]
    columns = [name not in _NOT_ITS_OWN for name in CURVE_COLUMNS]
    content = sha256(repr(own).encode() + curve[:, columns].tobytes()).digest()
    return _Run(scores, content, not np.isnan(curve[:, CURVE_COLUMNS.index("mean_value")]).any())


def _without_curve(experiment: Experiment) -> Experiment:
    """The record of a learner whose table was seen only at the end, and so chosen by its return."""
    needs_curve = experiment.choose_by in ("mean_return", "solved_steps")
    choose_by = "return" if needs_curve else experiment.choose_by
    return replace(experiment, properties={"final_only": True}, choose_by=choose_by)


def _equal_seeds(cells: list[list[_Run]]) -> Iterator[str]:
    if any(len(runs) > 1 and len({run.content for run in runs}) == 1 for runs in cells):
        yield (
            "every seed gave the same results. If the function makes a generator with a fixed "
            "seed, give it a parameter `rng` and draw from that"
        )


def _axes_with_no_effect(experiment: Experiment, runs: dict[Cell, list[_Run]]) -> Iterator[str]:
    """A note for each setting whose values all give the very same runs."""
    for axis in experiment.axes:
        alike = defaultdict(set)
        for cell, group in runs.items():
            others = experiment.cell(cell.number) | {axis: None}
            alike[repr(others)].add(tuple(run.content for run in group))
        if not axis.startswith("env.") and all(len(found) == 1 for found in alike.values()):
            yield (
                f"every value of {axis} gave the very same runs, so they differ only in their "
                f"labels; check that the function uses the {axis} that it is given"
            )


def _budget_not_spent(runs: dict[Cell, list[_Run]]) -> Iterator[str]:
    """A note on the first run that ended early, if there is one."""
    for cell, group in runs.items():
        unit = "episodes" if cell.settings["episodes"] else "steps"
        budget, played = cell.settings[unit], int(min(run.scores[unit] for run in group))
        if played < budget:
            yield (
                f"a run ended after {played:,} of its {budget:,} {unit}; check that the function "
                f"uses the {unit} that it is given"
            )
            return
