"""Ask the stored runs a question, from a page or from a figure's function."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import pandas as pd

from rlreport.analysis import findings, words
from rlreport.analysis.trials import Trial, mean_of, trials
from rlreport.errors import InputError
from rlreport.mdp import Floats
from rlreport.stats import Interval
from rlreport.study.records import Task
from rlreport.study.results import Results
from rlreport.support import formatting, validation

__all__ = ["Number", "Query", "Runs"]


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
    the same.

    Attributes:
        trial: All the experiment's runs on the task.
        table: The rows of these runs.
        settings: Their settings. A setting that is averaged over is left out.
    """

    trial: Trial
    table: pd.DataFrame
    settings: dict[str, Any]

    def __getitem__(self, column: str) -> Number:
        mean = float(self.table[self._column(column)].mean())
        return Number(mean, words.score(column, mean))

    @property
    def label(self) -> str:
        """What the study calls the method."""
        return self.trial.experiment.label

    @property
    def task(self) -> Task:
        """The task, with its optimum and its model."""
        return self.trial.task

    @property
    def seeds(self) -> int:
        """How many runs there are."""
        return len(self.table)

    @cached_property
    def threshold(self) -> findings.Threshold | None:
        """When the runs first scored near the optimum."""
        return findings.threshold(self.trial.results, self._whole_runs(), self.task)

    def setting(self, name: str) -> Any:
        """The value of a setting in these runs."""
        value = self.settings[validation.choice("setting", name, self.settings)]
        return Number(value, words.value(name, value)) if findings.are_numbers([value]) else value

    def interval(self, column: str) -> Interval:
        """A column's mean, with its 95% interval over the seeds."""
        return mean_of(self.table, self._column(column))

    def estimate(self, column: str) -> str:
        """The same as text, such as `0.65 [0.60, 0.69]`."""
        return words.estimate(self.interval(column), column)

    def curve(self, column: str) -> Floats:
        """A column of the learning curves, as `[seed, checkpoint]`."""
        return self.trial.results.curve(self._whole_runs(), column)

    def values(self, axis: str) -> list[Any]:
        """The values that the experiment tried for a setting."""
        return self.trial.axes[_chosen("axis", axis, self.trial.axes)]

    def at(self, **settings: Any) -> "Runs":
        """The sweep's runs in the cell that has these settings, and is otherwise like this one."""
        self._check(settings)
        changed = self.trial.settings | self.settings | settings
        return Runs(self.trial, self.trial.runs_at(changed), changed)

    def pooled(self, **settings: Any) -> "Runs":
        """For each seed of the sweep, the mean over all cells that have these settings."""
        self._check(settings)
        experiment, sweep = self.trial.experiment, self.trial.sweep
        cells = [n for n in self.trial.cells if settings.items() <= experiment.cell(n).items()]
        means = sweep[sweep["cell"].isin(cells)].groupby("seed", as_index=False).mean()
        return Runs(self.trial, means.drop(columns="cell"), experiment.settings | settings)

    def along(self, axis: str, measure: str, pooled: bool = False) -> findings.Shape:
        """The shape of a measure along an axis, the others held as they are here or `pooled`."""
        values, pick = self.values(axis), self.pooled if pooled else self.at
        tables = [pick(**{axis: value}).table for value in values]
        return findings.shape(axis, values, tables, self._column(measure))

    def beats(self, other: "Runs", measure: str, comparisons: int = 1) -> bool:
        """Whether these runs are clearly better than the others, by an exact test.

        Where `other` is one of several that could have been picked, give their number.
        """
        return findings.compare(self.table, other.table, self._column(measure), comparisons).better

    def _column(self, name: str) -> str:
        return validation.choice("column", name, self.table.columns)

    def _check(self, settings: dict[str, Any]) -> None:
        for axis, value in settings.items():
            if value not in self.values(axis):
                tried = words.grid({axis: self.values(axis)})
                raise MissingRunsError(
                    f"experiment {self.trial.experiment.name!r} has no runs with "
                    f"{words.settings({axis: value})}; it has {tried}"
                )

    def _whole_runs(self) -> pd.DataFrame:
        if "cell" not in self.table:
            raise InputError("pooled runs have no curves; pick one cell with at(...)")
        return self.table


class Query:
    """The stored runs of a study, by experiment.

    Examples:
        >>> import rlreport
        >>> from rlreport.analysis import Query
        >>> results = rlreport.load(".")  # in the starter study, trained
        >>> planner = Query(results).runs("small value_iteration")
        >>> print(planner["success"])
        0.74
    """

    def __init__(self, results: Results) -> None:
        self._results = results

    def runs(self, experiment: str, **options: Any) -> Runs:
        """The reported runs of an experiment's best cell: its fresh seeds, if it has any.

        Where the experiment has several tasks, `options` such as `size=16` pick one.
        """
        found = [
            runs
            for runs in self.each_task(experiment)
            if all(runs.settings.get(f"env.{key}") == value for key, value in options.items())
        ]
        if not found:
            raise MissingRunsError(
                f"experiment {experiment!r} has no task with {words.settings(options)}"
            )
        if len(found) > 1:
            tasks = words.listed(runs.task.name for runs in found)
            raise InputError(f"experiment {experiment!r} ran on {tasks}; give the options of one")
        return found[0]

    def each_task(self, experiment: str) -> list[Runs]:
        """The same for each of the experiment's tasks, in the order of the study file."""
        name = _chosen("experiment", experiment, self._results.experiments)
        return [runs for runs in self._reported if runs.trial.experiment.name == name]

    def compared(self, title: str, env: str) -> list[Runs]:
        """The same for each experiment on an environment that has `compare = title`."""
        titles = [t for e in self._results.experiments.values() for t in e.comparisons]
        title = _chosen("comparison", title, dict.fromkeys(titles))
        compared = [runs for runs in self._reported if title in runs.trial.experiment.comparisons]
        env = _chosen("environment", env, dict.fromkeys(runs.task.env for runs in compared))
        return [runs for runs in compared if runs.task.env == env]

    @cached_property
    def _reported(self) -> list[Runs]:
        return [Runs(trial, trial.reported, trial.settings) for trial in trials(self._results)]


def _chosen(what: str, name: str, options: Any) -> str:
    try:
        return validation.choice(what, name, options)
    except InputError as error:
        raise MissingRunsError(str(error)) from None
