"""The state-by-state figures, against answers that are known."""

from dataclasses import replace

import numpy as np
import pytest

from rlreport import analysis, figures
from rlreport.analysis.exhibits import maps
from rlreport.analysis.runs import all_runs
from tests import studies
from tests.figures.legibility import assert_legible

STUDY = """
envs.gambler = { task = "gambler", options = { target = 16 } }
envs.forest = { task = "forest", options = { n_states = 5 } }
envs.windy = { task = "windy_gridworld" }
envs.bias = { task = "maximisation_bias" }
envs.shop = { function = "shop.py:make" }

[[experiments]]
env = ["gambler", "windy", "bias"]
method = "value_iteration"
gamma = 1
show = ["trajectory"]

[[experiments]]
env = ["forest", "shop"]
method = "policy_iteration"
gamma = 0.9
show = ["policies", "trajectory"]
"""

SHOP = '''
from rlreport import MDP
from rlreport.mdp.layout import Grid


def make():
    """Two shelves. Levelling them pays a little at once, and a lot on each later day."""

    def outcomes(state, move):
        after = state[0] - move, state[1] + move
        yield 1, after, -abs(after[0] - after[1]) - 1.5 * abs(move) - 1.1 * bool(move), False

    def moves(state):
        return [m for m in range(-2, 3) if 0 <= state[0] - m <= 4 and 0 <= state[1] + m <= 4]

    starts = [(a, b) for a in range(5) for b in range(5)]
    return MDP.from_outcomes(outcomes, starts, moves, layout=Grid(rows="Left", columns="Right"))
'''


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = studies.write(tmp_path_factory.mktemp("states"), STUDY, shop=SHOP)
    return studies.results(folder, STUDY)


@pytest.fixture(scope="module")
def report(results):
    return analysis.report(results)


def test_on_a_line_values_and_actions_are_drawn_against_the_state(report):
    exhibit = report["gambler-planned-values"]
    values, policy = figures.draw(exhibit).axes
    value = dict(values.lines[0].get_xydata().tolist())
    stake = dict(policy.lines[-1].get_xydata().tolist())

    # Bold play is optimal: from a half it wins one toss, and from a quarter two.
    assert [value[4], value[8], value[12]] == pytest.approx([0.16, 0.4, 0.64], abs=1e-6)
    assert [stake[4], stake[8], stake[12]] == [4, 8, 4]
    assert np.isnan([value[0], value[16]]).all()
    assert policy.get_xlabel() == "Capital"
    assert exhibit.data.set_index("state")["tied"][[5, 8]].tolist() == ["1+3+5", "8"]


def test_actions_that_are_words_label_their_axis(report):
    policy = figures.draw(report["forest-planned-values"]).axes[1]
    assert [label.get_text() for label in policy.get_yticklabels()] == ["wait", "cut"]


def test_an_unavailable_action_has_no_value_and_does_not_count_as_tied(report):
    data = report["gambler-planned-q"].data
    pairs = set(zip(data["state"], data["action"].astype(int), strict=True))
    assert pairs == {(s, a) for s in range(1, 16) for a in range(1, min(s, 16 - s) + 1)}
    assert np.isfinite(data["q"]).all()

    data = report["bias-planned-q"].data
    assert data.query("state_name == 'A'")[["action", "greedy"]].to_numpy().tolist() == [
        ["left", ""],
        ["right", "right"],
    ]
    assert "several best actions in 50% of the states" in report["bias-planned-q"].finding


def test_actions_that_are_numbers_are_written_in_their_cells(report):
    ax = figures.draw(report["shop-planned-policy"]).axes[0]
    written = {t.get_position(): t.get_text() for t in ax.texts if t.get_text()[-1].isdigit()}
    across_then_down = [written[place] for place in sorted(written)]
    # The top left is four on the left shelf and none on the right, and the far corner the reverse.
    assert [across_then_down[index] for index in (0, 12, 24)] == ["2", "0", "−2"]


def test_q_has_a_map_for_each_action_and_its_csv_has_every_pair(report, results):
    exhibit = report["windy-planned-q"]
    ax = figures.draw(exhibit).axes[0]
    assert {"left", "down", "right", "up"} <= {text.get_text() for text in ax.texts}
    assert len(ax.images) == 4
    assert len(exhibit.data) == 4 * results.tasks["windy"].model.reachable.sum()


def test_the_trajectory_on_the_windy_grid_is_the_known_fifteen_steps(report):
    exhibit = report["windy-value-iteration-trajectory"]
    points = figures.draw(exhibit).axes[0].lines[-1].get_xydata() - 0.5
    assert "ends after 15 steps, with a return of −15" in exhibit.finding
    assert (len(points), points[0].tolist(), points[-1].tolist()) == (16, [0, 3], [7, 3])
    assert exhibit.data["state_name"].iloc[[0, -1]].tolist() == ["(3, 0)", "(3, 7)"]


def test_a_trajectory_says_when_it_does_not_end_and_is_a_table_with_no_layout(report):
    assert "has not ended after 200 steps" in report["forest-policy-iteration-trajectory"].finding
    assert report["bias-value-iteration-trajectory"].table[1] == ["0", "A", "right", "0"]


def test_the_sequence_of_policies_ends_with_the_planned_one(report):
    data = report["shop-policy-iteration-policies"].data
    first, *_, last = (rows["action"].tolist() for _, rows in data.groupby("policy", sort=False))
    assert last == report["shop-planned-policy"].data["action"].tolist() != first


@pytest.mark.parametrize(
    ("policies", "length", "said"),
    [
        ([[0] * 5] * 2, 2, "never changes from the first"),
        (
            [[0] * 5, [1] * 5, [1, 1, 1, 0, 0], [1, 1, 1, 0, 0]],
            4,
            "changes in round 2, in 2 states",
        ),
        ([[0] * 5, [1] * 5, [1] * 5], 9, "changes in 1 of the 2 rounds kept"),
    ],
)
def test_the_finding_follows_the_sequence(results, policies, length, said):
    trial = next(runs.trial for runs in all_runs(results) if runs.task.name == "forest")
    history = {"history_policies": np.array(policies), "history_values": np.array(policies)}
    arrays = trial.example.arrays | history | {"history_length": length}
    vars(trial)["example"] = replace(trial.example, arrays=arrays)
    assert said in next(maps.extras([trial])).finding


def test_every_state_by_state_figure_is_legible(report, monkeypatch):
    topics = {"value-map", "policy-map", "policy-sequence", "trajectory", "q-table"}
    for exhibit in report:
        if exhibit.is_figure and topics & {*exhibit.topics}:
            with monkeypatch.context() as patch:
                assert_legible(figures.draw(exhibit), patch)


def test_a_planners_map_shows_every_optimal_move(tmp_path):
    text = 'envs.a = { map = ["SFF", "FFF", "FFG"], rewards = [1, 0, 0] }\n[[experiments]]\n'
    text += 'env = "a"\nmethod = "value_iteration"\ngamma = 0.001'
    data = analysis.report(studies.results(tmp_path, text))["a-planned-values"].data
    moves = [set(tied.split("+")) for tied in data["action"]]
    both, down, right = {"down", "right"}, {"down"}, {"right"}
    assert moves == [both, both, down, both, both, down, right, right]


def test_a_binned_task_is_mapped_over_the_two_quantities_with_most_bins(tmp_path):
    text = 'envs.a = { id = "CartPole-v1", bins = [[2, 1, 3, 4]], evaluation_episodes = 1 }\n'
    text += '[[experiments]]\nenv = "a"\nmethod = "sarsa"\ngamma = 0.9\nsteps = 400\n'
    stored = studies.results(tmp_path, text + "seeds = 1\ncheckpoints = 1")
    exhibit, arrays = analysis.report(stored)["a-learned-values"], stored.examples[0].arrays
    visits = arrays["visits"].sum(axis=1).reshape(2, 3, 4)
    totals = (visits * arrays["values"].reshape(2, 3, 4)).sum(axis=0)
    layout = exhibit.chart.layout
    assert (layout.column_title, layout.row_title) == ("Pole angle", "Pole angular velocity")
    assert len(exhibit.data) == visits.any(axis=0).sum()
    for state, value in exhibit.data[["state", "value"]].to_numpy():
        [[_, row, angle]] = np.argwhere(layout.cells == state)
        assert value == pytest.approx(totals[angle, 3 - row] / visits[:, angle, 3 - row].sum())
    assert figures.draw(exhibit).axes
