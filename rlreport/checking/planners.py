"""Judge a planner by its values, on tasks where each common mistake changes one."""

import itertools
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rlreport import usercode
from rlreport.checking import tasks, wording
from rlreport.checking.calling import Candidate, items_of
from rlreport.checking.tasks import N_ACTIONS, CheckEnv, Table
from rlreport.checking.verdicts import Standard, Verdict, verdict
from rlreport.checking.wording import number, operand
from rlreport.errors import InputError
from rlreport.mdp import Floats, Outcome
from rlreport.mdp.policy import chances
from rlreport.mdp.tables import read_table
from rlreport.usercode.bytecode import is_users_code
from rlreport.usercode.names import role
from rlreport.usercode.tables import given_policy, values_of
from rlreport.usercode.variables import callers, variables

GAMMA, THETA = 0.8, 1e-9

_THRESHOLD = 1e-6
"""The stopping threshold that a planner is passed. One with a limit of 100 sweeps can reach it."""

TOLERANCE = 0.05
"""How far a value may be out. Some loop of the planner may have a loose threshold of its own."""

_SWEEPS = 200
"""Enough to bring every value here within 1e-7 of its limit, at any discount."""

Reading = Callable[[list[Outcome]], list[Outcome]]

_FIRST_ONLY = "only the first outcome of each action counts; sum over all of P[state][action]"
_MISREADINGS: list[tuple[str, Reading]] = [
    ("", list),
    (_FIRST_ONLY, lambda outcomes: outcomes[:1]),
    (_FIRST_ONLY, lambda outcomes: [(1.0, *outcomes[0][1:])]),
    ("only the last outcome of each action counts; add to the sum", lambda outcomes: outcomes[-1:]),
]
_NO_ABS = (
    "the stopping rule has no abs. It is right when values move one way, but stops at once when "
    "they move the other"
)
_OWN_MODEL = "it does not read the model that it is handed; let it use env.P[state][action]."


class _Answer(NamedTuple):
    """What a planner gave. Either may be missing."""

    values: Floats | None
    policy: Floats | None


class Exam:
    """A planner, and for policy evaluation the policy that it is given on each task."""

    def __init__(self, candidate: Candidate, policy: NDArray[Any] | None) -> None:
        self._candidate, self._policy = candidate, policy
        self._weights = None if policy is None else chances(policy, N_ACTIONS)
        self._offered: dict[str, Any] = {"gamma": GAMMA}
        self._offered |= {"threshold": _THRESHOLD, "epsilon": _THRESHOLD}
        limit = candidate.default("sweeps")
        if candidate.needs("sweeps") or (type(limit) is int and limit < _SWEEPS):
            self._offered["sweeps"] = _SWEEPS
        self._gamma = self._discount()

    def verdict(self, standard: Standard) -> Verdict:
        """Whether it gives the values of that method on every task."""
        tables = [tasks.tangle(1), tasks.tangle(-1), tasks.corridor(), tasks.now_or_later()]
        for table in [*tables, tasks.drift(1), tasks.drift(-1)]:
            if fault := self._fault(table):
                return verdict(False, [f"This is not {standard.label}.", *fault])
        relies = self._fault(tasks.with_live_ends(tasks.drift(1)))
        found = f"This gives the values of {standard.label}, on every task of the check."
        return verdict(True, [found], [wording.RELIES_ON_ZERO] if relies else [])

    def _fault(self, table: Table) -> list[str]:
        (values, policy), exact = self._answer(table), self._sweep(table, self._gamma)
        if values is not None and (wrong := self._differs(values, exact)).any():
            state = int(wrong.argmax())
            found = f"it has V[{state}] = {number(values[state])}"
            mistakes = self._known_mistakes(table, values)
            return [self._explain(table, state, found, exact), *wording.known(mistakes)]
        for state in table if policy is not None and self._policy is None else ():
            assert policy is not None
            action = int(policy[state].argmax())
            worth = _backup(table[state][action], exact, self._gamma)
            if worth < exact[state] - 2 * TOLERANCE:
                found = f"its policy takes action {action} in state {state}, worth {number(worth)}"
                return [self._explain(table, state, found, exact)]
        return []

    def _answer(self, table: Table) -> _Answer:
        return self._answer_on(tasks.environment(table))

    def _answer_on(self, task: Any) -> _Answer:
        env = CheckEnv(task)
        offered = dict(self._offered)
        if self._policy is not None:
            offered["policy"] = given_policy(self._policy, env, by_state=True)
        elif self._candidate.needs("policy"):
            offered["policy"] = given_policy(tasks.fixed_policy(), env, by_state=True)
        result = [None, *self._candidate.results(env, offered)][-1]
        values = policy = None
        for item in items_of(result):
            with suppress(InputError):
                found = read_table(env, item)[0]
                if self._policy is None and _is_policy(found):
                    policy = chances(found.astype(int), N_ACTIONS) if found.ndim == 1 else found
                elif values is None:
                    values = values_of(found, self._policy)
        if values is None and policy is None:
            read_table(env, result)  # It says why the result is no table.
        return _Answer(values, policy)

    def _discount(self) -> float:
        """The gamma that it is passed, or else its own variable. It must read the task's model."""
        is_read, own_gamma = False, None

        class Outcomes(list[Outcome]):
            """Looks at the planner's variables when it first reads the model."""

            def __iter__(self) -> Any:
                return iter(self[:])

            def __getitem__(self, index: Any) -> Any:
                nonlocal is_read, own_gamma
                if not is_read:
                    is_read = True
                    own_gamma = _own_gamma()
                return super().__getitem__(index)

        table = tasks.corridor()
        env = tasks.environment(table)
        vars(env)["P"] = {s: {a: Outcomes(table[s][a]) for a in table[s]} for s in table}
        try:
            with usercode.explained():
                self._answer_on(env)
        except InputError as error:
            if is_read:
                raise
            raise InputError(f"{_OWN_MODEL} It stopped with {error}") from None
        if not is_read:
            raise InputError(_OWN_MODEL)
        gamma = self._candidate.gets("gamma", self._offered) or own_gamma
        if not gamma:
            raise InputError("its discount is not known; give it a parameter called gamma")
        return gamma

    def _sweep(
        self,
        table: Table,
        gamma: float,
        sweeps: int = _SWEEPS,
        in_place: bool = True,
    ) -> list[float]:
        """The values after so many sweeps from 0."""
        values, weights = [0.0] * len(table), self._weights
        for _ in range(sweeps):
            before = values.copy()
            for state, actions in table.items():
                q = [_backup(o, values if in_place else before, gamma) for o in actions.values()]
                values[state] = max(q) if weights is None else float(weights[state] @ q)
            if np.allclose(values, before, rtol=0, atol=THETA):
                break
        return values

    def _differs(self, found: Floats, exact: list[float]) -> Any:
        return ~(abs(found - exact) <= TOLERANCE)

    def _known_mistakes(self, table: Table, found: Floats) -> list[str]:
        for gamma, (name, read) in itertools.product((self._gamma, 1.0), _MISREADINGS):
            misread = {s: {a: read(table[s][a]) for a in table[s]} for s in table}
            if not self._differs(found, self._sweep(misread, gamma)).any():
                return [n for n in (name, wording.NO_DISCOUNT * (gamma != self._gamma)) if n]
        return [_NO_ABS] if self._stops_one_way() else []

    def _stops_one_way(self) -> bool:
        """Whether it is right on one of two mirrored tasks, and stops early on the other."""
        wrong = []
        for table in (tasks.drift(1), tasks.drift(-1)):
            found = self._answer(table).values
            if found is not None and self._differs(found, self._sweep(table, self._gamma)).any():
                wrong.append((table, found))
        if len(wrong) != 1:
            return False
        [(table, found)] = wrong
        early = itertools.product((1, 2, 3, 4), (True, False))
        sweeps = (self._sweep(table, self._gamma, *how) for how in early)
        return any(not self._differs(found, values).any() for values in sweeps)

    def _explain(self, table: Table, state: int, found: str, exact: list[float]) -> str:
        gamma, value = number(self._gamma), number(exact[state])
        q = [_backup(outcomes, exact, self._gamma) for outcomes in table[state].values()]
        lines = [
            f"On a small task at gamma = {gamma} {found}, where the value is {value}. From the "
            "true values of the next states, with nothing after an end:"
        ]
        for action, outcomes in table[state].items():
            terms = [
                f"{number(chance)} × {operand(reward)}"
                if ended
                else f"{number(chance)} × ({operand(reward)} + {gamma} × {operand(exact[after])})"
                for chance, after, reward, ended in outcomes
            ]
            lines.append(f"    action {action}: {' + '.join(terms)} = {number(q[action])}")
        combined = f"max({', '.join(map(number, q))})"
        if self._weights is not None:
            pairs = zip(self._weights[state], q, strict=True)
            combined = " + ".join(f"{number(chance)} × {operand(v)}" for chance, v in pairs)
        return "\n".join([*lines, f"    V[{state}] = {combined} = {value}"])


def _own_gamma() -> float | None:
    """The innermost variable named like gamma in the user's code that is now running."""
    frames = [frame for frame in callers(sys._getframe()) if is_users_code(frame.f_code)]
    values = [variable.get() for variable in variables(frames) if role(variable.name) == "gamma"]
    return next((v for v in reversed(values) if isinstance(v, int | float) and 0 < v <= 1), None)


def _is_policy(table: Floats) -> bool:
    """Whether a table holds actions or their probabilities. No task here has such values."""
    if table.ndim == 1:
        return bool(np.isin(table, range(N_ACTIONS)).all())
    return bool((table >= 0).all() and np.allclose(table[list(tasks.LIVE)].sum(axis=1), 1))


def _backup(outcomes: list[Outcome], values: list[float], gamma: float) -> float:
    return sum(
        chance * (reward if ended else reward + gamma * values[next_state])
        for chance, next_state, reward, ended in outcomes
    )
