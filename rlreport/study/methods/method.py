"""A user's function as a `Method`. It is loaded only in the helper process that runs it."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from rlreport import usercode
from rlreport.envs.simulator import ModelEnv
from rlreport.errors import InputError
from rlreport.study.built import remembered
from rlreport.study.config.keys import POLICIES
from rlreport.study.methods import learner, planner
from rlreport.study.methods.methods import Method, settings_of
from rlreport.study.records import RUN_COLUMNS, Kind
from rlreport.support import seeding
from rlreport.usercode.parameters import Parameters, read_parameters

_RESERVED = (*RUN_COLUMNS, *POLICIES, "max_steps")

_GIVEN_ACTIONS = (
    "The policy that it was given holds an action for each state; `np.eye(n_actions)[policy]` "
    "holds their probabilities"
)
_STAND_IN = (
    "It is handed an environment that samples the task's model, with the task's spaces and `P`; "
    "give it anything else as a setting"
)


@dataclass(frozen=True, eq=False, kw_only=True)
class CopiedMethod(Method):
    """A function with `@learner` over it, as `rlreport copy` writes. It is called as ours are."""

    defaults: dict[str, Any]
    own = True

    @property
    def function(self) -> Any:
        """The function, which is kept between runs so that it is compiled once."""
        return usercode.current().function(self.path, keep=True)

    @property
    def settings(self) -> dict[str, Any]:
        """The default of each setting, or `REQUIRED`."""
        return self.defaults

    def call(self, env: Any, settings: dict[str, Any], **offered: Any) -> Any:
        """Call it with every generator seeded, in case an edit makes one of its own."""
        with seeding.seeded(offered["seed"]):
            return super().call(env, settings, **offered)


@dataclass(frozen=True, eq=False, kw_only=True)
class PlainMethod(Method):
    """A function that is written against Gymnasium, and returns or yields its table."""

    parameters: Parameters
    own = True

    @property
    def settings(self) -> dict[str, Any]:
        """The default of each setting, or `REQUIRED`."""
        return self.parameters.defaults

    def call(self, env: Any, settings: dict[str, Any], **offered: Any) -> Any:
        """Run it, and return a result that has the attributes of one of ours."""
        return self.timed_call(env, settings, **offered)[0]

    def timed_call(self, env: Any, settings: dict[str, Any], **offered: Any) -> tuple[Any, float]:
        """Its file is run anew each time, so that no run sees what another left in a global."""
        with seeding.seeded(offered["seed"]):
            function = usercode.current().function(self.path)
            try:
                if self.kind == "planner":
                    return planner.run(function, self.parameters, env, settings, **offered)
                return learner.run(function, self.parameters, self.kind, env, settings, **offered)
            except (IndexError, TypeError, ValueError) as error:
                if getattr(settings.get("policy"), "ndim", 0) == 1:
                    error.add_note(_GIVEN_ACTIONS)
                raise
            except AttributeError as error:
                if isinstance(error.obj, ModelEnv):
                    error.add_note(_STAND_IN)
                raise

    def identity(self) -> list[Any]:
        """A study's `parameters` table can make two methods of one function."""
        return [*super().identity(), self.parameters.handed, self.parameters.names]


def load(
    reference: str, kind: Kind | None, renamed: dict[str, str], folder: Path, timeout: float
) -> Method:
    """The method that `file.py:function` refers to, with the study's `kind` and `parameters`."""
    fields, inputs = remembered(partial(_inspect, reference, kind, renamed), folder, timeout)
    made = CopiedMethod if "defaults" in fields else PlainMethod
    return made(path=reference, inputs=inputs, **fields)


def _inspect(reference: str, kind: Kind | None, renamed: dict[str, str]) -> dict[str, Any]:
    """The fields of the method's record."""
    function: Any = usercode.current().function(reference)
    short = Path(reference.replace("\\", "/")).name
    if hasattr(function, "box"):
        if kind not in (None, function.kind):
            raise InputError(f"kind is {kind!r}, but {short} is a {function.kind} learner")
        return {"described": (function.kind, function.label), "defaults": settings_of(function)}
    kind = kind or "control"
    parameters = read_parameters(function, kind, renamed, _RESERVED)
    return {
        "described": (kind, short),
        "properties": {} if parameters.yields else {"final_only": True},
        "parameters": parameters,
    }
