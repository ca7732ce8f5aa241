import gymnasium
import numpy as np
import pytest

from rlreport import dp, envs, montecarlo, scoring
from rlreport.errors import InputError
from tests.learning.tasks import Script, bandit, model, random_mdp, treadmill

A, B = 0, 1
TARGET = np.tile([0.6, 0.4, 0.0], (5, 1))
BEHAVIOUR = np.tile([0.4, 0.4, 0.2], (5, 1))


@pytest.mark.parametrize(("visits", "value"), [("first", 2), ("every", 1.5)])
def test_a_state_visited_twice(visits, value):
    settings = {"gamma": 1.0, "episodes": 1, "visits": visits}
    prediction = montecarlo.predict(Script([A, 1, A, 1]), [0, 0], **settings)
    assert prediction.values[A] == prediction.q[A, 0] == value
    assert montecarlo.control(Script([A, 1, A, 1]), **settings).q[A, 0] == value


def test_returns_are_discounted_and_averaged():
    run = montecarlo.control(Script([A, 1, B, 2, B, 4], [B, 10]), 0.5, episodes=2)
    assert run.q[:, 0].tolist() == [1 + 1 + 1, (4 + 10) / 2]


def test_a_constant_step_size():
    script = Script([A, 8], [A, 4])
    run = montecarlo.predict(script, [0, 0], 1.0, alpha=0.25, initial=4, episodes=2)
    assert run.values.tolist() == [4.75, 4]


def test_a_first_visit_to_a_pair_need_not_be_the_first_to_its_state():
    scripts = [Script([A, 1, A, 1], n_actions=2) for _ in range(40)]
    runs = [
        montecarlo.predict(script, [[0.5, 0.5]] * 2, 1.0, episodes=1, seed=seed)
        for seed, script in enumerate(scripts)
    ]
    run = runs[[script.actions for script in scripts].index([1, 0])]
    assert run.values[A] == 2 and run.q[A].tolist() == [1, 2]


@pytest.mark.parametrize(
    ("weighting", "actions", "q", "value"),
    [
        ("ordinary", [0, 0], 2, 4),
        ("weighted", [0, 0], 1, 1),
        ("ordinary", [1, 0], 2, 0),
        ("weighted", [1, 0], 1, 0),
        ("ordinary", [0, 1], 0, 0),
    ],
)
def test_importance_ratios_of_two_steps(weighting, actions, q, value):
    for seed in range(50):
        script = Script([A, 0, B, 1], n_actions=2)
        settings = {"behaviour": [[0.5, 0.5]] * 2, "weighting": weighting, "seed": seed}
        run = montecarlo.predict(script, [0, 0], 1.0, episodes=1, **settings)
        if script.actions == actions:
            break
    assert script.actions == actions
    assert (run.q[A, actions[0]], run.values[A]) == (q, value)


def test_weighted_means_and_effective_samples_follow_their_definitions():
    rewards = np.arange(30.0)
    script = Script(*([A, reward] for reward in rewards), n_actions=2)
    run = montecarlo.predict(
        script, [[0.9, 0.1]] * 2, 1.0, behaviour=[[0.3, 0.7]] * 2, episodes=len(rewards)
    )
    weights = np.array([3, 1 / 7])[script.actions]
    assert run.values[A] == pytest.approx(weights @ rewards / weights.sum())
    assert run.effective_samples == pytest.approx(weights.mean() ** 2 / (weights**2).mean())


@pytest.mark.parametrize("alpha", [None, 0.1])
@pytest.mark.parametrize("visits", ["first", "every"])
@pytest.mark.parametrize("weighting", ["weighted", "ordinary"])
def test_off_policy_with_equal_policies_is_on_policy(weighting, visits, alpha):
    settings = {"episodes": 500, "visits": visits, "alpha": alpha}
    on = montecarlo.predict(random_mdp(0), TARGET, 0.9, **settings)
    off = montecarlo.predict(
        random_mdp(0), TARGET, 0.9, behaviour=TARGET, weighting=weighting, **settings
    )
    assert off.values == pytest.approx(on.values) and off.q == pytest.approx(on.q)
    assert (on.effective_samples, off.effective_samples) == (None, 1)


@pytest.mark.parametrize("visits", ["first", "every"])
@pytest.mark.parametrize(
    "settings", [{}, {"behaviour": BEHAVIOUR}, {"behaviour": BEHAVIOUR, "weighting": "ordinary"}]
)
def test_prediction_converges_to_the_exact_values(settings, visits):
    mdp = random_mdp(3, ending=4)  # Longer episodes would give weights of infinite variance.
    run = montecarlo.predict(mdp, TARGET, 0.9, episodes=1e6, visits=visits, **settings)
    exact = dp.evaluate(mdp, TARGET, 0.9)
    taken = run.visits > 0
    assert run.values == pytest.approx(exact, abs=0.02)
    assert run.q[taken] == pytest.approx(dp.action_values(mdp, exact, 0.9)[taken], abs=0.02)


@pytest.mark.parametrize("weighting", ["weighted", "ordinary"])
def test_the_textbooks_blackjack_state(weighting):
    cards, stick_on_20 = envs.blackjack(start=(13, 2, 1)), np.arange(704) // 22 < 20
    settings = {"behaviour": np.full((704, 2), 0.5), "weighting": weighting, "episodes": 2e6}
    run = montecarlo.predict(cards, stick_on_20, 1.0, **settings)
    assert run.values @ cards.start == pytest.approx(-0.277204, abs=0.01)


def test_weighted_sampling_is_exact_where_ordinary_has_infinite_variance():
    loop = envs.one_state_loop()
    left, either = np.zeros(loop.n_states), np.full((loop.n_states, 2), 0.5)
    run = montecarlo.predict(loop, left, 1.0, behaviour=either, episodes=1000)
    assert run.values @ loop.start == pytest.approx(1)


def test_weights_too_heavy_for_floats_stay_finite():
    path = [x for state in range(1500) for x in (state, 1)]  # Each step doubles the weight.
    script = Script(path, n_states=1500, n_actions=2)
    run = montecarlo.off_policy_control(script, 1.0, epsilon=1, episodes=1, max_steps=1500)
    assert run.values == pytest.approx(np.arange(1500, 0, -1)) and 0 < run.effective_samples < 1


def test_a_policy_must_be_covered_and_must_not_peek():
    with pytest.raises(InputError, match="never takes action 2 in state 0"):
        montecarlo.predict(random_mdp(0), BEHAVIOUR, 1.0, behaviour=TARGET, episodes=1)
    cards = envs.blackjack()
    with pytest.raises(InputError, match="look alike"):
        montecarlo.predict(cards, np.arange(cards.n_states) >= 704, 1.0, episodes=1)
    with pytest.raises(InputError, match=r"policy\[0\] is 7"):
        montecarlo.predict(bandit(0, 1), [7], 1.0, episodes=1)


def test_cut_returns_are_biased_and_their_share_is_reported():
    cliff, uniform = model("CliffWalking-v1"), np.full((48, 4), 0.25)
    run = montecarlo.predict(cliff, uniform, 1.0, episodes=5000, max_steps=200)
    within = scoring.random_policy(cliff, 200)
    assert run.cut == pytest.approx(1 - within.success, abs=0.01)
    assert run.values[36] == pytest.approx(within.expected_return, rel=0.02)
    assert run.values[36] > dp.evaluate(cliff, uniform, 1.0)[36] / 2


def test_an_episode_that_the_budget_interrupts_teaches_nothing():
    run = montecarlo.control(treadmill(), 1.0, steps=25, max_steps=10)
    assert (run.q[0, 0], run.episodes, run.steps) == (10, 2, 25)


def soft_optimum(mdp, gamma, epsilon):
    """The action values of the best epsilon-greedy policy."""
    values = np.zeros(mdp.n_states)
    for _ in range(300):
        q = dp.action_values(mdp, values, gamma)
        values = (1 - epsilon) * q.max(axis=1) + epsilon * q.mean(axis=1)
    return q


@pytest.mark.parametrize("visits", ["first", "every"])
def test_control_converges_to_the_best_soft_policy(visits):
    mdp = random_mdp(3)
    run = montecarlo.control(mdp, 0.9, epsilon=0.5, episodes=500_000, visits=visits)
    assert run.q == pytest.approx(soft_optimum(mdp, 0.9, 0.5), abs=0.03)


@pytest.mark.parametrize(
    ("learn", "settings"),
    [(montecarlo.exploring_starts, {}), (montecarlo.off_policy_control, {"epsilon": 0.3})],
)
def test_greedy_targets_converge_to_the_optimum(learn, settings):
    mdp = random_mdp(3, ending=8)
    run, best = learn(mdp, 0.9, episodes=1e6, **settings), dp.solve(mdp, 0.9)
    assert run.q == pytest.approx(best.q, abs=0.05)
    assert (run.policy == best.policy)[:4].all()


@pytest.mark.parametrize(("rewards", "learned", "share"), [((1, 3), 4, 0.9), ((1, -3), 0, 0.5)])
def test_off_policy_control_stops_at_an_action_that_is_not_greedy(rewards, learned, share):
    script = Script([A, rewards[0], B, rewards[1]], n_actions=2)
    run = montecarlo.off_policy_control(script, 1.0, epsilon=1, episodes=1)
    assert run.q[B, script.actions[1]] == rewards[1]
    assert run.q[A, script.actions[0]] == learned
    assert run.effective_samples == pytest.approx(share)  # of weights (1, 2), or (1, 0)


def test_exploring_starts_cover_the_reachable_pairs_evenly():
    lake = envs.frozen_lake(["SFH", "FHF", "GHF"])
    visits = montecarlo.exploring_starts(lake, 1.0, steps=120_000, max_steps=1).visits
    assert np.flatnonzero(visits.any(axis=1)).tolist() == [0, 1, 3]
    assert visits[[0, 1, 3]] == pytest.approx(10_000, rel=0.04)


def test_exploring_starts_need_a_model():
    with pytest.raises(InputError, match="from_gymnasium"):
        montecarlo.exploring_starts(gymnasium.make("Taxi-v4"), 1.0, episodes=1)


def final_success(mdp, episodes, max_steps, seeds):
    """Mean success over Cozma and Harris's grid of gamma by epsilon."""
    table = np.empty((4, 5))
    for i, gamma in enumerate([1, 0.98, 0.96, 0.94]):
        for j, epsilon in enumerate([0.1, 0.2, 0.3, 0.4, 0.5]):
            settings = {"epsilon": epsilon, "episodes": episodes, "max_steps": max_steps}
            runs = [montecarlo.control(mdp, gamma, seed=s, **settings) for s in range(seeds)]
            scores = scoring.score_each(mdp, [run.policy for run in runs], max_steps)
            table[i, j] = scores.success.mean()
    return table


def test_the_published_trend_on_taxi():
    by_epsilon = final_success(model("Taxi-v4"), 10_000, 500, seeds=3).mean(axis=0)
    assert (np.diff(by_epsilon) > 0).all()
    # Ties are random here. Giving them to the first action, a move, adds up to 0.1 on Taxi.
    assert by_epsilon == pytest.approx([0.19, 0.51, 0.72, 0.88, 0.92], abs=0.15)


def test_the_published_trend_on_the_cliff():
    by_gamma = final_success(model("CliffWalking-v1"), 2500, 200, seeds=20).mean(axis=1)
    assert (np.diff(by_gamma) < 0).all()
    # Each figure is a share of 50 runs there and 100 here: a gap has a standard error near 0.08.
    assert by_gamma == pytest.approx([0.73, 0.54, 0.16, 0.06], abs=0.2)


def test_holes_that_end_the_episode_teach_jumping_in():
    rows = envs.random_map(8, seed=1)
    assert final_success(envs.frozen_lake(rows, holes="end"), 5000, 200, seeds=3).mean() < 0.1
    assert final_success(envs.frozen_lake(rows, holes="restart"), 5000, 200, seeds=3).mean() > 0.5
