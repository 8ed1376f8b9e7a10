"""Findings made up to a known answer, and a summary with every section."""

import numpy as np
import pandas as pd

from picket_tfx.findings.anomaly import Anomaly
from picket_tfx.report.digest import Digest
from picket_tfx.report.summary import summarize
from picket_tfx.report.text import cell_text
from tests.tables import people

HOSTILE = '</script><img src="pixel.png" onerror="window.ran=1"><script>window.ran=1</script>{{7*7}}\x1b[2J\u202e'

SKEW = Anomaly(
    "skew",
    "city",
    "city = Boston is 50% of training rows and 10% of serving rows.",
    details={"bins": ["Boston", "Tampa"], "baseline": [500, 500], "current": [10, 90]}
    | {"l_infinity": 0.4, "d1": 0.4, "culprit": "Boston"},
)

EFFECT = {
    "metric": "accuracy",
    "rows": 1200,
    "removed": 221,
    "treatments": [
        {"name": "none", "score": 0.8, "margin": 0.02, "change": 0, "change_margin": 0, "verdict": "no clear change"},
        {"name": "drop", "score": 0.83, "margin": 0.02, "change": 0.03, "change_margin": 0.01, "verdict": "better"},
    ],
}


def pinned(rows=1200):
    """`people` with age pinned to -1 in Tampa, a few wrong taxes and one rare row, and their findings."""
    frame = people(rows)
    rng = np.random.default_rng(1)
    tampa = (frame["city"] == "Tampa").to_numpy()
    taxed = (np.arange(rows) % 200 == 7) & ~tampa
    expected = np.select([tampa, taxed], [frame["age"].astype(str), frame["tax"].astype(str)], "")
    frame.loc[tampa, "age"] = -1
    frame.loc[taxed, "tax"] = 5
    findings = pd.DataFrame(
        {
            "score": np.select([tampa, taxed], [rng.uniform(10, 40, rows), rng.uniform(1, 5, rows)], 0)
            - ~(tampa | taxed) * rng.gamma(8, 0.6, rows),
            "flagged": tampa | taxed,
            "column": np.select([tampa, taxed], ["age", "tax"], ""),
            "value": np.select([tampa, taxed], ["-1", "5"], ""),
            "suggestion": expected,
            "kind": np.where(tampa | taxed, "corrupt", ""),
        }
    )
    reason = findings["column"] + " is " + findings["value"] + "; expected " + findings["suggestion"]
    findings["reason"] = reason.where(findings["flagged"], "")
    findings.loc[findings["flagged"].idxmin(), ["kind", "reason"]] = ["rare", "far from every other row"]
    return frame, findings


def served(rows=300):
    """Serving rows and a guard's findings: a third of the rows predicted "high" are victims."""
    high = np.arange(rows) % 2 == 0
    flagged = np.arange(rows) % 6 == 0
    findings = pd.DataFrame(
        {
            "prediction": np.where(high, "high", "low"),
            "score": np.where(flagged, 0.95, np.linspace(0, 0.6, rows)),
            "flagged": flagged,
            "reason": np.where(flagged, "salary does not fit the row", ""),
            "column": np.where(flagged, "salary", ""),
        }
    )
    return people(rows, seed=2), findings


def full_summary():
    pair = {"key": "r17", "training": "12", "serving": "1200"}
    audit = pd.DataFrame({"score": [0.1, 0.9, 0.2], "flagged": [False, True, False], "suggested": [1, 0, 1]})
    return summarize(
        Digest.of(*pinned()),
        removed=140,
        title="people.csv",
        anomalies=[
            SKEW,
            Anomaly("schema", "state", "Unexpected string values: ZZ.", "error"),
            Anomaly("feature_skew", "tax", "tax differs.", details={"pairs": [pair]}),
        ],
        cutoff={"low": -9.0, "high": 0.0},
        columns={"age": "numeric", "city": "categorical", "state": "categorical"},
        left_out={"name": "every value is different"},
        dependencies=pd.DataFrame({"column": ["state"], "predictor": ["city"], "strength": [0.9]}),
        groups=[{"column": "city", "value": "Tampa", "rows": 200, "share": 1.0, "rest_share": 0.005}],
        serving=summarize(Digest.of(*served()), cutoff={"high": 0.8}),
        labels=summarize_labels(audit, [1, 1, None]),
        filtering_effect=EFFECT,
        gate={"passed": False},
        schema_diff='--- schema\n+++ proposed\n string_domain {\n+  value: "ZZ"\n }',
    )


def hostile_summary():
    """Markup and control characters in every place that a user's text can reach."""
    frame = pd.DataFrame({HOSTILE: [HOSTILE] * 20 + ["plain"] * 60, "long": "x" * 5000, "items": 1})
    flagged = np.arange(80) < 20
    texts = dict.fromkeys(["reason", "column", "value", "suggestion"], np.where(flagged, HOSTILE, ""))
    findings = pd.DataFrame({"score": flagged - 0.5, "flagged": flagged, **texts})
    return summarize(
        Digest.of(frame, findings, ids=[f"{HOSTILE}{i}" for i in range(80)]),
        title=HOSTILE,
        anomalies=[Anomaly("skew", HOSTILE, HOSTILE, details=SKEW.details | {"bins": [HOSTILE, ""]})],
        columns={HOSTILE: "text"},
        left_out={"long": HOSTILE},
        dependencies=[{"column": HOSTILE, "predictor": HOSTILE, "strength": 1}],
        groups=[{"column": HOSTILE, "value": HOSTILE, "rows": 20, "share": 1.0, "rest_share": 0}],
        serving=summarize(Digest.of(frame, findings.assign(prediction=HOSTILE))),
        labels=summarize_labels(findings.assign(suggested=HOSTILE), frame[HOSTILE]),
        gate={"passed": False, "message": HOSTILE},
        schema_diff=HOSTILE,
    )


def wide_summary(columns=500):
    """A different column is blamed in every flagged row."""
    names = [f"sensor_{i}" for i in range(columns)]
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(2 * columns, columns)).round(3), columns=names)
    blamed = pd.Series(names + [""] * columns)
    findings = pd.DataFrame({"score": np.linspace(9, -9, len(frame)), "flagged": blamed != "", "column": blamed})
    return summarize(
        Digest.of(frame, findings.assign(reason=blamed + " is odd").iloc[::-1]),
        columns=dict.fromkeys(names, "numeric"),
        dependencies=pd.DataFrame({"column": names, "predictor": names[::-1], "strength": 0.5}),
    )


def summarize_labels(findings, labels):
    table = findings.assign(row=findings.index.astype(str), label=list(labels))
    suspects = table[table["flagged"]].sort_values("score", ascending=False)
    worst = [
        {"score": row["score"], **{name: cell_text(row[name]) for name in ("row", "label", "suggested")}}
        for row in suspects[:50].to_dict("records")
    ]
    return {"rows": len(table), "flagged": len(suspects), "missing": int(table["label"].isna().sum()), "worst": worst}
