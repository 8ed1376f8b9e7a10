"""Whether to worry, in one line, and where to look first."""

from picket_tfx.core.text import counted, percent
from picket_tfx.findings.anomaly import AnomalyRecord, Check, Severity
from picket_tfx.report.records import Level, Stage, Summary, VerdictRecord

# Real tables hold a few odd rows. More than this deserves a look even when no check has raised an anomaly.
ORDINARY_SHARE = 0.025
ORDINARY_LABEL_SHARE = 0.01


def is_remark(anomaly: AnomalyRecord) -> bool:
    """Whether an anomaly tells of what ordinary tables have too: a rare group that was kept, or a few odd labels."""
    details = anomaly["details"]
    if anomaly["severity"] == Severity.ERROR:
        return False
    if details.get("rare"):
        return True
    return anomaly["check"] == Check.LABELS and details.get("count", 1) < ORDINARY_LABEL_SHARE * details.get("rows", 0)


def verdict(summary: Summary) -> VerdictRecord:
    """The level, a headline and a sentence of detail."""
    rows, flagged, anomalies = summary["rows"], summary["flagged"], summary["anomalies"]
    errors = sum(anomaly["severity"] == Severity.ERROR for anomaly in anomalies)
    # A guard's flags are expected at its false-alarm rate, which only its own check knows.
    many = summary["stage"] == Stage.TRAINING and flagged > ORDINARY_SHARE * rows

    if "gate" in summary and not summary["gate"]["passed"]:
        level, headline = Level.ERROR, "The gate stopped this run"
    elif errors:
        level, headline = Level.ERROR, f"{counted(errors, 'serious anomaly', 'serious anomalies')} to fix"
    elif many:
        level, headline = Level.WARNING, f"{percent(flagged, rows)} of rows look wrong"
    elif not all(map(is_remark, anomalies)):
        level, headline = Level.WARNING, f"{counted(len(anomalies), 'anomaly', 'anomalies')} to review"
    elif not rows:
        level, headline = Level.WARNING, "No rows to check"
    elif flagged or anomalies:
        level, headline = Level.OK, "No sign of a widespread fault"
    else:
        level, headline = Level.OK, "No row looks wrong"

    detail = f"{flagged:,} of {counted(rows, 'row')} flagged."
    if summary["blame"]:
        top = summary["blame"][0]
        detail += f" The column most blamed is {top['column']}, in {top['rows']:,} of them."
    return VerdictRecord(level=level.value, headline=headline, detail=detail)
