"""The pipeline as an Airflow DAG. Put this file and definition.py in Airflow's DAGs folder."""

import os
from pathlib import Path

from picket_tfx.pipeline.airflow import create_dag

HERE = Path(__file__).parent
# An interpreter that has TFX. In a clone, `make airflow` makes this one.
PYTHON = os.environ.get("PICKET_PYTHON", HERE.parent / ".venv-tfx/bin/python")

dag = create_dag(HERE / "definition.py", PYTHON, schedule=None, default_args={"retries": 2})
