"""Small studies, trained in this process or through the real command."""

import os
import subprocess
import sys
from pathlib import Path

import rlreport
from rlreport import pipeline
from rlreport.study.training.plan import read_plan

ROOT = Path(__file__).parent.parent

LAKE = """\
title = "A lake"

[envs.lake]
map = ["SFF", "FHF", "FFG"]
slippery = true
max_steps = 30

[[experiments]]
env = "lake"
method = "mc_control"
gamma = 1.0
epsilon = [0.1, 0.3]
episodes = 200
seeds = 5
"""

MAP = 'map = ["SFF", "FHF", "FFG"]'

CORRIDOR = """\
import gymnasium
from gymnasium.spaces import Discrete

from prize import PRIZE


class Corridor(gymnasium.Env):
    observation_space, action_space = Discrete(4), Discrete(2)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.at = 0
        return self.at, {}

    def step(self, action):
        self.at = max(0, self.at + (1 if action and self.np_random.random() < 0.9 else -1))
        return self.at, PRIZE if self.at == 3 else -1, self.at == 3, False, {}


def make():
    return Corridor()
"""

OWN_ENV = """
[envs.corridor]
function = "corridor.py:make"
max_steps = 20

[[experiments]]
env = "corridor"
method = "q_learning"
gamma = 1
episodes = 50
seeds = 6
"""


def write(folder, text, **files):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "study.toml").write_bytes(text.encode())
    for name, content in files.items():
        (folder / f"{name}.py").write_bytes(content.encode())
    return folder


def with_corridor(folder, text=OWN_ENV):
    return write(folder, text, corridor=CORRIDOR, prize="PRIZE = 10\n")


def ignore(done, total):
    pass


def train(folder, workers=1):
    """The number of runs that had to be trained."""
    return pipeline.train(read_plan(folder), workers, None, ignore)


def results(folder, text):
    train(write(folder, text))
    return rlreport.load(folder)


def metrics(folder):
    """The bytes of everything that training stores, but for the timings."""
    files = sorted((folder / "data" / "metrics").iterdir())
    return {file.name: file.read_bytes() for file in files if file.name != "timings.csv"}


def start(folder, *arguments, **options):
    return subprocess.Popen(
        [sys.executable, "-m", "rlreport", *arguments],
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        env=os.environ | {"PYTHONPATH": str(ROOT), "PYTHONIOENCODING": "utf-8"},
        **options,
    )


def run(folder, *arguments, status=0, **options):
    """What the command printed. It must end with `status`, and never with a traceback."""
    with start(folder, *arguments, **options) as process:
        printed = process.communicate(timeout=600)[0]
    assert process.returncode == status, printed
    assert "Traceback" not in printed, printed
    return printed
