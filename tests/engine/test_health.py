"""Servers that throttle, fail, hang or refuse, and keys that must stay secret."""

import email.utils
import socket
import time

import pytest

from tests.scripted import DROP, Reply, jev, lasting, tickets
from trueplumb.engine.retries import Attempts, Health, backoff
from trueplumb.engine.statuses import Judged, asked_wait
from trueplumb.engine.workers import Posted
from trueplumb.models.protocol import Endpoint
from trueplumb.models.remote.keys import hidden

pytestmark = pytest.mark.usefixtures("quick_retries")
KEY = "sk-secret/0123456789abcdef"


@pytest.mark.parametrize(
    "fault",
    [
        *(Reply({}, s) for s in (408, 409, 425, 429, 500, 502, 503, 529)),
        DROP,
        Reply(b"<html>busy"),
        Reply({"error": {"code": 502}}),
        Reply({}, 400, {"x-should-retry": "true"}),
    ],
)
def test_passing_faults_are_retried(server, ask, fault):
    server.script = lambda seen: (
        fault if sum(s.ticket == seen.ticket for s in server.seen) <= 2 else None
    )
    result = ask("typesafe:jev", rows=4)
    assert (
        result["answered"]["value"],
        result["spend"]["details"]["retries"],
        len(server.seen),
    ) == (1, 8, 12)


@pytest.mark.parametrize(
    "fault",
    [
        Reply({"detail": [{"loc": ["body"], "msg": "Too odd"}]}, 422),
        Reply({"message": "Too odd"}, 500, {"x-should-retry": "false"}),
    ],
)
def test_a_rejection_is_not_retried_but_is_asked_again_by_resume(server, ask, run, fault):
    server.script = lambda seen: fault if seen.ticket == 3 else None
    result = ask("typesafe:jev")
    assert "Too odd" in result["answered"]["details"]["first"]["error"]["cause"]
    assert "trueplumb resume" in result.err
    server.script = lambda _: None
    assert run("resume", "--json")["answered"]["value"] == 1
    assert [seen.ticket for seen in server.seen[12:]] == [3]


def test_a_slow_reply_times_out_and_is_tried_again(server, ask):
    server.script = lambda seen: time.sleep(5) if seen.number == 1 else None
    assert ask("typesafe:jev", "--timeout", 1, rows=3)["spend"]["details"]["retries"] == 1


def test_the_wait_that_a_server_asks_for_is_kept_up_to_a_quarter_of_an_hour(server, ask):
    server.script = lambda seen: (
        None if seen.number else Reply({}, 429, {"retry-after-ms": 300, "Retry-After": 50})
    )
    ask("typesafe:jev", rows=3)
    assert 0.3 <= server.seen[1].time - server.seen[0].time < 50
    server.script = lambda _: Reply({}, 429, {"Retry-After": 3600})
    assert "a wait of 3,600 s" in ask("typesafe:other").err


def test_waits_are_read_as_seconds_or_dates_and_otherwise_double():
    wait = lambda value: asked_wait(Posted(429, "", {"retry-after": value}, 0))
    assert (wait("2"), wait("soon"), wait("nan")) == (2, None, None)
    assert wait(email.utils.formatdate(time.time() + 30, usegmt=True)) == pytest.approx(30, abs=2)
    for tries, most in ((1, 0.5), (2, 1), (3, 2), (5, 5), (5_000, 5)):
        assert 0.75 * most <= backoff(tries) <= most


def test_a_server_that_takes_four_at_a_time_slows_the_run_down(server, ask):
    server.script, server.delay = lambda seen: Reply({}, 429) if seen.open > 4 else None, 0.02
    result = ask("typesafe:jev", "--concurrency", 32, rows=200)
    assert result["answered"]["value"] == 1
    assert 0 < result["spend"]["details"]["retries"] < 100


@pytest.mark.parametrize("status", [401, 402, 403])
def test_a_bad_key_costs_one_request_and_one_message(server, run, write, monkeypatch, status):
    monkeypatch.setenv("TYPESAFE_API_KEY", KEY)
    server.script = lambda _: Reply({"error": {"message": "No such key"}}, status)
    result = run(
        "calibration",
        write("t.csv", tickets(50)),
        "--model",
        "typesafe:jev",
        "--base-url",
        server.url,
    )
    assert (result.code, len(server.seen), result.out) == (1, 1, "")
    assert result.err.count("No such key") == result.err.count("TYPESAFE_API_KEY") == 1
    server.script = lambda _: None
    assert run("resume", "--json")["answered"]["value"] == 1


def test_a_missing_key_is_named_before_anything_is_written(run, write, tmp_path):
    result = run(
        "calibration", write("t.csv", tickets(3)), "--model", "anthropic:claude-haiku-4-5", "--yes"
    )
    assert "ANTHROPIC_API_KEY is not set" in result.err
    assert not (tmp_path / "results").exists()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_key_from_dotenv_is_sent_and_reaches_no_file(server, ask, write, tmp_path, encoding):
    write(".env", f'export TYPESAFE_API_KEY="{KEY}" # ours\r\n'.encode(encoding))

    def echo(seen):
        said = f"You sent {seen.headers['authorization']}"
        return (
            Reply({"error": said}, 400)
            if seen.ticket == 1
            else Reply(jev(seen.body) | {"echo": said}, headers={"x-request-id": said})
        )

    server.script = echo
    result = ask("typesafe:jev,key_env=TYPESAFE_API_KEY")
    assert server.seen[0].headers["authorization"] == f"Bearer {KEY}"
    kept = [path.read_bytes() for path in tmp_path.glob("results/**/*") if path.is_file()]
    assert not any(
        b"0123456789abcdef" in content
        for content in (*kept, result.out.encode(), result.err.encode())
    )


def test_a_redirect_is_not_followed(server, ask):
    server.script = lambda _: Reply({}, 307, {"Location": f"{server.url}/elsewhere"})
    assert "a redirect to" in ask("typesafe:jev").err
    assert len(server.seen) == 1


def test_a_server_that_is_not_there_is_named(run, write):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        result = run(
            "calibration", write("t.csv", tickets(50)), "--model", "openai:m", "--base-url", url
        )
    assert result.code == 1
    assert f"cannot be asked at {url}" in result.err


def test_when_every_request_fails_the_bundle_is_still_written(server, ask, run):
    server.script = lambda _: Reply({}, 500)
    result = ask("typesafe:jev", rows=500)
    assert (result.code, result.anyway("answered")["value"]) == (1, 0)
    assert len(server.seen) < 100
    assert "nothing is measured" in run("show").words
    assert (run("verify").code, run("show", "--gate").code) == (0, 4)


def test_a_server_that_dies_halfway_loses_nothing(server, ask, run):
    unbroken = ask("typesafe:jev", "--no-save", rows=100)
    server.script = lambda seen: DROP if seen.number >= 140 else None
    stopped = ask("typesafe:jev", rows=100)
    assert (stopped.code, stopped.anyway("accuracy")["n"]) == (1, 40)
    server.seen.clear()
    server.script = lambda _: None
    assert lasting(run("resume", "--json").findings) == lasting(unbroken.findings)
    assert len(server.seen) == 60


def test_one_forbidden_text_fails_alone(server, ask, run):
    first = []

    def firewall(seen):
        first.append(seen.ticket)
        return Reply(b"Blocked", 403) if seen.ticket == first[0] else None

    server.script = firewall
    assert ask("typesafe:jev").code == 1
    assert run("resume", "--json")["answered"]["details"]["counts"]["error"] == 1
    assert ask("typesafe:jev", "--no-cache", "--seed", 2)["accuracy"]["n"] == 11


def test_words_in_an_echoed_request_are_not_the_servers(server, ask):
    echo = Reply({"error": {"message": "Bad"}, "input": "insufficient_quota context window"}, 400)
    server.script = lambda seen: echo if seen.ticket == 3 else None
    assert ask("typesafe:jev")["answered"]["details"]["counts"]["error"] == 1


def test_many_requests_that_are_throttled_again_slow_the_pace():
    health, waiting = Health("m", None, 32, trusted=True), [Attempts() for _ in range(12)]
    for round_, limit in enumerate((16, 8)):
        for attempts in waiting:
            assert health._bears_with(attempts, (round_, round_), 0.0)
        assert health.limit == limit
        health.answered(None)


def test_a_row_that_is_always_throttled_does_not_slow_the_others(server, ask):
    server.script, server.delay = lambda s: Reply({}, 429) if s.ticket == 3 else None, 0.01
    result = ask("typesafe:jev", "--concurrency", 16, "--seed", 3, rows=600)
    assert (result["accuracy"]["n"], result["spend"]["details"]["retries"] < 200) == (599, True)
    assert max(seen.open for seen in server.seen[-100:]) > 4


def test_a_server_that_asks_for_no_wait_is_not_flooded(server, ask, monkeypatch):
    monkeypatch.setattr("trueplumb.engine.retries.backoff", lambda _: 0.1)
    server.script = lambda s: Reply({}, 429, {"Retry-After": 0}) if s.number < 3 else None
    ask("typesafe:jev", rows=3)
    assert server.seen[3].time - server.seen[0].time >= 0.3


def test_a_slow_paid_reply_is_waited_for_when_the_run_stops(server, ask, monkeypatch):
    monkeypatch.setattr("trueplumb.engine.dispatcher._LAST_REPLIES_SECONDS", 0.01)
    server.script = lambda s: Reply({}, 402) if s.number > 1 else time.sleep(0.7 * s.number)
    assert ask("typesafe:jev").anyway("accuracy")["n"] == 2


@pytest.mark.parametrize("slash", ["/", "\\/", "\\\\/", "\\u002f", "\\\\u002F", "%2F", "&#47;"])
def test_a_key_is_hidden_however_it_is_escaped(slash):
    assert hidden(f"a {KEY.replace('/', slash)} b", [KEY]) == "a [key] b"


@pytest.mark.parametrize("works", [False, True])
def test_one_unusable_reply_stops_only_a_model_that_has_answered_in_no_round(works):
    health = Health("m", Endpoint("http://127.0.0.1:1"), 8, trusted=False, works=works)
    posted = Posted(404, "", {}, 0.1)
    judged = Judged("unusable", None, "not found", billable=False)
    assert health.failed(Attempts(), (0, 0), posted, judged) is None
    assert (health.stop is None) == works
