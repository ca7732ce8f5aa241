"""Make the model or the Gymnasium environment that an `[envs]` table describes.

All of it runs inside `UserCode`, so paths are relative to the study's folder.
"""

import inspect
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from rlreport import envs, usercode
from rlreport.envs.gym.spaces import check_api, layers
from rlreport.envs.tasks.maps import read_map
from rlreport.errors import InputError
from rlreport.mdp import MDP
from rlreport.support import validation
from rlreport.support.files import read_text

MAX_FILE_BYTES = 2_000_000_000
"""The most that a map file or the arrays in an `.npz` may hold, unpacked."""

NO_LIMIT = 2**62
"""The limit of a `TimeLimit` wrapper that the study has lifted."""

_LAKE = {"slippery": False, "rewards": [100.0, -10.0, -1.0], "holes": "end"}
_RANDOM_MAP = {"frozen": 0.8, "map_seed": 0}
_SAMPLING = {"model_steps": 200_000, "model_seed": 0}

DEFAULTS: dict[str, Any] = (
    _LAKE | _RANDOM_MAP | _SAMPLING | {"endless": False, "evaluation_episodes": 30}
)


def names_users_code(reference: str) -> bool:
    """Whether text names a function or a module that is not part of rlreport."""
    home = reference.rpartition(":")[0].strip()
    return home.lower().endswith(".py") or home.partition(".")[0] not in ("", "rlreport")


def runs_users_code(keys: dict[str, Any]) -> bool:
    """Whether making this task runs anything but rlreport and Gymnasium."""
    return any(names_users_code(keys.get(key, "")) for key in ("id", "function", "model"))


def make(keys: dict[str, Any]) -> Any:
    """A new `MDP` or Gymnasium environment. A user's file is run afresh for it."""
    options = keys.get("options", {})
    if "id" in keys:
        if module := keys["id"].rpartition(":")[0]:
            usercode.current().module(module)
        return _wrapped(
            envs.make(keys["id"], **options | {"max_steps": keys.get("max_steps")}), keys
        )
    if "task" in keys:
        function = envs.TASKS[validation.choice("task", keys["task"], envs.TASKS)]
        return _wrapped(function(**_checked(options, function, keys["task"])), keys)
    if "function" in keys:
        return _wrapped(called(keys["function"], options), keys)
    if "arrays" in keys:
        return _from_npz(Path(keys["arrays"]), keys)
    return lake(keys)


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
    signature = inspect.signature(function)
    known = signature.parameters
    if known and all(p.kind is not p.VAR_KEYWORD for p in known.values()):
        options = {
            key if key in known else validation.choice("option", key, known): value
            for key, value in options.items()
        }
    try:
        signature.bind(**options)
    except TypeError as error:
        raise InputError(f"the options do not suit {name}: {error}") from None
    return options


def _wrapped(env: Any, keys: dict[str, Any]) -> Any:
    """The environment, with the wrappers that its keys ask for."""
    if isinstance(env, MDP):
        if asked := [key for key in ("reset_options", "action_mask", "model") if key in keys]:
            raise InputError(f"{asked[0]} needs a Gymnasium environment, but this is a model")
        return env
    check_api(env)
    if "max_steps" in keys:
        env = _without_registered_limit(env, keys["max_steps"])
    if "reset_options" in keys:
        env = envs.with_reset_options(env, keys["reset_options"])
    if "action_mask" in keys:
        env = envs.with_action_mask(env, keys["action_mask"])
    if "bins" in keys:
        env = envs.discretise(env, keys["bins"], keys.get("low"), keys.get("high"))
    return env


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


def lake(keys: dict[str, Any]) -> MDP:
    """The lake that the keys describe."""
    if "size" in keys:
        rows = envs.random_map(keys["size"], keys["frozen"], keys["map_seed"])
    elif "map" in keys:
        rows = read_map(keys["map"])
    else:
        path = Path(keys["map_file"])
        if path.is_file() and path.stat().st_size > 4 * validation.MAX_STATES:
            raise InputError(
                f"{path} is too large for the limit of {validation.MAX_STATES:,} states"
            )
        text = read_text(path)
        try:
            rows = read_map(text)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
    return envs.frozen_lake(rows, **{key: keys[key] for key in _LAKE})


def _from_npz(path: Path, keys: dict[str, Any]) -> MDP:
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        if size > MAX_FILE_BYTES:
            raise InputError(f"{size:,} bytes of arrays is past the limit of {MAX_FILE_BYTES:,}")
        with np.load(path) as stored:
            known = ("P", "R", "start", "terminal")
            arrays = {validation.choice("array", name, known): stored[name] for name in stored}
        if missing := {"P", "R"} - arrays.keys():
            raise InputError(f"the array {min(missing)} is missing")
        return MDP.from_arrays(
            **arrays, **{k: keys[k] for k in ("axes", "terminal_reward") if k in keys}
        )
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path} must hold dense arrays saved by numpy.savez(file, P=P, R=R): {error}"
        ) from None
