import datetime
import decimal
import gzip
import json
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from picket_tfx.core import limits
from picket_tfx.core.errors import InputError
from picket_tfx.formats.tables import read_table

FRAME = pd.DataFrame(
    {
        "zip": ["00501", "10001", "94105"] * 4,
        "city": ["Málaga", "São Paulo, SP", "Zürich"] * 4,
        "age": range(30, 42),
        "price": [1234567.89, 0.5, -3.25] * 4,
    }
)
CLEAN = FRAME.to_csv(index=False)
HEADER, *LINES = CLEAN.splitlines(keepends=True)


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / name)

    return read


def written(table, rows, folder):
    path = folder / f"out{table.suffix}"
    table.write(rows, path)
    return path


SAVED = {
    "clean.csv": CLEAN,
    "bom.csv": CLEAN.encode("utf-8-sig"),
    "crlf.csv": CLEAN.replace("\n", "\r\n"),
    "cr.csv": CLEAN.replace("\n", "\r"),
    "windows.csv": CLEAN.encode("cp1252"),
    "unicode.txt": FRAME.to_csv(index=False, sep="\t").encode("utf-16"),
    "semicolons.csv": FRAME.to_csv(index=False, sep=";", decimal=","),
    "declared.csv": "sep=;\n" + FRAME.to_csv(index=False, sep=";"),
    "quoted.csv": FRAME.to_csv(index=False, quoting=1),
    "title.csv": "Prices, by city\nExported today\n\n" + CLEAN,
    "title over semicolons.csv": "Prices, by city\n" + FRAME.to_csv(index=False, sep=";", decimal=","),
    "padded title.csv": "Prices,,,\n,,,\n" + CLEAN,
    "blank rows.csv": CLEAN.replace("\n", "\n\n,,,\n"),
    "spaces.csv": FRAME.to_csv(index=False, quoting=2, sep="|").replace("|", ", "),
    "trailing commas.csv": HEADER + "".join(LINES).replace("\n", ",\n"),
    "no last newline.csv": CLEAN.rstrip(),
    "it's [a] *.tsv.gz": gzip.compress(FRAME.to_csv(index=False, sep="\t").encode()),
    "lines.jsonl": FRAME.to_json(orient="records", lines=True),
    "columns.parquet": FRAME.to_parquet(),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(read, tmp_path, name):
    table = read(SAVED[name], name)
    pd.testing.assert_frame_equal(table.frame, FRAME)
    assert not table.problems
    again = read_table(written(table, FRAME.age > 33, tmp_path))
    pd.testing.assert_frame_equal(again.frame, FRAME[4:].reset_index(drop=True))


@pytest.mark.parametrize("name", ["clean.csv", "bom.csv", "crlf.csv", "windows.csv", "semicolons.csv", "lines.jsonl"])
def test_rows_come_back_byte_for_byte(read, tmp_path, name):
    table = read(SAVED[name], name)
    assert written(table, range(12), tmp_path).read_bytes() == (tmp_path / name).read_bytes()
    assert table.text("zip", [0]).tolist() == ["00501"]


def test_ragged_lines_are_problems_with_their_line_numbers(read, tmp_path):
    odd = ['10001,"two\nlines",50,1\n', "\n", "1,2\n", "1,2,x,4,5\n"]
    table = read("".join([HEADER, *odd, *LINES]))
    assert table.problems == {
        1: "line 5 has 2 cells where the header has 4",
        2: "line 6 has 5 cells where the header has 4",
    }
    assert len(table) == 15
    assert table.frame.city[0] == "two\nlines"
    assert table.frame.age.dtype == float
    assert written(table, [0, 1], tmp_path).read_text() == HEADER + odd[0] + odd[2]


def test_a_ragged_first_row_does_not_turn_decimal_commas_into_delimiters(read):
    table = read("a;b\n7\n" + "1,5;2,5\n" * 20)
    assert table.problems == {0: "line 2 has 1 cell where the header has 2"}
    assert table.frame.loc[1].to_dict() == {"a": 1.5, "b": 2.5}


def test_an_unclosed_quote_swallows_no_rows(read):
    table = read("".join([HEADER, '10001,"Oslo,50,1\n', *LINES, '10001,Oslo,50,"1']))
    assert len(table) == 14
    assert table.problems == {
        0: "line 2 has a quote that is never closed",
        13: "line 15 has a quote that is never closed",
    }


def column(read, cells):
    return read("name\tvalue\n" + "".join(f"n\t{cell}\n" for cell in cells), "table.tsv").frame["value"]


def test_markers_are_missing_among_numbers_and_a_stray_word_is_kept(read):
    cells = column(read, ["NA", "?", "", "twelve", *range(20)])
    assert cells[:3].isna().all()
    assert cells[3:6].tolist() == ["twelve", 0.0, 1.0]


@pytest.mark.parametrize(
    "cells",
    [
        ["NA", "US", "FR"],
        ["0", "1", "2", "3+"] * 5,
        ["00501", *map(str, range(10001, 10050))],
        ["12345678901234567891", "12345678901234567892"],
        ["01/02/2024", "03/04/2024"],
    ],
)
def test_codes_levels_and_ambiguous_dates_stay_text(read, cells):
    assert column(read, cells).tolist() == cells


@pytest.mark.parametrize(
    "cells",
    [["1,234.5", "-7"], ["1.234,5", "-7"], ["1234.5", "7-"], ["$1,234.50", "($7.00)"], ["1\u00a0234,5 €", "\u22127 €"]],
)
def test_numbers_in_usual_spellings(read, cells):
    assert column(read, cells).tolist() == [1234.5, -7]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("2024-03-25", "2024-03-25"),
        ("25/03/2024", "2024-03-25"),
        ("3/25/24 1:05 PM", "2024-03-25 13:05"),
        ("01.03.2024", "2024-03-01"),
        ("March 25, 2024", "2024-03-25"),
        ("25-Mar-2024", "2024-03-25"),
        ("2024-03-25T10:00:00.5+02:00", "2024-03-25 08:00:00.5"),
    ],
)
def test_dates_in_usual_spellings(read, cell, expected):
    cells = column(read, [cell, cell, "NA"])
    assert cells[0] == pd.Timestamp(expected)
    assert cells[2] is pd.NaT


def test_a_file_without_a_header_loses_no_row(read):
    table = read("".join(LINES))
    assert table.frame.shape == (12, 4)
    assert list(read("0,1,2\n5,3,1\n4,4,2\n").frame) == ["0", "1", "2"]


def test_workbooks_keep_their_values_and_gain_no_formula(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["A title"])
    book.active.append([*FRAME, "day"])
    for row in FRAME.itertuples(index=False):
        book.active.append([*row, datetime.datetime(2024, 3, 1)])
    book.active["B3"].value, book.active["B3"].data_type = "=1+1", "s"
    book.save(tmp_path / "table.xlsx")
    table = read_table(tmp_path / "table.xlsx")
    pd.testing.assert_frame_equal(table.frame[list(FRAME)][1:], FRAME[1:])
    cells = openpyxl.load_workbook(written(table, [0], tmp_path)).active[2]
    assert [cell.value for cell in cells] == ["00501", "=1+1", 30, 1234567.89, datetime.datetime(2024, 3, 1)]
    assert cells[1].data_type == "s"


def test_json_lines_may_nest_mix_types_and_break(read):
    lines = [json.dumps({"n": n, "at": {"x": n}, "tags": ["a"]}) for n in range(20)]
    table = read("\n".join([*lines, "{broken", '{"n": "many", "tags": "b"}']), "table.jsonl")
    assert table.problems == {20: "line 21 is not a JSON object"}
    assert table.frame.loc[3].to_dict() == {"n": 3, "at.x": 3, "tags": ["a"]}
    assert table.frame.loc[21, ["n", "tags"]].tolist() == ["many", ["b"]]


def test_parquet_keeps_its_schema_and_its_partitions(tmp_path):
    rows = pa.table(
        {
            "small": pa.array([0.1, None], pa.float32()),
            "money": [decimal.Decimal("1.25"), None],
            "until": [datetime.date(9999, 12, 31), None],
            "kind": pa.array(["a", "b"]).dictionary_encode(),
            "at": [{"x": 1}, {"x": 2}],
        }
    )
    for year in (2023, 2024):
        (tmp_path / f"in/year={year}").mkdir(parents=True)
        pq.write_table(rows, tmp_path / f"in/year={year}/part-0.snappy.parquet")
    table = read_table(tmp_path / "in")
    assert table.frame.loc[2].tolist() == [0.1, 1.25, pd.Timestamp("9999-12-31"), "a", 1, 2024]
    assert table.frame.until[1] is pd.NaT
    assert pq.read_table(written(table, [0, 1], tmp_path)).drop(["year"]).to_pylist() == rows.to_pylist()


@pytest.mark.parametrize("name", ["table.tfrecord", "data_tfrecord-00000-of-00001.gz"])
def test_bad_tfrecords_are_problems_of_their_own_rows(tmp_path, name):
    import tensorflow as tf

    def record(age):
        example = tf.train.Example()
        features = example.features.feature
        features["city"].bytes_list.value.append("Zürich".encode())
        features["trip"].float_list.value.extend([1, 2])
        (features["age"].int64_list if isinstance(age, int) else features["age"].float_list).value.append(age)
        return example.SerializeToString()

    records, compression = [*map(record, range(5)), b"\xff\xff", record(1.5)], "GZIP" * name.endswith(".gz")
    with tf.io.TFRecordWriter(str(tmp_path / name), compression) as writer:
        for each in records:
            writer.write(each)
    table = read_table(tmp_path / name)
    assert table.frame.loc[4].to_dict() == {"age": 4, "city": "Zürich", "trip": [1, 2]}
    assert list(table.problems) == [5, 6]
    assert "age is stored as a float, where other records have an integer" in table.problems[6]
    back = tf.data.TFRecordDataset(str(written(table, [0, 5], tmp_path)), compression)
    assert list(back.as_numpy_iterator()) == [records[0], records[5]]


def test_remote_files_and_folders_are_read():
    import tensorflow as tf

    tf.io.gfile.makedirs("ram://tables")
    with tf.io.gfile.GFile("ram://tables/a.csv", "w") as file:
        file.write(CLEAN)
    for path in ("ram://tables/a.csv", "ram://tables"):
        pd.testing.assert_frame_equal(read_table(path).frame, FRAME)


def test_local_files_do_not_load_tensorflow(tmp_path):
    (tmp_path / "a.csv").write_text(CLEAN)
    code = "import sys, picket_tfx.formats.tables as t; t.read_table('a.csv'); assert 'tensorflow' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


def test_a_folder_skips_hidden_files_and_names_the_one_that_does_not_fit(tmp_path):
    for name, text in {"a.csv": CLEAN, "b.csv": CLEAN + "1,2\n", "_SUCCESS": "ok", ".a.csv.crc": "x"}.items():
        (tmp_path / name).write_text(text)
    assert read_table(tmp_path).problems == {24: "line 14 of b.csv has 2 cells where the header has 4"}
    (tmp_path / "c.csv").write_text(CLEAN.replace("age", "years"))
    with pytest.raises(InputError, match=r"c\.csv does not have the columns of a\.csv.*'age', 'years'"):
        read_table(tmp_path)
    (tmp_path / "README.md").write_text("Notes")
    with pytest.raises(InputError, match=r"README\.md is not CSV"):
        read_table(tmp_path)


REFUSED = {
    "empty.csv": ("", "is empty"),
    "header.csv": (HEADER, "has no rows"),
    "twice.csv": ("a,b,a\n1,2,3\n", "duplicate column names: 'a'"),
    "wide.csv": (",".join(f"c{n}" for n in range(limits.MAX_COLUMNS + 1)) + "\n", "5,001 columns; the limit is"),
    "long.csv": (f"a,b\n1,{'x' * (limits.MAX_CELL_LENGTH + 1)}\n", "'b' has a cell of 1,000,001 characters"),
    "list.jsonl": (json.dumps({"a": [0] * (limits.MAX_LIST_LENGTH + 1)}), "'a' has a list of 100,001 values"),
    "array.json": (FRAME.to_json(orient="records"), "not JSON Lines"),
    "image.png": (np.random.default_rng(0).bytes(5001), "not text"),
    "cut.csv.gz": (gzip.compress(CLEAN.encode())[:40], "cannot read"),
    "text.parquet": (CLEAN, "not a readable Parquet file"),
    "text.xlsx": (CLEAN, "not a readable workbook"),
    "text.tfrecord": (CLEAN, "not a TFRecord file"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_bad_input_is_refused_with_its_cause(read, name):
    content, message = REFUSED[name]
    with pytest.raises(InputError, match=message):
        read(content, name)
