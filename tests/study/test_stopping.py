"""A command that is killed or interrupted stops at once, and leaves nothing running."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import pytest

from tests.studies import LAKE, start, write
from tests.study.tasks.test_own_tasks import LATE, own

ENDLESS = "steps = 1_000_000_000_000"

posix = pytest.mark.skipif(sys.platform == "win32", reason="Ctrl-C cannot be sent to one process")


def wait_until(condition):
    for _ in range(1200):
        if condition():
            return
        time.sleep(0.1)
    pytest.fail("it never happened")


@pytest.mark.parametrize("stop", ["kill", pytest.param("interrupt", marks=posix)])
def test_no_helper_outlives_the_command(tmp_path, stop):
    own(tmp_path, f"if {LATE}: open(str(os.getpid()) + '.pid', 'w').close()", "truncates_at = 10")
    write(tmp_path, (tmp_path / "study.toml").read_text().replace("episodes = 5", ENDLESS))
    with start(tmp_path, "train", "--workers", "2", **heeding_ctrl_c()) as command:
        try:
            # Both must be running. A kill in the instant that Windows is creating a process
            # leaves it suspended before its first instruction, where no code of ours can end it.
            wait_until(lambda: len(list(tmp_path.glob("*.pid"))) == 2)
            command.kill() if stop == "kill" else command.send_signal(signal.SIGINT)
            # The helpers write to the command's pipe, which ends only when all of them have.
            assert "Traceback" not in command.communicate(timeout=60)[0]
        except subprocess.TimeoutExpired:
            # They would run for ever, and on Windows closing the pipe would wait for them.
            for file in tmp_path.glob("*.pid"):
                with suppress(OSError):
                    os.kill(int(file.stem), signal.SIGTERM)
            raise
        finally:
            command.kill()
    assert command.returncode != 0


@posix
def test_ctrl_c_stops_a_compiled_run_on_one_worker(tmp_path):
    quick = LAKE.replace("seeds = 5", "seeds = 1")
    slow = quick[quick.index("[[experiments]]") :].replace("episodes = 200", ENDLESS)
    write(tmp_path, quick + slow)
    with start(tmp_path, "train", "--workers", "1", **heeding_ctrl_c()) as command:
        try:
            next(line for line in command.stdout if line.startswith("Training"))
            time.sleep(0.3)
            command.send_signal(signal.SIGINT)
            assert "Traceback" not in command.communicate(timeout=60)[0]
        finally:
            command.kill()
    assert command.returncode == 130


def heeding_ctrl_c():
    """Tests that run in the background of a shell would pass on its deafness to Ctrl-C."""
    if sys.platform == "win32":
        return {}
    return {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.default_int_handler)}
