import json
import re

import pytest
from playwright.sync_api import expect

from tests.scripted import Reply, tickets
from tests.web.parts import HALF, HOSTILE, TRUNCATED, alert, drag, drop, run_button, stat
from trueplumb.web import guard, jobs


def test_a_dropped_file_reaches_a_verdict_and_three_clicks_start_one_run(site, tab, data):
    page = tab(site.url)
    expect(page.locator("#badge summary")).to_contain_text("sandbox on")
    drag(page.locator("h1"), {"snacks.csv": (data / "predictions" / "snacks.csv").read_text()})
    expect(page.locator(".sample th small")).to_have_text(
        ["true label", "predicted label", "probability"]
    )
    run_button(page).click(click_count=3)
    expect(page.locator(".ruling").first).to_be_visible()
    (run,) = site.runs()
    head = site.findings(run["run"])[0]
    expect(page.locator(".ruling").first).to_contain_text(head["verdict"] + head["details"]["lead"])


def test_a_column_is_corrected_and_labels_may_come_in_a_second_file(site, tab, data):
    page = tab(site.url)
    drop(
        page,
        "two.csv",
        "gold,truth,confidence,predicted\n" + "a,b,0.9,a\nb,b,0.8,c\nc,a,0.7,c\n" * 5,
    )
    expect(alert(page)).to_contain_text("could be the true label")
    expect(page.get_by_label("True label", exact=True)).to_have_attribute("aria-invalid", "true")
    page.get_by_label("True label", exact=True).select_option("truth")
    expect(page.locator(".seen")).to_contain_text('true label in "truth"')
    expect(alert(page)).to_have_count(0)
    page.locator(".drop input").set_input_files(
        sorted((data / "predictions" / "cifar10_resnet20").iterdir())
    )
    expect(page.locator(".seen")).to_contain_text("by position")


def test_pasted_code_is_caught_drifting_by_keyboard_alone(site, tab):
    page = tab(site.url)
    expect(page.locator(".drop")).to_be_visible()

    def tab_to(name):
        for _ in range(25):
            page.keyboard.press("Tab")
            if (
                page.evaluate(
                    "(document.activeElement.labels?.[0] ?? document.activeElement).textContent"
                )
                == name
            ):
                return
        raise AssertionError(name)

    tab_to("Refactor")
    page.keyboard.press("Enter")
    for name, text in {
        "The original": HALF,
        "The rewrite": "  " + TRUNCATED.replace("\n", "\n  "),
        "Seconds to search": "2",
    }.items():
        tab_to(name)
        page.keyboard.insert_text(text)
    page.keyboard.press("Enter")
    expect(page.locator(".stages .now")).to_be_visible()
    expect(page.locator(".witness")).to_contain_text("half(-1)")
    expect(page.locator(".diff ins")).to_have_text("+    return int(n / 2)")
    expect(page.locator(".stages .done")).to_have_count(6)
    expect(page.locator(".plumb figcaption")).to_contain_text("FAILS")
    assert (
        float(re.search(r"rotate\((.*)deg", page.locator(".swing").get_attribute("style"))[1]) < -5
    )


def test_a_paid_model_shows_its_cost_stops_at_the_ceiling_and_goes_on(
    serve, server, tab, monkeypatch
):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-0123456789")
    site = serve()
    page = tab(site.url)
    drop(page, "tickets.csv", tickets(40))
    page.get_by_label("Model", exact=True).select_option("openai")
    page.get_by_label("The model's name").fill("gpt-4o")
    expect(page.locator(".estimate")).to_contain_text(re.compile(r"40 requests .* for about \$"))
    ceiling = page.get_by_label("Spend at most")
    assert (float(ceiling.input_value()) > 0, server.seen) == (True, [])
    ceiling.fill("")
    run_button(page).click()
    expect(alert(page)).to_contain_text("This costs money. Give a ceiling")
    order = {
        "instrument": "calibration",
        "file": site.upload("t.csv", tickets(9)),
        "model": "openai:gpt-4o",
    }
    assert "Nothing was sent" in site.http.post("/api/runs", json=order).text
    ceiling.fill("0.004")
    run_button(page).click()
    expect(page.locator(".notice")).to_contain_text("ceiling")
    expect(page.locator(".notice [role=alert]:visible")).to_be_visible()
    assert 0 < len(server.seen) < 40
    expect(page.locator(".notice")).to_contain_text(
        f"would be sent {40 - len(server.seen)} requests"
    )
    page.get_by_label("Spend at most").fill("1")
    page.get_by_role("button", name="Resume").click()
    expect(stat(page, "Answers")).to_have_text("40")
    assert len(server.seen) == 40


def test_a_live_run_outlasts_a_reload_a_lost_connection_and_a_cancel(
    serve, server, gate, tab, monkeypatch
):
    site = serve(own_models=[f"typesafe:x,base_url={server.url}"])
    page, streams = tab(site.url), []
    page.on("request", lambda request: "/events" in request.url and streams.append(request))
    drop(page, "tickets.csv", tickets(90))
    page.get_by_label("Model", exact=True).select_option("typesafe:x")
    gate.open_to = 20
    run_button(page).click()
    expect(stat(page, "Answers")).to_have_text("20")
    page.reload()
    gate.open_to = 30
    expect(stat(page, "Answers")).to_have_text("30")
    assert int(streams[-1].url.partition("after=")[2]) > 40

    site.hang_up()
    expect(page.locator(".watch")).to_contain_text("The connection was lost")
    expect(page.locator("#badge summary")).to_have_text("No answer")
    gate.open_to = 45
    site.listen()
    expect(stat(page, "Answers")).to_have_text("45")
    expect(page.locator("#badge summary")).to_contain_text("sandbox")

    monkeypatch.setattr(jobs, "MOST_AT_ONCE", 1)
    other = tab(site.url)
    other.get_by_label("Run the identity demo").click()
    expect(other.locator(".demos .card", has_text="Identity").get_by_role("alert")).to_contain_text(
        "at a time"
    )

    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_text("Stopping")).to_be_visible()
    page.wait_for_timeout(500)
    gate.open_to = 10**9
    expect(page.locator(".crumb")).to_contain_text("Stopped")
    assert len(server.seen) < 90
    page.get_by_role("button", name="Resume").click()
    expect(page.locator(".ruling").first).to_be_visible()
    expect(stat(page, "Answers")).to_have_text("90")
    assert len(server.seen) == 90
    opened = len(streams)
    page.wait_for_timeout(2500)
    assert len(streams) == opened


def test_a_services_refusal_is_shown_with_its_reason(serve, server, tab):
    server.script = lambda _: Reply({"error": {"message": "this key was revoked"}}, 401)
    site = serve(own_models=[f"typesafe:x,base_url={server.url}"])
    run = site.start(
        instrument="calibration", file=site.upload("t.csv", tickets(9)), model="typesafe:x"
    )
    expect(alert(tab(f"{site.url}/#/runs/{run}"))).to_contain_text("this key was revoked")


def test_errors_are_shown_where_the_user_is_looking(site, tab, monkeypatch):
    page = tab(site.url, viewport={"width": 375, "height": 500})
    expect(page.locator(".drop")).to_be_visible()
    monkeypatch.setattr(guard, "MOST_UPLOADED", 2**20)
    for content, said in (
        ("x" * 2**21, "over the 1 MiB"),
        ("", "nothing in it"),
        ("a,b\n1,2\n3,4", "no "),
    ):
        drop(page, "rows.csv", content)
        expect(alert(page)).to_contain_text(said)
        expect(alert(page)).to_be_in_viewport()
    page.goto(f"{site.url}/#/runs/nothing")
    expect(alert(page)).to_contain_text('There is no run "nothing"')
    site.hang_up()
    page.get_by_role("link", name="Runs", exact=True).click()
    expect(alert(page)).to_contain_text("The server does not answer")


def test_the_token_is_asked_for_or_taken_from_a_link(serve, tab):
    site = serve(token="a-token-of-some-length")
    page = tab(site.url)
    for given in ("wrong", site.token):
        page.get_by_label("Token").fill(given)
        page.keyboard.press("Enter")
        expect(alert(page) if given == "wrong" else page.locator(".drop")).to_be_visible()
    linked = tab(f"{site.url}/#/token/{site.token}")
    expect(linked.locator(".drop")).to_be_visible()
    assert site.token not in linked.url
    assert not linked.context.cookies()


@pytest.mark.parametrize("instrument", ["calibration", "stress", "identity", "judge", "refactor"])
@pytest.mark.usefixtures("minilm")
def test_each_demo_button_starts_its_instrument(site, tab, instrument):
    page = tab(site.url)
    page.get_by_label(f"Run the {instrument} demo").click()
    page.wait_for_url("**/runs/*", timeout=300_000)
    assert [run["instrument"] for run in site.runs()] == [instrument]
    if instrument in ("stress", "judge", "refactor"):
        # These take long, and their own tests run them to the end.
        page.get_by_role("button", name="Cancel").click()
        expect(page.get_by_role("button", name="Resume")).to_be_visible()
    else:
        expect(page.locator(".ruling").first).to_be_visible()


def test_stress_and_the_judge_start_from_their_forms_and_text_stays_text(site, tab):
    page, name = tab(f"{site.url}/#/start/stress"), "<img src=x onerror=alert(3)>"
    rows = [{"text": f"{HOSTILE} {at}", "label": f"{HOSTILE}{at % 2}"} for at in range(12)]
    said = [{"role": role, "content": HOSTILE} for role in ("user", "assistant")]
    for instrument, records in {
        "Stress": rows,
        "Calibration": rows,
        "Judge": [{"id": HOSTILE, "messages": said}],
    }.items():
        page.get_by_role("link", name="Start").click()
        page.get_by_role("button", name=instrument, exact=True).click()
        drop(page, f"{name}.jsonl", "\n".join(map(json.dumps, records)))
        page.get_by_label("Judge" if instrument == "Judge" else "Model", exact=True).select_option(
            "random"
        )
        if instrument == "Judge":
            page.get_by_label("Checks", exact=True).select_option("customer-support")
        if instrument == "Stress":
            page.get_by_label("Suites").click()
            page.get_by_label("robustness").check()
        expect(page.locator(".estimate")).to_contain_text("random would answer")
        run_button(page).click()
        page.locator(".report summary").first.click()
        if instrument == "Calibration":
            page.locator(".pick").first.click()
            expect(page.locator(".bin")).to_contain_text("<script>alert(2)</script>\\u202e")
        expect(page.locator("main")).to_contain_text("<img src=x")
        assert page.locator("main img, main script").count() == 0
    page.get_by_role("link", name="Runs", exact=True).click()
    expect(page.locator(".runs a")).to_have_text([f"{name}.jsonl"] * 3)
