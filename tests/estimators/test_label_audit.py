import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict

from picket_tfx import InputError, LabelAudit
from tests.tables import people, well_paid


def flip(codes, share, seed=11):
    rng = np.random.default_rng(seed)
    classes = codes.max() + 1
    wrong = rng.random(len(codes)) < share
    return (codes + wrong * rng.integers(1, classes, len(codes))) % classes, wrong


@pytest.fixture(scope="module")
def noisy():
    rows = people(800).set_axis([f"r{i // 2}" for i in range(800)])
    codes, wrong = flip(well_paid(rows).to_numpy(), 0.1)
    labels = pd.Series(np.array(["low", "high"])[codes], name="pay")
    return rows, labels, wrong, LabelAudit().fit(rows, labels)


def test_flipped_labels_are_ranked_counted_and_corrected(noisy):
    rows, labels, wrong, audit = noisy
    findings = audit.findings_
    flagged = findings["flagged"].to_numpy()
    assert findings.index.equals(rows.index)
    assert roc_auc_score(wrong, findings["score"]) > 0.98
    assert wrong[flagged].mean() > 0.9 and flagged[wrong].mean() > 0.7
    assert audit.wrong_labels_ == pytest.approx(wrong.sum(), rel=0.3)
    assert ((findings["suggested"].to_numpy() != labels) == flagged).all()
    assert set(findings["reason"][flagged]) == {
        "Labelled low, but rows like it are high.",
        "Labelled high, but rows like it are low.",
    }
    assert audit.confident_joint_.loc["low", "low"] > audit.confident_joint_.loc["low", "high"] > 0


def test_anomalies_name_the_label(noisy):
    *_, audit = noisy
    (anomaly,) = audit.anomalies()
    assert (anomaly.check, anomaly.column, anomaly.severity) == ("labels", "pay", "warning")
    assert anomaly.message.startswith(f"{audit.findings_['flagged'].sum()} of 800 rows")


def test_one_seed_gives_one_result_and_the_label_column_is_ignored(noisy):
    rows, labels, _, audit = noisy
    again = clone(audit).fit(rows.assign(pay=labels.to_numpy()), labels)
    pd.testing.assert_frame_equal(again.findings_, audit.findings_)


def test_other_rows_score_the_same_alone_and_in_a_batch(noisy):
    *_, audit = noisy
    rows = people(20, seed=5)
    labels = np.array(["high", "low"])[well_paid(rows)]
    batch = audit.inspect(rows, labels)
    assert batch["flagged"].mean() > 0.5
    assert audit.inspect(rows[:1], labels[:1])["score"][0] == pytest.approx(batch["score"][0], abs=1e-4)
    assert audit.inspect(rows[:0], labels[:0]).empty


@pytest.mark.parametrize("slope", [0, 0.7, 2, 50])
def test_clean_labels_lose_next_to_nothing_however_hard_they_are_to_predict(slope):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2000, 3))
    y = rng.logistic(size=2000) < slope * x[:, 0]
    assert LabelAudit().fit(x, y).findings_["flagged"].mean() < 0.02


def test_a_minority_class_that_cannot_be_predicted_is_not_noise():
    labels = np.random.default_rng(3).random(600) < 0.08
    assert not LabelAudit().fit(people(600), labels).findings_["flagged"].any()


def test_a_lone_wrong_label_is_flagged():
    x, y = make_blobs(400, centers=[[0, 0], [9, 9]], random_state=0)
    y[7] = 1 - y[7]
    assert np.flatnonzero(LabelAudit().fit(x, y).findings_["flagged"]).tolist() == [7]


@pytest.mark.parametrize("classes", [4, 60])
def test_any_number_of_classes(classes):
    x, truth = make_blobs(900, 8, centers=classes, random_state=0)
    y, wrong = flip(truth, 0.1)
    findings = LabelAudit().fit(x, y).findings_
    assert roc_auc_score(wrong, findings["score"]) > 0.98
    assert findings["flagged"][wrong].mean() > 0.5
    assert (findings["suggested"] == truth)[findings["flagged"]].mean() > 0.95


def test_missing_labels_and_tiny_classes_are_reported_apart():
    rows = people(200)
    labels = well_paid(rows).astype(object)
    labels[:6] = [None, np.nan, "", "one", "two", "two"]
    audit = LabelAudit().fit(rows, labels)
    assert audit.findings_["kind"][:6].tolist() == ["missing"] * 3 + ["rare"] * 3
    assert not audit.findings_["flagged"][:6].any() and np.isfinite(audit.findings_["score"]).all()
    counts = {anomaly.details["kind"]: anomaly.details["count"] for anomaly in audit.anomalies()}
    assert (counts["missing"], counts["rare"]) == (3, 3)


def test_a_second_class_of_two_rows_leaves_nothing_to_check():
    audit = LabelAudit().fit(people(40), [1, 1] + [0] * 38)
    assert not audit.findings_["flagged"].any() and len(audit.classes_) == 0


@pytest.mark.parametrize("column", ["text", "tags", "time", "stray", "readings"])
def test_each_kind_of_raw_column_is_read(column):
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 2, 300)
    filler = rng.integers(0, 10**6, 300)
    cells = {
        "text": [f"order {n} was {['great', 'awful'][t]}" for t, n in zip(truth, filler, strict=True)],
        "tags": [[f"t{n % 50}", "ab"[t]] for t, n in zip(truth, filler, strict=True)],
        "time": [f"2024-03-{1 + n % 28:02}T{3 + 12 * t:02}:00:00Z" for t, n in zip(truth, filler, strict=True)],
        "stray": ["oops" if n % 50 == 0 else t + n / 2e6 for t, n in zip(truth, filler, strict=True)],
        "readings": [[t + n / 2e6] * (1 + n % 3) for t, n in zip(truth, filler, strict=True)],
    }[column]
    rows = pd.DataFrame({column: [None, *cells[1:]], "constant": 1, "empty": None})
    y, wrong = flip(truth, 0.1)
    assert roc_auc_score(wrong, LabelAudit().fit(rows, y).findings_["score"]) > 0.95


def test_rows_beyond_the_sample_are_scored_too(noisy):
    rows, labels, wrong, _ = noisy
    audit = LabelAudit(max_rows=300).fit(rows, labels)
    assert audit.confident_joint_.to_numpy().sum() <= 300
    assert roc_auc_score(wrong, audit.findings_["score"]) > 0.97


def test_area_under_the_margin_finds_them_too(noisy):
    rows, labels, wrong, _ = noisy
    audit = LabelAudit("margin").fit(rows, labels)
    assert roc_auc_score(wrong, audit.findings_["score"]) > 0.97
    assert wrong[audit.findings_["flagged"]].mean() > 0.9
    with pytest.raises(InputError, match="inspect needs"):
        audit.inspect(rows, labels)


def test_the_users_own_probabilities_are_used(noisy):
    rows, labels, wrong, _ = noisy
    chances = cross_val_predict(LogisticRegression(), rows[["salary"]] / 1e4, labels, method="predict_proba")
    findings = LabelAudit().fit(rows, labels, chances).findings_
    own = np.where(labels == "high", chances[:, 0], chances[:, 1])
    np.testing.assert_allclose(findings["score"], np.log((1 - own) / own), atol=1e-2)
    assert wrong[findings["flagged"]].mean() > 0.9
    named = pd.DataFrame({"low": chances[:, 1], "high": chances[:, 0]})
    pd.testing.assert_frame_equal(LabelAudit().fit(rows, labels, named).findings_, findings)


@pytest.mark.parametrize(
    ("options", "labels", "probabilities", "message"),
    [
        ({}, np.linspace(0, 1, 50), None, "continuous label with 50"),
        ({}, ["a"] * 50, None, "at least two classes"),
        ({}, [0, 1] * 10, None, "each of 50 rows"),
        ({}, [0, 1] + [None] * 48, None, "10 labelled rows; received 2"),
        ({}, pd.Series([[0], [1, 2]] * 25), None, "one value"),
        ({"method": "vote"}, [0, 1] * 25, None, "received 'vote'"),
        ({}, [0, 1] * 25, np.ones((50, 3)), "a column for each"),
        ({}, [0, 1] * 25, np.full((50, 2), 2.0), "between 0 and 1"),
    ],
)
def test_bad_input_is_refused(options, labels, probabilities, message):
    with pytest.raises(InputError, match=message):
        LabelAudit(**options).fit(people(50), labels, probabilities)


def test_it_does_not_load_tensorflow():
    code = "import sys; from picket_tfx import LabelAudit; sys.exit('tensorflow' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
