from picket_tfx.checks.victims import victim_anomalies


def anomalies(flagged, calibration_rows):
    blame = {"age": 2, "tax": flagged - 2}
    return victim_anomalies(
        rows=100_000, flagged=flagged, blame=blame, false_alarm_rate=0.05, calibration_rows=calibration_rows
    )


def test_a_small_excess_counts_only_when_the_threshold_was_set_on_many_rows():
    assert anomalies(6000, calibration_rows=200) == []
    (anomaly,) = anomalies(6000, calibration_rows=100_000)
    assert (anomaly.check, anomaly.column) == ("victims", "tax")
    assert anomaly.message.startswith("6.0% of serving rows are flagged (6,000 of 100,000)")
