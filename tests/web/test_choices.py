"""A run is of the files and the choices that the form shows, and of no others."""

import json
import re

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.scripted import tickets
from tests.web.parts import (
    HALF,
    TRUNCATED,
    alert,
    as_csv,
    drag,
    drop,
    file_of,
    predictions,
    run_button,
    until,
)

OWN_CHECK = """id: no-shouting
summary: The assistant does not shout.
questions:
  shouts: The assistant shouts.
fail_if: [shouts]
"""


def field(page, label):
    return page.get_by_label(label, exact=True)


def attach(page, label, name, content):
    field(page, label).set_input_files(file_of(name, content))
    expect(page.get_by_label(f"Remove {name}").last).to_be_visible()


def settled(page):
    expect(page.locator(".estimate[aria-busy=false]")).to_be_attached()
    return page


def more_options(page):
    if not settled(page).locator(".options[open]").count():
        page.get_by_text("More options").click()


def order_sent(page):
    """Press Run, and return what it asks for, without starting it."""
    page.route("**/api/runs", lambda route: route.fulfill(status=409, json={"error": "Not now."}))
    with page.expect_request("**/api/runs") as sent:
        run_button(page).click()
    expect(run_button(page)).to_have_attribute("aria-busy", "false")
    return sent.value.post_data_json


def findings_of_a_run(site, page):
    run_button(page).click()
    expect(page.locator(".ruling").first).to_be_visible()
    return site.findings(site.runs()[-1]["run"])


def conversations(count):
    turns = [{"role": "user", "content": "Hello."}, {"role": "assistant", "content": "Hello {}."}]
    line = json.dumps({"id": "c{}", "messages": turns})
    return "\n".join(line.replace("{}", str(at)) for at in range(count))


@pytest.mark.parametrize("instrument", ["calibration", "stress", "identity", "judge"])
def test_nothing_chosen_for_one_file_is_sent_with_the_next(site, tab, instrument):
    page = tab(f"{site.url}/#/start/{instrument}")
    drop(page, "first.csv", tickets(12))
    untouched = order_sent(settled(page))
    more_options(page)
    for picker in page.locator("form input[type=file]").all():
        picker.set_input_files(file_of("extra.csv", tickets(12)))
        expect(picker.locator("..").locator("li")).to_have_count(1)
    page.evaluate("""() => {
        for (const own of document.querySelectorAll("form :is(select, input:not([type=file]))")) {
            if (own.type === "checkbox") own.checked = !own.checked;
            else if (own.options) own.selectedIndex = 1;
            else own.value = own.step === "1" ? 7 : Math.min(0.5, own.max || 1);
        }
    }""")
    chosen = order_sent(page)
    assert [name for name in untouched if chosen[name] == untouched[name]] == ["instrument", "file"]
    drop(page, "second.csv", tickets(14))
    expect(page.locator(".start")).to_contain_text("The earlier choices were cleared")
    second = site.upload("second.csv", tickets(14))
    assert order_sent(settled(page)) == untouched | {"file": second}


def test_a_files_choices_do_not_reach_a_task(site, tab):
    page = tab(f"{site.url}/#/start/stress")
    drop(page, "tickets.csv", tickets(12))
    field(page, "True label").select_option("label")
    field(page, "Or generate the items").select_option(index=1)
    expect(page.locator(".estimate")).to_contain_text("would answer")
    assert not {"file", "gold"} & order_sent(page).keys()


def test_logits_chosen_for_one_file_leave_the_next_its_own_verdict(site, tab, data):
    page = tab(site.url)
    drop(page, "logits.csv", "label,score\n" + "1,2.5\n0,-1.5\n" * 9)
    more_options(page)
    field(page, "The numbers are").select_option("logit")
    drop(page, "snacks.csv", (data / "predictions" / "snacks.csv").read_text())
    head = findings_of_a_run(site, page)[0]
    assert (head["verdict"], round(head["value"], 3)) == ("HOLDS", 0.024)


def test_the_chosen_column_of_a_file_of_labels_is_used_and_named(site, tab):
    chance, came = predictions(3000)
    page = tab(site.url)
    drop(page, "p.csv", "id,probability\n" + "\n".join(f"r{i},{p}" for i, p in enumerate(chance)))
    more_options(page)
    sheet = "\n".join(f"r{at},{at % 2},{int(y)}" for at, y in enumerate(came))
    attach(page, "File of true labels", "labels.csv", f"id,label,reviewed\n{sheet}")
    field(page, "True label").select_option("reviewed")
    expect(page.locator(".seen > p")).to_contain_text("labels.csv:reviewed")
    head = findings_of_a_run(site, page)[0]
    gaps = np.bincount(np.ceil(10 * chance).astype(int), came - chance)
    assert (head["verdict"], head["value"]) == ("HOLDS", pytest.approx(abs(gaps).sum() / 3000))

    page.get_by_role("link", name="Start").click()
    attach(page, "File of true labels", "other.csv", f"id,gold,reviewed\n{sheet}")
    assert "gold" not in order_sent(page)


@pytest.mark.parametrize("names", [("a.csv", "b.csv"), ("labels.csv", "predictions.csv")])
def test_predictions_are_told_from_a_larger_file_of_labels_by_what_they_hold(site, tab, names):
    answers = "\n".join(f"r{at},{'xyz'[at % 3]},0.9" for at in range(30))
    labels = "\n".join(f"r{at},a long text about item {at},{'xyz'[at % 3]}" for at in range(30))
    contents = f"id,predicted,confidence\n{answers}", f"id,text,label\n{labels}"
    page = tab(site.url)
    expect(page.locator(".drop")).to_be_visible()
    drag(page.locator("h1"), dict(zip(names, contents, strict=True)))
    ids = list(map(site.upload, names, contents))
    expect(page.locator(".start")).to_contain_text(f"The true labels are taken from {names[1]}")
    assert [order_sent(settled(page))[name] for name in ("file", "labels")] == ids
    page.get_by_role("button", name="Swap the two").click()
    assert [order_sent(settled(page))[name] for name in ("labels", "file")] == ids


def test_two_versions_are_placed_by_their_names_and_can_be_swapped(site, tab):
    page = tab(site.url)
    expect(page.locator(".drop")).to_be_visible()
    for old, new in (
        ("before.py", "after.py"),
        ("half_old.py", "half.py"),
        ("half.py", "halfNew.py"),
        ("v9.py", "v10.py"),
    ):
        drag(page.locator("h1"), {old: HALF, new: TRUNCATED})
        expect(page.locator(".start")).to_contain_text(f"{old} is the original. {new} is the")
        expect(field(page, "The original")).to_have_value(HALF)
    field(page, "Seconds to search").fill("1")
    page.get_by_role("button", name="Swap the two").click()
    expect(field(page, "The original")).to_have_value(TRUNCATED)
    expect(page.locator(".start")).to_contain_text("v10.py is the original. v9.py is the")
    drag(page.locator("h1"), {"before.py": "x = 1"})
    expect(field(page, "The original")).to_have_value("x = 1")
    expect(field(page, "Seconds to search")).to_have_value("")


def test_references_add_up_and_each_can_be_removed(site, tab):
    page, files = tab(f"{site.url}/#/start/identity"), {f"{n}.csv": n for n in ("big", "small")}
    drop(page, "june.csv", "id,response\n1,a\n2,b")
    for name, content in (*files.items(), ("slip.csv", "x")):
        attach(page, "The reference", name, content)
    page.get_by_label("Remove slip.csv").click()
    drag(field(page, "The reference"), {"third.csv": "y"})
    files["third.csv"] = "y"
    assert order_sent(page)["against"] == [site.upload(*file) for file in files.items()]


def test_a_run_waits_for_a_file_that_is_on_its_way(site, tab):
    page, held = tab(site.url), []
    drop(page, "p.csv", as_csv(*predictions(20)))
    more_options(page)
    page.route("**/api/files*", lambda route, _: held.append(route))
    page.route("**/api/runs", lambda route: route.abort())
    field(page, "File of true labels").set_input_files(file_of("labels.csv", "gold\n1"))
    with page.expect_request("**/api/runs") as sent:
        run_button(page).click()
        until(lambda: page.wait_for_timeout(50) or held)[0].continue_()
    assert sent.value.post_data_json["labels"] == site.upload("labels.csv", "gold\n1")


def test_a_pack_and_own_checks_are_both_used_and_sheets_of_labels_add_up(site, tab):
    page = tab(f"{site.url}/#/start/judge")
    drop(page, "export.jsonl", conversations(48))
    more_options(page)
    field(page, "Judge").select_option("random")
    field(page, "Checks").select_option("customer-support")
    expect(page.locator(".seen > p")).to_contain_text("48 conversations")
    of_pack = int(re.search(r"(\d+) checks", page.locator(".seen > p").inner_text())[1])
    attach(page, "Own checks (YAML)", "own.yaml", OWN_CHECK)
    expect(page.locator(".seen > p")).to_contain_text(f"{of_pack + 1} checks")
    attach(page, "Labels to test the judge", "slip.csv", "id,other\nc1,pass")
    expect(alert(page)).to_contain_text("slip.csv: no column is named for a check")
    page.get_by_label("Remove slip.csv").click()
    for ids in (range(30), range(30, 48)):
        sheet = "\n".join(f"c{at},{'pass' if at % 3 else 'fail'}" for at in ids)
        attach(page, "Labels to test the judge", "to-label.csv", f"id,no-shouting\n{sheet}")
    findings_of_a_run(site, page)
    kept = site.http.get(f"/api/runs/{site.runs()[-1]['run']}/files/inputs/labels.json").json()
    assert len(kept["labels"]) == 48


def test_a_comparison_is_at_the_runs_own_settings_or_asks_which(site, run, write, tab):
    confidence, right = predictions(300)
    for name, power, tolerance in (("a.csv", 1, 0.3), ("b.csv", 2, 0.3), ("c.csv", 3, 0.1)):
        rows = (f"r{at},{p**power:.4f},{int(right[at])}" for at, p in enumerate(confidence))
        file = write(name, "\n".join(["id,confidence,correct", *rows]))
        run("calibration", file, "--tolerance", tolerance, "--bins", 7)
    a, b, c = (own["run"] for own in site.runs())
    refused = site.http.post("/api/comparisons", json={"compare": [a, c]})
    assert (refused.status_code, "different tolerances" in refused.text) == (422, True)
    page = tab(f"{site.url}/#/runs")
    for other, name, typed, expected in ((b, "b.csv", "", 0.3), (c, "c.csv", "0.2", 0.2)):
        page.goto(f"{site.url}/#/compare/{other}/{a}")
        page.get_by_role("link", name="Swap old and new").click()
        sides = [re.compile("Old: .*a.csv"), re.compile(f"New: .*{name}")]
        expect(page.locator(".halves h2")).to_have_text(sides)
        field(page, "Tolerance").fill(typed)
        page.get_by_role("button", name="Test the differences").click()
        expect(page.locator("h1")).to_contain_text("Comparison of")
        expect(page.locator(".ruling").first).to_contain_text(re.compile(f"{name} is .*than a.csv"))
        plan = site.http.get(f"/api/runs/{site.runs()[-1]['run']}/files/plan.json").json()
        measure = plan["settings"]["measure"]
        assert (measure["tolerance"], measure["bins"]) == (expected, 7)


def test_a_column_of_mistakes_is_read_as_that(site, tab):
    confidence, right = predictions(3000)
    page = tab(site.url)
    drop(page, "p.csv", as_csv(confidence, ~right, "confidence,is_wrong"))
    assert findings_of_a_run(site, page)[0]["verdict"] == "HOLDS"


def test_only_a_typed_tolerance_lifts_the_rule_on_rare_outcomes(site, tab):
    page = tab(site.url)
    drop(page, "p.csv", "label,probability\n" + "1,0.001\n" * 20 + "0,0.001\n" * 1980)
    more_options(page)
    assert findings_of_a_run(site, page)[0]["verdict"] == "FAILS"
    page.get_by_role("link", name="Start").click()
    field(page, "Tolerance").fill("0.05")
    assert findings_of_a_run(site, page)[0]["verdict"] == "HOLDS"


@pytest.mark.parametrize("instrument", ["calibration", "stress", "judge"])
def test_default_groups_are_told_of_and_can_be_turned_off(site, tab, instrument):
    page = tab(f"{site.url}/#/start/{instrument}")
    own = [
        json.loads(line)
        if instrument == "judge"
        else {"text": f"Text number {at}", "label": "xy"[at % 2]}
        for at, line in enumerate(conversations(24).splitlines())
    ]
    rows = (json.dumps(row | {"task_id": f"t{at // 2}"}) for at, row in enumerate(own))
    drop(page, "rows.jsonl", "\n".join(rows))
    more_options(page)
    if instrument == "judge":
        field(page, "Checks").select_option("customer-support")
    expect(page.locator(".seen")).to_contain_text("“Make no groups”")
    field(page, "Make no groups").check()
    expect(page.locator(".seen")).not_to_contain_text("“Make no groups”")
    expect(page.locator(".estimate")).to_contain_text("would answer")
    field(page, "Rows that go together").select_option("task_id")
    expect(alert(page)).to_contain_text("not both")


def archive(model, month):
    """Write a month of responses, in the manner of one of two models."""
    rng = np.random.default_rng(month)
    words = ("the a cat sat on it well now " + "indeed, thus; " * (model == "big")).split()
    rows = [
        {"id": at, "model": model, "time": f"2026-{month:02}-10T09:{at % 60:02}:00Z"}
        | {"response": " ".join(rng.choice(words, 30))}
        for at in range(200)
    ]
    return "\n".join(map(json.dumps, rows))


def test_no_ruling_is_filed_for_another_window_or_another_route(site, tab):
    page = tab(f"{site.url}/#/start/identity")
    drop(page, "july.jsonl", archive("big", 7))
    attach(page, "The reference", "small.jsonl", archive("small", 4))
    run_button(page).click()
    expect(alert(page)).to_contain_text("it is credited to big, and the only reference is of small")
    attach(page, "The reference", "big.jsonl", archive("big", 5))
    field(page, "Collected in").fill("2026-06-01/2026-06-30")
    expect(alert(page)).to_have_count(0)
    run_button(page).click()
    expect(alert(page)).to_contain_text("2026-06-01/2026-06-30")
    assert not list(site.results.glob("[!.]*"))
    field(page, "Collected in").fill("")
    assert findings_of_a_run(site, page)[0]["details"]["ruling"]["verdict"] == "SAME-PRODUCER"


def test_one_archive_against_one_other_has_one_share(site, tab):
    page = tab(f"{site.url}/#/start/identity")
    true, other = (archive(model, 7).splitlines() for model in ("big", "small"))
    drop(page, "july.jsonl", "\n".join(true[:130] + other[130:]).replace("small", "big"))
    attach(page, "The reference", "may.jsonl", archive("big", 5))
    findings_of_a_run(site, page)
    share = (
        page.locator(".card", has_text="Rulings over time")
        .locator("[data-name=Share]")
        .inner_text()
    )
    expect(page.locator(".ruling").first).to_contain_text(share)


def test_an_order_with_a_part_that_would_be_ignored_is_refused(site):
    file, health = site.upload("t.csv", tickets(9)), site.http.get("/api/health").json()
    for order, said in (
        ({"instrument": "stress", "task": next(iter(health["tasks"]))}, "one task or one file"),
        ({"instrument": "judge", "pack": "nothing", "checks": file}, "give one of"),
        ({"instrument": "calibration", "labels": file, "gold": "nothing"}, "no column"),
    ):
        assert said in site.http.post("/api/page/preview", json=order | {"file": file}).text
