"""An ML Metadata store as steps with inputs and outputs, whichever orchestrator wrote it."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import ml_metadata as mlmd
from google.protobuf import text_format
from ml_metadata.proto import metadata_store_pb2 as stored

from picket_tfx.core.errors import InputError

METADATA = "metadata.sqlite"
_FINISHED = (stored.Execution.COMPLETE, stored.Execution.CACHED)

# A connection config, or a path as `picket lineage` takes it.
type Source = stored.ConnectionConfig | str | os.PathLike[str]
# Each component chooses its own names, and ML Metadata stores a number, text or a proto under each.
type Properties = dict[str, Any]


@dataclass(eq=False)
class Artifact:
    id: int
    type: str
    uri: str
    properties: Properties
    maker: "Step | None" = None
    readers: list["Step"] = field(default_factory=list)


@dataclass(eq=False)
class Step:
    """One execution that made something. A run that took its outputs from the cache adds no step."""

    id: int
    name: str
    run: str
    settings: Properties
    inputs: dict[str, Artifact] = field(default_factory=dict)
    outputs: dict[str, Artifact] = field(default_factory=dict)

    def ancestry(self) -> list["Step"]:
        """This step and all that led to it, oldest first."""
        found, waiting = {self}, [self]
        while waiting:
            makers = {each.maker for each in waiting.pop().inputs.values() if each.maker} - found
            found |= makers
            waiting += makers
        return sorted(found, key=lambda step: step.id)

    def readers(self, output: str) -> Iterator["Step"]:
        return iter(self.outputs[output].readers if output in self.outputs else ())


def read_steps(source: Source) -> list[Step]:
    """The store's steps, oldest first."""
    config = _connection(Path(source)) if isinstance(source, str | os.PathLike) else source
    try:
        store = mlmd.MetadataStore(config)
        executions = [each for each in store.get_executions() if each.last_known_state in _FINISHED]
    except (RuntimeError, mlmd.errors.StatusError) as error:
        raise InputError(f"cannot read the metadata store: {str(error).splitlines()[0]}") from error
    kinds = {kind.id: kind.name for kind in store.get_artifact_types()}
    artifacts = {
        each.id: Artifact(each.id, kinds[each.type_id], each.uri, _values(each)) for each in store.get_artifacts()
    }
    nodes, runs = _context_names(store, "node"), _context_names(store, "pipeline_run")
    steps = {}
    for each in sorted(executions, key=lambda execution: execution.id):
        settings = _values(each)
        name = settings.get("component_id") or nodes.get(each.id, "").partition(".")[2]
        run = settings.get("run_id") or runs.get(each.id, "")
        steps[each.id] = Step(each.id, name, run, settings)
    # Walked by events, since ML Metadata 1.21 has no filter queries.
    for event in sorted(store.get_events_by_execution_ids(list(steps)) if steps else [], key=lambda e: e.execution_id):
        step, artifact, key = steps[event.execution_id], artifacts[event.artifact_id], event.path.steps[0].key
        if event.type == event.INPUT:
            step.inputs[key] = artifact
        elif event.type == event.OUTPUT and artifact.maker is None:
            step.outputs[key], artifact.maker = artifact, step
    makers = [step for step in steps.values() if step.outputs]
    for step in makers:
        for artifact in step.inputs.values():
            artifact.readers.append(step)
    return makers


def _context_names(store: mlmd.MetadataStore, kind: str) -> dict[int, str]:
    """By an execution's id, the name of its context of this kind."""
    return {
        execution.id: context.name
        for context in store.get_contexts_by_type(kind)
        for execution in store.get_executions_by_context(context.id)
    }


def _connection(path: Path) -> stored.ConnectionConfig:
    file = next((each for each in (path, path / METADATA, path / "pipeline" / METADATA) if each.is_file()), None)
    if file is None:
        raise InputError(f"{path} holds no {METADATA}; give the output of picket run, or a pipeline's root")
    config = stored.ConnectionConfig()
    if file.suffix != ".pbtxt":
        config.sqlite.filename_uri, config.sqlite.connection_mode = file.resolve().as_uri(), config.sqlite.READONLY
        return config
    try:
        return text_format.Parse(file.read_text(errors="replace"), config)
    except text_format.ParseError as error:
        # The parser's own message quotes the line, which may hold a password.
        raise InputError(f"{file} is not a ConnectionConfig as a text proto: see line {error.GetLine()}") from None


def _values(node: stored.Artifact | stored.Execution) -> Properties:
    both = {**node.properties, **node.custom_properties}
    return {name: getattr(value, kind) for name, value in both.items() if (kind := value.WhichOneof("value"))}
