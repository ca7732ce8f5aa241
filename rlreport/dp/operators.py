"""One step of lookahead: action values, and the policy that is greedy on them."""

import numpy as np
from numpy.typing import ArrayLike

from rlreport.dp.engine.backups import Bellman, Lookahead
from rlreport.dp.engine.graph import Graph
from rlreport.dp.engine.undiscounted import greedy_way_out
from rlreport.errors import InputError
from rlreport.mdp import MDP, Floats, Ints
from rlreport.mdp.arrays import numbers


def action_values(mdp: MDP, values: ArrayLike, gamma: float) -> Floats:
    r"""The value of each action, given the values of the states that it leads to.

    $$q(s, a) = \sum_{s', r} p(s', r \mid s, a) \, [r + \gamma \, v(s')]$$

    Takes `values[s]` and returns `q[s, a]`, which is `-inf` for an action that is not available.

    Examples:
        >>> from rlreport import dp, envs
        >>> dp.action_values(envs.frozen_lake(["SFG"]), [0, 100, 0], gamma=0.5)[0]
        array([-1., -1., 49., -1.])
    """
    return Bellman(mdp, gamma).look_ahead(_as_values(mdp, values)).q


def improve(mdp: MDP, values: ArrayLike, gamma: float) -> Ints:
    r"""Policy improvement: the greedy policy $\pi(s) = \arg\max_a q(s, a)$.

    Takes `values[s]` and returns `policy[s]`. Actions that differ only by rounding tie, and ties
    go to the first. At gamma 1, where walking into a wall for ever can tie with walking to the
    goal, they go to an action that leads towards the end of the episode.

    Examples:
        >>> from rlreport import dp, envs
        >>> lake = envs.frozen_lake(["SFG"], rewards=(1, 0, 0))
        >>> dp.improve(lake, [1, 1, 0], gamma=1.0)[:2].tolist()
        [2, 2]
    """
    return greedy(Bellman(mdp, gamma), _as_values(mdp, values)).policy


def greedy(bellman: Bellman, values: Floats) -> Lookahead:
    """The lookahead from `values`, with the policy that `improve` describes."""
    ahead = bellman.look_ahead(values)
    if bellman.gamma == 1:
        way_out = greedy_way_out(bellman, Graph(bellman.mdp), ahead.q)
        np.copyto(ahead.policy, way_out, where=way_out >= 0)
    return ahead


def _as_values(mdp: MDP, values: ArrayLike) -> Floats:
    array = numbers("values", values).copy()
    if array.shape != (mdp.n_states,):
        raise InputError(f"values has shape {array.shape}; give one per state, ({mdp.n_states},)")
    if not (finite := np.isfinite(array)).all():
        raise InputError(f"values[{finite.argmin()}] is {array[~finite][0]}; it must be finite")
    return array
