"""Borrow an environment: run it with randomness that we control, then put it back as it was."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from typing import Any

import numpy as np

from rlreport.envs.gym.known import PASSIVE_WRAPPERS
from rlreport.envs.gym.spaces import layers
from rlreport.support.seeding import seeded_globals

LOWEST, HIGHEST = 1e-12, 1 - 1e-6
"""The extreme uniform draws. Probabilities kept as float32 may sum to a little under 1."""


class RiggedGenerator(np.random.Generator):
    """A generator whose single draws can be chosen.

    Attributes:
        extreme_share: The share of draws that are extreme, which makes rare events common.
        fixed: If set, the value of every uniform draw.
        draws: How many uniform draws have been made.
    """

    def __init__(self, bits: Any = None) -> None:
        super().__init__(bits or np.random.PCG64(0))
        self.extreme_share = 0.0
        self.fixed: float | None = None
        self.draws = 0

    def random(self, size: Any = None, *args: Any, **kwargs: Any) -> Any:
        self.draws += 1 if size is None else int(np.prod(size))
        if (value := self.fixed or self._extreme()) is None:
            return super().random(size, *args, **kwargs)
        return value if size is None else np.full(size, value)

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
        if np.ndim(low) or np.ndim(high):
            return super().uniform(low, high, size)
        return low + (high - low) * self.random(size)

    def integers(self, *args: Any, **kwargs: Any) -> Any:
        if not (value := self._extreme()) or kwargs or len(args) > 2 or any(map(np.ndim, args)):
            return super().integers(*args, **kwargs)
        return np.int64(range(*args)[0 if value == LOWEST else -1])

    def _extreme(self) -> float | None:
        if self.extreme_share and (draw := super().random()) < self.extreme_share:
            return LOWEST if draw < self.extreme_share / 2 else HIGHEST
        return None


@contextmanager
def borrowed(env: Any, seed: int = 0) -> Iterator[RiggedGenerator]:
    """Seed and reset `env`, yield the generator that it draws from, and then undo everything.

    The objects stay and their contents are swapped for copies. A copy of the environment would
    not do: a patched `step` still refers to the original, and `EzPickle` forgets edits.
    """
    stack = list(layers(env))
    contents = [dict(vars(layer)) for layer in stack]
    memo = {id(layer): layer for layer in stack}
    try:
        for layer, content in zip(stack, contents, strict=True):
            vars(layer).update({name: _copy(value, memo) for name, value in content.items()})
        vars(env.unwrapped)["render_mode"] = None
        for layer in reversed(stack):
            layer.action_space.seed(seed)
            layer.observation_space.seed(seed)
            # These are bypassed, so that none opens a window or saves a film.
            if type(layer) in PASSIVE_WRAPPERS and not vars(layer).keys() & {"step", "reset"}:
                layer.step, layer.reset = layer.env.step, layer.env.reset
        with seeded_globals(seed):
            env.reset(seed=seed)
            env.unwrapped.np_random = rng = RiggedGenerator(np.random.PCG64(seed))
            for layer in stack:
                for name, value in vars(layer).items():
                    if isinstance(value, np.random.Generator):
                        vars(layer)[name] = rng
            yield rng
    finally:
        for layer, content in zip(stack, contents, strict=True):
            vars(layer).clear()
            vars(layer).update(content)


def _copy(value: Any, memo: dict[int, Any]) -> Any:
    try:
        return deepcopy(value, memo)
    except TypeError:  # An open file, a lock or a window cannot be copied.
        return value
