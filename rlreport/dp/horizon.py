"""Finite horizons."""

import numpy as np

from rlreport.dp.engine.backups import Bellman, Lookahead
from rlreport.dp.engine.long_horizons import repeat
from rlreport.dp.solution import Solution, Work, check_history
from rlreport.mdp import MDP, Floats
from rlreport.support import validation


def backward_induction(
    mdp: MDP, gamma: float, horizon: int, *, record: bool = False, history: bool = False
) -> Solution:
    r"""The best expected return within `horizon` steps, from $v_0 = 0$ and

    $$v_{k+1}(s) = \max_a \sum_{s', r} p(s', r \mid s, a) \, [r + \gamma \, v_k(s')].$$

    The best action depends on the steps left. `values`, `q` and `policy` are those with all the
    steps still to go. With `history=True`, frame `k` holds the values and the policy with `k`
    steps to go; without it, memory does not grow with the horizon.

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
