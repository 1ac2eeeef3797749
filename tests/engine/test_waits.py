"""Rate limits that last for minutes, on a clock that runs fast, and what else a status can mean."""

import json
import time
from types import SimpleNamespace

import pytest

from tests.scripted import Reply, chat
from trueplumb.engine.statuses import asked_wait, judge
from trueplumb.engine.workers import Posted
from trueplumb.models.protocol import Material
from trueplumb.models.providers import open_service
from trueplumb.models.specs import read_lineup

FASTER = 500


@pytest.fixture
def fast(monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: time.monotonic() * FASTER)
    for module in ("retries", "dispatcher"):
        monkeypatch.setattr(f"trueplumb.engine.{module}.time", clock)
    monkeypatch.setattr("trueplumb.engine.dispatcher._POLL_SECONDS", 0.002)


def seconds(server, seen):
    return (seen.time - server.seen[0].time) * FASTER


@pytest.mark.usefixtures("fast")
def test_a_limit_by_the_minute_is_waited_out_before_any_answer(server, ask):
    server.script = lambda seen: Reply({}, 429) if seconds(server, seen) < 60 else None
    assert ask("typesafe:jev")["answered"]["value"] == 1


@pytest.mark.usefixtures("fast")
@pytest.mark.parametrize("at", [0, 5])
def test_a_wait_of_minutes_is_kept_and_told_once(server, ask, at):
    server.script = lambda s: Reply({}, 429, {"Retry-After": 300}) if s.number == at else None
    result = ask("typesafe:jev", "--concurrency", 1)
    assert (result["answered"]["value"], result.err.count("Waiting 300 s")) == (1, 1)
    assert seconds(server, server.seen[at + 1]) >= 300


@pytest.mark.usefixtures("fast")
@pytest.mark.parametrize(
    ("headers", "said"), [({}, "over its rate limit"), ({"Retry-After": 500}, "without an answer")]
)
def test_a_limit_that_never_lifts_stops_the_model_at_its_first_row(server, ask, run, headers, said):
    server.script = lambda _: Reply({}, 429, headers)
    assert said in ask("typesafe:jev").err
    assert len({seen.ticket for seen in server.seen}) == 1
    server.script = lambda _: None
    assert run("resume", "--json")["answered"]["value"] == 1


def test_a_chain_goes_on_to_its_next_model_rather_than_wait_for_minutes(server, ask, write):
    wait = Reply({}, 429, {"Retry-After": 300})
    server.script = lambda seen: wait if seen.body["model"] == "a" else None
    chain = write("chain.yaml", "models: [typesafe:a, typesafe:b]")
    assert ask(f"fallback:{chain}")["answered"]["value"] == 1


def test_a_reply_is_waited_for_as_long_as_the_vendors_sdks_wait():
    import anthropic
    import openai

    names = ["openai:m", "openai-decisions:m", "anthropic:m"]
    ours = [open_service(s, Material()).endpoint.timeout for s in read_lineup(names).specs.values()]
    assert ours == [sdk.DEFAULT_TIMEOUT.read for sdk in (openai, openai, anthropic)]


@pytest.mark.usefixtures("quick_retries")
@pytest.mark.parametrize(
    "fault",
    [{"finish_reason": "error"}, {"error": {"code": 502}}, {"finish_reason": "abort"}],
)
def test_a_failure_under_status_200_is_retried_and_never_cached(server, ask, fault):
    def script(seen):
        reply = chat(seen.body)
        reply["choices"][0] |= fault if seen.ticket == 3 else {}
        return reply

    server.script = script
    assert ask("openai:m", rows=40)["answered"]["details"]["counts"]["error"] == 1
    assert len(server.seen) == 39 + 4
    server.script = lambda _: None
    assert ask("openai:m", rows=40)["answered"]["value"] == 1
    assert len(server.seen) == 39 + 4 + 20 + 1


@pytest.mark.parametrize(
    ("status", "content", "meaning"),
    [
        (200, {"choices": [{"finish_reason": "stop"}, {"finish_reason": "error"}]}, "retry"),
        (200, {"error": {"code": "429"}}, "throttled"),
        (429, {"error": {"message": "Request too large for m on tokens per min"}}, "rejected"),
        (400, [{"error": {"message": "Please pass a valid API key"}}], "no_access"),
        (400, {"error": "Incorrect API key provided"}, "no_access"),
        (
            400,
            {"error": {"message": "You have reached your specified API usage limits"}},
            "no_access",
        ),
        (400, {"error": "This model's maximum prompt length is 131072"}, "over_limit"),
    ],
)
def test_each_vendors_words_are_understood(status, content, meaning):
    assert judge(Posted(status, json.dumps(content), {}, 0)).meaning == meaning


def test_geminis_wait_is_read_from_its_body():
    body = json.dumps([{"error": {"details": [{"retryDelay": "37s"}]}}])
    assert asked_wait(Posted(429, body, {}, 0)) == 37
