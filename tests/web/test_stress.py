"""A table of pairs, a comparison and a run's answers, from the page."""

from playwright.sync_api import expect

from tests.stress import reader
from tests.web.parts import drop, run_button

PAIRS = "text,label,changed\n" + "".join(
    f"{line},{line.partition(',')[0]} please\n" for line in reader.texts(30).splitlines()[1:]
)


def test_pairs_are_stressed_compared_and_handed_to_calibration(site, tab):
    page = tab(f"{site.url}/#/start/stress")
    drop(page, "pairs.csv", PAIRS)
    page.get_by_label("Model", exact=True).select_option("mock")
    page.get_by_text("More options").click()
    file = {"name": "pairs.csv", "mimeType": "text/csv", "buffer": PAIRS.encode()}
    page.get_by_label("Your own changes").set_input_files(file)
    expect(page.locator(".estimate")).to_contain_text("90 requests")
    run_button(page).click()
    expect(page.locator(".checks")).to_contain_text("Must not change")
    run = site.runs()[0]["run"]
    page.get_by_role("button", name="Measure their calibration").click()
    expect(page.locator("h1", has_text=f"Calibration of {run}")).to_be_visible(timeout=90_000)
    page.goto(f"{site.url}/#/compare/{run}/{run}")
    page.get_by_role("button", name="Test the differences").click()
    expect(page.locator(".verdicts")).to_contain_text("30 items can be paired", timeout=90_000)


def test_the_page_loads_no_function(site):
    order = {"instrument": "stress", "task": "log_triage", "model": ["mock"]}
    refused = site.http.post("/api/runs", json=order | {"change": ["python:builtins:repr"]})
    assert (refused.is_client_error, site.runs()) == (True, [])
