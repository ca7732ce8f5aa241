"""Pass tables to and from a user's function: the policy in, and Q or V out."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlreport import usercode
from rlreport.errors import InputError
from rlreport.mdp import Floats, spaces
from rlreport.mdp.indexing import Indexing
from rlreport.mdp.tables import read_table


class GivenPolicy(np.ndarray):
    """A policy to evaluate: an array that is shaped like the observation, and also a function.

    `policy[observation]` is the action, or the probabilities of a policy that is random.
    `policy(observation)` draws an action in either case.
    """

    draw: Callable[[Any], Any]

    def __call__(self, observation: Any) -> Any:
        """An action for this observation."""
        return self.draw(observation)


def given_policy(table: NDArray[Any], env: Any, by_state: bool) -> GivenPolicy:
    """The policy by observation, or for a planner `by_state`, as `P` is."""
    indexing, rng = Indexing(env), np.random.default_rng()
    model, actions = indexing.model, spaces.elements(env.action_space)
    number: Callable[[Any], int] = int
    shape: tuple[int, ...] = (len(table),)
    if not by_state:
        number, shape = spaces.numbering(env.observation_space), spaces.shape(env.observation_space)
        if model and model.observation is not None:
            shown_by = np.zeros(indexing.n_observations, int)
            shown_by[model.observation] = np.arange(model.n_states)
            table = table[shown_by]

    totals = table.cumsum(axis=1) if table.ndim == 2 else None

    def draw(observation: Any) -> Any:
        if totals is None:
            return actions[table[number(observation)]]
        row = totals[number(observation)]
        return actions[row.searchsorted(rng.random() * row[-1], "right")]

    policy = table.reshape(*shape, *table.shape[1:]).copy().view(GivenPolicy)
    policy.draw = draw
    return policy


class Tables:
    """The tables that one call of a user's function yields and returns."""

    def __init__(self, function: Callable[..., Any], env: Any, kind: str | None) -> None:
        self._env, self._kind = env, kind
        code = getattr(inspect.unwrap(function), "__code__", None)
        self._file: str = code.co_filename if code else ""
        self._line: int = code.co_firstlineno if code else 0
        self._verb = "returned"
        self._latest: Any = None
        self.count = 0

    def follow(self, call: Callable[[], Any]) -> Iterator[None]:
        """Make the call, and pause after each table that it yields."""
        result = call()
        if inspect.isgenerator(result):
            generator: Any = result
            try:
                while True:
                    self._latest, self._verb = next(generator), "yielded"
                    self._file = generator.gi_code.co_filename
                    self._line = generator.gi_frame.f_lineno
                    self.count += 1
                    yield
            except StopIteration as end:
                result = end.value
        if result is not None:
            self._latest, self._verb = result, "returned"

    def latest(self) -> Floats:
        """The last table as it stands now, `[s, a]` or `[s]`."""
        try:
            if self._latest is None:
                raise InputError("it is None; return or yield Q, or V for a planner or predictor")
            table = read_table(self._env, self._latest, self._kind)[0]
            self._refuse_policy_first(table)
            if not np.isfinite(table.max(axis=1) if table.ndim == 2 else table).all():
                raise InputError("it gives a state the value -inf")
        except InputError as error:
            where = usercode.place([(self._file, self._line)])
            what = "the first item of the tuple" if type(self._latest) is tuple else "the table"
            raise InputError(f"cannot use {what} {self._verb}{where}: {error}") from None
        return table

    def _refuse_policy_first(self, first: Floats) -> None:
        """`return policy, V` would otherwise pass, with the actions taken for values."""
        if isinstance(self._latest, tuple) and len(self._latest) > 1 and self._is_policy(first):
            second = first
            with suppress(InputError):
                second = read_table(self._env, self._latest[1])[0]
            if not self._is_policy(second):
                raise InputError("it looks like a policy; put the values first")

    def _is_policy(self, table: Floats) -> bool:
        if table.ndim == 1:
            return bool(np.isin(table, range(spaces.size(self._env.action_space, "action"))).all())
        table = np.where(np.isfinite(table), table, 0)
        return bool((table >= 0).all() and np.allclose(table.sum(axis=1), 1))


def values_of(table: Floats, policy: NDArray[Any] | None) -> Floats:
    """V itself, or from Q the value of following `policy`, or with none of acting greedily."""
    if table.ndim == 1:
        return table
    if policy is None:
        return table.max(axis=1)
    if policy.ndim == 1:
        return table[np.arange(len(table)), policy]
    return (np.where(policy > 0, table, 0) * policy).sum(axis=1)
