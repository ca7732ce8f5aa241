"""The three steps of a report. Each reads the one before and redoes only what is stale.

The steps import what they need when they have work to do, so that one with none is quick.
"""

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock, Timeout

from rlreport.errors import RlreportError
from rlreport.publish.writeup.requests import named_in_pages
from rlreport.study.manifest import STORED, check_format, code_digest, versions
from rlreport.support.files import Output, digest, status, work_folder
from rlreport.usercode.inputs import changed

if TYPE_CHECKING:
    from rlreport.study.training.plan import Plan
    from rlreport.study.training.training import Progress
    from rlreport.study.training.verify import Verification


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold the folder against other commands, waiting for one that holds it now."""
    lock = FileLock(work_folder(folder) / "lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        print("Waiting for another rlreport in this folder.", flush=True)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def cores(workers: int | None) -> int:
    """How many cores to use: `workers`, or by default all."""
    import joblib

    return workers or int(joblib.cpu_count())


def train(plan: "Plan", workers: int | None, scheduler: str | None, progress: "Progress") -> int:
    """Bring `data/metrics` up to date, and return the number of runs that had to be trained.

    Raises:
        RlreportError: A user's function failed. The other experiments are stored.
    """
    study = plan.study
    check_format(study.folder)
    output = Output(study.folder, "data", "train")
    key = digest(
        study.about,
        [repr(asdict(experiment)) for experiment in study.experiments],
        [repr(task.record) for task in plan.tasks.values()],
        [cell.key for cells in plan.cells.values() for cell in cells],
        code_digest(""),
        versions(),
    )
    if _is_current(output, key):
        return 0

    from rlreport.study.cache import Cache
    from rlreport.study.training import head_start, store, training
    from rlreport.study.training.cluster import connect

    if scheduler is None and cores(workers) > 1:
        head_start.start(plan)
    with closing(Cache(work_folder(study.folder) / "runs.sqlite")) as cache:
        with connect(cores(workers), scheduler) as pool:
            trained = training.train(plan, cache, pool, progress)
        with output.update("incomplete" if trained.failures else key):
            store.write(trained, output)
    if trained.failures:
        raise RlreportError("\n".join(trained.failures))
    return trained.newly_trained


def verify(
    folder: Path,
    sample: int | None,
    workers: int | None,
    scheduler: str | None,
    progress: "Progress",
) -> "Verification":
    """Build the tasks anew, and retrain `sample` stored runs of each experiment, or all."""
    from rlreport.study.results import load
    from rlreport.study.training import verify
    from rlreport.study.training.cluster import connect
    from rlreport.study.training.plan import read_plan

    shutil.rmtree(work_folder(folder) / "built", ignore_errors=True)
    plan = read_plan(folder)
    with connect(cores(workers), scheduler) as pool:
        return verify.verify(plan, load(folder), sample, pool, progress)


def plot(folder: Path, workers: int | None, progress: "Progress") -> int:
    """Bring the figures and tables up to date, and return the number of figures drawn."""
    folder = folder.resolve()  # A user's figure code runs with this as its working directory.
    output = Output(folder, "data", "plot")
    named = named_in_pages(folder)
    key = digest(_metrics_key(folder), named, code_digest(""), version("matplotlib"))
    if _is_current(output, key):
        return 0

    from rlreport import analysis
    from rlreport.publish import export
    from rlreport.study.results import load

    report = analysis.report(load(folder), named)
    with output.update(key):
        output.write("report.json", report.to_json())
        drawn = export.write(report, output, cores(workers), progress)
        output.inputs = report.inputs
    return drawn


def paper(folder: Path) -> list[str]:
    """Bring the paper made of the study's pages up to date, and return notes for its author."""
    from rlreport.publish import paper

    paper.update(folder, data_key(folder))
    return paper.notes(folder)


def site(folder: Path, plugin: Any = None, force: bool = False) -> bool:
    """Bring `site/` up to date with what `plot` made, and return whether it had to be built.

    Args:
        folder: The study's folder.
        plugin: A MkDocs plugin that takes part in the build.
        force: Whether to build a site that is up to date too.
    """
    from rlreport.publish.site import build

    paper(folder)
    output = Output(folder, "site", "site")
    key = digest(
        data_key(folder),
        Output(folder, "data", "paper").signature(),
        [[str(path.resolve()), path] for path in build.sources(folder)],
        code_digest(""),
        version("mkdocs-material"),
    )
    if not force and _is_current(output, key):
        return False

    from rlreport.analysis.exhibit import Report
    from rlreport.study.results import load

    results, report = load(folder), Report.read(folder)
    with output.update(key):
        build.write(results, report, output, plugin)
    return True


def data_key(folder: Path) -> str:
    """A hash that changes whenever a file that `train` or `plot` wrote does."""
    return digest(_metrics_key(folder), Output(folder, "data", "plot").signature())


def planned_inputs(plan: "Plan") -> set[str]:
    """The names of what the user's code read while the plan was made."""
    cells = (cell for cells in plan.cells.values() for cell in cells)
    return {name for cell in cells for name in cell.inputs}


def recorded_inputs(folder: Path) -> set[str]:
    """The names of what the user's code read in the last `train` and `plot`."""
    return {name for step in ("train", "plot") for name in Output(folder, "data", step).inputs}


def _metrics_key(folder: Path) -> list[object]:
    return [status(folder / "data" / name) for name in STORED]


def _is_current(output: Output, key: str) -> bool:
    return output.is_current(key) and not changed(output.inputs, output.root)
