"""What the reader of each format hands to `tables.read_table`, and the checks that they share."""

import array
import collections
import io
import itertools
import tempfile
import weakref
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import charset_normalizer
import numpy as np
import pyarrow as pa

from picket_tfx.core import limits
from picket_tfx.core.errors import InputError

CHUNK_ROWS = 4_000  # The rows that are Python objects at any one time.

# An Arrow column, or an object array where the cells of one column have several types.
type Cells = pa.ChunkedArray | np.ndarray


@dataclass(frozen=True)
class InputFile:
    """`partition` holds the cells that folders named like "year=2024" give to every row of the file."""

    path: Path
    partition: Mapping[str, str | int | None]

    def added_cells(self, own_columns: Collection[str]) -> dict[str, str | int | None]:
        """The partition's cells, but for those that the file has a column for."""
        return {name: value for name, value in self.partition.items() if name not in own_columns}


@dataclass(frozen=True)
class Source:
    """The rows of one or more files of one format, before their columns are typed.

    Attributes:
        columns: a cell for every input row; what could not be read is null.
        rows_per_file: how many of the rows each file gave.
        problems: row number -> why that row could not be read.
        write: writes the rows with the given numbers to a local file, as they were in the input.
        text_is_a_type: whether text is text on purpose, as it is not in a CSV file or a sheet.
        decimal_comma: how to read "1,234" where no cell of the table settles it.
    """

    columns: dict[str, Cells]
    rows_per_file: list[int]
    problems: dict[int, str]
    write: Callable[[np.ndarray, Path], None]
    text_is_a_type: bool = True
    decimal_comma: bool = False


class Spool:
    """Each row's own bytes, kept in a temporary file until rows are written back."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (it lasts as long as the table does)
        self._offsets = array.array("q", [0])
        weakref.finalize(self, self._file.close)

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def extend(self, rows: Sequence[bytes]) -> None:
        self._file.writelines(rows)
        self._offsets.extend(itertools.accumulate(map(len, rows), initial=self._offsets.pop()))

    def read(self, numbers: np.ndarray) -> Iterator[list[bytes]]:
        """The numbered rows, a chunk at a time."""
        offsets = np.frombuffer(self._offsets, np.int64)
        for chunk in chunks(numbers):
            rows = []
            for start, end in zip(offsets[chunk].tolist(), offsets[chunk + 1].tolist(), strict=True):
                self._file.seek(start)
                rows.append(self._file.read(end - start))
            yield rows


def chunks(numbers: np.ndarray) -> list[np.ndarray]:
    return np.split(numbers, range(CHUNK_ROWS, len(numbers), CHUNK_ROWS))


@dataclass(frozen=True)
class TextFile:
    path: Path
    encoding: str

    def lines(self) -> Iterator[str]:
        """Each line with its own ending."""
        with io.TextIOWrapper(pa.input_stream(str(self.path)), self.encoding, newline="") as stream:
            yield from stream


def read_text(path: Path) -> TextFile:
    """A text file, gzipped or not."""
    with pa.input_stream(str(path)) as stream:
        data = stream.read()
    # A table is not prose, so the library may not judge it as language: it would take "7 €" for Windows text.
    text = charset_normalizer.from_bytes(
        data, steps=1, chunk_size=1, cp_isolation=["utf_8", "utf_16", "cp1252"], preemptive_behaviour=False
    ).best()
    if text is None:
        raise InputError(f"{path.name} is not text in UTF-8, UTF-16 or Windows-1252; save it as UTF-8")
    return TextFile(path, "utf_8_sig" if text.bom and text.encoding == "utf_8" else text.encoding)


def check_names(names: Sequence[str], path: Path) -> None:
    """Refuse too many columns, and columns that share a name."""
    if len(names) > limits.MAX_COLUMNS:
        raise InputError(f"{path.name} has {len(names):,} columns; the limit is {limits.MAX_COLUMNS:,}")
    repeated = [name for name, count in collections.Counter(names).items() if count > 1]
    if repeated:
        raise InputError(f"{path.name} has duplicate column names: {', '.join(map(repr, repeated))}")


def check_same_names(names: Sequence[str], path: Path, expected: Sequence[str], first: Path) -> None:
    """Refuse a file of a folder whose columns are not those of the first file."""
    if list(names) != list(expected):
        odd = sorted(set(names) ^ set(expected))
        how = f"only one of them has {', '.join(map(repr, odd[:5]))}" if odd else "their order differs"
        raise InputError(f"{path.name} does not have the columns of {first.name}: {how}")


def place(line: int, file: InputFile, files: Sequence[InputFile]) -> str:
    """Where a row stands, for a reason: "line 7", or "line 7 of b.csv" in a folder."""
    return f"line {line}" if len(files) == 1 else f"line {line} of {file.path.name}"


def take[Columnar: (pa.Table, pa.ChunkedArray)](cells: Columnar, rows: np.ndarray) -> Columnar:
    """The numbered rows. Arrow joins all of a column's chunks to take from them, so it is shown only those needed."""
    first, last = (int(rows.min()), int(rows.max())) if len(rows) else (0, -1)
    return cells.slice(first, last + 1 - first).take(rows - first)
