"""A batch's statistics against the Schema, on TFDV, with the Schema that would accept the batch."""

import difflib
from collections.abc import Collection
from dataclasses import dataclass

import tensorflow_data_validation as tfdv
from google.protobuf import text_format
from tensorflow_metadata.proto.v0 import schema_pb2, statistics_pb2

from picket_tfx.findings.anomaly import Anomaly
from picket_tfx.formats.anomalies import from_proto
from picket_tfx.formats.records.schema import absent_in

type Statistics = statistics_pb2.DatasetFeatureStatisticsList


@dataclass(frozen=True)
class SchemaReview:
    """The anomalies in one batch, and the Schema changed just enough to accept it."""

    anomalies: list[Anomaly]
    proposed: schema_pb2.Schema


def review_schema(
    statistics: Statistics, schema: schema_pb2.Schema, *, environment: str = "", exclude: Collection[str] = ()
) -> SchemaReview:
    """Validate the features that `environment` has, apart from those in `exclude`, which the proposal leaves as is.

    For serving rows pass `environment=SERVING`, and exclude the label unless the Schema already keeps it from there.
    """
    skipped = {*exclude, *absent_in(schema, environment)}
    batch = statistics_pb2.DatasetFeatureStatisticsList(datasets=[whole_batch(statistics)])
    kept = [feature for feature in batch.datasets[0].features if feature_name(feature) not in skipped]
    del batch.datasets[0].features[:]
    batch.datasets[0].features.extend(kept)

    # tfdv.update_schema knows no environments, and would deprecate the label for being absent at serving time.
    proposed = _with_features(schema, [feature for feature in schema.feature if feature.name not in skipped])
    anomalies = from_proto(tfdv.validate_statistics(batch, proposed))
    if anomalies and batch.datasets[0].num_examples:
        proposed = tfdv.update_schema(proposed, batch)
    features = {feature.name: feature for feature in [*schema.feature, *proposed.feature]}
    return SchemaReview(anomalies, _with_features(proposed, list(features.values())))


def schema_diff(schema: schema_pb2.Schema, proposed: schema_pb2.Schema) -> str:
    """A unified diff of the two as text protos; "" when they are equal."""
    before, after = (text_format.MessageToString(each, as_utf8=True).splitlines(True) for each in (schema, proposed))
    return "".join(difflib.unified_diff(before, after, "schema.pbtxt", "proposed/schema.pbtxt"))


def whole_batch(statistics: Statistics) -> statistics_pb2.DatasetFeatureStatistics:
    """The statistics of all rows, whether or not slices were computed as well."""
    if not statistics.datasets:
        return statistics_pb2.DatasetFeatureStatistics()
    return tfdv.DatasetListView(statistics).get_default_slice_or_die().proto()


def feature_name(feature: statistics_pb2.FeatureNameStatistics) -> str:
    return feature.name or ".".join(feature.path.step)


def _with_features(schema: schema_pb2.Schema, features: list[schema_pb2.Feature]) -> schema_pb2.Schema:
    changed = schema_pb2.Schema()
    changed.CopyFrom(schema)
    del changed.feature[:]
    changed.feature.extend(features)
    return changed
