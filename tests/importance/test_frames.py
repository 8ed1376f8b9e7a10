import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from picket_tfx import LabelAudit
from picket_tfx.importance.filtering_effect import filtering_effect
from picket_tfx.importance.harmful_slices import harmful_slices
from picket_tfx.importance.task import Task
from tests.tables import people, well_paid

pytestmark = pytest.mark.filterwarnings("error::FutureWarning", "error::DeprecationWarning")

ROWS = people(240)[["city", "age", "salary"]]
TRUTH = well_paid(ROWS)
PROTECTED = ROWS["city"] == "Tampa"
LABELS = TRUTH.mask(PROTECTED, 0)
REMOVED = ROWS["age"] > 55

# How each form holds a frame, and how it holds a column.
FORMS = {
    "polars": (pl.from_pandas, pl.from_pandas),
    "arrow": (pa.Table.from_pandas, lambda column: pa.chunked_array([pa.array(column)])),
    "arrow-backed": (lambda each: each.convert_dtypes(dtype_backend="pyarrow"),) * 2,
    "nullable": (lambda each: each.convert_dtypes(),) * 2,
    "categorical": (lambda frame: frame.astype({"city": "category"}), lambda column: column.astype("category")),
    "numbered": (lambda frame: frame.set_axis(range(frame.shape[1]), axis=1), lambda column: column),
}


@pytest.fixture(params=FORMS)
def form(request):
    """`ROWS` in one form, which must be as it was after the test, and a function that puts a column in that form."""
    frame, column = FORMS[request.param]
    rows = frame(ROWS)
    yield rows, column
    assert rows.equals(frame(ROWS.copy()))


@pytest.fixture(scope="module")
def findings():
    return LabelAudit().fit(ROWS, LABELS).findings_


def test_a_label_audit_finds_the_same_in_any_frame(form, findings):
    rows, column = form
    pd.testing.assert_frame_equal(LabelAudit().fit(rows, column(LABELS)).findings_, findings)


def test_filtering_has_the_same_effect_in_any_frame(form):
    rows, column = form
    assert filtering_effect(rows, column(LABELS), column(REMOVED), rows) == filtering_effect(
        ROWS, LABELS, REMOVED, ROWS
    )


@pytest.mark.parametrize("by_group", [False, True])
def test_the_same_slices_do_harm_in_any_frame(form, by_group):
    def slices(rows, column):
        task = Task.from_frames(rows, column(LABELS), rows, column(TRUTH))
        found = harmful_slices(task, rows, column(PROTECTED) if by_group else None)
        return [(each.slice.support, each.before, each.after) for each in found]

    expected = slices(ROWS, lambda column: column)
    assert expected and slices(*form) == expected


@pytest.mark.parametrize("name", ["polars", "arrow", "arrow-backed", "nullable", "numbered"])
def test_numbers_are_used_as_they_are_in_any_frame(name):
    numbers = ROWS[["age", "salary"]]
    held = FORMS[name][0](numbers)
    np.testing.assert_array_equal(Task.from_arrays(held, LABELS, held, TRUTH).x, numbers.to_numpy())


def test_probabilities_in_a_polars_frame_are_matched_to_classes_by_name():
    chances = pd.DataFrame({1: 0.1 + 0.8 * TRUTH, 0: 0.9 - 0.8 * TRUTH})
    audits = (LabelAudit().fit(ROWS, LABELS, each) for each in (chances, pl.from_pandas(chances.rename(columns=str))))
    pd.testing.assert_frame_equal(*(audit.findings_ for audit in audits))
