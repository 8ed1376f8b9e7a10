"""What a column's cells are: numbers, times or words. Files, frames and Examples are all read by these rules.

Each rule looks at the distinct cells and at how many rows hold them, so the rows' order cannot matter.
"""

import dataclasses
import logging
import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Self

import numpy as np
import pandas as pd

from picket_tfx.table import cells, frames
from picket_tfx.table.codes import are_codes
from picket_tfx.table.distinct import Coded, Distinct
from picket_tfx.table.spellings import INTEGER, Spelling, matches

_LOGGER = logging.getLogger(__name__)
_TIME_NAME = re.compile(r"(?i)time|date|epoch|(^|_)(ts|at)$")
_EPOCH_SECONDS = (6.3e8, 4.1e9)  # From 1990 to 2100.
_SERIAL_CODE = r"(?i)^([a-z]+[-_:]?)?[0-9a-f-]*\d[0-9a-f-]{3,}$"
_DAY_OR_MONTH_FIRST = r"^\d\d?[-/.]\d\d?[-/.]\d\d"
_FEW_LEVELS = 10  # Beside this few numbers, a word that recurs is one more level, as in 0, 1, 2 and "3+".
_FEW_WORDS = 5  # Beside more numbers, this few words are marks such as "<0.5", even in many rows.
_STRAY_SHARE, _STRAY_SHARE_AMONG_LEVELS, _LONE_STRAYS = 0.1, 0.02, 2
_HALF = 0.5
_SHARE_THAT_VOTES = 0.25  # A column with fewer numbers than this has no say in what a comma means.
_TOP_OF_RANGE = 0.25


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
        unseen: an estimate of how many more different ones a larger sample would show.
        serial_codes: how many of the cells are words that look like a serial number or a hash.
        whole, lowest, median, highest: of the numbers.
        adjacent: how many of the distinct numbers are one more than another.
        high_share: the share of the numbers that lie in the top quarter of their range.
    """

    holds: Holds
    cells: int
    distinct: int
    unseen: float = 0.0
    spelling: Spelling = dataclasses.field(default_factory=Spelling)
    has_lists: bool = False
    serial_codes: int = 0
    whole: bool = False
    lowest: float = 0.0
    median: float = 0.0
    highest: float = 0.0
    adjacent: int = 0
    high_share: float = 0.0

    @classmethod
    def counted(cls, holds: Holds, counts: np.ndarray) -> Self:
        """From how many rows hold each value.

        With n rows, f1 values seen once and f2 seen twice, `unseen` is (n - 1) / n * f1 (f1 - 1) / (2 (f2 + 1)),
        the bias-corrected Chao1 estimator.
        """
        rows, once, twice = int(counts.sum()), int((counts == 1).sum()), int((counts == 2).sum())
        unseen = (rows - 1) / max(rows, 1) * once * (once - 1) / (2 * (twice + 1))
        return cls(holds, rows, int(np.count_nonzero(counts)), unseen)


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
    votes = {name: _comma_vote(distinct, counts) for name, (distinct, counts) in columns.items()}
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
    if not counts[~distinct.is_gap].any():
        return Profile(Holds.WORDS, cells=0, distinct=0)
    spelling = Spelling(decimal_comma)
    numbers = distinct.numbers(spelling)
    if not _mostly(is_number := ~np.isnan(numbers) & (counts > 0), distinct, counts):
        return _as_times(name, distinct, counts, spelling) or _as_words(distinct, counts, spelling)
    profile = _of_numbers(distinct.exact(numbers)[is_number], counts[is_number])
    on_purpose = text_is_a_type and matches(distinct.texts, INTEGER)[~distinct.is_blank & (counts > 0)].all()
    if on_purpose or (not is_epoch(name, profile.median) and are_codes(distinct, numbers, counts)):
        # The median still gives their unit, should the user say that they are times.
        return dataclasses.replace(_as_words(distinct, counts, spelling), median=profile.median)
    return dataclasses.replace(profile, spelling=spelling)


def is_epoch(name: str, median: float) -> bool:
    """Whether a column counts seconds, or thousandths of them and so on, since 1970."""
    earliest, latest = _EPOCH_SECONDS
    return bool(_TIME_NAME.search(name)) and earliest < median / ticks_per_second(median) < latest


def ticks_per_second(count: float) -> int:
    """The unit of a `count` since 1970: whatever it is, the seconds have nine to eleven digits."""
    return 1000 ** int(np.clip((np.log10(abs(count) + 1) - 8) // 3, 0, 3))


def _comma_vote(distinct: Distinct, counts: np.ndarray) -> int:
    """1 if more cells are numbers with a decimal comma than with a point, -1 if fewer, and 0 if nothing tells."""
    comma, point = (counts[matches(distinct.texts, Spelling(each).number_pattern)].sum() for each in (True, False))
    has_a_say = max(comma, point) > _SHARE_THAT_VOTES * counts[~distinct.is_blank].sum()
    return int(np.sign(comma - point)) if has_a_say else 0


def _as_times(name: str, distinct: Distinct, counts: np.ndarray, spelling: Spelling) -> Profile | None:
    """The day comes first if more cells are dates that way."""
    month_first = day_first = distinct.seconds(spelling)
    if (reversible := matches(distinct.texts, _DAY_OR_MONTH_FIRST) & (counts > 0)).any():
        day_first = distinct.seconds(Spelling(day_first=True))
    lead = int(counts[~np.isnan(day_first)].sum() - counts[~np.isnan(month_first)].sum())
    # Dates with dots put the day first wherever they are used.
    dotted = bool(reversible.any() and matches(distinct.texts.filter(reversible), r"^\d+\.").all())
    spelling = dataclasses.replace(spelling, day_first=lead > 0 or (lead == 0 and dotted))
    seconds = distinct.seconds(spelling)
    is_time = ~np.isnan(seconds) & (counts > 0)
    if not _mostly(is_time, distinct, counts):
        return None
    if not (lead or dotted or np.array_equal(day_first[is_time], month_first[is_time])):
        _LOGGER.warning("%r is read as text: nothing tells its days from its months. Write dates as YYYY-MM-DD", name)
        return None
    _, rows = _merged(seconds[is_time], counts[is_time])
    return dataclasses.replace(Profile.counted(Holds.TIMES, rows), spelling=spelling)


def _as_words(distinct: Distinct, counts: np.ndarray, spelling: Spelling) -> Profile:
    serial_codes = int(counts[matches(distinct.texts, _SERIAL_CODE)].sum())
    profile = Profile.counted(Holds.WORDS, counts[~distinct.is_blank])
    return dataclasses.replace(profile, spelling=spelling, serial_codes=serial_codes)


def _of_typed(column: pd.Series) -> Profile | None:
    """The profile of a column whose type says what it holds."""
    is_categorical = isinstance(column.dtype, pd.CategoricalDtype)
    if is_categorical and pd.api.types.infer_dtype(column.cat.categories) == "string":
        coded = Coded.of(column)
        return _as_words(coded.distinct, coded.counts(), Spelling())
    if is_categorical or pd.api.types.infer_dtype(column) == "boolean":
        return Profile.counted(Holds.CATEGORIES, column.value_counts(sort=False).to_numpy())
    if column.dtype.kind == "M":
        return Profile.counted(Holds.TIMES, column.value_counts(sort=False).to_numpy())
    if column.dtype.kind in "iufm":
        values = column.dt.total_seconds() if column.dtype.kind == "m" else column
        return _of_numbers(*np.unique(values.dropna().to_numpy(), return_counts=True))
    return None


def _of_numbers(values: np.ndarray, counts: np.ndarray) -> Profile:
    finite = np.isfinite(values.astype(float))
    if not finite.any():
        return Profile.counted(Holds.NUMBERS, counts)
    distinct, rows = _merged(values[finite], counts[finite])
    floats, below = distinct.astype(float), np.cumsum(rows)
    lowest, highest = distinct[[0, -1]].tolist()  # Integers stay exact.
    is_high = floats >= _TOP_OF_RANGE * floats[0] + (1 - _TOP_OF_RANGE) * floats[-1]
    return dataclasses.replace(
        Profile.counted(Holds.NUMBERS, rows),
        whole=bool((floats % 1 == 0).all()),
        lowest=lowest,
        median=float(floats[np.searchsorted(below, below[-1] / 2)]),
        highest=highest,
        adjacent=int((np.diff(floats) == 1).sum()),
        high_share=float(rows[is_high].sum() / below[-1]),
    )


def _merged(values: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct values in order, and their counts: 1.5 and 1.50 are one."""
    distinct, places = np.unique(values, return_inverse=True)
    return distinct, np.bincount(places, counts).astype(np.int64)


def _mostly(parsed: np.ndarray, distinct: Distinct, counts: np.ndarray) -> bool:
    """Whether the cells that did not parse are strays among those that did, and not categories like them."""
    present = ~distinct.is_gap & (counts > 0)
    stray = present & ~parsed
    share = counts[stray].sum() / counts[present].sum()
    if share >= _HALF:
        return False
    if parsed.sum() <= _FEW_LEVELS:
        return bool(counts[stray].sum() <= _LONE_STRAYS or share <= _STRAY_SHARE_AMONG_LEVELS)
    return bool(share <= _STRAY_SHARE or stray.sum() <= _FEW_WORDS)
