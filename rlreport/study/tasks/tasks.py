"""The tasks of a study: each is an environment with one value for each of its options."""

import re
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from rlreport.errors import InputError
from rlreport.learning import DEFAULT_MAX_STEPS
from rlreport.mdp import MDP
from rlreport.study.built import remembered
from rlreport.study.tasks import env_keys, examining, sources
from rlreport.study.tasks.examining import Facts
from rlreport.support.files import digest
from rlreport.usercode import Inputs, isolation

_PLAIN_WORDS = re.compile(r"(?!(inf|nan|None)$)([^\W\d]|\d+x\d)[\w ./-]*")
_ONLY_DESCRIBE = ("title", "published", "timeout", "evaluation_episodes")
_SLOW_TO_EXAMINE = {"function", "task", "model", "bins", "action_mask", "reset_options"}
_SHARED_MAP_STATES = 64 * 64


@dataclass(frozen=True, eq=False)
class LiveTask:
    """A task ready to run, on its `model` or else through a Gymnasium environment.

    Attributes:
        about: The fields of its stored `Task` that are known before it is solved.
        keys: The environment's keys, with one value each.
        model: The exact model, if there is one. For a task that `varies`, that of seed 0.
        approximate_model: What planners are given when there is no exact model. It may have
            more states than the environment, such as one for the end of an episode.
        max_steps: The step limit of episodes and scores.
        evaluation_episodes: The episodes behind each estimated score, or 0 with a model.
        key: A hash of all that its runs are known to depend on.
        folder: The study's folder.
        inputs: The user's files that are needed to make the environment.
        timeout: The seconds that the user's code may take with no sign of progress.
    """

    about: dict[str, Any]
    keys: dict[str, Any]
    model: MDP | None
    approximate_model: MDP | None
    max_steps: int | None
    evaluation_episodes: int
    key: str
    folder: Path
    inputs: Inputs
    timeout: float

    @property
    def varies(self) -> bool:
        """Whether each run draws its own map."""
        return bool(self.about["map_for_each_run"])

    def model_for(self, seed: int) -> MDP | None:
        """The exact model of the run with this seed."""
        if not self.varies:
            return self.model
        draw = _shared_lake if self.about["n_states"] <= _SHARED_MAP_STATES else _lake
        return draw(self, seed)

    def env(self, seed: int) -> Any:
        """The run's model, or else a new environment, which needs `UserCode` around it."""
        return self.model_for(seed) or examining.new_environment(self.keys, seed)


def _lake(task: LiveTask, seed: int) -> MDP:
    return examining.adjusted(sources.lake(task.keys | {"map_seed": seed}), task.keys)


_shared_lake = lru_cache(maxsize=256)(_lake)
"""The cells of a sweep have the same seeds, so they share their maps."""


def swept_options(env: dict[str, Any], settings: dict[str, Any]) -> dict[str, Any]:
    """The `env.NAME` settings of a cell, but for those that only repeat the environment's own."""
    own = {key: [value] for key, value in env.get("options", {}).items()}
    for key in env_keys.ENV_AXES:
        if env_keys.suits(key, env):
            own[key] = env.get(key, [sources.DEFAULTS[key]] if key in sources.DEFAULTS else [])
    if False in own["endless"]:
        own["endless"] = [False]
    options = {k.removeprefix("env."): v for k, v in settings.items() if k.startswith("env.")}
    return {
        key: value for key, value in sorted(options.items()) if not _is_only(own.get(key), value)
    }


def describe_options(options: dict[str, Any]) -> str:
    """Such as ` (size 16, slippery)`, or nothing."""
    words = [_describe_option(key, value) for key, value in options.items()]
    return f" ({', '.join(words)})" if words else ""


def _is_only(values: list[Any] | None, value: Any) -> bool:
    """Whether a list holds just this value. To Python `true` equals 1, but not to a study."""
    return values == [value] and isinstance(values[0], bool) == isinstance(value, bool)


def _describe_option(key: str, value: Any) -> str:
    """Text that could be taken for a value of another type is quoted."""
    if isinstance(value, bool):
        return key if value else f"not {key}"
    if isinstance(value, str) and not _PLAIN_WORDS.fullmatch(value):
        return f'{key} "{value}"'
    return f"{key} {value}"


def task_keys(env: dict[str, Any], options: dict[str, Any]) -> dict[str, Any]:
    """The environment's keys with one value each."""
    keys = sources.DEFAULTS | {k: v[0] if k in env_keys.ENV_AXES else v for k, v in env.items()}
    keys["endless"] = env.get("endless") == [True]
    for key, value in options.items():
        if key in env_keys.ENV_AXES and env_keys.suits(key, env):
            keys[key] = value
        else:
            keys["options"] = keys.get("options", {}) | {key: value}
    return keys


def build(name: str, env: dict[str, Any], options: dict[str, Any], folder: Path) -> LiveTask:
    """Build the task, on a model wherever one is true to the environment."""
    keys = task_keys(env, options)
    for key in sorted((env.keys() | options.keys()) & {"model_steps", "model_seed"}):
        if keys.get("model", "sampled") != "sampled":
            raise InputError(f'{key} goes only with model = "sampled"')
    timeout = keys.get("timeout", isolation.TIMEOUT)
    deciding = {key: value for key, value in keys.items() if key not in _ONLY_DESCRIBE}
    facts, inputs = _examined(deciding, folder, timeout)
    max_steps, limit_from = _step_limit(keys, facts)
    about = {
        "name": name + describe_options(options),
        "env": name,
        "title": keys.get("title", name) + describe_options(options),
        "source": facts.source,
        "options": options,
        "n_states": facts.n_states,
        "n_actions": facts.n_actions,
        "max_steps": max_steps,
        "limit_from": limit_from,
        "limit_is_success": facts.limit_is_success,
        "no_model": facts.no_model,
        "planned_on": facts.planned_on,
        "map_for_each_run": keys["map_seed"] == "run",
        "published": keys.get("published", ""),
    }
    if facts.model and not about["map_for_each_run"]:
        content, inputs = facts.model.digest, {}
    else:
        content = digest(repr(sorted(deciding.items())), inputs, facts.behaviour)
    episodes = keys["evaluation_episodes"] if facts.no_model else 0
    return LiveTask(
        about=about,
        keys=deciding,
        model=facts.model,
        approximate_model=facts.approximate_model,
        max_steps=max_steps,
        evaluation_episodes=episodes,
        key=digest(content, max_steps, episodes),
        folder=folder.resolve(),
        inputs=inputs,
        timeout=timeout,
    )


def _examined(keys: dict[str, Any], folder: Path, timeout: float) -> tuple[Facts, Inputs]:
    """What can take seconds is done once, and again only when the code behind it changes."""
    job = partial(examining.examine, keys)
    if keys.keys() & _SLOW_TO_EXAMINE or sources.runs_users_code(keys):
        return remembered(job, folder, timeout, isolated=sources.runs_users_code(keys))
    return isolation.call_here(job, folder)


def _step_limit(keys: dict[str, Any], facts: Facts) -> tuple[int | None, str]:
    """The limit and who set it. No study can lengthen episodes that the environment cuts."""
    if "max_steps" not in keys:
        own = facts.model.max_steps if facts.model else facts.cut_at
        return (own, "environment") if own else (DEFAULT_MAX_STEPS, "default")
    if facts.cut_at and facts.cut_at < (keys["max_steps"] or sources.NO_LIMIT):
        return facts.cut_at, "environment"
    return keys["max_steps"], "study"
