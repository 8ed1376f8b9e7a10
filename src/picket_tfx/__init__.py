"""Picket for TFX: catch corrupted rows, poison and victim queries."""

from typing import TYPE_CHECKING

from picket_tfx.core.errors import InputError
from picket_tfx.core.lazy import lazy_names

if TYPE_CHECKING:
    from picket_tfx.components.baseline import Baseline
    from picket_tfx.components.report import Report
    from picket_tfx.estimators.label_audit import LabelAudit
    from picket_tfx.estimators.picket import Picket
    from picket_tfx.estimators.victim_guard import VictimGuard
    from picket_tfx.pipeline.lineage import Lineage

__all__ = ["Baseline", "InputError", "LabelAudit", "Lineage", "Picket", "Report", "VictimGuard"]
# Loaded on first use, so that `picket --help` does not wait for TensorFlow.
__getattr__ = lazy_names(
    __name__,
    Baseline="components.baseline",
    LabelAudit="estimators.label_audit",
    Lineage="pipeline.lineage",
    Picket="estimators.picket",
    Report="components.report",
    VictimGuard="estimators.victim_guard",
)
