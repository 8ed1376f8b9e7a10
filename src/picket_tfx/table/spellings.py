"""Numbers and dates as people spell them. Each function takes a column's distinct texts."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_PLAIN = r"^-?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_GAP = " \u00a0\u202f"
_GROUPING = f"{_GAP}'\u2019"
_CURRENCY = "$€£¥₹"
_TIME = (
    r"^(?P<date>.*?)(?:(?:T|,? )(?P<hour>[01]?\d|2[0-3]):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:\.\d+)?))?"
    rf"[{_GAP}]?(?P<half>[AaPp][Mm])? ?(?:Z|UTC|GMT|(?P<sign>[-+])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?)?)?$"
)
_DATE = r"^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d|\d\d\.\d\d\.\d\d"
_DATE += r"|\d\d?[- ][A-Za-z]{3,9}[- ]\d{2,4}|[A-Za-z]{3,9} \d\d?,? \d{4})($|[T, ])"
_DATE_FORMATS = ["%Y %m %d", "%d %b %Y", "%d %b %y", "%b %d %Y"]


def matches(texts: pa.Array, pattern: str) -> np.ndarray:
    """Which texts match a regular expression."""
    return pc.match_substring_regex(texts, pattern).to_numpy(zero_copy_only=False)


def numbers(texts: pa.Array, decimal_comma: bool) -> np.ndarray:
    """The number that each text spells, or NaN. Thousands may be grouped; currency and percent signs are dropped."""
    values = np.full(len(texts), np.nan)
    plain = matches(texts, r"^-?\d+$" if decimal_comma else _PLAIN)
    values[plain] = texts.filter(pa.array(plain)).cast(pa.float64()).to_numpy()
    point, group = (",", ".") if decimal_comma else (r"\.", ",")
    whole = rf"(\d+|[1-9]\d{{0,2}}([{group}{_GROUPING}]\d{{3}})+|[1-9]\d?(,\d\d)+,\d{{3}})"
    body = rf"({whole}({point}\d*)?|{point}\d+)([eE][-+]?\d+)?"
    amount = rf"([{_CURRENCY}][{_GAP}]?-?)?{body}([{_GAP}]?[%{_CURRENCY}])?"
    dressed = np.flatnonzero(~plain)
    dressed = dressed[matches(texts.take(dressed), f"^([-+\u2212]?{amount}|{amount}-|\\({amount}\\))$")]
    bare = pc.replace_substring_regex(texts.take(dressed), "^[(\u2212]|^(.*)-$", r"-\1")
    bare = pc.replace_substring_regex(bare, f"^\\+|[{group}{_GROUPING}{_CURRENCY}%)]", "")
    bare = pc.replace_substring(bare, ",", ".")
    sound = matches(bare, _PLAIN)
    values[dressed[sound]] = bare.filter(pa.array(sound)).cast(pa.float64()).to_numpy()
    return np.where(np.isfinite(values), values, np.nan)


def timestamps(texts: pa.Array) -> np.ndarray | None:
    """The time that each text spells, in UTC, or NaT. None when nothing tells the day from the month."""
    values = np.full(len(texts), np.datetime64("NaT"), dtype="datetime64[ns]")
    dated = np.flatnonzero(matches(texts, _DATE) & ~matches(texts, "\n"))
    if not len(dated):
        return values
    found = pc.extract_regex(texts.take(dated).cast(pa.string()), _TIME)
    parts = dict(zip((field.name for field in found.type), found.flatten(), strict=True))
    dates = parts["date"].dictionary_encode()
    days = _days(dates.dictionary)
    if days is None:
        return None

    def number(name: str) -> np.ndarray:
        return pc.utf8_lpad(parts[name], 1, "0").cast(pa.float64()).to_numpy()

    hour = np.where(matches(parts["half"], "."), number("hour") % 12, number("hour"))
    hour += 12 * matches(parts["half"], "[Pp]")
    zone = (60 * number("zone_hour") + number("zone_minute")) * np.where(matches(parts["sign"], "-"), -1, 1)
    seconds = 60 * (60 * hour + number("minute") - zone) + number("second")
    values[dated] = days[dates.indices.to_numpy()] + np.round(seconds * 1e6).astype("timedelta64[us]")
    return values


def _days(dates: pa.Array) -> np.ndarray | None:
    spaced = pc.replace_substring_regex(dates, "[-/., ]+", " ")
    spaced = pc.replace_substring_regex(spaced, "([A-Za-z]{3})[A-Za-z]*", r"\1").to_pandas()

    def read(formats: list[str]) -> pd.Series:
        days = pd.Series(pd.NaT, index=spaced.index, dtype="datetime64[ns]")
        for form in formats:
            days = days.fillna(pd.to_datetime(spaced, format=form, errors="coerce"))
        return days

    day_first, month_first = read(["%d %m %Y", "%d %m %y"]), read(["%m %d %Y", "%m %d %y"])
    lead = day_first.count() - month_first.count()
    # Dates with dots put the day first wherever they are used.
    if not lead and not day_first.equals(month_first) and not matches(dates, r"\.").all():
        return None
    return (day_first if lead >= 0 else month_first).fillna(read(_DATE_FORMATS)).to_numpy()
