"""Tables with gaps, constants, repeats, lists and odd types."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from picket_tfx import Picket
from tests.tables import people

CELLS = st.one_of(
    st.none(),
    st.floats(),
    st.integers(-(2**62), 2**62),
    st.booleans(),
    st.text(max_size=8),
    st.lists(st.integers(0, 9), max_size=3),
)


def awkward(rows, seed):
    rng, frame = np.random.default_rng(seed), people(rows, seed)
    return frame.assign(
        age=pd.array(frame["age"].mask(frame.index % 9 == 0), "Int64"),
        row_id=[f"{number:032x}" for number in rng.integers(1 << 62, size=rows)],
        seen=pd.Timestamp("2024-01-01") + pd.to_timedelta(seed * 400 + rng.uniform(0, 300, rows), "D"),
        constant=7.0,
        refund=np.where(rng.random(rows) < 0.97, 0, rng.gamma(2, 20, rows).round(2)),
        tags=[list(rng.choice(["red", "green", "blue"], rng.integers(3))) for _ in range(rows)],
        note=[
            f"{city} office, desk {number}"
            for city, number in zip(frame["city"], rng.integers(999, size=rows), strict=True)
        ],
        member=frame["years"] > 12,
        nothing=None,
    )


@pytest.fixture(scope="module")
def picket():
    rows = awkward(1200, 0)
    return Picket().fit(pd.concat([rows, rows[:200], rows[:200]], ignore_index=True))


def test_odd_columns_and_duplicates_make_no_row_look_odd(picket):
    assert set(picket.left_out_) <= {"row_id", "nothing"} and picket.columns_["age"] == "numeric"
    assert picket.findings_["flagged"].mean() < 0.015 and "poison" not in set(picket.findings_["kind"])
    assert picket.inspect(awkward(500, 1))["flagged"].mean() < 0.025


def test_absent_empty_and_nan_all_mean_missing(picket):
    row = awkward(1, 1)
    assert len({picket.score_samples(row.assign(age=[gap], city=[gap]))[0] for gap in (None, "", np.nan, pd.NA)}) == 1


def test_a_word_among_numbers_is_a_bad_cell_and_a_truth_value_is_suggested_as_one(picket):
    row = awkward(50, 1).query("years == 10")[:1]
    assert picket.inspect(row.assign(salary="plenty"))[["flagged", "column"]].to_numpy().tolist() == [[True, "salary"]]
    assert picket.inspect(row.assign(member=True))["suggestion"].tolist() == ["False"]


@pytest.mark.slow
@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(data=st.data())
def test_any_cells_get_finite_scores_whatever_the_order_of_rows_and_columns(picket, data):
    rows = awkward(6, 2).astype(object)
    for row, name, cell in data.draw(
        st.lists(st.tuples(st.integers(0, 5), st.sampled_from(list(rows)), CELLS), max_size=12)
    ):
        rows.at[row, name] = cell
    findings = picket.inspect(rows)
    assert findings.index.equals(rows.index) and np.isfinite(findings["score"]).all()
    assert picket.repair(rows).shape == rows.shape and np.isfinite(picket.cell_scores(rows)).all(axis=None)
    order, names = data.draw(st.permutations(range(6))), data.draw(st.permutations(list(rows)))
    np.testing.assert_allclose(picket.inspect(rows.loc[order, names])["score"], findings["score"][order], atol=1e-4)
    np.testing.assert_allclose(picket.inspect(rows[:1])["score"], findings["score"][0], atol=1e-4)


@pytest.mark.slow
@settings(max_examples=6, deadline=None, derandomize=True, database=None)
@given(st.lists(st.tuples(st.floats(), CELLS, st.just("same")), min_size=10, max_size=25))
def test_any_small_table_can_be_fitted(rows):
    findings = Picket(steps=10).fit(pd.DataFrame(rows, columns=["number", "mixed", "constant"])).findings_
    assert len(findings) == len(rows) and np.isfinite(findings["score"]).all()


@pytest.mark.parametrize("rows", [people(25), people(300)[["age"]]], ids=["25 rows", "one column"])
def test_a_tiny_table_works_and_loses_next_to_nothing(rows):
    assert Picket().fit(rows).findings_["flagged"].sum() <= 1
