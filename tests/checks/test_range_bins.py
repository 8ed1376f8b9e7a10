"""Numbers that are stored at different widths."""

import numpy as np
import pandas as pd
import pytest
import tensorflow_data_validation as tfdv
from tensorflow_metadata.proto.v0 import schema_pb2

from picket_tfx.checks.skew import compare_batches, stats_options

WIDTHS = [(np.float32, np.float64), (np.float64, np.float32)]


def compare(before, after):
    sides = (tfdv.generate_statistics_from_dataframe(side, stats_options()) for side in (before, after))
    return compare_batches(*sides, schema_pb2.Schema())


def prices():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "listed": rng.choice([0.1, 19.99, 250.7], 3000),
            "mixed": np.where(rng.random(3000) < 0.4, 19.99, rng.lognormal(3, 1, 3000)),
            "constant": -0.3,
            "large": rng.choice([123_456_789, 987_654_321], 3000),
        }
    )


@pytest.mark.parametrize(("before", "after"), WIDTHS)
def test_the_same_values_at_two_widths_are_no_distance_apart(before, after):
    result = compare(prices().astype(before), prices().astype(after))
    assert result.anomalies == []
    assert [record["d1"] for record in result.distances.values()] == [0] * 4


@pytest.mark.parametrize(("before", "after"), WIDTHS)
def test_a_change_of_one_cent_is_found_across_widths(before, after):
    result = compare(prices().astype(before), prices().replace(19.99, 19.98).astype(after))
    assert [anomaly.column for anomaly in result.anomalies] == ["listed", "mixed"]


@pytest.mark.parametrize("start", [2**30, 2**30 + 0.1], ids=["integers", "float64"])
def test_two_wide_sides_keep_a_shift_that_float32_would_lose(start):
    before = pd.DataFrame({"moment": [start] * 500})
    assert [anomaly.column for anomaly in compare(before, before + 1).anomalies] == ["moment"]
