from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable
from typing import ClassVar as _ClassVar, Optional as _Optional

DESCRIPTOR: _descriptor.FileDescriptor

class VictimDetectorTrainerConfig(_message.Message):
    __slots__ = ("label", "key", "false_alarm_rate", "withhold", "signature", "output", "classes", "splits", "calibration_split", "device", "seed")
    LABEL_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    FALSE_ALARM_RATE_FIELD_NUMBER: _ClassVar[int]
    WITHHOLD_FIELD_NUMBER: _ClassVar[int]
    SIGNATURE_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    CLASSES_FIELD_NUMBER: _ClassVar[int]
    SPLITS_FIELD_NUMBER: _ClassVar[int]
    CALIBRATION_SPLIT_FIELD_NUMBER: _ClassVar[int]
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    label: str
    key: str
    false_alarm_rate: float
    withhold: bool
    signature: str
    output: str
    classes: _containers.RepeatedScalarFieldContainer[str]
    splits: _containers.RepeatedScalarFieldContainer[str]
    calibration_split: str
    device: str
    seed: int
    def __init__(self, label: _Optional[str] = ..., key: _Optional[str] = ..., false_alarm_rate: _Optional[float] = ..., withhold: bool = ..., signature: _Optional[str] = ..., output: _Optional[str] = ..., classes: _Optional[_Iterable[str]] = ..., splits: _Optional[_Iterable[str]] = ..., calibration_split: _Optional[str] = ..., device: _Optional[str] = ..., seed: _Optional[int] = ...) -> None: ...

class InferenceValidatorConfig(_message.Message):
    __slots__ = ("splits", "key")
    SPLITS_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    splits: _containers.RepeatedScalarFieldContainer[str]
    key: str
    def __init__(self, splits: _Optional[_Iterable[str]] = ..., key: _Optional[str] = ...) -> None: ...
