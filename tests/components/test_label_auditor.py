"""LabelAuditor in one real pipeline."""

from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow_data_validation as tfdv
from sklearn.metrics import roc_auc_score
from tfx import v1 as tfx

from picket_tfx.components import LabelAuditor, LabelAuditorConfig
from picket_tfx.core.errors import InputError
from picket_tfx.formats.anomalies import read_anomalies, read_measurements
from picket_tfx.formats.records.examples import encode
from picket_tfx.formats.records.label_scores import read_label_scores
from picket_tfx.formats.records.shards import shard_writer
from tests.tables import people, well_paid

ROWS, TRAIN, MISSING, UNREADABLE = 1200, 900, [3, 1000], 7
TRUTH = well_paid(people(ROWS)).to_numpy()
WRONG = np.arange(ROWS) % 12 == 0


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("labels")
    rows = people(ROWS).assign(id=range(ROWS), label=TRUTH ^ WRONG)
    schema = tfdv.infer_schema(tfdv.generate_statistics_from_dataframe(rows))
    tfdv.write_schema_text(schema, str(folder / "schema.pbtxt"))
    records = encode({**rows, "label": rows["label"].astype("Int64").mask(rows.index.isin(MISSING))})
    records[UNREADABLE] += encode({"age": ["old"]})[0]
    for name, part in {"train/a": records[:500], "train/b": records[500:TRAIN], "eval/a": records[TRAIN:]}.items():
        with shard_writer(str(folder / f"rows/{name}.gz")) as write:
            write(part)
    splits = tfx.proto.Input(splits=[{"name": name, "pattern": f"{name}/*"} for name in ("train", "eval")])
    source = tfx.components.ImportExampleGen(str(folder / "rows"), input_config=splits)
    curated = tfx.components.ImportSchemaGen(str(folder / "schema.pbtxt"))
    auditors = [
        LabelAuditor(source.outputs["examples"], curated.outputs["schema"], LabelAuditorConfig(**config)).with_id(name)
        for name, config in {
            "Sampled": {"label": "label", "key": "id", "max_rows": 600},
            "Continuous": {"label": "salary"},
        }.items()
    ]
    metadata = tfx.orchestration.metadata.sqlite_metadata_connection_config(str(folder / "db"))
    beam = ["--runner=FnApiRunner", "--sdk_container_image=unused"]
    steps = [source, curated, *auditors]
    tfx.orchestration.LocalDagRunner().run(
        tfx.dsl.Pipeline("labels", str(folder / "root"), metadata, steps, beam_pipeline_args=beam)
    )

    def output(step, key):
        return next((folder / "root" / step / key).iterdir())

    scores = read_label_scores(map(str, output("Sampled", "label_scores").glob("Split-*/*")))
    return SimpleNamespace(output=output, scores=scores.set_index(scores["row"].astype(int)).sort_index())


def test_every_row_is_scored_once_under_its_key(run):
    assert run.scores.index.tolist() == list(range(ROWS))


@pytest.mark.parametrize("split", [slice(TRAIN), slice(TRAIN, None)], ids=["train", "eval"])
def test_wrong_labels_are_flagged_and_corrected(run, split):
    scores, wrong = run.scores.iloc[split], WRONG[split]
    flagged = scores["flagged"].to_numpy()
    assert roc_auc_score(wrong, scores["score"]) > 0.97
    assert wrong[flagged].mean() > 0.85 and flagged[wrong].mean() > 0.6
    assert scores["suggested"][flagged & wrong].tolist() == TRUTH[split][flagged & wrong].astype(str).tolist()


def test_labelled_training_rows_are_valued_and_wrong_labels_do_harm(run):
    value = run.scores["value"].dropna()
    assert set(value.index) == set(range(TRAIN)) - {*MISSING, UNREADABLE}
    assert roc_auc_score(WRONG[value.index], -value) > 0.9


def test_wrong_and_missing_labels_are_separate_warnings(run):
    folder = str(run.output("Sampled", "label_anomalies"))
    found = {
        (a.check, a.column, a.severity, a.details["kind"], a.details["count"]) for a in read_anomalies(folder)["all"]
    }
    assert found == {
        ("labels", "label", "warning", "wrong", run.scores["flagged"].sum()),
        ("labels", "label", "warning", "missing", len(MISSING)),
    }
    assert read_measurements(folder)["all"]["rows"] == ROWS - 1


def test_a_continuous_label_is_left_alone_and_the_run_goes_on(run):
    folder = str(run.output("Continuous", "label_anomalies"))
    assert read_anomalies(folder) == {"all": []}
    assert "continuous" in read_measurements(folder)["all"]["status"]


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({}, "needs the name of the label"),
        ({"label": "y", "key": "y"}, "both"),
        ({"label": "y", "validation_split": "train"}, "own split"),
        ({"label": "y", "max_rows": 3}, "got 3"),
    ],
)
def test_bad_settings_are_refused_at_construction(config, cause):
    with pytest.raises(InputError, match=cause):
        LabelAuditor(None, None, LabelAuditorConfig(**config))
