"""`rlreport serve`, as a browser sees it."""

import hashlib
import json
import re
import time
from contextlib import suppress
from http.client import HTTPConnection
from queue import Queue
from threading import Thread

import pytest

import rlreport
from rlreport.errors import InputError
from rlreport.publish.preview import server
from tests.studies import LAKE, start, write

MINE = """
import numpy as np

def learn(env, gamma, episodes):
    for episode in range(episodes):
        env.reset()
        while not any(env.step(1)[2:4]):
            pass
    return np.zeros((env.observation_space.n, env.action_space.n))
"""
STUDY = f"""{LAKE}
[[experiments]]
env = "lake"
method = "mine.py:learn"
gamma = 1
episodes = 5
seeds = 2
"""
FIGURES = """
import os

def extra(results):
    return []
"""


class Preview:
    """A running `rlreport serve`."""

    def __init__(self, folder, process):
        self.folder, self.process, self._lines = folder, process, Queue()
        Thread(target=lambda: [self._lines.put(n) for n in process.stdout], daemon=True).start()
        self.port = int(self.printed(r"Serving on http://127\.0\.0\.1:(\d+)/")[1])

    def next_line(self):
        return self._lines.get(timeout=300)

    def printed(self, pattern):
        """The next line that matches. An error that was not awaited fails the test."""
        while not (found := re.search(pattern, line := self.next_line())):
            assert not line.startswith("error"), line
        return found

    def get(self, path):
        connection = HTTPConnection("127.0.0.1", self.port)
        connection.request("GET", path)
        with connection.getresponse() as response:
            return response.status, response.read().decode()

    def state(self, path="/"):
        return json.loads(self.get(f"{path}?rlreport-state")[1])

    def save(self, name, text):
        draft = self.folder / ".draft"
        draft.write_bytes(text.encode())
        for _ in range(100):
            # On Windows a file cannot be replaced in the instant that the server looks at it.
            with suppress(PermissionError):
                draft.replace(self.folder / name)
                return
            time.sleep(0.02)
        raise AssertionError(f"{name} is held open")


@pytest.fixture(scope="module")
def preview(tmp_path_factory):
    study = f'figures = ["extra.py:extra"]\n{STUDY}'
    folder = write(tmp_path_factory.mktemp("served"), study, mine=MINE, extra=FIGURES)
    (folder / "pages").mkdir()
    (folder / "pages/notes.md").write_text("# Notes\n\nFirst words.\n")
    with start(folder, "serve", "--port", "0", "--workers", "1") as process:
        try:
            preview = Preview(folder, process)
            preview.printed("up to date")
            yield preview
        finally:
            process.kill()


def test_pages_gain_the_reload_script_and_the_files_do_not(preview):
    status, page = preview.get("/")
    on_disk = (preview.folder / "site/index.html").read_bytes().decode()
    assert status == 200
    assert page.startswith(on_disk)
    assert f'data-version="{preview.state()["version"]}"' in page
    assert "rlreport-state" not in on_disk


def test_nothing_outside_the_site_is_served(preview):
    (preview.folder / ".private.html").write_text("mine")
    for path in ("/../study.toml", "/%2e%2e/study.toml", "/../.private.html"):
        assert preview.get(path)[0] == 404


def test_a_saved_page_shows_ahead_of_the_site_just_as_the_site_will_have_it(preview):
    path, file = "/pages/notes.html", preview.folder / "site/pages/notes.html"
    before, home = preview.state(path)["version"], preview.state()["version"]
    preview.save("pages/notes.md", "# Notes\n\n$x^2$ and [`load`][rlreport.load], newly.\n")
    deadline = time.monotonic() + 300
    while preview.state(path)["version"] == before and time.monotonic() < deadline:
        time.sleep(0.01)
    on_disk, draft = file.read_bytes(), preview.get(path)[1]
    assert "newly" in draft
    assert b"newly" not in on_disk
    preview.printed("up to date")
    assert b"newly" in file.read_bytes()
    assert preview.get(path)[1] == draft
    assert preview.state()["version"] == home


def test_an_error_in_a_page_shows_until_it_is_mended(preview):
    preview.save("pages/notes.md", '# Notes\n\n{{ figure("absent") }}\n')
    preview.printed("^error")
    assert "notes.md, line 3" in preview.state()["error"]
    assert preview.get("/pages/notes.html")[0] == 200
    preview.save("pages/notes.md", "# Notes\n\nSee [a new page](more.md).\n")
    preview.printed("^error")
    assert "more.md" in preview.state()["error"]
    preview.save("pages/more.md", "# More\n")
    preview.printed("up to date")
    assert preview.state()["error"] == ""


def test_an_edit_to_an_algorithm_retrains_it_alone(preview):
    preview.save("mine.py", MINE.replace("env.reset()", "1 / 0"))
    preview.printed("^error")
    assert "ZeroDivisionError in mine.py, line 6" in preview.state()["error"]
    preview.save("mine.py", MINE.replace("step(1)", "step(2)"))
    assert preview.printed(r"Trained (\d+) runs")[1] == "2"
    preview.printed("up to date")
    assert preview.state()["error"] == ""


def test_the_server_outlives_code_that_ends_its_process(preview):
    preview.save("extra.py", FIGURES.replace("return []", "os._exit(3)"))
    preview.printed("^error")
    assert "status 3" in preview.state()["error"]
    preview.save("extra.py", FIGURES)
    preview.printed("Trained 0 runs and drew 0 figures")
    preview.printed("up to date")


def test_a_deleted_page_offers_the_way_home(preview):
    preview.save("pages/brief.md", "# Brief\n")
    preview.printed("up to date")
    assert preview.get("/pages/brief.html")[0] == 200
    (preview.folder / "pages/brief.md").unlink()
    preview.printed("up to date")
    status, page = preview.get("/pages/brief.html")
    assert status == 404 and '<a href="/">' in page and "once it is built" not in page


WAITS_FOR_AN_EDIT = """
import os, pathlib
import numpy as np

def learn(env, gamma, episodes):
    action = int(pathlib.Path("action.txt").read_text())
    pathlib.Path(".started").write_text("")
    while not os.lstat(".go").st_size:
        pass
    env.reset()
    while not any(env.step(1)[2:4]):
        pass
    return np.eye(4)[[action] * env.observation_space.n]
"""


@pytest.mark.parametrize("seeds", [1, 2])
def test_a_file_saved_during_the_first_training_is_trained_on(tmp_path, seeds):
    study = STUDY.replace("seeds = 2", f"seeds = {seeds}\nshow = 'nothing'")
    study = study.replace("= 5", "= 1") + "[site]\nmanual = false\ncourse = false\n"
    folder = write(tmp_path, study, mine=WAITS_FOR_AN_EDIT)
    (folder / "action.txt").write_text("2")
    (folder / ".go").write_text("")
    with start(folder, "serve", "--port", "0", "--workers", "1") as process:
        try:
            preview = Preview(folder, process)
            while not (folder / ".started").exists():
                assert preview.state()["error"] == ""
                time.sleep(0.02)
            preview.save("action.txt", "0")
            (folder / ".go").write_text("go")
            wanted = hashlib.sha256(b"0").hexdigest()
            while True:
                line = preview.next_line()
                assert "Warning" not in line
                if "up to date" in line and rlreport.load(folder).inputs["action.txt"] == wanted:
                    break
        finally:
            process.kill()


def test_the_server_is_on_loopback_and_a_port_in_use_is_named(tmp_path):
    with server.listen(tmp_path, 0, server.Shown()) as first:
        assert first.server_address[0] == "127.0.0.1"
        with pytest.raises(InputError, match="try another --port"):
            server.listen(tmp_path, first.server_port, server.Shown())
