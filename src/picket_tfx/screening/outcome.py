"""The last step of TrainingFilter's job: every split's totals as one summary, anomalies and counts."""

import dataclasses
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from picket_tfx.checks.drift import joint_drift
from picket_tfx.findings.anomaly import Anomaly
from picket_tfx.findings.removal import Cap
from picket_tfx.report.summary import extend
from picket_tfx.report.text import cell_text
from picket_tfx.screening.review import review
from picket_tfx.screening.screen import Screen, Totals


@dataclass(frozen=True)
class Reviewer:
    """Reviews a whole table once, and each split for its cap and its drift.

    Attributes:
        main: the split under which anomalies about the whole table are filed.
        trained_on: the splits that the model learned from, which score too well to show drift.
        anomalies: what PicketTrainer found.
        audited: the splits whose labels were checked.
    """

    screen: Screen
    main: str
    sensitive: Sequence[str]
    trained_on: Sequence[str]
    anomalies: Sequence[Anomaly]
    audited: Sequence[str]

    def outcome(self, results: list[tuple[str, Totals, Cap]]) -> dict[str, Any]:
        """JSON values: the `summary`, the `counts`, and by split the `anomalies` and the `measurements`."""
        results, screen = sorted(results, key=lambda result: result[0]), self.screen
        whole = Totals.merge(totals for _, totals, _ in results)
        summary = review(
            whole.digest,
            screen.picket(),
            class_label=screen.label if screen.classes else None,
            sensitive=self.sensitive,
            anomalies=self.anomalies,
            removed=sum(cap.removed for _, _, cap in results),
            cutoff=screen.cutoff,
            labels=self._labels(Totals.merge(totals for name, totals, _ in results if name in self.audited)),
        )
        found, measurements, counts = {self.main: list(summary["anomalies"])}, {}, Counter[str]()
        for name, totals, cap in results:
            own = list(cap.anomalies)
            if name not in self.trained_on:
                drift = joint_drift(screen.picket().baseline_, totals.scores)
                own += [
                    dataclasses.replace(each, message=f"{each.message} (Split {name}.)") for each in drift.anomalies
                ]
                measurements[name] = {"joint_drift": drift.distances}
            found.setdefault(name, []).extend(map(dataclasses.asdict, own))
            summary = extend(summary, anomalies=own)
            for what, count in _counts(totals, cap).items():
                counts.update({what: count, f"{what}/{name}": count})
        return {"summary": summary, "counts": counts, "anomalies": found, "measurements": measurements}

    def _labels(self, totals: Totals) -> dict[str, Any] | None:
        if not self.audited:
            return None
        worst = [
            {"score": score, **dict(zip(("row", "label", "suggested"), map(cell_text, texts), strict=True))}
            for score, *texts in totals.doubted
        ]
        flagged, missing = totals.counts["wrong_labels"], totals.counts["missing_labels"]
        return {"rows": totals.digest.rows, "flagged": flagged, "missing": missing, "worst": worst}


def _counts(totals: Totals, cap: Cap) -> dict[str, int]:
    return {
        "rows": totals.digest.rows,
        "flagged": totals.digest.flagged,
        "unreadable": totals.tally.unreadable,
        "repaired": totals.counts["repaired"],
        "removed": cap.removed,
        "passed": totals.digest.rows - cap.removed,
    }
