"""A classifier's output, whatever its form, as one score a class."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Self

import numpy as np
import pandas as pd
import tensorflow as tf
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment

from picket_tfx.core.errors import InputError
from picket_tfx.model.encoding import raw
from picket_tfx.table import cells

_LEAST_PROBABILITY = 1e-7
_LARGEST_LOGIT = 1e6  # Stands for infinity, whose differences are NaN.
_SUM_TOLERANCE = 0.01  # Probabilities that were rounded, or computed in float16, do not add up to exactly 1.
_BINARY_SHARE = 0.95  # Of the rows, in the two commonest classes: a few misspelt labels do not make a third.
REGRESSION = "Victim detection needs a classifier, and this looks like a regression model: {}."


class Form(StrEnum):
    """What a classifier answers with."""

    PROBABILITIES = "probabilities"
    LOGITS = "logits"
    CLASSES = "classes"


@dataclass(frozen=True)
class OutputReader:
    """How to read one classifier's output.

    Attributes:
        classes: the label that each column of scores stands for.
        answers: for the form "classes", the words that the classifier answers with, in the order of `classes`.
    """

    form: Form
    classes: tuple[Hashable, ...] = ()
    answers: tuple[str, ...] = ()

    @classmethod
    def fit(cls, output: np.ndarray, labels: pd.Series, classes: Sequence[Hashable] | None = None) -> Self:
        """Tell the form of `output` for rows with these `labels`, and which label each class is, unless given."""
        if output.ndim not in (1, 2) or len(output) != len(labels):
            raise InputError(f"The classifier must answer once a row; {len(labels)} rows gave shape {output.shape}.")
        counts = labels.value_counts()
        form = _form(output.reshape(len(output), -1), counts)
        known = ordered(counts.index)
        if form == Form.CLASSES:
            answers = sorted(set(words(output.ravel())))
            by_word = dict(zip(words(known), known, strict=True))
            if by_word.keys() >= set(answers):
                return cls(form, tuple(known), tuple(by_word))
            reader, classes = cls(form, answers=tuple(answers)), None
        else:
            reader = cls(form)
        scores = reader.scores(output).numpy()
        if classes is not None and len(classes) != scores.shape[1]:
            raise InputError(f"There are {len(classes)} class names for the classifier's {scores.shape[1]} classes.")
        return cls(form, tuple(_match(scores, labels, known) if classes is None else classes), reader.answers)

    def scores(self, output: np.ndarray | tf.Tensor) -> tf.Tensor:
        """Float32 [rows, classes], whose differences are log-odds. NaN where the classifier's own are."""
        if self.form == Form.CLASSES:
            said = raw.words(tf.reshape(output, [-1])) if tf.is_tensor(output) else words(output.ravel()).tolist()
            return tf.cast(tf.equal(tf.reshape(said, [-1, 1]), list(self.answers)), tf.float32)
        values = tf.cast(output, tf.float32)
        if values.shape.rank == 1 or values.shape[-1] == 1:
            values = tf.reshape(values, [-1, 1])
            negative = 1 - values if self.form == Form.PROBABILITIES else tf.zeros_like(values)
            values = tf.concat([negative, values], axis=1)
        if self.form == Form.PROBABILITIES:
            return tf.math.log(tf.where(values < _LEAST_PROBABILITY, _LEAST_PROBABILITY, values))
        return tf.where(tf.math.is_inf(values), _LARGEST_LOGIT * tf.sign(values), values)

    def positions(self, labels: pd.Series) -> np.ndarray:
        """Each label's column in the scores, or -1."""
        places = {word: place for place, word in enumerate(words(self.classes))}
        return pd.Series(words(labels)).map(places).fillna(-1).to_numpy(int)


def ordered(labels: Iterable[Hashable]) -> list[Hashable]:
    return sorted(labels, key=lambda label: (0, label) if cells.is_number(label) else (1, str(label)))


def words(values: ArrayLike | Sequence[Hashable]) -> np.ndarray:
    """Labels as text, such that 1, 1.0, True and "1" are one class."""
    column = pd.Series(list(values) if isinstance(values, tuple) else values).infer_objects()
    distinct, positions = raw.read_words(column)
    return np.array([word.decode() for word in distinct], object)[positions]


def _form(output: np.ndarray, counts: pd.Series) -> Form:
    """The form of `output` [rows, width], for a label whose classes have these `counts`, commonest first."""
    if output.dtype.kind != "f":
        if output.shape[1] > 1:
            raise InputError(f"The classifier must give one class a row, or float scores; it gives {output.shape[1]}.")
        return Form.CLASSES
    finite = output[np.isfinite(output)]
    if output.shape[1] == 1:
        answers = np.unique(finite)
        if len(answers) <= len(counts) and np.all(answers == answers.round()):
            return Form.CLASSES
        if counts.iloc[:2].sum() < _BINARY_SHARE * counts.sum():
            raise InputError(REGRESSION.format(f"it gives one number a row, for a label of {len(counts)} classes"))
    adds_up = output.shape[1] == 1 or np.nanmax(np.abs(output.sum(axis=1) - 1)) < _SUM_TOLERANCE
    return Form.PROBABILITIES if adds_up and np.all((finite >= 0) & (finite <= 1)) else Form.LOGITS


def _match(scores: np.ndarray, labels: pd.Series, known: list[Hashable]) -> list[Hashable]:
    """The label of each column of scores: the one whose rows it favours most, as a vocabulary may have any order."""
    width = scores.shape[1]
    ranks = pd.DataFrame(scores - scores.mean(axis=1, keepdims=True)).rank(pct=True).fillna(0.5) - 0.5
    favour = ranks.groupby(pd.Index(known).get_indexer(labels)).sum().to_numpy()
    rows, columns = linear_sum_assignment(favour, maximize=True)
    matched = dict(zip(columns, rows, strict=True))
    if all(cells.is_number(label) and label in range(width) for label in known):
        places = np.array(known, int).tolist()
        # Whole numbers are their own positions, unless the scores plainly say otherwise.
        own = sum(favour[row, place] for row, place in enumerate(places))
        if favour[rows, columns].sum() - own < np.sqrt(len(labels)):
            by_position = dict(zip(places, known, strict=True))
            return [by_position.get(position, position) for position in range(width)]
    return [known[matched[position]] if position in matched else f"class {position}" for position in range(width)]
