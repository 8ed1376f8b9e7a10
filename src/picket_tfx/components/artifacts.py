"""What executors do with artifacts: find their files, read their inputs, and describe their outputs."""

import json
import os
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import apache_beam as beam
import numpy as np
from google.protobuf import json_format, message
from tensorflow_metadata.proto.v0 import schema_pb2
from tfx import types
from tfx.components.util import examples_utils
from tfx.dsl.io import fileio
from tfx.proto import example_gen_pb2
from tfx.types import artifact_utils
from tfx.utils import io_utils

from picket_tfx.beam.examples import ReadBatches, SampleRecords, WriteShard
from picket_tfx.core.errors import InputError
from picket_tfx.core.text import listed
from picket_tfx.findings.anomaly import Anomaly
from picket_tfx.formats import anomalies
from picket_tfx.formats.records import shards
from picket_tfx.formats.records.carried_spec import read_spec
from picket_tfx.table.spec import TableSpec

type Artifacts = dict[str, list[types.Artifact]]

DESCRIPTION = "properties.json"
UNREADABLE = "unreadable"
_FILE_FORMAT = "tfrecords_gzip"


def read_config[Config: message.Message](
    exec_properties: Mapping[str, Any], kind: type[Config], name: str = "config"
) -> Config:
    """A proto setting. Given as a runtime parameter, it is first seen here."""
    try:
        return json_format.Parse(exec_properties[name], kind())
    except json_format.ParseError as error:
        raise InputError(f"{name} is not a {kind.__name__} in JSON: {str(error).splitlines()[0]}") from error


def read_schema(schema: types.Artifact) -> schema_pb2.Schema:
    return io_utils.SchemaReader().read(io_utils.get_only_uri_in_dir(schema.uri))


def split_names(artifact: types.Artifact) -> list[str]:
    return artifact_utils.decode_split_names(artifact.split_names)


def check_splits(examples: types.Artifact, wanted: Iterable[str]) -> None:
    """Refuse a split that the artifact lacks."""
    splits = split_names(examples)
    for name in wanted:
        if name not in splits:
            raise InputError(f"There is no split {name!r}; the splits are {listed(splits)}.")


def split_files(examples: Sequence[types.Artifact], *splits: str) -> list[str]:
    """The TFRecord files of some splits of one or more Examples artifacts."""
    for artifact in examples:
        check_splits(artifact, splits)
        if (payload := examples_utils.get_payload_format_string(artifact)) != "FORMAT_TF_EXAMPLE":
            raise InputError(f"The Examples must hold tf.Example records; they hold {payload}.")
    patterns = [pattern for split in splits for pattern in examples_utils.get_split_file_patterns([*examples], split)]
    return [str(path) for pattern in patterns for path in sorted(fileio.glob(pattern))]


def unreadable_files(examples: Sequence[types.Artifact]) -> list[str]:
    """The files of the lines that TableExampleGen could not read and kept out of every split. `Decoder` reads them."""
    folders = [os.path.join(artifact.uri, UNREADABLE) for artifact in examples]
    return [os.path.join(f, str(name)) for f in folders if fileio.isdir(f) for name in sorted(fileio.listdir(f))]


def sample_records(
    make_pipeline: Callable[[], beam.Pipeline], scratch: str, seed: int, *samples: tuple[Sequence[str], int]
) -> list[list[bytes]]:
    """For each pair of files and a size, a seeded sample. One Beam job draws them, and only they reach the driver.

    `scratch` is a folder that the workers can write to, such as an output artifact's. Nothing is left in it.
    """
    folder = os.path.join(scratch, f"_samples-{uuid.uuid4().hex}")
    paths = [shards.shard_path(os.path.join(folder, "drawn"), index) for index in range(len(samples))]
    with make_pipeline() as pipeline:
        for index, (files, size) in enumerate(samples):
            batches = pipeline | f"Read[{index}]" >> ReadBatches(files)
            batches | f"Sample[{index}]" >> SampleRecords(size, seed) | f"Write[{index}]" >> WriteShard(paths[index])
    drawn = [shards.read_records([path]) for path in paths]
    fileio.rmtree(folder)
    return drawn


def inherit(output: types.Artifact, examples: Sequence[types.Artifact], splits: Sequence[str]) -> None:
    """Give output Examples their `splits`, the span and version of the latest input, and the formats that we write."""
    latest = _latest(examples)
    mark_examples(output, splits, span_of(latest), _number(latest, "version"))


def mark_examples(output: types.Artifact, splits: Sequence[str], span: int, version: int) -> None:
    """Set the properties that stock components expect of Examples."""
    output.split_names = artifact_utils.encode_split_names(list(splits))
    output.span, output.version = span, version
    # ExampleGen writes these two as custom properties, and resolvers look in either place.
    output.set_int_custom_property("span", span)
    output.set_int_custom_property("version", version)
    examples_utils.set_payload_format(output, example_gen_pb2.FORMAT_TF_EXAMPLE)
    examples_utils.set_file_format(output, _FILE_FORMAT)


def carried_spec(examples: Sequence[types.Artifact]) -> TableSpec | None:
    """The TableSpec of the latest of `examples`, if it carries one."""
    return read_spec(_latest(examples).uri)


def _latest(examples: Sequence[types.Artifact]) -> types.Artifact:
    return max(examples, key=lambda artifact: (span_of(artifact), _number(artifact, "version")))


def span_of(examples: types.Artifact) -> int:
    return _number(examples, "span")


def write_anomalies(
    output: types.Artifact,
    span: int,
    found: Mapping[str, Sequence[Anomaly]],
    measurements: Mapping[str, Mapping[str, Any]] | None = None,
) -> None:
    """Fill an ExampleAnomalies artifact. `found` and `measurements` are by split."""
    output.split_names, output.span = artifact_utils.encode_split_names(list(found)), span
    for split, own in found.items():
        anomalies.write_anomalies(output.uri, split, own, (measurements or {}).get(split))
    output.set_int_custom_property("anomalies", sum(map(len, found.values())))


def describe(output: types.Artifact, properties: Mapping[str, Any]) -> None:
    """Record counts, thresholds and names as custom properties, and in a file so that the folder describes itself.

    None is skipped. Lists and dicts go to the file alone.
    """
    given = {name: value for name, value in properties.items() if value is not None}
    write_json({"type": output.type_name, **given}, os.path.join(output.uri, DESCRIPTION))
    for name, value in given.items():
        value = value.item() if isinstance(value, np.generic) else value
        if isinstance(value, int):
            output.set_int_custom_property(name, int(value))
        elif isinstance(value, float):
            output.set_float_custom_property(name, value)
        elif isinstance(value, str):
            output.set_string_custom_property(name, value)


def read_description(folder: str) -> dict[str, Any]:
    """What `describe` recorded for the artifact at `folder`; nothing if it was made some other way."""
    path = os.path.join(folder, DESCRIPTION)
    return read_json(path) if fileio.exists(path) else {}


def write_json(values: Any, path: str) -> None:
    """Also how a Beam job's last step hands its outcome to the driver."""
    io_utils.write_string_file(path, json.dumps(values, indent=1, default=lambda numpy: numpy.tolist()) + "\n")


def read_json(path: str) -> Any:
    return json.loads(io_utils.read_string_file(path))


def _number(artifact: types.Artifact, name: str) -> int:
    # Kubeflow delivers integers as floats.
    custom = artifact.get_custom_property(name) if artifact.has_custom_property(name) else 0
    return int(custom or getattr(artifact, name))
