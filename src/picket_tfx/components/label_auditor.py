"""LabelAuditor: finds wrong labels, and values each training row by its effect on the validation rows."""

# ruff: noqa: RUF012 (TFX reads a spec from plain class attributes)

import logging
import os
from typing import Any, override

import apache_beam as beam
from tensorflow_metadata.proto.v0 import schema_pb2
from tfx import types
from tfx.dsl.components.base import base_beam_component, base_beam_executor, executor_spec
from tfx.orchestration.data_types import RuntimeParameter
from tfx.types import standard_artifacts
from tfx.types.component_spec import ChannelParameter, ExecutionParameter

from picket_tfx.beam.label_audit import AUDITED, AuditLabels, Plan
from picket_tfx.components import artifacts
from picket_tfx.components.artifacts import Artifacts
from picket_tfx.core import limits
from picket_tfx.core.errors import InputError
from picket_tfx.estimators.label_audit import DEFAULT_MAX_ROWS, rows_to_fit
from picket_tfx.findings.anomaly import Anomaly
from picket_tfx.formats.records import shards
from picket_tfx.formats.records.carried_spec import Declared
from picket_tfx.formats.records.examples import Decoder
from picket_tfx.importance.knn_shapley import DEFAULT_NEIGHBOURS
from picket_tfx.proto.importance_pb2 import LabelAuditorConfig
from picket_tfx.table.spec import check_kinds

SPLIT = "all"
DEFAULT_MAX_VALIDATION_ROWS = 5_000
_LOGGER = logging.getLogger(__name__)


class LabelAuditorSpec(types.ComponentSpec):
    PARAMETERS = {"config": ExecutionParameter(type=LabelAuditorConfig)}
    INPUTS = {
        "examples": ChannelParameter(type=standard_artifacts.Examples),
        "schema": ChannelParameter(type=standard_artifacts.Schema),
    }
    OUTPUTS = {
        "label_scores": ChannelParameter(type=standard_artifacts.Examples),
        "label_anomalies": ChannelParameter(type=standard_artifacts.ExampleAnomalies),
    }


def _check(config: LabelAuditorConfig) -> None:
    if not config.label:
        raise InputError("LabelAuditor needs the name of the label, got ''.")
    if config.label == config.key:
        raise InputError(f"{config.label!r} cannot be both the label and the key.")
    if config.validation_split == (config.train_split or "train"):
        raise InputError(f"Rows cannot be valued on their own split, {config.validation_split!r}.")
    if 0 < config.max_rows < limits.MIN_ROWS:
        raise InputError(f"max_rows must be at least {limits.MIN_ROWS}; got {config.max_rows}.")
    check_kinds(config.kinds)


def _plan(config: LabelAuditorConfig, schema: schema_pb2.Schema, examples: list[types.Artifact]) -> Plan:
    declared = Declared(
        artifacts.carried_spec(examples), schema, config.label, config.key, [*config.exclude], dict(config.kinds)
    )
    train = config.train_split or "train"
    artifacts.check_splits(examples[0], filter(None, [train, config.validation_split]))
    usual = "eval" if train != "eval" and "eval" in artifacts.split_names(examples[0]) else ""
    return Plan(
        Decoder(schema, config.key),
        declared,
        train_split=train,
        validation_split=config.validation_split or usual,
        max_rows=rows_to_fit(config.max_rows or DEFAULT_MAX_ROWS, len(schema.feature)),
        max_validation_rows=config.max_validation_rows or DEFAULT_MAX_VALIDATION_ROWS,
        neighbours=config.neighbours or DEFAULT_NEIGHBOURS,
        seed=config.seed,
    )


class Executor(base_beam_executor.BaseBeamExecutor):
    @override
    def Do(self, input_dict: Artifacts, output_dict: Artifacts, exec_properties: dict[str, Any]) -> None:
        config = artifacts.read_config(exec_properties, LabelAuditorConfig)
        _check(config)
        examples, (scores,) = input_dict["examples"], output_dict["label_scores"]
        plan = _plan(config, artifacts.read_schema(input_dict["schema"][0]), examples)
        splits = artifacts.split_names(examples[0])
        files = {split: artifacts.split_files(examples, split) for split in splits}
        folders = {split: shards.split_folder(scores.uri, split) for split in splits}

        path = os.path.join(scores.uri, shards.STAGING, "outcome.json")
        with self._make_beam_pipeline() as pipeline:
            pipeline | "Audit" >> AuditLabels(plan, files, folders) | "Write" >> beam.Map(artifacts.write_json, path)
        outcome = artifacts.read_json(path)
        shards.clear_staging(scores.uri)

        if outcome["status"] != AUDITED:
            _LOGGER.warning("%s", outcome["status"])
        span, measured = max(map(artifacts.span_of, examples)), {"status": outcome["status"], **outcome["counts"]}
        artifacts.inherit(scores, examples, splits if outcome["status"] == AUDITED else [])
        settings = {"label": config.label, "key": config.key, "valued_on": plan.validation_split}
        artifacts.describe(scores, {"holds": "label_scores", "span": span, **settings, **measured})
        found = [Anomaly(**fields) for fields in outcome["anomalies"]]
        artifacts.write_anomalies(output_dict["label_anomalies"][0], span, {SPLIT: found}, {SPLIT: measured})


class LabelAuditor(base_beam_component.BaseBeamComponent):
    """Judges the label of every row with a LabelAudit, and gives each training row its KNN-Shapley value.

    It removes nothing. Give `label_scores` to TrainingFilter, which lists the suspect labels in its report.

    Args:
        examples, schema: as given to TrainingFilter.
        config: names the label, and the key if TrainingFilter has one.

    Outputs:
        label_scores: Examples with the input's splits, and for each row its `row`, `number`, `score`, `flagged`,
            `suggested` and `value`; `formats.label_scores` reads them. It has no split if the labels cannot be
            audited, as when they are continuous.
        label_anomalies: ExampleAnomalies about wrong, missing and rare labels, in one split, "all". Its measurements
            hold their counts, and a `status` that is "audited" or says why not.
    """

    SPEC_CLASS = LabelAuditorSpec
    EXECUTOR_SPEC = executor_spec.BeamExecutorSpec(Executor)

    def __init__(
        self, examples: types.BaseChannel, schema: types.BaseChannel, config: LabelAuditorConfig | RuntimeParameter
    ) -> None:
        if isinstance(config, LabelAuditorConfig):
            _check(config)
        outputs = {key: types.Channel(type=output.type) for key, output in LabelAuditorSpec.OUTPUTS.items()}
        super().__init__(spec=LabelAuditorSpec(examples=examples, schema=schema, config=config, **outputs))
