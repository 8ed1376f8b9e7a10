"""Gzipped TFRecord files, as the splits of an Examples artifact hold them, on any file system of TensorFlow's."""

import contextlib
import os
import uuid
from collections.abc import Callable, Iterable, Iterator

import tensorflow as tf

from picket_tfx.core.errors import InputError

STAGING = "_staging"
_BATCH_ROWS, _BATCH_BYTES = 32_768, 16 << 20
_READ_ROWS = 512
_OPTIONS = tf.io.TFRecordOptions("GZIP", compression_level=1)


def read_batches(path: str) -> Iterator[list[bytes]]:
    """A file's records, in batches of bounded size. It is gzipped if its name ends in .gz, as for Beam."""
    dataset = tf.data.TFRecordDataset(path, "GZIP" if path.endswith(".gz") else "").batch(_READ_ROWS)
    batch: list[bytes] = []
    size = 0
    try:
        for records in dataset.as_numpy_iterator():
            batch += records.tolist()
            size += sum(map(len, records))
            if len(batch) >= _BATCH_ROWS or size >= _BATCH_BYTES:
                yield batch
                batch, size = [], 0
    except tf.errors.DataLossError as error:
        raise InputError(f"{path} is damaged, or is not a TFRecord file (a gzipped one ends in .gz).") from error
    if batch:
        yield batch


def read_records(files: Iterable[str]) -> list[bytes]:
    """Every record of the files, in memory."""
    return [record for path in files for batch in read_batches(path) for record in batch]


def split_folder(folder: str, split: str) -> str:
    """Where a split of the artifact at `folder` lies."""
    return os.path.join(folder, f"Split-{split}")


def shard_path(folder: str, index: int, prefix: str = "data_tfrecord") -> str:
    return os.path.join(folder, f"{prefix}-{index:05d}.gz")


@contextlib.contextmanager
def shard_writer(path: str) -> Iterator[Callable[[Iterable[bytes]], None]]:
    """A function that adds records to the file `path`, which appears only once it is whole.

    Writing a path again replaces it, so work that is retried neither repeats nor loses a record. The file is staged
    beside its folder, where no reader of the split looks; `clear_staging` removes what failed attempts left there.
    """
    folder = os.path.dirname(path)
    staged = os.path.join(os.path.dirname(folder), STAGING, uuid.uuid4().hex)
    for needed in (folder, os.path.dirname(staged)):
        tf.io.gfile.makedirs(needed)
    with tf.io.TFRecordWriter(staged, _OPTIONS) as writer:

        def write(records: Iterable[bytes]) -> None:
            for record in records:
                writer.write(record)

        yield write
    tf.io.gfile.rename(staged, path, overwrite=True)


def stage(artifact_folder: str, content: bytes) -> str:
    """Put `content` in a file of its own until `clear_staging`, and return its path."""
    path = os.path.join(artifact_folder, STAGING, uuid.uuid4().hex)
    tf.io.gfile.makedirs(os.path.dirname(path))
    with tf.io.gfile.GFile(path, "wb") as file:
        file.write(content)
    return path


def read_staged(path: str) -> bytes:
    with tf.io.gfile.GFile(path, "rb") as file:
        return file.read()


def clear_staging(artifact_folder: str) -> None:
    """Call once every shard of the artifact is written."""
    if tf.io.gfile.exists(staging := os.path.join(artifact_folder, STAGING)):
        tf.io.gfile.rmtree(staging)
