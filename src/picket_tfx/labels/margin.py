"""Area under the margin: how far a row's own class leads the best other one, averaged over a network's training.

Pleiss et al., NeurIPS 2020. O(epochs x rows x (features + classes)).
"""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax
from sklearn.neural_network import MLPClassifier

from picket_tfx.core import progress

_EPOCHS = 20
_MOST_ROW_VISITS = 1_000_000
_STEPS_PER_EPOCH = 20
_LEAST_PROBABILITY = 1e-12


class Margins(NamedTuple):
    """`probabilities` (rows, classes) from each row's mean logits, and the `areas` (rows,) under their margins."""

    probabilities: np.ndarray
    areas: np.ndarray


def area_under_margin(x: np.ndarray, codes: np.ndarray, seed: int) -> Margins:
    """A row's area is the mean over epochs of z_y - max_{k != y} z_k, for its logits z and its label y."""
    rows, classes = np.arange(len(codes)), np.arange(codes.max() + 1)
    epochs = int(np.clip(_MOST_ROW_VISITS // len(codes), 2, _EPOCHS))
    batch = int(np.clip(len(codes) // _STEPS_PER_EPOCH, 1, 256))
    network = MLPClassifier((64,), batch_size=batch, learning_rate_init=3e-3, random_state=np.random.RandomState(seed))
    margins, logits = np.zeros(len(codes)), np.zeros((len(codes), len(classes)), np.float32)
    for epoch in range(epochs):
        # Log-probabilities differ from logits by a constant per row, which a margin cancels.
        now = np.log(network.partial_fit(x, codes, classes=classes).predict_proba(x) + _LEAST_PROBABILITY)
        logits += now
        margins += now[rows, codes]
        now[rows, codes] = -np.inf
        margins -= now.max(axis=1)
        progress.report("Auditing labels", epoch + 1, epochs)
    return Margins(softmax(logits / epochs, axis=1), margins / epochs)
