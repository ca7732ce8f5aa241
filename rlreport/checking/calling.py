"""Call the function that is being checked, with a value for each of its settings."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import is_dataclass
from typing import Any

import numpy as np

from rlreport.checking.verdicts import Request
from rlreport.errors import InputError
from rlreport.support import validation
from rlreport.usercode import bytecode
from rlreport.usercode.algorithms import as_function
from rlreport.usercode.names import role

_REQUIRED = inspect.Parameter.empty


class MisuseError(InputError):
    """A check was asked for in a way that says nothing about the code."""


class Candidate:
    """A function or an agent class that is being checked.

    Attributes:
        one_flag: Whether it sees only Gym's `done`, and so cannot tell a cut from an end.
        unknown: A parameter that was passed `None`, for lack of a value.
    """

    def __init__(self, target: Callable[..., Any], request: Request) -> None:
        original = getattr(target, "original", target)
        self._function = (
            target if original is not target else as_function(target, "", lambda _: target)
        )
        self.one_flag: bool = getattr(self._function, "one_flag", False)
        self.unknown = ""
        self._fixed = dict(request.settings)
        parameters = list(inspect.signature(self._function).parameters.values())[1:]
        self._takes_any = any(p.kind == p.VAR_KEYWORD for p in parameters)
        self._defaults = {p.name: p.default for p in parameters if p.kind != p.VAR_KEYWORD}
        self._roles = {name: role(name) or name for name in self._defaults}
        self._roles |= {name: setting for setting, name in request.names.items()}
        functions = bytecode.functions_reached(original)
        self._annotations = {k: v for f in functions for k, v in f.__annotations__.items()}
        self._constants = functions[0].__globals__ if functions else {}
        try:
            for name in [] if self._takes_any else [*request.names.values(), *self._fixed]:
                validation.choice("parameter", name, self._defaults)
        except InputError as error:
            raise MisuseError(str(error)) from None

    def default(self, setting: str) -> Any:
        """The default of its parameter for a setting: `None` if it has no such parameter."""
        return next((self._defaults.get(n) for n, r in self._roles.items() if r == setting), None)

    def needs(self, setting: str) -> bool:
        """Whether it has a parameter with no default for a setting."""
        return self.default(setting) is _REQUIRED

    def gets(self, setting: str, offered: Mapping[str, Any]) -> Any:
        """The value that it is given for a setting, or `None`."""
        names = [name for name, what in self._roles.items() if what == setting]
        if not names and not self._takes_any:
            return None
        return next((self._fixed[n] for n in names if n in self._fixed), offered.get(setting))

    def results(self, env: Any, offered: Mapping[str, Any]) -> Iterator[Any]:
        """Call it with the `offered` settings that it takes. Gives all it yields or returns."""
        arguments = {name: offered[what] for name, what in self._roles.items() if what in offered}
        if self._takes_any:
            basic = ("gamma", "alpha", "epsilon", "episodes", "policy")
            taken = set(self._roles.values())
            arguments |= {s: offered[s] for s in basic if s in offered and s not in taken}
        for name, default in self._defaults.items():
            if default is _REQUIRED and name not in arguments | self._fixed:
                arguments[name] = self._required(name)
        result = self._function(env, **arguments | self._fixed)
        if inspect.isgenerator(result):
            result = yield from result
        if result is not None:
            yield result

    def _required(self, name: str) -> Any:
        """A value for a parameter that is no setting of ours: the file's constant, or else None."""
        for constant in (name, name.upper()):
            if isinstance(self._constants.get(constant), int | float | str):
                return self._constants[constant]
        annotation = self._annotations.get(name)
        kind = self._constants.get(annotation) if isinstance(annotation, str) else annotation
        if is_dataclass(kind) or (isinstance(kind, type) and bytecode.methods_of(kind)):
            with suppress(TypeError):
                return kind()  # type: ignore[operator]  # A record of settings, with its defaults.
        usual = {"seed": 0, "rng": np.random.default_rng(0), "max_steps": 1_000}
        if self._roles[name] in usual:
            return usual[self._roles[name]]
        self.unknown = name
        return None


def items_of(result: Any) -> list[Any]:
    """Each thing in a result that may be a table. Our own methods return a record of them."""
    if hasattr(result, "q") and hasattr(result, "values"):
        return [result.values, result.q]
    return list(result) if isinstance(result, tuple) else [result]
