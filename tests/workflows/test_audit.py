import json
import subprocess
import sys
from types import SimpleNamespace

import pandas as pd
import pytest

from picket_tfx.workflows.audit import audit
from picket_tfx.workflows.request import Request
from tests.tables import people, well_paid

WRONG_STATE, STRAY_WORD, WRONG_LABEL = 5, 6, range(100, 130)
WITHOUT_TFX = """
import runpy, sys
for name in ("tfx", "tfx_bsl", "apache_beam", "tensorflow_data_validation", "tensorflow_metadata"):
    sys.modules[name] = None
runpy.run_module("picket_tfx", run_name="__main__")
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """One `picket audit` of a faulty table, in a process that cannot import TFX."""
    folder = tmp_path_factory.mktemp("audit")
    rows = people(1000)
    rows = rows.assign(well_paid=well_paid(rows), id=[f"{n:05}" for n in range(1000)]).astype({"tax": object})
    rows.loc[WRONG_STATE, ["city", "state"]] = "Boston", "CA"
    rows.loc[STRAY_WORD, "tax"] = "=1+1\x1b[2J"
    rows.loc[WRONG_LABEL, "well_paid"] = 1 - rows.loc[WRONG_LABEL, "well_paid"]
    (folder / "people.csv").write_text(rows.to_csv(index=False) + "School,10\n")
    arguments = ["audit", "people.csv", "--label", "Well_Paid", "--key", "id", "--exclude", "years", "--output", "out"]
    done = subprocess.run([sys.executable, "-c", WITHOUT_TFX, *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return SimpleNamespace(
        folder=folder,
        done=done,
        summary=json.loads((folder / "out/summary.json").read_text()),
        findings=pd.read_csv(folder / "out/findings.csv", dtype={"row": str}, keep_default_na=False),
    )


def test_rows_that_are_wrong_together_are_flagged_under_their_keys(run):
    finding = run.findings.loc[WRONG_STATE]
    assert (finding.row, finding.flagged) == ("00005", True)
    assert finding.column in ("city", "state")
    assert run.summary["flagged"] < 30


def test_a_stray_word_is_a_bad_cell_in_a_numeric_column(run):
    assert run.summary["columns"]["tax"] == "numeric"
    assert run.findings.loc[STRAY_WORD, ["flagged", "column", "value"]].tolist() == [True, "tax", "'=1+1\x1b[2J"]


def test_a_ragged_line_is_quarantined_with_the_top_score(run):
    assert run.findings.score.idxmax() == 1000
    assert "line 1002" in run.findings.reason[1000]
    assert run.summary["kinds"]["unreadable"] == 1


def test_every_line_is_kept_or_flagged_as_it_was(run):
    given, kept, flagged = (
        (run.folder / name).read_text().splitlines()[1:] for name in ("people.csv", "out/kept.csv", "out/flagged.csv")
    )
    assert sorted(kept + flagged) == sorted(given)
    counts = [run.summary[name] for name in ("rows", "kept", "flagged", "removed")]
    assert counts == [1001, len(kept), len(flagged), len(flagged)]


def test_the_label_the_key_and_excluded_columns_stay_out_of_the_model(run):
    assert set(run.summary["left_out"]) == {"well_paid", "id", "years"}
    assert set(run.summary["columns"]) == {"education", "city", "state", "age", "salary", "tax"}


def test_wrong_labels_are_reported_and_filtering_is_measured(run):
    suspects = {int(found["row"]) for found in run.summary["labels"]["worst"]}
    assert len(suspects & set(WRONG_LABEL)) > 15
    assert "labels" in {anomaly["check"] for anomaly in run.summary["anomalies"]}
    assert [each["name"] for each in run.summary["filtering_effect"]["treatments"]] == ["none", "drop", "repair"]


def test_the_terminal_shows_a_summary_and_no_noise(run):
    assert "1,001 rows" in run.done.stdout
    assert "Written to out: report.html" in run.done.stdout
    assert "\x1b" not in run.done.stdout + run.done.stderr
    assert "xla" not in run.done.stderr.lower()


@pytest.mark.parametrize(
    "label", [{"label": "tax"}, {"label": "years", "regression": True}], ids=["inferred", "stated"]
)
def test_the_cap_bounds_what_is_removed_and_a_quantity_is_not_audited_as_classes(tmp_path, label):
    people(200).to_parquet(tmp_path / "people.parquet")
    paths = str(tmp_path / "people.parquet"), str(tmp_path / "out")
    summary = audit(Request(*paths, **label, share=0.2, max_removed=0.05))
    assert summary["flagged"] == pytest.approx(40, abs=5)
    assert summary["removed"] == 10
    assert any("cap" in anomaly["message"] for anomaly in summary["anomalies"])
    assert "labels" not in summary
    assert summary["filtering_effect"]["metric"] == "r2"
