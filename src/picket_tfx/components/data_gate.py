"""DataGate: stops a run whose anomalies break a policy."""

# ruff: noqa: RUF012 (TFX reads a spec from plain class attributes)

from collections.abc import Sequence
from typing import Any, Self, override

from tfx import types
from tfx.dsl.components.base import base_component, base_executor, base_node, executor_spec
from tfx.types import standard_artifacts
from tfx.types.component_spec import ChannelParameter, ExecutionParameter

from picket_tfx.checks.gate import GateClosedError, Policy
from picket_tfx.components import artifacts
from picket_tfx.components.artifacts import Artifacts
from picket_tfx.core.errors import InputError
from picket_tfx.formats.anomalies import read_anomalies
from picket_tfx.proto.checks_pb2 import DataGateConfig

SPLIT = "all"


class DataGateSpec(types.ComponentSpec):
    PARAMETERS = {"config": ExecutionParameter(type=DataGateConfig)}
    INPUTS: dict[str, ChannelParameter] = {}
    OUTPUTS = {"gate_anomalies": ChannelParameter(type=standard_artifacts.ExampleAnomalies)}

    def __init__(self, anomalies: Sequence[types.BaseChannel], **arguments: object) -> None:
        # An input for each channel, because Kubeflow cannot compile a union of channels.
        channels = {f"anomalies_{index}": channel for index, channel in enumerate(anomalies)}
        self.INPUTS = {key: ChannelParameter(type=standard_artifacts.ExampleAnomalies) for key in channels}
        super().__init__(**channels, **arguments)


class Executor(base_executor.BaseExecutor):
    @override
    def Do(self, input_dict: Artifacts, output_dict: Artifacts, exec_properties: dict[str, Any]) -> None:
        config = artifacts.read_config(exec_properties, DataGateConfig)
        inputs = [artifact for key in sorted(input_dict) for artifact in input_dict[key]]
        splits = [split for artifact in inputs for split in read_anomalies(artifact.uri).values()]
        verdict = Policy(config.fail, config.warn).judge(anomaly for split in splits for anomaly in split)

        span = max(map(artifacts.span_of, inputs), default=0)
        measured = {"passed": verdict.passed, "message": verdict.message}
        artifacts.write_anomalies(output_dict["gate_anomalies"][0], span, {SPLIT: verdict.anomalies}, {SPLIT: measured})
        if not verdict.passed:
            raise GateClosedError(verdict)


class DataGate(base_component.BaseComponent):
    """Fails, and so stops the steps that it guards, when an anomaly breaks the policy.

    Failing is the one way to stop later steps that every orchestrator has. LocalDagRunner passes on the
    `checks.gate.GateClosedError`, whose `verdict` holds `passed`, `message`, `anomalies` and `failures`. It then runs
    no step at all, so put before the gate whatever must run either way.

    Args:
        anomalies: any ExampleAnomalies channels. Those of stock TFX components count as the check "schema".
        config: which checks fail on any anomaly, and which only warn. Others fail on an anomaly of severity "error".

    Outputs:
        gate_anomalies: every anomaly seen, in one split, "all". Its measurements hold `passed` and `message`.
    """

    SPEC_CLASS = DataGateSpec
    EXECUTOR_SPEC = executor_spec.ExecutorClassSpec(Executor)

    def __init__(self, anomalies: Sequence[types.BaseChannel], config: DataGateConfig | None = None) -> None:
        if isinstance(anomalies, types.BaseChannel) or not anomalies:
            raise InputError(f"DataGate needs a list of one or more channels, got {type(anomalies).__name__}")
        config = config or DataGateConfig()
        Policy(config.fail, config.warn)
        output = types.Channel(type=standard_artifacts.ExampleAnomalies)
        super().__init__(spec=DataGateSpec(anomalies, config=config, gate_anomalies=output))

    def guard(self, *steps: base_node.BaseNode) -> Self:
        """Make `steps`, and so everything after them, wait for this gate to pass."""
        for step in steps:
            step.add_upstream_node(self)
        return self
