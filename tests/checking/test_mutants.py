"""Swap each operator, index and variable of a right program in turn. No mutant may pass."""

import ast
import copy
import inspect

import numpy as np
import pytest

import rlreport

TD_CONTROL = """
def learn(env, gamma, alpha, epsilon, episodes):
    Q = np.zeros((env.observation_space.n, env.action_space.n))
    def choose(s):
        return np.random.randint(n) if np.random.rand() < epsilon else Q[s].argmax()  # swap
    n = env.action_space.n
    for _ in range(episodes // 4):
        s, done = env.reset()[0], False
        a = choose(s)  # swap
        while not done:
            s2, r, ended, cut, _ = env.step(a)
            a2 = choose(s2)  # swap
            target = r if ended else r + gamma * AHEAD  # swap
            Q[s, a] += alpha * (target - Q[s, a])  # swap
            s, a, done = s2, a2, ended or cut
    return Q
"""
PLAY = """
        steps, s, done = [], env.reset()[0], False
        while not done:
            a = ACT  # swap
            s2, r, ended, cut, _ = env.step(a)
            steps.append((s, a, r))
            s, done = s2, ended or cut
        G = 0
        for t in reversed(range(len(steps))):
            s, a, r = steps[t]
            G = r + gamma * G  # swap
"""
BACKUP = """
    P, V = env.unwrapped.P, np.zeros(env.observation_space.n)
    def q(s, a):
        total = 0
        for p, s2, r, ended in P[s][a]:  # swap
            total += p * (r if ended else r + gamma * V[s2])  # swap
        return total
"""
SWEEPS = """
    for _ in range(100):
        for s in P:
            V[s] = VALUE  # swap
    return V
"""
PROGRAMS = {
    "q_learning": TD_CONTROL.replace("AHEAD", "Q[s2].max()"),
    "sarsa": TD_CONTROL.replace("AHEAD", "Q[s2, a2]"),
    "expected_sarsa": TD_CONTROL.replace(
        "AHEAD", "((1 - epsilon) * Q[s2].max() + epsilon * Q[s2].mean())"
    ),
    "td_prediction": """
def learn(env, policy, gamma, alpha, episodes):
    V = np.zeros(env.observation_space.n)
    for _ in range(episodes // 4):
        s, done = env.reset()[0], False
        while not done:
            a = policy(s)  # swap
            s2, r, ended, cut, _ = env.step(a)
            V[s] += alpha * ((r if ended else r + gamma * V[s2]) - V[s])  # swap
            s, done = s2, ended or cut
    return V
""",
    "mc_control": """
def learn(env, gamma, epsilon, episodes):
    Q, N = np.zeros((2, env.observation_space.n, env.action_space.n))
    for _ in range(episodes // 4):"""
    + PLAY.replace(
        "ACT", "env.action_space.sample() if np.random.rand() < epsilon else Q[s].argmax()"
    )
    + """
            if (s, a) not in [step[:2] for step in steps[:t]]:  # swap
                N[s, a] += 1  # swap
                Q[s, a] += (G - Q[s, a]) / N[s, a]  # swap
    return Q
""",
    "mc_prediction": """
def learn(env, policy, gamma, episodes):
    V, N = np.zeros((2, env.observation_space.n))
    for _ in range(episodes // 4):"""
    + PLAY.replace("ACT", "policy(s)")
    + """
            if s not in [step[0] for step in steps[:t]]:  # swap
                N[s] += 1  # swap
                V[s] += (G - V[s]) / N[s]  # swap
    return V
""",
    "value_iteration": "def learn(env, gamma):"
    + BACKUP
    + SWEEPS.replace("VALUE", "max(q(s, a) for a in P[s])"),
    "policy_evaluation": "def learn(env, policy, gamma):"
    + BACKUP
    + SWEEPS.replace("VALUE", "sum(policy[s][a] * q(s, a) for a in P[s])"),
    "policy_iteration": "def learn(env, gamma):"
    + BACKUP
    + """
    def worth(s, a):
        return sum(p * (r + gamma * V[s2]) for p, s2, r, _ in P[s][a])  # swap
    choice = [0] * len(P)
    for _ in range(8):
        for _ in range(40):
            for s in P:
                V[s] = q(s, choice[s])  # swap
        for s in P:
            choice[s] = int(np.argmax([worth(s, a) for a in P[s]]))  # swap
    return V
""",
}
NAMES = {
    "s": ["s2", "a"],
    "s2": ["s"],
    "a": ["a2", "s"],
    "a2": ["a"],
    "r": ["gamma"],
    "G": ["r"],
    "p": ["gamma"],
    "target": ["r"],
    "gamma": ["alpha", "p"],
    "alpha": ["gamma", "epsilon"],
    "epsilon": ["alpha", "gamma"],
    "ended": ["cut"],
    "Q": ["N"],
    "N": ["Q", "V"],
    "max": ["min", "sum"],
    "sum": ["max"],
}
ATTRIBUTES = {"max": ["min", "mean"], "mean": ["max"], "argmax": ["argmin"]}
OPERATORS = {
    ast.Add: [ast.Sub, ast.Mult],
    ast.Sub: [ast.Add],
    ast.Mult: [ast.Add, ast.Div],
    ast.Div: [ast.Mult],
    ast.Lt: [ast.Gt],
    ast.NotIn: [ast.In],
}
SAME_ALGORITHM = {
    # Every state has the same actions, so it makes no difference whose are listed.
    "for a in P[a]",
}


def swaps(node, known):
    if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
        yield from (("id", name) for name in NAMES.get(node.id, []) if name in known)
    elif isinstance(node, ast.Attribute):
        yield from (("attr", name) for name in ATTRIBUTES.get(node.attr, []))
    elif isinstance(node, ast.BinOp | ast.AugAssign):
        yield from (("op", kind()) for kind in OPERATORS[type(node.op)])
    elif isinstance(node, ast.Compare):
        yield from (("ops", [kind()]) for kind in OPERATORS[type(node.ops[0])])


def mutants(program):
    tree, lines = ast.parse(program), program.splitlines()
    known = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)} | {
        "min",
        "max",
        "sum",
    }
    for index, node in enumerate(ast.walk(tree)):
        if hasattr(node, "lineno") and lines[node.lineno - 1].endswith("# swap"):
            for field, value in swaps(node, known):
                mutant = copy.deepcopy(tree)
                setattr(list(ast.walk(mutant))[index], field, value)
                yield ast.unparse(mutant)


def verdict_on(program, method):
    variables = {"np": np}
    exec(compile(program, inspect.getfile(mutants), "exec"), variables)
    with np.errstate(all="ignore"):
        return rlreport.check(variables["learn"], method)


@pytest.mark.parametrize("method", PROGRAMS)
def test_every_mutant_that_changes_the_algorithm_is_caught(method):
    original = ast.unparse(ast.parse(PROGRAMS[method]))
    assert verdict_on(original, method).passed
    missed, count = [], 0
    for mutant in mutants(PROGRAMS[method]):
        [line] = set(mutant.splitlines()) - set(original.splitlines())
        if not any(same in line for same in SAME_ALGORITHM):
            count += 1
            verdict = verdict_on(mutant, method)
            # A mutant must fail, unless it cannot even run.
            if verdict.passed or not (verdict.checked or "could not be run" in verdict.message):
                missed.append(f"{line.strip()}: {verdict}")
    assert count >= 15
    assert not missed, "\n".join(missed)
