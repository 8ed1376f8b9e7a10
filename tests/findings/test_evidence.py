import pytest
from scipy.stats import chi2_contingency

from picket_tfx.findings.evidence import log_likelihood_ratio


def test_the_ratio_is_half_of_the_g_statistic():
    g_test = chi2_contingency([[30, 70], [50, 850]], correction=False, lambda_="log-likelihood")
    assert log_likelihood_ratio(30, 100, 80, 1000) == pytest.approx(g_test.statistic / 2)


def test_a_group_with_a_lower_rate_is_no_evidence():
    assert log_likelihood_ratio(1, 100, 80, 1000) == 0
