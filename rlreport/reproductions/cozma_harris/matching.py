"""Find the runs of a study that correspond to those of Cozma and Harris."""

from dataclasses import dataclass

from rlreport.analysis.queries import Query, Runs
from rlreport.reproductions.cozma_harris import published
from rlreport.study.results import Results

_PLAIN_MC = {
    "visits": "first",
    "alpha": None,
    "final_epsilon": None,
    "epsilon_decay": None,
    "initial": 0,
    "max_steps": None,
}


@dataclass(frozen=True)
class Match:
    """Our runs on one of their tasks. Those that the study lacks are `None`.

    Attributes:
        key: `cliff`, `lake` or `taxi`.
        name: The name of the first of our tasks that stands for theirs.
        title: Its title.
        planner: Value iteration.
        endless: The same where no episode ever ends.
        grid: First-visit MC control over gamma and epsilon, on a new map for each run if there is
            such a grid, as theirs was.
        final: First-visit MC control at their final setting and budget.
    """

    key: str
    name: str
    title: str
    planner: Runs | None
    endless: Runs | None
    grid: Runs | None
    final: Runs | None


def matches(results: Results) -> list[Match]:
    """A match for each of their tasks that the study marks with `published`."""
    found = []
    for key in published.SUCCESS:
        marked = _marked(results, key)
        plain = [runs for runs in marked if not runs.task.options]
        if not plain:
            continue
        endless = [runs for runs in marked if runs.task.options == {"endless": True}]
        learners = [runs for runs in plain if _is_plain_mc(runs)]
        learners.sort(key=lambda runs: not runs.task.map_for_each_run)
        grids = [runs for runs in learners if set(runs.axes) == set(published.GRID)]
        finals = (_at_final_setting(runs, key) for runs in learners)
        found.append(
            Match(
                key,
                plain[0].task.name,
                plain[0].task.title,
                _value_iteration(plain),
                _value_iteration(endless),
                next(iter(grids), None),
                next(filter(None, finals), None),
            )
        )
    return found


def large_lakes(results: Results) -> list[Runs]:
    """Value iteration over their gammas, on each size of the lakes marked `published = "lakes"`."""
    return [
        runs
        for runs in _marked(results, "lakes")
        if runs.experiment.method == "value_iteration"
        and set(runs.task.options) == {"size"}
        and set(runs.axes.get("gamma", [])) >= published.SWEPT_GAMMAS
    ]


def holds_their_grid(grid: Runs, key: str) -> bool:
    """Whether a grid has all their cells and their budget, so that the means compare."""
    has_cells = all(set(grid.values(axis)) >= set(v) for axis, v in published.GRID.items())
    return has_cells and grid.settings["episodes"] == published.EPISODES[key]


def _marked(results: Results, key: str) -> list[Runs]:
    query = Query(results)
    envs = {task.env for task in results.tasks.values() if task.published == key}
    names = [name for name, experiment in results.experiments.items() if experiment.env in envs]
    return [runs for name in names for runs in query.each_task(name)]


def _value_iteration(found: list[Runs]) -> Runs | None:
    return next((runs for runs in found if runs.experiment.method == "value_iteration"), None)


def _is_plain_mc(runs: Runs) -> bool:
    plain = all(runs.settings.get(name) == value for name, value in _PLAIN_MC.items())
    return runs.experiment.method == "mc_control" and plain and runs.unit == "episodes"


def _at_final_setting(runs: Runs, key: str) -> Runs | None:
    wanted = published.FINAL_SETTING[key] | {"episodes": published.EPISODES[key]}
    if all(value in runs.axes.get(name, [runs.settings[name]]) for name, value in wanted.items()):
        return runs.at(**{name: value for name, value in wanted.items() if name in runs.axes})
    return None
