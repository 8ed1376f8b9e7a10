"""What a release saved must open in every later one. Never make the files in `stored` again: add a folder."""

from pathlib import Path

import pandas as pd
import pytest

from picket_tfx import Picket
from picket_tfx.model.storage import FORMAT_VERSION

STORED = Path(__file__).with_name("stored")


@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_model_of_each_format_gives_the_findings_that_it_gave_when_it_was_saved(version, preset):
    folder = STORED / f"format-{version}"
    found = Picket.load(folder / preset).inspect(pd.read_csv(folder / "rows.csv"))
    texts = dict.fromkeys(["reason", "column", "value", "suggestion", "kind"], str)
    saved = pd.read_csv(folder / f"{preset}.csv", dtype=texts, keep_default_na=False)
    assert saved["flagged"].any()
    pd.testing.assert_frame_equal(found, saved, atol=2e-3)
