"""Read the files that one training stored: all from that training, and as it wrote them.

Files of format 1, which rlreport 0.1.0 wrote, are read as if they were of today's format. What that
format did not record is empty or has its default.
"""

import codecs
import io
import json
import mmap
import shutil
import tempfile
import weakref
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import numpy as np

from rlreport.errors import InputError
from rlreport.mdp import Floats
from rlreport.study.manifest import FORMAT, STORED, parse_manifest
from rlreport.study.records import ABOUT, CURVE_COLUMNS, SCORE_COLUMNS, all_figures
from rlreport.support.files import Swap
from rlreport.support.text import unguarded

if TYPE_CHECKING:
    import pandas as pd

CHECKED = ("metrics/runs.csv", "metrics/curves.npy", "metrics/arrays.npz")
"""The files whose checksums `study.json` holds. Timings differ from one training to the next."""

LARGE_CURVES = 50_000_000
"""The bytes from which `curves.npy` is copied to a temporary file, and not into memory."""

_CURVES = "metrics/curves.npy"
_TEXT_COLUMNS = ("experiment", "env", "task", "run")
_NEEDED = ("experiment", "stage", "cell", "task", "method", "seed", "checkpoints", "run")

_FORMAT_1_COLUMNS = 9
"""How many of `CURVE_COLUMNS`, from the first, format 1 has."""


def pieces(file: IO[bytes]) -> Iterator[bytes]:
    """The content of a file, a few megabytes at a time."""
    return iter(lambda: file.read(1 << 22), b"")


def checksum(name: str, pieces: Iterable[bytes]) -> int:
    """The CRC-32 of a file. For a CSV, line ends and a byte-order mark make no difference."""
    total = 0
    for piece in pieces:
        if name.endswith(".csv"):
            piece = piece.removeprefix(codecs.BOM_UTF8).replace(b"\r", b"")
        total = zlib.crc32(piece, total)
    return total


class StoredFiles:
    """A copy of `data/metrics`, so that later trainings neither change it nor wait for it.

    Attributes:
        manifest: The format, versions and seeds of this training.
        index: The contents of `study.json`.
    """

    def __init__(self, data: Path) -> None:
        self._data = data
        self._large: IO[bytes] | None = None
        self._files = self._read_all_but_large_curves() or Swap(data).read(STORED)
        self.manifest: dict[str, Any] = {}
        if "manifest.json" in self._files:
            self.manifest = parse_manifest(self._files["manifest.json"], data / "manifest.json")
        if "metrics/study.json" not in self._files:
            raise InputError(f"{data} holds no results yet; run `rlreport train` first")
        for name in STORED:
            if name not in self._files:
                raise self.fault(name, "is missing")
        self.index = self._read_index()
        self._is_old = self.manifest["format"] == 1
        if self._is_old:
            self.index = _from_format_1(self.index)

    def fault(self, name: str, cause: str = "has been changed or saved again") -> InputError:
        """The error for a file that is not as training left it."""
        return InputError(f"{self._data / name} {cause}; run `rlreport train` to restore it")

    def runs(self) -> "pd.DataFrame":
        """The table in `runs.csv`."""
        runs = self.table("metrics/runs.csv", _NEEDED)
        if not self._is_old:
            return runs
        # Format 1 has no checksums, but its curves must end where its runs do.
        curves, ends = self._curves(), runs["checkpoints"].cumsum().to_numpy()
        learners, final = runs["seed"].notna().to_numpy(), runs[list(CURVE_COLUMNS[:4])]
        if not (
            set(runs["experiment"]) == {e["name"] for e in self.index["experiments"]}
            and curves.shape == (ends[-1], _FORMAT_1_COLUMNS)
            and np.allclose(curves[ends[learners] - 1, :4], final[learners], equal_nan=True)
        ):
            raise self.fault("metrics/runs.csv", "is of another training than the files beside it")
        new = [name for name in SCORE_COLUMNS if name not in runs and name != "seconds"]
        return runs.reindex(columns=[*runs.columns, *new])

    def table(self, name: str, needed: Iterable[str]) -> "pd.DataFrame":
        """A CSV file, which must have the `needed` columns."""
        import pandas as pd

        try:
            table = pd.read_csv(
                io.BytesIO(self._files[name]),
                dtype=dict.fromkeys(_TEXT_COLUMNS, str),
                keep_default_na=False,
                na_values=[""],
                low_memory=False,
            )
        except ValueError:
            raise self.fault(name) from None
        if not set(needed) <= set(table.columns):
            raise self.fault(name)
        if b"'" in self._files[name]:
            for column in table.select_dtypes(exclude=["number", "bool"]):
                table[column] = table[column].map(unguarded)
        return table

    def curves(self, rows: Any, column: int | None = None) -> Floats:
        """Some rows of the array in `curves.npy`: all their columns, or one."""
        stored = self._curves()
        if column is None:
            missing = len(CURVE_COLUMNS) - stored.shape[1]
            return np.pad(stored[rows], [(0, 0), (0, missing)], constant_values=np.nan)
        return stored[rows, column] if column < stored.shape[1] else np.full(rows.shape, np.nan)

    def arrays(self) -> dict[str, Any]:
        """The arrays in `arrays.npz`, by name."""
        with np.load(io.BytesIO(self._files["metrics/arrays.npz"])) as stored:
            return dict(stored)

    def _curves(self) -> Floats:
        """The whole array. A large one takes memory only where it is read, and while it is kept."""
        content: Any = self._files[_CURVES]
        if self._large:
            content = mmap.mmap(self._large.fileno(), 0, access=mmap.ACCESS_READ)
        try:
            shape, dtype, start = _array_header(content[:1024])
            return np.frombuffer(content, dtype, offset=start).reshape(shape)
        except ValueError:
            raise self.fault(_CURVES) from None

    def _read_all_but_large_curves(self) -> dict[str, bytes]:
        """The other files, if the curves are large and could be copied whole. Otherwise nothing."""
        path = self._data / _CURVES
        with suppress(OSError, ValueError, LookupError):
            if path.stat().st_size >= LARGE_CURVES:
                files = Swap(self._data).read(name for name in STORED if name != _CURVES)
                expected = json.loads(files["metrics/study.json"])["checksums"][_CURVES]
                copy = tempfile.TemporaryFile()  # noqa: SIM115
                weakref.finalize(self, copy.close)
                with path.open("rb") as file:
                    shutil.copyfileobj(file, copy, 1 << 22)
                copy.seek(0)
                if checksum(_CURVES, pieces(copy)) == expected:
                    self._large = copy
                    return files | {_CURVES: b""}
        return {}

    def _read_index(self) -> dict[str, Any]:
        try:
            index: dict[str, Any] = json.loads(self._files["metrics/study.json"])
            complete = {"tasks", "experiments", "examples"} <= index.keys()
        except (ValueError, AttributeError):
            complete = False
        if not complete:
            raise self.fault("metrics/study.json")
        if "manifest" in index:
            # A repository may keep `manifest.json` alone, and so bring in another training's.
            self.manifest, checksums = index["manifest"], index["checksums"]
            for name in CHECKED:
                is_checked = self._large and name == _CURVES
                if not is_checked and checksum(name, [self._files[name]]) != checksums[name]:
                    raise self.fault(name)
        elif self.manifest["format"] == FORMAT:
            raise self.fault("manifest.json", "is of another training than the metrics beside it")
        return index


@lru_cache(maxsize=8)
def _array_header(start: bytes) -> tuple[tuple[int, ...], Any, int]:
    """The shape, the type and the first byte of the array in an `.npy` file."""
    file = io.BytesIO(start)
    np.lib.format.read_magic(file)
    shape, _, dtype = np.lib.format.read_array_header_1_0(file)
    return shape, dtype, file.tell()


def _from_format_1(index: dict[str, Any]) -> dict[str, Any]:
    """`study.json`, with what is now stored about the study and about each method."""
    from rlreport.study.methods.builtin import METHODS

    experiments = []
    for old in index["experiments"]:
        method = METHODS[old["method"]]
        choose_by = "error" if old["kind"] == "prediction" else "return"
        new = {"usual_label": method.label, "properties": method.properties, "choose_by": choose_by}
        experiments.append(old | new)
    figures = all_figures([], index["tasks"] + index["experiments"])
    return ABOUT | index | {"experiments": experiments, "figures": figures, "inputs": {}}
