"""Read the files that one training stored: all from that training, and as it wrote them."""

import codecs
import io
import json
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from rlreport.errors import InputError
from rlreport.study.manifest import FORMAT, STORED, parse_manifest
from rlreport.support.files import Swap
from rlreport.support.text import unguarded

if TYPE_CHECKING:
    import pandas as pd

CHECKED = ("metrics/runs.csv", "metrics/curves.npy", "metrics/arrays.npz")
"""The files whose checksums `study.json` holds. Timings differ from one training to the next."""

_TEXT_COLUMNS = ("experiment", "env", "task", "run")


def checksum(name: str, pieces: Iterable[bytes]) -> int:
    """The CRC-32 of a file. For a CSV, line ends and a byte-order mark make no difference."""
    total = 0
    for piece in pieces:
        if name.endswith(".csv"):
            piece = piece.removeprefix(codecs.BOM_UTF8).replace(b"\r", b"")
        total = zlib.crc32(piece, total)
    return total


class Generation:
    """A copy in memory of `data/metrics`, so that later trainings neither change nor wait for it.

    Attributes:
        manifest: The format, versions and seeds of this training.
        index: The contents of `study.json`.
    """

    def __init__(self, data: Path) -> None:
        self._data = data
        self._files = Swap(data).read(STORED)
        self.manifest: dict[str, Any] = {}
        if "manifest.json" in self._files:
            self.manifest = parse_manifest(self._files["manifest.json"], data / "manifest.json")
        if "metrics/study.json" not in self._files:
            raise InputError(f"{data} holds no results yet; run `rlreport train` first")
        for name in STORED:
            if name not in self._files:
                raise self.fault(name, "is missing")
        self.index = self._read_index()

    def fault(self, name: str, cause: str = "has been changed or saved again") -> InputError:
        """The error for a file that is not as training left it."""
        return InputError(f"{self._data / name} {cause}; run `rlreport train` to restore it")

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

    def curves(self) -> Any:
        """The array in `curves.npy`, which shares the memory of the file's copy."""
        content = self._files["metrics/curves.npy"]
        file = io.BytesIO(content)
        try:
            np.lib.format.read_magic(file)
            shape, _, dtype = np.lib.format.read_array_header_1_0(file)
            return np.frombuffer(content, dtype, offset=file.tell()).reshape(shape)
        except ValueError:
            raise self.fault("metrics/curves.npy") from None

    def arrays(self) -> dict[str, Any]:
        """The arrays in `arrays.npz`, by name."""
        with np.load(io.BytesIO(self._files["metrics/arrays.npz"])) as stored:
            return dict(stored)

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
            self.manifest = index["manifest"]
            for name in CHECKED:
                if checksum(name, [self._files[name]]) != index["checksums"][name]:
                    raise self.fault(name)
        elif self.manifest["format"] == FORMAT:
            raise self.fault("manifest.json", "is of another training than the metrics beside it")
        return index
