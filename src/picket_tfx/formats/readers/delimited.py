"""CSV and TSV files. Rows are written back as the very lines that were read."""

import codecs
import csv
import io
import itertools
import re
import statistics
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from picket_tfx.core.errors import InputError
from picket_tfx.formats.readers.csv_records import Dialect, Record, Records
from picket_tfx.formats.readers.dialect import SNIFFED_LINES, sniff
from picket_tfx.formats.readers.grid import Grid
from picket_tfx.formats.readers.header import HEAD_RECORDS, Line, find_header
from picket_tfx.formats.readers.joined_lines import JoinedLines
from picket_tfx.formats.readers.source import (
    CHUNK_ROWS,
    InputFile,
    Source,
    Spool,
    TextFile,
    check_same_names,
    place,
    read_text,
)

_DECLARED = re.compile(r"sep=(.)[\r\n]*")  # Excel's way to name the delimiter, on a first line.


@dataclass(frozen=True)
class _Part:
    """One file. `header` is the line to write above its rows, and `problems` are by row in the whole table."""

    columns: dict[str, pa.ChunkedArray]
    rows: int
    problems: dict[int, str]
    header: str
    delimiter: str
    encoding: str


def read(files: Sequence[InputFile]) -> Source:
    """Read files that share their columns and delimiter."""
    spool, parts = Spool(), list[_Part]()
    for file in files:
        parts.append(part := _read_file(file, files, spool))
        check_same_names(list(part.columns), file.path, list(parts[0].columns), files[0].path)
        if part.rows and part.delimiter != parts[0].delimiter:
            raise InputError(
                f"{file.path.name} is split by {part.delimiter!r}, {files[0].path.name} by {parts[0].delimiter!r}"
            )
    header = parts[0].header
    encoding = parts[0].encoding if len({part.encoding for part in parts}) == 1 else "utf_8"

    def write(numbers: np.ndarray, target: Path) -> None:
        texts = itertools.chain([header], (b"".join(rows).decode() for rows in spool.read(numbers)))
        with pa.output_stream(str(target)) as stream:
            stream.writelines(codecs.iterencode(texts, encoding))

    return Source(
        dict(zip(parts[0].columns, pa.concat_tables(pa.table(part.columns) for part in parts).columns, strict=True)),
        [part.rows for part in parts],
        {row: problem for part in parts for row, problem in part.problems.items()},
        write,
        text_is_a_type=False,
        decimal_comma=parts[0].delimiter == ";",
    )


def _read_file(file: InputFile, files: Sequence[InputFile], spool: Spool) -> _Part:
    text = read_text(file.path)
    dialect = _dialect(text)
    head = list(itertools.islice(_filled(Records(_lines(text), dialect)), HEAD_RECORDS))
    header = find_header([Line(record.line, [cell.strip() for cell in record.cells]) for record in head], file.path)
    above = [record for record in head if record.line < header.first_row_line]
    first_rows = head[len(above) :]
    usual_length = statistics.mode([len(row.cells) for row in first_rows] or [0])
    lengths = frozenset({len(header.names), usual_length})
    joined = JoinedLines(first_rows, dialect, lengths)
    for record in above:
        if record.lines > 1:
            joined.add(record, is_row=False)

    added = file.added_cells(header.columns)
    # A partition's cells go first, where a ragged line cannot shift them.
    before_names, before_cells = _prefix(added, dialect), _prefix(added.values(), dialect)
    header_text = "".join(before_names + record.text for record in above if record.line == header.line)

    start = above[-1].line + above[-1].lines if above else 1
    records = Records(itertools.islice(_lines(text), start - 1, None), dialect, lengths, first_line=start)
    grid, problems, first_row = Grid(header, usual_length), dict[int, str](), len(spool)
    for chunk in itertools.batched(_filled(records), CHUNK_ROWS, strict=False):
        found = grid.add([record.cells for record in chunk])
        for at, record in enumerate(chunk):
            if record.unclosed_quote:
                found[at] = "has a quote that is never closed"
            elif record.lines > 1:
                joined.add(record)
        problems |= {len(spool) + at: f"{place(chunk[at].line, file, files)} {why}" for at, why in found.items()}
        spool.extend([(before_cells + record.text).encode() for record in chunk])
    joined.check(file.path)
    return _Part(grid.columns(), len(spool) - first_row, problems, header_text, dialect.delimiter, text.encoding)


def _dialect(text: TextFile) -> Dialect:
    first_lines = list(itertools.islice(text.lines(), SNIFFED_LINES))
    declared = _DECLARED.fullmatch(first_lines[0]) if first_lines else None
    return Dialect(declared[1]) if declared else sniff(first_lines, text.path)


def _lines(text: TextFile) -> Iterator[str]:
    """The lines, with the last one ended as the first is, and Excel's declaration blanked."""
    ending = ""
    for line in text.lines():
        if not ending:
            ending = line[len(line.rstrip("\r\n")) :] or "\n"
            line = ending if _DECLARED.fullmatch(line) else line
        yield line if line[-1] in "\r\n" else line + ending


def _filled(records: Iterable[Record]) -> Iterator[Record]:
    return (record for record in records if "".join(record.cells).strip())


def _prefix(cells: Iterable[str | int | None], dialect: Dialect) -> str:
    """These cells, to stand before a line's own."""
    if not (cells := list(cells)):
        return ""
    csv.writer(line := io.StringIO(), delimiter=dialect.delimiter, quotechar=dialect.quote).writerow([*cells, ""])
    return line.getvalue().removesuffix("\r\n")
