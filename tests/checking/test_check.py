import random
import re
from functools import partial

import numpy as np
import pytest

import rlreport
from rlreport import montecarlo, td
from rlreport.errors import InputError
from tests.checking import students
from tests.checking.students import (
    mc_control,
    mc_prediction,
    policy_evaluation,
    policy_iteration,
    td_control,
    td_prediction,
    value_iteration,
)

AHEAD = {"q_learning": "best", "sarsa": "taken", "expected_sarsa": "mean"}
q_learning, sarsa = partial(td_control, ahead="best"), partial(td_control, ahead="taken")


def without_discount(function, **switches):
    def undiscounted(env, gamma, epsilon=0, alpha=None, episodes=0, theta=0):
        taken = function.__code__.co_varnames[: function.__code__.co_argcount]
        given = {"epsilon": epsilon, "alpha": alpha, "episodes": episodes, "theta": theta}
        return function(env, gamma=1, **{k: v for k, v in given.items() if k in taken}, **switches)

    return undiscounted


@pytest.mark.parametrize("method", AHEAD)
@pytest.mark.parametrize(
    "style", [{"start": "random"}, {"explore": "others", "start": 50.0}], ids=str
)
def test_right_td_control_passes_in_any_style(method, style):
    verdict = rlreport.check(partial(td_control, ahead=AHEAD[method], **style), method)
    assert verdict.passed, verdict.message


@pytest.mark.parametrize(
    ("function", "method", "options"),
    [
        (students.yielding_q_learning, "Q-learning", {}),
        (mc_control, "mc_control", {}),
        (partial(mc_control, explore="others"), "mc_control", {}),
        (partial(mc_control, count="every"), "mc_control", {"visits": "every"}),
        (mc_prediction, "mc_prediction", {}),
        (partial(mc_prediction, form="actions"), "mc_prediction", {}),
        (partial(mc_prediction, form="function"), "mc_prediction", {}),
        (partial(mc_prediction, count="every", alpha=0.1), "mc_prediction", {"visits": "every"}),
        (td_prediction, "td_prediction", {}),
        (value_iteration, "value_iteration", {}),
        (partial(value_iteration, in_place=False), "value_iteration", {}),
        (policy_iteration, "policy_iteration", {}),
        (policy_evaluation, "policy_evaluation", {}),
        (partial(policy_evaluation, form="actions"), "policy_evaluation", {}),
        (td.q_learning, "q_learning", {}),
        (td.sarsa, "sarsa", {}),
        (td.expected_sarsa, "expected_sarsa", {}),
        (td.predict, "td_prediction", {}),
        (montecarlo.control, "mc_control", {}),
        (montecarlo.control, "mc_control", {"visits": "every"}),
        (montecarlo.predict, "mc_prediction", {}),
    ],
)
def test_other_right_code_passes(function, method, options):
    verdict = rlreport.check(function, method, **options)
    assert verdict.passed, verdict.message
    assert verdict


@pytest.mark.parametrize(
    ("function", "method", "mistakes"),
    [
        (sarsa, "q_learning", ["which is SARSA"]),
        (q_learning, "sarsa", ["which is Q-learning"]),
        (q_learning, "expected_sarsa", ["which is Q-learning"]),
        (partial(td_control, ahead="mean"), "sarsa", ["which is Expected SARSA"]),
        (partial(q_learning, stop="never", start=5.0), "q_learning", ["past an end"]),
        (partial(sarsa, stop="never", start="random"), "sarsa", ["past an end"]),
        (partial(q_learning, stop="done"), "q_learning", ["cut is taken for an end"]),
        (partial(sarsa, stop="done"), "sarsa", ["cut is taken for an end"]),
        (partial(sarsa, stop="never"), "q_learning", ["which is SARSA"]),
        (without_discount(td_control, ahead="best"), "q_learning", ["no discount"]),
        (partial(q_learning, explore="inverted"), "q_learning", ["epsilon is inverted"]),
        (partial(mc_control, explore="inverted"), "mc_control", ["epsilon is inverted"]),
        (partial(mc_control, count="last"), "mc_control", ["the last visit"]),
        (partial(mc_control, count="every"), "mc_control", ["every-visit"]),
        (without_discount(mc_control), "mc_control", ["no discount"]),
        (partial(mc_prediction, count="last"), "mc_prediction", ["the last visit"]),
        (partial(td_prediction, stop="done"), "td_prediction", ["cut is taken for an end"]),
        (partial(value_iteration, flaw="first outcome"), "value_iteration", ["first outcome"]),
        (partial(value_iteration, flaw="rises"), "value_iteration", ["no abs"]),
        (partial(value_iteration, flaw="falls", in_place=False), "value_iteration", ["no abs"]),
        (without_discount(value_iteration), "value_iteration", ["no discount"]),
        (partial(policy_iteration, flaw="rises"), "policy_iteration", ["no abs"]),
        (partial(policy_iteration, flaw="falls"), "policy_iteration", ["no abs"]),
        # Unknown mistakes fail too, and are given no name.
        (partial(td_control, ahead="worst"), "q_learning", []),
        (partial(td_control, ahead="another"), "sarsa", []),
        (partial(q_learning, explore="never"), "q_learning", []),
        (partial(q_learning, explore="always"), "q_learning", []),
        (partial(q_learning, explore="not the last"), "q_learning", []),
        (partial(td_prediction, form="ignored"), "td_prediction", []),
        (partial(value_iteration, flaw="floor of 0"), "value_iteration", []),
        (partial(policy_iteration, flaw="three rounds"), "policy_iteration", []),
        (partial(policy_evaluation, form="ignored"), "policy_evaluation", []),
        (td.double_q_learning, "q_learning", []),
    ],
)
def test_wrong_code_fails_and_known_mistakes_are_named(function, method, mistakes):
    verdict = rlreport.check(function, method)
    assert verdict.result == "failed", verdict.message
    assert not verdict
    named = re.findall(r"Known mistake: (.*)", verdict.message)
    assert len(named) == len(mistakes), verdict.message
    assert all(part in name for part, name in zip(mistakes, named, strict=True)), verdict.message


@pytest.mark.parametrize(
    ("function", "method"),
    [
        (partial(q_learning, stop="never"), "q_learning"),
        (partial(sarsa, stop="never"), "sarsa"),
        (partial(td_prediction, stop="never"), "td_prediction"),
        (partial(value_iteration, flaw="past end"), "value_iteration"),
        (partial(policy_evaluation, flaw="past end"), "policy_evaluation"),
    ],
)
def test_to_rely_on_a_terminal_state_s_zeros_is_a_note(function, method):
    verdict = rlreport.check(function, method)
    assert verdict.passed, verdict.message
    assert ["Blackjack" in note for note in verdict.notes] == [True]


def test_a_note_fails_only_a_strict_check_and_hides_no_mistake():
    relying = partial(q_learning, stop="never")
    assert rlreport.check(relying, "q_learning", strict=True).result == "failed"
    assert rlreport.check(q_learning, "q_learning", strict=True).passed
    assert (
        "never explores" in rlreport.check(partial(relying, explore="never"), "q_learning").message
    )


def value_of(working):
    return eval(working.replace("×", "*").replace("^", "**").replace("−", "-"))


@pytest.mark.parametrize(
    ("function", "method"),
    [
        (partial(q_learning, stop="done"), "q_learning"),
        (without_discount(mc_control), "mc_control"),
    ],
)
def test_the_arithmetic_of_a_failure_gives_the_number_that_it_claims(function, method):
    message = rlreport.check(function, method).message
    episode, found = re.search(r"(?s)In episode (\d+).* to (\S+), but", message).groups()
    working, right = re.search(r"\] = (.* × .*) = (\S+)", message).groups()
    assert int(episode) <= 10
    assert value_of(working) == pytest.approx(value_of(right), 1e-4)
    assert value_of(found) != pytest.approx(value_of(right), 1e-3)


def test_a_planner_s_failure_shows_the_backup_of_the_true_values():
    wrong = partial(value_iteration, flaw="first outcome")
    message = rlreport.check(wrong, "value_iteration").message
    sums = re.findall(r"action \d: (.*) = (\S+)", message)
    assert len(sums) == 4
    for working, result in sums:
        assert value_of(working) == pytest.approx(float(result), 1e-5)
    assert f"where the value is {max(float(result) for _, result in sums):.6g}" in message


def test_with_no_method_the_verdict_says_which_it_is_and_shows_as_text():
    assert repr(rlreport.check(sarsa)) == "This is SARSA, with α = 0.4, γ = 0.9, and ε = 0.2."
    assert "every-visit MC control" in str(rlreport.check(partial(mc_control, count="every")))
    assert "value iteration" in str(rlreport.check(value_iteration))
    assert rlreport.check(partial(td_control, ahead="worst")).result == "not checked"


def test_usual_parameter_names_are_known_and_others_are_an_option():
    names = {"gamma": "y"}
    assert rlreport.check(students.dictionary_q_learning, "q_learning", names=names).passed
    with pytest.raises(InputError, match=r"no value for 'y'.*--name SETTING=y"):
        rlreport.check(students.dictionary_q_learning, "q_learning")


@pytest.mark.parametrize(
    ("alphas", "epsilons", "said"),
    [
        (
            lambda alpha, k, n: alpha / n**0.6,
            lambda eps, k: eps,
            "α falling from 0.4 with the visits",
        ),
        (
            lambda alpha, k, n: alpha * 0.998**k,
            lambda eps, k: eps - k / 8000,
            "α falling from 0.4,",
        ),
        (lambda alpha, k, n: alpha, lambda eps, k: eps / (1 + k / 20), "ε falling"),
    ],
)
def test_any_usual_schedule_passes(alphas, epsilons, said):
    learn = partial(students.with_schedules, alphas=alphas, epsilons=epsilons)
    verdict = rlreport.check(learn, "q_learning")
    assert verdict.passed, verdict.message
    assert said in verdict.message


@pytest.mark.parametrize(
    ("alphas", "epsilons"),
    [
        (lambda alpha, k, n: alpha * random.random(), lambda eps, k: eps),
        (lambda alpha, k, n: alpha / 4, lambda eps, k: eps),
        (lambda alpha, k, n: alpha, lambda eps, k: eps / 3),
    ],
)
def test_a_setting_that_is_neither_kept_nor_lowered_with_time_fails(alphas, epsilons):
    learn = partial(students.with_schedules, alphas=alphas, epsilons=epsilons)
    assert rlreport.check(learn, "q_learning").result == "failed"


def test_a_schedule_may_be_given_by_its_ends():
    assert rlreport.check(students.scheduled, "q_learning").passed


def test_a_planner_may_return_q_and_have_a_loose_threshold_and_few_sweeps_by_default():
    def plan(env, gamma, epsilon=0.5, max_iterations=5):
        V = np.zeros(env.nS)
        for _ in range(max_iterations):
            Q = np.array([students.lookahead(env, s, V, gamma, "") for s in range(env.nS)])
            V, change = Q.max(axis=1), abs(Q.max(axis=1) - V).max()
            if change < epsilon:
                break
        return Q

    assert rlreport.check(plan, "value_iteration").passed
    assert not rlreport.check(plan, "value_iteration", settings={"max_iterations": 5}).passed


@pytest.mark.parametrize(("greedy_gamma", "result"), [(None, "passed"), (1.0, "failed")])
def test_a_planner_s_policy_may_come_first_and_is_judged_too(greedy_gamma, result):
    def plan(env, gamma):
        V = value_iteration(env, gamma)[0]
        rows = [students.lookahead(env, s, V, greedy_gamma or gamma, "") for s in range(env.nS)]
        return np.argmax(rows, axis=1), V

    assert rlreport.check(plan, "value_iteration").result == result


@pytest.mark.parametrize(("is_used", "result"), [(True, "passed"), (False, "failed")])
def test_a_planner_is_held_to_a_gamma_of_its_own(is_used, result):
    def plan(env):
        discount = 0.7
        return value_iteration(env, discount if is_used else 1)[0]

    def value_iteration(env, factor):
        V = np.zeros(env.nS)
        for _ in range(200):
            for s, actions in env.P.items():
                V[s] = max(
                    sum(p * (r + factor * V[t]) for p, t, r, _ in o) for o in actions.values()
                )
        return V, "a policy"

    assert rlreport.check(plan, "value_iteration").result == result


def test_a_planner_may_give_up_after_a_hundred_sweeps():
    def plan(env, gamma, tol):
        V = np.zeros(env.nS)
        for _ in range(100):
            old = V
            rows = [students.lookahead(env, s, old, gamma, "past end") for s in range(env.nS)]
            V = np.max(rows, axis=1)
            if abs(V - old).max() < tol:
                return V
        raise SystemExit

    assert rlreport.check(plan, "value_iteration").passed


def test_a_planner_for_a_task_of_its_own_is_not_checked():
    verdict = rlreport.check(lambda env, gamma: np.arange(16) % 4, "value_iteration")
    assert verdict.result == "not checked"
    assert "does not read the model" in verdict.message


def test_a_run_in_which_every_next_value_is_zero_does_not_pass():
    def learn(env, gamma, alpha, episodes):
        Q = np.zeros((16, 6))  # Two actions are never taken, and stay the best.
        for _ in range(episodes):
            s, done = env.reset()[0], False
            while not done:
                a = random.randrange(4)
                s2, r, terminated, truncated, _ = env.step(a)
                r, done = -abs(r), terminated or truncated
                Q[s, a] += alpha * (r + (0 if done else gamma * Q[s2].max()) - Q[s, a])
                s = s2
        return Q

    assert rlreport.check(learn, "q_learning").result == "not checked"


def test_episodes_in_which_nothing_changes_are_tests_of_the_policy():
    def learn_and_test(env, gamma, epsilon, episodes):
        Q = mc_control(env, gamma, epsilon, episodes)
        for _ in range(300):
            students.play(env, lambda state: Q[state].argmax())
        return Q

    assert rlreport.check(learn_and_test, "mc_control").passed


@pytest.mark.parametrize(("count", "result"), [("first", "passed"), ("last", "failed")])
def test_means_may_be_worked_out_at_the_end(count, result):
    def predict(env, policy, gamma, episodes):
        returns = {}
        for _ in range(episodes):
            states, _, rewards, *_ = zip(*students.play(env, policy), strict=True)
            for state, G in students.counted_returns(states, rewards, gamma, count):
                returns.setdefault(state, []).append(G)
        return {state: np.mean(values) for state, values in returns.items()}

    assert rlreport.check(predict, "mc_prediction").result == result


def test_the_table_that_is_returned_must_be_the_one_that_was_trained():
    def halved(env, gamma, epsilon, alpha, episodes):
        return q_learning(env, gamma, epsilon, alpha, episodes) / 2

    verdict = rlreport.check(halved, "q_learning")
    assert verdict.result == "failed"
    assert "gives back" in verdict.message


def test_a_budget_of_its_own_does_not_hold_up_the_check():
    def endless(env, gamma, epsilon, alpha):
        return q_learning(env, gamma, epsilon, alpha, 10**9)

    assert rlreport.check(endless, "q_learning").passed


def raises(env, **settings):
    return {}[7]


def never_plays(env, **settings):
    return np.zeros((16, 4))


def ignores_the_end(env, **settings):
    env.reset()
    while True:
        env.step(0)


def exits(env, **settings):
    raise SystemExit


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (raises, r"KeyError in test_check.py, line \d+"),
        (never_plays, "never called step"),
        (ignores_the_end, "No array or dict"),
        (exits, r"test_check.py, line \d+"),
    ],
)
def test_code_that_does_not_run_is_not_checked(function, cause):
    verdict = rlreport.check(function, "q_learning")
    assert (verdict.passed, verdict.result) == (False, "not checked")
    assert re.search(cause, verdict.message), verdict.message


def test_misuse_is_an_error_and_not_a_verdict():
    with pytest.raises(InputError, match="did you mean 'q_learning'"):
        rlreport.check(q_learning, "qlerning")
    with pytest.raises(InputError, match="visits"):
        rlreport.check(q_learning, "q_learning", visits="every")
    with pytest.raises(InputError, match="no value for 'ahead'"):
        rlreport.check(td_control, "q_learning")
