"""Verdicts on labels as a findings table, and that table as anomalies."""

from collections import Counter
from enum import StrEnum

import numpy as np
import pandas as pd

from picket_tfx.findings.anomaly import Anomaly
from picket_tfx.labels.confident_learning import Verdicts
from picket_tfx.table import cells
from picket_tfx.table.labels import Classes


class LabelKind(StrEnum):
    """What was found of a label."""

    WRONG = "wrong"
    MISSING = "missing"
    RARE = "rare"


_MESSAGES = {
    LabelKind.WRONG: "probably have the wrong label",
    LabelKind.MISSING: "have no label",
    LabelKind.RARE: "have a label that is too rare to check",
}


def label_findings(labels: pd.Series, codes: np.ndarray, classes: Classes, verdicts: Verdicts) -> pd.DataFrame:
    """The table that LabelAudit describes. A negative code marks a label that was not checked."""
    flagged, missing = verdicts.chance > 0.5, labels.isna().to_numpy()
    suggested = labels.to_numpy(object, copy=True)
    suggested[flagged] = classes.names[verdicts.likeliest[flagged]]
    reason = np.select([missing, codes < 0], ["The label is missing.", "The label is too rare to check."], "")
    reason = reason.astype(object)
    names = np.array([cells.as_text(name) for name in classes.names], object)
    reason[flagged] = (
        "Labelled " + names[codes[flagged]] + ", but rows like it are " + names[verdicts.likeliest[flagged]] + "."
    )
    return pd.DataFrame(
        {
            "score": verdicts.score,
            "flagged": flagged,
            "chance": verdicts.chance,
            "suggested": suggested,
            "reason": reason,
            "kind": np.select(
                [flagged, missing, codes < 0], [LabelKind.WRONG, LabelKind.MISSING, LabelKind.RARE], ""
            ).astype(object),
        },
        index=labels.index,
    ).infer_objects()


def tally(findings: pd.DataFrame) -> Counter[str]:
    """Rows by kind. Tallies of batches add up."""
    return Counter(findings["kind"].value_counts().to_dict())


def label_anomalies(counts: Counter[str], label: str) -> list[Anomaly]:
    """One warning for each kind of finding in a tally."""
    rows = counts.total()
    return [
        Anomaly(
            "labels",
            label,
            f"{counts[kind]:,} of {rows:,} rows {message}.",
            details={"kind": kind.value, "count": counts[kind], "rows": rows},
        )
        for kind, message in _MESSAGES.items()
        if counts[kind]
    ]
