"""A service that is sent each request several times, and one that revises its requests."""

from collections import Counter

import pytest

from tests.scripted import Reply, jev, lasting
from trueplumb.errors import ModelUnavailableError
from trueplumb.models.remote.jev import Jev

pytestmark = pytest.mark.usefixtures("quick_retries")
# The scripted server bills 100 tokens in and 5 out.
EACH = (100 * 10 + 5 * 30) / 1e6


@pytest.fixture
def priced(write):
    entry = "{input_usd_per_million: 10, output_usd_per_million: 30, source: a, as_of: 2026-12-01}"
    return "--prices", write("prices.yaml", f"m: {entry}")


@pytest.fixture
def five(monkeypatch):
    def combined(_, __, parts):
        assert len(parts) == Jev.samples
        return next((part for part in parts if part["label"].failure), parts[0])

    monkeypatch.setattr(Jev, "samples", 5)
    monkeypatch.setattr(Jev, "combined", combined)


@pytest.mark.usefixtures("five")
def test_every_sample_is_estimated_sent_and_billed(server, ask, run, priced):
    estimate = ask("typesafe:m", *priced, "--dry-run")["estimate"]
    result = ask("typesafe:m", *priced, "--yes")
    assert set(Counter(seen.ticket for seen in server.seen).values()) == {5}
    assert (estimate["n"], result["spend"]["n"], result["accuracy"]["n"]) == (60, 60, 12)
    assert result["spend"]["value"] == pytest.approx(60 * EACH)
    assert result["cost"]["value"] == pytest.approx(100_000 * 5 * EACH)
    assert estimate["details"]["most_usd"] > 60 * EACH
    assert run("verify").code == 0


@pytest.mark.usefixtures("five")
@pytest.mark.parametrize("flags", [(), ("--no-cache",)])
def test_the_ceiling_holds_and_a_resume_buys_only_the_missing(server, ask, run, priced, flags):
    assert ask("typesafe:m", *priced, *flags, "--max-cost-usd", 26.5 * EACH).code == 1
    assert 20 < len(server.seen) < 25
    finished = run("resume", "--max-cost-usd", 1, "--json")
    assert len(server.seen) == 60
    unbroken = ask("typesafe:m", *priced, "--yes", "--no-save")
    assert lasting(finished.findings) == lasting(unbroken.findings)
    assert finished["cost"]["value"] == pytest.approx(unbroken["cost"]["value"])


@pytest.mark.usefixtures("five")
def test_a_sample_that_failed_is_asked_again_alone(server, ask, run):
    server.script = lambda seen: Reply({}, 422) if seen.number == 7 else None
    assert ask("typesafe:m")["answered"]["details"]["counts"]["error"] == 1
    assert (run("resume", "--json")["answered"]["value"], len(server.seen)) == (1, 61)


@pytest.mark.usefixtures("five")
def test_the_cache_serves_only_the_same_number_of_samples(server, ask, monkeypatch):
    first, second = ask("typesafe:m", rows=30), ask("typesafe:m", rows=30)
    assert (len(server.seen), second["accuracy"]) == (5 * (30 + 20), first["accuracy"])
    monkeypatch.setattr(Jev, "samples", 2)
    ask("typesafe:m", rows=30)
    assert len(server.seen) == 5 * (30 + 20) + 2 * 30


@pytest.fixture
def learning(monkeypatch):
    def revise(self, _, revision, heard):
        if "hopeless" in str(heard):
            raise ModelUnavailableError("it cannot be asked so")
        if revision or "longer" not in str(heard):
            return None
        self.revision, self.card.notes = 1, ["It needed room."]
        return "it needs room"

    monkeypatch.setattr(Jev, "revise", revise)
    monkeypatch.setattr(Jev, "revised_body", lambda self, r: self.body(r) | {"room": True})
    monkeypatch.setattr(Jev, "output_tokens", lambda self, _: 5_000 if self.revision else 5)


@pytest.mark.usefixtures("learning")
@pytest.mark.parametrize("billed", [True, False])
def test_a_revised_request_is_sent_again_billed_and_told(server, ask, priced, ledger, billed):
    def script(seen):
        first = jev(seen.body) | {"longer": 1} if billed else Reply({"error": "longer"}, 400)
        return None if "room" in seen.body else first

    server.script = script
    result = ask("typesafe:m", *priced, "--yes")
    assert (result["answered"]["value"], len(server.seen)) == (1, 13)
    assert result["spend"]["value"] == pytest.approx((12 + billed) * EACH)
    assert result.err.count("it needs room. 12 rows like this one can then cost up to $1.8") == 1
    assert result["model"]["details"]["card_notes"] == ["It needed room."]
    first, *later = (entry["usd"] for entry in ledger("reservation"))
    assert first < 5_000 * 30 / 1e6 < min(later)


@pytest.mark.usefixtures("learning")
def test_a_refusal_that_no_revision_gets_past_stops_the_model(server, ask):
    server.script = lambda _: Reply({"error": "hopeless"}, 400)
    assert ("cannot be asked so" in ask("typesafe:m").err, len(server.seen)) == (True, 1)
