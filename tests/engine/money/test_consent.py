"""Estimates, and the consent that paid work needs."""

import pytest

from tests.scripted import tickets
from trueplumb.engine.cache import Cache

# The scripted server bills 100 tokens in and 1 out.
EACH = (100 * 10 + 1 * 30) / 1e6


def test_a_dry_run_sends_and_writes_nothing_and_needs_no_key(server, ask, run, tmp_path, prices):
    found = ask("openai:m", "--dry-run", "--prices", prices(), "--gate")["estimate"]
    assert (found["n"], found["details"]["endpoint"]) == (12, f"{server.url}/chat/completions")
    assert 0 < found["value"] < 12 * EACH < found["details"]["most_usd"]
    shown = run("calibration", "tickets.csv", "--model", "openai:gpt-6-luna", "--dry-run").words
    assert "12 requests at https://api.openai.com/v1/chat/completions, for about $" in shown
    assert '"content": "Text:\\nticket' in shown
    assert not server.seen
    assert {path.name for path in tmp_path.iterdir()} == {"prices.json", "tickets.csv"}


def test_a_dry_run_counts_the_cache_and_leaves_it_alone(ask, tmp_path):
    ask("openai:m", rows=25)
    before = {path: path.stat().st_mtime_ns for path in tmp_path.glob("results/**/*")}
    found = ask("openai:m", "--dry-run", rows=32)["estimate"]
    assert (found["n"], found["details"]["cached"], found["value"]) == (7 + 20, 5, None)
    assert {path: path.stat().st_mtime_ns for path in tmp_path.glob("results/**/*")} == before


@pytest.mark.parametrize(("answer", "sent"), [(None, 0), (False, 0), (True, 12)])
def test_paid_work_needs_a_ceiling_a_yes_or_a_confirmation(
    server, ask, tmp_path, monkeypatch, answer, sent
):
    if answer is not None:
        monkeypatch.setattr("trueplumb.cli.watcher.TerminalWatcher.confirm", lambda *_: answer)
    result = ask("openai:gpt-6-luna")
    assert (len(server.seen), result.code, (tmp_path / "results").exists()) == (
        sent,
        int(not sent),
        bool(sent),
    )
    assert answer is not None or "--max-cost-usd" in result.err


def test_a_cache_that_fails_late_does_not_turn_into_paid_work(server, ask, monkeypatch):
    ask("openai:gpt-6-luna", "--yes")
    unwritable = lambda results, say, read_only=False: Cache(
        results if read_only else None, say, read_only=read_only
    )
    monkeypatch.setattr("trueplumb.engine.scheduler.Cache", unwritable)
    monkeypatch.setattr("trueplumb.engine.money.estimate.sample_size", lambda _: 0)
    assert ("needs --yes" in ask("openai:gpt-6-luna").err, len(server.seen)) == (True, 12)


def test_a_dry_run_says_that_the_ceiling_is_too_low(run, write):
    flags = ("--model", "openai:gpt-6.2-sol", "--dry-run", "--max-cost-usd", 0.0001)
    assert "may stop it early" in run("calibration", write("t.csv", tickets(9)), *flags).words
