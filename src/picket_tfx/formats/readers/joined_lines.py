"""Whether a record of several lines is one row with a long cell, or several rows between two stray quotes."""

import itertools
import logging
import re
from collections.abc import Iterable
from enum import Enum, auto
from pathlib import Path

from picket_tfx.core.errors import InputError
from picket_tfx.formats.readers.csv_records import Dialect, Record

_LOGGER = logging.getLogger(__name__)
_FEW_LINES = 3  # In a file of long cells, one of so few lines may look like rows by chance.
_ROWS_TO_COMPARE = 10  # Fewer do not show what a column's cells look like.
_NUMBER = re.compile(r"[-+.,:/\d]+")


class _Look(Enum):
    EMPTY = auto()
    NUMBER = auto()
    WORDS = auto()
    AFTER_A_SPACE = auto()  # As what follows a comma is in prose.


class JoinedLines:
    """Both readings follow the standard, so they are told apart by whether the lines look like the file's other rows.

    Args:
        rows: the file's first rows.
        lengths: how many cells a row has.
    """

    def __init__(self, rows: Iterable[Record], dialect: Dialect, lengths: frozenset[int]) -> None:
        self._dialect, self._lengths = dialect, lengths
        plain = [row for row in rows if row.lines == 1 and len(row.cells) in lengths]
        self._usual = {place for row in plain for place in enumerate(map(_look, row.cells))}
        if len(plain) < _ROWS_TO_COMPARE:
            self._usual = set(itertools.product(range(max(lengths)), set(_Look) - {_Look.AFTER_A_SPACE}))
        # Some writers put a space after every delimiter.
        self._spaces_tell = not any(
            row.text.count(f"{dialect.delimiter} ") > "".join(row.cells).count(dialect.delimiter) for row in plain
        )
        self._like_rows: list[range] = []
        self._has_long_cells = False

    def add(self, record: Record, is_row: bool = True) -> None:
        """Judge a record of several lines: a row, or else the header or a title, whose first line is like no row."""
        lines = [line for line in re.split(r"[\r\n]+", record.text) if line.strip()]
        like_rows = list(map(self._is_like_a_row, lines))
        if not is_row:
            like_rows[0] = lines[0].count(self._dialect.delimiter) + 1 in self._lengths
        if sum(like_rows) > len(lines) / 2:
            self._like_rows.append(range(record.line, record.line + record.lines))
        else:
            self._has_long_cells = True

    def check(self, path: Path) -> None:
        """Refuse a file whose joined lines are likely to be rows, and warn where they may look so by chance."""
        if not self._like_rows:
            return
        lines = max(self._like_rows, key=len)
        doubt = f"{path.name}: a quote on line {lines[0]} closes on line {lines[-1]}, and those lines look like rows"
        by_chance = max(self._lengths) == 1 or (self._has_long_cells and len(lines) <= _FEW_LINES)
        if not by_chance:
            raise InputError(f"{doubt}; mend those quotes or, if they do hold one cell, save the table as Parquet")
        _LOGGER.warning("%s; they are read as one (records like this: %d)", doubt, len(self._like_rows))

    def _is_like_a_row(self, line: str) -> bool:
        cells = line.replace(self._dialect.quote, "").split(self._dialect.delimiter)
        looks = (_look(cell if self._spaces_tell else cell.lstrip()) for cell in cells)
        return len(cells) in self._lengths and self._usual.issuperset(enumerate(looks))


def _look(cell: str) -> _Look:
    if not cell.strip():
        return _Look.EMPTY
    if cell.startswith(" "):
        return _Look.AFTER_A_SPACE
    return _Look.NUMBER if _NUMBER.fullmatch(cell.rstrip()) else _Look.WORDS
