"""What screening remembers of the rows that it has seen, in bounded memory."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from picket_tfx.checks.drift import ScoreCounts
from picket_tfx.findings.removal import Tally
from picket_tfx.report.digest import Digest

LABELS_SHOWN = 50


class DoubtedLabel(NamedTuple):
    score: float
    row: str
    label: str
    suggested: str


@dataclass(frozen=True, eq=False)
class Totals:
    """All that the cap and the report need. Those of batches merge in any order.

    Attributes:
        worst_labels: the most doubted among the `wrong_labels`.
    """

    digest: Digest = field(default_factory=Digest)
    tally: Tally = field(default_factory=Tally)
    scores: ScoreCounts = field(default_factory=ScoreCounts)
    repaired: int = 0
    missing_labels: int = 0
    wrong_labels: int = 0
    worst_labels: tuple[DoubtedLabel, ...] = ()

    @classmethod
    def merge(cls, parts: Iterable["Totals"]) -> "Totals":
        total = cls()
        for part in parts:
            total = cls(
                Digest.merge([total.digest, part.digest]),
                total.tally + part.tally,
                total.scores + part.scores,
                total.repaired + part.repaired,
                total.missing_labels + part.missing_labels,
                total.wrong_labels + part.wrong_labels,
                tuple(sorted(total.worst_labels + part.worst_labels, reverse=True)[:LABELS_SHOWN]),
            )
        return total
