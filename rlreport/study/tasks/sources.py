"""Make the model or the Gymnasium environment that an `[envs]` table describes.

All of it runs inside `UserCode`, so paths are relative to the study's folder.
"""

import inspect
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import gymnasium

from rlreport import envs, usercode
from rlreport.envs.gym.making import known_options
from rlreport.envs.gym.spaces import check_api, layers
from rlreport.envs.tasks.lake import read_map
from rlreport.errors import InputError
from rlreport.mdp import MDP
from rlreport.study.tasks import model_files
from rlreport.study.tasks.environment import Environment
from rlreport.support import validation
from rlreport.support.files import read_text

NO_LIMIT = 2**62
"""The limit of a `TimeLimit` wrapper that the study has lifted."""


def names_users_code(reference: str) -> bool:
    """Whether text names a function or a module that is not part of rlreport."""
    home = reference.rpartition(":")[0].strip()
    return home.lower().endswith(".py") or home.partition(".")[0] not in ("", "rlreport")


def runs_users_code(env: Environment) -> bool:
    """Whether making this task runs anything but rlreport and Gymnasium."""
    return any(map(names_users_code, (env.id, env.function, env.model)))


def make(env: Environment) -> Any:
    """A new `MDP` or Gymnasium environment. A user's file is run afresh for it."""
    if env.id:
        if module := env.id.rpartition(":")[0]:
            usercode.current().module(module)
        limit = None if env.max_steps == "own" else env.max_steps
        return _wrapped(envs.make(env.id, **env.options | {"max_steps": limit}), env)
    if env.task:
        function = envs.TASKS[validation.choice("task", env.task, envs.TASKS)]
        return function(**_checked(env.options, function, env.task))
    if env.function:
        return _wrapped(called(env.function, env.options), env)
    if env.arrays:
        return model_files.read_arrays(Path(env.arrays), env.terminal_reward, env.axes)
    if env.table:
        return model_files.read_outcomes(Path(env.table), env.goal, env.terminal)
    return lake(env)


def describe(env: Environment, made: Any) -> str:
    """Where the model or the environment that `make` gave comes from, in words."""
    shown = env.options | env.given("bins", "action_mask", "reset_options")
    listed = ", ".join(f"{name} = {_brief(value)}" for name, value in shown.items())
    given = f" with {listed}" if listed else ""
    if env.id:
        spec = made.unwrapped.spec
        return f"Gymnasium's {spec.id if spec else env.id}{given}"
    if env.task:
        return f"rlreport's task {validation.choice('task', env.task, envs.TASKS)}{given}"
    if env.function:
        return f"the function {Path(env.function).name}{given}"
    if env.arrays:
        return f"the arrays in {Path(env.arrays).name}"
    if env.table:
        return f"the table in {Path(env.table).name}"
    _, height, width = made.layout.cells.shape
    origin = ""
    if env.map_seed == "run":
        origin = f" drawn anew for each run from its seed ({env.frozen:.0%} frozen)"
    elif env.size:
        origin = f" drawn at random (seed {env.map_seed}, {env.frozen:.0%} frozen)"
    goal, hole, step = env.rewards
    kind = "slippery lake" if env.slippery else "lake"
    fall = "ends the episode" if env.holes == "end" else "sends the agent back to the start"
    return (
        f"a {kind} of {height}×{width} cells{origin}, which pays {goal:g} for the goal, "
        f"{hole:g} for a hole and {step:g} for any other step, and where a hole {fall}"
    )


def _brief(value: Any) -> str:
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return text if len(text) <= 40 else "..."


def called(reference: str, options: dict[str, Any]) -> Any:
    """The model or the environment that a function returns. A bare table becomes a model."""
    function = usercode.current().function(reference)
    with usercode.explained():
        made = function(**_checked(options, function, reference))
    if isinstance(made, MDP | gymnasium.Env):
        return made
    if hasattr(made, "step") and hasattr(made, "reset"):
        check_api(made)
    if not isinstance(made, Mapping | list):
        raise InputError(
            f"{reference} must return an MDP, a Gymnasium environment or a table "
            f"P[state][action], not {type(made).__name__}"
        )
    return MDP.from_table(made)


def _checked(options: dict[str, Any], function: Callable[..., Any], name: str) -> dict[str, Any]:
    """The options, if they are ones that the function takes and it lacks none."""
    options = known_options(function, options)
    try:
        inspect.signature(function).bind(**options)
    except TypeError as error:
        raise InputError(f"the options do not suit {name}: {error}") from None
    return options


def _wrapped(made: Any, env: Environment) -> Any:
    """The Gymnasium environment, with the wrappers that the keys ask for. A model takes none."""
    if isinstance(made, MDP):
        if asked := env.given("reset_options", "action_mask", "model"):
            raise InputError(f"{min(asked)} needs a Gymnasium environment, but this is a model")
        return made
    check_api(made)
    if env.max_steps != "own":
        made = _without_registered_limit(made, env.max_steps)
    if env.reset_options is not None:
        made = envs.with_reset_options(made, env.reset_options)
    if env.action_mask is not None:
        made = envs.with_action_mask(made, env.action_mask)
    if env.bins is not None:
        made = envs.discretise(made, env.bins, env.low, env.high)
    return made


def _without_registered_limit(env: Any, max_steps: int | None) -> Any:
    """The limit that `gymnasium.make` adds is only a default, so the study's takes its place."""
    spec = env.unwrapped.spec
    registered = gymnasium.registry.get(spec.id) if spec else None
    for layer in layers(env):
        if not (registered and isinstance(layer, gymnasium.wrappers.TimeLimit)):
            continue
        if layer._max_episode_steps == registered.max_episode_steps:
            layer._max_episode_steps = max_steps or NO_LIMIT
    return env


def lake(env: Environment) -> MDP:
    """The lake that the keys describe."""
    if env.size:
        rows = envs.random_map(env.size, env.frozen, int(env.map_seed))
    elif env.map is not None:
        rows = read_map(env.map)
    else:
        path = Path(env.map_file)
        if path.is_file() and path.stat().st_size > 4 * validation.MAX_STATES:
            raise InputError(
                f"{path} is too large for the limit of {validation.MAX_STATES:,} states"
            )
        text = read_text(path)
        try:
            rows = read_map(text)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
    return envs.frozen_lake(rows, env.slippery, env.rewards, env.holes)
