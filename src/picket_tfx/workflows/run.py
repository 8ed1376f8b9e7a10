"""`picket run`: the pipeline under LocalDagRunner, and its results as the files that `picket audit` leaves too."""

import dataclasses
import os
import sys
from pathlib import Path

from picket_tfx.core import progress
from picket_tfx.formats.tables import read_table
from picket_tfx.report.records import Summary
from picket_tfx.report.summary import extend
from picket_tfx.workflows.output_folder import check_output, claim_output
from picket_tfx.workflows.request import PipelineRequest, open_table

PIPELINE, MODEL = "pipeline", "model"


def run(request: PipelineRequest) -> Summary:
    """Run the pipeline in `request.output`, write its results there even if a gate fails, and return their summary."""
    check_output(request.output, *filter(None, [request.table, request.serving]))
    table, request = open_table(request)
    if request.serving is not None:
        read_table(request.serving)

    with claim_output(request.output, table, request.assign(table.spec)) as output:
        # Imported only now, so that bad input is refused without waiting for TFX.
        progress.report("Loading TFX")
        from picket_tfx.pipeline import create_pipeline
        from picket_tfx.pipeline.local import run_locally
        from picket_tfx.workflows.plan import plan_for

        folder = os.path.abspath(request.output)
        plan = dataclasses.replace(plan_for(request, table), push_to=os.path.join(folder, MODEL))
        if plan.module_file:
            sys.path.append(os.path.dirname(plan.module_file))  # For the modules beside it.
        results = run_locally(create_pipeline(plan, os.path.join(folder, PIPELINE), beam_args=request.beam_args))

        output.add_findings(results.row_scores().sort_values("number"))
        if (labels := results.label_scores()) is not None:
            output.add_label_findings(labels.sort_values("number"))
        return output.finish(extend(results.summary(), title=Path(table.path).name))
