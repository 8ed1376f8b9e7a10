"""What the reader of each format hands to `tables.read_table`, and the checks that they share."""

import collections
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import charset_normalizer
import numpy as np
import pyarrow as pa

from picket_tfx.core import limits
from picket_tfx.core.errors import InputError


@dataclass(frozen=True)
class Source:
    """The rows of one or more files of one format, before their columns are typed.

    Attributes:
        cells: one row for every input row; what could not be read is null.
        problems: row number -> why that row could not be read.
        write: writes the rows with the given numbers to a local file, as they were in the input.
        decimal_comma: how to read "1,234" where no cell of the table settles it.
    """

    cells: pa.Table
    problems: dict[int, str]
    write: Callable[[np.ndarray, Path], None]
    decimal_comma: bool = False


def read_text(path: Path) -> charset_normalizer.CharsetMatch:
    """The text of a file, gzipped or not: `str()` of the result, which also has its `encoding` and `bom`."""
    with pa.input_stream(str(path)) as stream:
        data = stream.read()
    # A table is not prose, so the library may not judge it as language: it would take "7 €" for Windows text.
    text = charset_normalizer.from_bytes(
        data, steps=1, chunk_size=1, cp_isolation=["utf_8", "utf_16", "cp1252"], preemptive_behaviour=False
    ).best()
    if text is None:
        raise InputError(f"{path.name} is not text in UTF-8, UTF-16 or Windows-1252; save it as UTF-8")
    return text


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


def place(line: int, path: Path, paths: Sequence[Path]) -> str:
    """Where a row stands, for a reason: "line 7", or "line 7 of b.csv" in a folder."""
    return f"line {line}" if len(paths) == 1 else f"line {line} of {path.name}"
