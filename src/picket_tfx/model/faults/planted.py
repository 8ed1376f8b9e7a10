"""The planted groups that a model knows, and each row's log-odds of belonging to one."""

import numpy as np
from keras import ops

from picket_tfx.model.encoding.codebook import Codebook
from picket_tfx.model.encoding.encoder import Tensor
from picket_tfx.model.network.layers import SeededLayer
from picket_tfx.model.network.positions import squared_distances

MOST_CLUSTERS = 32
_NO_REACH = 1e-9
_LOG_ODDS_AT_CENTER = 12.0


class PlantedGroups(SeededLayer):
    """Knows none until `poison.mark` has found some.

    Attributes:
        centers, reach: each cluster's position, and the squared distance within which its rows lie.
        token_log_odds: what each token adds to a row's log-odds.
    """

    def __init__(self, codebook: Codebook, width: int) -> None:
        super().__init__("planted", np.random.default_rng(0), dtype="float32", autocast=False)
        self.codebook = codebook
        self.centers = self.given("centers", np.full((MOST_CLUSTERS, width), 1e3))
        self.reach = self.given("reach", np.full(MOST_CLUSTERS, _NO_REACH / 2))
        self.token_log_odds = self.given("token_log_odds", np.full(codebook.offsets[-1], -1e3))

    def call(self, tokens: Tensor, points: Tensor) -> Tensor:
        """[rows], from tokens [columns, rows] and points [width, rows]: above 0 for a planted row."""

        def near() -> Tensor:
            # Distances by a product are quick but coarse, so the nearest center's is worked out again.
            nearest = ops.argmin(squared_distances(self.centers[:], points) / self.reach[:, None], axis=0)
            distance = ops.sum(ops.square(points - ops.transpose(ops.take(self.centers, nearest, axis=0))), axis=0)
            return _LOG_ODDS_AT_CENTER * (1 - distance / ops.take(self.reach, nearest))

        marked = ops.sum(ops.take(self.token_log_odds, tokens + self.codebook.offsets[:-1, None]), axis=0)
        return ops.cond(self.reach[0] > _NO_REACH, lambda: ops.maximum(near(), marked), lambda: marked)
