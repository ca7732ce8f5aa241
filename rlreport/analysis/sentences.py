"""Put the records of `findings` into words. Nothing is decided here."""

import math
from collections.abc import Mapping

from rlreport.analysis import findings, words
from rlreport.analysis.findings import Comparison, Ranking, Shape, Threshold
from rlreport.study.records import SOLVED_SHARE, Task
from rlreport.support import formatting

VERDICTS = {
    "higher": "clearly higher",
    "lower": "clearly lower",
    "the same": "the same",
    "unclear": "no clear difference",
    "too few seeds": "too few seeds to tell",
}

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


def versus(a: str, b: str, found: Comparison, what: str = "") -> str:
    """A sentence that compares `a` with `b`. `what` replaces the measure's usual name."""
    what = what or words.MEASURES[found.measure]
    first, second = (words.score(found.measure, mean) for mean in (found.a, found.b))
    if found.verdict == "the same":
        return f"{words.capital(what)} is the same with {a} as with {b}, {first}."
    a, b = f"{a} ({first})", f"{b} ({second})"
    if found.verdict == "too few seeds":
        return f"There are too few seeds to tell {a} from {b} in {what}."
    if found.verdict == "unclear":
        return f"There is no clear difference in {what} between {a} and {b}."
    return f"{words.capital(what)} is {found.verdict} with {a} than with {b}."


def ranking(found: Ranking, what: str) -> str:
    """A sentence that names every method. `what` is the measure and the place, as in `X on Y`."""

    def named(labels: list[str]) -> str:
        if len(found.means) > 4:
            return words.listed(labels)
        return words.listed(f"{x} ({words.score(found.measure, found.means[x])})" for x in labels)

    best = words.score(found.measure, found.means[found.leader])
    if len(found.tied) == len(found.means):
        if len(found.means) == 1:
            return f"The {what} is {best} with {found.leader}."
        return f"The {what} is the same, {best}, with {words.listed(found.tied)}."
    verdicts = {found.against_leader[label].verdict for label in found.undecided}
    doubt = "there are too few seeds to" if verdicts == {"too few seeds"} else "the seeds do not"
    lead = f"In {what}, {found.leader} ({best})"
    level = f"is level with {words.listed(found.tied[1:])}" if found.tied[1:] else ""
    if not found.behind:
        lead += f" {level or 'has the best mean'}"
        return f"{lead}, but {doubt} tell it from {named(found.undecided)}."
    lead += f" {level}, and" if level else " is"
    rest = f"{doubt} tell it from {named(found.undecided)}" if found.undecided else ""
    return words.clauses(f"{lead} clearly ahead of {named(found.behind)}", rest)


def trend(found: Shape) -> str:
    """Such as `improves as ε grows to 0.4`."""
    text = _SHAPES[found.kind].format(axis=words.symbol(found.axis))
    best = words.value(found.axis, found.best)
    if found.kind == "rising" and found.best != found.values[-1]:
        return f"{text} to {best}"
    if found.kind == "falling" and found.best != found.values[0]:
        return f"{text} past {best}"
    return text


def shape(found: Shape, what: str) -> str:
    """A sentence on how `what`, such as `the return of X on Y`, changes along an axis."""
    means = {
        words.settings({found.axis: value}): words.score(found.measure, mean)
        for value, mean in zip(found.values, found.means, strict=True)
    }
    best = words.settings({found.axis: found.best})
    start = words.capital(f"{what} {trend(found)}")
    if found.kind == "flat":
        return f"{start}, {means[best]}."
    edge = ", at the edge of the grid" if found.at_edge else ""
    where = words.listed(setting for setting, mean in means.items() if mean == means[best])
    if not found.worse:
        return f"{start}: its best mean is {means[best]} ({where}{edge})."
    worse = (words.settings({found.axis: value}) for value in found.worse)
    others = words.listed(f"{means[setting]} ({setting})" for setting in worse)
    return f"{start}: {means[best]} ({best}{edge}) is clearly better than {others}."


def level(found: Threshold, task: Task) -> str:
    """Such as `success 0.71 (95% of the optimum's 0.74)`."""
    amount = words.score(found.measure, found.level)
    if task.map_for_each_run:
        return f"{SOLVED_SHARE:.0%} of the optimum's {found.measure} on the run's own map"
    if found.measure == "success":
        best = words.score("success", task.optimal_success)
        return f"success {amount} ({SOLVED_SHARE:.0%} of the optimum's {best})"
    best = formatting.number(task.optimal_return)
    return (
        f"a return of {amount} ({SOLVED_SHARE:.0%} of the way from random to the optimum, {best})"
    )


def steps(found: Threshold) -> str:
    """The median steps to a threshold, to the precision of the checkpoints."""
    if math.isinf(found.by):
        return "not reached"
    after, by = words.rounded(found.after), words.rounded(found.by)
    if not found.after:
        return f"at most {by}"
    return by if after == by else f"{after} to {by}"


def poor_returns(found: Mapping[str, Threshold | None], task: Task) -> str:
    """A warning that learners at the threshold are still far from the best return, if any are."""
    each = words.listed(
        f"{formatting.number(x.poor_return)} with {label}"
        for label, x in found.items()
        if x and x.poor_return is not None
    )
    best = formatting.number(task.optimal_return)
    return (
        f"Seeds that end there still earn only {each}, where the optimum earns {best}."
        if each
        else ""
    )


def missed_goal(task: Task) -> str:
    """The finding for a task whose optimum misses its goal, and nothing for any other."""
    if not findings.misses_goal(task):
        return ""
    best = formatting.number(task.optimal_return)
    if not task.goal_reachable:
        return (
            f"On {task.title} the goal cannot be reached, and the best possible return is {best}."
        )
    return (
        f"On {task.title} the optimum itself misses the goal: the best possible return, {best}, "
        "is earned without reaching it, so check the rewards and max_steps."
    )


def edges(settings: dict[str, object]) -> str:
    """Such as `ε = 0.5 is at the edge of the grid`, or nothing if there are no such settings."""
    if not settings:
        return ""
    each = words.listed(words.settings({axis: value}) for axis, value in settings.items())
    return f"{each} {'is' if len(settings) == 1 else 'are'} at the edge of the grid"
