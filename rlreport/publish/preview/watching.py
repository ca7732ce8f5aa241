"""Notice edits, hand them to the builder, and pass its news on to the browser and the terminal."""

import itertools
import multiprocessing
import os
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from rlreport.publish.preview import builder, server
from rlreport.publish.site import build
from rlreport.support.files import WORK, status
from rlreport.usercode.inputs import file_of

_SECONDS_BETWEEN_LOOKS = 0.05
_MOST_FILES = 2_000

_IN_DATA = "metrics figures tables manifest.json report.json figures.zip paper.zip paper.docx"
_OURS = (WORK, "site", *(f"data/{name}" for name in _IN_DATA.split()))

_Statuses = dict[Path, list[int] | None]


def serve(folder: Path, port: int, workers: int | None, scheduler: str | None) -> None:
    """Serve a study's site and keep it up to date, until interrupted."""
    shown = server.Shown(assets=server.assets_digest(folder / "site"))
    with server.listen(folder / "site", port, shown) as listening:
        threading.Thread(target=listening.serve_forever, daemon=True).start()
        print(f"Serving on http://127.0.0.1:{listening.server_port}/", flush=True)
        watcher = _Watcher(folder, shown, workers, scheduler)
        try:
            while True:
                watcher.look()
                watcher.listen(_SECONDS_BETWEEN_LOOKS)
        finally:
            watcher.stop_builder()
            listening.shutdown()


class _Watcher:
    def __init__(
        self, folder: Path, shown: server.Shown, workers: int | None, scheduler: str | None
    ) -> None:
        self._folder, self._shown = folder.resolve(), shown
        self._options = folder, workers, scheduler
        self._study = _statuses([self._folder / "study.toml"])
        self._pages = _statuses(build.sources(self._folder))
        self._at_request: _Statuses = {}
        self._suspects: _Statuses = {}
        self._is_second_try = False
        self._is_training = False
        self._process: multiprocessing.process.BaseProcess | None = None
        self._request(builder.STUDY)

    def look(self) -> None:
        """Ask for a build if a file has changed since the last look."""
        study, pages = _statuses(self._study), _statuses(build.sources(self._folder))
        edited = [path for path in study if study[path] != self._study[path]]
        pages_edited = pages != self._pages
        self._study, self._pages = study, pages
        if self._is_training and any(path.suffix in (".toml", ".py") for path in edited):
            self.stop_builder()  # It may be slow or stuck, and its finished runs are cached.
        if edited or (self._suspects and _statuses(_users_files(self._folder)) != self._suspects):
            self._is_second_try = self._suspects is self._at_request
            self._request(builder.STUDY)
        elif pages_edited:
            self._request(builder.PAGES)

    def listen(self, seconds: float) -> None:
        """Act on the builder's news, waiting this long for the first."""
        if not self._process:
            time.sleep(seconds)
            return
        try:
            while self._connection.poll(seconds):
                self._act_on(self._connection.recv())
                seconds = 0
        except (EOFError, OSError):
            self._process.join()
            cause = f"the process that builds the report ended with status {self._process.exitcode}"
            self.stop_builder()
            self._act_on(builder.News("failed", cause))

    def stop_builder(self) -> None:
        """End the builder's process. The next request starts another."""
        if self._process:
            self._process.kill()
            self._process.join()
            self._connection.close()
            self._process = None

    def _request(self, kind: str) -> None:
        if not self._process:
            context = multiprocessing.get_context("spawn")
            self._connection, theirs = context.Pipe()
            self._process = context.Process(target=builder.work, args=(theirs, *self._options))
            self._process.start()
            theirs.close()
        self._suspects = {}
        if kind == builder.STUDY:
            self._at_request = _statuses(_users_files(self._folder))
        with suppress(OSError):  # If the builder has died, `listen` says so.
            self._connection.send(kind)

    def _act_on(self, news: builder.News) -> None:
        shown = self._shown
        match news.kind:
            case "reading":
                self._is_training = True
                shown.activity, shown.error = "Reading the study", ""
            case "activity":
                shown.activity = news.content
            case "inputs":
                # A file may have been saved since it was read, so start from how it was before.
                for path in filter(None, (file_of(name, self._folder) for name in news.content)):
                    if not _is_ours(path, self._folder):
                        self._study.setdefault(path, self._at_request.get(path) or status(path))
            case "plotted":
                self._is_training = False
                print(news.content, flush=True)
            case "drafts":
                shown.drafts, shown.error = shown.drafts | news.content, ""
            case "built":
                shown.assets = server.assets_digest(self._folder / "site")
                shown.drafts, shown.activity, shown.error = {}, "", ""
                for notice in news.content:
                    print(f"warning: {notice}", file=sys.stderr, flush=True)
                print("The site is up to date.", flush=True)
            case "failed":
                # The mend may be in a file that the study did not get as far as reading, and may
                # have been saved already. Code that writes a file and fails is tried only twice.
                if self._is_training:
                    now = _statuses(_users_files(self._folder))
                    self._suspects = now if self._is_second_try else self._at_request
                self._is_training = False
                shown.activity, shown.error = "", news.content
                print(f"error: {news.content}", file=sys.stderr, flush=True)


def _statuses(paths: Iterable[Path]) -> _Statuses:
    return {path: status(path) for path in paths}


def _is_ours(path: Path, folder: Path) -> bool:
    """Whether a path is one that building changes, so that watching it would never end."""
    return path == folder or any(path.is_relative_to(folder / name) for name in _OURS)


def _users_files(folder: Path) -> Iterator[Path]:
    """The first files under a study's folder, but for hidden ones and rlreport's own."""

    def is_theirs(path: Path) -> bool:
        return not (path.name.startswith((".", "__pycache__")) or _is_ours(path, folder))

    def every() -> Iterator[Path]:
        for parent, folders, files in os.walk(folder):
            folders[:] = [name for name in folders if is_theirs(Path(parent, name))]
            yield from filter(is_theirs, (Path(parent, name) for name in files))

    return itertools.islice(every(), _MOST_FILES)
