import math

import tensorflow_data_validation as tfdv
from google.protobuf import text_format
from tensorflow_data_validation.statistics.stats_impl import generate_statistics_in_memory
from tensorflow_metadata.proto.v0 import schema_pb2
from tfx_bsl.coders.example_coder import ExamplesToRecordBatchDecoder

from picket_tfx.checks.edge_cases import EdgeCases
from picket_tfx.checks.fuzz import find_failures

SCHEMA = text_format.Parse(
    """
    feature { name: "fare" type: FLOAT float_domain { min: 0 max: 500 } presence { min_fraction: 1 } shape {} }
    feature { name: "loss" type: FLOAT float_domain { max: -20 } presence { min_fraction: 1 } shape {} }
    feature { name: "rate" type: FLOAT float_domain { min: 0.5 max: 0.6 } presence { min_fraction: 1 } shape {} }
    feature { name: "year" type: INT int_domain { min: 1990 max: 2030 } presence { min_fraction: 1 } shape {} }
    feature { name: "debt" type: INT int_domain { min: -3 max: 0 } presence { min_fraction: 1 } shape {} }
    feature { name: "flag" type: INT bool_domain {} presence { min_fraction: 1 } shape { dim { size: 2 } } }
    feature { name: "event" type: BYTES domain: "events" presence { min_fraction: 1 } value_count { min: 1 max: 1 } }
    feature { name: "tags" type: BYTES value_count { min: 1 max: 4 } }
    feature { name: "old" type: INT lifecycle_stage: DEPRECATED }
    string_domain { name: "events" value: "CLICK" value: "CONVERSION" }
    """,
    schema_pb2.Schema(),
)


def failures(check):
    def run(examples):
        for example in examples:
            features = example.features.feature
            check({k: [*f.float_list.value, *f.int64_list.value, *f.bytes_list.value] for k, f in features.items()})

    return find_failures(EdgeCases(SCHEMA), run)


def test_every_example_obeys_the_schema():
    source = EdgeCases(SCHEMA)
    records = [example.SerializeToString() for example in source.examples(source.cases())]
    statistics = generate_statistics_in_memory(ExamplesToRecordBatchDecoder().DecodeBatch(records))
    assert not tfdv.validate_statistics(statistics, SCHEMA).anomaly_info


def test_the_edges_are_bounds_counts_and_absence():
    edges = EdgeCases(SCHEMA).edges
    assert (edges["year"], edges["fare"]) == ([(1990,), (2030,)], [(0,), (500,)])
    assert {values and len(values) for values in edges["tags"]} == {None, 1, 4}
    assert "old" not in edges


def test_a_seed_fixes_the_examples():
    first, again, other = (source.examples(source.cases()) for source in (EdgeCases(SCHEMA, seed=s) for s in (1, 1, 2)))
    assert first == again != other


def test_sound_code_passes():
    assert failures(lambda row: math.log1p(row["fare"][0])) == []


def test_each_broken_assumption_is_named():
    found = failures(lambda row: (math.log(row["fare"][0]), row["tags"]))
    assert [failure.features for failure in found] == [{"fare": (0,)}, {"tags": None}]
    assert str(found[1]) == "tags absent: KeyError: 'tags'"


def test_a_failure_that_needs_two_features_names_both():
    (found,) = failures(lambda row: 1 / (row["fare"] != [0] or row["event"] != [b"CONVERSION"]))
    assert str(found).startswith("fare = 0 and event = 'CONVERSION': ZeroDivisionError")


def test_code_that_always_fails_blames_no_feature():
    (found,) = failures(lambda row: row["nope"])
    assert found.features == {} and "even plain examples" in found.error
