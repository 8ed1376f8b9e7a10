"""The Beam components away from the driver's process and disk."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import time

import pytest
import tensorflow as tf
from tfx import v1 as tfx
from tfx.orchestration import metadata

from picket_tfx import components
from picket_tfx.formats.records.shards import read_records
from tests.pipelines import BEAM, outputs, records

pytestmark = pytest.mark.slow


def free_port():
    with socket.create_server(("localhost", 0)) as server:
        return server.getsockname()[1]


@contextlib.contextmanager
def serving(module, *arguments, port):
    with subprocess.Popen([sys.executable, "-m", module, *arguments, str(port)], start_new_session=True) as process:
        try:
            while process.poll() is None:
                with contextlib.suppress(ConnectionError), socket.create_connection(("localhost", port)):
                    break
                time.sleep(0.2)
            yield f"localhost:{port}"
        finally:
            os.killpg(process.pid, signal.SIGKILL)


def imported(local, step, key, kind):
    uri = str(outputs(local.root, step, key)[-1])
    return tfx.dsl.Importer(uri, kind).with_id(f"Imported{step}")


def run(local, table, root, folder, beam_arguments):
    kinds = tfx.types.standard_artifacts
    schema = imported(local, "SchemaGen", "schema", kinds.Schema)
    guard = imported(local, "VictimDetectorTrainer", "guarded_model", kinds.Model)
    source = components.TableExampleGen(table, config=components.TableExampleGenConfig(key="id"))
    inputs = source.outputs["examples"], schema.outputs["result"]
    trainer = components.PicketTrainer(*inputs, components.PicketTrainerConfig(label="paid", key="id"))
    steps = [schema, source, trainer, components.TrainingFilter(*inputs, trainer.outputs["picket_model"])]
    if "://" not in root:
        steps += [guard, components.InferenceValidator(*inputs, guard.outputs["result"])]
    store = metadata.sqlite_metadata_connection_config(str(folder / "metadata.sqlite"))
    pipeline = tfx.dsl.Pipeline("away", root, store, steps, beam_pipeline_args=beam_arguments)
    tfx.orchestration.LocalDagRunner().run(pipeline)
    (filtered,) = tf.io.gfile.listdir(folder := f"{root}/TrainingFilter/filtered_examples")
    kept = read_records(tf.io.gfile.glob(f"{folder}/{filtered}/Split-train/*"))
    assert sorted(kept) == sorted(records(outputs(local.root, "TrainingFilter", "filtered_examples")[-1], "train"))


def test_a_job_service_and_a_worker_pool_give_the_same_rows(local, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)  # The pool starts `python`.
    with (
        serving("apache_beam.runners.portability.local_job_service_main", "--port", port=free_port()) as jobs,
        serving("apache_beam.runners.worker.worker_pool_main", "--service_port", port=free_port()) as pool,
    ):
        arguments = ["--runner=PortableRunner", f"--job_endpoint={jobs}", "--sdk_container_image=unused"]
        arguments += ["--environment_type=EXTERNAL", f"--environment_config={pool}", "--sdk_location=container"]
        run(local, str(local.folder / "in/span-1/rows.csv"), str(tmp_path), tmp_path, arguments)
    checked = [outputs(tmp_path, "InferenceValidator", f"{key}_queries")[-1] for key in ("accepted", "flagged")]
    assert sum(len(records(folder, "train", "eval")) for folder in checked) == 900


def test_artifacts_can_live_on_a_file_system_without_local_paths(local, tmp_path):
    tf.io.gfile.makedirs("ram://tables")
    tf.io.gfile.copy(local.folder / "in/span-1/rows.csv", "ram://tables/rows.csv")
    run(local, "ram://tables/rows.csv", "ram://root", tmp_path, BEAM)
