"""Tables of scores: what each method achieved on an environment, and signs of why it failed.

These only describe. Methods are ranked in `comparisons.py`, so that no two pages test one pair.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import pandas as pd

from rlreport.analysis import findings, sentences, words
from rlreport.analysis.exhibit import Exhibit
from rlreport.analysis.exhibits import curves
from rlreport.analysis.runs import (
    Runs,
    best_of,
    by_task,
    evaluated,
    is_hidden,
    names,
    of_kind,
    solvers,
)
from rlreport.study.records import Task
from rlreport.support import formatting
from rlreport.support.text import slug

_SELDOM = 0.05

_LIMITS = {"default": "default limit", "environment": "environment's limit"}

_SIGNS = {
    "cut": ("Episodes cut", "{who} has {share} of its training episodes cut by the step limit"),
    "unvisited": ("States never visited", "{who} never visits {share} of the states"),
    "looping": ("Greedy policy loops", "the greedy policy of {who} loops {share} of the time"),
    "effective_samples": (
        "Effective sample size",
        "the importance weights of {who} keep {share} of the sample size",
    ),
}
"""The heading of each warning sign, and what to say of the learner that shows it most."""


def table(
    heading: str,
    rows: Iterable[tuple[str, Runs]],
    measures: Sequence[str],
    more: dict[str, list[str]] | None = None,
) -> list[list[str]]:
    """A table to print, with the mean and interval of each measure for each labelled set of runs.

    Args:
        heading: The heading of the labels.
        rows: Each row's label and runs.
        measures: The columns of scores.
        more: Columns of text to add on the right, by their headings.
    """
    labels, found = zip(*rows, strict=True)
    columns = {heading: list(labels)}
    for name in measures:
        columns[sentences.measure_title(found[0].task, name)] = [r.estimate(name) for r in found]
    columns |= more or {}
    return [list(columns), *map(list, zip(*columns.values(), strict=True))]


def of_task(task: Task) -> list[str]:
    """The scores that mean something on a task."""
    return ["return"] if task.goal_reachable is None else ["success", "return"]


def scoreboard(found: list[Runs]) -> Exhibit:
    """A row for each policy on each of an environment's tasks, the optimum's among them."""
    groups = [g for g in by_task(found) if not g[0].task.options.get("endless")] or by_task(found)
    groups = [_with_hidden(group) for group in groups]
    task, shown = groups[0][0].task, [runs for group in groups for runs in _with_policy(group)]
    scores, title = of_task(task), sentences.env_title(task)
    columns = [f"{score}{end}" for score in scores for end in ("", "_low", "_high")]
    printed = [["Task", "Policy", *(sentences.measure_title(task, s) for s in scores), "Settings"]]
    rows = []
    for group in groups:
        here, options = group[0].task, words.settings(group[0].task.options)
        for label, start in {"optimum": "optimal", "random policy": "random"}.items():
            known = {score: getattr(here, f"{start}_{score}") for score in scores}
            if not math.isnan(known["return"]):
                printed.append([options, label, *map(words.score, known, known.values()), "–"])
                rows.append({"task": here.name, "policy": label, "settings": "–"} | known)
        for runs in _with_policy(group):
            label, settings = sentences.policy_name(runs), words.describe(runs.settings)
            printed.append([options, *table("", [(label, runs)], scores)[1], settings])
            ends = [end for s in map(runs.interval, scores) for end in (s.mean, s.low, s.high)]
            about = {"task": here.name, "policy": label, "settings": settings}
            rows.append(about | dict(zip(columns, ends, strict=True)))
    learners = [runs for runs in of_kind(groups[0], "control") if not math.isnan(runs["return"])]
    size = f"{words.count(task.n_states, 'state')} and {words.count(task.n_actions, 'action')}"
    return Exhibit(
        name=f"{slug(task.env)}-scores",
        title=f"Scores on {title}",
        finding=words.sentences(
            *(sentences.missed_goal(group[0].task) for group in groups),
            _optimum(task),
            _limit(groups[0]),
            *(_learners(learners) if learners else []),
        ),
        caption=words.clauses(
            words.phrases(f"final policies on {title}", sentences.choice(shown)),
            sentences.means(of_kind(shown, "control")),
            f"planners used {task.planned_on}" if task.planned_on and solvers(shown) else "",
            sentences.scoring(task),
        ),
        method=words.sentences(
            words.clauses(
                f"{task.title} is {task.source}, with {size}",
                f"scores are estimates ({task.no_model.rstrip('.')})" if task.no_model else "",
            ),
            curves.describe_missing(found),
        ),
        explained="scores",
        experiments=names(found + shown),
        topics=["scores"],
        data=pd.DataFrame(rows, columns=["task", "policy", "settings", *columns]),
        table=printed if groups[1:] else [row[1:] for row in printed],
    )


def _with_policy(group: list[Runs]) -> list[Runs]:
    return solvers(group) + evaluated(group) + of_kind(group, "control")


def _with_hidden(group: list[Runs]) -> list[Runs]:
    """The runs on a task, and each better cell of the same method that no other page shows."""
    better = {}
    for runs in group:
        if (cell := runs.better_cell) and is_hidden(cell.experiment):
            title = f"{cell.label} (experiment “{cell.experiment.name}”)"
            better[title, cell["cell"]] = replace(cell, title=title)
    return [*group, *better.values()]


def _optimum(task: Task) -> str:
    if task.no_model:
        return f"{task.title} has no exact model, so its scores are estimates."
    best = formatting.number(task.optimal_return)
    if task.map_for_each_run:
        best += " on average over the runs' maps"
    if task.goal_reachable:
        best += f", with success probability {words.score('success', task.optimal_success)}"
    return f"On {task.title} the best possible return is {best}."


def _limit(group: list[Runs]) -> str:
    """A warning if the step limit decides the score of a planner, or else of the best learner."""
    task, planners = group[0].task, solvers(group)
    if not task.max_steps or task.limit_is_success:
        return ""
    limit = f"the {_LIMITS.get(task.limit_from, 'limit')} of {words.count(task.max_steps, 'step')}"
    if task.model and not task.model.ended.any():
        earned = max((runs["return"] for runs in planners), default=task.optimal_return)
        return words.sentences(
            f"Episodes never end on {task.title}, so {limit} decides every return.",
            ""
            if words.look_alike("return", earned, task.optimal_return)
            else "The best possible return is undiscounted and lets the action depend on the steps "
            "left, so a planner's policy can fall short of it.",
        )
    for runs in planners + evaluated(group):
        if (whole := findings.without_limit(runs.table)) is not None:
            return (
                f"{limit} decides the score of {sentences.policy_name(runs)}: it earns "
                f"{runs['return']}, and would earn {formatting.number(whole)} with no limit."
            )
    if not planners and (learners := of_kind(group, "control")):
        best = best_of(learners, "return")
        if share := findings.cut_short(best.table):
            cut = formatting.share(share)
            return f"{limit} cuts off {cut} of the episodes of the policy of {best.title}."
    return ""


def _learners(learners: list[Runs]) -> Iterator[str]:
    """Who has the highest mean, and warnings about scores that could be misread."""
    best = best_of(learners, "return")
    tied = [r.title for r in learners if words.look_alike("return", r["return"], best["return"])]
    if learners[1:]:
        who = words.listed(tied, 5)
        yield f"The learners' highest mean return is {best['return']}, with {who}."
    else:
        yield f"{best.title} earns {best.estimate('return')}."
    if quitting := words.listed((runs.describe() for runs in learners if _quits(runs)), 5):
        yield f"With {quitting}, episodes end without reaching the goal."
    for runs in learners if len(learners) <= 4 else dict.fromkeys([learners[0], best]):
        if curves.earns_more_in_training(runs):
            late = curves.late(runs, "training_return")["training_return"]
            yield (
                f"Late in training, {runs.title} earns {late} an episode, though its greedy "
                f"policy earns {runs['return']}."
            )


def _quits(runs: Runs) -> bool:
    """Whether the policies end their episodes, but almost never at a goal that can be reached."""
    task = runs.task
    reachable = task.solved_at[0] == "success" and task.optimal_success > 2 * _SELDOM
    return reachable and all(runs[name] < _SELDOM for name in ("success", "unfinished"))


def warning_signs(learners: list[Runs]) -> Iterator[Exhibit]:
    """The warning signs of each learner on one task, if any sign can be measured there."""
    task = learners[0].task
    signs = pd.DataFrame(
        [{sign: float(runs[sign]) for sign in _SIGNS} for runs in learners],
        index=[runs.title for runs in learners],
    )
    if task.model and not task.model.ended.any():
        signs = signs.drop(columns=["cut", "looping"])
    if (signs := signs.dropna(axis=1, how="all")).columns.empty:
        return
    headings, warnings = {sign: _SIGNS[sign][0] for sign in signs.columns}, signs
    returns = [runs["return"] for runs in of_kind(learners, "control")]
    # With no goal and returns above 0, as when a pole is kept upright, lasting may be the aim.
    if task.limit_is_success or (task.goal_reachable is None and min(returns, default=0) > 0):
        headings["cut"] = "Episodes that last to the limit"
        warnings = signs.drop(columns=["cut", "looping"], errors="ignore")
    notes = []
    for sign, column in warnings.items():
        trouble = (1 - column if sign == "effective_samples" else column).round(9)
        if trouble.max() >= findings.RARE:
            worst = int(trouble.argmax())
            share = formatting.share(column.iloc[worst])
            notes.append(_SIGNS[str(sign)][1].format(who=column.index[worst], share=share))
    if notes and learners[1:]:
        notes[0] = f"at worst, {notes[0]}"
    yield Exhibit(
        name=f"{slug(task.name)}-failures",
        title=f"Warning signs on {task.title}",
        finding=f"On {task.title}, {'; '.join(notes) or 'no warning sign was seen'}.",
        caption=f"Signs of trouble for each learner on {task.title}, with the settings of its "
        f"scores: means over {sentences.seeds(learners)}.",
        explained="warning-signs",
        experiments=names(learners),
        topics=["failure", f"env:{task.env}"],
        data=signs.rename_axis("method").reset_index(),
        table=[["Method", *(headings[sign] for sign in signs.columns)]]
        + [[str(label), *map(formatting.share, row)] for label, row in signs.iterrows()],
    )
