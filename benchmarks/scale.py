"""The `components` part of the speed benchmark: Picket's training-time steps beside the stock ones."""

import tempfile
from pathlib import Path

from benchmarks import measure

BEAM = ["--runner=FnApiRunner", "--sdk_container_image=unused"]
STEPS = ["ImportExampleGen", "StatisticsGen", "SchemaGen", "ExampleValidator", "PicketTrainer", "TrainingFilter"]
PER_EXAMPLE_ROWS = 300


def beside_stock(table):
    """Each step runs in a process of its own, with those before it in the cache, so its memory is its own."""
    with tempfile.TemporaryDirectory() as folder:
        measure.alone(write_examples, table, folder)
        lines = {name: measure.alone(run_to, name, folder) for name in STEPS}
        per_example = measure.alone(validate_each, folder) * len(table.features)
    seconds = {name: line["seconds"] for name, line in lines.items()}
    stock, ours = sum(seconds[name] for name in STEPS[:4]), sum(seconds[name] for name in STEPS[4:])
    filtering = seconds["TrainingFilter"]
    return [
        *lines.values(),
        {"what": "TrainingFilter", "peer": "StatisticsGen", "speed": seconds["StatisticsGen"] / filtering},
        {"what": "TrainingFilter", "peer": "TFDV for each example, extrapolated", "speed": per_example / filtering},
        {"what": "both of Picket's steps", "seconds": ours, "peer": "the four stock steps", "speed": stock / ours},
    ]


def write_examples(table, folder):
    from picket_tfx.formats.records import examples, shards

    with shards.shard_writer(f"{folder}/in/rows.gz") as write:
        write(examples.encode(dict(table.features.assign(label=table.labels))))


def run_to(last, folder):
    from tfx import v1 as tfx

    from picket_tfx.components import PicketTrainer, PicketTrainerConfig, TrainingFilter

    source = tfx.components.ImportExampleGen(f"{folder}/in")
    statistics = tfx.components.StatisticsGen(examples := source.outputs["examples"])
    inferred = tfx.components.SchemaGen(statistics.outputs["statistics"])
    validator = tfx.components.ExampleValidator(statistics.outputs["statistics"], schema := inferred.outputs["schema"])
    trainer = PicketTrainer(examples, schema, PicketTrainerConfig(label="label"))
    steps = [
        source,
        statistics,
        inferred,
        validator,
        trainer,
        TrainingFilter(examples, schema, trainer.outputs["picket_model"]),
    ]
    store = tfx.orchestration.metadata.sqlite_metadata_connection_config(f"{folder}/metadata.sqlite")
    pipeline = tfx.dsl.Pipeline(
        "scale", folder, store, steps[: STEPS.index(last) + 1], enable_cache=True, beam_pipeline_args=BEAM
    )
    seconds = measure.timed(tfx.orchestration.LocalDagRunner().run, pipeline)[1]
    return {"what": last, "seconds": seconds, "peak GB": measure.peak_gigabytes()}


def validate_each(folder):
    """The seconds that TFDV takes to validate one example."""
    import tensorflow_data_validation as tfdv

    from picket_tfx.formats.records import shards

    records = next(shards.read_batches(str(next(Path(folder).glob("ImportExampleGen/*/*/Split-train/*")))))[
        :PER_EXAMPLE_ROWS
    ]
    with shards.shard_writer(path := f"{folder}/some/rows.gz") as write:
        write(records)
    options = tfdv.StatsOptions(
        schema=tfdv.load_schema_text(str(next(Path(folder).glob("SchemaGen/*/*/schema.pbtxt"))))
    )
    from apache_beam.options.pipeline_options import PipelineOptions

    def validate(source):
        return measure.timed(
            lambda: tfdv.validate_examples_in_tfrecord(source, options, pipeline_options=PipelineOptions(BEAM))
        )[1]

    with shards.shard_writer(first := f"{folder}/some/first.gz") as write:
        write(records[:1])
    validate(first)
    return (validate(path) - validate(first)) / (len(records) - 1)
