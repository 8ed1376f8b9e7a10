"""Faults to train detectors on and to measure them by: the paper's noise (section 6.1), and faults as bugs make them.

Each fault takes a frame and the rows to hit, and returns the columns that it changed.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from picket_tfx.core.errors import InputError
from picket_tfx.table.cells import decimals
from picket_tfx.table.spec import Kind

type Changes = dict[str, pd.Series]
type Fault = Callable[[pd.DataFrame, list[str], np.ndarray, np.random.Generator], Changes]

_SLICE_VALUES = 10  # A slice is taken from the column that has nearest to this many values.


class Corrupted(NamedTuple):
    """The corrupted `frame`, and a boolean frame of the cells that really `changed`."""

    frame: pd.DataFrame
    changed: pd.DataFrame


def noise(
    frame: pd.DataFrame,
    numeric: list[str],
    hit: np.ndarray,
    rng: np.random.Generator,
    cell_share: float | np.ndarray = 0.5,
    size: float | np.ndarray = 5.0,
    systematic: bool = False,
) -> Changes:
    """In `cell_share` of a hit row's cells, move a number by `size` deviations and swap a word for another.

    Random noise is Gaussian, and picks any other word. Systematic noise always moves up, and maps a word by a fixed
    function of it and the next column. `cell_share` and `size` may be given per row.
    """
    changes = {}
    for index, (name, column) in enumerate(frame.items()):
        cells = hit & (rng.random(len(frame)) < cell_share) & column.notna().to_numpy()
        if name in numeric:
            values = pd.to_numeric(column, errors="coerce").astype(float)
            known = values[np.isfinite(values)]
            moved = values + size * known.std(ddof=0) * (1.0 if systematic else rng.normal(size=len(frame)))
            changes[name] = _replace(column, cells & np.isfinite(values), moved.round(decimals(known.to_numpy())))
            continue
        codes = _codes(column)
        if (words := codes.max() + 1) > 1:
            step = (
                _codes(frame.iloc[:, (index + 1) % frame.shape[1]])
                if systematic
                else rng.integers(1 << 30, size=len(frame))
            )
            holder = np.unique(codes, return_index=True)[1][-words:]
            changes[name] = _replace(column, cells, column.iloc[holder[(codes + 1 + step % (words - 1)) % words]])
    return changes


def pinned_default(frame: pd.DataFrame, numeric: list[str], hit: np.ndarray, rng: np.random.Generator) -> Changes:
    """One number is -1 on a slice: the same share of rows, taken from neighbouring values of another column."""
    name = _pick(numeric, 1, rng)[0]
    others = [other for other in frame if other != name] or [name]
    key = min(others, key=lambda other: abs(np.log((_codes(frame[other]).max() + 2) / _SLICE_VALUES)))
    codes = _codes(frame[key])
    order = np.lexsort((rng.random(len(frame)), rng.permutation(codes.max() + 2)[codes]))
    on_slice = np.isin(np.arange(len(frame)), order[: hit.sum()])
    return {name: _replace(frame[name], on_slice, pd.Series(-1, index=frame.index))}


def wrong_units(frame: pd.DataFrame, numeric: list[str], hit: np.ndarray, rng: np.random.Generator) -> Changes:
    """One number comes in another unit: feet for metres, seconds for minutes, cents for dollars."""
    name = _pick(numeric, 1, rng)[0]
    scaled = pd.to_numeric(frame[name], errors="coerce") * rng.choice([3.28, 60, 100, 0.001])
    return {name: _replace(frame[name], hit, scaled)}


def swapped_columns(frame: pd.DataFrame, numeric: list[str], hit: np.ndarray, rng: np.random.Generator) -> Changes:
    """Two columns of one type trade places."""
    first, second = _pick(numeric if len(numeric) > 1 else [name for name in frame if name not in numeric], 2, rng)
    return {first: _replace(frame[first], hit, frame[second]), second: _replace(frame[second], hit, frame[first])}


def bad_join(frame: pd.DataFrame, numeric: list[str], hit: np.ndarray, rng: np.random.Generator) -> Changes:
    """A third of the columns come from another row, so every value is legal and no column's distribution moves."""
    partner = rng.permutation(len(frame))
    names = _pick(list(frame), max(1, frame.shape[1] // 3), rng)
    return {name: _replace(frame[name], hit, frame[name].iloc[partner]) for name in names}


def typos(frame: pd.DataFrame, numeric: list[str], hit: np.ndarray, rng: np.random.Generator) -> Changes:
    """One letter of one word in the row is wrong."""

    def mistype(word: object) -> object:
        if not isinstance(word, str) or not word:
            return word
        place = rng.integers(len(word))
        return word[:place] + chr(rng.integers(ord("a"), ord("z") + 1)) + word[place + 1 :]

    names = [name for name in frame if name not in numeric]
    names = _pick(names, max(1, len(names)), rng)
    chosen = rng.integers(len(names), size=len(frame))
    return {
        name: _replace(frame[name], hit & (chosen == index), frame[name].astype(object).map(mistype))
        for index, name in enumerate(names)
    }


FAULTS: dict[str, Fault] = {
    "random": noise,
    "systematic": partial(noise, size=1.0, systematic=True),
    "subtle": partial(noise, cell_share=0.2, size=1.0),
    "pinned_default": pinned_default,
    "wrong_units": wrong_units,
    "swapped_columns": swapped_columns,
    "bad_join": bad_join,
    "typos": typos,
}


def corrupt(frame: pd.DataFrame, kinds: Mapping[str, Kind], fault: str | Fault, share: float, seed: int) -> Corrupted:
    """Apply a fault to the columns in `kinds`, in about `share` of the rows.

    Raises:
        InputError: if the table lacks the columns that the fault needs.
    """
    rng = np.random.default_rng(seed)
    modelled = frame[[name for name in frame if name in kinds]]
    numeric = [name for name in modelled if kinds[name] == Kind.NUMERIC and _is_numeric(frame[name])]
    hit = rng.random(len(frame)) < share
    changes = (FAULTS[fault] if isinstance(fault, str) else fault)(modelled, numeric, hit, rng)
    dirty = pd.DataFrame({name: changes.get(name, column) for name, column in frame.items()})
    changed = {name: _differs(frame[name], changes[name]) if name in changes else False for name in frame}
    return Corrupted(dirty, pd.DataFrame(changed, index=frame.index))


def _is_numeric(column: pd.Series) -> bool:
    return column.dtype.kind != "m" and pd.to_numeric(column.head(1000).map(str), errors="coerce").notna().any()


def _codes(column: pd.Series) -> np.ndarray:
    """A number for each distinct value, -1 where missing. Lists are told apart by their text."""
    return pd.factorize(column.map(str, na_action="ignore") if column.dtype == object else column)[0]


def _differs(before: pd.Series, after: pd.Series) -> np.ndarray:
    codes = _codes(pd.concat([before.astype(after.dtype), after]))
    return codes[: len(before)] != codes[len(before) :]


def _replace(column: pd.Series, cells: np.ndarray, values: pd.Series) -> pd.Series:
    if column.dtype != values.dtype:
        common = float if column.dtype.kind in "iuf" and values.dtype.kind in "iuf" else object
        column, values = column.astype(common), values.astype(common)
    return column.where(~np.asarray(cells), values.set_axis(column.index))


def _pick(names: list[str], count: int, rng: np.random.Generator) -> list[str]:
    if len(names) < count:
        raise InputError(f"This fault needs {count} column(s) of its type; the table has {len(names)}.")
    return [names[index] for index in rng.choice(len(names), count, replace=False)]
