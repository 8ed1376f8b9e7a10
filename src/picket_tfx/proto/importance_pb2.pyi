from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional

DESCRIPTOR: _descriptor.FileDescriptor

class LabelAuditorConfig(_message.Message):
    __slots__ = ("label", "key", "exclude", "train_split", "validation_split", "max_rows", "max_validation_rows", "neighbours", "seed", "kinds")
    class KindsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    LABEL_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    EXCLUDE_FIELD_NUMBER: _ClassVar[int]
    TRAIN_SPLIT_FIELD_NUMBER: _ClassVar[int]
    VALIDATION_SPLIT_FIELD_NUMBER: _ClassVar[int]
    MAX_ROWS_FIELD_NUMBER: _ClassVar[int]
    MAX_VALIDATION_ROWS_FIELD_NUMBER: _ClassVar[int]
    NEIGHBOURS_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    KINDS_FIELD_NUMBER: _ClassVar[int]
    label: str
    key: str
    exclude: _containers.RepeatedScalarFieldContainer[str]
    train_split: str
    validation_split: str
    max_rows: int
    max_validation_rows: int
    neighbours: int
    seed: int
    kinds: _containers.ScalarMap[str, str]
    def __init__(self, label: _Optional[str] = ..., key: _Optional[str] = ..., exclude: _Optional[_Iterable[str]] = ..., train_split: _Optional[str] = ..., validation_split: _Optional[str] = ..., max_rows: _Optional[int] = ..., max_validation_rows: _Optional[int] = ..., neighbours: _Optional[int] = ..., seed: _Optional[int] = ..., kinds: _Optional[_Mapping[str, str]] = ...) -> None: ...
