"""Old replies count only while the model still gives them."""

import json
import os
import random
import sys
import time
from datetime import datetime
from pathlib import Path

import pytest

from tests.scripted import TEAMS, Reply, jev, lasting, tickets

PRICED = "--prices=prices.json"


def stating(seen, sure, *, right=True, name="jev"):
    choice = TEAMS[seen.ticket % 3 if right else 0]
    stated = {team: sure if team == choice else (1 - sure) / 2 for team in TEAMS}
    answer = {"type": "choice", "choice": choice, "probabilities": stated}
    return jev(seen.body) | {"model": name, "answers": {"label": answer}}


def sound(seen):
    return stating(seen, 0.99)


CHANGES = {
    "A to everything": lambda seen: stating(seen, 0.99, right=False),
    "less sure": lambda seen: stating(seen, 0.97),
    "another name": lambda seen: stating(seen, 0.99, name="jev-2"),
}


@pytest.fixture
def asked(ask, server, write):
    """Ask, and return the result with the tickets that were sent."""
    price = {"input_usd_per_million": 10, "output_usd_per_million": 0, "source": "ours"}
    write("prices.json", json.dumps({"jev": price | {"as_of": "2026-01-01"}}))

    def asked(script, *flags, rows=60):
        server.script, server.seen = script, []
        return ask("typesafe:jev", *flags, rows=rows), [seen.ticket for seen in server.seen]

    return asked


def test_a_repeat_asks_a_small_sample_that_is_new_each_time(asked, run):
    first, _ = asked(sound)
    (again, sample), (_, other) = asked(sound), asked(sound)
    assert (len(sample), len(other), set(sample) == set(other)) == (20, 20, False)
    assert lasting(again.findings) == lasting(first.findings)
    assert "A fresh sample of 20 agreed" in again["cost"]["details"]["notes"][0]
    assert run("verify").code == 0


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_a_changed_service_is_measured_as_it_is_now(asked, change):
    asked(sound)
    result, sent = asked(change)
    assert (set(sent), "no longer answers as the cache" in result.err) == (set(range(60)), True)
    assert lasting(result.findings) == lasting(asked(change, "--no-save")[0].findings)
    assert len(asked(change)[1]) == 20


def test_one_disagreement_forgets_all_of_that_models_replies(asked):
    asked(sound)
    asked(CHANGES["less sure"], rows=58)
    assert asked(CHANGES["less sure"], "--dry-run")[0]["estimate"]["n"] == 20 + 2


def test_a_noisy_service_keeps_its_cache_and_a_random_one_does_not(asked, monkeypatch):
    monkeypatch.setattr("trueplumb.engine.agreement._ALPHA", 0.0)
    noise = random.Random(0)
    noisy = lambda seen: stating(seen, round(noise.uniform(0.85, 0.95), 2))
    asked(noisy)
    result, sent = asked(noisy)
    assert (len(sent), len(set(sent)), result["cost"]["details"]["cached"]) == (40, 20, 40)
    result, _ = asked(lambda seen: stating(seen, noise.choice([0.02, 0.2, 0.4]), right=False))
    assert result["cost"]["details"]["cached"] == 0


def test_the_sample_is_priced_agreed_to_and_under_the_ceiling(asked):
    whole = asked(sound, PRICED, "--dry-run")[0]["estimate"]
    asked(sound, PRICED, "--yes")
    found = asked(sound, PRICED, "--dry-run")[0]["estimate"]
    assert (found["n"], found["value"]) == (20, pytest.approx(whole["value"] / 3))
    assert found["details"]["most_usd"] == pytest.approx(whole["details"]["most_usd"] * 4 / 3)
    refused, sent = asked(sound, PRICED)
    assert ("up to 60 more are sent" in refused.err, sent) == (True, [])
    stopped, sent = asked(sound, PRICED, "--max-cost-usd=0.015", "--gate")
    assert (stopped.code, stopped.anyway("answered")["details"]["counts"]["missing"]) == (
        1,
        60 - len(sent),
    )
    assert 0 < len(sent) < 20


@pytest.mark.usefixtures("quick_retries")
def test_the_cache_does_not_stand_in_for_a_service_that_fails(asked):
    asked(sound)
    result, _ = asked(lambda _: Reply({}, 404), "--gate")
    assert (result.code, result.anyway("answered")["value"]) == (1, 0)
    result, sent = asked(lambda seen: Reply({}, 400) if seen.number == 5 else sound(seen))
    assert (len(sent), result["cost"]["details"]["cached"]) == (60, 0)


@pytest.fixture
def resumed(asked, run, server, monkeypatch):
    """Stop a run after 30 answers, and resume it so many seconds later."""

    def resumed(script, seconds):
        stop = lambda seen: sound(seen) if seen.number < 30 else Reply({}, 402)
        asked(stop, "--concurrency=1")
        server.script, server.seen, now = script, [], time.time
        monkeypatch.setattr("trueplumb.engine.rechecks.time.time", lambda: now() + seconds)
        return run("resume", "--json")

    return resumed


@pytest.mark.parametrize(("seconds", "sample"), [(0, 0), (3_600, 20)])
def test_resume_checks_its_earlier_answers_after_a_long_break(resumed, server, seconds, sample):
    result = resumed(sound, seconds)
    assert (result["accuracy"]["n"], len(server.seen)) == (60, 30 + sample)
    assert result["spend"]["n"] == 31 + 30 + sample


@pytest.mark.parametrize(
    ("change", "seconds"),
    [*((change, 3_600) for change in CHANGES), ("A to everything", 0), ("another name", 0)],
)
def test_resume_does_not_pool_a_changed_service(resumed, run, server, change, seconds):
    result = resumed(CHANGES[change], seconds)
    assert (result.code, "has changed during this run" in result.err) == (1, True)
    assert result.anyway("answered")["value"] == 0.5
    assert run("show", "--gate").code != 0
    assert "has changed" in run("resume").err
    server.script = sound
    whole = run("resume", "--json")
    assert whole["accuracy"]["value"] == 1
    assert whole["model"]["details"]["answered_by"] == {"jev": 60}


def test_a_check_that_was_cut_short_is_still_due(resumed, run, server, monkeypatch):
    class Later(datetime):
        @classmethod
        def now(cls, zone):
            return datetime.fromtimestamp(time.time(), zone)

    monkeypatch.setattr("trueplumb.engine.rechecks.datetime", Later)
    assert resumed(lambda _: Reply({}, 402), 3_600).code == 1
    server.script = CHANGES["less sure"]
    assert "has changed during this run" in run("resume").err


def test_a_name_that_takes_over_is_not_pooled_but_a_steady_mixture_is(asked):
    moved = lambda seen: stating(seen, 0.99, name="jev" if seen.number < 40 else "jev-2")
    result, _ = asked(moved, "--concurrency=1", "--no-cache")
    assert (result.code, "now answered by jev-2" in result.err) == (1, True)
    assert result.anyway("model")["details"]["answered_by"] == {"jev": 40}
    result, sent = asked(lambda seen: stating(seen, 0.99, name=f"jev-{seen.number % 2}"))
    assert (result["accuracy"]["n"], len(sent)) == (60, 60)


OWN = """
import json, os
import own_helper
WEIGHTS = "net.onnx"
start = json.loads(open("start.json").read() or "0")

def route(text):
    with open("calls.log", "a") as log:
        log.write(text)
    if os.environ.get("FAIL") and text.endswith("7"):
        raise OSError("down")
    import own_late
    open(".env").close(), open("calls.log").close(), open("each.txt").close()
    return [0.5, 0.3, 0.2]
"""
PARTS = ("own.py", "own_helper.py", "own_late.py", "net.onnx", "start.json", "each.txt")


@pytest.fixture
def own(write, monkeypatch):
    for name in (*PARTS, ".env"):
        write(name, OWN if name == "own.py" else "")
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    for name in ("own", "own_helper", "own_late"):
        sys.modules.pop(name, None)


@pytest.mark.usefixtures("own")
@pytest.mark.parametrize("model", ["python:own:route", "python:own.py:route"])
def test_resume_refuses_a_python_model_whose_code_or_files_were_edited(
    run, write, monkeypatch, model
):
    monkeypatch.setenv("FAIL", "1")
    run("calibration", write("t.csv", tickets(9)), "--model", model)
    monkeypatch.delenv("FAIL")
    for name in PARTS:
        before = Path(name).read_text()
        write(name, before + "\n")
        result = run("resume")
        assert (result.code, f"since this run began: see {name}." in result.err) == (1, True)
        write(name, before)
    write(".env", "A_NEW_KEY=1")
    assert run("resume", "--json")["answered"]["value"] == 1


@pytest.mark.usefixtures("own")
def test_resume_at_once_notices_a_change_that_no_file_shows(run, write, monkeypatch):
    write("own.py", OWN.replace("[0.5, 0.3, 0.2]", "[0.5, 0.3, 0.2][:: int(os.environ['WAY'])]"))
    monkeypatch.setenv("FAIL", "1")
    monkeypatch.setenv("WAY", "1")
    run("calibration", write("t.csv", tickets(60)), "--model=python:own:route")
    monkeypatch.delenv("FAIL")
    monkeypatch.setenv("WAY", "-1")
    result = run("resume", "--gate")
    assert (result.code, "has changed during this run" in result.err) == (1, True)


VERSIONED = """
import os
from trueplumb.models import Answer, ModelCard

class Model:
    card = ModelCard(title="own", version="1")

    def answer(self, requests):
        return [{"label": Answer(chosen=os.environ["SAYS"])} for _ in requests]

model = Model()
"""


@pytest.mark.usefixtures("own")
def test_a_version_that_was_not_raised_keeps_no_stale_answers(run, write, monkeypatch):
    def cached(code, says):
        monkeypatch.setitem(os.environ, "SAYS", says)
        model = f"--model=python:{write('own.py', code)}:model"
        result = run("calibration", write("t.csv", tickets(30)), model, "--json")
        return result["cost"]["details"]["cached"]

    assert [cached(VERSIONED, "billing") for _ in range(3)][::2] == [0, 10]
    assert cached(VERSIONED, "returns") == 0
    assert cached(VERSIONED + "# edited", "returns") == 0
