import numpy as np
import pytest
from sklearn.linear_model import Ridge

from picket_tfx import InputError
from picket_tfx.importance.gradient_size import gradient_size
from picket_tfx.importance.harmful_slices import harm, harmful_slices
from picket_tfx.importance.influence import influence
from picket_tfx.importance.leave_one_out import leave_one_out
from picket_tfx.importance.task import Task
from tests.importance.brute_force import tiny_task
from tests.tables import people, well_paid

TASK = tiny_task(rows=12, validation_rows=9)
X, X_VALIDATION = (np.c_[x, np.ones(len(x))] for x in (TASK.x, TASK.x_validation))
STEP = 1e-6


def refit(weights):
    return Ridge(fit_intercept=False).fit(X, np.eye(3)[TASK.y], sample_weight=weights).coef_.T


def rises(measure, step):
    """The rise in a measure of the weights, per unit, as each row's weight falls by `step`."""
    return [(measure(refit(1 - step * row)) - measure(refit(None))) / step for row in np.eye(12)]


def loss(weights):
    return ((X_VALIDATION @ weights - np.eye(3)[TASK.y_validation]) ** 2).sum(axis=1).mean()


def test_leave_one_out_matches_refitting():
    np.testing.assert_allclose(leave_one_out(TASK)["value"], rises(loss, 1), atol=1e-10)


def test_influence_matches_refitting_with_a_slightly_lighter_row():
    np.testing.assert_allclose(influence(TASK)["value"], rises(loss, STEP), atol=1e-6)


def test_gradient_size_matches_finite_differences():
    def own_losses(weights):
        return ((X @ weights - np.eye(3)[TASK.y]) ** 2).sum(axis=1)

    fitted = refit(None)
    slopes = [(own_losses(fitted + STEP * nudge.reshape(3, 3)) - own_losses(fitted)) / STEP for nudge in np.eye(9)]
    np.testing.assert_allclose(gradient_size(TASK)["score"], np.linalg.norm(slopes, axis=0), atol=1e-4)


def test_influence_on_the_fairness_gap_matches_refitting():
    protected = np.arange(9) < 4

    def gap(weights):
        predicted = X_VALIDATION @ weights
        return np.abs(predicted[protected].mean(axis=0) - predicted[~protected].mean(axis=0)).sum() / 2

    np.testing.assert_allclose(harm(TASK, protected)["value"], rises(gap, STEP), atol=1e-6)


def test_a_vendor_with_wrong_labels_is_named():
    rows, validation = people(1500), people(500, seed=1)
    vendor = np.random.default_rng(5).choice(list("abcd"), 1500)
    task = Task.from_frames(rows, well_paid(rows) ^ (vendor == "c"), validation, well_paid(validation))
    worst = harmful_slices(task, rows.assign(vendor=vendor))[0]
    assert "vendor = c" in str(worst) and worst.after < worst.before


def test_the_rows_behind_a_fairness_gap_are_named():
    rng = np.random.default_rng(5)
    rows, validation = (people(2000, seed).assign(sex=rng.choice(["f", "m"], 2000)) for seed in (0, 1))
    office = rng.choice(["north", "south", "east"], 2000)
    labels = well_paid(rows).mask((office == "south") & (rows["sex"] == "f"), 0)
    task = Task.from_frames(rows, labels, validation, well_paid(validation))
    worst = harmful_slices(task, rows.assign(office=office, label=labels), protected=validation["sex"] == "f")[0]
    assert "office = south" in str(worst)
    assert worst.after < worst.before / 2


def test_a_protected_group_must_split_the_rows():
    with pytest.raises(InputError, match="both True and False"):
        harm(TASK, np.ones(9, bool))
