"""Picket for TFX: catch corrupted rows, poison and victim queries."""

import importlib
from typing import Any

# Loaded on first use, so that `picket --help` does not wait for TensorFlow.
_HOMES = {
    "Baseline": "components.baseline",
    "InputError": "core.errors",
    "LabelAudit": "estimators.label_audit",
    "Lineage": "pipeline.lineage",
    "Picket": "estimators.picket",
    "Report": "components.report",
    "VictimGuard": "estimators.victim_guard",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
