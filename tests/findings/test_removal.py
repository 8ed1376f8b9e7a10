import numpy as np
import pandas as pd
import pytest

from picket_tfx.core.errors import InputError
from picket_tfx.findings import removal
from picket_tfx.table.labels import class_names


def withhold(table, ids, labels=None):
    ranks, classes = removal.rank(table, ids), class_names(labels, len(table))
    cap = removal.Cap.of(removal.Tally.of(ranks, classes), label="" if labels is None else labels.name)
    return cap.removes(ranks, classes), cap.anomalies


def findings(scores, unreadable=()):
    table = pd.DataFrame({"score": np.asarray(scores, float), "kind": ""})
    table.loc[list(unreadable), "kind"] = "unreadable"
    return table.assign(flagged=table["score"] > 0)


def test_under_the_cap_every_flagged_row_goes():
    removed, anomalies = withhold(findings([-1] * 9 + [3]), range(10))
    assert removed.tolist() == [False] * 9 + [True]
    assert anomalies == []


def test_a_clean_table_loses_nothing():
    removed, anomalies = withhold(findings([-1] * 10), range(10), pd.Series(["a"] * 10, name="y"))
    assert not removed.any() and not anomalies


def test_over_the_cap_the_worst_go_first():
    removed, [anomaly] = withhold(findings(np.arange(100) - 40), range(100))
    assert np.flatnonzero(removed).tolist() == list(range(65, 100))
    assert (anomaly.check, anomaly.details["spared"]) == ("rows", 24)


def test_a_class_is_not_emptied():
    labels = pd.Series(["common"] * 80 + ["rare"] * 20, name="y")
    removed, [anomaly] = withhold(findings([5] + [-1] * 79 + list(range(1, 21))), range(100), labels)
    assert np.flatnonzero(removed).tolist() == [0, *range(93, 100)]
    assert anomaly.column == "y" and "y = rare" in anomaly.message


def test_equal_scores_fill_the_cap_without_passing_it():
    removed, _ = withhold(findings([7] * 6000 + [-1] * 4000), range(10_000))
    assert 3300 < removed.sum() <= 3500


def test_unreadable_rows_always_go():
    removed, _ = withhold(findings([9] * 10, unreadable=range(5)), range(10))
    assert removed.tolist() == [True] * 5 + [False] * 5


def test_batches_agree_with_the_whole_table():
    rng = np.random.default_rng(0)
    table, labels = findings(rng.normal(0, 5, 900), [3]), pd.Series(rng.integers(0, 3, 900), name="y")
    ranks, classes = removal.rank(table, table.index), class_names(labels, 900)
    parts = np.array_split(rng.permutation(900), 7)
    cap = removal.Cap.of(sum((removal.Tally.of(ranks[part], classes[part]) for part in parts), removal.Tally()))
    whole, _ = withhold(table, table.index, labels)
    assert (cap.removes(ranks, classes) == whole).all()
    assert cap.removed == whole.sum() <= 315


def test_a_cap_must_be_a_share():
    with pytest.raises(InputError, match="35"):
        removal.check_max_removed(35)
