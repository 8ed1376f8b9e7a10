"""From the evidence in a row's cells to one score, and to the chance that each cell is wrong.

A row is clean, or has one wrong cell, or has each cell wrong with one of a few chances. The share of each kind of
row is fitted by EM, so a score is the log-odds of being corrupted and nobody has to state the dirty share.
"""

from typing import Any, NamedTuple

import numpy as np
from keras import ops

from picket_tfx.model.encoding.codebook import INVALID, Codebook
from picket_tfx.model.encoding.encoder import Encoded, Tensor
from picket_tfx.model.faults.planted import PlantedGroups
from picket_tfx.model.network.layers import SeededLayer
from picket_tfx.model.network.network import Likelihood
from picket_tfx.model.network.positions import RowPositions
from picket_tfx.model.scoring.outlyingness import Outlyingness
from picket_tfx.model.scoring.patterns import PATTERNS, fit_patterns

_SURE = 7.0  # Evidence past this grows slowly: real tails are heavier than any fitted curve.
_INVALID = 12.0  # The evidence of a cell that holds no value of its column's kind, and its row's least log-odds.
_LEAST_SHARES = (0.01, 0.002, 0.002)  # So that a model of clean rows still flags a bad one later.
_FAR_WEIGHT = 0.3


class Judgement(NamedTuple):
    """Arrays with rows first, and columns in the codebook's order.

    Attributes:
        score: [rows] above 0 for a corrupted or a poisoned row. Among the rest, remote rows rank higher.
        log_odds: [rows] log-odds that some cells are wrong.
        poison: [rows] log-odds that the row belongs to a planted cluster.
        far: [rows] distance from the trusted rows, in their own deviations.
        fits: [rows, 3] log-likelihood ratio of each kind of corrupted row.
        blame: [rows, columns] the chance that a cell is wrong, if the row is corrupted.
        evidence, loss: [rows, columns] as in `Likelihood`.
    """

    score: Tensor
    log_odds: Tensor
    poison: Tensor
    far: Tensor
    fits: Tensor
    blame: Tensor
    evidence: Tensor
    loss: Tensor


class Weighed(NamedTuple):
    """The parts of a `Judgement` that follow from the cells' evidence alone, with rows last."""

    log_odds: Tensor
    fits: Tensor
    blame: Tensor
    evidence: Tensor


class Judge(SeededLayer):
    def __init__(self, codebook: Codebook, **kwargs: Any) -> None:
        super().__init__("judge", np.random.default_rng(0), dtype="float32", autocast=False, **kwargs)
        self.confidence = self.given("confidence", np.ones(1))
        self.log_priors = self.given("log_priors", np.full(PATTERNS, -4.0))
        self.positions = RowPositions(codebook)
        self.outlyingness = Outlyingness(codebook, self.positions.width)
        self.planted = PlantedGroups(codebook, self.positions.width)

    def call(self, rows: Encoded, cells: Likelihood) -> Judgement:
        """`rows` come from `by_column`."""
        invalid, points = rows.tokens == INVALID, self.positions(rows)
        log_odds, fits, blame, evidence = self.weigh(cells.evidence, invalid)
        log_odds = ops.where(ops.any(invalid, axis=0), ops.maximum(log_odds, _INVALID), log_odds)
        (far, remoteness), poison = self.outlyingness(points, cells.loss), self.planted(rows.tokens, points)

        # Being remote or unlikely raises a row's rank but never flags it.
        rank = log_odds + remoteness
        unflagged = ops.where(rank < -1, rank, -1 / ops.sqrt(3 + 2 * ops.maximum(rank, -1)))
        score = ops.where(log_odds > 0, log_odds + _FAR_WEIGHT * ops.relu(far), unflagged)
        score = ops.where(poison > 0, ops.maximum(score, poison), score)
        by_row = (ops.transpose(x) for x in (fits, blame, evidence, cells.loss))
        return Judgement(score, log_odds, poison, far, *by_row)

    def weigh(self, evidence: Tensor, invalid: Tensor) -> Weighed:
        """A row's odds of being corrupted: the sum, over the patterns, of prior odds times likelihood ratio."""
        evidence = evidence * self.confidence[0]
        evidence = ops.minimum(evidence, _SURE) + 2 * ops.log1p(ops.relu(evidence - _SURE) / 2)
        evidence = ops.where(invalid, _INVALID, ops.maximum(evidence, -30))
        fits, blames = fit_patterns(evidence)
        weighted = fits + self.log_priors[:, None]
        log_odds = ops.logsumexp(weighted, axis=0)
        return Weighed(log_odds, fits, ops.sum(ops.exp(weighted - log_odds)[:, None] * blames, axis=0), evidence)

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
