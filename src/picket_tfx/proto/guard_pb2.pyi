from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Optional as _Optional

DESCRIPTOR: _descriptor.FileDescriptor

class InferenceValidatorConfig(_message.Message):
    __slots__ = ["key", "splits"]
    KEY_FIELD_NUMBER: _ClassVar[int]
    SPLITS_FIELD_NUMBER: _ClassVar[int]
    key: str
    splits: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, splits: _Optional[_Iterable[str]] = ..., key: _Optional[str] = ...) -> None: ...

class VictimDetectorTrainerConfig(_message.Message):
    __slots__ = ["calibration_split", "classes", "device", "false_alarm_rate", "key", "label", "output", "seed", "signature", "splits", "withhold"]
    CALIBRATION_SPLIT_FIELD_NUMBER: _ClassVar[int]
    CLASSES_FIELD_NUMBER: _ClassVar[int]
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    FALSE_ALARM_RATE_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    LABEL_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    SIGNATURE_FIELD_NUMBER: _ClassVar[int]
    SPLITS_FIELD_NUMBER: _ClassVar[int]
    WITHHOLD_FIELD_NUMBER: _ClassVar[int]
    calibration_split: str
    classes: _containers.RepeatedScalarFieldContainer[str]
    device: str
    false_alarm_rate: float
    key: str
    label: str
    output: str
    seed: int
    signature: str
    splits: _containers.RepeatedScalarFieldContainer[str]
    withhold: bool
    def __init__(self, label: _Optional[str] = ..., key: _Optional[str] = ..., false_alarm_rate: _Optional[float] = ..., withhold: bool = ..., signature: _Optional[str] = ..., output: _Optional[str] = ..., classes: _Optional[_Iterable[str]] = ..., splits: _Optional[_Iterable[str]] = ..., calibration_split: _Optional[str] = ..., device: _Optional[str] = ..., seed: _Optional[int] = ...) -> None: ...
