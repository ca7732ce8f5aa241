"""Reach a verdict on one file, by the ways of starting its code that work."""

import ast
import re
import warnings
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from rlreport import usercode
from rlreport.checking import learners, programs
from rlreport.checking.functions import NEVER_STEPS, check_function
from rlreport.checking.learners import Finding
from rlreport.checking.verdicts import STANDARDS, Request, Standard, Verdict, not_checked
from rlreport.errors import InputError
from rlreport.support import seeding
from rlreport.usercode import bytecode, old_api, source
from rlreport.usercode.names import role

_OURS = ("rlreport.td", "rlreport.montecarlo", "rlreport.dp", "rlreport.estimated")
_NAMES = {
    "best": "q_?learn|sarsa_?max",
    "taken": "(?<!expected)(?<!expected_)sarsa(?!_?max)",
    "mean": "expected",
    "state": "td",
    "first": "mc|monte",
    "every": "mc|monte",
    "value iteration": "value_?iter",
    "policy iteration": "policy_?iter",
    "policy evaluation": "policy_?eval|evaluate_?policy",
}
"""How the name of a function shows which method it is meant to be."""


class Inspection:
    """The check of one file, in a worker process that is thrown away afterwards.

    A name is called on the check's own tasks, and if that fails it is watched as the file uses it.
    With no name the file is run, and if that shows nothing its functions and classes are called.
    """

    def __init__(self, file: str, request: Request, seconds: float) -> None:
        programs.keep_to_itself()
        warnings.simplefilter("ignore")
        self._file, self._request = file, request
        self._script = usercode.current().script(file)
        # The rest of the time is for imports, for judging, and for a busy machine.
        self._seconds = seconds / 10

    def verdict(self, name: str, standard: Standard | None) -> Verdict:
        """The verdict on the function or class `name`, or with no name on the whole file."""
        if name:
            called = self._call(name, standard)
            if (
                called.checked
                or (standard and standard.update == "sweep")
                or not self._defines(name)
            ):
                return called
            own = [f for f in self._findings if name.partition(".")[0] in f.loop.names]
            return self._judge(own, standard) or called
        if standard and standard.update == "sweep":
            return self._planner(standard)
        seen = self._judge(self._findings, standard)
        is_there = standard is None or any(f.is_attempt_at(standard) for f in self._findings)
        if seen and seen.checked and is_there:
            return seen
        defined = self._definitions(standard, only_named=bool(self._findings))
        if defined and (defined.checked or not seen):
            return defined if defined.checked or not self._run.errors else self._why_nothing()
        if seen and (self._run.is_whole or not seen.checked):
            return seen
        return self._why_nothing()

    @cached_property
    def _run(self) -> programs.Run:
        with seeding.seeded(0):
            return programs.Run(self._script, self._seconds)

    @cached_property
    def _findings(self) -> list[Finding]:
        return learners.findings(self._run.watcher.histories, self._run.watcher.steps, None)

    def _judge(self, findings: list[Finding], standard: Standard | None) -> Verdict | None:
        """One verdict on all the training that is meant to be this method."""
        if not findings:
            return None
        if all(finding.loop.is_ours for finding in findings):
            return _borrowed("learner")
        findings = [finding for finding in findings if not finding.loop.is_ours]
        if standard is None:
            return _together(
                [(finding.loop.place, learners.identify(finding)) for finding in findings]
            )
        meant = (
            [f for f in findings if f.is_attempt_at(standard)]
            or [f for f in findings if any(_is_named_as(name, standard) for name in f.loop.names)]
            or [f for f in findings if not f.updates]
            or findings
        )
        worst = min((learners.judge(f, standard) for f in meant), key=_seriousness)
        if not worst.passed and "action_mask" in source.text_of(self._script.path):
            return not_checked("It chooses among the actions of a mask, which cannot be checked.")
        return worst

    def _call(self, name: str, standard: Standard | None) -> Verdict:
        try:
            with programs.time_limit(self._seconds):
                function = usercode.current().algorithm(f"{self._file}:{name}")
                for value in bytecode.reached(getattr(function, "original", function)):
                    if callable(value) and str(getattr(value, "__module__", "")).startswith(_OURS):
                        return _borrowed(value.__name__)
                return check_function(function, standard, self._request)
        except InputError as error:
            return not_checked(f"It could not be run: {error}")
        except programs.OutOfTime as late:
            return not_checked(str(late))

    def _defines(self, name: str) -> bool:
        return any(name.partition(".")[0] in s.binds for s in self._script.statements)

    def _definitions(self, standard: Standard | None, only_named: bool = False) -> Verdict | None:
        """The verdict on the functions and classes that may be this method, or any method."""
        names = list(dict.fromkeys(self._algorithms()))
        if standard is None:
            planners = [s for s in STANDARDS.values() if s.update == "sweep"]
            asked = {n: next((s for s in planners if _is_named_as(n, s)), None) for n in names}
        else:
            named = [name for name in names if _is_named_as(name, standard)]
            asked = dict.fromkeys(named if named or only_named else names, standard)
        verdicts = [(name, self._call(name, as_what)) for name, as_what in asked.items()]
        checked = [(name, found) for name, found in verdicts if found.checked]
        if standard and checked and not any(_is_named_as(name, standard) for name, _ in checked):
            checked = [
                max(checked, key=lambda pair: pair[1].passed)
            ]  # The others are other methods.
        return _together(checked or verdicts[:1], always_name=True) if verdicts else None

    def _algorithms(self) -> Iterator[str]:
        """The functions and classes that may play or plan, without the parts that they call."""
        nodes = {
            s: s.node
            for s in self._script.statements
            if isinstance(s.node, ast.FunctionDef | ast.ClassDef)
        }
        for statement, node in nodes.items():
            is_named = any(
                re.search(pattern, node.name, re.IGNORECASE) for pattern in _NAMES.values()
            )
            arguments = {role(a.arg) for a in ast.walk(node) if isinstance(a, ast.arg)}
            is_agent = isinstance(node, ast.ClassDef) and "reward" in arguments
            plays = {"step", "P"} & statement.uses.attributes or "P" in arguments
            is_part = isinstance(node, ast.FunctionDef) and "state" in arguments
            is_test = re.search("test|play|render|show|plot|visual", node.name, re.IGNORECASE)
            if (is_named or is_agent or plays) and not (is_part or is_test):
                yield node.name

    def _planner(self, standard: Standard) -> Verdict:
        """The verdict on a planner that is a function, or else that is the file's own top level."""
        defined = self._definitions(standard)
        names = [
            name for s in self._script.statements for name in sorted(s.binds) if role(name) == "V"
        ]
        if (defined and defined.checked) or not names or standard.evaluates:
            return defined or not_checked(
                f"No function in it looks like {standard.label}; name one."
            )
        discounts = {
            name for s in self._script.statements for name in s.binds if role(name) == "gamma"
        }

        def top_level(env: Any, gamma: float) -> Any:
            made = []
            with old_api.making(lambda *_, **__: made.append(env) or env):  # type: ignore[func-returns-value]
                variables = self._script.define(
                    names[0], dict.fromkeys(discounts, gamma), trained=True
                )
            if not made or not discounts:
                raise InputError("put the planner in a function that takes env and gamma")
            return variables.get(names[0])

        try:
            with programs.time_limit(self._seconds):
                return check_function(top_level, standard, Request())
        except programs.OutOfTime as late:
            return not_checked(str(late))

    def _why_nothing(self) -> Verdict:
        errors = [
            f"It could not be run: SyntaxError in {source.describe_line(e.filename or '', e.lineno or 0)}"
            for e in self._script.syntax_errors
        ]
        if errors := self._run.errors + errors:
            return not_checked(errors[0])
        if self._run.watcher.steps:
            return not_checked("No table of values, an array or a dict, changed as it stepped.")
        return not_checked(
            f"{NEVER_STEPS} It needs Gymnasium's, or a class of its own with reset() and "
            f"step(action). To check one function, write {Path(self._file).name}:NAME."
        )


def _is_named_as(name: str, standard: Standard) -> bool:
    pattern = _NAMES[standard.label if standard.update == "sweep" else standard.update]
    return bool(re.search(pattern, name, re.IGNORECASE))


def _borrowed(name: str) -> Verdict:
    return not_checked(f"Flagged: it hands the work to rlreport's own {name}.")


def _seriousness(found: Verdict) -> tuple[bool, bool]:
    """Failures come first, and then passes."""
    return not found.checked, found.passed


def _together(verdicts: list[tuple[str, Verdict]], always_name: bool = False) -> Verdict:
    """One verdict from those on several parts of a file, each under its name."""
    distinct = {found.message: (name, found) for name, found in verdicts}.values()
    worst = min((found for _, found in distinct), key=_seriousness)
    if len(distinct) == 1 and not always_name:
        return worst
    message = "\n".join(f"{name}: {found.message}" for name, found in distinct)
    notes = tuple(note for _, found in distinct for note in found.notes)
    return Verdict(worst.passed, message, worst.checked, notes)
