"""Random numbers that are the same in Python and in compiled code, and breaking ties with them.

The generator is Steele, Lea and Flood's SplitMix64, which scrambles a counter. Compiled code
scrambles one count at a time, and Python a block of them, in NumPy.
"""

from typing import Any

import numpy as np

from rlreport.mdp import Floats, Ints
from rlreport.support.jit.structs import Struct, as_index, compiled_form, helper

_STRIDE = np.uint64(0x9E3779B97F4A7C15)
_FIRST, _SECOND = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
_1, _27, _30, _31 = (np.uint64(places) for places in (1, 27, 30, 31))
_BLOCK = 512


class RandomStream(Struct):
    """A stream of random numbers from a 63-bit seed."""

    def __init__(self, seed: int) -> None:
        self.counter = np.uint64(seed)
        self.coming = int(many_bits(seed, 1)[0])  # Compiled code works one draw ahead.
        self.waiting: list[int] = []  # In Python: the rest of a block, with the next one last.


def next_bits(stream: RandomStream) -> int:
    """The next 63 random bits, which are enough for one `uniform` and one `below`."""
    if not stream.waiting:
        stream.waiting = many_bits(int(stream.counter), _BLOCK)[::-1].tolist()
        stream.counter = np.uint64((int(stream.counter) + _BLOCK * int(_STRIDE)) % 2**64)
    return stream.waiting.pop()


@compiled_form(next_bits)
def _next_bits(stream: RandomStream) -> Any:
    bits = stream.coming
    stream.counter += _STRIDE
    stream.coming = as_index(_scramble(stream.counter + _STRIDE))
    return bits


@helper
def uniform(bits: int) -> float:
    """A number in [0, 1), from the high 32 of these bits."""
    return (bits >> 31) * 2.0**-32


@helper
def below(bits: int, n: int) -> int:
    """A whole number from 0 to `n - 1`, from the low 31 of these bits."""
    return (bits & 0x7FFF_FFFF) * n >> 31


def many_bits(seed: int, count: int) -> Any:
    """The first `count` results of `next_bits` from this seed, as an array."""
    counters = np.arange(1, count + 1, dtype=np.uint64) * _STRIDE + np.uint64(seed)
    return _scramble(counters).view(np.int64)


@helper
def _scramble(bits: Any) -> Any:
    bits = (bits ^ bits >> _30) * _FIRST
    bits = (bits ^ bits >> _27) * _SECOND
    return (bits ^ bits >> _31) >> _1


@helper
def top_two(Q: Floats, S: int) -> tuple[float, float]:
    """The highest value in a row, and the next, which is the same if they tie."""
    top, second = Q[S, 0], -np.inf
    for a in range(1, Q.shape[1]):
        lower = Q[S, a] if Q[S, a] < top else top
        second = lower if lower > second else second
        top = Q[S, a] if Q[S, a] > top else top
    return top, second


@helper
def best_action(row: Any, choices: Ints, n_choices: int, S: int, bits: int) -> int:
    """The available action with the highest value in `row`. The random `bits` break a tie."""
    top, ties = row[choices[S, 0]], 1
    for k in range(1, n_choices):
        value = row[choices[S, k]]
        ties = 1 if value > top else ties + (value == top)
        top = value if value > top else top
    skip, chosen = below(bits, ties), choices[S, 0]
    for k in range(n_choices):
        tied = row[choices[S, k]] == top
        chosen = choices[S, k] if tied & (skip == 0) else chosen
        skip -= tied
    return as_index(chosen)
