"""A judgement in words: the cells at fault, the values expected there, and a sentence about each row."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import expit

from picket_tfx.findings.cutoff import Cutoff
from picket_tfx.model.encoding.codebook import INVALID, Entry
from picket_tfx.model.encoding.encoder import Encoded
from picket_tfx.model.fitting import Fitted
from picket_tfx.model.scoring.blame import untangle
from picket_tfx.model.scoring.judge import Judgement
from picket_tfx.table import cells

_CHUNK_ROWS, _CHUNK_CELLS = 2048, 500_000
_RARE = 4.0
_POISON = "one of a planted cluster: its rows are far more alike than ordinary rows"
_TOO_PREDICTABLE = "more predictable than the low threshold allows, as poison is"
_REMOTE = "far from all other rows, but its cells agree with each other"


@dataclass(frozen=True)
class Inspection:
    """One scoring of `frame`, from which the findings, the cell scores and the repair all follow."""

    fitted: Fitted
    cutoff: Cutoff
    frame: pd.DataFrame
    rows: Encoded
    judged: Judgement

    @classmethod
    def of(cls, fitted: Fitted, cutoff: Cutoff, frame: pd.DataFrame) -> "Inspection":
        rows = fitted.model.encoder.frame(frame)
        return cls(fitted, cutoff, frame, rows, fitted.model.judge_all(rows))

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
        chance = expit(self.judged.odds.astype(float))[:, None] * self._blame
        table = pd.DataFrame(chance, self.frame.index, self.fitted.model.codebook.names)
        return table[list(self.fitted.columns.kinds)]

    @cached_property
    def findings(self) -> pd.DataFrame:
        """score, flagged, reason, column, value, suggestion and kind, on the frame's index."""
        words = {name: np.full(len(self.frame), "", object) for name in ("reason", "column", "value", "suggestion")}
        words["reason"][self.kinds == "rare"] = _REMOTE
        words["reason"][self.kinds == "poison"] = _POISON
        words["reason"][self.scores != self.judged.score] = _TOO_PREDICTABLE
        worst = self._blame.argmax(axis=1)
        others = np.full(len(self.frame), "", object)
        for column, (rows, expected) in self._expected.items():
            entry, is_worst = self.fitted.model.codebook.entries[column], worst[rows] == column
            others[rows[~is_worst]] += f", {entry.name}"
            rows, expected = rows[is_worst], expected[is_worst]
            values, suggestions = self._text(entry.name, rows), [cells.as_text(value) for value in expected]
            if pd.api.types.infer_dtype(self.frame[entry.name]) == "boolean":
                suggestions = [{"0": "False", "1": "True"}.get(text, text) for text in suggestions]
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
    def repaired(self) -> pd.DataFrame:
        """The frame with each blamed cell replaced by the value expected there. Lists are left as they are."""
        frame = self.frame.copy()
        for column, (rows, expected) in self._expected.items():
            name = self.fitted.model.codebook.names[column]
            if cells.flatten(frame[name])[1] is None:
                frame[name] = cells.put(frame[name], rows, expected)
        return frame

    @cached_property
    def _blame(self) -> np.ndarray:
        return untangle(self.fitted.model, self.rows, self.judged)

    @cached_property
    def _blamed(self) -> np.ndarray:
        """[rows, columns]: in each corrupt row, the worst cell and all that are more likely wrong than right."""
        blame = self._blame
        blamed = (blame > 0.5) | (self.rows.tokens == INVALID)
        blamed[np.arange(len(blame)), blame.argmax(axis=1)] = True
        return blamed & (self.kinds == "corrupt")[:, None]

    @cached_property
    def _expected(self) -> dict[int, tuple[np.ndarray, np.ndarray]]:
        """By column, the rows that blame it and the values expected, judged from the cells that are not blamed."""
        model, corrupt = self.fitted.model, np.flatnonzero(self.kinds == "corrupt")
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
            found[column] = np.flatnonzero(self._blamed[:, column]), _plain(entry, values, self.frame[entry.name])
        return found

    def _context(self, column: int, rows: np.ndarray) -> np.ndarray:
        """For each row, "predictor = value" of the column's best predictor that is itself above suspicion."""
        names, table = self.fitted.model.codebook.names, self.fitted.dependencies
        context = np.full(len(rows), "", object)
        for name in table.loc[(table["column"] == names[column]) & (table["strength"] > 0.05), "predictor"]:
            wanted = np.flatnonzero((context == "") & ~self._blamed[rows, names.index(name)])
            context[wanted] = [text and f"{name} = {cells.show(text)}" for text in self._text(name, rows[wanted])]
        return context

    def _text(self, name: str, rows: np.ndarray) -> list[str]:
        return [cells.as_text(value) for value in self.frame[name].iloc[rows].array]


def _plain(entry: Entry, values: np.ndarray, column: pd.Series) -> np.ndarray:
    """Expected values as Python's own: words as str, and moments as timestamps unless `column` counts seconds."""
    if not entry.axis:
        return np.array([value.decode() for value in values], object)
    if entry.kind == "timestamp" and column.dtype.kind not in "iuf" and abs(entry.axis.center) < 1e10:
        return pd.to_datetime(values.round(), unit="s", errors="coerce").to_numpy(object)
    return values.round(int(entry.axis.decimals))


def _sentence(name: str, value: str, context: str, expected: str) -> str:
    said = f"{name} is {cells.show(value) or 'missing'}"
    if not expected or expected == value:
        return f"{said}, which is unusual {f'with {context}' if context else 'in this row'}"
    return f"{said}; {f'with {context}, ' if context else ''}expected {cells.show(expected)}"
