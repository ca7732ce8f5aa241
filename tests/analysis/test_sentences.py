"""Every kind of finding turns round when its data do.

One small study is trained. Each test then replaces some of its results in memory.
"""

import numpy as np
import pytest

import rlreport
from rlreport import analysis
from rlreport.analysis.exhibits import comparisons
from rlreport.analysis.runs import all_runs, by_task, of_kind
from tests.studies import train, write

SEEDS = 12

STUDY = f"""
envs.a = {{ title = "A", map = ["SF", "FG"], max_steps = 9, rewards = [101, -10, -1] }}
envs.b = {{ title = "B", map = ["SFF", "FFG"], max_steps = 9, rewards = [102, -10, -1] }}

[[experiments]]
env = ["a", "b"]
method = ["value_iteration", "policy_iteration"]
gamma = 0.9

[[experiments]]
env = ["a", "b"]
method = ["sarsa", "q_learning"]
gamma = 0.9
epsilon = [0.1, 0.3, 0.5]
steps = 400
checkpoints = 4
seeds = {SEEDS}
fresh_seeds = {SEEDS}
compare = "Race"

[[experiments]]
env = "a"
method = "mc_control"
gamma = [0.5, 0.9]
epsilon = [0.1, 0.3, 0.5]
steps = 400
checkpoints = 4
seeds = {SEEDS}

[[experiments]]
env = "b"
method = "mc_prediction"
policy = "random"
gamma = 0.9
visits = ["first", "every"]
episodes = 4
checkpoints = 2
seeds = {SEEDS}
"""

JITTER = np.linspace(-1, 1, SEEDS)[:, None]

BOTH_WAYS = pytest.mark.parametrize(
    ("a", "b"), [("SARSA", "Q-learning"), ("Q-learning", "SARSA")], ids=["as is", "reversed"]
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("study"), STUDY)
    train(folder)
    return folder


class Planted:
    """Stored results whose numbers a test can replace."""

    def __init__(self, folder):
        self.results = rlreport.load(folder)
        self.runs, self.planted = self.results.runs, {}
        self.stored_curve, self.results.curve = self.results.curve, self.planted_curve

    def planted_curve(self, runs, column):
        stored = zip(runs.index, self.stored_curve(runs, column), strict=True)
        return np.array([self.planted.get((row, column), curve) for row, curve in stored], float)

    def rows(self, label, task="a", **settings):
        names = [e.name for e in self.results.experiments.values() if e.label == label]
        chosen = self.runs["experiment"].isin(names) & (self.runs["task"] == task)
        for setting, value in settings.items():
            chosen &= self.runs[setting] == value
        return self.runs.index[chosen]

    def set(self, rows, **columns):
        for column, values in columns.items():
            self.runs[column] = self.runs[column].astype(float)
            self.runs.loc[rows, column] = np.resize(values, len(rows))

    def curve(self, rows, column, values):
        """Give each run a curve: one for all, or one for each seed."""
        for row, curve in zip(
            rows, np.resize(values, (len(rows), np.shape(values)[-1])), strict=True
        ):
            self.planted[row, column] = curve

    def learn(self, rows, returns):
        """Give each run these returns of its greedy policy. The optimum is 100."""
        returns = np.broadcast_to(returns, (SEEDS, 4))
        self.curve(rows, "return", returns)
        self.curve(rows, "success", returns / 100)
        final = {"return": returns[:, -1], "success": returns[:, -1] / 100}
        self.set(rows, **final, mean_return=returns.mean(axis=1))

    def report(self):
        return analysis.report(self.results)


@pytest.fixture
def data(folder):
    return Planted(folder)


@BOTH_WAYS
def test_final_return_and_return_over_training_are_ranked_apart(data, a, b):
    data.learn(data.rows(a), np.add(JITTER, [0, 0, 0, 80]))
    data.learn(data.rows(b), np.add(JITTER, [60, 60, 60, 60]))
    report = data.report()
    final, over_training = report["race-a-returns"], report["race-a-curves"]
    assert final.finding == f"In final return on A, {a} (80) is clearly ahead of {b} (60)."
    assert [row[0] for row in final.table[1:]] == [a, b]
    assert final.table[2][3] == "clearly lower"
    assert over_training.finding.startswith(
        f"In mean return over training on A, {b} (60) is clearly ahead of {a} (20)."
    )
    assert "chosen within each grid by final return" in final.caption


@BOTH_WAYS
def test_a_higher_mean_is_not_a_clear_lead(data, a, b):
    data.learn(data.rows(a), 51 + 40 * JITTER)
    data.learn(data.rows(b), 50 - 40 * JITTER)
    assert data.report()["race-a-returns"].finding == (
        f"In final return on A, {a} (51) has the best mean, but the difference from {b} (50) "
        "is not significant."
    )


@BOTH_WAYS
def test_a_threshold_gives_its_level_seeds_budget_and_precision(data, a, b):
    data.learn(data.rows(a), [[0, 99, 94, 99]] * 8 + [[0, 0, 99, 0]] + [[0, 0, 0, 0]] * 3)
    data.learn(data.rows(b), [[0, 0, 0, 99]] * 5 + [[0, 0, 0, 0]] * 7)
    curves = data.report()["race-a-curves"]
    assert "success 0.95 (95% of the optimum's 1.00)" in curves.method
    assert "400 steps a run" in curves.caption
    assert curves.table[1][3:] == ["9 of 12", "8", "100 to 200"]
    assert curves.table[2][3:] == ["5 of 12", "5", "not reached"]


@BOTH_WAYS
def test_the_summary_of_several_tasks(data, a, b):
    for task in "ab":
        data.learn(data.rows(a, task), 99 + JITTER)
        data.learn(data.rows(b, task), 50 + JITTER)
    finding = data.report()["race-solved"].finding
    assert f"{a} is clearly first on A and B." in finding


def test_a_learner_behind_at_every_checkpoint_is_never_ranked_ahead(data):
    rng = np.random.default_rng(0)
    for _ in range(60):
        behind, ahead = rng.permutation(["SARSA", "Q-learning"])
        # The learner that is behind is erratic, so its lucky seeds reach the threshold first.
        erratic = rng.choice([0.0, 100.0], size=(SEEDS, 4))
        steady = erratic.mean(axis=0) + rng.uniform(0.01, 10, 4) + rng.uniform(0, 5) * JITTER
        data.learn(data.rows(behind), erratic)
        data.learn(data.rows(ahead), steady)
        all_runs.cache_clear()
        rivals = of_kind(by_task(all_runs(data.results))[0], "control")[:2]
        for make in (comparisons.final_returns, comparisons.learning):
            exhibit = make(rivals, "Race")
            assert exhibit.table[1][0] == ahead
            assert exhibit.finding.index(ahead) < exhibit.finding.index(behind)


@pytest.mark.parametrize(
    ("returns", "sentence"),
    [
        ([20, 30, 40], "improves as ε grows: 0.40 (ε = 0.5, at the edge of the grid) is clearly"),
        ([40, 30, 20], "gets worse as ε grows: 0.40 (ε = 0.1, at the edge of the grid) is clearly"),
        ([24, 37, 24], "is best at a middle value of ε: 0.37 (ε = 0.3) is clearly better than"),
        ([37, 18, 30], "has a dip at a middle value of ε: 0.37 (ε = 0.1"),
        ([30, 30.006, 30], "is the same at every ε."),
    ],
)
def test_an_axis_is_described_by_its_shape(data, returns, sentence):
    for epsilon, value in zip([0.1, 0.3, 0.5], returns, strict=True):
        data.learn(data.rows("MC control", epsilon=epsilon), value + JITTER)
    assert sentence in data.report()["a-mc-control-curves-epsilon-steps"].finding


@pytest.mark.parametrize(("best", "worst"), [(0.5, 0.1), (0.1, 0.5), (0.3, 0.1)])
def test_a_heatmap_names_its_best_cell_and_an_edge(data, best, worst):
    data.learn(data.rows("MC control"), [50])
    data.learn(data.rows("MC control", epsilon=worst, gamma=0.5), [10])
    data.learn(data.rows("MC control", epsilon=best, gamma=0.5), [90])
    data.runs.loc[data.rows("MC control"), "best"] = False
    data.runs.loc[data.rows("MC control", epsilon=best, gamma=0.5), "best"] = True
    finding = data.report()["a-mc-control-return"].finding
    assert (
        f"the best cell of MC control on A is γ = 0.5, ε = {best}, with final return 90" in finding
    )
    assert (f"and ε = {best}, so a wider one" in finding) == (best != 0.3)


@BOTH_WAYS
def test_sensitivity_names_the_method_that_depends_most_on_its_setting(data, a, b):
    for epsilon, value in {0.1: 10, 0.3: 90, 0.5: 40}.items():
        data.learn(data.rows(a, epsilon=epsilon), value + JITTER)
        data.learn(data.rows(b, epsilon=epsilon), 50 + 10 * epsilon + JITTER)
    finding = data.report()["race-a-sensitivity"].finding
    assert f"widest range for {a}, from 10 to 90 along ε" in finding
    assert finding.endswith(f"at the edge of the grid for {b} (ε = {_best_epsilon(data, b)}).")


def _best_epsilon(data, label):
    return data.runs.loc[data.rows(label, stage="fresh"), "epsilon"].iloc[0]


@pytest.mark.parametrize(
    ("backups", "returns", "answer"),
    [
        (50, [0, 99, 99, 99], "value iteration needs fewer samples than SARSA"),
        (250, [0, 99, 99, 99], "SARSA needs fewer samples than value iteration"),
        (150, [0, 99, 99, 99], "value iteration and SARSA need about as many samples"),
        (250, [0, 0, 0, 0], "value iteration needs fewer samples than SARSA"),
        (900, [0, 0, 0, 0], "the runs do not show whether SARSA"),
        (50, [99, 99, 99, 99], "the runs do not show whether SARSA"),
    ],
)
def test_dp_against_mc_says_which_needs_more_samples(data, backups, returns, answer):
    data.set(data.rows("value iteration"), backups=backups)
    data.learn(data.rows("SARSA"), returns)
    finding = data.report()["samples"].finding
    assert finding.startswith(f"On A, {answer}") or finding.startswith(f"On A and B, {answer}")
    assert "backups, which read the model" in finding


@pytest.mark.parametrize("earned", [50, 95])
def test_reaching_the_goal_the_long_way_is_not_passed_off_as_optimal(data, earned):
    data.set(data.rows("value iteration"), backups=900)
    data.learn(data.rows("Q-learning"), [0])
    data.learn(data.rows("SARSA"), [100])
    data.set(data.rows("SARSA"), **{"return": earned})
    report = data.report()
    warning = "earn only 50 with SARSA, where the optimum earns 100."
    for name in ("race-a-curves", "a-samples"):
        assert (warning in report[name].finding) == (earned == 50)
    assert ("earns a far worse return" in report["samples"].finding) == (earned == 50)


def test_a_planner_that_falls_short_wins_no_race(data):
    data.set(data.rows("value iteration"), backups=1, success=0.5)
    data.learn(data.rows("SARSA"), [99])
    assert data.report()["samples"].finding.startswith("On A, value iteration at γ = 0.9 does not")


@pytest.mark.parametrize(
    ("a", "b"), [("value iteration", "policy iteration"), ("policy iteration", "value iteration")]
)
def test_value_against_policy_iteration(data, a, b):
    for task in "ab":
        data.set(data.rows(a, task), iterations=1, backups=900)
        data.set(data.rows(b, task), iterations=9, backups=100)
        data.results.timings[data.rows(a, task)] = 1.0
        data.results.timings[data.rows(b, task)] = 2.0
    report = data.report()
    finding = report["value-against-policy-iteration"].finding.lower()
    assert f"{a} takes fewer iterations than {b} in 2 of 2 cases." in finding
    assert f"{b} takes fewer backups than {a} in 2 of 2 cases." in finding
    assert report["value-against-policy-iteration-time"].finding.lower().startswith(a)


@pytest.mark.parametrize(("a", "b"), [("first", "every"), ("every", "first")])
def test_predictors_by_error_and_bias(data, a, b):
    good, poor = (data.rows("MC prediction", "b", visits=visits) for visits in (a, b))
    data.set(good, error=2 + JITTER / 10, truth=0)
    data.set(poor, error=5 + JITTER / 10, truth=0)
    data.curve(good, "estimate", np.add(JITTER, [0, 0]))
    data.curve(poor, "estimate", np.add(JITTER, [-7, 0]))
    report = data.report()
    assert (
        f"{a}-visit (2) is clearly ahead of {b}-visit (5)" in report["prediction-b-error"].finding
    )
    assert report["prediction-b-bias"].finding == (
        f"On B, at the first checkpoint there is a clear bias for {b}-visit (−7); at the last "
        "checkpoint no bias is significant."
    )


@BOTH_WAYS
def test_warning_signs_name_the_worst_learner(data, a, b):
    data.set(data.rows("MC control"), cut=0, looping=0)
    data.set(data.rows(a), cut=0.6, looping=0.1)
    data.set(data.rows(b), cut=0.2, looping=0.3)
    finding = data.report()["a-failures"].finding
    assert f"{a} has 60% of its training episodes cut" in finding
    assert f"the greedy policy of {b} loops 30%" in finding


@BOTH_WAYS
def test_the_scores_name_the_highest_mean(data, a, b):
    data.learn(data.rows("MC control"), [85])
    data.learn(data.rows(a), [90])
    data.learn(data.rows(b), [10])
    finding = data.report()["a-scores"].finding
    assert f"highest mean return is 90, with {a}." in finding


def test_the_scores_name_all_who_tie_for_the_highest_mean(data):
    data.learn(data.rows("MC control"), [95])
    data.learn(data.rows("Q-learning"), [95])
    data.learn(data.rows("SARSA"), [10])
    finding = data.report()["a-scores"].finding
    assert "highest mean return is 95, with Q-learning and MC control." in finding


@pytest.mark.parametrize(("greedy", "training"), [(20, 80), (80, 20)])
def test_training_return_is_reported_where_the_greedy_score_misleads(data, greedy, training):
    for label in ("SARSA", "Q-learning", "MC control"):
        data.learn(data.rows(label), greedy + JITTER)
        data.curve(data.rows(label), "training_return", np.add(JITTER, [0, 0, 0, training]))
    report = data.report()
    said = (
        "SARSA earns 80 an episode, though its greedy policy earns 20" in report["a-scores"].finding
    )
    drawn = "a-training-return" in [exhibit.name for exhibit in report]
    assert said == drawn == (training > greedy)


@BOTH_WAYS
def test_training_return_is_drawn_where_it_reverses_the_ranking(data, a, b):
    for label, greedy, training in [(a, 99, 10), (b, 80, 70), ("MC control", 50, 5)]:
        data.learn(data.rows(label), greedy + JITTER)
        data.curve(data.rows(label), "training_return", np.add(JITTER, [0, 0, 0, training]))
    for name in ("a sarsa", "a q_learning"):
        data.runs.loc[data.runs["experiment"] == name, "cell"] = np.repeat([0, 1, 2, 0], SEEDS)
    finding = data.report()["a-training-return"].finding
    assert f"training on A, {b} (70) is clearly ahead of {a} (10)." in finding


SIZES = f"""
envs.c = {{ title = "C", size = [3, 4], max_steps = 20 }}

[[experiments]]
env = "c"
method = ["value_iteration", "policy_iteration"]
gamma = [0.8, 0.9]

[[experiments]]
env = "c"
method = "sarsa"
gamma = 0.9
episodes = 8
checkpoints = 4
seeds = {SEEDS}
"""


@pytest.mark.parametrize(("easy", "hard"), [(3, 4), (4, 3)])
def test_findings_over_an_environments_tasks(tmp_path, easy, hard):
    train(write(tmp_path, SIZES))
    data = Planted(tmp_path)
    for size, score, work in [(easy, 1, 100), (hard, 0, 400)]:
        task = f"c (size {size})"
        data.set(data.rows("value iteration", task), success=score, backups=work)
        data.learn(data.rows("SARSA", task), [90 * score])
    report = data.report()
    expected = {
        "c-value-iteration-success": f"2 of 2 values of γ at size = {easy}, but 0 of 2",
        "c-sarsa-curves-env-size-episodes": f"0.90 (size = {easy}) is clearly better than 0.00",
        "value-against-policy-iteration-growth": f"{4 if easy == 3 else 0.25} for value iteration",
    }
    for name, words in expected.items():
        assert words in report[name].finding


def test_runs_with_no_score_are_in_no_ranking(data):
    data.learn(data.rows("SARSA"), [np.nan])
    data.learn(data.rows("MC control"), [np.nan])
    report = data.report()
    assert [row[0] for row in report["race-a-curves"].table[1:]] == ["Q-learning"]
    assert "highest" not in report["a-scores"].finding
    assert "a-mc-control-return" not in [exhibit.name for exhibit in report]


def test_actions_are_called_wrong_only_where_they_were_measured(data):
    data.set(data.rows("value iteration"), agreement=np.nan, error=np.nan)
    assert "optimal" not in data.report()["value-against-policy-iteration"].finding
    data.set(data.rows("policy iteration", "b"), agreement=0.8)
    finding = data.report()["value-against-policy-iteration"].finding
    assert finding.endswith("Some actions are not optimal with policy iteration on B.")


def test_a_faster_learner_is_credited_with_the_tasks_on_which_it_is(data):
    for task, backups in {"a": 900, "b": 1}.items():
        data.set(data.rows("value iteration", task), backups=backups)
        data.learn(data.rows("Q-learning", task), [100])
    assert "enough for Q-learning (on A)" in data.report()["samples"].finding
