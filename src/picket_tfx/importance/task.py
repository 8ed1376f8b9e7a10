"""What every importance method takes, and the one shape of its result."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from picket_tfx.core.errors import InputError
from picket_tfx.importance.features import Features
from picket_tfx.table.frames import Rows, plain_frame
from picket_tfx.table.labels import MISSING, Classes, as_labels, check_classes, read_labels
from picket_tfx.table.spec import TableSpec


@dataclass(frozen=True)
class Task:
    """Training rows to value, and the validation rows that they are valued on. Rows without a label are set aside.

    Attributes:
        x, y: the labelled training rows, (rows, features), and their class codes.
        x_validation, y_validation: the same for the labelled validation rows.
        labelled, labelled_validation: for every row that was given, whether it has a label.
    """

    x: np.ndarray
    y: np.ndarray
    x_validation: np.ndarray
    y_validation: np.ndarray
    labelled: pd.Series
    labelled_validation: pd.Series

    @classmethod
    def from_frames(
        cls,
        rows: Rows,
        y: ArrayLike,
        validation_rows: Rows,
        validation_y: ArrayLike,
        kinds: Mapping[str, str] | None = None,
    ) -> Self:
        """From raw tables without the label column. `kinds` overrides the inferred kind of the columns it names."""
        rows, validation_rows = plain_frame(rows), plain_frame(validation_rows)
        features = Features(rows, TableSpec.infer(rows).assign(kinds=kinds))
        x, x_validation = (pd.DataFrame(features.views(part).dense, part.index) for part in (rows, validation_rows))
        return cls.from_arrays(x, y, x_validation, validation_y)

    @classmethod
    def from_arrays(cls, x: Rows, y: ArrayLike, x_validation: Rows, y_validation: ArrayLike) -> Self:
        """From finite numbers that are used as they are, such as embeddings."""
        train, validation = plain_frame(x), plain_frame(x_validation)
        if train.shape[1] != validation.shape[1]:
            raise InputError(f"Training rows have {train.shape[1]} features; validation rows, {validation.shape[1]}.")
        labels, validation_labels = read_labels(y, train), read_labels(y_validation, validation)
        check_classes(y)
        classes = Classes.of(labels)
        if validation_labels.isna().all():
            raise InputError(f"Expected a labelled validation row; received none among {len(validation):,}.")
        codes, validation_codes = classes.codes(labels), classes.codes(validation_labels)
        if (validation_codes < 0).all():
            raise InputError(
                f"No validation label is a training class; received {validation_labels.dropna().iloc[0]!r}."
            )
        return cls(
            x=_finite(train[codes != MISSING]),
            y=codes[codes != MISSING].astype(np.int32),
            x_validation=_finite(validation[validation_codes != MISSING]),
            y_validation=validation_codes[validation_codes != MISSING].astype(np.int32),
            labelled=labels.notna(),
            labelled_validation=validation_labels.notna(),
        )

    def result(self, values: np.ndarray) -> pd.DataFrame:
        """On the training rows' index: `value`, which is 0 without a label, and `score`, its negative."""
        value = np.zeros(len(self.labelled))
        value[self.labelled.to_numpy()] = values
        return pd.DataFrame({"score": 0 - value, "value": value}, index=self.labelled.index)


def labelled_part(cells: ArrayLike, labelled: pd.Series) -> np.ndarray:
    """Of one cell per row that was given, those of the labelled rows."""
    if np.shape(cells) != labelled.shape:
        raise InputError(f"Expected one value for each of {len(labelled):,} rows; received shape {np.shape(cells)}.")
    return np.asarray(as_labels(cells))[labelled.to_numpy()]


def _finite(numbers: pd.DataFrame) -> np.ndarray:
    x = np.ascontiguousarray(numbers.to_numpy())
    if x.dtype.kind not in "biuf" or not np.isfinite(x).all():
        raise InputError(f"Expected finite numbers; received gaps or words ({x.dtype}). Use Task.from_frames.")
    return x if x.dtype.kind == "f" else x.astype(float)
