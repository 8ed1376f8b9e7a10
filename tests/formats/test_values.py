"""A table's values and spec are the same in every format, and in the rows written back."""

import datetime
import io
import json
import tracemalloc
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from picket_tfx.core.errors import InputError
from picket_tfx.formats.readers.source import CHUNK_ROWS
from picket_tfx.formats.tables import read_table
from picket_tfx.table.spec import TableSpec
from tests.table.samples import ORDERS_SPEC, orders

SAVE = {
    ".csv": lambda frame, path: frame.to_csv(path, index=False),
    ".parquet": lambda frame, path: frame.to_parquet(path, index=False),
    ".jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    ".xlsx": lambda frame, path: frame.to_excel(path, index=False),
}


def saved(frame, folder, suffix):
    folder.mkdir(parents=True, exist_ok=True)
    SAVE[suffix](frame, path := folder / f"table{suffix}")
    return path


@pytest.mark.parametrize("suffix", SAVE)
def test_a_file_and_its_frame_have_one_spec(tmp_path, suffix):
    table = read_table(saved(orders().sample(frac=1, random_state=0), tmp_path, suffix))
    assert table.spec == ORDERS_SPEC
    assert TableSpec.infer(table.frame) == ORDERS_SPEC


def test_the_frame_that_pandas_reads_has_that_spec_too():
    assert TableSpec.infer(pd.read_csv(io.StringIO(orders().to_csv(index=False)))) == ORDERS_SPEC


@pytest.mark.parametrize("suffix", SAVE)
def test_versions_telephones_and_open_ends_keep_their_values(tmp_path, suffix):
    rows = pd.DataFrame(
        {
            "version": ["3.1", "3.10", "3.9"] * 10,
            "phone": [f"+49170000{at:02}" for at in range(30)],
            "until": ["infinity", "31.12.9999", "25.03.2024"] * 10,
        }
    )
    frame = read_table(saved(rows, tmp_path, suffix)).frame
    assert frame[["version", "phone"]].to_dict() == rows[["version", "phone"]].to_dict()
    assert [str(time.date()) for time in frame["until"][:3]] == ["9999-12-31", "9999-12-31", "2024-03-25"]


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".jsonl"])
def test_large_integers_beside_a_gap_keep_their_values(tmp_path, suffix):
    numbers = [None, 2**53 + 1, -(2**60) - 1, *range(20)]
    frame = read_table(saved(pd.DataFrame({"n": pd.array(numbers, "Int64"), "x": "a"}), tmp_path, suffix)).frame
    assert pd.isna(frame["n"][0]) and frame["n"].tolist()[1:] == numbers[1:]


@pytest.mark.parametrize("first", [1, 2**53 + 1])
def test_json_numbers_may_change_type_between_chunks(tmp_path, first):
    numbers = [first, *range(CHUNK_ROWS), 0.5]
    (path := tmp_path / "table.jsonl").write_text("".join(json.dumps({"n": each}) + "\n" for each in numbers))
    assert read_table(path).frame["n"].tolist() == numbers


def test_a_sheets_number_is_not_read_by_the_commas_of_its_text(tmp_path):
    rows = pd.DataFrame({"kilos": [1.101, "2,5", "3,75", "1.000,5"], "shop": "a"})
    assert read_table(saved(rows, tmp_path, ".xlsx")).frame["kilos"].tolist() == [1.101, 2.5, 3.75, 1000.5]


def test_sparks_year_9999_and_long_decimal_ids_are_read_and_written(tmp_path):
    rows = pa.table({"until": [datetime.datetime(9999, 12, 31)], "id": [Decimal(10**18 + 1)]})
    pq.write_table(rows, tmp_path / "in.parquet", use_deprecated_int96_timestamps=True)
    table = read_table(tmp_path / "in.parquet")
    assert table.frame.loc[0].tolist() == [datetime.datetime(9999, 12, 31), 10**18 + 1]
    table.write([0], tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet").to_pylist() == rows.to_pylist()


def test_a_hidden_sheet_is_not_chosen(tmp_path):
    book = openpyxl.Workbook()
    book.create_sheet("lookup").sheet_state = "hidden"
    for sheet, rows in zip(book, (3, 50), strict=True):
        for cells in [[sheet.title, "n"], *[["a", 1]] * rows]:
            sheet.append(cells)
    book.save(tmp_path / "table.xlsx")
    assert read_table(tmp_path / "table.xlsx").names == ["Sheet", "n"]


def test_a_delta_table_and_its_partitions_are_refused(tmp_path):
    saved(orders(20), tmp_path / "year=2024", ".parquet")
    (tmp_path / "_delta_log").mkdir()
    for path in (tmp_path, tmp_path / "year=2024"):
        with pytest.raises(InputError, match=r"Delta Lake table.*deleted rows"):
            read_table(path)


@pytest.mark.parametrize("scheme", ["s3", "hdfs"])
def test_a_scheme_without_a_file_system_is_refused(scheme):
    with pytest.raises(InputError, match=f"no file system for {scheme}://"):
        read_table(f"{scheme}:///table.csv")


@pytest.mark.parametrize("suffix", SAVE)
def test_partition_folders_are_columns_in_the_frame_and_the_rows_written_back(tmp_path, suffix):
    for folder in ("year=2023/city=S%C3%A3o%2C SP", "year=2024/city=__HIVE_DEFAULT_PARTITION__"):
        saved(pd.DataFrame({"n": [5, 9], "word": ["a", "b"]}), tmp_path / "in" / folder, suffix)
    table = read_table(tmp_path / "in")
    expected = {"n": [5, 9, 5, 9], "word": list("abab"), "year": [2023, 2023, 2024, 2024]}
    expected["city"] = ["São, SP", "São, SP", "", ""]
    assert table.frame.fillna("").to_dict("list") == expected
    table.write(range(4), out := tmp_path / f"out{suffix}")
    assert read_table(out).frame.fillna("").to_dict("list") == expected


@pytest.mark.parametrize("suffix", [".csv", ".jsonl"])
def test_a_table_holds_no_python_object_for_each_cell(tmp_path, suffix):
    rows = pd.DataFrame({f"c{at}": np.arange(30_000) % 90 + 0.5 for at in range(5)})
    path = saved(rows, tmp_path, suffix)
    read_table(path)
    tracemalloc.start()
    table = read_table(path)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(table) == len(rows) and held < 8 * rows.size


def test_long_codes_have_one_spec_as_text_and_as_integers(tmp_path):
    rows = pd.DataFrame({"card": np.random.default_rng(0).integers(10**17, 10**18, 100), "shop": "a"})
    table = read_table(saved(rows, tmp_path, ".csv"))
    assert table.spec == TableSpec.infer(rows) == TableSpec.infer(table.frame)
    assert table.spec.left_out == {"card": "it is an identifier"}


def test_two_objects_on_one_line_are_a_problem(tmp_path):
    (path := tmp_path / "table.jsonl").write_text(' {"n": 1} \n{"n": 2}\n{"n": 3}{"n": 4}\n')
    assert read_table(path).problems == {2: "line 3 is not a JSON object"}
