"""TableExampleGen: a table as people save it, as Examples."""

# ruff: noqa: RUF012 (TFX reads a spec from plain class attributes)

import hashlib
import os
import re
import tempfile
from collections import Counter
from collections.abc import Iterator
from typing import Any, override

import numpy as np
from tfx import types
from tfx.components.example_gen import component, driver
from tfx.components.example_gen import utils as example_gen
from tfx.dsl.components.base import base_beam_executor, executor_spec
from tfx.dsl.io import fileio
from tfx.orchestration.data_types import RuntimeParameter
from tfx.proto import example_gen_pb2, range_config_pb2
from tfx.types import standard_artifacts
from tfx.types.component_spec import ChannelParameter, ExecutionParameter

from picket_tfx.components import artifacts
from picket_tfx.components.artifacts import Artifacts
from picket_tfx.core.errors import InputError
from picket_tfx.core.text import listed
from picket_tfx.formats.readers.files import FORMATS
from picket_tfx.formats.records import shards
from picket_tfx.formats.records.carried_spec import write_spec
from picket_tfx.formats.records.schema import arrow_types
from picket_tfx.formats.records.table_examples import stored_spec, stored_types, to_chunks
from picket_tfx.formats.tables import Table, read_table
from picket_tfx.proto.picket_pb2 import TableExampleGenConfig

EVERYTHING = "*"
_PLAIN_FILE = re.compile(rf"(.*[^/])/([\w .=+-]+({'|'.join(map(re.escape, FORMATS))})(\.gz)?)")
_BLOCK_BYTES = 1 << 22


class TableExampleGenSpec(types.ComponentSpec):
    PARAMETERS = {
        "input_base": ExecutionParameter(type=str),
        "input_config": ExecutionParameter(type=example_gen_pb2.Input),
        "output_config": ExecutionParameter(type=example_gen_pb2.Output),
        "range_config": ExecutionParameter(type=range_config_pb2.RangeConfig, optional=True),
        "config": ExecutionParameter(type=TableExampleGenConfig),
    }
    INPUTS = {"schema": ChannelParameter(type=standard_artifacts.Schema, optional=True)}
    OUTPUTS = {"examples": ChannelParameter(type=standard_artifacts.Examples)}


def locate(
    table: str | os.PathLike[str] | RuntimeParameter, pattern: str = EVERYTHING
) -> tuple[str | RuntimeParameter, example_gen_pb2.Input]:
    """A table's path as `input_base` and `input_config`. A file becomes its folder and its name, as Kubeflow needs."""
    table = os.fspath(table) if isinstance(table, os.PathLike) else table
    if pattern == EVERYTHING and isinstance(table, str) and (file := _PLAIN_FILE.fullmatch(table)):
        table, pattern = file[1], file[2]
    return table, example_gen.make_default_input_config(pattern)


def _sources(base: str, pattern: str) -> list[str]:
    """The files and folders that one input split reads."""
    path = base if pattern == EVERYTHING else os.path.join(base, pattern)
    found = [path] if fileio.exists(path) else sorted(map(str, fileio.glob(path)))
    if not found:
        raise InputError(f"no such file or folder: {path}")
    return found


def _files(sources: list[str]) -> Iterator[str]:
    for source in sources:
        if fileio.isdir(source):
            yield from sorted(os.path.join(parent, name) for parent, _, names in fileio.walk(source) for name in names)
        else:
            yield source


def _read(base: str, pattern: str) -> Table:
    sources = _sources(base, pattern)
    if sources in ([base], [os.path.join(base, pattern)]):
        return read_table(sources[0])
    # The folders below the pattern's fixed part may be partitions, however few of them match.
    root = os.path.dirname(re.split(r"[*?\[]", os.path.join(base, pattern))[0])
    if len(sources) == 1 and "=" not in sources[0].removeprefix(root):
        return read_table(sources[0])
    with tempfile.TemporaryDirectory() as folder:
        for file in _files(sources):
            copy = os.path.join(folder, file.removeprefix(root).lstrip("/"))
            os.makedirs(os.path.dirname(copy), exist_ok=True)
            fileio.copy(file, copy)
        return read_table(folder)


class Driver(driver.FileBasedDriver):
    """Fingerprints the files' content. TFX's own fingerprint misses an edit within one second, or in a subfolder."""

    def resolve_exec_properties(self, exec_properties: dict[str, Any], *information: Any) -> dict[str, Any]:
        resolved = super().resolve_exec_properties(exec_properties, *information)
        digest = hashlib.sha256()
        for split in artifacts.read_config(resolved, example_gen_pb2.Input, "input_config").splits:
            for path in _files(_sources(resolved["input_base"], split.pattern)):
                digest.update(f"{path}\0{fileio.stat(path).length}\0".encode())
                with fileio.open(path, "rb") as file:
                    while block := file.read(_BLOCK_BYTES):
                        digest.update(block)
        return resolved | {example_gen.FINGERPRINT_PROPERTY_NAME: f"sha256:{digest.hexdigest()}"}


class Executor(base_beam_executor.BaseBeamExecutor):
    @override
    def Do(self, input_dict: Artifacts, output_dict: Artifacts, exec_properties: dict[str, Any]) -> None:
        key = artifacts.read_config(exec_properties, TableExampleGenConfig).key
        inputs = artifacts.read_config(exec_properties, example_gen_pb2.Input, "input_config")
        outputs = artifacts.read_config(exec_properties, example_gen_pb2.Output, "output_config")
        base, (output,) = exec_properties["input_base"], output_dict["examples"]
        fingerprint = exec_properties.get(example_gen.FINGERPRINT_PROPERTY_NAME) or ""
        if "num_files:0," in fingerprint and fileio.exists(base) and not fileio.isdir(base):
            raise InputError(f"This runner cannot see changes to {base}; give its folder, and its name as the pattern.")
        splits = example_gen.generate_output_split_names(inputs, outputs)
        ends = np.cumsum([split.hash_buckets for split in outputs.split_config.splits] or [1], dtype=np.uint64)
        stored = arrow_types(artifacts.read_schema(input_dict["schema"][0])) if input_dict.get("schema") else {}

        counts = Counter(dict.fromkeys([*(f"rows/{name}" for name in splits), "unreadable"], 0))
        shard = 0
        for source in inputs.splits:
            table = _read(base, source.pattern)
            if key and key not in table.names:
                raise InputError(f"There is no key {key!r}; the columns are {listed(table.names)}.")
            stored = stored_types(table, key) | stored
            if not shard:
                write_spec(stored_spec(table, stored), output.uri)
            for chunk in to_chunks(table, stored, key):
                chosen = np.searchsorted(ends, chunk.hashes % ends[-1], side="right")
                for index, name in enumerate(splits if outputs.split_config.splits else [source.name]):
                    records = chunk.records[chunk.readable & (chosen == index)]
                    counts[f"rows/{name}"] += _write(shards.split_folder(output.uri, name), shard, records)
                if not chunk.readable.all():
                    folder = os.path.join(output.uri, artifacts.UNREADABLE)
                    counts["unreadable"] += _write(folder, shard, chunk.records[~chunk.readable])
                shard += 1
        shards.clear_staging(output.uri)
        span, version = (int(exec_properties.get(name) or 0) for name in ("span", "version"))
        artifacts.mark_examples(output, splits, span, version)
        origin = {"table": base, "patterns": [source.pattern for source in inputs.splits], "span": span}
        artifacts.describe(output, {**origin, "key": key, "rows": counts.total(), **counts})


def _write(folder: str, shard: int, records: np.ndarray) -> int:
    with shards.shard_writer(shards.shard_path(folder, shard)) as write:
        write(records)
    return len(records)


class TableExampleGen(component.FileBasedExampleGen):
    """Reads CSV, TSV, Parquet, JSON Lines, xlsx or TFRecord with `picket audit`'s reader, in one process's memory.

    Each record carries its row number where no Schema or model sees it. Lines that cannot be read join no split: they
    lie in the artifact's folder `unreadable`, and TrainingFilter reports them.

    Args:
        input_base: a file or a folder. As a runtime parameter on Kubeflow, a folder.
        input_config, output_config, range_config: patterns, spans and splits, as for the stock ExampleGen.
        config: names the key.
        schema: stores each feature that it lists in its type. Give it for serving rows and for later spans.

    Outputs:
        examples: Examples, by default two thirds in "train" and a third in "eval".
    """

    SPEC_CLASS = TableExampleGenSpec
    EXECUTOR_SPEC = executor_spec.BeamExecutorSpec(Executor)
    DRIVER_CLASS = Driver

    def __init__(
        self,
        input_base: str | RuntimeParameter,
        input_config: example_gen_pb2.Input | RuntimeParameter | None = None,
        output_config: example_gen_pb2.Output | RuntimeParameter | None = None,
        range_config: range_config_pb2.RangeConfig | RuntimeParameter | None = None,
        config: TableExampleGenConfig | RuntimeParameter | None = None,
        schema: types.BaseChannel | None = None,
    ) -> None:
        if not input_base:
            raise InputError(f"TableExampleGen needs the path of a table; got {input_base!r}.")
        if input_config is None:
            input_base, input_config = locate(input_base)
        known = (
            input_config if isinstance(input_config, example_gen_pb2.Input) else example_gen.make_default_input_config()
        )
        output_config = output_config or example_gen.make_default_output_config(known)
        if isinstance(output_config, example_gen_pb2.Output):
            if output_config.split_config.partition_feature_name:
                raise InputError("TableExampleGen splits by config.key; leave partition_feature_name unset.")
            try:
                example_gen.generate_output_split_names(known, output_config)
            except RuntimeError as error:
                raise InputError(str(error)) from error
        spec = TableExampleGenSpec(
            input_base=input_base,
            input_config=input_config,
            output_config=output_config,
            range_config=range_config,
            config=config or TableExampleGenConfig(),
            schema=schema,
            examples=types.Channel(type=standard_artifacts.Examples),
        )
        # Kubeflow runs a driver only for subclasses of FileBasedExampleGen, whose own constructor fixes the spec.
        super(component.FileBasedExampleGen, self).__init__(spec=spec)
