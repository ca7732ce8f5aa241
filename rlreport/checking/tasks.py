"""The small tasks on which a function is checked.

Each has the 16 states, the 4 actions and the terminal states of the usual FrozenLake. They are
built so that each common mistake changes a number: outcomes are random, and states recur.
"""

import random
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlreport.checking.watching import Watcher
from rlreport.envs.simulator import ModelEnv
from rlreport.mdp import MDP, Outcome
from rlreport.usercode.old_api import GymEnv

Table = dict[int, dict[int, list[Outcome]]]
"""`table[state][action]` lists the outcomes, as Gymnasium's `P` does."""

N_STATES, N_ACTIONS = 16, 4
END = N_STATES - 1
LIVE = (0, 1, 2, 3, 4, 6, 8, 9, 10, 13, 14)
"""The states that are not terminal."""


class CheckEnv(GymEnv):
    """A task as an environment, whose steps a watcher may record.

    It ignores the seeds that are given to `reset`, so its episodes always vary.
    """

    def __init__(self, env: Any, watcher: Watcher | None = None, one_flag: bool = False) -> None:
        super().__init__(env)
        self.model = None  # Our own learners would run on the model, where no step can be seen.
        self._watcher, self._one_flag = watcher, one_flag

    def reset(self, **options: Any) -> Any:
        """Start an episode."""
        state, info = self.inner.reset()
        if self._watcher:
            self._watcher.after_reset(state)
        return state, info

    def step(self, action: Any) -> Any:
        """Take an action."""
        if not self._watcher:
            return self.inner.step(action)
        self._watcher.before_step()
        state, reward, ended, cut, info = self.inner.step(action)
        return (
            state,
            *self._watcher.after_step(action, state, reward, ended, cut, self._one_flag),
            info,
        )


def environment(table: Table) -> ModelEnv:
    """An environment that samples a table, and has it as `P`."""
    start = np.isin(range(N_STATES), LIVE) / len(LIVE)
    env = ModelEnv(MDP.from_table(table, start), max_steps=1_000, seed=0)
    vars(env).update(P=table, nrow=4, ncol=4)
    return env


def tangle(sign: int = 1) -> Table:
    """States that all lead to each other. One step in eight ends the episode.

    The best action differs by state, and each lists one next state twice. Every reward has the
    given sign. A state that has a lower number is more often visited.
    """
    draw = random.Random(0)

    def outcomes(state: int, action: int) -> list[Outcome]:
        pay = 2.0 + draw.randrange(8) + state % 4
        usual, other = (state + 1 + action) % 5, draw.choice(LIVE)
        return [
            (0.5, usual, sign * pay, False),
            (0.25, other, sign * (pay + 2), False),
            (0.125, END, sign * (pay - 1), True),
            (0.125, usual, sign * (pay + 1), False),
        ]

    return _filled(len(LIVE), outcomes)


def corridor() -> Table:
    """Six states in a row, where leaving pays 1 and walking to the far end pays 50.

    The news travels one state for each round of improvement, so one round is not enough.
    """

    def outcomes(state: int, action: int) -> list[Outcome]:
        if action != 1:
            return [(1.0, END, 1.0 - action / 4, True)]
        return [(1.0, LIVE[state + 1], -1.0, False)] if state < 5 else [(1.0, END, 50.0, True)]

    return _filled(6, outcomes)


def now_or_later() -> Table:
    """States that pay a sum now, or 1 now and 10 a step later. Gamma decides which is best.

    The last action is a lottery, which looks best to code that mishandles the probabilities.
    """

    def outcomes(state: int, action: int) -> list[Outcome]:
        if action == 3:
            return [(0.03, END, 100.0, True), (0.97, END, 0.0, True)]
        if state == 0:
            return [(1.0, END, 10.0 - action, True)]
        return (
            [(1.0, 0, 1.0, False)]
            if action == 2
            else [(1.0, END, 4.5 + state / 2 - action / 8, True)]
        )

    return _filled(len(LIVE), outcomes)


def drift(sign: int) -> Table:
    """Three states whose actions are alike, so that only the stopping rule can go wrong.

    With sign 1 the values of states 1 and 2 rise from sweep to sweep, and with -1 they fall. That
    of state 0 goes the other way, once.
    """
    moves: list[list[Outcome]] = [
        [(1.0, END, -5.0 * sign, True)],
        [(0.9, 2, 3.0 * sign, False), (0.1, END, 1.0 * sign, True)],
        [(0.9, 1, 2.0 * sign, False), (0.1, END, 1.0 * sign, True)],
    ]
    return _filled(3, lambda state, action: moves[state])


def with_live_ends(table: Table) -> Table:
    """The task with its episodes ending in state 0, which also has moves, as in Blackjack."""
    return _filled(
        len(LIVE), lambda s, a: [(p, 0 if end else s2, r, end) for p, s2, r, end in table[s][a]]
    )


def fixed_policy() -> NDArray[Any]:
    """An action for each state, and not the same for all."""
    return (np.arange(N_STATES) + 1) % N_ACTIONS


def mixed_policy() -> NDArray[Any]:
    """Probabilities that lean towards the fixed policy's actions."""
    return 0.25 * np.eye(N_ACTIONS)[fixed_policy()] + 0.75 / N_ACTIONS


def _filled(size: int, outcomes: Callable[[int, int], list[Outcome]]) -> Table:
    """A table whose first `size` live states have these outcomes. The others end at once."""
    return {
        state: {
            action: outcomes(state, action) if state in LIVE[:size] else [(1.0, END, 0.0, True)]
            for action in range(N_ACTIONS)
        }
        for state in range(N_STATES)
    }
