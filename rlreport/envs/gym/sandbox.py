"""Borrow an environment: run it with randomness that we control, then put it back as it was."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from typing import Any

import numpy as np

from rlreport.envs.gym.known import PASSIVE_WRAPPERS
from rlreport.envs.gym.spaces import layers
from rlreport.support.seeding import seeded_globals


@contextmanager
def borrowed(env: Any, seed: int = 0) -> Iterator[np.random.Generator]:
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
            env.unwrapped.np_random = rng = np.random.default_rng(seed)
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
