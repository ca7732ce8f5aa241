"""Forest management."""

import numpy as np

from rlreport.mdp import MDP, Line
from rlreport.support import validation

_MOST_DRAWN = 100_000


def forest(
    n_states: int = 3, fire: float = 0.1, wait_reward: float = 4, cut_reward: float = 2
) -> MDP:
    """Forest management, the continuing task that pymdptoolbox uses as its example.

    The state is the forest's age, from 0. Action 0 waits: the forest grows a year older, up to
    the oldest state, unless a fire returns it to 0. Action 1 cuts it back to 0 and earns 1, or
    nothing at age 0.

    Args:
        n_states: The number of ages.
        fire: The probability of a fire in a year of waiting.
        wait_reward: The reward for waiting in the oldest state.
        cut_reward: The reward for cutting in the oldest state.

    Examples:
        >>> from rlreport import envs
        >>> envs.forest(1000)
        MDP(1,000 states, 2 actions, 3,000 outcomes, continuing)
    """
    n_states, fire = (
        validation.count("n_states", n_states, least=2),
        validation.fraction("fire", fire),
    )
    validation.table_size(n_states, 2)
    # Arrays, not rules, since this task is built with millions of states to time solvers.
    # Three outcomes a state: wait and burn, wait and grow, cut.
    ages = np.arange(n_states)
    successor = np.zeros((n_states, 3), dtype=np.int32)
    successor[:, 1] = np.minimum(ages + 1, n_states - 1)
    reward = np.zeros((n_states, 3))
    reward[1:, 2] = 1
    reward[-1, :2] = validation.finite("wait_reward", wait_reward)
    reward[-1, 2] = validation.finite("cut_reward", cut_reward)
    actions, layout = ("wait", "cut"), None
    if n_states <= _MOST_DRAWN:
        layout = Line("Age of the forest").arrange(range(n_states), actions, [""] * n_states)
    return MDP(
        n_states=n_states,
        n_actions=2,
        offsets=np.append(0, np.cumsum(np.tile([2, 1], n_states))),
        probability=np.tile([fire, 1 - fire, 1], n_states),
        successor=successor.ravel(),
        reward=reward.ravel(),
        ended=np.zeros(successor.size, dtype=bool),
        start=ages == 0,
        layout=layout,
        action_names=actions,
    )
