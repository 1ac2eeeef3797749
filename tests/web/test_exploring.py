import json
import re

import pytest
from playwright.sync_api import expect

from tests.web.parts import alert, as_csv, events_of, predictions, stat
from trueplumb import policy

READY = {
    "calibration": ".promise",
    "stress": ".checks",
    "identity": ".timeline",
    "judge": ".conversation",
    "refactor": ".witness",
    "monitor": ".timeline",
}


def opened(site, tab, instrument, **options):
    page = tab(f"{site.url}/#/runs/{site.recorded[instrument]}", **options)
    expect(page.locator(READY[instrument]).first).to_be_visible()
    return page


def test_a_dragged_cut_moves_the_figures_and_only_the_runs_own_is_guaranteed(site, run, write, tab):
    confidence, right = predictions(1000)
    run("calibration", write("p.csv", as_csv(confidence, right)))
    page = tab(f"{site.url}/#/runs")
    page.get_by_role("link", name="p.csv").click()
    expect(page.locator(".promise")).to_contain_text("No guarantee")
    page.get_by_label("Act at or above").fill("0.8123")
    page.keyboard.press("Enter")
    acts = confidence >= 0.8123
    expect(stat(page, "Coverage")).to_have_text(f"{acts.mean():.1%}")
    expect(stat(page, "Error")).to_have_text(f"{(~right[acts]).mean():.1%}")
    page.get_by_label("An error costs").fill("5")
    saving = min(1, 5 * (~right).mean()) - (5 * (acts & ~right).mean() + (~acts).mean())
    expect(stat(page, "Saving a row, in hindsight")).to_have_text(f"{saving:.3g}")

    page.get_by_label("Largest error").fill("10")
    page.get_by_role("button", name="Find a guaranteed threshold").click()
    expect(page.locator(".promise")).to_contain_text("HOLDS")
    cut = next(f for f in site.findings(site.runs()[-1]["run"]) if f["id"] == "threshold")
    expect(stat(page, "Coverage")).to_have_text(f"{cut['details']['coverage']:.1%}")
    page.get_by_label("Threshold", exact=True).press("ArrowLeft")
    expect(page.locator(".promise")).to_contain_text("No guarantee")
    page.get_by_role("button", name="The guaranteed threshold").click()
    expect(page.locator(".promise")).to_contain_text("HOLDS")
    (plot := page.locator(".draggable").first).hover()
    page.mouse.down()
    page.mouse.move(plot.bounding_box()["x"], plot.bounding_box()["y"] + 50)
    expect(stat(page, "Coverage")).to_have_text("100.0%")
    expect(page.locator(".promise")).to_contain_text("No guarantee")
    page.mouse.up()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the policy").click()
    assert (
        json.loads(policy.load(download.value.path()).to_json())["rules"][0]["threshold"]
        == cut["value"]
    )


def test_a_bin_opens_its_rows_by_keyboard(recorded, tab):
    page = opened(recorded, tab, "calibration")
    top = next(f for f in recorded.findings(recorded.recorded["calibration"]) if f["id"] == "ece")[
        "details"
    ]["bins"][-1]
    page.get_by_role("button", name="Bin 0.9 to 1").press("Enter")
    for _ in range((top["rows"] - 1) // 50):
        page.locator(".bin").get_by_role("button", name="Show more").click()
    expect(page.locator(".bin tbody tr")).to_have_count(top["rows"])
    expect(page.locator(".bin .alert")).to_have_count(round(top["rows"] * (1 - top["observed"])))


def test_the_scrubber_gives_the_state_of_a_pure_reducer(recorded, tab):
    page = opened(recorded, tab, "stress")
    slider = page.get_by_label("Replay position")
    expect(page.locator(".ruled")).to_be_visible()
    lines = (
        (recorded.results / recorded.recorded["stress"] / "answers.jsonl").read_text().splitlines()
    )
    for position in (1700, 501, 30, 1200):
        slider.fill(str(position))
        answers = sum(len(json.loads(line).get("answers", ())) for line in lines[: position - 1])
        expect(stat(page, "Answers")).to_have_text(f"{answers:,}")
    page.get_by_role("button", name="Play").click()
    expect(stat(page, "Answers")).not_to_have_text(f"{answers:,}")
    assert (
        page.evaluate("""async () => {
        const {NOTHING, reduce} = await import("./run/reducer.js");
        const frozen = (value) => (Object.values(value ?? {}).forEach((own) => typeof own === "object" && frozen(own)), Object.freeze(value));
        const text = await (await fetch(`api${location.hash.slice(1)}/events`)).text();
        const events = text.match(/^data: .*/gm).slice(0, 300).map((line) => frozen(JSON.parse(line.slice(6))));
        return events.reduce((state, event) => frozen(reduce(state, event)), frozen(NOTHING)).answered;
    }""")
        > 290
    )


def test_stress_shows_what_moved_and_the_pairs_behind_it(recorded, tab):
    page = opened(recorded, tab, "stress")
    broke = [
        f
        for f in recorded.findings(recorded.recorded["stress"])
        if f["verdict"] == "FAILS" and "cases" in f["details"]
    ]
    expect(page.locator(".checks > details")).to_have_count(len(broke))
    expect(page.locator(".pair")).to_have_count(3)
    first = page.locator(".pair").all_inner_texts()
    page.get_by_role("button", name="Find the other items").click()
    expect(page.locator(".pair")).to_have_count(10)
    assert page.locator(".pair").all_inner_texts()[:3] == first


def test_the_judges_verdicts_stand_beside_the_turns_that_they_quote(recorded, tab):
    page = opened(recorded, tab, "judge")
    lines = (
        (recorded.results / recorded.recorded["judge"] / "judgments.jsonl").read_text().splitlines()
    )
    failed = [
        j for j in map(json.loads, lines) if (j["check"], j["verdict"]) == ("no-secrets", "FAIL")
    ]
    page.get_by_label("Check", exact=True).select_option("no-secrets")
    page.get_by_label("Verdict").select_option("FAIL")
    expect(page.locator(".conversation")).to_have_count(len(failed))
    expect(page.locator(".turn:has(.judgment) mark")).to_have_text(
        [j["evidence"][-1]["quote"] for j in failed]
    )


def test_each_cable_swings_by_its_share(recorded, tab):
    page = opened(recorded, tab, "refactor")
    found = [f for f in recorded.findings(recorded.recorded["refactor"]) if f["id"] == "refactor"]
    expect(page.locator(".plumb .verdict")).to_have_text([f["verdict"] for f in found])
    angles = [
        float(re.search(r"rotate\((.*)deg", own.get_attribute("style"))[1])
        for own in page.locator(".swing").all()
    ]
    assert angles == pytest.approx([-50 * f["value"] ** 0.5 for f in found], abs=0.01)
    page.get_by_label("Replay position").fill("3")
    expect(page.locator(".stages .done")).to_have_count(1)
    expect(page.locator(".swing")).to_have_count(0)


def test_two_runs_are_compared_side_by_side_and_then_paired(recorded, run, write, tab):
    for name, power in (("a.csv", 1), ("b.csv", 4)):
        confidence, right = predictions(500)
        rows = (
            f"r{at},{p ** (1 / power):.5f},{int(r)}"
            for at, (p, r) in enumerate(zip(confidence, right, strict=True))
        )
        ece = run(
            "calibration", write(name, "\n".join(["id,confidence,correct", *rows])), "--json"
        )["ece"]["value"]
    page = tab(f"{recorded.url}/#/runs")
    for other in ("tickets.csv", "a.csv"):
        page.get_by_role("link", name="Runs", exact=True).click()
        for name in (other, "b.csv"):
            page.get_by_label(f"Compare {name}").check()
        page.get_by_role("button", name="Compare two").click()
        expect(page.locator(".shared", has_text=re.compile("^ECE"))).to_contain_text(f"{ece:.3f}")
        page.get_by_label("Tolerance").fill("0.05")
        page.get_by_role("button", name="Test the differences").click()
        expect(
            page.locator("h1", has_text="Comparison of") if other == "a.csv" else alert(page)
        ).to_be_visible()


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (360, "dark")])
def test_every_view_fits_names_its_controls_and_writes_its_verdicts(serve, tab, width, scheme):
    site = serve(replay_only=scheme == "dark").with_recordings()
    page = tab(site.url, viewport={"width": width, "height": 800}, color_scheme=scheme)
    expect(page.locator("#badge summary")).to_contain_text(
        "Replay only" if scheme == "dark" else "models"
    )
    views = {"": ".demos", "runs": ".runs", "compare/{calibration}/{judge}": ".ruling"}
    for place, ready in (views | {f"runs/{{{name}}}": own for name, own in READY.items()}).items():
        page.goto(f"{site.url}/#/{place.format(**site.recorded)}")
        expect(page.locator(ready).first).to_be_visible()
        if place.startswith("runs/"):
            page.locator(".report summary").first.click()
            expect(page.locator(".report .ruling").first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= width, place
        assert not re.search(
            r"\b(undefined|NaN|null|object Object)\b", page.locator("main").inner_text()
        ), place
        assert not page.evaluate("""[...document.querySelectorAll("input, select, textarea, button, a, [role=button]")]
            .filter((own) => !(own.labels?.length || own.ariaLabel || own.matches("button, a") && own.textContent)).map((own) => own.outerHTML)""")
        assert all(page.locator(".verdict").all_text_contents())
        assert scheme == "light" or not page.locator("main form").count()


def test_a_run_of_100000_rows_puts_a_bounded_number_of_elements_on_the_page(site, run, write, tab):
    run("calibration", write("p.csv", as_csv(*predictions(100_000))))
    page = tab(f"{site.url}/#/runs/{site.runs()[0]['run']}")
    page.locator(".pick").last.click()
    expect(page.locator(".bin tbody tr")).to_have_count(50)
    expect(page.locator(".promise")).to_be_visible()
    assert page.locator("*").count() < 2000


def test_a_cable_swings_on_broken_pins_when_its_run_stopped_before_the_probes(recorded, tab):
    folder = recorded.results / recorded.recorded["refactor"]
    entries = list(map(json.loads, (folder / "answers.jsonl").read_text().splitlines()))
    # What a cancel leaves, once a function has broken its pins and has not been searched.
    first = next(e for e in entries if e.get("stage") == "probe" and e.get("broken"))
    kept = [*entries[: first["seq"]], first | {"drifts": [], "drifting": 0, "probes": 0}]
    broken, pins = len(first["broken"]), sum(len(entry.get("pins", ())) for entry in kept)
    (folder / "answers.jsonl").write_text("".join(json.dumps(entry) + "\n" for entry in kept))
    for name in ("findings.json", "SHA256SUMS"):
        (folder / name).unlink()
    page = tab(f"{recorded.url}/#/runs/{folder.name}")
    expect(page.locator(".plumb .whole")).to_contain_text(f"{broken} of {pins} pins broken")
    expect(page.locator(".plumb .whole .swing")).to_have_attribute(
        "style", re.compile(r"rotate\(-")
    )
    expect(page.locator(".plumb")).not_to_contain_text("no drift")


def test_a_run_that_was_edited_or_cut_short_shows_no_verdict(site, run, write, tab):
    run("calibration", write("p.csv", as_csv(*predictions(1000))), "--max-error", 0.1)
    (name,) = (own["run"] for own in site.runs())
    page = tab(f"{site.url}/#/runs")
    for damaged in ("findings.json", "inputs/*", "SHA256SUMS"):
        page.goto(f"{site.url}/#/runs/{name}")
        expect(page.locator(".promise")).to_contain_text("HOLDS")
        whole = (path := min((site.results / name).glob(damaged))).read_bytes()
        path.write_bytes(whole + b" " if damaged == "findings.json" else whole[: len(whole) // 9])
        page.reload()
        expect(alert(page)).to_contain_text("changed since the run")
        expect(page.locator("main")).not_to_contain_text("HOLDS")
        page.get_by_role("link", name="Runs", exact=True).click()
        expect(page.locator(".runs .verdict")).to_have_text("Unreadable")
        assert [event["kind"] for _, event in events_of(site, name)] == ["plan", "end"]
        for answer in (
            site.http.get(f"/api/runs/{name}/policy"),
            site.http.get(
                f"/api/page/runs/{name}/thresholds?scope=0&escalation_cost=1&error_cost=5"
            ),
            site.http.post(f"/api/runs/{name}/revise", json={"max_error": 0.2}),
            site.http.post("/api/comparisons", json={"compare": [name, name]}),
        ):
            assert (answer.status_code, "changed since the run" in answer.text) == (422, True)
        path.write_bytes(whole)


def test_the_threshold_of_a_policy_that_fails_its_check_is_not_guaranteed(site, run, write, tab):
    first = write("first.csv", as_csv(*predictions(1000)))
    run("calibration", first, "--max-error", 0.1, "--save-policy", "policy.json", "--no-save")
    later = write("later.csv", as_csv(*predictions(1000, seed=1, power=4)))
    found = run("calibration", later, "--policy", "policy.json", "--json")["threshold"]
    assert found["verdict"] == "FAILS"
    page = tab(f"{site.url}/#/runs/{site.runs()[0]['run']}")
    expect(page.locator(".promise")).to_be_visible()
    page.get_by_label("Act at or above").fill(str(found["value"]))
    page.keyboard.press("Enter")
    expect(stat(page, "Coverage")).to_have_text(f"{found['details']['coverage']:.1%}")
    expect(page.locator(".promise")).to_contain_text("No guarantee")
    expect(page.get_by_role("button", name="The guaranteed threshold")).to_be_hidden()
