"""What a check has to say about a batch."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, TypedDict


class Check(StrEnum):
    """The checks that raise anomalies."""

    SCHEMA = "schema"
    SKEW = "skew"
    DRIFT = "drift"
    FEATURE_SKEW = "feature_skew"
    ROWS = "rows"
    VICTIMS = "victims"
    LABELS = "labels"


class Severity(StrEnum):
    """An error would spoil a model, and DataGate stops it by default."""

    WARNING = "warning"
    ERROR = "error"


type Details = Mapping[str, Any]  # JSON values, whose keys are each check's own.


class AnomalyRecord(TypedDict):
    """An anomaly as JSON values. `Anomaly(**record)` reads it back."""

    check: str
    column: str
    message: str
    severity: str
    details: Details


@dataclass(frozen=True, init=False)
class Anomaly:
    """One finding about a batch, as `summary.json` lists it and ExampleAnomalies stores it.

    Attributes:
        check: the check that raised it. It may be given as a plain string, as may `severity`.
        column: the column at fault, or "" when it is about whole rows.
        message: one sentence that a person can act on.
        severity: whether it would spoil a model.
        details: JSON values behind the message, such as distances and histograms.
    """

    check: Check
    column: str
    message: str
    severity: Severity
    details: Details = field(compare=False)

    def __init__(
        self,
        check: Check | str,
        column: str,
        message: str,
        severity: Severity | str = Severity.WARNING,
        details: Details | None = None,
    ) -> None:
        object.__setattr__(self, "check", Check(check))
        object.__setattr__(self, "column", column)
        object.__setattr__(self, "message", message)
        object.__setattr__(self, "severity", Severity(severity))
        object.__setattr__(self, "details", details or {})

    def record(self) -> AnomalyRecord:
        return AnomalyRecord(
            check=self.check.value,
            column=self.column,
            message=self.message,
            severity=self.severity.value,
            details=self.details,
        )
