"""Gaps, numbers and times as people spell them.

The rules are RE2 rewrites, which Arrow applies here and TensorFlow applies inside a SavedModel.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# A cell may have any of Unicode's spaces around it, which TensorFlow does not strip.
_SPACE = r"[\p{Z}\s\v\x{1c}-\x{1f}\x{85}]"
_PADDING = f"{_SPACE}*"
# These mean "missing" among numbers and times only: among countries, NA is Namibia.
_GAP_WORDS = r"na|n/a|n\.a\.|#n/a|<na>|nan|nat|null|none|missing|empty|\\N|\?|-+|\.|\x{2013}|\x{2014}"
GAP = f"(?i)^{_PADDING}(|{_GAP_WORDS}){_PADDING}$"
INTEGER = r"^-?\d+$"
# Its exponent stops short of what would overflow a float.
PLAIN_NUMBER = r"^-?(\d{1,40}(\.\d{0,40})?|\.\d{1,40})([eE](-\d{1,3}|\+?([01]?\d?\d|2[0-5]\d)))?$"
# Year, month, day, hour, minute, second, 1 after noon on a twelve-hour clock, and the zone's hours and minutes.
TIME_FIELDS = 9
PLAIN_TIME = r"^\d{4} \d\d? \d\d?( -?[\d.]+){6};$"
EPOCH_AS_PLAIN_TIME = "1970 1 1 0 0 0 0 0 0;"
SECONDS_A_DAY = 86_400
LAST_SECOND = 253_402_300_799  # Of the year 9999, where Python's dates end.

_SPACES = " \u00a0\u202f"
_GROUPING = f"{_SPACES}'\u2019"
_CURRENCY = "$€£¥₹"
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MAY_BE_A_TIME = r"^(\d{1,4}[-/. ]\w+[-/. ]\d|[A-Za-z]{3,9} \d|[-+]?(?i:infinity)$)"
# Times that Arrow's own parser reads, many times faster than the rewrites do. It fails on a day that does not exist.
_ISO_DAY = r"[1-9]\d{3}-((0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)"
_ISO_CLOCK = r"[T ]([01]\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d{1,6})?)?"
_ISO_TIMES = {
    f"^{_ISO_DAY}({_ISO_CLOCK})?$": pa.timestamp("us"),
    f"^{_ISO_DAY}{_ISO_CLOCK}(Z|[-+](0\\d|1[0-4])(:[0-5]\\d)?)$": pa.timestamp("us", "UTC"),
}
_MICROSECONDS = 1_000_000
_DAYS_BEFORE_1970 = 719_469  # From 1 March of the year 0, which is day 1.


class Rewrite(NamedTuple):
    pattern: str
    replacement: str


_TRIM = Rewrite(f"^{_SPACE}+|{_SPACE}+$", "")


@dataclass(frozen=True)
class Spelling:
    """What settles a column's ambiguous text: whether 1,234 is about one, and whether 01/02/2024 is in February."""

    decimal_comma: bool = False
    day_first: bool = False

    @property
    def number_pattern(self) -> str:
        """Thousands may be grouped. There may be a sign of currency or percent, and a minus as accountants write it."""
        point, group = (",", ".") if self.decimal_comma else (r"\.", ",")
        in_thousands = rf"[1-9]\d{{0,2}}([{group}{_GROUPING}]\d{{3}})+"
        in_lakhs = r"[1-9]\d?(,\d\d)+,\d{3}"
        body = rf"((\d+|{in_thousands}|{in_lakhs})({point}\d*)?|{point}\d+)([eE][-+]?\d+)?"
        amount = rf"([{_CURRENCY}][{_SPACES}]?-?)?{body}([{_SPACES}]?[%{_CURRENCY}])?"
        return f"^{_PADDING}([-+\u2212]?{amount}|{amount}-|\\({amount}\\)){_PADDING}$"

    @property
    def number_rewrites(self) -> list[Rewrite]:
        """From a text that fits `number_pattern` to a PLAIN_NUMBER."""
        group = "." if self.decimal_comma else ","
        return [
            _TRIM,
            Rewrite("^[(\u2212]|^(.*)-$", r"-\1"),
            Rewrite(f"^\\+|[{group}{_GROUPING}{_CURRENCY}%)]", ""),
            Rewrite(",", "."),
        ]

    @property
    def time_rewrites(self) -> list[Rewrite]:
        """From a date, with or without a time and a zone, to a PLAIN_TIME. An open end is the last day of 9999."""
        end = r"($|[T, ])"
        before_short_year = r"^(\d\d?/\d\d?/|\d\d\.\d\d\.|\d\d?[- ]#\d+[- ])"
        clock = r"(?:T|,? )([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?"
        half_day = rf"[{_SPACES}]?(?:[Aa][Mm]|([Pp])[Mm])?"
        zone = r" ?(?:Z|UTC|GMT|(?:\+|(-))(\d\d):?(\d\d)?)?"
        return [
            _TRIM,
            Rewrite(r"(?i)^\+?infinity$", "9999-12-31"),
            Rewrite(r"(?i)^-infinity$", "0001-01-01"),
            *(Rewrite(rf"(?i)\b{name}[a-z]*", f"#{number}") for number, name in enumerate(_MONTHS, start=1)),
            # Two digits are a year from 1969 to 2068, as POSIX has it.
            Rewrite(rf"{before_short_year}([0-5]\d|6[0-8]){end}", r"\120\2\3"),
            Rewrite(rf"{before_short_year}(\d\d){end}", r"\119\2\3"),
            Rewrite(r"^(\d{4})[-/.](\d\d?)[-/.](\d\d?)", r"\1 \2 \3|"),
            Rewrite(r"^(\d\d?)[- ]#(\d+)[- ](\d{4})", r"\3 \2 \1|"),
            Rewrite(r"^#(\d+) (\d\d?),? (\d{4})", r"\3 \1 \2|"),
            Rewrite(r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4})", r"\3 \2 \1|" if self.day_first else r"\3 \1 \2|"),
            Rewrite(rf"\|(T|,? )12(:[\d:.]+[{_SPACES}]?[Aa][Mm])", r"|\10\2"),
            Rewrite(rf"\|(?:{clock}{half_day}{zone})?$", r" 0\1 0\2 0\3 0\4 \50\6 \50\7;"),
            Rewrite("0[Pp] ", "1 "),
        ]

    def numbers(self, texts: pa.Array) -> np.ndarray:
        """The number that each text spells, or NaN."""
        values = np.full(len(texts), np.nan)
        plain = matches(texts, r"^-?\d{1,40}$" if self.decimal_comma else PLAIN_NUMBER)
        values[plain] = texts.filter(plain).cast(pa.float64()).to_numpy()
        dressed = np.flatnonzero(~plain)
        dressed = dressed[matches(texts.take(dressed), self.number_pattern)]
        bare = _rewritten(texts.take(dressed), self.number_rewrites)
        sound = matches(bare, PLAIN_NUMBER)
        values[dressed[sound]] = bare.filter(sound).cast(pa.float64()).to_numpy()
        return values

    def seconds(self, texts: pa.Array) -> np.ndarray:
        """The time that each text spells, in seconds since 1970 in UTC, or NaN."""
        values = np.full(len(texts), np.nan)
        dated = np.flatnonzero(matches(texts, _MAY_BE_A_TIME))
        for pattern, kind in _ISO_TIMES.items() if len(dated) else ():
            iso = matches(texts.take(dated), pattern)
            values[dated[iso]] = texts.take(dated[iso]).cast(kind).cast(pa.int64()).to_numpy() / _MICROSECONDS
            dated = dated[~iso]
        bare = _rewritten(texts.take(dated), self.time_rewrites)
        sound = matches(bare, PLAIN_TIME)
        fields = pc.split_pattern(pc.utf8_rtrim(bare.filter(sound), ";"), " ").flatten().cast(pa.float64())
        seconds, exists = epoch_seconds(*fields.to_numpy().reshape(-1, TIME_FIELDS).T)
        values[dated[sound]] = np.where(exists, seconds, np.nan)
        return values


def epoch_seconds[Array: np.ndarray](
    year: Array, month: Array, day: Array, hour: Array, minute: Array, second: Array, pm: Array, *zone: Array
) -> tuple[np.ndarray, np.ndarray]:
    """Seconds since 1970 of a PLAIN_TIME's fields, and whether that day exists. For NumPy arrays and for tensors."""
    days = _days(year, month, day)
    exists = (year >= 1) & (month >= 1) & (month <= 12) & (day >= 1) & (days < _days(year, month + 1, 1))
    hours = hour + pm * 12 * (1 - hour // 12) - zone[0]
    return SECONDS_A_DAY * days + 3600 * hours + 60 * (minute - zone[1]) + second, exists


def _days(year: np.ndarray, month: np.ndarray, day: np.ndarray | int) -> np.ndarray:
    """Days since 1970. Counting years from March puts the leap day last."""
    year = year - (14 - month) // 12
    leap_days = year // 4 - year // 100 + year // 400
    return 365 * year + leap_days + (153 * ((month + 9) % 12) + 2) // 5 + day - _DAYS_BEFORE_1970


def as_datetimes(seconds: np.ndarray) -> np.ndarray:
    """Seconds since 1970 as datetime64[us], with NaT for NaN."""
    seconds = np.minimum(seconds, LAST_SECOND + 0.999)
    whole = np.floor(seconds)
    # Centuries from 1970 a float no longer holds microseconds, and would make 59.998993 of 59.999.
    coarse = np.spacing(np.abs(whole)) > 1 / _MICROSECONDS
    fraction = np.where(coarse, (seconds - whole).round(3), seconds - whole)
    microseconds = (fraction * _MICROSECONDS).round().astype("timedelta64[us]")
    return np.datetime64(0, "s") + whole.astype("timedelta64[s]") + microseconds


def matches(texts: pa.Array, pattern: str) -> np.ndarray:
    """Which texts match a regular expression."""
    if not len(texts):  # Compiling the pattern is most of the work in a wide table.
        return np.zeros(0, bool)
    return pc.match_substring_regex(texts, pattern).to_numpy(zero_copy_only=False)


def _rewritten(texts: pa.Array, rewrites: list[Rewrite]) -> pa.Array:
    for pattern, replacement in rewrites if len(texts) else ():
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    return texts
