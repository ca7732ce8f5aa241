"""The errors that users are meant to read. The command line prints them without a traceback."""

import errno
import os
import sqlite3
import sys
import warnings


class RlreportError(Exception):
    """Base of every error whose message names its cause."""


class InputError(RlreportError, ValueError):
    """An argument, a file or an environment cannot be used as given."""


class ModelUnavailableError(InputError):
    """An environment has no table that matches its `step`. Learners can still run on it."""


class ConvergenceError(RlreportError, RuntimeError):
    """A solver hit its cap, or the values that it seeks are unbounded."""


EXPECTED = (RlreportError, OSError, sqlite3.OperationalError, MemoryError)
"""The errors that a user can mend, and that `explain` puts in words."""

_DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO)
_DISK_ERRORS_OF_SQLITE = ("SQLITE_FULL", "SQLITE_IOERR")
_LONGEST_WINDOWS_PATH = 247  # for a folder; a file may have 12 characters more
_KEPT = "Finished runs and the last report are kept"


def explain(error: BaseException) -> str:
    """The cause of one of the `EXPECTED` errors, and what to do about it."""
    if isinstance(error, RlreportError):
        return str(error)
    if isinstance(error, MemoryError):
        return f"out of memory. {_KEPT}; use fewer workers, or a smaller study."
    if _is_the_disk(error):
        return f"{error}. {_KEPT}; check the disk and run the command again."
    if isinstance(error, sqlite3.Error):
        return f"cannot use the run cache in the folder .rlreport: {error}"
    if not isinstance(error, OSError) or not isinstance(error.filename, str):
        return str(error)
    path = os.path.abspath(error.filename2 or error.filename)  # noqa: PTH100
    is_too_long = sys.platform == "win32" and len(path) > _LONGEST_WINDOWS_PATH
    if is_too_long and isinstance(error, FileNotFoundError):
        return (
            f"the path {path} is longer than Windows allows; move the study to a folder with a "
            "shorter path, or turn on long paths in Windows"
        )
    return f"cannot use {error.filename}: {error.strerror}"


def show_warnings_as_notes() -> None:
    """From now on, this process prints a warning as one line, without its place in the code."""
    warnings.formatwarning = lambda message, *place, **line: f"note: {message}\n"


def _is_the_disk(error: BaseException) -> bool:
    if isinstance(error, OSError):
        return error.errno in _DISK_ERRORS
    return getattr(error, "sqlite_errorname", "").startswith(_DISK_ERRORS_OF_SQLITE)
