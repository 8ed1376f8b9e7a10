import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from picket_tfx.model.encoding.raw import read_words
from picket_tfx.table import frames
from picket_tfx.table.editing import Edit, edited, put
from picket_tfx.table.spec import ColumnSpec, Kind, TableSpec
from tests.table.samples import every_type

BEFORE, AFTER = [0, 1, 2, 3, 4, 5] * 2, [5, 1, 2, 4, 4, 5, 0, 1, 2, 3, 4, 5]
CHANGED = np.array([0, 3])
ONLY_PANDAS = ["levels", "sparse", "period", "interval", "bins", "numbered categories"]


def edits_towards(rows, spec):
    """What a model would answer if it expected the cells of `rows`."""
    edits = {}
    for name, column in frames.as_frame(rows).items():
        if spec.columns[name].kind.is_measure:
            values = spec.columns[name].numbers(column)
        else:
            values = np.array([word.decode() for word in read_words(column).per_row()], object)
        edits[name] = Edit(CHANGED, values[CHANGED])
    return edits


def as_arrow(steps):
    return pa.Table.from_pandas(every_type(steps).drop(columns=ONLY_PANDAS)).replace_schema_metadata()


def one(column, value, kind=None):
    spec = ColumnSpec("x", kind) if kind else ColumnSpec.infer(column)
    return put(column, spec, Edit(np.array([0]), np.array([value], object)))


@pytest.mark.parametrize("as_words", [False, True])
def test_a_pandas_frame_keeps_its_index_names_and_types(as_words):
    def held(steps):
        return every_type(steps).rename(columns={"int8": 0, "text": ("a", 1)}).set_axis(list("aabbccddeeff"))

    rows, expected = held(BEFORE), held(AFTER)
    spec = TableSpec.infer(rows)
    spec = spec.assign(kinds=dict.fromkeys(spec.columns, "categorical")) if as_words else spec
    result = edited(rows, spec, edits_towards(expected, spec))
    pd.testing.assert_frame_equal(result, expected, check_exact=True)
    for name in rows:
        assert list(map(repr, result[name])) == list(map(repr, expected[name]))
    pd.testing.assert_frame_equal(rows, held(BEFORE))


@pytest.mark.parametrize("held", [lambda table: table, lambda table: table.to_batches()[0], pl.from_arrow])
def test_other_libraries_get_their_own_frame_back(held):
    rows, expected = held(as_arrow(BEFORE)), held(as_arrow(AFTER))
    spec = TableSpec.infer(rows)
    result = edited(rows, spec, edits_towards(expected, spec))
    assert type(result) is type(rows) and result.schema == rows.schema
    assert pa.table(result).to_pylist() == pa.table(expected).to_pylist()
    assert rows.equals(held(as_arrow(BEFORE))) and edited(rows, spec, {}).equals(rows)


def test_a_polars_enum_takes_only_its_own_words():
    rows = pl.DataFrame({"size": pl.Series(["S", "S"], dtype=pl.Enum(["S", "L"]))})
    result = edited(rows, TableSpec.infer(rows), {"size": Edit(np.arange(2), np.array(["L", "XL"], object))})
    assert result.schema == rows.schema and result["size"].to_list() == ["L", "S"]


def test_untouched_cells_are_exactly_as_they_were():
    large = one(pd.Series([5, None, 2**60 + 1], dtype="int64[pyarrow]"), 7.4, Kind.NUMERIC)
    assert large.tolist() == [7, pd.NA, 2**60 + 1]
    assert one(pd.Series(["1", "3"], dtype="Int64"), str(2**60 + 1), Kind.CATEGORICAL)[0] == 2**60 + 1
    assert one(pd.Series(["far", " 1,50", "N/A", "2,5"]), 3.25).tolist() == ["3,25", " 1,50", "N/A", "2,5"]
    assert one(pd.Series(["far", 1, 2, 2.5, None]), 3.25).tolist() == [3.25, 1, 2, 2.5, None]


@pytest.mark.parametrize(
    ("column", "value"),
    [
        (pd.Series([1, 2], dtype="int8"), 300.0),
        (pd.Series([1, 2], dtype="UInt8"), -1.0),
        (pd.Series([1, 2], dtype="uint8[pyarrow]"), 300.0),
        (pd.Series([1.5, 2]), "word"),
        (pd.Series([1, 2]), np.nan),
        (pd.Series(["a", "b"]), ""),
        (pd.Series([Decimal("1.5")], dtype=pd.ArrowDtype(pa.decimal128(2, 1))), 1000.0),
        (pd.Series(["2024-01-01"], dtype="datetime64[ns]"), 253402214400.0),
        (pd.Series(pd.Categorical(["a", "b"], ordered=True)), "c"),
        (pd.Series(pd.interval_range(0, 2)), "(5, 6]"),
        (pd.Series([[1, 2], [3]]), 5.0),
    ],
)
def test_a_value_that_the_type_cannot_hold_leaves_the_cell_alone(column, value):
    pd.testing.assert_series_equal(one(column, value), column)


@pytest.mark.parametrize(
    ("dtype", "expected"),
    [
        (float, 86_400.0),
        ("Int32", 86_400),
        ("datetime64[ms, Asia/Tokyo]", pd.Timestamp("1970-01-02 09:00", tz="Asia/Tokyo")),
        ("period[D]", pd.Period("1970-01-02")),
        ("date32[pyarrow]", datetime.date(1970, 1, 2)),
        ("string", "1970-01-02 00:00:00"),
        (object, pd.Timestamp("1970-01-02")),
    ],
)
def test_a_lone_gap_is_filled_in_the_type_of_its_column(dtype, expected):
    column = pd.Series([None], dtype=dtype)
    filled = one(column, 86_400.0, Kind.TIMESTAMP)
    assert filled.dtype == column.dtype and filled[0] == expected


def test_a_new_cell_is_as_fine_as_its_neighbours():
    evening = pd.Timestamp("2024-03-24 23:00").timestamp()
    assert one(pd.Series(["2024-01-01", "2024-01-02"]), evening)[0] == "2024-03-25"
    assert one(pd.Series([datetime.date(2024, 1, 1)]), evening)[0] == datetime.date(2024, 3, 25)
    assert str(one(pd.Series([Decimal(1), Decimal("2.50")]), 3.14159)[0]) == "3.14"


def test_unordered_categories_gain_a_word_that_the_batch_lacks():
    assert one(pd.Series(["a", "a"], dtype="category"), "b").tolist() == ["b", "a"]


def test_an_array_and_a_dict_come_back_as_frames():
    spec, edits = TableSpec.infer(np.eye(2)), {"1": Edit(np.array([0]), np.array([0.5]))}
    assert edited(array := np.eye(2), spec, edits).to_numpy().tolist() == [[1, 0.5], [0, 1]]
    assert array[0, 1] == 0
    assert edited({0: 1.0, 1: 0.0}, spec, edits).to_dict("records") == [{"0": 1.0, "1": 0.5}]
