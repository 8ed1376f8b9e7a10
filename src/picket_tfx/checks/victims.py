"""Whether a guard flags more of the serving rows than its false alarms explain."""

from collections.abc import Mapping

from scipy.stats import betabinom

from picket_tfx.findings.anomaly import Anomaly, Check

_SIGNIFICANCE = 0.005


def victim_anomalies(
    *, rows: int, flagged: int, blame: Mapping[str, int], false_alarm_rate: float, calibration_rows: int
) -> list[Anomaly]:
    """At most one anomaly of the check "victims".

    A threshold set on `calibration_rows` rows has a true false-alarm rate that follows a beta distribution, so a large
    batch does not raise an alert merely because the threshold is a little off. With n calibration rows
    and a = false_alarm_rate (n + 1), false alarms number BetaBinomial(rows, a, n + 1 - a).

    `blame` counts the flagged rows by blamed column.
    """
    above = false_alarm_rate * (calibration_rows + 1)
    p_value = float(betabinom.sf(flagged - 1, rows, above, calibration_rows + 1 - above))
    if not flagged or p_value >= _SIGNIFICANCE:
        return []
    column = min(blame, key=lambda name: (-blame[name], name), default="")
    suspect = f"; the cell most often blamed is {column}" if column else ""
    message = (
        f"{flagged / rows:.1%} of serving rows are flagged ({flagged:,} of {rows:,}), "
        f"where false alarms explain {100 * false_alarm_rate:g}%{suspect}."
    )
    details = {"rows": rows, "flagged": flagged, "false_alarm_rate": false_alarm_rate, "p_value": p_value}
    return [Anomaly(Check.VICTIMS, column, message, details=details)]
