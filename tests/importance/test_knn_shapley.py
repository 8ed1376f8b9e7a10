import tracemalloc

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from picket_tfx import InputError
from picket_tfx.importance.knn_shapley import knn_shapley
from picket_tfx.importance.source_values import source_values
from picket_tfx.importance.task import Task
from tests.importance.brute_force import neighbour_score, semivalues, tiny_task
from tests.tables import people, well_paid


@pytest.mark.parametrize("neighbours", [1, 3, 10])
def test_values_match_brute_force(neighbours):
    task = tiny_task(rows=8)
    expected = semivalues(lambda rows: neighbour_score(task, rows, neighbours), 8)
    np.testing.assert_allclose(knn_shapley(task, neighbours)["value"], expected, atol=1e-12)


def test_equal_distances_go_to_the_earlier_row():
    task = Task.from_arrays([[0], [0], [0], [4], [4]], [0, 1, 0, 1, 0], [[0], [3]], [1, 0])
    expected = semivalues(lambda rows: neighbour_score(task, rows, 2), 5)
    np.testing.assert_allclose(knn_shapley(task, 2)["value"], expected, atol=1e-12)


def test_values_add_up_across_chunks_in_memory_that_does_not_grow():
    peaks = []
    for validation_rows in (600, 4000):
        task = tiny_task(1000, validation_rows)
        tracemalloc.start()
        total = knn_shapley(task)["value"].sum()
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert total == pytest.approx(neighbour_score(task, list(range(1000)), 5))
    assert peaks[1] < 1.2 * peaks[0]


def test_wrong_labels_in_a_raw_table_score_highest_and_missing_ones_zero():
    rows, validation = people(400).set_axis(range(400, 0, -1)), people(200, seed=1)
    wrong = np.arange(400) % 10 == 1
    labels = (well_paid(rows) ^ wrong).mask(np.arange(400) == 0)
    result = knn_shapley(Task.from_frames(rows, labels, validation, well_paid(validation)))
    assert result.index.equals(rows.index) and result["value"].iloc[0] == 0
    assert roc_auc_score(wrong, result["score"]) > 0.9


def test_source_values_match_brute_force():
    task = tiny_task(rows=14, validation_rows=9)
    sources = np.array(list("abcdeabcaabdda"))
    expected = semivalues(
        lambda chosen: neighbour_score(task, np.flatnonzero(np.isin(sources, np.array(list("abcde"))[chosen])), 1), 5
    )
    np.testing.assert_allclose(source_values(task, sources).groupby("source")["value"].sum(), expected, atol=1e-12)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        (([[0], [np.nan]], [0, 1], [[0]], [0]), "finite numbers"),
        (([[0], [1]], [0, 1], [[0, 1]], [0]), "1 features; validation rows, 2"),
        (([[0], [1]], [0, 1], [[0]], [None]), "labelled validation row"),
        (([[0], [1]], [0, 1], [[0]], ["0"]), "received '0'"),
    ],
)
def test_a_bad_task_is_refused(arrays, message):
    with pytest.raises(InputError, match=message):
        Task.from_arrays(*arrays)
