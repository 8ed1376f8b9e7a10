"""`picket compile`: the pipeline of `picket run`, as a spec for Kubeflow and Vertex AI."""

import dataclasses
import logging
import os
from typing import Any

from picket_tfx.core import progress
from picket_tfx.core.errors import InputError
from picket_tfx.formats.tables import is_remote
from picket_tfx.workflows.request import PipelineRequest, open_table

LOGGER = logging.getLogger(__name__)


def compile_spec(request: PipelineRequest, image: str, root: str | None, name: str, **resources: Any) -> None:
    """Write the spec to `request.output`. A local table is checked now; a remote one only when the pipeline runs."""
    if not request.output.endswith(".json") or os.path.isdir(request.output):
        raise InputError(f"--output must be a .json file; got {request.output}")
    if os.path.realpath(request.output) in map(os.path.realpath, filter(None, [request.table, request.serving])):
        raise InputError(f"--output {request.output} would overwrite the input")
    table = None
    if not is_remote(request.table):
        table, request = open_table(request)

    progress.report("Loading TFX")
    from picket_tfx.pipeline import create_pipeline
    from picket_tfx.pipeline.kubeflow import Resources, write_spec
    from picket_tfx.workflows.plan import plan_for

    wanted = Resources(**{name: value for name, value in resources.items() if value is not None})
    if wanted.accelerator and request.device == "auto":
        # Named, so that a step that does not get its accelerator fails.
        device = "tpu" if "tpu" in wanted.accelerator.lower() else "mirrored" if wanted.accelerators > 1 else "gpu"
        request = dataclasses.replace(request, device=device)
    root = root or os.path.join(os.path.dirname(request.output), "pipeline")
    if not is_remote(root):
        root = os.path.abspath(root)
        LOGGER.warning("the artifacts go to %s, which every task must mount; on Vertex AI, give --root gs://...", root)
    plan = plan_for(request, table)
    plan = dataclasses.replace(plan, runtime_parameters=True)
    write_spec(create_pipeline(plan, root, name=name, beam_args=request.beam_args), image, request.output, wanted)
