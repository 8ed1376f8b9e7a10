"""What a check has to say about a batch."""

from dataclasses import dataclass, field
from typing import Any, Literal

Check = Literal["schema", "skew", "drift", "feature_skew", "rows", "victims", "labels"]
Severity = Literal["warning", "error"]


@dataclass(frozen=True)
class Anomaly:
    """One finding about a batch, as `summary.json` lists it and ExampleAnomalies stores it.

    Attributes:
        check: the check that raised it.
        column: the column at fault, or "" when it is about whole rows.
        message: one sentence that a person can act on.
        severity: "error" for what would spoil a model, which DataGate stops by default.
        details: JSON values behind the message, such as distances and histograms.
    """

    check: Check
    column: str
    message: str
    severity: Severity = "warning"
    details: dict[str, Any] = field(default_factory=dict, compare=False)
