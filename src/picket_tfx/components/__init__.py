"""The TFX components: a spec, an executor and a component in each file. Their configs are exported here too."""

from typing import TYPE_CHECKING

from picket_tfx.core.lazy import lazy_names

if TYPE_CHECKING:
    from picket_tfx.components.baseline import BaselineRecorder, BaselineResolver
    from picket_tfx.components.data_gate import DataGate
    from picket_tfx.components.drift_validator import DriftValidator
    from picket_tfx.components.feature_skew_validator import FeatureSkewValidator
    from picket_tfx.components.inference_validator import InferenceValidator
    from picket_tfx.components.label_auditor import LabelAuditor
    from picket_tfx.components.picket_trainer import PicketTrainer
    from picket_tfx.components.schema_validator import SchemaValidator
    from picket_tfx.components.skew_validator import SkewValidator
    from picket_tfx.components.table_example_gen import TableExampleGen
    from picket_tfx.components.training_filter import TrainingFilter
    from picket_tfx.components.victim_detector_trainer import VictimDetectorTrainer
    from picket_tfx.proto.checks_pb2 import (
        DataGateConfig,
        FeatureSkewValidatorConfig,
        SchemaValidatorConfig,
        SkewValidatorConfig,
    )
    from picket_tfx.proto.guard_pb2 import InferenceValidatorConfig, VictimDetectorTrainerConfig
    from picket_tfx.proto.importance_pb2 import LabelAuditorConfig
    from picket_tfx.proto.picket_pb2 import PicketTrainerConfig, TableExampleGenConfig, TrainingFilterConfig

__all__ = [
    "BaselineRecorder",
    "BaselineResolver",
    "DataGate",
    "DataGateConfig",
    "DriftValidator",
    "FeatureSkewValidator",
    "FeatureSkewValidatorConfig",
    "InferenceValidator",
    "InferenceValidatorConfig",
    "LabelAuditor",
    "LabelAuditorConfig",
    "PicketTrainer",
    "PicketTrainerConfig",
    "SchemaValidator",
    "SchemaValidatorConfig",
    "SkewValidator",
    "SkewValidatorConfig",
    "TableExampleGen",
    "TableExampleGenConfig",
    "TrainingFilter",
    "TrainingFilterConfig",
    "VictimDetectorTrainer",
    "VictimDetectorTrainerConfig",
]
# Loaded on first use, so that a step imports only its own.
__getattr__ = lazy_names(
    __name__,
    BaselineRecorder="components.baseline",
    BaselineResolver="components.baseline",
    DataGate="components.data_gate",
    DataGateConfig="proto.checks_pb2",
    DriftValidator="components.drift_validator",
    FeatureSkewValidator="components.feature_skew_validator",
    FeatureSkewValidatorConfig="proto.checks_pb2",
    InferenceValidator="components.inference_validator",
    InferenceValidatorConfig="proto.guard_pb2",
    LabelAuditor="components.label_auditor",
    LabelAuditorConfig="proto.importance_pb2",
    PicketTrainer="components.picket_trainer",
    PicketTrainerConfig="proto.picket_pb2",
    SchemaValidator="components.schema_validator",
    SchemaValidatorConfig="proto.checks_pb2",
    SkewValidator="components.skew_validator",
    SkewValidatorConfig="proto.checks_pb2",
    TableExampleGen="components.table_example_gen",
    TableExampleGenConfig="proto.picket_pb2",
    TrainingFilter="components.training_filter",
    TrainingFilterConfig="proto.picket_pb2",
    VictimDetectorTrainer="components.victim_detector_trainer",
    VictimDetectorTrainerConfig="proto.guard_pb2",
)
