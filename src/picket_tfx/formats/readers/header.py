"""Where the table starts in a CSV file or a sheet. Every line above its rows is reported, and doubt is refused."""

import itertools
import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from picket_tfx.core.errors import InputError
from picket_tfx.core.text import counted
from picket_tfx.formats.readers.source import check_names
from picket_tfx.table.spellings import GAP, Spelling, matches

_LOGGER = logging.getLogger(__name__)
HEAD_RECORDS = 1000  # The records that the header is judged from.
MOST_TITLE_LINES = 12
_ROWS_COMPARED = 100
_YEARS = (1900, 2100)
_LEAST_SHARE_NAMED = 0.6  # Of the cells that a row fills, a header fills at least this share.
_ROWS_A_CATEGORY = 4  # Words that recur this often on average are categories.
_UNEVENNESS = 0.15  # Steps this alike are even, as the lengths of months are.


class Line(NamedTuple):
    """A record that is not blank: its first line's number, from 1, and its trimmed cells."""

    number: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))


@dataclass(frozen=True)
class Header:
    """The columns' names, "" where one has none; the line that holds them, if any; and the line where rows start."""

    names: list[str]
    line: int | None
    first_row_line: int

    @property
    def columns(self) -> list[str]:
        return [name or f"column_{at}" for at, name in enumerate(self.names, start=1)]


class _Vote(Enum):
    """What one cell of a line says about that line, given the cells below it."""

    WORD_OVER_NUMBERS = auto()
    NUMBER_LIKE_THOSE_BELOW = auto()
    NUMBER_UNLIKE_THOSE_BELOW = auto()
    WORD_THAT_RECURS = auto()
    NEW_WORD_OVER_CATEGORIES = auto()
    NOTHING = auto()


class _Readings:
    """The cells of some lines, read all at once: which are gaps, and which are numbers or times in any spelling."""

    def __init__(self, lines: list[list[str]]) -> None:
        cells = list(set(itertools.chain.from_iterable(lines)))
        texts = pa.array(cells, pa.large_string())
        self.gaps = set(itertools.compress(cells, matches(texts, GAP)))
        found = Spelling().numbers(texts)
        for read in (Spelling(decimal_comma=True).numbers, Spelling().seconds, Spelling(day_first=True).seconds):
            found[np.isnan(found)] = read(texts.filter(np.isnan(found)))
        self._numbers = {cell: number for cell, number in zip(cells, found, strict=True) if not np.isnan(number)}

    def numbers(self, cells: list[str]) -> np.ndarray:
        """The values of those cells that are numbers or times."""
        return np.array([self._numbers[cell] for cell in cells if cell in self._numbers])


def find_header(head: Sequence[Line], path: Path) -> Header:
    """From a file's first records."""
    if not head:
        raise InputError(f"{path.name} is empty")
    # A title fills far fewer cells than a row does. A header may leave one unnamed, for an index.
    usual = np.median([line.filled for line in head])
    top = next(
        at
        for at, line in enumerate(head)
        if line.filled >= min(usual, max(2, _LEAST_SHARE_NAMED * usual)) and len(line.cells) >= usual
    )
    first = head[top]
    below = [line.cells for line in head[top + 1 :][:_ROWS_COMPARED] if line.cells != first.cells]
    read = _Readings([first.cells, *below])
    votes = Counter(
        _vote(cell, [cells[at] for cells in below if at < len(cells)], read) for at, cell in enumerate(first.cells)
    )
    is_header = _names_a_series(first, below, votes, read) or _is_header(first, votes, path)
    if top:
        _check_titles(head[:top], first, is_header, votes, path)

    names = list(first.cells) if is_header else [f"column_{at}" for at in range(1, len(first.cells) + 1)]
    while not names[-1] and not any(len(line.cells) >= len(names) for line in head[top + 1 :]):
        names.pop()
    header = Header(names, first.number if is_header else None, first.number + is_header)
    check_names(header.columns, path)
    if not is_header:
        _LOGGER.warning("%s has no header, so its columns are named column_1, column_2 and so on", path.name)
    elif read.numbers(first.cells).size:
        _LOGGER.warning("%s: line %d is read as the header, though it holds numbers", path.name, first.number)
    return header


def _names_a_series(first: Line, below: list[list[str]], votes: Counter[_Vote], read: _Readings) -> bool:
    """Whether a line's numbers are a series, as those of the rows are not, beside no word that the rows repeat."""
    if votes[_Vote.WORD_THAT_RECURS] or not _is_series(read.numbers(first.cells)):
        return False
    return sum(_is_series(read.numbers(cells)) for cells in below) <= len(below) / 2


def _is_header(first: Line, votes: Counter[_Vote], path: Path) -> bool:
    like_a_row = votes[_Vote.NUMBER_LIKE_THOSE_BELOW]
    like_names = votes[_Vote.WORD_OVER_NUMBERS]
    if like_names > like_a_row:
        return True
    like_a_row += votes[_Vote.WORD_THAT_RECURS]
    if not like_a_row:
        return True
    if not like_names and like_a_row > votes[_Vote.NUMBER_UNLIKE_THOSE_BELOW] + votes[_Vote.NEW_WORD_OVER_CATEGORIES]:
        return False
    if not votes[_Vote.NUMBER_LIKE_THOSE_BELOW] and votes[_Vote.NEW_WORD_OVER_CATEGORIES] > like_a_row:
        return True
    raise InputError(
        f"{path.name}: line {first.number} may be the header or a row; start the file with a header of words"
    )


def _check_titles(titles: Sequence[Line], first: Line, is_header: bool, votes: Counter[_Vote], path: Path) -> None:
    """Refuse to pass over lines that may be the table's own header and rows."""
    set_apart = first.number > titles[-1].number + 1 or all(line.filled == 1 for line in titles)
    plainly_names = votes[_Vote.WORD_OVER_NUMBERS] > 0
    if len(titles) > MOST_TITLE_LINES or not is_header or not (set_apart or plainly_names):
        raise InputError(
            f"{path.name}: line {first.number} has {counted(len(first.cells), 'cell')} and line {titles[0].number} has "
            f"{titles[0].filled}, so the table's start is in doubt; remove any titles, and name every column"
        )
    passed = counted(len(titles), "title line")
    _LOGGER.warning("%s: passed over %s above the header, which is line %d", path.name, passed, first.number)


def _vote(cell: str, below: list[str], read: _Readings) -> _Vote:
    below = [each for each in below if each not in read.gaps]
    if cell in read.gaps or not below:
        return _Vote.NOTHING
    own, numbers = read.numbers([cell]), read.numbers(below)
    over_numbers = len(numbers) > len(below) / 2
    if over_numbers and own.size:
        margin = max(np.ptp(numbers), 1)
        near = numbers.min() - margin <= own[0] <= numbers.max() + margin
        return _Vote.NUMBER_LIKE_THOSE_BELOW if near else _Vote.NUMBER_UNLIKE_THOSE_BELOW
    if cell in below:
        return _Vote.WORD_THAT_RECURS
    if over_numbers:
        return _Vote.WORD_OVER_NUMBERS
    return _Vote.NEW_WORD_OVER_CATEGORIES if len(set(below)) < len(below) / _ROWS_A_CATEGORY else _Vote.NOTHING


def _is_series(numbers: np.ndarray) -> bool:
    """Whether a line's numbers are what columns are named by: years in order, or even steps such as 0, 1, 2."""
    steps = np.diff(numbers)
    if len(numbers) < 2 or not ((steps > 0).all() or (steps < 0).all()):
        return False
    years = ((numbers % 1 == 0) & (numbers >= _YEARS[0]) & (numbers <= _YEARS[1])).all()
    even = len(steps) > 1 and np.allclose(steps, steps[0], rtol=_UNEVENNESS)
    return bool(years or even or numbers.tolist() == [0, 1])
