"""Exact scores of policies under a step limit. A study asks for millions, so they are compiled.

A policy is first cut down to the chain of states that it reaches. Its distribution over those is
then pushed forward step by step, until the limit or until it repeats itself.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy import uint64

from rlreport.dp.engine.backups import Bellman, Dynamics, best_of, dynamics, outcomes
from rlreport.dp.engine.graph import Graph, expected_rewards, per_pair, reverse, search_back
from rlreport.dp.engine.long_horizons import chain_totals, repeat
from rlreport.mdp import MDP, Bools, Floats, Ints
from rlreport.scoring.chains import from_start, goals, reachable_part, reached
from rlreport.support.compiled import kernel

SUCCESS, RETURN, LOOPING, UNFINISHED = range(4)
"""The rows of a table of scores."""

_NEGLIGIBLE = 1e-20  # a chance that is dropped, so that an episode that will end does end
_SAME = 1e-14  # the share by which a chance may move and count as unchanged
_TIE = 1e-12  # the share by which returns may differ and tie
_MAX_WORK = 2 * 10**9  # the edges followed for one policy, with no chance for Ctrl-C


class _Chain(NamedTuple):
    """Room for a policy's chain. Its nodes are numbered as they are found, the starts first.

    The edges from node `i` lie at `offsets[i]:offsets[i + 1]`. An end is not an edge.
    """

    n_starts: int
    node: Ints  # each state's node, or -1
    state: Ints  # each node's state
    start: Floats  # the chance of starting in each node
    reward: Floats  # expected, for one step from each node
    success: Floats  # likewise
    trapped: Ints  # above 0 if the episode can never end from the node
    found: Ints  # how many nodes were known once this one's edges had been followed
    offsets: Ints
    head: Ints  # the node that each edge leads to
    chance: Floats  # of each edge


def score_each(mdp: MDP, policies: Ints, limit: int) -> Floats:
    """The four scores, with a column for each policy."""
    n, n_outcomes = mdp.n_states, len(mdp.probability)
    scores, chain = np.empty((4, len(policies))), _blank_chain(mdp)
    batch = dynamics(mdp), goals(mdp), policies, scores, chain
    into, tails = np.empty(n + 2, np.int64), np.empty(n_outcomes, np.int32)
    queue, masses = np.empty(n, np.int32), np.empty((5, n))
    k, nodes = _explore_next(*batch, 0, 0)
    while k < len(policies):
        reverse(nodes, nodes, chain.offsets, chain.head, into, tails)
        search_back(nodes, 1, into, tails, np.ones(nodes, bool), chain.trapped, queue)
        done, *scores[:, k] = _push(chain, nodes, limit, masses)
        if not done:
            scores[:, k] = _score_slowly(mdp, policies[k], limit)
        k, nodes = _explore_next(*batch, k + 1, nodes)
    return scores


def optimum(mdp: MDP, limit: int) -> tuple[float, float]:
    """The success and the return, by backward induction on the two together.

    Of the actions with the best return, the one that succeeds most is taken.
    """
    mdp = reachable_part(mdp)
    returns = Bellman(mdp, 1.0)
    successes = Bellman(replace(mdp, reward=goals(mdp).astype(float)), 1.0)
    ahead, success_ahead = returns.blank(), successes.blank()

    def step(values: Floats) -> Floats:
        returns.sweep(values[0], ahead)
        if mdp.goal is None:
            return np.array([ahead.best, values[1]])
        successes.sweep(values[1], success_ahead)
        slack = _TIE * (abs(ahead.best) + returns.reward_size(ahead.best))
        success_ahead.q[ahead.q < (ahead.best - slack)[:, None]] = 0
        return np.array([ahead.best, best_of(success_ahead.q)])

    best, success = repeat(step, np.zeros((2, mdp.n_states)), limit, returns)
    return min(from_start(mdp, success), 1.0), from_start(mdp, best)


def _blank_chain(mdp: MDP) -> _Chain:
    n, starts = mdp.n_states, np.flatnonzero(mdp.start)
    node, state, start = np.full(n, -1, np.int32), np.zeros(n, np.int32), np.zeros(n)
    node[starts] = np.arange(len(starts))
    state[: len(starts)], start[: len(starts)] = starts, mdp.start[starts]
    per_node = np.empty(n), np.empty(n), np.empty(n, np.int64), np.empty(n, np.int64)
    per_edge = np.empty(len(mdp.probability), np.int32), np.empty(len(mdp.probability))
    return _Chain(len(starts), node, state, start, *per_node, np.zeros(n + 1, np.int64), *per_edge)


def _score_slowly(mdp: MDP, policy: Ints, limit: int) -> Floats:
    """The scores of a policy whose distribution does not soon repeat itself."""
    walk = reached(mdp, policy)
    rewards, final_values = np.zeros((2, 4, walk.n_states))
    rewards[SUCCESS] = per_pair(walk, walk.probability * goals(walk))[:, 0]
    rewards[RETURN] = expected_rewards(walk)[:, 0]
    final_values[LOOPING] = Graph(walk).trapped(walk.available, rest=~walk.available)
    final_values[UNFINISHED] = 1
    return (walk.start * chain_totals(walk, 1.0, limit, rewards, final_values)).sum(axis=1)


@kernel
def _explore_next(
    model: Dynamics, goal: Bools, policies: Ints, scores: Floats, chain: _Chain, k: int, n: int
) -> tuple[int, int]:
    """Find the chain of the next policy from `k` on that acts differently on the `n` nodes.

    Those before it get the last one's scores. Returns its number, and its number of nodes.
    """
    while 0 < k < len(policies):
        changed = False
        for node in range(n):
            changed |= policies[k, chain.state[node]] != policies[k - 1, chain.state[node]]
        if changed:
            break
        for row in range(4):
            scores[row, k] = scores[row, k - 1]
        k += 1
    if k == len(policies):
        return k, n

    i, n, edge = uint64(0), chain.n_starts, uint64(0)  # Breadth first from the starts.
    while i < n:
        state, reward, success, trapped = np.int64(chain.state[i]), 0.0, 0.0, 1
        for j in outcomes(model, state, np.int64(policies[k, state])):
            chance, after = model.probability[j], uint64(model.successor[j])
            reward += chance * model.reward[j]
            if model.ended[j]:
                success, trapped = success + chance * goal[j], 0
                continue
            if chain.node[after] < 0:
                chain.node[after], chain.state[n] = n, after
                n += 1
            chain.head[edge], chain.chance[edge] = chain.node[after], chance
            edge += uint64(1)
        chain.reward[i], chain.success[i], chain.trapped[i] = reward, success, trapped
        chain.found[i] = n
        i += uint64(1)
        chain.offsets[i] = edge
    for found in range(chain.n_starts, n):  # Ready for the next policy.
        chain.node[chain.state[found]] = -1
    return k, n


@kernel
def _push(chain: _Chain, n: int, limit: int, masses: Floats) -> tuple[float, ...]:
    """Add up the time spent in each node, skipping ahead once the distribution repeats itself.

    It is compared with a copy taken at each power of two, as in Brent's search for a cycle.
    Nodes are in order of distance, so only those from `first` to `near` can have any chance.
    Returns whether it got to the limit in good time, and the four scores.
    """
    now, ahead, time, copy, copied_time = masses[0], masses[1], masses[2], masses[3], masses[4]
    for i in range(n):
        now[i] = copy[i] = chain.start[i]
        ahead[i] = time[i] = copied_time[i] = 0.0
    squaring = 1e6 + 10.0 * n * n * n  # About what the slow way costs on a small chain.
    t = copied_at = work = 0
    first, copied_first, near = 0, 0, chain.n_starts
    alive = True
    while alive and t < limit and work < squaring and work < _MAX_WORK:
        for i in range(first, near):
            leaving = now[i]
            if leaving > 0:
                for edge in range(uint64(chain.offsets[i]), uint64(chain.offsets[i + 1])):
                    ahead[uint64(chain.head[edge])] += chain.chance[edge] * leaving
                    first = min(first, chain.head[edge])
                near = max(near, chain.found[i])
        moving = alive = False
        for i in range(first, near):
            time[i] += now[i]
            mass = ahead[i] if ahead[i] > _NEGLIGIBLE else 0.0
            now[i], ahead[i] = mass, 0.0
            moving |= abs(mass - copy[i]) > _SAME * mass
            alive |= mass > 0
        t, work = t + 1, work + near - first + chain.offsets[near] - chain.offsets[first]
        while alive and now[first] == 0:
            first += 1
        if alive and not moving and first <= copied_first:
            rounds = (limit - t) // (t - copied_at)
            for i in range(near):
                time[i] += rounds * (time[i] - copied_time[i])
            limit -= rounds * (t - copied_at)
        if t >= 2 * copied_at:
            copied_at, copied_first = t, first
            for i in range(near):
                copy[i], copied_time[i] = now[i], time[i]
    success = total = looping = unfinished = 0.0
    for i in range(near):
        success += time[i] * chain.success[i]
        total += time[i] * chain.reward[i]
        looping += now[i] * (chain.trapped[i] > 0)
        unfinished += now[i]
    return t >= limit or not alive, success, total, looping, unfinished
