"""JSON Lines: an object on each line. Rows are written back as the very lines that were read."""

import contextlib
import itertools
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from picket_tfx.core.errors import InputError
from picket_tfx.formats.readers.source import CHUNK_ROWS, Cells, InputFile, Source, Spool, check_names, place, read_text

type Json = dict[str, Any]
_DECODER = json.JSONDecoder()


def read(files: Sequence[InputFile]) -> Source:
    """Read files of objects. A key that a line lacks is a missing cell; nested objects give columns like "a.b"."""
    spool, sizes, chunks = Spool(), [], []
    problems: dict[int, str] = {}
    for file in files:
        first_row, earlier_problems = len(spool), len(problems)
        lines = ((number, line) for number, line in enumerate(read_text(file.path).lines(), start=1) if line.strip())
        for chunk in itertools.batched(lines, CHUNK_ROWS, strict=False):
            records = [_parse(line) for _, line in chunk]
            for at in (at for at, record in enumerate(records) if record is None):
                problems[len(spool) + at] = f"{place(chunk[at][0], file, files)} is not a JSON object"
            spool.extend([_original(line, record, file) for (_, line), record in zip(chunk, records, strict=True)])
            columns = _columns([record or {} for record in records], "", file.path)
            check_names([name for name, _ in columns], file.path)
            chunks.append((len(chunk), {name: _array(values) for name, values in columns}))
        sizes.append(len(spool) - first_row)
        if len(problems) - earlier_problems > sizes[-1] / 2:
            raise InputError(f"{file.path.name} is not JSON Lines, which has one object on each line")

    def write(numbers: np.ndarray, target: Path) -> None:
        with pa.output_stream(str(target)) as stream:
            stream.writelines(map(b"".join, spool.read(numbers)))

    names = list(dict.fromkeys(name for _, own in chunks for name in own))
    check_names(names, files[0].path)
    joined = {
        name: _joined([own.get(name, pa.chunked_array([pa.nulls(size)])) for size, own in chunks]) for name in names
    }
    # An object that is null throughout one chunk is no column of its own.
    parents = {name[: dot.start()] for name in names for dot in re.finditer(r"\.", name)}
    kept = {name: own for name, own in joined.items() if name not in parents or getattr(own, "type", None) != pa.null()}
    return Source(kept, sizes, problems, write)


def _parse(line: str) -> Json | None:
    text = line.strip(" \t\r\n")
    try:
        record, end = _DECODER.raw_decode(text)  # On short lines, `json.loads` adds much overhead.
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) and end == len(text) else None


def _original(line: str, record: Json | None, file: InputFile) -> bytes:
    """The line, ended, and with its partition's cells before its own."""
    if file.partition and record is not None and (added := file.added_cells(record)):
        line = json.dumps(added)[:-1] + (", " if record else "") + line.lstrip()[1:]
    return (line if line.endswith(("\n", "\r")) else line + "\n").encode()


def _columns(records: list[Json], prefix: str, path: Path) -> list[tuple[str, list[Any]]]:
    """Each key's name and values, with the keys of nested objects after their parent's name."""
    keys = list(dict.fromkeys(itertools.chain.from_iterable(records)))
    check_names(keys, path)
    columns = []
    for key in keys:
        values = list(map(dict.get, records, itertools.repeat(key)))
        types = set(map(type, values)) - {type(None)}
        if dict in types:
            columns += _columns([value if type(value) is dict else {} for value in values], f"{prefix}{key}.", path)
            values = [None if type(value) is dict else value for value in values]
        if types != {dict}:
            columns.append((prefix + key, values))
    return columns


def _array(values: list[Any]) -> Cells:
    """In one Arrow type if one holds every value as it is; else numbers stay numbers and the rest is text."""
    types = set(map(type, values)) - {type(None)}
    if list in types:
        values = [value if value is None or type(value) is list else [value] for value in values]
    if bool not in types or len(types) == 1:
        with contextlib.suppress(pa.ArrowException, OverflowError, UnicodeError):
            return pa.chunked_array([pa.array(values)])
    if list in types:
        return pa.chunked_array([pa.array([value and list(map(_text, value)) for value in values])])
    return np.array(
        [value if value is None or type(value) in (int, float) else _text(value) for value in values], object
    )


def _joined(chunks: list[Cells]) -> Cells:
    """One column from chunks that were each typed alone."""
    types = {getattr(chunk, "type", None) for chunk in chunks} - {pa.null()}
    arrays = [chunk for chunk in chunks if isinstance(chunk, pa.ChunkedArray)]
    if types == {pa.int64(), pa.float64()}:
        types = {pa.float64()}
    if len(arrays) == len(chunks) and len(types) <= 1:
        (common,) = types or [pa.null()]
        with contextlib.suppress(pa.ArrowInvalid):  # Arrow refuses an integer that a float would round.
            return pa.chunked_array([part for array in arrays for part in array.cast(common).chunks], common)
    return _array(
        [cell for chunk in chunks for cell in (chunk if isinstance(chunk, np.ndarray) else chunk.to_pylist())]
    )


def _text(value: object) -> str:
    # JSON can spell half a surrogate pair.
    return value.encode(errors="replace").decode() if isinstance(value, str) else json.dumps(value)
