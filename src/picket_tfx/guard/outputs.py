"""A classifier's output, whatever its form, as one score a class."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
import tensorflow as tf
from scipy.optimize import linear_sum_assignment

from picket_tfx.core.errors import InputError
from picket_tfx.model.encoding import raw
from picket_tfx.table import cells

Form = Literal["probabilities", "logits", "classes"]
_LEAST_PROBABILITY = 1e-7
REGRESSION = "Victim detection needs a classifier, and this looks like a regression model: {}."


@dataclass(frozen=True)
class OutputReader:
    """How to read one classifier's output.

    Attributes:
        classes: the label that each column of scores stands for.
        answers: for the form "classes", the words that the classifier answers with, in the order of `classes`.
    """

    form: Form
    classes: tuple[Any, ...] = ()
    answers: tuple[str, ...] = ()

    @classmethod
    def fit(cls, output: np.ndarray, labels: pd.Series, classes: Sequence[Any] | None = None) -> "OutputReader":
        """Tell the form of `output` for rows with these `labels`, and which label each class is, unless given."""
        if output.ndim not in (1, 2) or len(output) != len(labels):
            raise InputError(f"The classifier must answer once a row; {len(labels)} rows gave shape {output.shape}.")
        counts = labels.value_counts()
        form = _form(output.reshape(len(output), -1), counts)
        known = ordered(counts.index)
        if form == "classes":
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

    def scores(self, output: Any) -> tf.Tensor:
        """Float32 [rows, classes], whose differences are log-odds. NaN where the classifier's own are."""
        if self.form == "classes":
            said = raw.words(tf.reshape(output, [-1])) if tf.is_tensor(output) else words(output.ravel()).tolist()
            return tf.cast(tf.equal(tf.reshape(said, [-1, 1]), list(self.answers)), tf.float32)
        values = tf.cast(output, tf.float32)
        if values.shape.rank == 1 or values.shape[-1] == 1:
            values = tf.reshape(values, [-1, 1])
            values = tf.concat([1 - values if self.form == "probabilities" else tf.zeros_like(values), values], axis=1)
        if self.form == "probabilities":
            return tf.math.log(tf.where(values < _LEAST_PROBABILITY, _LEAST_PROBABILITY, values))
        return tf.where(tf.math.is_inf(values), 1e6 * tf.sign(values), values)

    def positions(self, labels: pd.Series) -> np.ndarray:
        """Each label's column in the scores, or -1."""
        places = {word: place for place, word in enumerate(words(self.classes))}
        return pd.Series(words(labels)).map(places).fillna(-1).to_numpy(int)


def ordered(labels: Iterable[Any]) -> list[Any]:
    return sorted(labels, key=lambda label: (0, label) if cells.is_number(label) else (1, str(label)))


def words(values: Any) -> np.ndarray:
    """Labels as text, such that 1, 1.0, True and "1" are one class."""
    column = pd.Series(list(values) if isinstance(values, tuple) else values).infer_objects()
    distinct, positions = raw.read_words(column)
    return np.array([word.decode() for word in distinct], object)[positions]


def _form(output: np.ndarray, counts: pd.Series) -> Form:
    if output.dtype.kind != "f":
        if output.shape[1] > 1:
            raise InputError(f"The classifier must give one class a row, or float scores; it gives {output.shape[1]}.")
        return "classes"
    finite = output[np.isfinite(output)]
    if output.shape[1] == 1:
        if len(answers := np.unique(finite)) <= len(counts) and np.all(answers == answers.round()):
            return "classes"
        # A few misspelt labels do not make a third class.
        if counts.iloc[:2].sum() < 0.95 * counts.sum():
            raise InputError(REGRESSION.format(f"it gives one number a row, for a label of {len(counts)} values"))
    adds_up = output.shape[1] == 1 or np.nanmax(np.abs(output.sum(axis=1) - 1)) < 0.01
    return "probabilities" if adds_up and np.all((finite >= 0) & (finite <= 1)) else "logits"


def _match(scores: np.ndarray, labels: pd.Series, known: list[Any]) -> list[Any]:
    """The label of each column of scores: the one whose rows it favours most, as a vocabulary may have any order."""
    width = scores.shape[1]
    ranks = pd.DataFrame(scores - scores.mean(axis=1, keepdims=True)).rank(pct=True).fillna(0.5) - 0.5
    favour = ranks.groupby(pd.Index(known).get_indexer(labels)).sum().to_numpy()
    rows, columns = linear_sum_assignment(favour, maximize=True)
    matched = dict(zip(columns, rows, strict=True))
    if all(cells.is_number(label) and label in range(width) for label in known):
        # Whole numbers are their own positions, unless the scores plainly say otherwise.
        own = sum(favour[row, int(label)] for row, label in enumerate(known))
        if favour[rows, columns].sum() - own < np.sqrt(len(labels)):
            by_position = {int(label): label for label in known}
            return [by_position.get(position, position) for position in range(width)]
    return [known[matched[position]] if position in matched else f"class {position}" for position in range(width)]
