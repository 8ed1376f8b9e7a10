"""TableSpec, the one description of a table: inferred once, carried with the Examples and the model, then only read."""

import dataclasses
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Self

import numpy as np
import pandas as pd

from picket_tfx.core import limits
from picket_tfx.core.errors import InputError
from picket_tfx.core.text import listed
from picket_tfx.table import cells, frames
from picket_tfx.table.distinct import Coded
from picket_tfx.table.profile import Holds, Profile, is_epoch, profile_columns, ticks_per_second
from picket_tfx.table.spellings import Spelling

_MOST_CATEGORIES = 64  # A column with more words than this, seen or not yet seen, is read by its subwords too.
_NEARLY_ALL = 0.95
_ID_NAME = re.compile(r"(^|[^a-zA-Z])(?i:id|uuid|guid|key|index|row)$|[a-z]I[dD]$")
_TELEPHONE_NAME = re.compile(r"(?i)phone|fax")
_LONG_CODE = 1e15  # Whole numbers of 16 digits name things; nothing is measured that finely.
_LONGEST_CODE = 2.0**64
_ADJACENT_BEYOND_CHANCE = 20
_ADJACENT_IN_A_SMALL_TABLE = 0.7
_FEW_CLASSES = 20  # Numbers that take no more values than this are classes, such as half-star ratings.
# How many classes may be numbered from 0, and from 1, where counts and prices start too.
_MOST_NUMBERED_CLASSES = {0: 1000, 1: 100}
_LEAST_SHARE_NUMBERED = 0.8  # Classes take at least this share of the numbers in their range.
_THIN_TAIL = 0.05  # A quantity has fewer of its values than this in the top quarter of its range.


class Kind(StrEnum):
    NUMERIC = "numeric"
    CATEGORICAL = "categorical"
    TEXT = "text"
    TIMESTAMP = "timestamp"

    @property
    def is_measure(self) -> bool:
        """Whether the cells lie on an axis."""
        return self in (Kind.NUMERIC, Kind.TIMESTAMP)


class Role(StrEnum):
    """Whether models read a column. Each value but the first is the reason given to users for leaving it out."""

    FEATURE = "feature"
    LABEL = "it is the label"
    KEY = "it is the key"
    EXCLUDED = "excluded"
    IDENTIFIER = "it is an identifier"
    EMPTY = "it is empty"
    UNTYPED = "it has no values"
    MEDIA = "it holds media"
    RETIRED = "the Schema retires it"
    NOT_SERVED = "the Schema keeps it out of serving"


@dataclass(frozen=True)
class ColumnSpec:
    """One column.

    Attributes:
        is_quantity: whether, as a label, it is a quantity and not classes.
        ticks_per_second: the unit of its numbers, if they count time since 1970.
        spelling: how to read those of its cells that are text. A file and its typed frame differ in this alone.
        described: False for a column of which only the role is known.
    """

    name: str
    kind: Kind
    role: Role = Role.FEATURE
    is_quantity: bool = False
    ticks_per_second: int = 1
    spelling: Spelling = field(default_factory=Spelling, compare=False)
    described: bool = True

    @classmethod
    def infer(cls, column: pd.Series) -> Self:
        ((name, profile),) = profile_columns([column]).items()
        return cls.of(name, profile)

    @classmethod
    def of(cls, name: str, profile: Profile) -> Self:
        kind = _kind(name, profile)
        role = Role.FEATURE
        if not profile.cells:
            kind, role = Kind.CATEGORICAL, Role.EMPTY
        elif kind != Kind.TIMESTAMP and _is_identifier(name, profile):
            role = Role.IDENTIFIER
        return cls(name, kind, role, _is_quantity(profile), ticks_per_second(profile.median), profile.spelling)

    def numbers(self, column: pd.Series) -> np.ndarray:
        """Float64 [rows] of a numeric or timestamp column: NaN where missing, and infinity for a stray word.

        A list gives its mean, a duration its seconds, and a time its ticks since 1970.
        """
        values, lengths = cells.flatten(frames.plain(column))
        if lengths is not None:
            rows = np.repeat(np.arange(len(lengths)), lengths)
            with np.errstate(invalid="ignore"):
                return np.bincount(rows, self.numbers(values), len(lengths)) / lengths
        if values.dtype.kind in "biuf":
            return values.to_numpy(float, na_value=np.nan)
        if values.dtype.kind == "m":
            return values.dt.total_seconds().to_numpy()
        if values.dtype.kind == "M":
            since = values.to_numpy("datetime64[us]") - np.datetime64(0, "us")
            return since / np.timedelta64(1, "s") * self.ticks_per_second
        distinct, codes = Coded.of(values)
        found = distinct.numbers(self.spelling)
        if self.kind == Kind.TIMESTAMP:
            found = np.where(np.isnan(found), distinct.seconds(self.spelling) * self.ticks_per_second, found)
        return np.where(np.isnan(found) & ~distinct.is_gap, np.inf, found)[codes]

    def is_missing(self, column: pd.Series) -> np.ndarray:
        """None, NaN and "" are missing in any column. Among numbers and times, so are words such as "N/A"."""
        return np.isnan(self.numbers(column)) if self.kind.is_measure else cells.is_missing(frames.plain(column))


@dataclass(frozen=True)
class TableSpec:
    """Each column by name. Two specs are equal whatever the order of their columns."""

    columns: Mapping[str, ColumnSpec]

    @classmethod
    def infer(cls, rows: frames.Rows, known: "TableSpec | None" = None) -> Self:
        """From every one of `rows`. A column that the `known` spec describes is taken from there."""
        frame, given = frames.as_frame(rows), known.columns if known else {}
        if frame.shape[1] > limits.MAX_COLUMNS:
            raise InputError(f"The table has {frame.shape[1]:,} columns; the limit is {limits.MAX_COLUMNS:,}.")
        wanted = [name for name in frame if name not in given or not given[name].described]
        inferred = cls.of(profile_columns(frame[name] for name in wanted))
        inferred = inferred.with_roles({name: given[name].role for name in wanted if name in given})
        return cls({name: inferred.columns.get(name) or given[name] for name in frame})

    @classmethod
    def of(cls, profiles: Mapping[str, Profile]) -> Self:
        return cls({name: ColumnSpec.of(name, profile) for name, profile in profiles.items()})

    def assign(
        self,
        *,
        label: str | None = None,
        key: str | None = None,
        exclude: Iterable[str] = (),
        kinds: Mapping[str, str] | None = None,
        regression: bool = False,
    ) -> Self:
        """With what the user says of the columns in place of what their values suggest.

        A column that is given a kind is read even if it looks like an identifier. The label is a quantity with
        `regression`, and classes if it is given the kind "categorical" or "text".
        """
        kinds = check_kinds(kinds or {})
        replaced = [was for was, now in ((self.key, key), (self.label, label)) if was and now]
        roles = dict.fromkeys([*replaced, *map(str, exclude)], Role.EXCLUDED)
        roles |= {name: role for name, role in ((key, Role.KEY), (label, Role.LABEL)) if name}
        if unknown := [name for name in (*kinds, *roles) if name not in self.columns]:
            raise InputError(f"There is no column {unknown[0]!r}; the columns are {listed(self.columns)}.")
        columns = dict(self.columns)
        for name, kind in kinds.items():
            was = columns[name]
            role = Role.FEATURE if was.role == Role.IDENTIFIER else was.role
            columns[name] = dataclasses.replace(
                was, kind=kind, role=role, is_quantity=was.is_quantity and kind.is_measure
            )
        if regression:
            if not label or not columns[label].kind.is_measure:
                found = f"{label!r} is {columns[label].kind}" if label else "there is none"
                raise InputError(f"Regression needs a label that holds numbers; {found}.")
            columns[label] = dataclasses.replace(columns[label], is_quantity=True)
        return type(self)(columns).with_roles(roles)

    def with_roles(self, roles: Mapping[str, Role]) -> Self:
        """With these roles. One for a column that the table lacks only records why no model reads it."""
        changed = {
            name: dataclasses.replace(
                self.columns.get(name) or ColumnSpec(name, Kind.CATEGORICAL, described=False), role=role
            )
            for name, role in roles.items()
        }
        return type(self)({**self.columns, **changed})

    @property
    def features(self) -> dict[str, ColumnSpec]:
        """The columns that models read."""
        return {name: column for name, column in self.columns.items() if column.role == Role.FEATURE}

    @property
    def kinds(self) -> dict[str, Kind]:
        """The kind of each feature."""
        return {name: column.kind for name, column in self.features.items()}

    @property
    def left_out(self) -> dict[str, str]:
        """Why each other column is not read."""
        return {name: column.role.value for name, column in self.columns.items() if column.role != Role.FEATURE}

    @property
    def label(self) -> str:
        """The label's name, or ""."""
        return next((name for name, column in self.columns.items() if column.role == Role.LABEL), "")

    @property
    def key(self) -> str:
        """The key's name, or ""."""
        return next((name for name, column in self.columns.items() if column.role == Role.KEY), "")

    @property
    def has_classes(self) -> bool:
        """Whether there is a label, and it is not a quantity."""
        return bool(self.label) and not self.columns[self.label].is_quantity

    def require_features(self) -> Self:
        if not self.features:
            why = listed(f"{name} ({reason})" for name, reason in self.left_out.items())
            raise InputError(f"The table has no usable column{why and ': left out are ' + why}.")
        return self

    def to_json(self) -> list[dict[str, Any]]:
        return [dataclasses.asdict(column) for column in self.columns.values()]

    @classmethod
    def from_json(cls, columns: Iterable[dict[str, Any]]) -> Self:
        typed: Iterable[dict[str, Any]] = (
            each | {"kind": Kind(each["kind"]), "role": Role(each["role"]), "spelling": Spelling(**each["spelling"])}
            for each in columns
        )
        return cls({each["name"]: ColumnSpec(**each) for each in typed})


def check_kinds(kinds: Mapping[str, str]) -> dict[str, Kind]:
    """The kinds that a user names, or an error about one that does not exist."""
    for name, kind in kinds.items():
        if kind not in list(Kind):
            raise InputError(f"Column {name!r} is given the kind {kind!r}; choose from {', '.join(Kind)}.")
    return {str(name): Kind(kind) for name, kind in kinds.items()}


def _kind(name: str, profile: Profile) -> Kind:
    if profile.holds == Holds.TIMES or (profile.holds == Holds.NUMBERS and is_epoch(name, profile.median)):
        return Kind.TIMESTAMP
    if profile.holds == Holds.NUMBERS and not _is_long_code(profile):
        return Kind.NUMERIC
    many_words = profile.holds != Holds.CATEGORIES and profile.distinct + profile.unseen > _MOST_CATEGORIES
    return Kind.TEXT if many_words or profile.has_lists else Kind.CATEGORICAL


def _is_long_code(profile: Profile) -> bool:
    return profile.whole and _LONG_CODE <= profile.median <= _LONGEST_CODE


def _is_identifier(name: str, profile: Profile) -> bool:
    """Whether nearly every row has a value of its own, and that value is a counter or a code."""
    if profile.has_lists or profile.distinct < max(_NEARLY_ALL * profile.cells, limits.MIN_ROWS):
        return False
    if profile.holds == Holds.NUMBERS:
        return profile.whole and (bool(_ID_NAME.search(name)) or _is_long_code(profile) or _is_counter(profile))
    serial = profile.serial_codes > _NEARLY_ALL * profile.cells and not _TELEPHONE_NAME.search(name)
    return serial or bool(_ID_NAME.search(name))


def _is_counter(profile: Profile) -> bool:
    """Whether whole numbers crowd together without colliding, as a counter's do in any order and in any sample.

    Numbers that are drawn freely repeat about half as often as they fall next to each other.
    """
    repeats = profile.cells - profile.distinct
    crowded = profile.adjacent >= min(_ADJACENT_BEYOND_CHANCE, _ADJACENT_IN_A_SMALL_TABLE * profile.distinct)
    return crowded and repeats <= (1 - _NEARLY_ALL) * profile.adjacent


def _is_quantity(profile: Profile) -> bool:
    """Numbers are a quantity, unless they are a few that recur, or are classes numbered from 0 or 1."""
    if profile.holds != Holds.NUMBERS or _is_long_code(profile):
        return False
    if profile.distinct >= limits.MIN_ROWS and profile.distinct > profile.cells / 2:
        return True
    return profile.distinct > _FEW_CLASSES and not _are_numbered_classes(profile)


def _are_numbered_classes(profile: Profile) -> bool:
    """Whether whole numbers from 0 or 1 fill their range to the top, where a quantity's would thin out."""
    span = profile.highest - profile.lowest + 1
    if not profile.whole or span > _MOST_NUMBERED_CLASSES.get(int(profile.lowest), 0):
        return False
    return profile.distinct + profile.unseen >= _LEAST_SHARE_NUMBERED * span and profile.high_share >= _THIN_TAIL
