"""Which files a table is made of, their format, and what their folders' names add to their rows."""

import collections
import re
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from urllib.parse import unquote

from picket_tfx.core.errors import InputError
from picket_tfx.formats.readers.source import InputFile, check_same_names


class Format(StrEnum):
    CSV = "CSV"
    PARQUET = "Parquet"
    JSON_LINES = "JSON Lines"
    EXCEL = "Excel"
    TFRECORD = "TFRecord"


FORMATS = {
    **dict.fromkeys((".csv", ".tsv", ".txt"), Format.CSV),
    **dict.fromkeys((".parquet", ".pq"), Format.PARQUET),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), Format.JSON_LINES),
    ".xlsx": Format.EXCEL,
    **dict.fromkeys((".tfrecord", ".tfrecords"), Format.TFRECORD),
}
# Such a table's folder also holds the files of rows that were deleted or replaced.
_TABLE_LOGS = {"_delta_log": "Delta Lake", ".hoodie": "Hudi"}
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def list_files(path: Path) -> list[InputFile]:
    """The file at `path`, or the files of one format under it, in order of name."""
    if not path.exists():
        raise InputError(f"no such file or folder: {path}")
    if not path.is_dir():
        return [InputFile(path, {})]
    found = sorted(path.rglob("*"))
    for log in (*found, *(above / name for above in path.resolve().parents for name in _TABLE_LOGS)):
        if log.name in _TABLE_LOGS and log.is_dir():
            raise InputError(
                f"{log.parent} is a {_TABLE_LOGS[log.name]} table, whose files also hold deleted rows; "
                "export its current rows as Parquet"
            )
    paths = [
        each for each in found if each.is_file() and each.stat().st_size and not _is_hidden(each.relative_to(path))
    ]
    formats = {each: FORMATS.get(suffix_of(each) or "") for each in paths}
    if not (known := collections.Counter(filter(None, formats.values()))):
        raise InputError(f"{path} holds no CSV, TSV, Parquet, JSON Lines, xlsx or TFRecord file")
    [(usual, _)] = known.most_common(1)
    for each in paths:
        if formats[each] != usual:
            raise InputError(f"{each} is not {usual} like the other files; move it, or start its name with _")
    return _with_partitions(paths, path)


def suffix_of(file: Path) -> str | None:
    """The suffix that gives a file's format. Shards are named like a.csv-00000-of-00002 or data_tfrecord-00000.gz."""
    name = re.sub(r"(-\d+(-of-\d+)?)?(\.(gz|gzip|bz2|zst))?$", "", file.name.lower())
    suffix = Path(name).suffix
    if suffix in FORMATS:
        return suffix
    if "tfrecord" in name:
        return ".tfrecord"
    return None if suffix else ".csv"


def _is_hidden(relative: Path) -> bool:
    """Dot files, markers such as _SUCCESS, and the lock files of Excel."""
    return any(name.startswith((".", "_", "~$")) for name in relative.parts)


def _with_partitions(paths: Sequence[Path], root: Path) -> list[InputFile]:
    """A partition's values are integers if they all are, without padding; else text."""
    texts = []
    for path in paths:
        pairs = (folder.split("=", 1) for folder in path.parent.relative_to(root).parts if "=" in folder[1:])
        texts.append({unquote(name): None if value == _NULL_PARTITION else unquote(value) for name, value in pairs})
        check_same_names(list(texts[-1]), path, list(texts[0]), paths[0])
    whole = {name for name in texts[0] if all(re.fullmatch(r"0|-?[1-9]\d{0,17}", each[name] or "0") for each in texts)}
    return [
        InputFile(path, {name: int(value) if value and name in whole else value or None for name, value in own.items()})
        for path, own in zip(paths, texts, strict=True)
    ]
