"""A study's task from a CSV, with names for states, or in bins."""

import re
import warnings

import pytest

from rlreport import dp
from rlreport.errors import InputError
from rlreport.study.training.plan import read_plan
from tests.studies import write

MACHINE = """\
state,action,next state,probability,reward
good,run,good,0.75,10
good,run,worn,0.25,10
worn,run,worn,0.5,4
worn,run,scrap,0.5,-1.5
worn,mend,good,1,-8
"""


def task(folder, table, keys='terminal = "scrap"'):
    (folder / "moves.csv").write_bytes(table.encode())
    experiment = '[[experiments]]\nenv = "t"\nmethod = "solve"\ngamma = 0.9\n'
    return read_plan(write(folder, f'[envs.t]\ntable = "moves.csv"\n{keys}\n{experiment}')).tasks[
        "t"
    ]


@pytest.mark.parametrize(
    "table",
    [
        MACHINE,
        "\ufeff" + MACHINE.replace("\n", "\r\n\r\n"),
        "A machine\n\n" + MACHINE.replace(",", ", ").replace("-", "−"),
        MACHINE.replace(",", ";").replace(".", ","),
        MACHINE.replace(",", "\t").replace("0.75", "3/4").replace("0.25", "25%"),
        MACHINE.replace("state,action,next state,probability", "From,idAction,state_to,P"),
        "\n".join(",".join(["note", *row.split(",")[::-1]]) for row in MACHINE.splitlines()),
    ],
)
def test_the_values_solve_the_tables_equations(tmp_path, table):
    model = task(tmp_path, table).model
    good = (10 - 0.225 * 8) / (1 - 0.675 - 0.225 * 0.9)
    assert (model.states, model.start.tolist()) == (("good", "scrap", "worn"), [0.5, 0, 0.5])
    assert dp.solve(model, 0.9).values == pytest.approx([good, 0, 0.9 * good - 8])


def test_states_are_called_what_the_file_calls_them(tmp_path):
    table = "s,a,to,p,r\n1,0,2,1,-1\n2.0,0,10,1,-1\n10,0,10,1,-1\n"
    model = task(tmp_path, table, "start = 2\ngoal = 10").model
    assert (model.states, model.start.tolist()) == ((1, 2, 10), [0, 1, 0])
    assert (dp.solve(model, 1).values[:2].tolist(), model.goal.sum()) == ([-2, -1], 1)
    assert task(tmp_path, MACHINE, 'start = "worn"\ngoal = "scrap"').model.start.tolist() == [
        0,
        0,
        1,
    ]


def test_a_column_may_say_where_episodes_end(tmp_path):
    model = task(tmp_path, "s,a,to,p,r,done\n0,0,0,0.5,1,FALSE\n0,0,0,0.5,1,TRUE\n", "").model
    assert dp.solve(model, 1).values.tolist() == [2]


@pytest.mark.parametrize(
    ("old", "new", "keys", "message"),
    [
        ("reward", "cost", "", "no column for the reward"),
        ("reward", "reward,r", "", "two columns for the reward"),
        ("0.75", "0.7", "", "state 'good', action 'run' sum to 0.95"),
        ("0.75", "high", "", "line 2: the probability must be a number, not 'high'"),
        ("0.75", "0,75", "", "line 2: it has more cells than the header"),
        (",-8", "", "", "line 6: it has no reward"),
        ("-8", '"1,000"', "", "line 6: the reward 1,000 may be thousands"),
        ("mend,good", "mend,Good", "", "the next state 'Good' has no rows"),
        ("", "", 'goal = "scarp"', "no row leads to 'scarp'"),
        ("", "", 'start = "warn"', "did you mean 'worn'"),
    ],
)
def test_a_fault_is_named_with_its_place(tmp_path, old, new, keys, message):
    with pytest.raises(InputError, match=re.escape(message)):
        task(tmp_path, MACHINE.replace(old, new), f'terminal = "scrap"\n{keys}')


@pytest.mark.parametrize(
    ("bins", "states", "warned"),
    [
        ("[4, 3]", [16, 9], 1),
        ("[[4, 3]]", [12], 0),
        ("[[4, 4], [3, 3]]", [16, 9], 0),
        ("[4, 3, 2]", [16, 9, 4], 0),
    ],
)
def test_bins_that_could_be_one_grid_say_how_they_were_read(tmp_path, bins, states, warned):
    study = f'[envs.car]\nid = "MountainCar-v0"\nbins = {bins}\n[[experiments]]\nenv = "car"\n'
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        plan = read_plan(write(tmp_path, study + 'method = "sarsa"\ngamma = 1\nepisodes = 1'))
    records = [each.record for each in plan.tasks.values()]
    assert [record.n_states for record in records] == states
    assert [quantity["name"] for quantity in records[0].bins] == ["Position", "Velocity"]
    assert sum("write bins = [[4, 3]]" in str(each.message) for each in caught) == warned
