"""Copies of two Monte Carlo learners, each with changes that test a reason in the report.

With their default settings, they give the same runs as the originals.
"""

from typing import Literal

import numpy as np

from rlreport.learning import Episode, World, epsilon_soft, greedy, learner, soft_chance
from rlreport.mdp import Floats, Ints


@learner("weighted MC")
def weighted(
    env: World,
    Q: Floats,
    pi: Ints,
    episode: Episode,
    gamma: float,
    epsilon: float = 0.1,
    recency: float = 0.0,
    visits: Literal["first", "every", "shared"] = "first",
) -> None:
    """On-policy MC control in which Q is a weighted mean of the returns.

    Args:
        recency: An episode's weight is the number of steps so far, to this power.
        visits: Whether the `"first"` visit to a pair in an episode gets that weight, or `"every"`
            visit does, or the weight is `"shared"` among the visits.
    """
    C, repeats = np.zeros(Q.shape), np.zeros(Q.shape)
    while env.running():
        episode.clear()
        S, over = env.reset(), False
        while not over:
            A = epsilon_soft(env, pi, S, epsilon)
            S2, R, _, over = env.step(A)
            episode.append(S, A, R)
            repeats[S, A] += 1
            S = S2
        if env.interrupted:
            break
        G, weight = 0.0, float(env.steps) ** recency
        for t in range(episode.length - 1, -1, -1):
            S, A, R = episode.at(t)
            G = gamma * G + R
            if visits != "first" or episode.first_visit(t):
                W = weight / repeats[S, A] if visits == "shared" else weight
                C[S, A] += W
                Q[S, A] += W / C[S, A] * (G - Q[S, A])
                pi[S] = greedy(env, Q, S)
            if episode.first_visit(t):
                repeats[S, A] = 0


@learner("off-policy MC with a cost for a cut")
def off_policy(
    env: World,
    Q: Floats,
    pi: Ints,
    episode: Episode,
    gamma: float,
    epsilon: float = 0.1,
    cut_cost: float = 0.0,
) -> None:
    """Off-policy MC control, in which an episode that the step limit cuts pays `cut_cost`."""
    C = np.zeros(Q.shape)
    while env.running():
        episode.clear()
        S, ended, over = env.reset(), False, False
        while not over:
            A = epsilon_soft(env, pi, S, epsilon)
            b = soft_chance(env, pi, S, A, epsilon)
            S2, R, ended, over = env.step(A)
            episode.append(S, A, R, b)
            S = S2
        if env.interrupted:
            break
        G, W = 0.0 if ended else -cut_cost, 1.0
        for t in range(episode.length - 1, -1, -1):
            S, A, R = episode.at(t)
            G = gamma * G + R
            C[S, A] += W
            Q[S, A] += W / C[S, A] * (G - Q[S, A])
            pi[S] = greedy(env, Q, S)
            if pi[S] != A:
                break
            W = min(W / episode.chance(t), 1e100)
