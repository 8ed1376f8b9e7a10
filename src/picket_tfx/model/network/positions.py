"""Rows as points, for the distances behind outlyingness and poison."""

import numpy as np
from keras import ops

from picket_tfx.model.encoding import subwords
from picket_tfx.model.encoding.codebook import Codebook
from picket_tfx.model.encoding.encoder import Encoded, Tensor
from picket_tfx.model.network.layers import SeededLayer, axis_position

_SKETCH = 8  # Coordinates for each column of words.
_FARTHEST = 100


class RowPositions(SeededLayer):
    """Numbers are in spreads from their mean, and two different categories are about √2 apart."""

    def __init__(self, codebook: Codebook) -> None:
        rng = np.random.default_rng(0)
        super().__init__("positions", rng, dtype="float32", autocast=False)
        self.codebook = codebook
        self.width = codebook.numeric + _SKETCH * (len(codebook.names) - codebook.numeric)
        sketch = rng.normal(size=(codebook.offsets[-1], _SKETCH))
        self.sketch = self.given("sketch", sketch / np.linalg.norm(sketch, axis=1, keepdims=True))

    def call(self, rows: Encoded) -> Tensor:
        """[width, rows], of `rows` from `by_column`."""
        book = self.codebook
        words = book.numeric + book.text
        text = rows.text[:, :_SKETCH] * subwords.WIDTH**-0.5
        categories = ops.take(self.sketch, rows.tokens[words:] + book.offsets[words:-1, None], axis=0)
        parts = [
            ops.reshape(x, (x.shape[0] * _SKETCH, -1)) for x in (text, ops.swapaxes(categories, 1, 2)) if x.shape[0]
        ]
        numbers = ops.clip(axis_position(rows.numbers, book).straight, -_FARTHEST, _FARTHEST)
        return ops.concatenate([numbers, *parts], axis=0)


def squared_distances(fixed: Tensor, points: Tensor) -> Tensor:
    """[fixed, rows] from `fixed` [fixed, width] and `points` [width, rows]."""
    # One product with no term added after it, which oneDNN would fuse into a slow kernel.
    fixed = ops.concatenate(
        [-2 * fixed, ops.sum(fixed * fixed, axis=1, keepdims=True), ops.ones_like(fixed[:, :1])], axis=1
    )
    points = ops.concatenate([points, ops.ones_like(points[:1]), ops.sum(points * points, axis=0, keepdims=True)])
    return ops.maximum(ops.matmul(fixed, points), 1e-9)
