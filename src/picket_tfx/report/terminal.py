"""The few lines that close a run on the terminal."""

from picket_tfx.checks.rows import GroupLoss
from picket_tfx.core.text import clip, counted, percent
from picket_tfx.findings.anomaly import AnomalyRecord
from picket_tfx.report.records import Level, Stage, Summary
from picket_tfx.report.summary import check_format
from picket_tfx.report.text import mentions, visible

COLUMNS = 5
ROWS = 3
GROUPS = 3
ANOMALIES = 6
LINE_LENGTH = 240
_NAME_LENGTH = 40
_GROUP_NAME_LENGTH = 30  # Shorter, since a line holds three columns and their values.

_LEVELS: dict[str, str] = {Level.OK: "OK", Level.WARNING: "Warning", Level.ERROR: "Error"}


def render(summary: Summary) -> str:
    """The verdict, counts, columns most blamed, a few flagged rows and the anomalies, as plain text.

    Control characters are escaped. Print it as it is, with no markup applied: it holds the user's cells.
    """
    check_format(summary)
    verdict = summary["verdict"]
    lines = [f"{_LEVELS[verdict['level']]}: {verdict['headline']}", *_findings(summary)]
    if groups := summary.get("groups"):
        lines.append(_groups(groups))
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
    noun, passed = ("serving row", "accepted") if summary["stage"] == Stage.SERVING else ("row", "kept")
    counts = f"{counted(rows, noun)}: {summary['kept']:,} {passed}, {flagged:,} flagged ({percent(flagged, rows)})"
    lines = ["", counts + (f", {summary['removed']:,} withheld from training" if summary["removed"] else "")]
    if blame := summary["blame"][:COLUMNS]:
        lines.append(
            "  Most blamed: " + ", ".join(f"{clip(item['column'], _NAME_LENGTH)} ({item['rows']:,})" for item in blame)
        )
    for found in summary["slices"][:1]:
        if not any(found["text"] in anomaly["message"] for anomaly in summary["anomalies"][:ANOMALIES]):
            lines.append(f"  {percent(found['coverage'])} of flagged rows have {found['text']}")
    examples = [row for row in summary["worst"] if row["flagged"]][:ROWS]
    return lines + [f"  Row {clip(row['row'], _NAME_LENGTH)}: {row['reason']}" for row in examples]


def _groups(groups: list[GroupLoss]) -> str:
    more = f" and {len(groups) - GROUPS:,} more" if len(groups) > GROUPS else ""
    return f"  Groups that lose many rows: {', '.join(map(_group, groups[:GROUPS]))}{more}"


def _group(group: GroupLoss) -> str:
    column, value = clip(group["column"], _GROUP_NAME_LENGTH), clip(group["value"], _GROUP_NAME_LENGTH)
    return f"{column} = {value} ({percent(group['share'])})"


def _anomaly(anomaly: AnomalyRecord) -> str:
    column = "" if mentions(anomaly["message"], anomaly["column"]) else f"{anomaly['column']}: "
    return f"  {anomaly['severity']} ({anomaly['check']}) {column}{anomaly['message']}"
