"""Runs the pipeline on this machine: python pipelines/run_local.py"""

from definition import pipeline
from tfx.orchestration.local.local_dag_runner import LocalDagRunner

if __name__ == "__main__":
    LocalDagRunner().run(pipeline())
