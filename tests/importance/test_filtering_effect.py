import json

import numpy as np
import pytest

from picket_tfx import InputError
from picket_tfx.importance.filtering_effect import filtering_effect
from tests.tables import people, well_paid

ROWS = people(600)


def by_name(effect):
    return {treatment["name"]: treatment for treatment in effect["treatments"]}


def test_dropping_a_whole_region_is_shown_to_hurt():
    effect = filtering_effect(ROWS, well_paid(ROWS), ROWS["salary"] > 59000, ROWS)
    treatments = by_name(json.loads(json.dumps(effect, allow_nan=False)))
    assert (effect["metric"], effect["rows"], effect["removed"]) == ("accuracy", 600, (ROWS["salary"] > 59000).sum())
    assert treatments["drop"]["verdict"] == "worse"
    assert treatments["drop"]["change"] == pytest.approx(treatments["drop"]["score"] - treatments["none"]["score"])
    assert 0 < treatments["none"]["margin"] < 0.05
    assert (treatments["repair"]["change"], treatments["repair"]["verdict"]) == (0, "no clear change")


def test_dropping_misleading_rows_is_shown_to_help_a_regression():
    noisy = np.arange(600) % 4 == 0
    y = ROWS["tax"] + noisy * np.random.default_rng(1).normal(0, 20000, 600)
    effect = filtering_effect(ROWS.drop(columns="tax"), y, noisy)
    assert effect["metric"] == "r2" and list(by_name(effect)) == ["none", "drop"]
    assert by_name(effect)["drop"]["verdict"] == "better"


def test_repairs_are_taken_for_every_row_or_for_the_removed_alone():
    removed = np.arange(600) % 3 == 0
    dirty = ROWS.assign(salary=ROWS["salary"].mask(removed, 0), tax=ROWS["tax"].mask(removed, 0))
    labels = well_paid(ROWS).mask(np.arange(600) < 10)
    whole = filtering_effect(dirty, labels, removed, ROWS)
    assert whole == filtering_effect(dirty, labels, removed, ROWS[removed])
    assert whole["rows"] == 590 and by_name(whole)["repair"]["change"] != 0


def test_too_few_kept_rows_are_refused():
    with pytest.raises(InputError, match="30 kept rows with a label; received 5"):
        filtering_effect(ROWS, well_paid(ROWS), np.arange(600) >= 5)
