"""What a Schema says about a table's columns: their stored types, and their kinds."""

import pyarrow as pa
from tensorflow_metadata.proto.v0 import schema_pb2

from picket_tfx.core.errors import InputError
from picket_tfx.core.text import listed
from picket_tfx.table.spec import Kind, Role

SERVING = "SERVING"
_TYPES = {schema_pb2.INT: pa.int64(), schema_pb2.FLOAT: pa.float32(), schema_pb2.BYTES: pa.large_binary()}
_NOT_CELLS = ("image_domain", "audio_domain", "video_domain")


def arrow_types(schema: schema_pb2.Schema) -> dict[str, pa.DataType]:
    """The type of one value of each feature that a tf.Example can hold."""
    return {feature.name: _TYPES[feature.type] for feature in schema.feature if feature.type in _TYPES}


def column_kinds(schema: schema_pb2.Schema) -> dict[str, Kind]:
    """The kinds that the Schema's domains state.

    Other features take the kind that their values suggest, since a type alone does not tell a count from a row
    counter, or a category from a date.
    """
    kinds: dict[str, Kind] = {}
    for feature in schema.feature:
        if feature.int_domain.is_categorical or feature.float_domain.is_categorical:
            kinds[feature.name] = Kind.CATEGORICAL
        elif feature.HasField("natural_language_domain"):
            kinds[feature.name] = Kind.TEXT
        elif feature.HasField("time_domain"):
            kinds[feature.name] = Kind.TIMESTAMP
        elif feature.HasField("float_domain"):
            kinds[feature.name] = Kind.NUMERIC
    return {name: kinds[name] for name in arrow_types(schema) if name in kinds}


def check_features(schema: schema_pb2.Schema, role: str, *names: str) -> None:
    """Refuse a name that the Schema lacks, saying what `role` it was given. "" stands for none."""
    known = [feature.name for feature in schema.feature]
    for name in filter(None, names):
        if name not in known:
            raise InputError(f"The {role} {name!r} is not in the Schema; its features are {listed(known)}.")
        if role in ("label", "key") and name not in arrow_types(schema):
            raise InputError(f"The {role} {name!r} has no values: the Schema gives it no type.")


def absent_in(schema: schema_pb2.Schema, environment: str) -> set[str]:
    """The features that the Schema keeps out of an environment."""

    def present(feature: schema_pb2.Feature) -> bool:
        if environment in feature.in_environment:
            return True
        by_default = environment in schema.default_environment or not feature.in_environment
        return by_default and environment not in feature.not_in_environment

    return {feature.name for feature in schema.feature if environment and not present(feature)}


def is_retired(feature: schema_pb2.Feature) -> bool:
    """Whether the Schema lists a feature that no model should read, and that TFDV does not validate."""
    stages = ("PLANNED", "ALPHA", "DEPRECATED", "DEBUG_ONLY", "DISABLED")
    return feature.deprecated or schema_pb2.LifecycleStage.Name(feature.lifecycle_stage) in stages


def unread_features(schema: schema_pb2.Schema) -> dict[str, Role]:
    """The features that the Schema keeps from any model of queries, each with its reason."""
    reasons = {
        Role.UNTYPED: {feature.name for feature in schema.feature} - set(arrow_types(schema)),
        Role.MEDIA: {feature.name for feature in schema.feature if feature.WhichOneof("domain_info") in _NOT_CELLS},
        Role.RETIRED: {feature.name for feature in schema.feature if is_retired(feature)},
        Role.NOT_SERVED: absent_in(schema, SERVING),
    }
    return {name: reason for reason, names in reasons.items() for name in sorted(names)}
