"""A hash of a figure's table and chart, which changes whenever its picture could."""

import hashlib
import io
import uuid
from types import CodeType, ModuleType
from typing import Any

import cloudpickle
import pandas as pd

from rlreport.study.results import Results
from rlreport.support.files import Output
from rlreport.usercode.inputs import is_users


def fingerprint(*parts: object) -> str:
    """A function counts with its code and all that it refers to, but not its place in its file.

    What cannot be pickled gets a hash that never recurs, so it is drawn every time.
    """
    file = io.BytesIO()
    try:
        _Essentials(file).dump(parts)
    except Exception:
        return uuid.uuid4().hex
    return hashlib.sha256(file.getbuffer()).hexdigest()


class _Essentials(cloudpickle.Pickler):  # type: ignore[misc]
    """Pickles only what decides a picture. The pickle is hashed, and never loaded."""

    def reducer_override(self, item: Any) -> Any:
        if isinstance(item, CodeType):
            names = item.co_names, item.co_varnames, item.co_freevars, item.co_argcount
            return tuple, ([item.co_code, item.co_exceptiontable, item.co_consts, names],)
        if isinstance(item, ModuleType) and is_users(getattr(item, "__file__", None) or ""):
            return dict, (), {n: value for n, value in vars(item).items() if n[:2] != "__"}
        if isinstance(item, Results):
            return tuple, (Output(item.folder, "data", "train").signature(),)
        if isinstance(item, pd.DataFrame):
            rows = pd.util.hash_pandas_object(item, categorize=False).to_numpy()
            kinds = [getattr(kind, "categories", str(kind)) for kind in item.dtypes]
            return tuple, ([item.columns, item.index.names, kinds, rows],)
        return super().reducer_override(item)
