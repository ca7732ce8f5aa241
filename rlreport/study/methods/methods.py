"""The methods that a study can name. Their settings and defaults come from their signatures."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pkgutil import resolve_name
from typing import Any, ClassVar

from rlreport.study.records import Kind
from rlreport.usercode import Inputs

_NOT_SETTINGS = ("env", "mdp", "seed", "checkpoints", "history", "record", "exact_q")
"""The parameters of our own methods that the runner fills in."""


@dataclass(frozen=True, eq=False)
class Method:
    """A method that a study can run. Those of users are subclasses, in `own`.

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
    def settings(self) -> dict[str, Any]:
        """The default of each setting that a study can give it, or `inspect.Parameter.empty`."""
        return settings_of(self.function)

    def call(self, env: Any, settings: dict[str, Any], **offered: Any) -> Any:
        """Call it with its settings, and with those of the `offered` keywords that it takes."""
        function = self.function
        taken = {name: value for name, value in offered.items() if name in _defaults(function)}
        return function(env, **taken | settings)

    def timed_call(self, env: Any, settings: dict[str, Any], **offered: Any) -> tuple[Any, float]:
        """The result of `call`, and its seconds."""
        if self.kind == "planner":
            from rlreport.support.timing import timed_closely

            return timed_closely(lambda: self.call(env, settings, **offered))
        result = self.call(env, settings, **offered)
        return result, result.seconds

    def identity(self) -> list[Any]:
        """What sets its runs apart from those of any other method with the same settings."""
        return [self.path, self.kind, self.inputs]


def settings_of(function: Callable[..., Any]) -> dict[str, Any]:
    """The settings of a function that is called as ours are, with their defaults."""
    return {name: value for name, value in _defaults(function).items() if name not in _NOT_SETTINGS}


@cache
def _imported(path: str) -> Any:
    return resolve_name(f"rlreport.{path}")


@cache
def _defaults(function: Callable[..., Any]) -> dict[str, Any]:
    return {name: p.default for name, p in inspect.signature(function).parameters.items()}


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
