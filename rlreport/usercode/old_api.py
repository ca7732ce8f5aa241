"""Let code that was written for the old `gym` package run on Gymnasium."""

import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import gymnasium
from gymnasium.envs import registration

from rlreport.usercode.bytecode import Uses
from rlreport.usercode.names import role

_gymnasium_make = gymnasium.make
_SUBMODULES = ("core", "envs", "envs.registration", "envs.toy_text", "spaces", "utils", "wrappers")


def is_old(uses: Uses) -> bool:
    """Whether code unpacks the four results of the old `step`, and never Gymnasium's five."""
    return 4 in uses.step_results and 5 not in uses.step_results


class GymEnv(gymnasium.Env[Any, Any]):
    """An environment that draws nothing, and has `P`, `nS`, `nA`, `env` and `seed`, as in `gym`.

    Args:
        inner: A Gymnasium environment.
        old: Whether `step` returns one flag, `done`, and `reset` only the observation.
    """

    def __init__(self, inner: gymnasium.Env[Any, Any], old: bool) -> None:
        self.inner, self.old_step, self.old_reset = inner, old, old
        self.observation_space, self.action_space = inner.observation_space, inner.action_space
        self.spec, self.metadata = inner.spec, inner.metadata
        self.env = self  # Old code writes `gym.make(...).env`, and steps that.

    def __getattr__(self, name: str) -> Any:
        if name == "inner" or name.startswith("__"):
            raise AttributeError(name)
        if (what := role(name)) in ("n_states", "n_actions"):
            space: Any = self.observation_space if what == "n_states" else self.action_space
            return int(space.n)
        return getattr(self.inner if hasattr(self.inner, name) else self.inner.unwrapped, name)

    def __setattr__(self, name: str, value: Any) -> None:
        # `env.s = 3` moves the agent in Gymnasium's small tasks.
        object.__setattr__(self.inner.unwrapped if name == "s" else self, name, value)

    @property
    def unwrapped(self) -> Any:
        """The environment without its wrappers, unless that would lose the old API."""
        return self if self.old_reset else self.inner.unwrapped

    def reset(self, **options: Any) -> Any:
        """Start an episode."""
        result = self.inner.reset(**options)
        return result[0] if self.old_reset else result

    def step(self, action: Any) -> Any:
        """Take an action."""
        result = self.inner.step(action)
        if not self.old_step:
            return result
        state, reward, terminated, truncated, info = result
        if truncated and not terminated:
            info = info | {"TimeLimit.truncated": True}
        return state, reward, terminated or truncated, info

    def seed(self, seed: int | None = None) -> None:
        """Do nothing: the run's own seed counts."""

    def render(self, *arguments: Any, **options: Any) -> Any:
        """Draw nothing."""
        return ""


def make(name: Any, old: bool = False, **options: Any) -> Any:
    """`gymnasium.make` with no window, and with its successor in place of a retired id."""
    if isinstance(name, str) and name not in gymnasium.registry:
        namespace, base, _ = registration.parse_env_id(name.rpartition(":")[2])
        if (version := registration.find_highest_version(namespace, base)) is not None:
            name = registration.get_env_id(namespace, base, version)
    options.pop("render_mode", None)
    is_halfway = options.pop("new_step_api", False)  # Gym 0.25 had the new step and the old reset.
    env = GymEnv(_gymnasium_make(name, **options), old)
    if not inspect.signature(env.inner.unwrapped.reset).parameters:
        return env.inner.unwrapped  # It has the old API itself, which no wrapper accepts.
    env.old_reset |= is_halfway
    for attribute, space in ("nS", env.observation_space), ("nA", env.action_space):
        if isinstance(space, gymnasium.spaces.Discrete):
            vars(env.inner.unwrapped).setdefault(attribute, int(space.n))
    return env


@contextmanager
def making(answer: Callable[..., Any]) -> Iterator[None]:
    """Inside this block `import gym` gives Gymnasium, and `answer` stands in for its `make`."""
    aliases = {f"gym.{name}": import_module(f"gymnasium.{name}") for name in _SUBMODULES}
    aliases["gym"] = gymnasium
    hidden = {name: sys.modules[name] for name in aliases if name in sys.modules}
    usual = gymnasium.make
    sys.modules.update(aliases)
    gymnasium.make = answer
    vars(gymnasium.wrappers).setdefault("Monitor", lambda env, *_, **__: env)  # It made videos.
    try:
        yield
    finally:
        gymnasium.make = usual
        for name in aliases:
            sys.modules.pop(name, None)
        sys.modules.update(hidden)
