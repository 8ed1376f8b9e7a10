"""InferenceValidator: runs a guarded model over serving Examples, and sets the flagged ones apart."""

# ruff: noqa: RUF012 (TFX reads a spec from plain class attributes)

import dataclasses
import os
from typing import Any, TypedDict, override

import apache_beam as beam
from tensorflow_metadata.proto.v0 import schema_pb2
from tfx import types
from tfx.dsl.components.base import base_beam_component, base_beam_executor, executor_spec
from tfx.orchestration.data_types import RuntimeParameter
from tfx.types import standard_artifacts
from tfx.types.component_spec import ChannelParameter, ExecutionParameter
from tfx.utils import path_utils

from picket_tfx.beam.examples import OncePerWorker, ReadBatches, WriteRecords
from picket_tfx.beam.guard import ACCEPTED, DIGESTS, FLAGGED, GuardBatches, MergeDigests
from picket_tfx.checks.victims import victim_anomalies
from picket_tfx.components import artifacts
from picket_tfx.components.artifacts import Artifacts
from picket_tfx.components.report import SUMMARY, Report, write_report
from picket_tfx.core.errors import InputError
from picket_tfx.findings.anomaly import Anomaly, AnomalyRecord
from picket_tfx.formats.records import shards
from picket_tfx.formats.records.schema import check_features
from picket_tfx.proto.guard_pb2 import InferenceValidatorConfig
from picket_tfx.report.digest import Digest
from picket_tfx.report.records import Summary
from picket_tfx.report.summary import summarize
from picket_tfx.serving.served import ServedGuard, read_description

_EXAMPLES = {ACCEPTED: "accepted_queries", FLAGGED: "flagged_queries"}


class InferenceValidatorSpec(types.ComponentSpec):
    PARAMETERS = {"config": ExecutionParameter(type=InferenceValidatorConfig)}
    INPUTS = {
        "examples": ChannelParameter(type=standard_artifacts.Examples),
        "schema": ChannelParameter(type=standard_artifacts.Schema),
        "guarded_model": ChannelParameter(type=standard_artifacts.Model),
    }
    OUTPUTS = {
        **{key: ChannelParameter(type=standard_artifacts.Examples) for key in _EXAMPLES.values()},
        "victim_anomalies": ChannelParameter(type=standard_artifacts.ExampleAnomalies),
        "serving_report": ChannelParameter(type=Report),
    }


def _check_types(schema: schema_pb2.Schema, types: dict[str, int]) -> None:
    for feature in schema.feature:
        if types.get(feature.name, feature.type) != feature.type:
            now, then = map(schema_pb2.FeatureType.Name, (feature.type, types[feature.name]))
            raise InputError(f"The Schema has {feature.name} as {now}, but the model was guarded with it as {then}.")


@dataclasses.dataclass(frozen=True)
class _Calibration:
    """The guard's threshold, the false-alarm rate that it was set for, and on how many rows."""

    threshold: float
    false_alarm_rate: float
    rows: int


class _Outcome(TypedDict):
    """What the Beam job hands to the driver. Anomalies and counts are by split."""

    summary: Summary
    anomalies: dict[str, list[AnomalyRecord]]
    counts: dict[str, dict[str, int]]


def _write_outcome(digests: list[tuple[str, Digest]], calibration: _Calibration, path: str) -> None:
    found = {
        split: victim_anomalies(
            rows=digest.rows,
            flagged=digest.flagged,
            blame=digest.blame,
            false_alarm_rate=calibration.false_alarm_rate,
            calibration_rows=calibration.rows,
        )
        for split, digest in digests
    }
    anomalies = [anomaly for split in sorted(found) for anomaly in found[split]]
    whole = Digest.merge(digest for _, digest in digests)
    outcome: _Outcome = {
        "summary": summarize(
            dataclasses.replace(whole, serving=True), anomalies=anomalies, cutoff={"high": calibration.threshold}
        ),
        "anomalies": {split: [anomaly.record() for anomaly in own] for split, own in found.items()},
        "counts": {split: {"rows": digest.rows, "flagged": digest.flagged} for split, digest in digests},
    }
    artifacts.write_json(outcome, path)


class Executor(base_beam_executor.BaseBeamExecutor):
    @override
    def Do(self, input_dict: Artifacts, output_dict: Artifacts, exec_properties: dict[str, Any]) -> None:
        config = artifacts.read_config(exec_properties, InferenceValidatorConfig)
        examples, schema = input_dict["examples"], artifacts.read_schema(input_dict["schema"][0])
        (model,), outputs = input_dict["guarded_model"], {key: each[0] for key, each in output_dict.items()}
        folder = path_utils.serving_model_dir(model.uri)
        guard, key = read_description(folder), config.key or artifacts.read_description(model.uri).get("key", "")
        _check_types(schema, guard["types"])
        check_features(schema, "key", config.key)
        splits = list(dict.fromkeys(config.splits)) or artifacts.split_names(examples[0])
        files = {split: artifacts.split_files(examples, split) for split in splits}
        # Lines that TableExampleGen could not read are in no split, and are queries all the same.
        files[splits[0]] += artifacts.unreadable_files(examples)

        calibration = _Calibration(guard["threshold"], guard["false_alarm_rate"], guard["calibration_rows"])
        served, path = OncePerWorker(ServedGuard, folder, key), os.path.join(outputs["serving_report"].uri, SUMMARY)
        with self._make_beam_pipeline() as pipeline:
            digests = []
            for split in splits:
                guarded = (
                    pipeline | f"Read[{split}]" >> ReadBatches(files[split]) | f"Guard[{split}]" >> GuardBatches(served)
                )
                for tag, name in _EXAMPLES.items():
                    guarded[tag] | f"Write[{split}, {tag}]" >> WriteRecords(
                        shards.split_folder(outputs[name].uri, split)
                    )
                digest = guarded[DIGESTS] | f"Merge[{split}]" >> beam.CombineGlobally(MergeDigests())
                digests.append(digest | f"Name[{split}]" >> beam.WithKeys(split))
            listed = digests | "Join" >> beam.Flatten() | "List" >> beam.combiners.ToList()
            listed | "Review" >> beam.Map(_write_outcome, calibration, path)
        outcome: _Outcome = artifacts.read_json(path)

        span, summary = max(map(artifacts.span_of, examples)), outcome["summary"]
        facts = {name: guard[name] for name in ("threshold", "false_alarm_rate", "withhold")}
        counts = {"rows": summary["rows"], "accepted": summary["kept"], "flagged": summary["flagged"]}
        for name in _EXAMPLES.values():
            artifacts.inherit(outputs[name], examples, splits)
            artifacts.describe(outputs[name], {"holds": name, "span": span, "key": key, **facts, **counts})
        found = {split: [Anomaly(**fields) for fields in outcome["anomalies"][split]] for split in splits}
        artifacts.write_anomalies(outputs["victim_anomalies"], span, found, outcome["counts"])
        write_report(outputs["serving_report"], summary)


class InferenceValidator(base_beam_component.BaseBeamComponent):
    """Checks serving rows, which need no label. In every split, accepted plus flagged equals the input.

    A record that does not parse, has a feature of the wrong type or lacks a required one is flagged by itself.

    Args:
        examples: the queries.
        schema: the Schema that the model was guarded with, or a later one with the same types.
        guarded_model: from VictimDetectorTrainer.

    Outputs:
        accepted_queries, flagged_queries: the records, with the features that `beam.guard.GuardExamples` describes.
        victim_anomalies: ExampleAnomalies, where the flagged share is significantly above the false-alarm rate.
        serving_report: a Report.
    """

    SPEC_CLASS = InferenceValidatorSpec
    EXECUTOR_SPEC = executor_spec.BeamExecutorSpec(Executor)

    def __init__(
        self,
        examples: types.BaseChannel,
        schema: types.BaseChannel,
        guarded_model: types.BaseChannel,
        config: InferenceValidatorConfig | RuntimeParameter | None = None,
    ) -> None:
        spec = InferenceValidatorSpec(
            examples=examples,
            schema=schema,
            guarded_model=guarded_model,
            config=config or InferenceValidatorConfig(),
            **{key: types.Channel(type=output.type) for key, output in InferenceValidatorSpec.OUTPUTS.items()},
        )
        super().__init__(spec=spec)
