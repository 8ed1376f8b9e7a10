"""SchemaValidator: ExampleValidator with environments, and with the Schema that would accept the data."""

# ruff: noqa: RUF012 (TFX reads a spec from plain class attributes)

import functools
import os
from typing import Any, override

from tfx import types
from tfx.components.statistics_gen.stats_artifact_utils import load_statistics
from tfx.dsl.components.base import base_component, base_executor, executor_spec
from tfx.types import standard_artifacts
from tfx.types.component_spec import ChannelParameter, ExecutionParameter
from tfx.utils import io_utils

from picket_tfx.checks.schema import review_schema, schema_diff
from picket_tfx.components import artifacts
from picket_tfx.components.artifacts import Artifacts
from picket_tfx.proto.checks_pb2 import SchemaValidatorConfig


class SchemaValidatorSpec(types.ComponentSpec):
    PARAMETERS = {"config": ExecutionParameter(type=SchemaValidatorConfig)}
    INPUTS = {
        "statistics": ChannelParameter(type=standard_artifacts.ExampleStatistics),
        "schema": ChannelParameter(type=standard_artifacts.Schema),
    }
    OUTPUTS = {
        "schema_anomalies": ChannelParameter(type=standard_artifacts.ExampleAnomalies),
        "proposed_schema": ChannelParameter(type=standard_artifacts.Schema),
    }


class Executor(base_executor.BaseExecutor):
    @override
    def Do(self, input_dict: Artifacts, output_dict: Artifacts, exec_properties: dict[str, Any]) -> None:
        config = artifacts.read_config(exec_properties, SchemaValidatorConfig)
        (statistics,), (output,) = input_dict["statistics"], output_dict["schema_anomalies"]
        schema = artifacts.read_schema(input_dict["schema"][0])

        review = functools.partial(review_schema, environment=config.environment, exclude=config.exclude)
        proposed, found = schema, {}
        for split in artifacts.split_names(statistics):
            batch = load_statistics(statistics, split).proto()
            found[split] = review(batch, schema).anomalies
            proposed = review(batch, proposed).proposed
        measured = {"schema_diff": schema_diff(schema, proposed)}
        artifacts.write_anomalies(output, artifacts.span_of(statistics), found, dict.fromkeys(found, measured))
        io_utils.write_pbtxt_file(os.path.join(output_dict["proposed_schema"][0].uri, "schema.pbtxt"), proposed)


class SchemaValidator(base_component.BaseComponent):
    """Validates every split's statistics against a Schema, inferred or imported, and proposes the change to review.

    For serving rows, pass `SchemaValidatorConfig(environment="SERVING", exclude=[label])`.

    Outputs:
        schema_anomalies: ExampleAnomalies. Each split's measurements hold `schema_diff`, a unified diff or "".
        proposed_schema: the Schema that accepts every split, to commit and then load with ImportSchemaGen.
    """

    SPEC_CLASS = SchemaValidatorSpec
    EXECUTOR_SPEC = executor_spec.ExecutorClassSpec(Executor)

    def __init__(
        self, statistics: types.BaseChannel, schema: types.BaseChannel, config: SchemaValidatorConfig | None = None
    ) -> None:
        spec = SchemaValidatorSpec(
            statistics=statistics,
            schema=schema,
            config=config or SchemaValidatorConfig(),
            schema_anomalies=types.Channel(type=standard_artifacts.ExampleAnomalies),
            proposed_schema=types.Channel(type=standard_artifacts.Schema),
        )
        super().__init__(spec=spec)
