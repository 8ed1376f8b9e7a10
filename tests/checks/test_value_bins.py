"""Columns whose values are too many for a bin each."""

import numpy as np
import pandas as pd
import pytest
import tensorflow_data_validation as tfdv
from tensorflow_metadata.proto.v0 import schema_pb2, statistics_pb2

from picket_tfx.checks.skew import compare_batches, stats_options


def sketched(frame):
    return tfdv.generate_statistics_from_dataframe(frame, stats_options())


def counted(frame):
    """As StatisticsGen has them: the exact counts of the 1,000 most frequent values, ties broken by value."""
    features = []
    for name, cells in frame.items():
        counts = sorted(((count, value) for value, count in cells.value_counts().items()), reverse=True)
        strings = {
            "common_stats": {"num_non_missing": len(cells), "tot_num_values": len(cells), "max_num_values": 1},
            "unique": len(counts),
            "rank_histogram": {"buckets": [{"label": value, "sample_count": count} for count, value in counts[:1000]]},
        }
        features.append({"name": name, "type": "STRING", "string_stats": strings})
    return statistics_pb2.DatasetFeatureStatisticsList(datasets=[{"num_examples": len(frame), "features": features}])


@pytest.fixture(params=[sketched, counted])
def compare(request):
    return lambda before, after: compare_batches(request.param(before), request.param(after), schema_pb2.Schema())


def codes(rng, distinct, rows, form="N{}"):
    return pd.DataFrame({"code": [form.format(code) for code in rng.integers(distinct, size=rows)]})


@pytest.mark.parametrize(
    ("distinct", "before", "after"),
    [(600, 3000, 3000), (1500, 30_000, 30_000), (1500, 30_000, 200), (1500, 200, 30_000), (12_000, 90_000, 90_000)],
)
def test_respelling_every_code_is_found(compare, distinct, before, after):
    rng = np.random.default_rng(0)
    (anomaly,) = compare(codes(rng, distinct, before), codes(rng, distinct, after, "n-{}")).anomalies
    assert anomaly.details["culprit"] in ("(new values)", "(vanished values)")
    assert anomaly.details["l_infinity"] > 0.4


def test_respelling_half_of_the_codes_is_found_and_not_overstated(compare):
    rng = np.random.default_rng(1)
    before, after = codes(rng, 1500, 30_000), codes(rng, 1500, 30_000)
    after["code"] = [code.lower() if int(code[1:]) % 2 else code for code in after["code"]]
    (anomaly,) = compare(before, after).anomalies
    assert 0.2 < anomaly.details["l_infinity"] <= 0.5


def test_losing_most_of_the_codes_is_found(compare):
    rng = np.random.default_rng(2)
    (anomaly,) = compare(codes(rng, 3000, 30_000), codes(rng, 700, 3000)).anomalies
    assert "(vanished values)" in anomaly.details["bins"]
    assert "(new values)" not in anomaly.details["bins"]


def many_valued(rng, rows):
    keys = rng.integers(2**60, size=rows).astype(str)
    return pd.DataFrame(
        {
            "key": keys,
            "duplicated_key": keys[np.arange(rows) // 2],
            "text": [" ".join(words) for words in rng.zipf(1.5, (rows, 4)).astype(str)],
            "zipf": rng.zipf(1.2, rows).astype(str),
            "code_or_key": np.where(rng.random(rows) < 0.8, rng.integers(800, size=rows).astype(str), keys),
            **{f"of_{distinct}": rng.integers(distinct, size=rows).astype(str) for distinct in (300, 1100, 6000)},
        }
    )


@pytest.mark.parametrize(("before", "after"), [(15, 15), (400, 400), (20_000, 40), (900, 20_000), (25_000, 25_000)])
@pytest.mark.parametrize("seed", range(3))
def test_two_samples_of_one_source_raise_nothing(compare, before, after, seed):
    rng = np.random.default_rng(seed)
    result = compare(many_valued(rng, before), many_valued(rng, after))
    assert result.anomalies == []
    assert not {"(new values)", "(vanished values)"} & {
        label for record in result.distances.values() for label in record["bins"]
    }


def test_a_key_that_repeats_within_its_own_row_does_not_recur():
    before, after = (pd.DataFrame({"tags": [[f"{side}{row}"] * 5 for row in range(600)]}) for side in "ab")
    assert compare_batches(sketched(before), sketched(after), schema_pb2.Schema()).anomalies == []
