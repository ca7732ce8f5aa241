"""What a stored run says about its policy, its solver and its cell."""

import time
from itertools import count

import numpy as np
import pytest

from rlreport import dp, envs, scoring, td
from rlreport.errors import InputError
from rlreport.study.records import SCORE_COLUMNS
from rlreport.study.training.best import best_cell
from rlreport.study.training.planner_runs import RESIDUALS_KEPT, kept_sweeps
from rlreport.support import timing
from tests.studies import LAKE, MAP, results, run


def one(env, experiment):
    return f'envs.e = {{ {env} }}\n[[experiments]]\nenv = "e"\n{experiment}\n'


def test_policy_evaluation_scores_the_policy_that_it_is_given(tmp_path):
    text = one(
        'id = "FrozenLake-v1"', 'method = "policy_evaluation"\npolicy = "random"\ngamma = 0.99'
    )
    stored = results(tmp_path, text)
    assert stored.runs["return"].item() == pytest.approx(0.013940, abs=1e-6)
    assert stored.runs["agreement"].isna().all()
    assert (stored.examples[0].arrays["given_policy"] == 0.25).all()


@pytest.mark.parametrize(("limit", "source"), [("", "default"), (", max_steps = 1000", "study")])
def test_a_score_that_the_limit_decides_is_stored_with_the_score_it_hides(tmp_path, limit, source):
    env = 'task = "gambler", options = { heads = 0.55 }, start = 25' + limit
    stored = results(tmp_path, one(env, 'method = "solve"\ngamma = 1'))
    [(_, row)] = stored.runs.iterrows()
    assert stored.tasks["e"].limit_from == source
    assert row["unlimited_return"] == pytest.approx(0.993374, abs=1e-6)
    assert row["return"] < 0.9
    assert row["unfinished"] > row["unlimited_return"] - row["return"]


def test_the_residual_is_that_of_each_sweep(tmp_path):
    stored = results(
        tmp_path, one('id = "FrozenLake-v1"', 'method = "policy_iteration"\ngamma = 0.99')
    )
    solution = dp.policy_iteration(
        envs.from_gymnasium(envs.make("FrozenLake-v1")), 0.99, record=True, history=True
    )
    sweeps = stored.curves["sweep"].astype(int)
    assert stored.curves["residual"].tolist() == solution.residuals[sweeps - 1].tolist()
    assert (np.diff(stored.curves["residual"]) > 0).any()
    kept = stored.examples[0].arrays["history_policies"]
    assert len(kept) > 2 and np.array_equal(kept, solution.history.policies)


def test_thinning_keeps_every_leap_of_the_residual():
    rounds = np.tile(0.9 ** np.arange(701), 13)
    kept = kept_sweeps(rounds)
    assert len(kept) <= RESIDUALS_KEPT
    assert {*range(0, len(rounds), 701), len(rounds) - 1} <= set(kept)


@pytest.mark.parametrize("scale", [1e-12, 1, 1e9])
def test_the_best_cell_and_the_threshold_do_not_depend_on_the_unit_of_reward(tmp_path, scale):
    rewards = [100 * scale, -10 * scale, -scale]
    learner = 'method = "q_learning"\ngamma = 0.99\nepisodes = [1, 500]\nseeds = 1'
    runs = results(tmp_path, one(f"{MAP}, rewards = {rewards}, max_steps = 50", learner)).runs
    assert runs["best"].tolist() == [False, True]
    assert runs["solved_steps"].notna().tolist() == [False, True]


def cells(**columns):
    scores = np.full((len(columns["mean_return"]), 1, len(SCORE_COLUMNS)), np.nan)
    for name, values in columns.items():
        scores[:, 0, SCORE_COLUMNS.index(name.rstrip("_"))] = values
    return scores


@pytest.mark.parametrize("scale", [1e-15, 1, 1e15])
@pytest.mark.parametrize(
    ("returns", "best"),
    [
        ([0.1 + 0.2, 0.3], 1),
        ([0.3000000005 + 1e-16, 0.3000000005 - 1e-16], 1),
        ([0.1 + 0.2 - 0.3, 0], 1),
        ([0.300001, 0.3], 0),
        ([-np.inf, -np.inf], 1),
        ([0, np.nan], 0),
    ],
)
def test_returns_that_differ_only_by_rounding_go_to_the_faster_learner(scale, returns, best):
    scores = cells(return_=returns, mean_return=[0.1, 0.2]) * scale
    assert best_cell(scores, "return", reward_scale=scale) == best


@pytest.mark.parametrize(
    ("measure", "best"), [("return", 0), ("mean_return", 1), ("success", 2), ("error", 3)]
)
def test_the_best_cell_is_chosen_by_the_measure_asked_for(measure, best):
    first, second, third, fourth = np.eye(4)
    scores = cells(return_=first, mean_return=second, success=third, error=1 - fourth)
    assert best_cell(scores, measure, 1) == best


def test_choose_by_reaches_the_fresh_seeds(tmp_path):
    learner = 'method = "q_learning"\ngamma = 0.9\nalpha = [0.02, 0.9]\nsteps = 20_000\nseeds = 5'
    text = one(f"{MAP}, slippery = true, max_steps = 30", learner + "\nfresh_seeds = 1\n")
    for measure in ("return", "mean_return", "success"):
        runs = results(tmp_path, f'{text}choose_by = "{measure}"').runs
        means = runs[runs["stage"] == "sweep"].groupby("alpha")[measure].mean()
        assert runs["alpha"].iloc[-1] == means.idxmax()


def test_the_mean_over_training_is_the_area_under_the_curve(tmp_path):
    stored = results(tmp_path, LAKE + 'spacing = "log"\ncheckpoints = 8')
    episodes, returns = (stored.curve(stored.runs, name)[0] for name in ("episodes", "return"))
    each_episode = returns[np.searchsorted(episodes, np.arange(1, 201))]
    assert stored.runs["mean_return"][0] == pytest.approx(each_episode.mean())
    assert each_episode.mean() != pytest.approx(returns.mean())


def test_a_seed_from_a_clock_is_stored_whole_and_verifies(tmp_path):
    text = LAKE.replace("[0.1, 0.3]", "0.1") + "first_seed = 1700000000123\n"
    stored = results(tmp_path, text + '[[experiments]]\nenv = "lake"\nmethod = "solve"\ngamma = 1')
    assert stored.runs["seed"].dropna().tolist() == list(range(1700000000123, 1700000000128))
    run(tmp_path, "verify", "--workers", "1")
    with pytest.raises(InputError, match=r"first seed.*past the limit"):
        results(tmp_path, LAKE + f"first_seed = {2**53 + 1}")


def test_seed_offset_moves_every_seed(tmp_path):
    plain = results(tmp_path / "a", LAKE + "fresh_seeds = 2").runs
    moved = results(tmp_path / "b", "seed_offset = 3\n" + LAKE + "fresh_seeds = 2").runs
    assert (moved["seed"] - plain["seed"]).tolist() == [3] * 12
    assert moved["steps"][:2].tolist() == plain["steps"][3:5].tolist()


def test_lists_and_text_that_looks_like_a_number_are_values_of_an_axis(tmp_path):
    (tmp_path / "mine.py").write_text(
        "from rlreport import envs\n"
        "def make(k):\n    return envs.frozen_lake(['SG'], rewards=(len(repr(k)), 0, 0))\n"
    )
    solver = 'method = "solve"\ngamma = 0.9\nvary = { k = [1, "1", true, [1, 2], { a = 1 }] }'
    runs = results(tmp_path, one('function = "mine.py:make"', solver)).runs
    assert runs["return"].tolist() == [1, 3, 4, 6, 8]
    assert runs["task"].nunique() == 5
    assert runs["env.k"][3] == "[1, 2]"


def test_an_experiments_max_steps_cuts_training_but_not_the_score(tmp_path):
    learner = 'method = "q_learning"\ngamma = 1\nepisodes = 50\nseeds = 1\nmax_steps = [2, 40]'
    runs = results(tmp_path, one('map = ["SFFFG"], max_steps = 40', learner)).runs
    lake = envs.frozen_lake(["SFFFG"])
    short = td.q_learning(lake, 1, episodes=50, max_steps=2)
    assert runs[["max_steps", "steps", "cut"]].iloc[0].tolist() == [2, 100, 1]
    assert runs["return"].tolist() == [scoring.score(lake, short.policy, 40).expected_return, 97]


def test_each_run_is_trained_and_scored_on_its_own_map(tmp_path):
    both = 'method = ["solve", "q_learning"]\ngamma = 0.99\nepisodes = 100\nseeds = 6'
    stored = results(
        tmp_path, one('size = 5, frozen = 0.6, map_seed = "run", max_steps = 40', both)
    )
    lakes = [envs.frozen_lake(envs.random_map(5, 0.6, seed)) for seed in range(6)]
    optima = [scoring.optimum(lake, 40).expected_return for lake in lakes]
    learned = [
        scoring.score(
            lake, td.q_learning(lake, 0.99, episodes=100, max_steps=40, seed=seed).policy, 40
        )
        for seed, lake in enumerate(lakes)
    ]
    assert stored.runs["optimal_return"].tolist() == optima * 2
    assert stored.runs["return"].tolist() == optima + [score.expected_return for score in learned]
    task = stored.tasks["e"]
    assert task.random_return == pytest.approx(
        np.mean([scoring.random_policy(lake, 40).expected_return for lake in lakes])
    )
    assert task.model.digest == lakes[0].digest and stored.examples[1].seed == 0


def test_actions_that_are_not_available_reach_no_score_or_example(tmp_path):
    every = '["value_iteration", "policy_iteration", "policy_evaluation", "sarsa", "mc_prediction"]'
    text = f'method = {every}\ngamma = 1\npolicy = "random"\nepisodes = 300\nseeds = 1'
    stored = results(tmp_path, one('task = "gambler", options = { target = 10 }', text))
    available = stored.tasks["e"].model.available
    assert not np.isinf(stored.runs.select_dtypes("number")).any(axis=None)
    assert not np.isinf(stored.curves.select_dtypes("number")).any(axis=None)
    assert stored.runs["agreement"][:2].tolist() == [1, 1]
    for example in stored.examples:
        assert np.array_equal(np.isneginf(example.arrays["q"]), ~available)
        assert np.isfinite(example.arrays["values"]).all()


def test_a_planner_on_an_approximate_model_is_scored_by_episodes(tmp_path):
    env = 'id = "CartPole-v1", bins = [[1, 1, 6, 6]], evaluation_episodes = 3'
    env += ', model = "sampled", model_steps = 5000'
    stored = results(tmp_path, one(env, 'method = "value_iteration"\ngamma = 0.9'))
    [(_, row)] = stored.runs.iterrows()
    assert not row["exact"] and row[["estimate", "truth", "optimal_return"]].isna().all()
    real = envs.discretise(envs.make("CartPole-v1"), [1, 1, 6, 6])
    played = scoring.estimate(real, [stored.examples[0].arrays["policy"]], 3, 500)
    assert row["return"] == pytest.approx(played.expected_return[0])


def test_a_learners_curve_says_how_it_converges(tmp_path):
    learner = (
        'method = "q_learning"\ngamma = 0.5\nalpha = 1\nepsilon = 1\nepisodes = 400\nseeds = 1'
    )
    stored = results(
        tmp_path, one('map = ["SFG"], max_steps = 40', learner + "\ncheckpoints = 400")
    )
    curve = stored.curves
    assert curve["episode_length"].sum() == stored.runs["steps"].item()
    assert curve["q_error"].iloc[0] > 1 and curve["q_error"].iloc[-1] == pytest.approx(0, abs=1e-9)
    assert curve["q_change"].max() == 100 and curve["q_change"].iloc[-1] == 0
    assert curve["mean_value"].iloc[-1] == (49 + 100) / 2


@pytest.mark.parametrize("seconds", [0.0002, 0.003, 0.03, 1.0])
def test_work_is_timed_truly_on_a_clock_that_ticks_every_16_ms(monkeypatch, seconds):
    now, reads = [0.007], count()

    def work():
        now[0] += seconds

    def true_time():
        return now[0] + next(reads) * 1e-6

    monkeypatch.setattr(time, "perf_counter", true_time)
    monkeypatch.setattr(time, "thread_time", lambda: int(true_time() * 64) / 64)
    monkeypatch.setattr(timing, "_tick", timing._tick.__wrapped__)
    assert timing._tick() == 1 / 64
    monkeypatch.setattr(timing, "_tick", lambda: 1 / 64)
    assert timing.timed_closely(work)[1] == pytest.approx(seconds, rel=0.2)
    assert timing.timed(work)[1] == pytest.approx(seconds, rel=0.05)
