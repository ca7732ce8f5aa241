"""Hold a function against a method, and give the verdict."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from rlreport import usercode
from rlreport.checking import learners, planners, schedules
from rlreport.checking.candidate import Candidate, MisuseError
from rlreport.checking.tasks import PolicyFor, fixed_policy, mixed_policy
from rlreport.errors import InputError
from rlreport.support import seeding, validation

NO_TABLE = "It gave no table to compare: "


class Standard(NamedTuple):
    """What a function is held against.

    Attributes:
        label: The method's name in text.
        update: `"sweep"`, `"return"`, or for a one-step method what `replay.TD` calls `ahead`.
        evaluates: Whether it finds the values of a given policy.
    """

    label: str
    update: str
    evaluates: bool = False

    @property
    def kind(self) -> str:
        """`planner`, `prediction` or `control`."""
        if self.update == "sweep":
            return "planner"
        return "prediction" if self.evaluates else "control"


STANDARDS = {
    "mc_control": Standard("MC control", "return"),
    "mc_prediction": Standard("MC prediction", "return", evaluates=True),
    "td_prediction": Standard("TD(0)", "state", evaluates=True),
    "sarsa": Standard("SARSA", "taken"),
    "expected_sarsa": Standard("Expected SARSA", "mean"),
    "q_learning": Standard("Q-learning", "best"),
    "value_iteration": Standard("value iteration", "sweep"),
    "policy_iteration": Standard("policy iteration", "sweep"),
    "policy_evaluation": Standard("policy evaluation", "sweep", evaluates=True),
}


@dataclass(frozen=True)
class Verdict:
    """The result of a check. It is true if the function `passed`, and prints as its `message`."""

    passed: bool
    message: str

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        return self.message


def check(
    function: Callable[..., Any],
    method: str,
    *,
    visits: str | None = None,
    names: Mapping[str, str] | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Verdict:
    """Whether a function is the method that it is meant to be, whatever random numbers it draws.

    The function runs in this process, on small Gymnasium environments that record each step.

    Args:
        function: It takes an environment and its settings by name, and returns or yields Q, or V
            for a planner or a predictor.
        method: `mc_control`, `mc_prediction`, `td_prediction`, `sarsa`, `expected_sarsa`,
            `q_learning`, `value_iteration`, `policy_iteration` or `policy_evaluation`.
        visits: For Monte Carlo, `"first"` (the default) or `"every"`.
        names: The function's own names for settings, such as `{"alpha": "rate"}`.
        settings: Values for its other parameters, such as `{"verbose": False}`.

    Raises:
        InputError: The method is unknown, or the function cannot be handed its settings.

    Examples:
        >>> import rlreport
        >>> from rlreport import td
        >>> rlreport.check(td.q_learning, "q_learning").passed
        True
        >>> print(rlreport.check(td.sarsa, "q_learning").message.splitlines()[-1])
        Known mistake: the target uses the action taken next, which is SARSA.
    """
    standard, visits = read_request(method, visits)
    if not callable(function):
        raise MisuseError(f"give the function itself, not {function!r}")
    candidate = Candidate(function, standard.kind, names or {}, settings or {})
    label = f"{visits}-visit {standard.label}" if visits else standard.label

    faults, errors = [], []
    for exam in _exams(candidate, standard, visits):
        try:
            with seeding.seeded(0), usercode.explained():
                fault = exam.fault()
        except MisuseError:
            raise
        except InputError as error:
            errors.append(f"{NO_TABLE}{error}")
            continue
        if not fault:
            return Verdict(True, _praise(standard, label))
        faults.append(f"This is not {label}.\n{fault}")
    return Verdict(False, [*faults, *errors][0])


def read_request(method: str, visits: str | None) -> tuple[Standard, str]:
    """The standard that `method` names, and which visits count, or nothing if it is not MC."""
    standard = STANDARDS[validation.choice("method", method.replace("-", "_"), STANDARDS)]
    if standard.update == "return":
        return standard, validation.choice("visits", visits or "first", ("first", "every"))
    if visits is not None:
        raise MisuseError(f"visits is for Monte Carlo methods, not for {standard.label}")
    return standard, ""


def _exams(
    candidate: Candidate, standard: Standard, visits: str
) -> Iterator[learners.Exam | planners.Exam]:
    """One exam for each form in which the function may expect a policy. It must pass any one."""
    candidate.require("gamma")
    forms: list[PolicyFor | None] = [None]
    if standard.evaluates:
        candidate.require("policy")
        forms = [mixed_policy, fixed_policy]
    for policy in forms:
        if standard.kind == "planner":
            yield planners.Exam(candidate, policy)
        else:
            yield _learner_exam(candidate, standard, visits, policy)


def _learner_exam(
    candidate: Candidate, standard: Standard, visits: str, policy: PolicyFor | None
) -> learners.Exam:
    settings: dict[str, Any] = {"gamma": learners.GAMMA}
    settings |= schedules.without_decay(candidate.defaults)
    if not standard.evaluates:
        settings |= _held_at(candidate, "epsilon", learners.EPSILON)
    if not visits or candidate.parameters.defaults.get("alpha") is not None:
        settings |= _held_at(candidate, "alpha", learners.ALPHA)
    if visits:
        settings["visits"] = visits
        rules = learners.monte_carlo_rules(standard.evaluates, visits, settings.get("alpha"))
    else:
        rules = learners.td_rules(standard.update)
    if policy:
        settings["policy"] = policy(learners.TABLE)
    return learners.Exam(candidate, rules, settings)


def _held_at(candidate: Candidate, setting: str, value: float) -> dict[str, float]:
    """The value for epsilon or alpha, and for both ends of its schedule if it has one."""
    ends = schedules.ends_of(setting, candidate.defaults)
    if not ends:
        candidate.require(setting)
    return dict.fromkeys([setting, *ends], value)


def _praise(standard: Standard, label: str) -> str:
    if standard.kind == "planner":
        return f"This gives the values of {label}, on every task of the check."
    return f"This is {label}: its own experience, replayed through that update, gives its table."
