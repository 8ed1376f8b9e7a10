"""What a batch's TFDV statistics say about one feature."""

from collections import Counter
from enum import StrEnum

from tensorflow_metadata.proto.v0 import statistics_pb2


class StatisticsKind(StrEnum):
    """The fields of the proto's `stats`, of which one is set."""

    NUMBERS = "num_stats"
    STRINGS = "string_stats"
    BYTES = "bytes_stats"
    STRUCT = "struct_stats"


class Feature:
    """One feature in a batch of `rows` rows. Absent, empty and NaN all count as missing.

    Attributes:
        present: how many values it has. A row may hold several, up to `most_per_row`.
        missing: how many rows lack it, plus its empty strings or NaNs.
        values: for strings, the count of each value that TFDV listed.
        unlisted: how many more distinct strings there are.
    """

    def __init__(self, stats: statistics_pb2.FeatureNameStatistics | None, rows: int) -> None:
        self.stats = stats or statistics_pb2.FeatureNameStatistics()
        field = self.stats.WhichOneof("stats")
        self.kind = StatisticsKind(field) if field else None
        common = getattr(self.stats, self.kind or StatisticsKind.BYTES).common_stats
        self.most_per_row: int = max(1, common.max_num_values)

        listed = self.stats.string_stats.rank_histogram.buckets
        self.values: Counter[str] = Counter({bucket.label: bucket.sample_count for bucket in listed})
        self.unlisted: int = max(0, self.stats.string_stats.unique - len(listed))

        histograms = self.stats.num_stats.histograms
        blank = histograms[0].num_nan if histograms else self.values.pop("", 0)
        rows_with_feature = common.num_non_missing if self.most_per_row > 1 else common.tot_num_values
        self.present: float = common.tot_num_values - blank
        self.missing: float = max(0, rows - rows_with_feature) + blank

    @property
    def truncated(self) -> bool:
        """Whether TFDV listed only the most frequent values. The counts of rare ones are then estimates, or absent."""
        return self.unlisted > 0
