"""Train what the cache lacks: the sweeps, then each best cell on fresh seeds."""

import io
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np

from rlreport.errors import InputError, RlreportError
from rlreport.learning import NotCompiledWarning
from rlreport.study.cache import Cache
from rlreport.study.methods.own import PlainMethod
from rlreport.study.records import SCORE_COLUMNS, Experiment, Task
from rlreport.study.tasks import baselines
from rlreport.study.tasks.tasks import LiveTask
from rlreport.study.training import runner, truth
from rlreport.study.training.best import best_cell
from rlreport.study.training.plan import Cell, Job, Plan, seeds
from rlreport.study.training.workers import FailedJobs, Workers
from rlreport.usercode import isolation

Progress = Callable[[int, int], None]


@dataclass(frozen=True)
class Trained:
    """A plan whose runs are all in `cache`.

    Attributes:
        plan: The plan, without the experiments that failed.
        cache: Where the runs are.
        tasks: The record of each task.
        maps: For a task that varies, its record on the map of each seed.
        best: Each experiment's best cell on each of its tasks.
        newly_trained: How many runs were not in the cache before.
        failures: A message for each experiment whose method, a user's own, failed.
    """

    plan: Plan
    cache: Cache
    tasks: dict[LiveTask, Task]
    maps: dict[tuple[LiveTask, int], Task]
    best: dict[str, list[Cell]]
    newly_trained: int
    failures: list[str]

    def task_of(self, job: Job) -> Task:
        """The task as this job met it."""
        return self.maps.get((job.cell.task, job.seed)) or self.tasks[job.cell.task]


def train(plan: Plan, cache: Cache, workers: Workers, progress: Progress) -> Trained:
    """Complete the cache for this plan. A user's method that fails does not stop the others."""
    # Planners go first: they are quick, and values that are unbounded stop the study.
    experiments = sorted(plan.study.experiments, key=lambda e: e.kind != "planner")
    work = _Work(plan, cache, workers, progress)
    ours = [e for e in experiments if not plan.study.methods[e.name].own]
    users = [e for e in experiments if plan.study.methods[e.name].own]

    def meanwhile() -> None:
        """The work that takes one core, and is done while our own methods keep the others busy."""
        work.try_settings(users)
        for task in plan.tasks.values():
            with suppress(RlreportError):  # If no run raises it with its place, `summary` does.
                baselines.record(task, cache)

    work.try_settings(ours)
    work.complete([job for e in ours for job in sweep_runs(plan, e)], meanwhile)
    work.complete([job for e in users for job in sweep_runs(plan, e)])

    experiments = [e for e in experiments if e.name not in work.errors]
    best = {e.name: _best_cells(e, plan.cells[e.name], cache) for e in experiments}
    examples = [job for e in experiments for job in example_runs(e, best[e.name])]
    fresh = [job for e in experiments for job in fresh_runs(e, best[e.name])]
    work.complete(fresh + examples)
    for job in examples:
        if job.cell.method.own and job.cell.experiment not in work.errors:
            work.check_repeats(job)

    failures = [str(work.errors[e.name]) for e in plan.study.experiments if e.name in work.errors]
    plan = plan.without(work.errors)
    if not plan.study.experiments:
        raise InputError("\n".join(failures))
    if failures:
        failures.append("The results of the other experiments are stored.")

    maps = {}
    for experiment in plan.study.experiments:
        for job in [*sweep_runs(plan, experiment), *fresh_runs(experiment, best[experiment.name])]:
            if job.cell.task.varies and (job.cell.task, job.seed) not in maps:
                maps[job.cell.task, job.seed] = baselines.record(job.cell.task, cache, job.seed)
    tasks = {task: baselines.summary(task, cache, maps) for task in plan.tasks.values()}
    return Trained(plan, cache, tasks, maps, best, work.newly_trained, failures)


def sweep_runs(plan: Plan, experiment: Experiment) -> Iterator[Job]:
    """Every cell on every tuning seed."""
    return (Job(c, seed) for c in plan.cells[experiment.name] for seed in seeds(experiment.seeds))


def fresh_runs(experiment: Experiment, best: list[Cell]) -> list[Job]:
    """The best cells on seeds that had no part in choosing them."""
    first, count = experiment.fresh_seeds
    return [Job(cell, seed) for cell in best for seed in range(first, first + count)]


def example_runs(experiment: Experiment, best: list[Cell]) -> list[Job]:
    """The first reported seed of each best cell, on tasks small enough to show.

    Where each run draws its own map it is seed 0, whose map is the one that is stored.
    """
    seed = (experiment.fresh_seeds if experiment.fresh_seeds[1] else experiment.seeds)[0]
    shown = [cell for cell in best if baselines.is_detailed(cell.task)]
    return [Job(cell, 0 if cell.task.varies else seed, example=True) for cell in shown]


def stored(job: Job, cache: Cache) -> bytes:
    """What a job that has been performed left in the cache."""
    if (packed := cache.get(job.key)) is None:
        raise RlreportError("the cache of runs changed while it was in use; run the command again")
    return packed


class _Work:
    """Hands jobs to the workers, counts the runs, and keeps the errors of users' methods."""

    def __init__(self, plan: Plan, cache: Cache, workers: Workers, progress: Progress) -> None:
        self.errors: dict[str, RlreportError] = {}
        self.newly_trained = 0
        self._plan, self._cache, self._workers, self._progress = plan, cache, workers, progress
        self._done, self._total = 0, sum(plan.size(e)[0] for e in plan.study.experiments)
        progress(0, self._total)

    def complete(self, jobs: list[Job], meanwhile: Callable[[], None] = lambda: None) -> None:
        """Perform those of the jobs that the cache lacks, and call `meanwhile` on this thread."""
        missing = self._missing(jobs)
        self._done += sum(not job.example for job in jobs) - sum(not j.example for j in missing)
        while True:
            try:
                self._perform(missing, meanwhile)
                return
            except FailedJobs as failed:
                for name, error in failed.errors.items():
                    if not self._plan.study.methods[name].own:
                        raise error from None
                self.errors |= failed.errors
            # A job that was skipped may belong to another experiment too.
            missing = self._missing(jobs)

    def check_repeats(self, example: Job) -> None:
        """An example is a second run of its seed, so it shows whether a learner repeats itself."""
        first = self._cache.get(example._replace(example=False).key)
        if first is None or example.cell.method.kind == "planner":
            return
        scores = dict(zip(SCORE_COLUMNS, runner.unpack(first)[0], strict=True))
        with np.load(io.BytesIO(stored(example, self._cache))) as again:
            same = again["checkpoint_steps"][-1] == scores["steps"]
            if "checkpoint_return" in again:
                last = again["checkpoint_return"][-1]
                same &= np.isclose(last, scores["return"], 1e-9, 0, equal_nan=True)
        if not same:
            self.errors[example.cell.experiment] = InputError(
                f"{example.cell.describe()}: two runs from seed {example.seed} differ, so no "
                "result could be repeated; take no seed from the clock or the system, and in "
                "compiled code draw from a generator that is passed in"
            )

    def _missing(self, jobs: list[Job]) -> list[Job]:
        """Each job once, though several experiments may share it."""
        wanted = {job.key: job for job in jobs if job.cell.experiment not in self.errors}
        return [job for key, job in wanted.items() if self._cache.get(key) is None]

    def _perform(self, jobs: list[Job], meanwhile: Callable[[], None]) -> None:
        for batch in self._workers.run(jobs, meanwhile):
            self._cache.put(batch)
            count = sum(not key.endswith("example") for key, *_ in batch)
            self.newly_trained += count
            self._done += count
            self._progress(self._done, self._total)

    def try_settings(self, experiments: list[Experiment]) -> None:
        """Try one cell for each way in which a box's settings can fail to go together.

        A plain function is left out, since it cannot be asked for just one step. Our own boxes on
        a model need no step, so they can be compiled while others train.
        """
        kinds = {}
        last_runs = [
            Job(c, seeds(e.seeds)[-1]) for e in experiments for c in self._plan.cells[e.name]
        ]
        for cell, *_ in self._missing(last_runs):
            if cell.checkpoints and not isinstance(cell.method, PlainMethod):
                numbers = [v for v in cell.settings.values() if not isinstance(v, np.ndarray)]
                kinds[cell.experiment, cell.task, *(not number for number in numbers)] = cell
        notices: list[str] = []
        for cell in kinds.values():
            if cell.experiment in self.errors:
                continue
            try:
                with self._plan.study.places[cell.experiment].blame():
                    if cell.in_python:
                        job = partial(runner.run_one_step, cell)
                        notices += isolation.call(job, cell.task.folder, cell.timeout)[0]
                    else:
                        runner.check(cell)
            except RlreportError as error:
                if not cell.method.own:
                    raise
                self.errors[cell.experiment] = error
        for notice in dict.fromkeys(notices):
            warnings.warn(notice, NotCompiledWarning, stacklevel=1)


def _best_cells(experiment: Experiment, cells: list[Cell], cache: Cache) -> list[Cell]:
    """The best cell on each task."""
    by_task = defaultdict(list)
    for cell in cells:
        by_task[cell.task].append(cell)
    best = []
    for task, group in by_task.items():
        scores = [
            [
                runner.unpack(stored(Job(cell, seed), cache))[0].copy()
                for seed in seeds(experiment.seeds)
            ]
            for cell in group
        ]
        scale = truth.reward_scale(task.model) if task.model else 0.0
        best.append(group[best_cell(np.array(scores), experiment.choose_by, scale)])
    return best
