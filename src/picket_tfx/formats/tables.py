"""Tables as people save them: the one reader behind `picket audit` and `picket run`."""

import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from picket_tfx.core.errors import InputError
from picket_tfx.formats.readers.columns import type_columns
from picket_tfx.formats.readers.files import FORMATS, Format, list_files, suffix_of
from picket_tfx.formats.readers.source import InputFile, Source
from picket_tfx.table.batch import Batch, Problem
from picket_tfx.table.profile import Profile
from picket_tfx.table.spec import TableSpec

_BATCH_ROWS, _BATCH_CELLS = 32_768, 1_000_000


class Table:
    """Every row of the input, in order. Rows that could not be read are there too, with what cells they have.

    Attributes:
        path: the file or folder, as it was given.
        suffix: what a file of this format ends in, such as ".csv.gz".
        problems: row number -> why that row could not be read.
        readable: the numbers of the other rows.
        spec: what those rows say of each column.
    """

    def __init__(self, path: str, suffix: str, source: Source) -> None:
        self.path, self.suffix = path, suffix
        self.problems = dict(sorted(source.problems.items()))
        self._rows, self._write = sum(source.rows_per_file), source.write
        self.readable = np.delete(np.arange(self._rows), list(self.problems))
        self._columns = type_columns(source.columns, self.readable, source.text_is_a_type, source.decimal_comma)
        self.spec = TableSpec.of({name: column.profile for name, column in self._columns.items()})

    def __len__(self) -> int:
        return self._rows

    @property
    def names(self) -> list[str]:
        return list(self._columns)

    @cached_property
    def frame(self) -> pd.DataFrame:
        """All the typed cells, on a RangeIndex. `batches` and `take` need far less memory."""
        return self.take(np.arange(len(self))).reset_index(drop=True)

    def take(self, rows: np.ndarray, names: Sequence[str] | None = None) -> pd.DataFrame:
        """The typed cells of the numbered rows, on those numbers: in every column, or in those named."""
        columns = {name: self._columns[name].take(rows) for name in (self._columns if names is None else names)}
        return pd.DataFrame(columns, pd.RangeIndex(len(rows))).set_axis(rows)

    def batches(self, key: str = "") -> Iterator[Batch]:
        """Every row, in runs of bounded size. `key` is the column that names them."""
        size = int(np.clip(_BATCH_CELLS // len(self._columns), 1, _BATCH_ROWS))
        for start in range(0, len(self), size):
            rows = np.arange(start, min(start + size, len(self)))
            problems = {row - start: Problem(self.problems[row]) for row in rows.tolist() if row in self.problems}
            ids = rows.astype(str).astype(object)
            if key:
                ids = np.where((keys := self.text(key, rows)) == "", ids, keys)
            yield Batch(self.take(rows).reset_index(drop=True), problems, rows, ids)

    def profile(self, column: str) -> Profile:
        return self._columns[column].profile

    def text(self, column: str, rows: Sequence[int] | np.ndarray | None = None) -> np.ndarray:
        """A column's cells (all, or those of the numbered rows) as the input spelled them; "" where missing."""
        return self._columns[column].text(np.arange(len(self)) if rows is None else np.asarray(rows, np.int64))

    def write(self, rows: Sequence[int] | np.ndarray | pd.Series, path: str | os.PathLike[str]) -> None:
        """Write rows (their numbers, or a mask) as they were read, to a local file whose name ends in `suffix`."""
        rows = np.asarray(rows)
        self._write(np.flatnonzero(rows) if rows.dtype == bool else rows.astype(np.int64), Path(path))


def read_table(path: str | os.PathLike[str]) -> Table:
    """Read a file, or the files under a folder, from disk or from a file system that TensorFlow knows (gs://).

    Raises:
        InputError: the input is missing, empty, not a table, or past `core.limits`.
    """
    path = os.fspath(path)
    try:
        with tempfile.TemporaryDirectory() as folder:
            files = list_files(_download(path, Path(folder)) if is_remote(path) else Path(path))
            suffix = suffix_of(files[0].path) or ".csv"
            source = _read(files, FORMATS[suffix])
    except (OSError, pa.ArrowInvalid) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from error
    if not (rows := sum(source.rows_per_file)):
        raise InputError(f"{path} has no rows")
    if len(source.problems) == rows:
        raise InputError(f"no row of {path} can be read: {source.problems[0]}")
    if not source.columns:
        raise InputError(f"{path} has no columns")
    for name in files[0].added_cells(source.columns):
        values = pa.array([file.partition[name] for file in files])
        source.columns[name] = pa.chunked_array([values.take(np.repeat(np.arange(len(files)), source.rows_per_file))])
    gzipped = files[0].path.suffix == ".gz" and FORMATS[suffix] != Format.PARQUET
    table = Table(path, suffix + (".gz" if gzipped else ""), source)
    pa.default_memory_pool().release_unused()
    return table


def is_remote(path: str) -> bool:
    """Whether a path starts with a scheme, such as gs://."""
    return re.match(r"\w+://", path) is not None


def _read(files: list[InputFile], kind: Format) -> Source:
    # Each reader is imported for its own format only: TFRecord needs TensorFlow, which is slow to load.
    match kind:
        case Format.PARQUET:
            from picket_tfx.formats.readers.parquet import read
        case Format.EXCEL:
            from picket_tfx.formats.readers.sheets import read
        case Format.JSON_LINES:
            from picket_tfx.formats.readers.json_lines import read
        case Format.TFRECORD:
            from picket_tfx.formats.readers.tfrecord import read
        case Format.CSV:
            from picket_tfx.formats.readers.delimited import read
    return read(files)


def _download(path: str, folder: Path) -> Path:
    import tensorflow as tf

    gfile, root = tf.io.gfile, path.rstrip("/")
    local = folder / root.rpartition("/")[2]
    if (scheme := path.partition("://")[0]) not in gfile.get_registered_schemes():
        raise InputError(
            f"cannot read {path}: TensorFlow has no file system for {scheme}://; copy the table here or to gs://"
        )
    try:
        if not gfile.exists(root):
            raise InputError(f"no such file or folder: {path}")
        if not gfile.isdir(root):
            gfile.copy(root, str(local))
            return local
        for parent, _, names in gfile.walk(root):
            target = local / parent[len(root) :].strip("/")
            target.mkdir(parents=True, exist_ok=True)
            for name in names:
                gfile.copy(f"{parent.rstrip('/')}/{name}", str(target / name))
    except tf.errors.OpError as error:
        raise InputError(f"cannot read {path}: {error.message}") from error
    return local
