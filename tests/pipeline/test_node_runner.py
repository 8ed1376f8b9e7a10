import dataclasses
import json

import pytest

from picket_tfx import InputError, Lineage
from picket_tfx.pipeline import node_runner
from picket_tfx.pipeline.outline import NodeRun, Outline
from tests.tables import people

DEFINITION = """
from picket_tfx.pipeline import Plan
from picket_tfx.pipeline import create_pipeline
def pipeline():
    return create_pipeline(Plan("people.csv", runtime_parameters=True), "root")
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "definition.py").write_text(DEFINITION)
    people(50).to_csv("people.csv", index=False)


def run(node, run_id="first", **parameters):
    node_runner.main("definition.py", "outline.json", json.dumps(dataclasses.asdict(NodeRun(node, run_id, parameters))))


def test_a_node_runs_once_in_a_run_and_a_new_run_brings_its_ancestors_up_to_date():
    run("TableExampleGen")
    people(80).to_csv("people.csv", index=False)
    run("TableExampleGen")
    run("StatisticsGen", "second")
    made = Lineage("root").artifacts()
    assert made[["run", "component"]].to_numpy().tolist() == [
        ["first", "TableExampleGen"],
        ["second", "TableExampleGen"],
        ["second", "StatisticsGen"],
    ]
    assert [each["rows"] for each in made["properties"][:2]] == [50, 80]


def test_a_misspelt_runtime_parameter_is_refused():
    with pytest.raises(InputError, match=r"no runtime parameter 'filter'.*filter_config"):
        run("TableExampleGen", filter="{}")


def test_a_dag_built_from_other_steps_is_stopped_and_its_outline_renewed(tmp_path):
    Outline("picket", {"TableExampleGen": []}, {}).write(tmp_path / "outline.json")
    with pytest.raises(InputError, match="start a new run"):
        run("TableExampleGen")
    assert Outline.read(tmp_path / "outline.json").upstream["StatisticsGen"] == ["TableExampleGen"]
