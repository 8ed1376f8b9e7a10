"""The TFX components: a spec, an executor and a component in each file. Their configs are exported here too."""

import importlib
from typing import Any

# Each component's module, and the proto file of its config. Loaded on first use, so a step imports only its own.
_COMPONENTS = {
    "DataGate": ("data_gate", "checks"),
    "FeatureSkewValidator": ("feature_skew_validator", "checks"),
    "InferenceValidator": ("inference_validator", "guard"),
    "LabelAuditor": ("label_auditor", "importance"),
    "PicketTrainer": ("picket_trainer", "picket"),
    "SchemaValidator": ("schema_validator", "checks"),
    "SkewValidator": ("skew_validator", "checks"),
    "TableExampleGen": ("table_example_gen", "picket"),
    "TrainingFilter": ("training_filter", "picket"),
    "VictimDetectorTrainer": ("victim_detector_trainer", "guard"),
}
_HOMES = {
    "BaselineRecorder": "components.baseline",
    "BaselineResolver": "components.baseline",
    "DriftValidator": "components.drift_validator",
    **{name: f"components.{module}" for name, (module, _) in _COMPONENTS.items()},
    **{f"{name}Config": f"proto.{file}_pb2" for name, (_, file) in _COMPONENTS.items()},
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"picket_tfx.{_HOMES[name]}"), name)
