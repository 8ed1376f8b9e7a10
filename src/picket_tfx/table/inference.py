"""Which columns the model reads, and as what kind."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
import pandas as pd

from picket_tfx.core import limits
from picket_tfx.core.errors import InputError
from picket_tfx.core.text import listed
from picket_tfx.table import cells

Kind = Literal["numeric", "categorical", "text", "timestamp"]
KINDS: tuple[Kind, ...] = get_args(Kind)

ISO_TIME = r"(\d{4})-(\d\d)-(\d\d)(?:[T ](\d\d):(\d\d)(?::(\d\d(?:\.\d+)?))? ?(?:Z|([+-]\d\d):?(\d\d)?)?)?"
_MOST_CATEGORIES = 64  # A string column with more values than this is read by its subwords too.
_CLEAR_MAJORITY = 0.7
_ID_NAME = re.compile(r"(^|[^a-zA-Z])(?i:id|uuid|guid|key|index|row)$|[a-z]I[dD]$")
_TIME_NAME = re.compile(r"(?i)time|date|epoch|(^|_)(ts|at)$")


@dataclass(frozen=True)
class Columns:
    """The kind of each modelled column, and why each other column was left out."""

    kinds: dict[str, Kind]
    left_out: dict[str, str]


def check_kinds(kinds: Mapping[str, str]) -> None:
    for name, kind in kinds.items():
        if kind not in KINDS:
            raise InputError(f"Column {name!r} is given the kind {kind!r}; choose from {', '.join(KINDS)}.")


def choose_columns(
    frame: pd.DataFrame, kinds: Mapping[str, Kind] | None = None, exclude: Collection[str] = ()
) -> Columns:
    """Give each column of `frame` a kind: the one named in `kinds`, or else the one that its values suggest."""
    kinds = kinds or {}
    check_kinds(kinds)
    if unknown := [name for name in (*kinds, *exclude) if name not in frame.columns]:
        raise InputError(f"There is no column {unknown[0]!r}; the columns are {listed(frame.columns)}.")
    if frame.shape[1] > limits.MAX_COLUMNS:
        raise InputError(f"The table has {frame.shape[1]:,} columns; the limit is {limits.MAX_COLUMNS:,}.")
    chosen: dict[str, Kind] = {}
    left_out = {}
    for name, column in frame.items():
        if name in exclude:
            left_out[name] = "excluded"
            continue
        values, lengths = cells.flatten(column)
        values = values[~cells.is_missing(values)]
        if values.empty:
            left_out[name] = "it is empty"
        elif name in kinds:
            chosen[name] = kinds[name]
        elif (kind := _kind_of(name, values)) != "timestamp" and lengths is None and _is_identifier(name, values):
            left_out[name] = "it is an identifier"
        else:
            chosen[name] = "text" if kind == "categorical" and lengths is not None else kind
    if not chosen:
        why = listed(f"{name} ({reason})" for name, reason in left_out.items())
        raise InputError(f"The table has no usable column{': left out are ' + why if left_out else ''}.")
    return Columns(chosen, left_out)


def _kind_of(name: str, values: pd.Series) -> Kind:
    if pd.api.types.is_bool_dtype(values) or isinstance(values.dtype, pd.CategoricalDtype):
        return "categorical"
    if pd.api.types.is_datetime64_any_dtype(values):
        return "timestamp"
    if pd.api.types.is_numeric_dtype(values) or pd.api.types.is_timedelta64_dtype(values):
        return "timestamp" if _is_epoch(name, values) else "numeric"
    head = values.iloc[:: max(1, len(values) // 1000)]
    if head.map(cells.is_number).mean() > 0.5:
        return "numeric"
    words = head.map(cells.as_text)
    if words.str.fullmatch(ISO_TIME).mean() > _CLEAR_MAJORITY:
        return "timestamp"
    return "text" if values.nunique() > _MOST_CATEGORIES else "categorical"


def _is_epoch(name: str, values: pd.Series) -> bool:
    """Whether these are seconds, or a thousandth of them and so on, since 1970: from 1990 to 2100."""
    if not _TIME_NAME.search(name) or not pd.api.types.is_numeric_dtype(values):
        return False
    return any(6.3e8 < float(values.median()) / 1000**power < 4.1e9 for power in range(4))


def _is_identifier(name: str, values: pd.Series) -> bool:
    """Whether nearly every row has its own value, and that value is a counter or a code."""
    if values.nunique() < max(0.95 * len(values), limits.MIN_ROWS):
        return False
    if _ID_NAME.search(name):
        return True
    if pd.api.types.is_integer_dtype(values):
        steps = np.diff(values.to_numpy(float))
        return bool(np.mean(steps == 1) > _CLEAR_MAJORITY)
    if values.dtype != object and not pd.api.types.is_string_dtype(values):
        return False
    codes = [value for value in values.iloc[:1000] if isinstance(value, str)]
    hashes = sum(re.fullmatch(r"(?i)([a-z]+[-_:]?)?[0-9a-f-]*\d[0-9a-f-]{3,}", code) is not None for code in codes)
    return hashes > 0.95 * min(len(values), 1000) and not re.search(r"(?i)phone|fax", name)
