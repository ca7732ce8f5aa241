import pytest

from rlreport import envs
from rlreport.envs.gym.spaces import Finite
from rlreport.errors import InputError


@pytest.mark.parametrize(
    ("id", "options", "message"),
    [
        ("Taxi-v3", {}, "retired; use 'Taxi-v4'"),
        ("CliffWalking-v0", {}, "retired; use 'CliffWalking-v1'"),
        ("Taxi", {}, "use 'Taxi-v4'"),
        ("FrozenLak-v1", {}, "did you mean 'FrozenLake-v1'"),
        ("absent_module:Maze-v0", {}, "absent_module"),
        ("FrozenLake-v1", {"slippery": True}, "did you mean 'is_slippery'"),
        ("FrozenLake-v1", {"is_slippery": "false"}, "is_slippery must be true or false"),
        ("FrozenLake-v1", {"map_name": "8x9"}, "did you mean '8x8'"),
        ("FrozenLake-v1", {"desc": ["SF", "XG"]}, "row 2, column 1"),
        ("Taxi-v4", {"rainy_probability": 80}, "rainy_probability"),
        ("Taxi-v4", {"max_steps": 0}, "max_steps"),
    ],
)
def test_errors_say_what_to_write(id, options, message):
    with pytest.raises(InputError, match=message):
        envs.make(id, **options)


def test_letter_case_does_not_matter_and_the_limit_is_replaced():
    mdp = envs.from_gymnasium(envs.make("frozenlake-v1", 300, desc="sf\nhg", is_slippery=False))
    assert mdp.digest == envs.frozen_lake(["SF", "HG"], rewards=(1, 0, 0)).digest
    assert mdp.max_steps == 300


def test_cartpole_has_finite_observations_to_the_end_of_an_episode():
    env = envs.cartpole(bins=(1, 2, 6, 3), max_steps=50)
    finite = Finite(env)
    seen, ended = {finite.state(env.reset(seed=0)[0])}, False
    while not ended:
        observation, _, ended, *_ = env.step(1)
        seen.add(finite.state(observation))
    assert (finite.n_states, finite.max_steps) == (36, 50)
    assert len(seen) > 3
