from xml.etree import ElementTree

import pytest

from picket_tfx import Lineage
from picket_tfx.cli import main
from tests.pipelines import outputs, records

pytestmark = pytest.mark.slow


def test_a_pushed_model_leads_back_to_its_rows_and_thresholds(local):
    (model,) = Lineage(local.root).models().itertuples()
    filtered = outputs(local.root, "TrainingFilter", "filtered_examples")[-1]
    assert model.rows - model.removed == len(records(filtered, "train", "eval")) < 900
    assert model.picket_model == str(outputs(local.root, "PicketTrainer", "picket_model")[-1])
    assert model.schema == str(outputs(local.root, "SchemaGen", "schema")[-1])
    assert (model.span, model.threshold_high, model.false_alarm_rate) == (1, 0, 0.01)
    assert model.guarded_model in set(Lineage(local.root).artifacts()["uri"])


def test_a_row_s_story_names_the_models_trained_with_it_and_without(local):
    lineage = Lineage(local.root)
    pushed = lineage.models()["pushed_to"].tolist()

    def first_in_train(numbers):
        stories = (lineage.row(f"r{number}").iloc[0] for number in numbers)
        return next(story for story in stories if story["split"] == "train")

    wrong, sound = first_in_train(range(0, 900, 30)), first_in_train(range(1, 30))
    assert wrong["removed"] and wrong["column"] in ("city", "state")
    assert (wrong["trained_with"], wrong["trained_without"]) == ([], pushed)
    assert (sound["trained_with"], sound["trained_without"]) == (pushed, [])
    assert lineage.row("r7")["component"].tolist() == ["TrainingFilter", "InferenceValidator"]


def test_the_command_prints_and_draws_from_a_connection_config(local, tmp_path, capsys):
    (config := tmp_path / "store.pbtxt").write_text(f'sqlite {{ filename_uri: "{local.root}/metadata.sqlite" }}')
    assert main(["lineage", str(config), "--graph", str(tmp_path / "graph.svg")]) == 0
    assert "900 rows" in capsys.readouterr().out
    assert {"TableExampleGen", "PicketTrainer", "Pusher"} <= set(
        ElementTree.parse(tmp_path / "graph.svg").getroot().itertext()
    )
    assert main(["lineage", str(local.root), "--row", "r30"]) == 0
    assert "reason:" in capsys.readouterr().out


def test_an_unknown_row_or_folder_is_named(local, tmp_path, capsys):
    assert main(["lineage", str(local.root), "--row", "nobody"]) == main(["lineage", str(tmp_path)]) == 2
    said = capsys.readouterr().err
    assert "'nobody'" in said and "holds no metadata.sqlite" in said and not list(tmp_path.iterdir())
