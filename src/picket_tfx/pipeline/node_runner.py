"""Runs one node of a pipeline, for an orchestrator in another interpreter.

    python -m picket_tfx.pipeline.node_runner DEFINITION.py OUTLINE.json [NODE_RUN_AS_JSON]

Without a node to run, it writes the pipeline's outline.
"""

import json
import runpy
import sys
import traceback
from pathlib import Path
from typing import override

from tfx.dsl.compiler import compiler_utils, constants
from tfx.orchestration import metadata
from tfx.orchestration.data_types import RuntimeParameter
from tfx.orchestration.local.local_dag_runner import LocalDagRunner
from tfx.orchestration.pipeline import Pipeline
from tfx.orchestration.portable import runtime_parameter_utils
from tfx.orchestration.portable.mlmd import execution_lib
from tfx.proto.orchestration import pipeline_pb2

from picket_tfx.checks.gate import GateClosedError
from picket_tfx.core.errors import ExitStatus, InputError
from picket_tfx.pipeline.outline import NodeRun, Outline


def outline_of(pipeline: Pipeline) -> Outline:
    settings = [value for node in pipeline.components for value in node.exec_properties.values()]
    parameters = {each.name: each.default for each in settings if isinstance(each, RuntimeParameter)}
    parameters.pop("module_file", None)  # Whoever may start a run may not thereby choose the code that it runs.
    upstream = {node.id: sorted(other.id for other in node.upstream_nodes) for node in pipeline.components}
    return Outline(pipeline.pipeline_info.pipeline_name, upstream, parameters)


def run_node(pipeline: Pipeline, wanted: NodeRun) -> None:
    """Run the node, after any that it depends on and that have not finished in this run. None runs twice in a run."""
    outline = outline_of(pipeline)
    if unknown := sorted(wanted.parameters.keys() - outline.parameters.keys()):
        raise InputError(f"There is no runtime parameter {unknown[0]!r}; the pipeline has {list(outline.parameters)}.")
    # A config may be given as JSON text, or as the object itself.
    values = {
        name: json.dumps(value) if isinstance(value, dict) else value for name, value in wanted.parameters.items()
    }
    nodes = outline.ancestry(wanted.node) - _finished(pipeline, wanted.run_id)
    _SomeNodesRunner(nodes, values | {constants.PIPELINE_RUN_ID_PARAMETER_NAME: wanted.run_id}).run(pipeline)


class _SomeNodesRunner(LocalDagRunner):
    def __init__(self, nodes: set[str], parameters: dict[str, object]) -> None:
        super().__init__()
        self._nodes, self._parameters = nodes, parameters

    @override
    def run_with_ir(self, pipeline: pipeline_pb2.Pipeline, run_options: None = None) -> None:
        runtime_parameter_utils.substitute_runtime_parameter(pipeline, self._parameters)
        for node in pipeline.nodes:
            if node.pipeline_node.node_info.id not in self._nodes:
                node.pipeline_node.execution_options.skip.SetInParent()
        super().run_with_ir(pipeline)


def _finished(pipeline: Pipeline, run_id: str) -> set[str]:
    """The nodes that have succeeded in this run. A second set of outputs would reach later nodes beside the first."""
    with metadata.Metadata(pipeline.metadata_connection_config) as connection:
        store = connection.store
        run = store.get_context_by_type_and_name(constants.PIPELINE_RUN_CONTEXT_TYPE_NAME, run_id)
        executions = filter(
            execution_lib.is_execution_successful, store.get_executions_by_context(run.id) if run else ()
        )
        contexts = {context.name for each in executions for context in store.get_contexts_by_execution(each.id)}
    name = pipeline.pipeline_info.pipeline_name
    return {node.id for node in pipeline.components if compiler_utils.node_context_name(name, node.id) in contexts}


def main(definition: str, kept_outline: str, node_run: str = "") -> None:
    sys.path.insert(0, str(Path(definition).parent))  # For the modules beside it.
    pipeline = runpy.run_path(definition)["pipeline"]()
    outline, path = outline_of(pipeline), Path(kept_outline)
    stale = path.exists() and Outline.read(path) != outline
    outline.write(path)
    if node_run and stale:
        raise InputError("The pipeline's steps have changed since the DAG was built. It is renewed; start a new run.")
    if node_run:
        run_node(pipeline, NodeRun(**json.loads(node_run)))


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except (GateClosedError, InputError) as error:
        print(error, file=sys.stderr)
        sys.exit(ExitStatus.BAD_INPUT if isinstance(error, InputError) else ExitStatus.GATE_FAILED)
    except Exception:
        traceback.print_exc()
        sys.exit(ExitStatus.CRASHED)
