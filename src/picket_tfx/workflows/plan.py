"""A command line's request as the pipeline factory's Plan."""

import os

import tensorflow_model_analysis as tfma
from tensorflow_metadata.proto.v0 import schema_pb2

from picket_tfx.core.errors import InputError
from picket_tfx.formats.records.text_protos import read_text_proto
from picket_tfx.formats.tables import Table, is_remote
from picket_tfx.pipeline import Plan
from picket_tfx.proto.checks_pb2 import DataGateConfig
from picket_tfx.proto.guard_pb2 import VictimDetectorTrainerConfig
from picket_tfx.proto.picket_pb2 import PicketTrainerConfig, TrainingFilterConfig
from picket_tfx.workflows.request import PipelineRequest


def plan_for(request: PipelineRequest, table: Table | None) -> Plan:
    """`table`, where it could be read here, tells a quantity from classes. Without it, a label holds classes."""
    regression = request.regression
    if table is not None and request.label is not None:
        if (values := table.profile(request.label).distinct) < 2:
            raise InputError(f"--label {request.label!r} needs two values or more; it has {values}")
        regression = not request.assign(table.spec).has_classes
    if request.schema:
        read_text_proto(request.schema, schema_pb2.Schema, "--schema")
    return Plan(
        _absolute(request.table),
        label=request.label or "",
        key=request.key or "",
        regression=regression,
        schema_file=_absolute(request.schema) or "",
        serving_table=_absolute(request.serving),
        module_file=_absolute(request.module_file) or "",
        eval_config=request.eval_config and read_text_proto(request.eval_config, tfma.EvalConfig, "--eval-config"),
        picket=PicketTrainerConfig(
            exclude=request.exclude, kinds=dict(request.kinds), device=request.device, seed=request.seed
        ),
        filter=TrainingFilterConfig(
            action=request.action.upper(),
            sensitive=request.sensitive,
            share=request.share,
            low=request.low,
            high=request.high,
            max_removed=request.max_removed,
            measure_effect=True,
        ),
        guard=VictimDetectorTrainerConfig(false_alarm_rate=request.false_alarm_rate, device=request.device),
        gate=DataGateConfig(fail=request.fail, warn=request.warn),
    )


def _absolute(path: str | None) -> str | None:
    return path if path is None or is_remote(path) else os.path.abspath(path)
