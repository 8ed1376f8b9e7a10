from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class TableExampleGenConfig(_message.Message):
    __slots__ = ("key",)
    KEY_FIELD_NUMBER: _ClassVar[int]
    key: str
    def __init__(self, key: _Optional[str] = ...) -> None: ...

class PicketTrainerConfig(_message.Message):
    __slots__ = ("label", "key", "exclude", "kinds", "splits", "preset", "streams", "steps", "sample_rows", "batch_size", "device", "seed", "regression")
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
    KINDS_FIELD_NUMBER: _ClassVar[int]
    SPLITS_FIELD_NUMBER: _ClassVar[int]
    PRESET_FIELD_NUMBER: _ClassVar[int]
    STREAMS_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    SAMPLE_ROWS_FIELD_NUMBER: _ClassVar[int]
    BATCH_SIZE_FIELD_NUMBER: _ClassVar[int]
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    REGRESSION_FIELD_NUMBER: _ClassVar[int]
    label: str
    key: str
    exclude: _containers.RepeatedScalarFieldContainer[str]
    kinds: _containers.ScalarMap[str, str]
    splits: _containers.RepeatedScalarFieldContainer[str]
    preset: str
    streams: str
    steps: int
    sample_rows: int
    batch_size: int
    device: str
    seed: int
    regression: bool
    def __init__(self, label: _Optional[str] = ..., key: _Optional[str] = ..., exclude: _Optional[_Iterable[str]] = ..., kinds: _Optional[_Mapping[str, str]] = ..., splits: _Optional[_Iterable[str]] = ..., preset: _Optional[str] = ..., streams: _Optional[str] = ..., steps: _Optional[int] = ..., sample_rows: _Optional[int] = ..., batch_size: _Optional[int] = ..., device: _Optional[str] = ..., seed: _Optional[int] = ..., regression: bool = ...) -> None: ...

class TrainingFilterConfig(_message.Message):
    __slots__ = ("action", "splits", "label", "key", "sensitive", "share", "low", "high", "max_removed", "remove_wrong_labels", "measure_effect")
    class Action(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        DROP: _ClassVar[TrainingFilterConfig.Action]
        REPAIR: _ClassVar[TrainingFilterConfig.Action]
        MARK: _ClassVar[TrainingFilterConfig.Action]
    DROP: TrainingFilterConfig.Action
    REPAIR: TrainingFilterConfig.Action
    MARK: TrainingFilterConfig.Action
    ACTION_FIELD_NUMBER: _ClassVar[int]
    SPLITS_FIELD_NUMBER: _ClassVar[int]
    LABEL_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    SENSITIVE_FIELD_NUMBER: _ClassVar[int]
    SHARE_FIELD_NUMBER: _ClassVar[int]
    LOW_FIELD_NUMBER: _ClassVar[int]
    HIGH_FIELD_NUMBER: _ClassVar[int]
    MAX_REMOVED_FIELD_NUMBER: _ClassVar[int]
    REMOVE_WRONG_LABELS_FIELD_NUMBER: _ClassVar[int]
    MEASURE_EFFECT_FIELD_NUMBER: _ClassVar[int]
    action: TrainingFilterConfig.Action
    splits: _containers.RepeatedScalarFieldContainer[str]
    label: str
    key: str
    sensitive: _containers.RepeatedScalarFieldContainer[str]
    share: float
    low: float
    high: float
    max_removed: float
    remove_wrong_labels: bool
    measure_effect: bool
    def __init__(self, action: _Optional[_Union[TrainingFilterConfig.Action, str]] = ..., splits: _Optional[_Iterable[str]] = ..., label: _Optional[str] = ..., key: _Optional[str] = ..., sensitive: _Optional[_Iterable[str]] = ..., share: _Optional[float] = ..., low: _Optional[float] = ..., high: _Optional[float] = ..., max_removed: _Optional[float] = ..., remove_wrong_labels: bool = ..., measure_effect: bool = ...) -> None: ...

class RowNote(_message.Message):
    __slots__ = ("number", "problem", "strays")
    class StraysEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    PROBLEM_FIELD_NUMBER: _ClassVar[int]
    STRAYS_FIELD_NUMBER: _ClassVar[int]
    number: int
    problem: str
    strays: _containers.ScalarMap[str, str]
    def __init__(self, number: _Optional[int] = ..., problem: _Optional[str] = ..., strays: _Optional[_Mapping[str, str]] = ...) -> None: ...
