"""Which columns joint drift names, on findings made up to a known answer."""

import pandas as pd

from picket_tfx.checks.drift import ScoreCounts, joint_drift

CALM, UNEASY, FLAGGED = -9.0, -2.0, 6.0


def batch(*groups):
    """Findings and cell scores, from groups of (rows, score, worst cell)."""
    rows = pd.DataFrame([group[1:] for group in groups for _ in range(group[0])], columns=["score", "worst"])
    flagged = rows["score"] > 0
    findings = pd.DataFrame({"score": rows["score"], "flagged": flagged, "column": rows["worst"].where(flagged, "")})
    return findings, pd.get_dummies(rows["worst"], dtype=float)


def named(baseline, current):
    (anomaly,) = joint_drift(baseline, ScoreCounts.of(*current)).anomalies
    return anomaly.details["columns"]


BEFORE = batch((700, CALM, "age"), (300, UNEASY, "noisy"))


def test_a_column_that_was_always_the_worst_in_unflagged_rows_is_not_named():
    after = batch((500, CALM, "age"), (300, UNEASY, "noisy"), (200, FLAGGED, "state"))
    assert named(BEFORE[0], after) == ["state"]


def test_drift_under_the_cut_off_is_named_once_the_baseline_cannot_account_for_it():
    after = batch((200, CALM, "age"), (300, UNEASY, "noisy"), (500, UNEASY, "state"))
    assert named(BEFORE[0], after) == ["state"]


def test_a_smaller_drift_under_the_cut_off_needs_cell_scores_on_both_sides():
    after = batch((500, CALM, "age"), (300, UNEASY, "noisy"), (200, UNEASY, "state"))
    assert named(BEFORE[0], after) == []
    assert named(ScoreCounts.of(*BEFORE), after) == ["state"]


def test_a_column_that_is_flagged_as_often_as_before_is_not_named():
    before = batch((850, CALM, "age"), (150, FLAGGED, "tax"))
    after = batch((650, CALM, "age"), (150, FLAGGED, "tax"), (200, FLAGGED, "state"))
    assert named(before[0], after) == ["state"]
