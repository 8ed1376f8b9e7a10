"""Parquet files. Rows are written back under the input's own schema."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from picket_tfx.core.errors import InputError
from picket_tfx.formats.readers.source import InputFile, Source, check_names, check_same_names, take

_GROUP_ROWS = 250_000


def read(files: Sequence[InputFile]) -> Source:
    """Read files that share their columns."""
    parts: list[pa.Table] = []
    for file in files:
        parts.append(part := _read_file(file.path))
        check_same_names(sorted(part.column_names), file.path, sorted(parts[0].column_names), files[0].path)
        for field in part.schema:
            expected = parts[0].field(field.name).type
            if field.type != expected and pa.null() not in (field.type, expected):
                raise InputError(
                    f"{field.name!r} is {field.type} in {file.path.name} but {expected} in {files[0].path.name}"
                )
    own_columns = parts[0].column_names
    for at, file in enumerate(files):
        for name, value in file.added_cells(own_columns).items():
            parts[at] = parts[at].append_column(name, pa.repeat(value, parts[at].num_rows))
    table = pa.concat_tables(parts, promote_options="default")

    def write(numbers: np.ndarray, target: Path) -> None:
        with pq.ParquetWriter(target, table.schema) as writer:
            for group in np.array_split(numbers, 1 + len(numbers) // _GROUP_ROWS):
                writer.write_table(take(table, group))

    # An unnamed pandas index is stored as a column, but is no part of the data.
    cells = table.select([name for name in own_columns if not name.startswith("__index_level_")])
    while any(pa.types.is_struct(field.type) for field in cells.schema):
        cells = cells.flatten()
    check_names(cells.column_names, files[0].path)
    return Source(
        dict(zip(cells.column_names, cells.columns, strict=True)), [part.num_rows for part in parts], {}, write
    )


def _read_file(path: Path) -> pa.Table:
    try:
        # Spark's timestamps would be read as nanoseconds, in which the year 9999 wraps round to 1816.
        with pq.ParquetFile(path, coerce_int96_timestamp_unit="us") as file:
            check_names(file.schema_arrow.names, path)
            return file.read()
    except pa.ArrowException as error:
        raise InputError(f"{path.name} is not a readable Parquet file: {error}") from error
