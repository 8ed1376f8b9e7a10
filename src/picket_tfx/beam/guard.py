"""A guarded model in Beam, on bounded or unbounded input."""

from collections.abc import Iterable, Iterator
from typing import Any, override

import apache_beam as beam
import numpy as np
import pandas as pd
import tensorflow as tf
from apache_beam.pvalue import DoOutputsTuple
from apache_beam.utils.windowed_value import WindowedValue

from picket_tfx.beam.examples import OncePerWorker
from picket_tfx.formats.records.examples import append_features, encode
from picket_tfx.formats.records.parsing import as_example
from picket_tfx.formats.records.row_scores import PREFIX
from picket_tfx.report.digest import Digest
from picket_tfx.serving.served import ServedGuard
from picket_tfx.table.batch import Batch

ACCEPTED, FLAGGED, DIGESTS = "accepted", "flagged", "digests"
_BATCH_ROWS = 1024


class GuardExamples(beam.PTransform):
    """Splits tf.Examples, serialized or not, into `accepted` and `flagged` serialized Examples.

        result = records | GuardExamples(pushed_model_folder)
        result.flagged | "Quarantine" >> ...

    Every record comes out once, in its own window and with its own timestamp, and with the features
    `picket_prediction`, `picket_score`, `picket_flagged`, `picket_column` and `picket_reason` added. Bytes that are no
    tf.Example come out flagged, in the feature `picket_record` of a new one. Nothing waits for a window to close.

    Args:
        folder: the guarded SavedModel, which each worker loads once.
    """

    def __init__(self, folder: str) -> None:
        super().__init__()
        self._guard = OncePerWorker(ServedGuard, folder)

    @override
    def expand(self, records: beam.PCollection) -> DoOutputsTuple:
        return records | "Guard" >> beam.ParDo(_GuardRecords(self._guard)).with_outputs(FLAGGED, main=ACCEPTED)


class GuardBatches(beam.PTransform):
    """As `GuardExamples`, from batches to batches, with a third output: a Digest of each batch's findings."""

    def __init__(self, guard: OncePerWorker[ServedGuard]) -> None:
        super().__init__()
        self._guard = guard

    @override
    def expand(self, batches: beam.PCollection) -> DoOutputsTuple:
        return batches | "Guard" >> beam.FlatMap(_guard_batch, self._guard).with_outputs(
            FLAGGED, DIGESTS, main=ACCEPTED
        )


class MergeDigests(beam.CombineFn):
    @override
    def create_accumulator(self) -> Digest:
        return Digest()

    @override
    def add_input(self, merged: Digest, digest: Digest) -> Digest:
        return Digest.merge([merged, digest])

    @override
    def merge_accumulators(self, accumulators: Iterable[Digest]) -> Digest:
        return Digest.merge(accumulators)

    @override
    def extract_output(self, merged: Digest) -> Digest:
        return merged


class _GuardRecords(beam.DoFn):
    """Batches by itself, since Beam's BatchElements drops each element's timestamp.

    Beam derives coders from annotations, so elements that may be tagged or windowed are left as `Any`.
    """

    def __init__(self, guard: OncePerWorker[ServedGuard]) -> None:
        self._guard = guard

    @override
    def start_bundle(self) -> None:
        self._waiting: list[WindowedValue] = []

    @override
    def process(
        self,
        record: Any,
        timestamp: Any = beam.DoFn.TimestampParam,
        window: Any = beam.DoFn.WindowParam,
        pane: Any = beam.DoFn.PaneInfoParam,
    ) -> Iterator[Any]:
        serialized = record.SerializeToString() if isinstance(record, tf.train.Example) else record
        self._waiting.append(WindowedValue(serialized, timestamp, (window,), pane))
        if len(self._waiting) >= _BATCH_ROWS:
            yield from self.finish_bundle()

    @override
    def finish_bundle(self) -> Iterator[Any]:
        waiting, self._waiting = self._waiting, []
        if not waiting:
            return
        records = [each.value for each in waiting]
        rows, findings = self._guard().inspect(records)
        for each, record, flagged in zip(waiting, _marked(records, rows, findings), findings["flagged"], strict=True):
            windowed = each.with_value(record)
            yield beam.pvalue.TaggedOutput(FLAGGED, windowed) if flagged else windowed


def _guard_batch(records: list[bytes], guard: OncePerWorker) -> Iterator[Any]:
    """Beam checks arguments against these annotations, and matches no object with a subscripted generic class."""
    rows, findings = guard().inspect(records)
    marked = np.array(_marked(records, rows, findings.assign(row=rows.ids)), object)
    flagged = findings["flagged"].to_numpy()
    yield marked[~flagged].tolist()
    yield beam.pvalue.TaggedOutput(FLAGGED, marked[flagged].tolist())
    shown = rows.frame.drop(columns=guard().key, errors="ignore")
    yield beam.pvalue.TaggedOutput(DIGESTS, Digest.of(shown, findings, ids=rows.ids))


def _marked(records: list[bytes], rows: Batch, findings: pd.DataFrame) -> list[bytes]:
    records = list(records)
    for position in rows.problems:
        if as_example(records[position]) is None:
            (records[position],) = encode({f"{PREFIX}record": [records[position]]})
    return append_features(records, {PREFIX + name: column for name, column in findings.items()})
