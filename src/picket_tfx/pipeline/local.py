"""Runs the factory's pipeline under LocalDagRunner, step by step in view, and gathers what it found."""

import contextlib
import logging
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

import pandas as pd
from absl import logging as absl_logging
from ml_metadata import MetadataStore
from tfx import types
from tfx.orchestration import metadata
from tfx.orchestration.local.local_dag_runner import LocalDagRunner
from tfx.orchestration.pipeline import Pipeline
from tfx.types import artifact_utils

from picket_tfx.checks.gate import GateClosedError, Verdict
from picket_tfx.components import artifacts
from picket_tfx.components.report import read_summary
from picket_tfx.core import progress
from picket_tfx.formats.anomalies import read_anomalies, read_measurements
from picket_tfx.formats.records.label_scores import read_label_scores
from picket_tfx.formats.records.row_scores import read_row_scores
from picket_tfx.report.records import Summary
from picket_tfx.report.summary import extend

_STARTED = "Component %s is running."


@dataclass(frozen=True)
class Results:
    """One run.

    Attributes:
        outputs: by node id and output key, each artifact that the run made or took from the cache.
        closed: the verdict of the gate that stopped the run, if one did.
    """

    outputs: dict[tuple[str, str], types.Artifact]
    closed: Verdict | None

    def summary(self) -> Summary:
        """TrainingFilter's summary, with every other check's anomalies, the serving rows, and the gates' verdict."""
        checks = {
            node: artifact.uri
            for (node, key), artifact in self.outputs.items()
            if key.endswith("anomalies") and key != "gate_anomalies"
        }
        measured = [(node, split) for node, uri in checks.items() for split in read_measurements(uri).values()]
        serving = self.outputs.get(("InferenceValidator", "serving_report"))
        summary = extend(
            read_summary(self.outputs["TrainingFilter", "training_report"].uri),
            anomalies=[each for uri in checks.values() for split in read_anomalies(uri).values() for each in split],
            serving=serving and read_summary(serving.uri),
            distances={node: split["distances"] for node, split in measured if split.get("distances")} or None,
            schema_diff=next((split["schema_diff"] for _, split in measured if split.get("schema_diff")), None),
            gate={"passed": False, "message": self.closed.message} if self.closed else {"passed": True},
        )
        folders = {f"{node}.{key}": artifact.uri for (node, key), artifact in self.outputs.items()}
        pushed = self.outputs.get(("Pusher", "pushed_model"))
        destination = pushed and pushed.get_string_custom_property("pushed_destination")
        return summary | {"pipeline": {"pushed_model": destination or None, "artifacts": folders}}

    def row_scores(self) -> pd.DataFrame:
        """TrainingFilter's findings for every row."""
        return read_row_scores(_files(self.outputs["TrainingFilter", "row_scores"]))

    def label_scores(self) -> pd.DataFrame | None:
        """LabelAuditor's findings, if it audited the labels."""
        scores = self.outputs.get(("LabelAuditor", "label_scores"))
        return read_label_scores(files) if scores and (files := _files(scores)) else None


def run_locally(pipeline: Pipeline) -> Results:
    """Run a pipeline from `create_pipeline`. A gate that fails is a result, and not an error."""
    closed = None
    try:
        with _reporting_steps(len(pipeline.components)):
            LocalDagRunner().run(pipeline)
    except GateClosedError as error:
        closed = error.verdict
    with metadata.Metadata(pipeline.metadata_connection_config) as connection:
        return Results(_latest_outputs(connection.store), closed)


def _latest_outputs(store: MetadataStore) -> dict[tuple[str, str], types.Artifact]:
    run = max(store.get_contexts_by_type("pipeline_run"), key=lambda context: context.id)
    kinds = {kind.id: kind for kind in store.get_artifact_types()}
    outputs = {}
    # Of an earlier span's artifact and this one's, the later stays.
    for artifact in sorted(store.get_artifacts_by_context(run.id), key=lambda artifact: artifact.id):
        *_, node, key, _ = PurePosixPath(artifact.uri).parts
        if artifact.state == artifact.LIVE:
            outputs[node, key] = artifact_utils.deserialize_artifact(kinds[artifact.type_id], artifact)
    return outputs


def _files(examples: types.Artifact) -> list[str]:
    return artifacts.split_files([examples], *artifacts.split_names(examples))


@contextlib.contextmanager
def _reporting_steps(total: int) -> Iterator[None]:
    """LocalDagRunner has no hook for its steps but its log."""
    logger, started = absl_logging.get_absl_logger(), []
    verbosity, shown = absl_logging.get_verbosity(), logger.getEffectiveLevel()

    def watch(record: logging.LogRecord) -> bool:
        if record.msg == _STARTED and isinstance(record.args, tuple):
            started.append(record.args[0])
            progress.report(f"[{len(started)}/{total}] {started[-1]}")
        return record.levelno >= shown

    # Not the logger's own level, which saving a SavedModel sets back to this verbosity.
    absl_logging.set_verbosity(max(verbosity, absl_logging.INFO))
    logger.addFilter(watch)
    try:
        yield
    finally:
        logger.removeFilter(watch)
        absl_logging.set_verbosity(verbosity)
