"""See whether a user's code draws random numbers, and whether they change what it does.

A rare event hides from any number of ordinary tries. So the generators are given states from which
their next draws are extreme, which makes rare events common.
"""

import gc
import pickle
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import compress, count
from typing import Any

import numpy as np

from rlreport.support.seeding import entropy_from

_EXTREMES = (2**20, 2**37 + 1, 0xFFFFEF39_FFFFEF39)
"""64 bits that make a low uniform number, a low whole number, and a high one of either kind.

No uniform number is 0 or above 0.999999: probabilities kept as float32 may sum to under 1.
"""

_PCG_MULTIPLIER = 0x2360ED051FC65DA44385DF649FCCF645
_LEAST_TRIES, _LEAST_TRIES_EACH = 500, 20
_MOST_COMPARED = 20


class Draws:
    """Every generator that exists now, and what has been drawn since.

    Attributes:
        unseeded: How often the code has asked the system for randomness, inside `watching`.
    """

    def __init__(self) -> None:
        kinds = {random.Random, *random.Random.__subclasses__()} - {random.SystemRandom}
        kinds.update(np.random.BitGenerator.__subclasses__())
        self._rng = random.Random(0)
        objects = gc.get_objects()
        found = compress(objects, map(kinds.__contains__, map(type, objects)))
        self._states = {each: _state(each) for each in found if each is not self._rng}
        self.unseeded = 0

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Count the uses of the system's randomness, and give new generators seeds that repeat."""
        seeds, urandom = count(), vars(random)["_urandom"]

        def counted(source: Callable[[int], Any]) -> Callable[[int], Any]:
            def draw(size: int) -> Any:
                self.unseeded += 1
                return source(size)

            return draw

        vars(random)["_urandom"] = counted(urandom)  # `SystemRandom` and `secrets` call this.
        try:
            with entropy_from(counted(lambda bits: next(seeds))):
                yield
        finally:
            vars(random)["_urandom"] = urandom

    def used(self) -> list[Any]:
        """The generators that have been drawn from."""
        return [each for each, state in self._states.items() if _state(each) != state]

    def make_extreme(self, generators: Iterable[Any]) -> bool:
        """Make some of each generator's next few draws extreme. False if that cannot be done."""
        choose = self._rng.choice
        draws = [choose((*_EXTREMES, self._rng.getrandbits(64))) for _ in range(2)]
        skipped = choose((0, 0, 0, 1, 2, 3))
        return all(set_draws(each, skipped, draws, self._rng) for each in generators)

    def undo(self) -> None:
        """Put every generator back as it was."""
        for each in self.used():
            state = pickle.loads(self._states[each])
            if isinstance(each, random.Random):
                each.setstate(state)
            else:
                each.state = state


def first_by_chance(
    ask: Callable[[Any], Any], questions: Sequence[Any], draws: Draws
) -> int | None:
    """The place of a question whose answer is left to chance, or `None` if there is none.

    Args:
        ask: The user's function. It has answered every question once since `draws` was made.
        questions: What it takes.
        draws: Tells whether it drew anything. If not, only a sample is asked again.
    """
    used = draws.used()
    step = 1 if used or draws.unseeded else 1 + len(questions) // _MOST_COMPARED
    tries = max(_LEAST_TRIES_EACH, _LEAST_TRIES // max(len(questions), 1))
    again = Draws() if used else draws
    try:
        with again.watching():
            for place in range(0, len(questions), step):
                before, again.unseeded = list(map(_state, used)), 0
                first = ask(questions[place])
                drew = list(compress(used, map(bytes.__ne__, before, map(_state, used))))
                for _ in range(tries if drew else 1 + _MOST_COMPARED // len(questions)):
                    if again.unseeded or not again.make_extreme(drew):
                        return place
                    if _differ(ask(questions[place]), first):
                        return place
    finally:
        again.undo()
    return None


def set_draws(generator: Any, skipped: int, draws: Sequence[int], rng: random.Random) -> bool:
    """Give a generator a state from which, after `skipped` draws, it makes these two of 64 bits.

    Returns False for any kind but the two that Python and NumPy use by default.
    """
    if isinstance(generator, np.random.PCG64):
        # Its output is the two halves of its state, XORed, then rotated by the top 6 bits.
        highs = rng.getrandbits(58), rng.getrandbits(58)
        first, second = (high << 64 | high ^ draw for high, draw in zip(highs, draws, strict=True))
        state: Any = {"state": first, "inc": (second - first * _PCG_MULTIPLIER) % 2**128 | 1}
        generator.state = {**generator.state, "state": state, "has_uint32": 0}
        generator.advance(-1 - skipped)
        return True
    # A Mersenne Twister outputs its 624 words in turn, each after a fixed scrambling.
    words = np.frombuffer(rng.randbytes(4 * 624), np.uint32).copy()
    halves = [_unscrambled(half) for draw in draws for half in divmod(draw, 2**32)]
    words[2 * skipped : 2 * skipped + 4] = halves
    if isinstance(generator, np.random.MT19937):
        generator.state = generator.state | {"state": {"key": words, "pos": 0}}
    elif isinstance(generator, random.Random) and not isinstance(generator, random.SystemRandom):
        generator.setstate((3, (*words.tolist(), 0), None))
    else:
        return False
    return True


def _unscrambled(output: int) -> int:
    """The Mersenne Twister's word that gives this output."""
    word = output ^ output >> 18
    word = wanted = word ^ word << 15 & 0xEFC60000
    for _ in range(4):
        word = wanted ^ word << 7 & 0x9D2C5680
    return word ^ word >> 11 ^ word >> 22


def _state(generator: Any) -> bytes:
    is_pythons = isinstance(generator, random.Random)
    return pickle.dumps(generator.getstate() if is_pythons else generator.state)


def _differ(first: Any, second: Any) -> bool:
    """Whether two answers differ. NaN is not equal to itself, but it prints the same."""
    if isinstance(first, np.ndarray) or isinstance(second, np.ndarray):
        return _differ(np.ravel(first).tolist(), np.ravel(second).tolist())
    return bool(first != second) and repr(first) != repr(second)
