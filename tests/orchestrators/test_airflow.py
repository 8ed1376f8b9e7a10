import subprocess
import sys
from pathlib import Path

import pytest

from picket_tfx import Lineage
from tests.pipelines import outputs, records

AIRFLOW = Path(f"{sys.prefix}-airflow/bin/airflow")  # From `make airflow`.


@pytest.mark.slow
def test_airflow_runs_the_dag_and_filters_the_same_rows(local, tmp_path):
    root = tmp_path / "root"
    environment = local.environment | {
        "PICKET_ROOT": str(root),
        "AIRFLOW_HOME": str(tmp_path),
        "AIRFLOW__CORE__DAGS_FOLDER": str(local.pipelines),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
        "AIRFLOW__CORE__DAGBAG_IMPORT_TIMEOUT": "300",
    }
    for command in (["db", "migrate"], ["dags", "test", "picket"]):
        subprocess.run([AIRFLOW, *command], env=environment, check=True)

    for step, key, split in (
        ("TrainingFilter", "filtered_examples", "train"),
        ("InferenceValidator", "flagged_queries", "serving"),
    ):
        ours, theirs = (sorted(records(outputs(each, step, key)[-1], split)) for each in (root, local.root))
        assert ours and (ours == theirs if step == "TrainingFilter" else len(ours) == len(theirs))
    (model,) = Lineage(root).models().itertuples()
    assert model.pushed_to.startswith(str(root / "pushed")) and (model.span, model.rows) == (1, 900)
