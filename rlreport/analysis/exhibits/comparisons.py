"""Methods side by side, each at its best cell: by final return, and by return over training."""

from dataclasses import replace

import numpy as np
import pandas as pd

from rlreport.analysis import findings, sentences, words
from rlreport.analysis.captions import (
    describe_budgets,
    describe_choice,
    measure_name,
    score_label,
    scoring_note,
)
from rlreport.analysis.charts import Heatmap, Intervals
from rlreport.analysis.exhibit import Exhibit
from rlreport.analysis.exhibits import curves
from rlreport.analysis.findings import Ranking
from rlreport.analysis.trials import (
    Trial,
    by_task,
    describe_seeds,
    evaluated,
    names,
    of_kind,
    optimum,
    scores_of,
)
from rlreport.study.records import SOLVED_SHARE
from rlreport.support import formatting
from rlreport.support.text import slug


def final_returns(compared: list[Trial], title: str) -> Exhibit:
    """The final policies on one task, in order. Planners and given policies can be among them."""
    task, by_label = compared[0].task, {trial.policy_label: trial for trial in compared}
    ranking = findings.rank({label: t.reported for label, t in by_label.items()}, "return")
    scores, label = scores_of(task), score_label(task, "return")
    table = [["Method", *(score_label(task, s) for s in scores), "Against the first", "Best cell"]]
    rows = []
    for name, mean in ranking.means.items():
        trial, against = by_label[name], ranking.against_leader.get(name)
        gap, score = mean - ranking.means[ranking.leader], trial.score("return")
        rows.append([name, mean, score.low, score.high, gap, against.p if against else np.nan])
        shown = [words.estimate(trial.score(each), each) for each in scores]
        table.append([name, *shown, _verdict(ranking, name), _best_cell(trial)])
    learners = of_kind(compared, "control")
    unequal = len({trial.budget for trial in learners}) > 1
    what = f"{measure_name(task, 'return')} on {task.title}"
    return Exhibit(
        name=f"{slug(title)}-{slug(task.name)}-returns",
        title=f"Final returns on {task.title}",
        finding=words.sentences(
            _goal_note(compared, "final returns"),
            sentences.ranking(ranking, f"{what}, with unequal budgets" if unequal else what),
        ),
        caption=_caption(f"{label} of each method's final policy on {task.title}", compared),
        explained="comparisons",
        experiments=names(compared),
        topics=["comparison", slug(title), f"env:{task.env}"],
        data=pd.DataFrame(rows, columns=["method", "return", "low", "high", "gap", "p"]),
        chart=Intervals("method", "return", label, references=optimum(task, "return")),
        table=table if any(trial.axes for trial in compared) else [row[:-1] for row in table],
    )


def _goal_note(compared: list[Trial], what: str) -> str:
    task = compared[0].task
    if not findings.misses_goal(task):
        return ""
    return (
        f"On {task.title} the optimum itself misses the goal, so good {what} do not mean success."
    )


def _verdict(ranking: Ranking, label: str) -> str:
    against = ranking.against_leader.get(label)
    return sentences.VERDICTS[against.verdict] if against else "–"


def _best_cell(trial: Trial) -> str:
    return (
        words.phrases(
            *(
                words.settings({axis: trial.best[axis]})
                + (" (edge)" if axis in trial.edges else "")
                for axis in trial.axes
            )
        )
        or "–"
    )


def _caption(subject: str, compared: list[Trial]) -> str:
    learners = of_kind(compared, "control")
    return words.clauses(
        words.phrases(subject, describe_budgets(learners), describe_choice(compared)),
        f"means over {describe_seeds(learners)}, with {words.BANDS}" if learners else "",
        f"scores are {scoring_note(compared[0].task)}",
    )


def rank_over_training(learners: list[Trial]) -> Ranking:
    """Rank the largest group that was scored at the same checkpoints: only their means compare."""
    groups: dict[tuple[object, ...], list[Trial]] = {}
    for trial in learners:
        key = trial.budget, trial.experiment.spacing, trial.reported["checkpoints"].iloc[0]
        groups.setdefault(key, []).append(trial)
    alike = max(groups.values(), key=len)
    return findings.rank({trial.label: trial.reported for trial in alike}, "mean_return")


def learning(compared: list[Trial], title: str) -> Exhibit:
    """The curves of the learners on one task, at least one of which has a curve."""
    task, learners = compared[0].task, of_kind(compared, "control")
    with_curves = [trial for trial in learners if trial.has_curve]
    ranking = rank_over_training(with_curves)
    shown = learners[: curves.MAX_CURVES]
    if len(learners) > len(shown):
        shown = _ranked(learners, ranking)[: curves.MAX_CURVES]
    unit = curves.common_unit(shown)
    data, chart = curves.learning_curves({t.label: (t, t.reported) for t in shown}, unit)
    given = {trial.policy_label: trial.score(chart.y).mean for trial in evaluated(compared)}
    unranked = words.listed(
        f"{t.label} (which has {'other checkpoints' if t.has_curve else 'no curve'})"
        for t in learners
        if t.label not in ranking.means
    )
    subject = f"{chart.y_label} of the greedy policy during training on {task.title}"
    if len(shown) < len(learners):
        subject += f" (the {len(shown)} best of {len(learners)} methods)"
    return Exhibit(
        name=f"{slug(title)}-{slug(task.name)}-curves",
        title=f"Learning curves on {task.title}",
        finding=words.sentences(
            _goal_note(compared, "curves"),
            sentences.ranking(ranking, f"{measure_name(task, 'mean_return')} on {task.title}"),
            f"That leaves out {unranked}." if unranked else "",
            _threshold_finding(_ranked(learners, ranking)),
            sentences.poor_returns({t.label: t.threshold for t in learners}, task),
        ),
        caption=_caption(subject, shown),
        explained="learning-curves",
        experiments=names(compared),
        topics=["comparison", "curves", slug(title), f"env:{task.env}"],
        data=data,
        chart=replace(chart, references=chart.references | given),
        table=_learning_table(_ranked(learners, ranking), ranking),
    )


def _ranked(learners: list[Trial], ranking: Ranking) -> list[Trial]:
    places = {label: place for place, label in enumerate(ranking.means)}
    return sorted(learners, key=lambda trial: places.get(trial.label, len(places)))


def _threshold_finding(learners: list[Trial]) -> str:
    known = {trial: trial.threshold for trial in learners if trial.threshold}
    if not known:
        return ""
    level = sentences.level(next(iter(known.values())), learners[0].task)
    budgets = {trial.budget for trial in known}
    within = f"Within {budgets.pop() if len(budgets) == 1 else 'their budgets'}"
    if len(known) <= 3:
        counts = (f"{x.reached} of {x.seeds} seeds of {t.label}" for t, x in known.items())
        return f"{within}, {words.listed(counts)} reach {level} at some checkpoint."
    missing = [trial.label for trial, found in known.items() if np.isinf(found.by)]
    if len(missing) == len(known):
        return f"{within}, none of these {len(known)} methods reaches {level} on most of its seeds."
    if 2 * len(missing) > len(known):
        who = "only " + words.listed(t.label for t in known if t.label not in missing)
    else:
        who = f"all these methods but {words.listed(missing)}" if missing else "all these methods"
    return f"{within}, most seeds reach {level} at some checkpoint with {who}."


def _learning_table(learners: list[Trial], ranking: Ranking) -> list[list[str]]:
    table = [["Method", score_label(learners[0].task, "mean_return"), "Against the first"]]
    has_threshold = any(trial.threshold for trial in learners)
    if has_threshold:
        table[0] += ["Seeds ever at the threshold", "At the end", "Median steps to it"]
    for trial in learners:
        row = [trial.label, words.estimate(trial.score("mean_return"))]
        row.append(_verdict(ranking, trial.label))
        if found := trial.threshold:
            row += [f"{found.reached} of {found.seeds}", str(found.at_end), sentences.steps(found)]
        table.append(row + ["–"] * (len(table[0]) - len(row)))
    return table


def across_tasks(learners: list[Trial], title: str) -> Exhibit:
    """The share of each learner's seeds that end near the optimum, on each of several tasks."""
    rows = []
    for trial in learners:
        found = trial.threshold
        share = found.at_end / found.seeds if found else np.nan
        rows.append([trial.label, trial.task.title, 100 * share, formatting.share(share)])
    data = pd.DataFrame(rows, columns=["method", "task", "solved", "text"])
    missed = words.listed(
        dict.fromkeys(t.task.title for t in learners if findings.misses_goal(t.task))
    )
    return Exhibit(
        name=f"{slug(title)}-solved",
        title="Which methods end near the optimum",
        finding=words.sentences(
            _leaders(learners),
            _tally(data.dropna(subset="solved")),
            f"On {missed} the optimum itself misses the goal." if missed else "",
        ),
        caption=words.clauses(
            f"{title}: the share of {describe_seeds(learners)} whose final policy has "
            f"{SOLVED_SHARE:.0%} of the optimum's success on each task (or, where success says "
            "nothing, of its gain in return over a random policy)",
            words.phrases(describe_budgets(learners), describe_choice(learners)),
        ),
        explained="thresholds",
        experiments=names(learners),
        topics=["comparison", slug(title)],
        data=data,
        chart=Heatmap(
            "task", "method", "solved", "text", None, "", "", "Seeds at threshold (%)", (0, 100)
        ),
    )


def _leaders(learners: list[Trial]) -> str:
    """Who clearly leads over training on each task, by the rankings of the tasks' own figures."""
    tasks: dict[str, list[str]] = {}
    for group in by_task(learners).values():
        if len(compared := [trial for trial in group if trial.has_curve]) > 1:
            ranking = rank_over_training(compared)
            is_clear = len(ranking.behind) == len(compared) - 1
            tasks.setdefault(ranking.leader if is_clear else "", []).append(group[0].task.title)
    if not tasks:
        return ""
    unclear = words.listed(tasks.pop("", []))
    leads = [f"{who} is clearly first on {words.listed(where)}" for who, where in tasks.items()]
    if unclear:
        leads.append(f"none is clearly first on {unclear}")
    methods = words.count(len({t.label for t in learners if t.has_curve}), "method")
    return f"Of these {methods}, in mean return over training, {'; '.join(leads)}."


def _tally(data: pd.DataFrame) -> str:
    if data.empty:
        return ""
    counts = (data["solved"] > 50).groupby(data["method"], sort=False).agg(["sum", "size"])
    methods: dict[tuple[int, int], list[str]] = {}
    for method, reached, tasks in counts.itertuples():
        methods.setdefault((reached, tasks), []).append(method)
    each = (
        f"{reached} of {words.count(tasks, 'task')} with {words.listed(who)}"
        for (reached, tasks), who in sorted(methods.items(), reverse=True)
    )
    return f"Most seeds end at {SOLVED_SHARE:.0%} of the optimum on {'; '.join(each)}."
