"""A bounded digest of any number of findings, built per batch and merged."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pandas.api.types import infer_dtype

from picket_tfx.core.text import CELL_LENGTH, clip
from picket_tfx.findings.columns import SCORE_EDGES, RowKind
from picket_tfx.report.text import clip_cell

VICTIM_EDGES = np.linspace(0, 1, 51)

WORST_ROWS = 200
WORST_PER_CAUSE = 3
SAMPLE_ROWS = 5_000
SAMPLE_CELLS = 1_000_000
BAD_CELL_CHANCE = 0.5
TEXT_LENGTH = 600

_TEXT_FIELDS = ["reason", "column", "value", "suggestion", "kind", "prediction"]
_clip_cells = np.frompyfunc(clip_cell, 1, 1)


class Sample(NamedTuple):
    """Sampled rows, their findings, and how many input rows each stands for. All three are in the same order."""

    rows: pd.DataFrame
    findings: pd.DataFrame
    weights: np.ndarray


@dataclass(frozen=True, eq=False)
class Picked:
    """Some rows and their findings, both on a fresh range index. The findings also hold `id` and its `hash`."""

    rows: pd.DataFrame = field(default_factory=pd.DataFrame)
    findings: pd.DataFrame = field(default_factory=pd.DataFrame)

    def take(self, positions: np.ndarray) -> Self:
        return type(self)(
            self.rows.take(positions).reset_index(drop=True), self.findings.take(positions).reset_index(drop=True)
        )


@dataclass(frozen=True, eq=False)
class Digest:
    """All that a summary needs to know about some findings, in bounded memory.

    `Digest()` is empty, `Digest.of` digests one batch and `Digest.merge` joins digests. The result does not
    depend on the order or the sizes of the batches, so a digest can be a Beam accumulator.

    Attributes:
        rows, flagged: exact counts.
        kinds: rows by kind of finding, "rare" included.
        blame: flagged rows by blamed column.
        classes, flagged_classes: all rows and flagged rows by predicted class, for serving rows.
        serving: whether the findings are a guard's, with a `prediction` and a score in 0..1.
        histogram: rows per bin of `edges`, shaped (2, bins): not flagged, then flagged. None when empty.
        worst: the worst few rows for each blamed column and kind, then the worst of the rest.
        drawn: the rows behind `sample`.
    """

    rows: int = 0
    flagged: int = 0
    kinds: Counter[str] = field(default_factory=Counter)
    blame: Counter[str] = field(default_factory=Counter)
    classes: Counter[str] = field(default_factory=Counter)
    flagged_classes: Counter[str] = field(default_factory=Counter)
    serving: bool = False
    histogram: np.ndarray | None = None
    worst: Picked = field(default_factory=Picked)
    drawn: Picked = field(default_factory=Picked)

    @classmethod
    def of(
        cls,
        rows: pd.DataFrame,
        findings: pd.DataFrame,
        cell_scores: pd.DataFrame | None = None,
        ids: ArrayLike | None = None,
    ) -> Self:
        """Digest one batch. The arguments are matched by position.

        Args:
            rows: the cells to show and sample. Keep the label and sensitive columns in; leave the key out.
            findings: a findings table. `score` and `flagged` are required; `prediction` marks serving rows.
            cell_scores: the chance that each cell is wrong. Without it only the blamed cell is highlighted.
            ids: what names each row across batches, such as its key. By default the index of `rows`.
        """
        if len(rows) == 0:
            return cls()
        serving = "prediction" in findings
        table = _with_ids(findings, rows.index if ids is None else ids)
        flagged = table["flagged"].to_numpy()
        edges = VICTIM_EDGES if serving else SCORE_EDGES
        bins = np.searchsorted(edges[1:-1], table["score"].to_numpy(), side="left")
        histogram = np.stack([np.bincount(bins[side], minlength=len(edges) - 1) for side in (~flagged, flagged)])

        batch = Picked(rows.rename(columns=str), table)
        positions = _worst_positions(table)
        worst, drawn = batch.take(positions), batch.take(_sample_positions(batch))
        worst.findings["bad"] = _bad_cells(cell_scores, positions)
        return cls(
            rows=len(table),
            flagged=int(flagged.sum()),
            kinds=_count(table["kind"].to_numpy()),
            blame=_count(table["column"].to_numpy()[flagged]),
            classes=_count(table["prediction"].to_numpy()),
            flagged_classes=_count(table["prediction"].to_numpy()[flagged]),
            serving=serving,
            histogram=histogram,
            # As objects, a large integer is not rounded when another batch holds that column as floats.
            worst=Picked(_clipped(worst.rows).astype(object), worst.findings),
            drawn=Picked(_clipped(drawn.rows), drawn.findings),
        )

    @classmethod
    def merge(cls, digests: Iterable[Self]) -> Self:
        """The digest of all the rows behind `digests`."""
        parts = [digest for digest in digests if digest.rows]
        if len(parts) <= 1:
            return parts[0] if parts else cls()
        worst = _joined([part.worst for part in parts])
        drawn = _joined([part.drawn for part in parts])
        return cls(
            rows=sum(part.rows for part in parts),
            flagged=sum(part.flagged for part in parts),
            kinds=sum((part.kinds for part in parts), Counter()),
            blame=sum((part.blame for part in parts), Counter()),
            classes=sum((part.classes for part in parts), Counter()),
            flagged_classes=sum((part.flagged_classes for part in parts), Counter()),
            serving=parts[0].serving,
            histogram=np.add.reduce(np.array([part.histogram for part in parts])),
            worst=worst.take(_worst_positions(worst.findings)),
            drawn=drawn.take(_sample_positions(drawn)),
        )

    @property
    def edges(self) -> np.ndarray:
        """The edges of the histogram's bins."""
        return VICTIM_EDGES if self.serving else SCORE_EDGES

    @property
    def sample(self) -> Sample:
        """Up to 5,000 flagged and 5,000 other rows (fewer on wide tables), each kind drawn uniformly.

        The weights of the flagged rows sum to `flagged`, and all the weights to `rows`. Long cells are clipped.
        """
        if not self.rows:
            return Sample(pd.DataFrame(), _with_ids(pd.DataFrame({"score": [], "flagged": []}), []), np.zeros(0))
        side = self.drawn.findings["flagged"].to_numpy().astype(int)
        totals = np.array([self.rows - self.flagged, self.flagged])
        return Sample(self.drawn.rows.infer_objects(), self.drawn.findings, totals[side] / np.bincount(side)[side])


def _with_ids(findings: pd.DataFrame, ids: ArrayLike) -> pd.DataFrame:
    texts = list(map(str, pd.Index(ids).tolist()))
    names = np.array(texts if max(map(len, texts), default=0) <= CELL_LENGTH else list(map(clip, texts)), object)
    return pd.DataFrame(
        {
            "id": names,
            "hash": pd.util.hash_array(names, categorize=False),
            "score": findings["score"].to_numpy(float),
            "flagged": findings["flagged"].to_numpy(bool),
            **{name: _as_text(findings[name]) if name in findings else "" for name in _TEXT_FIELDS},
        }
    )


def _as_text(values: pd.Series) -> np.ndarray:
    codes, distinct = pd.factorize(values.to_numpy(object))
    # A missing value has the code -1, which picks the last text.
    return np.array([*(clip(str(text), TEXT_LENGTH) for text in distinct), ""], dtype=object)[codes]


def _count(names: np.ndarray) -> Counter[str]:
    return Counter(filter(None, names))


def _worst_positions(findings: pd.DataFrame) -> np.ndarray:
    """Each cause keeps its worst few rows, so that one large fault does not crowd the others off the page."""
    if findings.empty:
        return np.zeros(0, int)
    ranked = findings[findings["flagged"] | (findings["kind"] != RowKind.ORDINARY)].sort_values(
        ["flagged", "score", "hash"], ascending=[False, False, True]
    )
    late = ranked.groupby(["flagged", "kind", "column"], sort=False).cumcount().to_numpy() >= WORST_PER_CAUSE
    return ranked.index.to_numpy()[np.sort(np.argsort(late, kind="stable")[:WORST_ROWS])]


def _sample_positions(picked: Picked) -> np.ndarray:
    """The rows with the smallest hashes: a uniform sample that any split into batches agrees on."""
    size = min(SAMPLE_ROWS, SAMPLE_CELLS // max(picked.rows.shape[1], 1))
    order = np.lexsort((picked.findings["score"].to_numpy(), picked.findings["hash"].to_numpy()))
    flagged = picked.findings["flagged"].to_numpy()[order]
    return np.concatenate([order[flagged][:size], order[~flagged][:size]])


def _bad_cells(cell_scores: pd.DataFrame | None, positions: np.ndarray) -> pd.Series:
    if cell_scores is None:
        return pd.Series([()] * len(positions), dtype=object)
    names = cell_scores.columns.astype(str).to_numpy()
    bad = cell_scores.take(positions).to_numpy() > BAD_CELL_CHANCE
    return pd.Series([tuple(names[row]) for row in bad], dtype=object)


def _clipped(frame: pd.DataFrame) -> pd.DataFrame:
    """`frame`, on a range index, with its long cells clipped."""
    columns = {name: cells.array for name, cells in frame.items()}
    for name, dtype in frame.dtypes.items():
        if dtype.kind == "O":
            cells = np.asarray(columns[name], object)
            short = infer_dtype(cells) == "string" and max(map(len, cells[pd.notna(cells)]), default=0) <= CELL_LENGTH
            columns[name] = cells if short else _clip_cells(cells)
    return pd.DataFrame(columns, index=range(len(frame)))


def _joined(parts: list[Picked]) -> Picked:
    parts = [part for part in parts if len(part.findings)] or parts[:1]
    return Picked(
        pd.concat([part.rows for part in parts], ignore_index=True),
        pd.concat([part.findings for part in parts], ignore_index=True),
    )
