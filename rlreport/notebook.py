"""Train a study from Python, as in a notebook.

Runs are made in other processes, which cannot see a notebook's cells. So each function or class in
a dict study is saved to a file in the working folder, and the study names that file as it would any
other. The file changes when the cell does, and that is what retrains the runs.
"""

import io
import keyword
import pickle
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from types import CodeType
from typing import Any

import cloudpickle
import numpy as np

from rlreport import pipeline
from rlreport.errors import InputError
from rlreport.study.config.parsing import Place
from rlreport.study.config.study import make_study, read_study
from rlreport.study.methods.builtin import METHODS
from rlreport.study.methods.own import CELLS
from rlreport.study.records import POLICIES
from rlreport.study.results import Results, load
from rlreport.study.training.plan import make_plan
from rlreport.support import validation
from rlreport.support.progress import bar
from rlreport.support.text import numbered

_TAKE_CODE = ("method", "function", "model", "figures", *POLICIES)
"""The keys whose value may be a function."""

# cloudpickle reuses a class that it has loaded before, with whatever an earlier run stored on it.
_LOADER = """\
import cloudpickle

{name} = cloudpickle.cloudpickle._DYNAMIC_CLASS_TRACKER_BY_ID.clear() or cloudpickle.loads({data!r})
"""


def train(
    study: str | PathLike[str] | Mapping[str, Any] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    *,
    folder: str | PathLike[str] = ".",
) -> Results:
    """Train a study, store its results in `data/` as `rlreport train` does, and return them.

    Args:
        study: A dict with the keys of `study.toml`, in which a function or a class may stand
            wherever the file has `"file.py:name"`. Or the folder that has a `study.toml`.
        workers: How many cores to use. By default, all.
        scheduler: The address of a Dask cluster to train on.
        folder: The study's folder, from which its paths start and in which `data/` is written.

    Examples:
        >>> import tempfile
        >>> import rlreport
        >>> study = {
        ...     "envs": {"lake": {"id": "FrozenLake-v1"}},
        ...     "experiments": [{"env": "lake", "method": "solve", "gamma": [0.9, 0.99]}],
        ... }
        >>> rlreport.train(study, folder=tempfile.mkdtemp()).runs["gamma"].tolist()
        [0.9, 0.99]
    """
    if workers is not None:
        workers = validation.count("workers", workers)
    if not isinstance(study, Mapping):
        root = Path(study or folder)
        checked = read_study(root)
    elif (file := (root := Path(folder)) / "study.toml").exists():
        raise InputError(
            f"{root.resolve()} has a study.toml, whose results this study would replace; "
            'give it a folder of its own, as in train(study, folder="trial")'
        )
    else:
        root.mkdir(parents=True, exist_ok=True)
    with pipeline.locked(root):
        if isinstance(study, Mapping):
            checked = make_study(_Converter(root).convert(study), Place(file, ""))
        plan = make_plan(checked)
        with bar("Training") as progress:
            pipeline.train(plan, workers, scheduler, progress)
        return load(root)


class _Converter:
    """Turns Python values into those that TOML would give, saving functions on the way."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._saved: dict[str, Any] = {}

    def convert(self, value: Any, key: str = "the study") -> Any:
        """The value of `key` with only dicts, lists, text and numbers in it."""
        if isinstance(value, Mapping):
            if odd := [name for name in value if not isinstance(name, str)]:
                raise InputError(f"the keys in {key} must be text, not {odd[0]!r}")
            return {name: self.convert(item, name) for name, item in value.items()}
        if isinstance(value, np.ndarray | np.generic):
            return self.convert(value.tolist(), key)
        if isinstance(value, list | tuple | range):
            return [self.convert(item, key) for item in value]
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, PathLike):
            return str(Path(value))
        if callable(value) and key.strip().casefold() in _TAKE_CODE:
            return self._reference(value)
        raise InputError(
            f"{key} cannot be a {type(value).__name__}. A study holds numbers, text, lists and "
            f"dicts; and as its {', '.join(_TAKE_CODE)}, a function or a class, without calling it"
        )

    def _reference(self, code: Any) -> str:
        """The name of a method of ours, or else `file.py:name` for a saved copy."""
        if str(getattr(code, "__module__", "")).startswith("rlreport."):
            for name, method in METHODS.items():
                if method.function is code:
                    return name
        name = getattr(getattr(code, "func", code), "__name__", "")
        if not name.isidentifier() or keyword.iskeyword(name):
            name = "function"
        if name in METHODS:
            name = f"own_{name}"
        name = next(n for n in numbered(name, "_") if self._saved.get(n.lower(), code) is code)
        self._saved[name.lower()] = code

        data = io.BytesIO()
        try:
            _CellPickler(data, self._folder.resolve() / "a cell").dump(code)
        except (pickle.PicklingError, TypeError) as error:
            raise InputError(
                f"{name} uses a variable that cannot be sent to another process ({error}); "
                f"make that value inside {name}"
            ) from None
        path = self._folder / CELLS / f"{name}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(_LOADER.format(name=name, data=data.getvalue()), encoding="utf-8")
        return f"{CELLS}/{name}.py:{name}"


class _CellPickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Saves a function with the variables that it uses, as they are now."""

    def __init__(self, file: io.BytesIO, cell: Path) -> None:
        super().__init__(file)
        self._cell = str(cell)

    def reducer_override(self, value: Any) -> Any:
        # Errors need a file's name, which cloudpickle may drop. A kernel's own name for a cell
        # will not do: it changes at each restart, and that would retrain everything.
        if isinstance(value, CodeType):
            build, fields = self.dispatch_table[CodeType](value)
            file = value.co_filename if Path(value.co_filename).is_file() else self._cell
            names = (value.co_filename, "<dynamic-code>")
            return build, tuple(file if field in names else field for field in fields)
        # As in a file, a generator that was made with no seed gets the seed of each run.
        if isinstance(value, np.random.Generator):
            entropy = getattr(value.bit_generator.seed_seq, "entropy", None)
            if isinstance(entropy, int) and entropy >= 2**64:
                return np.random.default_rng, ()
        return super().reducer_override(value)
