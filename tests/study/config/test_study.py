import re

import numpy as np
import pytest

from rlreport.errors import InputError
from rlreport.study.config import keys
from rlreport.study.methods.builtin import METHODS
from rlreport.study.tasks.environment import KEYS
from rlreport.study.training.plan import read_plan
from tests.studies import LAKE, MAP, ROOT, write

SOURCE = f"{MAP}\nslippery = true"


def run_keys(folder, text):
    plan = read_plan(write(folder, text))
    return {name: [cell.key for cell in cells] for name, cells in plan.cells.items()}


@pytest.mark.parametrize(
    "text",
    [
        LAKE.replace("\n", "\r\n"),
        "\ufeff" + LAKE,
        LAKE.replace("\n", "  \n\n"),
        LAKE.replace('"SFF", "FHF", "FFG"', '"sff", "fhf ", "", "ffg"'),
        LAKE.replace(MAP, 'map = """\nSFF\nFHF\nFFG\n"""'),
        LAKE.replace("gamma = 1.0", "gamma = 1"),
        LAKE.replace("gamma = 1.0", "Gamma = [1.0]"),
        LAKE.replace("episodes = 200", "episodes = 2e2"),
        LAKE.replace("mc_control", "MC_Control"),
        LAKE.replace('env = "lake"', 'env = "Lake "'),
        LAKE.replace(" = ", "\u00a0=\u202f").replace("\n", "\u200b\u00a0\n"),
        LAKE.replace('"mc_control"', "“mc_control”").replace('"lake"', "\u2018lake’"),
        LAKE + "initial = −0",
        LAKE + 'visits = "First"\nalpha = "mean"\ninitial = 0',
    ],
)
def test_files_as_people_write_them_give_the_clean_runs(tmp_path, text):
    assert run_keys(tmp_path / "a", text) == run_keys(tmp_path / "b", LAKE)


def test_text_in_quotes_and_comments_keeps_its_own_punctuation(tmp_path):
    text = LAKE.replace('"A lake"', '"The “2–3” lake’s \\"map\\"" # it’s “odd')
    assert read_plan(write(tmp_path, text)).study.about["title"] == 'The “2–3” lake’s "map"'


def test_a_map_file_may_have_an_awkward_path_and_windows_habits(tmp_path):
    folder = tmp_path / "mon étude"
    folder.mkdir()
    (folder / "lac gelé.txt").write_bytes(b"\xef\xbb\xbfsff \r\n\r\nfhf\r\nffg\r\n\r\n")
    text = LAKE.replace(MAP, 'map_file = "lac gelé.txt"')
    assert run_keys(folder, text) == run_keys(tmp_path / "clean", LAKE)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "gamma = 1.0",
            "gama = 1.0",
            "line 11, experiment 1: unknown key 'gama'; did you mean 'gamma'",
        ),
        ("gamma = 1.0", "gamma = [0.9, 1.5]", r"line 11.*gamma must be in \[0, 1\], not 1.5"),
        ("gamma = 1.0", "gamma = nan", "gamma must be a finite number"),
        ("gamma = 1.0", 'gamma = "0.9"', "gamma must be a finite number"),
        ("gamma = 1.0", "gamma = 0,9", "not valid TOML.*line 11"),
        ("gamma = 1.0", "gamma = .9", "line 11.*a 0 before the point"),
        ("episodes = 200", "episodes = 2,000", "line 13.*10_000 for a large number"),
        ("episodes = 200", "episodes = 2×10", "line 13.*multiplication sign"),
        ("slippery = true", "slippery = True", "line 5.*in small letters"),
        ('"mc_control"', "mc_control", "line 10.*in double quotes"),
        (MAP, r'map_file = "maps\lake.txt"', "line 4.*write / in place of"),
        pytest.param("seeds = 5", "seeds = " + "[" * 2000 + "]" * 2000, "nested", id="nested"),
        pytest.param("seeds = 5", "vary" + ".a" * 2000 + " = 1", "nested", id="dotted"),
        pytest.param("seeds = 5", "seeds = " + "1" * 5000, "not valid TOML", id="digits"),
        ("method", "methd", "line 10.*did you mean 'method'"),
        ("mc_control", "mine.py", "line 10.*as 'file.py:function'"),
        ("seeds = 5", 'kind = "planner"', "line 14.*that of mc_control is 'control'"),
        ("seeds = 5", 'show = "trajectry"', "did you mean 'trajectory'"),
        ("seeds = 5", 'draw_axes = "gamma"', "line 14.*unknown axis 'gamma'"),
        ("seeds = 5", 'map_tasks = "lak"', "line 14.*did you mean 'lake'"),
        ("seeds = 5", "[site]\ncurse = false", "line 15.*did you mean 'course'"),
        ("gamma = 1.0", "gamma = [1, 1.0]", "gamma lists a value twice"),
        ("gamma = 1.0", "gamma = []", "gamma is an empty list"),
        ("gamma = 1.0", "gamma = 1\nGAMMA = 1", "gamma is given twice"),
        ("gamma = 1.0", "", "line 8, experiment 1: mc_control needs gamma"),
        ("episodes = 200", "", "needs a budget"),
        ("episodes = 200", "episodes = 2\nsteps = 5", "either episodes or steps"),
        ("episodes = 200", "episodes = 2\ntheta = 1", "line 14.*mc_control takes no theta"),
        ("mc_control", "mc_contorl", "line 10.*did you mean 'mc_control'"),
        (
            'env = "lake"',
            'env = "lakes"',
            "line 9.*unknown environment 'lakes'; did you mean 'lake'",
        ),
        ("title", "titel", "line 1: unknown key 'titel'; did you mean 'title'"),
        ("[[experiments]]", "[experiments]", "line 8: .*double brackets"),
        ("[[experiments]]", "[[experiment]]", "line 8: .*did you mean 'experiments'"),
        ("slippery", "slipery", "line 5, environment 'lake'.*did you mean 'slippery'"),
        ("slippery = true", 'holes = "restrat"', "did you mean 'restart'"),
        ("slippery = true", "rewards = [1, nan, 0]", "rewards must be a finite number"),
        ("slippery = true", "size = 4", "exactly one of .*, not map and size"),
        ('"FHF"', '"FH"', "line 4.*ragged: row 2"),
        (MAP, 'id = "Taxi-v4"', "slippery goes only with map"),
        (MAP, 'map_file = "absent.txt"', "cannot read .*absent.txt"),
        (SOURCE, 'id = "Taxi-v3"', "use 'Taxi-v4'"),
        (SOURCE, 'id = "CliffWalking-v0"', "use 'CliffWalking-v1'"),
        (SOURCE, 'id = "Taxy-v4"', "did you mean 'Taxi-v4'"),
        (SOURCE, 'id = "CartPole-v1"', "bins"),
        (SOURCE, 'function = "absent.py:make"', "no file .*absent.py"),
        (SOURCE, 'function = "rlreport.envs:forrest"', "did you mean 'forest'"),
        ("max_steps = 30", 'max_steps = "none"', "needs a step limit"),
        ("seeds = 5", "vary = { sizes = [4, 5] }", "unknown option 'sizes'"),
        ("seeds = 5", 'textbook = "figure 9.9"', "unknown textbook figure"),
    ],
)
def test_errors_name_the_file_the_place_and_the_cause(tmp_path, old, new, message):
    with pytest.raises(InputError, match=f"study.toml.*{message}"):
        read_plan(write(tmp_path, LAKE.replace(old, new)))


@pytest.mark.parametrize(
    ("old", "new", "what"),
    [
        (MAP, "size = 100_000", "10,000,000,000 states"),
        (MAP, "size = 2000\nmap_seed = [1, 2, 3, 4, 5, 6]", "24,000,000 states"),
        (MAP, f"size = 4\nmap_seed = {list(range(1001))}", "1,001 tasks"),
        (SOURCE, 'function = "rlreport.envs:forest"\noptions = { n_states = 1e12 }', "states"),
        ("seeds = 5", "seeds = 1e12", "2,000,000,000,000 runs"),
        ("seeds = 5", "checkpoints = 1e9", "checkpoints"),
        ("episodes = 200", "episodes = 1e15", "environment steps"),
        ("episodes = 200", "episodes = 1e300", "episodes"),
    ],
)
def test_a_study_past_a_limit_is_refused(tmp_path, old, new, what):
    with pytest.raises(InputError, match=f"{what}.* past the limit"):
        read_plan(write(tmp_path, LAKE.replace(old, new)))


@pytest.mark.parametrize("envs", ["\nenvs.lake = { size = 1 }", "[envs]\nlake.size = 1"])
def test_an_error_in_a_table_with_no_heading_names_its_line(tmp_path, envs):
    with pytest.raises(InputError, match="line 2, environment 'lake'"):
        read_plan(write(tmp_path, envs + "\n" + LAKE[LAKE.index("[[") :]))


def test_other_encodings_get_a_message(tmp_path):
    (tmp_path / "study.toml").write_text(LAKE, encoding="utf-16")
    with pytest.raises(InputError, match="not UTF-8"):
        read_plan(tmp_path)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"P": [[[0.5, 0.4], [0, 1]]], "R": [1, 0]}, "state 0, action 0 sum to 0.9"),
        ({"P": [np.eye(2)], "R": [np.nan, 0]}, "reward of state 0, action 0 is nan"),
        ({"P": [np.eye(2)]}, "R is missing"),
        ({"P": [np.eye(2)], "R": [0, 0], "terminals": [1]}, "did you mean 'terminal'"),
        ({"P": np.array([None]), "R": [0]}, "must hold dense arrays"),
    ],
)
def test_bad_arrays_name_their_file(tmp_path, arrays, message):
    np.savez(tmp_path / "model.npz", **arrays)
    with pytest.raises(InputError, match=f"model.npz.*{message}"):
        read_plan(write(tmp_path, LAKE.replace(SOURCE, 'arrays = "model.npz"')))


def test_an_error_in_a_users_file_names_its_line(tmp_path):
    text = LAKE.replace(SOURCE, 'function = "mine.py:make"')
    with pytest.raises(InputError, match=r"ZeroDivisionError in mine\.py, line 2"):
        read_plan(write(tmp_path, text, mine="def make():\n    return 1 / 0\n"))


def test_a_planner_is_refused_a_table_that_is_not_the_environment(tmp_path):
    text = """
    envs.taxi = { id = "Taxi-v4", options = { fickle_passenger = true } }
    experiments = [{ env = "taxi", method = "value_iteration", gamma = 0.9 }]
    """
    with pytest.raises(InputError, match=r"value_iteration needs a model.*fickle"):
        read_plan(write(tmp_path, text))


def test_names_that_would_share_files_are_refused(tmp_path):
    with pytest.raises(InputError, match="would share its files"):
        read_plan(write(tmp_path, LAKE + '[envs."LAKE!"]\nsize = 4'))


def test_lists_of_methods_share_out_the_settings(tmp_path):
    text = (
        LAKE.replace('"mc_control"', '["solve", "sarsa"]') + "vary = { holes = ['end', 'restart'] }"
    )
    plan = read_plan(write(tmp_path, text))
    assert [list(e.axes) for e in plan.study.experiments] == [
        ["env.holes"],
        ["env.holes", "epsilon"],
    ]
    assert list(plan.tasks) == ["lake", "lake (holes restart)"]
    assert "In all: 22 runs, at most 120,000 steps" in plan.describe()


def test_a_key_that_names_a_published_result_brings_its_figures_once(tmp_path):
    theirs = "rlreport.reproductions.cozma_harris:figures"
    text = LAKE.replace("slippery = true", 'published = "lake"')
    for top, figures in [
        ("", [theirs]),
        (f'figures = ["{theirs}", "a.py:b"]\n', [theirs, "a.py:b"]),
    ]:
        assert read_plan(write(tmp_path, top + text)).study.about["figures"] == figures
    assert read_plan(write(tmp_path, LAKE)).study.about["figures"] == []


def test_a_limit_among_the_options_of_an_id_is_not_passed_off_as_used(tmp_path):
    text = LAKE.replace(SOURCE, 'id = "Taxi-v4"\noptions = { max_steps = 9 }')
    with pytest.warns(UserWarning, match="line 5.*max_steps has no effect"):
        [task] = read_plan(write(tmp_path, text)).tasks.values()
    assert (task.max_steps, task.record.source) == (30, "Gymnasium's Taxi-v4")


def test_the_manual_lists_every_key_and_method():
    manual = (ROOT / "docs/manual/study-file.md").read_text(encoding="utf-8")
    settings = {name for method in METHODS.values() for name in method.settings}
    names = {*keys.STUDY, *KEYS, *settings, *keys.SITE, *keys.EXPERIMENT, *METHODS}
    assert [name for name in names if not re.search(rf"[`\[\n]{name}\b", manual)] == []
