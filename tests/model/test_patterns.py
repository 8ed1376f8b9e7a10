import itertools

import numpy as np
import pytest

from picket_tfx.model.scoring.patterns import CELL_SHARES, PATTERNS, fit_patterns


@pytest.mark.parametrize("pattern", range(PATTERNS))
def test_the_closed_form_equals_a_sum_over_every_set_of_wrong_cells(pattern):
    evidence = np.random.default_rng(0).normal(0, 3, (5, 20)).astype("float32")
    wrong = np.array(list(itertools.product([0, 1], repeat=5)))[1:]
    count, share = wrong.sum(axis=1), CELL_SHARES[pattern - 1]
    prior = share**count * (1 - share) ** (5 - count) if pattern else count == 1
    joint = (prior / prior.sum())[:, None] * np.exp(wrong @ evidence)
    fits = fit_patterns(evidence)
    np.testing.assert_allclose(fits.log_ratios[pattern], np.log(joint.sum(axis=0)), atol=1e-4)
    np.testing.assert_allclose(fits.blame[pattern], wrong.T @ joint / joint.sum(axis=0), atol=1e-4)
