"""The exact values of a given policy."""

from typing import Any

import numpy as np

from rlreport.dp.engine.backups import Bellman
from rlreport.dp.engine.graph import expected_rewards
from rlreport.dp.engine.linear import Evaluator
from rlreport.dp.engine.long_horizons import chain_totals
from rlreport.dp.engine.table import Window
from rlreport.dp.engine.undiscounted import Undiscounted
from rlreport.dp.solution import Work
from rlreport.mdp import MDP, Floats
from rlreport.mdp.policy import chain, read_policy
from rlreport.support import validation


def evaluate(mdp: MDP, policy: Any, gamma: float, horizon: int | None = None) -> Floats:
    r"""A policy's value in each state, exact up to rounding: $v_\pi = r_\pi + \gamma P_\pi v_\pi$.

    Args:
        mdp: The model.
        policy: An action for each state, `policy[s]`, or probabilities, `policy[s, a]`. A dict
            or a function of the state will do too.
        gamma: The discount, from 0 to 1.
        horizon: Count only this many steps.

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
