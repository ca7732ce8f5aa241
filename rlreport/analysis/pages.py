"""Decide, from what a study holds, which pages it has and what goes on each."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from rlreport.analysis import sentences
from rlreport.analysis.exhibit import Exhibit, OnRequest, Page
from rlreport.analysis.exhibits import (
    comparisons,
    curves,
    grids,
    maps,
    planning,
    prediction,
    samples,
    scores,
    states,
)
from rlreport.analysis.runs import Runs, by_task, evaluated, grouped, is_hidden, of_kind, solvers
from rlreport.study.records import Task
from rlreport.support.text import slug

Planned = tuple[Page, list[Exhibit | OnRequest]]
"""A page that has no exhibits yet, and what goes on it."""

MAX_SHOWN_STATES = 1_100
MAX_LEARNERS_MAPPED = 3
MAX_TASKS_COMPARED = 12

_OPENING = (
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
"""The topics of the figures that can open a task's page, in order of preference."""


def plan(everything: list[Runs]) -> list[Planned]:
    """The pages that have something to show."""
    found = [runs for runs in everything if not is_hidden(runs.experiment)]
    envs = grouped(found, lambda runs: runs.task.env).values()
    titles = dict.fromkeys(title for runs in found for title in runs.experiment.comparisons)
    families = (runs.experiment.properties.get("family") for runs in of_kind(found, "control"))
    family = next(families, None) or "learning"
    candidates = [
        *map(_env_page, envs),
        _page(f"DP against {family}", samples.exhibits(everything), name="dp-against-mc"),
        _page("Value against policy iteration", planning.value_against_policy(found)),
        *(_page(title, _comparison(found, title)) for title in titles),
        _page("Why runs fail", _failures(envs)),
    ]
    return [(page, items) for page, items in candidates if items]


def _page(title: str, exhibits: Iterable[Exhibit], name: str = "") -> Planned:
    """A page that opens with the finding of its first exhibit, and shows the first two."""
    listed = list(exhibits)
    finding, leading = listed[0].finding if listed else "", [e.name for e in listed[:2]]
    return Page(name or slug(title), title, "Comparisons", finding, [], leading), [*listed]


def _env_page(found: list[Runs]) -> Planned:
    task = found[0].task

    def tagged(item: Exhibit | OnRequest) -> Any:
        if isinstance(item, OnRequest):
            return OnRequest(item.name, lambda: tagged(item.make()))
        return replace(item, topics=list(dict.fromkeys([*item.topics, f"env:{task.env}"])))

    board, *others = map(tagged, [scores.scoreboard(found), *_env_exhibits(found)])
    made = [item for item in others if isinstance(item, Exhibit)]
    opening = [e for topics in _OPENING for e in made if topics <= set(e.topics)] + made
    leading = [board.name, *(exhibit.name for exhibit in opening[:1])]
    return Page(slug(task.env), _title(task), "Tasks", board.finding, [], leading), [board, *others]


def _title(task: Task) -> str:
    """The environment's title, with the Gymnasium name that a reader would search for."""
    title, known = sentences.env_title(task), re.search(r"(\w+)-v\d+\b", task.source)
    if known and known[1].casefold() not in title.casefold():
        return f"{title} ({known[1]})"
    return title


def _env_exhibits(found: list[Runs]) -> Iterator[Exhibit | OnRequest]:
    """Experiments that name a comparison have their figures on its page, unless they ask here."""
    uncompared = [runs for runs in found if not runs.experiment.comparisons]
    learners = _scored(of_kind(uncompared, "control"))
    contested = [runs for group in by_task(learners) if len(group) > 1 for runs in group]
    swept = [runs for runs in found if runs in uncompared or runs.experiment.draw_axes]
    for same in grouped(swept, lambda runs: runs.experiment.name).values():
        yield from grids.exhibits(same, alone=same[0] not in contested)
    compared = [g for g in by_task(learners + evaluated(uncompared)) if len(g) > 1]
    groups = [group for group in compared if of_kind(group, "control")][:MAX_TASKS_COMPARED]
    yield from comparisons.across_tasks(
        [r for g in groups for r in g if r in contested], "learners"
    )
    for group in groups:
        yield comparisons.final_returns(group, "learners")
        if group[0] in contested and any(runs.has_curve for runs in group):
            yield comparisons.learning(group, "learners")
    yield from _predictors(uncompared, "prediction")
    for group in _detailed(found):
        yield from _state_by_state(group)
    yield from maps.extras(found)


def _scored(found: list[Runs]) -> list[Runs]:
    """The runs whose policies have a score. On a task that cannot be copied, they have none."""
    return [runs for runs in found if not math.isnan(runs["return"])]


def _state_by_state(group: list[Runs]) -> Iterator[Exhibit | OnRequest]:
    """How the methods on one task converge, and what they end with in each state."""
    name, planners = slug(group[0].task.name), of_kind(group, "planner")
    yield from curves.convergence([runs for runs in group if runs not in planners])
    if planners:
        yield from planning.residuals(planners)
    evaluators = [runs for runs in planners if runs.evaluates]
    predictors = [r for r in of_kind(group, "prediction") if not r.experiment.comparisons]
    yield from maps.exhibits(solvers(group)[:1], f"{name}-planned")
    yield from maps.exhibits(_mapped(group), f"{name}-learned")
    yield from maps.exhibits(evaluators[:1] + predictors[:1], f"{name}-predicted")


def _detailed(found: list[Runs]) -> list[list[Runs]]:
    """The runs on each task of an environment that is shown in detail.

    An experiment's `map_tasks` names its tasks. The other experiments are shown on one task,
    and one whose `show` asks for more and that is not on that task is shown on one of its own.
    """
    free = [runs for runs in found if not runs.experiment.map_tasks]
    shown = [r for r in found if {"all", r.task.name} & set(r.experiment.map_tasks)]
    tasks = {runs.task.name for runs in shown or _representative(free or found)}
    shown += [runs for runs in free if runs.task.name in tasks]
    covered = {runs.experiment.name for runs in shown}
    if left := [r for r in free if r.experiment.show and r.experiment.name not in covered]:
        shown += _representative(left)
    return by_task(runs for runs in found if runs in shown)


def _representative(found: list[Runs]) -> list[Runs]:
    """The runs on the task with no swept options, or else on the largest that is legible."""

    def preference(group: list[Runs]) -> tuple[bool, int]:
        task = group[0].task
        legible = task.n_states <= MAX_SHOWN_STATES
        return not task.options, task.n_states if legible else -task.n_states

    return max(by_task(found), key=preference)


def _mapped(group: list[Runs]) -> list[Runs]:
    """The first experiment of each control method outside named comparisons, or else the first."""
    learners = of_kind(group, "control")
    wanted = [r for r in learners if r.experiment.map_tasks or not r.experiment.comparisons]
    firsts = [same[0] for same in grouped(wanted, lambda runs: runs.experiment.method).values()]
    return firsts[:MAX_LEARNERS_MAPPED] or learners[:1]


def _comparison(found: list[Runs], title: str) -> Iterator[Exhibit]:
    named = [runs for runs in found if title in runs.experiment.comparisons]
    groups = by_task(_scored(of_kind(named, "control") + solvers(named) + evaluated(named)))
    groups = groups[:MAX_TASKS_COMPARED]
    yield from comparisons.across_tasks([runs for group in groups for runs in group], title)
    for group in groups:
        if len(group) > 1:
            yield comparisons.final_returns(group, title)
        if any(runs.has_curve for runs in group):
            yield comparisons.learning(group, title)
        yield from grids.sensitivity(of_kind(group, "control"), title)
    yield from _predictors(named, title)


def _predictors(found: list[Runs], title: str) -> Iterator[Exhibit]:
    for group in by_task(of_kind(found, "prediction"))[:MAX_TASKS_COMPARED]:
        yield from prediction.exhibits(group, title)


def _failures(envs: Iterable[list[Runs]]) -> Iterator[Exhibit]:
    for found in envs:
        learners = [runs for runs in found if runs.experiment.kind != "planner"]
        for group in _detailed(learners) if learners else []:
            yield from scores.warning_signs(group)
            for runs in _mapped(group)[:1]:
                if runs.example and "regret" in runs.example.arrays and states.layout_of(runs.task):
                    yield maps.regret_map(runs)
