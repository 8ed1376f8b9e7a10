"""The last step of screening: every split's totals as one summary, anomalies and counts."""

import dataclasses
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from picket_tfx.checks.drift import joint_drift
from picket_tfx.checks.rows import group_losses, row_anomalies
from picket_tfx.findings.anomaly import Anomaly
from picket_tfx.findings.removal import Cap
from picket_tfx.report.records import LabelsSection, Summary, SuspectLabel
from picket_tfx.report.summary import extend, summarize
from picket_tfx.report.text import cell_text
from picket_tfx.screening.screen import Screen
from picket_tfx.screening.totals import Totals


class SplitResult(NamedTuple):
    name: str
    totals: Totals
    cap: Cap

    @classmethod
    def of(cls, totals: Totals, name: str, max_removed: float, label: str) -> Self:
        return cls(name, totals, Cap.of(totals.tally, max_removed, label))

    @property
    def counts(self) -> dict[str, int]:
        return {
            "rows": self.totals.digest.rows,
            "flagged": self.totals.digest.flagged,
            "unreadable": self.totals.tally.unreadable,
            "repaired": self.totals.repaired,
            "removed": self.cap.removed,
            "passed": self.totals.digest.rows - self.cap.removed,
        }


@dataclass(frozen=True)
class Outcome:
    """`counts` are in all, and by split under names like "rows/train". The anomalies and measurements are by split."""

    summary: Summary
    counts: dict[str, int]
    anomalies: dict[str, list[Anomaly]]
    measurements: dict[str, dict[str, Any]]

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        """From what `dataclasses.asdict` gave."""
        anomalies = {split: [Anomaly(**each) for each in own] for split, own in fields["anomalies"].items()}
        return cls(fields["summary"], fields["counts"], anomalies, fields["measurements"])


@dataclass(frozen=True)
class Reviewer:
    """Reviews a whole table once, and each split for its cap and its drift.

    Attributes:
        main: the split under which anomalies about the whole table are filed.
        sensitive: the columns in which no group should lose far more rows than the rest.
        trained_on: the splits that the model learned from, which score too well to show drift.
        anomalies: what earlier steps found.
        audited: the splits whose labels were checked.
    """

    screen: Screen
    main: str
    sensitive: Sequence[str]
    trained_on: Sequence[str]
    anomalies: Sequence[Anomaly]
    audited: Sequence[str]

    def outcome(self, results: Iterable[SplitResult]) -> Outcome:
        results = sorted(results, key=lambda result: result.name)
        summary = self._summary(results)
        found = {self.main: [Anomaly(**fields) for fields in summary["anomalies"]]}
        measurements, counts = {}, Counter[str]()
        for result in results:
            own = list(result.cap.anomalies)
            if result.name not in self.trained_on:
                drift = joint_drift(self.screen.picket().baseline_, result.totals.scores)
                own += [
                    dataclasses.replace(each, message=f"{each.message} (Split {result.name}.)")
                    for each in drift.anomalies
                ]
                measurements[result.name] = {"joint_drift": drift.distances}
            found.setdefault(result.name, []).extend(own)
            summary = extend(summary, anomalies=own)
            for what, count in result.counts.items():
                counts.update({what: count, f"{what}/{result.name}": count})
        return Outcome(summary, dict(counts), found, measurements)

    def _summary(self, results: Sequence[SplitResult]) -> Summary:
        spec, picket = self.screen.spec, self.screen.picket()
        digest = Totals.merge(result.totals for result in results).digest
        sample, sensitive = digest.sample, [name for name in self.sensitive if name != spec.key]
        found = row_anomalies(*sample, label=spec.label if spec.has_classes else None, sensitive=sensitive)
        return summarize(
            digest,
            removed=sum(result.cap.removed for result in results),
            anomalies=[*found, *self.anomalies],
            groups=group_losses(sample.rows, sample.findings["flagged"], sample.weights, watched=sensitive),
            cutoff=self.screen.cutoff,
            columns=picket.columns_,
            left_out=picket.left_out_,
            dependencies=picket.dependencies_,
            labels=self._labels(Totals.merge(result.totals for result in results if result.name in self.audited)),
        )

    def _labels(self, totals: Totals) -> LabelsSection | None:
        if not self.audited:
            return None
        worst: list[SuspectLabel] = [
            {
                "score": each.score,
                "row": cell_text(each.row),
                "label": cell_text(each.label),
                "suggested": cell_text(each.suggested),
            }
            for each in totals.worst_labels
        ]
        return {
            "rows": totals.digest.rows,
            "flagged": totals.wrong_labels,
            "missing": totals.missing_labels,
            "worst": worst,
        }
