"""Read the results stored in `data/`."""

from dataclasses import fields
from functools import cached_property
from html import escape
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from rlreport.mdp import MDP, Floats, Layout
from rlreport.study.records import ABOUT, CURVE_COLUMNS, Example, Experiment, Task
from rlreport.study.stored import StoredFiles

if TYPE_CHECKING:
    import pandas as pd

_RUNS_AT_ONCE = 2_000
"""The runs whose curves are read together, which bounds the memory that a large study takes."""


class Results:
    """A trained study, as it was when it was loaded. Later trainings do not change it.

    Attributes:
        folder: The study's folder.
        manifest: The format version, package versions and seeds.
        title: The study's title.
        author: Who to cite, or `""`.
        url: Where the site is published, or `""`.
        year: The year to cite, or `None`.
        seed_offset: What was added to every seed.
        figures: The study's own figure functions, as `file.py:function`.
        site: The study's `[site]` table.
        inputs: A fingerprint of each file and package that the user's code read in the runs.
        experiments: Each `Experiment` by name, in the order of the study file.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self._stored = StoredFiles(folder / "data")
        self.manifest = self._stored.manifest
        self._index = self._stored.index
        self.title: str = self._index["title"]
        self.author: str = self._index["author"]
        self.url: str = self._index["url"]
        self.year: int | None = self._index["year"]
        self.seed_offset: int = self._index["seed_offset"]
        self.figures: list[str] = self._index["figures"]
        self.site: dict[str, Any] = ABOUT["site"] | self._index["site"]
        self.inputs: dict[str, str | None] = self._index["inputs"]
        self.experiments = {e["name"]: Experiment(**e) for e in self._index["experiments"]}

    @cached_property
    def runs(self) -> "pd.DataFrame":
        """A row for each run: its settings and its final scores."""
        return self._stored.runs()

    @cached_property
    def curves(self) -> "pd.DataFrame":
        """A row for each checkpoint of each run, or each recorded sweep of a planner."""
        import pandas as pd

        named = ["experiment", "stage", "cell", "task", "method", "gamma", "epsilon", "seed"]
        runs = self.runs[named].astype({c: "category" for c in named[:5] if c != "cell"})
        labels = runs.loc[runs.index.repeat(self.runs["checkpoints"])].reset_index(drop=True)
        numbers = pd.DataFrame(self._stored.curves(slice(None)), columns=CURVE_COLUMNS, copy=False)
        return pd.concat([labels, numbers], axis=1)

    @cached_property
    def timings(self) -> "pd.Series[float]":
        """The seconds that each of `runs` took to train or solve."""
        timings = self._stored.table("metrics/timings.csv", ["run", "seconds"])
        if timings["run"].tolist() != self.runs["run"].tolist():
            raise self._stored.fault("metrics/timings.csv")
        return timings["seconds"]

    @cached_property
    def tasks(self) -> dict[str, Task]:
        """Each `Task` by name."""
        tasks = {}
        for number, task in enumerate(self._index["tasks"]):
            stored = _revive_scores(task)
            if task["model"]:
                stored["model"] = _model(task["model"], self._arrays(f"task-{number}/"))
            tasks[task["name"]] = Task(**stored)
        return tasks

    @cached_property
    def examples(self) -> list[Example]:
        """The runs that are kept in full."""
        return [
            Example(**example, arrays=self._arrays(f"example-{number}/"))
            for number, example in enumerate(self._index["examples"])
        ]

    def curve(self, runs: "pd.DataFrame", column: str) -> Floats:
        """A column of `curves` as `[run, checkpoint]`, for rows of `runs` with equally many."""
        points = np.arange(int(runs["checkpoints"].iloc[0]))
        rows = self._first_rows[runs.index, None] + points
        parts = np.split(rows, range(_RUNS_AT_ONCE, len(rows), _RUNS_AT_ONCE))
        return np.vstack([self._stored.curves(part, CURVE_COLUMNS.index(column)) for part in parts])

    def checkpoints(self, row: int) -> Floats:
        """The numeric columns of `curves` for one row of `runs`, as `[checkpoint, column]`."""
        return self._stored.curves(slice(*self._first_rows[row : row + 2]))

    def __repr__(self) -> str:
        return (
            f"Results({self.title!r}: {len(self.runs):,} runs in "
            f"{len(self.experiments)} experiments on {len(self._index['tasks'])} tasks)"
        )

    def _repr_html_(self) -> str:
        """What a notebook shows: the mean scores of each experiment's best cell on each task."""
        best = self.runs[self.runs["best"]]
        rerun = best["experiment"].isin(best.loc[best["stage"] == "fresh", "experiment"])
        groups = best[~rerun | (best["stage"] == "fresh")].groupby(
            ["task", "experiment"], sort=False
        )
        means = groups[["success", "return", "optimal_return", "error"]].mean()
        table = means.dropna(axis=1, how="all").assign(runs=groups.size())
        return (
            f"<p><strong>{escape(self.title)}</strong>: {len(self.runs):,} runs. Means of the best "
            "cell of each experiment, on its fresh seeds if it has any.</p>"
            + table.to_html(na_rep="", float_format="{:.4g}".format)
        )

    @cached_property
    def _first_rows(self) -> Any:
        return np.append(0, np.cumsum(self.runs["checkpoints"]))

    @cached_property
    def _stored_arrays(self) -> dict[str, Any]:
        return self._stored.arrays()

    def _arrays(self, prefix: str) -> dict[str, Any]:
        stored = self._stored_arrays
        return {n.removeprefix(prefix): stored[n] for n in stored if n.startswith(prefix)}


def load(folder: str | PathLike[str] = ".") -> Results:
    """Open the results that `rlreport train` stored in a study's folder.

    Examples:
        >>> import rlreport
        >>> results = rlreport.load(".")  # in the study that `rlreport new` writes, once trained
        >>> sorted(results.runs["method"].unique())
        ['mc_control', 'policy_iteration', 'q_learning', 'value_iteration']
    """
    return Results(Path(folder))


def _revive_scores(task: dict[str, Any]) -> dict[str, Any]:
    """JSON has no NaN or infinity, so scores are stored as text."""
    scores = [field.name for field in fields(Task) if field.type is float]
    return task | {name: float(task[name]) for name in scores if name in task}


def _model(plain: dict[str, Any], arrays: dict[str, Any]) -> MDP:
    layout = plain["layout"]
    if layout:
        layout = {name: _tuples(value) for name, value in layout.items()}
        layout = Layout(**layout, cells=arrays.pop("cells"), marks=arrays.pop("marks"))
    return MDP(**plain | {"layout": layout}, **arrays)


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value
