"""The check of one batch of training rows."""

import dataclasses
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np
import pandas as pd

from picket_tfx.checks.drift import ScoreCounts
from picket_tfx.estimators.picket import Picket
from picket_tfx.findings import removal
from picket_tfx.findings.columns import RowKind
from picket_tfx.findings.cutoff import Cutoff
from picket_tfx.model.inspection import Inspection
from picket_tfx.report.digest import Digest
from picket_tfx.screening.labels import Doubt
from picket_tfx.screening.totals import LABELS_SHOWN, DoubtedLabel, Totals
from picket_tfx.table import cells
from picket_tfx.table.batch import Batch
from picket_tfx.table.editing import put
from picket_tfx.table.labels import class_names
from picket_tfx.table.spec import TableSpec

_UNREADABLE_MARGIN = 50.0  # How far above the cut-off an unreadable row scores.


class Action(StrEnum):
    """What happens to a flagged row."""

    DROP = "drop"
    REPAIR = "repair"
    MARK = "mark"


class Screened(NamedTuple):
    """One batch, screened.

    Attributes:
        findings: a findings table, with each row's `row`, `number`, `class`, `rank` for the cap, and `repaired`.
        repairs: by column, the cells that repair changes, on their positions.
    """

    findings: pd.DataFrame
    repairs: dict[str, pd.Series]
    totals: Totals


@dataclass(frozen=True)
class Screen:
    """Scores batches.

    Attributes:
        picket: gives the fitted model, which each of Beam's workers loads for itself.
        spec: names the label and the key.
        remove_wrong_labels: whether a doubted label flags its row.
    """

    picket: Callable[[], Picket]
    spec: TableSpec
    cutoff: Cutoff
    remove_wrong_labels: bool = False

    def __call__(self, batch: Batch, action: Action, doubts: Mapping[int, Doubt]) -> Screened:
        """`doubts` are the label check's, by position in the batch."""
        seen = Inspection.of(self.picket().fitted_, self.cutoff, batch.frame[batch.readable])
        findings = self._with_unreadable(seen.findings, batch).assign(row=batch.ids, number=batch.numbers)
        doubted = self._doubted_labels(batch, doubts)
        if self.remove_wrong_labels:
            self._flag_labels(findings, doubted)
        repairs = _repairs(seen) if action == Action.REPAIR else {}
        findings["repaired"] = findings.index.isin([at for changed in repairs.values() for at in changed.index])

        removable = findings["flagged"] & ~findings["repaired"] & (action != Action.MARK)
        findings["rank"] = removal.rank(findings[["score", "kind"]].assign(flagged=removable), batch.ids)
        label = self.spec.columns.get(self.spec.label)
        findings["class"] = class_names(batch.frame[self.spec.label] if self.spec.has_classes else None, len(findings))
        shown = batch.frame.drop(columns=self.spec.key) if self.spec.key else batch.frame
        totals = Totals(
            Digest.of(shown, findings, seen.cell_scores.reindex(shown.index, fill_value=0), batch.ids),
            removal.Tally.of(findings["rank"].to_numpy(), findings["class"].to_numpy(object)),
            ScoreCounts.of(seen.findings, seen.cell_scores) if len(seen.frame) else ScoreCounts(),
            repaired=int(findings["repaired"].sum()),
            missing_labels=int((label.is_missing(batch.frame[label.name]) & batch.readable).sum()) if label else 0,
            wrong_labels=len(doubted),
            worst_labels=tuple(sorted(doubted.values(), reverse=True)[:LABELS_SHOWN]),
        )
        return Screened(findings, repairs, totals)

    def _with_unreadable(self, findings: pd.DataFrame, batch: Batch) -> pd.DataFrame:
        if not batch.problems:
            return findings
        texts = pd.DataFrame(map(dataclasses.asdict, batch.problems.values()), list(batch.problems))
        unreadable = texts.reindex(columns=findings.columns, fill_value="").assign(
            score=self.cutoff.high + _UNREADABLE_MARGIN, flagged=True, kind=RowKind.UNREADABLE.value
        )
        return pd.concat([findings, unreadable] if len(findings) else [unreadable]).sort_index()

    def _doubted_labels(self, batch: Batch, doubts: Mapping[int, Doubt]) -> dict[int, DoubtedLabel]:
        return {
            at: DoubtedLabel(score, batch.ids[at], cells.as_text(batch.frame.at[at, self.spec.label]), suggested)
            for at, (score, suggested) in doubts.items()
            if self.spec.label and at not in batch.problems
        }

    def _flag_labels(self, findings: pd.DataFrame, doubted: Mapping[int, DoubtedLabel]) -> None:
        if not (newly := [at for at in doubted if not findings.at[at, "flagged"]]):
            return
        labels, name = [doubted[at] for at in newly], self.spec.label
        changes = {
            "score": self.cutoff.high + np.logaddexp(0, [each.score for each in labels]),
            "flagged": True,
            "kind": RowKind.LABEL.value,
            "column": name,
            "value": [each.label for each in labels],
            "suggestion": [each.suggested for each in labels],
            "reason": [f"{name} is {each.label}; expected {each.suggested}" for each in labels],
        }
        for column, values in changes.items():
            findings.loc[newly, column] = values


def _repairs(seen: Inspection) -> dict[str, pd.Series]:
    repairs = {}
    for name, edit in seen.edits.items():
        before = seen.frame[name]
        after = put(before, seen.fitted.spec.columns[name], edit).iloc[edit.rows]
        changed = after[after.map(cells.as_text).to_numpy() != before.iloc[edit.rows].map(cells.as_text).to_numpy()]
        if len(changed):
            repairs[name] = changed
    return repairs
