"""The factory's pipeline as the v2 spec that Kubeflow Pipelines and Vertex AI run."""

import json
import os
from dataclasses import dataclass

from kfp.pipeline_spec import pipeline_spec_pb2
from tfx.orchestration.data_types import RuntimeParameter
from tfx.orchestration.kubeflow.v2.kubeflow_v2_dag_runner import KubeflowV2DagRunner, KubeflowV2DagRunnerConfig
from tfx.orchestration.pipeline import Pipeline
from tfx.utils import io_utils

from picket_tfx.components.baseline import Baseline
from picket_tfx.components.picket_trainer import PicketTrainer
from picket_tfx.components.victim_detector_trainer import VictimDetectorTrainer
from picket_tfx.core.errors import InputError
from picket_tfx.formats.tables import is_remote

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
    config = KubeflowV2DagRunnerConfig(default_image=image, use_pipeline_spec_2_1=True)
    settings = [value for step in pipeline.components for value in step.exec_properties.values()]
    defaults = {
        each.name: each.default for each in settings if isinstance(each, RuntimeParameter) and each.default is not None
    }
    job = KubeflowV2DagRunner(config).run(pipeline, defaults, write_out=False)
    # TFX drops a parameter's default. Vertex AI reads the job's values, and Kubeflow the definitions.
    for name, default in defaults.items():
        job["pipelineSpec"]["root"]["inputDefinitions"]["parameters"][name] |= {
            "defaultValue": default,
            "isOptional": True,
        }
    for step in job["pipelineSpec"]["deploymentSpec"]["executors"].values():
        # TFX asks for any custom type as tfx.Artifact, which is not the title that it stores it under.
        if query := step.get("resolver", {}).get("outputArtifactQueries", {}).get("baseline"):
            query["filter"] = query["filter"].replace("tfx.Artifact", Baseline.TYPE_NAME)
    io_utils.write_string_file(
        path if is_remote(path) else os.path.abspath(path), json.dumps(job, indent=1, sort_keys=True)
    )
