"""Reach a verdict on one file, by whichever way of starting its code works."""

import ast
import re
import warnings
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any

from rlreport import usercode
from rlreport.checking import learners, programs, wording
from rlreport.checking.functions import NEVER_STEPS, NO_TABLE, check_function
from rlreport.checking.learners import Finding
from rlreport.checking.verdicts import FAILED, STANDARDS, Request, Standard, Verdict, not_checked
from rlreport.errors import InputError
from rlreport.usercode import bytecode, old_api
from rlreport.usercode.names import role
from rlreport.usercode.scripts import Script

_OURS = ("rlreport.td", "rlreport.montecarlo", "rlreport.dp", "rlreport.estimated")
_NOT_ALGORITHMS = re.compile("test|play|render|show|plot|visual", re.IGNORECASE)
_UNSEEN = {
    "action_mask": "chooses among the actions of a mask",
    r"(env|unwrapped)\.(s|state|player) *=[^=]": "sets the environment's state itself",
}
_TASK_ID = re.compile(r"""["']([A-Z]\w+-v\d)["']""")
_GOES_ON = re.compile("Taxi|CliffWalking")
"""Gymnasium's tasks whose `P` has moves and rewards in the terminal states."""

_SET_TO_ONE = re.compile(r"(\w+)(: *float)? *= *1\.?0*(?= *[,)#\n])")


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
        self._task = _TASK_ID.search(self._script.text)
        self._names = sorted({name for s in self._script.statements for name in s.binds})
        # The rest of the time is for imports, for judging, and for a busy machine.
        self._seconds = seconds / 10

    def verdict(self, name: str, standard: Standard | None) -> Verdict:
        """The verdict on the function or class `name`, or with no name on the whole file."""
        if standard and standard.plans:
            return self._call(name, standard) if name else self._planner(standard)
        if name:
            called, owner = self._call(name, standard), name.partition(".")[0]
            if called.checked or owner not in self._names:
                return called
            own = [finding for finding in self._run.findings if owner in finding.loop.names]
            return self._judge(own, standard) if own else called

        findings = self._run.findings
        seen = self._judge(findings, standard) if findings else self._why_nothing()
        if seen.checked and (standard is None or any(f.is_attempt_at(standard) for f in findings)):
            return self._with_discount(seen, standard) if seen.passed else seen
        defined = self._definitions(standard, only_named=bool(findings))
        if defined is not None and (defined.checked or not (findings or self._run.errors)):
            return defined
        # The method that was asked for may lie in a part of the file that was not reached.
        return seen if self._run.is_whole or not seen.checked else self._why_nothing()

    @cached_property
    def _run(self) -> programs.Run:
        return programs.Run(self._script, self._seconds)

    def _with_discount(self, passed: Verdict, standard: Standard | None) -> Verdict:
        """Run a file again at gamma = 0.9 if its own is 1, which hides a misplaced discount."""

        def lowered(found: re.Match[str]) -> str:
            return f"{found[1]} = 0.9" if role(found[1]) == "gamma" else found[0]

        text = _SET_TO_ONE.sub(lowered, self._script.text)
        if text == self._script.text or "γ = 1" not in passed.message:
            return passed
        findings = programs.Run(Script(self._script.path, text), self._seconds / 2).findings
        if findings and (again := self._judge(findings, standard)).result == FAILED:
            return Verdict(False, f"With gamma = 0.9 in place of its 1: {again.message}")
        return passed

    def _judge(self, findings: list[Finding], standard: Standard | None) -> Verdict:
        """One verdict on all the training that is meant to be this method."""
        if not (findings := [finding for finding in findings if not finding.loop.is_ours]):
            return _borrowed("learner")
        if standard is None:
            return _together([(f.loop.place, learners.identify(f)) for f in findings])
        attempts = [f for f in findings if f.is_attempt_at(standard)]
        meant = (
            [f for f in attempts if bool(f.experience.epsilons) != standard.evaluates]
            or attempts
            or [f for f in findings if any(map(standard.is_named, f.loop.names))]
            or [f for f in findings if not f.updates]
            or findings
        )
        worst = min((learners.judge(f, standard) for f in meant), key=_seriousness)
        for pattern, habit in _UNSEEN.items():
            if not worst.passed and re.search(pattern, self._script.text):
                return not_checked(f"It {habit}, which the check cannot follow.")
        return worst

    def _call(self, name: str, standard: Standard | None) -> Verdict:
        """Call a function on the check's tasks, and if it cannot take them on the file's own."""

        def attempt(task: Callable[[], Any] | None = None) -> Verdict:
            function = usercode.current().algorithm(f"{self._file}:{name}")
            for value in bytecode.reached(getattr(function, "original", function)):
                if callable(value) and str(getattr(value, "__module__", "")).startswith(_OURS):
                    return _borrowed(value.__name__)
            return check_function(function, standard, self._request, task)

        found = self._limited(attempt)
        if standard and standard.plans:
            return self._for_own_task(found)
        if found.checked:
            return found
        if self._run.is_whole and not self._run.watcher.steps:
            # It may use an environment of its own class. Watch it run with its defaults.
            script = Script(self._script.path, f"{self._script.text}\n{name}()\n")
            own = [f for f in programs.Run(script, self._seconds).findings if name in f.loop.names]
            if own:
                return self._judge(own, standard)
        if not self._task or (standard and standard.evaluates):
            return found
        again = self._limited(partial(attempt, partial(old_api.make, self._task[1])))
        return again if again.checked else found

    def _limited(self, attempt: Callable[[], Verdict]) -> Verdict:
        try:
            with programs.time_limit(self._seconds):
                return attempt()
        except InputError as error:
            return not_checked(f"It could not be run: {error}")
        except programs.OutOfTime as late:
            return not_checked(str(late))

    def _definitions(self, standard: Standard | None, only_named: bool = False) -> Verdict | None:
        """The verdict on the functions and classes that may be this method, or any method."""
        names = list(dict.fromkeys(self._algorithms()))
        if standard is None:
            planners = [standard for standard in STANDARDS.values() if standard.plans]
            asked = {n: next((s for s in planners if s.is_named(n)), None) for n in names}
        else:
            # A function that is named after another method is no attempt at this one.
            unnamed = [n for n in names if not any(s.is_named(n) for s in STANDARDS.values())]
            named = list(filter(standard.is_named, names))
            asked = dict.fromkeys(named if named or only_named else unnamed, standard)
        verdicts = [(name, self._call(name, as_what)) for name, as_what in asked.items()]
        checked = [(name, found) for name, found in verdicts if found.checked]
        if standard and checked and not standard.is_named(checked[0][0]):
            checked = [max(checked, key=lambda pair: pair[1].passed)]
        return _together(checked or verdicts[:1], always_name=True) if verdicts else None

    def _algorithms(self) -> Iterator[str]:
        """The functions, classes and methods that may train or plan, without their parts."""
        for statement in self._script.statements:
            node = statement.node
            if not isinstance(node, ast.FunctionDef | ast.ClassDef):
                continue
            roles = {role(part.arg) for part in ast.walk(node) if isinstance(part, ast.arg)}
            works = bool({"step", "P"} & (statement.uses.attributes | roles))
            works |= {"env", "gamma"} <= roles
            if isinstance(node, ast.FunctionDef):
                if _is_whole(node) and (works or _is_named(node.name)):
                    yield node.name
                continue
            methods = [m for m in node.body if isinstance(m, ast.FunctionDef)]
            whole = [m.name for m in methods if _is_whole(m) and _is_named(m.name) and works]
            yield from (f"{node.name}.{method}" for method in whole)
            if methods and not whole and (works or "reward" in roles or _is_named(node.name)):
                yield node.name

    def _planner(self, standard: Standard) -> Verdict:
        """The verdict on a planner that is a function, or else that is the file's own top level."""
        defined = self._definitions(standard)
        indexed = {name for statement in self._script.statements for name in statement.alters}
        tables = [name for name in self._names if role(name) == "V"]
        tables.sort(key=lambda name: name not in indexed)  # A plain `v` is often one old value.
        discounts = [name for name in self._names if role(name) == "gamma"]
        is_at_top_level = tables and discounts and not standard.evaluates
        if defined is not None and (defined.checked or not is_at_top_level):
            return defined
        if not is_at_top_level:
            return not_checked("Put the planner in a function that takes env and gamma.")

        def top_level(env: Any, gamma: float) -> Any:
            results = old_api.step_results(bytecode.uses(s.code for s in self._script.statements))
            with old_api.making(lambda *_, **__: old_api.GymEnv(env, results)):
                constants = dict.fromkeys(discounts, gamma)
                return self._script.define(tables[0], constants, trained=True).get(tables[0])

        found = self._limited(partial(check_function, top_level, standard, Request()))
        return self._for_own_task(found) if found.checked or defined is None else defined

    def _for_own_task(self, found: Verdict) -> Verdict:
        """A planner may not rely on a terminal state's zeros where its own task has none."""
        if wording.RELIES_ON_ZERO in found.notes and self._task and _GOES_ON.match(self._task[1]):
            return not_checked(
                f"It does not read terminated, and in {self._task[1]} the rewards go on after an "
                "end. Leave out the next state's value where terminated is true."
            )
        return found

    def _why_nothing(self) -> Verdict:
        unread = [(error.filename or "", error.lineno or 0) for error in self._script.syntax_errors]
        if self._run.errors or unread:
            errors = [f"It could not be run: SyntaxError{usercode.place(unread[:1])}"]
            return not_checked((self._run.errors + errors)[0])
        if self._run.watcher.steps:
            return not_checked(NO_TABLE)
        return not_checked(
            f"{NEVER_STEPS} It needs one of Gymnasium's, or a class with reset() and "
            f"step(action). To check one function, write {self._script.path.name}:NAME."
        )


def _is_named(name: str) -> bool:
    return any(standard.is_named(name) for standard in STANDARDS.values())


def _is_whole(function: ast.FunctionDef) -> bool:
    """Whether a function may be a whole algorithm, and is neither one step of it nor its test."""
    roles = {role(parameter.arg) for parameter in function.args.args}
    return not (roles & {"state", "reward"} or _NOT_ALGORITHMS.search(function.name))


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
