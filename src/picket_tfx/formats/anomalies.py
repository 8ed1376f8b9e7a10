"""Anomalies as TFDV's proto, and the folder of an ExampleAnomalies artifact.

The proto's own fields carry what TFDV's viewer shows. It has no field for a check's name or numbers, and the viewer
allows no second file, so the whole record also rides as JSON in the annotation of the proto's baseline schema.
"""

import json
import os
from collections.abc import Iterable, Mapping
from typing import Any

import tensorflow as tf
from tensorflow_metadata.proto.v0 import anomalies_pb2

from picket_tfx.core.errors import InputError
from picket_tfx.findings.anomaly import Anomaly, Check, Severity
from picket_tfx.formats.records.shards import split_folder

FILE_NAME = "SchemaDiff.pb"
_TAG = "picket_tfx.anomalies"
_Info = anomalies_pb2.AnomalyInfo

# TFDV calls every departure from the schema an error, even one unseen category in an evaluation split.
_SPOILS_A_MODEL = {
    _Info.UNEXPECTED_DATA_TYPE,
    _Info.VALUE_NESTEDNESS_MISMATCH,
    _Info.NO_DATA_IN_SPAN,
    _Info.DATASET_LOW_NUM_EXAMPLES,
    _Info.CUSTOM_VALIDATION,
}
_ABSENT = {_Info.SCHEMA_MISSING_COLUMN, _Info.FEATURE_TYPE_NOT_PRESENT}
_REQUIRED_PRESENCE = 0.5  # A feature that fewer rows must have is optional, and a small batch may lack it altogether.


def to_proto(anomalies: Iterable[Anomaly], measurements: Mapping[str, object] | None = None) -> anomalies_pb2.Anomalies:
    """`measurements` are JSON values that a check records whether or not it alerts, such as distances."""
    anomalies = list(anomalies)
    proto = anomalies_pb2.Anomalies()
    for anomaly in anomalies:
        info = proto.anomaly_info[anomaly.column] if anomaly.column else proto.dataset_anomaly_info
        if anomaly.column:
            info.path.step[:] = [anomaly.column]
        info.severity = max(info.severity, _Info.Severity.Value(anomaly.severity.upper()))
        info.reason.add(short_description=f"{anomaly.check} {anomaly.severity}", description=anomaly.message)
        info.short_description = "; ".join(dict.fromkeys(reason.short_description for reason in info.reason))
        info.description = " ".join(reason.description for reason in info.reason)
    record = {"anomalies": [anomaly.record() for anomaly in anomalies], "measurements": measurements or {}}
    proto.baseline.annotation.tag.append(_TAG)
    proto.baseline.annotation.comment.append(json.dumps(record, default=lambda numpy_value: numpy_value.tolist()))
    return proto


def from_proto(proto: anomalies_pb2.Anomalies) -> list[Anomaly]:
    """Ours come back as written. TFDV's own come back under the check "schema", one for each reason."""
    if _TAG in proto.baseline.annotation.tag:
        return [Anomaly(**fields) for fields in json.loads(proto.baseline.annotation.comment[0])["anomalies"]]
    infos = sorted((".".join(info.path.step) or name, info) for name, info in proto.anomaly_info.items())
    if proto.HasField("dataset_anomaly_info"):
        infos.append(("", proto.dataset_anomaly_info))
    anomalies = [Anomaly(Check.SCHEMA, "", "The split has no rows.", Severity.ERROR)] if proto.data_missing else []
    optional = {
        feature.name for feature in proto.baseline.feature if feature.presence.min_fraction < _REQUIRED_PRESENCE
    }
    for column, info in infos:
        for reason in info.reason or [_Info.Reason(description=info.description)]:
            spoils = reason.type in _SPOILS_A_MODEL or (reason.type in _ABSENT and column not in optional)
            severity = Severity.ERROR if spoils and info.severity == _Info.ERROR else Severity.WARNING
            message = (reason.description or reason.short_description).strip()
            anomalies.append(Anomaly(Check.SCHEMA, column, message, severity, {"type": _Info.Type.Name(reason.type)}))
    return anomalies


def write_anomalies(
    folder: str, split: str, anomalies: Iterable[Anomaly], measurements: Mapping[str, object] | None = None
) -> None:
    """Write one split of the ExampleAnomalies artifact at `folder`."""
    proto = to_proto(anomalies, measurements)
    tf.io.write_file(os.path.join(split_folder(folder, split), FILE_NAME), proto.SerializeToString())


def read_anomalies(folder: str) -> dict[str, list[Anomaly]]:
    """The anomalies in each split of any ExampleAnomalies artifact."""
    return {split: from_proto(proto) for split, proto in _read_protos(folder).items()}


def read_measurements(folder: str) -> dict[str, dict[str, Any]]:
    """What the check measured in each split; nothing for TFDV's own artifacts."""
    notes = {split: proto.baseline.annotation for split, proto in _read_protos(folder).items()}
    return {
        split: json.loads(note.comment[0])["measurements"] if _TAG in note.tag else {} for split, note in notes.items()
    }


def _read_protos(folder: str) -> dict[str, anomalies_pb2.Anomalies]:
    protos = {}
    for entry in sorted(tf.io.gfile.listdir(folder) if tf.io.gfile.isdir(folder) else []):
        # DistributionValidator names its folders after a pair of splits.
        prefix, _, split = entry.rstrip("/").partition("-")
        if prefix in ("Split", "SplitPair"):
            with tf.io.gfile.GFile(os.path.join(folder, entry, FILE_NAME), "rb") as file:
                protos[split] = anomalies_pb2.Anomalies.FromString(file.read())
    if not protos:
        raise InputError(f"no anomalies at {folder!r}")
    return protos
