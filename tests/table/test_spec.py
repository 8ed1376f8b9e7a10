import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from picket_tfx.core.errors import InputError
from picket_tfx.table import labels
from picket_tfx.table.spec import ColumnSpec, Kind, Role, TableSpec
from picket_tfx.table.spellings import Spelling
from tests.table.samples import ORDERS_SPEC, orders

HELD = {
    "pandas": lambda frame: frame,
    "objects": lambda frame: frame.astype(object),
    "nullable": lambda frame: frame.convert_dtypes(),
    "Arrow-backed": lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
    "Arrow": pa.Table.from_pandas,
    "polars": lambda frame: pl.from_arrow(pa.Table.from_pandas(frame)),
}


def infer(values, name="x"):
    return ColumnSpec.infer(pd.Series(values, name=name))


@pytest.mark.parametrize("held", HELD)
def test_a_frame_has_one_spec_however_it_is_held(held):
    assert TableSpec.infer(HELD[held](orders())) == ORDERS_SPEC


@pytest.mark.parametrize("rows", [60, 400, 4000])
def test_a_spec_depends_on_neither_order_nor_size(rows):
    assert TableSpec.infer(orders(rows).sample(frac=1, random_state=rows)) == ORDERS_SPEC


@pytest.mark.parametrize("seed", range(5))
def test_a_sample_has_the_spec_of_its_table(seed):
    assert TableSpec.infer(orders(2000).sample(300, random_state=seed)) == ORDERS_SPEC


def test_a_spec_survives_json_with_its_spellings():
    rows = orders().assign(weight="1.234,5", born="25/03/1990")
    spec = TableSpec.infer(rows).assign(label="price", key="order", exclude=["note"]).with_roles({"gone": Role.RETIRED})
    again = TableSpec.from_json(json.loads(json.dumps(spec.to_json())))
    assert again == spec and list(again.columns) == list(spec.columns)
    assert again.columns["weight"].spelling.decimal_comma and again.columns["born"].spelling.day_first
    assert (again.label, again.key, again.columns["price"].kind.is_measure) == ("price", "order", True)


@pytest.mark.parametrize("sample", [20_000, 5000, 1000])
def test_a_counter_is_an_identifier_in_a_shuffled_sample(sample):
    assert infer(np.random.default_rng(0).permutation(20_000)[:sample]).role == Role.IDENTIFIER


@pytest.mark.parametrize("rows", [12, 100, 3000])
def test_measures_that_never_repeat_are_features(rows):
    rng = np.random.default_rng(rows)
    assert infer(rng.normal(30, 4, rows), "heat_index").role == Role.FEATURE
    assert infer(rng.integers(20_000, 900_000, rows), "salary").role == Role.FEATURE
    assert infer(rng.integers(10**9, size=rows), "customerId").role == Role.IDENTIFIER


@pytest.mark.parametrize("rows", [40, 1000, 200_000])
def test_whole_prices_are_a_quantity_at_any_size(rows):
    rng = np.random.default_rng(0)
    for prices in (rng.integers(50, 400, rows), rng.integers(1, 500, rows), np.ceil(rng.gamma(2, 9, rows))):
        assert labels.is_quantity(prices)


@pytest.mark.parametrize("rows", [600, 200_000])
@pytest.mark.parametrize("classes", [range(2), range(1, 6), np.arange(1, 11) / 2, range(1, 48), range(150)])
def test_numbered_classes_are_classes_at_any_size(rows, classes):
    assert not labels.is_quantity(np.random.default_rng(0).choice(classes, rows))


def test_gap_words_are_missing_among_numbers_only():
    km = pd.Series([1.5, "-", "#N/A", "missing", None, "2.5", "far", *range(20)], name="km")
    spec = ColumnSpec.infer(km)
    assert spec.kind == Kind.NUMERIC
    np.testing.assert_array_equal(spec.numbers(km)[:7], [1.5, np.nan, np.nan, np.nan, np.nan, 2.5, np.inf])
    countries = pd.Series(["NA", "NO", ""])
    assert ColumnSpec.infer(countries).is_missing(countries).tolist() == [False, False, True]
    assert infer(["NA", "-", None]).role == Role.EMPTY


def test_a_word_that_recurs_beside_a_few_numbers_is_a_level():
    assert infer([1, 2, 3, "4+"] * 20).kind == Kind.CATEGORICAL
    assert infer([1, 2, 3] * 50 + ["three"]).kind == Kind.NUMERIC


@pytest.mark.parametrize("mark", ["infinity", "31.12.9999", "9999-12-31"])
def test_an_open_end_is_the_last_day_of_9999(mark):
    until = pd.Series(["25.03.2024", mark] * 10)
    spec = ColumnSpec.infer(until)
    assert spec.kind == Kind.TIMESTAMP
    assert spec.numbers(until)[:2].tolist() == [1711324800, 253402214400]


def test_a_number_beside_decimal_commas_keeps_its_value():
    column = pd.Series([1.101, "2,5", "3,75", "1.000,5"])
    spec = ColumnSpec.infer(column)
    assert spec.spelling == Spelling(decimal_comma=True)
    assert spec.numbers(column).tolist() == [1.101, 2.5, 3.75, 1000.5]


def test_what_the_user_says_wins_and_is_checked():
    spec = ORDERS_SPEC.assign(label="price", kinds={"price": "categorical", "order": "numeric"})
    assert spec.has_classes and "order" in spec.features
    assert not ORDERS_SPEC.assign(label="stars", regression=True).has_classes
    with pytest.raises(InputError, match="no column 'cost'"):
        ORDERS_SPEC.assign(label="cost")
    with pytest.raises(InputError, match="'city' is categorical"):
        ORDERS_SPEC.assign(label="city", regression=True)
