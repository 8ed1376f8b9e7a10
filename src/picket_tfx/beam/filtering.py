"""TrainingFilter's Beam job. An element is a file, so memory follows the size of a batch and not of a split.

The first pass scores a file, writes its unflagged rows, and stages the flagged ones. Once every file is tallied, the
second pass lets the cap decide about those. Both replace whole files, so a retry neither repeats nor loses a row.
"""

import io
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, override

import apache_beam as beam
import numpy as np
import pandas as pd
import pyarrow as pa

from picket_tfx.findings.columns import RowKind
from picket_tfx.findings.removal import Cap
from picket_tfx.formats.records import label_scores, shards
from picket_tfx.formats.records.examples import (
    Decoder,
    append_features,
    as_stored,
    content_hashes,
    encode,
    replace_features,
)
from picket_tfx.formats.records.row_scores import FEATURES, PREFIX
from picket_tfx.screening.labels import Doubt
from picket_tfx.screening.review import SplitResult
from picket_tfx.screening.screen import Action, Screen, Screened
from picket_tfx.screening.totals import Totals
from picket_tfx.table.batch import Batch


@dataclass(frozen=True)
class Split:
    """One split's work.

    Attributes:
        action: what happens to its flagged rows. A split that is only scored has MARK.
        marked: whether the rows that pass gain their score and flag as features.
        label_files: LabelAuditor's scores for its rows.
        filtered, flagged, scores: the folders to write.
    """

    name: str
    files: Sequence[str]
    action: Action
    marked: bool
    label_files: Sequence[str]
    filtered: str
    flagged: str
    scores: str


class _Suspect(NamedTuple):
    """A doubted label. Keys may repeat, so it is tied to its `record` by a hash, which is None in older scores."""

    record: int | None
    doubt: Doubt


# By a row's id and its number.
type _Suspects = Mapping[tuple[str, int], Iterable[_Suspect]]


class FilterSplit(beam.PTransform):
    """Writes a split's outputs, and gives one element, its `SplitResult`.

    Flagged rows wait for the cap in the staging folder of the artifact at `scratch`.
    """

    def __init__(self, split: Split, decoder: Decoder, screen: Screen, max_removed: float, scratch: str) -> None:
        super().__init__()
        self._split, self._decoder, self._screen = split, decoder, screen
        self._max_removed, self._scratch = max_removed, scratch

    @override
    def expand(self, pipeline: beam.Pipeline) -> beam.PCollection:
        split = self._split
        suspects = (
            pipeline
            | "LabelFiles" >> beam.Create(split.label_files)
            | "Suspects" >> beam.FlatMap(_suspects)
            | "ByRow" >> beam.CombinePerKey(beam.combiners.ToListCombineFn())
        )
        # A split with no file still gets one in each output.
        files = pipeline | "Files" >> beam.Create(list(enumerate(split.files)) or [(0, "")])
        scored = files | "Score" >> beam.FlatMap(
            _first_pass, split, self._decoder, self._screen, self._scratch, beam.pvalue.AsDict(suspects)
        ).with_outputs("totals", main="held")
        result = (
            scored.totals
            | "Add" >> beam.CombineGlobally(Totals.merge)
            | "Cap" >> beam.Map(SplitResult.of, split.name, self._max_removed, self._screen.spec.label)
        )
        cap = result | "CapAlone" >> beam.Map(lambda each: each.cap)
        scored.held | "Settle" >> beam.Map(_second_pass, split, beam.pvalue.AsSingleton(cap))
        return result


def _suspects(path: str) -> Iterator[tuple[tuple[str, int], _Suspect]]:
    for records in shards.read_batches(path):
        audited = Decoder(label_scores.SCHEMA)(records).frame
        for row in audited[audited["flagged"] == 1].itertuples():
            record = None if pd.isna(row.record) else int(row.record)
            yield (row.row, int(row.number)), _Suspect(record, Doubt(float(row.score), row.suggested))


def _doubts(batch: Batch, records: list[bytes], suspects: _Suspects) -> dict[int, Doubt]:
    if not suspects:
        return {}
    hashes = content_hashes(records).view(np.int64).tolist()
    return {
        at: suspect.doubt
        for at, row in enumerate(zip(batch.ids, batch.numbers.tolist(), strict=True))
        for suspect in suspects.get(row, ())
        if suspect.record in (None, hashes[at])
    }


def _first_pass(
    file: tuple[int, str], split: Split, decoder: Decoder, screen: Screen, scratch: str, suspects: _Suspects
) -> Iterator[Any]:
    index, path = file
    totals, held = Totals(), []
    with (
        shards.shard_writer(shards.shard_path(split.filtered, index)) as keep,
        shards.shard_writer(shards.shard_path(split.scores, index)) as score,
    ):
        for records in shards.read_batches(path) if path else ():
            batch = decoder(records)
            screened = screen(batch, split.action, _doubts(batch, records, suspects))
            totals = Totals.merge([totals, screened.totals])
            findings = screened.findings.assign(
                record=np.array(records, object), passed=_repaired(records, screened, decoder)
            )
            flagged, clear = findings[findings["flagged"]], findings[~findings["flagged"]]
            keep(_passed(clear, split))
            score(encode(_scores(clear.assign(removed=False))))
            if len(flagged):
                flagged.reset_index(drop=True).to_feather(buffer := io.BytesIO())
                held.append(shards.stage(scratch, buffer.getvalue()))
    yield index, held
    yield beam.pvalue.TaggedOutput("totals", totals)


def _repaired(records: list[bytes], screened: Screened, decoder: Decoder) -> np.ndarray:
    """Each record, with its repairs if it has any."""
    features: defaultdict[int, bytes] = defaultdict(bytes)
    for name, new in screened.repairs.items():
        stored = decoder.types[name]
        values = pd.to_numeric(new, errors="coerce").round() if stored == pa.int64() else new
        for at, feature in zip(new.index, encode({name: as_stored(values, stored)}), strict=True):
            features[at] += feature
    repaired = np.array(records, object)
    for at, changed in features.items():
        repaired[at] = replace_features(records[at], changed)
    return repaired


def _second_pass(file: tuple[int, list[str]], split: Split, cap: Cap) -> None:
    index, held = file
    with (
        shards.shard_writer(shards.shard_path(split.filtered, index, "flagged_tfrecord")) as keep,
        shards.shard_writer(shards.shard_path(split.scores, index, "flagged_tfrecord")) as score,
        shards.shard_writer(shards.shard_path(split.flagged, index)) as quarantine,
    ):
        for path in held:
            findings = pd.read_feather(io.BytesIO(shards.read_staged(path)))
            findings["removed"] = cap.removes(findings["rank"].to_numpy(), findings["class"].to_numpy())
            keep(_passed(findings[~findings["removed"]], split))
            score(encode(_scores(findings)))
            quarantine(_quarantined(findings))


def _passed(findings: pd.DataFrame, split: Split) -> Sequence[bytes]:
    records = findings["passed"].tolist()
    marks = {PREFIX + name: findings[name] for name in ("score", "flagged")}
    return append_features(records, marks) if split.marked else records


def _scores(findings: pd.DataFrame) -> Mapping[str, pd.Series]:
    return {name: findings[name] for name in FEATURES}


def _quarantined(findings: pd.DataFrame) -> list[bytes]:
    """Each record with its findings. One that cannot be read is wrapped, so that the quarantine itself can be."""
    unreadable = (findings["kind"] == RowKind.UNREADABLE).to_numpy()
    records = findings["record"].to_numpy(copy=True)
    records[unreadable] = np.array(encode({f"{PREFIX}record": records[unreadable]}), object)
    return append_features(records, {PREFIX + name: values for name, values in _scores(findings).items()})
