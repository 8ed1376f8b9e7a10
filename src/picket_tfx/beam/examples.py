"""Records in Beam. An element is a batch, a list of serialized records, so that no step costs Python time a row."""

import os
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, override

import apache_beam as beam
import numpy as np
import pandas as pd
from apache_beam.utils import shared

from picket_tfx.formats.records.examples import content_hashes
from picket_tfx.formats.records.shards import read_batches, shard_writer


class ReadBatches(beam.PTransform):
    """Batches of the records in TFRecord `files`. The files are read in parallel."""

    def __init__(self, files: Sequence[str]) -> None:
        super().__init__()
        self._files = list(files)

    @override
    def expand(self, pipeline: beam.Pipeline) -> beam.PCollection:
        return pipeline | "Files" >> beam.Create(self._files) | "Read" >> beam.FlatMap(read_batches)


class WriteRecords(beam.PTransform):
    """Writes batches of records as the split of an Examples artifact at `folder`."""

    def __init__(self, folder: str) -> None:
        super().__init__()
        self._prefix = os.path.join(folder, "data_tfrecord")

    @override
    def expand(self, batches: beam.PCollection) -> beam.PCollection:
        records = batches | "Unbatch" >> beam.FlatMap(list).with_output_types(bytes)
        return records | "Write" >> beam.io.WriteToTFRecord(self._prefix, file_name_suffix=".gz")


class SampleRecords(beam.PTransform):
    """One batch: a uniform sample of at most `size` records, in random order. One seed gives one sample."""

    def __init__(self, size: int, seed: int = 0) -> None:
        super().__init__()
        self._size, self._seed = size, seed

    @override
    def expand(self, batches: beam.PCollection) -> beam.PCollection:
        return batches | "Draw" >> beam.CombineGlobally(_LowestHashes(self._size, self._seed))


class WriteShard(beam.PTransform):
    """Writes a PCollection of one batch, such as a sample, to the file `path`."""

    def __init__(self, path: str) -> None:
        super().__init__()
        self._path = path

    @override
    def expand(self, batch: beam.PCollection) -> beam.PCollection:
        return batch | "Write" >> beam.Map(_write_shard, self._path)


class OncePerWorker[Loaded]:
    """Calling it gives `load(*arguments)`, which all the threads of a worker share. Make it before the DoFn is sent."""

    def __init__(self, load: Callable[..., Loaded], *arguments: object) -> None:
        self._load, self._arguments = load, arguments
        self._handle = shared.Shared()
        self._held: _Held[Loaded] | None = None

    def __call__(self) -> Loaded:
        if self._held is None:
            self._held = self._handle.acquire(lambda: _Held(self._load(*self._arguments)))
        return self._held.value

    def __getstate__(self) -> dict[str, object]:
        return {**self.__dict__, "_held": None}


class _Held[Loaded]:
    """Beam shares by weak reference, which not every value allows."""

    def __init__(self, value: Loaded) -> None:
        self.value = value


class _Drawn(NamedTuple):
    """Records, and the pseudo-random priority of each. The sample is those with the lowest."""

    priorities: np.ndarray
    records: np.ndarray


class _LowestHashes(beam.CombineFn):
    """Bottom-k sampling, whose result does not depend on the order in which batches are merged."""

    def __init__(self, size: int, seed: int) -> None:
        self._size, self._seed = size, seed

    @override
    def create_accumulator(self) -> _Drawn:
        return _Drawn(np.zeros(0, np.uint64), np.zeros(0, object))

    @override
    def add_input(self, drawn: _Drawn, records: list[bytes]) -> _Drawn:
        hashes = pd.Series(content_hashes(records, self._seed))
        # Each copy of a record has its own priority, or a common row would be all in the sample or all out of it.
        copies = hashes.groupby(hashes).cumcount().to_numpy(np.uint64)
        priorities = pd.util.hash_array(hashes.to_numpy() + copies)
        return self.merge_accumulators([drawn, _Drawn(priorities, np.array(records, object))])

    @override
    def merge_accumulators(self, accumulators: Iterable[_Drawn]) -> _Drawn:
        merged = self.create_accumulator()
        for more in accumulators:
            priorities = np.concatenate([merged.priorities, more.priorities])
            lowest = np.argsort(priorities, kind="stable")[: self._size]
            merged = _Drawn(priorities[lowest], np.concatenate([merged.records, more.records])[lowest])
        return merged

    @override
    def extract_output(self, drawn: _Drawn) -> list[bytes]:
        return drawn.records.tolist()


def _write_shard(records: list[bytes], path: str) -> None:
    with shard_writer(path) as write:
        write(records)
