"""TrainingFilter: scores every row, and withholds the corrupted ones from training."""

# ruff: noqa: RUF012 (TFX reads a spec from plain class attributes)

import dataclasses
import os
from collections.abc import Mapping
from typing import Any, override

import apache_beam as beam
import pandas as pd
from tfx import types
from tfx.dsl.components.base import base_beam_component, base_beam_executor, executor_spec
from tfx.orchestration.data_types import RuntimeParameter
from tfx.types import standard_artifacts
from tfx.types.component_spec import ChannelParameter, ExecutionParameter

from picket_tfx.beam.examples import OncePerWorker
from picket_tfx.beam.filtering import FilterSplit, Split
from picket_tfx.components import artifacts
from picket_tfx.components.artifacts import Artifacts
from picket_tfx.components.report import Report, write_report
from picket_tfx.core.errors import InputError
from picket_tfx.estimators.picket import Picket
from picket_tfx.findings import removal
from picket_tfx.findings.anomaly import Anomaly
from picket_tfx.formats.records import shards
from picket_tfx.formats.records.carried_spec import write_spec
from picket_tfx.formats.records.examples import Decoder
from picket_tfx.formats.records.schema import arrow_types, check_features
from picket_tfx.proto.picket_pb2 import TrainingFilterConfig
from picket_tfx.report.summary import extend
from picket_tfx.screening.review import Outcome, Reviewer
from picket_tfx.screening.sampled import CutoffRequest, from_sample
from picket_tfx.screening.screen import Action, Screen
from picket_tfx.table.spec import TableSpec

_EXAMPLES = ("filtered_examples", "flagged_examples", "row_scores")


class TrainingFilterSpec(types.ComponentSpec):
    PARAMETERS = {"config": ExecutionParameter(type=TrainingFilterConfig)}
    INPUTS = {
        "examples": ChannelParameter(type=standard_artifacts.Examples),
        "schema": ChannelParameter(type=standard_artifacts.Schema),
        "picket_model": ChannelParameter(type=standard_artifacts.Model),
        "label_scores": ChannelParameter(type=standard_artifacts.Examples, optional=True),
    }
    OUTPUTS = {
        **{key: ChannelParameter(type=standard_artifacts.Examples) for key in _EXAMPLES},
        "row_anomalies": ChannelParameter(type=standard_artifacts.ExampleAnomalies),
        "training_report": ChannelParameter(type=Report),
    }


def _limits(config: TrainingFilterConfig) -> tuple[CutoffRequest, float]:
    """The cut-off and the cap; or an error about a bad setting."""
    cutoff = CutoffRequest(
        **{name: getattr(config, name) for name in ("share", "low", "high") if config.HasField(name)}
    )
    max_removed = config.max_removed if config.HasField("max_removed") else removal.MAX_REMOVED
    removal.check_max_removed(max_removed)
    if config.action not in TrainingFilterConfig.Action.values():
        raise InputError(f"action must be DROP, REPAIR or MARK; got {config.action!r}.")
    return cutoff, max_removed


def _splits(config: TrainingFilterConfig, inputs: Artifacts, outputs: Mapping[str, types.Artifact]) -> list[Split]:
    examples, audits = inputs["examples"], inputs.get("label_scores") or []
    filtered = list(config.splits) or ["train"]
    artifacts.check_splits(examples[0], filtered)
    files = {name: artifacts.split_files(examples, name) for name in artifacts.split_names(examples[0])}
    if unreadable := artifacts.unreadable_files(examples):
        files[artifacts.UNREADABLE] = files.get(artifacts.UNREADABLE, []) + unreadable
    action = Action[TrainingFilterConfig.Action.Name(config.action)]
    return [
        Split(
            name,
            own,
            action if name in filtered else Action.MARK,
            action == Action.MARK,
            artifacts.split_files([each for each in audits if name in artifacts.split_names(each)], name),
            *(shards.split_folder(outputs[key].uri, name) for key in _EXAMPLES),
        )
        for name, own in files.items()
    ]


def _spec(config: TrainingFilterConfig, inputs: Artifacts, model: TableSpec, files: list[str]) -> TableSpec:
    """The model's spec, with the config's label and key, and with any column that only these Examples have."""
    schema, carried = artifacts.read_schema(inputs["schema"][0]), artifacts.carried_spec(inputs["examples"])
    label, key = config.label or model.label, config.key or model.key
    roles = {"label": [label], "key": [key], "sensitive feature": config.sensitive, "modelled column": model.features}
    for role, names in roles.items():
        check_features(schema, role, *names)
    first = next((batch for path in files for batch in shards.read_batches(path)), None)
    if first is None:
        raise InputError("The Examples have no rows.")
    known = TableSpec({**(carried.columns if carried else {}), **model.columns})
    described = all(name in known.columns and known.columns[name].described for name in arrow_types(schema))
    return TableSpec.infer(Decoder(schema)([] if described else first).frame, known).assign(label=label, key=key)


class Executor(base_beam_executor.BaseBeamExecutor):
    @override
    def Do(self, input_dict: Artifacts, output_dict: Artifacts, exec_properties: dict[str, Any]) -> None:
        config = artifacts.read_config(exec_properties, TrainingFilterConfig)
        wanted, max_removed = _limits(config)
        outputs, examples = {key: each[0] for key, each in output_dict.items()}, input_dict["examples"]
        splits, scratch = _splits(config, input_dict, outputs), outputs["flagged_examples"].uri
        files, (model,) = [path for split in splits for path in split.files], input_dict["picket_model"]
        trained, picket = artifacts.read_description(model.uri), OncePerWorker(Picket.load, model.uri)
        spec, seed = _spec(config, input_dict, picket().fitted_.spec, files), trained.get("seed", 0)
        decoder = Decoder(artifacts.read_schema(input_dict["schema"][0]), spec.key)

        def draw(size: int) -> pd.DataFrame:
            (records,) = artifacts.sample_records(self._make_beam_pipeline, scratch, seed, (files, size))
            sample = decoder(records)
            return sample.frame[sample.readable]

        own_cutoff = picket().cutoff_ if wanted.is_empty else wanted
        cutoff, effect = from_sample(picket().fitted_, spec, own_cutoff, draw, config.measure_effect, seed)
        screen = Screen(picket, spec, cutoff, config.remove_wrong_labels)
        own_rows = trained.get("examples") == [artifact.uri for artifact in examples]
        reviewer = Reviewer(
            screen,
            main=config.splits[0] if config.splits else "train",
            sensitive=list(config.sensitive),
            trained_on=trained["splits"] if own_rows else [],
            anomalies=[Anomaly(**fields) for fields in trained["anomalies"]] if own_rows else [],
            audited=[split.name for split in splits if split.label_files],
        )
        path = os.path.join(scratch, shards.STAGING, "outcome.json")
        with self._make_beam_pipeline() as pipeline:
            results = [
                pipeline | f"Filter[{split.name}]" >> FilterSplit(split, decoder, screen, max_removed, scratch)
                for split in splits
            ]
            listed = results | "Join" >> beam.Flatten() | "List" >> beam.combiners.ToList()
            reviewed = listed | "Review" >> beam.Map(reviewer.outcome) | "AsJson" >> beam.Map(dataclasses.asdict)
            reviewed | "Write" >> beam.Map(artifacts.write_json, path)
        outcome = Outcome.from_json(artifacts.read_json(path))

        settings = {
            "action": TrainingFilterConfig.Action.Name(config.action).lower(),
            "threshold_low": screen.cutoff.low,
            "threshold_high": screen.cutoff.high,
            "max_removed": max_removed,
            "label": spec.label,
            "key": spec.key,
        }
        span, names = max(map(artifacts.span_of, examples)), artifacts.split_names(examples[0])
        for key in _EXAMPLES:
            shards.clear_staging(outputs[key].uri)
            artifacts.inherit(outputs[key], examples, names if key == _EXAMPLES[0] else [s.name for s in splits])
            artifacts.describe(outputs[key], {"holds": key, "span": span, **settings, **outcome.counts})
        write_spec(spec, outputs["filtered_examples"].uri)
        found = {name: outcome.anomalies.get(name, []) for name in names}
        artifacts.write_anomalies(outputs["row_anomalies"], span, found, outcome.measurements)
        write_report(outputs["training_report"], extend(outcome.summary, filtering_effect=effect))


class TrainingFilter(base_beam_component.BaseBeamComponent):
    """Scores every split and, by default, drops the flagged rows of "train", up to a cap.

    In every split, the records passed on plus those removed equal the input. A record that does not parse, or has a
    feature of the wrong type, is removed from any split.

    Args:
        examples, schema: as given to PicketTrainer, or later rows under the same Schema.
        picket_model: from PicketTrainer.
        config: the action, the cut-off, the cap and the sensitive features.
        label_scores: from LabelAuditor. Doubted labels are reported, and removed only with `remove_wrong_labels`.

    Outputs:
        filtered_examples: the records passed on, byte for byte unless they were repaired or marked.
        flagged_examples: every flagged record, removed or not, with its findings as features named `picket_*`.
        row_scores: Examples with the findings of every row.
        row_anomalies: ExampleAnomalies about flagged shares, slices, groups, the cap and joint drift.
        training_report: a Report.
    """

    SPEC_CLASS = TrainingFilterSpec
    EXECUTOR_SPEC = executor_spec.BeamExecutorSpec(Executor)

    def __init__(
        self,
        examples: types.BaseChannel,
        schema: types.BaseChannel,
        picket_model: types.BaseChannel,
        config: TrainingFilterConfig | RuntimeParameter | None = None,
        label_scores: types.BaseChannel | None = None,
    ) -> None:
        if isinstance(config, TrainingFilterConfig):
            _limits(config)
            if config.remove_wrong_labels and label_scores is None:
                raise InputError("remove_wrong_labels needs LabelAuditor's label_scores.")
        spec = TrainingFilterSpec(
            examples=examples,
            schema=schema,
            picket_model=picket_model,
            label_scores=label_scores,
            config=config or TrainingFilterConfig(),
            **{key: types.Channel(type=output.type) for key, output in TrainingFilterSpec.OUTPUTS.items()},
        )
        super().__init__(spec=spec)
