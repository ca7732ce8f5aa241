"""Packed tables back up what the model says, however often their rows are rewritten."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from benchmarks.models import FAMILIES
from rlreport import dp
from rlreport.dp.engine.backups import Bellman
from rlreport.dp.engine.packed import PackedPolicy, Window


@pytest.mark.parametrize("family", ["lake, holes end", "forest", "random sparse"])
def test_a_follower_keeps_up_with_a_changing_policy(family):
    mdp, rng = FAMILIES[family](100), np.random.default_rng(0)
    states, values = rng.permutation(100)[:60].astype(np.int32), rng.normal(size=100)
    follower = PackedPolicy(Window(Bellman(mdp, 0.9), states, values), skip_loops=False)
    q, policy = dp.action_values(mdp, values, 0.9), np.zeros(60, np.int32)
    for _ in range(5):
        policy[rng.integers(60, size=20)] = rng.integers(mdp.n_actions, size=20)
        follower.table(policy).apply(values[states], backups := np.empty(60))
        assert_allclose(backups, q[states, policy], rtol=0, atol=1e-14)
