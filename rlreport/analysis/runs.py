"""The unit of analysis: the runs of one experiment on one task."""

import math
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd

from rlreport import stats
from rlreport.analysis import findings, words
from rlreport.errors import InputError
from rlreport.mdp import Floats
from rlreport.study.measures import MEASURES
from rlreport.study.records import Example, Experiment, Task
from rlreport.study.results import Results
from rlreport.support import formatting, validation
from rlreport.support.text import slug

Key = TypeVar("Key", bound=Hashable)


class MissingRunsError(InputError):
    """A query asks for runs that the study does not have."""


class Number(float):
    """A number that prints as the report's tables print it."""

    text: str

    def __new__(cls, value: float, text: str = "") -> Self:
        number = super().__new__(cls, value)
        number.text = text or formatting.number(value)
        return number

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, eq=False)
class Runs:
    """Runs of one experiment on one task, one for each seed.

    `runs["success"]` is the mean of any numeric column of `runs.csv`. On a page, `runs.success` is
    the same. The mean is NaN if any run lacks the value, but `solved_steps` is infinite if any run
    never reaches the threshold.

    Attributes:
        results: The study's results.
        experiment: The experiment.
        task: The task, with its optimum and its model.
        title: The method's label, with what tells it from others on the same environment.
        table: The rows of these runs.
        settings: Their settings. A setting that is averaged over is left out.
        cells: The rows of each cell of the experiment's grid on this task, by its number.
        reported: The rows of the cell that the experiment chose: its fresh seeds, if it has any.
    """

    results: Results = field(repr=False)
    experiment: Experiment = field(repr=False)
    task: Task = field(repr=False)
    title: str
    table: pd.DataFrame = field(repr=False)
    settings: dict[str, Any]
    cells: dict[int, pd.DataFrame] = field(repr=False)
    reported: pd.DataFrame = field(repr=False)

    def __getitem__(self, column: str) -> Number:
        with np.errstate(invalid="ignore"):
            mean = float(self.column(column).mean())
        return Number(mean, words.score(column, mean))

    @property
    def label(self) -> str:
        """What the study calls the method."""
        return self.experiment.label

    @property
    def seeds(self) -> int:
        """How many runs there are."""
        return len(self.table)

    @property
    def trial(self) -> "Runs":
        """The experiment's reported runs on this task, whichever cell these runs are from."""
        return replace(self, table=self.reported, settings=self.experiment.settings | self.chosen)

    @cached_property
    def threshold(self) -> findings.Threshold | None:
        """When the runs first scored near the optimum, or `None` if that is not known."""
        return findings.threshold(self.results, self._whole_runs(), self.task)

    def setting(self, name: str) -> Any:
        """The value of a setting in these runs."""
        value = self.settings[validation.choice("setting", name, self.settings)]
        return Number(value, words.value(name, value)) if findings.are_numbers([value]) else value

    def column(self, name: str) -> Floats:
        """A numeric column of `runs.csv`, with a value for each seed."""
        return self.table.to_numpy()[:, self.table.columns.get_loc(self._column_name(name))]

    def interval(self, column: str) -> stats.Interval:
        """A column's mean, with its 95% interval over the seeds."""
        values = self.column(column)
        if column == "success" and len(values) > 1 and stats.are_zero_or_one(values):
            return stats.proportion(values)
        return stats.interval(values, bounds=self.bounds(column))

    def bounds(self, column: str) -> tuple[float, float]:
        """The least and the greatest value that a column can have, as far as they are known."""
        if column == "success":
            return 0, 1
        best = self.task.optimal_return
        if column in ("return", "mean_return") and math.isfinite(best):
            # A map of a run's own may have a higher optimum than the mean, and so may rounding.
            highest = np.nanmax([best, *self.column("optimal_return"), *self.column(column)])
            return -math.inf, float(highest)
        return (0 if column in ("error", "steps", "solved_steps") else -math.inf), math.inf

    def estimate(self, column: str) -> str:
        """A column's mean and interval as text, such as `0.65 [0.60, 0.69]`."""
        return words.estimate(self.interval(column), column)

    def curve(self, column: str) -> Floats:
        """A column of the learning curves, as `[seed, checkpoint]`."""
        return self.results.curve(self._whole_runs(), column)

    def values(self, axis: str) -> list[Any]:
        """The values that the experiment tried for a setting."""
        return self.axes[choose("axis", axis, self.axes)]

    def at(self, **settings: Any) -> "Runs":
        """The sweep's runs in the cell that has these settings, and is otherwise like this one."""
        self._check(settings)
        wanted, number = self.chosen | self.settings | settings, 0
        for axis, values in self.experiment.axes.items():
            number = number * len(values) + values.index(wanted[axis])
        return self.in_cell(number)

    def in_cell(self, number: int) -> "Runs":
        """The sweep's runs in one of `cells`."""
        settings = self.experiment.settings | self.experiment.cell(number)
        return replace(self, table=self.cells[number], settings=settings)

    def pooled(self, **settings: Any) -> "Runs":
        """For each seed of the sweep, the mean over all cells that have these settings."""
        self._check(settings)
        numbers = [n for n in self.cells if settings.items() <= self.experiment.cell(n).items()]
        with np.errstate(invalid="ignore"):
            means = np.mean([self.cells[number].to_numpy() for number in numbers], axis=0)
        table = pd.DataFrame(means, columns=self.reported.columns).drop(columns="cell")
        return replace(self, table=table, settings=self.experiment.settings | settings)

    def along(self, axis: str, measure: str, pooled: bool = False) -> findings.Shape:
        """The shape of a measure along an axis, the others held as they are here or `pooled`."""
        values, pick = self.values(axis), self.pooled if pooled else self.at
        tables = [pick(**{axis: value}).table for value in values]
        return findings.shape(axis, values, tables, self._column_name(measure))

    def beats(self, other: "Runs", measure: str, comparisons: int = 1) -> bool:
        """Whether these runs are clearly better than the others, by an exact test.

        Where `other` is one of several that could have been picked, give their number.
        """
        measure = self._column_name(measure)
        return findings.compare(self.table, other.table, measure, comparisons).better

    @property
    def axes(self) -> dict[str, list[Any]]:
        """The values of each setting that was tuned on this task."""
        return {k: v for k, v in self.experiment.axes.items() if not k.startswith("env.")}

    @cached_property
    def chosen(self) -> dict[str, Any]:
        """The value of each axis in the cell that the experiment chose."""
        return self.experiment.cell(int(self.reported["cell"].iloc[0]))

    @property
    def chosen_by(self) -> str:
        """The measure by which the experiment chose its cell."""
        return "error" if self.experiment.kind == "prediction" else self.experiment.choose_by

    @cached_property
    def edges(self) -> dict[str, Any]:
        """The chosen settings that lie at the edge of the grid, where a wider one may do better."""
        edges, chosen = {}, self.trial
        for axis, values in self.axes.items():
            means = [chosen.at(**{axis: value})[self.chosen_by] for value in values]
            if findings.is_at_edge(axis, values, means, self.chosen_by):
                edges[axis] = self.chosen[axis]
        return edges

    @cached_property
    def better_cell(self) -> "Runs | None":
        """Another experiment's runs of this method, task and budget that do better than these.

        They are clearly better by the measure that chose these runs, or else have a better mean
        than both these runs and the same cell in the sweep. `None` if the study has no such runs.
        """
        measure = self.chosen_by
        rivals = [
            cell
            for other in all_runs(self.results)
            if other.task is self.task and other.experiment is not self.experiment
            if other.experiment.method == self.experiment.method
            for cell in other._candidates(measure)
            if cell._terms(measure) == self._terms(measure)
        ]
        if not rivals or not _is_ahead(best := best_of(rivals, measure), self, measure):
            return None
        is_better = _is_ahead(best, self.at(), measure) or best.beats(self, measure, len(rivals))
        return best if is_better else None

    @property
    def unit(self) -> str:
        """What the budget counts: `episodes` or `steps`."""
        return "episodes" if self.settings.get("episodes") else "steps"

    @property
    def budget(self) -> str:
        """A learner's budget as text, such as `2,500 episodes`."""
        return words.count(self.settings[self.unit], self.unit[:-1])

    @property
    def schedule(self) -> tuple[str, str, float]:
        """When a learner was scored. Means over training compare only if this is the same."""
        return self.budget, self.experiment.spacing, self["checkpoints"]

    @property
    def has_curve(self) -> bool:
        """Whether they were scored as they learned. A user's function may show only its result."""
        return _has_curve(self.experiment)

    @property
    def evaluates(self) -> bool:
        """Whether the method is a planner that is given its policy."""
        return self.experiment.kind == "planner" and self.settings.get("policy") is not None

    @cached_property
    def example(self) -> Example | None:
        """The first reported run in full, if the task is small enough for it to be kept."""
        wanted = self.experiment.name, self.task.name
        return next((e for e in self.results.examples if (e.experiment, e.task) == wanted), None)

    @property
    def stem(self) -> str:
        """How the names of the figures of these runs start."""
        return slug(self.experiment.name + self.task.name.removeprefix(self.task.env))

    def describe(self) -> str:
        """The method and its settings, such as `MC control (γ = 1, ε = 0.4, 2,500 episodes)`."""
        in_title = [key for key, value in self.settings.items() if self._title_says(key, value)]
        settings = words.describe(self.settings, without=in_title)
        return f"{self.title} ({settings})" if settings else self.title

    def _title_says(self, key: str, value: Any) -> bool:
        return f" {words.settings({key: value})} " in f" {self.title.replace(', ', ' ')} "

    def _candidates(self, measure: str) -> list["Runs"]:
        """The cells that could be this experiment's best by a measure.

        A cell that was chosen by it counts with its fresh seeds, since its sweep was lucky.
        """
        if self.experiment.fresh_seeds[1] and self.chosen_by == measure:
            others = [c for c in map(self.in_cell, self.cells) if c._terms("") != self._terms("")]
            return [self, *others]
        return list(map(self.in_cell, self.cells))

    def _terms(self, measure: str) -> list[object]:
        """What two cells of one method must share for a comparison to be fair."""
        terms = [self.settings.get(key) for key in ("episodes", "steps", "policy")]
        if self.experiment.kind == "prediction" or self.evaluates:
            terms.append(self.settings.get("gamma"))
        if self.has_curve and measure in ("mean_return", "solved_steps"):
            terms.append(self.schedule)
        return terms

    def _column_name(self, name: str) -> str:
        return name if name in self.table else validation.choice("column", name, self.table.columns)

    def _check(self, settings: dict[str, Any]) -> None:
        for axis, value in settings.items():
            if value not in self.values(axis):
                tried = words.grid({axis: self.values(axis)})
                raise MissingRunsError(
                    f"experiment {self.experiment.name!r} has no runs with "
                    f"{words.settings({axis: value})}; it has {tried}"
                )

    def _whole_runs(self) -> pd.DataFrame:
        if "cell" not in self.table:
            raise InputError("pooled runs have no curves; pick one cell with at(...)")
        return self.table


@lru_cache(maxsize=1)
def all_runs(results: Results) -> list[Runs]:
    """The reported runs of each experiment on each of its tasks, in the order of the study file."""
    rows, found = results.runs, []
    numeric = rows.select_dtypes(["number", "bool"])
    numbers, names = numeric.to_numpy(dtype=float), numeric.columns
    is_fresh, is_best = (rows["stage"] == "fresh").to_numpy(), rows["best"].to_numpy()
    cell_numbers = rows["cell"].to_numpy()
    titles = _titles(results.experiments.values())

    def table(places: Any, experiment: Experiment, task: Task) -> pd.DataFrame:
        block = numbers[places]  # One block of floats is much quicker to work with than many.
        if experiment.kind == "control" and _has_curve(experiment) and not task.no_model:
            block = np.where(np.isnan(block), missing, block)
        return pd.DataFrame(block, places, names, copy=False)

    missing = [MEASURES[name].missing if name in MEASURES else math.nan for name in names]
    groups = map(np.asarray, rows.groupby(["experiment", "task"]).indices.values())
    for places in sorted(groups, key=lambda places: places[0]):
        experiment = results.experiments[rows["experiment"].iloc[places[0]]]
        task = results.tasks[rows["task"].iloc[places[0]]]
        sweep = places[~is_fresh[places]]
        starts = np.flatnonzero(np.diff(cell_numbers[sweep])) + 1
        cells = {
            int(cell_numbers[p[0]]): table(p, experiment, task) for p in np.split(sweep, starts)
        }
        best = places[(is_fresh if experiment.fresh_seeds[1] else is_best)[places]]
        settings = experiment.settings | experiment.cell(int(cell_numbers[best[0]]))
        reported, title = table(best, experiment, task), titles[experiment.name]
        found.append(Runs(results, experiment, task, title, reported, settings, cells, reported))
    return found


def _is_ahead(a: Runs, b: Runs, measure: str) -> bool:
    """Whether `a` has a better mean than `b`, by enough to show in a table."""
    is_tied = findings.are_tied(measure, a.column(measure), b.column(measure))
    return not is_tied and best_of([b, a], measure) is a


def _has_curve(experiment: Experiment) -> bool:
    return experiment.kind != "planner" and not experiment.properties.get("final_only")


def _titles(experiments: Iterable[Experiment]) -> dict[str, str]:
    """Each experiment's label, with the settings that tell it from others of the same label."""
    alike: dict[object, list[Experiment]] = {}
    for e in experiments:
        options = frozenset(key for key in e.settings | e.axes if key.startswith("env."))
        alike.setdefault((e.env, e.label, options, is_hidden(e)), []).append(e)
    titles = {}
    for group in alike.values():
        parts = [_differences(experiment, group) for experiment in group]
        for experiment, part in zip(group, parts, strict=True):
            is_enough = parts.count(part) == 1 and (part or len(group) == 1)
            titles[experiment.name] = words.phrases(
                experiment.label, part if is_enough else experiment.name
            )
    return titles


def _differences(experiment: Experiment, group: list[Experiment]) -> str:
    """The settings that an experiment has and another of its group does not share, as text."""
    differing = {
        key: value
        for key, value in experiment.settings.items()
        if any(other.settings.get(key, ...) != value for other in group)
    }
    in_use = {
        key: value
        for key, value in differing.items()
        if value is not None or key == "alpha"
        if key != "tol" or "theta" not in experiment.axes
    }
    # With nothing else to go by, say what it means that the others' settings are left unset.
    return words.settings(in_use or differing, experiment.settings)


def is_hidden(experiment: Experiment) -> bool:
    """Whether an experiment has no figures on the generated pages."""
    return bool(experiment.textbook) or "nothing" in experiment.show


def choose(what: str, name: str, options: Any) -> str:
    """The option with this name. If there is none, `MissingRunsError` says so."""
    try:
        return validation.choice(what, name, options)
    except InputError as error:
        raise MissingRunsError(str(error)) from None


def best_of(found: Iterable[Runs], measure: str) -> Runs:
    """The first of the runs that have the best mean of a measure."""
    return max(found, key=lambda runs: findings.merit(measure, runs.column(measure)))


def grouped(found: Iterable[Runs], key: Callable[[Runs], Key]) -> dict[Key, list[Runs]]:
    """The runs that have each value of `key`, in their order."""
    groups: dict[Key, list[Runs]] = {}
    for runs in found:
        groups.setdefault(key(runs), []).append(runs)
    return groups


def by_task(found: Iterable[Runs]) -> list[list[Runs]]:
    """The runs on each task."""
    return list(grouped(found, lambda runs: runs.task.name).values())


def of_kind(found: Iterable[Runs], kind: str) -> list[Runs]:
    """The runs of planners, of control or of prediction."""
    return [runs for runs in found if runs.experiment.kind == kind]


def solvers(found: Iterable[Runs]) -> list[Runs]:
    """The runs of planners that seek an optimal policy."""
    return [runs for runs in of_kind(found, "planner") if not runs.evaluates]


def evaluated(found: Iterable[Runs]) -> list[Runs]:
    """The runs of planners that are given a policy, and whose scores are that policy's.

    Results of format 1 hold the scores of the improved policy instead, with its agreement.
    """
    return [runs for runs in found if runs.evaluates and math.isnan(runs["agreement"])]


def names(found: Iterable[Runs]) -> list[str]:
    """The names of the experiments behind the runs, each once."""
    return list(dict.fromkeys(runs.experiment.name for runs in found))
