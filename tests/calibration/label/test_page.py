"""Labelling on the page: its actions, and a browser."""

import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from tests.calibration.label.conftest import CLASSES, Tickets, rows_of
from tests.web.parts import HOSTILE, alert, drop, until
from trueplumb.calibration.label.page import PAGE

INTENTS = [
    f"{verb}_{noun}_{at}" for at in range(7) for verb in ("lost", "new") for noun in "abcdef"
][:77]


class Seat:
    def __init__(self, site, tickets, name):
        self.http, self.tickets, self.name = site.http, tickets, name
        self.act("turn")

    def post(self, action, headers=None, **fields):
        path = f"/api/page/runs/{self.tickets.run.name}/{action}"
        return self.http.post(path, json={"seat": self.name} | fields, headers=headers)

    def act(self, action, **fields):
        reply = self.post(action, **fields)
        assert reply.status_code == 200, reply.text
        self.now = reply.json()
        return self.now

    @property
    def row(self):
        return self.now["item"]["row"]

    def label(self, label=None):
        return self.act("label", row=self.row, label=label or self.tickets.truth[f"{self.row:05}"])


def test_no_reply_tells_of_a_row_until_it_has_a_label(site, begun):
    seat = Seat(site, begun, "a")
    id_, first = f"{seat.row:05}", seat.now["item"]
    assert first["choices"] == [*CLASSES, "(other)"]
    assert (first["fields"], first["text"]) == ([["id", id_]], begun.rows[seat.row]["text"])
    stated = begun.rows[seat.row][f"p_{begun.answer[id_]}"]
    skipped = seat.act("skip", row=seat.row)
    assert skipped["last"] == {"row": first["row"], "label": None, "is_seen": False}
    assert str(stated) not in json.dumps([first, skipped])
    assert seat.act("undo", row=first["row"])["item"] == first
    assert seat.post("reveal", row=first["row"]).status_code == 422
    assert str(stated) not in json.dumps(seat.label("(other)")["last"])
    told = seat.act("reveal", row=first["row"])["last"]
    assert (told["answer"], told["probability"], told["right"]) == (
        begun.answer[id_],
        stated,
        False,
    )


def test_undo_goes_back_row_by_row_and_a_repeated_request_counts_once(site, begun):
    seat, rows = Seat(site, begun, "a"), []
    for _ in range(3):
        rows.append(seat.row)
        seat.label("billing")
    assert seat.act("label", row=rows[-1], label="billing")["labelled"] == 3
    for row in (rows[2], rows[2], rows[1]):
        assert seat.act("undo", row=row)["item"]["row"] == row
    assert seat.label("returns")["item"]["row"] == rows[2]
    assert begun.exported() == {f"{rows[0]:05}": "billing", f"{rows[1]:05}": "returns"}


def test_a_label_that_follows_the_models_answer_counts_at_its_worst(site, run, begun):
    seat = Seat(site, begun, "a")
    row, id_ = seat.row, f"{seat.row:05}"
    seat.label("(other)")
    seat.act("reveal", row=row)
    assert seat.act("undo", row=row)["item"]["fixed"] == "(other)"
    assert (seat.label(begun.answer[id_])["skipped"], begun.exported()) == (1, {id_: ""})
    another = Seat(site, begun, "b")
    assert another.act("take", which="skipped")["item"]["row"] == row
    assert another.label(begun.answer[id_])["labelled"] == 0
    run("label", begun.path, "--skipped")
    begun.fill()
    run("label", begun.path)
    assert begun.exported() == {id_: begun.truth[id_]}


def test_two_tabs_and_the_command_label_together(site, run, begun):
    seats = [Seat(site, begun, name) for name in "ab"]
    begun.fill()
    with ThreadPoolExecutor() as pool:
        work = [pool.submit(lambda seat=seat: [seat.label() for _ in range(5)]) for seat in seats]
        assert run("label", begun.path).code == 0
        assert all(len(own.result()) == 5 for own in work)
    labelled = [entry["rows"][0] for entry in begun.ledger("label")]
    assert len(labelled) == len(set(labelled)) == 22
    assert run("verify").code == 0


def test_a_row_that_a_tab_has_left_goes_to_another(site, begun, monkeypatch):
    monkeypatch.setattr("trueplumb.calibration.label.page._PATIENCE", 3)
    gone, seat, seen = Seat(site, begun, "a"), Seat(site, begun, "b"), []
    for _ in range(4):
        seen.append(seat.row)
        seat.label()
    assert seen[-1] == gone.row
    seat.act("reveal", row=gone.row)
    # The first tab comes back, and disagrees.
    other = next(name for name in CLASSES if name != begun.truth[f"{gone.row:05}"])
    assert gone.label(other)["skipped"] == 1
    assert seat.act("take", which="skipped")["item"]["row"] == seen[-1]
    assert seat.label()["skipped"] == 0
    assert seat.act("take", which="held")["elsewhere"] == 0


def test_a_sheet_of_the_disputed_rows_settles_them(site, run, begun):
    seat = Seat(site, begun, "a")
    seat.act("take", which="held")
    seat.label("(other)")
    begun.fill()
    assert "1 that another labeller" in run("label", begun.path, "--skipped").err
    begun.fill()
    run("label", begun.path)
    assert all(label == begun.truth[id_] for id_, label in begun.exported().items())


def test_every_write_is_guarded(serve, begun):
    seat = Seat(serve(), begun, "a")
    given, before = (
        {"row": seat.row, "label": "billing"},
        (begun.run / "answers.jsonl").read_bytes(),
    )
    for wrong in ({"label": "biling"}, {"row": 10**6}, {"row": -1}, {"seat": "b"}, {"seat": "a b"}):
        assert seat.post("label", **given | wrong).status_code == 422
    assert seat.post("erase").status_code == 404
    for http, headers, status in (
        (seat.http, {"Origin": "http://127.0.0.1:1"}, 403),
        (seat.http, {"Sec-Fetch-Site": "cross-site"}, 403),
        (serve(replay_only=True).http, None, 403),
        (serve(token="t" * 16).http, None, 401),
    ):
        seat.http = http
        for action in PAGE.actions:
            assert seat.post(action, headers, which="held", **given).status_code == status
    assert (begun.run / "answers.jsonl").read_bytes() == before


@pytest.mark.parametrize("file", ["run:..", "run:RUN/../../tickets.csv", "results/RUN"])
def test_an_order_names_no_path(site, begun, file):
    order = {"instrument": "label", "file": file.replace("RUN", begun.run.name)}
    assert site.http.post("/api/runs", json=order).status_code in (404, 422)
    order = {"instrument": "calibration", "file": f"run:{begun.run.name}/labels.csv"}
    assert site.http.post("/api/runs", json=order).status_code == 422


@pytest.fixture
def process(tmp_path):
    """Start real servers, so that one can be killed."""
    started = []

    def process(port=0):
        command = [sys.executable, "-m", "trueplumb", "serve", "--port", str(port)]
        environment = os.environ | {"TMPDIR": str(tmp_path)}
        started.append(
            subprocess.Popen(
                command, cwd=tmp_path, env=environment, stderr=subprocess.PIPE, text=True
            )
        )
        return started[-1], started[-1].stderr.readline().split()[-1]

    yield process
    for own in started:
        own.terminate()
        own.communicate()


def test_a_new_user_labels_77_classes_until_it_settles_across_a_kill(process, tab, run, tmp_path):
    tickets = Tickets(tmp_path, 300, INTENTS, chance=lambda _: 0)
    for row in tickets.rows:
        row["text"] += f" {HOSTILE} " + "and so on " * 300
    tickets.save()
    server, url = process()
    page = tab(f"{url}#/start/label")
    drop(page, "tickets.csv", tickets.path.read_text("utf-8"))
    expect(page.locator(".seen")).to_contain_text("one of 78 labels")
    page.get_by_role("button", name="Start labelling").click()
    shown, given = page.locator(".shown"), {}
    expect(page.get_by_label("Find a label")).to_be_focused()

    def press(key):
        before = shown.get_attribute("data-row")
        page.keyboard.press(key)
        expect(shown).not_to_have_attribute("data-row", before)

    first = shown.locator("dd").inner_text()
    press("ArrowRight")
    press("ArrowLeft")
    expect(shown.locator("dd")).to_have_text(first)
    while shown.get_attribute("data-row"):
        id_ = shown.locator("dd").inner_text()
        given[id_] = tickets.truth[id_]
        page.keyboard.insert_text(given[id_].replace("_", " ").upper())
        if len(given) == 4:
            server.send_signal(signal.SIGKILL)
            server.wait()
            page.keyboard.press("Enter")
            expect(alert(page)).to_contain_text("Every earlier label is kept")
            process(url.split(":")[-1].strip("/"))
        press("Enter")
    expect(page.locator("aside .ruling")).to_contain_text("FAILS")
    expect(page.locator("aside .plot .band").last).to_be_visible()
    assert tickets.exported() == given
    assert run("verify").code == 0
    page.reload()
    expect(page.locator(".last")).to_contain_text("Last saved")
    expect(page.locator(".last")).not_to_contain_text("The model")
    page.keyboard.press("?")
    expect(page.locator(".last")).to_contain_text("The model said")
    page.get_by_role("button", name="Undo").click()
    expect(shown.locator("dd")).to_have_text(id_)
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_judges_run_is_labelled_by_keys_and_then_validated(site, tab, judged):
    page = tab(f"{site.url}/#/runs/{judged.name}")
    page.get_by_role("button", name="Label the conversations").click()
    for at, row in enumerate(rows_of(judged / "to-label.csv")):
        expect(page.locator(".shown dd").first).to_have_text(row["id"])
        page.keyboard.press("2" if at < 3 else "1")
    page.get_by_role("button", name="Validate the judge").click()
    latest = until(
        lambda: (runs := site.runs())[2:] and runs[2]["status"] == "finished" and runs[2]
    )
    assert next(f for f in site.findings(latest["run"]) if f["id"] == "sensitivity")["n"] == 3
    refused = site.http.post(
        "/api/runs", json={"instrument": "judge", "file": f"run:{judged.name}"}
    )
    assert refused.status_code == 422
