"""PicketTrainer: learns how a table's columns predict each other, from a bounded sample."""

# ruff: noqa: RUF012 (TFX reads a spec from plain class attributes)

import dataclasses
import logging
import os
from typing import Any, override

import pandas as pd
import tensorflow as tf
from tfx import types
from tfx.dsl.components.base import base_beam_component, base_beam_executor, executor_spec
from tfx.dsl.io import fileio
from tfx.orchestration.data_types import RuntimeParameter
from tfx.types import standard_artifacts
from tfx.types.component_spec import ChannelParameter, ExecutionParameter

from picket_tfx.checks.drift import ScoreCounts, joint_drift
from picket_tfx.components import artifacts
from picket_tfx.components.artifacts import Artifacts
from picket_tfx.components.baseline import Baseline
from picket_tfx.core.choices import check_choice
from picket_tfx.core.errors import InputError
from picket_tfx.estimators.picket import Picket
from picket_tfx.findings.anomaly import Anomaly
from picket_tfx.formats.records.carried_spec import ROWS_TO_DESCRIBE, Declared
from picket_tfx.formats.records.examples import Decoder
from picket_tfx.model.settings import Device, Settings
from picket_tfx.model.training import devices
from picket_tfx.model.training.trained import Checkpoint
from picket_tfx.proto.picket_pb2 import PicketTrainerConfig
from picket_tfx.table.spec import check_kinds

_LOGGER = logging.getLogger(__name__)
_SETTINGS = ("preset", "streams", "steps", "sample_rows", "batch_size")
_KEPT_EARLIER = "The earlier model flags most of these rows, so it was kept in place of one that would learn them."


class PicketTrainerSpec(types.ComponentSpec):
    PARAMETERS = {"config": ExecutionParameter(type=PicketTrainerConfig)}
    INPUTS = {
        "examples": ChannelParameter(type=standard_artifacts.Examples),
        "schema": ChannelParameter(type=standard_artifacts.Schema),
        "earlier_model": ChannelParameter(type=standard_artifacts.Model, optional=True),
        "baseline": ChannelParameter(type=Baseline, optional=True),
    }
    OUTPUTS = {
        "picket_model": ChannelParameter(type=standard_artifacts.Model),
        "picket_run": ChannelParameter(type=standard_artifacts.ModelRun),
    }


def _estimator(config: PicketTrainerConfig) -> Picket:
    """The unfitted Picket that `config` describes, or an error about a bad setting."""
    given = {name: getattr(config, name) for name in _SETTINGS if config.HasField(name)}
    Settings(seed=config.seed, **given)
    check_kinds(config.kinds)
    device = config.device or "auto"
    check_choice("device", device, Device)
    if config.label and config.label == config.key:
        raise InputError(f"{config.label!r} cannot be both the label and the key.")
    return Picket(device=device, random_state=config.seed, **given)


def _drift(earlier: Picket, rows: pd.DataFrame) -> list[Anomaly]:
    """Whether the earlier model, which saw none of these rows, finds them unlike its own."""
    if not set(earlier.columns_) <= set(rows):
        return []
    seen = earlier.examine(rows)
    return joint_drift(earlier.baseline_, ScoreCounts.of(seen.findings, seen.cell_scores)).anomalies


def _write_history(history: list[Checkpoint], folder: str) -> None:
    fileio.makedirs(folder)
    with tf.io.TFRecordWriter(os.path.join(folder, "events.out.tfevents.picket")) as writer:
        for review in history:
            event = tf.compat.v1.Event(step=int(review["step"]))
            for name, value in sorted(review.items()):
                if name != "step":
                    event.summary.value.add(tag=name, simple_value=value)
            writer.write(event.SerializeToString())


class Executor(base_beam_executor.BaseBeamExecutor):
    @override
    def Do(self, input_dict: Artifacts, output_dict: Artifacts, exec_properties: dict[str, Any]) -> None:
        config = artifacts.read_config(exec_properties, PicketTrainerConfig)
        picket = _estimator(config)
        devices.choose(picket.device)  # Before any other TensorFlow op, as several workers need.
        examples, schema = input_dict["examples"], artifacts.read_schema(input_dict["schema"][0])
        (model,), (run,) = output_dict["picket_model"], output_dict["picket_run"]
        splits = list(config.splits) or ["train"]
        roles = config.label, config.key, [*config.exclude], dict(config.kinds), config.regression
        declared = Declared(artifacts.carried_spec(examples), schema, *roles)

        wanted = artifacts.split_files(examples, *splits), max(picket.sample_rows, ROWS_TO_DESCRIBE)
        (records,) = artifacts.sample_records(self._make_beam_pipeline, run.uri, config.seed, wanted)
        sample = Decoder(schema)(records)
        if len(sample.problems) > len(records) / 2:
            raise InputError(f"Most records do not fit the Schema: {next(iter(sample.problems.values())).reason}.")
        spec = declared.spec(sample.frame[sample.readable])
        rows = sample.frame[sample.readable][: picket.sample_rows]
        sources = [artifact.uri for artifact in examples]
        # A resolver may hand back the model of these very rows.
        starts = [each.uri for each in input_dict.get("earlier_model") or []]
        starts += [artifacts.read_description(each.uri)["picket_model"] for each in input_dict.get("baseline") or []]
        starts = [uri for uri in starts if artifacts.read_description(uri).get("examples") != sources]
        earlier = Picket.load(starts[0]) if starts else None
        picket.set_params(kinds=spec.kinds).learn(rows, spec, earlier)
        if not devices.is_chief():
            return

        for name, kind in picket.columns_.items():
            _LOGGER.info("Column %r is %s.", name, kind)
        for name, reason in picket.left_out_.items():
            _LOGGER.info("Column %r is left out: %s.", name, reason)
        anomalies = _drift(earlier, rows) if earlier else []
        anomalies += [Anomaly("drift", "", _KEPT_EARLIER, "error")] if picket.kept_earlier_ else []
        _write_history(picket.fitted_.history, run.uri)
        picket.save(model.uri)
        properties = {
            "span": max(map(artifacts.span_of, examples)),
            "examples": sources,
            "splits": splits,
            "label": config.label,
            "key": config.key,
            "seed": config.seed,
            "sample_rows": len(rows),
            "threshold_high": picket.cutoff_.high,
            "earlier_model": starts[0] if starts else None,
            "kept_earlier": picket.kept_earlier_,
            "columns": picket.columns_,
            "left_out": picket.left_out_,
            "anomalies": [dataclasses.asdict(anomaly) for anomaly in anomalies],
        }
        artifacts.describe(model, properties)


class PicketTrainer(base_beam_component.BaseBeamComponent):
    """Trains Picket on a seeded sample of the "train" split, which a Beam job draws.

    Args:
        examples: the rows, of which fewer than half may be corrupted.
        schema: gives each feature's type, and its kind where it has a domain that says so.
        config: names the label and the key, which the network never reads.
        earlier_model: the `picket_model` of an earlier span, to start from and to measure joint drift by. If it flags
            most of the rows, it is kept as it is, and TrainingFilter raises an error.
        baseline: from BaselineResolver, in place of `earlier_model`.

    Outputs:
        picket_model: a Model whose folder `Picket.load` reads.
        picket_run: a ModelRun for TensorBoard.
    """

    SPEC_CLASS = PicketTrainerSpec
    EXECUTOR_SPEC = executor_spec.BeamExecutorSpec(Executor)

    def __init__(
        self,
        examples: types.BaseChannel,
        schema: types.BaseChannel,
        config: PicketTrainerConfig | RuntimeParameter | None = None,
        earlier_model: types.BaseChannel | None = None,
        baseline: types.BaseChannel | None = None,
    ) -> None:
        if earlier_model is not None and baseline is not None:
            raise InputError("Give earlier_model or baseline, not both.")
        if isinstance(config, PicketTrainerConfig):
            _estimator(config)
        spec = PicketTrainerSpec(
            examples=examples,
            schema=schema,
            earlier_model=earlier_model,
            baseline=baseline,
            config=config or PicketTrainerConfig(),
            picket_model=types.Channel(type=standard_artifacts.Model),
            picket_run=types.Channel(type=standard_artifacts.ModelRun),
        )
        super().__init__(spec=spec)
