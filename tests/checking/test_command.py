import pandas as pd
import pytest
from typer.testing import CliRunner

from rlreport.cli import app
from tests.usercode import shapes
from tests.usercode.shapes import IMPORTS, LAKE, LOOP, SETTINGS, ZEROS, function

RIGHT = IMPORTS + "print('training...')\n" + function()
SCRIPT = IMPORTS + LAKE + ZEROS + SETTINGS + LOOP
CUT_ENDS = "(0 if ended else", "(0 if ended or cut else"
OWN_TASK = """
import numpy as np
from collections import defaultdict
class Ring:
    class action_space:
        sample = lambda: np.random.randint(3)
    def reset(self):
        self.place = 0
        return [0, 0]
    def step(self, action):
        self.place = (self.place + action + 1) % 7
        return list(divmod(self.place, 3)), -1, self.place == 6
    def wait(self):
        return self.step(0)
env, Q = Ring(), defaultdict(lambda: [0.0] * 3)
"""
OWN_LOOP = shapes.for_old_gym(LOOP).replace("ended, _", "ended").replace("[s]", "[3 * s[0] + s[1]]")
ON_OWN_TASK = OWN_LOOP.replace("[s2]", "[3 * s2[0] + s2[1]]")
REGISTERED = """
import gym
class Ring(gym.Env):
    observation_space, action_space = gym.spaces.Discrete(7), gym.spaces.Discrete(3)
    def reset(self):
        self.place = 0
        return 0
    def step(self, action):
        self.place = (self.place + action + 1) % 7
        return self.place, -1, self.place == 6, {}
gym.register("Ring-v0", Ring)
env = gym.make("Ring-v0")
"""
TESTED_MIDWAY = """
gamma, alpha, epsilon, other = 0.9, 0.25, 0.2, gym.make("FrozenLake-v1")
for _ in range(10**7):
    s, done, steps, G = env.reset()[0], False, [], 0
    while not done:
        a = env.action_space.sample() if np.random.rand() < epsilon else np.argmax(Q[s])
        s2, reward, ended, cut, _ = env.step(a)
        steps.append((s, a, reward))
        s, done = s2, ended or cut
        if len(steps) == 3 and not done:
            other.step(np.argmax(Q[other.reset()[0]]))
    for s, a, reward in reversed(steps):
        G = reward + gamma * G
        Q[s][a] += alpha * (G - Q[s][a])
"""
MONTE_CARLO = IMPORTS + LAKE + ZEROS + TESTED_MIDWAY
UNDISCOUNTED = MONTE_CARLO.replace(
    "gamma, alpha, epsilon, other = 0.9,", "gamma = 1.0\nalpha, epsilon, other ="
)
PLANNER = """
values, gamma = np.zeros(16), 0.99
for sweep in range(200):
    for s, actions in env.P.items():
        v = max(sum(p * (r + gamma * values[t]) for p, t, r, _ in o) for o in actions.values())
        values[s] = v
"""
TWO_METHODS = (
    IMPORTS
    + function(head="first(env, gamma, alpha, epsilon, episodes)")
    + shapes.as_sarsa(function(head="second(env, gamma, alpha, epsilon, episodes)"))
    + function(
        LAKE + "first(env, 0.9, 0.5, 0.3, 2000)\nsecond(env, 0.8, 0.1, 0.3, 10**7)", "main()"
    )
    + "\nif __name__ == '__main__':\n    main()"
)
DRAWS_AGAIN = (
    IMPORTS
    + function(head="q_learning(env, gamma, alpha, epsilon, episodes)")
    + function(head="sarsa(env, gamma, alpha, epsilon, episodes)").replace(
        "max(Q[s2])", "Q[s2][np.random.choice(4) if np.random.rand() < epsilon else Q[s2].argmax()]"
    )
    + LAKE
    + "q_learning(env, 0.9, 0.5, 0.2, 500)\nsarsa(env, 0.9, 0.5, 0.2, 500)"
)


@pytest.fixture
def check(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(arguments, code=RIGHT):
        shapes.write(tmp_path, arguments.split()[0].replace("*", "right"), code)
        return CliRunner().invoke(app, ["check", *arguments.split()])

    return run


@pytest.mark.parametrize(
    ("arguments", "code", "status", "said"),
    [
        ("hw.ipynb", shapes.NOTEBOOK, 0, "Q-learning, with α = 0.25, γ = 0.95, and ε = 0.2."),
        ("a.py --as q_learning --strict", shapes.for_old_gym(SCRIPT), 0, "α = 0.25"),
        ("a.py", SCRIPT + "    epsilon *= 0.999", 0, "ε falling from 0.2"),
        ("a.py", SCRIPT.replace(*CUT_ENDS), 1, "a cut is taken for an end"),
        ("a.py --as sarsa", SCRIPT, 1, "which is Q-learning"),
        ("a.py --as q_learning", SCRIPT.replace("np.argmax", "np.argmin"), 1, "not greedy in"),
        ("a.py --as q_learning", SCRIPT.replace("Q[s][a] +=", "Q[s2][a] +="), 1, "It set Q["),
        ("a.py", SCRIPT.replace("+= alpha", "+= gamma"), 1, "+ 0.25 × "),
        ("a.py --strict", SCRIPT.replace("gamma * ", ""), 1, "gamma is 0.95, but it uses 1"),
        (
            "a.py",
            SCRIPT.replace("        Q[s][a]", "        reward = reward or -1\n        Q[s][a]"),
            0,
            "changes the reward",
        ),
        (
            "a.py",
            SCRIPT.replace("(0 if ended else", "(")
            .replace("FrozenLake", "Blackjack")
            .replace(ZEROS, "Q = np.zeros((32, 11, 2, 2))\n"),
            1,
            "past an end",
        ),
        ("a.py", OWN_TASK + SETTINGS + ON_OWN_TASK, 0, "is Q-learning"),
        ("a.py", OWN_TASK + SETTINGS + function(ON_OWN_TASK, "learn(_=0)"), 0, "is Q-learning"),
        ("a.py", IMPORTS + REGISTERED + ZEROS + SETTINGS + shapes.for_old_gym(LOOP), 0, "α = 0.25"),
        ("a.py", SCRIPT.replace("action_space.n))", "action_space.n), np.float)"), 0, "α = 0.25"),
        (
            "a.py",
            SCRIPT.replace("0.2,", "1.0,").replace("FrozenLake", "Taxi").replace("-v1", "-v3")
            + "    epsilon -= 1 / 20_000",
            0,
            "ε falling from 1",
        ),
        ("a.py", MONTE_CARLO, 0, "every-visit MC control"),
        ("a.py", UNDISCOUNTED, 0, "γ = 1"),
        (
            "a.py --as mc_control --visits every",
            UNDISCOUNTED.replace("reward + gamma * G", "gamma * reward + G"),
            1,
            "in place of its 1",
        ),
        ("a.py", SCRIPT.replace("< epsilon", "< epsilon / 4"), 2, "With ε = 0.2"),
        ("a.py", TWO_METHODS, 0, "SARSA, with α = 0.1, γ = 0.8"),
        ("a.py --as value_iteration", IMPORTS + LAKE + PLANNER, 0, "values of value iteration"),
        (
            "a.py --as value_iteration",
            IMPORTS + LAKE.replace("FrozenLake", "CliffWalking") + PLANNER,
            2,
            "go on after an end",
        ),
        ("a.py --as q_learning", DRAWS_AGAIN, 0, "is Q-learning"),
        ("a.py --as sarsa", DRAWS_AGAIN, 1, "not SARSA"),
        (
            "a.py:Agent",
            IMPORTS
            + shapes.AGENT.replace("eps):", "eps=0.8):")
            .replace("< self.eps", "> self.eps")
            .replace("0.999", "1"),
            0,
            "chance of being greedy",
        ),
        ("a.py --as q_learning", IMPORTS + shapes.AGENT, 0, "Agent: This is Q-learning"),
        ("course/week/a.py:learn", "from ..tools import np\n" + function(), 0, "is Q-learning"),
        (
            "a.py:learn --as q_learning --name alpha=rate",
            RIGHT.replace("alpha", "rate"),
            0,
            "α = 0.4",
        ),
        ("a.py:learn --as q_learning", RIGHT.replace("alpha", "rate"), 2, "--name SETTING=rate"),
        (
            "a.py:learn --set go=true",
            RIGHT.replace("episodes):\n    Q", "episodes, go):\n    Q"),
            0,
            "",
        ),
        ("a.py:lern --as q_learning", RIGHT, 2, "did you mean 'learn'"),
        ("a.py --as q_learning", "import absent\nabsent.train()", 2, "No module named 'absent'"),
        ("a.py:learn", "from rlreport.td import q_learning as learn", 2, "rlreport's own"),
        ("a.py", "from rlreport import td\n" + function("return td.sarsa(env)"), 2, "own sarsa"),
        ("a.py:learn --as ppo", RIGHT, 2, "unknown method"),
        ("a.py:learn --csv a.py", RIGHT, 2, "choose another name"),
    ],
    ids=lambda value: str(value)[:40].partition("\n")[0],
)
def test_the_verdict_on_each_shape_of_file(check, arguments, code, status, said):
    result = check(arguments, code)
    assert result.exit_code == status, result.output
    assert said in result.output


def test_a_file_runs_in_a_copy_with_no_shell_and_no_prints(check, tmp_path, capfd):
    code = f"""
import os, subprocess, sys
open("notes.txt", "w"); open(os.path.dirname(__file__) + "/more.txt", "w"); open("../up.txt", "w")
os.system("echo > {tmp_path / "shell.txt"}")
subprocess.run([sys.executable, "-c", "open({str(tmp_path / "program.txt")!r}, 'w')"])
print("loud", file=sys.stderr)
"""
    result = check("course/a.py", code.replace("\\", "/") + SCRIPT)
    assert result.exit_code == 0, result.output
    assert not list(tmp_path.rglob("*.txt"))
    assert "loud" not in result.output + capfd.readouterr().err


def test_a_class_gives_a_row_for_each_folder_and_method_whatever_its_files_do(check, tmp_path):
    files = {
        "=wrong": RIGHT.replace(*CUT_ENDS),
        "crashes": "import os\ndef learn(env, **settings):\n    os._exit(0)\n",
        "syntax": "def learn(env:\n",
        "absent": None,
        "right": RIGHT,
    }
    for student, code in files.items():
        (tmp_path / "class" / student).mkdir(parents=True)
        if code:
            (tmp_path / "class" / student / "hw.py").write_text(code)
    result = check("class/*/hw.py:learn --as q_learning --as sarsa --csv marks.csv")
    marks = pd.read_csv("marks.csv")
    marks.index = marks["file"].str[6:-6]
    assert marks["result"].groupby(level=0).agg(list).to_dict() == {
        "=wrong": ["failed", "failed"],
        "absent": ["not checked"] * 2,
        "crashes": ["not checked"] * 2,
        "right": ["passed", "failed"],
        "syntax": ["not checked"] * 2,
    }
    assert list(marks.loc["right", "method"]) == ["q_learning", "sarsa"]
    assert "hw.py, line 1" in marks.loc["syntax", "message"].iloc[0]
    assert result.exit_code == 2


def test_a_hang_is_stopped_and_placed(check):
    hangs = "def learn(env, **settings):\n    while True: abs(1)\n"
    result = check("a.py:learn --as value_iteration --seconds 8", hangs)
    assert result.exit_code == 2
    assert "a.py, line 2" in result.output
    assert "--seconds" in result.output
