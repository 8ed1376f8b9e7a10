import pytest
import tensorflow_data_validation as tfdv

from picket_tfx.checks.schema import review_schema, schema_diff
from picket_tfx.formats.records.schema import SERVING
from tests.tables import people

statistics = tfdv.generate_statistics_from_dataframe


@pytest.fixture
def schema():
    return tfdv.infer_schema(statistics(people(200)))


def test_data_that_fits_proposes_no_change(schema):
    review = review_schema(statistics(people(200, 1)), schema)
    assert (review.anomalies, schema_diff(schema, review.proposed)) == ([], "")


def test_the_proposal_accepts_new_serving_values_and_keeps_the_label(schema):
    serving = statistics(people(200, 1).drop(columns="tax").replace("Tampa", "Zürich"))
    review = review_schema(serving, schema, environment=SERVING, exclude=["tax"])
    assert [(a.column, a.severity) for a in review.anomalies] == [("city", "warning")]
    assert [line for line in schema_diff(schema, review.proposed).splitlines()[2:] if line[0] in "+-"] == [
        '+  value: "Zürich"'
    ]
    assert review_schema(serving, review.proposed, exclude=["tax"]).anomalies == []


def test_a_curated_environment_excuses_the_label_at_serving_time_only(schema):
    schema.default_environment.extend(["TRAINING", SERVING])
    tfdv.get_feature(schema, "tax").not_in_environment.append(SERVING)
    rows = statistics(people(200).drop(columns="tax"))
    assert review_schema(rows, schema, environment=SERVING).anomalies == []
    assert [a.severity for a in review_schema(rows, schema, environment="TRAINING").anomalies] == ["error"]


def test_an_optional_feature_that_a_batch_lacks_is_only_a_warning(schema):
    feature = tfdv.get_feature(schema, "tax")
    feature.ClearField("shape")
    feature.presence.ClearField("min_fraction")
    review = review_schema(statistics(people(200).drop(columns="tax")), schema)
    assert {a.severity for a in review.anomalies} == {"warning"}


def test_an_empty_batch_is_an_error(schema):
    review = review_schema(type(statistics(people(5)))(), schema)
    assert [a.severity for a in review.anomalies] == ["error"]
