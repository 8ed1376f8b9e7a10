"""The factory's pipeline as an Airflow DAG."""

from typing import Any

from tfx.orchestration.airflow.airflow_dag_runner import AirflowDagRunner, AirflowPipelineConfig
from tfx.orchestration.launcher.in_process_component_launcher import InProcessComponentLauncher
from tfx.orchestration.pipeline import Pipeline


def create_dag(pipeline: Pipeline, **dag_settings: Any) -> Any:
    """An `airflow.DAG` with a task for each component. `dag_settings` are its own, such as `schedule`."""
    config = AirflowPipelineConfig(dag_settings, supported_launcher_classes=[_Launcher])
    return AirflowDagRunner(config).run(pipeline)


class _Launcher(InProcessComponentLauncher):
    """TFX names an artifact by its output key and run alone, so a component that is used twice would clash."""

    def _run_driver(self, *arguments: Any) -> Any:
        stock = self._driver_class  # type: ignore[has-type]

        class Driver(stock):  # type: ignore[misc,valid-type]
            def _prepare_output_artifacts(self, **given: Any) -> dict[str, list]:
                outputs = super()._prepare_output_artifacts(**given)
                for artifact in (artifact for own in outputs.values() for artifact in own):
                    artifact.name += f":{given['component_info'].component_id}:{given['execution_id']}"
                return outputs

        self._driver_class = Driver
        return super()._run_driver(*arguments)
