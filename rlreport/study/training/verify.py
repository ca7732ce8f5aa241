"""Retrain stored runs without the cache, and compare."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from rlreport.errors import InputError
from rlreport.study.manifest import versions
from rlreport.study.records import CURVE_COLUMNS, SCORE_COLUMNS
from rlreport.study.results import Results
from rlreport.study.training import runner
from rlreport.study.training.plan import Job, Plan
from rlreport.study.training.training import Progress
from rlreport.study.training.workers import Workers
from rlreport.usercode import changed

_SCORES = [name for name in SCORE_COLUMNS if name != "seconds"]


@dataclass(frozen=True)
class Verification:
    """How many runs were retrained, and a line for each that came out differently."""

    checked: int
    differences: list[str]


def verify(
    plan: Plan, results: Results, sample: int | None, workers: Workers, progress: Progress
) -> Verification:
    """Retrain `sample` runs of each experiment, drawn anew each time, or all with `None`."""
    _check_repeatable(results)
    table = results.runs
    if sample is not None:
        table = table.sample(frac=1).groupby("experiment").head(sample).sort_index()
    runs, rows = {}, defaultdict(list)
    named = zip(table["experiment"], table["cell"], table["seed"].fillna(0), strict=True)
    for row, key, (experiment, number, seed) in zip(table.index, table["run"], named, strict=True):
        cells = plan.cells.get(experiment, [])
        if number >= len(cells) or (run := Job(cells[number], int(seed))).key != key:
            raise InputError(
                f"the stored runs of {experiment!r} are not those that {plan.study.place.file} "
                f"now describes; {_way_back(results)}, or run `rlreport train` first"
            )
        runs[key] = run
        rows[key].append(row)

    differences, done = [], 0
    scores = results.runs[_SCORES].to_numpy(dtype=float)
    for batch in workers.run(list(runs.values())):
        for key, packed, *_ in batch:
            for row in rows[key]:
                if difference := _difference(scores[row], results.checkpoints(row), packed):
                    run = runs[key]
                    differences.append(
                        f"{run.cell.experiment}, cell {run.cell.number}, seed {run.seed}: "
                        f"{difference}"
                    )
        progress(done := done + len(batch), len(runs))
    return Verification(len(table), sorted(differences))


def _way_back(results: Results) -> str:
    """Another release may describe the same runs in another way, though the file is unchanged."""
    made_by = results.manifest["versions"]["rlreport"]
    if made_by == versions()["rlreport"]:
        return "undo the change"
    return f"they were made by rlreport {made_by}, so verify them with that release"


def _check_repeatable(results: Results) -> None:
    if results.manifest["format"] == 1:
        raise InputError(
            "these results were made by rlreport 0.1.0. The learners' random streams changed in "
            "0.2.0, so the same seed now gives another run, and this release cannot repeat them. "
            "That does not make them wrong: verify them with 0.1.0, or run `rlreport train` to "
            "replace them with runs that this release can repeat"
        )
    if names := changed(results.inputs, results.folder):
        raise InputError(
            f"{names[0]} has changed since these runs were trained; undo the change, or run "
            "`rlreport train` first"
        )


def _difference(old_scores: Any, old_curve: Any, packed: bytes) -> str:
    scores, curve = runner.unpack(packed)
    for name, old, new in zip(_SCORES, old_scores, scores, strict=False):
        if not _close(old, new):
            return f"{name} is stored as {old:.10g}, but came out as {new:.10g}"
    if curve.shape != old_curve.shape:
        return f"{len(old_curve)} checkpoints are stored, but there were {len(curve)}"
    wrong = ~_close(old_curve, curve).all(axis=0)
    return f"the curve of {CURVE_COLUMNS[wrong.argmax()]} differs" if wrong.any() else ""


def _close(old: Any, new: Any) -> Any:
    """Equal but for the rounding of the CSV, or of another processor."""
    return np.isclose(old, new, rtol=1e-9, atol=1e-9, equal_nan=True)
