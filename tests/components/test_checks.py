"""The checking components and the gate, in one real pipeline."""

import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow_data_validation as tfdv
from tfx import v1 as tfx
from tfx.types import Channel, standard_artifacts

from picket_tfx.checks.gate import GateClosedError
from picket_tfx.checks.skew import stats_options
from picket_tfx.components.data_gate import DataGate
from picket_tfx.components.feature_skew_validator import FeatureSkewValidator
from picket_tfx.components.schema_validator import SchemaValidator
from picket_tfx.components.skew_validator import SkewValidator
from picket_tfx.core.errors import InputError
from picket_tfx.formats.anomalies import read_anomalies, read_measurements
from picket_tfx.proto.checks_pb2 import (
    DataGateConfig,
    FeatureSkewValidatorConfig,
    SchemaValidatorConfig,
    SkewValidatorConfig,
)
from tests.tables import people, well_paid

BEAM = ["--runner=FnApiRunner", "--sdk_container_image=unused"]


def build(folder):
    training = people(600).assign(id=range(600), label=well_paid)
    training.loc[:49, "years"] = np.nan
    serving = training.drop(columns="label").replace("Tampa", "Miami")
    serving.loc[serving["city"] == "Austin", "age"] = -1
    serving["served"] = (serving["education"] == "School").astype(int)
    schema = tfdv.infer_schema(tfdv.generate_statistics_from_dataframe(training))
    tfdv.get_feature(schema, "years").ClearField("value_count")
    tfdv.write_schema_text(schema, str(folder / "curated.pbtxt"))

    def source(name, rows, served=""):
        (folder / name).mkdir()
        rows.to_csv(folder / name / "rows.csv", index=False)
        split = tfx.proto.Output(split_config=tfx.proto.SplitConfig(splits=[{"name": name, "hash_buckets": 1}]))
        examples = tfx.components.CsvExampleGen(str(folder / name), output_config=split).with_id(f"{name}_rows")
        statistics = tfx.components.StatisticsGen(examples.outputs["examples"], stats_options=stats_options(served))
        return examples, statistics.with_id(f"{name}_statistics")

    sources = [*source("train", training), *source("serving", serving, "served")]
    rows, statistics, served_rows, served_statistics = (next(iter(step.outputs.values())) for step in sources)
    curated = tfx.components.ImportSchemaGen(str(folder / "curated.pbtxt"))
    schema = curated.outputs["schema"]
    extra = ["label", "served"]
    checks = [
        tfx.components.ExampleValidator(statistics, schema),
        SchemaValidator(served_statistics, schema, SchemaValidatorConfig(environment="SERVING", exclude=extra)),
        SkewValidator(
            served_statistics, schema, statistics, SkewValidatorConfig(exclude=extra, served_column="served")
        ),
        SkewValidator(statistics, schema, config=SkewValidatorConfig(comparison="SPANS")).with_id("Spans"),
        FeatureSkewValidator(rows, served_rows, FeatureSkewValidatorConfig(key="id", exclude=extra)),
    ]
    anomalies = [channel for step in checks for key, channel in step.outputs.items() if key.endswith("anomalies")]
    passed, stopped = (tfx.components.SchemaGen(statistics).with_id(name) for name in ("Passed", "Stopped"))
    lenient = DataGate(anomalies).guard(passed)
    strict = DataGate(anomalies, DataGateConfig(fail=["feature_skew"])).with_id("Strict").guard(stopped)
    strict.add_upstream_node(passed)
    return tfx.dsl.Pipeline(
        "checks",
        str(folder / "root"),
        components=[*sources, curated, *checks, lenient, passed, strict, stopped],
        metadata_connection_config=tfx.orchestration.metadata.sqlite_metadata_connection_config(str(folder / "db")),
        beam_pipeline_args=BEAM,
    )


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("checks")
    with pytest.raises(GateClosedError) as closed:
        tfx.orchestration.LocalDagRunner().run(build(folder))
    return SimpleNamespace(
        root=folder / "root",
        verdict=closed.value.verdict,
        output=lambda step, key: str(next((folder / "root" / step / key).iterdir())),
    )


def test_warnings_pass_the_default_gate_and_a_strict_one_stops_the_steps_after_it(run):
    assert read_measurements(run.output("DataGate", "gate_anomalies"))["all"]["passed"]
    assert (run.root / "Passed").exists() and not (run.root / "Stopped").exists()
    assert {anomaly.check for anomaly in run.verdict.failures} == {"feature_skew"}
    assert {anomaly.check for anomaly in run.verdict.anomalies} == {"schema", "skew", "feature_skew"}


def test_serving_rows_need_no_label_and_come_with_the_schema_that_accepts_them(run):
    folder = run.output("SchemaValidator", "schema_anomalies")
    assert [anomaly.column for anomaly in read_anomalies(folder)["serving"]] == ["city"]
    assert '+  value: "Miami"' in read_measurements(folder)["serving"]["schema_diff"]
    assert "Miami" in Path(run.output("SchemaValidator", "proposed_schema"), "schema.pbtxt").read_text()


def test_skew_names_the_pinned_value_and_what_serving_favours(run):
    folder = run.output("SkewValidator", "skew_anomalies")
    found = {(a.column, a.details["culprit"], "served rows" in a.message) for a in read_anomalies(folder)["serving"]}
    assert {("age", "-1", False), ("education", "School", True)} <= found
    assert read_measurements(folder)["serving"]["distances"]["state"]["d1"] == 0


def test_the_first_span_has_no_baseline_yet(run):
    folder = run.output("Spans", "skew_anomalies")
    assert (read_anomalies(folder), read_measurements(folder)["train"]["status"]) == ({"train": []}, "no baseline yet")


def test_feature_skew_comes_with_example_pairs(run):
    age, city = read_anomalies(run.output("FeatureSkewValidator", "feature_skew_anomalies"))["joined"]
    assert (age.column, age.details["differing"]) == ("age", (people(600)["city"] == "Austin").sum())
    pair = city.details["pairs"][0]
    assert (people(600)["city"][int(pair["key"])], pair["training"], pair["serving"]) == ("Tampa", "Tampa", "Miami")


def test_kubeflow_makes_guarded_steps_wait_for_the_gate(tmp_path):
    from tfx.orchestration.kubeflow.v2 import kubeflow_v2_dag_runner

    config = kubeflow_v2_dag_runner.KubeflowV2DagRunnerConfig(default_image="picket")
    kubeflow_v2_dag_runner.KubeflowV2DagRunner(config, str(tmp_path), "spec.json").run(build(tmp_path))
    spec = json.loads((tmp_path / "spec.json").read_text())
    tasks = spec.get("pipelineSpec", spec)["root"]["dag"]["tasks"]
    assert "Strict" in tasks["Stopped"]["dependentTasks"]
    assert len(tasks["Strict"]["inputs"]["artifacts"]) == 5


@pytest.mark.parametrize(
    ("construct", "cause"),
    [
        (lambda: DataGate([]), "one or more"),
        (lambda: DataGate([Channel(standard_artifacts.ExampleAnomalies)], DataGateConfig(fail=["skwe"])), "skwe"),
        (lambda: SkewValidator(None, None, config=SkewValidatorConfig(d1=3)), "got 3"),
        (lambda: FeatureSkewValidator(None, None, FeatureSkewValidatorConfig()), "needs a key"),
    ],
)
def test_bad_settings_are_refused_at_construction(construct, cause):
    with pytest.raises(InputError, match=cause):
        construct()
