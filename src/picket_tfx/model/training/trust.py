"""How much each row is trained on between one review and the next."""

import numpy as np
from scipy.special import expit

from picket_tfx.model.encoding.codebook import Codebook
from picket_tfx.model.encoding.encoder import Encoded
from picket_tfx.model.scoring.judge import Judgement
from picket_tfx.model.training.vouching import UncommonValues, in_lost_period, repeated_cells, vouched_cells

LEFT_OUT = 1e-6
_STRICT_REVIEWS = 3
_TRIMMED = 0.3
_ODD = 2.0  # The evidence at which a cell counts against its row.
_COMMON_ROWS = 20


class Reviews:
    """Follows one training run over `rows`.

    A network that has seen the noise half expects it, so the first reviews leave out too many rows on purpose. Later
    ones let back in the rows that the cleaner network accepts. Whatever a row scores, it stays if other rows vouch for
    its odd cells or its whole period would go, and it goes if it breaks a rule that the table otherwise keeps.

    Attributes:
        peak: the highest corrupted share of any review so far.
        suspicion: [rows, columns] the chance that the row is corrupted, from the evidence in its other cells.
    """

    def __init__(self, rows: Encoded, codebook: Codebook, groups: np.ndarray) -> None:
        self._rows, self._codebook, self._done = rows, codebook, 0
        self._vouched = vouched_cells(rows, groups) | repeated_cells(rows)
        self._uncommon = UncommonValues(rows, codebook)
        tokens = rows.tokens + codebook.offsets[:-1]
        holders = np.bincount(tokens.ravel()).astype("float32")[tokens]
        self._common = holders > _COMMON_ROWS
        self._surprise = np.quantile(np.log(len(tokens) / holders), 0.8, axis=0)
        self.peak = 1e-6
        self.suspicion: np.ndarray | None = None

    def trust(self, judged: Judgement, log_odds: np.ndarray) -> np.ndarray:
        """[rows], from LEFT_OUT to 1, given the network's judgement and each row's log-odds of being corrupted."""
        self.peak, self._done = max(self.peak, expit(log_odds).mean()), self._done + 1
        support = np.log1p(np.exp(np.minimum(judged.evidence, 7))) - np.log(2, dtype="float32")
        self.suspicion = expit(support.sum(axis=1, keepdims=True) - support - 3)
        trust = _trimmed(judged, log_odds) if self._done <= _STRICT_REVIEWS else self._weighed(log_odds)
        odd = judged.evidence >= np.minimum(_ODD, judged.evidence.max(axis=1, keepdims=True))
        vouched = self._vouched | self._uncommon.cells(trust, self.suspicion)
        trust = np.where((vouched | ~odd).all(axis=1), 1, trust + LEFT_OUT)
        if self._done > 1:
            trust[self._break_a_rule(judged)] = LEFT_OUT
        trust[in_lost_period(self._rows, self._codebook, trust)] = 1
        return trust

    def _weighed(self, log_odds: np.ndarray) -> np.ndarray:
        """Where the corrupted share falls from a high peak, trimming cut into real tails, so doubtful rows come back.

        Where it was never high, the table has little noise, and even a little weight on its errors would teach them.
        """
        tolerance = 3 * max(0, np.log(min(0.2, self.peak * (1 + 10 * self.peak)) / max(expit(log_odds).mean(), 1e-9)))
        low_noise = np.interp(self.peak, [0.03, 0.08], [1, 0])
        return expit(
            (1 + 5 * low_noise)
            * (tolerance + low_noise * min(-3.5, np.quantile(log_odds, 0.96) - tolerance) - log_odds)
        )

    def _break_a_rule(self, judged: Judgement) -> np.ndarray:
        """The rows with a common value out of place, in a column that the rest of the row all but fixes.

        Such a column has no tail, so the tolerance that the others need would teach the network its errors.
        """
        fixed = (self._surprise > 0.5) & (np.quantile(judged.loss, 0.8, axis=0) < 0.1 * self._surprise)
        return (fixed & self._common & ~self._vouched & (judged.evidence > _ODD)).any(axis=1)


def _trimmed(judged: Judgement, log_odds: np.ndarray) -> np.ndarray:
    loss = judged.loss.sum(axis=1) + 0.5 * judged.evidence.sum(axis=1)
    # In a wide table, one wrong cell shows in the log-odds and hardly in the loss.
    return (loss <= np.quantile(loss, 1 - _TRIMMED)) & (log_odds <= np.clip(3, *np.quantile(log_odds, [0.5, 0.95])))
