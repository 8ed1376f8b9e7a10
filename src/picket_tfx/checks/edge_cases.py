"""Seeded rows that a Schema allows, and the edges of what it allows.

Breck et al., "Data Validation for Machine Learning" (2019), section 5.
"""

import datetime
import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import tensorflow as tf
from google.protobuf.message import Message
from tensorflow_metadata.proto.v0 import schema_pb2

from picket_tfx.core.errors import InputError
from picket_tfx.formats.records.schema import is_retired
from picket_tfx.table.cells import show

_FAR = 1_000_000  # Stands in for a bound that the Schema leaves open.
_MAX_COUNT = 1000
_MAX_DOMAIN_EDGES = 20
_MAX_CLASSES = 100
_EXTRA_VALUES = 3  # Beyond its least, for a list with no upper limit.
_PLAIN_SPAN = 9  # Plain numbers are small, such as 1 to 10, so that no sum or power of them overflows.
_PLAIN_FLOATS = 50
_LONG_TEXT = 1000
_EDGE_CHANCE = 0.5  # Of each feature, in a mixed case.

type Value = int | float | str
type Values = tuple[Value, ...] | None
type Case = dict[str, Values]


class _Choices(NamedTuple):
    """The values of a feature that are least likely to break code, and those most likely to."""

    plain: Sequence[Value]
    extreme: Sequence[Value]


@dataclass(frozen=True)
class _Feature:
    type: int
    plain: Sequence[Value]
    count: int
    edges: list[Values]


class EdgeCases:
    """Makes Examples that are plain everywhere but in the features that a case sets.

    Plain values are the least likely to break code: present, and positive where the Schema allows. So a failure can be
    put down to the case. A label takes every class and no edge, since a loss may rightly assume its range.

    Attributes:
        edges: per feature, its extreme values and value counts. None is an absent feature.
    """

    def __init__(
        self, schema: schema_pb2.Schema, *, seed: int = 0, labels: Collection[str] = (), omit: Collection[str] = ()
    ) -> None:
        if seed < 0:
            raise InputError(f"the seed must be 0 or more, got {seed}")
        self._seed = seed
        rng = np.random.default_rng(seed)
        self._features = {
            feature.name: _describe(feature, schema, feature.name in labels, rng)
            for feature in schema.feature
            if not is_retired(feature) and feature.name not in omit
        }
        if not self._features:
            raise InputError("the schema has no features")
        self.edges = {name: feature.edges for name, feature in self._features.items() if feature.edges}

    def cases(self, mixed: int = 100) -> list[Case]:
        """Every edge alone, then `mixed` cases with about half of the features at an edge."""
        rng = np.random.default_rng(self._seed)
        single = [{name: values} for name, edges in self.edges.items() for values in edges]
        drawn = [
            {name: edges[rng.integers(len(edges))] for name, edges in self.edges.items() if rng.random() < _EDGE_CHANCE}
            for _ in range(mixed)
        ]
        return single + [case for case in drawn if len(case) > 1]

    def examples(self, cases: list[Case]) -> list[tf.train.Example]:
        """One Example for each case. The empty case gives a plain one."""
        rng = np.random.default_rng(self._seed)
        examples = [tf.train.Example() for _ in cases]
        for name, feature in self._features.items():
            picks = rng.integers(len(feature.plain), size=(len(cases), feature.count))
            for example, case, pick in zip(examples, cases, picks, strict=True):
                values = case.get(name, tuple(feature.plain[i] for i in pick))
                if values is not None:
                    _fill(example.features.feature[name], feature.type, values)
        return examples


def describe_case(case: Case) -> str:
    """Such as "fare = 0 and tags absent"."""

    def text(name: str, values: Values) -> str:
        if values is None:
            return f"{name} absent"
        if len(set(values)) != 1:
            return f"{name} with {len(values)} values"
        value = show(repr(values[0]) if isinstance(values[0], str) else values[0])
        return f"{name} = {value}" + (f" ({len(values)} values)" if len(values) > 1 else "")

    return " and ".join(text(name, values) for name, values in case.items())


def _fill(feature: tf.train.Feature, kind: int, values: tuple[Value, ...]) -> None:
    if kind == schema_pb2.INT:
        feature.int64_list.CopyFrom(tf.train.Int64List(value=map(int, values)))
    elif kind == schema_pb2.FLOAT:
        feature.float_list.CopyFrom(tf.train.FloatList(value=values))
    else:
        feature.bytes_list.CopyFrom(tf.train.BytesList(value=[str(value).encode() for value in values]))


def _describe(
    feature: schema_pb2.Feature, schema: schema_pb2.Schema, is_label: bool, rng: np.random.Generator
) -> _Feature:
    if feature.type == schema_pb2.STRUCT:
        raise InputError(f"a tf.Example cannot hold the struct feature {feature.name!r}")
    plain, extreme = _values(feature.type, _domain(feature, schema), is_label, rng)
    if feature.HasField("shape"):
        least = most = math.prod(dim.size for dim in feature.shape.dim)
    else:
        limits = feature.value_counts.value_count[0] if feature.value_counts.value_count else feature.value_count
        least = limits.min
        most = min(limits.max, max(_MAX_COUNT, least)) if limits.HasField("max") else least + _EXTRA_VALUES
    count = min(max(least, 1), most)
    edges: list[Values] = [(value,) * count for value in extreme]
    edges += [(plain[0],) * size for size in dict.fromkeys((least, most)) if size != count]
    if feature.presence.min_fraction < 1 and not feature.HasField("shape"):
        edges.append(None)
    return _Feature(feature.type, plain, count, [] if is_label else edges)


def _domain(feature: schema_pb2.Feature, schema: schema_pb2.Schema) -> Message | None:
    field = feature.WhichOneof("domain_info")
    if field != "domain":
        return getattr(feature, field) if field else None
    for domain in (*schema.string_domain, *schema.int_domain, *schema.float_domain):
        if domain.name == feature.domain:
            return domain
    raise InputError(f"the feature {feature.name!r} has the domain {feature.domain!r}, which the schema lacks")


def _values(kind: int, domain: Message | None, is_label: bool, rng: np.random.Generator) -> _Choices:
    is_text = kind not in (schema_pb2.INT, schema_pb2.FLOAT)
    if isinstance(domain, schema_pb2.BoolDomain):
        both: list[Value] = [domain.true_value, domain.false_value] if is_text else [1, 0]
        return _Choices(both if is_label else both[:1], both[1:])
    if isinstance(domain, schema_pb2.StringDomain) and domain.value:
        values = list(domain.value)
        drawn = [values[i] for i in rng.permutation(len(values))[:_MAX_DOMAIN_EDGES]]
        return _Choices(values if is_label else values[:1], drawn)
    if isinstance(domain, schema_pb2.TimeDomain) and domain.string_format:
        days = [datetime.datetime(*day) for day in ((2021, 6, 15, 12), (1970, 1, 1), (2024, 2, 29, 23, 59, 59))]
        times = [day.strftime(domain.string_format) for day in days]
        return _Choices(times[:1], times[1:])
    if isinstance(domain, schema_pb2.IntDomain | schema_pb2.FloatDomain):
        low, high = (getattr(domain, end) if domain.HasField(end) else None for end in ("min", "max"))
        return _numbers(low, high, isinstance(domain, schema_pb2.IntDomain), is_label, rng)
    if is_text:
        return _Choices(["a", "b"], ["", "naïve 文字", "x" * _LONG_TEXT])
    return _numbers(None, None, kind == schema_pb2.INT, is_label, rng)


def _numbers(low: float | None, high: float | None, whole: bool, is_label: bool, rng: np.random.Generator) -> _Choices:
    if is_label and high is None and not low:
        return _Choices([0, 1], [])
    if low is None or math.isinf(low):
        low = min(0, high or 0) - _FAR
    if high is None or math.isinf(high):
        high = max(0, low) + _FAR
    extreme = [value for value in dict.fromkeys((0, -1, low, high)) if low <= value <= high]
    if whole and is_label:
        return _Choices(range(int(low), int(min(high + 1, low + _MAX_CLASSES))), extreme)

    if high > 1 and not is_label:
        start = max(low, 1)
        stop = min(high, start + _PLAIN_SPAN)
    else:
        start, stop = max(low, high - _PLAIN_SPAN), high
    if whole:
        first = start if high < 1 else max(start, 1)
        return _Choices(range(int(first), int(stop) + 1), extreme)
    # Plain floats keep clear of the lower end, which may be 0 or an edge.
    least = 0.75 * start + 0.25 * stop if high <= 0 else max(start, stop / 10)
    return _Choices(rng.uniform(least, stop, _PLAIN_FLOATS).tolist(), extreme)
