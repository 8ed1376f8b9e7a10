import apache_beam as beam

from picket_tfx.beam.examples import ReadBatches, WriteRecords
from picket_tfx.components.artifacts import sample_records
from picket_tfx.formats.records import shards


def pipeline():
    return beam.Pipeline(argv=["--runner=FnApiRunner"])


def write(folder, *parts):
    paths = [shards.shard_path(str(folder / "Split-train"), index) for index in range(len(parts))]
    for path, records in zip(paths, parts, strict=True):
        with shards.shard_writer(path) as add:
            add(records)
    return paths


def test_a_sample_follows_the_seed_and_not_the_order_or_the_files(tmp_path):
    records = [b"%d" % number for number in range(3000)]
    whole, parts = write(tmp_path / "a", records), write(tmp_path / "b", records[:999:-1], [], records[:1000])
    common = write(tmp_path / "c", records + [b"same"] * 3000)
    one, other, mixed, none = sample_records(
        pipeline, str(tmp_path), 0, (whole, 400), (parts, 400), (common, 400), ([], 400)
    )
    assert one == other and len(set(one)) == 400 and none == []
    assert 160 < mixed.count(b"same") < 240
    assert sample_records(pipeline, str(tmp_path), 1, (whole, 400)) != [one]


def test_records_pass_through_beam_unchanged(tmp_path):
    with pipeline() as job:
        job | ReadBatches(write(tmp_path, [b"a", b"\xff"], [b"c"])) | WriteRecords(str(tmp_path / "out"))
    assert sorted(shards.read_records(map(str, (tmp_path / "out").iterdir()))) == [b"a", b"c", b"\xff"]
