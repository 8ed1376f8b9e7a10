"""The few lines that close a run on the terminal."""

from typing import Any

from picket_tfx.report.summary import Summary, check_format
from picket_tfx.report.text import clip, counted, percent, visible

COLUMNS = 5
ROWS = 3
ANOMALIES = 6
LINE_LENGTH = 240

_LEVELS = {"ok": "OK", "warning": "Warning", "error": "Error"}


def render(summary: Summary) -> str:
    """The verdict, counts, columns most blamed, a few flagged rows and the anomalies, as plain text.

    Control characters are escaped. Print it as it is, with no markup applied: it holds the user's cells.
    """
    check_format(summary)
    verdict = summary["verdict"]
    lines = [f"{_LEVELS[verdict['level']]}: {verdict['headline']}", *_findings(summary)]
    if serving := summary.get("serving"):
        lines += _findings(serving)
    if labels := summary.get("labels"):
        lines += ["", f"Labels: {labels['flagged']:,} of {labels['rows']:,} look wrong"]
    if anomalies := summary["anomalies"]:
        lines += ["", "Anomalies:", *map(_anomaly, anomalies[:ANOMALIES])]
        if len(anomalies) > ANOMALIES:
            lines.append(f"  and {len(anomalies) - ANOMALIES:,} more in the report")
    return "\n".join(clip(visible(line), LINE_LENGTH) for line in lines)


def _findings(summary: Summary) -> list[str]:
    rows, flagged = summary["rows"], summary["flagged"]
    noun, passed = ("serving row", "accepted") if summary["stage"] == "serving" else ("row", "kept")
    counts = f"{counted(rows, noun)}: {summary['kept']:,} {passed}, {flagged:,} flagged ({percent(flagged, rows)})"
    lines = ["", counts + (f", {summary['removed']:,} withheld from training" if summary["removed"] else "")]
    if blame := summary["blame"][:COLUMNS]:
        lines.append("  Most blamed: " + ", ".join(f"{clip(item['column'], 40)} ({item['rows']:,})" for item in blame))
    lines += [f"  {percent(item['coverage'])} of flagged rows have {item['text']}" for item in summary["slices"][:1]]
    return lines + [f"  Row {clip(row['row'], 40)}: {row['reason']}" for row in _examples(summary)]


def _examples(summary: Summary) -> list[dict[str, Any]]:
    """The worst flagged row of each of the columns most blamed, then the worst of the others."""
    flagged = [row for row in summary["worst"] if row["flagged"]]
    first = {row["column"]: row for row in reversed(flagged)}
    leading = [first[item["column"]] for item in summary["blame"][:ROWS] if item["column"] in first]
    return (leading + [row for row in flagged if row not in leading])[:ROWS]


def _anomaly(anomaly: dict[str, Any]) -> str:
    column = f"{anomaly['column']}: " if anomaly["column"] not in anomaly["message"] else ""
    return f"  {anomaly['severity']} ({anomaly['check']}) {column}{anomaly['message']}"
