"""A user's own environment in a study: always their present code, and always repeatable."""

import textwrap

import pytest

import rlreport
from rlreport.errors import InputError, RlreportError
from rlreport.study.training.plan import read_plan
from rlreport.usercode import isolation
from tests.studies import LAKE, metrics, run, train, write

STUDY = """
[envs.e]
function = "mine.py:E"
{keys}

[[experiments]]
env = "e"
method = "q_learning"
gamma = 0.99
episodes = 5
checkpoints = 1
seeds = 2
"""

TABLE = "P = {s: {a: [(1.0, 0, -1.0, False)] for a in (0, 1)} for s in (0, 1)}"

LATE = "self.n > 1200"
"""True only after more steps than are taken before training, given `LONG`."""
LONG = "max_steps = 300"


def own(folder, step="pass", body="", keys="max_steps = 10", rest=""):
    """A study of an environment that pays `r` at each step, whatever is done. `step` is line 11."""
    code = f"""\
        import gymnasium as gym, numpy as np, os, random, sys, time
        class E(gym.Env):
            observation_space = action_space = gym.spaces.Discrete(2)
            n = 0
            {body}
            def reset(self, seed=None, options=None):
                super().reset(seed=seed); self.t, self.options = 0, options
                return 0, {{}}
            def step(self, a):
                self.n += 1; self.t += 1; r, cut = -1.0, False
                {step}
                return 0, r, False, cut, {{}}
        def limited():
            return gym.wrappers.TimeLimit(E(), 3)
        """
    return write(folder, STUDY.format(keys=keys) + rest, mine=textwrap.dedent(code))


def returns(folder, workers=1):
    train(folder, workers)
    return rlreport.load(folder).runs["return"].tolist()


@pytest.mark.parametrize(
    ("file", "content", "step"),
    [
        ("study/prize.txt", "{}", "r = float(open('prize.txt').read())"),
        ("study/prize.csv", "{}", "r = float(np.loadtxt('prize.csv'))"),
        ("study/rules.py", "PRIZE = {}", "import rules; r = rules.PRIZE"),
        (
            "common/rules.py",
            "PRIZE = {}",
            "sys.path[-1] = '../common'; import rules; r = rules.PRIZE",
        ),
    ],
)
def test_an_edit_to_any_file_that_is_read_retrains(tmp_path, file, content, step):
    folder = own(tmp_path / "study", f"if self.t == 1: {step}", keys="max_steps = 3")
    (tmp_path / file).parent.mkdir(exist_ok=True)
    for prize in (100, 500):
        (tmp_path / file).write_text(content.format(prize))
        assert returns(folder, workers=2) == [prize - 2] * 2
        assert train(folder) == 0


def test_a_file_that_only_training_reads_is_followed_too(tmp_path):
    step = f"if {LATE} and self.t == 1: r = float(open('late.txt').read())"
    own(tmp_path, step, "truncates_at = 300", LONG)
    (tmp_path / "late.txt").write_text("1")
    assert "late.txt" not in read_plan(tmp_path).tasks["e"].inputs
    before = returns(tmp_path)
    assert train(tmp_path) == 0
    (tmp_path / "late.txt").write_text("2")
    assert "late.txt has changed" in run(tmp_path, "verify", status=1)
    assert train(tmp_path) == 2
    assert rlreport.load(tmp_path).runs["return"].min() > max(before)


def test_a_file_that_is_written_retrains_nothing(tmp_path):
    own(tmp_path, "if self.t == 1: open('log.txt', 'a').write('x')")
    assert [train(tmp_path), train(tmp_path)] == [2, 0]


def test_a_table_is_checked_once_until_its_code_changes(tmp_path):
    count = "def __init__(self): open('made.txt', 'a').write('x')"
    own(tmp_path, body=f"{TABLE}\n            {count}")
    assert read_plan(tmp_path).tasks["e"].model
    (tmp_path / "made.txt").unlink()
    assert read_plan(tmp_path).tasks["e"].model
    assert not (tmp_path / "made.txt").exists()
    own(tmp_path, "r = -2.0", body=f"{TABLE}\n            {count}")
    assert read_plan(tmp_path).tasks["e"].model is None


def test_a_damaged_record_of_a_task_is_made_again(tmp_path):
    key = read_plan(own(tmp_path)).tasks["e"].key
    [file] = (tmp_path / ".rlreport/built").iterdir()
    for damaged in (file.read_bytes()[:-9], b"junk"):
        file.write_bytes(damaged)
        assert read_plan(tmp_path).tasks["e"].key == key


def test_an_edit_that_pickling_would_lose_is_kept(tmp_path):
    own(tmp_path, "r = self.prize", "prize = 1")
    with (tmp_path / "mine.py").open("a") as file:
        file.write(
            "class Ez(E, gym.utils.EzPickle):\n"
            "    def __init__(self): gym.utils.EzPickle.__init__(self)\n"
            "def make():\n    env = Ez(); env.prize = 5; env.lock = __import__('_thread').RLock()\n"
            "    return env\n"
        )
    write(tmp_path, STUDY.format(keys="max_steps = 10").replace("mine.py:E", "mine.py:make"))
    assert returns(tmp_path) == [50, 50]


@pytest.mark.parametrize(
    "step",
    [
        "r = random.random() + np.random.rand()",
        "r = self.action_space.sample() + self.observation_space.sample()",
        "r = len(self.np_random.choice(list({'calm', 'storm', 'breeze', 'hurricane'})))",
        "E.c = getattr(E, 'c', 0) + 1; r = -(E.c % 7)",
    ],
)
def test_all_that_can_be_seeded_repeats_in_any_process(tmp_path, step):
    one, two = (own(tmp_path / name, step) for name in "ab")
    train(one, workers=1)
    isolation.close_workers()
    train(two, workers=2)
    assert metrics(one) == metrics(two)


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        ("r = np.random.default_rng().random()", "no seed is used in mine.py, line 11"),
        ("r = random.Random().random()", "no seed is used in mine.py, line 11"),
        ("r = time.perf_counter()", "the clock"),
    ],
)
def test_what_cannot_be_seeded_is_refused_with_the_cause(tmp_path, step, cause):
    with pytest.raises(InputError, match=f"behave differently from the same seed.*{cause}"):
        read_plan(own(tmp_path, step))


def test_a_reset_that_drops_its_seed_is_seeded_all_the_same(tmp_path):
    folders = [own(tmp_path / name, "r = self.np_random.random()") for name in "ab"]
    for file in (folder / "mine.py" for folder in folders):
        file.write_text(file.read_text().replace("super().reset(seed=seed); ", ""))
    first, second = map(returns, folders)
    assert first == second
    assert first[0] != first[1]


def test_a_table_drawn_without_a_seed_is_refused(tmp_path):
    code = (
        "import gymnasium\n"
        "from gymnasium.envs.toy_text.frozen_lake import generate_random_map\n"
        "def E(): return gymnasium.make('FrozenLake-v1', desc=generate_random_map(size=9))\n"
    )
    with pytest.raises(InputError, match=r"different tables.*mine\.py, line 3"):
        read_plan(write(tmp_path, STUDY.format(keys=""), mine=code))


def test_a_true_table_is_used_however_step_draws(tmp_path):
    assert read_plan(own(tmp_path, "random.random() + np.random.rand()", TABLE)).tasks["e"].model


def test_a_rare_event_that_the_table_lacks_makes_scores_estimates(tmp_path):
    task = read_plan(own(tmp_path, "r -= 1e6 * (random.random() < 1e-7)", TABLE)).tasks["e"]
    assert (task.model, "reward -1000001" in task.record.no_model) == (None, True)


@pytest.mark.parametrize("body", ["", TABLE])
@pytest.mark.parametrize(
    ("cut", "keys", "limit", "origin"),
    [
        (3, "max_steps = 100", 3, "environment"),
        (3, "max_steps = 2", 2, "study"),
        (1100, "evaluation_episodes = 1", 1100, "environment"),
    ],
)
def test_the_environments_own_cut_stands(tmp_path, body, cut, keys, limit, origin):
    assert returns(own(tmp_path, f"cut = self.t >= {cut}", body, keys)) == [-limit] * 2
    task = rlreport.load(tmp_path).tasks["e"]
    assert (task.max_steps, task.limit_from, bool(task.no_model)) == (limit, origin, not body)


def test_a_study_lifts_a_registered_limit_but_not_one_that_the_user_adds(tmp_path):
    own(tmp_path, body=TABLE)
    write(tmp_path, STUDY.format(keys="max_steps = 50").replace(":E", ":limited"))
    assert read_plan(tmp_path).tasks["e"].max_steps == 3
    lake = "import gymnasium\ndef E(): return gymnasium.make('FrozenLake-v1')"
    for written, limit in (("500", 500), ('"none"', None)):
        study = STUDY.format(keys=f"max_steps = {written}").split("method")[0]
        write(tmp_path, study + 'method = "solve"\ngamma = 0.9', mine=lake)
        assert read_plan(tmp_path).tasks["e"].max_steps == limit


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (f"if {LATE}: 1 / 0", "'e q_learning'.*ZeroDivisionError in mine.py, line 11"),
        (f"if {LATE}: sys.exit()", "'e q_learning'.*sys.exit was called in mine.py, line 11"),
        (f"if {LATE}: os._exit(3)", "'e q_learning'.*exited with status 3"),
        (f"while {LATE}: pass", "'e q_learning'.*2 seconds with no progress in mine.py, line 11"),
    ],
)
def test_a_failure_in_training_is_one_line_and_other_runs_are_kept(tmp_path, step, message):
    lake = LAKE.replace('title = "A lake"', "")
    own(tmp_path, step, "truncates_at = 300", f"{LONG}\ntimeout = 2", lake)
    with pytest.raises(RlreportError, match=message) as raised:
        train(tmp_path, workers=2)
    assert "\n" not in str(raised.value)
    assert train(write(tmp_path, lake)) == 0


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ("return 0, r, False, {}", "terminated, truncated.*see step in mine.py, line 9"),
        ("import missing_module", "ModuleNotFoundError in mine.py, line 11"),
        ("sys.exit()", "sys.exit was called in mine.py, line 11"),
    ],
)
@pytest.mark.parametrize("body", ["", TABLE])
def test_a_fault_at_the_first_step_is_found_before_training(tmp_path, step, message, body):
    with pytest.raises(InputError, match=f"study.toml, line 3.*{message}"):
        read_plan(own(tmp_path, step, body))


def test_options_that_look_alike_are_different_tasks(tmp_path):
    step = "r = -[int, str, bool, float].index(type(self.k))"
    vary = 'vary = { k = [1, "1", true, 1.0] }'
    own(tmp_path, step, "def __init__(self, k): self.k = k", "max_steps = 1", vary)
    assert returns(tmp_path) == [0, 0, -1, -1, -2, -2, -3, -3]


def test_options_reach_reset(tmp_path):
    keys = "max_steps = 2\nreset_options = { prize = 4 }"
    assert returns(own(tmp_path, "r = self.options['prize']", keys=keys)) == [8, 8]


def test_an_option_named_like_a_lakes_key_reaches_the_function(tmp_path):
    body = "def __init__(self, slippery=True): self.slippery = slippery"
    vary = "vary = { slippery = [false, true] }"
    own(tmp_path, "r = float(self.slippery)", body, "max_steps = 1", vary)
    assert returns(tmp_path) == [0, 0, 1, 1]
