"""No choice of action, and no digit of a result, hangs on rounding or on the processor."""

import os
import subprocess
import sys

import numpy as np
import pytest
from numpy._core._multiarray_umath import __cpu_features__
from numpy.testing import assert_allclose

from benchmarks.models import FAMILIES
from rlreport import dp
from rlreport.dp.engine import factors
from rlreport.dp.engine.backups import Bellman
from rlreport.dp.engine.packed import Window
from tests.dp.oracle import end, matrices, model

TIES = {
    "a sum": [end(0.3), [(0.5, 0, 0.2, True), (0.5, 0, 0.4, True)]],
    "a cancellation": [end(0), [(0.1, 0, 3, True), (0.3, 0, -1, True), (0.6, 0, 0, True)]],
}


@pytest.mark.parametrize("gamma", [0.9, 1.0])
@pytest.mark.parametrize("tie", TIES)
def test_of_actions_that_differ_only_by_rounding_the_first_is_taken(tie, gamma):
    mdp = model([TIES[tie]])
    first, second = dp.action_values(mdp, [0], gamma)[0]
    assert 0 < second - first < 1e-16
    for planner in dp.solve, dp.value_iteration, dp.policy_iteration:
        assert planner(mdp, gamma).policy[0] == 0
    assert dp.improve(mdp, [0], gamma)[0] == dp.backward_induction(mdp, gamma, 3).policy[0] == 0


def test_a_tiny_value_is_not_taken_for_rounding():
    mdp = model([[end(0), end(1e-200)], [end(1), end(1)]])
    assert dp.solve(mdp, 0.9).policy[0] == dp.policy_iteration(mdp, 0.9).policy[0] == 1


@pytest.mark.parametrize("family", FAMILIES)
def test_the_factors_solve_a_policys_equations(family):
    mdp = FAMILIES[family](400)
    policy = np.random.default_rng(0).integers(mdp.n_actions, size=400, dtype=np.int32)
    table = Window(Bellman(mdp, 0.999)).table(policy)
    moves, rewards = matrices(mdp)
    pairs = np.arange(400) * mdp.n_actions + policy
    exact = np.linalg.solve(np.eye(400) - 0.999 * moves[pairs].toarray(), rewards[pairs])
    assert_allclose(factors.Factors(table).solve(table.reward), exact, rtol=1e-10, atol=1e-12)


@pytest.mark.skipif(not __cpu_features__.get("AVX512_SKX"), reason="needs both BLAS kernels")
def test_results_are_the_same_to_the_bit_under_two_blas_kernels():
    script = """
import hashlib
from dataclasses import replace
import numpy as np
from rlreport import dp, envs, scoring
lake = envs.frozen_lake(envs.random_map(30, 0.95, seed=1), True, holes="restart")
lake = replace(lake, start=np.full(900, 1 / 900))
for gamma in 0.99, 0.9999, 1.0:
    best = dp.solve(lake, gamma)
    print(hashlib.sha256(best.q.tobytes() + best.policy.tobytes()).hexdigest())
for limit in 300, None:
    print(scoring.score(lake, best.policy, limit), scoring.optimum(lake, limit))
    print(scoring.random_policy(lake, limit))
"""
    command = [sys.executable, "-c", script]
    haswell, skylake = (
        subprocess.check_output(command, env=os.environ | {"OPENBLAS_CORETYPE": kernel}, text=True)
        for kernel in ("Haswell", "SkylakeX")
    )
    assert haswell == skylake
