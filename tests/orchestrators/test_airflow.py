import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from picket_tfx import Lineage
from tests.pipelines import outputs, records
from tests.tables import people

pytestmark = pytest.mark.slow
AIRFLOW = Path(__file__).parents[2] / ".venv-airflow/bin"  # From `make airflow`.

# Two spans with no label. While the file `flaky` exists, TrainingFilter deletes it and crashes after all its work.
SPANS = """
from pathlib import Path

from picket_tfx.components import training_filter
from picket_tfx.pipeline import Plan
from picket_tfx.pipeline import create_pipeline

HERE = Path(__file__).parent
work = training_filter.Executor.Do


def flaky(*arguments):
    work(*arguments)
    if (HERE / "flaky").exists():
        (HERE / "flaky").unlink()
        raise OSError("the disk went away")


def pipeline(root="root", **settings):
    training_filter.Executor.Do = flaky
    plan = Plan(str(HERE / "in"), key="id", pattern="span-{SPAN}/*", runtime_parameters=True, **settings)
    return create_pipeline(plan, str(HERE / root))
"""
DAG = """
import datetime, os, pathlib
from picket_tfx.pipeline.airflow import create_dag  # An Airflow DAG

retry = {"retries": 1, "retry_delay": datetime.timedelta(0)}
dag = create_dag(pathlib.Path(__file__).with_name("spans.py"), os.environ["PICKET_PYTHON"], default_args=retry)
"""


@pytest.fixture
def airflow(tmp_path):
    """Runs the DAG in a folder once."""

    def run(dags, environment, *arguments):
        environment = environment | {
            "PICKET_PYTHON": sys.executable,
            "AIRFLOW_HOME": str(tmp_path / "airflow"),
            "AIRFLOW__CORE__DAGS_FOLDER": str(dags),
            "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
            "AIRFLOW__CORE__DAGBAG_IMPORT_TIMEOUT": "300",
        }
        for command in (["db", "migrate"], ["dags", "test", "picket", *arguments]):
            subprocess.run([AIRFLOW / "airflow", *command], env=environment, check=True)

    return run


def test_airflow_s_own_environment_has_neither_tfx_nor_tensorflow():
    code = "from importlib.util import find_spec; print(find_spec('tfx'), find_spec('tensorflow'))"
    assert subprocess.check_output([AIRFLOW / "python", "-c", code], text=True) == "None None\n"


def test_airflow_runs_the_dag_and_filters_the_same_rows(local, airflow, tmp_path):
    root = tmp_path / "root"
    airflow(local.pipelines, local.environment | {"PICKET_ROOT": str(root)})

    for step, key, split in (
        ("TrainingFilter", "filtered_examples", "train"),
        ("InferenceValidator", "flagged_queries", "serving"),
    ):
        ours, theirs = (sorted(records(outputs(each, step, key)[-1], split)) for each in (root, local.root))
        assert ours and (ours == theirs if step == "TrainingFilter" else len(ours) == len(theirs))
    (model,) = Lineage(root).models().itertuples()
    assert model.pushed_to.startswith(str(root / "pushed")) and (model.span, model.rows) == (1, 900)
    assert Lineage(root).artifacts()["run"].nunique() == 1 and model.run.startswith("manual__")


@pytest.mark.xdist_group("airflow_spans")
def test_a_later_span_with_a_runtime_parameter_and_a_retried_task_gives_the_rows_of_a_local_run(airflow, tmp_path):
    (dags := tmp_path / "dags").mkdir()
    (dags / "spans.py").write_text(SPANS)
    (dags / "dag.py").write_text(DAG)

    def add_span(span):
        (dags / f"in/span-{span}").mkdir(parents=True)
        people(600, seed=span).to_csv(dags / f"in/span-{span}/rows.csv", index_label="id")

    def run_locally(arguments):
        imports = "import spans; from tfx import v1 as tfx; from picket_tfx.components import TrainingFilterConfig"
        code = f"{imports}; tfx.orchestration.LocalDagRunner().run(spans.pipeline({arguments}))"
        subprocess.run([sys.executable, "-c", code], cwd=dags, check=True)

    add_span(1)
    run_locally("")
    shutil.copytree(dags / "root", dags / "local")
    add_span(2)
    run_locally("'local', filter=TrainingFilterConfig(share=0.1)")
    (dags / "flaky").touch()
    airflow(dags, dict(os.environ), "--conf", json.dumps({"filter_config": {"share": 0.1}}))

    assert not (dags / "flaky").exists()
    first, second = Lineage(dags / "root").models().itertuples()
    assert (first.span, second.span, second.flagged) == (1, 2, 60)
    trained = json.loads(Path(second.picket_model, "properties.json").read_text())
    assert trained["earlier_model"] == first.picket_model
    ours, theirs = (outputs(dags / root, "TrainingFilter", "filtered_examples")[-1] for root in ("root", "local"))
    assert sorted(records(ours, "train")) == sorted(records(theirs, "train"))
