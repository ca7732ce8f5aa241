"""Drive the playground in browsers, and hold what it shows to the Python planners and learners."""

import re
import tomllib
from urllib.parse import parse_qsl, urlencode, urlsplit

import gymnasium
import numpy as np
import pytest

import rlreport
from rlreport import dp, envs, montecarlo, scoring, td
from rlreport.mdp.policy import uniform
from rlreport.publish.playground import MAX_BYTES, packing
from rlreport.support.jit import compiling, structs
from rlreport.support.text import slug
from tests import studies
from tests.acceptance import playground_study
from tests.acceptance.conftest import serve

pytestmark = pytest.mark.acceptance

LAPTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}
READY = "#pg[data-status=ready]"
PAGES = ["dp", "learn", "mc"]

# All that a reader can see: the text, the board, and the state of each control.
SNAPSHOT = """[
    document.querySelector(".pg-stage").textContent.replace(/\\s+/g, " "),
    [...document.querySelectorAll(".pg-live")].map(cell => cell.dataset.actions),
    [...document.querySelectorAll("#pg input, #pg select")].map(control => control.value),
]"""


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return playground_study.build(tmp_path_factory.mktemp("playground"))


@pytest.fixture(scope="module")
def results(study):
    return rlreport.load(study)


@pytest.fixture(scope="module")
def tops(study):
    """The address of the study's site, from disk and over HTTP."""
    with serve(study / "site") as url:
        yield {"disk": (study / "site").as_uri(), "http": url.rstrip("/")}


@pytest.fixture
def visit(open_tab, tops):
    def visit(page, task, over="disk", device=None, **view):
        tab = open_tab(**device or {})
        tab.goto(f"{tops[over]}/playground/{page}.html?{urlencode({'task': slug(task)} | view)}")
        tab.wait_for_selector(READY)
        return tab

    return visit


def text(tab, name):
    return tab.text_content(f"#pg-{name}")


def number(written):
    return float(written.replace("−", "-").strip("=% "))


def column(tab, table, position):
    return tab.locator(
        f"#pg-{table} tr:not(.pg-title) > :nth-child({position})"
    ).all_text_contents()


def numbers(tab, table, position):
    return [number(written) for written in column(tab, table, position)]


def rounded(expected):
    """Equal to the digits that are shown: four, or two with an exponent."""
    return pytest.approx(expected, rel=6e-4, abs=5e-5)


def press(tab, name, *keys):
    tab.focus(f"#pg-{name}")
    for key in keys:
        tab.keyboard.press(key)
    tab.wait_for_selector(READY)


def choose(tab, name, value=None, label=None):
    tab.select_option(f"#pg-{name}", value, label=label)
    tab.wait_for_selector(READY)


def wait_for_address(tab, **view):
    view = {name: str(value) for name, value in view.items()}
    tab.wait_for_url(lambda url: view.items() <= dict(parse_qsl(urlsplit(url).query)).items())


def board(tab):
    """The number and the actions in each state's cell."""
    cells = tab.eval_on_selector_all(
        ".pg-live",
        "cells => cells.map(c => [c.dataset, c.querySelector('.pg-value').textContent])"
        ".map(([data, value]) => [+data.state, value, data.actions])",
    )
    return {state: (number(value), actions.split(",")) for state, value, actions in cells}


def assert_values(tab, values):
    cells = board(tab)
    shown = [value for value, _ in cells.values()]
    assert shown and shown == pytest.approx(values[list(cells)], rel=6e-3, abs=6e-3)


def assert_sums_add_up(tab):
    """Each sum on the card comes to its stated result."""
    sums = tab.eval_on_selector_all(
        "#pg-sums td:nth-child(2)",
        "cells => cells.map(c => [...c.querySelectorAll('div:not(.pg-note)')]"
        ".map(line => line.textContent).join(''))",
    )
    assert sums
    for written, result in zip(sums, numbers(tab, "sums", 3), strict=True):
        arithmetic = written.translate(str.maketrans("×−", "*-")).replace("ends", "")
        assert re.fullmatch(r"[-+*/(). \de]+", arithmetic)
        assert eval(arithmetic) == pytest.approx(result, rel=2e-3, abs=2e-2)


def frames(tab, field):
    return np.array(tab.evaluate(f"page.frames.map(frame => Array.from(frame.{field}))"))


def example(results, task, method):
    return next(e for e in results.examples if (e.task, e.method) == (task, method))


# Dynamic programming


@pytest.mark.parametrize(
    ("task", "gamma", "order"),
    [
        ("cliff", 0.9, "in-place"),
        ("ice", 1.0, "together"),
        ("blackjack", 0.5, "in-place"),
        ("gambler", 1.0, "in-place"),
        ("../odd name", 0.0, "together"),
    ],
)
def test_sweeps_are_those_of_the_python_planners(visit, results, task, gamma, order):
    model = results.tasks[task].model
    tab = visit("dp", task, gamma=gamma, order=order, method="policy_evaluation")
    settings = {"theta": tab.evaluate("page.theta"), "in_place": order == "in-place"}
    expected = dp.policy_evaluation(model, uniform(model), gamma, history=True, **settings)
    np.testing.assert_allclose(frames(tab, "V"), expected.history.values, rtol=1e-12, atol=1e-15)

    choose(tab, "method", "value_iteration")
    values = dp.value_iteration(model, gamma, history=True, **settings).history.values
    np.testing.assert_allclose(frames(tab, "V"), values, rtol=1e-12, atol=1e-15)
    for sweep in (1, 2):
        press(tab, "forward", "Enter")
        assert text(tab, "step-label") == f"Sweep {sweep} of {len(values) - 1:,}"
        assert_values(tab, values[sweep])
        for key in ("ArrowUp", "ArrowRight", "ArrowDown"):
            press(tab, "board", key)
            assert_sums_add_up(tab)
            state = tab.evaluate("page.view.state")
            assert max(numbers(tab, "sums", 3)) == rounded(values[sweep, state])


def test_the_discount_is_a_slider_and_starts_as_the_studys(visit, results):
    tab = visit("dp", "ice", step="last")
    sweeps = results.runs.set_index("experiment").loc["together", "sweeps"]
    assert text(tab, "gamma-label") == "Discount γ = 0.995"
    assert text(tab, "step-label") == f"Sweep {sweeps:,.0f} of {sweeps:,.0f}"
    press(tab, "gamma", "End", *["ArrowLeft"] * 5)
    assert_values(tab, dp.solve(results.tasks["ice"].model, 0.95).values)


def test_an_endless_task_is_explained_and_swept_to_its_end(visit):
    tab = visit("dp", "taxi (endless)")
    press(tab, "step", "End")
    assert text(tab, "step-label") == "Sweep 1,298 of 1,298"
    assert "no step ends an episode" in text(tab, "about")
    assert not tab.is_visible("#pg-warning")
    press(tab, "gamma", "End")
    assert "Stopped after sweep 20,000, before the values settled" in text(tab, "warning")


@pytest.mark.parametrize(("task", "gamma"), [("lake", 0.99), ("cliff", 1.0), ("gambler", 1.0)])
def test_policy_iteration_switches_for_a_gain_and_never_on_a_tie(visit, results, task, gamma):
    model = results.tasks[task].model
    tab = visit("dp", task, method="policy_iteration", gamma=gamma)
    values, policies = frames(tab, "V"), frames(tab, "policy")
    states = np.arange(model.n_states)
    for shown, policy, after in zip(values, policies, [*policies[1:], policies[-1]], strict=True):
        exact = dp.evaluate(model, policy, gamma)
        q = dp.action_values(model, exact, gamma)
        assert shown == pytest.approx(exact, abs=1e-7)
        assert q[states, after] == pytest.approx(q.max(axis=1), abs=1e-6)
        assert np.array_equal(after != policy, q.max(axis=1) - q[states, policy] > 1e-6)
    assert values[-1] == pytest.approx(dp.solve(model, gamma).values, abs=1e-6)


@pytest.mark.parametrize("task", ["blackjack", "ice"])
def test_rounds_are_those_of_the_python_planner_where_no_tie_misleads_it(visit, results, task):
    tab = visit("dp", task, method="policy_iteration", gamma=0.9)
    history = dp.policy_iteration(results.tasks[task].model, 0.9, history=True).history
    assert np.array_equal(frames(tab, "policy"), history.policies)
    assert frames(tab, "V") == pytest.approx(history.values, abs=1e-7)


@pytest.mark.parametrize("gamma", [0.2, 0.25, 0.3, 0.5])
def test_policy_iteration_finds_the_goal_at_a_small_discount(visit, results, gamma):
    tab = visit("dp", "cliff", method="policy_iteration", gamma=gamma, step="last")
    policy = frames(tab, "policy")[-1]
    assert scoring.score(results.tasks["cliff"].model, policy, 200).expected_return == -13
    assert text(tab, "verdict").endswith("the policy is optimal.")
    assert not text(tab, "warning")


def test_a_policy_that_ties_keep_from_the_goal_is_not_called_optimal(visit):
    tab = visit("dp", "cliff", method="policy_iteration", gamma=0.05, step="last")
    assert "optimal" not in text(tab, "verdict")
    assert text(tab, "warning").startswith("Some arrows never lead to the end")


def test_another_task_opens_at_its_end_if_this_one_was(visit, results):
    tab = visit("dp", "cliff", step="last")
    choose(tab, "task", "taxi")
    assert_values(tab, dp.solve(results.tasks["taxi"].model, 0.99).values)
    press(tab, "back", "Enter")
    choose(tab, "task", "cliff")
    assert text(tab, "step-label").startswith("Sweep 0 of")


def test_the_board_stays_where_the_reader_has_put_it(visit):
    tab = visit("dp", "cliff", device=PHONE)
    scrolled = tab.eval_on_selector("#pg-scroller", "box => (box.scrollLeft = 999, box.scrollLeft)")
    tab.tap("#pg-forward")
    assert tab.eval_on_selector("#pg-scroller", "box => box.scrollLeft") == scrolled > 50


def test_a_tie_is_called_a_tie(visit):
    tab = visit("dp", "lake", method="policy_iteration", step=1, state=30)
    assert text(tab, "place") == "Row 4, column 7"
    assert re.search("It ties with .*“up”.*, so it stays", text(tab, "verdict"))


def test_board_and_card_name_the_same_best_actions(visit):
    tab = visit("dp", "ice", order="in-place", step=3)
    with_arrows = {state: names for state, (_, names) in board(tab).items() if names != [""]}
    assert len(with_arrows) > 3
    for state, names in with_arrows.items():
        tab.click(f"[data-state='{state}']")
        marked = tab.locator("#pg-sums .pg-marked th").all_text_contents()
        assert [label.split()[-1] for label in marked] == names


def test_play_on_the_last_round_shows_every_round(visit):
    tab = visit("dp", "blackjack", method="policy_iteration", step="last")
    last = text(tab, "step-label")
    tab.evaluate(
        """() => {
            const label = document.getElementById("pg-step-label");
            window.labels = new Set();
            new MutationObserver(() => labels.add(label.textContent))
                .observe(label, { childList: true });
        }"""
    )
    tab.click("#pg-play")
    tab.wait_for_function("last => labels.has(last)", arg=last)
    rounds = int(last.split()[-1])
    assert tab.evaluate("[...labels]") == [f"Round {k + 1} of {rounds}" for k in range(rounds)]
    assert text(tab, "play") == "Play"


# Learning from an episode


class Scripted(gymnasium.Env):
    """Replays episodes of the page. `choose` stands in for a learner's choice of action."""

    def __init__(self, model, episodes):
        self.observation_space = gymnasium.spaces.Discrete(model.n_states)
        self.action_space = gymnasium.spaces.Discrete(model.n_actions)
        self.masks, self.episodes = model.available.astype(np.int8), iter(episodes)

    def reset(self, seed=None, options=None):
        self.steps = list(next(self.episodes))
        return self.steps[0]["S"], {"action_mask": self.masks[self.steps[0]["S"]]}

    def choose(self, *_):
        return self.steps[0]["A"]

    def step(self, action):
        step = self.steps.pop(0)
        assert action == step["A"]
        info = {"action_mask": self.masks[step["S2"]]}
        return step["S2"], step["R"], bool(step["ended"]), step["cut"], info


@pytest.mark.parametrize(
    ("task", "visits", "average"),
    [
        ("cliff", "first", "mean"),
        ("ice", "first", "alpha"),
        ("exits", "every", "mean"),
        ("blackjack", "every", "alpha"),
        ("../odd name", "first", "mean"),
    ],
)
def test_updates_are_those_of_the_python_learners(
    visit, results, monkeypatch, task, visits, average
):
    model, episodes = results.tasks[task].model, []
    tab = visit("learn", task, gamma=0.9, alpha=0.3, visits=visits, average=average, limit=25)
    for _ in range(12):
        episodes.append(tab.evaluate("page.steps"))
        tab.evaluate("page.change({ episode: page.view.episode + 1 })")
    for step in (step for episode in episodes for step in episode if not step["ended"]):
        pair = step["S"] * model.n_actions + step["A"]
        listed = slice(*model.offsets[pair : pair + 2])
        outcomes = zip(model.successor[listed], model.reward[listed], strict=True)
        assert (step["S2"], step["R"]) in outcomes

    def replayed(module, chooser, learner, **settings):
        env = Scripted(model, episodes)
        monkeypatch.setattr(module, chooser, env.choose)
        for part in (compiling, structs):
            monkeypatch.setattr(part, "ENABLED", False)  # Numba could not call `choose`.
        return learner(env, 0.9, episodes=len(episodes), **settings).q

    settings = {"visits": visits, "alpha": 0.3 if average == "alpha" else None}
    expected = {
        "mc": replayed(montecarlo, "epsilon_soft", montecarlo.control, **settings),
        "q": replayed(td, "epsilon_greedy", td.q_learning, alpha=0.3),
    }
    for learner, q in expected.items():
        # The next episode starts from these tables, so undoing its updates must lead back to them.
        shown = np.array(tab.evaluate(f"page.tables('{learner}').Q"))
        assert np.array_equal(np.isfinite(shown), model.available)
        assert shown[model.available] == pytest.approx(q[model.available], rel=1e-12)
    press(tab, "back", "Enter")
    assert_values(tab, np.where(model.available, expected["q"], -np.inf).max(axis=1))
    assert_sums_add_up(tab)


def test_the_return_builds_backwards_and_repeated_visits_are_skipped(visit):
    """The episode of the theory page: five jumps, from bank, bank, rock, bank and rock."""
    tab = visit("learn", "course-crossing", epsilon=0, seed=255)
    press(tab, "forward", *["Enter"] * 5)
    assert column(tab, "steps", 2) == ["bank", "bank", "rock", "bank", "rock"]
    assert "reached the goal" in text(tab, "verdict")
    press(tab, "forward", "Enter")
    for G, counts in zip(range(-1, -6, -1), [False, False, True, False, True], strict=True):
        press(tab, "forward", "Enter")
        assert numbers(tab, "sums", 3) == ([G, G] if counts else [G])
        assert ("skipped" in text(tab, "verdict")) != counts
        assert ("turns to “wade”" in text(tab, "verdict")) == counts
        assert_sums_add_up(tab)
    assert [actions for _, actions in board(tab).values()] == [["wade"], ["wade"]]
    choose(tab, "visits", "every")
    assert numbers(tab, "steps", 6) == rounded([-11 / 3, -3, -2, -2, -1])
    press(tab, "forward", *["Enter"] * 6)
    assert numbers(tab, "steps", 7) == [-0.5, -0.75, -0.5, -0.875, -0.75]


def test_the_steps_on_taxi_say_where_the_passenger_is(visit, results):
    tab = visit("learn", "taxi", epsilon=1, limit=1000, phase="q")
    layout = results.tasks["taxi"].model.layout
    panels = [np.argwhere(layout.cells == step["S"])[0, 0] for step in tab.evaluate("page.steps")]
    change = np.flatnonzero(np.diff(panels))[0]
    tab.evaluate("step => page.change({ step })", int(change) + 1)
    titles = tab.locator("#pg-steps .pg-title").all_text_contents()
    assert titles[:2] == [f"Passenger {layout.panels[p].lower()}" for p in panels[change:][:2]]


@pytest.mark.parametrize("page", ["learn", "mc"])
def test_what_is_being_typed_outlasts_a_computation(visit, page):
    tab = visit(page, "cliff")
    tab.fill("#pg-limit", "77")
    tab.evaluate("page.change({ seed: 5 })")
    assert tab.input_value("#pg-limit") == "77"
    press(tab, "limit", "Enter")
    wait_for_address(tab, limit=77, seed=5)


# A painted lake

JUMPING_IN = {"holes": "end", "gamma": 0.98, "epsilon": 0.4, "limit": 200, "episode": 3000}


def assert_same_model(tab, model):
    names = "offsets", "probability", "successor", "reward", "ended", "goal", "start", "reachable"
    shown = tab.evaluate("names => names.map(name => Array.from(page.task[name]))", list(names))
    for name, array in zip(names, shown, strict=True):
        np.testing.assert_allclose(array, getattr(model, name), rtol=1e-15, err_msg=name)


def enter(tab, name, value):
    tab.fill(f"#pg [name={name}]", str(value))
    tab.keyboard.press("Enter")
    tab.wait_for_selector(READY)


def test_every_painted_lake_is_that_of_frozen_lake(visit):
    tab, rng = visit("dp", "course-lake"), np.random.default_rng(0)
    assert_same_model(tab, envs.frozen_lake(envs.random_map(8, seed=1)))
    for number in range(24):
        letters = rng.choice(list("FHGS"), rng.integers(1, 7, 2), p=[0.6, 0.25, 0.1, 0.05])
        letters.flat[rng.integers(letters.size)] = "S"
        rows, rewards = list(map("".join, letters)), rng.normal(size=3).round(2).tolist()
        slippery, holes = bool(number % 2), ["end", "restart"][number // 2 % 2]
        view = {"map": "-".join(rows), "slippery": "yes" if slippery else "no", "holes": holes}
        view |= dict(zip(["goal_reward", "hole_reward", "step_reward"], rewards, strict=True))
        tab.evaluate("view => page.change(view)", view | {"gamma": 0.9})
        model = envs.frozen_lake(rows, slippery, rewards, holes)
        assert_same_model(tab, model)
        assert_values(tab, dp.solve(model, 0.9).values)


@pytest.mark.parametrize(("page", "over"), [("dp", "disk"), ("learn", "http")])
def test_a_lake_is_painted_kept_in_the_address_and_copied_into_a_study(visit, tmp_path, page, over):
    device = PHONE | {"permissions": ["clipboard-read"]}
    tab = visit(page, "course-lake", over, device, map="sff,hff,ffg")
    for brush, cell in [("H", 1), ("H", 8), ("H", 4), ("H", 4), ("F", 3), ("G", 5), ("S", 6)]:
        tab.tap(f"#pg-brushes [value={brush}]")
        tab.tap(f"[data-state='{cell}']")
    tab.tap("#pg-more")
    choose(tab, "slippery", "yes")
    choose(tab, "holes", "restart")
    for name, reward in {"goal_reward": 7, "hole_reward": -2.5, "step_reward": 0}.items():
        enter(tab, name, reward)
    model = envs.frozen_lake(["FHF", "FFG", "SFH"], True, (7, -2.5, 0), "restart")
    wait_for_address(tab, map="FHF-FFG-SFH", step_reward=0)
    tab.reload()
    tab.wait_for_selector(READY)
    assert_same_model(tab, model)

    tab.tap("#pg-copy")
    table = tab.evaluate("navigator.clipboard.readText()")
    assert list(tomllib.loads(table)["envs"]) == ["lake"]
    planner = '[[experiments]]\nenv = "lake"\nmethod = "value_iteration"\ngamma = 0.9\n'
    assert_same_model(tab, studies.results(tmp_path, table + planner).tasks["lake"].model)

    tab.tap("#pg-other")
    tab.wait_for_url(lambda url: f"/{page}.html" not in url)
    tab.wait_for_selector(READY)
    assert_same_model(tab, model)


def test_a_wrong_map_is_named_and_the_lake_is_kept(visit):
    tab = visit("dp", "course-lake", map="SH-FG")
    faults = {"SF-F": "equal length", "FG": "a start", "SXG": "letters", "S" * 17: "at most 16"}
    for wrong, fault in faults.items():
        enter(tab, "map", wrong)
        assert fault in text(tab, "missing")
        assert tab.input_value("#pg-map") == "SH-FG"
    tab.click("[data-state='0']")
    assert "a start" in text(tab, "missing")
    tab.click("#pg-brushes [value='']")
    tab.click("[data-state='2']")
    assert text(tab, "place") == "Row 2, column 1"
    choose(tab, "new", label="empty, 4 × 4")
    assert_same_model(tab, envs.frozen_lake(["SFFF", "FFFF", "FFFF", "FFFG"]))
    assert not text(tab, "missing")


def test_a_reader_can_teach_mc_to_jump_in_and_cure_it(visit):
    tab = visit("learn", "course-lake", **JUMPING_IN)

    def stated():
        """The chance of the goal, which must be the exact score of MC's policy."""
        view, policy = tab.evaluate("[page.view, page.mc.policy]")
        model = envs.frozen_lake(
            view["map"].split("-"), view["slippery"] == "yes", holes=view["holes"]
        )
        chance = number(re.search(r"goal (\S+%)", text(tab, "outcome"))[1]) / 100
        assert chance == pytest.approx(scoring.score(model, policy, 200).success, abs=6e-4)
        return chance

    def runs(**changes):
        """How many of ten seeds jump in, and how many reach the goal."""
        jumps = goals = 0
        for seed in range(10):
            view = JUMPING_IN | {"hole_reward": -10, "seed": seed} | changes
            tab.evaluate("view => page.change(view)", view)
            jumps += text(tab, "outcome").endswith("a hole 100%.")
            goals += stated()
        return jumps, goals

    assert runs() == (10, 0)
    assert runs(holes="restart") == (0, 10)
    for cure in {"hole_reward": -100}, {"gamma": 0.9}:  # The index page says "about half".
        jumps, goals = runs(**cure)
        assert jumps <= 1 and 4 <= goals <= 6
    tab.evaluate("page.change({ map: 'SFF-FHF-FFG', slippery: 'yes', episode: 20, seed: 0 })")
    assert 0 < stated() < 1


# A trained learner


@pytest.mark.parametrize("task", ["cliff", "taxi", "gambler"])
def test_each_stage_shows_what_was_stored_and_differs_from_the_last(visit, results, task):
    arrays = example(results, task, "mc_control").arrays
    tab, seen = visit("mc", task, trained=0, epsilon=0), []
    for _ in range(int(tab.get_attribute("#pg-stage", "max")) + 1):
        steps = int(re.search(r"[\d,]+", text(tab, "stage-label"))[0].replace(",", ""))
        stage = arrays["checkpoint_steps"].tolist().index(steps)
        assert_values(tab, arrays["checkpoint_q"][stage].max(axis=1))
        stated = re.search(r"return of (\S+)\. ", text(tab, "exact"))[1]
        assert number(stated) == rounded(arrays["checkpoint_return"][stage])
        seen.append(arrays["checkpoint_q"][stage].tobytes())
        press(tab, "stage", "ArrowRight")
    assert len(set(seen)) == len(seen) > 2
    assert steps == 20_000


def test_a_learner_with_one_stage_has_a_disabled_slider_at_its_end(visit):
    tab = visit("mc", "../odd name")
    least, most, at = tab.eval_on_selector("#pg-stage", "s => [+s.min, +s.max, +s.value]")
    assert tab.is_disabled("#pg-stage") and least < at == most
    choose(tab, "task", "cliff")
    assert tab.is_enabled("#pg-stage")


@pytest.mark.parametrize("page", ["learn", "mc"])
def test_the_car_stays_in_a_laptops_window(visit, page):
    tab = visit(page, "track", device=LAPTOP | {"reduced_motion": "reduce"})
    for _ in range(5):
        car, frame = (tab.locator(part).bounding_box() for part in (".pg-agent", "#pg-scroller"))
        assert frame["y"] <= car["y"] <= min(frame["y"] + frame["height"], 800) - car["height"]
        press(tab, "forward", "Enter")


def test_another_learner_keeps_the_stage(visit):
    tab = visit("mc", "cliff")
    press(tab, "stage", "ArrowLeft")
    steps = text(tab, "stage-label").partition(" steps")[0]
    choose(tab, "learner", "q-learning")
    assert text(tab, "stage-label").startswith(f"{steps} steps")
    assert "20,000" not in steps


@pytest.mark.parametrize("task", ["ice", "blackjack", "gambler"])
def test_episodes_approach_the_exact_score_for_their_epsilon(visit, results, task):
    model = results.tasks[task].model
    greedy = np.eye(model.n_actions)[example(results, task, "mc_control").arrays["policy"]]
    exact = scoring.score(model, 0.7 * greedy + 0.3 * uniform(model), 20)
    tab = visit("mc", task, epsilon=0.3, limit=20, episodes=10_000, speed=50_000)
    stated = re.search(r"return of (\S+)\. The best possible is (\S+)\. ", text(tab, "exact"))
    assert number(stated[1]) == rounded(exact.expected_return)
    assert number(stated[2]) == rounded(scoring.optimum(model, 20).expected_return)
    tab.click("#pg-play")
    tab.wait_for_selector("#pg-played:text-is('10,000 of 10,000')")
    # No return is above 1 in size, so this is at least 4 standard errors.
    assert number(text(tab, "mean")) == pytest.approx(exact.expected_return, abs=0.04)
    if model.goal is not None:
        success = re.search(r"goal ([\d.]+)%", text(tab, "exact"))[1]
        assert float(success) / 100 == pytest.approx(exact.success, abs=6e-4)
        assert number(text(tab, "successes")) / 100 == pytest.approx(exact.success, abs=0.02)


def test_blackjack_says_where_a_hand_stands_and_who_won(visit):
    tab, verdicts = visit("mc", "blackjack", episodes=100), set()
    for _ in range(25):
        press(tab, "forward", "Enter")
        verdicts.add(text(tab, "verdict").rpartition("” and ")[2])
    assert {"won: reward 1.", "lost: reward −1."} <= verdicts
    assert any(verdict.startswith("moved to player's sum") for verdict in verdicts)
    assert not any("state" in verdict for verdict in verdicts)


def test_the_step_limit_pause_and_reset(visit):
    tab = visit("mc", "cliff", limit=-3, episodes=3, speed=100)
    tab.click("#pg-play")
    tab.wait_for_selector("#pg-played:text-is('3 of 3')")
    assert text(tab, "clock") == "Episode 3, step 1"
    assert "step limit" in text(tab, "verdict")
    tab.fill("#pg-episodes", "10000")
    press(tab, "episodes", "Enter")
    tab.click("#pg-play")
    tab.wait_for_function("page.view.step > 2")
    tab.click("#pg-play")
    paused = text(tab, "clock")
    tab.wait_for_timeout(200)
    assert text(tab, "clock") == paused
    press(tab, "reset", "Enter")
    assert text(tab, "clock") == "Episode 1, step 0"


# Addresses


def set_up_view(tab, page):
    """Change a page through its controls, and wait until its address has followed."""
    choose(tab, "task", "taxi")
    if page == "dp":
        choose(tab, "method", "policy_iteration")
        press(tab, "gamma", "ArrowLeft")
        tab.select_option("#pg-panel", index=7)
        tab.click(".pg-live >> nth=8")
    elif page == "learn":
        choose(tab, "visits", "every")
        press(tab, "episode", "ArrowUp")
        tab.click("#pg-phases [value=mc]")
    else:
        choose(tab, "learner", "q-learning")
        press(tab, "stage", "ArrowLeft")
        press(tab, "epsilon", "Home")
    press(tab, "forward", *["Enter"] * 4)
    wait_for_address(tab, task="taxi", step=5 if page == "dp" else 4)


@pytest.mark.parametrize("over", ["disk", "http"])
@pytest.mark.parametrize("page", PAGES)
def test_a_view_comes_back_after_a_reload_a_link_and_back(visit, page, over):
    tab = visit(page, "cliff", over)
    set_up_view(tab, page)
    view = tab.evaluate(SNAPSHOT)
    tab.reload()
    tab.wait_for_selector(READY)
    assert tab.evaluate(SNAPSHOT) == view

    press(tab, "forward", "Enter", "Enter")  # The link is followed before the address is due.
    view = tab.evaluate(SNAPSHOT)
    tab.click("article a[href*='theory/']")
    tab.wait_for_url("**/theory/*")
    tab.go_back()
    tab.wait_for_selector(READY)
    assert tab.evaluate(SNAPSHOT) == view

    tab.evaluate("location.hash = 'what-you-are-seeing'")
    choose(tab, "task", "cliff")
    wait_for_address(tab, task="cliff")
    tab.go_back()
    tab.wait_for_function(f"view => String({SNAPSHOT}) === String(view)", arg=view)


@pytest.mark.parametrize("page", PAGES)
def test_an_address_with_nonsense_gives_a_view_and_says_what_is_missing(visit, page):
    nonsense = dict.fromkeys(["method", "learner", "phase", "state", "epsilon"], "constructor")
    tab = visit(page, "nowhere", gamma=7, step=1e99, limit=0.5, trained=-1, seed="", **nonsense)
    assert text(tab, "missing") == "This page has no task “nowhere”, so it shows ice."
    assert not re.search("NaN|undefined|constructor", text(tab, "verdict") + tab.url)


def test_each_link_from_the_theory_and_the_report_opens_the_view_that_it_names(open_tab, tops):
    folders = [studies.ROOT / folder for folder in ("docs/theory", "pages")]
    pages = (path.read_text("utf-8") for folder in folders for path in folder.glob("*.md"))
    links = set(re.findall(r"playground/(\w+)\.md\?([^)\s]+)", "".join(pages)))
    assert len(links) >= 5
    tab = open_tab()
    for page, query in links:
        tab.goto(f"{tops['disk']}/playground/{page}.html?{query}")
        tab.wait_for_selector(READY)
        view = {name: str(value) for name, value in tab.evaluate("page.view").items()}
        asked = {name: value for name, value in parse_qsl(query) if value != "last"}
        assert asked.items() <= view.items()


@pytest.mark.parametrize("over", ["disk", "http"])
def test_firefox_and_webkit_compute_and_restore_the_same_views(driver, visit, tops, over):
    def shown():
        driver.find_element("css selector", READY)
        return driver.execute_script(f"return {SNAPSHOT}")

    for page in PAGES:
        expected = visit(page, "taxi", phase="mc", step=4).evaluate(SNAPSHOT)
        driver.get(f"{tops[over]}/playground/{page}.html?task=taxi&phase=mc&step=3")
        shown()
        driver.find_element("id", "pg-forward").click()
        assert shown() == expected
        driver.execute_script("document.querySelector('article a[href*=theory]').click()")
        driver.find_element("css selector", "article:not(:has(#pg))")
        driver.back()
        assert shown() == expected
        driver.refresh()
        assert shown() == expected


# Every page


@pytest.mark.parametrize("page", PAGES)
def test_every_task_opens_and_names_stay_text(visit, page):
    tab = visit(page, "cliff", step=2, phase="mc")
    keys = tab.eval_on_selector_all("#pg-task option", "all => all.map(option => option.value)")
    assert len(keys) == (11 if page == "mc" else 15)
    groups = tab.eval_on_selector_all("#pg-task optgroup", "all => all.map(group => group.label)")
    in_order = ["The course", "This study", "Side experiments"]
    assert groups == (in_order[1:] if page == "mc" else in_order)
    for key in keys:
        choose(tab, "task", key)
        press(tab, "forward", "Enter", "Enter")
        assert not re.search("NaN|undefined|null|Infinity", tab.text_content("#pg"))
    choose(tab, "task", "odd-name")
    assert tab.text_content("#pg-task option:checked") == playground_study.TITLE
    assert "<i>shop" in text(tab, "board")
    assert tab.locator("#pg :is(b, i, img)").count() == 0


def test_the_old_board_is_not_shown_while_a_task_loads_or_after_it_fails(browser, tops):
    with browser.new_context() as context:  # `open_tab` would object to the failed request.
        tab, held = context.new_page(), []
        tab.route("**/task.taxi.js", lambda route: held.append(route), times=1)
        tab.goto(f"{tops['http']}/playground/dp.html")
        tab.wait_for_selector(READY)
        with tab.expect_request("**/task.taxi.js"):
            tab.select_option("#pg-task", "taxi")
        assert text(tab, "status") == "Loading…"
        assert not tab.is_visible("#pg-board")
        held[0].abort()
        tab.wait_for_selector("#pg-status:has-text('did not load')")
        assert not tab.is_visible("#pg-board")
        tab.click("#pg-retry")
        tab.wait_for_selector(READY)
        assert "Passenger" in tab.inner_text("#pg-board")


def test_a_study_with_no_learner_says_how_to_get_one(open_tab, tops):
    tab, menu = open_tab(), {"tasks": [{"key": "lake", "hasLearners": False}], "leftOut": ["Big"]}
    menu["groups"] = ["This study"]
    tab.route("**/tasks.js", lambda route: route.fulfill(body=packing.script("tasks", menu)))
    tab.goto(f"{tops['http']}/playground/mc.html")
    tab.wait_for_selector("text=no learner to watch")
    assert text(tab, "left-out").endswith(": Big.")
    assert not tab.is_visible("#pg-play")


def test_the_themes_keys_do_not_leave_the_page(visit):
    tab, left = visit("dp", "cliff"), []
    tab.on("request", lambda request: left.append(request.is_navigation_request()))
    press(tab, "board", "n", "p", ".", ",")
    tab.wait_for_timeout(200)
    assert not any(left)


@pytest.mark.parametrize("device", [None, PHONE], ids=["desktop", "phone"])
def test_text_on_boards_is_legible_and_the_picked_cell_is_in_view(visit, device):
    tab = visit("dp", "cliff", device=device)
    no_usable_ace = (13 * 11 + 10) * 2
    cases = {"cliff": 35, "blackjack": no_usable_ace, "taxi": 1, "gambler": 29, "kings": 9}
    for task, state in cases.items():
        tab.evaluate("view => page.open(view)", {"task": task, "state": state, "step": "last"})
        sizes = tab.eval_on_selector_all(
            "#pg-board text",
            "all => all.map(text => parseFloat(getComputedStyle(text).fontSize)"
            " * text.ownerSVGElement.getScreenCTM().a)",
        )
        assert min(sizes) >= 11
        cell = tab.locator(f"[data-state='{state}']").bounding_box()
        assert 0 <= cell["x"] <= tab.viewport_size["width"] - cell["width"]
        assert tab.evaluate("document.documentElement.scrollWidth") <= tab.viewport_size["width"]


@pytest.mark.parametrize("page", PAGES)
def test_on_a_phone_the_result_of_a_step_is_in_view(visit, page):
    tab = visit(page, "taxi", device=PHONE)
    before = text(tab, "verdict")
    tab.tap("#pg-forward")
    assert text(tab, "verdict") != before
    top = tab.locator("#pg-forward").bounding_box()["y"]
    for result in ("#pg-verdict", ".pg-scroller"):
        box = tab.locator(result).bounding_box()
        assert top < box["y"] < top + 600 - box["height"]
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360


def test_on_a_phone_the_learning_page_shows_board_and_sums_and_whole_menus(visit):
    phone = PHONE | {"viewport": {"width": 390, "height": 844}}
    tab = visit("learn", "course-gridworld", device=phone, seed=20, phase="mc", step=1)
    assert not tab.is_visible("#pg-gamma")
    first_sum = tab.locator("#pg-sums tr").first.bounding_box()
    assert first_sum["y"] + first_sum["height"] <= 844
    choose(tab, "task", "course-lake")
    tab.tap("#pg-more")
    spare = tab.eval_on_selector_all(
        "#pg select",
        """all => all.map(menu => {
            const pen = document.createElement("canvas").getContext("2d");
            pen.font = getComputedStyle(menu).font;
            return menu.clientWidth - pen.measureText(menu.selectedOptions[0].text).width;
        })""",
    )
    assert min(spare) > 40  # The padding and the arrow.


def test_on_a_phone_long_tallies_do_not_overlap(visit):
    tab = visit("mc", "ice", device=PHONE, episodes=10_000, step=1e9)
    assert text(tab, "played") == "10,000 of 10,000"
    overflows = "all => all.map(cell => cell.scrollWidth - cell.clientWidth)"
    assert max(tab.eval_on_selector_all(".pg-readings dd", overflows)) == 0


def test_our_own_tasks_open_within_the_limit_on_a_pages_size(open_tab, root):
    folder = root / "site" / "playground"
    assert max(file.stat().st_size for file in (folder / "data").iterdir()) <= MAX_BYTES
    tab, asked = open_tab(), []
    tab.on("request", lambda request: asked.append(request.url.partition("?")[0]))
    tab.goto(f"{(folder / 'mc.html').as_uri()}?task=mc-lakes-size-64")
    tab.wait_for_selector(READY)
    tab.wait_for_load_state("networkidle")
    assert not text(tab, "missing")
    files = {(root / "site" / url.removeprefix(f"{(root / 'site').as_uri()}/")) for url in asked}
    assert sum(file.stat().st_size for file in files) <= 1_500_000
