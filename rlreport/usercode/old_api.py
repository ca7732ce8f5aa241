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


def step_results(uses: Uses) -> int:
    """How many results code takes from `step`: Gymnasium's 5, the old 4, or 3 with no `info`."""
    return max(uses.step_results & {3, 4, 5}, default=5)


class GymEnv(gymnasium.Env[Any, Any]):
    """An environment that draws nothing, and has `P`, `nS`, `nA`, `env` and `seed`, as in `gym`.

    Args:
        inner: A Gymnasium environment.
        results: How many results `step` returns. With fewer than 5 it has the one flag `done`,
            and `reset` returns only the observation.
    """

    def __init__(self, inner: gymnasium.Env[Any, Any], results: int = 5) -> None:
        self.inner, self._results, self.old_reset = inner, results, results < 5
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
        if self._results == 5:
            return result
        state, reward, terminated, truncated, info = result
        if truncated and not terminated:
            info = info | {"TimeLimit.truncated": True}
        return (state, reward, terminated or truncated, info)[: self._results]

    def seed(self, seed: int | None = None) -> None:
        """Do nothing: the run's own seed counts."""

    def render(self, *arguments: Any, **options: Any) -> Any:
        """Draw nothing."""
        return ""


def make(name: Any, results: int = 5, **options: Any) -> Any:
    """`gymnasium.make` with no window, and with its successor in place of a retired id."""
    if isinstance(name, str) and name not in gymnasium.registry:
        namespace, base, _ = registration.parse_env_id(name.rpartition(":")[2])
        if (version := registration.find_highest_version(namespace, base)) is not None:
            name = registration.get_env_id(namespace, base, version)
    options.pop("render_mode", None)
    is_halfway = options.pop("new_step_api", False)  # Gym 0.25 had the new step and the old reset.
    env = GymEnv(_gymnasium_make(name, **options), results)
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
