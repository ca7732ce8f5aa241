"""Match the parameters of a user's function with the settings that it is to get."""

import inspect
import re
from collections.abc import Callable, Container
from dataclasses import dataclass
from typing import Any

import numpy as np

from rlreport.errors import InputError
from rlreport.mdp import spaces
from rlreport.support import validation

REQUIRED = inspect.Parameter.empty
"""The default of a setting that has none."""

HANDED = {
    "env": "env|environment",
    "P": "p|transitions",
    "n_states": "ns|(n|num)_?states",
    "n_actions": "na|(n|num)_?actions",
    "seed": "seed|random_seed|random_state",
    "rng": "rng",
}
"""What the runner can hand to a function, with a pattern for the parameters that ask for it."""

_SPELLINGS = {"gamma": "gamma|discount(_factor|_rate)?"}
_LEARNER_SPELLINGS = {
    "episodes": "((n|num|nb|number_of|total|max)_?)?(train(ing)?_)?episodes",
    "steps": "steps|total_(time)?steps",
    "max_steps": "max_steps(_per_episode)?",
    "alpha": "alpha|lr|learning_rate|step_size",
    "epsilon": "epsilon|eps",
}
"""The usual names of our settings, so that one key of a study serves a user's method and ours."""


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
    if inspect.isclass(function):
        raise InputError(
            f"{function.__name__} is a class; write a function that makes it, trains it and "
            "returns its table"
        )
    everything = inspect.signature(function).parameters.values()
    free = {p.name: p for p in everything if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}
    positional = {name: p.default for name, p in free.items() if p.kind == p.POSITIONAL_ONLY}
    roles = {
        role: free.pop(validation.choice("parameter", name, free)) for role, name in renamed.items()
    }

    for role, pattern in _patterns(kind).items():
        found = [p for p in free.values() if re.fullmatch(pattern, p.name, re.IGNORECASE)]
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


def _patterns(kind: str) -> dict[str, str]:
    patterns = HANDED | _SPELLINGS
    if kind != "planner":
        patterns |= _LEARNER_SPELLINGS
        del patterns["P"]
    if kind != "control":
        patterns["policy"] = "policy|pi|target_policy"
    if kind == "prediction":
        patterns["behaviour"] = "behaviou?r(_policy)?"
    return patterns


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
