"""CSV and TSV files. DuckDB sniffs the dialect; rows are written back as the very lines that were read."""

import csv
import io
import re
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa

from picket_tfx.core.errors import InputError
from picket_tfx.formats.readers import grid
from picket_tfx.formats.readers.source import Source, check_same_names, place, read_text

_SNIFFED_LINES = 500
_TITLE_LINES = 12
_CHUNK = 500


def read(paths: Sequence[Path]) -> Source:
    """Read files that share their columns and delimiter."""
    tables: list[pa.Table] = []
    rows: list[str] = []
    problems: dict[int, str] = {}
    encodings = set()
    for path in paths:
        text = read_text(path)
        encodings.add("utf_8_sig" if text.bom and text.encoding == "utf_8" else text.encoding)
        lines = io.StringIO(str(text), newline="").readlines()
        del text
        if lines and not lines[-1].endswith(("\n", "\r")):
            lines[-1] += lines[0][len(lines[0].rstrip("\r\n")) :] or "\n"
        dialect = _sniff(lines, path)
        records, bounds, unclosed = _parse(lines, dialect)
        found = grid.find_table(records, path)
        if not tables:
            delimiter = dialect["delimiter"]
            header = "" if found.header is None else "".join(lines[bounds[found.header] : bounds[found.header + 1]])
        else:
            check_same_names(found.cells.column_names, path, tables[0].column_names, paths[0])
            if dialect["delimiter"] != delimiter and len(found.rows):
                raise InputError(f"{path.name} is split by {dialect['delimiter']!r}, {paths[0].name} by {delimiter!r}")
        starts, ends = bounds[found.rows], bounds[found.rows + 1]
        quotes = dict.fromkeys(np.flatnonzero(np.isin(starts, unclosed)).tolist(), "has a quote that is never closed")
        for row, problem in (found.ragged | quotes).items():
            problems[len(rows) + row] = f"{place(starts[row] + 1, path, paths)} {problem}"
        rows += ["".join(lines[start:end]) for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]
        tables.append(found.cells)
    encoding = encodings.pop() if len(encodings) == 1 else "utf_8"
    originals = np.array(rows, dtype=object)

    def write(numbers: np.ndarray, target: Path) -> None:
        with pa.output_stream(str(target)) as stream:
            stream.write((header + "".join(originals[numbers])).encode(encoding))

    return Source(pa.concat_tables(tables), problems, write, decimal_comma=delimiter == ";")


def _sniff(lines: list[str], path: Path) -> dict[str, Any]:
    """The file's dialect, as arguments of `csv.reader`."""
    sample = [line.rstrip("\r\n") + "\n" for line in lines[:_SNIFFED_LINES] if line.strip()]
    if not sample:
        raise InputError(f"{path.name} is empty")
    if "\0" in sample[0]:
        raise InputError(f"{path.name} is not a text table")
    if declared := re.fullmatch(r"sep=(.)\n", sample[0]):  # Excel's way to name the delimiter
        lines[0] = "\n"
        return {"delimiter": declared[1], "skipinitialspace": True}
    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False, "threads": 1}
    dialects = []
    with duckdb.connect(config=offline) as database:  # type: ignore[arg-type]
        # The sniffer trusts its first line, so a title misleads it: start lower until the lines agree.
        for start in range(min(len(sample), _TITLE_LINES)):
            dialects.append(_sniff_lines(database, sample[start:], path))
            if _starts_with_header([cells for cells, _, _ in _records(sample[start:], dialects[-1])]):
                return dialects[-1]
    return dialects[0]


def _starts_with_header(records: list[list[str]]) -> bool:
    """Whether the first record is names, as many as the next record and most others have cells."""
    widths = list(map(len, records))
    fits = 1 < widths[0] == min(widths[:2]) and 0 <= np.median(widths) - widths[0] <= 1
    return bool(fits) and not any(cell[:1].isdigit() for cell in records[0])


def _sniff_lines(database: duckdb.DuckDBPyConnection, lines: list[str], path: Path) -> dict[str, Any]:
    query = """SELECT Delimiter, Quote, Escape FROM sniff_csv(
        ?, all_varchar = true, ignore_errors = true, comment = '', max_line_size = 100000000)"""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "sample.csv")
        copy.write_text("".join(lines), encoding="utf-8")
        try:
            [(delimiter, quote, escape)] = database.execute(query, [str(copy)]).fetchall()
        except duckdb.Error as error:
            raise InputError(f"{path.name} is not a table: its delimiter cannot be told") from error
    return {
        "delimiter": delimiter,
        "quotechar": "'" if quote == "'" else '"',
        "escapechar": "\\" if escape == "\\" else None,
        "skipinitialspace": True,
    }


def _parse(lines: list[str], dialect: dict[str, Any]) -> tuple[pa.Array, np.ndarray, list[int]]:
    """The records, the line at which each starts (and the last ends), and the lines with an unclosed quote."""
    bounds, unclosed, chunks, chunk = [0], [], [], []
    for cells, end, closed in _records(lines, dialect):
        if not closed:
            unclosed.append(bounds[-1])
        bounds.append(end)
        chunk.append(cells)
        if len(chunk) == _CHUNK:
            chunks.append(pa.array(chunk, grid.RECORDS))
            chunk = []
    return pa.concat_arrays([*chunks, pa.array(chunk, grid.RECORDS)]), np.array(bounds), unclosed


def _records(lines: list[str], dialect: dict[str, Any]) -> Iterator[tuple[list[str], int, bool]]:
    """Each record's cells, the line after it, and whether its quotes were closed."""
    csv.field_size_limit(2**31 - 1)  # Picket's own limit is checked later, with the column's name.
    end = 0
    while end < len(lines):
        start = end
        reader = csv.reader(map(lines.__getitem__, range(start, len(lines))), strict=True, **dialect)
        try:
            for cells in reader:
                end = start + reader.line_num
                yield cells, end, True
        except csv.Error:
            # A stray quote would swallow the rows below it, so its line is read alone.
            cells = next(csv.reader([lines[end]], **dialect))
            end += 1
            yield cells, end, not cells[-1].endswith(("\n", "\r"))
