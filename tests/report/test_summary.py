import json

import numpy as np
import pandas as pd
import pytest

from picket_tfx.core.errors import InputError
from picket_tfx.core.text import percent
from picket_tfx.findings.anomaly import Anomaly
from picket_tfx.report import page, terminal
from picket_tfx.report.digest import Digest
from picket_tfx.report.summary import extend, summarize, to_json
from picket_tfx.report.text import cell_text
from tests.report.batches import SKEW, full_summary, hostile_summary, pinned, served, wide_summary


def scored(scores):
    scores = np.asarray(scores, float)
    return Digest.of(pd.DataFrame({"a": scores}), pd.DataFrame({"score": scores, "flagged": scores > 0}))


@pytest.fixture(scope="module")
def summary():
    return full_summary()


def test_summary_survives_a_trip_through_strict_json(summary):
    odd = Anomaly("drift", "age", "Moved.", details={"d1": np.float32("nan"), "counts": np.arange(2)})
    extended = extend(summary, anomalies=[odd])
    assert json.loads(to_json(extended)) == extended
    assert extended["anomalies"][-1]["details"] == {"d1": None, "counts": [0, 1]}


def test_rows_add_up_and_the_slice_is_named(summary):
    assert summary["kept"] + summary["flagged"] == summary["rows"] == 1200
    assert sum(summary["scores"]["flagged"]) == summary["flagged"]
    assert sum(summary["scores"]["kept"]) == summary["kept"]
    assert "age = -1" in summary["slices"][0]["text"]
    assert summary["labels"]["worst"] == [{"score": 0.9, "row": "1", "label": "1", "suggested": "0"}]
    assert summary["labels"]["missing"] == 1


def test_saved_summaries_combine_and_list_each_anomaly_once():
    victims = Anomaly("victims", "", "Too many victims.", "error")
    training = json.loads(to_json(summarize(Digest.of(*pinned()), anomalies=[SKEW])))
    serving = json.loads(to_json(summarize(Digest.of(*served()), anomalies=[victims])))
    whole = extend(training, serving=serving, anomalies=[SKEW, victims])
    assert [anomaly["check"] for anomaly in whole["anomalies"]] == ["victims", "skew"]
    assert whole["serving"]["flagged"] == 50
    assert (training["verdict"]["level"], whole["verdict"]["level"]) == ("warning", "error")


def wrong_labels(count):
    return Anomaly("labels", "y", "Some are wrong.", details={"count": count, "rows": 1000})


@pytest.mark.parametrize(
    ("flagged", "sections", "level", "headline"),
    [
        (0, {}, "ok", "No row looks wrong"),
        (1, {"gate": {"passed": True}}, "ok", "No sign of a widespread fault"),
        (20, {}, "warning", "20% of rows look wrong"),
        (1, {"anomalies": [SKEW]}, "warning", "1 anomaly to review"),
        (1, {"anomalies": [Anomaly("schema", "a", "Gone.", "error")]}, "error", "1 serious anomaly to fix"),
        (
            0,
            {"anomalies": [Anomaly("rows", "", "Kept.", details={"rare": True})]},
            "ok",
            "No sign of a widespread fault",
        ),
        (0, {"anomalies": [wrong_labels(3)]}, "ok", "No sign of a widespread fault"),
        (0, {"anomalies": [wrong_labels(30)]}, "warning", "1 anomaly to review"),
        (0, {"gate": {"passed": False}}, "error", "The gate stopped this run"),
    ],
)
def test_verdict_says_whether_to_worry(flagged, sections, level, headline):
    verdict = summarize(scored([1] * flagged + [-1] * (100 - flagged)), **sections)["verdict"]
    assert (verdict["level"], verdict["headline"]) == (level, headline)


@pytest.mark.parametrize("scores", [[], [-3], [4], [0, 0], [-1e6, 1e6]])
def test_awkward_scores_render(scores):
    summary = summarize(scored(scores), cutoff={"low": None, "high": 0})
    assert sum(summary["scores"]["kept"] + summary["scores"]["flagged"]) == len(scores)
    assert summary["verdict"]["headline"] in page.render(summary)
    assert summary["verdict"]["headline"] in terminal.render(summary)


def test_a_wide_row_keeps_its_bad_cell_and_the_page_stays_small():
    summary = wide_summary()
    assert all(row["column"] in row["cells"] and row["cells_left_out"] == 460 for row in summary["worst"])
    assert len(page.render(summary)) < 1_000_000


def test_a_newer_format_is_refused(summary):
    with pytest.raises(InputError, match="format 2"):
        page.render(summary | {"format_version": 2})


def test_terminal_text_names_counts_columns_rows_and_anomalies(summary):
    text = terminal.render(summary)
    assert f"1,200 rows: {summary['kept']:,} kept, {summary['flagged']} flagged" in text
    for part in ["Most blamed: age", ": age is -1; expected", ": tax is 5", "300 serving rows", "state: Unexpected"]:
        assert part in text
    assert len(text.splitlines()) <= 24


def test_a_column_hidden_inside_another_word_is_still_named():
    summary = summarize(scored([-1]), anomalies=[Anomaly("schema", "age", "The average is too high.")])
    assert "age: The average" in terminal.render(summary)
    assert "<b>age</b>: The average" in page.render(summary)


def test_a_group_that_vanishes_is_named_under_the_verdict_and_on_the_terminal():
    group = {"column": "country", "value": "Peru", "rows": 9, "share": 1.0, "rest_share": 0.01}
    summary = summarize(scored([1, -1]), groups=[group])
    assert "country = Peru (100%)" in terminal.render(summary)
    assert "such as country = Peru" in page.render(summary).partition('id="findings"')[0]


def test_each_fault_shows_among_the_first_rows(summary):
    assert [row["column"] for row in summary["worst"][:3]] == ["age", "tax", "age"]


def test_terminal_text_holds_no_control_characters():
    text = terminal.render(hostile_summary())
    assert text.replace("\n", "").isprintable()
    assert "\\x1b[2J\\u202e" in text


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        (3.0, "3"),
        (float(np.float32(12.45)), "12.45"),
        (1234567.89, "1234567.89"),
        (1234567.125, "1234567.125"),
        ("00501", "00501"),
        ("1.0", "1.0"),
        (pd.NaT, ""),
        (None, ""),
        ([1.0, "a"], "[1, a]"),
    ],
)
def test_cells_read_as_they_were_written(cell, text):
    assert cell_text(cell) == text


def test_shares_never_round_to_none_or_all():
    assert [percent(part, 10**5) for part in (0, 1, 1234, 99_999, 10**5)] == ["0%", "<0.1%", "1.2%", ">99.9%", "100%"]
