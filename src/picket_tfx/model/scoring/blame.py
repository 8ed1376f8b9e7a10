"""Which cells of a corrupted row are the wrong ones.

One wrong cell makes its neighbours look wrong too. So the worst cell is masked and the row judged again: the cells
whose evidence goes with it share that blame, and the evidence that stays points to another wrong cell.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import expit, logit, softmax

from picket_tfx.model.encoding.codebook import MASKED
from picket_tfx.model.encoding.encoder import Encoded
from picket_tfx.model.scoring.judge import Judgement

_PASSES = 5
_DOUBTFUL = -3.0
_FURTHER_CELL = np.array([0.008, 0.06, 0.18])  # By kind of row, the chance that one more given cell is wrong.


def untangle(
    judge: Callable[[Encoded], Judgement], log_priors: np.ndarray, rows: Encoded, judged: Judgement
) -> np.ndarray:
    """[rows, columns]: the chance that a cell is wrong, if its row is corrupted."""
    blame = np.minimum(judged.blame, 1)
    doubtful = np.flatnonzero(judged.log_odds > _DOUBTFUL)
    rows = rows.take(doubtful)
    evidence = np.where(rows.tokens == MASKED, -60, judged.evidence[doubtful]).astype(float)
    kinds = softmax(judged.fits[doubtful] + log_priors, axis=1)
    prior = logit(kinds @ _FURTHER_CELL)[:, None]
    innocent, reached, live = np.ones(evidence.shape), np.ones(prior.shape), np.arange(len(doubtful))
    for _ in range(min(_PASSES, blame.shape[1])):
        if not len(live):
            break
        before = evidence[live]
        rows.tokens[live, before.argmax(axis=1)] = MASKED
        masked = rows.take(live)
        evidence[live] = after = np.where(masked.tokens == MASKED, -60, judge(masked).evidence)
        explained = np.maximum(np.exp(before) - np.exp(after), 0)
        innocent[live] *= 1 - reached[live] * explained / (explained.sum(axis=1, keepdims=True) + 1e-30)
        reached[live] *= 1 - expit(-after - prior[live]).prod(axis=1, keepdims=True)
        live = live[after.max(axis=1) + prior[live, 0] > 0]
    blame[doubtful] = 1 - innocent * expit(-evidence - prior)
    return blame
