import json
import subprocess
import sys

import pytest

from picket_tfx.cli import main
from tests.orchestrators.cluster import execute
from tests.pipelines import outputs, records

COMPILE = ["compile", "gs://bucket/rows.csv", "--label", "paid", "--image", "picket:1", "--root", "gs://bucket/root"]


def read_spec(path):
    return json.loads(path.read_text())["pipelineSpec"]


@pytest.mark.slow
def test_every_task_s_command_runs_and_filters_the_same_rows(local, tmp_path):
    environment = local.environment | {"PICKET_ROOT": str(tmp_path), "PICKET_TABLE": "/set/at/run/time"}
    command = [sys.executable, local.pipelines / "compile_kubeflow.py", "picket:1", tmp_path / "spec.json"]
    subprocess.run(command, env=environment, check=True)
    made = execute(read_spec(tmp_path / "spec.json"), tmp_path, table=str(local.folder / "in"))

    filtered = made["TrainingFilter"]["filtered_examples"]["artifacts"][0]
    expected = outputs(local.root, "TrainingFilter", "filtered_examples")[-1]
    assert sorted(records(filtered["uri"], "train")) == sorted(records(expected, "train"))
    assert filtered["metadata"]["removed"] > 10 and filtered["metadata"]["threshold_high"] == 0
    assert list((tmp_path / "pushed").glob("*/saved_model.pb"))


def test_compile_asks_for_the_accelerator_and_names_the_device(tmp_path):
    wanted = ["--accelerator", "NVIDIA_L4", "--memory", "24", "--output", str(tmp_path / "spec.json")]
    assert main([*COMPILE, *wanted]) == 0
    steps = read_spec(tmp_path / "spec.json")["deploymentSpec"]["executors"]
    assert {step["container"]["image"] for step in steps.values()} == {"picket:1"}
    for name in ("PicketTrainer", "VictimDetectorTrainer"):
        resources = steps[f"{name}_executor"]["container"]["resources"]
        assert (resources["memoryLimit"], resources["accelerator"]) == (24, {"type": "NVIDIA_L4", "count": "1"})
    parameters = json.loads((tmp_path / "spec.json").read_text())["runtimeConfig"]["parameterValues"]
    assert parameters["table"] == "gs://bucket" and json.loads(parameters["picket_config"])["device"] == "gpu"


@pytest.mark.parametrize(("more", "cause"), [(["--memory", "0"], "memory"), (["--output", "spec.txt"], ".json")])
def test_compile_refuses_bad_settings(tmp_path, capsys, more, cause):
    assert main([*COMPILE, "--output", str(tmp_path / "spec.json"), *more]) == 2
    assert cause in capsys.readouterr().err and not list(tmp_path.iterdir())
