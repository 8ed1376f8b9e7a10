"""KNN-Shapley on Beam, parallel over validation rows."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, override

import apache_beam as beam
import numpy as np
import pandas as pd

from picket_tfx.importance.knn_shapley import knn_shapley
from picket_tfx.importance.task import Task


class Points(NamedTuple):
    """Labelled rows as numbers.

    Attributes:
        x, y: (rows, features), and an integer for each row's class.
        table: what is known of each row. For rows to value it has a `hash`, which decides their shard and their order.
    """

    x: np.ndarray
    y: np.ndarray
    table: pd.DataFrame

    def take(self, places: np.ndarray) -> "Points":
        return Points(self.x[places], self.y[places], self.table.iloc[places])


class KnnShapley(beam.PTransform):
    """From batches of training Points and of validation Points, the training rows' tables with a `value` column.

    Up to `max_rows` rows are valued together, which is exact. More are dealt into random shards of about that size or
    less, and a row's value in its shard is divided by the number of shards. A worker holds one shard at a time.
    """

    def __init__(self, neighbours: int, max_rows: int) -> None:
        super().__init__()
        self._neighbours, self._max_rows = neighbours, max_rows

    @override
    def expand(self, inputs: tuple[beam.PCollection, beam.PCollection]) -> beam.PCollection:
        training, validation = inputs
        rows, validation_rows = (
            beam.pvalue.AsSingleton(
                points
                | f"Size{name}" >> beam.Map(lambda part: len(part.y))
                | f"Count{name}" >> beam.CombineGlobally(sum)
            )
            for name, points in (("Training", training), ("Validation", validation))
        )
        shards = (
            training
            | "Deal" >> beam.FlatMap(_deal, rows, self._max_rows)
            | "Gather" >> beam.GroupByKey()
            | "Stack" >> beam.MapTuple(_stack)
        )
        sums = (
            validation
            | "Spread" >> beam.Reshuffle()
            | "Value" >> beam.FlatMap(_value, beam.pvalue.AsIter(shards), self._neighbours)
            | "Sum" >> beam.CombinePerKey(sum)
        )
        tables = shards | "Tables" >> beam.MapTuple(lambda shard, points: (shard, points.table))
        return (
            (tables, sums)
            | "Join" >> beam.CoGroupByKey()
            | "Average" >> beam.Map(_average, rows, validation_rows, self._max_rows)
        )


def _shard_count(rows: int, max_rows: int) -> int:
    return -(-rows // max_rows)


def _deal(points: Points, rows: int, max_rows: int) -> Iterator[tuple[int, Points]]:
    shards = points.table["hash"].to_numpy() % np.uint64(max(1, _shard_count(rows, max_rows)))
    for shard in np.unique(shards):
        yield int(shard), points.take(np.flatnonzero(shards == shard))


def _stack(shard: int, parts: Iterable[Points]) -> tuple[int, Points]:
    x, y, tables = zip(*parts, strict=True)
    points = Points(np.concatenate(x), np.concatenate(y), pd.concat(tables, ignore_index=True))
    # Equal distances go to the earlier row, so the order must not be the runner's.
    return shard, points.take(np.argsort(points.table["hash"].to_numpy(), kind="stable"))


def _value(
    validation: Points, shards: Iterable[tuple[int, Points]], neighbours: int
) -> Iterator[tuple[int, np.ndarray]]:
    """Each shard's values, summed over one batch of validation rows."""
    if not len(validation.y):
        return
    for shard, points in shards:
        labelled = (pd.Series(np.ones(len(side.y), bool)) for side in (points, validation))
        task = Task(points.x, points.y, validation.x, validation.y, *labelled)
        yield shard, knn_shapley(task, neighbours)["value"].to_numpy() * len(validation.y)


def _average(joined: tuple, rows: int, validation_rows: int, max_rows: int) -> pd.DataFrame:
    _, ((table,), sums) = joined
    total = next(iter(sums), np.nan)  # Without validation rows, no row has a value.
    return table.assign(value=total / max(1, validation_rows) / _shard_count(rows, max_rows))
