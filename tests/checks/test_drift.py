"""Drift and slices on the real Picket."""

import numpy as np
import pytest
from tensorflow_data_validation import generate_statistics_from_dataframe as statistics
from tensorflow_data_validation import infer_schema

from picket_tfx import Picket
from picket_tfx.checks.drift import ScoreCounts, joint_drift
from picket_tfx.checks.rows import row_anomalies
from picket_tfx.checks.schema import review_schema
from picket_tfx.checks.skew import compare_batches
from picket_tfx.report.digest import Digest
from tests.tables import people

TRAINING = people(2000)


@pytest.fixture(scope="module")
def picket():
    return Picket().fit(TRAINING)


def shuffled(rows, *names):
    rng = np.random.default_rng(0)
    return rows.assign(**{name: rng.permutation(rows[name]) for name in names})


@pytest.mark.parametrize("rows", [0, 1, 10, 300, 5000])
def test_new_rows_from_the_same_source_have_not_drifted(picket, rows):
    assert joint_drift(picket.baseline_, picket.inspect(people(rows, seed=1))).anomalies == []


def test_shuffled_columns_drift_jointly_while_no_column_moves(picket):
    rows = shuffled(TRAINING, *TRAINING)
    before = statistics(TRAINING)
    assert compare_batches(before, statistics(rows), infer_schema(before)).anomalies == []
    (anomaly,) = joint_drift(picket.baseline_, picket.inspect(rows)).anomalies
    assert anomaly.check == "drift" and "worse" in anomaly.message


def test_the_broken_relation_is_named(picket):
    seen = picket.examine(shuffled(people(500, 1), "state"))
    (anomaly,) = joint_drift(picket.baseline_, ScoreCounts.of(seen.findings, seen.cell_scores)).anomalies
    assert {anomaly.column, *anomaly.details["columns"]} <= {"state", "city"}


def test_findings_and_summed_counts_agree(picket):
    rows = shuffled(people(400, 1), "years")
    findings = picket.inspect(rows)
    forms = [findings, ScoreCounts.of(findings[:150]) + ScoreCounts.of(findings[150:])]
    first, other = (joint_drift(picket.baseline_, form).distances for form in forms)
    assert other == first and sum(first["current"]) == 400


def test_a_feature_pinned_on_one_slice_is_named_with_its_value_and_slice():
    """Example 1.1 of Breck et al.: the bug reaches the training data, and the Schema accepts it."""
    rows = people(2000, 2)
    rows.loc[(rows["city"] == "Austin") & (rows.index % 2 == 0), "age"] = -1
    assert review_schema(statistics(rows), infer_schema(statistics(TRAINING))).anomalies == []
    sample = Digest.of(rows, Picket().fit(rows).findings_).sample
    named = [anomaly for anomaly in row_anomalies(*sample) if anomaly.column == "age"]
    assert [anomaly.details["slice"] for anomaly in named] == ["age = -1 and city = Austin"]
