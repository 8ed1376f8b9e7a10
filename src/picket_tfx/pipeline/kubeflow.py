"""The factory's pipeline as the v2 spec that Kubeflow Pipelines and Vertex AI run."""

import os
from dataclasses import dataclass

from kfp.pipeline_spec import pipeline_spec_pb2
from tfx.orchestration.kubeflow.v2.kubeflow_v2_dag_runner import KubeflowV2DagRunner, KubeflowV2DagRunnerConfig
from tfx.orchestration.pipeline import Pipeline

from picket_tfx.components.picket_trainer import PicketTrainer
from picket_tfx.components.victim_detector_trainer import VictimDetectorTrainer
from picket_tfx.core.errors import InputError

_TRAINERS = (PicketTrainer, VictimDetectorTrainer)


@dataclass(frozen=True)
class Resources:
    """What Picket's two training steps ask for. `memory` is in GB; `accelerator` is as the cluster names it."""

    cpus: float = 4
    memory: float = 16
    accelerator: str = ""
    accelerators: int = 1

    def __post_init__(self) -> None:
        for name in ("cpus", "memory", "accelerators"):
            if not getattr(self, name) > 0:
                raise InputError(f"{name} must be above 0; got {getattr(self, name)!r}.")


def write_spec(pipeline: Pipeline, image: str, path: str, resources: Resources | None = None) -> None:
    """Write the spec to `path`. Every task runs in `image`, which holds this package."""
    resources = resources or Resources()
    wanted = pipeline_spec_pb2.PipelineDeploymentConfig.PipelineContainerSpec.ResourceSpec(
        cpu_request=resources.cpus,
        cpu_limit=resources.cpus,
        memory_request=resources.memory,
        memory_limit=resources.memory,
    )
    if resources.accelerator:
        wanted.accelerator.type, wanted.accelerator.count = resources.accelerator, resources.accelerators
    for step in pipeline.components:
        if isinstance(step, _TRAINERS):
            step.with_platform_config(wanted)
    folder, name = os.path.split(path)
    config = KubeflowV2DagRunnerConfig(default_image=image, use_pipeline_spec_2_1=True)
    KubeflowV2DagRunner(config, folder or ".", name).run(pipeline)
