"""Match the parameters of a user's function with the settings that it is to get."""

import inspect
from collections.abc import Callable, Container
from dataclasses import dataclass
from typing import Any

import numpy as np

from rlreport.errors import InputError
from rlreport.mdp import spaces
from rlreport.support import validation
from rlreport.usercode import names

REQUIRED = inspect.Parameter.empty
"""The default of a setting that has none."""

HANDED = ("env", "P", "n_states", "n_actions", "seed", "rng")
"""What the runner can hand to a function that has a parameter for it."""


@dataclass(frozen=True)
class Parameters:
    """How to call a user's function.

    Attributes:
        handed: The parameter for each of the things that the runner hands over, such as `env`.
        names: The parameter for each setting.
        defaults: Each setting's default, or `REQUIRED`. A setting that is not in `names` tells the
            study what the function does, and is not passed on.
        positional: The parameters that must be passed by position, with their defaults.
        takes_any: Whether it has `**kwargs`.
        yields: Whether it is a generator.
    """

    handed: dict[str, str]
    names: dict[str, str]
    defaults: dict[str, Any]
    positional: dict[str, Any]
    takes_any: bool
    yields: bool

    def takes(self, setting: str) -> bool:
        """Whether the function is told this setting."""
        return setting in self.names or self.takes_any

    def bind(
        self, function: Callable[..., Any], env: Any, settings: dict[str, Any], seed: int
    ) -> Callable[[], Any]:
        """The call to make, with everything that it is handed already built."""
        arguments = {
            self.names.get(name, name): value
            for name, value in settings.items()
            if self.takes(name) and (value is not None or self.defaults.get(name) is not None)
        }
        for what, parameter in self.handed.items():
            arguments[parameter] = _hand(what, env, seed)
        first = [arguments.pop(name, default) for name, default in self.positional.items()]
        return lambda: function(*first, **arguments)


def read_parameters(
    function: Callable[..., Any], kind: str, renamed: dict[str, str], reserved: Container[str] = ()
) -> Parameters:
    """Sort a function's parameters.

    Args:
        function: The user's function.
        kind: `control`, `prediction` or `planner`.
        renamed: The parameter for each setting whose name is not a usual one.
        reserved: Names that the caller has a use for. A parameter that has one, but not its
            meaning, becomes the setting `own_NAME`.
    """
    everything = inspect.signature(function).parameters.values()
    free = {p.name: p for p in everything if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}
    positional = {name: p.default for name, p in free.items() if p.kind == p.POSITIONAL_ONLY}
    roles = {
        role: free.pop(validation.choice("parameter", name, free)) for role, name in renamed.items()
    }

    for role in _roles(kind):
        found = [p for p in free.values() if names.role(p.name) == role]
        found = [p for p in found if _may_be(role, p, kind, roles)]
        if found and role not in roles:
            roles[role] = free.pop(min(found, key=lambda p: p.name != role).name)
    if "env" not in roles and "P" not in roles:
        first = next(iter(everything), None)
        if first is None or first.name not in free:
            raise InputError("the function needs a parameter for its environment: call it env")
        roles["env"] = free.pop(first.name)
    roles |= {f"own_{name}" if name in reserved else name: p for name, p in free.items()}

    handed = {role: roles.pop(role).name for role in HANDED if role in roles}
    needed: dict[str, Any] = {"gamma": REQUIRED}
    if kind != "planner":
        needed |= dict.fromkeys(("episodes", "steps", "max_steps"))
    if kind == "prediction":
        needed["policy"] = REQUIRED
    return Parameters(
        handed=handed,
        names={role: p.name for role, p in roles.items()},
        defaults=needed | {role: _default(role, p) for role, p in roles.items()},
        positional=positional,
        takes_any=any(p.kind == p.VAR_KEYWORD for p in everything),
        yields=inspect.isgeneratorfunction(inspect.unwrap(function)),
    )


def _roles(kind: str) -> list[str]:
    """What is known by its usual names, so that one key serves a user's method and ours."""
    if kind == "planner":
        return [*HANDED, "gamma", "policy"]
    roles = [role for role in HANDED if role != "P"]
    roles += ["gamma", "episodes", "steps", "max_steps", "alpha", "epsilon"]
    return [*roles, "policy", "behaviour"] if kind == "prediction" else roles


def _may_be(role: str, parameter: inspect.Parameter, kind: str, roles: dict[str, Any]) -> bool:
    """Whether a parameter with a fitting name really has that role."""
    if role == "steps" and "episodes" in roles:
        return parameter.default is None  # Otherwise it counts the steps of one episode.
    if role in ("P", "policy") and kind == "planner":
        return parameter.default is REQUIRED  # An optional policy is only where iteration starts.
    return True


def _default(role: str, parameter: inspect.Parameter) -> Any:
    """A default that can be stored with the results, or `None` to leave it to the function."""
    default = parameter.default
    if role in ("gamma", "policy") and not isinstance(default, int | float):
        return REQUIRED
    if isinstance(default, np.generic):
        return default.item()
    return default if default is REQUIRED or type(default) in (bool, int, float, str) else None


def _hand(what: str, env: Any, seed: int) -> Any:
    match what:
        case "env":
            return env
        case "P":
            return env.unwrapped.P
        case "n_states":
            model = getattr(env, "model", None)
            return model.n_states if model else spaces.size(env.observation_space)
        case "n_actions":
            return spaces.size(env.action_space, "action")
        case "rng":
            return np.random.default_rng(seed)
    return seed
