"""What a release saved must open in every later one. Never make the files in `stored` again: add a folder."""

import json
import tarfile
from pathlib import Path

import pandas as pd
import pytest

from picket_tfx import Picket
from picket_tfx.model.storage import FORMAT_VERSION
from picket_tfx.report import page, terminal
from picket_tfx.report.summary import extend

STORED = Path(__file__).with_name("stored")


def unpack_run(folder):
    """A pipeline's input, its root with the metadata store, and its summary.json, as commit 366405f wrote them."""
    with tarfile.open(STORED / "format-1/pipeline.tar.gz") as archive:
        archive.extractall(folder, filter="data")


@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_model_of_each_format_gives_the_findings_that_it_gave_when_it_was_saved(version, preset):
    folder = STORED / f"format-{version}"
    found = Picket.load(folder / preset).inspect(pd.read_csv(folder / "rows.csv"))
    texts = dict.fromkeys(["reason", "column", "value", "suggestion", "kind"], str)
    saved = pd.read_csv(folder / f"{preset}.csv", dtype=texts, keep_default_na=False)
    assert saved["flagged"].any()
    pd.testing.assert_frame_equal(found, saved, atol=2e-3)


def test_a_stored_summary_is_shown_whole_and_can_be_extended(tmp_path):
    unpack_run(tmp_path)
    stored = json.loads((tmp_path / "summary.json").read_text())
    summary = extend(stored, title="span 1")
    assert {name: summary[name] for name in stored} == stored
    html, text = page.render(summary), terminal.render(summary)
    assert stored["flagged"] > 10 and stored["serving"]["flagged"] > 2
    for row in (stored["worst"][0], stored["serving"]["worst"][0]):
        assert row["reason"] in text and row["row"] in html
