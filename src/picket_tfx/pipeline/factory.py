"""Wires the components that a Plan calls for."""

import hashlib
import os
from collections.abc import Sequence
from typing import Any

from google.protobuf import message
from tfx import types
from tfx.components import Evaluator, ExampleValidator, Pusher, SchemaGen, StatisticsGen, Trainer
from tfx.components.schema_gen.import_schema_gen.component import ImportSchemaGen
from tfx.dsl.components.base.base_node import BaseNode
from tfx.dsl.io import fileio
from tfx.orchestration import metadata
from tfx.orchestration.data_types import RuntimeParameter
from tfx.orchestration.pipeline import Pipeline
from tfx.proto import example_gen_pb2, pusher_pb2
from tfx.utils import io_utils

from picket_tfx.checks.skew import stats_options
from picket_tfx.components import default_model
from picket_tfx.components.baseline import BaselineRecorder, BaselineResolver
from picket_tfx.components.data_gate import DataGate
from picket_tfx.components.drift_validator import DriftValidator
from picket_tfx.components.feature_skew_validator import FeatureSkewValidator
from picket_tfx.components.inference_validator import InferenceValidator
from picket_tfx.components.label_auditor import LabelAuditor
from picket_tfx.components.picket_trainer import PicketTrainer
from picket_tfx.components.schema_validator import SchemaValidator
from picket_tfx.components.skew_validator import SkewValidator
from picket_tfx.components.table_example_gen import EVERYTHING, TableExampleGen, locate
from picket_tfx.components.training_filter import TrainingFilter
from picket_tfx.components.victim_detector_trainer import VictimDetectorTrainer
from picket_tfx.core.errors import InputError
from picket_tfx.formats.records.schema import SERVING
from picket_tfx.formats.tables import is_remote
from picket_tfx.pipeline.history import METADATA
from picket_tfx.pipeline.plan import Plan
from picket_tfx.pipeline.shipping import beam_arguments
from picket_tfx.proto.checks_pb2 import FeatureSkewValidatorConfig, SchemaValidatorConfig
from picket_tfx.proto.picket_pb2 import TableExampleGenConfig


def create_pipeline(
    plan: Plan,
    root: str,
    *,
    name: str = "picket",
    metadata_config: Any = None,
    beam_args: Sequence[str] = (),
    enable_cache: bool = True,
) -> Pipeline:
    """The pipeline for LocalDagRunner, for `airflow.create_dag` or for `kubeflow.write_spec`.

    Args:
        root: the folder for the artifacts.
        metadata_config: an ML Metadata connection. By default SQLite in a local `root`; Kubeflow keeps its own.
        beam_args: passed to every Beam step. If they name a cluster's runner, this package is sent to its workers.
    """
    steps = _Wiring(plan, root).nodes  # First, since a bad plan must leave no folder behind.
    if metadata_config is None and not is_remote(root):
        metadata_config = metadata.sqlite_metadata_connection_config(os.path.join(root, METADATA))
    return Pipeline(
        name,
        root,
        metadata_connection_config=metadata_config,
        components=steps,
        enable_cache=enable_cache,
        beam_pipeline_args=beam_arguments(beam_args, root),
    )


class _Wiring:
    def __init__(self, plan: Plan, root: str) -> None:
        self.plan, self.root = plan, root
        self.nodes: list[BaseNode] = []
        curated = self.curated_schema() if plan.schema_file else None
        self.examples = self.source("table", plan.table, plan.pattern, schema=curated)
        self.statistics = self.add(StatisticsGen(self.examples, stats_options=stats_options())).outputs["statistics"]
        self.schema = curated or self.add(SchemaGen(self.statistics)).outputs["schema"]
        self.guarded_model: types.BaseChannel | None = None
        self.training_checks()
        pusher = self.training() if plan.trains else None
        if plan.serving_table is not None:
            self.serving_checks().guard(*([pusher] if pusher else []))

    def add[Node: BaseNode](self, node: Node, name: str = "") -> Node:
        self.nodes.append(node.with_id(name) if name else node)
        return node

    def named[Config: message.Message](self, config: Config, **fields: Any) -> Config:
        return _merged(config, label=self.plan.label, key=self.plan.key, **fields)

    def source(self, name: str, table: Any, pattern: str, node_id: str = "", **options: Any) -> types.BaseChannel:
        if isinstance(table, BaseNode):
            return self.add(table).outputs["examples"]
        base, files = locate(table, pattern)
        node = TableExampleGen(base, files, config=TableExampleGenConfig(key=self.plan.key), **options)
        self.at_runtime(node, input_base=name, input_config=f"{name}_files")
        return self.add(node, node_id).outputs["examples"]

    def at_runtime[Node: BaseNode](self, node: Node, **names: str) -> Node:
        """Let each run replace some of a node's settings, which its constructor has checked and turned into text."""
        for setting, name in names.items() if self.plan.runtime_parameters else ():
            if isinstance(default := node.exec_properties[setting], str):
                node.exec_properties[setting] = RuntimeParameter(name, str, default)
        return node

    def curated_schema(self) -> types.BaseChannel:
        if not fileio.exists(path := self.plan.schema_file):
            raise InputError(f"no such Schema file: {path}")
        node = ImportSchemaGen(path)
        # The cache knows the file by its path alone, and would go on using the Schema as it was before an edit.
        node.exec_properties["content"] = hashlib.sha256(io_utils.read_bytes_file(path)).hexdigest()
        return self.add(node).outputs["schema"]

    def training_checks(self) -> None:
        plan, examples, schema, statistics = self.plan, self.examples, self.schema, self.statistics
        checks: list[BaseNode] = [self.add(ExampleValidator(statistics, schema))]
        if plan.schema_file:
            checks.append(self.add(SchemaValidator(statistics, schema)))
        baseline = None
        if plan.has_spans:
            baseline = self.add(BaselineResolver(examples)).outputs["baseline"]
            config = _merged(plan.skew, exclude=plan.unmodelled)
            config.ClearField("served_column")
            checks.append(self.add(DriftValidator(statistics, schema, baseline, config)))

        trainer = PicketTrainer(
            examples,
            schema,
            self.named(plan.picket, regression=plan.regression and bool(plan.label)),
            baseline=baseline,
        )
        self.picket_model = self.add(self.at_runtime(trainer, config="picket_config")).outputs["picket_model"]
        label_scores = None
        if plan.classes and plan.labels is not None:
            shared = {"exclude": plan.picket.exclude, "kinds": plan.picket.kinds, "seed": plan.picket.seed}
            checks.append(auditor := self.add(LabelAuditor(examples, schema, self.named(plan.labels, **shared))))
            label_scores = auditor.outputs["label_scores"]
        self.filter = TrainingFilter(examples, schema, self.picket_model, self.named(plan.filter), label_scores)
        checks.append(self.add(self.at_runtime(self.filter, config="filter_config")))
        self.gate = self.add(DataGate(_anomalies(checks), plan.gate))
        if plan.has_spans:
            self.gate.guard(self.add(BaselineRecorder(self.picket_model, statistics)))

    def training(self) -> Pusher:
        plan, schema, clean = self.plan, self.schema, self.filter.outputs["filtered_examples"]
        code: dict[str, Any] = (
            {"module_file": plan.module_file} if plan.module_file else {"run_fn": default_model.RUN_FN}
        )
        if plan.module_file and not fileio.exists(plan.module_file):
            raise InputError(f"no such module file: {plan.module_file}")
        if plan.module_file and not is_remote(self.root):
            # TFX builds a plain path into a wheel and installs it with pip, which an environment made by uv lacks.
            code["module_file"] = RuntimeParameter("module_file", str, os.path.abspath(plan.module_file))
        settings = {"label": plan.label, "key": plan.key, "exclude": [*plan.picket.exclude], "seed": plan.picket.seed}
        trainer = self.add(Trainer(examples=clean, schema=schema, custom_config=settings, **code))
        self.gate.guard(trainer)
        model, blessing = trainer.outputs["model"], None
        if plan.eval_config is not None:
            evaluator = Evaluator(examples=clean, model=model, schema=schema, eval_config=plan.eval_config)
            blessing = self.add(evaluator).outputs["blessing"]
        if plan.classes:
            config = self.named(plan.guard, seed=plan.guard.seed or plan.picket.seed)
            guard = VictimDetectorTrainer(clean, schema, self.picket_model, model, config)
            model = self.guarded_model = self.add(self.at_runtime(guard, config="guard_config")).outputs[
                "guarded_model"
            ]
        destination = pusher_pb2.PushDestination()
        destination.filesystem.base_directory = plan.push_to or os.path.join(self.root, "pushed")
        return self.add(Pusher(model=model, model_blessing=blessing, push_destination=destination))

    def serving_checks(self) -> DataGate:
        plan, schema = self.plan, self.schema
        whole = example_gen_pb2.Output(split_config={"splits": [{"name": "serving", "hash_buckets": 1}]})
        examples = self.source(
            "serving_table", plan.serving_table, EVERYTHING, "ServingExampleGen", output_config=whole, schema=schema
        )
        options = stats_options(plan.skew.served_column)
        statistics = self.add(StatisticsGen(examples, stats_options=options), "ServingStatisticsGen")
        served = statistics.outputs["statistics"]
        skipped = [name for name in (plan.label, plan.skew.served_column, *plan.unmodelled) if name]
        config = SchemaValidatorConfig(environment=SERVING, exclude=skipped)
        checks: list[BaseNode] = [
            self.add(SchemaValidator(served, schema, config), "ServingSchemaValidator"),
            self.add(SkewValidator(served, schema, self.statistics, _merged(plan.skew, exclude=skipped))),
        ]
        if plan.key:
            joined = FeatureSkewValidatorConfig(key=plan.key, exclude=[name for name in skipped if name != plan.key])
            checks.append(self.add(FeatureSkewValidator(self.examples, examples, joined)))
        if self.guarded_model is not None:
            checks.append(self.add(InferenceValidator(examples, schema, self.guarded_model)))
        gate = self.add(DataGate(_anomalies(checks), plan.gate), "ServingGate")
        # LocalDagRunner stops at the first failure, which must not come before the training rows are reported.
        self.gate.guard(gate)
        return gate


def _merged[Config: message.Message](config: Config, **fields: Any) -> Config:
    """A copy of `config` with these fields set, or added to if they are lists."""
    merged = type(config)()
    merged.CopyFrom(config)
    merged.MergeFrom(type(config)(**fields))
    return merged


def _anomalies(nodes: Sequence[BaseNode]) -> list[types.BaseChannel]:
    return [channel for node in nodes for key, channel in node.outputs.items() if key.endswith("anomalies")]
