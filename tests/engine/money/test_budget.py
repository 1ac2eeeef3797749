"""The ceiling holds, whatever the server does."""

import json
from datetime import UTC, datetime

import pytest

from tests.scripted import Reply, chat, jev, lasting, unsealed

TODAY = datetime.now(UTC).date().isoformat()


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


@pytest.mark.usefixtures("quick_retries")
def test_under_a_ceiling_requests_go_alone_until_one_is_billed(server, ask, prices):
    server.script = lambda seen: Reply({}, 422) if seen.number < 3 else None
    server.delay = 0.05
    ask("openai:m", "--prices", prices(), "--max-cost-usd", 1)
    assert server.seen[4].time - server.seen[3].time >= 0.05
    assert max(seen.open for seen in server.seen) > 1
