import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import tensorflow as tf

from picket_tfx.model.encoding import raw
from picket_tfx.table.spec import ColumnSpec, Kind
from picket_tfx.table.spellings import Spelling, as_datetimes

NUMBERS = [
    "1,234.5",
    "1.234,5",
    "1\u00a0234,5 €",
    "$-5",
    "(7)",
    "7-",
    "\u22127",
    "+3",
    "12%",
    "1,23,456",
    "1'000",
    ".5",
]
EXTREMES = ["1e5", "1E-3", "1e999", "-1e999", "1e-999", "9" * 40, "9" * 50, "0." + "3" * 39, "inf", "0x1F", "1_000"]
TIMES = [
    *("2024-03-25", "2024-02-29", "2023-02-29", "2024-04-31", "0000-01-01", "0001-01-01", "9999-12-31 23:59:59"),
    *("2024-03-25T10:00", "2024-03-25 10:00:07.25Z", "2024-03-25T10:00:00-03:30", "2024-03-25 10:00:00+00"),
    *("25/03/2024", "3/4/24 12:05 AM", "3/4/69 1:05 pm", "01.03.2024", "March 25, 2024", "25-Mar-24 10:00 UTC"),
    *("infinity", "-infinity"),
]
GAPS = ["", "NA", "n/a", "--", "\\N", "\u2014", "nan", "word"]


def spellings(seed):
    """Each of the above, padded, and with slips of one character."""
    rng, texts = np.random.default_rng(seed), [*NUMBERS, *EXTREMES, *TIMES, *GAPS]
    padded = [f"{space}{text}{space}" for text in texts for space in " \t\n\u00a0\u2003\u3000"]
    slips = []
    for text in texts * 30:
        at = rng.integers(len(text) + 1)
        slips.append(text[:at] + rng.choice(["", *"0139 ,.-/:+eTZ$%("]) + text[at + rng.integers(2) :])
    return [*texts, *padded, *slips]


@pytest.mark.parametrize("kind", [Kind.NUMERIC, Kind.TIMESTAMP])
@pytest.mark.parametrize("european", [False, True])
def test_arrow_and_tensorflow_read_every_spelling_alike(kind, european):
    spec, texts = ColumnSpec("x", kind, spelling=Spelling(european, european)), spellings(european)
    here, served = spec.numbers(pd.Series(texts)), raw.numbers(tf.constant(texts), spec).numpy()
    differ = ~np.isclose(here, served, rtol=1e-15, atol=0, equal_nan=True)
    assert [(texts[at], here[at], served[at]) for at in np.flatnonzero(differ)] == []
    assert np.isfinite(here).sum() > 150


@pytest.mark.parametrize("form", ["%Y-%m-%d %H:%M:%S", "%d/%m/%Y %I:%M:%S %p", "%B %d, %Y %H:%M:%S"])
def test_times_agree_with_the_calendar(form):
    seconds = np.random.default_rng(0).integers(-(10**10), 2 * 10**11, 3000)
    start = datetime.datetime(1970, 1, 1)
    texts = [(start + datetime.timedelta(seconds=each)).strftime(form) for each in seconds.tolist()]
    np.testing.assert_array_equal(Spelling(day_first=True).seconds(pa.array(texts)), seconds)


def test_the_last_moments_of_9999_stay_in_that_year():
    texts = ["9999-12-31 23:59:59.997", "9999-12-31 23:59:59.9999999", "1969-12-31 23:59:59.000001", "never"]
    times = as_datetimes(Spelling().seconds(pa.array(texts))).astype(str).tolist()
    assert times == ["9999-12-31T23:59:59.997000", "9999-12-31T23:59:59.999000", "1969-12-31T23:59:59.000001", "NaT"]
