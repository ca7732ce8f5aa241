"""Tasks with one thing changed, which test the reasons that the report gives."""

from dataclasses import replace

import gymnasium
import numpy as np
from gymnasium.envs.toy_text.frozen_lake import MAPS

from rlreport import MDP, dp, envs
from rlreport.mdp import Ints


def cliff(fall: float = -100) -> MDP:
    """CliffWalking, with this reward for a fall."""
    return _with_rewards("CliffWalking-v1", {-100: fall})


def taxi(illegal: float = -10, delivery: float = 20) -> MDP:
    """Taxi, with these rewards for an illegal pick-up or drop-off, and for a delivery."""
    return _with_rewards("Taxi-v4", {-10: illegal, 20: delivery})


def _with_rewards(name: str, new_rewards: dict[float, float]) -> MDP:
    model = envs.from_gymnasium(gymnasium.make(name))
    return replace(model, reward=np.array([new_rewards.get(old, old) for old in model.reward]))


def fatal_holes(hole: float = -10) -> MDP:
    """The report's lake with fatal holes, with this reward for a hole."""
    return envs.frozen_lake(envs.random_map(8, seed=1), rewards=(100, hole, -1))


def near_goal(distance: int = 4, seed: int = 1) -> MDP:
    """A random lake of side 32. Its goal is on the diagonal, `distance` steps from the start.

    Holes can make the path longer than that.
    """
    cells = np.array([list(row) for row in envs.random_map(32, seed=seed)])
    cells[-1, -1], cells[distance // 2, distance // 2] = "F", "G"
    return envs.frozen_lake(["".join(row) for row in cells], holes="restart")


def slipping_lake(slip: float = 0.1) -> MDP:
    """Gymnasium's 8 × 8 lake, on which a move goes to one side or the other with chance `slip`."""
    return envs.frozen_lake(MAPS["8x8"], slippery=True, rewards=(1, 0, 0), success_rate=1 - slip)


def plan_for_no_slips(_: MDP) -> Ints:
    """The best policy for a model in which moves never slip, whatever the real lake does."""
    return dp.solve(slipping_lake(0.0), gamma=0.99).policy


def plan_for_some_slips(_: MDP) -> Ints:
    """The best policy for a model in which one move in five slips, whatever the real lake does."""
    return dp.solve(slipping_lake(0.2), gamma=0.99).policy
