"""Choosing the `tf.distribute` strategy, and the batch size and precision that suit it."""

import json
import logging
import os
from dataclasses import dataclass
from functools import cache
from typing import Any

import tensorflow as tf

from picket_tfx.core.choices import check_choice
from picket_tfx.core.errors import InputError
from picket_tfx.model.settings import Device

_LOGGER = logging.getLogger(__name__)


@dataclass(frozen=True)
class Hardware:
    """Where training runs.

    Attributes:
        batch_size: the rows a step that suit one replica.
        policy: Keras's dtype policy. bfloat16 has float32's range, so it needs no loss scaling.
    """

    strategy: tf.distribute.Strategy
    batch_size: int = 128
    policy: str = "float32"

    @property
    def replicas(self) -> int:
        return self.strategy.num_replicas_in_sync


def is_chief() -> bool:
    """Whether this process is the one of its cluster that writes the outputs."""
    config = _cluster()
    task = config.get("task", {})
    first = "chief" if "chief" in config.get("cluster", {}) else "worker"
    return not task or (task["type"] == first and int(task["index"]) == 0)


@cache
def choose(device: str = "auto") -> Hardware:
    """The hardware that `device` names, or an error if it is not there.

    With several workers, call this before any other TensorFlow op of the process.
    """
    check_choice("device", device, Device)
    workers = sum(len(_cluster().get("cluster", {}).get(job, ())) for job in ("chief", "worker"))
    gpus = tf.config.list_physical_devices("GPU")
    if device == "auto":
        found: list[tuple[str, object]] = [
            ("tpu", _tpu_name()),
            ("workers", workers > 1),
            ("mirrored", len(gpus) > 1),
            ("gpu", gpus),
        ]
        return choose(next((name for name, there in found if there), "cpu"))
    _LOGGER.info("Training on: %s", device)
    if device == "cpu":
        return Hardware(tf.distribute.OneDeviceStrategy("/CPU:0") if gpus else tf.distribute.get_strategy())
    if device == "tpu":
        return Hardware(_tpu_strategy(), 1024, "mixed_bfloat16")
    if device == "workers":
        if workers < 2:
            raise InputError(f"device='workers' needs a TF_CONFIG with several workers; it has {workers}.")
        strategy = tf.distribute.MultiWorkerMirroredStrategy()
    elif device == "mirrored":
        devices = tf.config.list_logical_devices("GPU" if gpus else "CPU")
        if len(devices) < 2:
            raise InputError(f"device='mirrored' needs several GPUs; TensorFlow sees {len(gpus)}.")
        strategy = tf.distribute.MirroredStrategy(devices)
    elif gpus:
        strategy = tf.distribute.get_strategy()
    else:
        raise InputError("device='gpu' was asked for, but TensorFlow sees no GPU.")
    if not gpus:
        return Hardware(strategy)
    # GPUs have bfloat16 arithmetic from compute capability 8.0.
    modern = all(tf.config.experimental.get_device_details(gpu).get("compute_capability", ()) >= (8,) for gpu in gpus)
    return Hardware(strategy, 1024, "mixed_bfloat16" if modern else "float32")


def _cluster() -> dict[str, Any]:
    return json.loads(os.environ.get("TF_CONFIG") or "{}")


def _tpu_name() -> str | None:
    return os.environ.get("TPU_NAME") or ("local" if tf.config.list_physical_devices("TPU") else None)


def _tpu_strategy() -> tf.distribute.Strategy:
    # The resolver is only made for a named TPU: without a name it asks the cloud's metadata server for one.
    if not (name := _tpu_name()):
        raise InputError("device='tpu' was asked for, but TensorFlow sees no TPU and TPU_NAME is not set.")
    resolver = tf.distribute.cluster_resolver.TPUClusterResolver(name)
    tf.config.experimental_connect_to_cluster(resolver)
    tf.tpu.experimental.initialize_tpu_system(resolver)
    return tf.distribute.TPUStrategy(resolver)
