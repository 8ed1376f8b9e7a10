"""Short predicates that describe the training rows which do most harm to accuracy or to fairness.

Gopher (Pradhan et al., SIGMOD 2022): influence functions score the rows, a search names where the scores gather, and a
refit without each slice measures what it really costs. O(rows x features^2) for each slice.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from picket_tfx.core.errors import InputError
from picket_tfx.findings.slices import Slice, find_slices
from picket_tfx.importance.linear_model import DEFAULT_PENALTY, LinearModel
from picket_tfx.importance.task import Task, labelled_part
from picket_tfx.table.frames import Rows, plain_frame


@dataclass(frozen=True)
class HarmfulSlice:
    """A slice of the training rows, and the validation error rate or fairness gap with it and without it."""

    slice: Slice
    before: float
    after: float

    def __str__(self) -> str:
        return f"{self.slice} ({self.slice.support:.1%} of rows): {self.before:.3f} -> {self.after:.3f} without them"


def harm(task: Task, protected: ArrayLike | None = None, penalty: float = DEFAULT_PENALTY) -> pd.DataFrame:
    """`score` is the first-order fall in validation loss, or with `protected` in the fairness gap, without each row."""
    model = LinearModel(task, penalty)
    if protected is None:
        return task.result(model.rise_on_removal(model.loss_gradient()))
    # The smooth gap is half the sum over classes of |contrast @ predicted|.
    contrast = _contrast(task, protected) @ model.x_validation
    return task.result(model.rise_on_removal(np.outer(contrast, np.sign(contrast @ model.weights)) / 2))


def harmful_slices(
    task: Task,
    rows: Rows,
    protected: ArrayLike | None = None,
    max_slices: int = 3,
    penalty: float = DEFAULT_PENALTY,
) -> list[HarmfulSlice]:
    """Slices whose removal lowers a linear model's validation error or its fairness gap, largest fall first.

    Args:
        task: the rows to value.
        rows: the training rows as the predicates should name them. Include the label, and any column such as a vendor.
        protected: per validation row, whether it is in the protected group. The gap is statistical parity: how far the
            shares of the predicted classes differ between that group and the rest (total variation).
        max_slices: the most slices to return.
        penalty: the linear model's ridge penalty.
    """
    rows = plain_frame(rows)
    rows = rows.iloc[labelled_part(np.arange(len(rows)), task.labelled)]
    scores = labelled_part(harm(task, protected, penalty)["score"], task.labelled)
    before = _measure(task, protected, penalty)
    found = []
    for piece in find_slices(rows, scores, max_slices=max_slices):
        kept = ~piece.mask(rows)
        after = _measure(replace(task, x=task.x[kept], y=task.y[kept]), protected, penalty)
        found.append(HarmfulSlice(piece, before, after))
    return sorted((entry for entry in found if entry.after < before), key=lambda entry: entry.after)


def _contrast(task: Task, protected: ArrayLike) -> np.ndarray:
    """Weights on the validation rows that give the protected group's mean less that of the rest."""
    inside = labelled_part(protected, task.labelled_validation)
    if inside.dtype != bool or inside.all() or not inside.any():
        raise InputError(f"protected must hold both True and False; received {pd.unique(inside)[:3].tolist()}.")
    return np.where(inside, 1 / inside.sum(), -1 / (~inside).sum())


def _measure(task: Task, protected: ArrayLike | None, penalty: float) -> float:
    model = LinearModel(task, penalty)
    predicted = np.unique(task.y)[(model.x_validation @ model.weights).argmax(axis=1)]
    if protected is None:
        return float(np.mean(predicted != task.y_validation))
    return float(np.abs(np.bincount(predicted, _contrast(task, protected))).sum() / 2)
