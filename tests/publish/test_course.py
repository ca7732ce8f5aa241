"""The theory pages' worked numbers, against closed forms and the solvers, and their drawings."""

import ast
import inspect
import re
from itertools import product
from xml.etree import ElementTree

import numpy as np
import pytest
from gymnasium.envs.toy_text import taxi
from pytest import approx

from rlreport import MDP, dp, montecarlo, td
from rlreport.analysis.exhibit import Report
from rlreport.dp import boxes
from rlreport.publish import course as worked
from rlreport.publish.course import crossing, diagrams, symbols, tasks
from rlreport.publish.writeup.macros import Macros
from rlreport.publish.writeup.paths import DOCS
from rlreport.publish.writeup.templating import render
from rlreport.study.results import load

BOLD = crossing.policy("jump", "jump")
COIN = crossing.policy("jump", "jump", epsilon=1)

# As the pages' snippets write it.
MODEL = MDP.from_arrays(
    [[[0, 1, 0], [0, 0, 1], [0, 0, 1]], [[0.5, 0.5, 0], [0.5, 0, 0.5], [0, 0, 1]]],
    [[-3, -1]] * 3,
    start=0,
    terminal=[2],
)


def expanded(page, folder, **names):
    """A theory page, as a study with no results has it."""
    macros = Macros(Report("Empty", "", "", None, [], [], {}), folder, "../").names()
    names = macros | {"worked": worked, "own_pages": [], "tasks": []} | names
    return render((DOCS / "theory" / f"{page}.md").read_text(encoding="utf-8"), page, names)


def pair(values):
    return [values["bank"], values["rock"]]


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        (crossing.policy("wade", "wade"), [-6, -3]),
        (crossing.policy("wade", "jump"), [-8, -5]),
        (crossing.policy("jump", "wade"), [-5, -3]),
        (BOLD, [-6, -4]),
        (COIN, [-56 / 9, -32 / 9]),
    ],
)
def test_values_are_those_solved_on_paper(policy, expected):
    assert pair(crossing.values(policy)) == approx(expected)


def test_always_jumping_is_waiting_for_two_heads_in_a_row():
    # That wait has mean 6 and variance 22, and lasts k tosses with chance Fibonacci(k - 1) / 2^k.
    assert crossing.variances(BOLD)["bank"] == approx(22)
    within_four = 2 * 1 / 4 + 3 * 1 / 8 + 4 * 5 / 8
    assert crossing.sweeps(4, BOLD)[4]["bank"] == approx(-within_four)


@pytest.mark.parametrize(("gamma", "best"), [(1, ("jump", "wade")), (0.9, ("jump", "jump"))])
def test_the_optimum_is_the_solvers_and_depends_on_the_discount(gamma, best):
    solved = dp.solve(MODEL, gamma)
    q = crossing.q(crossing.optimal(gamma), gamma)
    assert crossing.best(gamma) == crossing.greedy(q) == best
    assert pair(crossing.optimal(gamma)) == approx(solved.values[:2])
    assert [value for row in pair(q) for value in row.values()] == approx(solved.q[:2].ravel())


def test_sweeps_of_value_iteration_are_the_finite_horizon_optima():
    for horizon, frame in enumerate(crossing.sweeps(8)):
        assert pair(frame) == approx(dp.backward_induction(MODEL, 1, horizon).values[:2])


@pytest.mark.parametrize("in_place", [False, True])
def test_sweeps_of_evaluation_are_the_solvers(in_place):
    solved = dp.policy_evaluation(MODEL, [1, 1, 1], 1, theta=0.001, in_place=in_place)
    assert crossing.sweeps_to(0.001, BOLD, in_place) == solved.sweeps
    last = crossing.sweeps(solved.sweeps, BOLD, in_place=in_place)[-1]
    assert pair(last) == approx(solved.values[:2])


def test_the_every_visit_mean_matches_a_sum_over_episodes():
    # Paths still going, by state and visits to the rock: their chance, and the sum over them of
    # chance times the total of the rock's returns so far.
    going, mean = {("bank", 0): (1.0, 0.0)}, 0.0
    for _ in range(150):
        step = {}
        for (state, visits), (chance, total) in going.items():
            visits += state == "rock"
            chance, total = chance / 2, (total - visits * chance) / 2
            if state == "rock":
                mean += total / visits
            for to in ["bank"] if state == "rock" else ["bank", "rock"]:
                before = step.get((to, visits), (0.0, 0.0))
                step[to, visits] = (before[0] + chance, before[1] + total)
        going = step
    assert crossing.every_visit_mean() == approx(mean)


def test_the_squared_error_of_one_episode_and_of_many():
    # One episode of k jumps gives k, or (k + 1) / 2, for a mean of 2; k has variance 2.
    assert crossing.squared_errors(1) == approx((2, 0.5**2 + 2 / 4))
    # By the delta method, n times the error tends to E[(k (k + 1) / 2 - 2 k)^2] / E[k]^2 = 3.
    assert crossing.squared_errors(300) == approx((2 / 300, 3 / 300), rel=0.02)


def test_the_squared_errors_of_a_few_episodes_match_a_simulation():
    k = np.random.default_rng(0).geometric(0.5, (400_000, 5))
    estimates = k.mean(axis=1), (k * (k + 1) / 2).sum(axis=1) / k.sum(axis=1)
    simulated = [np.mean((estimate - 2) ** 2) for estimate in estimates]
    assert crossing.squared_errors(5) == approx(simulated, rel=0.02)


def test_n_step_returns_run_from_the_td_target_to_the_return():
    steps = crossing.episode("bank jump bank wade rock jump")
    assert crossing.n_step_returns(steps, {"bank": 10, "rock": 20}) == [9, 16, -5]


def test_first_visits_count_and_later_ones_do_not():
    steps = crossing.episode("bank jump bank jump rock jump bank wade rock wade")
    assert crossing.first_visit_q(steps) == {
        "bank": {"wade": -6, "jump": -9},
        "rock": {"wade": -3, "jump": -7},
    }


def test_an_impossible_episode_is_refused():
    with pytest.raises(ValueError, match="wade from the bank cannot reach the bank"):
        crossing.episode("bank wade bank jump rock wade")


def test_ratios_turn_coin_tosses_into_the_targets_value():
    target, mean = crossing.policy("jump", "wade"), 0.0
    for jumps in range(1, 60):
        steps = crossing.episode("bank jump " * jumps + "rock wade")
        assert crossing.ratio(steps, target, COIN) == 2 ** (jumps + 1)
        mean += 2 ** (-2 * jumps - 1) * crossing.ratio(steps, target, COIN) * steps[0].G
    assert mean == approx(-5)
    assert crossing.ratio(crossing.episode("bank jump rock jump"), target, COIN) == 0


def test_results_keep_only_what_the_study_has():
    section = worked.results(("Absent.", ""), ("Present.", "<p>Found.</p>"))
    assert section == "## What our results show\n\nPresent.\n\n<p>Found.</p>"


@pytest.mark.parametrize("page", sorted((DOCS / "theory").glob("*.md")), ids=lambda page: page.stem)
def test_a_study_with_no_results_keeps_the_teaching(page, tmp_path):
    text = expanded(page.stem, tmp_path)
    assert "our results" not in text
    assert "pages/" not in text
    assert ("## BibTeX" if page.stem == "notation" else "## Check yourself") in text


def test_the_course_shows_every_function_that_runs_as_it_is(tmp_path):
    def without_docstring(function):
        (node,) = ast.parse(inspect.getsource(function)).body
        node.body = node.body[1:]
        return ast.dump(node)

    course = "".join(expanded(page.stem, tmp_path) for page in (DOCS / "theory").glob("*.md"))
    shown = {
        ast.dump(ast.parse(inspect.cleandoc(listing)).body[0])
        for listing in re.findall(r"(?s)\.no-copy [^\n]*(\n.*?)```", course)
    }
    running = [getattr(module, name).box for module in (montecarlo, td) for name in module.__all__]
    planners = boxes.policy_evaluation, boxes.policy_iteration, boxes.value_iteration
    running += map(inspect.unwrap, [*planners, boxes.expected_update])
    assert [f.__name__ for f in running if without_docstring(f) not in shown] == []


def test_a_listing_keeps_its_comments():
    assert "# Policy improvement" in worked.listing("dp.boxes", "policy_iteration")


@pytest.mark.parametrize(
    "page",
    [
        "problem",
        "bellman",
        "dynamic-programming",
        "mc-prediction",
        "mc-control",
        "side-by-side",
        "td-to-mc",
    ],
)
def test_a_page_defines_each_greek_letter_that_it_uses(page, tmp_path):
    greek = r"\\(alpha|beta|gamma|[dD]elta|varepsilon|theta|lambda|mu|pi|rho|sigma|tau)\b"
    text, definitions = expanded(page, tmp_path), symbols.box(page)
    assert definitions in text
    defined = " ".join(symbol.written for symbol in symbols.used_by(page))
    assert set(re.findall(greek, text)) == set(re.findall(greek, defined))


def test_the_bellman_page_defines_its_own_symbols_and_no_others():
    definitions = symbols.box("bellman")
    assert all(word in definitions for word in ("discount", "dynamics", "a reward", "backup"))
    assert "step size" not in definitions


def test_scores_follow_the_rules_that_they_are_for(study_folder, tmp_path):
    # The starter has Gymnasium's lake and one whose holes restart, and neither is called "lake".
    names = {"find": lambda *topics: True, "result": lambda _, env: f"<{env}>"}
    study = list(load(study_folder).tasks.values())
    sections = expanded("environments", tmp_path, tasks=study, **names).split("\n##")
    scored = {part.partition("\n")[0]: re.findall(r"<env:(\w+)>", part) for part in sections}
    assert {heading: envs for heading, envs in scored.items() if envs} == {
        "# Holes that restart": ["large"],
        "# Gymnasium's slippery lake": ["small"],
    }


def test_taxi_has_four_more_states_than_those_in_which_it_acts():
    env = taxi.TaxiEnv()
    acting = set(np.flatnonzero(tasks.model("taxi").reachable))
    reached = {to for s in acting for outcomes in env.P[s].values() for _, to, _, _ in outcomes}
    assert (len(acting), len(acting | reached)) == (400, 404)


@pytest.mark.parametrize(
    ("name", "states", "actions", "arcs"),
    [
        ("v", 5, 2, 0),
        ("q", 2, 5, 0),
        ("v*", 5, 2, 1),
        ("q*", 2, 5, 2),
        ("td", 2, 1, 0),
        ("sarsa", 1, 2, 0),
        ("expected", 1, 3, 0),
        ("q-learning", 1, 3, 1),
    ],
)
def test_a_backup_diagram_has_the_nodes_and_maxima_of_its_equation(name, states, actions, arcs):
    drawn = ElementTree.fromstring(diagrams.backups("", name))
    shapes = ("circle[@class='tint']", "circle[@class='solid']", "path[@class='accent thick']")
    assert [len(drawn.findall(f".//{shape}")) for shape in shapes] == [states, actions, arcs]


def test_taxi_is_drawn_as_gymnasium_maps_it():
    drawn = ElementTree.fromstring(tasks.taxi("Taxi"))
    inside = [row[1:-1] for row in taxi.MAP[1:-1]]
    letters = {
        (int(float(text.get("y")) // 28), int(float(text.get("x")) // 28)): text.text
        for text in drawn.iter("text")
    }
    cells = {(row, column): inside[row][2 * column] for row, column in product(range(5), repeat=2)}
    assert letters == {cell: letter for cell, letter in cells.items() if letter != " "}
    assert len(drawn.findall(".//path[@class='wall']")) == "".join(inside).count("|")


@pytest.mark.parametrize("draw", [tasks.blackjack, tasks.loop, tasks.forest, tasks.cartpole])
def test_every_picture_carries_its_description(draw):
    pictures = ElementTree.fromstring(draw("A <b> & c")).findall(".//svg")
    assert pictures
    assert all(picture.findtext("title").endswith("A <b> & c") for picture in pictures)
