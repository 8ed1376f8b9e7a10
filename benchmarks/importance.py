"""KNN-Shapley beside pyDVL's, and LabelAudit beside cleanlab's score.

.venv-benchmarks/bin/python -m benchmarks.importance FOLDER [TABLE ...]
"""

import argparse
import tracemalloc

import numpy as np
import pandas as pd
from pydvl.valuation import Dataset, KNNShapleyValuation
from sklearn import datasets
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier

from benchmarks import peers, tables
from benchmarks.measure import timed
from picket_tfx import LabelAudit
from picket_tfx.importance.knn_shapley import knn_shapley
from picket_tfx.importance.task import Task

NEIGHBOURS = 5
FLIPPED = 0.1


def peak_megabytes(work, *arguments):
    tracemalloc.start()
    work(*arguments)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 2**20


def split(rows, validation_rows):
    x, y = datasets.make_classification(rows + validation_rows, 20, n_informative=10, n_classes=3, random_state=0)
    return x[:rows], y[:rows], x[rows:], y[rows:]


def our_values(*arrays):
    return knn_shapley(Task.from_arrays(*arrays), NEIGHBOURS)["value"].to_numpy()


def pydvl_values(x, y, x_validation, y_validation):
    valuation = KNNShapleyValuation(KNeighborsClassifier(NEIGHBOURS), Dataset(x_validation, y_validation), False)
    result = valuation.fit(Dataset(x, y)).result
    return result.values[np.argsort(result.indices)]


def compare_shapley(rows, validation_rows):
    arrays = split(rows, validation_rows)
    (ours, our_seconds), (theirs, their_seconds) = timed(our_values, *arrays), timed(pydvl_values, *arrays)
    print(f"KNN-Shapley, {rows:,} rows on {validation_rows:,} validation rows")
    print(f"  Picket {our_seconds:.2f} s, pyDVL {their_seconds:.2f} s: {their_seconds / our_seconds:.0f} times as fast")
    print(f"  largest difference {np.abs(ours - theirs).max():.1e}, among values up to {np.abs(theirs).max():.1e}")
    for count in (validation_rows, 4 * validation_rows, 16 * validation_rows):
        task = Task.from_arrays(*split(rows, count))
        print(f"  working memory with {count:,} validation rows: {peak_megabytes(knn_shapley, task):.1f} MB")


def compare_labels(rows, labels):
    rng = np.random.default_rng(0)
    clean, classes = pd.factorize(labels, sort=True)
    flipped = rng.random(len(clean)) < FLIPPED
    codes = (clean + flipped * rng.integers(1, len(classes), len(clean))) % len(classes)
    audit, seconds = timed(LabelAudit().fit, rows, codes)
    peer, peer_seconds = timed(peers.self_confidence, rows, codes)
    flagged = audit.findings_["flagged"].to_numpy()
    return {
        "auroc": roc_auc_score(flipped, audit.findings_["score"]),
        "peer_auroc": roc_auc_score(flipped, -peer),
        "precision": (flagged & flipped).sum() / max(1, flagged.sum()),
        "recall": flagged[flipped].mean(),
        "flagged_when_clean": LabelAudit().fit(rows, clean).findings_["flagged"].mean(),
        "seconds": seconds,
        "peer_seconds": peer_seconds,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    tables.add_arguments(parser)
    parser.add_argument("--rows", type=int, default=10_000)
    parser.add_argument("--validation-rows", type=int, default=1_000)
    arguments = parser.parse_args()
    compare_shapley(arguments.rows, arguments.validation_rows)
    labelled = [table for table in tables.load_all(arguments.folder, arguments.names) if table.labels is not None]
    results = {table.name: compare_labels(table.features, table.labels) for table in labelled}
    print(f"\nLabels, {FLIPPED:.0%} flipped")
    print(pd.DataFrame(results).T.round(3).to_string())


if __name__ == "__main__":
    main()
