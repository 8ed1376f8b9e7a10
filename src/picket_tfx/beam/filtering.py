"""TrainingFilter's Beam job. An element is a file, so memory follows the size of a batch and not of a split.

The first pass scores a file, writes its unflagged rows, and stages the flagged ones. Once every file is tallied, the
second pass lets the cap decide about those. Both replace whole files, so a retry neither repeats nor loses a row.
"""

import io
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import apache_beam as beam
import numpy as np
import pandas as pd

from picket_tfx.findings.removal import Cap
from picket_tfx.formats.records import label_scores, shards
from picket_tfx.formats.records.examples import Decoder, append_features, encode
from picket_tfx.formats.records.row_scores import FEATURES, PREFIX
from picket_tfx.screening.screen import Action, Screen, Suspects, Totals


@dataclass(frozen=True)
class Split:
    """One split's work.

    Attributes:
        action: what happens to its flagged rows. A split that is only scored has "mark".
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


class FilterSplit(beam.PTransform):
    """Writes a split's outputs, and gives one element: its name, its `Totals` and its `Cap`.

    Flagged rows wait for the cap in the staging folder of the artifact at `scratch`.
    """

    def __init__(self, split: Split, screen: Screen, max_removed: float, scratch: str) -> None:
        super().__init__()
        self._split, self._screen, self._max_removed, self._scratch = split, screen, max_removed, scratch

    def expand(self, pipeline: beam.Pipeline) -> beam.PCollection:
        split = self._split
        suspects = pipeline | "LabelFiles" >> beam.Create(split.label_files) | "Suspects" >> beam.FlatMap(_suspects)
        # A split with no file still gets one in each output.
        files = pipeline | "Files" >> beam.Create(list(enumerate(split.files)) or [(0, "")])
        scored = files | "Score" >> beam.FlatMap(
            _first_pass, split, self._screen, self._scratch, beam.pvalue.AsDict(suspects)
        ).with_outputs("totals", main="held")
        result = (
            scored.totals
            | "Add" >> beam.CombineGlobally(Totals.merge)
            | "Cap" >> beam.Map(_with_cap, split.name, self._max_removed, self._screen.label)
        )
        cap = result | "CapAlone" >> beam.Map(lambda each: each[2])
        scored.held | "Settle" >> beam.Map(_second_pass, split, beam.pvalue.AsSingleton(cap))
        return result


def _suspects(path: str) -> Iterator[tuple[str, tuple[float, str]]]:
    for records in shards.read_batches(path):
        audited = Decoder(label_scores.SCHEMA)(records).frame
        for row in audited[audited["flagged"] == 1].itertuples():
            yield row.row, (float(row.score), row.suggested)


def _first_pass(file: tuple[int, str], split: Split, screen: Screen, scratch: str, suspects: Suspects) -> Iterator[Any]:
    index, path = file
    totals, held = Totals(), []
    with (
        shards.shard_writer(shards.shard_path(split.filtered, index)) as keep,
        shards.shard_writer(shards.shard_path(split.scores, index)) as score,
    ):
        for records in shards.read_batches(path) if path else ():
            findings, more = screen(records, split.action, suspects)
            totals = Totals.merge([totals, more])
            flagged, clear = findings[findings["flagged"]], findings[~findings["flagged"]]
            keep(_passed(clear, split))
            score(encode(_scores(clear.assign(removed=False))))
            if len(flagged):
                flagged.reset_index(drop=True).to_feather(buffer := io.BytesIO())
                held.append(shards.stage(scratch, buffer.getvalue()))
    yield index, held
    yield beam.pvalue.TaggedOutput("totals", totals)


def _with_cap(totals: Totals, split: str, max_removed: float, label: str) -> tuple[str, Totals, Cap]:
    return split, totals, Cap.of(totals.tally, max_removed, label)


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
    records = np.where(findings["repaired"].isna(), findings["record"], findings["repaired"]).tolist()
    marks = {PREFIX + name: findings[name] for name in ("score", "flagged")}
    return append_features(records, marks) if split.marked else records


def _scores(findings: pd.DataFrame) -> Mapping[str, pd.Series]:
    return {name: findings[name].notna() if name == "repaired" else findings[name] for name in FEATURES}


def _quarantined(findings: pd.DataFrame) -> list[bytes]:
    """Each record with its findings. One that cannot be read is wrapped, so that the quarantine itself can be."""
    unreadable = (findings["kind"] == "unreadable").to_numpy()
    records = findings["record"].to_numpy(copy=True)
    records[unreadable] = np.array(encode({f"{PREFIX}record": records[unreadable]}), object)
    return append_features(records, {PREFIX + name: values for name, values in _scores(findings).items()})
