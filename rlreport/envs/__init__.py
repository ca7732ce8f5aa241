"""Models of tasks, from Gymnasium, from a lake map and from the textbooks, and their wrappers."""

from collections.abc import Callable

from rlreport.envs.gym.making import (
    cartpole,
    discretise,
    make,
    with_action_mask,
    with_reset_options,
)
from rlreport.envs.gym.sampling import sample_model, step_limit
from rlreport.envs.gym.tables import from_gymnasium
from rlreport.envs.simulator import as_gymnasium
from rlreport.envs.tasks.cards import blackjack
from rlreport.envs.tasks.chains import (
    forest,
    gambler,
    maximisation_bias,
    one_state_loop,
    random_walk,
)
from rlreport.envs.tasks.grids import dyna_maze, four_by_three, gridworld, windy_gridworld
from rlreport.envs.tasks.lake import frozen_lake, random_map
from rlreport.envs.tasks.racing import racetrack
from rlreport.envs.tasks.rental import car_rental
from rlreport.mdp import MDP

TASKS: dict[str, Callable[..., MDP]] = {
    "blackjack": blackjack,
    "car_rental": car_rental,
    "dyna_maze": dyna_maze,
    "forest": forest,
    "four_by_three": four_by_three,
    "gambler": gambler,
    "gridworld": gridworld,
    "maximisation_bias": maximisation_bias,
    "one_state_loop": one_state_loop,
    "racetrack": racetrack,
    "random_walk": random_walk,
    "windy_gridworld": windy_gridworld,
}
"""The function behind each name that a study can give as `task`. Its arguments are the options."""

__all__ = [
    "TASKS",
    "as_gymnasium",
    "blackjack",
    "car_rental",
    "cartpole",
    "discretise",
    "dyna_maze",
    "forest",
    "four_by_three",
    "from_gymnasium",
    "frozen_lake",
    "gambler",
    "gridworld",
    "make",
    "maximisation_bias",
    "one_state_loop",
    "racetrack",
    "random_map",
    "random_walk",
    "sample_model",
    "step_limit",
    "windy_gridworld",
    "with_action_mask",
    "with_reset_options",
]
