import apache_beam as beam
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import roc_auc_score

from picket_tfx.beam.knn_shapley import KnnShapley, Points
from picket_tfx.importance.knn_shapley import knn_shapley
from picket_tfx.importance.task import Task

ROWS, WRONG = 600, 40
X, Y = make_blobs(ROWS + 150, centers=3, random_state=1)
Y[:WRONG] = (Y[:WRONG] + 1) % 3
POINTS = Points(X, Y, pd.DataFrame({"hash": np.arange(len(Y), dtype=np.uint64)}))
EXACT = knn_shapley(Task.from_arrays(X[:ROWS], Y[:ROWS], X[ROWS:], Y[ROWS:]), 5)["value"].to_numpy()


def values(folder, max_rows, validation_batches=((600, 610), (610, 750))):
    training = [POINTS.take(part) for part in np.array_split(np.random.default_rng(0).permutation(ROWS), 4)]
    validation = [POINTS.take(np.arange(*ends)) for ends in validation_batches]
    with beam.Pipeline(argv=["--runner=FnApiRunner", "--sdk_container_image=unused"]) as pipeline:
        inputs = pipeline | "Training" >> beam.Create(training), pipeline | "Validation" >> beam.Create(validation)
        inputs | KnnShapley(5, max_rows) | beam.Map(lambda table: table.to_parquet(folder / str(table["hash"].min())))
    table = pd.read_parquet(folder).sort_values("hash")
    assert table["hash"].tolist() == list(range(ROWS))
    return table["value"].to_numpy()


def test_batches_of_any_size_and_order_give_the_exact_values(tmp_path):
    assert values(tmp_path, ROWS) == pytest.approx(EXACT, abs=1e-12)


def test_shards_keep_the_scale_of_the_values_and_the_harmful_rows(tmp_path):
    sharded = values(tmp_path, 200)
    assert sharded.sum() == pytest.approx(EXACT.sum(), rel=0.05)
    assert roc_auc_score(np.arange(ROWS) < WRONG, -sharded) > 0.99


def test_without_validation_rows_no_row_has_a_value(tmp_path):
    assert np.isnan(values(tmp_path, ROWS, ())).all()
