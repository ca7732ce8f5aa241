"""Find the start distribution of an environment that does not state one."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from rlreport.envs.gym.sandbox import HIGHEST, LOWEST, RiggedGenerator
from rlreport.mdp import Floats


def find_start(reset: Callable[[], int], n_states: int, rng: RiggedGenerator) -> Floats:
    """The probability of each state that `reset` returns. The audit then tests the answer.

    Where one uniform draw decides the start, bisection finds the probabilities to 12 places.
    Otherwise the starts that occur are taken as equally likely.
    """

    def start_at(draw: float) -> tuple[int, int]:
        rng.fixed, rng.draws = draw, 0
        state = reset()
        rng.fixed = None
        return state, rng.draws

    start = np.zeros(n_states)
    grid = np.linspace(LOWEST, HIGHEST, 1000).tolist()
    found = [start_at(draw) for draw in grid]
    if found == [start_at(draw) for draw in grid] and max(draws for _, draws in found) <= 1:
        points = [(draw, state) for draw, (state, _) in zip(grid, found, strict=True)]
        spans = list(pairwise([(0.0, points[0][1]), *points, (1.0, points[-1][1])]))
        while spans:
            (low, first), (high, last) = spans.pop()
            if first == last or high - low < 1e-15:
                start[first] += high - low
            else:
                middle = ((low + high) / 2, start_at((low + high) / 2)[0])
                spans += [((low, first), middle), (middle, (high, last))]
        start = start.round(12)
    else:
        seen: set[int] = set()
        resets = 0
        while resets < 1000 + 30 * len(seen):
            seen.add(reset())
            resets += 1
        start[list(seen)] = 1
    return start / start.sum()
