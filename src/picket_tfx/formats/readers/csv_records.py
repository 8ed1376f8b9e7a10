"""Lines of a CSV file as records. No line is lost inside another's cell because of a stray quote."""

import csv
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

_MANY_LINES = 10


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quote: str = '"'


class Record(NamedTuple):
    """`line` is the number of its first line, from 1, and `text` is its lines as they were."""

    line: int
    cells: list[str]
    text: str
    unclosed_quote: bool = False


class Records:
    """Iterates over the records once.

    Args:
        lengths: how many cells a row has. Lines are joined only into a record of such a length; without it, any.
    """

    def __init__(self, lines: Iterable[str], dialect: Dialect, lengths: frozenset[int] = frozenset()) -> None:
        csv.field_size_limit(2**31 - 1)  # Picket's own limit is checked later, with the column's name.
        self._lines, self._dialect, self._lengths = iter(lines), dialect, lengths
        self._taken: list[str] = []
        self._put_back: deque[str] = deque()
        self._like_rows: list[tuple[int, int]] = []
        self._has_cells_of_several_lines = False

    def __iter__(self) -> Iterator[Record]:
        line, reader = 1, self._reader(self._feed())
        while True:
            try:
                cells, unclosed = next(reader), False
            except StopIteration:
                return
            except csv.Error:
                cells = None
            if cells is None or not self._is_sound(cells):
                cells, unclosed = self._read_again()
                reader = self._reader(self._feed())
            if len(self._taken) > 1:
                self._note_joined(line)
            yield Record(line, cells, "".join(self._taken), unclosed)
            line += len(self._taken)
            self._taken.clear()

    @property
    def in_doubt(self) -> tuple[int, int] | None:
        """Afterwards, the first and last line of a record that may be several rows between two stray quotes.

        In a file whose cells do span lines, a short one may look like rows by chance.
        """
        least = _MANY_LINES if self._has_cells_of_several_lines else 1
        return next(((first, last) for first, last in self._like_rows if last - first >= least), None)

    def _feed(self) -> Iterator[str]:
        while (line := self._put_back.popleft() if self._put_back else next(self._lines, None)) is not None:
            self._taken.append(line)
            yield line

    def _reader(self, lines: Iterable[str], strict: bool = True, escape: str | None = None) -> Iterator[list[str]]:
        delimiter, quote = self._dialect.delimiter, self._dialect.quote
        return csv.reader(
            lines, delimiter=delimiter, quotechar=quote, escapechar=escape, skipinitialspace=True, strict=strict
        )

    def _is_sound(self, cells: list[str]) -> bool:
        fits = not self._lengths or len(cells) in self._lengths
        if len(self._taken) == 1:
            return fits or "\\" + self._dialect.quote not in self._taken[0]
        return fits and self._dialect.quote == '"'  # An apostrophe is too common in text to join lines by.

    def _read_again(self) -> tuple[list[str], bool]:
        """A record that the standard does not read: with backslashes as escapes, as Spark writes; or its line alone."""
        if "\\" + self._dialect.quote in "".join(self._taken):
            self._rewind(keep=0)
            try:
                cells = next(self._reader(self._feed(), escape="\\"))
                if len(cells) in (self._lengths or {len(cells)}):
                    return cells, False
            except csv.Error:
                pass
        self._rewind(keep=1)
        cells = next(self._reader(self._taken, strict=False))
        return cells, cells[-1].endswith(("\n", "\r"))

    def _rewind(self, keep: int) -> None:
        self._put_back.extendleft(reversed(self._taken[keep:]))
        del self._taken[keep:]

    def _note_joined(self, line: int) -> None:
        lengths = [text.count(self._dialect.delimiter) + 1 for text in self._taken if text.strip()]
        if sum(length > 1 and length in self._lengths for length in lengths) >= 0.9 * len(lengths):
            self._like_rows.append((line, line + len(self._taken) - 1))
        else:
            self._has_cells_of_several_lines = True
