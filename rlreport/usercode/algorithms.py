"""Turn a user's algorithm, however it is written, into a function `f(env, **settings)`."""

import inspect
import pickle
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from inspect import Parameter
from typing import Any

import gymnasium
import numpy as np

from rlreport.mdp import spaces
from rlreport.usercode import bytecode, old_api
from rlreport.usercode.agents import Driver
from rlreport.usercode.names import role
from rlreport.usercode.variables import may_be_table

Reload = Callable[[Mapping[str, Any]], Any]
"""Loads the function or class again, with these values in place of its file's constants."""

_FROM_ENV: dict[str | None, Callable[[Any], Any]] = {
    "env": lambda env: env,
    "P": lambda env: env.unwrapped.P,
    "n_states": lambda env: spaces.size(env.observation_space),
    "n_actions": lambda env: spaces.size(env.action_space, "action"),
    "states": lambda env: spaces.elements(env.observation_space),
    "actions": lambda env: spaces.elements(env.action_space),
    "get_actions": lambda env: lambda state: spaces.elements(env.action_space),
    "observation_space": lambda env: env.observation_space,
    "action_space": lambda env: env.action_space,
    "Q": lambda env: np.zeros(spaces.shape(env.observation_space) + spaces.shape(env.action_space)),
    "V": lambda env: np.zeros(spaces.shape(env.observation_space)),
}
_CONSTANTS = ("gamma", "alpha", "epsilon", "episodes")


def as_function(target: Any, method: str = "", reload: Reload | None = None) -> Callable[..., Any]:
    """A function `f(env, **settings)` that returns or yields the table of an algorithm.

    A function that already has that form is returned as it is. Any other gets a true signature,
    and the attributes `original` and `one_flag`, which says that it sees only Gym's `done`.

    Args:
        target: A function or an agent class. It may be written for Gym's old API, make its own
            environment, take its table as an argument, or keep its settings in constants.
        method: For a class, the method that trains it. By default it is looked for.
        reload: How to load it afresh, so that its file's top level sees the environment too.
    """
    if hasattr(target, "box"):
        return target  # type: ignore[no-any-return]
    adapter = _Adapter(target, method, reload)
    if not adapter.is_needed:
        return target  # type: ignore[no-any-return]

    def returning(env: Any, **settings: Any) -> Any:
        with adapter.started(env, settings) as result:
            return result

    def yielding(env: Any, **settings: Any) -> Any:
        with adapter.started(env, settings) as tables:
            return (yield from tables)

    function = yielding if adapter.yields else returning
    function.__name__ = getattr(target, "__name__", "function")
    vars(function).update(
        __signature__=adapter.signature(), original=target, one_flag=adapter.one_flag
    )
    return function


class _Adapter:
    """All that must be done around a call of one function or class."""

    def __init__(self, target: Any, method: str, reload: Reload | None) -> None:
        self._target, self._method, self._reload = target, method, reload
        uses = bytecode.uses_of(target)
        self._results = old_api.step_results(uses)
        self._old = self.one_flag = self._results < 5
        if inspect.isclass(target):
            driver = Driver(target, method)
            self._parameters, self.yields = driver.parameters, driver.yields
            self.one_flag |= driver.one_flag
        else:
            self._parameters = dict(inspect.signature(target).parameters)
            self.yields = inspect.isgeneratorfunction(inspect.unwrap(target))

        self._handed = {
            name: role(name)
            for name, parameter in self._parameters.items()
            if role(name) in _FROM_ENV and _is_handed(parameter)
        }
        shared = {name: variables[name] for variables, name in _globals_read(target)}
        has_global_env = any(isinstance(value, gymnasium.Env) for value in shared.values())
        takes_env = bool({"env", "P"} & set(self._handed.values()))
        self._makes_env = not takes_env and (has_global_env or "make" in uses.attributes)
        first = next(iter(self._parameters), "")
        if not (takes_env or self._makes_env or inspect.isclass(target) or role(first)) and first:
            self._handed[first] = "env"

        taken = {role(name) for name in self._parameters}
        self._constants = {
            name: value
            for name, value in shared.items()
            if role(name) in _CONSTANTS and role(name) not in taken and type(value) in (int, float)
        }
        is_plain = set(self._handed.values()) <= {"env", "P", "n_states", "n_actions"}
        is_plain &= not any(role(name) == "Q" for name in shared)
        self.is_needed = any(
            [inspect.isclass(target), self._old, self._makes_env, self._constants, reload]
        ) or (not is_plain)

    def signature(self) -> inspect.Signature:
        """The environment, and then by keyword each parameter and constant that is a setting."""
        own = [p for p in self._parameters.values() if p.name not in self._handed]
        named = {p.name: p.default for p in own if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}
        settings = [
            Parameter(name, Parameter.KEYWORD_ONLY, default=default)
            for name, default in (named | self._constants).items()
        ]
        others = [p for p in own if p.kind == p.VAR_KEYWORD]
        env = Parameter("env", Parameter.POSITIONAL_OR_KEYWORD)
        return inspect.Signature([env, *settings, *others])

    @contextmanager
    def started(self, env: Any, settings: dict[str, Any]) -> Iterator[Any]:
        """Call it, and give its table or its generator. Its globals are put back afterwards."""
        shown = old_api.GymEnv(env, self._results) if self._old or self._makes_env else env
        constants = {name: settings.pop(name) for name in self._constants if name in settings}
        with ExitStack() as stack:
            target = self._target
            if self._reload:
                with old_api.making(lambda *_, **__: old_api.GymEnv(env, self._results)):
                    target = self._reload(constants)
            if self._makes_env:
                stack.enter_context(old_api.making(lambda *_, **__: shown))
            for variables, name in _globals_read(target):
                is_env = self._makes_env and isinstance(variables[name], gymnasium.Env)
                if is_env or name in constants:
                    stack.callback(variables.__setitem__, name, variables[name])
                    variables[name] = shown if is_env else constants[name]
            handed = {name: _FROM_ENV[what](shown) for name, what in self._handed.items()}
            if inspect.isclass(target):
                yield Driver(target, self._method).run(env, settings | handed)
            else:
                yield self._call(target, settings | handed)

    def _call(self, function: Any, arguments: dict[str, Any]) -> Any:
        """The function's result; or if that holds no table, the one that it filled in."""
        by_position = [p for p in self._parameters.values() if p.kind == p.POSITIONAL_ONLY]
        first = [arguments.pop(p.name, p.default) for p in by_position]
        before = {name: _contents(table) for name, table in _tables(function, arguments).items()}
        result = function(*first, **arguments)
        items = result if isinstance(result, tuple) else [result]
        if self.yields or any(map(_is_q, items)):
            return result
        for name, table in _tables(function, arguments).items():
            if (role(name) == "Q" or result is None) and _contents(table) != before.get(name):
                return table
        return result


def _tables(function: Any, arguments: dict[str, Any]) -> dict[str, Any]:
    """The arguments and the globals of a function that are named like Q or V."""
    shared = {name: variables[name] for variables, name in _globals_read(function)}
    named = {
        name: value for name, value in (shared | arguments).items() if role(name) in ("Q", "V")
    }
    return {name: value for name, value in named.items() if may_be_table(value)}


def _contents(table: Any) -> bytes:
    if isinstance(table, dict):  # A defaultdict may hold a lambda, which cannot be pickled.
        table = {key: dict(row) if isinstance(row, dict) else row for key, row in table.items()}
    return pickle.dumps(table)


def _is_q(item: Any) -> bool:
    is_nested = isinstance(item, list) and bool(item) and isinstance(item[0], list | np.ndarray)
    return is_nested or isinstance(item, Mapping) or getattr(item, "ndim", 0) > 1


def _is_handed(parameter: Parameter) -> bool:
    """Whether a parameter that is named like a part of the task is to get that part."""
    if role(parameter.name) in (
        "env",
        "n_states",
        "n_actions",
        "observation_space",
        "action_space",
    ):
        return True
    return parameter.default is Parameter.empty


def _globals_read(target: Any) -> list[tuple[dict[str, Any], str]]:
    """Each global variable that the user's code in `target` reads, as a dict and a key."""
    return [
        (function.__globals__, name)
        for function in bytecode.functions_reached(target)
        for name in sorted(bytecode.uses([function.__code__]).reads)
        if name in function.__globals__
    ]
