"""Random numbers that are the same in Python and in compiled code.

The generator is Steele, Lea and Flood's SplitMix64, which scrambles a counter. Compiled code
scrambles one count at a time, and Python a block of them, in NumPy.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from rlreport.support.jit.structs import Struct, compiled_form, helper

_STRIDE = np.uint64(0x9E3779B97F4A7C15)
_FIRST, _SECOND = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
_1, _27, _30, _31 = (np.uint64(places) for places in (1, 27, 30, 31))
_BLOCK = 512


class Dice(Struct):
    """A stream of random numbers from a 63-bit seed."""

    def __init__(self, seed: int) -> None:
        self.counter = np.uint64(seed)
        self.stream = _stream(seed)


def roll(dice: Dice) -> int:
    """The next 63 random bits, which are enough for one `uniform` and one `below`."""
    return next(dice.stream)


@compiled_form(roll)
def _roll(dice: Dice) -> Any:
    dice.counter += _STRIDE
    return np.int64(_scramble(dice.counter))


@helper
def uniform(bits: int) -> float:
    """A number in [0, 1), from the high bits of a roll."""
    return (bits >> 31) * 2.0**-32


@helper
def below(bits: int, n: int) -> int:
    """A whole number from 0 to `n - 1`, from the low bits of a roll."""
    return (bits & 0x7FFF_FFFF) * n >> 31


def rolls(seed: int, count: int, after: int = 0) -> Any:
    """The rolls of `Dice(seed)` that follow the first `after`, as an array."""
    counters = np.arange(after + 1, after + count + 1, dtype=np.uint64) * _STRIDE + np.uint64(seed)
    return _scramble(counters).view(np.int64)


@helper
def _scramble(bits: Any) -> Any:
    bits = (bits ^ bits >> _30) * _FIRST
    bits = (bits ^ bits >> _27) * _SECOND
    return (bits ^ bits >> _31) >> _1


def _stream(seed: int) -> Iterator[int]:
    for after in range(0, 2**62, _BLOCK):
        yield from rolls(seed, _BLOCK, after).tolist()
