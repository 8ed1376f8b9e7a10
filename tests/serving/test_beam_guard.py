import apache_beam as beam
import numpy as np
import tensorflow as tf
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.testing.test_stream import TestStream as Stream
from apache_beam.testing.util import assert_that, equal_to

from picket_tfx.beam.guard import GuardExamples
from picket_tfx.formats.records.examples import append_features, encode


def value(record, name):
    feature = tf.train.Example.FromString(record).features.feature[name]
    return [*feature.bytes_list.value, *feature.int64_list.value, *feature.float_list.value, None][0]


def test_every_record_comes_out_once_with_the_estimators_score(served):
    good = append_features(served.records, {"number": np.arange(len(served.records))})
    expected = served.guard.inspect(served.queries)
    wrong_type = encode(served.clean.head(1).assign(age="old"))[0]
    absent = encode(served.clean.head(1).drop(columns="city"))[0]
    scores, flags = expected["score"].tolist(), expected["flagged"].tolist()

    def check(pairs):
        numbered = {value(record, "number"): (side, value(record, "picket_score")) for side, record in pairs}
        assert len(pairs) == len(scores) + 3
        assert [numbered[number][0] for number in range(len(scores))] == flags
        np.testing.assert_allclose([numbered[number][1] for number in range(len(scores))], scores, atol=1e-3)
        bad = {
            value(r, "picket_reason"): (side, value(r, "picket_record"))
            for side, r in pairs
            if value(r, "number") is None
        }
        assert bad == {
            b"age is stored as text, where the Schema has an integer": (True, None),
            b"city is missing, and the Schema requires it": (True, None),
            b"the record is not a tf.Example": (True, b"\xff\xfe junk"),
        }

    with beam.Pipeline(options=PipelineOptions(["--runner=FnApiRunner", "--sdk_container_image=unused"])) as pipeline:
        result = pipeline | beam.Create([wrong_type, *good, b"\xff\xfe junk", absent]) | GuardExamples(served.folder)
        sides = result.accepted | "No" >> beam.WithKeys(False), result.flagged | "Yes" >> beam.WithKeys(True)
        assert_that(sides | beam.Flatten(), check)


def test_a_stream_keeps_its_timestamps_and_windows(served):
    expected = served.guard.inspect(served.queries)
    rows = [*np.flatnonzero(expected["flagged"])[:2], *np.flatnonzero(~expected["flagged"])[:2]]
    stream = Stream()
    for pair in ((0, 2), (1, 3)):
        timed = [beam.window.TimestampedValue(served.records[rows[at]], 7 * at) for at in pair]
        stream = stream.add_elements(timed).advance_watermark_to(1 + pair[0])

    def when(record, timestamp=beam.DoFn.TimestampParam, window=beam.DoFn.WindowParam):
        return int(timestamp), int(window.start)

    with beam.Pipeline(options=PipelineOptions(["--runner=BundleBasedDirectRunner", "--streaming"])) as pipeline:
        windowed = pipeline | stream.advance_watermark_to_infinity() | beam.WindowInto(beam.window.FixedWindows(10))
        assert not windowed.is_bounded
        result = windowed | GuardExamples(served.folder)
        assert_that(result.flagged | "Flagged" >> beam.Map(when), equal_to([(0, 0), (7, 0)]), label="Victims")
        assert_that(result.accepted | "Accepted" >> beam.Map(when), equal_to([(14, 10), (21, 20)]), label="Rest")
