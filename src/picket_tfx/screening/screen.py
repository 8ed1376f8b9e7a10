"""What TrainingFilter makes of one batch of records: its findings, its totals, and the rows that wait for the cap."""

import dataclasses
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from picket_tfx.beam.examples import OncePerWorker
from picket_tfx.checks.drift import ScoreCounts
from picket_tfx.estimators.picket import Picket
from picket_tfx.findings import removal
from picket_tfx.findings.cutoff import Cutoff
from picket_tfx.formats.records.examples import Decoder, Rows, as_stored, encode, replace_features
from picket_tfx.model.inspection import Inspection
from picket_tfx.report.digest import Digest
from picket_tfx.screening.review import with_unreadable
from picket_tfx.table import cells

Action = Literal["drop", "repair", "mark"]
Suspects = Mapping[str, tuple[float, str]]  # By row id: the score of a doubted label, and the label suggested.
_UNREADABLE_MARGIN = 50.0  # How far above the cut-off an unreadable record scores.
_LABELS_SHOWN = 50


@dataclass(frozen=True, eq=False)
class Totals:
    """All that the cap and the report need to know about some batches, in bounded memory."""

    digest: Digest = field(default_factory=Digest)
    tally: removal.Tally = field(default_factory=removal.Tally)
    scores: ScoreCounts = field(default_factory=ScoreCounts)
    counts: Counter[str] = field(default_factory=Counter)
    doubted: tuple[tuple[float, str, str, str], ...] = ()  # The worst labels: score, row, label and suggestion.

    @classmethod
    def merge(cls, parts: Iterable["Totals"]) -> "Totals":
        total = cls()
        for part in parts:
            total = cls(
                Digest.merge([total.digest, part.digest]),
                total.tally + part.tally,
                total.scores + part.scores,
                total.counts + part.counts,
                tuple(sorted(total.doubted + part.doubted, reverse=True)[:_LABELS_SHOWN]),
            )
        return total


@dataclass(frozen=True)
class Screen:
    """Scores batches of records.

    Attributes:
        types: how each feature is stored.
        label, key: their names, or "".
        classes: whether the label holds classes, each with a cap of its own.
        remove_wrong_labels: whether a doubted label flags its row.
    """

    picket: OncePerWorker[Picket]
    decoder: Decoder
    types: Mapping[str, pa.DataType]
    cutoff: Cutoff
    label: str = ""
    key: str = ""
    classes: bool = False
    remove_wrong_labels: bool = False

    def __call__(self, records: list[bytes], action: Action, suspects: Suspects) -> tuple[pd.DataFrame, Totals]:
        """The findings, with each row's `row`, `number`, `record`, `repaired` record or None, `rank` and `class`."""
        rows = self.decoder(records)
        seen = Inspection.of(self.picket().fitted_, self.cutoff, rows.frame[rows.readable])
        problems = {at: dataclasses.asdict(problem) for at, problem in rows.problems.items()}
        findings = with_unreadable(seen.findings.copy(), problems, self.cutoff.high + _UNREADABLE_MARGIN)
        findings = findings.assign(row=rows.ids, number=rows.numbers, record=np.array(records, object))
        counts, doubted = self._check_labels(rows, findings, suspects)
        findings["repaired"] = self._repairs(seen, records) if action == "repair" else None

        repaired = findings["repaired"].notna()
        removable = findings["flagged"] & ~repaired & (action != "mark")
        ranks = removal.rank(findings[["score", "kind"]].assign(flagged=removable), rows.ids)
        classes = removal.class_names(rows.frame[self.label] if self.classes else None, len(records))
        counts["repaired"] = int(repaired.sum())
        shown = rows.frame.drop(columns=self.key) if self.key else rows.frame
        digest = Digest.of(shown, findings, seen.cell_scores.reindex(shown.index, fill_value=0), rows.ids)
        scores = ScoreCounts.of(seen.findings, seen.cell_scores) if len(seen.frame) else ScoreCounts()
        totals = Totals(digest, removal.Tally.of(ranks, classes), scores, counts, doubted)
        return findings.assign(**{"rank": ranks, "class": classes}), totals

    def _check_labels(self, rows: Rows, findings: pd.DataFrame, suspects: Suspects) -> tuple[Counter[str], tuple]:
        """Count the missing and the doubted labels, and flag the rows of the doubted ones if that was asked for."""
        if not self.label:
            return Counter(), ()
        labels = rows.frame[self.label]
        places: Iterable[int] = (
            np.flatnonzero(pd.Index(rows.ids).isin(list(suspects)) & rows.readable) if suspects else []
        )
        doubts = {
            at: (suspects[rows.ids[at]][0], rows.ids[at], cells.as_text(labels[at]), suspects[rows.ids[at]][1])
            for at in places
        }
        newly = [at for at in doubts if not findings.at[at, "flagged"]] if self.remove_wrong_labels else []
        if newly:
            scores, _, given, suggested = zip(*(doubts[at] for at in newly), strict=True)
            changes = {
                "score": self.cutoff.high + np.logaddexp(0, scores),
                "flagged": True,
                "kind": "label",
                "column": self.label,
                "value": given,
                "suggestion": suggested,
                "reason": [f"{self.label} is {a}; expected {b}" for a, b in zip(given, suggested, strict=True)],
            }
            for name, values in changes.items():
                findings.loc[newly, name] = values
        missing = int((cells.is_missing(labels) & rows.readable).sum())
        worst = tuple(sorted(doubts.values(), reverse=True)[:_LABELS_SHOWN])
        return Counter(wrong_labels=len(doubts), missing_labels=missing), worst

    def _repairs(self, seen: Inspection, records: list[bytes]) -> np.ndarray:
        """Each record with its blamed cells replaced, or None where no cell changes."""
        flagged = seen.findings["flagged"]
        before, after = seen.frame[flagged], seen.repaired[flagged]
        features = pd.Series(b"", before.index, object)
        for name in seen.fitted.columns.kinds:
            new = after[name][after[name].map(cells.as_text) != before[name].map(cells.as_text)]
            if len(new):
                new = pd.to_numeric(new, errors="coerce").round() if self.types[name] == pa.int64() else new
                features[new.index] += np.array(encode({name: as_stored(new, self.types[name])}), object)
        repairs = np.full(len(records), None, object)
        for at, changed in features.items():
            repairs[at] = replace_features(records[at], changed) if changed else None
        return repairs
