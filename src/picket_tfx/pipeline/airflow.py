"""A pipeline as an Airflow 3 DAG, whose tasks call TFX's interpreter. This side needs neither TFX nor TensorFlow."""

import dataclasses
import hashlib
import json
import os
import subprocess
from pathlib import Path
from typing import Any, override

from airflow.sdk import DAG, BaseOperator, Context
from airflow.sdk.exceptions import AirflowException, AirflowFailException

from picket_tfx.core.errors import ExitStatus
from picket_tfx.pipeline.outline import NodeRun, Outline


def create_dag(definition: str | os.PathLike[str], python: str | os.PathLike[str], **dag_settings: Any) -> DAG:
    """A DAG with a task for each node of a pipeline.

    Args:
        definition: a Python file whose function `pipeline()` returns the TFX pipeline.
        python: an interpreter that has TFX and this package.
        dag_settings: the DAG's own, such as `schedule`. By default one task works at a time, as SQLite needs.
    """
    definition = Path(definition).absolute()
    kept_outline = _outline_path(definition)
    command = [os.fspath(python), "-m", "picket_tfx.pipeline.node_runner", str(definition), str(kept_outline)]
    # Airflow parses a DAG file twice a minute and again for every task, and importing TFX takes seconds.
    if not kept_outline.exists():
        described = subprocess.run(command, capture_output=True, text=True)
        if described.returncode:
            raise AirflowException(f"{python} could not load the pipeline in {definition}:\n{described.stderr}")
    outline = Outline.read(kept_outline)

    defaults = {"dag_id": outline.name, "params": outline.parameters, "max_active_runs": 1, "max_active_tasks": 1}
    with DAG(**defaults | dag_settings) as dag:
        for node, upstream in outline.upstream.items():
            NodeOperator(task_id=node, command=command).set_upstream([dag.get_task(name) for name in upstream])
    return dag


def _outline_path(definition: Path) -> Path:
    """A file under Airflow's home, whose name changes with the definition and with the PICKET_ variables."""
    variables = sorted(item for item in os.environ.items() if item[0].startswith("PICKET_"))
    digest = hashlib.sha256(definition.read_bytes() + json.dumps([str(definition), variables]).encode())
    return Path(os.environ.get("AIRFLOW_HOME", "~/airflow"), "picket", f"{digest.hexdigest()}.json").expanduser()


class NodeOperator(BaseOperator):
    """Runs the node that has the task's id. A closed gate and bad input are final; any other failure can be retried."""

    def __init__(self, *, command: list[str], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.command = command
        self._process: subprocess.Popen[str] | None = None

    @override
    def execute(self, context: Context) -> None:
        run = context["dag_run"]
        # A node runs once in a TFX run, so a cleared DAG run becomes a new one.
        run_id = f"{run.run_id}.{run.clear_number}" if run.clear_number else run.run_id
        wanted = NodeRun(self.task_id, run_id, {**context["params"], **(run.conf or {})})
        command = [*self.command, json.dumps(dataclasses.asdict(wanted))]
        last_line = ""
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
        ) as self._process:
            for line in self._process.stdout or ():
                self.log.info("%s", last_line := line.rstrip())
        if status := self._process.returncode:
            final = status in (ExitStatus.GATE_FAILED, ExitStatus.BAD_INPUT)
            raise (AirflowFailException if final else AirflowException)(f"Exit status {status}: {last_line}")

    @override
    def on_kill(self) -> None:
        if self._process is not None:
            self._process.terminate()
