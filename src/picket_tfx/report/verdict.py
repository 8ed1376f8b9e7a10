"""Whether to worry, in one line, and where to look first."""

from typing import Any

from picket_tfx.core.text import counted, percent

# Real tables hold a few odd rows. More than this deserves a look even when no check has raised an anomaly.
ORDINARY_SHARE = 0.025
ORDINARY_LABEL_SHARE = 0.01


def is_remark(anomaly: dict[str, Any]) -> bool:
    """Whether an anomaly tells of what ordinary tables have too: a rare group that was kept, or a few odd labels."""
    details = anomaly["details"]
    few_labels = anomaly["check"] == "labels" and details.get("count", 1) < ORDINARY_LABEL_SHARE * details.get(
        "rows", 0
    )
    return anomaly["severity"] != "error" and bool(few_labels or details.get("rare"))


def verdict(summary: dict[str, Any]) -> dict[str, str]:
    """The `level` ("ok", "warning" or "error"), a `headline` and a `detail` sentence for a summary."""
    rows, flagged, anomalies = summary["rows"], summary["flagged"], summary["anomalies"]
    errors = sum(anomaly["severity"] == "error" for anomaly in anomalies)
    # A guard's flags are expected at its false-alarm rate, which only its own check knows.
    many = summary["stage"] == "training" and flagged > ORDINARY_SHARE * rows

    if not summary.get("gate", {"passed": True})["passed"]:
        level, headline = "error", "The gate stopped this run"
    elif errors:
        level, headline = "error", f"{counted(errors, 'serious anomaly', 'serious anomalies')} to fix"
    elif many:
        level, headline = "warning", f"{percent(flagged, rows)} of rows look wrong"
    elif not all(map(is_remark, anomalies)):
        level, headline = "warning", f"{counted(len(anomalies), 'anomaly', 'anomalies')} to review"
    elif not rows:
        level, headline = "warning", "No rows to check"
    else:
        level, headline = "ok", "No sign of a widespread fault" if flagged or anomalies else "No row looks wrong"

    detail = f"{flagged:,} of {counted(rows, 'row')} flagged."
    if summary["blame"]:
        top = summary["blame"][0]
        detail += f" The column most blamed is {top['column']}, in {top['rows']:,} of them."
    return {"level": level, "headline": headline, "detail": detail}
