import pickle

import pandas as pd
import pytest

from picket_tfx.guard.corruption import FAULTS, corrupt
from tests.tables import people


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_reports_just_the_cells_that_it_changed_and_leaves_its_input_alone(fault):
    rows = people(500).assign(city=lambda frame: frame["city"].mask(frame.index % 3 == 0))
    kinds = {name: "categorical" if rows[name].dtype == object else "numeric" for name in rows}
    # pandas 1.5 changes an unpickled column of objects in place when it is cast to text.
    given = pickle.loads(pickle.dumps(rows))
    dirty, changed = corrupt(given, kinds, fault, 0.2, 7)
    pd.testing.assert_frame_equal(given, rows)
    pd.testing.assert_frame_equal(changed, dirty.fillna("") != rows.fillna(""))
    assert 0.1 < changed.any(axis=1).mean() < 0.25
