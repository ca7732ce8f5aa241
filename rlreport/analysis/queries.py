"""Ask the stored runs a question, from a page or from a figure's function."""

from typing import Any

from rlreport.analysis import words
from rlreport.analysis.runs import MissingRunsError, Number, Runs, all_runs, choose
from rlreport.errors import InputError
from rlreport.study.results import Results

__all__ = ["Number", "Query", "Runs"]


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
        """The reported runs of an experiment on each of its tasks, in the study file's order."""
        name = choose("experiment", experiment, self._results.experiments)
        return [runs for runs in all_runs(self._results) if runs.experiment.name == name]

    def compared(self, title: str, env: str) -> list[Runs]:
        """The reported runs of each experiment on an environment that has `compare = title`."""
        titles = [t for e in self._results.experiments.values() for t in e.comparisons]
        title = choose("comparison", title, dict.fromkeys(titles))
        compared = [
            runs for runs in all_runs(self._results) if title in runs.experiment.comparisons
        ]
        env = choose("environment", env, dict.fromkeys(runs.task.env for runs in compared))
        return [runs for runs in compared if runs.task.env == env]
