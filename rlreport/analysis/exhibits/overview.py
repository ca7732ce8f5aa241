"""What each method achieved on an environment, beside the optimum and a random policy.

This only describes. Methods are ranked in `comparisons.py`, so that no two pages test one pair.
"""

import numpy as np
import pandas as pd

from rlreport.analysis import findings, sentences, words
from rlreport.analysis.captions import describe_choice, measure_name, score_label, scoring_note
from rlreport.analysis.exhibit import Exhibit
from rlreport.analysis.exhibits import convergence
from rlreport.analysis.trials import (
    Trial,
    by_task,
    describe_seeds,
    describe_settings,
    evaluated,
    main_score,
    names,
    of_kind,
    scores_of,
    solvers,
)
from rlreport.stats import Interval
from rlreport.study.records import Task
from rlreport.support import formatting
from rlreport.support.text import slug

_SELDOM = 0.05

_FORESIGHT = (
    "The best possible return is undiscounted and lets the action depend on the steps left, so a "
    "planner's policy can fall short of it."
)

_LIMITS = {"default": "default limit", "environment": "environment's limit"}


def scoreboard(found: list[Trial], title: str) -> Exhibit:
    """A row for each trial that has a policy, on each of the environment's tasks."""
    groups = [g for g in by_task(found).values() if not g[0].task.options.get("endless")]
    groups = groups or list(by_task(found).values())
    task = groups[0][0].task
    scores = scores_of(task)
    table = [["Task", "Policy", *(score_label(task, score) for score in scores), "Settings"]]
    rows = []
    for group in groups:
        for label, settings, means in _entries(group, scores):
            shown = [words.estimate(means[score], score) for score in scores]
            table.append([words.settings(group[0].task.options), label, *shown, settings])
            ends = [end for s in scores for end in (means[s].mean, means[s].low, means[s].high)]
            rows.append([group[0].task.name, label, settings, *ends])
    columns = [f"{score}{end}" for score in scores for end in ("", "_low", "_high")]
    learners = of_kind(found, "control")
    listed = [trial for group in groups for trial in group]
    missed = [g[0].task.title for g in groups[1:] if findings.misses_goal(g[0].task)]
    return Exhibit(
        name=f"{slug(task.env)}-scores",
        title=f"Scores on {title}",
        finding=words.sentences(
            _task_finding(task),
            _planner_finding(groups[0]),
            _limit_finding(groups[0]),
            _learner_finding(of_kind(groups[0], "control")),
            _across_tasks(solvers(listed)),
            *map(_across_tasks, _first_and_best(of_kind(listed, "control"))),
            f"On {words.listed(missed)} the optimum itself misses the goal." if missed else "",
        ),
        caption=words.clauses(
            words.phrases(f"final policies on {title}", describe_choice(found)),
            f"learners' means over {describe_seeds(learners)}, with {words.BANDS}"
            if learners
            else "",
            f"scores are {scoring_note(task)}",
        ),
        method=words.sentences(_describe_task(task), convergence.describe_missing(found)),
        explained="scores",
        experiments=names(found),
        topics=["scores"],
        data=pd.DataFrame(rows, columns=["task", "policy", "settings", *columns]),
        table=table if groups[1:] else [row[1:] for row in table],
    )


def _describe_task(task: Task) -> str:
    size = f"{words.count(task.n_states, 'state')} and {words.count(task.n_actions, 'action')}"
    why = f"scores are estimates because {task.no_model.rstrip('.')}" if task.no_model else ""
    return words.clauses(f"{task.title} is {task.source}, with {size}", why)


def _entries(group: list[Trial], scores: list[str]) -> list[tuple[str, str, dict[str, Interval]]]:
    task = group[0].task
    references = {
        "optimum": {"success": task.optimal_success, "return": task.optimal_return},
        "random policy": {"success": task.random_success, "return": task.random_return},
    }
    return [
        (label, "–", {score: Interval(value, np.nan, np.nan) for score, value in known.items()})
        for label, known in references.items()
        if not np.isnan(known["return"])
    ] + [
        (t.policy_label, describe_settings(t.settings), {score: t.score(score) for score in scores})
        for t in solvers(group) + evaluated(group) + of_kind(group, "control")
    ]


def _task_finding(task: Task) -> str:
    if task.no_model:
        return f"{task.title} has no exact model, so its scores are estimates."
    if findings.misses_goal(task):
        return sentences.missed_goal(task)
    best = formatting.number(task.optimal_return)
    if task.map_for_each_run:
        best += " on average over the runs' maps"
    if task.goal_reachable:
        best += f", with success probability {words.score('success', task.optimal_success)}"
    return f"On {task.title} the best possible return is {best}."


def _earns(trial: Trial) -> str:
    amount = words.estimate(trial.score("return"))
    return f"an estimated {amount}" if trial.task.no_model else amount


def _planner_finding(group: list[Trial]) -> str:
    task, earned = group[0].task, dict[str, list[str]]()
    for trial in solvers(group) + evaluated(group):
        gamma = "" if trial.evaluates else f" (γ = {words.value('gamma', trial.settings['gamma'])})"
        earned.setdefault(_earns(trial) + gamma, []).append(trial.policy_label)
    each = (
        f"{words.listed(who)} {'earn' if who[1:] else 'earns'} {amount}"
        for amount, who in earned.items()
    )
    if not earned:
        return ""
    if task.planned_on:
        return f"Planning on {task.planned_on}, {'; '.join(each)} on {task.title} itself."
    return f"{'; '.join(each)} on {task.title}."


def _limit_finding(group: list[Trial]) -> str:
    """Whether the step limit decides the score of a planner, or else of the best learner."""
    task = group[0].task
    if not task.max_steps or task.limit_is_success:
        return ""
    steps = words.count(task.max_steps, "step")
    limit = f"the {_LIMITS.get(task.limit_from, 'limit')} of {steps} (max_steps)"
    if task.model and not task.model.ended.any():
        return words.sentences(
            f"Episodes never end on {task.title}, so {limit} decides every return.",
            _FORESIGHT if _planners_fall_short(group) else "",
        )
    for trial in solvers(group) + evaluated(group):
        if (whole := findings.without_limit(trial.reported)) is not None:
            return (
                f"{limit} decides that score: with none, {trial.policy_label} would earn "
                f"{formatting.number(whole)}."
            )
    if solvers(group) or not (learners := of_kind(group, "control")):
        return ""
    best = _best(learners)
    if share := findings.cut_short(best.reported):
        return (
            f"{limit} cuts off {formatting.share(share)} of the episodes of {best.label}'s policy."
        )
    return ""


def _planners_fall_short(group: list[Trial]) -> bool:
    best = group[0].task.optimal_return
    earned = [trial.score("return").mean for trial in solvers(group)]
    return bool(earned) and not words.look_alike("return", max(earned), best)


def _best(learners: list[Trial]) -> Trial:
    return max(learners, key=lambda trial: round(trial.score("return").mean, 9))


def _leaders(learners: list[Trial], best: Trial) -> str:
    """Who has the highest mean return: the best learner, and any that print the same."""
    top = best.score("return").mean
    tied = [t for t in learners if words.look_alike("return", t.score("return").mean, top)]
    if len(tied) == 1:
        return f"{best.describe()} has the learners' highest mean, {_earns(best)}"
    names = words.listed(trial.label for trial in tied)
    return f"{names} share the learners' highest mean, {formatting.number(top)}"


def _learner_finding(learners: list[Trial]) -> str:
    """The result of the study's first learner, of the best, and of any that the score misjudges."""
    if not learners:
        return ""
    first, best, task = learners[0], _best(learners), learners[0].task
    result = f"{first.describe()} earns {_earns(first)}"
    if task.goal_reachable:
        result += f", with success {words.score('success', first.score('success').mean)}"
    if _quits(first):
        result += ": its episodes end short of the goal"
    if not words.look_alike("return", best.score("return").mean, first.score("return").mean):
        result += f"; {_leaders(learners, best)}"
    misjudged = [
        f"{trial.label} earns {formatting.number(runs['training_return'].mean())} an "
        "episode, though "
        f"its greedy policy earns {formatting.number(trial.score('return').mean)}"
        for trial in learners
        if trial in (first, best) or len(learners) <= 4
        if convergence.earns_more_in_training(trial)
        for runs in [convergence.late(trial, "training_return")]
    ]
    return words.sentences(
        f"{result}.", f"Late in training, {'; '.join(misjudged)}." if misjudged else ""
    )


def _quits(trial: Trial) -> bool:
    """Whether its policies end their episodes, but hardly ever at a goal that is worth reaching."""
    means = trial.reported[["success", "looping", "unfinished", "cut"]].mean().fillna(0)
    worth_it = main_score(trial.task) == "success" and trial.task.optimal_success > 2 * _SELDOM
    return bool(worth_it and (means < _SELDOM).all())


def _first_and_best(learners: list[Trial]) -> list[list[Trial]]:
    """The trials of the first experiment, and of the one with the highest return on any task."""
    if not learners:
        return []
    chosen = names([learners[0], _best(learners)])
    return [[trial for trial in learners if trial.experiment.name == name] for name in chosen]


def _across_tasks(candidates: list[Trial]) -> str:
    """The range over an environment's tasks of the first experiment among these trials."""
    same = [t for t in candidates if t.experiment is candidates[0].experiment]
    if len(same) < 2:
        return ""
    score = "success" if all(main_score(t.task) == "success" for t in same) else "return"
    ordered = sorted(same, key=lambda trial: -round(trial.score(score).mean, 9))
    high, low = (words.score(score, t.score(score).mean) for t in (ordered[0], ordered[-1]))
    start = f"Over {len(same)} tasks, the {measure_name(same[0].task, score)} of {same[0].label}"
    if high == low:
        return f"{start} is always {high}."
    a, b = (words.settings(t.best or t.task.options) for t in (ordered[0], ordered[-1]))
    return f"{start} runs from {high} ({a}) down to {low} ({b})."
