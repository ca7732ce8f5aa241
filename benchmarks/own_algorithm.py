"""A student's plain-Python Q-learning on Taxi: in a study, and on Gymnasium's own environment."""

import argparse
import re
import tempfile
import time
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from benchmarks.harness import table
from rlreport import usercode
from rlreport.study.records import SCORE_COLUMNS
from rlreport.study.training import runner
from rlreport.study.training.plan import Job, read_plan

STUDENT = """\
import numpy as np

def learn(env, gamma, episodes, alpha=0.1, epsilon=0.1):
    Q = np.zeros((env.observation_space.n, env.action_space.n))
    rng = np.random.default_rng()
    for _ in range(episodes):
        state, _ = env.reset()
        done = False
        while not done:
            if rng.random() < epsilon:
                action = env.action_space.sample()
            else:
                action = np.argmax(Q[state])
            after, reward, terminated, truncated, _ = env.step(action)
            target = reward if terminated else reward + gamma * np.max(Q[after])
            Q[state, action] += alpha * (target - Q[state, action])
            state, done = after, terminated or truncated
        yield Q
"""

STUDY = """\
envs.taxi = { id = "Taxi-v4" }
experiments = [{ env = "taxi", method = "mine.py:learn", gamma = 0.99, episodes = %d }]
"""


STYLES = {
    "`np.max(Q[s])`": STUDENT,
    "`Q[s].max()`": re.sub(r"np\.(argmax|max)\((Q\[\w+\])\)", r"\2.\1()", STUDENT),
}
"""The function's own calls to NumPy are most of its time in a study, so both ways are timed."""


def run(options: argparse.Namespace) -> str:
    """Steps a second on one core. In a study, the run is also recorded and scored 50 times."""
    episodes, rows = 300 if options.quick else 2000, []
    for style, source in STYLES.items():
        theirs, ours = _race(source, episodes)
        rows.append([style, f"{theirs:,.0f}", f"{ours:,.0f}", f"{ours / theirs:.2f}x"])
    return (
        "## A student's own algorithm\n\nPlain-Python Q-learning on Taxi, on one core. In a study "
        "it is also recorded, and scored 50 times. The target is 2.5×.\n\n"
    ) + table(["Written with", "Steps a second on Gymnasium", "In a study", "Speed"], rows)


def _race(source: str, episodes: int) -> Any:
    """The best rate of each side, in five runs that take turns."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "mine.py").write_text(source, encoding="utf-8")
        (folder / "study.toml").write_text(STUDY % episodes, encoding="utf-8")
        [[cell]] = read_plan(folder).cells.values()
        with usercode.UserCode(folder) as code:
            learn = code.function("mine.py:learn")
            rates = [(_on_gymnasium(learn, episodes), _in_a_study(Job(cell, n))) for n in range(5)]
    return np.max(rates, axis=0)


def _on_gymnasium(learn: Any, episodes: int) -> float:
    """The steps are read from Gymnasium's own count, so that to count them costs nothing."""
    env: Any = gymnasium.make("Taxi-v4")
    start = time.process_time()
    steps = sum(env._elapsed_steps for _ in learn(env, 0.99, episodes))
    return float(steps / (time.process_time() - start))


def _in_a_study(job: Job) -> float:
    start = time.process_time()
    scores = runner.unpack(runner.perform(job))[0]
    return float(scores[SCORE_COLUMNS.index("steps")] / (time.process_time() - start))
