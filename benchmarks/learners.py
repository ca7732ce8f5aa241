"""The learners' speed, beside release 0.2.0, a plain Gymnasium loop, JAX and bettermdptools."""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import product
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np

from benchmarks import learners_rates
from benchmarks.harness import earlier_release, table
from benchmarks.learners_rates import (
    ALPHA,
    EPSILON,
    GAMMA,
    LEARNERS,
    MAX_STEPS,
    make,
    model,
    rate,
)
from rlreport import envs, montecarlo, scoring, td

TAXI = "Taxi-v4"
TASKS = TAXI, "FrozenLake8x8-v1", "CliffWalking-v1"
STEPS = {"model": 1_000_000, "step": 10_000}
_STEPS_BY_TASK = 500_000


def plain_loop(steps: int) -> int:
    """First-visit Monte Carlo control in careful plain Python. Returns the steps taken.

    Lists, `random` and a stored greedy action leave nearly all the time to Gymnasium's `step`.
    """
    env, draw = make(TAXI), random.Random(0).random
    n_states, n_actions = 500, 6
    q = [[0.0] * n_actions for _ in range(n_states)]
    counts = [[0] * n_actions for _ in range(n_states)]
    greedy = [int(draw() * n_actions) for _ in range(n_states)]
    env.reset(seed=0)
    taken = 0
    while taken < steps:
        (state, _), over, episode = env.reset(), False, []
        while not over:
            action = int(draw() * n_actions) if draw() < EPSILON else greedy[state]
            after, reward, ended, cut, _ = env.step(action)
            episode.append((state, action, reward))
            state, over = after, ended or cut
        total, first_returns = 0.0, {}
        for state, action, reward in reversed(episode):
            total = first_returns[state, action] = GAMMA * total + float(reward)
        for (state, action), total in first_returns.items():
            row = q[state]
            counts[state][action] += 1
            row[action] += (total - row[action]) / counts[state][action]
            greedy[state] = row.index(max(row))
        taken += len(episode)
    return taken


def plain_loop_rate() -> float:
    """Steps per second of `plain_loop`, on one core."""
    return _best([partial(_timed, plain_loop, 20_000)], rounds=8)[0]


def run(options: Any) -> str:
    """A Markdown section of measured figures against their targets."""
    rounds = 2 if options.quick else 4
    parts = ["## Learners", _against_the_plain_loop(rounds)]
    parts.append(_against_the_earlier_release(TASKS[:1] if options.quick else TASKS, rounds))
    parts.append(_by_task([*TASKS[1:], *envs.TASKS][: 1 if options.quick else None], 2))
    jax, peer = options.jax_python, options.bettermdptools_python
    parts.append(_against_jax(jax, rounds) if jax else "JAX was not run.")
    parts.append(_against_bettermdptools(peer, rounds) if peer else "bettermdptools was not run.")
    return "\n\n".join(parts)


def _cases(names: Any) -> list[tuple[str, str]]:
    """Each learner on each path on which it can run."""
    cases = [(name, path) for name in names for path in STEPS]
    return [case for case in cases if case != ("montecarlo.exploring_starts", "step")]


def _against_the_plain_loop(rounds: int) -> str:
    jobs = [partial(rate, name, TAXI, path, STEPS[path]) for name, path in _cases(LEARNERS)]
    plain, scored, *rest = _best(
        [partial(_timed, plain_loop, 20_000), partial(_timed, _scored), *jobs], rounds
    )
    rates, rows = dict(zip(_cases(LEARNERS), rest, strict=True)), []
    for name in LEARNERS:
        fast, slow = rates[name, "model"], rates.get((name, "step"))
        stepped = [f"{slow:,.0f}", f"{slow / plain:.2f}"] if slow else ["needs a model", ""]
        rows.append([f"`{name}`", f"{fast:,.0f}", f"{fast / plain:,.0f}", *stepped])
    times = "times the plain loop"
    return "\n\n".join(
        [
            f"Steps per second of processor time on Taxi, on one core, best of {rounds}, after "
            f"compilation: gamma {GAMMA}, epsilon {EPSILON}, episodes cut at {MAX_STEPS} steps. "
            f"A plain Python Monte Carlo loop over Gymnasium takes **{plain:,.0f}** steps a "
            f"second. Runs are of {STEPS['model']:,} steps on the model and {STEPS['step']:,} "
            "through `step`.",
            table(["learner", "on the model", times, "through `step`", times], rows),
            "With 100 checkpoints scored exactly, 10,000 episodes of `montecarlo.control` run at "
            f"{scored / plain:,.0f} {times}.",
        ]
    )


def _against_the_earlier_release(tasks: tuple[str, ...], rounds: int) -> str:
    ratios = {}
    with _earlier_rate() as earlier:
        for name, task in product(LEARNERS, tasks):
            jobs = [
                partial(timer, name, task, "model", STEPS["model"]) for timer in (rate, earlier)
            ]
            ours, theirs = _best(jobs, rounds)
            ratios[name, task] = ours / theirs
    name, task = slowest = min(ratios, key=ratios.__getitem__)
    return (
        f"On the models of {', '.join(tasks)}, the learners run at "
        f"{geometric_mean(ratios.values()):.2f} times the speed of release 0.2.0, as a geometric "
        f"mean. The lowest case is `{name}` on {task}: {ratios[slowest]:.2f}."
    )


def _by_task(tasks: list[str], rounds: int) -> str:
    shares = {}
    for name in LEARNERS:
        jobs = [partial(rate, name, task, "model", _STEPS_BY_TASK) for task in [TAXI, *tasks]]
        taxi, *others = _best(jobs, rounds)
        shares |= {(name, task): other / taxi for task, other in zip(tasks, others, strict=True)}
    rows = []
    for task in tasks:
        column = {name: shares[name, task] for name in LEARNERS}
        slowest, under = min(column, key=column.__getitem__), sum(s < 0.5 for s in column.values())
        mean = geometric_mean(column.values())
        rows.append([task, f"{mean:.2f}", f"{column[slowest]:.2f}, `{slowest}`", under])
    return (
        "The speed of a step on each built-in task, as a share of the same learner's on Taxi. The "
        f"target is 0.5 for each of the {len(LEARNERS)} learners.\n\n"
    ) + table(["task", "geometric mean", "least", "learners under 0.5"], rows)


@contextmanager
def _earlier_rate() -> Iterator[Callable[..., float]]:
    """`rate`, in a process that runs release 0.2.0."""
    with tempfile.TemporaryDirectory() as scratch:
        variables = os.environ | {"PYTHONPATH": str(earlier_release(Path(scratch)))}
        command = [sys.executable, "-P", learners_rates.__file__]
        pipes: Any = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(command, env=variables, text=True, **pipes) as process:

            def ask(*request: Any) -> float:
                print(json.dumps(request), file=process.stdin, flush=True)
                return float(process.stdout.readline())

            yield ask


def _against_jax(python: str, rounds: int) -> str:
    taxi, steps = model(TAXI), STEPS["model"]
    shape = taxi.n_states, taxi.n_actions
    job = {k: getattr(taxi, k).reshape(shape).tolist() for k in ("successor", "reward", "ended")}
    job |= {"starts": np.flatnonzero(taxi.start).tolist(), "steps": steps, "rounds": rounds}
    job |= {"gamma": GAMMA, "epsilon": EPSILON, "alpha": ALPHA, "max_steps": MAX_STEPS}
    command = [python, "-I", Path(__file__).with_name("learners_jax.py")]
    peer = json.loads(subprocess.check_output(command, input=json.dumps(job), text=True))
    [ours] = _best([partial(rate, "td.q_learning", TAXI, "model", steps)], 2 * rounds)
    value = (
        td.q_learning(taxi, GAMMA, epsilon=EPSILON, alpha=ALPHA, steps=steps).values @ taxi.start
    )
    way = max(peer["rates"], key=peer["rates"].get)
    return (
        f"The same Q-learning in JAX {peer['version']}, as a `lax.scan` with its seeds under "
        f"`{way}`, takes {peer['rates'][way]:,.0f} steps a second on one core, and learns a start "
        f"value of {peer['value']:.2f} where ours learns {value:.2f}. Ours is faster by a factor "
        f"of {_against(ours / peer['rates'][way], 3)}."
    )


def _against_bettermdptools(python: str, rounds: int) -> str:
    peer, rows = _bettermdptools(python, 30, rounds), []
    for name in ("q_learning", "sarsa"):
        [ours] = _best([partial(rate, f"td.{name}", TAXI, "model", STEPS["model"])], rounds)
        rows.append([f"`td.{name}`", f"{peer[name]:,.0f}", _against(ours / peer[name], 200)])
    header = ["learner", f"bettermdptools {peer['version']}", "ours on the model, times that"]
    return table(header, rows)


def _scored() -> int:
    taxi, marks = model(TAXI), np.arange(100, 10_001, 100)
    result = montecarlo.control(taxi, GAMMA, epsilon=EPSILON, episodes=10_000, checkpoints=marks)
    scoring.score_each(taxi, result.checkpoints.policies, MAX_STEPS)
    return result.steps


def _timed(job: Callable[..., int], *arguments: Any) -> float:
    began = time.process_time()
    return job(*arguments) / (time.process_time() - began)


def _best(jobs: list[Callable[[], float]], rounds: int) -> list[float]:
    """Each job's best rate, after a round that may compile.

    They take turns, so that a busy spell slows them alike.
    """
    results = [[job() for job in jobs] for _ in range(1 + rounds)]
    return np.max(results[1:], axis=0).tolist()


def _against(ratio: float, target: float) -> str:
    figure = f"{ratio:,.0f}" if ratio >= 10 else f"{ratio:.2f}"
    return f"{figure} (target {target}{'' if ratio >= target else ', **missed**'})"


def _bettermdptools(python: str, episodes: int, rounds: int) -> dict[str, Any]:
    script = Path(__file__).with_name("learners_bettermdptools.py")
    settings = json.dumps([GAMMA, EPSILON, ALPHA, MAX_STEPS, episodes, rounds])
    return json.loads(subprocess.check_output([python, "-I", script, settings]))
