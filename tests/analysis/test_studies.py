"""Real studies on which a careless sentence would be false."""

import collections
import re

import numpy as np
import pytest

import rlreport
from rlreport import analysis
from rlreport.analysis import Query
from tests.studies import LAKE, MAP, ROOT, results, write

EXPERIMENT = "\n[[experiments]]\n"

MINE = """\
import numpy as np


def stepwise(env, gamma, episodes, rate=0.1):
    Q = np.zeros((env.observation_space.n, env.action_space.n))
    for _ in range(episodes):
        s, over = env.reset()[0], False
        while not over:
            a = env.action_space.sample() if np.random.random() < 0.3 else Q[s].argmax()
            s2, r, ended, cut, _ = env.step(a)
            Q[s, a] += rate * (r + (0 if ended else gamma * Q[s2].max()) - Q[s, a])
            s, over = s2, ended or cut
        yield Q


def at_once(env, gamma, episodes, rate=0.1):
    return 2 * list(stepwise(env, gamma, episodes, rate))[-1]
"""


def report(folder, env, *experiments):
    text = f"envs.task = {{ {env} }}" + "".join(
        f'{EXPERIMENT}env = "task"\n' + lines.replace("; ", "\n") for lines in experiments
    )
    return analysis.report(results(folder, text))


def findings(found):
    return " ".join(exhibit.finding for exhibit in found)


def test_the_starter_ranks_q_learning_first_and_says_nobody_solves(study_folder):
    found = analysis.report(rlreport.load(study_folder))
    lead = r"In mean return over training on Small lake, Q-learning \(.*\) is clearly ahead of MC"
    assert re.match(lead, found["learners-small-curves"].finding)
    assert not re.search(r"\bsolves\b|sooner", findings(found))


def test_pages_open_with_two_exhibits_and_seldom_repeat_a_sentence(study_folder):
    found = analysis.report(rlreport.load(study_folder))
    assert all(1 <= len(page.leading) <= 2 for page in found.pages)
    texts = [text for e in found for text in (e.finding, e.caption, e.reading, e.method) if text]
    counts = collections.Counter(s for text in texts for s in re.split(r"(?<=\.) ", text))
    assert sum(count for count in counts.values() if count > 1) < 0.15 * counts.total()


def test_every_exhibit_links_to_a_heading_of_the_manual(study_folder):
    manual = (ROOT / "docs/manual/scoring.md").read_text(encoding="utf-8")
    used = {exhibit.explained for exhibit in analysis.report(rlreport.load(study_folder))}
    assert used <= set(re.findall(r"\{#([\w-]+)\}", manual))


@pytest.mark.parametrize(
    ("lake", "sentence"),
    [
        ('map = ["SH", "HG"], rewards = [1, 0, 0]', "the goal cannot be reached"),
        ('map = ["HSFFFG"], rewards = [1, -1, -1]', "the optimum itself misses the goal"),
        ('map = ["HSFFFG"], rewards = [9, -1, -1]', "with success probability 1.00"),
    ],
)
def test_an_optimum_that_misses_the_goal_is_the_finding(tmp_path, lake, sentence):
    found = report(
        tmp_path,
        f"{lake}, max_steps = 20",
        'method = "value_iteration"; gamma = 0.99',
        'method = ["sarsa", "q_learning"]; gamma = 0.99; steps = 2000; seeds = 6',
    )
    assert sentence in found.pages[0].finding.split(". ")[0]
    misses = "success probability" not in sentence
    for name in ("learners-task-curves", "learners-task-returns", "samples", "task-samples"):
        assert bool(re.search("misses the goal|cannot be reached", found[name].finding)) == misses
    assert ("At the end" in found["learners-task-curves"].table[0]) != misses


def test_a_threshold_of_return_is_given_beside_the_optimum(tmp_path):
    found = report(
        tmp_path,
        'function = "rlreport.envs:gridworld", start = 3, max_steps = 1000',
        'method = ["sarsa", "q_learning"]; gamma = 1; steps = 2000; seeds = 2',
    )
    level = "return −3.95 (95% of the way from a random policy's to the optimum's −3)"
    assert level in found["learners-task-curves"].method


def test_an_evaluated_policy_is_in_the_scores_and_the_comparison(tmp_path):
    found = report(
        tmp_path,
        'id = "FrozenLake-v1"',
        'method = "policy_evaluation"; policy = "random"; gamma = 0.99',
        'method = "q_learning"; gamma = 0.99; steps = 30_000; seeds = 8',
    )
    for name in ("task-scores", "learners-task-returns"):
        assert ["the evaluated random policy", "0.01", "0.0139"] in [
            r[:3] for r in found[name].table
        ]
    assert "ahead of the evaluated random policy" in found["learners-task-returns"].finding
    assert found.pages[0].title == "task (FrozenLake)"


@pytest.mark.parametrize("heads", [0.55, 0.4])
def test_a_limit_that_decides_a_score_is_named(tmp_path, heads):
    found = report(
        tmp_path,
        f'task = "gambler", options = {{ heads = {heads} }}',
        'method = "value_iteration"; gamma = 1',
    )
    said = "The default limit of 1,000 steps decides" in found.pages[0].finding
    assert said == (heads == 0.55)


def test_sarsa_on_the_windy_grid_is_also_judged_by_what_it_earns_in_training(tmp_path):
    found = report(
        tmp_path,
        'task = "windy_gridworld"',
        'method = "sarsa"; gamma = 1; alpha = 0.5; episodes = 200; seeds = 20',
    )
    page = found.pages[0]
    assert re.search(r"SARSA earns −\d\d(\.\d)? an episode, .* policy earns −\d{3}\.", page.finding)
    assert page.leading == ["task-scores", "task-training-return"]


def test_cartpole_has_estimates_and_lasting_is_no_warning(tmp_path):
    found = report(
        tmp_path,
        'id = "CartPole-v1", bins = 3, max_steps = 10, model = "sampled", model_steps = 500, '
        "evaluation_episodes = 3",
        'method = "value_iteration"; gamma = 0.9',
        'method = "q_learning"; gamma = 0.9; steps = 300; seeds = 2; checkpoints = 2',
    )
    assert "Estimated return" in found["task-scores"].table[0]
    assert "planners used a model" in found["task-scores"].caption
    assert found["task-failures"].data["cut"].iloc[0] > 0.1
    assert found["task-failures"].finding == "On task, no warning sign was seen."


def test_a_students_functions_get_the_curves_that_they_can_have(tmp_path):
    write(tmp_path, "", mine=MINE)
    found = report(
        tmp_path,
        f"{MAP}, max_steps = 20",
        'method = ["mine.py:stepwise", "mine.py:at_once"]; gamma = 0.9; rate = [0.1, 0.5]; '
        "episodes = 20; seeds = 2",
    )
    by_topic = {e.name: e for e in found if "curves" in e.topics}
    assert "task-training-return" in [exhibit.name for exhibit in found]
    assert not any("at-once" in name for name in by_topic)
    assert "rate = " in found["task-scores"].table[-1][-1]
    assert "which has no curve" in found["learners-task-curves"].finding


def test_show_adds_curves_and_nothing_hides_an_experiment(tmp_path):
    def names(line):
        return {exhibit.name for exhibit in analysis.report(results(tmp_path, LAKE + line))}

    curves = ["training-return", "episode-length", "q-change", "mean-value", "q-error", "time"]
    plain = names("")
    assert names('show = ["q_error"]') - plain == {"lake-q-error"}
    assert names('show = ["convergence"]') - plain == {f"lake-{curve}" for curve in curves}
    assert names('show = ["nothing"]') == set()


def test_the_user_chooses_the_axes_and_the_mapped_tasks(tmp_path):
    text = LAKE.replace(MAP, "size = [3, 4]").replace("1.0", "[0.9, 1.0]")
    chosen = 'draw_axes = ["epsilon"]\nmap_tasks = ["lake (size 3)"]'
    for lines, mapped in [("", {4}), (chosen, {3}), ('map_tasks = ["all"]', {3, 4})]:
        names = [exhibit.name for exhibit in analysis.report(results(tmp_path, text + lines))]
        assert {n for n in (3, 4) if f"lake-size-{n}-learned-values" in names} == mapped
        assert ("lake-mc-control-return" in names) == (lines != chosen)
        assert "lake-mc-control-curves-epsilon-episodes" in names or lines != chosen


def test_a_cell_chosen_by_another_measure_is_reported_in_it(tmp_path):
    text = LAKE.replace("1.0", "[0.9, 1.0]") + 'choose_by = "mean_return"'
    heatmap = analysis.report(results(tmp_path, text))["lake-mc-control-mean-return"]
    assert "By mean return over training" in heatmap.finding
    assert heatmap.data["mean_return"].idxmax() == heatmap.data["best"].idxmax()


def test_the_stored_steps_and_mean_return_are_what_the_pages_say(tmp_path):
    stored = results(tmp_path, LAKE.replace("200", "2000") + 'spacing = "log"')
    trial = Query(stored).runs("lake mc_control")
    steps = stored.runs.query("best")["solved_steps"]
    assert 0 < trial.threshold.reached == steps.count()
    assert trial.threshold.by == np.sort(steps.fillna(np.inf))[2]
    episodes, returns = (stored.curve(trial.table, name) for name in ("episodes", "return"))
    area = (np.diff(episodes, prepend=0) * returns).sum(axis=1)
    assert trial.table["mean_return"].tolist() == pytest.approx(area / 2000)


@pytest.mark.parametrize(("method", "family"), [("sarsa", "learning"), ("mc_control", "MC")])
def test_a_study_is_not_said_to_use_monte_carlo_unless_it_does(tmp_path, method, family):
    learner = f'method = "{method}"; gamma = 0.9; episodes = 20; seeds = 2'
    found = report(tmp_path, 'map = ["SFG"]', 'method = "solve"; gamma = 0.9', learner)
    [page] = [page for page in found.pages if page.name == "dp-against-mc"]
    assert page.title == f"DP against {family}"


def test_an_optimum_that_knows_the_steps_left_is_explained(tmp_path):
    forest = 'task = "forest", max_steps = 3'
    found = report(tmp_path, forest, 'method = "solve"; gamma = 0.99')
    assert "depend on the steps left" in found["task-scores"].finding


@pytest.mark.parametrize(
    ("first", "second", "labels"),
    [
        ("episodes = 5", "steps = 9", ["5 episodes", "9 steps"]),
        ("steps = 9", "steps = 9; final_epsilon = 0.01", ["constant ε", "final ε = 0.01"]),
        (
            "steps = 9; final_epsilon = 0.01",
            "steps = 9; final_epsilon = 0.01; epsilon_decay = 0.5",
            ["linear ε decay", "ε decay = 0.5"],
        ),
    ],
)
def test_a_legend_tells_experiments_apart_by_what_they_set(tmp_path, first, second, labels):
    both = (f'method = "sarsa"; gamma = 0.9; seeds = 1; {own}' for own in (first, second))
    curves = report(tmp_path, 'map = ["SFG"]', *both)["learners-task-curves"].data["curve"]
    assert list(curves.unique()) == [f"SARSA, {label}" for label in labels]
