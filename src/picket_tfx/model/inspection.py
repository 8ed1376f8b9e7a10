"""A judgement in words: the cells at fault, the values expected there, and a sentence about each row."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import expit

from picket_tfx.findings.cutoff import Cutoff
from picket_tfx.model.encoding.codebook import INVALID
from picket_tfx.model.encoding.encoder import Encoded
from picket_tfx.model.model import PicketModel
from picket_tfx.model.scoring.judge import Judgement
from picket_tfx.table import cells
from picket_tfx.table.editing import Edit, as_time, edited
from picket_tfx.table.frames import Rows, plain_frame
from picket_tfx.table.spec import ColumnSpec, Kind

_CHUNK_ROWS, _CHUNK_CELLS = 2048, 500_000
_RARE = 4.0
_POISON = "one of a planted cluster: its rows are far more alike than ordinary rows"
_TOO_PREDICTABLE = "more predictable than the low threshold allows, as poison is"
_REMOTE = "far from all other rows, but its cells agree with each other"


@dataclass(frozen=True)
class Inspection:
    """One scoring of `frame`, from which the findings, the cell scores and the repair all follow."""

    fitted: PicketModel
    cutoff: Cutoff
    given: Rows
    frame: pd.DataFrame
    rows: Encoded
    judged: Judgement

    @classmethod
    def of(cls, fitted: PicketModel, cutoff: Cutoff, given: Rows) -> Self:
        frame = plain_frame(given)
        rows = fitted.scorer.encoder.frame(frame)
        return cls(fitted, cutoff, given, frame, rows, fitted.scorer.judge_all(rows))

    @cached_property
    def scores(self) -> np.ndarray:
        return self.cutoff.fold(self.judged.score.astype(float))

    @cached_property
    def kinds(self) -> np.ndarray:
        judged, flagged = self.judged, self.scores > self.cutoff.high
        poison = flagged & ((judged.poison > 0) | (self.scores != judged.score))
        return np.select([poison, flagged, judged.far > _RARE], ["poison", "corrupt", "rare"], "").astype(object)

    @cached_property
    def cell_scores(self) -> pd.DataFrame:
        """The chance that each modelled cell is wrong."""
        chance = expit(self.judged.log_odds.astype(float))[:, None] * self._blame
        table = pd.DataFrame(chance, self.frame.index, self.fitted.scorer.codebook.names)
        return table[list(self.fitted.spec.features)]

    @cached_property
    def findings(self) -> pd.DataFrame:
        """score, flagged, reason, column, value, suggestion and kind, on the frame's index."""
        words = {name: np.full(len(self.frame), "", object) for name in ("reason", "column", "value", "suggestion")}
        words["reason"][self.kinds == "rare"] = _REMOTE
        words["reason"][self.kinds == "poison"] = _POISON
        words["reason"][self.scores != self.judged.score] = _TOO_PREDICTABLE
        worst = self._blame.argmax(axis=1)
        others = np.full(len(self.frame), "", object)
        for name, (rows, expected) in self.edits.items():
            column = self.fitted.scorer.codebook.names.index(name)
            entry, is_worst = self.fitted.scorer.codebook.entries[column], worst[rows] == column
            others[rows[~is_worst]] += f", {entry.name}"
            rows, expected = rows[is_worst], expected[is_worst]
            values, suggestions = self._text(name, rows), _as_texts(expected, entry.spec, self.frame[name])
            words["column"][rows], words["value"][rows], words["suggestion"][rows] = entry.name, values, suggestions
            clauses = zip(values, self._context(column, rows), suggestions, strict=True)
            words["reason"][rows] = [_sentence(entry.name, *clause) for clause in clauses]
        several = np.flatnonzero(others != "")
        words["reason"][several] += np.array(
            [f" (also suspect: {cells.show(names[2:])})" for names in others[several]], object
        )
        table = {"score": self.scores, "flagged": self.scores > self.cutoff.high, **words, "kind": self.kinds}
        return pd.DataFrame(table, self.frame.index)

    @cached_property
    def repaired(self) -> Rows:
        """The rows as they were given, with each blamed cell replaced by the value expected there. Lists stay."""
        return edited(self.given, self.fitted.spec, self.edits)

    @cached_property
    def _blame(self) -> np.ndarray:
        return self.fitted.scorer.blame(self.rows, self.judged)

    @cached_property
    def _blamed(self) -> np.ndarray:
        """[rows, columns]: in each corrupt row, the worst cell and all that are more likely wrong than right."""
        blame = self._blame
        blamed = (blame > 0.5) | (self.rows.tokens == INVALID)
        blamed[np.arange(len(blame)), blame.argmax(axis=1)] = True
        return blamed & (self.kinds == "corrupt")[:, None]

    @cached_property
    def edits(self) -> dict[str, Edit]:
        """By column, the rows that blame it and the values expected, judged from the cells that are not blamed."""
        model, corrupt = self.fitted.scorer, np.flatnonzero(self.kinds == "corrupt")
        size = np.clip(_CHUNK_CELLS // len(model.codebook.names), 1, _CHUNK_ROWS)
        parts = defaultdict(list)
        for start in range(0, len(corrupt), size):
            blamed = self._blamed[rows := corrupt[start : start + size]]
            for column, repair in model.repair(
                self.rows.take(rows), blamed, np.flatnonzero(blamed.any(axis=0))
            ).items():
                parts[column].append(repair.values.numpy())
        found = {}
        for column in sorted(parts):
            entry, values = model.codebook.entries[column], np.concatenate(parts[column])
            plain = (
                values.round(int(entry.axis.decimals)) if entry.axis else np.array([v.decode() for v in values], object)
            )
            found[entry.name] = Edit(np.flatnonzero(self._blamed[:, column]), plain)
        return found

    def _context(self, column: int, rows: np.ndarray) -> np.ndarray:
        """For each row, "predictor = value" of the column's best predictor that is itself above suspicion."""
        names, table = self.fitted.scorer.codebook.names, self.fitted.dependencies
        context = np.full(len(rows), "", object)
        for name in table.loc[(table["column"] == names[column]) & (table["strength"] > 0.05), "predictor"]:
            wanted = np.flatnonzero((context == "") & ~self._blamed[rows, names.index(name)])
            context[wanted] = [text and f"{name} = {cells.show(text)}" for text in self._text(name, rows[wanted])]
        return context

    def _text(self, name: str, rows: np.ndarray) -> list[str]:
        return [cells.as_text(value) for value in self.frame[name].iloc[rows].array]


def _as_texts(values: np.ndarray, spec: ColumnSpec, column: pd.Series) -> list[str]:
    """The model's values as `column` would hold them: as times, unless it counts them, or as truth values."""
    if spec.kind == Kind.TIMESTAMP and column.dtype.kind not in "iuf":
        return [cells.as_text(as_time(value, spec)) for value in values]
    texts = [cells.as_text(value) for value in values]
    if pd.api.types.infer_dtype(column) == "boolean":
        return [{"0": "False", "1": "True"}.get(text, text) for text in texts]
    return texts


def _sentence(name: str, value: str, context: str, expected: str) -> str:
    said = f"{name} is {cells.show(value) or 'missing'}"
    if not expected or expected == value:
        return f"{said}, which is unusual {f'with {context}' if context else 'in this row'}"
    return f"{said}; {f'with {context}, ' if context else ''}expected {cells.show(expected)}"
