"""Check functions in files, each in a process of its own and within a time limit."""

import glob
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from rlreport import usercode
from rlreport.checking.candidate import MisuseError
from rlreport.checking.verdicts import NO_TABLE, Verdict, check
from rlreport.errors import RlreportError
from rlreport.support import validation

PASSED, FAILED, NOT_CHECKED = "passed", "failed", "not checked"


class Row(NamedTuple):
    """What became of one function. It is `NOT_CHECKED` if it could not be found or called."""

    file: str
    function: str
    result: str
    message: str


def find(references: list[str], function: str | None) -> list[tuple[Path, str]]:
    """Each file, with the function after its colon or else `function`. Patterns are expanded."""
    found = []
    for reference in references:
        pattern, _, name = reference.rpartition(":")
        if reference.lower().endswith(".py"):
            pattern, name = reference, function or ""
        if not (pattern and name):
            raise MisuseError(f"write {reference!r} as FILE.py:FUNCTION, or give --function")
        matches = [] if Path(pattern).exists() else glob.glob(pattern, recursive=True)  # noqa: PTH207
        found += [(Path(file), name) for file in sorted(matches) or [pattern]]
    return list(dict.fromkeys(found))


def check_files(found: list[tuple[Path, str]], seconds: float, **request: Any) -> Iterator[Row]:
    """A row for each function, in order. `request` holds the other arguments of `check`."""

    def row(file: Path, name: str) -> Row:
        try:
            if not file.is_file():
                raise MisuseError(f"there is no file {file}")
            job = partial(_check_here, file.name, name, request)
            verdict, _ = usercode.isolation.call(job, file.parent, seconds, alone=True)
        except MisuseError as error:
            return Row(str(file), name, NOT_CHECKED, str(error))
        except usercode.isolation.HangError as error:
            late = f"it was stopped{error.where} after {seconds:g} seconds, which --seconds sets"
            verdict = Verdict(False, f"{NO_TABLE}{late}")
        except (RlreportError, MemoryError) as error:
            verdict = Verdict(False, f"{NO_TABLE}{str(error) or 'out of memory'}")
        return Row(str(file), name, PASSED if verdict.passed else FAILED, verdict.message)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        try:
            yield from pool.map(row, *zip(*found, strict=True))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            usercode.isolation.close_helpers()


def _check_here(file: str, name: str, request: dict[str, Any]) -> Verdict:
    # With a measure of progress that never moves, the timeout is a limit on the whole check.
    with (
        usercode.watching(lambda: 0),
        Path(os.devnull).open("w", encoding="utf-8") as nowhere,
        redirect_stdout(nowhere),
    ):
        return check(_load(file, name), **request)


def _load(file: str, name: str) -> Callable[..., Any]:
    functions = {name: usercode.current().algorithm(f"{file}:{name}")}
    if name not in functions:
        raise MisuseError(f"{file} has no function {name!r}; {validation.suggest(name, functions)}")
    return functions[name]
