"""DriftValidator: SkewValidator between this span and the Baseline of an earlier one."""

# ruff: noqa: RUF012 (TFX reads a spec from plain class attributes)

from typing import Any, override

from tfx import types
from tfx.dsl.components.base import base_component, executor_spec
from tfx.types import artifact_utils, standard_artifacts
from tfx.types.component_spec import ChannelParameter

from picket_tfx.components import artifacts, skew_validator
from picket_tfx.components.artifacts import Artifacts
from picket_tfx.components.baseline import Baseline
from picket_tfx.proto.checks_pb2 import SkewValidatorConfig


class DriftValidatorSpec(types.ComponentSpec):
    PARAMETERS = skew_validator.SkewValidatorSpec.PARAMETERS
    INPUTS = {
        "statistics": ChannelParameter(type=standard_artifacts.ExampleStatistics),
        "schema": ChannelParameter(type=standard_artifacts.Schema),
        "baseline": ChannelParameter(type=Baseline, optional=True),
    }
    OUTPUTS = {"drift_anomalies": ChannelParameter(type=standard_artifacts.ExampleAnomalies)}


def _statistics(baseline: types.Artifact) -> types.Artifact:
    recorded, statistics = artifacts.read_description(baseline.uri), standard_artifacts.ExampleStatistics()
    statistics.uri, statistics.span = recorded["statistics"], recorded["span"]
    statistics.split_names = artifact_utils.encode_split_names(recorded["splits"])
    return statistics


class Executor(skew_validator.Executor):
    @override
    def Do(self, input_dict: Artifacts, output_dict: Artifacts, exec_properties: dict[str, Any]) -> None:
        inputs = {**input_dict, "baseline_statistics": list(map(_statistics, input_dict.get("baseline") or []))}
        super().Do(inputs, {"skew_anomalies": output_dict["drift_anomalies"]}, exec_properties)


class DriftValidator(base_component.BaseComponent):
    """Compares each feature's distribution with that in the `baseline` which BaselineResolver found.

    Outputs:
        drift_anomalies: as SkewValidator's, under the check "drift".
    """

    SPEC_CLASS = DriftValidatorSpec
    EXECUTOR_SPEC = executor_spec.ExecutorClassSpec(Executor)

    def __init__(
        self,
        statistics: types.BaseChannel,
        schema: types.BaseChannel,
        baseline: types.BaseChannel,
        config: SkewValidatorConfig | None = None,
    ) -> None:
        spans = SkewValidatorConfig(comparison="SPANS")
        spans.MergeFrom(config or SkewValidatorConfig())
        checked = skew_validator.SkewValidator(statistics, schema, config=spans).exec_properties
        output = types.Channel(type=standard_artifacts.ExampleAnomalies)
        inputs = {"statistics": statistics, "schema": schema, "baseline": baseline}
        super().__init__(spec=DriftValidatorSpec(**inputs, **checked, drift_anomalies=output))
