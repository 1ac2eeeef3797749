"""Dry runs, consent, prices, the ceiling and the cache."""

import json
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.scripted import Reply, chat, jev, lasting, tickets, unsealed
from trueplumb.engine.cache import Cache, key_of
from trueplumb.evidence.ledger import Ledger

TODAY = datetime.now(UTC).date().isoformat()
# The scripted server bills 100 tokens in and 1 out.
EACH = (100 * 10 + 1 * 30) / 1e6


@pytest.fixture
def prices(write):
    def prices(*models, **changes):
        entry = {
            "input_usd_per_million": 10,
            "output_usd_per_million": 30,
            "source": "our contract",
            "as_of": TODAY,
        }
        return write(
            "prices.json",
            json.dumps({"_note": "ours", **dict.fromkeys(models or ["m"], entry | changes)}),
        )

    return prices


def test_a_dry_run_sends_and_writes_nothing_and_needs_no_key(server, ask, run, tmp_path, prices):
    found = ask("openai:m", "--dry-run", "--prices", prices(), "--gate")["estimate"]
    assert (found["n"], found["details"]["endpoint"]) == (12, f"{server.url}/chat/completions")
    assert 0 < found["value"] < 12 * EACH < found["details"]["most_usd"]
    shown = run("calibration", "tickets.csv", "--model", "openai:gpt-4o-mini", "--dry-run").words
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
    result = ask("openai:gpt-4o-mini")
    assert (len(server.seen), result.code, (tmp_path / "results").exists()) == (
        sent,
        int(not sent),
        bool(sent),
    )
    assert answer is not None or "--max-cost-usd" in result.err


def test_published_prices_are_genai_prices_own(ask):
    from genai_prices import Usage, calc_price

    each = float(
        calc_price(
            Usage(input_tokens=100, output_tokens=1), "gpt-4o-mini", provider_id="openai"
        ).total_price
    )
    result = ask("openai:gpt-4o-mini", "--yes")
    assert (result["spend"]["value"], result["cost"]["value"]) == pytest.approx(
        (12 * each, 100_000 * each)
    )
    assert result["cost"]["details"]["prices"][0]["as_of"] == TODAY
    assert result["latency"]["scope"]["where"] == "hosted"


def test_the_users_table_wins_prices_who_answered_and_is_flagged_when_old(server, ask, prices):
    server.script = lambda seen: chat(seen.body) | {"model": "gpt-4o"}
    result = ask("openai:gpt-4o-mini", "--yes", "--prices", prices("gpt-4o", as_of="2020-01-01"))
    assert result["spend"]["value"] == pytest.approx(12 * EACH)
    assert "over 90 days old" in result["cost"]["details"]["notes"][0]


def test_a_cost_that_the_reply_states_is_the_cost(server, ask):
    server.script = lambda seen: jev(seen.body) | {"usage": {"cost": 0.25}}
    assert ask("openrouter:own", "--yes")["spend"]["value"] == 3


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"input_usd_per_million": None}, "no known price"),
        ({"input_usd_per_million": 0, "output_usd_per_million": 0}, '"free": true'),
        ({"input_usd_per_million": -1}, "greater than or equal to 0"),
        ({"as_of": None}, "as_of"),
        ({"as_of": "YYYY-MM-DD"}, "not filled in"),
    ],
)
def test_unknown_is_not_zero(server, ask, prices, changes, said):
    result = ask("openai:gpt-4o", "--max-cost-usd", 5, "--prices", prices("gpt-4o", **changes))
    assert said in result.err
    assert (result.code, server.seen) == (1, [])


def test_the_template_is_refused_and_a_free_model_fits_any_ceiling(ask, run, write, prices):
    assert (
        "not filled in"
        in ask("openai:m", "--prices", write("p.json", run("models", "prices").out)).err
    )
    assert "no known price" in ask("openai:m", "--max-cost-usd", 5).err
    free = prices(input_usd_per_million=0, output_usd_per_million=0, free=True)
    assert ask("openai:m", "--max-cost-usd", 0, "--prices", free)["cost"]["value"] == 0


def test_a_blank_cost_says_why(server, ask, prices):
    assert ask("openai:unlisted", rows=45)["cost"]["details"]["blank"] == "no_price"
    assert ask("openai:unlisted", rows=45)["cost"]["details"]["blank"] == "cache_hit"
    server.script = lambda seen: chat(seen.body) | {"usage": None}
    result = ask("openai:m", "--prices", prices(), "--yes")
    assert (result["cost"]["value"], result["cost"]["details"]["blank"]) == (None, "none_came_back")
    assert result["spend"]["details"]["unconfirmed_usd"] > 12 * EACH


@pytest.mark.usefixtures("quick_retries")
@pytest.mark.parametrize("tokens", [100, 5_000], ids=["honest", "billing more than was sent"])
def test_the_ceiling_holds_under_concurrency_retries_and_resume(server, ask, run, prices, tokens):
    def script(seen):
        billed = chat(seen.body) | {"usage": {"prompt_tokens": tokens, "completion_tokens": 1}}
        return Reply({}, 500) if seen.number % 5 == 4 and tokens == 100 else billed

    server.script, server.delay, each = script, 0.01, (tokens * 10 + 30) / 1e6
    stopped = ask(
        "openai:m",
        "--prices",
        prices(),
        "--max-cost-usd",
        80.5 * each,
        "--concurrency",
        32,
        rows=200,
    )
    assert (stopped.code, "Stopped at the ceiling" in stopped.err) == (1, True)
    # Even if every failed attempt was billed.
    assert 20 < (sent := len(server.seen)) <= 80
    assert max(seen.open for seen in server.seen) > 4
    assert 0 < stopped.anyway("accuracy")["n"] <= sent
    assert "(partial)" in run("runs").out
    assert (run("resume").code, len(server.seen)) == (1, sent)
    assert run("resume", "--max-cost-usd", 120.5 * each).code == 1
    assert sent < len(server.seen) <= 120
    server.script = lambda _: None
    finished = run("resume", "--max-cost-usd", 1_000, "--json")
    assert lasting(finished.findings) == lasting(
        ask("openai:m", "--yes", "--no-save", "--prices", prices(), rows=200).findings
    )


def test_a_request_that_was_open_at_a_kill_counts_against_the_ceiling(
    server, ask, run, prices, tmp_path, ledger
):
    ask("openai:m", "--prices", prices(), "--max-cost-usd", 0.01, "--no-cache", "--concurrency", 1)
    (path,) = tmp_path.glob("results/*/answers.jsonl")
    unsealed(path.parent)
    path.write_bytes(path.read_bytes()[:-10])
    sent, result = len(server.seen), run("resume", "--json")
    assert len(server.seen) == sent
    assert result.anyway("spend")["details"]["unconfirmed_usd"] == ledger("reservation")[-1]["usd"]


def test_an_unpriced_model_that_answers_stops_a_run_under_a_ceiling(server, ask, prices):
    server.script = lambda seen: chat(seen.body) | {"model": "other"}
    assert 'answered by "other"' in ask("openai:m", "--prices", prices(), "--max-cost-usd", 5).err
    assert len(server.seen) == 1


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


def test_a_dearer_model_that_answers_raises_the_bound_across_resume(
    server, ask, run, write, ledger
):
    entry = {"output_usd_per_million": 0, "source": "ours", "as_of": TODAY}
    table = {
        "m": entry | {"input_usd_per_million": 1},
        "dear": entry | {"input_usd_per_million": 3},
    }
    server.script = lambda seen: chat(seen.body) | {"model": "dear"}
    ask("openai:m", "--prices", write("p.json", json.dumps(table)), "--max-cost-usd", 0.003)
    assert len(server.seen) < 12
    run("resume", "--max-cost-usd", 1)
    first, *later = (entry["usd"] for entry in ledger("reservation"))
    assert later == pytest.approx([3 * first] * 11, rel=0.1)


def test_a_model_called_free_that_bills_is_stopped(server, ask, prices):
    server.script = lambda seen: jev(seen.body) | {"usage": {"cost": 0.25}}
    free = prices(input_usd_per_million=0, output_usd_per_million=0, free=True)
    assert ask("openrouter:m", "--prices", free, "--max-cost-usd", 1).anyway("spend")["value"] == 1


def test_a_ceiling_cannot_be_put_on_spend_that_was_never_priced(server, ask, run, prices):
    server.script = lambda seen: Reply({}, 402) if seen.number > 3 else None
    ask("openai:m")
    sent, result = len(server.seen), run("resume", "--prices", prices(), "--max-cost-usd", 1)
    assert ("at no known price" in result.err, len(server.seen)) == (True, sent)


def test_a_cache_that_fails_late_does_not_turn_into_paid_work(server, ask, monkeypatch):
    ask("openai:gpt-4o-mini", "--yes")
    unwritable = lambda results, say, read_only=False: Cache(
        results if read_only else None, say, read_only=read_only
    )
    monkeypatch.setattr("trueplumb.engine.scheduler.Cache", unwritable)
    monkeypatch.setattr("trueplumb.engine.money.estimate.sample_size", lambda _: 0)
    assert ("needs --yes" in ask("openai:gpt-4o-mini").err, len(server.seen)) == (True, 12)


def test_a_dry_run_says_that_the_ceiling_is_too_low(run, write):
    flags = ("--model", "openai:gpt-4o", "--dry-run", "--max-cost-usd", 0.0001)
    assert "may stop it early" in run("calibration", write("t.csv", tickets(9)), *flags).words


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


@pytest.mark.usefixtures("quick_retries")
def test_under_a_ceiling_requests_go_alone_until_one_is_billed(server, ask, prices):
    server.script = lambda seen: Reply({}, 422) if seen.number < 3 else None
    server.delay = 0.05
    ask("openai:m", "--prices", prices(), "--max-cost-usd", 1)
    assert server.seen[4].time - server.seen[3].time >= 0.05
    assert max(seen.open for seen in server.seen) > 1
