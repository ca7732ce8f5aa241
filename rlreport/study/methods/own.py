"""A user's function as a `Method`. It is loaded only in the worker process that runs it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from rlreport import usercode
from rlreport.errors import InputError
from rlreport.study.cache import remembered
from rlreport.study.methods.builtin import Method, Setting, settings_of
from rlreport.study.records import POLICIES, RUN_COLUMNS, Kind
from rlreport.support import seeding
from rlreport.support.files import WORK
from rlreport.usercode.parameters import Parameters, read_parameters

CELLS = f"{WORK}/cells"
"""Where `rlreport.train` saves the functions of a study that is given as a dict."""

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

    declared: dict[str, Setting]
    own = True

    @property
    def function(self) -> Any:
        """The function. Its file is run anew, so no run sees what another left in a global."""
        return usercode.current().function(self.path)

    @property
    def settings(self) -> dict[str, Setting]:
        """Its settings, as they were read when the study was."""
        return self.declared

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
    def settings(self) -> dict[str, Setting]:
        """Its parameters, and the settings that the study needs even if the function has none."""
        names, defaults = self.parameters.names, self.parameters.defaults
        return {name: Setting(names.get(name, name), defaults[name]) for name in defaults}

    def call(self, env: Any, settings: dict[str, Any], **offered: Any) -> Any:
        """Run it, and return the same type of result as one of ours."""
        if self.kind == "planner":
            return self.timed_plan(env, settings, **offered)[0]
        from rlreport.study.methods import own_learner

        with self._loaded(settings, offered["seed"]) as function:
            return own_learner.run(function, self.parameters, self.kind, env, settings, **offered)

    def timed_plan(self, model: Any, settings: dict[str, Any], **offered: Any) -> tuple[Any, float]:
        """A planner's solution, and the seconds that it took."""
        from rlreport.study.methods import own_planner

        with self._loaded(settings, offered["seed"]) as function:
            return own_planner.run(function, self.parameters, model, settings, **offered)

    @contextmanager
    def _loaded(self, settings: dict[str, Any], seed: int) -> Iterator[Callable[..., Any]]:
        """The function, with all randomness seeded and a hint added to two common errors.

        Its file is run anew each time, so that no run sees what another left in a global.
        """
        from rlreport.envs.simulator import ModelEnv

        try:
            with seeding.seeded(seed):
                yield usercode.current().algorithm(self.path)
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


def name_of(reference: str) -> str:
    """What results call a method: as the study file does, or for a dict by its own name."""
    return reference.rpartition(":")[2] if reference.startswith(CELLS) else reference


def load(
    reference: str, kind: Kind | None, renamed: dict[str, str], folder: Path, timeout: float
) -> Method:
    """The method that `file.py:function` refers to, with the study's `kind` and `parameters`."""
    fields, inputs = remembered(partial(_inspect, reference, kind, renamed), folder, timeout)
    made = CopiedMethod if "declared" in fields else PlainMethod
    return made(path=reference, inputs=inputs, **fields)


def _inspect(reference: str, kind: Kind | None, renamed: dict[str, str]) -> dict[str, Any]:
    """The fields of the method's record."""
    function: Any = usercode.current().algorithm(reference)
    short = Path(name_of(reference).replace("\\", "/")).name
    if hasattr(function, "box"):
        if kind not in (None, function.kind):
            raise InputError(f"kind is {kind!r}, but {short} is a {function.kind} learner")
        return {"described": (function.kind, function.label), "declared": settings_of(function)}
    kind = kind or "control"
    parameters = read_parameters(function, kind, renamed, _RESERVED)
    return {"described": (kind, short), "parameters": parameters}
