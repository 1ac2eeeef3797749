import json
import random
from pathlib import Path

import pytest

from benchmarks.stress.canary import canary_verdict
from tests.scripted import Reply, jev
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.questions import Answer
from trueplumb.stress.canary.drift import checked
from trueplumb.stress.canary.reference import DRAWS, blank_reference

FROZEN = Path(__file__).parents[1] / "frozen"


@pytest.fixture
def canary(run, server):
    model = ("--model=typesafe:jev", "--base-url", server.url)
    return lambda *flags: run(
        "canary", *model, "--reference=ref.json", "--json", "--no-save", *flags
    )


def moved(by, rng=None):
    """Answer as usual, with each yes/no probability moved."""

    def script(seen):
        reply = jev(seen.body)
        for answer in (a for a in reply["answers"].values() if a["type"] == "noul"):
            answer["noul"] = (
                0.2 + 0.6 * answer["noul"] + by + (rng.uniform(-0.1, 0.1) if rng else 0)
            )
        return reply

    return script


def test_noise_holds_drift_fails_and_only_update_changes_the_reference(canary, server, tmp_path):
    rng, reference = random.Random(0), tmp_path / "ref.json"
    server.script = moved(0, rng)
    assert canary("--gate", "--concurrency=1").code == 4
    made = reference.read_bytes()
    assert len(server.seen) == 600
    assert canary("--gate", "--concurrency=1").code == 0
    assert len(server.seen) == 800
    server.script = moved(0.08, rng)
    drifted = canary("--concurrency=1")["canary"]
    assert (drifted["verdict"], len(drifted["details"]["witnesses"])) == ("FAILS", 5)
    assert reference.read_bytes() == made
    assert canary("--update", "--limit=4").code == 0
    assert reference.read_bytes() != made


def test_the_canary_never_reads_the_cache(run, server):
    for _ in range(3):
        run("canary", "--model=typesafe:jev", "--base-url", server.url, "--limit=4", "--json")
    assert len(server.seen) == 4 * (3 + 1 + 1)


def test_a_model_that_answers_nan_fails_and_makes_no_reference(canary, server, tmp_path):
    canary("--limit=20")
    made = (tmp_path / "ref.json").read_bytes()
    server.script = moved(float("nan"))
    assert canary().anyway("canary")["verdict"] == "FAILS"
    assert canary("--update", "--limit=20").code == 1
    assert (tmp_path / "ref.json").read_bytes() == made


@pytest.mark.usefixtures("quick_retries")
def test_an_outage_is_neither_a_drift_nor_a_pass(canary, server):
    canary("--limit=20")
    server.script = lambda _: Reply({"error": "down"}, 503)
    result = canary()
    assert (result.code, result.anyway("canary")["verdict"]) == (1, "INCONCLUSIVE")


def test_an_item_that_got_no_reply_is_left_out_of_the_reference(canary, server):
    server.script = lambda seen: Reply({"error": "no"}, 400) if seen.number == 5 else None
    canary("--limit=40")
    assert canary()["canary"]["n"] == 39 == len(server.seen) - 120


def test_answers_that_were_not_seen_never_help_a_pass():
    blank, settings = blank_reference("mock", "2026-01-01"), MeasureSettings(alpha=0.01)

    def verdict(unusable=0, unasked=0):
        today = [
            {
                name: Answer(failure="unreadable")
                if number < unusable
                else Answer(chosen=blank.questions[at].options[0])
                for name, at in item.questions.items()
            }
            for number, item in enumerate(blank.items)
        ]
        pairs = zip(blank.items, today, strict=True)
        items = [item.model_copy(update={"draws": [own] * DRAWS}) for item, own in pairs]
        today[:unasked] = [{}] * unasked
        return checked(blank.model_copy(update={"items": items}), today, settings)[0].verdict

    assert verdict() == verdict(unusable=1) == "HOLDS"
    assert verdict(unusable=10) == verdict(unasked=1) == "INCONCLUSIVE"


@pytest.mark.parametrize("content", ["mine", '{"format": 1}', '{"format": 99}', "[]"])
def test_another_file_is_never_taken_for_a_reference(canary, write, content):
    file = write("ref.json", content)
    result = canary("--update")
    assert (result.code, file.read_text()) == (1, content)
    assert "ref.json" in result.err


def test_a_frozen_reference_opens_whole(run):
    file = FROZEN / "format-1-reference.json"
    found = run("canary", "--model=random", "--reference", file, "--json", "--no-save")["canary"]
    assert found["n"] == len(json.loads(file.read_bytes())["items"]) == 3


def test_false_alarms_keep_to_their_rate():
    whole = blank_reference("mock", "2026-01-01")
    blank = whole.model_copy(update={"items": whole.items[::10]})
    assert sum(canary_verdict(blank, seed, noise=0.5) == "FAILS" for seed in range(200)) <= 5
    assert canary_verdict(blank, 0, noise=0.0, drift=0.02) == "FAILS"
