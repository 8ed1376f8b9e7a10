import shutil

import pytest
from playwright.sync_api import sync_playwright

from picket_tfx.report.page import render, render_inline
from tests.report.batches import full_summary, hostile_summary, wide_summary

pytestmark = pytest.mark.slow

ROWS = "#findings .worst tbody tr:visible"


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if chromium is None:
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def summary():
    return full_summary()


@pytest.fixture
def show(browser):
    """Opens HTML in a tab, and fails the test on any request, script error or breach of the content policy."""
    tab = browser.new_page()
    faults = []
    tab.route("**/*", lambda route: route.abort())
    tab.on("request", lambda request: faults.append(request.url))
    tab.on("pageerror", faults.append)
    tab.on("console", lambda message: faults.append(message.text))

    def open_html(html, width=1280):
        tab.set_viewport_size({"width": width, "height": 800})
        tab.set_content(html)
        return tab

    yield open_html
    tab.close()
    assert faults == []


def test_first_screen_has_the_verdict_column_and_slice(show, summary):
    tab = show(render(summary))
    assert "The gate stopped this run" in tab.inner_text("h1")
    for selector, text in [("#verdict", "1,200"), ("#findings .blame", "age"), ("#findings .slices", "age = -1")]:
        assert text in tab.inner_text(selector)
        assert tab.locator(selector).bounding_box()["y"] < 700


def test_every_section_shows_its_figures(show, summary):
    tab = show(render(summary))
    assert tab.locator("#findings text.cut").all_text_contents() == ["low cut-off -9", "high cut-off 0"]
    assert "50% → 10%" in tab.inner_text("#anomalies .culprit")
    assert "Unexpected string values" in tab.inner_text("#anomalies")
    assert tab.locator("#anomalies .copies td").all_inner_texts() == ["r17", "12", "1200"]
    assert "50 of 150" in tab.inner_text("#serving .classes")
    assert "city" in tab.inner_text("#columns tr:has(.name:text-is('state')) .predictors")
    assert "city = Tampa" in tab.inner_text("#groups")
    assert "+3.0 ± 1.0 better" in tab.inner_text("#effect")
    assert "1 of 3 rows" in tab.inner_text("#labels")


def test_bad_cell_stands_beside_its_expected_value_and_in_its_row(show, summary):
    row = show(render(summary)).locator(ROWS).first
    assert row.locator(".value").all_inner_texts() == ["-1", summary["worst"][0]["suggestion"]]
    row.locator("summary").click()
    assert row.locator(".cells div:has(mark)").inner_text().split() == ["age", "-1"]


def test_rows_sort_as_numbers_both_ways(show, summary):
    tab = show(render(summary))
    scores = sorted(round(row["score"], 1) for row in summary["worst"])
    for expected in (scores, scores[::-1]):
        tab.click("#findings .worst th:has-text('Score')")
        assert [float(text) for text in tab.locator(f"{ROWS} .number").all_inner_texts()] == expected


def test_search_and_blamed_column_narrow_the_rows(show, summary):
    tab = show(render(summary))
    taxed = sum(row["column"] == "tax" for row in summary["worst"])
    tab.fill("#findings input", "no-such-text")
    assert tab.locator(ROWS).count() == 0
    tab.fill("#findings input", "TAMPA")
    assert tab.locator(ROWS).count() == sum(row["cells"]["city"] == "Tampa" for row in summary["worst"])
    tab.fill("#findings input", "")
    tab.click("#findings .blame button[value=tax]")
    assert tab.locator(f"{ROWS} .name").all_inner_texts() == ["tax"] * taxed
    tab.click("#findings .blame button[value=tax]")
    assert tab.locator(ROWS).count() == len(summary["worst"])


def test_cell_text_stays_text(show):
    tab = show(render(hostile_summary()))
    assert tab.evaluate("[window.ran, document.images.length, document.scripts.length]") == [None, 0, 1]
    assert "<script>window.ran=1</script>{{7*7}}\\x1b[2J\\u202e" in tab.inner_text("#verdict")


@pytest.mark.parametrize("make", [full_summary, hostile_summary, wide_summary])
def test_nothing_scrolls_sideways_on_a_phone(show, make):
    tab = show(render(make()), width=360)
    overflowing = "parts => parts.filter(part => part.scrollWidth > part.clientWidth).map(part => part.className)"
    assert tab.eval_on_selector_all("html, .card, .scroll", overflowing) == []


def test_colours_follow_the_system(show, summary):
    tab = show(render(summary))
    red = "+getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]"
    assert tab.evaluate(red) > 200
    tab.emulate_media(color_scheme="dark")
    assert tab.evaluate(red) < 50


def test_notebook_form_works_and_leaves_the_notebook_alone(show, summary):
    tab = show("<h1>Notebook</h1>" + render_inline(summary))
    frame = tab.frame_locator("iframe")
    frame.locator("#findings input").fill("no-such-text")
    assert frame.locator("#findings output").inner_text().startswith("0 of ")
    assert tab.evaluate("getComputedStyle(document.querySelector('h1')).fontSize") == "32px"
