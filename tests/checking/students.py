"""Algorithms as students write them. Each keyword after `*` switches on a style or a mistake."""

import random
from collections import defaultdict

import numpy as np


def choose(row, epsilon, explore="all"):
    greedy = int(np.argmax(row))
    if explore == "inverted":
        return greedy if random.random() < epsilon else random.randrange(len(row))
    if explore != "always" and (random.random() >= epsilon or explore == "never"):
        return greedy
    if explore == "others":
        return random.choice([a for a in range(len(row)) if a != greedy])
    return random.randrange(len(row) - 1 if explore == "not the last" else len(row))


def td_control(
    env, gamma, epsilon, alpha, episodes, *, ahead, explore="all", stop="ended", start=0.0
):
    shape = env.observation_space.n, env.action_space.n
    Q = np.random.default_rng().normal(size=shape) if start == "random" else np.full(shape, start)
    for _ in range(episodes):
        state, done = env.reset()[0], False
        action = choose(Q[state], epsilon, explore)
        while not done:
            after, reward, terminated, truncated, _ = env.step(action)
            done = terminated or truncated
            following = choose(Q[after], epsilon, explore)
            chances = np.full(shape[1], epsilon / (shape[1] - (explore == "others")))
            chances[Q[after].argmax()] = 0
            chances[Q[after].argmax()] = 1 - chances.sum()
            future = {
                "taken": Q[after, following],
                "best": Q[after].max(),
                "mean": chances @ Q[after],
                "worst": Q[after].min(),
                "another": Q[after, choose(Q[after], epsilon)],
            }[ahead]
            stops = {"ended": terminated, "done": done, "never": False}[stop]
            target = reward + (0 if stops else gamma * future)
            Q[state, action] += alpha * (target - Q[state, action])
            state, action = after, following
    return Q


def dictionary_q_learning(env, y, eps, lr, n_episodes, seed=None):
    rng = np.random.default_rng(seed)
    Q, actions, returns = defaultdict(float), range(env.action_space.n), []
    for _ in range(n_episodes):
        s, _ = env.reset(seed=42)
        returns.append(0)
        while True:
            top = max(Q[s, a] for a in actions)
            a = rng.choice([a for a in actions if Q[s, a] == top])
            if rng.random() < eps:
                a = env.action_space.sample()
            s2, r, terminated, truncated, _ = env.step(a)
            target = r + y * (not terminated) * max(Q[s2, b] for b in actions)
            Q[s, a] = (1 - lr) * Q[s, a] + lr * target
            s, returns[-1] = s2, returns[-1] + r
            if terminated or truncated:
                break
    return Q, returns


def yielding_q_learning(env, gamma, epsilon, alpha, episodes, epsilon_decay=1.0):
    Q = np.zeros((env.observation_space.n, env.action_space.n), dtype=np.float32)
    for episode in range(episodes):
        s, done = env.reset()[0], False
        while not done:
            a = choose(Q[s], epsilon)
            s2, r, terminated, truncated, _ = env.step(a)
            Q[s, a] += alpha * (r + gamma * Q[s2].max() * (1 - terminated) - Q[s, a])
            s, done = s2, terminated or truncated
        epsilon *= epsilon_decay
        if episode % 7 == 6:
            yield Q


def play(env, act):
    (state, _), steps, done = env.reset(), [], False
    while not done:
        action = act(state)
        after, reward, terminated, truncated, _ = env.step(action)
        steps.append((state, action, reward, after, terminated, truncated))
        state, done = after, terminated or truncated
    return steps


def counted_returns(keys, rewards, gamma, count):
    G = 0
    for t in reversed(range(len(keys))):
        G = gamma * G + rewards[t]
        others = {"first": keys[:t], "last": keys[t + 1 :], "every": []}[count]
        if keys[t] not in others:
            yield keys[t], G


def mc_control(env, gamma, epsilon, episodes, *, count="first", explore="all"):
    Q, returns = defaultdict(lambda: np.zeros(env.action_space.n)), defaultdict(list)
    for _ in range(episodes):
        steps = play(env, lambda state: choose(Q[state], epsilon, explore))
        keys, rewards = [step[:2] for step in steps], [step[2] for step in steps]
        for (state, action), G in counted_returns(keys, rewards, gamma, count):
            returns[state, action].append(G)
            Q[state][action] = sum(returns[state, action]) / len(returns[state, action])
    return Q


def act(policy, form):
    return {
        "chances": lambda s: random.choices(range(len(policy[s])), policy[s])[0],
        "actions": lambda s: int(policy[s]),
        "function": policy,
        "ignored": lambda s: random.randrange(3),
    }[form]


def mc_prediction(env, policy, gamma, episodes, alpha=None, *, count="first", form="chances"):
    V, N = [0.0] * env.observation_space.n, [0] * env.observation_space.n
    for _ in range(episodes):
        steps = play(env, act(policy, form))
        for s, G in counted_returns([s[0] for s in steps], [s[2] for s in steps], gamma, count):
            N[s] += 1
            V[s] += (G - V[s]) * (alpha or 1 / N[s])
    return V


def td_prediction(env, policy, gamma, alpha, episodes, *, stop="ended", form="chances"):
    V = defaultdict(float)
    for _ in range(episodes):
        for s, _, r, s2, terminated, truncated in play(env, act(policy, form)):
            stops = {"ended": terminated, "done": terminated or truncated, "never": False}[stop]
            V[s] += alpha * (r + (0 if stops else gamma * V[s2]) - V[s])
    return V


def lookahead(env, s, V, gamma, flaw):
    q = np.zeros(env.action_space.n)
    for a, outcomes in env.unwrapped.P[s].items():
        for p, s2, r, done in outcomes[:1] if flaw == "first outcome" else outcomes:
            q[a] += p * (r + (0 if done and flaw != "past end" else gamma * V[s2]))
    return q


def sweep_until_still(env, V, gamma, theta, combine, flaw, in_place=True):
    while True:
        before = V.copy()
        for s in range(len(V)):
            V[s] = combine(s, lookahead(env, s, V if in_place else before, gamma, flaw))
        change = {"rises": V - before, "falls": before - V}.get(flaw, abs(V - before))
        if change.max() < theta:
            return V


def value_iteration(env, gamma, theta=1e-4, *, flaw="", in_place=True):
    V = np.zeros(env.observation_space.n)
    best = (lambda s, q: max(0, *q)) if flaw == "floor of 0" else (lambda s, q: q.max())
    return sweep_until_still(env, V, gamma, theta, best, flaw, in_place), "a policy"


def policy_iteration(env, gamma, theta=1e-4, *, flaw=""):
    V, policy = np.zeros(env.observation_space.n), [0] * env.observation_space.n
    for _ in range(3 if flaw == "three rounds" else 100):
        sweep_until_still(env, V, gamma, theta, lambda s, q: q[policy[s]], flaw)  # noqa: B023
        old, policy = policy, [lookahead(env, s, V, gamma, flaw).argmax() for s in range(len(V))]
        if old == policy:
            break
    return dict(enumerate(V))


def policy_evaluation(env, policy, gamma, *, flaw="", form="chances"):
    combine = {
        "chances": lambda s, q: sum(policy[s][a] * q[a] for a in range(len(q))),
        "actions": lambda s, q: q[policy[s]],
        "ignored": lambda s, q: q.mean(),
    }[form]
    return sweep_until_still(env, np.zeros(env.observation_space.n), gamma, 1e-3, combine, flaw)


def scheduled(env, gamma, episodes, min_epsilon, max_epsilon, decay_rate, lr=0.5, *, stop="ended"):
    Q = np.zeros((env.observation_space.n, env.action_space.n))
    for episode in range(episodes):
        epsilon = min_epsilon + (max_epsilon - min_epsilon) * np.exp(-decay_rate * episode)
        s, _ = env.reset()
        for _ in range(env.spec.max_episode_steps):
            env.render()
            a = choose(Q[s], epsilon)
            s2, r, terminated, _, _ = env.step(a)
            future = 0 if terminated and stop == "ended" else Q[s2].max()
            Q[s, a] += lr * (r + gamma * future - Q[s, a])
            if terminated:
                break
            s = s2
    return Q


def with_schedules(env, gamma, alpha, epsilon, episodes, *, alphas, epsilons):
    Q, N = np.zeros((2, env.observation_space.n, env.action_space.n))
    for k in range(episodes):
        s, done = env.reset()[0], False
        while not done:
            a = choose(Q[s], epsilons(epsilon, k))
            s2, r, terminated, truncated, _ = env.step(a)
            N[s, a] += 1
            target = r + gamma * Q[s2].max() * (not terminated)
            Q[s, a] += alphas(alpha, k, N[s, a]) * (target - Q[s, a])
            s, done = s2, terminated or truncated
    return Q
