"""Exact answers by the fastest methods that we have, which are not the textbook's.

Nothing here calls BLAS, whose last digits depend on the processor. So neither the values nor the
choice between tied actions does.
"""

from typing import Any

import numpy as np

from rlreport.dp.engine.backups import Bellman, Lookahead
from rlreport.dp.engine.discounted import modified_policy_iteration
from rlreport.dp.engine.graph import expected_rewards
from rlreport.dp.engine.linear import Evaluator
from rlreport.dp.engine.long_horizons import chain_totals, repeat
from rlreport.dp.engine.packed import Window
from rlreport.dp.engine.undiscounted import Undiscounted
from rlreport.dp.solution import Positive, Solution, Work, check_history
from rlreport.mdp import MDP, Floats
from rlreport.mdp.policy import chain, read_policy
from rlreport.support import validation


def solve(mdp: MDP, gamma: float, tol: Positive = 1e-8) -> Solution:
    r"""The optimal values and an optimal policy, by the fastest method that we have.

    The method is modified policy iteration. It stops once the residual proves that no value is
    further than `tol` from the optimum. With $B_* v$ for the backup of the values $v$,

    $$\|v - v_*\|_\infty \le \frac{\|B_* v - v\|_\infty}{1 - \gamma} \le \mathrm{tol}$$

    At gamma 1 there is no such bound, so the final policy is evaluated exactly, and no action
    improves on it by more than rounding.

    Args:
        mdp: The model.
        gamma: The discount, from 0 to 1.
        tol: The largest error allowed in a value. Float64 can prove about
            $10^{-15} \max|v| / (1 - \gamma)$. Below that, the solution is as close as rounding
            allows, and its `bound` says how close.

    Returns:
        A `Solution`: the values, their `q`, a greedy policy, and the proven error.

    Raises:
        ConvergenceError: If a value is unbounded at gamma 1, or float64 can prove neither `tol`
            nor four digits of the largest value or reward.

    Examples:
        >>> from rlreport import dp, envs
        >>> best = dp.solve(envs.forest(3), gamma=0.9)
        >>> best.values.round(3), best.policy.tolist(), best.bound <= 1e-8
        (array([26.244, 29.484, 33.484]), [0, 0, 0], True)
    """
    bellman, tol = Bellman(mdp, gamma), validation.positive("tol", tol)
    if gamma == 1:
        model = Undiscounted(bellman, Work())
        model.check_bounded()
        return model.iterate_policies(model.guess(), tol)
    best = modified_policy_iteration(bellman, tol, Work())
    bellman.check_precision(best.bound or 0.0, best.values, tol)
    return best


def evaluate(mdp: MDP, policy: Any, gamma: float, horizon: int | None = None) -> Floats:
    r"""A policy's value in each state, exact up to rounding: $v_\pi = r_\pi + \gamma P_\pi v_\pi$.

    Args:
        mdp: The model.
        policy: An action for each state, `policy[s]`, or probabilities, `policy[s, a]`. A dict
            or a function of the state will do too.
        gamma: The discount, from 0 to 1.
        horizon: Count only this many steps.

    Returns:
        `values[s]`.

    Raises:
        ConvergenceError: At gamma 1 with no horizon, if from some state the policy goes on
            collecting rewards for ever. A loop that earns nothing is fine, and is worth 0.
        InputError: If the horizon is too long, as in `backward_induction`.

    Examples:
        >>> from rlreport import dp, envs
        >>> lake = envs.frozen_lake(["SFG"])
        >>> dp.evaluate(lake, [2, 2, 2], gamma=1.0)
        array([ 99., 100.,   0.])
        >>> dp.evaluate(lake, [0, 0, 0], gamma=1.0, horizon=200)
        array([-200., -200.,    0.])
    """
    gamma = Bellman(mdp, gamma).gamma
    walk = chain(mdp, read_policy(mdp, policy))
    values, only_action = np.zeros(mdp.n_states), np.zeros(mdp.n_states, np.int32)
    if horizon is not None:
        horizon = validation.count("horizon", horizon, least=0)
        return chain_totals(walk, gamma, horizon, expected_rewards(walk).T, values[None])[0]
    bellman = Bellman(walk, gamma)
    if gamma == 1:
        values, bound = Undiscounted(bellman, Work(), "the policy").evaluate(only_action, values)
    else:
        Evaluator(Window(bellman), Work()).evaluate(only_action, values, goal=0.0)
        bound = bellman.bound(bellman.sweep(values, bellman.blank()), values)
    bellman.check_precision(bound, values)
    return values


def backward_induction(
    mdp: MDP, gamma: float, horizon: int, *, record: bool = False, history: bool = False
) -> Solution:
    r"""The best expected return within `horizon` steps, from $v_0 = 0$ and

    $$v_{k+1}(s) = \max_a \sum_{s', r} p(s', r \mid s, a) \, [r + \gamma \, v_k(s')].$$

    The best action depends on the steps left. `values`, `q` and `policy` are those with all the
    steps still to go. With `history=True`, frame `k` holds the values and the policy with `k`
    steps to go; without it, memory does not grow with the horizon.

    Args:
        mdp: The model.
        gamma: The discount, from 0 to 1.
        horizon: The number of steps.
        record: Keep each step's largest change, as `residuals`.
        history: Keep each step's values and policy.

    Returns:
        A `Solution`: the values, their `q` and greedy policy, and the work done.

    Raises:
        InputError: If the horizon would take more than a few minutes, and the values do not soon
            settle or grow at a steady rate. Where they do, the remaining steps are skipped.

    Examples:
        >>> from rlreport import dp, envs
        >>> lake = envs.frozen_lake(["SFFG"])
        >>> [dp.backward_induction(lake, 1.0, steps).values[0].item() for steps in (2, 3)]
        [-2.0, 98.0]
    """
    bellman, horizon = Bellman(mdp, gamma), validation.count("horizon", horizon, least=0)
    if history:
        check_history(horizon + 1, mdp.n_states)
    work, values = Work(3 * horizon + 1, record, history), np.zeros(mdp.n_states)
    q = np.where(mdp.available, 0.0, -np.inf)
    ahead = Lookahead(q, q.argmax(axis=1).astype(np.int32), values.copy())
    work.frame(values, ahead.policy)

    def step(later: Floats) -> Floats:
        values[:] = later
        work.count(bellman.n_pairs, bellman.sweep(values, ahead), improving=True)
        return ahead.best.copy()

    if history:
        for _ in range(horizon):
            step(ahead.best)
            bellman.break_ties(values, ahead)
            work.frame(ahead.best, ahead.policy)
    else:
        repeat(step, values.copy(), horizon, bellman, may_skip=not record)
        bellman.break_ties(values, ahead)
    return work.close(ahead.best, ahead.q, ahead.policy, None)
