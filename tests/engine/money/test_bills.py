"""What vendors bill besides the plain price of a prompt and its answer."""

import json
from datetime import UTC, datetime

import pytest
from genai_prices import Usage, calc_price, extract_usage

from tests.scripted import chat, jev, tickets
from trueplumb.engine.money.lengths import likely_tokens
from trueplumb.engine.money.prices import Price, find_rate
from trueplumb.models.protocol import Endpoint
from trueplumb.models.remote.usage import Tokens, read_receipt

TODAY = datetime.now(UTC).date().isoformat()
PLAIN = {"prompt_tokens": 100, "completion_tokens": 1}
THOUGHT = {"completion_tokens_details": {"reasoning_tokens": 900}}
AZURE = Endpoint("https://ours.openai.azure.com/openai/v1/chat/completions", vendor="azure")


@pytest.mark.parametrize(
    ("usage", "tokens"),
    [
        pytest.param(PLAIN | THOUGHT | {"total_tokens": 1_001}, (100, 901, 0, 0), id="xAI"),
        pytest.param(PLAIN | THOUGHT, (100, 901, 0, 0), id="no total"),
        pytest.param(PLAIN | {"total_tokens": 1_001}, (100, 901, 0, 0), id="Gemini"),
        pytest.param(
            {"prompt_tokens": 100, "total_tokens": 130}, (100, 30, 0, 0), id="cut thought"
        ),
        pytest.param(
            PLAIN | THOUGHT | {"completion_tokens": 901, "total_tokens": 1_001},
            (100, 901, 0, 0),
            id="OpenAI",
        ),
        pytest.param(PLAIN | {"prompt_cache_hit_tokens": 64}, (100, 1, 64, 0), id="DeepSeek"),
        pytest.param(
            {"input_tokens": 10, "output_tokens": 1, "cache_read_input_tokens": 90},
            (100, 1, 90, 0),
            id="Anthropic",
        ),
        pytest.param(PLAIN | {"cache_read_input_tokens": 90}, (100, 1, 90, 0), id="a gateway"),
        pytest.param(PLAIN | {"total_tokens": 0}, (100, 1, 0, 0), id="a wrong total"),
        pytest.param({"prompt_tokens": "many", "completion_tokens": 1}, None, id="no counts"),
    ],
)
def test_every_billed_token_is_counted_once(usage, tokens):
    assert read_receipt({"usage": usage}).tokens == tokens


def test_xais_reasoning_is_counted_as_genai_prices_counts_it():
    reply = {"model": "grok-4", "usage": PLAIN | THOUGHT | {"total_tokens": 1_001}}
    theirs = extract_usage(reply, provider_id="x-ai", api_flavor="chat").usage
    assert read_receipt(reply).tokens[:2] == (theirs.input_tokens, theirs.output_tokens)


@pytest.mark.parametrize(
    ("stated", "usd"),
    [
        ({"cost": 0, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.2}}, 0.2),
        ({"cost": 0.01, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.2}}, 0.21),
        ({"cost": 0, "cost_details": {"upstream_inference_cost": 0.2}}, 0.2),
        ({"cost": 0.2, "is_byok": False, "cost_details": {"upstream_inference_cost": 0.2}}, 0.2),
        ({"cost": 0.2, "cost_details": {"upstream_inference_cost": 0.2}}, 0.2),
        ({"cost": 0.01, "is_byok": True}, 0.01 + (100 * 10 + 30) / 1e6),
        ({"cost_in_usd_ticks": 2_000_000_000}, 0.2),
    ],
)
def test_a_stated_cost_holds_what_ones_own_key_was_billed(server, ask, prices, stated, usd):
    server.script = lambda seen: jev(seen.body) | {"usage": PLAIN | stated}
    result = ask("openrouter:m", "--prices", prices(), "--yes", rows=3)
    assert result["spend"]["value"] == pytest.approx(3 * usd)


@pytest.mark.parametrize(("tier", "times"), [("default", 1), ("flex", 0.5), ("priority", 2)])
def test_the_tier_that_served_is_priced_and_stays_within_the_bound(
    server, ask, ledger, tier, times
):
    def dearest(seen):
        usage = {"prompt_tokens": len(json.dumps(seen.body)), "completion_tokens": 1_000}
        return chat(seen.body) | {"service_tier": tier, "usage": usage}

    server.script = dearest
    result = ask("openai:gpt-6-luna,read=text,max_tokens=1000", "--max-cost-usd", 1, rows=3)
    usual = sum(
        calc_price(Usage(input_tokens=n, output_tokens=1_000), "gpt-6-luna").total_price
        for n in (entry["tokens"][0] for entry in ledger("answer"))
    )
    assert result["spend"]["value"] == pytest.approx(times * float(usual))
    assert not any("overrun" in entry for entry in ledger("answer"))
    assert (tier in result["cost"]["details"]["prices"][0]["source"]) == (tier != "default")


def test_anthropics_fast_mode_is_priced():
    usage = {"input_tokens": 100, "output_tokens": 9, "service_tier": "standard", "speed": "fast"}
    receipt, model = read_receipt({"usage": usage}), "claude-opus-5"
    endpoint = Endpoint("https://api.anthropic.com/v1/messages", vendor="anthropic")
    theirs = calc_price(
        Usage(input_tokens=100, output_tokens=9), model, price_context={"speed": "fast"}
    )
    fast, usual = (find_rate({}, endpoint, model, model, tier) for tier in (receipt.tier, None))
    assert usual.usd(receipt.tokens) < fast.usd(receipt.tokens) == float(theirs.total_price)


def test_a_table_prices_a_tier_by_its_own_entry_or_says_that_it_has_none():
    def price(usd):
        return Price(
            input_usd_per_million=usd, output_usd_per_million=0, source="ours", as_of=TODAY
        )

    table, million = {"m": price(1), "m@priority": price(3)}, Tokens(10**6, 0)
    fast, flex = (find_rate(table, AZURE, "m", "m", tier) for tier in ("priority", "flex"))
    assert (fast.usd(million), flex.usd(million)) == (3, 1)
    assert "no other price for the flex tier" in flex.about["source"]
    assert find_rate(table, AZURE, "m", "gpt-6-luna").usd(million) == 1


def test_a_deployment_is_priced_as_the_model_that_it_serves():
    rate = find_rate({}, AZURE._replace(priced_as="gpt-6-luna"), "ours", "ours")
    theirs = calc_price(Usage(input_tokens=1_000), "gpt-6-luna", provider_id="azure")
    assert rate.usd(Tokens(1_000, 0)) == float(theirs.total_price)
    assert find_rate({}, AZURE, "ours", "ours") is None


def test_plumblines_table_is_read_with_its_notes_and_missing_prices(ask, write):
    entry = {"source": "the tariff", "as_of": TODAY, "note": "Read by me."}
    table = {
        "_comment": ["Two", "lines"],
        "m": entry | {"input_usd_per_million": 10, "output_usd_per_million": 0},
        "other": entry,
    }
    flags = ("--prices", write("p.json", json.dumps(table)), "--max-cost-usd", 1)
    assert ask("typesafe:m", *flags)["spend"]["value"] == pytest.approx(12 * 100 * 10 / 1e6)
    assert "no known price" in ask("typesafe:other", *flags).err


@pytest.mark.parametrize(
    ("fields", "most", "likely"),
    [
        ({"model": "gpt-6-astra"}, 4_096, 516),
        ({"model": "gpt-6-astra", "reasoning_effort": "high"}, 4_096, 1_516),
        ({"model": "gpt-6-luna", "reasoning_effort": "none"}, 4_096, 16),
        ({"model": "qwen3", "chat_template_kwargs": {"enable_thinking": False}}, 4_096, 16),
        ({"model": "claude-haiku-4-5"}, 4_096, 16),
        ({"model": "claude-haiku-4-5", "thinking": {"type": "enabled"}}, 4_096, 516),
        ({"model": "gpt-6-astra"}, 4, 4),
        ({"model": "gpt-6-astra", "n": 5}, 5 * 4_096, 5 * 516),
    ],
)
def test_the_likely_length_allows_for_thinking(fields, most, likely):
    assert likely_tokens({"messages": [], **fields}, most, writes=False) == likely


def test_the_estimate_for_a_reasoning_model_is_of_the_size_of_its_bill(server, ask):
    usage = {"prompt_tokens": 60, "completion_tokens": 400}
    server.script = lambda seen: chat(seen.body) | {"usage": usage}
    estimate = ask("openai:gpt-6-astra,read=text", "--dry-run")["estimate"]
    spend = ask("openai:gpt-6-astra,read=text", "--yes")["spend"]["value"]
    assert spend / 2 < estimate["value"] < 2 * spend < estimate["details"]["most_usd"]


def test_xais_bound_allows_for_reasoning_that_no_limit_covers(run, write, prices):
    model = "openai:m,read=text,max_tokens=8,base_url=https://api.x.ai/v1"
    flags = ("--model", model, "--prices", prices(), "--dry-run", "--json")
    estimate = run("calibration", write("t.csv", tickets(10)), *flags)["estimate"]
    assert estimate["value"] > 10 * 500 * 30 / 1e6
    assert estimate["details"]["most_usd"] > 10 * 8_000 * 30 / 1e6


def test_the_ceiling_holds_when_reasoning_passes_the_limit_and_varies(server, ask, run, prices):
    def thought(number):
        return 1_000 if number < 9 else 3_500

    def script(seen):
        return chat(seen.body) | {"usage": PLAIN | {"total_tokens": 101 + thought(seen.number)}}

    def billed():
        return sum(100 * 10 + (1 + thought(seen.number)) * 30 for seen in server.seen) / 1e6

    server.script, server.delay = script, 0.02
    flags = ("--prices", prices(), "--concurrency", 16, "--max-cost-usd", 1)
    stopped = ask("openai:m,read=text,max_tokens=8", *flags, rows=60)
    assert 0.5 < stopped.anyway("spend")["value"] == pytest.approx(billed())
    assert billed() <= 1
    run("resume", "--max-cost-usd", 1.5)
    assert 1 < billed() <= 1.5
