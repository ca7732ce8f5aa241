"""Algorithms as different students write them. Studies in the tests name them from this file."""

import random
from collections import defaultdict

import numpy as np


def array_q_learning(env, gamma, episodes, alpha=0.5, epsilon=0.1):
    Q = np.zeros((env.observation_space.n, env.action_space.n))
    for _ in range(episodes):
        state, _ = env.reset()
        done = False
        while not done:
            if np.random.rand() < epsilon:  # noqa: NPY002
                action = env.action_space.sample()
            else:
                action = np.argmax(Q[state])
            after, reward, terminated, truncated, _ = env.step(action)
            target = reward + gamma * np.max(Q[after]) * (not terminated)
            Q[state, action] += alpha * (target - Q[state, action])
            state, done = after, terminated or truncated
        yield Q


def final_q_learning(env, gamma, episodes):
    *_, Q = array_q_learning(env, gamma, episodes)
    return Q, "and something else"


def late_q_learning(env, gamma, episodes, in_place=False):
    """What it returns is not the table that it learns in."""
    doubled = np.zeros((env.observation_space.n, env.action_space.n))
    *_, Q = array_q_learning(env, gamma, episodes)
    return np.multiply(Q, 2, out=doubled if in_place else None)


def dict_monte_carlo(environment, num_episodes=300, discount_factor=1.0, eps=0.2):
    rng, n = np.random.default_rng(), environment.action_space.n
    Q, counts = defaultdict(lambda: np.zeros(n)), defaultdict(int)
    for _ in range(num_episodes):
        state, episode, done = environment.reset()[0], [], False
        while not done:
            action = rng.integers(n) if rng.random() < eps else Q[state].argmax()
            after, reward, terminated, truncated, _ = environment.step(action)
            episode.append((state, action, reward))
            state, done = after, terminated or truncated
        G = 0
        for state, action, reward in reversed(episode):
            G = reward + discount_factor * G
            counts[state, action] += 1
            Q[state][action] += (G - Q[state][action]) / counts[state, action]
    return Q, {state: Q[state].argmax() for state in Q}


PAIRS = {}


def endless_sarsa(env, gamma, rates=(0.5, 0.1)):
    """It keeps its table in a global, seeds every episode alike, and never stops."""
    assert not PAIRS
    alpha, epsilon = rates

    def choose(state, info):
        actions = np.flatnonzero(info.get("action_mask", [1] * env.action_space.n)).tolist()
        if random.random() < epsilon:
            return random.choice(actions)
        return max(actions, key=lambda action: PAIRS.get((state, action), 0))

    while True:
        state, info = env.reset(seed=42)
        action, done = choose(state, info), False
        while not done:
            after, reward, terminated, truncated, info = env.step(action)
            then, old = choose(after, info), PAIRS.get((state, action), 0)
            target = reward if terminated else reward + gamma * PAIRS.get((after, then), 0)
            PAIRS[state, action] = old + alpha * (target - old)
            state, action, done = after, then, terminated or truncated
            yield PAIRS


def td_zero(policy, env, gamma, episodes, lr=0.02):
    V = [0.0] * env.observation_space.n
    for _ in range(episodes):
        state, done = env.reset()[0], False
        while not done:
            after, reward, terminated, truncated, _ = env.step(policy(state))
            V[state] += lr * (reward + gamma * V[after] * (not terminated) - V[state])
            state, done = after, terminated or truncated
        yield V


def look_ahead(outcomes, V, gamma):
    return sum(p * (reward + gamma * V[after] * (not done)) for p, after, reward, done in outcomes)


def value_iteration(env, gamma, theta=1e-10):
    P = env.unwrapped.P
    V, change = np.zeros(len(P)), np.inf
    while change >= theta:
        before = V.copy()
        for state in P:
            V[state] = max(look_ahead(outcomes, V, gamma) for outcomes in P[state].values())
        change = abs(V - before).max()
        yield V


def q_iteration(P, nS, nA, discount, iterations=300):
    Q = np.zeros((nS, nA))
    for _ in range(iterations):
        V = Q.max(axis=1)
        Q = np.array([[look_ahead(P[s][a], V, discount) for a in range(nA)] for s in range(nS)])
    return Q.tolist()


def evaluation(env, policy, gamma):
    V = dict.fromkeys(env.unwrapped.P, 0.0)
    for _ in range(300):
        for s, moves in env.unwrapped.P.items():
            V[s] = sum(policy[s][a] * look_ahead(moves[a], V, gamma) for a in moves)
    return V
