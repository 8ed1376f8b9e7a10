import pickle

import numpy as np
import pandas as pd
import pytest

from picket_tfx.report import digest as module
from picket_tfx.report.digest import Digest
from picket_tfx.report.summary import summarize
from tests.report.batches import pinned, served


@pytest.fixture
def small_bounds(monkeypatch):
    monkeypatch.setattr(module, "SAMPLE_ROWS", 100)
    monkeypatch.setattr(module, "WORST_ROWS", 20)


def test_counts_are_exact():
    frame, findings = pinned()
    digest = Digest.of(frame, findings)
    tampa, taxed = (frame["age"] == -1).sum(), (frame["tax"] == 5).sum()
    assert (digest.rows, digest.flagged) == (1200, tampa + taxed)
    assert digest.blame == {"age": tampa, "tax": taxed}
    assert digest.kinds == {"corrupt": tampa + taxed, "rare": 1}
    assert digest.histogram.sum(axis=1).tolist() == [1200 - digest.flagged, digest.flagged]


@pytest.mark.parametrize("seed", range(3))
def test_order_and_size_of_batches_change_nothing(small_bounds, seed):
    frame, findings = pinned()
    findings["score"] = findings["score"].round()  # Ties must not be broken by arrival.
    rng = np.random.default_rng(seed)
    batches = np.split(rng.permutation(len(frame)), np.sort(rng.integers(0, len(frame), 8)))
    merged = Digest()
    for batch in batches:
        merged = Digest.merge([Digest.of(frame.iloc[batch], findings.iloc[batch]), merged])
    whole = Digest.of(frame, findings)
    assert summarize(merged) == summarize(whole)
    pd.testing.assert_frame_equal(merged.sample.rows, whole.sample.rows)


def test_sample_is_bounded_and_its_weights_restore_the_table(small_bounds):
    frame, findings = pinned()
    rows, sampled, weights = Digest.of(frame, findings).sample
    assert len(rows) == 200
    assert weights.sum() == pytest.approx(1200)
    assert weights[sampled["flagged"]].sum() == pytest.approx(findings["flagged"].sum())
    assert np.average(rows["city"] == "Tampa", weights=weights) == pytest.approx(1 / 6, abs=0.03)


def test_a_large_fault_leaves_room_for_the_others(small_bounds):
    worst = Digest.of(*pinned()).worst.findings
    assert worst["column"].value_counts().to_dict() == {"age": 16, "tax": 3, "": 1}
    assert worst["score"].is_monotonic_decreasing


def test_cell_scores_mark_further_bad_cells():
    frame, findings = pinned()
    chances = pd.DataFrame({"age": 0.9, "city": 0.6, "state": 0.1}, index=frame.index)
    assert summarize(Digest.of(frame, findings, chances))["worst"][0]["bad"] == ["age", "city"]


def test_serving_rows_are_counted_by_prediction():
    digest = Digest.of(*served())
    assert digest.classes == {"high": 150, "low": 150}
    assert digest.flagged_classes == {"high": 50}


def test_long_cells_do_not_grow_the_digest():
    frame = pd.DataFrame({"text": ["x" * 500_000], "list": [np.arange(100_000)], "bytes": [b"\xff" * 500_000]})
    digest = Digest.of(frame, pd.DataFrame({"score": [1e9], "flagged": [True], "value": frame["text"]}))
    assert len(pickle.dumps(digest)) < 30_000
    assert digest.histogram[1, -1] == 1


def test_a_large_integer_survives_a_batch_with_gaps():
    findings = pd.DataFrame({"score": [1.0], "flagged": [True]})
    batches = [Digest.of(pd.DataFrame({"n": [n]}), findings, ids=[i]) for i, n in enumerate([2**60 + 1, np.nan])]
    assert {row["cells"]["n"] for row in summarize(Digest.merge(batches))["worst"]} == {str(2**60 + 1), ""}


@pytest.mark.filterwarnings("error::FutureWarning")
def test_every_type_of_column_is_shown():
    frame = pd.DataFrame(
        {
            0: pd.array([1, None], "Int64"),
            "when": pd.to_datetime(["2024-03-01 12:00", None], utc=True),
            "kind": pd.Categorical(["a", None]),
            "name": pd.array(["b", None], "string"),
            "mixed": [1.5, "word"],
            "tags": [["x", "y"], None],
        },
        index=["r", "r"],
    )
    findings = pd.DataFrame({"score": [2.0, 1.0], "flagged": True}, index=frame.index)
    digest = Digest.merge(Digest.of(frame[i : i + 1], findings[i : i + 1]) for i in range(2))
    assert [list(row["cells"].values()) for row in summarize(digest)["worst"]] == [
        ["1", "2024-03-01 12:00:00+00:00", "a", "b", "1.5", "[x, y]"],
        ["", "", "", "", "word", ""],
    ]


def test_no_rows_give_an_empty_digest():
    frame, findings = pinned()
    empty = Digest.merge([Digest(), Digest.of(frame[:0], findings[:0])])
    assert empty.rows == len(empty.sample.rows) == len(empty.sample.findings["flagged"]) == 0
