from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class SchemaValidatorConfig(_message.Message):
    __slots__ = ("environment", "exclude")
    ENVIRONMENT_FIELD_NUMBER: _ClassVar[int]
    EXCLUDE_FIELD_NUMBER: _ClassVar[int]
    environment: str
    exclude: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, environment: _Optional[str] = ..., exclude: _Optional[_Iterable[str]] = ...) -> None: ...

class SkewValidatorConfig(_message.Message):
    __slots__ = ("comparison", "exclude", "l_infinity", "d1", "served_column")
    class Comparison(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        SERVING: _ClassVar[SkewValidatorConfig.Comparison]
        SPANS: _ClassVar[SkewValidatorConfig.Comparison]
    SERVING: SkewValidatorConfig.Comparison
    SPANS: SkewValidatorConfig.Comparison
    COMPARISON_FIELD_NUMBER: _ClassVar[int]
    EXCLUDE_FIELD_NUMBER: _ClassVar[int]
    L_INFINITY_FIELD_NUMBER: _ClassVar[int]
    D1_FIELD_NUMBER: _ClassVar[int]
    SERVED_COLUMN_FIELD_NUMBER: _ClassVar[int]
    comparison: SkewValidatorConfig.Comparison
    exclude: _containers.RepeatedScalarFieldContainer[str]
    l_infinity: float
    d1: float
    served_column: str
    def __init__(self, comparison: _Optional[_Union[SkewValidatorConfig.Comparison, str]] = ..., exclude: _Optional[_Iterable[str]] = ..., l_infinity: _Optional[float] = ..., d1: _Optional[float] = ..., served_column: _Optional[str] = ...) -> None: ...

class FeatureSkewValidatorConfig(_message.Message):
    __slots__ = ("key", "exclude", "tolerance", "float_digits")
    KEY_FIELD_NUMBER: _ClassVar[int]
    EXCLUDE_FIELD_NUMBER: _ClassVar[int]
    TOLERANCE_FIELD_NUMBER: _ClassVar[int]
    FLOAT_DIGITS_FIELD_NUMBER: _ClassVar[int]
    key: str
    exclude: _containers.RepeatedScalarFieldContainer[str]
    tolerance: float
    float_digits: int
    def __init__(self, key: _Optional[str] = ..., exclude: _Optional[_Iterable[str]] = ..., tolerance: _Optional[float] = ..., float_digits: _Optional[int] = ...) -> None: ...

class DataGateConfig(_message.Message):
    __slots__ = ("fail", "warn")
    FAIL_FIELD_NUMBER: _ClassVar[int]
    WARN_FIELD_NUMBER: _ClassVar[int]
    fail: _containers.RepeatedScalarFieldContainer[str]
    warn: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, fail: _Optional[_Iterable[str]] = ..., warn: _Optional[_Iterable[str]] = ...) -> None: ...
