"""Our own methods, and what a study needs to know of any method.

A method's signature is the only list of its settings: their names, defaults and checks.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, lru_cache, partial
from pkgutil import resolve_name
from types import NoneType, UnionType
from typing import Annotated, Any, ClassVar, Literal, Union, get_args, get_origin

from rlreport.study.records import RUN_COLUMNS, Kind
from rlreport.study.values import Check
from rlreport.support import validation
from rlreport.usercode import Inputs

_NOT_SETTINGS = ("env", "mdp", "seed", "checkpoints", "history", "record", "exact_q")
"""The parameters that the runner fills in."""

_CHECK_OF_TYPE: dict[Any, Check] = {
    bool: validation.flag,
    int: partial(validation.count, least=0),
    float: validation.finite,
}


@dataclass(frozen=True)
class Setting:
    """A value that a study can give to a method.

    Attributes:
        parameter: What the method's function calls it.
        default: Its default, or `inspect.Parameter.empty`.
        check: Cleans a value from the study file. With `None`, the function gets it as written.
    """

    parameter: str
    default: Any
    check: Check | None = None


@dataclass(frozen=True, eq=False)
class Method:
    """A method that a study can run. Those of users are subclasses, in `own.py`.

    Attributes:
        path: Where its function is, as `module:function`.
        properties: What analysis may need to know of it; see `Experiment.properties`.
        inputs: The user's files and packages that it depends on.
        described: Its kind and label, unless its function has them, as one with `@learner` does.
        own: Whether it is the user's.
    """

    path: str
    properties: dict[str, Any] = field(default_factory=dict)
    inputs: Inputs = field(default_factory=dict)
    described: tuple[Kind, str] | None = None
    own: ClassVar[bool] = False

    @property
    def function(self) -> Any:
        """The function, imported on first use."""
        return _imported(self.path)

    @property
    def kind(self) -> Kind:
        """Whether it plans on the model, learns a policy or predicts values."""
        return self.described[0] if self.described else self.function.kind

    @property
    def label(self) -> str:
        """What to call it in text."""
        return self.described[1] if self.described else self.function.label

    @property
    def settings(self) -> dict[str, Setting]:
        """Its settings, by the names that results give them."""
        return settings_of(self.function)

    def call(self, env: Any, settings: dict[str, Any], **offered: Any) -> Any:
        """Call it with its settings, and with those of the `offered` keywords that it takes.

        Returns a `dp.Solution`, a `learning.Run` or a `learning.Prediction`.
        """
        function, known = self.function, self.settings
        taken = {name: value for name, value in offered.items() if name in _parameters(function)}
        return function(env, **taken | {known[k].parameter: v for k, v in settings.items()})

    def timed_plan(self, model: Any, settings: dict[str, Any], **offered: Any) -> tuple[Any, float]:
        """A planner's solution, and the seconds that it took."""
        from rlreport.support.timing import timed_closely

        return timed_closely(lambda: self.call(model, settings, **offered))

    def identity(self) -> list[Any]:
        """What sets its runs apart from those of any other method with the same settings."""
        return [self.path, self.kind, self.inputs]


@lru_cache(maxsize=64)
def settings_of(function: Callable[..., Any]) -> dict[str, Setting]:
    """The settings of a planner of ours, or of a function with `@learner` over it.

    One that has the name of a column of results, such as `backups`, becomes `own_backups`.
    """
    settings = {}
    for name, parameter in _parameters(function).items():
        if name not in _NOT_SETTINGS:
            clashes = name in RUN_COLUMNS and name not in ("episodes", "steps")
            setting = Setting(name, parameter.default, _check_of(parameter.annotation))
            settings[f"own_{name}" if clashes else name] = setting
    return settings


def _check_of(annotation: Any) -> Check | None:
    """The check that an annotation stands for. `X | None` has the check of `X`."""
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        # A user's own check cannot leave the process that runs their code, and is made there.
        module = getattr(getattr(parts[1], "func", parts[1]), "__module__", "")
        return parts[1] if module.startswith("rlreport.") else _check_of(parts[0])
    if origin is Literal and all(isinstance(part, str) for part in parts):
        return partial(validation.choice, options=parts)
    if origin in (Union, UnionType) and parts[1:] == (NoneType,):
        return _check_of(parts[0])
    return _CHECK_OF_TYPE.get(annotation)


@cache
def _imported(path: str) -> Any:
    return resolve_name(f"rlreport.{path}")


@lru_cache(maxsize=64)
def _parameters(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    return dict(inspect.signature(function).parameters)


def _planner(path: str, label: str, **properties: Any) -> Method:
    return Method(path, properties, described=("planner", label))


METHODS = {
    "value_iteration": _planner("dp:value_iteration", "value iteration", iteration="sweep"),
    "policy_iteration": _planner("dp:policy_iteration", "policy iteration", iteration="round"),
    "policy_evaluation": _planner("dp:policy_evaluation", "policy evaluation"),
    "solve": _planner("dp:solve", "modified policy iteration"),
    "mc_control": Method("montecarlo:control", {"family": "MC"}),
    "mc_exploring_starts": Method("montecarlo:exploring_starts", {"family": "MC"}),
    "mc_off_policy": Method("montecarlo:off_policy_control", {"family": "MC"}),
    "sarsa": Method("td:sarsa"),
    "expected_sarsa": Method("td:expected_sarsa"),
    "q_learning": Method("td:q_learning"),
    "double_q_learning": Method("td:double_q_learning"),
    "n_step_sarsa": Method("td:n_step_sarsa"),
    "sarsa_lambda": Method("td:sarsa_lambda"),
    "dyna_q": Method("td:dyna_q"),
    "estimated_model": Method("estimated:control"),
    "mc_prediction": Method("montecarlo:predict"),
    "td_prediction": Method("td:predict"),
    "n_step_td": Method("td:n_step_predict"),
}
