"""Decide, from what a study holds, which pages it has and what goes on each."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from rlreport.analysis.captions import env_title
from rlreport.analysis.exhibit import Exhibit, Page
from rlreport.analysis.exhibits import (
    comparisons,
    convergence,
    failures,
    maps,
    overview,
    planning,
    prediction,
    samples,
    sensitivity,
    states,
    sweeps,
)
from rlreport.analysis.trials import (
    Trial,
    by_task,
    evaluated,
    first_of_each_method,
    is_hidden,
    of_kind,
    solvers,
)
from rlreport.study.records import Task
from rlreport.support.text import slug

MAX_SHOWN_STATES = 1_100
MAX_LEARNERS_MAPPED = 3
MAX_TASKS_COMPARED = 12

_TELLING = (
    {"heatmap"},
    {"training-return", "misjudged"},
    {"dp-size"},
    {"comparison", "curves"},
    {"comparison"},
    {"curves"},
    {"error"},
    {"sensitivity"},
    {"training-return"},
    {"value-map"},
)
"""The topics of the figures that can open a task's page, the most telling first."""


def pages(everything: list[Trial]) -> list[Page]:
    """The pages that have something to show."""
    found = [trial for trial in everything if not is_hidden(trial.experiment)]
    envs: dict[str, list[Trial]] = {}
    for trial in found:
        envs.setdefault(trial.task.env, []).append(trial)
    titles = dict.fromkeys(title for trial in found for title in trial.experiment.comparisons)
    candidates = [
        *(_env_page(trials) for trials in envs.values()),
        _samples_page(found),
        _page("Value against policy iteration", planning.value_against_policy(found)),
        *(_comparison_page(found, title) for title in titles),
        _page("Why runs fail", _failures(envs.values())),
    ]
    return [page for page in candidates if page.exhibits]


def _page(title: str, exhibits: Iterable[Exhibit]) -> Page:
    """A page that opens with the finding of its first exhibit, and shows the first two."""
    listed = list(exhibits)
    finding = listed[0].finding if listed else ""
    return Page(slug(title), title, "Comparisons", finding, listed, [e.name for e in listed[:2]])


def _samples_page(found: list[Trial]) -> Page:
    """It is titled after the family of the study's first learner, and its name stays the same."""
    families = (trial.experiment.properties.get("family") for trial in of_kind(found, "control"))
    page = _page(f"DP against {next(families, None) or 'learning'}", samples.exhibits(found))
    return replace(page, name="dp-against-mc")


def _env_page(found: list[Trial]) -> Page:
    task = found[0].task
    scores, *others = [
        replace(exhibit, topics=list(dict.fromkeys([*exhibit.topics, f"env:{task.env}"])))
        for exhibit in _env_exhibits(found)
    ]
    telling = [e for topics in _TELLING for e in others if topics <= set(e.topics)] + others
    leading = [scores.name, *(exhibit.name for exhibit in telling[:1])]
    return Page(slug(task.env), _title(task), "Tasks", scores.finding, [scores, *others], leading)


def _title(task: Task) -> str:
    """The environment's title, with the Gymnasium name that a reader would search for."""
    title, known = env_title(task), re.search(r"(\w+)-v\d+\b", task.source)
    if known and known[1].casefold() not in title.casefold():
        return f"{title} ({known[1]})"
    return title


def _env_exhibits(found: list[Trial]) -> Iterator[Exhibit]:
    """Experiments that name a comparison have their figures on its page, unless they ask here."""
    yield overview.scoreboard(found, env_title(found[0].task))
    uncompared = [trial for trial in found if not trial.experiment.comparisons]
    contested = [g for g in by_task(of_kind(uncompared, "control")).values() if len(g) > 1]
    swept = [trial for trial in found if trial in uncompared or trial.experiment.draw_axes]
    for name in dict.fromkeys(trial.experiment.name for trial in swept):
        same = [trial for trial in swept if trial.experiment.name == name]
        yield from sweeps.exhibits(same, alone=not any(same[0] in group for group in contested))
    compared = by_task(of_kind(uncompared, "control") + evaluated(uncompared)).values()
    groups = [g for g in compared if len(g) > 1 and of_kind(g, "control")][:MAX_TASKS_COMPARED]
    yield from _across_tasks(contested, "learners")
    for group in groups:
        yield comparisons.final_returns(group, "learners")
        if len(of_kind(group, "control")) > 1 and any(trial.has_curve for trial in group):
            yield comparisons.learning(group, "learners")
    yield from _predictors(uncompared, "prediction")
    for group in _detailed(found):
        yield from _state_by_state(group)
    yield from maps.extras(found)


def _state_by_state(group: list[Trial]) -> Iterator[Exhibit]:
    """How the methods on one task converge, and what they end with in each state."""
    name, planners = slug(group[0].task.name), of_kind(group, "planner")
    yield from convergence.exhibits([trial for trial in group if trial not in planners])
    if planners:
        yield from planning.residuals(planners)
    evaluators = [trial for trial in planners if trial.evaluates]
    predictors = [t for t in of_kind(group, "prediction") if not t.experiment.comparisons]
    yield from maps.exhibits(solvers(group)[:1], f"{name}-planned")
    yield from maps.exhibits(_mapped(group), f"{name}-learned")
    yield from maps.exhibits(evaluators[:1] + predictors[:1], f"{name}-predicted")


def _detailed(found: list[Trial]) -> list[list[Trial]]:
    """The trials on each task of an environment that is shown in detail.

    An experiment's `map_tasks` names its tasks. The other experiments are shown on one task,
    and one whose `show` asks for more and that is not on that task is shown on one of its own.
    """
    free = [trial for trial in found if not trial.experiment.map_tasks]
    shown = [t for t in found if {"all", t.task.name} & set(t.experiment.map_tasks)]
    tasks = {trial.task.name for trial in shown or _representative(free or found)}
    shown += [trial for trial in free if trial.task.name in tasks]
    covered = {trial.experiment.name for trial in shown}
    if left := [t for t in free if t.experiment.show and t.experiment.name not in covered]:
        shown += _representative(left)
    return list(by_task([trial for trial in found if trial in shown]).values())


def _representative(found: list[Trial]) -> list[Trial]:
    """The trials on the task with no swept options, or else on the largest that is legible."""

    def preference(group: list[Trial]) -> tuple[bool, int]:
        task = group[0].task
        legible = task.n_states <= MAX_SHOWN_STATES
        return not task.options, task.n_states if legible else -task.n_states

    return max(by_task(found).values(), key=preference)


def _mapped(group: list[Trial]) -> list[Trial]:
    """The first experiment of each control method outside named comparisons, or else the first."""
    learners = of_kind(group, "control")
    wanted = [t for t in learners if t.experiment.map_tasks or not t.experiment.comparisons]
    return first_of_each_method(wanted)[:MAX_LEARNERS_MAPPED] or learners[:1]


def _comparison_page(found: list[Trial], title: str) -> Page:
    named = [trial for trial in found if title in trial.experiment.comparisons]
    compared = by_task(of_kind(named, "control") + solvers(named) + evaluated(named))
    groups = list(compared.values())[:MAX_TASKS_COMPARED]
    exhibits = list(_across_tasks(groups, title))
    for group in groups:
        if len(group) > 1:
            exhibits.append(comparisons.final_returns(group, title))
        if any(trial.has_curve for trial in group):
            exhibits.append(comparisons.learning(group, title))
        exhibits += sensitivity.exhibits(of_kind(group, "control"), title)
    return _page(title, [*exhibits, *_predictors(named, title)])


def _across_tasks(groups: list[list[Trial]], title: str) -> Iterator[Exhibit]:
    learners = [t for g in groups[:MAX_TASKS_COMPARED] for t in of_kind(g, "control")]
    exact = [trial for trial in learners if not trial.task.no_model]
    if len(by_task(exact)) > 1:
        yield comparisons.across_tasks(exact, title)


def _predictors(found: list[Trial], title: str) -> Iterator[Exhibit]:
    for group in list(by_task(of_kind(found, "prediction")).values())[:MAX_TASKS_COMPARED]:
        yield from prediction.exhibits(group, title)


def _failures(envs: Iterable[list[Trial]]) -> Iterator[Exhibit]:
    for found in envs:
        learners = [trial for trial in found if trial.experiment.kind != "planner"]
        for group in _detailed(learners) if learners else []:
            yield from failures.diagnosis(group)
            for trial in _mapped(group)[:1]:
                has_regret = trial.example and "regret" in trial.example.arrays
                if has_regret and states.layout_of(trial.task):
                    yield maps.regret_map(trial)
