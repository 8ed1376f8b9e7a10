"""JSON Lines: an object on each line. Rows are written back as the very lines that were read."""

import io
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from picket_tfx.core.errors import InputError
from picket_tfx.formats.readers.source import Source, check_names, place, read_text


def read(paths: Sequence[Path]) -> Source:
    """Read files of objects. A key that a line lacks is a missing cell; nested objects give columns like "a.b"."""
    lines: list[str] = []
    records: list[dict[str, Any]] = []
    problems: dict[int, str] = {}
    for path in paths:
        first_row, earlier_problems = len(records), len(problems)
        for number, line in enumerate(io.StringIO(str(read_text(path)), newline=""), start=1):
            if not line.strip():
                continue
            try:
                record = json.loads(line)
            except (ValueError, RecursionError):
                record = None
            if not isinstance(record, dict):
                problems[len(records)] = f"{place(number, path, paths)} is not a JSON object"
                record = {}
            records.append(record)
            lines.append(line if line.endswith(("\n", "\r")) else line + "\n")
        if len(problems) - earlier_problems > (len(records) - first_row) / 2:
            raise InputError(f"{path.name} is not JSON Lines, which has one object on each line")
    originals = np.array(lines, dtype=object)

    def write(numbers: np.ndarray, target: Path) -> None:
        with pa.output_stream(str(target)) as stream:
            stream.write("".join(originals[numbers]).encode())

    columns = _columns(records, "", paths[0])
    check_names([name for name, _ in columns], paths[0])
    return Source(pa.table(dict(columns)), problems, write)


def _columns(records: list[dict[str, Any]], prefix: str, path: Path) -> list[tuple[str, pa.Array]]:
    keys: dict[str, Any] = {}
    for record in records:
        keys.update(record)
    check_names(list(keys), path)
    columns = []
    for key in keys:
        values = [record.get(key) for record in records]
        types = set(map(type, values)) - {type(None)}
        if dict in types:
            columns += _columns([value if type(value) is dict else {} for value in values], f"{prefix}{key}.", path)
            values = [None if type(value) is dict else value for value in values]
        if list in types:
            values = [value if value is None or type(value) is list else [value] for value in values]
        if types != {dict}:
            columns.append((prefix + key, _array(values)))
    return columns


def _array(values: list[Any]) -> pa.Array:
    try:
        return pa.array(values)
    except (pa.ArrowException, OverflowError, UnicodeError):
        # Values of several types become text, which is typed like a CSV column.
        return pa.array([_text(value) for value in values])


def _text(value: Any) -> Any:
    if isinstance(value, list):
        return [_text(item) if isinstance(item, str) else json.dumps(item) for item in value]
    if isinstance(value, str):
        return value.encode(errors="replace").decode()  # JSON can spell half a surrogate pair
    return None if value is None else json.dumps(value)
