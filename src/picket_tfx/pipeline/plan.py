"""What a pipeline reads, how it judges rows, and what it trains."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from picket_tfx.core.errors import InputError
from picket_tfx.proto.checks_pb2 import DataGateConfig, SkewValidatorConfig
from picket_tfx.proto.guard_pb2 import VictimDetectorTrainerConfig
from picket_tfx.proto.importance_pb2 import LabelAuditorConfig
from picket_tfx.proto.picket_pb2 import PicketTrainerConfig, TrainingFilterConfig

if TYPE_CHECKING:
    from tensorflow_model_analysis import EvalConfig
    from tfx.dsl.components.base.base_node import BaseNode

type TableSource = str | os.PathLike[str] | BaseNode


@dataclass(frozen=True)
class Plan:
    """Everything about a pipeline but where it runs.

    Attributes:
        table: the training rows: a file or a folder for TableExampleGen, or an ExampleGen of your own.
        label, key: the column that a model will predict, and the one that names each row.
        regression: whether the label is a quantity. Labels are then not audited, and the model is not guarded.
        pattern: the files under `table`. With {SPAN} or {YYYY}, {MM} and {DD} in it, the latest span is read.
        continuous: whether each span starts from, and is compared with, the last that passed the gate. By default,
            whether `pattern` names spans.
        schema_file: a curated Schema, in place of an inferred one.
        serving_table: rows logged at serving time, as `table` is given. They add the serving half.
        module_file: a Trainer module with `run_fn`, in place of the default model.
        eval_config: a `tfma.EvalConfig`. A stock Evaluator's blessing then decides the push.
        push_to: where Pusher puts the model. By default, "pushed" in the pipeline's root.
        picket, filter, labels, guard, skew, gate: the configs of PicketTrainer, TrainingFilter, LabelAuditor (None
            leaves it out), VictimDetectorTrainer, the skew and drift checks, and the gates. The label and the key are
            filled in.
        runtime_parameters: whether each run may set `table` (a folder), `table_files`, `serving_table`,
            `serving_table_files`, `picket_config`, `filter_config` and `guard_config`. The values here are their
            defaults.
    """

    table: TableSource
    label: str = ""
    key: str = ""
    regression: bool = False
    pattern: str = "*"
    continuous: bool | None = None
    schema_file: str = ""
    serving_table: TableSource | None = None
    module_file: str = ""
    eval_config: "EvalConfig | None" = None
    push_to: str = ""
    picket: PicketTrainerConfig = field(default_factory=PicketTrainerConfig)
    filter: TrainingFilterConfig = field(default_factory=TrainingFilterConfig)
    labels: LabelAuditorConfig | None = field(default_factory=LabelAuditorConfig)
    guard: VictimDetectorTrainerConfig = field(default_factory=VictimDetectorTrainerConfig)
    skew: SkewValidatorConfig = field(default_factory=SkewValidatorConfig)
    gate: DataGateConfig = field(default_factory=DataGateConfig)
    runtime_parameters: bool = False

    def __post_init__(self) -> None:
        configs = [config for config in (self.picket, self.filter, self.labels, self.guard) if config]
        for name in ("label", "key"):
            if any(getattr(config, name) not in ("", getattr(self, name)) for config in configs):
                raise InputError(f"Give the {name} to the Plan itself, so that every component has the same one.")
        if self.eval_config is not None and not self.trains:
            raise InputError("eval_config needs a model to evaluate: give a class label, or a module_file.")

    @property
    def classes(self) -> bool:
        return bool(self.label) and not self.regression

    @property
    def trains(self) -> bool:
        """Whether there is a model to train: the user's, or the default classifier."""
        return self.classes or bool(self.module_file)

    @property
    def has_spans(self) -> bool:
        if self.continuous is not None:
            return self.continuous
        return "{SPAN" in self.pattern or "{YYYY}" in self.pattern

    @property
    def unmodelled(self) -> Sequence[str]:
        """The key and the excluded columns."""
        return [name for name in (self.key, *self.picket.exclude) if name]
