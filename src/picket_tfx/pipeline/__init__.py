"""The pipeline factory: one definition for every runner."""

from picket_tfx.pipeline.factory import create_pipeline
from picket_tfx.pipeline.plan import Plan

__all__ = ["Plan", "create_pipeline"]
