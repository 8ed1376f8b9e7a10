import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import tensorflow as tf
from tensorflow_metadata.proto.v0 import schema_pb2

from picket_tfx.core.errors import InputError
from picket_tfx.formats.records import shards
from picket_tfx.formats.records.carried_spec import Declared, read_spec, write_spec
from picket_tfx.formats.records.examples import Decoder, append_features, encode, number_records, replace_features
from picket_tfx.formats.records.schema import check_features, column_kinds
from picket_tfx.formats.records.table_examples import stored_spec, stored_types, to_chunks
from picket_tfx.formats.tables import read_table
from picket_tfx.proto.picket_pb2 import RowNote
from tests.table.samples import ORDERS_SPEC, orders

TYPES = {"id": "INT", "fare": "FLOAT", "city": "BYTES", "tags": "BYTES", "untyped": "TYPE_UNKNOWN"}
SCHEMA = schema_pb2.Schema(feature=[{"name": name, "type": kind} for name, kind in TYPES.items()])
LONG = 2**60 + 1
COLUMNS = {
    "id": [LONG, None, 7],
    "fare": [0.1, np.nan, 2.0],
    "city": ["Zürich", None, "Austin"],
    "tags": [["a", "b"], None, ["c"]],
}


def test_columns_come_back_as_they_were_encoded():
    rows = pickle.loads(pickle.dumps(Decoder(SCHEMA, "id")))(encode(COLUMNS))
    np.testing.assert_array_equal(rows.frame["fare"], COLUMNS["fare"])
    assert rows.frame["city"].tolist() == COLUMNS["city"]
    assert rows.frame["tags"].tolist() == [["a", "b"], None, "c"]
    assert (rows.ids[0], rows.ids[2], rows.problems) == (str(LONG), "7", {})


def test_no_records_give_an_empty_frame():
    assert Decoder(SCHEMA, "id")([]).frame.shape == (0, 4)
    assert encode({"fare": np.zeros(0), "city": np.zeros(0, object)}) == []


def test_bad_records_get_a_reason_and_leave_their_batch_whole():
    records = encode({"id": range(100), "fare": np.arange(100.0)})
    records[3], records[50] = b"\xff\xff junk", encode({"id": [50], "fare": [12]})[0]
    records[51] = encode({"id": [51], "fare": [None]})[0]
    rows = Decoder(SCHEMA, "id")(records)
    assert list(rows.problems) == [3, 50] and rows.readable.sum() == 98
    assert "not a tf.Example" in rows.problems[3].reason
    assert (rows.problems[50].column, rows.problems[50].value, rows.ids[50]) == ("fare", "12", "50")
    assert rows.frame["fare"].dropna().tolist() == [row for row in range(100) if row not in (3, 50, 51)]


def test_bytes_that_only_a_lenient_parser_takes_are_no_example():
    records = encode({"id": range(3)})
    rows = Decoder(SCHEMA)([bytes(8), records[0] + bytes(2), records[1], b""])
    assert list(rows.problems) == [0, 1] and rows.frame["id"][2] == 1


def test_a_row_is_named_by_key_then_number_then_content():
    plain = encode(COLUMNS)
    assert Decoder(SCHEMA, "id")(number_records(plain, [255, 256, 257], {})).ids.tolist() == [str(LONG), "256", "7"]
    hashed = Decoder(SCHEMA)([*plain, plain[0]]).ids
    assert len(set(hashed)) == 3 and hashed[0] == hashed[3]


def test_notes_reach_our_decoder_and_no_other_reader():
    records = number_records(
        encode(COLUMNS), [0, 1, 2], {0: RowNote(problem="ragged"), 1: RowNote(strays={"fare": "free"})}
    )
    rows = Decoder(SCHEMA)(records)
    assert (rows.problems[0].reason, rows.frame["fare"][1], rows.numbers.tolist()) == ("ragged", "free", [0, 1, 2])
    assert set(tf.train.Example.FromString(records[1]).features.feature) == set(COLUMNS)
    parsed = tf.io.parse_example(records, {"fare": tf.io.RaggedFeature(tf.float32)})
    assert parsed["fare"].row_lengths().numpy().tolist() == [1, 0, 1]


def test_features_are_appended_without_touching_the_record_or_replaced_in_it():
    records = number_records(encode(COLUMNS), [5, 6, 7], {})
    longer = append_features(records, {"flagged": pd.Series([True, False, True])})
    assert all(new.startswith(old) for new, old in zip(longer, records, strict=True))
    assert tf.train.Example.FromString(longer[0]).features.feature["flagged"].int64_list.value == [1]
    rows = Decoder(SCHEMA)([replace_features(records[2], encode({"city": ["Boston"]})[0])])
    assert (rows.frame["city"][0], rows.frame["fare"][0], rows.numbers[0]) == ("Boston", 2.0, 7)


def test_a_shard_appears_only_when_whole_and_a_second_attempt_replaces_it(tmp_path):
    path = shards.shard_path(str(tmp_path / "Split-train"), 0)
    with pytest.raises(TimeoutError), shards.shard_writer(path) as write:
        write([b"a"])
        raise TimeoutError
    assert not list((tmp_path / "Split-train").iterdir())
    for _ in range(2):
        with shards.shard_writer(path) as write:
            write([b"a", b"", b"b\0"])
    shards.clear_staging(str(tmp_path))
    assert shards.read_records([path]) == [b"a", b"", b"b\0"]
    assert [entry.name for entry in tmp_path.iterdir()] == ["Split-train"]


def test_domains_state_kinds_and_an_unknown_name_is_refused():
    schema = schema_pb2.Schema(
        feature=[
            {"name": "zip", "type": "INT", "int_domain": {"is_categorical": True}},
            {"name": "note", "type": "BYTES", "natural_language_domain": {}},
            {"name": "age", "type": "INT"},
        ]
    )
    assert column_kinds(schema) == {"zip": "categorical", "note": "text"}
    with pytest.raises(InputError, match=r"label 'paid'.*zip, note, age"):
        check_features(schema, "label", "", "paid")


def through_examples(path):
    """The table's rows as the Decoder gives them, in their first order, and the Schema of their types."""
    table = read_table(path)
    types = stored_types(table)
    names = {pa.int64(): "INT", pa.float32(): "FLOAT", pa.large_binary(): "BYTES"}
    schema = schema_pb2.Schema(feature=[{"name": name, "type": names[kind]} for name, kind in types.items()])
    batch = Decoder(schema)(np.concatenate([chunk.records for chunk in to_chunks(table, types)]))
    return batch.frame.set_axis(batch.numbers).sort_index(), schema, stored_spec(table, types)


def test_examples_have_the_spec_of_their_file_whether_or_not_they_carry_it(tmp_path):
    orders().to_csv(tmp_path / "orders.csv", index=False)
    rows, schema, spec = through_examples(tmp_path / "orders.csv")
    write_spec(spec, str(tmp_path))
    assert Declared(read_spec(str(tmp_path)), schema).spec(rows[:3]) == ORDERS_SPEC
    assert Declared(None, schema).spec(rows) == ORDERS_SPEC
    assert rows["until"][0] == "9999-12-31 00:00:00"


@pytest.mark.parametrize("kind", [pa.int64(), pa.uint64()])
def test_large_integers_beside_a_gap_pass_through_examples(tmp_path, kind):
    largest = int(np.iinfo(kind.to_pandas_dtype()).max)
    numbers = [None, *range(largest, largest - 20, -1)]
    pq.write_table(pa.table({"n": pa.array(numbers, kind)}), tmp_path / "table.parquet")
    rows, _, spec = through_examples(tmp_path / "table.parquet")
    assert [cell and int(cell) for cell in rows["n"]] == numbers
    assert spec == read_table(tmp_path / "table.parquet").spec


def test_a_stray_is_the_same_stray_in_examples(tmp_path):
    (tmp_path / "table.csv").write_text("shop;kilos\na;1.5\na;heavy\n" + "".join(f"a;{n},5\n" for n in range(30)))
    rows, _, _ = through_examples(tmp_path / "table.csv")
    assert rows["kilos"][:3].tolist() == ["1.5", "heavy", 0.5]


def test_partition_folders_are_features_of_tfrecords(tmp_path):
    for year in (2023, 2024):
        (tmp_path / f"year={year}").mkdir()
        with tf.io.TFRecordWriter(str(tmp_path / f"year={year}/part.tfrecord")) as writer:
            writer.write(encode({"fare": [1.5]})[0])
    expected = {"fare": [1.5, 1.5], "year": [2023, 2024]}
    assert read_table(tmp_path).frame.to_dict("list") == expected
    assert through_examples(tmp_path)[0].to_dict("list") == expected
