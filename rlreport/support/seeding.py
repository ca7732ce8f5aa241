"""Seed the sources of randomness that a user's code reaches for by itself."""

import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.random import bit_generator


def seed_globals(seed: int) -> None:
    """Seed Python's and NumPy's global generators."""
    random.seed(seed)
    np.random.seed(seed % 2**32)  # noqa: NPY002


@contextmanager
def seeded_globals(seed: int) -> Iterator[None]:
    """Seed the global generators, and put them back as they were afterwards."""
    python_state, numpy_state = random.getstate(), np.random.get_state()  # noqa: NPY002
    seed_globals(seed)
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed the global generators, and every generator that is made with no seed of its own.

    So `np.random.default_rng()`, `random.Random()` and a Gymnasium space's `sample` all repeat.
    """
    with seeded_globals(seed), entropy_from(random.Random(f"entropy {seed}").getrandbits):
        yield


@contextmanager
def entropy_from(draw_bits: Callable[[int], int]) -> Iterator[None]:
    """Give every generator that is made with no seed `draw_bits(128)` as its seed."""
    # NumPy takes its entropy from `randbits`, and `random.Random` from `seed(None)`.
    numpy_source, python_seed = vars(bit_generator)["randbits"], random.Random.seed

    def seed(self: random.Random, a: Any = None, version: int = 2) -> None:
        python_seed(self, draw_bits(128) if a is None else a, version)

    vars(bit_generator)["randbits"] = draw_bits
    random.Random.seed = seed  # type: ignore[method-assign]
    try:
        yield
    finally:
        vars(bit_generator)["randbits"] = numpy_source
        random.Random.seed = python_seed  # type: ignore[method-assign]
