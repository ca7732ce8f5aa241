"""Policy iteration, plain and modified, for a gamma below 1.

Whatever shortcuts are taken on the way, values are returned only after a backup of every pair on
the model's own arrays has measured their residual.
"""

import numpy as np

from rlreport.dp.engine import mixing
from rlreport.dp.engine.backups import Bellman, Lookahead, largest
from rlreport.dp.engine.graph import Graph
from rlreport.dp.engine.linear import Evaluator, factoring_cost
from rlreport.dp.engine.packed import PackedPolicy, Window
from rlreport.dp.solution import Solution, Work
from rlreport.mdp import Floats

MAX_STAGES = 40
"""Modified policy iteration needs about ten. After this many, plain policy iteration takes over."""


def iterate_policies(bellman: Bellman, tol: float, values: Floats, work: Work) -> Solution:
    """Evaluate and improve in turn, from the policy that is greedy on `values`."""
    evaluator, ahead = Evaluator(Window(bellman), work), bellman.look_ahead(values)
    policy, first_pairs = ahead.policy.copy(), np.arange(0, ahead.q.size, ahead.q.shape[1])
    goal, total = bellman.goal(tol, values), -np.inf
    while True:
        # The goal depends on the size of the values, which evaluation can change a great deal.
        evaluator.evaluate(policy, values, goal / 4)
        if (closer := bellman.goal(tol, values)) < goal / 2:
            evaluator.evaluate(policy, values, closer / 4)
        residual, goal = _improve(bellman, values, ahead, work), closer
        # An action must win by a margin, or tied actions would swap for ever on rounding.
        better = ahead.best - ahead.q.take(first_pairs + policy) > goal / 2
        if residual <= goal or not better.any():
            bellman.break_ties(values, ahead)
            return work.close(values, ahead.q, ahead.policy, bellman.bound(residual, values))
        last_total, total = total, values.sum()
        if total <= last_total and residual <= 4 * goal / (1 - bellman.gamma):
            break
        np.copyto(policy, ahead.policy, where=better)
    # The values have stopped rising: what seems better is the evaluation's own error, which
    # would move with every new policy. Sweeps leave it where it is.
    table = evaluator.window.table()
    for sweep in range(100 * factoring_cost(len(values))):
        change = table.maximise(values, values, policy, backward=sweep % 2 == 1)
        work.count(bellman.n_pairs, change)
        if change <= goal / 2:
            break
    residual = _improve(bellman, values, ahead, work)
    bellman.break_ties(values, ahead)
    return work.close(values, ahead.q, ahead.policy, bellman.bound(residual, values))


def modified_policy_iteration(bellman: Bellman, tol: float, work: Work) -> Solution:
    """Improve between partial evaluations, in stages that each suit the residual that is left.

    A model that mixes fast is levelled. Where few states are unsettled, a growing window of the
    states nearest to them is swept, nearest first. Otherwise the whole model is swept.
    """
    values, ahead = _start(bellman, tol, work)
    residual = largest(ahead.best - values)
    order, size, few = None, 0, len(values) // 64
    for _ in range(MAX_STAGES):
        goal = bellman.goal(tol, values)
        if residual <= goal:
            bellman.break_ties(values, ahead)
            return work.close(values, ahead.q, ahead.policy, bellman.bound(residual, values))
        unsettled = abs(ahead.best - values) > goal / 2
        if np.count_nonzero(unsettled) < len(values) / 8:
            order = Graph(bellman.mdp).upstream(unsettled) if order is None else order
            size = max(4 * size, 4 * int(np.count_nonzero(unsettled)), 1024)
            states = order[:size]
            window = Window(bellman, states, values)
            values[states] = _converge(window, values[states], tol, work, enough=0)
            order = order if size < len(order) else None
        else:
            _converge(Window(bellman), values, tol, work, enough=few)
            # If it comes to this again, the last few states have unsettled all the others.
            order, few = None, 0
        residual = _improve(bellman, values, ahead, work)
    return iterate_policies(bellman, tol, values, work)


def _start(bellman: Bellman, tol: float, work: Work) -> tuple[Floats, Lookahead]:
    """First values, with their lookahead.

    They are the value of earning a typical state's best reward for ever, so that states far from
    anything unusual are settled from the start. A model that mixes fast is all but solved.
    """
    values, ahead = np.zeros(bellman.n_states), bellman.blank()
    if _improve(bellman, values, ahead, work) == 0:
        return values, ahead
    sample = np.sort(ahead.best[:: 1 + len(values) // 101])
    typical = float(sample[len(sample) // 2])
    if bellman.mdp.ended.any() or not mixing.approach(bellman, tol, values, ahead, work):
        values[:] = typical / (1 - bellman.gamma)
        if typical == 0 and bellman.mdp.ended.any():
            return values, ahead
    _improve(bellman, values, ahead, work)
    return values, ahead


def _improve(bellman: Bellman, values: Floats, ahead: Lookahead, work: Work) -> float:
    residual = bellman.sweep(values, ahead)
    work.count(bellman.n_pairs, residual, improving=True)
    return residual


def _converge(window: Window, values: Floats, tol: float, work: Work, enough: int) -> Floats:
    """Gauss-Seidel modified policy iteration, until at most `enough` states still change."""
    table, evaluator = window.table(), Evaluator(window, work)
    packed_policy, policy, backward = PackedPolicy(window), np.zeros(len(values), np.int32), False
    next_level, deadline, total = np.inf, np.inf, -np.inf
    pairs = int(np.count_nonzero(table.reward > -np.inf))
    if both_ways := len(values) > 2000:
        # Which way values flow is not known, and a poor first policy is costly on a large model.
        work.count(pairs, table.maximise(values, values, policy, backward=True), improving=True)
    while True:
        before = values.copy()
        change = table.maximise(values, values, policy, backward)
        work.count(pairs, change, improving=True)
        goal, backward = window.bellman.goal(tol, values), not backward
        moving = np.count_nonzero(abs(values - before) > goal / 2)
        # So near the goal, a window would only move the residual to its own edge.
        is_nearly_done = next_level < np.inf and moving <= (enough if change > 100 * goal else 0)
        if is_nearly_done or (both_ways and not moving):
            return values
        if work.sweeps < deadline:
            if change < next_level:
                next_level, deadline = change / 10, work.sweeps + 3 * factoring_cost(len(values))
            evaluator.relax(
                packed_policy.table(policy), values, max(change / 10, goal / 4), budget=32
            )
        else:
            # Too long without a tenfold fall. Fully evaluated, the values rise until optimal.
            evaluator.evaluate(policy, values, goal / 4)
            last_total, total = total, values.sum()
            if total <= last_total:
                return values
