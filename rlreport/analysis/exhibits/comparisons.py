"""Methods side by side, each with its chosen settings: by final return, and over training."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from rlreport.analysis import findings, sentences, words
from rlreport.analysis.charts import Heatmap, Intervals
from rlreport.analysis.exhibit import Exhibit
from rlreport.analysis.exhibits import curves, scores
from rlreport.analysis.findings import Ranking
from rlreport.analysis.runs import Runs, by_task, evaluated, grouped, names, of_kind
from rlreport.study.records import SOLVED_SHARE
from rlreport.support import formatting
from rlreport.support.text import slug

_VERDICTS = {
    "higher": "clearly higher",
    "lower": "clearly lower",
    "the same": "the same",
    "unclear": "no clear difference",
    "too few seeds": "too few seeds to tell",
}


def final_returns(compared: list[Runs], title: str) -> Exhibit:
    """The final policies on one task, in order. Planners and given policies can be among them."""
    task, labelled = compared[0].task, {sentences.policy_name(runs): runs for runs in compared}
    ranking = findings.rank({label: runs.table for label, runs in labelled.items()}, "return")
    labelled, rows = {label: labelled[label] for label in ranking.means}, []
    for name, runs in labelled.items():
        score, against = runs.interval("return"), ranking.against_leader.get(name)
        gap = ranking.means[name] - ranking.means[ranking.leader]
        rows.append(
            [name, score.mean, score.low, score.high, gap, against.p if against else np.nan]
        )
    more = {"Against the first": [_verdict(ranking, label) for label in labelled]}
    if any(runs.axes for runs in compared):
        more["Chosen settings"] = list(map(_chosen, labelled.values()))
    label = sentences.measure_title(task, "return")
    what = f"{sentences.measure_name(task, 'return')} on {task.title}"
    if len({runs.budget for runs in of_kind(compared, "control")}) > 1:
        what += " (with unequal budgets)"
    return Exhibit(
        name=f"{slug(title)}-{slug(task.name)}-returns",
        title=f"Final returns on {task.title}",
        finding=words.sentences(
            sentences.missed_goal(task),
            sentences.ranking(ranking, what),
            *(sentences.better_cell(runs) for runs in compared if _grid_is_too_narrow(runs)),
        ),
        caption=_caption(f"{label} of each method's final policy on {task.title}", compared),
        explained="comparisons",
        experiments=names(compared),
        topics=["comparison", slug(title), f"env:{task.env}"],
        data=pd.DataFrame(rows, columns=["method", "return", "low", "high", "gap", "p"]),
        chart=Intervals("method", "return", label, references=curves.optimum(task, "return")),
        table=scores.table("Method", labelled.items(), scores.of_task(task), more),
    )


def _grid_is_too_narrow(runs: Runs) -> bool:
    """Whether the study has a better cell that differs only in the settings that were tuned."""
    if not runs.axes or not (better := runs.better_cell) or better.label != runs.label:
        return False
    fixed = (runs.settings.keys() | better.settings.keys()) - runs.axes.keys()
    return all(runs.settings.get(key) == better.settings.get(key) for key in fixed)


def _verdict(ranking: Ranking, label: str) -> str:
    against = ranking.against_leader.get(label)
    return _VERDICTS[against.verdict] if against else "–"


def _chosen(runs: Runs) -> str:
    each = (
        words.settings({axis: runs.chosen[axis]}, runs.settings)
        + (" (edge)" if axis in runs.edges else "")
        for axis in runs.axes
    )
    return words.phrases(*each) or "–"


def _caption(subject: str, compared: list[Runs]) -> str:
    return words.clauses(
        words.phrases(subject, sentences.budgets(compared), sentences.choice(compared)),
        sentences.means(compared),
        sentences.scoring(compared[0].task),
    )


def _rank_over_training(learners: list[Runs]) -> Ranking:
    """Rank the largest group that was scored at the same checkpoints: only their means compare."""
    groups = grouped((runs for runs in learners if runs.has_curve), lambda runs: runs.schedule)
    alike = max(groups.values(), key=len)
    return findings.rank({runs.title: runs.table for runs in alike}, "mean_return")


def learning(compared: list[Runs], title: str) -> Exhibit:
    """The curves of the learners on one task, at least one of which has a curve."""
    task, learners = compared[0].task, of_kind(compared, "control")
    ranking = _rank_over_training(learners)
    places = {label: place for place, label in enumerate(ranking.means)}
    ranked = sorted(learners, key=lambda runs: places.get(runs.title, len(places)))
    shown = [runs for runs in learners if runs in ranked[: curves.MAX_CURVES]]
    score = curves.main_score(shown)
    data, chart = curves.lines({r.title: r for r in shown}, curves.common_unit(shown), score)
    given = {sentences.policy_name(runs): float(runs[score]) for runs in evaluated(compared)}
    unranked = words.listed(
        f"{runs.title} (which has {'other checkpoints' if runs.has_curve else 'no curve'})"
        for runs in ranked[len(places) :]
    )
    subject = f"{chart.y_label} of the greedy policy during training on {task.title}"
    if len(shown) < len(learners):
        subject += f" (the first {len(shown)} of the {len(learners)} methods in the table)"
    more, method = {"Against the first": [_verdict(ranking, r.title) for r in ranked]}, ""
    reached = [runs.threshold for runs in ranked]
    if (known := next(filter(None, reached), None)) and not findings.misses_goal(task):
        method = f"The threshold on {task.title} is {sentences.level(known, task)}."
        more |= {
            "Seeds ever at the threshold": [
                f"{x.reached} of {x.seeds}" if x else "–" for x in reached
            ],
            "At the end": [str(x.at_end) if x else "–" for x in reached],
            "Median steps to it": [sentences.steps(x) if x else "–" for x in reached],
        }
    what = f"{sentences.measure_name(task, 'mean_return')} on {task.title}"
    return Exhibit(
        name=f"{slug(title)}-{slug(task.name)}-curves",
        title=f"Learning curves on {task.title}",
        finding=words.sentences(
            sentences.missed_goal(task),
            sentences.ranking(ranking, what),
            f"That leaves out {unranked}." if unranked else "",
            sentences.poor_returns(learners),
        ),
        caption=_caption(subject, shown),
        method=method,
        explained="learning-curves",
        experiments=names(compared),
        topics=["comparison", "curves", slug(title), f"env:{task.env}"],
        data=data,
        chart=replace(chart, references=chart.references | given),
        table=scores.table("Method", ((r.title, r) for r in ranked), ["mean_return"], more),
    )


def across_tasks(compared: list[Runs], title: str) -> Iterator[Exhibit]:
    """The share of each learner's seeds that end near the optimum, if there are several tasks."""
    learners = [runs for runs in of_kind(compared, "control") if not runs.task.no_model]
    if len(groups := by_task(learners)) < 2:
        return
    rows = []
    for runs in learners:
        found = None if findings.misses_goal(runs.task) else runs.threshold
        share = found.at_end / found.seeds if found else np.nan
        rows.append([runs.title, runs.task.title, 100 * share, formatting.share(share)])
    yield Exhibit(
        name=f"{slug(title)}-solved",
        title="Which methods end near the optimum",
        finding=words.sentences(
            _leaders(groups), *(sentences.missed_goal(g[0].task) for g in groups)
        ),
        caption=words.clauses(
            f"{title}: the share of seeds whose final policy has {formatting.share(SOLVED_SHARE)} "
            "of the optimum's success on each task (or, where success does not show how good a "
            "policy is, of its gain in return over a random policy)",
            words.phrases(
                sentences.budgets(learners), sentences.seeds(learners), sentences.choice(learners)
            ),
        ),
        explained="thresholds",
        experiments=names(learners),
        topics=["comparison", slug(title)],
        data=pd.DataFrame(rows, columns=["method", "task", "solved", "text"]),
        chart=Heatmap(
            "task", "method", "solved", "text", None, "", "", "Seeds at threshold (%)", (0, 100)
        ),
    )


def _leaders(groups: list[list[Runs]]) -> str:
    """Who clearly leads over training on each task, by the rankings of the tasks' own figures."""
    tasks: dict[str, list[str]] = {}
    for group in groups:
        if len(compared := [runs for runs in group if runs.has_curve]) > 1:
            ranking = _rank_over_training(compared)
            if len(ranking.means) == len(compared):
                leader = ranking.leader if len(ranking.behind) == len(compared) - 1 else "no method"
                tasks.setdefault(leader, []).append(group[0].task.title)
    leads = (f"{who} is clearly first on {words.listed(where)}" for who, where in tasks.items())
    return f"In mean return over training, {'; '.join(leads)}." if tasks else ""
