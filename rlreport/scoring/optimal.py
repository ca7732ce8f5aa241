"""The best return under a step limit, and the success of the policy that earns it."""

from dataclasses import replace

import numpy as np

from rlreport.dp.engine.backups import Bellman, best_of
from rlreport.dp.engine.long_horizons import repeat
from rlreport.mdp import MDP, Floats
from rlreport.scoring.chains import from_start, goals, reachable_part

_TIE = 1e-12
"""The share by which returns may differ and tie."""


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
