import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from picket_tfx import InputError, Picket
from tests.tables import people

TRAIN = """
import sys
import tensorflow as tf
if sys.argv[1] == "mirrored":
    tf.config.set_logical_device_configuration(
        tf.config.list_physical_devices("CPU")[0], [tf.config.LogicalDeviceConfiguration()] * 2
    )
from sklearn.metrics import roc_auc_score
from benchmarks.peers import classifier
from picket_tfx import Picket, VictimGuard
from picket_tfx.guard.corruption import corrupt
from picket_tfx.model.training import devices
from tests.tables import people, well_paid

replicas = devices.choose(sys.argv[1]).replicas
rows, numeric = people(1000), ["age", "salary", "tax"]
kinds = {name: "numeric" if name in numeric else "categorical" for name in rows}
dirty, changed = corrupt(rows, kinds, "subtle", 0.1, 0)
picket = Picket(device=sys.argv[1], steps=300).fit(dirty)
model = classifier("LR", rows, numeric).fit(rows, well_paid(rows))
guard = VictimGuard(picket, model, device=sys.argv[1]).fit(rows, well_paid(rows))
victims = people(500, 1).query("salary < 55000").assign(salary=200_000.0)
area = roc_auc_score(changed.any(axis=1), picket.findings_["score"])
print(replicas, area, (guard.inspect(victims)["score"] > 0.5).mean())
"""


def start(device, **environment):
    command, root = [sys.executable, "-c", TRAIN, device], Path(__file__).parents[2]
    return subprocess.Popen(command, cwd=root, env=os.environ | environment, stdout=subprocess.PIPE, text=True)


def figures(process):
    try:
        return [float(word) for word in process.communicate(timeout=400)[0].split()[-3:]]
    finally:
        process.kill()


@pytest.mark.slow
def test_two_devices_and_two_workers_train_as_well_as_one_device():
    with socket.create_server(("localhost", 0)) as first, socket.create_server(("localhost", 0)) as second:
        cluster = {"worker": [f"localhost:{each.getsockname()[1]}" for each in (first, second)]}
    (_, alone, _), mirrored = map(figures, [start("cpu"), start("mirrored")])
    configs = [json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}}) for index in range(2)]
    workers = list(map(figures, [start("auto", TF_CONFIG=config) for config in configs]))
    assert alone > 0.9 and workers[0] == workers[1]
    for replicas, area, recall in (mirrored, workers[0]):
        assert replicas == 2 and area > alone - 0.02 and recall > 0.9


@pytest.mark.parametrize("device", ["gpu", "mirrored", "workers", "tpu"])
def test_a_device_that_is_not_there_is_an_error(device):
    with pytest.raises(InputError, match=f"device='{device}'"):
        Picket(device=device).fit(people(50))


@pytest.mark.slow
def test_the_step_for_an_accelerator_compiles_once_with_xla_in_mixed_precision(monkeypatch):
    import tensorflow as tf

    from picket_tfx.model.training import devices

    made, function = [], tf.function
    monkeypatch.setattr(
        devices, "choose", lambda _: devices.Hardware(tf.distribute.get_strategy(), 256, "mixed_bfloat16")
    )
    monkeypatch.setattr(tf, "function", lambda *a, **k: made.append((function(*a, **k), k)) or made[-1][0])
    picket = Picket(steps=60).fit(people(300))
    used = [(each.experimental_get_tracing_count(), options.get("jit_compile")) for each, options in made]
    assert [each for each in used if each[0]] == [(1, True)] * 2  # Training and scoring.
    assert picket.fitted_.history[-1]["loss"] < picket.fitted_.history[0]["loss"]
