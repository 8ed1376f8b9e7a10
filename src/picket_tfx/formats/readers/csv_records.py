"""Lines of a CSV file as records. A stray quote spoils its own line and no other."""

import contextlib
import csv
import itertools
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

_BLOCK_LINES = 1000  # Parsed in one call where each is a record, which is twice as fast as one by one.
_MOST_LINES_JOINED = 20_000  # A quote that is still open after these is taken to be never closed.


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quote: str = '"'


class Record(NamedTuple):
    """`line` is the number of its first line, from 1, and `text` is its `lines` lines as they were."""

    line: int
    cells: list[str]
    text: str
    lines: int = 1
    unclosed_quote: bool = False


class Records:
    """Iterates over the records once.

    Args:
        lengths: how many cells a row has. Lines are joined only into a record of such a length; without it, any.
        first_line: the number of the first of `lines`.
    """

    def __init__(
        self, lines: Iterable[str], dialect: Dialect, lengths: frozenset[int] = frozenset(), first_line: int = 1
    ) -> None:
        csv.field_size_limit(2**31 - 1)  # Picket's own limit is checked later, with the column's name.
        self._lines, self._dialect, self._lengths, self._line = iter(lines), dialect, lengths, first_line
        # An apostrophe is too common in text to join lines by.
        self._most_lines = _MOST_LINES_JOINED if dialect.quote == '"' else 1
        self._escaped_quote = "\\" + dialect.quote
        self._open_until = 0  # A quote that is open at the end of an earlier line is known not to close.
        self._taken: list[str] = []
        self._waiting: deque[str] = deque()

    def __iter__(self) -> Iterator[Record]:
        while block := list(itertools.islice(self._lines, _BLOCK_LINES)):
            if rows := self._one_record_a_line(block):
                yield from map(Record, itertools.count(self._line), rows, block)
                self._line += len(block)
            else:
                self._waiting.extend(block)
                while self._waiting:
                    yield self._next_record()

    def _one_record_a_line(self, block: list[str]) -> list[list[str]] | None:
        with contextlib.suppress(csv.Error):
            rows = list(self._reader(block))
            if len(rows) == len(block) and self._escaped_quote not in "".join(block):
                return rows
        return None

    def _next_record(self) -> Record:
        """By the standard; else with backslashes as escapes, as Spark writes; else from its first line alone."""
        cells = self._attempt(most_lines=1 if self._line < self._open_until else self._most_lines)
        if cells is None:
            self._open_until = max(self._open_until, self._line + len(self._taken) - 1)
        if not self._fits(cells) and self._escaped_quote in "".join(self._taken):
            self._put_back(keep=0)
            cells = self._attempt(self._most_lines, escape="\\")
        unclosed = False
        if cells is None or not self._fits(cells):
            self._put_back(keep=1)
            cells = next(self._reader(self._taken, strict=False))
            unclosed = bool(cells) and cells[-1].endswith(("\n", "\r"))
        record = Record(self._line, cells, "".join(self._taken), len(self._taken), unclosed)
        self._line += record.lines
        self._taken.clear()
        return record

    def _attempt(self, most_lines: int, escape: str | None = None) -> list[str] | None:
        try:
            return next(self._reader(self._feed(most_lines), escape=escape))
        except csv.Error:
            return None

    def _fits(self, cells: list[str] | None) -> bool:
        return cells is not None and (not self._lengths or len(cells) in self._lengths)

    def _feed(self, most_lines: int) -> Iterator[str]:
        for _ in range(most_lines):
            if (line := self._waiting.popleft() if self._waiting else next(self._lines, None)) is None:
                return
            self._taken.append(line)
            yield line

    def _put_back(self, keep: int) -> None:
        self._waiting.extendleft(reversed(self._taken[keep:]))
        del self._taken[keep:]

    def _reader(self, lines: Iterable[str], strict: bool = True, escape: str | None = None) -> Iterator[list[str]]:
        delimiter, quote = self._dialect.delimiter, self._dialect.quote
        return csv.reader(
            lines, delimiter=delimiter, quotechar=quote, escapechar=escape, skipinitialspace=True, strict=strict
        )
