import dataclasses
import json
import pickle

from picket_tfx.findings.anomaly import Anomaly, Check, Severity


def test_plain_strings_go_in_and_come_out():
    anomaly = Anomaly("feature_skew", "tax", "tax differs.", "error", {"joined": 3})
    assert anomaly.check is Check.FEATURE_SKEW and anomaly.severity is Severity.ERROR
    expected = {"check": "feature_skew", "column": "tax", "message": "tax differs.", "severity": "error"}
    for record in (anomaly.record(), dataclasses.asdict(anomaly)):
        assert json.loads(json.dumps(record)) == expected | {"details": {"joined": 3}}
        assert Anomaly(**record) == anomaly


def test_an_anomaly_survives_pickling_and_replacing():
    anomaly = pickle.loads(pickle.dumps(Anomaly(Check.ROWS, "", "Many.", details={"rows": 9})))
    changed = dataclasses.replace(anomaly, check="drift")
    assert (changed.check, changed.severity, changed.details) == (Check.DRIFT, Severity.WARNING, {"rows": 9})
