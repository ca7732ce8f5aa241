"""Horizons too long to take one step at a time, such as a step limit of a billion."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rlreport.dp.engine.backups import EPSILON, Bellman
from rlreport.dp.engine.graph import per_pair
from rlreport.errors import InputError
from rlreport.mdp import MDP, Floats

Backup = Callable[[Floats], Floats]
"""A function from the values with k steps to go to those with k + 1, in a new array."""

MAX_WORK = 10**11
"""The most outcomes that a horizon may back up, over all its steps: a few minutes' work."""

TRIAL_WORK = 2 * 10**9
"""The outcomes backed up on a longer horizon, in the hope that the rest can be skipped."""

STEP_COST = 10_000
"""The cost of a step in Python, in outcomes."""

PERIOD = 840
"""Growth is measured over multiples of this many steps, which every short cycle divides."""

MAX_DENSE = 700
"""The most states of a chain whose matrix is squared."""


def repeat(
    step: Backup, values: Floats, horizon: int, bellman: Bellman, may_skip: bool = True
) -> Floats:
    """Take `horizon` steps from `values[s]`, or from several rows of them, `values[row, s]`.

    The steps stop when the values stop changing, and skip ahead when they grow at a steady rate.
    The last call of `step` is always a true one.
    """
    cost = len(bellman.mdp.probability) + STEP_COST
    first_size = abs(values).max(axis=-1, keepdims=True)
    left, window = horizon, PERIOD
    while left:
        marks = [values]
        for _ in range(2):
            for _ in range(min(window, left)):
                before, values, left = values, step(values), left - 1
                if (values == before).all():
                    return values
                if left * cost > MAX_WORK and (horizon - left) * cost > TRIAL_WORK:
                    raise _too_long(horizon, horizon - left, cost)
            marks.append(values)
        rounds = (left - 1) // window
        if may_skip and rounds > 4:
            growth = _steady_growth(step, marks, window, rounds, first_size, bellman.precision)
            if growth is not None:
                values, left = values + rounds * growth, left - rounds * window
        window += PERIOD
    return values


def chain_totals(
    walk: MDP, gamma: float, horizon: int, rewards: Floats, final_values: Floats
) -> Floats:
    """On a model with one action, the value of each row of `rewards[row, s]` within the horizon.

    An episode that is still running then earns its state's entry in `final_values[row, s]`.
    """
    from scipy.sparse import csr_array

    n = walk.n_states
    weights = gamma * walk.probability * ~walk.ended
    moves = csr_array((weights, walk.successor, walk.offsets), shape=(n, n))
    stepping, squaring = horizon * (len(weights) + STEP_COST), horizon.bit_length() * n**3
    if horizon > 2 * PERIOD and n <= MAX_DENSE and squaring < stepping:
        stops = 1 - gamma + gamma * per_pair(walk, walk.probability * walk.ended)
        return _square(moves.toarray(), stops, rewards.T, final_values.T, horizon).T

    def step(values: Floats) -> Floats:
        return rewards + (moves @ values.T).T

    return repeat(step, final_values, horizon, Bellman(walk, gamma))


def _steady_growth(
    step: Backup,
    marks: list[Floats],
    window: int,
    rounds: int,
    first_size: Floats,
    precision: float,
) -> Floats | None:
    """What each of the next `rounds` windows adds to the values, if they all add the same.

    The `marks` are the values at the ends of the last two windows. A backup is convex, so if the
    growth is the same now, half way and at the end, it is the same everywhere between.
    """

    def size(values: Floats) -> Floats:
        return np.maximum(first_size, abs(values).max(axis=-1, keepdims=True))

    def grows_steadily(before: Floats, after: Floats) -> bool:
        return bool((abs(after - before - growth) <= window * precision * size(after)).all())

    growth = marks[2] - marks[1]
    growth[abs(growth) <= 4 * EPSILON * size(marks[2])] = 0
    if not grows_steadily(marks[0], marks[1]):
        return None
    for skipped in rounds // 2, rounds - 1:
        before = after = marks[2] + skipped * growth
        for _ in range(window):
            after = step(after)
        if not grows_steadily(before, after):
            return None
    return growth


def _square(moves: Floats, stops: Floats, rewards: Floats, values: Floats, horizon: int) -> Floats:
    """Find what 1, 2, 4... steps do, and take those that add up to the horizon."""
    from scipy.sparse import csr_array

    while horizon:
        block: Any = csr_array(moves)  # Unlike a dense product, a sparse one does not call BLAS.
        if horizon % 2:
            values = rewards + block @ values
        rewards, stops = rewards + block @ rewards, stops + block @ stops
        moves, horizon = block @ moves, horizon // 2
        moves[moves < 1e-150] = 0  # Products that underflow are very slow.
        # Each row must still add up to 1, or its rounding error would double at every squaring.
        total = moves.sum(axis=1, keepdims=True) + stops
        moves, stops = moves / total, stops / total
    return values


def _too_long(horizon: int, taken: int, cost: int) -> InputError:
    return InputError(
        f"a limit of {horizon:,} steps is too long to work out exactly on this model, whose values "
        f"are still changing after {taken:,}; use a max_steps or horizon of at most "
        f"{MAX_WORK // cost:,}, or none"
    )
