"""The process that keeps the report up to date. It stays alive, so that its imports are paid once.

It is sent `STUDY` or `PAGES`, for the kind of file that was edited, and answers with `News`.
"""

import multiprocessing
import os
import threading
import traceback
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from rlreport import pipeline
from rlreport.errors import EXPECTED, InputError, explain, show_warnings_as_notes
from rlreport.publish.site import build
from rlreport.publish.writeup.requests import named_in_pages
from rlreport.usercode.inputs import InputLog

if TYPE_CHECKING:
    from rlreport.publish.preview.drafts import Drafts

STUDY, PAGES = "study", "pages"


class News(NamedTuple):
    """A message from the builder.

    Attributes:
        kind: `reading`, as the study is taken up; `inputs`, with the names of files that it read;
            `activity` or `plotted`, with a line of text; `drafts`, with pages by their paths;
            `built`, with warnings; or `failed`, with the error's text.
        content: As `kind` says.
    """

    kind: str
    content: Any = None


class Overtaken(BaseException):
    """A newer edit is waiting, so the build in progress is dropped. It is not an error."""


def work(connection: Any, folder: Path, workers: int | None, scheduler: str | None) -> None:
    """Answer requests until the server goes."""
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    show_warnings_as_notes()
    builder = _Builder(connection, folder, workers, scheduler)
    with suppress(KeyboardInterrupt, EOFError, BrokenPipeError):
        while True:
            requests = {connection.recv()}
            while connection.poll():
                requests.add(connection.recv())
            builder.answer(STUDY in requests)


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)


class _Builder:
    def __init__(
        self, connection: Any, folder: Path, workers: int | None, scheduler: str | None
    ) -> None:
        self._connection, self._folder = connection, folder
        self._workers, self._scheduler = workers, scheduler
        self._study_is_stale = True
        self._named: list[str] = []
        self._drafts: Drafts | None = None

    def answer(self, study_changed: bool) -> None:
        """Redo what is stale, and say how it went."""
        self._study_is_stale |= study_changed
        try:
            with pipeline.locked(self._folder):
                named, self._named = self._named, named_in_pages(self._folder)
                self._study_is_stale |= named != self._named  # A page asks for another figure.
                if self._study_is_stale:
                    self._train_and_plot()
                self._build_site()
                notices = build.notices(self._folder)
        except Overtaken:
            return
        except EXPECTED as error:
            self._tell("failed", explain(error))
        except Exception:
            self._tell("failed", traceback.format_exc())
        else:
            self._tell("built", notices)

    def _train_and_plot(self) -> None:
        from rlreport.study.training.plan import read_plan

        folder, log = self._folder, InputLog(self._folder.resolve())
        self._tell("reading")
        with log.listening():
            plan = read_plan(folder)
        self._tell("inputs", [*log.inputs, *pipeline.planned_inputs(plan)])
        trained = pipeline.train(plan, self._workers, self._scheduler, self._progress("Training"))
        drawn = pipeline.plot(folder, self._workers, self._progress("Drawing"))
        self._tell("inputs", pipeline.recorded_inputs(folder))
        self._tell("plotted", f"Trained {trained:,} runs and drew {drawn:,} figures.")
        self._study_is_stale = False

    def _build_site(self) -> None:
        from rlreport.publish.preview.drafts import Drafts

        data = pipeline.data_key(self._folder)
        drafts = self._drafts if self._drafts and self._drafts.data == data else None
        if drafts:
            # Only the whole build can judge a page, since it may link to a file that is new.
            with suppress(InputError):
                self._tell("drafts", drafts.changed_pages())
        else:
            self._tell("activity", "Building the site")

        def give_way() -> None:
            if drafts and self._connection.poll():
                raise Overtaken

        # With no drafts to fall back on, even a current site is built, to have its state at hand.
        new = Drafts(self._folder, data, give_way)
        if pipeline.site(self._folder, new, force=not drafts):
            self._drafts = new

    def _progress(self, title: str) -> Any:
        return lambda done, total: self._tell("activity", f"{title}: {done:,} of {total:,}")

    def _tell(self, kind: str, content: Any = None) -> None:
        self._connection.send(News(kind, content))
