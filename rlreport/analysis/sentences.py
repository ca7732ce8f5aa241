"""Put findings into words, and make the phrases that captions share. Nothing is decided here."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from rlreport.analysis import findings, words
from rlreport.analysis.findings import Comparison, Ranking, Shape, Threshold
from rlreport.analysis.runs import Runs, grouped, of_kind
from rlreport.study.measures import measure
from rlreport.study.records import SOLVED_SHARE, Task
from rlreport.support import formatting

_SHAPES = {
    "rising": "improves as {axis} grows",
    "falling": "gets worse as {axis} grows",
    "peak": "is best at a middle value of {axis}",
    "dip": "has a dip at a middle value of {axis}",
    "uneven": "depends on {axis}",
    "flat": "is the same at every {axis}",
    "unclear": "has no clear trend in {axis}",
    "too few seeds": "has too few seeds to show a trend in {axis}",
}


def versus(a: str, b: str, found: Comparison, what: str) -> str:
    """A sentence that compares `a` with `b` in `what`, such as `the final return`."""
    first, second = (words.score(found.measure, mean) for mean in (found.a, found.b))
    if found.verdict == "the same":
        return f"{words.capital(what)} is the same with {a} as with {b}, {first}."
    a, b = f"{a} ({first})", f"{b} ({second})"
    if found.verdict == "too few seeds":
        return f"There are too few seeds to compare {a} with {b} in {what}."
    if found.verdict == "unclear":
        return f"There is no clear difference in {what} between {a} and {b}."
    return f"{words.capital(what)} is {found.verdict} with {a} than with {b}."


def ranking(found: Ranking, what: str) -> str:
    """A sentence that names every method. `what` is the measure and the place, as in `X on Y`."""

    def named(labels: list[str]) -> str:
        if len(found.means) > 4:
            return words.listed(labels)
        return words.listed(f"{x} ({words.score(found.measure, found.means[x])})" for x in labels)

    best, tied = words.score(found.measure, found.means[found.leader]), words.listed(found.tied)
    if len(found.means) == 1:
        return f"The {what} is {best} with {tied}."
    if len(found.tied) == len(found.means):
        return f"The {what} is the same, {best}, with {tied}."
    verdicts = {found.against_leader[label].verdict for label in found.undecided}
    doubt = f"the difference from {named(found.undecided)} is not significant"
    if verdicts == {"too few seeds"}:
        doubt = f"there are too few seeds to test the difference from {named(found.undecided)}"
    lead = f"in {what}, {found.leader} ({best})"
    ties = f"ties with {words.listed(found.tied[1:])}" if found.tied[1:] else ""
    if not found.behind:
        return words.clauses(f"{lead} {ties or 'has the best mean'}, but {doubt}")
    lead += f" {ties}, and" if ties else ""
    ahead = f"{lead} is clearly ahead of {named(found.behind)}"
    return words.clauses(ahead, doubt if found.undecided else "")


def trend(found: Shape) -> str:
    """Such as `improves as ε grows to 0.4`."""
    text = _SHAPES[found.kind].format(axis=words.symbol(found.axis))
    if found.kind == "rising" and found.best != found.values[-1]:
        return f"{text} to {words.value(found.axis, found.best)}"
    if found.kind == "falling" and found.best != found.values[0]:
        return f"{text} past {words.value(found.axis, found.best)}"
    return text


def shape(found: Shape, what: str, others: Mapping[str, Any]) -> str:
    """A sentence on how `what`, such as `the return of X on Y`, changes along an axis.

    `others` are the settings that are held fixed.
    """

    def at(value: Any) -> str:
        mean = words.score(found.measure, found.means[found.values.index(value)])
        edge = "at the edge of the grid" if found.at_edge and value == found.best else ""
        return f"{mean} ({words.phrases(words.settings({found.axis: value}, others), edge)})"

    start = words.capital(f"{what} {trend(found)}")
    if not found.worse:
        return f"{start}."
    return f"{start}: {at(found.best)} is clearly better than {words.listed(map(at, found.worse))}."


def better_cell(runs: Runs) -> str:
    """A warning if another experiment has better settings for the method than this grid has."""
    better, by = runs.better_cell, runs.chosen_by
    if not better:
        return ""
    method = (
        runs.label if better.label == runs.label else runs.experiment.usual_label or better.label
    )
    return (
        f"On {runs.task.title}, {method} has a better mean outside this grid: "
        f"{measure_name(runs.task, by)} {better.estimate(by)} with "
        f"{words.describe(better.settings)} (the experiment “{better.experiment.name}”), "
        f"against {runs.estimate(by)} here."
    )


def level(found: Threshold, task: Task) -> str:
    """A task's threshold, such as `success 0.71 (95% of the optimum's 0.74)`."""
    amount, share = words.score(found.measure, found.level), formatting.share(SOLVED_SHARE)
    if found.measure == "success":
        rule, best = f"{share} of the optimum's", words.score("success", task.optimal_success)
    else:
        rule = f"{share} of the way from a random policy's to the optimum's"
        best = formatting.number(task.optimal_return)
    if task.map_for_each_run:
        return f"{rule} {found.measure} on the run's own map"
    return f"{found.measure} {amount} ({rule} {best})"


def steps(found: Threshold) -> str:
    """The median steps to a threshold, to the precision of the checkpoints."""
    if math.isinf(found.by):
        return "not reached"
    after, by = (formatting.significant(amount, 3) for amount in (found.after, found.by))
    if not found.after:
        return f"at most {by}"
    return by if after == by else f"{after} to {by}"


def poor_returns(learners: list[Runs]) -> str:
    """A warning that learners at the threshold are still far from the best return, if any are."""
    task = learners[0].task
    each = words.listed(
        f"{formatting.number(runs.threshold.poor_return)} with {runs.title}"
        for runs in learners
        if runs.threshold and runs.threshold.poor_return is not None
    )
    if not each or findings.misses_goal(task):
        return ""
    best = formatting.number(task.optimal_return)
    return f"Seeds that end at the threshold earn only {each}, where the optimum earns {best}."


def missed_goal(task: Task) -> str:
    """A warning if the task's optimum misses its goal, and otherwise nothing."""
    if not findings.misses_goal(task):
        return ""
    if not task.goal_reachable:
        return f"On {task.title} the goal cannot be reached."
    return f"On {task.title} the optimum itself misses the goal: going there does not pay."


def env_title(task: Task) -> str:
    """The task's title without its swept options."""
    return task.title.removesuffix(task.name.removeprefix(task.env))


def measure_name(task: Task, name: str) -> str:
    """What a sentence calls a measure, which says when it is an estimate."""
    known = measure(name)
    return f"estimated {known.label}" if task.no_model and known.is_score else known.label


def measure_title(task: Task, name: str) -> str:
    """What an axis or a column calls a measure."""
    if name == "return":
        return "Estimated return" if task.no_model else "Expected return"
    return words.capital(measure_name(task, name))


def policy_name(runs: Runs) -> str:
    """What to call the policy that was scored, beside those of other methods."""
    if not runs.evaluates or runs.title != (runs.experiment.usual_label or runs.label):
        return runs.title
    policy = runs.settings["policy"]
    if isinstance(policy, int):
        return f"the evaluated policy of action {policy}"
    if isinstance(policy, list):
        return "the evaluated policy"
    return f"the evaluated {words.value('policy', policy)} policy"


def fixed_settings(runs: Runs) -> str:
    """The method, with the settings that all the cells of its experiment share."""
    shared = words.describe(runs.settings, without=runs.experiment.axes)
    return f"{runs.title} ({shared})" if shared else runs.title


def scoring(task: Task) -> str:
    """A clause on how a policy's scores were found."""
    limit = words.count(task.max_steps or 0, "step")
    if task.no_model:
        return f"scores are estimated from separate episodes of at most {limit}"
    where = " on each run's own map" if task.map_for_each_run else ""
    return f"scores are exact{where}, {f'within {limit}' if task.max_steps else 'with no limit'}"


def seeds(found: Iterable[Runs], chosen: bool = True) -> str:
    """How many seeds the runs have. For a `chosen` cell, also whether they helped to choose it."""
    found = list(found)
    least, most = (pick(runs.seeds for runs in found) for pick in (min, max))
    amount = " to ".join(map(formatting.number, dict.fromkeys([least, most])))
    noun = "seed" if most == 1 else "seeds"
    fresh = [runs.table is runs.reported and runs.experiment.fresh_seeds[1] > 0 for runs in found]
    if not chosen or all(is_fresh or not r.axes for r, is_fresh in zip(found, fresh, strict=True)):
        return f"{amount} fresh {noun}" if all(fresh) else f"{amount} {noun}"
    some = "some of " if any(fresh) or not all(runs.axes for runs in found) else ""
    return f"{amount} {noun}, {some}which also chose the settings"


def means(found: Iterable[Runs], chosen: bool = True) -> str:
    """A clause on the learners' `seeds` and intervals, or nothing if there is no learner."""
    if not (learners := [runs for runs in found if runs.experiment.kind != "planner"]):
        return ""
    if all(runs.seeds == 1 for runs in learners):
        return f"each result is from {seeds(learners, chosen)}"
    return f"means over {seeds(learners, chosen)}, with 95% intervals"


def choice(found: list[Runs]) -> str:
    """By which measure the settings were chosen, or nothing if there was no choice."""
    tuned = grouped((runs for runs in found if runs.axes), lambda r: measure(r.chosen_by).label)
    if not tuned:
        return ""
    return f"settings chosen within each grid by {_for_each(tuned, ' and by ')}"


def budgets(found: list[Runs]) -> str:
    """The budget of each learner's runs, or nothing if there is no learner."""
    return _for_each(grouped(of_kind(found, "control"), lambda r: f"{r.budget} a run"), ", ")


def _for_each(groups: Mapping[str, list[Runs]], joint: str) -> str:
    """Each phrase with the methods that it is for, or the phrase alone if it is for all."""
    if len(groups) == 1:
        return next(iter(groups))
    return joint.join(f"{x} for {words.listed(r.title for r in who)}" for x, who in groups.items())
