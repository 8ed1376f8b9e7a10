import numpy as np
import pandas as pd
import pytest
import tensorflow_data_validation as tfdv
from tensorflow_metadata.proto.v0 import schema_pb2

from picket_tfx.checks.skew import Thresholds, compare_batches, compare_served, stats_options
from picket_tfx.core.errors import InputError
from tests.tables import people

NO_SCHEMA = schema_pb2.Schema()


def table(rows, seed):
    rng = np.random.default_rng(seed + 100)
    return people(rows, seed).assign(
        id=[f"{seed}-{row}" for row in range(rows)],
        street=rng.zipf(1.3, rows).astype(str),
        tip=np.where(rng.random(rows) < 0.7, 0, rng.lognormal(size=rows).round(1)),
        floor=np.where(rng.random(rows) < 0.2, np.nan, rng.poisson(3, rows)),
        constant=5,
    )


def statistics(frame, options=None):
    return tfdv.generate_statistics_from_dataframe(frame.reset_index(drop=True), options or stats_options())


@pytest.fixture(scope="module")
def training():
    return statistics(table(3000, 0))


def found(training, rows, schema=NO_SCHEMA, **options):
    return {a.column: a for a in compare_batches(training, statistics(rows), schema, **options).anomalies}


@pytest.mark.parametrize("options", [tfdv.StatsOptions(), stats_options()], ids=["deciles", "percentiles"])
def test_random_halves_raise_nothing_and_still_record_distances(options):
    for seed, rows in enumerate([20, 60, 200, 600, 2000, 10000]):
        frame = table(rows, seed).sample(frac=1, random_state=seed)
        result = compare_batches(statistics(frame[::2], options), statistics(frame[1::2], options), NO_SCHEMA)
        assert result.anomalies == []
        assert set(result.distances) == set(frame)


def test_ten_rows_raise_nothing(training):
    assert [found(training, table(10, seed)) for seed in (1, 2, 3)] == [{}] * 3


def test_each_fault_is_named_with_its_culprit(training):
    rows = table(1000, 1)
    rows.loc[:149, "age"] = -1
    rows.loc[:299, "tax"] = 12000.5
    rows.loc[:399, "state"] = None
    rows = rows.assign(tip=0.0, salary=rows["salary"] * 100, city=rows["city"].str.upper(), years="ten")
    anomalies = found(training, rows.drop(columns="floor"))
    culprits = {name: anomaly.details["culprit"] for name, anomaly in anomalies.items()}
    assert culprits.pop("salary").startswith("above") and culprits.pop("city")
    assert culprits == {
        "age": "-1", "tax": "12000.5", "state": "(missing)", "tip": "0", "years": "(text)", "floor": "(missing)"
    }  # fmt: skip
    assert "age = -1 has a share of 0.0% in training and 15.0% in serving" in anomalies["age"].message


def test_a_recorded_distance_follows_from_its_bins_and_counts(training):
    for record in compare_batches(training, statistics(table(500, 1)), NO_SCHEMA).distances.values():
        assert (sum(record["baseline"]), sum(record["current"])) == pytest.approx((3000, 500), abs=8)
        change = pd.Series(record["baseline"]).pipe(lambda c: c / c.sum()) - np.divide(
            record["current"], sum(record["current"])
        )
        assert (change.abs().max(), change.abs().sum()) == pytest.approx((record["l_infinity"], record["d1"]))


def test_the_schemas_comparators_replace_the_defaults_for_their_own_check(training):
    rows = table(3000, 1)
    rows.loc[:599, ["age", "tax"]] = -1
    schema = tfdv.infer_schema(training)
    tfdv.get_feature(schema, "age").skew_comparator.infinity_norm.threshold = 0.5
    tfdv.get_feature(schema, "tax").drift_comparator.jensen_shannon_divergence.threshold = 0.01
    assert set(found(training, rows, schema)) == {"tax"}
    assert set(found(training, rows, schema, check="drift", thresholds=Thresholds(1, 2))) == {"tax"}


def test_a_comparator_on_the_number_of_rows_is_honoured(training):
    schema = tfdv.infer_schema(training)
    schema.dataset_constraints.num_examples_drift_comparator.min_fraction_threshold = 0.5
    assert [(a.check, a.column) for a in found(training, table(100, 1), schema, check="drift").values()] == [
        ("drift", "")
    ]


def test_the_label_may_be_absent_from_serving(training):
    rows, schema = table(300, 1).drop(columns="tax"), tfdv.infer_schema(training)
    assert found(training, rows, schema, exclude=["tax"]) == {}
    tfdv.get_feature(schema, "tax").not_in_environment.append("SERVING")
    assert found(training, rows, schema) == {}


def test_infinite_and_all_missing_numbers_are_compared():
    before = statistics(pd.DataFrame({"x": [-np.inf, 1.0, 2.0, np.inf] * 50, "y": np.nan}))
    assert found(before, pd.DataFrame({"x": [-np.inf, 1.0, 2.0, np.inf] * 20, "y": np.nan})) == {}
    assert found(before, pd.DataFrame({"x": [np.inf] * 80, "y": np.nan}))["x"].details["culprit"] == "inf"


def test_an_empty_batch_is_said_to_be_empty(training):
    (anomaly,) = compare_batches(training, type(training)(), NO_SCHEMA).anomalies
    assert "no rows in serving" in anomaly.message


def test_bad_settings_are_refused(training):
    with pytest.raises(InputError, match="got 5"):
        Thresholds(l_infinity=5)
    with pytest.raises(InputError, match="no slices by 'served'"):
        compare_served(training, NO_SCHEMA, "served")


def test_a_new_value_is_seen_in_a_small_batch_among_thousands_of_others():
    codes = pd.DataFrame({"code": np.random.default_rng(0).integers(0, 3000, 30000).astype(str)})
    before = statistics(codes[100:])
    assert found(before, codes[:100]) == {}
    assert found(before, codes[:100].mask(codes[:100] < "2", "unknown"))["code"].details["culprit"] == "unknown"
