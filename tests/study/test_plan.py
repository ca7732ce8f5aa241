"""What a plan refuses, what it needs in order to be made, and what makes it train again."""

import subprocess
import sys

import pytest

from rlreport.errors import InputError
from rlreport.study.cache import DECIDES_RESULTS
from rlreport.study.training.plan import read_plan
from tests.studies import write

STUDY = """
[envs.lake]
map = ["SFG"]
max_steps = 1_000_000

[[experiments]]
env = "lake"
gamma = 0.9
"""


def modules_after(code, folder=None):
    """The modules that a new process has imported when it has run this code."""
    command = [sys.executable, "-c", f"{code}\nimport sys\nprint(*sys.modules)"]
    return subprocess.check_output(command, cwd=folder, text=True).split()


@pytest.mark.parametrize(
    ("method", "setting", "message"),
    [
        ("dyna_q", "planning_steps = 1e12", "planning_steps = 1,000,000,000,000 is past the limit"),
        ("dyna_q", "planning_steps = [0, 1_000_000]", "updates .* past the limit"),
        ("n_step_sarsa", "n = 1e12", "n = 1,000,000,000,000 is past the limit"),
        ("n_step_sarsa", "n = 100_000", "updates .* past the limit"),
    ],
)
def test_the_work_within_each_step_counts_against_the_limits(tmp_path, method, setting, message):
    study = f'{STUDY}method = "{method}"\nsteps = 1e9\nseeds = 2\n'
    read_plan(write(tmp_path, study))
    with pytest.raises(InputError, match=message):
        read_plan(write(tmp_path, study + setting))


def test_a_study_of_planners_is_read_without_numba(tmp_path):
    write(tmp_path, f'{STUDY}method = ["value_iteration", "solve"]')
    code = "import pathlib, rlreport.study.training.plan as p\np.read_plan(pathlib.Path())"
    assert not {"numba", "rlreport.support.jit"} & set(modules_after(code, tmp_path))


def test_the_key_of_a_run_covers_the_code_that_makes_it_and_no_code_that_shows_it():
    code = (
        "import rlreport.study.training.runner, rlreport.study.tasks.baselines, rlreport.estimated"
    )
    paths = [name.replace(".", "/") for name in modules_after(code) if name.startswith("rlreport.")]
    paths = [path.removeprefix("rlreport/") for path in paths]
    left = {path for path in paths if not f"{path}.py".startswith(DECIDES_RESULTS)}
    left = {path for path in left if not f"{path}/".startswith((*DECIDES_RESULTS, "study/config"))}
    # These only check settings, whose clean values are in the key, or handle files and messages.
    assert left <= {
        *("errors", "support", "study", "study/training", "study/values", "study/manifest"),
        *("support/files", "support/text", "support/validation", "support/formatting"),
    }
    for shows in (
        "figures/",
        "analysis/",
        "publish/",
        "study/results.py",
        "study/training/store.py",
    ):
        assert not shows.startswith(DECIDES_RESULTS)
