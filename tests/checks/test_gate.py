import copy

import pytest

from picket_tfx.checks.gate import GateClosedError, Policy
from picket_tfx.core.errors import InputError
from picket_tfx.findings.anomaly import Anomaly

WARNING = Anomaly("skew", "age", "It moved.")
ERROR = Anomaly("schema", "tax", "It is gone.", "error")


@pytest.mark.parametrize(
    ("policy", "failures"),
    [(Policy(), (ERROR,)), (Policy(warn=["schema"]), ()), (Policy(fail=["skew"]), (WARNING, ERROR))],
)
def test_the_policy_is_per_check(policy, failures):
    verdict = policy.judge([WARNING, ERROR, ERROR])
    assert (verdict.failures, verdict.passed) == (failures, not failures)


def test_the_error_names_the_cause_and_survives_copying():
    error = copy.deepcopy(GateClosedError(Policy().judge([ERROR])))
    assert str(error) == "The schema check failed on tax: It is gone."


@pytest.mark.parametrize("settings", [{"fail": ["skwe"]}, {"fail": ["skew"], "warn": ["skew"]}])
def test_a_bad_policy_is_refused(settings):
    with pytest.raises(InputError, match="sk"):
        Policy(**settings)
