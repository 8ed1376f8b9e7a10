"""SkewValidator: each feature's distribution against training, or against an earlier span."""

# ruff: noqa: RUF012 (TFX reads a spec from plain class attributes)

import logging
from enum import StrEnum
from typing import Any, NotRequired, TypedDict, override

from tfx import types
from tfx.components.statistics_gen.stats_artifact_utils import load_statistics
from tfx.dsl.components.base import base_component, base_executor, executor_spec
from tfx.types import standard_artifacts
from tfx.types.component_spec import ChannelParameter, ExecutionParameter

from picket_tfx.checks.distances import DistanceRecord
from picket_tfx.checks.skew import Thresholds, compare_batches, compare_served
from picket_tfx.components import artifacts
from picket_tfx.components.artifacts import Artifacts
from picket_tfx.findings.anomaly import Anomaly, Check
from picket_tfx.proto.checks_pb2 import SkewValidatorConfig

_LOGGER = logging.getLogger(__name__)


class Status(StrEnum):
    COMPARED = "compared"
    NO_BASELINE = "no baseline yet"


class SkewMeasurements(TypedDict):
    """One split's distances by feature: from the baseline, and of its served rows from all of its rows."""

    status: Status
    distances: dict[str, DistanceRecord]
    served_distances: NotRequired[dict[str, DistanceRecord]]


class SkewValidatorSpec(types.ComponentSpec):
    PARAMETERS = {"config": ExecutionParameter(type=SkewValidatorConfig)}
    INPUTS = {
        "statistics": ChannelParameter(type=standard_artifacts.ExampleStatistics),
        "baseline_statistics": ChannelParameter(type=standard_artifacts.ExampleStatistics, optional=True),
        "schema": ChannelParameter(type=standard_artifacts.Schema),
    }
    OUTPUTS = {"skew_anomalies": ChannelParameter(type=standard_artifacts.ExampleAnomalies)}


def _thresholds(config: SkewValidatorConfig) -> Thresholds:
    return Thresholds(**{name: getattr(config, name) for name in ("l_infinity", "d1") if config.HasField(name)})


def _baseline_split(baseline: types.Artifact, split: str) -> str:
    splits = artifacts.split_names(baseline)
    return next(name for name in (split, "train", *splits) if name in splits)


class Executor(base_executor.BaseExecutor):
    @override
    def Do(self, input_dict: Artifacts, output_dict: Artifacts, exec_properties: dict[str, Any]) -> None:
        config = artifacts.read_config(exec_properties, SkewValidatorConfig)
        (statistics,), (output,) = input_dict["statistics"], output_dict["skew_anomalies"]
        schema = artifacts.read_schema(input_dict["schema"][0])
        # A resolver may hand back this run's own statistics.
        earlier = [each for each in input_dict.get("baseline_statistics") or [] if each.uri != statistics.uri]
        baseline = max(earlier, key=lambda each: (artifacts.span_of(each), each.id), default=None)
        check = Check.DRIFT if config.comparison == SkewValidatorConfig.SPANS else Check.SKEW
        thresholds, exclude = _thresholds(config), config.exclude

        raised: dict[str, list[Anomaly]] = {}
        measured: dict[str, SkewMeasurements] = {}
        for split in artifacts.split_names(statistics):
            current = load_statistics(statistics, split).proto()
            if baseline is None:
                _LOGGER.info("The %s check has %s for the split %s.", check, Status.NO_BASELINE, split)
                raised[split] = []
                measured[split] = SkewMeasurements(status=Status.NO_BASELINE, distances={})
            else:
                before = load_statistics(baseline, _baseline_split(baseline, split)).proto()
                found = compare_batches(before, current, schema, check, thresholds=thresholds, exclude=exclude)
                raised[split] = found.anomalies
                measured[split] = SkewMeasurements(status=Status.COMPARED, distances=found.distances)
            if config.served_column:
                found = compare_served(current, schema, config.served_column, thresholds=thresholds, exclude=exclude)
                raised[split] += found.anomalies
                measured[split]["served_distances"] = found.distances
        artifacts.write_anomalies(output, artifacts.span_of(statistics), raised, measured)


class SkewValidator(base_component.BaseComponent):
    """Compares every split of `statistics` with the baseline's split of that name, or else with its "train" split.

    Give both StatisticsGens `checks.skew.stats_options()`; with TFDV's default deciles, a change in under a tenth of a
    numeric feature's rows can be missed. `served_column` needs `stats_options(served_column)`.

    Args:
        statistics: those of the serving rows, or of this span.
        schema: holds the comparators.
        baseline_statistics: those of the training rows, or of earlier spans from a resolver; the latest is used.
        config: exclude the key, and the label when comparing serving rows.

    Outputs:
        skew_anomalies: ExampleAnomalies. Each split's measurements hold `status` ("compared" or "no baseline yet"),
            and `distances` for every feature.
    """

    SPEC_CLASS = SkewValidatorSpec
    EXECUTOR_SPEC = executor_spec.ExecutorClassSpec(Executor)

    def __init__(
        self,
        statistics: types.BaseChannel,
        schema: types.BaseChannel,
        baseline_statistics: types.BaseChannel | None = None,
        config: SkewValidatorConfig | None = None,
    ) -> None:
        config = config or SkewValidatorConfig()
        _thresholds(config)
        spec = SkewValidatorSpec(
            statistics=statistics,
            baseline_statistics=baseline_statistics,
            schema=schema,
            config=config,
            skew_anomalies=types.Channel(type=standard_artifacts.ExampleAnomalies),
        )
        super().__init__(spec=spec)
