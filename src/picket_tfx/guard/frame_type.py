"""The library, column names and types of a user's rows, in which their classifier expects to see any others."""

import contextlib
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Self, cast, override

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import pyarrow as pa
from narwhals.stable.v2.typing import IntoDataFrame
from pandas.api.extensions import ExtensionDtype

from picket_tfx.table import frames


@dataclass(frozen=True)
class ColumnType:
    """A column's own name, and its type as pandas spells it."""

    name: Hashable
    dtype: np.dtype | ExtensionDtype

    def holds(self, column: pd.Series) -> np.ndarray:
        """[rows]: whether each cell is within the type. Integers, booleans and categories are the narrow ones."""
        missing = column.isna().to_numpy()
        if isinstance(self.dtype, pd.CategoricalDtype):
            return missing | (self.dtype.categories.get_indexer(column.to_numpy(object)) >= 0)
        if self.dtype.kind not in "biu":
            return np.ones(len(column), bool)
        numbers = pd.to_numeric(column.astype(object), errors="coerce").to_numpy(float, na_value=np.nan)
        lowest, highest = 0, 1
        if self.dtype.kind != "b":
            limits = np.iinfo(getattr(self.dtype, "numpy_dtype", getattr(self.dtype, "subtype", self.dtype)))
            lowest, highest = limits.min, limits.max
        within = (numbers == numbers.round()) & (numbers >= float(lowest)) & (numbers <= float(highest))
        nullable = not isinstance(self.dtype, np.dtype | pd.SparseDtype)
        return within | (missing & nullable)

    def storable(self, changed: pd.Series, before: pd.Series) -> pd.Series:
        """`changed`, rounded if the type is whole, and as `before` in the cells that the type cannot hold."""
        if self.dtype.kind in "iu" and changed.dtype.kind == "f":
            changed = changed.round()
        if (held := self.holds(changed)).all():
            return changed
        return pd.Series(np.where(held, changed.astype(object), before.astype(object)), changed.index).infer_objects()

    def restore(self, column: pd.Series) -> pd.Series:
        """A plain column in this type. A query's value is never altered to fit: its column keeps a wider type."""
        if isinstance(self.dtype, pd.CategoricalDtype):
            # New categories go last, so that the known ones keep their codes.
            new = column[~self.holds(column)].astype(object).unique()
            categories = self.dtype.categories.append(pd.Index(list(new))) if len(new) else self.dtype.categories
            codes = categories.get_indexer(column.to_numpy(object))
            return pd.Series(pd.Categorical.from_codes(codes, categories, self.dtype.ordered), column.index)
        if column.dtype == self.dtype or not self.holds(column).all():
            return column
        with contextlib.suppress(TypeError, ValueError, pa.ArrowException):
            if isinstance(self.dtype, pd.ArrowDtype):
                values = pa.nulls(len(column)) if column.isna().all() else pa.array(column)
                return pd.Series(pd.arrays.ArrowExtensionArray(values.cast(self.dtype.pyarrow_dtype)), column.index)
            return column.astype(self.dtype)
        return column


@dataclass(frozen=True)
class FrameType:
    """Turns plain frames back into rows like those that a user gave. This class is for pandas."""

    columns: Mapping[str, ColumnType]

    @staticmethod
    def of(rows: frames.Rows) -> "FrameType":
        frame = frames.as_frame(rows)
        if (table := frames.as_arrow(rows)) is not None:
            arrow = _ArrowType.of_table(table, frame)
            if isinstance(rows, pa.Table | pa.RecordBatch):
                return arrow
            given = nw.from_native(cast(IntoDataFrame, rows), eager_only=True)
            return _LibraryType(arrow.columns, arrow.schema, given.implementation, given.schema)
        names = rows.columns if isinstance(rows, pd.DataFrame) else frame.columns
        columns = {text: ColumnType(name, frame[text].dtype) for text, name in zip(frame, names, strict=True)}
        return _ArrayType(columns) if isinstance(rows, np.ndarray) and not rows.dtype.names else FrameType(columns)

    def restore(self, frame: pd.DataFrame) -> frames.Rows:
        """`frame` has some or all of the columns, by their names as text."""
        return self._typed(frame).set_axis([self.columns[name].name for name in frame], axis=1)

    def _typed(self, frame: pd.DataFrame) -> pd.DataFrame:
        return pd.DataFrame({name: self.columns[name].restore(column) for name, column in frame.items()}, frame.index)


class _ArrayType(FrameType):
    @override
    def restore(self, frame: pd.DataFrame) -> np.ndarray:
        return self._typed(frame).to_numpy()


@dataclass(frozen=True)
class _ArrowType(FrameType):
    schema: pa.Schema

    @classmethod
    def of_table(cls, table: pa.Table, frame: pd.DataFrame) -> Self:
        """`frame` is the same table, from which a dictionary's categories are read."""
        columns = {}
        for name in frame:
            kind = table.schema.field(name).type
            columns[name] = ColumnType(name, frame[name].dtype if pa.types.is_dictionary(kind) else pd.ArrowDtype(kind))
        return cls(columns, table.schema)

    @override
    def restore(self, frame: pd.DataFrame) -> frames.Rows:
        return self._table(frame)

    def _table(self, frame: pd.DataFrame) -> pa.Table:
        arrays = {}
        for name, column in self._typed(frame).items():
            arrays[name] = pa.array(column)
            if pa.types.is_dictionary(kind := self.schema.field(name).type):
                with contextlib.suppress(pa.ArrowException):  # New categories may outgrow the type of the codes.
                    arrays[name] = arrays[name].cast(kind)
        return pa.table(arrays)


@dataclass(frozen=True)
class _LibraryType(_ArrowType):
    """A frame of another library, such as polars, by way of Arrow."""

    library: nw.Implementation
    own_schema: Mapping[str, nw.dtypes.DType]

    @override
    def restore(self, frame: pd.DataFrame) -> frames.Rows:
        rows = nw.from_arrow(self._table(frame), backend=self.library.to_native_namespace())
        # Arrow has one type for what the library may tell apart, such as polars's Enum and Categorical.
        categories = [
            name
            for name in frame
            if isinstance(self.columns[name].dtype, pd.CategoricalDtype) and self.columns[name].holds(frame[name]).all()
        ]
        return rows.with_columns(rows[name].cast(self.own_schema[name]) for name in categories).to_native()
