"""Tasks whose states lie on a line, and two with only a state or two."""

from collections.abc import Iterator
from statistics import NormalDist, pstdev
from typing import Any

import numpy as np

from rlreport.mdp import MDP, Line
from rlreport.support import validation

_MOST_DRAWN = 100_000


def gambler(heads: float = 0.4, target: int = 100) -> MDP:
    """The gambler's problem, Sutton and Barto's example 4.3.

    A state is the gambler's capital, and an action is a stake of 1 or more. Reaching the target
    pays 1, so at gamma 1 a value is the chance of winning. Any capital may be the start.

    Args:
        heads: The probability of winning a stake.
        target: The capital at which the gambler has won, at most 2,000.

    Examples:
        >>> from rlreport import dp, envs
        >>> round(float(dp.solve(envs.gambler(), gamma=1).values[50]), 6)
        0.4
    """
    heads, target = validation.fraction("heads", heads), validation.count("target", target, least=2)
    validation.at_most("target", target, 2_000)

    def stakes(capital: int) -> range:
        return range(1, min(capital, target - capital) + 1)

    def outcomes(capital: int, stake: int) -> Iterator[Any]:
        won = capital + stake == target
        yield heads, capital + stake, float(won), won
        yield 1 - heads, capital - stake, 0.0, capital == stake

    goal = target if heads else lambda capital: False
    return MDP.from_outcomes(outcomes, range(1, target), stakes, goal, Line("Capital"))


def random_walk(n_states: int = 5, left_reward: float = 0) -> MDP:
    """The random walk of Sutton and Barto's example 6.2, a task for prediction with one action.

    The walk starts in the middle of states 1 to `n_states`, and ends when it steps off either
    side. The right side pays 1. `random_walk(19, left_reward=-1)` is their example 7.1.

    Args:
        n_states: The number of states between the two ends, at most 500,000.
        left_reward: What the left side pays.

    Examples:
        >>> from rlreport import envs
        >>> envs.random_walk()
        MDP(7 states, 1 actions, 12 outcomes, episodic)
    """
    n_states = validation.count("n_states", n_states)
    validation.at_most("n_states", n_states, 500_000)
    ends = {0: validation.finite("left_reward", left_reward), n_states + 1: 1.0}

    def outcomes(place: int, action: str) -> Iterator[Any]:
        for to in (place - 1, place + 1):
            yield 0.5, to, ends.get(to, 0.0), to in ends

    return MDP.from_outcomes(outcomes, (n_states + 1) // 2, ["walk"], layout=Line())


def maximisation_bias(n_gambles: int = 10) -> MDP:
    """Sutton and Barto's example 6.7, on which Q-learning prefers the worse action.

    From `"A"`, `"right"` ends the episode and `"left"` leads to `"B"`, both for nothing. Each
    gamble in `"B"` ends it with a reward of mean -0.1 and variance 1. A model has finitely many
    outcomes, so 100 equally likely rewards, at the normal distribution's quantiles, stand for it.

    Args:
        n_gambles: The number of actions in `"B"`, which the book leaves open. At most 10,000.

    Examples:
        >>> from rlreport import envs
        >>> envs.maximisation_bias(2).actions
        ('left', 'right', 'gamble 1', 'gamble 2')
    """
    n_gambles = validation.at_most("n_gambles", validation.count("n_gambles", n_gambles), 10_000)
    gambles = [f"gamble {number}" for number in range(1, n_gambles + 1)]
    quantiles = [NormalDist().inv_cdf((rank + 0.5) / 100) for rank in range(100)]
    rewards = np.array(quantiles) / pstdev(quantiles) - 0.1

    def outcomes(state: str, action: str) -> Iterator[Any]:
        if (state, action) == ("A", "left"):
            yield 1.0, "B", 0.0, False
        elif (state, action) == ("A", "right"):
            yield 1.0, "end", 0.0, True
        elif state == "B" and action.startswith("gamble"):
            for reward in rewards:
                yield 0.01, "end", reward, True

    return MDP.from_outcomes(outcomes, start="A", actions=["left", "right", *gambles])


def one_state_loop() -> MDP:
    """Sutton and Barto's example 5.5, where ordinary importance sampling has infinite variance.

    Action 0, left, returns to the one state with probability 0.9, and otherwise ends the episode
    with reward 1. Action 1, right, ends it with reward 0.

    Examples:
        >>> from rlreport import envs
        >>> envs.one_state_loop().probability
        array([0.9, 0.1, 1. ])
    """
    left, right = [(0.9, 0, 0, False), (0.1, 0, 1, True)], [(1.0, 0, 0, True)]
    return MDP.from_table([{"left": left, "right": right}])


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
    n_states = validation.count("n_states", n_states, least=2)
    fire = validation.fraction("fire", fire)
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
