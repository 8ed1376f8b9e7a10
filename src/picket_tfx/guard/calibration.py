"""From a detector's log-odds to a chance and a threshold that hold on new rows."""

from typing import NamedTuple, Self

import numpy as np
import tensorflow as tf
from scipy.optimize import minimize_scalar
from sklearn.linear_model import LogisticRegression

from picket_tfx.guard.augment import VICTIM, WRONG

_ENOUGH_ABOVE = 10  # With this many rows above a quantile, it needs no model of the tail.
_LEAST_TAIL = 6  # A longer tail reaches down to the bend of `Scale`, and puts the threshold above most victims.
_STEEP = 20.0  # The slope that joins the two parts of `Scale` at 0 without a jump.


class Scale(NamedTuple):
    """A detector's two log-odds (a, b) as one calibrated log-odds. With z = slope a + intercept, that is

        z                                        where z <= 0
        min(_STEEP z, upper_slope softplus(b))   where z > 0

    The first says whether a query is more likely a victim than classified right, and so gives the sign. But a clean
    row that the classifier gets wrong also looks like a victim to it, and those rows would use up the false alarms. So
    above 0 the second, which sets victims against all clean rows, gives the order.
    """

    slope: float = 1.0
    intercept: float = 0.0
    upper_slope: float = 0.5

    @classmethod
    def fit(cls, log_odds: np.ndarray, roles: np.ndarray, weights: np.ndarray) -> Self:
        """The scale that makes the chances true on these rows (Platt's scaling)."""
        counted = roles != WRONG
        log_odds, weights = log_odds[counted], weights[counted]
        victim = roles[counted] == VICTIM
        if victim.sum() < _ENOUGH_ABOVE:
            return cls()
        line = LogisticRegression().fit(log_odds[:, :1], victim, sample_weight=weights * len(weights))
        lower = cls(float(line.coef_[0, 0]), float(line.intercept_[0])) if line.coef_[0, 0] > 0 else cls()

        def loss(slope: float) -> float:
            return weights @ np.logaddexp(
                0, np.where(victim, -1, 1) * lower._replace(upper_slope=slope)(log_odds).numpy()
            )

        return lower._replace(upper_slope=float(minimize_scalar(loss, bounds=(0.1, 3), method="bounded").x))

    def __call__(self, log_odds: tf.Tensor) -> tf.Tensor:
        first, second = tf.unstack(log_odds, 2, axis=1)
        first = self.slope * first + self.intercept
        return tf.where(first > 0, tf.minimum(_STEEP * first, self.upper_slope * tf.nn.softplus(second)), first)


def threshold(log_odds: np.ndarray, rate: float) -> float:
    """The log-odds that a share `rate` of new clean rows exceed, from those of clean rows that nothing learned from.

    With many rows this is the conformal quantile. With few, one row would decide it, so it is read from an
    exponential tail through the highest ones.
    """
    falling = np.sort(log_odds.astype(float))[::-1]
    above = rate * (len(log_odds) + 1)
    if above >= _ENOUGH_ABOVE:
        return falling[int(above) - 1]
    tail = min(int(max(_LEAST_TAIL, 2 * above)), len(log_odds) - 1)
    return falling[tail] + np.mean(falling[:tail] - falling[tail]) * np.log((tail + 1) / above)
