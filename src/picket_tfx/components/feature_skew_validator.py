"""FeatureSkewValidator: features that differ between the training and the serving copy of one row."""

# ruff: noqa: RUF012 (TFX reads a spec from plain class attributes)

from typing import Any, override

import apache_beam as beam
from tfx import types
from tfx.dsl.components.base import base_beam_component, base_beam_executor, executor_spec
from tfx.types import artifact_utils, standard_artifacts
from tfx.types.component_spec import ChannelParameter, ExecutionParameter

from picket_tfx.beam.examples import ReadBatches
from picket_tfx.checks.feature_skew import FeatureSkew, FindFeatureSkew
from picket_tfx.components import artifacts
from picket_tfx.components.artifacts import Artifacts
from picket_tfx.core.errors import InputError
from picket_tfx.formats.anomalies import write_anomalies
from picket_tfx.proto.checks_pb2 import FeatureSkewValidatorConfig

SPLIT = "joined"


class FeatureSkewValidatorSpec(types.ComponentSpec):
    PARAMETERS = {"config": ExecutionParameter(type=FeatureSkewValidatorConfig)}
    INPUTS = {
        "examples": ChannelParameter(type=standard_artifacts.Examples),
        "serving_examples": ChannelParameter(type=standard_artifacts.Examples),
    }
    OUTPUTS = {"feature_skew_anomalies": ChannelParameter(type=standard_artifacts.ExampleAnomalies)}


def _read_every_split(examples: list[types.Artifact]) -> beam.PTransform:
    files = [path for each in examples for path in artifacts.split_files([each], *artifacts.split_names(each))]
    return ReadBatches(files) | "Unbatch" >> beam.FlatMap(list).with_output_types(bytes)


def _write(found: FeatureSkew, folder: str) -> None:
    write_anomalies(folder, SPLIT, found.anomalies, found.measurements)


class Executor(base_beam_executor.BaseBeamExecutor):
    @override
    def Do(self, input_dict: Artifacts, output_dict: Artifacts, exec_properties: dict[str, Any]) -> None:
        config = artifacts.read_config(exec_properties, FeatureSkewValidatorConfig)
        (output,) = output_dict["feature_skew_anomalies"]
        output.split_names = artifact_utils.encode_split_names([SPLIT])
        output.span = max(map(artifacts.span_of, input_dict["serving_examples"]))
        digits = config.float_digits if config.HasField("float_digits") else None
        with self._make_beam_pipeline() as pipeline:
            training = pipeline | "ReadTraining" >> _read_every_split(input_dict["examples"])
            serving = pipeline | "ReadServing" >> _read_every_split(input_dict["serving_examples"])
            found = (training, serving) | "Compare" >> FindFeatureSkew(
                config.key, config.exclude, config.tolerance, digits
            )
            found | "Write" >> beam.Map(_write, output.uri)


class FeatureSkewValidator(base_beam_component.BaseBeamComponent):
    """Joins all training rows with all serving rows by key, and raises an anomaly for each feature that differs.

    Args:
        examples: the training rows, before any filter.
        serving_examples: the rows logged at serving time.
        config: names the key. Exclude the label, and any column that one side alone should have.

    Outputs:
        feature_skew_anomalies: ExampleAnomalies with one split, "joined". An anomaly's details hold example `pairs`.
    """

    SPEC_CLASS = FeatureSkewValidatorSpec
    EXECUTOR_SPEC = executor_spec.BeamExecutorSpec(Executor)

    def __init__(
        self, examples: types.BaseChannel, serving_examples: types.BaseChannel, config: FeatureSkewValidatorConfig
    ) -> None:
        if not config.key:
            raise InputError("FeatureSkewValidator needs a key to join rows by, got ''")
        if not 0 <= config.tolerance < 1:
            raise InputError(f"tolerance must be at least 0 and under 1, got {config.tolerance}")
        spec = FeatureSkewValidatorSpec(
            examples=examples,
            serving_examples=serving_examples,
            config=config,
            feature_skew_anomalies=types.Channel(type=standard_artifacts.ExampleAnomalies),
        )
        super().__init__(spec=spec)
