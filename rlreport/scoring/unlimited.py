"""Exact scores with no step limit, where an episode may go on for ever."""

from dataclasses import replace
from typing import Any

import numpy as np

from rlreport import dp
from rlreport.dp.engine.graph import expected_rewards
from rlreport.errors import ConvergenceError
from rlreport.mdp import MDP, Bools, Floats, Ints
from rlreport.scoring.chains import from_start, goals, reachable_part, reached


def score(mdp: MDP, policy: Ints) -> tuple[float, float, float, float]:
    """Success, return, looping, and the 0 chance of being cut by a limit.

    An episode that never ends settles in a closed class of states. The class's rewards decide
    whether the return is finite; everything else is a value of the chain up to that point.
    """
    from scipy.sparse import csgraph, csr_array

    walk = reached(mdp, policy)
    n, tails = walk.n_states, np.repeat(np.arange(walk.n_states), np.diff(walk.offsets))
    heads = np.where(walk.ended, tails, walk.successor)
    graph = csr_array((walk.probability, (tails, heads)), (n, n))
    n_classes, label = csgraph.connected_components(graph, connection="strong")
    is_closed = np.ones(n_classes, dtype=bool)
    is_closed[label[tails[walk.ended | (label[tails] != label[heads])]]] = False
    closed = is_closed[label]

    enters = ~walk.ended & closed[walk.successor]
    success, looping = (_chance(walk, walk.ended | enters, kind) for kind in (goals(walk), enters))
    drift = _drift(walk, label, closed)
    total = drift or from_start(walk, _values(walk, walk.ended | enters, walk.reward))
    return success, float(total), looping, 0.0


def optimum(mdp: MDP) -> tuple[float, float, float, float]:
    """The `score` of the best policy, or what the rewards' signs say if values are not finite."""
    mdp = reachable_part(mdp)
    try:
        best = dp.solve(mdp, 1.0)
        if (scores := score(mdp, best.policy))[0] == 1 or mdp.goal is None:
            return scores
        # A tiny reward for the goal breaks ties. The policy is scored on the true rewards.
        bonus = 1e-9 * (abs(best.values).max() or _least_reward(mdp))
        return score(mdp, dp.solve(replace(mdp, reward=mdp.reward + bonus * mdp.goal), 1.0).policy)
    except ConvergenceError:
        repeatable = mdp.reward[~mdp.ended]
    if (repeatable < 0).all() and not mdp.ended.any():
        return np.nan, -np.inf, np.nan, np.nan
    if (repeatable >= 0).all() and repeatable.any():
        return np.nan, np.inf, np.nan, np.nan
    return np.nan, np.nan, np.nan, np.nan


def _least_reward(mdp: MDP) -> float:
    """The smallest size of a reward that is not 0, up to 1."""
    return float(abs(mdp.reward[mdp.reward != 0]).min(initial=1.0))


def _values(walk: MDP, stops: Bools, reward: Any) -> Floats:
    """The expected sum of `reward` up to a stop. NaN if that takes too long for floats to tell."""
    stopped = replace(walk, reward=reward, ended=stops, goal=None)
    try:
        return dp.evaluate(stopped, np.zeros(walk.n_states), 1.0)
    except ConvergenceError:
        return np.full(walk.n_states, np.nan)


def _chance(walk: MDP, stops: Bools, kind: Bools) -> float:
    """The probability that the first stop is of this kind."""
    if not kind.any() or (kind == stops).all():
        return float(kind.any())
    return float(np.clip(from_start(walk, _values(walk, stops, kind)), 0, 1))


def _drift(walk: MDP, label: Ints, closed: Bools) -> float:
    """0 if the closed classes earn nothing, or else the infinity to which they lead, or NaN."""
    signs = np.sign(expected_rewards(walk)[:, 0]) * closed
    gains, loses = np.unique(label[signs > 0]), np.unique(label[signs < 0])
    mixed = np.intersect1d(gains, loses)
    directions = {1.0} if len(gains) > len(mixed) else set()
    directions |= {-1.0} if len(loses) > len(mixed) else set()
    if len(mixed):
        # A class drifts as the reward of a round trip from any one of its states does.
        homes = np.unique(label, return_index=True)[1][mixed]
        stops = (closed & ~np.isin(label, mixed)) | np.isin(np.arange(len(label)), homes)
        ends = walk.ended | stops[walk.successor]
        trip, scale = (_values(walk, ends, x)[homes] for x in (walk.reward, abs(walk.reward)))
        directions |= set(np.where(abs(trip) > 1e-12 * scale, np.sign(trip), 0.0).tolist())
    if not directions:
        return 0.0
    return directions.pop() * np.inf if len(directions) == 1 else np.nan
