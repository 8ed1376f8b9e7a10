"""A CSV file's delimiter, which DuckDB sniffs, and its quote."""

import statistics
import tempfile
from pathlib import Path

import duckdb

from picket_tfx.core.errors import InputError
from picket_tfx.formats.readers.csv_records import Dialect, Records
from picket_tfx.formats.readers.header import MOST_TITLE_LINES

SNIFFED_LINES = 500
_OFFLINE = {"autoinstall_known_extensions": False, "autoload_known_extensions": False, "threads": 1}


def sniff(head: list[str], path: Path) -> Dialect:
    """From a file's first lines."""
    sample = [line.rstrip("\r\n") + "\n" for line in head if line.strip()]
    if not sample:
        raise InputError(f"{path.name} is empty")
    if "\0" in sample[0]:
        raise InputError(f"{path.name} is not a text table")
    dialects = []
    with duckdb.connect(config=_OFFLINE) as database:  # type: ignore[arg-type]
        # The sniffer trusts its first line, so a title misleads it: start lower until the lines agree.
        for start in range(min(len(sample), MOST_TITLE_LINES + 1)):
            dialects.append(_with_quote(_delimiter(database, sample[start:], path), sample[start:]))
            if _starts_with_header([record.cells for record in Records(sample[start:], dialects[-1])]):
                return dialects[-1]
    return dialects[0]


def _delimiter(database: duckdb.DuckDBPyConnection, lines: list[str], path: Path) -> str:
    query = """SELECT Delimiter FROM sniff_csv(
        ?, all_varchar = true, ignore_errors = true, comment = '', max_line_size = 100000000)"""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "sample.csv")
        copy.write_text("".join(lines), encoding="utf-8")
        try:
            [(delimiter,)] = database.execute(query, [str(copy)]).fetchall()
        except duckdb.Error as error:
            raise InputError(f"{path.name} is not a table: its delimiter cannot be told") from error
    return delimiter


def _with_quote(delimiter: str, lines: list[str]) -> Dialect:
    """Apostrophes are quotes only where they wrap every name, or where they make more lines as long as the first."""
    standard, apostrophes = Dialect(delimiter), Dialect(delimiter, "'")

    def even_lines(dialect: Dialect) -> int:
        records = [record for record in Records(lines, dialect) if not record.unclosed_quote]
        return sum(record.lines for record in records if len(record.cells) == len(records[0].cells))

    wrapped = all(len(name) > 1 and name[0] == name[-1] == "'" for name in map(str.strip, lines[0].split(delimiter)))
    even_without_quotes = sum(line.count(delimiter) == lines[0].count(delimiter) for line in lines)
    needed = even_lines(apostrophes) > max(even_lines(standard), even_without_quotes)
    return apostrophes if wrapped or needed else standard


def _starts_with_header(records: list[list[str]]) -> bool:
    """Whether the first record may be names, as many as the next record and most others have cells."""
    widths = list(map(len, records))
    fits = 1 < widths[0] == min(widths[:2]) and 0 <= statistics.median(widths) - widths[0] <= 1
    return fits and not any(cell[:1].isdigit() for cell in records[0])
