"""How far a row lies from the trusted rows as a whole, which a cell's likelihood given its row cannot tell."""

from typing import NamedTuple

import numpy as np
from keras import ops

from picket_tfx.model.encoding.codebook import Codebook
from picket_tfx.model.encoding.encoder import Tensor
from picket_tfx.model.network.layers import SeededLayer
from picket_tfx.model.network.positions import squared_distances

_REFERENCES = 128
FITTED_ROWS = _REFERENCES + 2000
_MOST_JOINT = 100  # Numeric columns in the Mahalanobis distance, whose cost is quadratic in them.
_LINEAR_UP_TO = 4  # Past this many deviations, a measure counts by its logarithm.


class Remoteness(NamedTuple):
    """Each [rows]: the distance from the trusted rows in their own deviations, and what the row's rank gains."""

    far: Tensor
    rank: Tensor


class Outlyingness(SeededLayer):
    """Three measures of a row, each standardised on the trusted rows.

    They are a soft distance to the nearest reference rows, which stands in for nearest neighbours; the row's whole
    loss; and the Mahalanobis distance of its numbers.
    """

    def __init__(self, codebook: Codebook, width: int) -> None:
        super().__init__("outlyingness", np.random.default_rng(0), dtype="float32", autocast=False)
        self.codebook, joint = codebook, min(codebook.numeric, _MOST_JOINT)
        self.references = self.given("references", np.zeros((_REFERENCES, width)))
        self.bandwidth = self.given("bandwidth", np.ones(1))
        self.center = self.given("center", np.zeros((joint, 1)))
        self.whitening = self.given("whitening", np.zeros((joint, joint)))
        # For each measure: its middle, its spread, and its weight in a row's rank.
        self.scales = self.given("scales", np.array([[0.0] * 3, [1e6] * 3, [0.0] * 3])[:, :, None])

    def call(self, points: Tensor, loss: Tensor) -> Remoteness:
        """From the rows' points [width, rows] and their cells' loss [columns, rows]."""
        middle, spread, weights = ops.unstack(self.scales[:])
        deviations = (self._measures(points, loss) - middle) / spread
        damped = ops.minimum(deviations, _LINEAR_UP_TO + ops.log1p(ops.relu(deviations - _LINEAR_UP_TO)))
        return Remoteness(deviations[0], ops.sum(weights * damped, axis=0))

    def _measures(self, points: Tensor, loss: Tensor) -> Tensor:
        soft = -ops.logsumexp(-squared_distances(self.references[:], points) / self.bandwidth[0], axis=0)
        joint = 0 * soft
        if count := self.center.shape[0]:
            joint = ops.sum(ops.square(ops.matmul(self.whitening, points[:count] - self.center[:])), axis=0)
        return ops.stack([ops.log(soft + float(np.log(_REFERENCES)) + 1), ops.sum(loss, axis=0), ops.log1p(joint)])

    def fit(self, points: np.ndarray, loss: np.ndarray, corrupted: float) -> None:
        """From trusted rows in random order: points [width, rows] and loss [rows, columns]; and the corrupted share."""
        rest = slice(min(_REFERENCES, len(loss) // 2), None)
        self.references.assign(np.resize(points.T[: max(1, rest.start)], self.references.shape))
        nearest = np.min(squared_distances(self.references[:], points[:, rest]), axis=0)
        self.bandwidth.assign([max(0.25 * nearest.mean(), 1e-3)])
        if count := self.center.shape[0]:
            typical = points[:count, loss.sum(axis=1) <= np.quantile(loss.sum(axis=1), 0.75)].astype(float)
            # A remote group would stretch the covariance towards itself.
            remoteness = np.square(typical - np.median(typical, axis=1, keepdims=True)).sum(axis=0)
            typical = typical[:, remoteness <= 4 * np.quantile(remoteness, 0.75)]
            self.center.assign(typical.mean(axis=1, keepdims=True))
            self.whitening.assign(np.linalg.inv(np.linalg.cholesky(np.cov(typical, bias=True) + 1e-3 * np.eye(count))))
        scales = np.transpose([middle_and_spread(each[rest]) for each in np.asarray(self._measures(points, loss.T))])
        # Where hardly any row is corrupted, what is left to rank is the natural outliers.
        weights = np.array([0.2, 0.3, 0.6]) + np.interp(corrupted, [0.01, 0.025], [1, 0]) * np.array([4, 2.5, 4])
        weights[2] *= (count / len(self.codebook.names)) ** 2
        self.scales.assign(np.r_[scales, [weights]][:, :, None])


def middle_and_spread(values: np.ndarray) -> list[float]:
    """A mean and a deviation that a minority of wild values does not move."""
    low, middle, high = np.quantile(values, [0.16, 0.5, 0.84])
    return [middle, max((high - low) / 2, 0.05)]
