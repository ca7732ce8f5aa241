"""What a check is asked, and what it answers."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from rlreport.errors import InputError
from rlreport.support import validation

PASSED, FAILED, NOT_CHECKED = "passed", "failed", "not checked"


class Standard(NamedTuple):
    """A method that code can be held against.

    Attributes:
        label: Its name in text.
        update: `sweep` for a planner, and otherwise a `rules.Rule`'s update.
        names: A pattern for the names that people give to its function.
        evaluates: Whether it finds the values of a given policy.
    """

    label: str
    update: str
    names: str
    evaluates: bool = False

    @property
    def plans(self) -> bool:
        """Whether it reads the model, and takes no steps."""
        return self.update == "sweep"

    def is_named(self, name: str) -> bool:
        """Whether a function, a class or a `Class.method` is named after this method."""
        return bool(re.search(self.names, name.rpartition(".")[2], re.IGNORECASE))


_MC = "((?<![a-z])mc|monte_?carlo)"
_PREDICTS = "(predict|eval|estimat)"

STANDARDS = {
    "mc_control": Standard("MC control", "first", f"{_MC}(?!.*{_PREDICTS})"),
    "mc_prediction": Standard("MC prediction", "first", f"{_MC}.*{_PREDICTS}", evaluates=True),
    "td_prediction": Standard("TD(0)", "state", f"td_?(0|zero|{_PREDICTS})", evaluates=True),
    "sarsa": Standard("SARSA", "taken", "^(?!.*(exp|max|lambda|n_?step)).*sarsa"),
    "expected_sarsa": Standard("Expected SARSA", "mean", "exp.*sarsa"),
    "q_learning": Standard("Q-learning", "best", "^(?!.*(double|deep)).*(q_?learn|sarsa_?max)"),
    "value_iteration": Standard("value iteration", "sweep", "value_?iter"),
    "policy_iteration": Standard("policy iteration", "sweep", "policy_?iter"),
    "policy_evaluation": Standard("policy evaluation", "sweep", "policy_?eval", evaluates=True),
}


def standard_of(method: str, visits: str | None = None) -> Standard:
    """The standard that `method` names. For Monte Carlo, `visits` is `first` or `every`."""
    standard = STANDARDS[validation.choice("method", method.replace("-", "_"), STANDARDS)]
    if standard.update != "first":
        return standard
    visits = validation.choice("visits", visits or "first", ("first", "every"))
    return standard._replace(label=f"{visits}-visit {standard.label}", update=visits)


@dataclass(frozen=True)
class Request:
    """What the user asked for.

    Attributes:
        methods: The methods that the code should be. With none, the check says what it is.
        visits: For Monte Carlo, `first` or `every`.
        names: The code's own name for each setting that it calls something unusual.
        settings: Values for its other parameters.
        strict: Whether a note fails.
    """

    methods: tuple[str, ...] = ()
    visits: str | None = None
    names: Mapping[str, str] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)
    strict: bool = False

    def __post_init__(self) -> None:
        standards = [standard_of(method, self.visits) for method in self.methods]
        if self.visits and not any(s.update in ("first", "every") for s in standards):
            raise InputError("visits is for Monte Carlo methods: mc_control and mc_prediction")

    @property
    def standards(self) -> list[Standard | None]:
        """The standard of each method, or one `None` if no method was named."""
        return [standard_of(method, self.visits) for method in self.methods] or [None]


@dataclass(frozen=True, repr=False)
class Verdict:
    """The result of a check. It is true if the code `passed`, and shows as its `message`.

    Attributes:
        passed: Whether the code is the method.
        message: What was found, with the notes.
        checked: False if the code could not be run, or showed too little to be judged.
        notes: What is unusual but allowed, or was not tested.
    """

    passed: bool
    message: str
    checked: bool = True
    notes: tuple[str, ...] = ()

    @property
    def result(self) -> str:
        """`"passed"`, `"failed"` or `"not checked"`."""
        return PASSED if self.passed else FAILED if self.checked else NOT_CHECKED

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return self.message


def verdict(passed: bool, lines: Iterable[str], notes: Iterable[str] = ()) -> Verdict:
    """A verdict whose message is these lines and then the notes. Empty ones are left out."""
    notes = tuple(filter(None, notes))
    message = "\n".join([*filter(None, lines), *(f"Note: {note}" for note in notes)])
    return Verdict(passed, message, True, notes)


def not_checked(reason: str) -> Verdict:
    """The verdict on code that could not be judged."""
    return Verdict(False, reason, checked=False)


def strictly(found: Verdict, strict: bool) -> Verdict:
    """The verdict, which with `strict` fails if it has a note."""
    if not (strict and found.passed and found.notes):
        return found
    return Verdict(False, f"{found.message}\nIn a strict check, a note fails.", True, found.notes)
