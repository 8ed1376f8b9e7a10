"""Which flagged rows are withheld from training: the worst first, up to a cap overall and in each label class.

Add up a `Tally` of each batch, make one `Cap`, and ask it about each batch.
"""

from collections import Counter
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from picket_tfx.core.errors import InputError
from picket_tfx.findings.anomaly import Anomaly, Check
from picket_tfx.findings.columns import RowKind
from picket_tfx.table.labels import NO_CLASS

MAX_REMOVED = 0.35
UNFLAGGED, UNREADABLE = -1, 2**31 - 1
# Ranks are few, so that a tally is bounded: scores within about 0.2% tie, and a hash of the row's id breaks the tie.
_STEPS = 512  # Ranks per unit of arcsinh(score).
_WIDEST = 16  # arcsinh of a score of 4 million; all beyond that tie.
_TIE_BREAKS = 64
_MOST_CLASSES_NAMED = 5


def check_max_removed(share: float) -> None:
    if not 0 <= share <= 1:
        raise InputError(f"max_removed must be from 0 to 1; got {share!r}.")


def rank(findings: pd.DataFrame, ids: ArrayLike) -> np.ndarray:
    """Each row's place in the queue for removal, highest first; or UNFLAGGED, or UNREADABLE."""
    flagged = findings["flagged"].to_numpy(bool)
    steps = (np.arcsinh(findings["score"].to_numpy(float)[flagged]).clip(-_WIDEST, _WIDEST) + _WIDEST) * _STEPS
    hashes = pd.util.hash_array(np.asarray(ids, object)[flagged].astype(str).astype(object), categorize=False)
    ranks = np.full(len(findings), UNFLAGGED, np.int32)
    ranks[flagged] = steps.astype(np.int32) * _TIE_BREAKS + (hashes % _TIE_BREAKS).astype(np.int32)
    ranks[findings["kind"].to_numpy() == RowKind.UNREADABLE] = UNREADABLE
    return ranks


@dataclass(frozen=True)
class Tally:
    """Readable rows by class, flagged ones by class and rank, and the unreadable. Tallies add up with `+`."""

    rows: Counter[str] = field(default_factory=Counter)
    flagged: Counter[tuple[str, int]] = field(default_factory=Counter)
    unreadable: int = 0

    @classmethod
    def of(cls, ranks: np.ndarray, classes: np.ndarray) -> Self:
        readable = ranks != UNREADABLE
        flagged = readable & (ranks != UNFLAGGED)
        pairs = zip(classes[flagged], ranks[flagged].tolist(), strict=True)
        return cls(Counter(classes[readable]), Counter(pairs), int((~readable).sum()))

    def __add__(self, other: "Tally") -> Self:
        return type(self)(self.rows + other.rows, self.flagged + other.flagged, self.unreadable + other.unreadable)


@dataclass(frozen=True)
class Cap:
    """The ranks that the cap spares, overall and by class: those up to the given one.

    Attributes:
        removed: how many of the tallied rows are removed. The unreadable always are, and use up the cap first.
        anomalies: where the cap was hit.
    """

    spared: int
    spared_by_class: dict[str, int]
    removed: int
    anomalies: list[Anomaly]

    @classmethod
    def of(cls, tally: Tally, share: float = MAX_REMOVED, label: str = "") -> Self:
        """The cap that lets at most `share` of the rows go, and of each class of the column `label`."""
        check_max_removed(share)
        queue = pd.DataFrame([(*key, rows) for key, rows in tally.flagged.items()], columns=["class", "rank", "rows"])
        by_class, anomalies = {}, []
        for name, own in queue[queue["class"] != NO_CLASS].groupby("class"):
            if (spared := _spared(own, _most(share, tally.rows[name]))) != UNFLAGGED:
                by_class[name] = spared
                anomalies.append(_hit(own, spared, tally.rows[name], share, label, f" with {label} = {name}"))
        anomalies = sorted(anomalies, key=lambda anomaly: -anomaly.details["spared"])[:_MOST_CLASSES_NAMED]

        queue = queue[queue["rank"] > queue["class"].map(by_class).fillna(UNFLAGGED)]
        rows = tally.rows.total() + tally.unreadable
        if (spared := _spared(queue, _most(share, rows) - tally.unreadable)) != UNFLAGGED:
            anomalies.insert(0, _hit(queue, spared, rows, share, "", ""))
        return cls(spared, by_class, int(queue["rows"][queue["rank"] > spared].sum()) + tally.unreadable, anomalies)

    def removes(self, ranks: np.ndarray, classes: np.ndarray) -> np.ndarray:
        """Which rows of a batch are removed."""
        own = pd.Series(classes, dtype=object).map(self.spared_by_class).fillna(UNFLAGGED).to_numpy()
        return ranks > np.maximum(own, self.spared)


def _most(share: float, rows: int) -> int:
    return int(round(share * rows, 6))  # 0.35 * 180 is 62.99999999999999


def _spared(queue: pd.DataFrame, most: int) -> int:
    """The highest rank that must stay if at most `most` rows go."""
    gone = queue.groupby("rank")["rows"].sum().sort_index(ascending=False).cumsum()
    return int(max(gone.index[gone > most], default=UNFLAGGED))


def _hit(queue: pd.DataFrame, spared: int, rows: int, share: float, column: str, where: str) -> Anomaly:
    stay = int(queue["rows"][queue["rank"] <= spared].sum())
    message = (
        f"The cap on removal, {share * 100:g}% of the {rows:,} rows{where}, was reached. "
        f"Flagged rows that stay in training: {stay:,}."
    )
    return Anomaly(Check.ROWS, column, message, details={"cap": share, "rows": rows, "spared": stay})
