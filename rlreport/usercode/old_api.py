"""Let code that was written for the old `gym` package run on Gymnasium."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import gymnasium
from gymnasium.envs import registration

from rlreport.usercode.bytecode import Uses

_gymnasium_make = gymnasium.make
_SUBMODULES = ("core", "envs", "envs.registration", "envs.toy_text", "spaces", "utils", "wrappers")


def is_old(uses: Uses) -> bool:
    """Whether code unpacks the four results of the old `step`, and never Gymnasium's five."""
    return 4 in uses.step_results and 5 not in uses.step_results


class GymEnv(gymnasium.Wrapper[Any, Any, Any, Any]):
    """An environment that draws nothing, and has `P`, `nS`, `nA` and `seed`, as in `gym`.

    Args:
        env: A Gymnasium environment.
        old: Whether `reset` returns only the observation, and `step` one flag, `done`.
    """

    def __init__(self, env: gymnasium.Env[Any, Any], old: bool) -> None:
        super().__init__(env)
        self.old = old

    def __getattr__(self, name: str) -> Any:
        if name in ("nS", "nA"):
            space: Any = self.observation_space if name == "nS" else self.action_space
            return int(space.n)
        if name == "env" or name.startswith("__"):
            raise AttributeError(name)
        return getattr(self.env if hasattr(self.env, name) else self.unwrapped, name)

    def reset(self, **options: Any) -> Any:
        """Start an episode."""
        result = self.env.reset(**options)
        return result[0] if self.old else result

    def step(self, action: Any) -> Any:
        """Take an action."""
        result = self.env.step(action)
        if not self.old:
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

    def close(self) -> None:
        """Leave the environment open, since it may be handed out again."""


def make(name: Any, old: bool = False, **options: Any) -> GymEnv:
    """`gymnasium.make` with no window, and with its successor in place of a retired id."""
    if isinstance(name, str) and name not in gymnasium.registry:
        namespace, base, _ = registration.parse_env_id(name.rpartition(":")[2])
        if (version := registration.find_highest_version(namespace, base)) is not None:
            name = registration.get_env_id(namespace, base, version)
    for option in ("render_mode", "new_step_api"):
        options.pop(option, None)
    env = GymEnv(_gymnasium_make(name, **options), old)
    for attribute, space in ("nS", env.observation_space), ("nA", env.action_space):
        if isinstance(space, gymnasium.spaces.Discrete):
            vars(env.unwrapped).setdefault(attribute, int(space.n))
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
    try:
        yield
    finally:
        gymnasium.make = usual
        for name in aliases:
            sys.modules.pop(name, None)
        sys.modules.update(hidden)
