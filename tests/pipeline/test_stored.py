"""A whole run of each released format: its guarded model and its Baseline go on serving later runs."""

import pandas as pd
import pytest
from tfx import v1 as tfx
from tfx.types import standard_artifacts

from picket_tfx import Lineage
from picket_tfx.components import InferenceValidator, TableExampleGen
from picket_tfx.components.artifacts import read_description
from picket_tfx.formats.records.row_scores import PREFIX, read_row_scores
from picket_tfx.pipeline import Plan, create_pipeline
from picket_tfx.pipeline.local import run_locally
from tests.pipelines import files, outputs, run_steps
from tests.tables import people, well_paid
from tests.test_stored import unpack_run


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    unpack_run(tmp_path)
    monkeypatch.chdir(tmp_path)  # The store names its artifacts by relative paths.


def imported(step, key, kind):
    (source,) = outputs("root", step, key)
    return tfx.dsl.Importer(str(source), kind).with_id(key)


def test_inference_validator_gives_a_stored_guard_s_own_findings(tmp_path):
    model = imported("VictimDetectorTrainer", "guarded_model", standard_artifacts.Model)
    schema = imported("SchemaGen", "schema", standard_artifacts.Schema)
    queries = TableExampleGen("served.csv", schema=schema.outputs["result"])
    validator = InferenceValidator(queries.outputs["examples"], schema.outputs["result"], model.outputs["result"])
    run_steps(tmp_path / "new", model, schema, queries, validator)

    def findings(root, key, *splits):
        found = read_row_scores(files(outputs(root, "InferenceValidator", key)[0], *splits), prefix=PREFIX)
        return found.sort_values("row", ignore_index=True)[["row", "score", "flagged", "column", "reason"]]

    for key in ("flagged_queries", "accepted_queries"):
        stored = findings("root", key, "serving")
        assert len(stored) > 2
        pd.testing.assert_frame_equal(findings("new", key, "train", "eval"), stored, atol=1e-3)


def test_the_next_span_starts_from_a_stored_baseline_and_is_compared_with_it(tmp_path):
    rows = people(600, seed=1).assign(paid=well_paid, id=range(600))
    rows = rows[rows["city"] != "Tampa"]
    (tmp_path / "in/span-2").mkdir()
    rows.to_csv("in/span-2/rows.csv", index=False)
    plan = Plan("in", label="paid", key="id", pattern="span-{SPAN}/*", regression=True)
    results = run_locally(create_pipeline(plan, "root"))

    first, second = Lineage("root").models().itertuples()
    assert (first.span, first.rows, second.span, results.closed) == (1, 600, 2, None)
    assert read_description(second.picket_model)["earlier_model"] == first.picket_model
    assert any(each["check"] == "drift" and "Tampa" in each["message"] for each in results.summary()["anomalies"])
