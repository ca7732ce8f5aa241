"""Read a model from a file: arrays in an `.npz`, or a CSV with a row for each outcome."""

import csv
import re
import unicodedata
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from rlreport.errors import InputError
from rlreport.mdp import MDP
from rlreport.support import validation
from rlreport.support.files import read_text

MAX_ARRAY_BYTES = 2_000_000_000
MAX_TABLE_BYTES = 200_000_000

_HEADINGS = {
    "state": "state|from|fromstate|statefrom|startstate|currentstate|s",
    "action": "action|a",
    "next state": "nextstate|to|tostate|stateto|endstate|newstate|next|s'|s2|snext|nexts|sprime",
    "probability": "probability|prob|p",
    "reward": "reward|r",
    "ended": "ended|done|terminated|terminal",
}
"""What each column may be called, in small letters and with no spaces. The last is optional."""

_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False, "": False}
_WHOLE = re.compile(r"[-+]?\d+(\.0*)?")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[,.]\d{3}")


def read_arrays(path: Path, terminal_reward: str | None, axes: str) -> MDP:
    """The model of the arrays that `numpy.savez` saved, as `MDP.from_arrays` takes them."""
    if path.suffix.lower() in (".csv", ".tsv"):
        raise InputError(f'for a row for each outcome, write table = "{path}" in place of arrays')
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        validation.at_most("the bytes of its arrays", size, MAX_ARRAY_BYTES)
        with np.load(path) as stored:
            known = ("P", "R", "start", "terminal")
            arrays = {validation.choice("array", name, known): stored[name] for name in stored}
        if missing := {"P", "R"} - arrays.keys():
            raise InputError(f"the array {min(missing)} is missing")
        return MDP.from_arrays(**arrays, terminal_reward=terminal_reward, axes=axes)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path} must hold dense arrays saved by numpy.savez(file, P=P, R=R): {error}"
        ) from None


def read_outcomes(path: Path, goal: Any, terminal: Any) -> MDP:
    """The model of a CSV with a row for each outcome.

    An episode ends where a column says so, and on entering a state in `goal` or in `terminal`.
    """
    if path.is_file():
        validation.at_most(f"the bytes of {path}", path.stat().st_size, MAX_TABLE_BYTES)
    text, goals = read_text(path), _state_names(goal)
    ends = {*goals, *_state_names(terminal)}
    try:
        P: dict[Any, dict[Any, list[Any]]] = {}
        entered: dict[Any, bool] = {}  # Whether an episode can go on in each next state.
        for state, action, after, probability, reward, ended in _rows(text):
            outcome = probability, after, reward, ended or after in ends
            P.setdefault(state, {}).setdefault(action, []).append(outcome)
            entered[after] = entered.get(after, False) or (probability > 0 and not outcome[3])
        if not P:
            raise InputError("it has no rows below its header")
        if unknown := ends - entered.keys():
            raise InputError(
                f"no row leads to {min(unknown, key=str)!r}, which goal or terminal names"
            )
        if stuck := [state for state, goes_on in entered.items() if goes_on and state not in P]:
            raise InputError(
                f"the next state {stuck[0]!r} has no rows. Check how it is spelt; if episodes end "
                f"there, give the environment terminal = {stuck!r:.200}"
            )
        return MDP.from_table(P, goal=goals or None)
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from None


def state_name(text: str) -> int | str:
    """A state or an action as a table names it: a whole number if it is written as one."""
    text = unicodedata.normalize("NFC", text)
    return int(text.partition(".")[0]) if _WHOLE.fullmatch(text) else text


def _state_names(given: Any) -> list[int | str]:
    names = [] if given is None else given if isinstance(given, list) else [given]
    return [state_name(str(name)) for name in names]


def _rows(text: str) -> Iterator[tuple[Any, ...]]:
    """The state, action, next state, probability, reward and end flag of each row."""
    lines = text.splitlines(keepends=True)
    header, separator, columns = _find_header(lines)
    reader = csv.reader(lines[header:], delimiter=separator, skipinitialspace=True)
    headings = [cell.strip() for cell in next(reader)]
    for cells in reader:
        cells = [cell.strip().replace("−", "-") for cell in cells]
        if not any(cells) or cells == headings:
            continue
        row = dict.fromkeys(columns, "") | {k: cells[at] for k, at in columns.items() if cells[at:]}
        try:
            if any(cells[len(headings) :]):
                raise InputError("it has more cells than the header")
            if blank := [name for name, cell in row.items() if not cell and name != "ended"]:
                raise InputError(f"it has no {blank[0]}")
            ended = _FLAGS[validation.choice("value of ended", row.get("ended", ""), _FLAGS)]
            names = (state_name(row[name]) for name in ("state", "action", "next state"))
            numbers = (_number(name, row[name], separator) for name in ("probability", "reward"))
            yield *names, *numbers, ended
        except InputError as error:
            raise InputError(f"line {header + reader.line_num}: {error}") from None


def _find_header(lines: list[str]) -> tuple[int, str, dict[str, int]]:
    """The number of the header's line from 0, its separator, and the place of each column."""
    most: dict[str, int] = {}
    for number, line in enumerate(lines[:20]):
        for separator in ",;\t":
            columns: dict[str, int] = {}
            for at, cell in enumerate(next(csv.reader([line], delimiter=separator), [])):
                word = re.sub(r"[^\w']|_", "", cell.casefold()).removeprefix("id")
                for name in (name for name in _HEADINGS if word in _HEADINGS[name].split("|")):
                    if columns.setdefault(name, at) != at:
                        raise InputError(f"line {number + 1} has two columns for the {name}")
            if columns.keys() | {"ended"} == _HEADINGS.keys():
                return number, separator, columns
            most = max(most, columns, key=len)
    missing = next(name for name in _HEADINGS if name not in most)
    raise InputError(
        f"found no column for the {missing}; the header should be state, action, next state, "
        "probability, reward, and perhaps ended"
    )


def _number(name: str, text: str, separator: str) -> float:
    """A number such as 0.25, 1/4, 25% or 0,25."""
    is_ambiguous = _GROUPED.fullmatch(text) and ("," in text or separator == ";")
    if is_ambiguous and name == "reward":
        raise InputError(f"the reward {text} may be thousands or a decimal; write it another way")
    top, slash, bottom = text.removesuffix("%").replace(",", ".").partition("/")
    try:
        number = float(top) / (float(bottom) if slash else 1)
    except (ValueError, ZeroDivisionError):
        raise InputError(f"the {name} must be a number, not {text!r}") from None
    return number / 100 if text.endswith("%") else number
