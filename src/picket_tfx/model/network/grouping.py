"""Groups of related columns (section 6.4). Attention stays inside a group, so cost is linear in the columns."""

import numpy as np
import scipy.stats

from picket_tfx.model.encoding.codebook import Codebook
from picket_tfx.model.encoding.encoder import Encoded

_ROWS = 2000
_VIEWS = 3


def group_columns(rows: Encoded, codebook: Codebook, most: int) -> np.ndarray:
    """[groups, size] column numbers, with at most `most` to a group. The number of columns pads a short group."""
    columns = len(codebook.names)
    count = -(-columns // most)
    if count == 1:
        return np.arange(columns)[None]
    size = -(-columns // count)
    related = _relatedness(rows.take(slice(_ROWS)), codebook)
    free = np.ones(columns, bool)
    groups = np.full((count, size), columns)
    for group in groups:
        # A group starts from the column with the strongest tie left, and grows by the one most tied to it.
        pull, first = np.zeros(columns), (related * free).max(axis=1)
        for place in range(min(size, free.sum())):
            group[place] = chosen = np.argmax(np.where(free, pull + 0.01 * first, -1))
            free[chosen] = False
            pull = np.maximum(pull, related[chosen])
    return groups


def _relatedness(rows: Encoded, codebook: Codebook) -> np.ndarray:
    """[columns, columns]: the strongest rank correlation between a few views of each column."""
    ranks = views(rows, codebook)
    related = np.zeros((ranks.shape[1],) * 2, "float32")
    for left in range(_VIEWS):
        for right in range(_VIEWS):
            np.maximum(related, np.abs(ranks[:, :, left].T @ ranks[:, :, right]), out=related)
    np.fill_diagonal(related, 0)
    return related


def views(rows: Encoded, codebook: Codebook) -> np.ndarray:
    """[rows, columns, views]: a few rankings of each column, scaled so that a dot product is a correlation."""
    seen = np.random.default_rng(0).normal(size=(rows.tokens.max() + 1, _VIEWS))[rows.tokens]
    seen[:, : codebook.numeric, 0] = rows.numbers
    seen[:, : codebook.numeric, 1] = np.abs(rows.numbers - np.median(rows.numbers, axis=0))
    seen[:, codebook.numeric : codebook.numeric + codebook.text] = rows.text[:, :, 1 : 1 + _VIEWS]
    ranks = scipy.stats.rankdata(seen, axis=0).astype("float32")
    ranks -= ranks.mean(axis=0)
    return ranks / (np.linalg.norm(ranks, axis=0) + 1e-6)
