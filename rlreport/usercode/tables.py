"""Pass tables to and from a user's function: a policy in, and Q, V or a policy out."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rlreport import usercode
from rlreport.errors import InputError
from rlreport.mdp import Bools, Floats, spaces
from rlreport.mdp.indexing import Indexing
from rlreport.mdp.policy import chances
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


class _Item(NamedTuple):
    """One thing that a function returned, with each way in which it can be read."""

    values: Floats | None
    policy: NDArray[Any] | None
    has_integers: bool


class Tables:
    """The tables that one call of a user's function yields and returns.

    Args:
        function: The function, to name its line in a message.
        env: The environment that it is handed.
        kind: `"q"` to insist on action values, or `None` to take V too.
    """

    def __init__(self, function: Callable[..., Any], env: Any, kind: str | None) -> None:
        self._env, self._kind = env, kind
        code = getattr(inspect.unwrap(getattr(function, "original", function)), "__code__", None)
        self._file: str = code.co_filename if code else ""
        self._line: int = code.co_firstlineno if code else 0
        self._verb = "returned"
        self.result: Any = None
        self.count = 0

    def follow(self, call: Callable[[], Any]) -> Iterator[None]:
        """Make the call, and pause after each table that it yields."""
        result = call()
        if inspect.isgenerator(result):
            generator: Any = result
            try:
                while True:
                    self.result, self._verb = next(generator), "yielded"
                    inner = generator.gi_yieldfrom or generator  # The loader may have wrapped it.
                    if frame := getattr(inner, "gi_frame", None):
                        self._file, self._line = frame.f_code.co_filename, frame.f_lineno
                    self.count += 1
                    yield
            except StopIteration as end:
                result = end.value
        if result is not None:
            self.result, self._verb = result, "returned"

    def latest(self) -> Floats:
        """The last table of values as it stands now, `[s, a]` or `[s]`."""
        return self.latest_entries()[0]

    def latest_entries(self) -> tuple[Floats, Bools]:
        """`latest`, and a mask of the entries that it gives: a dict may leave some out."""
        try:
            if self.result is None:
                raise InputError("it is None; return or yield Q, or V for a planner or predictor")
            table, given = read_table(self._env, self._values_item(), self._kind)
            if not np.isfinite(table.max(axis=1) if table.ndim == 2 else table).all():
                raise InputError("it gives a state the value -inf")
        except InputError as error:
            raise self.fault(str(error)) from None
        return table, given

    def plan(self, optimal: Callable[[], Floats]) -> tuple[Floats | None, NDArray[Any] | None]:
        """The values and the policy that a planner ended with. One of the two may be `None`.

        Small whole numbers could be values or actions. They are values if they agree with the
        exact ones, which `optimal()` gives.
        """
        items = [self._read(item) for item in self._items()]
        policies = [item for item in items if item.policy is not None]
        if not policies:
            return self.latest(), None
        tables = [i.values for i in items if i.policy is None and i.values is not None]
        if not any(table.ndim == 1 for table in tables):
            alone = len(policies) + len(tables) == 1
            found = (n for n, item in enumerate(policies) if self._is_v(item, optimal, alone))
            if (number := next(found, None)) is not None:
                tables.append(policies.pop(number).values)  # type: ignore[arg-type]
        left = [item.policy for item in policies if item.policy is not None]
        if len({chances(policy, self._env.model.n_actions).tobytes() for policy in left}) > 1:
            raise self.fault("it holds several policies; return V and one policy")
        return tables[0] if tables else None, left[0] if left else None

    def fault(self, cause: str) -> InputError:
        """The error for a result that cannot be used, with the line that gave it."""
        where = usercode.place([(self._file, self._line)])
        return InputError(f"cannot use the table {self._verb}{where}: {cause}")

    def _items(self) -> list[Any]:
        """The result, or the tables in it if it is a tuple such as `(V, policy, sweeps)`."""
        if not isinstance(self.result, tuple):
            return [self.result]
        tables = [x for x in self.result if isinstance(x, Mapping | list | np.ndarray | Callable)]
        return tables or [self.result]

    def _values_item(self) -> Any:
        """The first item, unless that is a policy and values follow it."""
        first, *others = self._items()
        if not others or (read := self._read(first)).policy is None:
            return first
        for other in others:
            if not callable(other) and (item := self._read(other)).values is not None:
                if item.policy is not None:
                    continue
                may_be_v = self._kind != "q" and read.values is not None and read.values.ndim == 1
                if may_be_v and not read.has_integers and read.policy.max() <= 1:
                    raise InputError("its first item could be a policy or values; return V alone")
                return other
        return first

    def _read(self, item: Any) -> _Item:
        """Read one item as values and as a policy, as far as it can be either."""
        model = Indexing(self._env).model
        acts = model.reachable if model else slice(None)
        if callable(item) and not isinstance(item, Mapping):
            states = np.flatnonzero(model.reachable).tolist() if model else []
            item = {state: item(state) for state in states}
        elif isinstance(item, list):
            item = dict(enumerate(item)) if any(entry is None for entry in item) else item
        if isinstance(item, Mapping):  # A terminal state's action is often None.
            item = {key: entry for key, entry in item.items() if entry is not None}
        try:
            table = read_table(self._env, item)[0]
        except InputError:
            return _Item(None, None, False)
        entries = item.values() if isinstance(item, Mapping) else item
        has_integers = table.ndim == 1 and np.asarray(list(entries)).dtype.kind in "iub"
        n_actions = spaces.size(self._env.action_space, "action")
        if table.ndim == 1:
            policy, fits = table, np.isin(table, range(n_actions))
            stand_in = np.zeros_like(table)
        else:
            policy = np.where(np.isfinite(table), table, 0)
            fits = (policy >= 0).all(axis=1) & np.isclose(policy.sum(axis=1), 1)
            fits, stand_in = fits[:, None], np.full_like(table, 1 / n_actions)
        if not fits[acts].all():
            return _Item(table, None, has_integers)
        policy = np.where(fits, policy, stand_in)
        return _Item(table, policy.astype(np.int32) if table.ndim == 1 else policy, has_integers)

    def _is_v(self, item: _Item, optimal: Callable[[], Floats], alone: bool) -> bool:
        """Whether an item that could be a policy is V, in which a 0 may be unfinished."""
        if item.values is None or item.values.ndim == 2:
            return False
        acts = self._env.model.reachable
        values = item.values[acts]
        is_exact = np.isclose(values, optimal()[acts])
        if is_exact.all() or item.has_integers:
            return bool(is_exact.all())
        if alone and not values.any():
            raise self.fault(
                "it is all zeros, which could be values or actions; return `V, policy`"
            )
        return bool(values.any() and (is_exact | (values == 0)).all())


def values_of(table: Floats, policy: NDArray[Any] | None) -> Floats:
    """V itself, or from Q the value of following `policy`, or with none of acting greedily."""
    if table.ndim == 1:
        return table
    if policy is None:
        return table.max(axis=1)
    if policy.ndim == 1:
        return table[np.arange(len(table)), policy]
    return (np.where(policy > 0, table, 0) * policy).sum(axis=1)
