"""The keys of an `[envs]` table, and the tasks that its axes stand for.

To add a key, give `Environment` a field, and use it in `sources.py`.
"""

# ruff: noqa: RUF009
import re
import warnings
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import Any, Literal, Protocol

from rlreport.errors import InputError
from rlreport.study import values
from rlreport.study.records import PUBLISHED_TASKS
from rlreport.study.values import Check, each, flag, one_of, path, text, zero_or_more
from rlreport.support import validation
from rlreport.support.validation import count
from rlreport.usercode.isolation import TIMEOUT

SOURCES = ("id", "task", "map", "map_file", "size", "arrays", "table", "function")
"""The keys that say where an environment comes from. A table has exactly one."""

_GYMNASIUM = ("id", "function")
_LAKES = ("map", "map_file", "size")
_SAMPLED = ('model = "sampled"',)
_ONE_GRID = ". A list is an axis; write [[3, 3, 6, 6]] for one grid with a number for each quantity"
_PLAIN_WORDS = re.compile(r"(?!(inf|nan|None)$)([^\W\d]|\d+x\d)[\w ./-]*")


@dataclass(frozen=True)
class Key:
    """How one key is read.

    Attributes:
        check: Returns the clean value, or raises an error that names the key.
        goes_with: The key is allowed only beside one of these.
        is_axis: Whether it may be a list, which makes a task for each value.
        shapes_task: False if the model or the environment is the same whatever its value.
        advice: What to add to the message of an error.
    """

    check: Check
    goes_with: tuple[str, ...] = SOURCES
    is_axis: bool = False
    shapes_task: bool = True
    advice: str = ""

    def read(self, name: str, value: Any) -> list[Any]:
        """The clean values that were written. Only an axis can have more than one."""
        try:
            return each(self.check)(name, value) if self.is_axis else [self.check(name, value)]
        except InputError as error:
            raise InputError(f"{error}{self.advice}") from None


def _key(check: Check, default: Any = None, **rules: Any) -> Any:
    return field(default_factory=lambda: default, metadata={"key": Key(check, **rules)})


_axis = partial(_key, is_axis=True)


def _one_or_list(check: Check) -> Check:
    return lambda name, value: (
        [check(name, item) for item in value] if isinstance(value, list) else check(name, value)
    )


def _rewards(name: str, value: Any) -> tuple[float, ...]:
    if not isinstance(value, list) or len(value) != 3:
        raise InputError(f"{name} must be three numbers, [goal, hole, step], not {value!r}")
    return tuple(validation.finite(name, item) for item in value)


def _map_seed(name: str, value: Any) -> int | str:
    return (one_of("run") if isinstance(value, str) else zero_or_more)(name, value)


def _state(name: str, value: Any) -> int | str:
    return text(name, value) if isinstance(value, str) else count(name, value, least=-(2**53))


def _model(name: str, value: Any) -> str:
    written = path(name, value)
    return written if ":" in written else one_of("approximate", "sampled")(name, written)


@dataclass(frozen=True)
class Environment:
    """One value for each key of an `[envs]` table. The manual says what each means."""

    id: str = _key(text, "")
    task: str = _key(text, "")
    function: str = _key(path, "")
    options: dict[str, Any] = _key(values.table, {}, goes_with=("id", "task", "function"))

    map: Any = _key(values.typed(list | str, "a list of rows, or one text with a row on each line"))
    map_file: str = _key(path, "")
    size: int = _axis(partial(count, least=2), 0, goes_with=("size",))
    map_seed: int | Literal["run"] = _axis(_map_seed, 0, goes_with=("size",))
    frozen: float = _axis(validation.step_size, 0.8, goes_with=("size",))
    slippery: bool = _axis(flag, False, goes_with=_LAKES)
    holes: str = _axis(one_of("end", "restart"), "end", goes_with=_LAKES)
    rewards: tuple[float, float, float] = _key(_rewards, (100.0, -10.0, -1.0), goes_with=_LAKES)

    arrays: str = _key(path, "")
    axes: str = _key(one_of("ass", "sas", "ssa"), "ass", goes_with=("arrays",))
    terminal_reward: str | None = _key(one_of("paid", "ignored"), goes_with=("arrays",))
    table: str = _key(path, "")
    goal: Any = _key(_one_or_list(_state), goes_with=("table",))
    terminal: Any = _key(_one_or_list(_state), goes_with=("table",))

    max_steps: int | Literal["own"] | None = _axis(values.or_none("none", count), "own")
    endless: bool = _axis(flag, False)
    start: int | str | None = _axis(_state)

    reset_options: dict[str, Any] | None = _key(values.table, goes_with=_GYMNASIUM)
    action_mask: bool | None = _axis(flag, goes_with=_GYMNASIUM)
    model: str = _key(_model, "", goes_with=_GYMNASIUM)
    model_steps: int = _axis(count, 200_000, goes_with=_SAMPLED)
    model_seed: int = _axis(zero_or_more, 0, goes_with=_SAMPLED)
    bins: int | list[int] | None = _axis(_one_or_list(count), goes_with=("id",), advice=_ONE_GRID)
    low: float | list[float] | None = _key(_one_or_list(validation.finite), goes_with=("bins",))
    high: float | list[float] | None = _key(_one_or_list(validation.finite), goes_with=("bins",))

    title: str = _key(text, "", shapes_task=False)
    published: str = _key(one_of(*PUBLISHED_TASKS), "", shapes_task=False)
    timeout: float = _key(validation.positive, TIMEOUT, shapes_task=False)
    evaluation_episodes: int = _key(count, 30, shapes_task=False)

    def given(self, *keys: str) -> dict[str, Any]:
        """Those of these keys that do not have their default, with their values."""
        return {key: value for key in keys if (value := getattr(self, key)) != _DEFAULTS[key]}

    def essentials(self) -> "Environment":
        """A copy with only the keys that shape the task, so that a new title retrains nothing."""
        return Environment(**self.given(*(name for name, key in KEYS.items() if key.shapes_task)))


KEYS: dict[str, Key] = {entry.name: entry.metadata["key"] for entry in fields(Environment)}
_DEFAULTS = vars(Environment())


@dataclass(frozen=True)
class Variant:
    """One task of an `[envs]` table, before it is built.

    Attributes:
        table: The table that it comes from.
        swept: The keys and options that set it apart from the table's other tasks.
        environment: All its keys.
    """

    table: "EnvTable"
    swept: dict[str, Any]
    environment: Environment

    @property
    def name(self) -> str:
        """Such as `lake (size 16, slippery)`."""
        return self.table.name + self._suffix

    @property
    def title(self) -> str:
        """The name, with the table's title in place of its name."""
        return self.table.title + self._suffix

    @property
    def _suffix(self) -> str:
        words = [_describe(key, value) for key, value in self.swept.items()]
        return f" ({', '.join(words)})" if words else ""


@dataclass(frozen=True)
class EnvTable:
    """A checked `[envs]` table.

    Attributes:
        name: Its name in the study file.
        title: What pages call it.
        written: The values of each key that was given. Only an axis has more than one.
    """

    name: str
    title: str
    written: dict[str, list[Any]]

    @property
    def source(self) -> str:
        """The one of `SOURCES` that it has."""
        return next(key for key in SOURCES if key in self.written)

    def values(self, key: str) -> list[Any]:
        """The values that were written for a key, or else its default alone."""
        return self.written.get(key, [_DEFAULTS[key]])

    def takes(self, key: str) -> bool:
        """Whether a key means anything beside the others."""
        present = {*self.written, f'model = "{self.values("model")[0]}"'}
        return not present.isdisjoint(KEYS[key].goes_with)

    def axes(self, vary: dict[str, Any]) -> dict[str, list[Any]]:
        """The table's own axes and those of an experiment's `vary`, each as `env.NAME`."""
        sweepable = self._sweepable()
        axes = {key: self.values(key) for key in sweepable if len(self.values(key)) > 1}
        for key, value in vary.items():
            if key not in sweepable and self.takes("options"):
                axes[key] = each(values.anything)(key, value)
            else:
                key = validation.choice("option", key, sweepable)
                axes[key] = KEYS[key].read(key, value)
        return {f"env.{key}": choices for key, choices in axes.items()}

    def variant(self, settings: dict[str, Any]) -> Variant:
        """The task that the `env.NAME` settings of a cell choose."""
        chosen = {k.removeprefix("env."): v for k, v in settings.items() if k.startswith("env.")}
        keys = {key: choices[0] for key, choices in self.written.items()}
        keys["endless"] = self.values("endless") == [True]
        options, sweepable, swept = dict(keys.get("options", {})), self._sweepable(), {}
        for key, value in sorted(chosen.items()):
            if key in sweepable:
                own, keys[key] = self.values(key), value
            else:
                own, options[key] = [options[key]] if key in options else [], value
            if key == "endless" and False in own:  # The task as it is needs no label.
                own = [False]
            # To Python `true` equals 1, but not to a study.
            if own != [value] or isinstance(own[0], bool) != isinstance(value, bool):
                swept[key] = value
        return Variant(self, swept, replace(Environment(**keys), options=options))

    def _sweepable(self) -> list[str]:
        return [name for name, key in KEYS.items() if key.is_axis and self.takes(name)]


class Place(Protocol):
    """Where a table lies in the study file."""

    def describe(self, key: str = "") -> str:
        """The file, the line and the table."""

    def blame(self, key: str = "") -> AbstractContextManager[None]:
        """A block whose errors are given that description."""


def read_env_table(name: str, table: Any, place: Place) -> EnvTable:
    """Check an `[envs]` table, as TOML gives it. Nothing is built, and no user's code runs."""
    with place.blame():
        name = text("an environment's name", name)
        if not isinstance(table, dict):
            raise InputError(f"this must be a table of keys, not {table!r}")
    written: dict[str, list[Any]] = {}
    for spelling, value in table.items():
        with place.blame(spelling):
            if (key := validation.choice("key", spelling, KEYS)) in written:
                raise InputError(f"{key} is given twice")
            written[key] = KEYS[key].read(key, value)
    with place.blame():
        if len(sources := [key for key in SOURCES if key in written]) != 1:
            found = f", not {' and '.join(sources)}" if sources else ""
            raise InputError(f"give exactly one of {', '.join(SOURCES)}{found}")
    found_table = EnvTable(name, written.get("title", [name])[0], written)
    for key in written:
        with place.blame(key):
            if not found_table.takes(key):
                hint = "; Gymnasium's go in options = { ... }" if "id" in written else ""
                raise InputError(f"{key} goes only with {' or '.join(KEYS[key].goes_with)}{hint}")
    if "id" in written and "max_steps" in found_table.values("options")[0]:
        written["options"] = [{k: v for k, v in written["options"][0].items() if k != "max_steps"}]
        warnings.warn(
            f"{place.describe('options')}: max_steps has no effect among the options; write it as "
            "a key of its own, or to pass it to the environment, make that in a function",
            stacklevel=1,
        )
    return found_table


def _describe(key: str, value: Any) -> str:
    """A key with its value. Text that could be taken for a value of another type is quoted."""
    if isinstance(value, bool):
        return key if value else f"not {key}"
    if isinstance(value, str) and not _PLAIN_WORDS.fullmatch(value):
        return f'{key} "{value}"'
    return f"{key} {value}"
