"""Right Q-learning, or SARSA where the name says so, in each shape that students give it."""

import json
from textwrap import indent

LOOP = """\
for episode in range(episodes):
    s, done = env.reset()[0], False
    while not done:
        a = env.action_space.sample() if np.random.rand() < epsilon else np.argmax(Q[s])
        s2, reward, ended, cut, _ = env.step(a)
        Q[s][a] += alpha * (reward + (0 if ended else gamma * max(Q[s2])) - Q[s][a])
        s, done = s2, ended or cut
"""
IMPORTS = "import gymnasium as gym\nimport numpy as np\n"
ZEROS = "Q = np.zeros((env.observation_space.n, env.action_space.n))\n"
LAKE = "env = gym.make('FrozenLake-v1')\n"
SETTINGS = "alpha, gamma, epsilon, episodes = 0.25, 0.95, 0.2, 10**7\n"


def function(body=ZEROS + LOOP + "return Q\n", head="learn(env, gamma, alpha, epsilon, episodes)"):
    return f"def {head}:\n{indent(body, '    ')}"


def for_old_gym(code):
    code = (
        code.replace("gymnasium as gym", "gym").replace("-v1')", "-v0').env").replace("()[0]", "()")
    )
    return code.replace("ended, cut, _", "ended, _").replace("ended or cut", "ended")


def as_sarsa(code):
    code = code.replace("a = env.action", "a = a2 if a2 is not None else env.action")
    code = code.replace(
        "s, done = env.reset()[0], False", "s, done, a2 = env.reset()[0], False, None"
    )
    choice = "(a2 := env.action_space.sample() if np.random.rand() < epsilon else np.argmax(Q[s2]))"
    return code.replace("max(Q[s2])", f"Q[s2][{choice}]")


def notebook(*cells):
    cells = [{"cell_type": "code", "source": cell.splitlines(keepends=True)} for cell in cells]
    return json.dumps({"cells": [{"cell_type": "markdown", "source": ["# Homework"]}, *cells]})


AGENT = """
class Agent:
    def __init__(self, num_states, num_actions, lr, discount, eps):
        self.q_table = np.zeros((num_states, num_actions))
        self.visits = np.zeros((num_states, num_actions))
        self.lr, self.discount, self.eps = lr, discount, eps

    def choose_action(self, obs):
        row = self.q_table[obs]
        return np.random.choice(len(row)) if np.random.rand() < self.eps else np.argmax(row)

    def learn(self, obs, action, reward, done, next_obs):
        target = reward + self.discount * self.q_table[next_obs].max() * (not done)
        self.q_table[obs, action] += self.lr * (target - self.q_table[obs, action])
        self.visits[obs, action] += 1

    def decay_epsilon(self):
        self.eps *= 0.999
"""
TOLD_SETTINGS = """
class Agent:
    def __init__(self, get_legal_actions, gamma, observation_space=None):
        self.Q = np.zeros((observation_space.n, len(get_legal_actions(0))))
        self.gamma = gamma

    def behaviour_policy(self, s, epsilon):
        row = self.Q[s]
        return np.random.choice(len(row)) if np.random.rand() < epsilon else np.argmax(row)

    def update(self, s, a, r, s2, terminated, info, alpha):
        target = r if terminated else r + self.gamma * self.Q[s2].max()
        self.Q[s, a] += alpha * (target - self.Q[s, a])
"""
GLUE = """
class Agent:
    def agent_init(self, info):
        self.q = np.zeros((info["num_states"], info["num_actions"]))
        self.alpha, self.gamma = info["step_size"], info.get("discount", 1.0)
        self.epsilon, self.random = info["epsilon"], np.random.RandomState(info["seed"])

    def agent_start(self, state):
        explores = self.random.rand() < self.epsilon
        row = self.q[state]
        self.pair = state, self.random.randint(len(row)) if explores else row.argmax()
        return self.pair[1]

    def agent_step(self, reward, state):
        self.agent_end(reward + self.gamma * self.q[state].max())
        return self.agent_start(state)

    def agent_end(self, target):
        self.q[self.pair] += self.alpha * (target - self.q[self.pair])
"""
TRAINS_ITSELF = f"""
class Agent:
    def __init__(self, gamma=0.9, alpha=0.1):
        self.env, self.gamma, self.alpha = gym.make("FrozenLake-v1"), gamma, alpha
        self.Q = [[0.0] * self.env.action_space.n for _ in range(self.env.observation_space.n)]

    def train(self, episodes, epsilon=0.1):
        env, Q, gamma, alpha = self.env, self.Q, self.gamma, self.alpha
{indent(LOOP, " " * 8)}
        return [0.0] * episodes
"""
DRIVER = LAKE + "Q = learn(env, 0.95, 0.25, 0.2, 10**7)\nnp.save('Q.npy', Q)\n"
NOTEBOOK = notebook(
    "!pip install gym \\\n  pygame\n%matplotlib inline\nimport course_plots\n" + IMPORTS,
    "print 'a cell that never ran'",
    "%%time\n" + function(),
    DRIVER,
)

NAMED = {
    "trains_below.py:learn": IMPORTS + "name = input()\n" + function() + DRIVER,
    "homework.ipynb:learn": NOTEBOOK,
    "old.py:learn": for_old_gym(IMPORTS + function()),
    "three.py:learn": for_old_gym(IMPORTS + function()).replace("ended, _", "ended"),
    "makes.py:learn": IMPORTS
    + function(LAKE + ZEROS + LOOP + "return Q\n", "learn(episodes, gamma, alpha, epsilon)"),
    "globals.py:learn": IMPORTS + LAKE + ZEROS + SETTINGS + function(LOOP, "learn()") + "learn()\n",
    "handed.py:learn": IMPORTS + function(LOOP, "learn(env, Q, gamma, alpha, epsilon, episodes)"),
    "agent.py:Agent": IMPORTS + AGENT,
    "told.py:Agent": IMPORTS + TOLD_SETTINGS,
    "glue.py:Agent": IMPORTS + GLUE,
    "itself.py:Agent": IMPORTS + TRAINS_ITSELF,
    "itself.py:Agent.train": IMPORTS + TRAINS_ITSELF,
    "course/week/relative.py:learn": "from ..tools import np\n" + function(),
}
"""Files by the reference that names their algorithm."""


def write(folder, reference, code):
    (folder / "course/week").mkdir(parents=True, exist_ok=True)
    (folder / "course/tools.py").write_text("import seaborn_of_the_course\nimport numpy as np\n")
    (folder / reference.partition(":")[0]).write_text(code, encoding="utf-8-sig", newline="\r\n")
