import json
import subprocess
import sys
from types import SimpleNamespace

import pandas as pd
import pytest
import tensorflow as tf

from picket_tfx import Picket
from picket_tfx.cli import main
from picket_tfx.workflows.audit import screen_table
from picket_tfx.workflows.output_folder import claim_output
from picket_tfx.workflows.request import Request, open_table
from tests.pipelines import outputs
from tests.tables import people, well_paid

pytestmark = pytest.mark.slow
ARGUMENTS = ["run", "people.csv", "--label", "paid", "--key", "id", "--serving", "served.csv", "--output", "out"]
WRONG_STATE, STRAY_WORD, RAGGED = 5, 6, 1200
MODULE = """
import tensorflow as tf
from beside import ANSWER

def run_fn(fn_args):
    model = tf.Module()
    model.answer = tf.Variable(ANSWER)
    tf.saved_model.save(model, fn_args.serving_model_dir)
"""


def start(folder):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([sys.executable, "-m", "picket_tfx", *ARGUMENTS], cwd=folder, text=True, **pipes)


def read_summary(folder):
    return json.loads((folder / "out/summary.json").read_text())


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """`picket run` with both halves: killed as it begins to train Picket, and then run again."""
    folder = tmp_path_factory.mktemp("run")
    rows = people(RAGGED).assign(paid=well_paid, id=[f"{n:05}" for n in range(RAGGED)]).astype({"tax": object})
    served = rows.drop(columns="paid")[100:700].copy()
    served.loc[served["city"] == "Austin", "salary"] = -1
    served.to_csv(folder / "served.csv", index=False)
    rows.loc[WRONG_STATE, ["city", "state"]] = "Boston", "CA"
    rows.loc[STRAY_WORD, "tax"] = "plenty"
    (folder / "people.csv").write_text(rows.to_csv(index=False) + "School,10\n")
    with start(folder) as killed:
        next(line for line in killed.stderr if "Reading the columns" in line)
        killed.kill()
    with start(folder) as again:
        stdout, stderr = again.communicate()
    assert again.returncode == 0, stderr
    findings = pd.read_csv(folder / "out/findings.csv", dtype={"row": str}, keep_default_na=False)
    return SimpleNamespace(folder=folder, stdout=stdout, stderr=stderr, summary=read_summary(folder), findings=findings)


def test_every_step_is_announced(run):
    steps = [line.split("]")[0][1:].split("/") for line in run.stderr.splitlines() if line.startswith("[")]
    assert [int(number) for number, _ in steps] == list(range(1, int(steps[0][1]) + 1))


def test_findings_come_in_the_order_of_the_input(run):
    assert run.findings["row"][:RAGGED].tolist() == [f"{n:05}" for n in range(RAGGED)]
    assert run.findings["flagged"][[WRONG_STATE, STRAY_WORD, RAGGED]].all()
    assert run.findings.loc[STRAY_WORD, ["column", "value"]].tolist() == ["tax", "plenty"]
    assert "line 1202" in run.findings["reason"][RAGGED]


def test_every_line_is_kept_or_flagged_as_it_was(run):
    given, kept, flagged = (
        (run.folder / name).read_text().splitlines()[1:] for name in ("people.csv", "out/kept.csv", "out/flagged.csv")
    )
    assert sorted(kept + flagged) == sorted(given)
    assert [run.summary[name] for name in ("rows", "kept", "flagged")] == [RAGGED + 1, len(kept), len(flagged)]
    assert 0 < run.summary["removed"] <= len(flagged) < 40
    assert "label_findings.csv" in run.summary["files"]


def test_audit_describes_the_table_as_the_pipeline_does_and_with_its_model_finds_the_same(run, tmp_path):
    picket = Picket.load(outputs(run.folder / "out/pipeline", "PicketTrainer", "picket_model")[-1])
    table, request = open_table(Request(str(run.folder / "people.csv"), str(tmp_path), label="paid", key="id"))
    spec = request.assign(table.spec)
    assert spec == picket.fitted_.spec
    with claim_output(request.output, table, spec) as output:
        summary = output.finish(screen_table(table, picket, request, None, output))
    findings = pd.read_csv(tmp_path / "findings.csv", dtype={"row": str}, keep_default_na=False)
    pd.testing.assert_frame_equal(findings, run.findings, atol=0.01)
    for section in ("rows", "kept", "flagged", "kinds", "columns", "left_out"):
        assert summary[section] == run.summary[section]


def test_the_serving_half_finds_the_skew_and_a_guarded_model_is_pushed(run):
    found = {(each["check"], each["column"]) for each in run.summary["anomalies"]}
    assert {("skew", "salary"), ("feature_skew", "salary")} <= found
    assert run.summary["serving"]["rows"] == 600 and run.summary["serving"]["flagged"] > 20
    assert "serving_default" in tf.saved_model.load(run.summary["pipeline"]["pushed_model"]).signatures


def test_the_terminal_shows_each_step_and_no_noise(run):
    assert "1,201 rows" in run.stdout and "600 serving rows" in run.stdout and "Model pushed to" in run.stdout
    assert "] TrainingFilter" in run.stderr
    assert not any(noise in run.stderr.lower() for noise in ("xla", "absl", "warning"))


def test_an_unchanged_input_runs_nothing_again(run, monkeypatch):
    monkeypatch.chdir(run.folder)
    assert main(ARGUMENTS) == 0
    assert read_summary(run.folder) == run.summary


def test_a_failed_gate_exits_with_1_and_still_writes_the_results(run, monkeypatch, capsys):
    monkeypatch.chdir(run.folder)
    assert main([*ARGUMENTS, "--fail", "feature_skew"]) == 1
    summary = read_summary(run.folder)
    assert not summary["gate"]["passed"] and summary["pipeline"]["pushed_model"] is None
    assert "feature_skew check failed on salary" in capsys.readouterr().err


def test_a_regression_label_trains_the_users_module_with_no_guard(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    people(300).to_parquet("people.parquet")
    (tmp_path / "trainer.py").write_text(MODULE)
    (tmp_path / "beside.py").write_text("ANSWER = 42")
    label = ["--label", "years", "--regression"]
    assert main(["run", "people.parquet", *label, "--module-file", "trainer.py", "--output", "out"]) == 0
    summary = read_summary(tmp_path)
    assert tf.saved_model.load(summary["pipeline"]["pushed_model"]).answer == 42
    assert not any(name.startswith(("Victim", "Label")) for name in summary["pipeline"]["artifacts"])


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        (["--serving", "gone.csv"], "gone.csv"),
        (["--module-file", "gone.py"], "gone.py"),
        (["--schema", "people.csv"], "not a Schema"),
        (["--fail", "skwe"], "skwe"),
        (["--false-alarm-rate", "2"], "got 2"),
    ],
)
def test_bad_input_exits_with_2_before_any_step(run, monkeypatch, capsys, more, cause):
    monkeypatch.chdir(run.folder)
    assert main([*ARGUMENTS, *more, "--output", "refused"]) == 2
    assert cause in capsys.readouterr().err and not (run.folder / "refused").exists()


def test_without_tfx_it_says_what_to_install(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "tfx", None)
    assert main(ARGUMENTS) == 2
    assert ".[tfx]" in capsys.readouterr().err
