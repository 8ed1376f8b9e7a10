"""Parquet files. Rows are written back under the input's own schema."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from picket_tfx.core.errors import InputError
from picket_tfx.formats.readers.source import Source, check_names, check_same_names


def read(paths: Sequence[Path], root: Path) -> Source:
    """Read files that share their columns. Folders under `root` named like "year=2024" give a column."""
    schemas: list[pa.Schema] = []
    for path in paths:
        try:
            schemas.append(pq.read_schema(path))
        except pa.ArrowException as error:
            raise InputError(f"{path.name} is not a readable Parquet file: {error}") from error
        check_names(schemas[-1].names, path)
        check_same_names(sorted(schemas[-1].names), path, sorted(schemas[0].names), paths[0])
        for field in schemas[-1]:
            expected = schemas[0].field(field.name).type
            if field.type != expected and pa.null() not in (field.type, expected):
                raise InputError(f"{field.name!r} is {field.type} in {path.name} but {expected} in {paths[0].name}")
    files, layout = list(map(str, paths)), {"partitioning": "hive", "partition_base_dir": str(root)}
    partitions = [field for field in ds.dataset(files, **layout).schema if field.name not in schemas[0].names]
    schema = pa.unify_schemas([*schemas, pa.schema(partitions)])
    table = ds.dataset(files, schema=schema, **layout).to_table()

    def write(numbers: np.ndarray, target: Path) -> None:
        pq.write_table(table.take(numbers), target)

    # An unnamed pandas index is stored as a column, but is no part of the data.
    cells = table.drop([name for name in table.column_names if name.startswith("__index_level_")])
    while any(pa.types.is_struct(field.type) for field in cells.schema):
        cells = cells.flatten()
    check_names(cells.column_names, paths[0])
    return Source(cells, {}, write)
