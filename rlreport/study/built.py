"""Keep what was slow to build or to check, such as a user's task, until its code changes."""

import pickle
import sys
import zlib
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from rlreport.study.cache import algorithms_digest
from rlreport.support.files import WORK, digest, work_folder
from rlreport.usercode import Inputs, changed, isolation

T = TypeVar("T")


def remembered(
    job: partial[T],
    folder: Path,
    timeout: float = isolation.TIMEOUT,
    isolated: bool = True,
    name: str | None = None,
) -> tuple[T, Inputs]:
    """`isolation.call`, kept in the study's working folder until an input of it changes.

    Args:
        job: What to call.
        folder: The study's folder.
        timeout: As in `isolation.call`.
        isolated: Whether it needs a helper process. A job that runs no user's code does not.
        name: What sets the job apart, if its arguments are more than `repr` shows.
    """
    # The file's name is the job's alone, so that a new result takes the place of the old one.
    called = job.func.__module__, job.func.__name__, name or repr((job.args, job.keywords))
    path = folder / WORK / "built" / digest(called, str(folder.resolve()))[:32]
    code = digest(algorithms_digest(), sys.version)
    # A file that is missing or damaged can raise almost anything, and is simply made again.
    with suppress(Exception), path.open("rb") as file:
        made_by, inputs, checksum = pickle.load(file)
        if made_by == code and not changed(inputs, folder):
            content = file.read()
            if zlib.crc32(content) == checksum:
                return pickle.loads(content), inputs
    if isolated:
        result, inputs = isolation.call(job, folder, timeout)
    else:
        result, inputs = isolation.call_here(job, folder)
    content = pickle.dumps(result)
    with suppress(OSError):
        (work_folder(folder) / "built").mkdir(exist_ok=True)
        path.write_bytes(pickle.dumps((code, inputs, zlib.crc32(content))) + content)
    return result, inputs
