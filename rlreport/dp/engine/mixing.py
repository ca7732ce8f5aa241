r"""Models whose episodes never end, and whose states soon forget where they started.

There the slow part of the error is a constant, which a sweep shrinks only by gamma. So each backup
is lowered by an `excess`, steered to keep the mean value still. The differences between states then
settle in a few sweeps, and the true values lie higher by `excess / (1 - gamma)`.
"""

from functools import partial

import numpy as np
from numpy import uint64

from rlreport.dp.engine.backups import Bellman, Lookahead, largest
from rlreport.dp.engine.packed import Packed, PackedPolicy, Window, back_up
from rlreport.dp.solution import Work
from rlreport.mdp import MDP, Floats
from rlreport.support.compiled import kernel

_BLOCK = 32
"""The states swept between corrections of the excess."""


def approach(bellman: Bellman, tol: float, values: Floats, ahead: Lookahead, work: Work) -> bool:
    """Take `values` from 0 to the optimum by modified policy iteration, if that goes quickly.

    `ahead` is the lookahead from 0, so its `q` holds the expected rewards. It is overwritten.
    Returns whether the values got there, or near enough to be worth keeping.
    """
    gamma, policy, best = bellman.gamma, ahead.policy, ahead.best
    packed_policy = PackedPolicy(Window(bellman), skip_loops=False)
    residual = first = largest(best)
    gains, limit = best, 4 * first
    while residual <= limit:
        excess = gamma * float(gains.mean())
        values[:] = best
        goal = bellman.goal(tol, np.array([values.min(), values.max()]) + excess / (1 - gamma))
        # Near the end the error squares each round, as in Newton's method, until no action changes.
        depth = max(residual * min(0.2, residual / first), goal)
        if residual < first / 1000:
            depth = goal
        if not _level(packed_policy.table(policy), values, excess, depth, bellman, work):
            break
        if depth == goal:
            return True
        bellman.in_threads(partial(_improve, bellman.mdp, gamma * values, ahead))
        gains = best - values
        residual, limit = largest(gains), limit / 2  # The residual must about halve each round.
        work.count(bellman.n_pairs, residual, improving=True)
    return residual < first / 100


def _improve(mdp: MDP, discounted: Floats, ahead: Lookahead, states: slice) -> None:
    """Find the best actions of some states, from the expected rewards in `ahead.q`.

    The model's own arrays serve as a table, since the values are already `discounted` by gamma.
    """
    offsets = mdp.offsets[states.start * mdp.n_actions :]
    table = Packed(offsets, mdp.successor.view(np.uint32), mdp.probability, ahead.q[states].ravel())
    table.maximise(discounted, ahead.best[states], ahead.policy[states])


def _level(
    table: Packed, values: Floats, excess: float, goal: float, bellman: Bellman, work: Work
) -> bool:
    """Evaluate a policy until no value changes by more than `goal`. Give up if that goes slowly."""
    pace = np.inf
    while True:
        change, excess = _sweep(table, values, excess)
        work.count(len(values), change)
        if change <= goal or change > pace:
            values += excess / (1 - bellman.gamma)
            return change <= goal
        pace = 0.8 * min(pace, 2 * change)


@kernel
def _sweep(table: Packed, values: Floats, excess: float) -> tuple[float, float]:
    """Sweep in place, and return the largest change and the new excess."""
    most = 0.0
    for first in range(0, len(values), _BLOCK):
        drift = 0.0
        for row in range(uint64(first), uint64(min(first + _BLOCK, len(values)))):
            value = back_up(table, row, values) - excess
            change = value - values[row]
            values[row], most, drift = value, max(most, abs(change)), drift + change
        excess += drift / len(values)
    return most, excess
