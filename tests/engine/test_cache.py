"""What the cache keeps, for whom, and what happens when it cannot be used."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.scripted import tickets
from trueplumb.engine.cache import Cache, key_of
from trueplumb.evidence.ledger import Ledger


def test_a_repeat_is_cached_and_anything_that_changes_the_request_is_not(server, ask, write):
    ask("openai:m", rows=24), ask("openai:m", rows=24)
    assert len(server.seen) == 24 + 20
    ask("openai:m", "--question", write("q.yaml", "instructions: Which team?"), rows=24)
    ask("openai:m,top=5", rows=24)
    ask("openai:m", "--no-cache", rows=24)
    assert len(server.seen) == 4 * 24 + 20


def test_rows_with_one_text_are_bought_once(server, ask, write):
    server.delay = 0.02
    assert (
        ask("openai:m", rows=write("t.csv", tickets(3) + tickets(3).partition("\n")[2] * 5))[
            "accuracy"
        ]["n"]
        == 18
    )
    assert len(server.seen) == 3


def test_a_parser_fix_reads_the_cached_replies_again(server, ask, write, ledger, monkeypatch):
    server.script = lambda _: {"scores": [0.5, 0.3, 0.2]}
    file = 'url: http://127.0.0.1:1/x\nbody_template: {text: "{state}"}\n'
    said = ask(f"http:{write('own.yaml', file)}", rows=6).err
    assert ("it holds scores" in said, "resume" in said) == (True, False)
    assert json.loads(ledger("answer")[0]["raw"]) == {"scores": [0.5, 0.3, 0.2]}
    monkeypatch.setattr("trueplumb.engine.agreement.FEWEST", 2)
    fixed = ask(f"http:{write('own.yaml', file + 'fields: {probs: scores}')}", rows=6)
    assert (fixed["answered"]["value"], len(server.seen)) == (1, 6 + 2)


def test_a_damaged_or_later_cache_is_left_alone_and_the_run_goes_on(ask, tmp_path):
    ask("openai:m")
    path = tmp_path / "results" / ".replies.sqlite"
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 99")
    assert "format 99" in ask("openai:m").err
    path.write_bytes(b"damaged " * 999)
    result = ask("openai:m")
    assert (result.err.count("goes without it"), result["answered"]["value"]) == (1, 1)


def test_the_frozen_cache_opens(tmp_path):
    shutil.copy(Path(__file__).parent / "frozen" / "format-1.sqlite", tmp_path / ".replies.sqlite")
    with closing(Cache(tmp_path, pytest.fail)) as cache:
        assert cache.get(key_of(b"where", b"what")) == ('{"choice": "a"}', "2026-12-25", "reply-1")


def test_the_cache_tells_addresses_and_headers_apart_but_not_keys(server, run, write, monkeypatch):
    server.script = lambda _: {"probabilities": [0.5, 0.3, 0.2]}
    file = f'url: {server.url}/${{PLACE}}\nbody_template: {{text: "{{state}}"}}\n'
    file += 'headers: {X-Api-Key: "${MY_KEY}", X-Version: "VERSION"}'
    for place, key, version, sent in (
        ("a", "k", "1", 21),
        ("a", "j", "1", 41),
        ("b", "j", "1", 62),
        ("b", "j", "2", 83),
    ):
        monkeypatch.setenv("PLACE", place)
        monkeypatch.setenv("MY_KEY", key)
        own = write("own.yaml", file.replace("VERSION", version))
        run("calibration", write("t.csv", tickets(21)), "--model", f"http:{own}")
        assert len(server.seen) == sent


def test_a_passing_fault_under_status_200_is_not_kept_for_good(server, ask):
    server.script = lambda seen: {"status": "loading"} if seen.number == 2 else None
    assert ask("typesafe:jev", rows=30)["answered"]["value"] < 1
    assert (ask("typesafe:jev", rows=30)["answered"]["value"], len(server.seen)) == (1, 30 + 20 + 1)


def test_replies_that_are_on_their_way_when_the_disk_fills_are_not_bought_again(
    server, ask, run, monkeypatch
):
    def write_until_full(self, path, content):
        if len(server.seen) > 10:
            raise OSError(28, "No space left on device")
        written(self, path, content)

    server.delay, written = 0.05, Ledger._write
    with monkeypatch.context() as patched:
        patched.setattr(Ledger, "_write", write_until_full)
        assert "No space" in ask("typesafe:jev", rows=40).err
    assert run("resume", "--json")["answered"]["value"] == 1
    # Only the reply that was being written when the disk filled can be missing from the cache.
    assert len(server.seen) <= 41
