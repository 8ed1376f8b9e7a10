"""Whether a guard flags more of the serving rows than its false alarms explain."""

from scipy.stats import betabinom

from picket_tfx.findings.anomaly import Anomaly
from picket_tfx.report.digest import Digest

_SIGNIFICANCE = 0.005


def victim_anomalies(digest: Digest, false_alarm_rate: float, calibration_rows: int) -> list[Anomaly]:
    """At most one anomaly of the check "victims".

    A threshold set on `calibration_rows` rows has a true false-alarm rate that follows a beta distribution, so a large
    batch does not raise an alert merely because the threshold is a little off.
    """
    above = false_alarm_rate * (calibration_rows + 1)
    chance = float(betabinom.sf(digest.flagged - 1, digest.rows, above, calibration_rows + 1 - above))
    if not digest.flagged or chance >= _SIGNIFICANCE:
        return []
    column = min(digest.blame, key=lambda name: (-digest.blame[name], name), default="")
    blame = column and f"; the cell most often blamed is {column}"
    message = (
        f"{digest.flagged / digest.rows:.1%} of serving rows are flagged ({digest.flagged:,} of {digest.rows:,}), "
        f"where false alarms explain {100 * false_alarm_rate:g}%{blame}."
    )
    details = {"rows": digest.rows, "flagged": digest.flagged, "false_alarm_rate": false_alarm_rate, "p_value": chance}
    return [Anomaly("victims", column, message, details=details)]
