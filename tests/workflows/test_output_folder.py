import json

import numpy as np
import pandas as pd
import pytest

from picket_tfx.core.errors import InputError
from picket_tfx.formats.tables import Table, read_table
from picket_tfx.report.digest import Digest
from picket_tfx.report.summary import summarize
from picket_tfx.workflows.output_folder import check_output, claim_output

CELLS = ["=1+1", "@SUM(A1)", "-2+3", "+cmd", "-1.50", "00501", "two\nlines"]
ROWS = pd.DataFrame({"id": [f"00{n}" for n in range(6)] + ["=A1"], "note": CELLS})


def write(source, folder, key=None, label=None, label_findings=None):
    table = read_table(source)
    flagged = np.arange(len(table)) < 2
    findings = pd.DataFrame(
        {
            "score": np.where(flagged, 3.0, -2.5),
            "flagged": flagged,
            "reason": CELLS,
            "column": "note",
            "value": "as the model saw it",
            "suggestion": CELLS,
        }
    )
    with claim_output(str(folder), table, table.spec.assign(key=key, label=label)) as output:
        for part in (findings[:3], findings[3:]):
            output.add_findings(part.assign(number=part.index))
        if label_findings is not None:
            output.add_label_findings(label_findings.assign(number=label_findings.index).sort_index())
        return output.finish(summarize(Digest.of(table.frame, findings)))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def source(tmp_path):
    ROWS.to_csv(tmp_path / "rows.csv", index=False)
    return tmp_path / "rows.csv"


def test_the_folder_holds_every_row_once(source, tmp_path):
    summary = write(source, tmp_path / "new/out")
    out = tmp_path / "new/out"
    assert set(contents(out)) == {"report.html", "summary.json", "findings.csv", "kept.csv", "flagged.csv"}
    assert json.loads((out / "summary.json").read_text()) == summary
    parts = [pd.read_csv(out / name, dtype=str) for name in ("flagged.csv", "kept.csv")]
    pd.testing.assert_frame_equal(pd.concat(parts, ignore_index=True), ROWS)
    findings = pd.read_csv(out / "findings.csv")
    assert list(findings) == ["row", "score", "flagged", "reason", "column", "value", "suggestion"]
    assert findings.row.tolist() == list(range(7))
    assert findings.flagged.sum() == summary["flagged"] == 2


def test_findings_hold_no_live_formula_and_numbers_stay_numbers(source, tmp_path):
    write(source, tmp_path / "out", key="id")
    findings = pd.read_csv(tmp_path / "out/findings.csv", dtype=str)
    inert = ["'=1+1", "'@SUM(A1)", "'-2+3", "'+cmd", "-1.50", "00501", "two\nlines"]
    assert findings.value.tolist() == findings.reason.tolist() == findings.suggestion.tolist() == inert
    assert findings.row[[0, 6]].tolist() == ["000", "'=A1"]
    assert findings.score[6] == "-2.5"


def test_label_findings_are_listed_in_the_tables_order_and_go_with_their_run(source, tmp_path):
    audit = pd.DataFrame({"score": [2.0, -1.0], "flagged": [True, False], "suggested": ["=B2", "=1+1"]}, index=[5, 0])
    write(source, tmp_path / "out", key="id", label="note", label_findings=audit.assign(value=[-0.5, np.nan]))
    listed = pd.read_csv(tmp_path / "out/label_findings.csv", dtype=str, keep_default_na=False)
    assert listed.to_numpy().tolist() == [
        ["000", "-1", "false", "'=1+1", "", ""],
        ["005", "2", "true", "00501", "'=B2", "-0.5"],
    ]
    write(source, tmp_path / "out")
    assert "label_findings.csv" not in contents(tmp_path / "out")


def test_a_failed_run_leaves_the_earlier_results(source, tmp_path, monkeypatch):
    write(source, tmp_path / "out")
    before = contents(tmp_path / "out")

    def fill_the_disk(*arguments):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Table, "write", fill_the_disk)
    with pytest.raises(InputError, match="No space left"):
        write(source, tmp_path / "out", key="id")
    assert contents(tmp_path / "out") == before


def test_a_new_format_replaces_the_old_rows_and_nothing_else(source, tmp_path):
    write(source, tmp_path)
    (tmp_path / "kept.txt").write_text("mine")
    ROWS.to_parquet(tmp_path / "rows.parquet")
    files = write(tmp_path / "rows.parquet", tmp_path)["files"]
    assert set(contents(tmp_path)) == {*files, "rows.csv", "rows.parquet", "kept.txt"}


def test_the_input_is_never_overwritten(source, tmp_path):
    write(source, tmp_path / "out")
    (tmp_path / "link.csv").symlink_to(tmp_path / "out/kept.csv")
    for given in ("out/kept.csv", "out/findings.csv", "link.csv"):
        with pytest.raises(InputError, match="would overwrite the input"):
            check_output(str(tmp_path / "out"), str(tmp_path / given))
    for folder in ("out", "out/deeper"):
        with pytest.raises(InputError, match="lies in the input folder"):
            check_output(str(tmp_path / folder), str(tmp_path / "out"))
    with pytest.raises(InputError, match="is a file"):
        check_output(str(source), str(source))


def test_a_second_run_on_one_folder_is_refused_and_the_first_finishes(source, tmp_path):
    table = read_table(source)
    with claim_output(str(tmp_path / "out"), table, table.spec):
        with pytest.raises(InputError, match="another run is writing"):
            write(source, tmp_path / "out")
        assert (tmp_path / "out").is_dir()
    assert "findings.csv" in write(source, tmp_path / "out")["files"]
