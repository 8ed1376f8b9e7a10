from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from picket_tfx import Picket
from picket_tfx.core.errors import InputError
from picket_tfx.table import frames
from picket_tfx.table.spec import Kind, TableSpec
from tests.table.samples import every_type

STEPS = np.arange(120) % 12
NUMERIC = {"int8", "float32", "nullable int", "nullable float", "Decimal", "duration", "sparse"}
NUMERIC |= {"arrow int", "arrow float", "arrow decimal", "arrow duration"}
TIMESTAMP = {"date", "datetime", "seconds", "zoned", "period", "arrow date", "arrow zoned"}
LARGE = [2**53 + 1, None, 2**63 - 1]


def test_every_type_has_its_kind_and_the_frame_is_left_alone():
    rows = every_type(STEPS)
    kinds = dict.fromkeys(rows, Kind.CATEGORICAL) | dict.fromkeys(NUMERIC, Kind.NUMERIC)
    assert TableSpec.infer(frames.plain_frame(rows)).kinds == kinds | dict.fromkeys(TIMESTAMP, Kind.TIMESTAMP)
    pd.testing.assert_frame_equal(rows, every_type(STEPS))


def test_times_are_seconds_in_utc_whatever_holds_them():
    rows = every_type(STEPS)
    spec, midnight = TableSpec.infer(rows), pd.Timestamp("2024-01-02").timestamp()
    hours = {name: (spec.columns[name].numbers(rows[name])[1] - midnight) / 3600 for name in TIMESTAMP}
    assert hours == dict.fromkeys(TIMESTAMP, 0) | {"zoned": -1, "arrow zoned": -9}


@pytest.mark.parametrize(
    "rows",
    [
        pd.DataFrame({"n": pd.array(LARGE, "Int64")}),
        pd.DataFrame({"n": pd.array(LARGE, "uint64[pyarrow]")}),
        pl.DataFrame({"n": LARGE}),
        pa.table({"n": LARGE}),
        pa.table({"n": pa.array([each and Decimal(each) for each in LARGE], pa.decimal128(38, 0))}),
    ],
)
def test_large_integers_beside_a_gap_stay_exact(rows):
    assert frames.plain_frame(rows)["n"].tolist() == LARGE


def test_names_become_text_in_a_copy():
    rows = pd.DataFrame([[1, 2]], columns=[0, ("a", "b")])
    assert list(frames.as_frame(rows)) == ["0", "('a', 'b')"]
    assert list(rows) == [0, ("a", "b")]
    with pytest.raises(InputError, match="names repeat: 1"):
        frames.as_frame(pd.DataFrame([[1, 2]], columns=[1, "1"]))


def test_a_lazy_frame_is_refused():
    with pytest.raises(InputError, match="collect them first"):
        frames.as_frame(pl.LazyFrame({"n": [1]}))


def test_picket_fits_and_repairs_a_frame_of_every_type():
    steps = np.random.default_rng(0).integers(12, size=400)
    rows = every_type(steps).rename(columns={"int8": 0})
    picket = Picket().fit(rows)
    assert len(picket.columns_) == rows.shape[1]
    sound = rows.iloc[[np.argmin(steps)] * rows.shape[1]].reset_index(drop=True)
    wrong = sound.copy()
    for at, name in enumerate(rows):
        wrong[name] = pd.concat([sound[name], rows[name].iloc[[np.argmax(steps)]]]).array.take(
            np.where(sound.index == at, len(sound), sound.index)
        )
    before = wrong.copy()
    repaired = picket.repair(wrong)
    pd.testing.assert_frame_equal(wrong, before)
    pd.testing.assert_series_equal(repaired.dtypes, wrong.dtypes)
    for name in ("text", "ordered", "bins", "arrow dictionary"):
        pd.testing.assert_series_equal(repaired[name], sound[name])
