"""PicketTrainer and TrainingFilter on Examples from elsewhere, with stock components after them."""

import json
from collections import Counter
from types import SimpleNamespace

import pytest
import tensorflow as tf
import tensorflow_data_validation as tfdv
from tfx import v1 as tfx
from tfx.orchestration.experimental.interactive import visualizations
from tfx.types import Channel
from tfx.types.standard_artifacts import Examples, Model, Schema

from picket_tfx import Picket, Report
from picket_tfx.components import (
    LabelAuditor,
    LabelAuditorConfig,
    PicketTrainer,
    PicketTrainerConfig,
    TrainingFilter,
    TrainingFilterConfig,
    default_model,
)
from picket_tfx.core.errors import InputError
from picket_tfx.formats.anomalies import read_anomalies
from picket_tfx.formats.records import shards
from picket_tfx.formats.records.examples import Decoder, encode
from picket_tfx.formats.records.label_scores import read_label_scores
from picket_tfx.formats.records.row_scores import read_row_scores
from tests.pipelines import files, outputs, recorded, records, run_steps
from tests.tables import people, well_paid

WRONG_YEARS, WRONG_LABEL, WRONG_TYPE = [*range(20), *range(1500, 1510)], range(100, 130), 5000
SHARING_A_KEY = dict(zip(range(200, 210), WRONG_LABEL, strict=False))  # Right labels, under the keys of wrong ones.
JUNK = b"\xff\xff not a record"
FILTERS = {
    "Drop": TrainingFilterConfig(),
    "Retried": TrainingFilterConfig(),
    "Capped": TrainingFilterConfig(share=0.2, max_removed=0.05),
    "Repair": TrainingFilterConfig(action="REPAIR", remove_wrong_labels=True),
    "Mark": TrainingFilterConfig(action="MARK"),
}


def sources(folder):
    examples = tfx.dsl.Importer(
        str(folder / "in"), Examples, properties={"split_names": '["train", "eval"]', "span": 7}
    )
    return examples.with_id("Rows"), tfx.components.ImportSchemaGen(str(folder / "schema.pbtxt"))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("filter")
    frame = people(2000).assign(paid=well_paid, id=range(2000), old=1)
    schema = tfdv.infer_schema(tfdv.generate_statistics_from_dataframe(frame))
    tfdv.get_feature(schema, "years").int_domain.is_categorical = True
    tfdv.get_feature(schema, "old").deprecated = True
    tfdv.write_schema_text(schema, str(folder / "schema.pbtxt"))
    truth = frame["years"].copy()
    frame.loc[WRONG_YEARS, "years"] = [-1 - at for at in range(len(WRONG_YEARS))]
    frame.loc[WRONG_LABEL, "paid"] = 1 - frame.loc[WRONG_LABEL, "paid"]
    frame["id"] = frame["id"].replace(SHARING_A_KEY)
    sound, mistyped = encode(dict(frame)), encode(dict(frame[-1:].assign(id=WRONG_TYPE, salary=70_000)))
    given = {"train": [*sound[:1500], JUNK, *mistyped], "eval": [*sound[1500:], JUNK]}
    for split, own in given.items():
        for index, part in enumerate([own[:300], own[300:]]):
            with shards.shard_writer(shards.shard_path(str(folder / "in" / f"Split-{split}"), index)) as write:
                write(part)

    source, curated = sources(folder)
    inputs = source.outputs["result"], curated.outputs["schema"]
    trainer = PicketTrainer(*inputs, PicketTrainerConfig(label="paid", key="id"))
    auditor = LabelAuditor(*inputs, LabelAuditorConfig(label="paid", key="id"))
    model, labels = trainer.outputs["picket_model"], auditor.outputs["label_scores"]
    steps = {name: TrainingFilter(*inputs, model, config, labels).with_id(name) for name, config in FILTERS.items()}
    steps["Retried"].with_beam_pipeline_args(["--direct_runner_bundle_repeat=1"])
    clean = steps["Drop"].outputs["filtered_examples"]
    stock = [
        tfx.components.StatisticsGen(clean),
        tfx.components.Transform(clean, inputs[1], preprocessing_fn="tests.pipelines.preprocessing_fn"),
        tfx.components.Trainer(
            examples=clean, schema=inputs[1], run_fn=default_model.RUN_FN, custom_config={"label": "paid"}
        ),
    ]
    run_steps(folder, source, curated, trainer, auditor, *steps.values(), *stock)

    def output(step, key):
        return outputs(folder, step, key)[-1]

    def scores(step, split="train"):
        return read_row_scores(files(output(step, "row_scores"), split)).set_index("row")

    return SimpleNamespace(
        folder=folder, given=given, truth=truth, decode=Decoder(schema, "id"), output=output, scores=scores
    )


@pytest.mark.parametrize("step", FILTERS)
@pytest.mark.parametrize("split", ["train", "eval"])
def test_rows_passed_on_plus_rows_removed_equal_the_input(run, step, split):
    folder, scores = run.output(step, "filtered_examples"), run.scores(step, split)
    passed = run.decode(records(folder, split))
    assert sorted([*passed.ids, *scores.index[scores["removed"]]]) == sorted(run.decode(run.given[split]).ids)
    assert not passed.problems and len(scores) == len(run.given[split])
    assert len(records(run.output(step, "flagged_examples"), split)) == scores["flagged"].sum()
    counts = recorded(run.folder, folder)
    assert (counts[f"passed/{split}"], counts[f"removed/{split}"]) == (len(passed.ids), scores["removed"].sum())


def test_kept_records_pass_byte_for_byte_and_only_train_is_filtered(run):
    folder = run.output("Drop", "filtered_examples")
    assert not Counter(records(folder, "train")) - Counter(run.given["train"])
    assert Counter(run.given["eval"]) - Counter(records(folder, "eval")) == {JUNK: 1}
    assert run.scores("Drop")["removed"][[str(row) for row in WRONG_YEARS[:20]]].mean() >= 0.9
    assert run.scores("Drop", "eval")["flagged"][[str(row) for row in WRONG_YEARS[20:]]].mean() >= 0.9
    assert run.scores("Drop")["removed"].sum() < 60


def test_bundles_that_run_twice_give_the_same_rows(run):
    once, twice = (run.output(step, "filtered_examples") for step in ("Drop", "Retried"))
    assert records(once, "train", "eval") == records(twice, "train", "eval")
    assert {path.name for path in twice.iterdir()} == {
        "Split-eval",
        "Split-train",
        "properties.json",
        "table_spec.json",
    }


def test_the_quarantine_parses_and_says_why(run):
    found = [
        tf.train.Example.FromString(r).features.feature
        for r in records(run.output("Drop", "flagged_examples"), "train")
    ]
    by_row = {each["picket_row"].bytes_list.value[0].decode(): each for each in found}
    mistyped = by_row[str(WRONG_TYPE)]
    assert [mistyped[f"picket_{name}"].bytes_list.value[0] for name in ("column", "value")] == [b"salary", b"70000"]
    assert any(each["picket_record"].bytes_list.value == [JUNK] for each in found)
    assert (
        by_row["3"]["years"].int64_list.value == [-4]
        and b"years is -4" in by_row["3"]["picket_reason"].bytes_list.value[0]
    )


def test_a_share_sets_the_cut_off_and_the_cap_spares_the_least_bad(run):
    scores = run.scores("Capped")
    assert scores["flagged"].sum() + run.scores("Capped", "eval")["flagged"].sum() == pytest.approx(403, abs=3)
    assert 65 <= scores["removed"].sum() <= 0.05 * len(scores)
    spared = scores[scores["flagged"] & ~scores["removed"]]
    assert spared["score"].median() < scores["score"][scores["removed"]].min()
    assert any(
        "cap on removal" in each.message for each in read_anomalies(str(run.output("Capped", "row_anomalies")))["train"]
    )
    assert recorded(run.folder, run.output("Capped", "row_scores"))["threshold_high"] < 0


def test_repair_puts_the_expected_value_in_the_blamed_cell(run):
    years = run.decode(records(run.output("Repair", "filtered_examples"), "train")).frame.groupby("id")["years"].first()
    assert (years.reindex(WRONG_YEARS[:20]) == run.truth[:20]).mean() >= 0.8


def test_marked_rows_stay_and_carry_their_flag(run):
    marked = [
        tf.train.Example.FromString(r).features.feature
        for r in records(run.output("Mark", "filtered_examples"), "train")
    ]
    assert len(marked) == 1500
    assert sum(each["picket_flagged"].int64_list.value[0] for each in marked) == run.scores("Mark")["flagged"].sum() - 2


def test_wrong_labels_are_reported_and_removed_only_on_request(run):
    wrong = [str(row) for row in WRONG_LABEL]
    labels = json.loads((run.output("Drop", "training_report") / "summary.json").read_text())["labels"]
    assert len({each["row"] for each in labels["worst"]} & set(wrong)) > 15
    assert run.scores("Drop")["removed"][wrong].sum() < 5 < 15 < run.scores("Repair")["removed"][wrong].sum()


def test_a_wrong_label_removes_its_own_row_and_not_the_others_with_its_key(run):
    keys = [str(key) for key in SHARING_A_KEY.values()]
    audited = read_label_scores(files(run.output("LabelAuditor", "label_scores"), "train"))
    doubted = audited.groupby("row")["flagged"].sum()[keys]
    assert doubted.max() == 1
    assert run.scores("Repair")["removed"].groupby("row").sum()[keys].tolist() == doubted.tolist()


def test_stock_components_take_the_filtered_rows(run):
    passed = len(records(run.output("Drop", "filtered_examples"), "train"))
    statistics = tfdv.load_stats_binary(str(run.output("StatisticsGen", "statistics") / "Split-train/FeatureStats.pb"))
    assert statistics.datasets[0].num_examples == passed
    assert len(records(run.output("Transform", "transformed_examples"), "train")) == passed
    assert (run.output("Trainer", "model") / "Format-Serving/saved_model.pb").exists()
    assert recorded(run.folder, run.output("Drop", "filtered_examples"))["span"] == 7


def test_the_model_follows_the_schema_and_its_run_opens_in_tensorboard(run):
    picket = Picket.load(run.output("PicketTrainer", "picket_model"))
    assert (picket.columns_["years"], picket.columns_["age"]) == ("categorical", "numeric")
    assert picket.left_out_ == {"paid": "it is the label", "id": "it is the key", "old": "the Schema retires it"}
    (events,) = run.output("PicketTrainer", "picket_run").iterdir()
    assert "loss" in {
        value.tag for event in tf.compat.v1.train.summary_iterator(str(events)) for value in event.summary.value
    }


def test_the_report_shows_in_a_notebook(run, monkeypatch):
    shown, report = [], Report()
    monkeypatch.setattr("IPython.display.display", lambda bundle, raw: shown.append(bundle["text/html"]))
    report.uri = str(run.output("Drop", "training_report"))
    visualizations.get_registry().get_visualization(report.type_name).display(report)
    assert shown[0].startswith("<iframe") and "2,003" in shown[0]


@pytest.mark.parametrize(
    ("config", "cause"),
    [({"label": "piad"}, "label 'piad' is not in the Schema"), ({"splits": ["test"]}, "no split 'test'")],
)
def test_an_unknown_name_is_refused_in_one_line(run, config, cause):
    source, curated = sources(run.folder)
    trainer = PicketTrainer(source.outputs["result"], curated.outputs["schema"], PicketTrainerConfig(**config))
    with pytest.raises(InputError, match=cause):
        run_steps(run.folder, source, curated, trainer.with_id("Refused"))


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        (PicketTrainerConfig(kinds={"age": "number"}), "'number'"),
        (PicketTrainerConfig(device="gpus"), "'gpus'"),
        (PicketTrainerConfig(steps=0), "got 0"),
        (TrainingFilterConfig(share=0.1, high=3), "not both"),
        (TrainingFilterConfig(max_removed=2), "got 2"),
        (TrainingFilterConfig(remove_wrong_labels=True), "label_scores"),
    ],
)
def test_bad_settings_are_refused_at_construction(config, cause):
    inputs = Channel(Examples), Channel(Schema)
    with pytest.raises(InputError, match=cause):
        PicketTrainer(*inputs, config) if isinstance(config, PicketTrainerConfig) else TrainingFilter(
            *inputs, Channel(Model), config
        )
