"""A small study with every kind of task and method that the playground must show."""

from tests import studies

TITLE = "</option><img src=x> *a* $x_1$ {{ 6 * 7 }} & 'é'"

STUDY = f"""
title = "Playground"

[site]
manual = false

[envs]
cliff = {{ id = "CliffWalking-v1", max_steps = 200, title = "Cliff" }}
lake = {{ size = 8, map_seed = 1, holes = "restart", max_steps = 200, title = "Lake" }}
ice = {{ id = "FrozenLake-v1", max_steps = 100 }}
taxi = {{ id = "Taxi-v4", max_steps = 200, title = "Taxi" }}
blackjack = {{ id = "Blackjack-v1", max_steps = 30 }}
gambler = {{ task = "gambler", options = {{ target = 32 }}, max_steps = 100 }}
kings = {{ task = "windy_gridworld", options = {{ kings_moves = true }}, max_steps = 100 }}
exits = {{ task = "four_by_three", max_steps = 100 }}
track = {{ task = "racetrack", max_steps = 100 }}
wide = {{ size = 24, max_steps = 100 }}
"../odd name" = {{ function = "mine.py:errand", max_steps = 20, title = "{TITLE}" }}

[[experiments]]
name = "endless"
env = "taxi"
method = "value_iteration"
vary = {{ endless = true }}
gamma = 0.99
theta = 1e-10
show = "nothing"

[[experiments]]
name = "together"
env = "ice"
method = "value_iteration"
gamma = 0.995
in_place = false

[[experiments]]
env = ["cliff", "lake", "ice", "taxi", "blackjack", "gambler", "kings", "exits", "wide"]
method = ["mc_control", "q_learning"]
gamma = 0.99
epsilon = 0.3
steps = 20_000
spacing = "log"
seeds = 1
show = "nothing"

[[experiments]]
env = "track"
method = "q_learning"
gamma = 0.99
steps = 2000
checkpoints = 1
seeds = 1
show = "nothing"

[[experiments]]
name = "mine"
env = "../odd name"
label = "<b>mine</b>"
method = "mine.py:learn"
gamma = 1.0
episodes = 5
seeds = 1
show = "nothing"
"""

MINE = """
import numpy as np

from rlreport import MDP


def errand():
    def outcomes(place, action):
        if action == "constructor":
            yield 1.0, "<i>shop</i>", -2.0, False
        else:
            yield 0.75, "a very long way from home", 5.0, True
            yield 0.25, "home", -1.0, False

    def actions(place):
        return ["constructor"] if place == "home" else ["constructor", "<b>buy</b> it all"]

    return MDP.from_outcomes(outcomes, "home", actions)


def learn(env, episodes):
    env.step(int(np.argmax(env.reset()[1]["action_mask"])))
    return np.ones((env.observation_space.n, env.action_space.n))
"""


def build(folder):
    studies.run(studies.write(folder, STUDY, mine=MINE), "report", "--workers", "1")
    return folder
