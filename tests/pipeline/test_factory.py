import importlib.metadata
import json
import zipfile
from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow_model_analysis as tfma
from tfx import v1 as tfx

from picket_tfx.components import PicketTrainerConfig
from picket_tfx.components.artifacts import read_description
from picket_tfx.core.errors import InputError
from picket_tfx.pipeline import Plan, create_pipeline
from picket_tfx.pipeline.kubeflow import write_spec
from picket_tfx.pipeline.local import run_locally
from picket_tfx.pipeline.shipping import beam_arguments
from tests.pipelines import outputs
from tests.tables import people


@pytest.fixture(scope="module")
def spans(tmp_path_factory):
    """A first span; a second with Example 1.1's bug, run twice; and a third whose columns are each shuffled."""
    folder = tmp_path_factory.mktemp("spans")
    pinned, shuffled = people(1500, 2), people(1500, 3).apply(np.random.default_rng(0).permutation).infer_objects()
    pinned.loc[pinned["city"] == "Austin", "age"] = -1
    plan, runs = Plan(folder / "in", pattern="span-{SPAN}/*", runtime_parameters=True), []
    for span, rows in ((1, people(1500)), (2, pinned), (2, pinned), (3, shuffled)):
        (folder / f"in/span-{span}").mkdir(parents=True, exist_ok=True)
        rows.to_csv(folder / f"in/span-{span}/rows.csv", index=False)
        runs.append(run_locally(create_pipeline(plan, str(folder / "root"))))
    return SimpleNamespace(
        root=folder / "root", **dict(zip(("first", "pinned", "again", "shuffled"), runs, strict=True))
    )


def model(results):
    return results.outputs["PicketTrainer", "picket_model"].uri


def test_ordinary_rows_pass_with_no_anomaly(spans):
    summary = spans.first.summary()
    assert summary["gate"]["passed"] and summary["anomalies"] == []


def test_a_span_starts_from_the_last_and_its_drift_names_the_pinned_value(spans):
    assert read_description(model(spans.pinned))["earlier_model"] == model(spans.first)
    drift = [each for each in spans.pinned.summary()["anomalies"] if each["check"] == "drift"]
    assert any(each["column"] == "age" for each in drift)


def test_an_unchanged_span_runs_nothing_again(spans):
    assert spans.again.summary()["pipeline"] == spans.pinned.summary()["pipeline"]


def test_a_mostly_corrupt_span_is_caught_by_the_earlier_model_and_is_no_baseline(spans):
    assert read_description(model(spans.shuffled))["kept_earlier"]
    assert not spans.shuffled.summary()["gate"]["passed"]
    assert len(outputs(spans.root, "BaselineRecorder", "baseline")) == 2


def test_the_whole_pipeline_compiles_for_kubeflow_with_runtime_parameters(tmp_path):
    plan = Plan(
        "/data/in",
        label="paid",
        key="id",
        pattern="span-{SPAN}/*",
        serving_table="/data/served.csv",
        eval_config=tfma.EvalConfig(),
        runtime_parameters=True,
    )
    pipeline = create_pipeline(plan, str(tmp_path), beam_args=["--direct_num_workers=2"])
    write_spec(pipeline, "picket", str(tmp_path / "spec.json"))
    spec = json.loads((tmp_path / "spec.json").read_text())
    spec = spec.get("pipelineSpec", spec)
    tasks, steps = spec["root"]["dag"]["tasks"], spec["deploymentSpec"]["executors"]
    assert {"table", "table_files", "picket_config", "filter_config"} <= set(
        spec["root"]["inputDefinitions"]["parameters"]
    )
    assert "DataGate" in tasks["Trainer"]["dependentTasks"]
    assert {"Evaluator", "ServingGate", "VictimDetectorTrainer"} <= set(tasks["Pusher"]["dependentTasks"])
    assert "--direct_num_workers=2" in steps["TrainingFilter_executor"]["container"]["args"]
    assert "picket_tfx.Baseline" in json.dumps(steps["BaselineResolver_executor"])


def test_a_cluster_gets_this_package_as_a_wheel(tmp_path):
    arguments = beam_arguments(["--runner=FlinkRunner"], str(tmp_path))
    assert arguments == beam_arguments(["--runner=FlinkRunner"], str(tmp_path))
    wheel = arguments[-1].removeprefix("--extra_package=")
    assert "picket_tfx/report/templates/page.html" in zipfile.ZipFile(wheel).namelist()
    (package,) = importlib.metadata.distributions(path=[wheel])
    assert f"tfx=={tfx.__version__}" in package.requires


def test_settings_that_disagree_are_refused():
    with pytest.raises(InputError, match="Give the label to the Plan"):
        Plan("rows.csv", picket=PicketTrainerConfig(label="paid"))
