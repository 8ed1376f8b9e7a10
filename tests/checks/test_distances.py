import numpy as np
import pytest
from scipy.stats import norm

from picket_tfx.checks.distances import Histograms

DEFAULTS = {"l_infinity": 0.05, "d1": 0.2}


def histograms(baseline, current):
    return Histograms([str(i) for i in range(len(baseline))], np.asarray(baseline), np.asarray(current))


@pytest.mark.parametrize("values", [2, 10, 200])
def test_ten_rows_against_a_thousand_from_one_distribution_raise_nothing(values):
    rng = np.random.default_rng(0)
    shares = rng.dirichlet(np.ones(values))
    pairs = [histograms(rng.multinomial(1000, shares), rng.multinomial(10, shares)) for _ in range(20)]
    assert np.mean([pair.distance("l_infinity") > 0.05 for pair in pairs]) > 0.5
    assert not any(pair.breached(DEFAULTS) for pair in pairs)


def test_ten_rows_are_enough_when_all_hold_a_new_value():
    assert histograms([500, 500, 0], [0, 0, 10]).breached(DEFAULTS) == ["l_infinity", "d1"]


def test_a_hundred_million_rows_raise_nothing_over_a_change_in_one_of_ten_thousand():
    edges = np.linspace(-6, 6, 25)
    narrow, wide = np.diff(norm.cdf(edges)), np.diff(norm.cdf(edges, scale=2))
    pair = histograms((1e8 * narrow).astype(int), (1e8 * (0.9999 * narrow + 0.0001 * wide)).astype(int))
    assert 0 < pair.distance("d1") < 1e-4
    assert pair.breached({"l_infinity": 0.001, "d1": 0.001}) == []


def test_d1_sees_a_change_of_case_that_l_infinity_misses():
    pair = histograms([100] * 100 + [0] * 100, [0] * 100 + [100] * 100)
    assert [pair.distance(name) for name in ("l_infinity", "d1", "jensen_shannon")] == pytest.approx([0.01, 2, 1])
    assert pair.breached(DEFAULTS) == ["d1"]
