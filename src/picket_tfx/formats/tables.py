"""Tables as people save them: the one reader behind `picket audit` and `picket run`."""

import collections
import os
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from picket_tfx.core import limits
from picket_tfx.core.errors import InputError
from picket_tfx.formats.readers import cell_types
from picket_tfx.formats.readers.source import Source

FORMATS = {
    ".csv": "CSV",
    ".tsv": "CSV",
    ".txt": "CSV",
    ".parquet": "Parquet",
    ".pq": "Parquet",
    ".jsonl": "JSON Lines",
    ".ndjson": "JSON Lines",
    ".json": "JSON Lines",
    ".xlsx": "Excel",
    ".tfrecord": "TFRecord",
    ".tfrecords": "TFRecord",
}


class Table:
    """Every row of the input, in order.

    Attributes:
        path: the file or folder, as it was given.
        suffix: what a file of this format ends in, such as ".csv.gz".
        frame: the typed cells, on a RangeIndex. Rows that could not be read are there too, with what cells they have.
        problems: row number -> why that row could not be read.
    """

    def __init__(self, path: str, suffix: str, source: Source) -> None:
        self.path = path
        self.suffix = suffix
        self.problems = dict(sorted(source.problems.items()))
        self._source = source
        sound = np.delete(np.arange(source.cells.num_rows), list(self.problems))
        self.frame = cell_types.typed_frame(source.cells, sound, source.decimal_comma)

    def __len__(self) -> int:
        return len(self.frame)

    def text(self, column: str, rows: Sequence[int] | np.ndarray | None = None) -> np.ndarray:
        """A column's cells (all, or those of the numbered rows) as the input spelled them; "" where missing."""
        cells = self._source.cells[column]
        return cell_types.as_text(cells if rows is None else cells.take(np.asarray(rows, dtype=np.int64)))

    def write(self, rows: Sequence[int] | np.ndarray | pd.Series, path: str | os.PathLike[str]) -> None:
        """Write rows (their numbers, or a mask) as they were read, to a local file whose name ends in `suffix`."""
        rows = np.asarray(rows)
        self._source.write(np.flatnonzero(rows) if rows.dtype == bool else rows.astype(np.int64), Path(path))


def read_table(path: str | os.PathLike[str]) -> Table:
    """Read a file, or the files under a folder, from disk or from a file system that TensorFlow knows (gs://).

    Raises:
        InputError: the input is missing, empty, not a table, or past `core.limits`.
    """
    path = os.fspath(path)
    try:
        if is_remote(path):
            with tempfile.TemporaryDirectory() as folder:
                suffix, source = _read(_download(path, Path(folder)))
        else:
            suffix, source = _read(Path(path))
    except (OSError, pa.ArrowInvalid) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from error
    if not source.cells.num_rows:
        raise InputError(f"{path} has no rows")
    if len(source.problems) == source.cells.num_rows:
        raise InputError(f"no row of {path} can be read: {source.problems[0]}")
    _check_sizes(source.cells)
    return Table(path, suffix, source)


def is_remote(path: str) -> bool:
    """Whether a path starts with a scheme, such as gs://."""
    return re.match(r"\w+://", path) is not None


def _read(path: Path) -> tuple[str, Source]:
    if not path.exists():
        raise InputError(f"no such file or folder: {path}")
    files = _folder_files(path) if path.is_dir() else [path]
    suffix = _suffix(files[0]) or ".csv"
    # Each reader is imported for its own format only: TFRecord needs TensorFlow, which is slow to load.
    match FORMATS[suffix]:
        case "Parquet":
            from picket_tfx.formats.readers import parquet

            return suffix, parquet.read(files, root=path if path.is_dir() else path.parent)
        case "Excel":
            from picket_tfx.formats.readers.sheets import read
        case "JSON Lines":
            from picket_tfx.formats.readers.json_lines import read
        case "TFRecord":
            from picket_tfx.formats.readers.tfrecord import read
        case _:
            from picket_tfx.formats.readers.delimited import read
    return suffix + (".gz" if files[0].suffix == ".gz" else ""), read(files)


def _suffix(file: Path) -> str | None:
    """The suffix that gives a file's format. Shards are named like a.csv-00000-of-00002 or data_tfrecord-00000.gz."""
    name = re.sub(r"(-\d+(-of-\d+)?)?(\.(gz|gzip|bz2|zst))?$", "", file.name.lower())
    suffix = Path(name).suffix
    if suffix in FORMATS:
        return suffix
    if "tfrecord" in name:
        return ".tfrecord"
    return None if suffix else ".csv"


def _is_hidden(name: str) -> bool:
    """Dot files, markers such as _SUCCESS, and the lock files of Excel."""
    return name.startswith((".", "_", "~$"))


def _folder_files(folder: Path) -> list[Path]:
    files = sorted(
        file
        for file in folder.rglob("*")
        if file.is_file() and file.stat().st_size and not any(map(_is_hidden, file.relative_to(folder).parts))
    )
    formats = {file: FORMATS.get(_suffix(file) or "") for file in files}
    known = collections.Counter(filter(None, formats.values()))
    if not known:
        raise InputError(f"{folder} holds no CSV, TSV, Parquet, JSON Lines, xlsx or TFRecord file")
    [(usual, _)] = known.most_common(1)
    for file in files:
        if formats[file] != usual:
            raise InputError(f"{file} is not {usual} like the other files; move it, or start its name with _")
    return files


def _download(path: str, folder: Path) -> Path:
    import tensorflow as tf

    gfile, root = tf.io.gfile, path.rstrip("/")
    local = folder / root.rpartition("/")[2]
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


def _check_sizes(cells: pa.Table) -> None:
    for name, column in zip(cells.column_names, cells.columns, strict=True):
        if pa.types.is_dictionary(column.type):
            column = column.cast(column.type.value_type)
        if pa.types.is_list(column.type) or pa.types.is_large_list(column.type):
            _check_longest(name, pc.list_value_length(column), limits.MAX_LIST_LENGTH, "list of {:,} values")
            column = pc.list_flatten(column)
        if column.type in (pa.string(), pa.large_string()):
            _check_longest(name, pc.utf8_length(column), limits.MAX_CELL_LENGTH, "cell of {:,} characters")
        elif column.type in (pa.binary(), pa.large_binary()):
            _check_longest(name, pc.binary_length(column), limits.MAX_CELL_LENGTH, "cell of {:,} bytes")


def _check_longest(name: str, lengths: pa.ChunkedArray, limit: int, what: str) -> None:
    longest = pc.max(lengths).as_py() or 0
    if longest > limit:
        raise InputError(f"column {name!r} has a {what.format(longest)}; the limit is {limit:,}")
