import os

import pandas as pd
import pytest
import tensorflow as tf
from tensorflow_metadata.proto.v0 import schema_pb2
from tfx import v1 as tfx

from picket_tfx.components import TableExampleGen, TableExampleGenConfig
from picket_tfx.core.errors import InputError
from picket_tfx.formats.records.examples import Decoder, encode
from picket_tfx.formats.records.shards import read_records
from tests.pipelines import outputs, recorded, records, run_steps
from tests.tables import people


def decode(found, key="", **types):
    schema = schema_pb2.Schema(feature=[{"name": name, "type": kind} for name, kind in types.items()])
    rows = Decoder(schema, key)(found)
    return rows, rows.frame.set_axis(rows.numbers).sort_index()


def made(root):
    return outputs(root, "TableExampleGen", "examples")


def test_a_messy_table_keeps_its_values_and_its_ragged_line_is_set_apart(tmp_path):
    lines = [
        f"{n:05};{'NA' if n == 3 else 20 + n};{'free' if n == 4 else f'{n},5'};2024-01-{n % 28 + 1:02};"
        for n in range(60)
    ]
    (tmp_path / "rides [1].csv").write_text("\ufeffid;age;fare;day;none\n" + "\n".join(lines) + "\n1;2;3;4;5;6;7\n")
    gen = TableExampleGen(str(tmp_path / "rides [1].csv"), config=TableExampleGenConfig(key="id"))
    run_steps(tmp_path, gen, tfx.components.StatisticsGen(gen.outputs["examples"]))
    (folder,) = made(tmp_path)
    rows, frame = decode(records(folder, "train", "eval"), "id", id="BYTES", age="INT", fare="FLOAT", day="BYTES")
    assert not rows.problems and frame.index.tolist() == list(range(60)) != rows.numbers.tolist()
    assert frame.loc[2].tolist() == ["00002", 22, 2.5, "2024-01-03 00:00:00"]
    assert pd.isna(frame["age"][3]) and frame["fare"][4] == "free"
    ragged, _ = decode(read_records(map(str, (folder / "unreadable").iterdir())), id="BYTES")
    assert "line 62" in ragged.problems[0].reason and ragged.numbers.tolist() == [60]
    counts = recorded(tmp_path, folder)
    assert (counts["rows"], counts["unreadable"]) == (61, 1) and 30 <= counts["rows/train"] <= 50


def test_a_path_given_at_runtime_is_read_again_only_when_its_content_changes(tmp_path):
    path = tmp_path / "table.csv"
    for text in ("a,b\n1,2\n", "a,b\n1,2\n", "a,b\n1,3\n"):
        path.write_text(text)
        os.utime(path, (1e9, 1e9))
        run_steps(tmp_path, TableExampleGen(tfx.dsl.experimental.RuntimeParameter("table", str, str(path))))
    assert [decode(records(each, "train", "eval"), b="INT")[1]["b"][0] for each in made(tmp_path)] == [2, 3]


def test_the_latest_span_is_read_from_a_file_system_that_is_not_local(tmp_path):
    for name, rows in {"span-1/a.csv": 5, "span-2/a.csv": 20, "span-2/b.csv": 30}.items():
        with tf.io.gfile.GFile(f"ram://spans/{name}", "w") as file:
            file.write(people(rows).to_csv(index=False))
    pattern = tfx.proto.Input(splits=[{"name": "all", "pattern": "span-{SPAN}/*.csv"}])
    run_steps(tmp_path, TableExampleGen("ram://spans", pattern))
    properties = recorded(tmp_path, made(tmp_path)[0])
    assert (properties["span"], properties["rows"]) == (2, 50)


def test_a_pattern_that_matches_one_partition_keeps_its_column(tmp_path):
    for year in (2023, 2024):
        (tmp_path / f"in/year={year}").mkdir(parents=True)
        people(20).to_csv(tmp_path / f"in/year={year}/a.csv", index=False)
    pattern = tfx.proto.Input(splits=[{"name": "all", "pattern": "year=*4/*.csv"}])
    run_steps(tmp_path, TableExampleGen(str(tmp_path / "in"), pattern))
    _, frame = decode(records(made(tmp_path)[0], "train", "eval"), year="INT")
    assert frame["year"].tolist() == [2024] * 20


def test_a_schema_sets_the_types_and_tfrecords_pass_through(tmp_path):
    (tmp_path / "schema.pbtxt").write_text('feature {name: "fare" type: FLOAT} feature {name: "zip" type: BYTES}')
    (tmp_path / "serving.jsonl").write_text('{"fare": 3, "zip": 60601, "tags": ["a", "b"]}\n')
    given = encode({"blob": [b"\xff\x00", b"007"]})
    with tf.io.TFRecordWriter(str(tmp_path / "rows.tfrecord")) as writer:
        for record in given:
            writer.write(record)
    schema = tfx.components.ImportSchemaGen(str(tmp_path / "schema.pbtxt"))
    typed = TableExampleGen(str(tmp_path / "serving.jsonl"), schema=schema.outputs["schema"])
    run_steps(tmp_path, schema, typed, TableExampleGen(str(tmp_path / "rows.tfrecord")).with_id("Raw"))
    _, frame = decode(records(made(tmp_path)[0], "train", "eval"), fare="FLOAT", zip="BYTES", tags="BYTES")
    assert frame.loc[0].tolist() == [3.0, "60601", ["a", "b"]]
    passed = records(outputs(tmp_path, "Raw", "examples")[0], "train", "eval")
    assert sorted(record[10:] for record in passed) == sorted(given)


@pytest.mark.parametrize(("name", "key", "cause"), [("gone.csv", "", "no such file"), ("a.csv", "id", "no key 'id'")])
def test_bad_input_names_its_cause(tmp_path, name, key, cause):
    people(20).to_csv(tmp_path / "a.csv", index=False)
    with pytest.raises(InputError, match=cause):
        run_steps(tmp_path, TableExampleGen(str(tmp_path / name), config=TableExampleGenConfig(key=key)))
