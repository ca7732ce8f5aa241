"""Training on a real Dask scheduler and two workers, all on loopback."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest

from rlreport import pipeline
from rlreport.errors import RlreportError
from rlreport.study.training.cluster import connect
from rlreport.study.training.plan import read_plan
from tests.studies import (
    LAKE,
    OWN_ENV,
    ROOT,
    ignore,
    metrics,
    run,
    start,
    train,
    with_corridor,
    write,
)
from tests.study.tasks.test_own_tasks import LATE, LONG, own
from tests.study.test_stopping import ENDLESS, wait_until

Client = pytest.importorskip("distributed").Client
CommClosedError = pytest.importorskip("distributed.comm").CommClosedError
psutil = pytest.importorskip("psutil")

LOOPBACK = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"

# Many batches, with the user's own environment in the later ones.
STUDY = LAKE.replace("seeds = 5", "seeds = 200") + OWN_ENV.replace("seeds = 6", "seeds = 600")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """One cluster for all the tests that leave it whole."""
    yield from running_cluster(tmp_path_factory.mktemp("cluster"), 2)


@pytest.fixture
def cluster_to_kill(tmp_path, request):
    yield from running_cluster(tmp_path, request.param)


def running_cluster(tmp_path, n_workers):
    """The scheduler's address and process, and the workers'. None runs in the study's folder."""
    with ExitStack() as stack:

        def dask(*arguments):
            process = subprocess.Popen(
                [sys.executable, "-m", "dask", *arguments, *LOOPBACK],
                cwd=tmp_path,
                env=os.environ | {"PYTHONPATH": str(ROOT)},
                stderr=subprocess.DEVNULL,
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        file = tmp_path / "scheduler.json"
        scheduler = dask("scheduler", "--port", "0", "--scheduler-file", str(file))
        for _ in range(1200):
            if file.exists() and file.read_text().rstrip().endswith("}"):
                break
            time.sleep(0.1)
        address = json.loads(file.read_text())["address"]
        workers = [
            dask("worker", address, "--no-nanny", "--nthreads", "1") for _ in range(n_workers)
        ]
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(n_workers, timeout=120)
        yield address, scheduler, workers


def interrupted(folder, address, victim):
    """Train on the cluster, and kill `victim` once part of the work is done."""
    with start(folder, "train", "--scheduler", address) as process:
        progress = next(line for line in process.stdout if line.startswith("Training"))
        victim.kill()
        assert "1,000 of" not in progress
        try:
            return process.communicate(timeout=300)[0], process.returncode
        finally:
            process.kill()


@pytest.mark.parametrize("cluster_to_kill", [2], indirect=True)
def test_a_cluster_that_loses_a_worker_gives_the_local_results(tmp_path, cluster_to_kill):
    address, _, workers = cluster_to_kill
    local, remote = (with_corridor(tmp_path / name, STUDY) for name in ("local", "remote"))
    printed, status = interrupted(remote, address, workers[0])
    assert status == 0, printed
    train(local, workers=2)
    assert metrics(remote) == metrics(local)


@pytest.mark.parametrize("cluster_to_kill", [1], indirect=True)
def test_losing_the_scheduler_is_an_error_and_not_a_hang(tmp_path, cluster_to_kill):
    address, scheduler, _ = cluster_to_kill
    printed, status = interrupted(with_corridor(tmp_path / "study", STUDY), address, scheduler)
    assert status == 1
    assert f"error: lost the Dask scheduler at {address}" in printed


def test_a_loss_is_named_even_before_the_client_has_noticed_it(cluster, monkeypatch):
    def closed(*args):
        raise CommClosedError("Stream is closed")

    with pytest.raises(CommClosedError), connect(1, cluster[0]):
        closed()  # The scheduler still answers, so this error has another cause.
    with pytest.raises(RlreportError, match="lost the Dask scheduler"), connect(1, cluster[0]):
        monkeypatch.setattr(Client, "nthreads", closed)
        closed()


def test_an_unreachable_scheduler_is_a_clear_error(tmp_path):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        printed = run(write(tmp_path, LAKE), "train", "--scheduler", address, status=1)
    assert f"cannot reach a Dask scheduler at {address}" in printed


def test_a_users_code_runs_and_fails_on_a_cluster_as_it_does_here(tmp_path, cluster):
    def on_cluster(folder):
        return pipeline.train(read_plan(folder), 1, cluster[0], ignore)

    lines = [
        "r = random.random() + len(list({'calm', 'storm', 'hurricane'})[0])",
        f"if {LATE} and self.t == 1: r = float(open('../late/prize.txt').read())",
        f"if {LATE} and self.t == 2: r = len(os.listdir('../late'))",
        f"if {LATE} and self.t == 3: open('ran.txt', 'a').close()",
    ]
    step = ("\n" + " " * 16).join(lines)
    (tmp_path / "late").mkdir()
    (tmp_path / "late/prize.txt").write_text("1000")
    local, remote = (own(tmp_path / name, step, "truncates_at = 300", LONG) for name in "ab")
    train(local)
    on_cluster(remote)
    assert metrics(remote) == metrics(local)

    # With no file that is read late, no run falls back to this machine.
    on_cluster(folder := own(tmp_path / "c", lines[-1], "truncates_at = 300", LONG))
    assert not (folder / "ran.txt").exists()

    lake = LAKE.replace('title = "A lake"', "")
    for fault, message in [
        (f"if {LATE}: 1 / 0", "ZeroDivisionError in mine.py, line 11"),
        (f"if {LATE}: os._exit(3)", "exited with status 3"),
        (f"while {LATE}: pass", "no progress in mine.py, line 11"),
    ]:
        folder = own(tmp_path / "d", fault, "truncates_at = 300", f"{LONG}\ntimeout = 2", lake)
        with pytest.raises(RlreportError, match=f"'e q_learning'.*{message}"):
            on_cluster(folder)
    assert train(write(folder, lake)) == 0


def test_a_killed_command_leaves_no_run_on_the_cluster(tmp_path, cluster):
    address, _, workers = cluster
    flag = tmp_path / "training"
    folder = own(tmp_path / "s", f"if self.n == 20_000: open({str(flag)!r}, 'w').close()")
    write(folder, (folder / "study.toml").read_text().replace("episodes = 5", ENDLESS))
    with start(folder, "train", "--scheduler", address) as command:
        try:
            wait_until(flag.exists)
            helpers = [h for worker in workers for h in psutil.Process(worker.pid).children()]
        finally:
            command.kill()
    assert helpers
    wait_until(lambda: not any(helper.is_running() for helper in helpers))


LEARNER = """
import numpy as np
from rules import ALPHA

def learn(env, gamma, episodes):
    Q, rng = np.zeros((env.observation_space.n, env.action_space.n)), np.random.default_rng()
    for _ in range(episodes):
        (s, _), over = env.reset(), False
        while not over:
            a = rng.integers(env.action_space.n)
            t, r, ended, cut, _ = env.step(a)
            Q[s, a] += ALPHA * (r + gamma * Q[t].max() * (not ended) - Q[s, a])
            s, over = t, ended or cut
    open("ran.txt", "a").close()
    return Q
"""


def test_a_users_own_algorithm_gives_the_local_results_on_a_cluster(tmp_path, cluster):
    study = LAKE.replace("mc_control", "mine.py:learn").replace("epsilon = [0.1, 0.3]", "")
    local, remote = (write(tmp_path / n, study, mine=LEARNER, rules="ALPHA = 0.1") for n in "ab")
    train(local)
    pipeline.train(read_plan(remote), 1, cluster[0], ignore)
    assert metrics(remote) == metrics(local)
    assert [(folder / "ran.txt").exists() for folder in (local, remote)] == [True, False]
