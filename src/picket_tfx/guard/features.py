"""What a detector sees of a query, in TensorFlow ops that the estimator and the SavedModel share."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from picket_tfx.model.encoding.codebook import INVALID, MISSING, OTHER, STATES, Codebook
from picket_tfx.model.encoding.encoder import Encoded
from picket_tfx.model.network.layers import axis_position
from picket_tfx.model.scoring.judge import Judgement
from picket_tfx.model.scoring.repair import Repair
from picket_tfx.model.scoring.scorer import Scorer

_MOST_WORDS = 256  # Over all columns, the words that the detector tells apart.
_BLAMED, _BLAMED_IF_WORST = 0.5, 0.25


class CellValues:
    """Encoded rows as plain features: numbers on two scales, and a mark for each gap and each common word.

    Attributes:
        columns: the column behind each feature.
    """

    def __init__(self, codebook: Codebook, most_words: int) -> None:
        self._book = codebook
        most = int(np.clip(most_words // max(len(codebook.names) - codebook.numeric, 1), 2, most_words // 5))
        marks = [
            (column, token)
            for column, entry in enumerate(codebook.entries)
            for token in (MISSING, OTHER, *range(STATES, STATES + (0 if entry.axis else min(len(entry.values), most))))
        ]
        self._marked, self._tokens = np.array(marks, "int32").T
        self.columns = np.r_[self._marked, np.tile(np.arange(codebook.numeric), 2)]

    def __call__(self, rows: Encoded) -> tf.Tensor:
        values = [tf.cast(tf.gather(rows.tokens, self._marked, axis=1) == self._tokens, tf.float32)]
        if self._book.numeric:
            bent, straight = axis_position(tf.transpose(rows.numbers), self._book)
            values.append(tf.transpose(tf.clip_by_value(tf.concat([bent, straight], axis=0), -8, 8)) / 2)
        return tf.concat(values, axis=1)


class Suspicion(NamedTuple):
    """At even prior odds: each row's log-odds of being corrupted [rows, 1], and each cell's chance of being wrong."""

    log_odds: tf.Tensor
    cells: tf.Tensor


class Features:
    """Picket's evidence, the cells' values by how far they are trusted, and the margin before and after repair.

    Args:
        repairable: [columns] which cells can be given another value and be shown to the classifier again.
        margin_scale: the classifier's usual margin on clean rows.
    """

    def __init__(self, model: Scorer, repairable: np.ndarray, margin_scale: float) -> None:
        self.model, self.repairable, self.margin_scale = model, repairable, margin_scale
        self._values = CellValues(model.codebook, _MOST_WORDS)
        self.value_count = 2 * len(self._values.columns)

    def suspicion(self, judged: Judgement) -> Suspicion:
        best = tf.reduce_max(judged.fits, axis=1, keepdims=True)
        return Suspicion(best, tf.sigmoid(best) * tf.minimum(judged.blame, 1.0))

    def culprit(self, rows: Encoded, judged: Judgement) -> tf.Tensor:
        """[rows]: the column most to blame. Of two numbers that contradict each other, one outside its known range."""
        axes = self.model.codebook.axes
        low, high = (np.array((end - axes.center) / axes.scale, "float32") for end in (axes.lowest, axes.highest))
        outside = tf.cast(tf.abs(rows.numbers - (low + high) / 2) > 0.6 * (high - low), tf.float32)
        return tf.argmax(judged.blame * (1 + 3 * tf.pad(outside, [[0, 0], [0, len(self.repairable) - len(low)]])), 1)

    def blamed(self, rows: Encoded, judged: Judgement) -> tf.Tensor:
        """[rows, columns]: the cells to repair."""
        chance = self.suspicion(judged).cells
        worst = tf.maximum(tf.reduce_max(chance, axis=1, keepdims=True), _BLAMED_IF_WORST)
        return ((chance >= tf.minimum(worst, _BLAMED)) | tf.equal(rows.tokens, INVALID)) & self.repairable

    def repairs(self, rows: Encoded, blamed: tf.Tensor) -> dict[str, Repair]:
        """By column name, the values expected from the cells that are not blamed."""
        repairs = self.model.repair(rows, blamed, np.flatnonzero(self.repairable))
        return {self.model.codebook.names[column]: repair for column, repair in repairs.items()}

    def __call__(self, rows: Encoded, judged: Judgement, scores: tf.Tensor, repaired: tf.Tensor) -> tf.Tensor:
        """[rows, features], from the class scores of the rows as they are and as `repaired`."""
        log_odds, chance = self.suspicion(judged)
        value = self._values(rows)
        doubted = value * tf.gather(chance, self._values.columns, axis=1)

        predicted = tf.one_hot(tf.argmax(scores, axis=1), scores.shape[1])
        both = tf.stack([scores, tf.where(tf.math.is_nan(repaired), scores, repaired)], axis=1)
        own, rival = tf.reduce_sum(both * predicted[:, None], axis=2), both - 1e9 * predicted[:, None]
        margins = (own - tf.reduce_max(rival, axis=2)) / self.margin_scale
        lost = margins[:, :1] - margins[:, 1:]
        unbounded = [log_odds, judged.far[:, None], judged.evidence, 2 * margins, 20 * margins, 4 * lost]
        squashed = tf.asinh(tf.clip_by_value(tf.concat(unbounded, axis=1), -1e3, 1e3)) / 2
        changed = tf.cast(margins[:, 1:] < 0, tf.float32)
        return tf.concat([squashed, changed, 2 * chance, value - doubted, doubted], axis=1)
