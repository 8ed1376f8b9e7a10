"""The pipeline factory: one definition for every runner."""

from typing import TYPE_CHECKING

from picket_tfx.core.lazy import lazy_names

if TYPE_CHECKING:
    from picket_tfx.pipeline.factory import create_pipeline
    from picket_tfx.pipeline.plan import Plan

__all__ = ["Plan", "create_pipeline"]
# Airflow's environment imports this package, and has no TFX.
__getattr__ = lazy_names(__name__, Plan="pipeline.plan", create_pipeline="pipeline.factory")
