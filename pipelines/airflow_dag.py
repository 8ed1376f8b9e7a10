"""The pipeline as an Airflow DAG. Put this file and definition.py in Airflow's DAGs folder."""

import datetime

from definition import pipeline

from picket_tfx.pipeline.airflow import create_dag

# TFX cannot retry a task within a run. A new run takes the finished steps from the cache.
dag = create_dag(
    pipeline(), schedule=None, start_date=datetime.datetime(2024, 1, 1), max_active_runs=1, default_args={"retries": 0}
)
