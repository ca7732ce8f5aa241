"""Check files and notebooks, each in a scratch copy and a process of its own."""

import glob
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from rlreport import usercode
from rlreport.checking.inspection import Inspection
from rlreport.checking.verdicts import Request, Verdict, not_checked, strictly
from rlreport.errors import RlreportError
from rlreport.usercode.scripts import read_script
from rlreport.usercode.source import SUFFIXES

_MOST_FILES, _MOST_BYTES = 1_000, 50_000_000
"""How much of a folder is copied, nearest files first. The file may lie in a home folder."""


class Row(NamedTuple):
    """The verdict on one file for one method. `function` and `method` may be empty."""

    file: str
    function: str
    result: str
    message: str
    method: str


def find(references: list[str], function: str | None) -> list[tuple[Path, str]]:
    """Each file, with the name after its colon or else `function`. Patterns are expanded."""
    found = []
    for reference in references:
        pattern, _, name = reference.rpartition(":")
        if not pattern.lower().endswith(SUFFIXES):
            pattern, name = reference, function or ""
        found += [(Path(file), name) for file in _matches(pattern)]
    return list(dict.fromkeys(found))


def check_files(found: list[tuple[Path, str]], request: Request, seconds: float) -> Iterator[Row]:
    """A row for each file and method, in order. Each file has `seconds` for all its methods."""

    def rows(file: Path, name: str) -> list[Row]:
        methods = request.methods or ("",)
        try:
            verdicts = _check_copy(file, name, request, seconds)
        except usercode.isolation.HangError as error:
            late = f"It was stopped{error.where} after {seconds:g} seconds, which --seconds sets."
            verdicts = [not_checked(late)] * len(methods)
        except (RlreportError, MemoryError, OSError) as error:
            reason = f"It could not be run: {str(error) or 'out of memory'}"
            verdicts = [not_checked(reason)] * len(methods)
        verdicts = [strictly(verdict, request.strict) for verdict in verdicts]
        pairs = zip(verdicts, methods, strict=True)
        return [Row(str(file), name, v.result, v.message, method) for v, method in pairs]

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        try:
            for some in pool.map(rows, *zip(*found, strict=True)):
                yield from some
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            usercode.isolation.close_workers()


def _matches(pattern: str) -> list[str]:
    """The files that match, and the pattern itself in each matching folder that has none."""
    if Path(pattern).exists():
        return [pattern]
    files = glob.glob(pattern, recursive=True)  # noqa: PTH207
    parts = Path(pattern).parts
    depth = next((i + 1 for i, part in enumerate(parts[:-1]) if re.search(r"[*?[]", part)), 0)
    if depth and parts[depth - 1] != "**":
        covered = {Path(*Path(file).parts[:depth]) for file in files}
        folders = map(Path, glob.glob(str(Path(*parts[:depth]))))  # noqa: PTH207
        missing = [f for f in folders if f.is_dir() and f not in covered and f.name[:2] != "__"]
        files += [str(folder.joinpath(*parts[depth:])) for folder in missing]
    return sorted(files) or [pattern]


def _check_copy(file: Path, name: str, request: Request, seconds: float) -> list[Verdict]:
    if not file.is_file() or file.suffix.lower() not in SUFFIXES:
        problem = (
            f"{file} is no Python file or notebook."
            if file.exists()
            else f"There is no file {file}."
        )
        return [not_checked(problem)] * len(request.standards)
    file = file.resolve()
    with usercode.explained():
        root = read_script(file).package() or file.parent
    with tempfile.TemporaryDirectory(prefix="rlreport-", ignore_cleanup_errors=True) as scratch:
        # Two levels down, so that what it writes to `..` stays in the scratch folder too.
        copy = Path(scratch).resolve() / "files" / (root.name or "root") / file.relative_to(root)
        _copy_folder(root, copy.parents[len(file.relative_to(root).parts) - 1])
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
        neighbours = [str(root), str(root.parent), str(Path.cwd())]
        job = partial(_check_here, copy.name, name, request, seconds, neighbours)
        return usercode.isolation.call(job, copy.parent, seconds, alone=True)[0]


def _copy_folder(folder: Path, copy: Path) -> None:
    files, size, waiting = 0, 0, [folder]
    for parent in waiting:
        with suppress(OSError):
            (copy / parent.relative_to(folder)).mkdir(parents=True, exist_ok=True)
            for path in sorted(parent.iterdir(), key=lambda p: (p.suffix not in SUFFIXES, p.name)):
                files += 1
                if files > _MOST_FILES:
                    return
                if path.name.startswith((".", "__pycache__")) or (path / "pyvenv.cfg").exists():
                    continue
                if path.is_dir():
                    waiting.append(path)
                elif path.is_file() and size + path.stat().st_size <= _MOST_BYTES:
                    size += path.stat().st_size
                    shutil.copyfile(path, copy / path.relative_to(folder))


def _check_here(
    file: str, name: str, request: Request, seconds: float, neighbours: list[str]
) -> list[Verdict]:
    # With a measure of progress that never moves, the timeout is a limit on the whole check.
    with usercode.watching(lambda: 0):
        sys.path += neighbours
        inspection = Inspection(file, request, seconds)
        return [inspection.verdict(name, standard) for standard in request.standards]
