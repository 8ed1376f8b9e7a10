"""VictimDetectorTrainer: trains victim detectors for a Trainer's model, and exports both as one SavedModel."""

# ruff: noqa: RUF012 (TFX reads a spec from plain class attributes)

from typing import Any, override

from tfx import types
from tfx.dsl.components.base import base_beam_component, base_beam_executor, executor_spec
from tfx.orchestration.data_types import RuntimeParameter
from tfx.types import standard_artifacts
from tfx.types.component_spec import ChannelParameter, ExecutionParameter
from tfx.utils import path_utils

from picket_tfx.components import artifacts
from picket_tfx.components.artifacts import Artifacts
from picket_tfx.core.choices import check_choice
from picket_tfx.core.errors import InputError
from picket_tfx.estimators.picket import Picket
from picket_tfx.estimators.victim_guard import FALSE_ALARM_RATE, VictimGuard, check_false_alarm_rate
from picket_tfx.formats.records.examples import Decoder
from picket_tfx.formats.records.schema import check_features
from picket_tfx.guard.outputs import REGRESSION
from picket_tfx.model.settings import Device
from picket_tfx.model.training import devices
from picket_tfx.proto.guard_pb2 import VictimDetectorTrainerConfig
from picket_tfx.serving.export import export
from picket_tfx.serving.saved_classifier import DEFAULT_SIGNATURE, SavedClassifier
from picket_tfx.table.spec import TableSpec

_SAMPLE_ROWS, _CALIBRATION_ROWS = 40_000, 20_000


class VictimDetectorTrainerSpec(types.ComponentSpec):
    PARAMETERS = {"config": ExecutionParameter(type=VictimDetectorTrainerConfig)}
    INPUTS = {
        "examples": ChannelParameter(type=standard_artifacts.Examples),
        "schema": ChannelParameter(type=standard_artifacts.Schema),
        "picket_model": ChannelParameter(type=standard_artifacts.Model),
        "model": ChannelParameter(type=standard_artifacts.Model),
    }
    OUTPUTS = {"guarded_model": ChannelParameter(type=standard_artifacts.Model)}


def _settings(config: VictimDetectorTrainerConfig) -> dict[str, Any]:
    """The arguments of VictimGuard, or an error about a bad setting."""
    rate = config.false_alarm_rate if config.HasField("false_alarm_rate") else FALSE_ALARM_RATE
    check_false_alarm_rate(rate)
    check_choice("device", config.device or "auto", Device)
    if config.calibration_split in (config.splits or ["train"]):
        raise InputError(f"The split {config.calibration_split!r} cannot serve both for learning and for calibration.")
    return {"false_alarm_rate": rate, "device": config.device or "auto", "random_state": config.seed}


def _calibration_splits(config: VictimDetectorTrainerConfig, examples: types.Artifact, learned: list[str]) -> list[str]:
    if config.calibration_split:
        return [config.calibration_split]
    return ["eval"] if "eval" in artifacts.split_names(examples) and "eval" not in learned else []


class Executor(base_beam_executor.BaseBeamExecutor):
    @override
    def Do(self, input_dict: Artifacts, output_dict: Artifacts, exec_properties: dict[str, Any]) -> None:
        config = artifacts.read_config(exec_properties, VictimDetectorTrainerConfig)
        settings = _settings(config)
        devices.choose(settings["device"])  # Before any other TensorFlow op, as several workers need.
        examples, schema = input_dict["examples"], artifacts.read_schema(input_dict["schema"][0])
        (picket_model,), (model,) = input_dict["picket_model"], input_dict["model"]
        (output,), trained = output_dict["guarded_model"], artifacts.read_description(picket_model.uri)
        label, key = config.label or trained.get("label", ""), config.key or trained.get("key", "")
        if not label:
            raise InputError("VictimDetectorTrainer needs a label; name it in its config or in PicketTrainer's.")
        check_features(schema, "label", label)
        check_features(schema, "key", key)

        splits = list(config.splits) or ["train"]
        held_splits = _calibration_splits(config, examples[0], splits)
        wanted = [
            (artifacts.split_files(examples, *names), size)
            for names, size in ((splits, _SAMPLE_ROWS), (held_splits, _CALIBRATION_ROWS))
            if names
        ]
        samples = map(
            Decoder(schema), artifacts.sample_records(self._make_beam_pipeline, output.uri, config.seed, *wanted)
        )
        (rows, labels), *held = [
            (sample.frame[sample.readable].drop(columns=label), sample.frame[label][sample.readable])
            for sample in samples
        ]
        if rows.empty:
            raise InputError("The Examples have no readable rows.")

        picket = Picket.load(picket_model.uri)
        if TableSpec.infer(labels.to_frame(), picket.fitted_.spec).columns[label].is_quantity:
            raise InputError(REGRESSION.format(f"its label {label!r} is a quantity"))
        labels = labels.astype("category")
        folder = path_utils.serving_model_path(model.uri, path_utils.is_old_model_artifact(model))
        classifier = SavedClassifier(
            folder, schema, rows, signature=config.signature or DEFAULT_SIGNATURE, output=config.output
        )
        classes = list(config.classes) or classifier.classes
        guard = VictimGuard(picket, classifier, classes=classes, **settings).fit(rows, labels, *held)
        if not devices.is_chief():
            return
        description = export(guard, path_utils.serving_model_dir(output.uri), withhold=config.withhold, exempt=[key])
        properties = {
            "span": max(map(artifacts.span_of, examples)),
            "label": label,
            "key": key,
            "seed": config.seed,
            "sample_rows": len(rows),
            "calibration_split": held_splits[0] if held_splits else None,
        }
        artifacts.describe(output, properties | description)


class VictimDetectorTrainer(base_beam_component.BaseBeamComponent):
    """Guards any Trainer's classifier, which it treats as a black box behind its serving signature.

    Args:
        examples: clean raw rows with their labels, such as TrainingFilter's `filtered_examples`; not transformed ones.
            The calibration split must not have been filtered, or new rows will raise more false alarms.
        schema: the raw rows' Schema, whose limits the guarded model applies to each query.
        picket_model: from PicketTrainer.
        model: from a Trainer.
        config: the false-alarm rate, and whether flagged predictions are withheld.

    Outputs:
        guarded_model: a Model for Pusher, BulkInferrer and InferenceValidator.
    """

    SPEC_CLASS = VictimDetectorTrainerSpec
    EXECUTOR_SPEC = executor_spec.BeamExecutorSpec(Executor)

    def __init__(
        self,
        examples: types.BaseChannel,
        schema: types.BaseChannel,
        picket_model: types.BaseChannel,
        model: types.BaseChannel,
        config: VictimDetectorTrainerConfig | RuntimeParameter | None = None,
    ) -> None:
        if isinstance(config, VictimDetectorTrainerConfig):
            _settings(config)
        spec = VictimDetectorTrainerSpec(
            examples=examples,
            schema=schema,
            picket_model=picket_model,
            model=model,
            config=config or VictimDetectorTrainerConfig(),
            guarded_model=types.Channel(type=standard_artifacts.Model),
        )
        super().__init__(spec=spec)
