"""LabelAuditor's Beam job: fit on a sample, judge every label, and value the training rows."""

import dataclasses
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import apache_beam as beam
import numpy as np
import pandas as pd

from picket_tfx.beam.examples import ReadBatches, SampleRecords, WriteRecords
from picket_tfx.beam.knn_shapley import KnnShapley, Points
from picket_tfx.core.errors import InputError
from picket_tfx.estimators.label_audit import LabelAudit
from picket_tfx.findings.removal import NO_CLASS, class_names
from picket_tfx.formats.records.examples import Decoder, Rows, content_hashes
from picket_tfx.formats.records.label_scores import encode_label_scores
from picket_tfx.importance.features import Features
from picket_tfx.labels.label_findings import label_anomalies, tally
from picket_tfx.table.inference import Kind

AUDITED = "audited"
_VALIDATION_BATCH = 250
_FINDINGS = ["score", "flagged", "suggested", "kind"]


@dataclass(frozen=True)
class Plan:
    """What to audit and how. See LabelAuditorConfig. `validation_split` is "" when no row is to be valued."""

    decoder: Decoder
    label: str
    kinds: Mapping[str, Kind]
    exclude: Sequence[str]
    train_split: str
    validation_split: str
    max_rows: int
    max_validation_rows: int
    neighbours: int
    seed: int


class Auditor:
    """A LabelAudit fitted on a sample of records. `status` is AUDITED, or says why these labels cannot be."""

    def __init__(self, records: list[bytes], plan: Plan) -> None:
        self._plan, rows = plan, plan.decoder(records)
        frame, labels = rows.frame[rows.readable], self._labels(rows)[rows.readable]
        exclude = [*plan.exclude, plan.label]
        try:
            self._audit = LabelAudit(kinds=plan.kinds, exclude=exclude, max_rows=plan.max_rows, random_state=plan.seed)
            self._audit.fit(frame, labels)
            self._features = Features(frame, plan.kinds, exclude)
        except InputError as error:
            self.status = f"The labels were not checked. {error}"
            return
        # The models remember these rows, so theirs are the out-of-fold findings.
        fitted = self._audit.findings_[_FINDINGS].set_axis(content_hashes(records)[rows.readable])
        self._fitted, self.status = fitted[~fitted.index.duplicated()], AUDITED

    def judge(self, records: list[bytes], valued: bool) -> Iterator[Any]:
        """A batch's "tally", the "points" of its labelled rows if they are `valued`, and the others' scores."""
        rows, hashes = self._plan.decoder(records), content_hashes(records)
        labels, places = self._labels(rows), self._fitted.index.get_indexer(hashes)
        fitted, new = places >= 0, (places < 0) & rows.readable
        parts = [
            self._fitted.iloc[places[fitted]].set_axis(rows.frame.index[fitted]),
            self._audit.inspect(rows.frame[new], labels[new])[_FINDINGS],
            pd.DataFrame({"score": 0.0, "flagged": False, "suggested": "", "kind": ""}, list(rows.problems)),
        ]
        scores = pd.concat([part for part in parts if len(part)]).sort_index()
        scores = scores.assign(row=rows.ids, number=rows.numbers, hash=hashes, value=np.nan)
        scores["suggested"] = scores["suggested"].astype(object).fillna("")
        yield beam.pvalue.TaggedOutput("tally", tally(scores[rows.readable]))
        wanted = valued & rows.readable & (labels != NO_CLASS).to_numpy()
        if wanted.any():
            yield beam.pvalue.TaggedOutput("points", self._points(rows.frame[wanted], labels[wanted], scores[wanted]))
        if not wanted.all():
            yield scores[~wanted]

    def validation(self, records: list[bytes]) -> Iterator[Points]:
        """The labelled rows among `records`, in batches that workers can share out."""
        rows = self._plan.decoder(records)
        labels = self._labels(rows)
        labelled = rows.frame.index[rows.readable & (labels != NO_CLASS)]
        for start in range(0, len(labelled), _VALIDATION_BATCH):
            batch = labelled[start : start + _VALIDATION_BATCH]
            yield self._points(rows.frame.loc[batch], labels[batch], pd.DataFrame(index=batch))

    def _labels(self, rows: Rows) -> pd.Series:
        """As text, so that a class is the same in a batch with gaps, whose integers are floats."""
        return pd.Series(class_names(rows.frame[self._plan.label], len(rows.frame)), name=self._plan.label)

    def _points(self, frame: pd.DataFrame, labels: pd.Series, table: pd.DataFrame) -> Points:
        return Points(self._features.views(frame).dense, pd.util.hash_array(labels.to_numpy()), table)


class AuditLabels(beam.PTransform):
    """Reads each split's `files`, and writes its scores to its folder in `folders`.

    Gives one element, of JSON values: the `status`, the `counts` of rows by kind of finding, and the `anomalies`.
    """

    def __init__(self, plan: Plan, files: Mapping[str, Sequence[str]], folders: Mapping[str, str]) -> None:
        super().__init__()
        self._plan, self._files, self._folders = plan, files, folders

    def expand(self, pipeline: beam.Pipeline) -> beam.PCollection:
        plan = self._plan
        batches = {split: pipeline | f"Read[{split}]" >> ReadBatches(files) for split, files in self._files.items()}
        # Fitted on a worker, because a forest is too large to travel in the job's graph.
        sample = batches[plan.train_split] | "Sample" >> SampleRecords(plan.max_rows, plan.seed)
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
        return counts | "Conclude" >> beam.Map(_outcome, auditor, plan.label)


def _judge(records: list[bytes], auditor: Auditor, valued: bool) -> Iterable[Any]:
    return auditor.judge(records, valued) if auditor.status == AUDITED else ()


def _validation(records: list[bytes], auditor: Auditor) -> Iterable[Points]:
    return auditor.validation(records) if auditor.status == AUDITED else ()


def _added(tallies: Iterable[dict[str, int]]) -> dict[str, int]:
    """Beam's coder for a mapping gives back a plain dict, not a Counter."""
    return dict(sum(map(Counter, tallies), Counter()))


def _outcome(added: dict[str, int], auditor: Auditor, label: str) -> dict[str, Any]:
    counts = Counter(added)
    return {
        "status": auditor.status,
        "counts": {"rows": counts.total(), **{kind: counts[kind] for kind in ("wrong", "missing", "rare")}},
        "anomalies": [dataclasses.asdict(anomaly) for anomaly in label_anomalies(counts, label)],
    }
