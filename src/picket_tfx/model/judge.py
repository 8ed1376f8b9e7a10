"""From the evidence in a row's cells to one score, and to the chance that each cell is wrong.

A row is clean, or has one wrong cell, or has each cell wrong with one of a few chances. The share of each kind of
row is fitted by EM, so a score is the log-odds of being corrupted and nobody has to state the dirty share.
"""

from typing import Any, NamedTuple

import numpy as np
from keras import ops

from picket_tfx.model import subwords
from picket_tfx.model.codebook import INVALID, Codebook
from picket_tfx.model.encoder import Encoded
from picket_tfx.model.layers import SeededLayer, Tensor, axis_position
from picket_tfx.model.network import Likelihood

REFERENCES = 192
ANCHORS = 32
_CELL_SHARES = np.array([0.2, 0.5], "float32")[:, None, None]
_SKETCH = 8
_SURE = 7.0  # Evidence past this grows slowly: real tails are heavier than any fitted curve.
_INVALID = 12.0  # The evidence of a cell that holds no value of its column's kind, and its row's least log-odds.
_LEAST_SHARE = 1e-3
_FAR_WEIGHT = 0.3


class Judgement(NamedTuple):
    """Arrays with rows first, and columns in the codebook's order.

    Attributes:
        score: [rows] above 0 for a corrupted or a poisoned row. Among the rest, remote rows rank higher.
        odds: [rows] log-odds that some cells are wrong.
        poison: [rows] log-odds that the row belongs to a planted cluster.
        far: [rows] distance from the trusted rows, in their own deviations.
        fits: [rows, 3] log-likelihood ratio of each kind of corrupted row.
        blame: [rows, columns] the chance that a cell is wrong, if the row is corrupted.
        evidence, loss: [rows, columns] as in `Likelihood`.
    """

    score: Any
    odds: Any
    poison: Any
    far: Any
    fits: Any
    blame: Any
    evidence: Any
    loss: Any


class Judge(SeededLayer):
    def __init__(self, codebook: Codebook, **kwargs: Any) -> None:
        rng = np.random.default_rng(0)
        super().__init__(rng, dtype="float32", autocast=False, **kwargs)
        self.codebook = codebook
        sketch = rng.normal(size=(codebook.offsets[-1], _SKETCH))
        self.sketch = self.given("sketch", sketch / np.linalg.norm(sketch, axis=1, keepdims=True))
        self.log_priors = self.given("log_priors", np.full(1 + len(_CELL_SHARES), -4.0))
        width = codebook.numeric + _SKETCH * (len(codebook.names) - codebook.numeric)
        self.references = self.given("references", np.zeros((REFERENCES, width)))
        self.far_scale = self.given("far_scale", np.array([1.0, 0.0, 1e6]))
        self.anchors = self.given("anchors", np.full((ANCHORS, width), 1e3))
        self.reach = self.given("reach", np.full(ANCHORS, 1e-12))
        self.planted = self.given("planted", np.full(codebook.offsets[-1], -1e3))
        self.loss_scale = self.given("loss_scale", np.array([0.0, 1e6]))
        self.rank_weights = self.given("rank_weights", np.zeros(2))

    def position(self, rows: Encoded) -> Tensor:
        """[rows, width]: a point a row. Numbers are in spreads, and two different categories are √2 apart."""
        book = self.codebook
        words = book.numeric + book.text
        straight = ops.transpose(axis_position(ops.transpose(rows.numbers), book)[1])
        text = rows.text[:, :, :_SKETCH] * subwords.WIDTH**-0.5
        categories = ops.take(self.sketch, rows.tokens[:, words:] + book.offsets[words:-1], axis=0)
        parts = [ops.reshape(x, (-1, x.shape[1] * _SKETCH)) for x in (text, categories) if x.shape[1]]
        return ops.concatenate([ops.clip(straight, -100, 100), *parts], axis=1)

    def call(self, rows: Encoded, cells: Likelihood) -> Judgement:
        invalid = ops.transpose(rows.tokens == INVALID)
        odds, fits, blame, evidence = self.weigh(cells.evidence, invalid)
        odds = ops.where(ops.any(invalid, axis=0), ops.maximum(odds, _INVALID), odds)

        far = (self.remoteness(self.position(rows)) - self.far_scale[1]) / self.far_scale[2]
        poison = self.poison(rows)

        # Being remote or unlikely raises a row's rank but never flags it.
        unlikely = (ops.sum(cells.loss, axis=0) - self.loss_scale[0]) / self.loss_scale[1]
        lift = self.rank_weights[0] * far + self.rank_weights[1] * ops.arcsinh(unlikely / 3) * 3
        rank = odds + lift
        unflagged = ops.where(rank < -1, rank, -1 / (2 + ops.maximum(rank, -1)))
        score = ops.where(odds > 0, odds + _FAR_WEIGHT * ops.relu(far), unflagged)
        score = ops.where(poison > 0, ops.maximum(score, poison), score)
        by_row = (ops.transpose(x) for x in (fits, blame, evidence, cells.loss))
        return Judgement(score, odds, poison, far, *by_row)

    def weigh(self, evidence: Tensor, invalid: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The odds, fits, blame and evidence of a `Judgement`, with rows last."""
        evidence = ops.minimum(evidence, _SURE) + 2 * ops.log1p(ops.relu(evidence - _SURE) / 2)
        evidence = ops.where(invalid, _INVALID, ops.maximum(evidence, -30))
        fits, blames = _kinds_of_row(evidence)
        weighted = fits + self.log_priors[:, None]
        odds = ops.logsumexp(weighted, axis=0)
        return odds, fits, ops.sum(ops.exp(weighted - odds)[:, None] * blames, axis=0), evidence

    def poison(self, rows: Encoded) -> Tensor:
        """[rows]: above 0 within reach of an anchor, or with enough planted tokens; see the `poison` module."""
        distances = ops.sum(ops.square(self.position(rows)[:, None] - self.anchors), axis=2)
        marked = ops.sum(ops.take(self.planted, rows.tokens + self.codebook.offsets[:-1]), axis=1)
        return ops.maximum(_INVALID * (1 - ops.min(distances / self.reach, axis=1)), marked)

    def remoteness(self, position: Tensor) -> Tensor:
        """The log of a soft distance to the nearest reference rows, which stands in for nearest neighbours."""
        bandwidth = self.far_scale[0]
        soft = -ops.logsumexp(-_squared_distances(position, self.references) / bandwidth, axis=1)
        return ops.log(soft + float(np.log(REFERENCES)) + 1)

    def fit_priors(self, fits: np.ndarray) -> np.ndarray:
        """Fit the share of each kind of row by EM, and return the rows' log-odds under it."""
        logs = np.c_[np.zeros(len(fits)), fits]
        ratios = np.exp(logs - logs.max(axis=1, keepdims=True))
        shares = np.r_[0.85, np.full(fits.shape[1], 0.05)]
        for _ in range(40):
            counts = shares * ((1 / (ratios @ shares)) @ ratios) + 0.1
            shares = counts / counts.sum()
        # Most rows are clean, by the paper's premise.
        log_priors = np.log(np.maximum(shares[1:], _LEAST_SHARE) / max(shares[0], shares[1:].sum()))
        self.log_priors.assign(log_priors)
        return np.logaddexp.reduce(fits + log_priors, axis=1)

    def fit_ranking(self, trusted: Encoded, loss: np.ndarray) -> None:
        """Draw the reference rows from `trusted` rows in random order, and scale distance and `loss` by them."""
        self.loss_scale.assign(middle_and_spread(loss.sum(axis=1)))
        self.rank_weights.assign([0.3, 0.3])
        self._fit_references(np.asarray(self.position(trusted.take(slice(REFERENCES + 2000)))))

    def _fit_references(self, trusted: np.ndarray) -> None:
        references = np.resize(trusted[: max(1, len(trusted) // 2)], self.references.shape)
        rest = trusted[min(REFERENCES, len(trusted) // 2) :]
        bandwidth = max(0.25 * np.mean(np.min(_squared_distances(rest, references), axis=1)), 1e-3)
        self.references.assign(references)
        self.far_scale.assign([bandwidth, 0, 1])
        self.far_scale.assign([bandwidth, *middle_and_spread(np.asarray(self.remoteness(rest)))])


def middle_and_spread(values: np.ndarray) -> list[float]:
    """A mean and a deviation that a minority of wild values does not move."""
    low, middle, high = np.quantile(values, [0.16, 0.5, 0.84])
    return [middle, max((high - low) / 2, 0.05)]


def _kinds_of_row(evidence: Tensor) -> tuple[Tensor, Tensor]:
    """Each kind's log-likelihood ratio [kinds, rows] and the chance that it gives a cell [kinds, columns, rows]."""
    columns = evidence.shape[0]
    ratio = ops.exp(evidence)
    total = ops.sum(ratio, axis=0)
    odds = ratio * (_CELL_SHARES / (1 - _CELL_SHARES))
    gain = ops.sum(ops.log1p(odds), axis=1)
    # A corrupted row has at least one wrong cell.
    some = -ops.expm1(-gain)
    none = columns * np.log1p(-_CELL_SHARES[:, 0].astype(float))
    several = gain + ops.log(some) + (none - np.log(-np.expm1(none))).astype("float32")
    fits = ops.concatenate([ops.log(total / columns)[None], several], axis=0)
    return fits, ops.concatenate([(ratio / total)[None], odds / (1 + odds) / some[:, None]], axis=0)


def _squared_distances(points: Tensor, others: Tensor) -> Tensor:
    others = ops.convert_to_tensor(others)
    lengths = ops.sum(points * points, axis=1, keepdims=True) + ops.sum(others * others, axis=1)
    return ops.relu(lengths - 2 * ops.matmul(points, ops.transpose(others)))
