"""The paper's own score (section 4)."""

from typing import Any, override

import numpy as np
from keras import ops

from picket_tfx.model.encoding.codebook import Codebook
from picket_tfx.model.encoding.encoder import Tensor
from picket_tfx.model.scoring.judge import Judge, Weighed
from picket_tfx.model.scoring.outlyingness import middle_and_spread

_DEVIATIONS = 3.0


class PaperJudge(Judge):
    """Equation 1: the sum of the cells' losses, each over its column's median. It is 0 at three deviations."""

    def __init__(self, codebook: Codebook, **kwargs: Any) -> None:
        super().__init__(codebook, **kwargs)
        self.medians = self.given("medians", np.ones((len(codebook.names), 1)))
        self.loss_scale = self.given("loss_scale", np.array([0.0, 1.0]))

    @override
    def weigh(self, evidence: Tensor, invalid: Tensor) -> Weighed:
        evidence = evidence / self.medians
        total = ops.sum(evidence, axis=0)
        log_odds = (total - self.loss_scale[0]) / self.loss_scale[1] - _DEVIATIONS
        blame = ops.where(invalid, 1.0, evidence / (total + 1e-9))
        return Weighed(log_odds, ops.stack([log_odds] * self.log_priors.shape[0]), blame, evidence)

    def fit_scale(self, loss: np.ndarray) -> np.ndarray:
        """Take the medians and the deviation from `loss` [rows, columns], and return the rows' scores."""
        medians = np.array([np.median(own[own > 0]) if own.any() else 1 for own in loss.T])
        self.medians.assign(medians[:, None])
        self.loss_scale.assign(middle_and_spread((loss / medians).sum(axis=1)))
        return np.asarray(self.weigh(loss.T, False).log_odds)
