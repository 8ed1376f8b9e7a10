"""Both guard components among stock ones, with and without Transform, in one real pipeline."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
import tensorflow_model_analysis as tfma
from tfx import v1 as tfx

from picket_tfx import InputError
from picket_tfx.components import (
    InferenceValidator,
    PicketTrainer,
    PicketTrainerConfig,
    VictimDetectorTrainer,
    VictimDetectorTrainerConfig,
    artifacts,
    default_model,
)
from picket_tfx.components.report import read_summary
from picket_tfx.formats.anomalies import read_anomalies
from picket_tfx.formats.records.examples import encode
from picket_tfx.formats.records.shards import read_records
from tests.tables import people

BEAM = ["--runner=FnApiRunner", "--sdk_container_image=unused"]
MODULE = "tests.components.transformed_model"


def band(frame):
    return pd.cut(frame["salary"], [0, 52000, 66000, np.inf], labels=["low", "middle", "high"]).astype(str)


def source(folder, name, **splits):
    for split, records in splits.items():
        (folder / name / split).mkdir(parents=True)
        with tf.io.TFRecordWriter(str(folder / name / split / "rows.tfrecord")) as writer:
            for record in records:
                writer.write(record)
    patterns = tfx.proto.Input(splits=[{"name": split, "pattern": f"{split}/*"} for split in splits])
    return tfx.components.ImportExampleGen(str(folder / name), input_config=patterns).with_id(name)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guard")
    train, held = (encode(people(1000, seed).assign(band=band, id=range(1000))) for seed in (0, 1))
    clean = people(300, 2).assign(id=range(300))
    broken = encode(clean.assign(salary=clean["salary"] * np.resize([1, 100, 1, 0.01], 300)))
    rows = source(folder, "rows", train=train, eval=held)
    queries = source(folder, "queries", clean=encode(clean), broken=[*broken, *encode(clean.head(1).assign(age=0.5))])
    examples = rows.outputs["examples"]
    statistics = tfx.components.StatisticsGen(examples, exclude_splits=["eval"])
    schema_gen = tfx.components.SchemaGen(statistics.outputs["statistics"])
    schema = schema_gen.outputs["schema"]
    picket = PicketTrainer(examples, schema, PicketTrainerConfig(label="band", key="id", steps=200))

    def guard(name, trainer, **config):
        inputs = examples, schema, picket.outputs["picket_model"], trainer.outputs["model"]
        return VictimDetectorTrainer(*inputs, VictimDetectorTrainerConfig(**config)).with_id(name)

    def infer(name, guarded):
        columns = [{"output_key": key, "output_column": key} for key in ("prediction", "score", "flagged")]
        return tfx.components.BulkInferrer(
            queries.outputs["examples"],
            guarded.outputs["guarded_model"],
            data_spec=tfx.proto.DataSpec(example_splits=["clean"]),
            output_example_spec=tfx.proto.OutputExampleSpec(
                output_columns_spec=[{"predict_output": {"output_columns": columns}}]
            ),
        ).with_id(name)

    plain = tfx.components.Trainer(
        examples=examples, schema=schema, run_fn=default_model.RUN_FN, custom_config={"label": "band", "key": "id"}
    ).with_id("plain")
    bound = tfma.MetricThreshold(value_threshold={"lower_bound": {"value": 0.9}})
    metrics = tfma.MetricsSpec(metrics=[{"class_name": "SparseCategoricalAccuracy", "threshold": bound}])
    evaluator = tfx.components.Evaluator(
        examples,
        plain.outputs["model"],
        eval_config=tfma.EvalConfig(model_specs=[{"label_key": "band"}], metrics_specs=[metrics], slicing_specs=[{}]),
    )
    guarded = guard("guarded", plain)
    pusher = tfx.components.Pusher(
        guarded.outputs["guarded_model"],
        evaluator.outputs["blessing"],
        push_destination=tfx.proto.PushDestination(filesystem={"base_directory": str(folder / "pushed")}),
    )
    validator = InferenceValidator(queries.outputs["examples"], schema, guarded.outputs["guarded_model"])
    transform = tfx.components.Transform(
        examples, schema, preprocessing_fn=f"{MODULE}.preprocessing_fn", disable_statistics=True
    )
    custom = tfx.components.Trainer(
        examples=transform.outputs["transformed_examples"],
        transform_graph=transform.outputs["transform_graph"],
        run_fn=f"{MODULE}.run_fn",
    ).with_id("custom")
    withholding = guard("withholding", custom, withhold=True, false_alarm_rate=0.05)
    steps = [rows, queries, statistics, schema_gen, picket, plain, evaluator, guarded, pusher, validator]
    steps += [infer("bulk", guarded), transform, custom, withholding, infer("bulk_withheld", withholding)]
    store = tfx.orchestration.metadata.sqlite_metadata_connection_config(str(folder / "metadata.db"))
    tfx.orchestration.LocalDagRunner().run(
        tfx.dsl.Pipeline("guard", str(folder / "root"), store, steps, beam_pipeline_args=BEAM)
    )
    return folder


def output(run, step, key):
    (folder,) = (run / "root" / step / key).iterdir()
    return folder


def rows_of(folder, split):
    def cells(record):
        features = tf.train.Example.FromString(record).features.feature.items()
        return {name: [*f.bytes_list.value, *f.int64_list.value, *f.float_list.value, None][0] for name, f in features}

    files = map(str, Path(folder, f"Split-{split}").iterdir())
    return pd.DataFrame([cells(record) for record in read_records(files)] or {"id": []}).sort_values(
        "id", ignore_index=True
    )


def validated(run, split):
    return [rows_of(output(run, "InferenceValidator", f"{side}_queries"), split) for side in ("accepted", "flagged")]


def test_the_default_model_is_blessed_and_its_guard_is_pushed(run):
    (pushed,) = (run / "pushed").iterdir()
    assert set(tf.saved_model.load(str(pushed)).signatures) == {"serving_default", "serving_raw"}
    described = artifacts.read_description(str(output(run, "guarded", "guarded_model")))
    assert (described["calibration_split"], described["calibration_rows"]) == ("eval", 1000)
    assert described["classes"] == ["high", "low", "middle"]


def test_bulk_inferrer_and_the_validator_agree(run):
    bulk = rows_of(output(run, "bulk", "output_examples"), "clean")
    ours = pd.concat(validated(run, "clean")).sort_values("id")
    np.testing.assert_allclose(ours["picket_score"], bulk["score"], atol=1e-4)
    assert ours["picket_prediction"].tolist() == bulk["prediction"].tolist()


def test_accepted_plus_flagged_is_the_input_and_victims_are_flagged(run):
    accepted, flagged = validated(run, "broken")
    assert sorted([*accepted["id"], *flagged["id"]]) == [0, *range(300)]
    assert b"age is stored as a float, where the Schema has an integer" in set(flagged["picket_reason"])
    truth = band(people(300, 2)).str.encode("utf-8").to_numpy()
    missed, caught = (
        (rows["picket_prediction"] != truth[rows["id"]]) & (rows["id"] % 2 == 1) for rows in (accepted, flagged)
    )
    assert caught.sum() > 4 * missed.sum()


def test_only_the_broken_split_raises_an_anomaly(run):
    found = read_anomalies(str(output(run, "InferenceValidator", "victim_anomalies")))
    assert found["clean"] == []
    assert [(anomaly.check, anomaly.column) for anomaly in found["broken"]] == [("victims", "salary")]
    summary = read_summary(str(output(run, "InferenceValidator", "serving_report")))
    assert (summary["stage"], summary["rows"], len(summary["anomalies"])) == ("serving", 601, 1)


def test_a_transformed_model_gets_its_class_names_and_withholds(run):
    bulk = rows_of(output(run, "bulk_withheld", "output_examples"), "clean")
    flagged = bulk["flagged"] == 1
    assert 0.01 < flagged.mean() < 0.1
    assert set(bulk["prediction"][flagged]) == {b""}
    assert (bulk["prediction"].str.decode("utf-8") == band(bulk))[~flagged].mean() > 0.9


@pytest.mark.parametrize("config", [{"false_alarm_rate": 0}, {"device": "abacus"}, {"calibration_split": "train"}])
def test_a_bad_setting_is_refused_when_the_pipeline_is_defined(config):
    with pytest.raises(InputError):
        VictimDetectorTrainer(None, None, None, None, VictimDetectorTrainerConfig(**config))
