import gymnasium
import numpy as np
import pytest
import scipy.stats

from rlreport import envs, scoring, stats, td
from rlreport.errors import InputError


def coverage(scores, seeds):
    """How often the interval of a few scores, drawn from these, covers the mean of them all."""
    found = stats.interval(np.random.default_rng(1).choice(scores, size=(seeds, 10_000)))
    return ((found.low <= scores.mean()) & (scores.mean() <= found.high)).mean()


def test_with_no_skew_the_interval_is_students():
    samples = [1, 2, 4, 6, 7]
    found = stats.interval(samples, 0.9)
    theirs = scipy.stats.ttest_1samp(samples, 0).confidence_interval(0.9)
    assert [found.low, found.high] == pytest.approx(theirs)


@pytest.mark.parametrize("seeds", [3, 10, 100])
def test_the_interval_is_not_wasteful_on_normal_scores(seeds):
    assert 0.945 < coverage(np.random.default_rng(0).normal(size=10_000), seeds) < 0.975


@pytest.mark.parametrize("shape", ["exponential", "lognormal"])
@pytest.mark.parametrize("sign", [1, -1])
def test_the_interval_covers_the_mean_of_skewed_scores(shape, sign):
    scores = sign * getattr(np.random.default_rng(0), shape)(size=10_000)
    assert coverage(scores, 20) >= 0.95


def test_the_interval_covers_the_mean_of_q_learning_on_ice():
    """A few runs end far below the rest. A percentile bootstrap of 20 covers about 85%."""
    ice = envs.from_gymnasium(gymnasium.make("FrozenLake-v1", map_name="8x8"))
    settings = {"gamma": 1.0, "epsilon": 0.2, "steps": 500_000, "max_steps": 200}
    policies = [td.q_learning(ice, seed=seed, **settings).policy for seed in range(200)]
    scores = np.array([scoring.score(ice, policy, 200).success for policy in policies])
    assert scipy.stats.skew(scores) < -2
    assert coverage(scores, 20) >= 0.925
    assert coverage(scores, 30) >= 0.95


def test_the_interval_stays_among_the_possible_scores():
    few = stats.interval([0, 1, 1], bounds=(0, 1))
    assert (few.low, few.high) == (0, 1)
    assert stats.interval([-200] + [-13] * 19).high == -13


def test_an_unpaired_difference_covers_the_true_one():
    rng = np.random.default_rng(0)
    a, b = rng.exponential(size=(20, 5000)), -rng.exponential(size=(30, 5000))
    found = stats.difference(a, b, paired=False)
    assert 0.95 <= ((found.low < 2) & (found.high > 2)).mean() < 0.99


def test_each_point_of_a_curve_has_the_interval_of_its_seeds():
    levels = np.random.default_rng(0).normal(size=20)
    curve, point = stats.interval(levels[:, None] + np.arange(50)), stats.interval(levels)
    assert curve.low == pytest.approx(point.low + np.arange(50))
    assert curve.high == pytest.approx(point.high + np.arange(50))


def test_pairing_removes_the_spread_that_seeds_share():
    shared = np.random.default_rng(0).normal(size=400)
    assert stats.difference(shared + 0.01, shared).low == pytest.approx(0.01)
    apart = stats.difference(shared + 0.01, shared, paired=False)
    assert apart.high - apart.low == pytest.approx(2 * 1.96 * shared.std() / 200**0.5, rel=0.1)


def test_one_seed_gives_no_interval():
    found = stats.interval([2.0])
    assert found.mean == 2
    assert np.isnan([found.low, found.high]).all()


def test_unequal_samples_cannot_be_paired():
    with pytest.raises(InputError, match="one shape"):
        stats.difference([1, 2], [1, 2, 3])


@pytest.mark.parametrize(("seeds", "margin"), [(9, 1e-12), (70, 0.02), (300, 0.02)])
def test_the_paired_test_agrees_with_scipys_permutation_test(seeds, margin):
    a, b = np.random.default_rng(0).exponential(size=(2, seeds))
    theirs = scipy.stats.permutation_test([a - b], np.mean, permutation_type="samples", rng=0)
    assert stats.p_value(a, b) == pytest.approx(theirs.pvalue, abs=margin)


def test_outcomes_of_0_or_1_get_exact_tests():
    assert stats.p_value([1] * 40, [0] * 20 + [1] * 20) == pytest.approx(2 / 2**20)
    assert stats.p_value([1] * 5, [0] * 5, paired=False) == pytest.approx(2 / 252)


def test_a_share_of_seeds_has_a_width_even_when_all_succeed():
    assert stats.proportion([1] * 30).low == pytest.approx(0.025 ** (1 / 30))


@pytest.mark.filterwarnings("error")
def test_a_point_with_no_value_leaves_the_rest_of_a_curve_alone():
    found = stats.interval([[np.nan, 1], [2, 2], [3, 3]])
    assert np.isnan(found.low[0])
    assert found.low[1] == stats.interval([1, 2, 3]).low


def test_a_point_on_which_all_seeds_agree_has_no_width():
    found = stats.interval(np.column_stack([np.full(30, 0.74), np.arange(30)]))
    assert found.low[0] == found.mean[0] == found.high[0]


@pytest.mark.parametrize("ones", range(8))
def test_the_exact_interval_and_test_agree_with_scipys_binomial_test(ones):
    outcomes, theirs = np.arange(7) < ones, scipy.stats.binomtest(ones, 7)
    found = stats.proportion(outcomes, 0.9)
    assert [found.low, found.high] == pytest.approx(theirs.proportion_ci(0.9))
    assert stats.p_value(outcomes, ~outcomes) == pytest.approx(theirs.pvalue)
    assert stats.p_value(outcomes, outcomes) == 1


@pytest.mark.parametrize(
    ("sizes", "margin"), [((4, 6), 1e-12), ((20, 30), 0.02), ((150, 200), 0.02)]
)
def test_the_unpaired_test_agrees_with_scipys_permutation_test(sizes, margin):
    a, b = (np.random.default_rng(size).exponential(size=size) for size in sizes)

    def distance(x, y, axis):
        return abs(x.mean(axis=axis) - y.mean(axis=axis))

    theirs = scipy.stats.permutation_test((a, b), distance, alternative="greater", rng=0)
    assert stats.p_value(a, b, paired=False) == pytest.approx(theirs.pvalue, abs=margin)


@pytest.mark.parametrize("seeds", [5, 200])
def test_equal_scores_do_not_differ(seeds):
    assert stats.p_value([0.1] * seeds, [0.1] * (seeds + 1), paired=False) == 1
