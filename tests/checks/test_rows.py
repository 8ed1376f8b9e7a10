import json

import numpy as np
import pandas as pd
import pytest

from picket_tfx.checks.rows import group_losses, row_anomalies
from picket_tfx.core.errors import InputError
from tests.tables import people, well_paid

ROWS = people(3000)
LUCK = np.random.default_rng(5).random(len(ROWS))


def findings(marked, kind="corrupt", column="tax"):
    return pd.DataFrame(
        {
            "flagged": marked & (kind != "rare"),
            "kind": np.where(marked, kind, ""),
            "column": np.where(marked, column, ""),
        }
    )


def test_a_few_scattered_flags_raise_nothing():
    assert row_anomalies(ROWS, findings(LUCK < 0.01), sensitive=["city", "salary"]) == []


def test_no_rows_raise_nothing():
    assert row_anomalies(ROWS[:0], findings(LUCK[:0] < 1), sensitive=["city"]) == []


@pytest.mark.parametrize(("share", "severity"), [(0.2, "warning"), (0.6, "error")])
def test_many_flags_are_an_error_only_when_the_rest_cannot_be_trusted(share, severity):
    assert [anomaly.severity for anomaly in row_anomalies(ROWS, findings(share > LUCK))] == [severity]


def test_a_slice_names_the_feature_the_value_and_the_group():
    struck = ROWS["city"] == "Boston"
    rows = ROWS.assign(tax=ROWS["tax"].mask(struck, -1))
    anomaly = row_anomalies(rows, findings(struck))[1]
    assert (anomaly.column, anomaly.message) == ("tax", "100% of flagged rows have city = Boston and tax = -1.")


def test_poison_is_counted_by_weight():
    (anomaly,) = row_anomalies(ROWS, findings(ROWS.index < 10, "poison", ""), np.full(len(ROWS), 3))
    assert "poison: 30 of 9,000 rows" in anomaly.message


def test_a_group_that_loses_more_is_always_reported_and_is_an_anomaly_when_sensitive():
    found = findings(np.where(ROWS["city"] == "Dallas", 0.15, 0.005) > LUCK)
    losses = group_losses(ROWS, found["flagged"])
    assert ("city", "Dallas") in [(loss["column"], loss["value"]) for loss in json.loads(json.dumps(losses))]
    assert row_anomalies(ROWS, found) == []
    (anomaly,) = row_anomalies(ROWS, found, sensitive=["city"])
    assert "city = Dallas" in anomaly.message


def test_a_sensitive_number_is_cut_into_tenths():
    found = findings((ROWS["salary"] > ROWS["salary"].quantile(0.9)) & (LUCK < 0.3))
    (anomaly,) = row_anomalies(ROWS, found, sensitive=["salary"])
    assert f"to {ROWS['salary'].max()}" in anomaly.message


def test_emptying_a_class_is_an_error():
    rows = ROWS.assign(well_paid=well_paid(ROWS).mask(LUCK < 0.03, 2))
    errors = [a for a in row_anomalies(rows, findings(LUCK < 0.03), label="well_paid") if a.severity == "error"]
    assert [anomaly.column for anomaly in errors] == ["well_paid"]


def test_a_rare_group_that_was_kept_is_named():
    rows = ROWS.assign(city=ROWS["city"].mask(LUCK < 0.01, "Nome"))
    (anomaly,) = row_anomalies(rows, findings(LUCK < 0.01, "rare"))
    assert "city = Nome" in anomaly.message and "kept" in anomaly.message


def test_a_misspelt_sensitive_column_is_refused():
    with pytest.raises(InputError, match="'cty'"):
        row_anomalies(ROWS, findings(LUCK < 0), sensitive=["cty"])
