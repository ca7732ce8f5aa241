import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

from rlreport.envs.gym.spaces import Finite
from rlreport.errors import InputError

BOX = spaces.Box(0, 1)


def env(observations, actions):
    made = gym.Env()
    made.observation_space, made.action_space = observations, actions
    return made


@pytest.mark.parametrize(
    ("space", "size", "second"),
    [
        (spaces.Discrete(3, start=-1), 3, 0),
        (spaces.Tuple([spaces.Discrete(2), spaces.Discrete(3, start=5)]), 6, (0, 6)),
        (spaces.MultiDiscrete([[2, 3], [1, 2]], start=[[1, 1], [0, -1]]), 12, [[1, 1], [0, 0]]),
        (spaces.MultiBinary(3), 8, [0, 0, 1]),
        (spaces.Box(-1, 1, (2,), np.int8), 9, [-1, 0]),
        (spaces.Box(0, 4, (), int), 5, 1),
        (spaces.Dict(at=spaces.Box(0, 3, (2,), int)), 16, {"at": [0, 1]}),
        (spaces.Dict(a=spaces.MultiBinary(1), b=spaces.Discrete(2)), 4, {"a": [0], "b": 1}),
    ],
)
def test_elements_are_numbered_row_major(space, size, second):
    finite = Finite(env(space, space))
    assert finite.n_states == finite.n_actions == size
    np.testing.assert_equal(finite.action(1), second)
    for number in range(size):
        assert space.contains(finite.action(number))
        assert finite.state(finite.action(number)) == number


@pytest.mark.parametrize("observation", [(0, 3), (-1, 0), (0,), (0, 0.5), None])
def test_an_observation_outside_the_space_is_an_error(observation):
    finite = Finite(env(spaces.Tuple([spaces.Discrete(3)] * 2), spaces.Discrete(2)))
    with pytest.raises(InputError, match="not in its observation space"):
        finite.state(observation)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (env(spaces.Tuple([BOX]), spaces.Discrete(2)), "envs.discretise"),
        (env(spaces.Box(0, np.inf, (1,), int), spaces.Discrete(2)), "bounded Box"),
        (env(spaces.Discrete(2), BOX), "DiscretizeAction"),
        (env(spaces.MultiDiscrete([10**6] * 4), spaces.Discrete(2)), "past the limit"),
        ("Taxi-v4", "must be a Gymnasium environment"),
    ],
)
def test_other_spaces_are_told_what_to_do(given, message):
    with pytest.raises(InputError, match=message):
        Finite(given)


def test_the_tightest_limit_counts():
    assert Finite(gym.wrappers.TimeLimit(gym.make("Taxi-v4"), 500)).max_steps == 200
    assert Finite(gym.make("CliffWalking-v1")).max_steps is None


def test_a_vector_of_environments_is_told_to_use_make():
    with pytest.raises(InputError, match=r"vector of 2 environments.*in place of make_vec$"):
        Finite(gym.make_vec("FrozenLake-v1", 2))
