"""What a span that passed the gate leaves for the next: the Baseline artifact, its recorder and its resolver."""

# ruff: noqa: RUF012 (TFX reads a spec from plain class attributes)

from typing import Any, override

from tfx import types
from tfx.dsl.components.base import base_component, base_executor, executor_spec
from tfx.dsl.components.common import resolver
from tfx.dsl.input_resolution.strategies.latest_artifact_strategy import LatestArtifactStrategy
from tfx.types import standard_artifacts
from tfx.types.component_spec import ChannelParameter

from picket_tfx.components import artifacts
from picket_tfx.components.artifacts import Artifacts


class Baseline(types.Artifact):
    """Names a span's Picket model and statistics.

    It is a type of its own because Kubeflow resolves by type alone, and a pipeline makes several Models.
    """

    TYPE_NAME = "picket_tfx.Baseline"
    __module__ = "picket_tfx"


class BaselineRecorderSpec(types.ComponentSpec):
    PARAMETERS: dict[str, Any] = {}
    INPUTS = {
        "picket_model": ChannelParameter(type=standard_artifacts.Model),
        "statistics": ChannelParameter(type=standard_artifacts.ExampleStatistics),
    }
    OUTPUTS = {"baseline": ChannelParameter(type=Baseline)}


class Executor(base_executor.BaseExecutor):
    @override
    def Do(self, input_dict: Artifacts, output_dict: Artifacts, exec_properties: dict[str, Any]) -> None:
        (model,), (statistics,) = input_dict["picket_model"], input_dict["statistics"]
        properties = {
            "span": artifacts.read_description(model.uri)["span"],
            "picket_model": model.uri,
            "statistics": statistics.uri,
            "splits": artifacts.split_names(statistics),
        }
        artifacts.describe(output_dict["baseline"][0], properties)


class BaselineRecorder(base_component.BaseComponent):
    """Makes this span the baseline of later ones. Put it behind DataGate, so that a bad span never becomes one.

    Outputs:
        baseline: what BaselineResolver finds in later runs.
    """

    SPEC_CLASS = BaselineRecorderSpec
    EXECUTOR_SPEC = executor_spec.ExecutorClassSpec(Executor)

    def __init__(self, picket_model: types.BaseChannel, statistics: types.BaseChannel) -> None:
        baseline = types.Channel(type=Baseline)
        super().__init__(spec=BaselineRecorderSpec(picket_model=picket_model, statistics=statistics, baseline=baseline))


class EarlierSpanStrategy(resolver.ResolverStrategy):
    """The baseline of the latest span before the current one, so that running a span again finds the same inputs."""

    def resolve_artifacts(self, store: Any, input_dict: dict[str, list]) -> dict[str, list]:
        current = sorted(input_dict["examples"], key=lambda each: each.id)[-1:]
        ranked = sorted(input_dict["baseline"], key=lambda each: (each.get_int_custom_property("span"), each.id))
        earlier = [each for each in ranked if each.get_int_custom_property("span") < artifacts.span_of(current[0])]
        return {"baseline": earlier[-1:], "examples": current}


class _Driver(resolver._ResolverDriver):
    def pre_execution(self, *arguments: Any, **named: Any) -> Any:
        named["exec_properties"] = named["exec_properties"] | {resolver.RESOLVER_STRATEGY_CLASS: EarlierSpanStrategy}
        return super().pre_execution(*arguments, **named)


class BaselineResolver(resolver.Resolver):
    """Finds the Baseline of the latest span before that of `examples`. On Kubeflow, the latest one recorded.

    Outputs:
        baseline: for PicketTrainer and DriftValidator. Empty for the first span.
    """

    def __init__(self, examples: types.BaseChannel) -> None:
        super().__init__(EarlierSpanStrategy, baseline=types.Channel(type=Baseline), examples=examples)
        self.driver_class = _Driver

    @property
    def type(self) -> str:
        # LocalDagRunner knows a resolver by the name of its class.
        return resolver.Resolver.get_class_type()

    @property
    def exec_properties(self) -> dict[str, Any]:
        # Kubeflow compiles from these, and knows no other strategy. The other runners get theirs elsewhere.
        return super().exec_properties | {resolver.RESOLVER_STRATEGY_CLASS: LatestArtifactStrategy}
