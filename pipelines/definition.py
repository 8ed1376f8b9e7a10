"""One pipeline for every orchestrator. Copy this folder, and put your own Plan here."""

import os

from picket_tfx.pipeline import Plan, create_pipeline


def pipeline():
    plan = Plan(
        os.environ["PICKET_TABLE"],
        label=os.environ.get("PICKET_LABEL", ""),
        key=os.environ.get("PICKET_KEY", ""),
        pattern=os.environ.get("PICKET_PATTERN", "*"),
        serving_table=os.environ.get("PICKET_SERVING_TABLE"),
        runtime_parameters=True,
    )
    return create_pipeline(plan, os.environ["PICKET_ROOT"])
