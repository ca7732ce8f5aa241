import numpy as np
import pytest

from rlreport import dp, envs, montecarlo, scoring, td
from rlreport.errors import ConvergenceError, InputError
from rlreport.mdp.policy import uniform
from tests.learning.tasks import LEARNERS, Script, model, random_mdp, treadmill
from tests.learning.test_montecarlo import TARGET, soft_optimum

A, B = 0, 1
SLOWLY = {"steps": 3e6, "alpha": 0.003, "final_alpha": 1e-5}
ONE_STEP = ["sarsa", "expected_sarsa", "q_learning", "td_predict"]
LONGER = ["n_step_predict", "n_step_sarsa", "sarsa_lambda", "dyna_q"]


@pytest.mark.parametrize("name", ONE_STEP)
def test_two_episodes_by_arithmetic(name):
    run = LEARNERS[name](Script([A, 1, B, 4], [A, 2, B, 0]), 0.5, alpha=0.5, episodes=2)
    # After the first, A is 0.5 and B is 2. Then A moves halfway to 2 + 0.5 * 2, and B to 0.
    assert run.values.tolist() == run.q[:, 0].tolist() == [1.75, 1]


@pytest.mark.parametrize("seed", range(6))
def test_each_rule_looks_ahead_in_its_own_way(seed):
    def learned(learn, **settings):
        script = Script([B, 8], [A, 0, B, 0], n_actions=2)
        run = learn(script, 1.0, alpha=1, epsilon=0.5, episodes=2, seed=seed, **settings)
        return run.q[A, script.actions[1]], script.actions

    value, actions = learned(td.sarsa)
    assert value == (8 if actions[2] == actions[0] else 0)
    assert learned(td.q_learning)[0] == 8
    assert learned(td.expected_sarsa)[0] == 0.75 * 8
    assert learned(td.expected_sarsa, target_epsilon=1)[0] == 0.5 * 8


@pytest.mark.parametrize("name", [*ONE_STEP, *LONGER, "double_q"])
def test_a_cut_episode_still_bootstraps(name):
    run = LEARNERS[name](treadmill(), 0.9, alpha=1, episodes=500, max_steps=1)
    assert run.cut == 1 and run.values[0] == pytest.approx(10)


@pytest.mark.parametrize("name", [*ONE_STEP, *LONGER])
def test_nothing_counts_after_an_end(name):
    run = LEARNERS[name](Script([A, 1]), 1.0, alpha=1, initial=50, episodes=1)
    assert run.values[A] == 1


def test_expected_sarsa_with_a_greedy_target_is_q_learning():
    settings = {"env": model("Taxi-v4", is_rainy=True), "gamma": 0.9, "steps": 50_000}
    assert (td.expected_sarsa(target_epsilon=0, **settings).q == td.q_learning(**settings).q).all()


@pytest.mark.parametrize(
    ("learn", "target"),
    [(learn, 0) for learn in (td.q_learning, td.double_q_learning)]
    + [(learn, 0.5) for learn in (td.sarsa, td.expected_sarsa)],
)
def test_control_converges_to_the_exact_values(learn, target):
    mdp = random_mdp(3)
    run = learn(mdp, 0.9, epsilon=0.5, **SLOWLY)
    assert run.q == pytest.approx(soft_optimum(mdp, 0.9, target), abs=0.05)


def test_n_step_sarsa_converges_to_the_exact_values():
    mdp = random_mdp(3)  # Four rewards make one run noisier than SARSA's, so take the mean of some.
    runs = [td.n_step_sarsa(mdp, 0.9, epsilon=0.5, seed=seed, **SLOWLY).q for seed in range(8)]
    assert np.mean(runs, axis=0) == pytest.approx(soft_optimum(mdp, 0.9, 0.5), abs=0.03)


def test_prediction_converges_to_the_exact_values():
    mdp = random_mdp(3)
    run, exact = td.predict(mdp, TARGET, 0.9, **SLOWLY), dp.evaluate(mdp, TARGET, 0.9)
    assert run.values == pytest.approx(exact, abs=0.04)
    assert run.q[:, :2] == pytest.approx(dp.action_values(mdp, exact, 0.9)[:, :2], abs=0.04)


def test_q_learning_solves_taxi():
    taxi = model("Taxi-v4")
    run = td.q_learning(taxi, 0.99, alpha=1, epsilon=0.5, steps=1e6)
    assert run.values @ taxi.start == pytest.approx(6.327464)
    assert scoring.score(taxi, run.policy, 200).expected_return == pytest.approx(7.93)


def test_on_the_cliff_sarsa_earns_more_while_q_learning_finds_the_shortest_path():
    cliff, settings = model("CliffWalking-v1"), {"episodes": 500, "checkpoints": [100, 500]}
    sarsa, q_learning = (
        [learn(cliff, 1.0, alpha=0.5, seed=seed, **settings) for seed in range(30)]
        for learn in (td.sarsa, td.q_learning)
    )
    assert -35 < np.mean([run.checkpoints.training_return[1] for run in sarsa]) < -20
    assert -55 < np.mean([run.checkpoints.training_return[1] for run in q_learning]) < -45
    scores = scoring.score_each(cliff, [run.policy for run in q_learning], 200)
    assert (scores.expected_return == -13).all()


def test_td_needs_a_step_size():
    with pytest.raises(InputError, match="alpha must be"):
        td.sarsa(treadmill(), 1.0, alpha=None, episodes=1)
    with pytest.raises(InputError, match="target_epsilon must be"):
        td.expected_sarsa(treadmill(), 1.0, target_epsilon=-1, episodes=1)


@pytest.mark.parametrize(
    ("general", "settings", "special"),
    [
        ("n_step_predict", {"n": 1}, "td_predict"),
        ("n_step_sarsa", {"n": 1}, "sarsa"),
        ("sarsa_lambda", {"trace_decay": 0}, "sarsa"),
        ("dyna_q", {"planning_steps": 0}, "q_learning"),
    ],
)
def test_a_general_method_holds_its_special_case(general, settings, special):
    shared = {"env": model("Taxi-v4", is_rainy=True), "gamma": 0.9, "steps": 50_000}
    ours, theirs = LEARNERS[general](**shared, **settings), LEARNERS[special](**shared)
    assert (ours.q == theirs.q).all() and (ours.values == theirs.values).all()


def test_looking_past_the_end_is_monte_carlo():
    rng = np.random.default_rng(0)
    episodes = [[x for s in rng.permutation(6) for x in (s, rng.normal())] for _ in range(20)]
    settings = {"gamma": 0.9, "alpha": 0.3, "episodes": 20}
    expected = montecarlo.control(Script(*episodes, n_states=6), **settings).q
    for name, own in [
        ("n_step_predict", {"n": 6}),
        ("n_step_sarsa", {"n": 50}),
        ("sarsa_lambda", {"trace_decay": 1}),
    ]:
        run = LEARNERS[name](Script(*episodes, n_states=6), **settings, **own)
        assert run.q == pytest.approx(expected)


@pytest.mark.parametrize("name", ["n_step_predict", "n_step_sarsa"])
def test_two_steps_by_arithmetic(name):
    script = Script([0, 1, 1, 2, 2, 4], n_states=3)
    run = LEARNERS[name](script, 0.5, n=2, alpha=1, initial=8, episodes=1)
    assert run.q[:, 0].tolist() == [1 + 0.5 * 2 + 0.25 * 8, 2 + 0.5 * 4, 4]


@pytest.mark.parametrize(("traces", "trace"), [("replacing", 1), ("accumulating", 1.25)])
def test_traces_by_arithmetic(traces, trace):
    script = Script([A, 0, A, 0, B, 16], [B, 8])
    run = td.sarsa_lambda(script, 0.5, trace_decay=0.5, traces=traces, alpha=0.5, episodes=2)
    assert run.q[:, 0].tolist() == [0.5 * 16 * trace * 0.25, 8]


def test_traces_end_with_their_episode():
    run = td.sarsa_lambda(Script([A, 0], [B, 8]), 1.0, trace_decay=1, alpha=1, episodes=2)
    assert run.q[:, 0].tolist() == [0, 8]


def test_values_that_diverge_are_an_error():
    settings = {"traces": "accumulating", "trace_decay": 1, "alpha": 1, "steps": 100_000}
    with pytest.raises(ConvergenceError, match="smaller alpha"):
        td.sarsa_lambda(model("CliffWalking-v1"), 1.0, epsilon=1, **settings)


def test_a_middling_n_learns_the_random_walk_best():
    """Sutton and Barto's figure 7.2, each n at its best step size."""
    walk = envs.random_walk(19, left_reward=-1)
    policy = uniform(walk)
    exact, inside = dp.evaluate(walk, policy, 1.0), walk.reachable

    def error(n, alpha):
        settings = {"n": n, "alpha": alpha, "episodes": 10, "checkpoints": range(1, 11)}
        runs = [td.n_step_predict(walk, policy, 1.0, seed=s, **settings) for s in range(40)]
        gaps = np.array([run.checkpoints.values - exact for run in runs])[..., inside]
        return np.sqrt((gaps**2).mean(axis=2)).mean()

    one, four, many = (min(error(n, a) for a in (0.05, 0.1, 0.4, 0.8)) for n in (1, 4, 64))
    assert four < one < many and four == pytest.approx(0.27, abs=0.03)


def test_double_q_learning_is_free_of_the_maximisation_bias():
    """Example 6.7: going left is worth -0.1, and Q-learning takes it for more than 0."""
    task = envs.maximisation_bias()
    start, left = task.start.argmax(), list(task.actions).index("left")
    single, double = (
        np.mean([learn(task, 1.0, episodes=100, seed=s).q[start, left] for s in range(200)])
        for learn in (td.q_learning, td.double_q_learning)
    )
    assert double < 0 < single


def test_planning_spreads_one_reward_along_the_whole_path():
    script = Script([0, 0, 1, 0, 2, 8], n_states=3)
    run = td.dyna_q(script, 0.5, alpha=1, planning_steps=200, episodes=1)
    assert run.q[:, 0].tolist() == [2, 4, 8]


def test_planning_shortens_the_way_through_the_dyna_maze():
    """Figure 8.2: by the fifth episode, 50 planning steps are near the shortest path of 14."""
    settings = {"episodes": 5, "checkpoints": [4, 5], "max_steps": 10**5}

    def fifth(n):
        maze = envs.dyna_maze()
        runs = [td.dyna_q(maze, 0.95, planning_steps=n, seed=s, **settings) for s in range(30)]
        return np.mean([run.checkpoints.episode_length[1] for run in runs])

    assert 14 < fifth(50) < 20 and fifth(0) > 100
