"""From the evidence in a row's cells to one score, and to the chance that each cell is wrong.

A row is clean, or has one wrong cell, or has each cell wrong with one of a few chances. The share of each kind of
row is fitted by EM, so a score is the log-odds of being corrupted and nobody has to state the dirty share.
"""

from typing import Any, NamedTuple

import numpy as np
from keras import ops

from picket_tfx.model.encoding import subwords
from picket_tfx.model.encoding.codebook import INVALID, Codebook
from picket_tfx.model.encoding.encoder import Encoded
from picket_tfx.model.network.layers import SeededLayer, Tensor, axis_position
from picket_tfx.model.network.network import Likelihood, by_column

REFERENCES = 128
ANCHORS = 32
_CELL_SHARES = np.array([0.2, 0.5], "float32")[:, None, None]
_SKETCH = 8
_SURE = 7.0  # Evidence past this grows slowly: real tails are heavier than any fitted curve.
_INVALID = 12.0  # The evidence of a cell that holds no value of its column's kind, and its row's least log-odds.
_LEAST_SHARES = (0.01, 0.002, 0.002)  # So that a model of clean rows still flags a bad one later.
_NO_REACH = 1e-9
_FAR_WEIGHT = 0.3
_MOST_JOINT = 100  # Numeric columns in the Mahalanobis distance, whose cost is quadratic in them.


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
        self.confidence = self.given("confidence", np.ones(1))
        self.log_priors = self.given("log_priors", np.full(1 + len(_CELL_SHARES), -4.0))
        width = codebook.numeric + _SKETCH * (len(codebook.names) - codebook.numeric)
        self.references = self.given("references", np.zeros((REFERENCES, width)))
        self.bandwidth = self.given("bandwidth", np.ones(1))
        joint = min(codebook.numeric, _MOST_JOINT)
        self.center = self.given("center", np.zeros((joint, 1)))
        self.whitening = self.given("whitening", np.zeros((joint, joint)))
        self.anchors = self.given("anchors", np.full((ANCHORS, width), 1e3))
        self.reach = self.given("reach", np.full(ANCHORS, _NO_REACH / 2))
        self.planted = self.given("planted", np.full(codebook.offsets[-1], -1e3))
        # For each of `oddities`: its middle, its spread, and its weight in a row's rank.
        self.oddity_scales = self.given("oddity_scales", np.array([[0.0] * 3, [1e6] * 3, [0.0] * 3])[:, :, None])

    def position(self, rows: Encoded) -> Tensor:
        """[width, rows]: a point a row. Numbers are in spreads, and two different categories are √2 apart."""
        book = self.codebook
        words = book.numeric + book.text
        text = rows.text[:, :_SKETCH] * subwords.WIDTH**-0.5
        categories = ops.swapaxes(
            ops.take(self.sketch, rows.tokens[words:] + book.offsets[words:-1, None], axis=0), 1, 2
        )
        parts = [ops.reshape(x, (x.shape[0] * _SKETCH, -1)) for x in (text, categories) if x.shape[0]]
        return ops.concatenate([ops.clip(axis_position(rows.numbers, book)[1], -100, 100), *parts], axis=0)

    def call(self, rows: Encoded, cells: Likelihood) -> Judgement:
        """`rows` come from `by_column`, here and in the methods that it calls."""
        invalid = rows.tokens == INVALID
        odds, fits, blame, evidence = self.weigh(cells.evidence, invalid)
        odds = ops.where(ops.any(invalid, axis=0), ops.maximum(odds, _INVALID), odds)
        middle, spread, weights = ops.unstack(self.oddity_scales[:])
        oddities = (self.oddities(rows, cells.loss) - middle) / spread
        far, poison = oddities[0], self.poison(rows)

        # Being remote or unlikely raises a row's rank but never flags it.
        rank = odds + ops.sum(weights * ops.minimum(oddities, 4 + ops.log1p(ops.relu(oddities - 4))), axis=0)
        unflagged = ops.where(rank < -1, rank, -1 / ops.sqrt(3 + 2 * ops.maximum(rank, -1)))
        score = ops.where(odds > 0, odds + _FAR_WEIGHT * ops.relu(far), unflagged)
        score = ops.where(poison > 0, ops.maximum(score, poison), score)
        by_row = (ops.transpose(x) for x in (fits, blame, evidence, cells.loss))
        return Judgement(score, odds, poison, far, *by_row)

    def weigh(self, evidence: Tensor, invalid: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The odds, fits, blame and evidence of a `Judgement`, with rows last."""
        evidence = evidence * self.confidence[0]
        evidence = ops.minimum(evidence, _SURE) + 2 * ops.log1p(ops.relu(evidence - _SURE) / 2)
        evidence = ops.where(invalid, _INVALID, ops.maximum(evidence, -30))
        fits, blames = _kinds_of_row(evidence)
        weighted = fits + self.log_priors[:, None]
        odds = ops.logsumexp(weighted, axis=0)
        return odds, fits, ops.sum(ops.exp(weighted - odds)[:, None] * blames, axis=0), evidence

    def poison(self, rows: Encoded) -> Tensor:
        """[rows]: above 0 within reach of an anchor, or with enough planted tokens; see the `poison` module."""

        def near() -> Tensor:
            position = self.position(rows)
            # Distances by a product are quick but coarse, so the nearest anchor's is worked out again.
            nearest = ops.argmin(_squared_distances(self.anchors[:], position) / self.reach[:, None], axis=0)
            distance = ops.sum(ops.square(position - ops.transpose(ops.take(self.anchors, nearest, axis=0))), axis=0)
            return _INVALID * (1 - distance / ops.take(self.reach, nearest))

        marked = ops.sum(ops.take(self.planted, rows.tokens + self.codebook.offsets[:-1, None]), axis=0)
        return ops.cond(self.reach[0] > _NO_REACH, lambda: ops.maximum(near(), marked), lambda: marked)

    def oddities(self, rows: Encoded, loss: Tensor) -> Tensor:
        """[3, rows]: what conditionals miss.

        A soft distance to the nearest reference rows, which stands in for nearest neighbours; the row's whole loss; and
        the Mahalanobis distance of its numbers.
        """
        position = self.position(rows)
        soft = -ops.logsumexp(-_squared_distances(self.references[:], position) / self.bandwidth[0], axis=0)
        joint = 0 * soft
        if count := self.center.shape[0]:
            joint = ops.sum(ops.square(ops.matmul(self.whitening, position[:count] - self.center[:])), axis=0)
        return ops.stack([ops.log(soft + float(np.log(REFERENCES)) + 1), ops.sum(loss, axis=0), ops.log1p(joint)])

    def fit_priors(self, fits: np.ndarray) -> np.ndarray:
        """Fit the share of each kind of row by EM, and return the rows' log-odds under it."""
        logs = np.c_[np.zeros(len(fits)), fits]
        ratios = np.exp(logs - logs.max(axis=1, keepdims=True))
        shares = np.r_[0.85, np.full(fits.shape[1], 0.05)]
        for _ in range(40):
            counts = shares * ((1 / (ratios @ shares)) @ ratios) + 0.1
            shares = counts / counts.sum()
        # Most rows are clean, by the paper's premise.
        log_priors = np.log(np.maximum(shares[1:], _LEAST_SHARES) / max(shares[0], shares[1:].sum()))
        self.log_priors.assign(log_priors)
        return np.logaddexp.reduce(fits + log_priors, axis=1)

    def fit_ranking(self, trusted: Encoded, loss: np.ndarray, corrupted: float) -> None:
        """Fit the oddities to `trusted` rows in random order, their `loss`, and the table's `corrupted` share."""
        first = slice(REFERENCES + 2000)
        rows, loss = by_column(trusted.take(first)), loss[first]
        points = np.asarray(self.position(rows))
        rest = slice(min(REFERENCES, len(loss) // 2), None)
        self.references.assign(np.resize(points.T[: max(1, rest.start)], self.references.shape))
        nearest = np.min(_squared_distances(self.references[:], points[:, rest]), axis=0)
        self.bandwidth.assign([max(0.25 * nearest.mean(), 1e-3)])
        if count := self.center.shape[0]:
            typical = points[:count, loss.sum(axis=1) <= np.quantile(loss.sum(axis=1), 0.75)].astype(float)
            # A remote group would stretch the covariance towards itself.
            remoteness = np.square(typical - np.median(typical, axis=1, keepdims=True)).sum(axis=0)
            typical = typical[:, remoteness <= 4 * np.quantile(remoteness, 0.75)]
            self.center.assign(typical.mean(axis=1, keepdims=True))
            self.whitening.assign(np.linalg.inv(np.linalg.cholesky(np.cov(typical, bias=True) + 1e-3 * np.eye(count))))
        scales = np.transpose([middle_and_spread(each[rest]) for each in np.asarray(self.oddities(rows, loss.T))])
        # Where hardly any row is corrupted, what is left to rank is the natural outliers.
        weights = np.array([0.2, 0.3, 0.6]) + np.interp(corrupted, [0.01, 0.025], [1, 0]) * np.array([4, 2.5, 4])
        weights[2] *= (count / len(self.codebook.names)) ** 2
        self.oddity_scales.assign(np.r_[scales, [weights]][:, :, None])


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


def _squared_distances(fixed: Tensor, points: Tensor) -> Tensor:
    """[fixed, rows] from `fixed` [fixed, width] and `points` [width, rows]."""
    # One product with no term added after it, which oneDNN would fuse into a slow kernel.
    fixed = ops.concatenate(
        [-2 * fixed, ops.sum(fixed * fixed, axis=1, keepdims=True), ops.ones_like(fixed[:, :1])], axis=1
    )
    points = ops.concatenate([points, ops.ones_like(points[:1]), ops.sum(points * points, axis=0, keepdims=True)])
    return ops.maximum(ops.matmul(fixed, points), 1e-9)
