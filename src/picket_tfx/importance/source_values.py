"""Exact Shapley values of sources, where one key (a vendor, a file, a joined record) stands behind many rows.

Datascope's one-neighbour algorithm for fork pipelines (Karlaš et al.). A source is present or absent as a whole, and
only its nearest row can decide a prediction, so sources are valued as if each were that row.
O(validation rows x rows x features) time, and O(rows) memory.
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from picket_tfx.importance.knn_shapley import distance_keys, nearest_first, summed_values
from picket_tfx.importance.task import Task, labelled_part


def source_values(task: Task, sources: ArrayLike) -> pd.DataFrame:
    """Each source's share of one-neighbour validation accuracy, split evenly among its rows.

    Args:
        task: the rows to value.
        sources: one key per row given to the task. Rows without a key form one source.

    Returns:
        The usual table with a `source` column: `result.groupby("source")["value"].sum()` values the sources.
    """
    keys = labelled_part(sources, task.labelled)
    source = pd.factorize(keys, use_na_sentinel=False)[0]
    sizes = np.bincount(source)
    by_source, starts = np.argsort(source), np.cumsum(sizes) - sizes
    total = np.zeros(len(sizes))
    for distances, wanted in distance_keys(task):
        order = nearest_first(np.minimum.reduceat(distances[:, by_source], starts, axis=1), len(source))
        total += summed_values(source[order], task.y[order] == wanted[:, None], neighbours=1)
    return task.result((total / sizes)[source] / len(task.y_validation)).assign(source=np.asarray(sources))
