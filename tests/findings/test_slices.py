import numpy as np
import pandas as pd
import pytest

from picket_tfx.core.errors import InputError
from picket_tfx.findings.slices import find_slices
from tests.tables import measurements, people


def test_a_pinned_value_is_named_with_the_group_it_struck():
    rows = people(2000)
    struck = (rows["city"] == "Austin") & (rows.index % 2 == 0)
    rows.loc[struck, "tax"] = -1
    flagged = struck | (rows.index % 97 == 0)
    (found,) = find_slices(rows, flagged)
    assert str(found) == "city = Austin and tax = -1"
    assert (found.mask(rows) == struck).all()
    assert (found.support, found.coverage, found.rate) == pytest.approx(
        (struck.mean(), struck.sum() / flagged.sum(), 1)
    )


@pytest.mark.parametrize("share", [0.01, 0.1, 0.5])
def test_rows_flagged_at_random_give_no_slice(share):
    for seed in range(8):
        rows = people(600, seed).join(measurements(600, 6, seed))
        assert find_slices(rows, np.random.default_rng(seed + 50).random(600) < share) == []


def test_a_stray_word_leaves_a_numeric_column_its_values_and_ranges():
    rows = people(1000)
    rows.loc[:49, "tax"] = -1
    old = rows["age"] > 60
    rows = rows[["tax", "age"]].astype(object)
    rows.loc[999] = "unknown"
    assert [str(found) for found in find_slices(rows, rows.index < 50)] == ["tax = -1"]
    (found,) = find_slices(rows, old)
    assert str(found) == "age > 60" and found.mask(rows).tolist() == [*old[:999], False]


def test_a_range_and_a_value_combine():
    rows = people(3000)
    flagged = (rows["age"] > 52) & (rows["city"] == "Dallas")
    (found,) = find_slices(rows, flagged, max_slices=1)
    assert {predicate.column for predicate in found.predicates} == {"age", "city"}
    assert (found.mask(rows) == flagged).mean() > 0.99


def test_separate_faults_get_separate_slices():
    rows = people(2000)
    rows.loc[:99, "age"] = np.nan
    rows.loc[100:159, "state"] = ""
    assert list(map(str, find_slices(rows, rows.index < 160))) == ["age is missing", "state is missing"]


def test_weights_restore_the_shares_of_a_stratified_sample():
    rows = people(20000)
    flagged = ((rows["city"] == "Dallas") & (rows.index % 4 == 0)).to_numpy()
    sampled = flagged | (np.random.default_rng(1).random(len(rows)) < 0.1)
    (found,) = find_slices(rows[sampled], flagged[sampled], np.where(flagged[sampled], 1, 10))
    assert (found.support, found.rate) == pytest.approx((1 / 6, 0.25), abs=0.03)


def test_a_float_target_finds_the_harmful_group_and_heavy_tailed_noise_finds_none():
    rows = people(2000)
    noise = np.random.default_rng(3).standard_t(1.5, len(rows)) * 1e-6
    assert find_slices(rows, noise) == []
    assert "city = Dallas" in str(find_slices(rows, noise + 2e-5 * (rows["city"] == "Dallas"))[0])


@pytest.mark.parametrize(
    ("usual", "odd", "dtype", "text"),
    [
        (0.5, 0.1, "float32", "x = 0.1"),
        (3, None, "Int64", "x is missing"),
        (3, 4, "Int64", "x = 4"),
        (False, True, "bool", "x = True"),
        ("a", "b", "category", "x = b"),
        (1.5, "oops", "object", "x = oops"),
        ([1], [1, 2], "object", "x = [1, 2]"),
        ("2020-01-01", "1970-01-01", "datetime64[ns]", "x = 1970-01-01 00:00:00"),
    ],
)
def test_every_kind_of_column_can_be_named(usual, odd, dtype, text):
    rows = pd.DataFrame({"x": pd.Series([odd] * 20 + [usual] * 180, dtype=dtype), "gaps": None})
    (found,) = find_slices(rows, rows.index < 20)
    assert str(found) == text
    assert found.mask(rows).sum() == 20


def test_times_get_ranges():
    rows = pd.DataFrame({"at": pd.date_range("2020-01-01", periods=500, tz="UTC")})
    (found,) = find_slices(rows, rows.index >= 430)
    assert found.mask(rows).sum() == 70


def test_nothing_to_explain_gives_nothing():
    assert find_slices(people(0), []) == find_slices(people(50), [False] * 50) == []


def test_a_target_of_the_wrong_length_is_refused():
    with pytest.raises(InputError, match="50 rows"):
        find_slices(people(50), [True])
