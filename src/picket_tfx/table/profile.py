"""What a column's cells are: numbers, times or words. Files, frames and Examples are all read by these rules.

Each rule looks at the distinct cells and at how many rows hold them, so the rows' order cannot matter.
"""

import dataclasses
import logging
import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from picket_tfx.table import cells, frames
from picket_tfx.table.distinct import Coded, Distinct
from picket_tfx.table.spellings import Spelling, matches

_LOGGER = logging.getLogger(__name__)
_TIME_NAME = re.compile(r"(?i)time|date|epoch|(^|_)(ts|at)$")
_EPOCH_SECONDS = (6.3e8, 4.1e9)  # From 1990 to 2100.
_SERIAL_CODE = r"(?i)^([a-z]+[-_:]?)?[0-9a-f-]*\d[0-9a-f-]{3,}$"
_FEW_LEVELS = 10  # Beside this few numbers, a word that recurs is one more level, as in 0, 1, 2 and "3+".
_FEW_WORDS = 5  # Beside more numbers, this few words are marks such as "<0.5", even in many rows.
_STRAY_SHARE, _STRAY_SHARE_AMONG_LEVELS, _LONE_STRAYS = 0.1, 0.02, 2


class Holds(Enum):
    NUMBERS = auto()
    TIMES = auto()
    WORDS = auto()
    CATEGORIES = auto()  # By their type: truth values, or a Categorical of anything but text.


@dataclass(frozen=True)
class Profile:
    """All that `TableSpec` needs to know of a column. Missing cells and stray words are not counted.

    Attributes:
        cells, distinct: how many values there are, and how many different ones.
        serial_codes: how many of the cells are words that look like a serial number or a hash.
        whole, lowest, median, highest: of the numbers.
        adjacent: how many of the distinct numbers are one more than another.
    """

    holds: Holds
    cells: int
    distinct: int
    spelling: Spelling = dataclasses.field(default_factory=Spelling)
    has_lists: bool = False
    serial_codes: int = 0
    whole: bool = False
    lowest: float = 0.0
    median: float = 0.0
    highest: float = 0.0
    adjacent: int = 0


def profile_columns(columns: Iterable[pd.Series]) -> dict[str, Profile]:
    """The profile of each of a frame's columns, by name."""
    profiles: dict[str, Profile] = {}
    texts: dict[str, tuple[Distinct, np.ndarray]] = {}
    lists: dict[str, bool] = {}
    for column in columns:
        name = str(column.name)
        values, lengths = cells.flatten(frames.plain(column))
        lists[name] = lengths is not None
        if (profile := _of_typed(values)) is None:
            coded = Coded.of(values)
            texts[name] = coded.distinct, coded.counts()
        else:
            profiles[name] = profile
    commas = decimal_commas(texts)
    for name, (distinct, counts) in texts.items():
        profiles[name] = profile_text(name, distinct, counts, commas[name], text_is_a_type=True)
    return {name: dataclasses.replace(profiles[name], has_lists=has_lists) for name, has_lists in lists.items()}


def decimal_commas(columns: dict[str, tuple[Distinct, np.ndarray]], by_default: bool = False) -> dict[str, bool]:
    """Whether each column's comma is decimal: as its own numbers imply, or else as the other columns' do."""
    votes = {}
    for name, (distinct, counts) in columns.items():
        comma, point = (counts[matches(distinct.texts, Spelling(each).number_pattern)].sum() for each in (True, False))
        votes[name] = int(np.sign(comma - point)) if max(comma, point) > counts[~distinct.is_blank].sum() / 4 else 0
    usual = sum(votes.values()) or (1 if by_default else -1)
    return {name: (vote or usual) > 0 for name, vote in votes.items()}


def profile_text(
    name: str, distinct: Distinct, counts: np.ndarray, decimal_comma: bool, text_is_a_type: bool
) -> Profile:
    """The profile of a column that holds text, alone or among numbers and times.

    Args:
        counts: how many rows hold each distinct cell.
        text_is_a_type: whether the source could have held numbers in its place, as a frame can and a CSV file cannot.
            Text that is nothing but whole numbers was then kept as text on purpose, as codes are.
    """
    present = ~distinct.is_gap & (counts > 0)
    filled = ~distinct.is_blank & (counts > 0)
    spelling = Spelling(decimal_comma)
    numbers = distinct.numbers(spelling)
    is_number = ~np.isnan(numbers) & present
    on_purpose = text_is_a_type and matches(distinct.texts, r"^-?\d+$")[filled].all()
    if _mostly(is_number, present, counts) and not on_purpose and not _are_codes(name, distinct, numbers, counts):
        exact = exact_integers(distinct, numbers)
        values = numbers[is_number] if exact is None else exact[is_number]
        return dataclasses.replace(_of_numbers(values, counts[is_number]), spelling=spelling)

    month_first = distinct.seconds(spelling)
    day_first, reversible = month_first, matches(distinct.texts, r"^\d\d?[-/.]\d\d?[-/.]\d\d") & present
    if reversible.any():
        day_first = distinct.seconds(Spelling(day_first=True))
    lead = int(counts[~np.isnan(day_first)].sum() - counts[~np.isnan(month_first)].sum())
    # Dates with dots put the day first wherever they are used.
    dotted = reversible.any() and matches(distinct.texts, r"^\d+\.")[reversible].all()
    spelling = Spelling(decimal_comma, day_first=bool(lead > 0 or (lead == 0 and dotted)))
    seconds = day_first if spelling.day_first else month_first
    if _mostly(is_time := ~np.isnan(seconds) & present, present, counts):
        if lead or dotted or np.array_equal(day_first, month_first, equal_nan=True):
            return Profile(Holds.TIMES, int(counts[is_time].sum()), len(np.unique(seconds[is_time])), spelling)
        _LOGGER.warning("%r is read as text: nothing tells its days from its months. Write dates as YYYY-MM-DD", name)
    serial = counts[matches(distinct.texts, _SERIAL_CODE)].sum()
    return Profile(Holds.WORDS, int(counts[filled].sum()), int(filled.sum()), spelling, serial_codes=int(serial))


def exact_integers(distinct: Distinct, numbers: np.ndarray) -> np.ndarray | None:
    """`numbers` as objects, with the integers that a float would round as they are; None if there is no such."""
    large = np.flatnonzero(np.isfinite(numbers) & (np.abs(numbers) >= cells.LEAST_INEXACT))
    spelled = large[matches(distinct.texts.take(large), r"^-?\d+$")]
    typed = large[distinct.is_typed[large]]
    if not len(spelled) + len(typed):
        return None
    exact = numbers.astype(object)
    exact[spelled], exact[typed] = list(map(int, distinct.texts.take(spelled).to_pylist())), distinct.typed[typed]
    return exact


def is_epoch(name: str, median: float) -> bool:
    """Whether a column counts seconds, or thousandths of them and so on, since 1970."""
    return bool(_TIME_NAME.search(name)) and _EPOCH_SECONDS[0] < median / ticks_per_second(median) < _EPOCH_SECONDS[1]


def ticks_per_second(count: float) -> int:
    """The unit of a `count` since 1970: whatever it is, the seconds have nine to eleven digits."""
    return 1000 ** int(np.clip((np.log10(abs(count) + 1) - 8) // 3, 0, 3))


def _of_typed(column: pd.Series) -> Profile | None:
    """The profile of a column whose type says what it holds."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        present = column[~cells.is_missing(column)]
        holds = Holds.WORDS if pd.api.types.infer_dtype(column.cat.categories) == "string" else Holds.CATEGORIES
        return Profile(holds, len(present), present.nunique())
    if pd.api.types.infer_dtype(column) == "boolean":
        return Profile(Holds.CATEGORIES, int(column.count()), column.nunique())
    if column.dtype.kind == "M":
        return Profile(Holds.TIMES, int(column.count()), column.nunique())
    if column.dtype.kind in "iufm":
        values = column.dt.total_seconds() if column.dtype.kind == "m" else column
        return _of_numbers(*np.unique(values.dropna().to_numpy(), return_counts=True))
    return None


def _of_numbers(values: np.ndarray, counts: np.ndarray) -> Profile:
    finite = np.isfinite(values.astype(float))
    distinct, places = np.unique(values[finite], return_inverse=True)
    if not len(distinct):
        return Profile(Holds.NUMBERS, int(counts.sum()), len(values))
    below = np.cumsum(np.bincount(places, counts[finite]))
    return Profile(
        Holds.NUMBERS,
        int(counts.sum()),
        len(distinct),
        whole=bool((distinct % 1 == 0).all()),
        lowest=float(distinct[0]),
        median=float(distinct[np.searchsorted(below, below[-1] / 2)]),
        highest=float(distinct[-1]),
        adjacent=int((np.diff(distinct) == 1).sum()),
    )


def _mostly(parsed: np.ndarray, present: np.ndarray, counts: np.ndarray) -> bool:
    """Whether the cells that did not parse are strays among those that did, and not categories like them."""
    stray = present & ~parsed
    share = counts[stray].sum() / max(1, counts[present].sum())
    if not parsed.any() or share >= 0.5:
        return False
    if parsed.sum() <= _FEW_LEVELS:
        return bool(counts[stray].sum() <= _LONE_STRAYS or share <= _STRAY_SHARE_AMONG_LEVELS)
    return bool(share <= _STRAY_SHARE or stray.sum() <= _FEW_WORDS)


def _are_codes(name: str, distinct: Distinct, numbers: np.ndarray, counts: np.ndarray) -> bool:
    """Whether digits name things, so that reading them as numbers would lose what tells them apart."""
    counts = counts * ~np.isnan(numbers)

    def share(pattern: str, among: np.ndarray | bool = True) -> float:
        return counts[matches(distinct.texts, pattern) & among].sum() / counts.sum()

    too_long_for_a_float = share(r"^\d{16,}$") > 0.5 and not is_epoch(name, np.nanmedian(numbers))
    telephones = share(r"^\+\d{7,}$") > 0.5
    widths = pc.binary_length(distinct.texts).to_numpy()
    as_wide_as_a_padded_one = np.isin(widths, widths[matches(distinct.texts, r"^0\d+$")])
    padded = share(r"^0\d+$") > 0.05 or share(r"^\d{3,}$", as_wide_as_a_padded_one) > 0.9
    return too_long_for_a_float or telephones or padded or _are_versions(distinct, numbers, counts)


def _are_versions(distinct: Distinct, numbers: np.ndarray, counts: np.ndarray) -> bool:
    """Whether 3.1 and 3.10 are two values: both are common, few numbers have such a twin, and none is like 3.05."""
    used = counts > 0
    if not matches(distinct.texts, r"^\d+\.(0|[1-9]\d*)$")[used].all():
        return False
    spellings = pd.Series(counts[used]).groupby(numbers[used]).agg(["size", "min", "max"])
    twins = (spellings["size"] > 1) & (spellings["min"] >= 0.1 * spellings["max"])
    return bool(0 < twins.sum() <= (len(spellings) + 1) // 2)
