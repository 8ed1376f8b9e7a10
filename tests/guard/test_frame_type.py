import logging

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from picket_tfx.guard.augment import VICTIM, Clean, augment
from picket_tfx.guard.frame_type import FrameType
from picket_tfx.table.frames import plain_frame
from picket_tfx.table.spec import TableSpec
from tests.tables import people

pytestmark = pytest.mark.filterwarnings("error::FutureWarning", "error::DeprecationWarning")

ROWS = people(120).astype({"age": "uint8", "tax": "float32", "city": "category"})
ROWS = ROWS.assign(senior=ROWS["age"] > 50, hired=pd.date_range("2020-01-01", periods=120))
GAPPY = ROWS.assign(years=ROWS["years"].astype("Int32").mask(ROWS.index % 9 == 0))
FORMS = {
    "pandas": ROWS,
    "numbered": ROWS.set_axis(range(ROWS.shape[1]), axis=1),
    "nullable": GAPPY.convert_dtypes(),
    "arrow-backed": pa.Table.from_pandas(GAPPY).to_pandas(types_mapper=pd.ArrowDtype),
    "arrow": pa.Table.from_pandas(GAPPY),
    "polars": pl.from_pandas(GAPPY).cast({"state": pl.Enum(sorted(set(ROWS["state"]))), "hired": pl.Date}),
}


def described(rows):
    if isinstance(rows, pd.DataFrame):
        return type(rows), list(rows.dtypes.items())
    return type(rows), rows.schema


@pytest.mark.parametrize("rows", FORMS.values(), ids=FORMS)
def test_plain_rows_come_back_as_they_were_given(rows):
    restored = FrameType.of(rows).restore(plain_frame(rows))
    assert described(restored) == described(rows) and restored.equals(rows)


@pytest.mark.parametrize("rows", FORMS.values(), ids=FORMS)
def test_every_fault_keeps_to_the_types_of_the_rows(rows, caplog):
    frame, frame_type, seen = plain_frame(rows), FrameType.of(rows), []

    def classify(plain):
        seen.append(described(frame_type.restore(plain)))
        margin = plain.iloc[:, 5].fillna(0).to_numpy(float) - 60000
        return np.c_[-margin, margin]

    clean = Clean(frame, classify(frame), np.ones(len(frame), bool))
    with caplog.at_level(logging.INFO):
        noisy = augment(clean, TableSpec.infer(frame).kinds, classify, 600, np.random.default_rng(0), frame_type)
    classify(noisy.frame)
    assert not caplog.messages and (noisy.roles == VICTIM).sum() > 50
    assert all(each == described(rows) for each in seen)


def test_an_array_comes_back_as_an_array():
    array = np.arange(6, dtype="float32").reshape(3, 2)
    np.testing.assert_array_equal(FrameType.of(array).restore(plain_frame(array).astype(float)), array, strict=True)


def test_a_query_is_not_altered_to_fit_a_type():
    query = pd.DataFrame({"age": [300, 30], "years": [12.5, np.nan], "city": ["Paris", "Tampa"]})
    restored = FrameType.of(ROWS).restore(query)
    pd.testing.assert_frame_equal(restored.astype(object), query.astype(object))
    assert restored["city"].cat.categories.tolist() == [*ROWS["city"].cat.categories, "Paris"]
