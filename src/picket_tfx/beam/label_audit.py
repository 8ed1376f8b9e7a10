"""LabelAuditor's Beam job: fit on a sample, judge every label, and value the training rows."""

import dataclasses
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict, override

import apache_beam as beam
import numpy as np
import pandas as pd

from picket_tfx.beam.examples import ReadBatches, SampleRecords, WriteRecords
from picket_tfx.beam.knn_shapley import KnnShapley, Points
from picket_tfx.core.errors import InputError
from picket_tfx.formats.records.carried_spec import ROWS_TO_DESCRIBE, Declared
from picket_tfx.formats.records.examples import Decoder, content_hashes
from picket_tfx.formats.records.label_scores import encode_label_scores
from picket_tfx.importance.features import Features
from picket_tfx.labels.label_findings import label_anomalies, tally
from picket_tfx.screening.labels import LabelCheck
from picket_tfx.table.batch import Batch
from picket_tfx.table.labels import NO_CLASS

AUDITED = "audited"
_VALIDATION_BATCH = 250


@dataclass(frozen=True)
class Plan:
    """What to audit and how. See LabelAuditorConfig. `validation_split` is "" when no row is to be valued."""

    decoder: Decoder
    declared: Declared
    train_split: str
    validation_split: str
    max_rows: int
    max_validation_rows: int
    neighbours: int
    seed: int


class LabelOutcome(TypedDict):
    """`status` is AUDITED, or says why not. `counts` are of rows, by kind of finding."""

    status: str
    counts: dict[str, int]
    anomalies: list[dict[str, Any]]


class Auditor:
    """A LabelCheck fitted on a sample of records. `status` is AUDITED, or says why these labels cannot be."""

    def __init__(self, records: list[bytes], plan: Plan) -> None:
        self._decoder, sample = plan.decoder, plan.decoder(records)
        rows, hashes = sample.frame[sample.readable], content_hashes(records)[sample.readable]
        try:
            spec = plan.declared.spec(rows)
            self._check = LabelCheck(rows[: plan.max_rows], hashes[: plan.max_rows], spec, plan.seed)
            self._features, self.status = Features(rows[: plan.max_rows], spec), AUDITED
        except InputError as error:
            self.status = f"The labels were not checked. {error}"

    def judge(self, records: list[bytes], valued: bool) -> Iterator[Any]:
        """A batch's "tally", the "points" of its labelled rows if they are `valued`, and the others' scores."""
        batch, hashes = self._decoder(records), content_hashes(records)
        scores = self._check.judge(batch, hashes).assign(
            row=batch.ids, number=batch.numbers, hash=hashes, record=hashes.view(np.int64), value=np.nan
        )
        yield beam.pvalue.TaggedOutput("tally", tally(scores[batch.readable]))
        wanted = valued & self._labelled(batch)
        if wanted.any():
            yield beam.pvalue.TaggedOutput("points", self._points(batch.frame[wanted], scores[wanted]))
        if not wanted.all():
            yield scores[~wanted]

    def validation(self, records: list[bytes]) -> Iterator[Points]:
        """The labelled rows among `records`, in batches that workers can share out."""
        batch = self._decoder(records)
        rows = batch.frame[self._labelled(batch)]
        for start in range(0, len(rows), _VALIDATION_BATCH):
            some = rows.iloc[start : start + _VALIDATION_BATCH]
            yield self._points(some, pd.DataFrame(index=some.index))

    def _labelled(self, batch: Batch) -> np.ndarray:
        return batch.readable & (self._check.classes(batch.frame) != NO_CLASS).to_numpy()

    def _points(self, frame: pd.DataFrame, table: pd.DataFrame) -> Points:
        classes = pd.util.hash_array(self._check.classes(frame).to_numpy())
        return Points(self._features.views(frame).dense, classes, table)


class AuditLabels(beam.PTransform):
    """Reads each split's `files`, and writes its scores to its folder in `folders`.

    Gives one element, a `LabelOutcome`.
    """

    def __init__(self, plan: Plan, files: Mapping[str, Sequence[str]], folders: Mapping[str, str]) -> None:
        super().__init__()
        self._plan, self._files, self._folders = plan, files, folders

    @override
    def expand(self, pipeline: beam.Pipeline) -> beam.PCollection:
        plan = self._plan
        batches = {split: pipeline | f"Read[{split}]" >> ReadBatches(files) for split, files in self._files.items()}
        # Fitted on a worker, because a forest is too large to travel in the job's graph.
        sample = batches[plan.train_split] | "Sample" >> SampleRecords(max(plan.max_rows, ROWS_TO_DESCRIBE), plan.seed)
        auditor = beam.pvalue.AsSingleton(sample | "Fit" >> beam.Map(Auditor, plan))
        tallies = []
        for split, own in batches.items():
            valued = split == plan.train_split and bool(plan.validation_split)
            judged = own | f"Judge[{split}]" >> beam.FlatMap(_judge, auditor, valued).with_outputs(
                "tally", "points", main="scores"
            )
            tallies.append(judged.tally)
            scores = judged.scores
            if valued:
                validation = (
                    batches[plan.validation_split]
                    | "SampleValidation" >> SampleRecords(plan.max_validation_rows, plan.seed)
                    | "EncodeValidation" >> beam.FlatMap(_validation, auditor)
                )
                values = (judged.points, validation) | "KnnShapley" >> KnnShapley(plan.neighbours, plan.max_rows)
                scores = (scores, values) | "JoinValued" >> beam.Flatten()
            records = scores | f"Encode[{split}]" >> beam.Map(encode_label_scores)
            records | f"Write[{split}]" >> WriteRecords(self._folders[split])
        counts = tallies | "JoinTallies" >> beam.Flatten() | "Count" >> beam.CombineGlobally(_added)
        return counts | "Conclude" >> beam.Map(_outcome, auditor, plan.declared.label)


def _judge(records: list[bytes], auditor: Auditor, valued: bool) -> Iterable[Any]:
    return auditor.judge(records, valued) if auditor.status == AUDITED else ()


def _validation(records: list[bytes], auditor: Auditor) -> Iterable[Points]:
    return auditor.validation(records) if auditor.status == AUDITED else ()


def _added(tallies: Iterable[dict[str, int]]) -> dict[str, int]:
    """Beam's coder for a mapping gives back a plain dict, not a Counter."""
    return dict(sum(map(Counter, tallies), Counter()))


def _outcome(added: dict[str, int], auditor: Auditor, label: str) -> LabelOutcome:
    counts = Counter(added)
    return {
        "status": auditor.status,
        "counts": {"rows": counts.total(), **{kind: counts[kind] for kind in ("wrong", "missing", "rare")}},
        "anomalies": [dataclasses.asdict(anomaly) for anomaly in label_anomalies(counts, label)],
    }
