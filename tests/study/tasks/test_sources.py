"""The ways in which a study can name a task."""

import gymnasium
import numpy as np
import pytest

from rlreport import dp, envs, montecarlo, scoring
from rlreport.errors import InputError
from rlreport.study.training.plan import read_plan
from tests.studies import results, write

SOLVE = 'method = "solve"\ngamma = 1'


def study(env, experiment=SOLVE):
    return f'[envs.e]\n{env}\n[[experiments]]\nenv = "e"\n{experiment}\n'


def model(folder, env, **files):
    return read_plan(write(folder, study(env), **files)).tasks["e"].model


def test_a_named_task_takes_options_and_axes(tmp_path):
    env = 'task = "Gambler"\noptions = { target = 4 }\nstart = 1\nmax_steps = "none"'
    runs = results(tmp_path, study(env, SOLVE + "\nvary = { heads = [0.25, 0.4] }")).runs
    assert runs["return"].tolist() == pytest.approx([0.25**2, 0.4**2])  # Bold play: two wins.


def test_a_function_may_return_a_bare_table(tmp_path):
    table = {0: {0: [(1, 0, 1, True)], 1: [(1, 1, 2, False)]}, 1: {0: [(1, 1, 5, True)]}}
    write(tmp_path, "", mine=f"def P(): return {table}")
    runs = results(tmp_path, study('function = "mine.py:P"\nstart = 0')).runs
    assert runs[["return", "exact"]].to_numpy().tolist() == [[7, True]]


def test_states_may_be_of_the_users_own_classes(tmp_path):
    code = (
        "import enum, typing, rlreport\n"
        "class At(typing.NamedTuple): x: int\n"
        "Move = enum.Enum('Move', 'ON OFF')\n"
        "def rules(s, a): yield 1, At(s.x + 1), a is Move.ON, s.x == 2\n"
        "def make(): return rlreport.MDP.from_outcomes(rules, [At(0)], list(Move))\n"
    )
    write(tmp_path, "", mine=code)
    assert results(tmp_path, study('function = "mine.py:make"')).runs["return"].tolist() == [3]


def test_arrays_may_be_by_state_first_with_a_terminal_reward(tmp_path):
    moves = np.zeros((3, 2, 3))
    moves[0, 0, 1] = moves[0, 1, 2] = moves[1, :, 1] = moves[2, :, 2] = 1
    np.savez(tmp_path / "m.npz", P=moves, R=[0.0, -1.0, 1.0], terminal=[1, 2])
    env = 'arrays = "m.npz"\naxes = "sas"\n'
    with pytest.raises(InputError, match="terminal_reward"):
        model(tmp_path, env)
    for meaning, best in (("paid", 1), ("ignored", 0)):
        made = model(tmp_path, env + f'terminal_reward = "{meaning}"')
        assert scoring.optimum(made, 10).expected_return == best


def test_taxis_mask_binds_only_when_asked(tmp_path):
    assert model(tmp_path, 'id = "Taxi-v4"').available.all()
    masked = model(tmp_path, 'id = "Taxi-v4"\naction_mask = true')
    taxi = gymnasium.make("Taxi-v4").unwrapped
    for state in np.flatnonzero(masked.reachable):
        assert masked.available[state].tolist() == taxi.action_mask(state).astype(bool).tolist()


def test_a_module_of_the_users_may_register_an_id(tmp_path):
    code = (
        "import gymnasium\n"
        "gymnasium.register('Pond-v0', 'gymnasium.envs.toy_text:FrozenLakeEnv', "
        "kwargs=dict(desc=['{}'], is_slippery=False))"
    )
    for row in ("SFG", "SFFG"):
        assert model(tmp_path, 'id = "mine:Pond-v0"', mine=code.format(row)).n_states == len(row)


def test_each_run_is_scored_on_the_map_of_its_own_seed(tmp_path):
    env = 'size = 5\nmap_seed = "run"\nfrozen = 0.6\nslippery = true\nmax_steps = 40'
    learn = 'method = "mc_control"\ngamma = 1\nepsilon = [0.2, 0.4]\nepisodes = 100\nseeds = 4'
    stored = results(tmp_path, study(env, learn + "\nfresh_seeds = 2"))
    assert list(stored.tasks) == ["e"]
    assert stored.runs["optimal_return"].nunique() == 6
    for run in stored.runs.to_dict("records"):
        seed = int(run["seed"])
        lake = envs.frozen_lake(envs.random_map(5, 0.6, seed), slippery=True)
        learned = montecarlo.control(
            lake, gamma=1, epsilon=run["epsilon"], episodes=100, max_steps=40, seed=seed
        )
        exact = scoring.score(lake, learned.policy, 40), scoring.optimum(lake, 40)
        assert [run["return"], run["optimal_return"]] == pytest.approx(
            [score.expected_return for score in exact]
        )


def test_cartpole_is_planned_on_a_sample_and_scored_on_the_real_thing(tmp_path):
    env = (
        'id = "CartPole-v1"\nbins = [2, [1, 1, 6, 6]]\nmodel = "sampled"\nmodel_steps = 5000\n'
        "max_steps = 100\nevaluation_episodes = 3"
    )
    both = 'method = ["value_iteration", "q_learning"]\ngamma = 0.95\nepisodes = 5\nseeds = 1'
    stored = results(tmp_path, study(env, both))
    assert [task.n_states for task in stored.tasks.values()] == [16, 36]
    assert len(stored.runs) == 4
    assert not stored.runs["exact"].any()
    assert stored.runs[["optimal_return", "estimate", "truth"]].isna().all(axis=None)

    cart = envs.discretise(envs.make("CartPole-v1", 100), [1, 1, 6, 6])
    sampled = envs.sample_model(cart, 5000, plan=lambda model: dp.solve(model, 0.99).q)
    policy = dp.value_iteration(sampled, 0.95, in_place=True).policy
    planned = stored.runs.query("method == 'value_iteration'")["return"].iloc[1]
    assert planned == pytest.approx(scoring.estimate(cart, [policy], 3, 100).expected_return[0])


FLATTERED = """
import gymnasium as gym
class E(gym.Env):
    observation_space, action_space = gym.spaces.Discrete(1), gym.spaces.Discrete(2)
    P = {0: {0: [(1, 0, 1, True)], 1: [(1, 0, 100, True)]}}
    def reset(self, seed=None, options=None): super().reset(seed=seed); return 0, {}
    def step(self, a): return 0, [1, -7][a], True, False, {}
def with_an_end():
    return {0: {0: [(1, 1, 1, True)], 1: [(1, 1, 100, True)]}, 1: {0: [(1, 1, 0, True)]}}
"""


@pytest.mark.parametrize(
    ("written", "real"), [("approximate", -7), ("mine.py:with_an_end", -7), ("sampled", 1)]
)
def test_an_approximate_models_own_score_is_never_the_result(tmp_path, written, real):
    write(tmp_path, "", mine=FLATTERED)
    env = f'function = "mine.py:E"\nmodel = "{written}"'
    if written == "sampled":
        env += "\nmodel_steps = 50"
    stored = results(tmp_path, study(env))
    assert stored.runs[["return", "exact"]].to_numpy().tolist() == [[real, False]]
    assert stored.tasks["e"].planned_on


@pytest.mark.parametrize(
    ("env", "message"),
    [
        ('task = "gamblr"', "gambler"),
        ('task = "gambler"\noptions = { head = 0.4 }', "heads"),
        ('id = "CartPole-v1"\nbins = [3, 3, 6, 6]', r"write \[\[3, 3, 6, 6\]\]"),
        ('id = "CartPole-v1"\nbins = [[3, 6]]', "one number or 4"),
        ('id = "CartPole-v1"\nbins = 3', 'model = "sampled"'),
        ('id = "CartPole-v1"\nbins = 3\nmodel = "approximate"', "no table"),
        ('id = "Taxi-v4"\nlow = 0', "low goes only with bins"),
        ('id = "Taxi-v4"\nmodel = "approximate"\nmodel_steps = 9', "only with model = "),
        ("size = 4\nbins = 3", "bins goes only with id"),
        ('function = "rlreport.envs:forest"\nmodel = "sampled"', "needs a Gymnasium environment"),
    ],
)
def test_keys_that_do_not_go_together_are_refused(tmp_path, env, message):
    with pytest.raises(InputError, match=f"study.toml, line.*{message}"):
        model(tmp_path, env)
