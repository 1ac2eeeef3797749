"""Where a price comes from, and why a cost is blank."""

from datetime import UTC, datetime

import pytest

from tests.scripted import chat, jev

TODAY = datetime.now(UTC).date().isoformat()
# The scripted server bills 100 tokens in and 1 out.
EACH = (100 * 10 + 1 * 30) / 1e6


def test_published_prices_are_genai_prices_own(ask):
    from genai_prices import Usage, calc_price

    each = float(
        calc_price(
            Usage(input_tokens=100, output_tokens=1), "gpt-6-luna", provider_id="openai"
        ).total_price
    )
    result = ask("openai:gpt-6-luna", "--yes")
    assert (result["spend"]["value"], result["cost"]["value"]) == pytest.approx(
        (12 * each, 100_000 * each)
    )
    assert result["cost"]["details"]["prices"][0]["as_of"] == TODAY
    assert result["latency"]["scope"]["where"] == "hosted"


def test_the_users_table_wins_prices_who_answered_and_is_flagged_when_old(server, ask, prices):
    server.script = lambda seen: chat(seen.body) | {"model": "gpt-6.2-sol"}
    result = ask(
        "openai:gpt-6-luna", "--yes", "--prices", prices("gpt-6.2-sol", as_of="2020-01-01")
    )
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
    result = ask(
        "openai:gpt-6.2-sol", "--max-cost-usd", 5, "--prices", prices("gpt-6.2-sol", **changes)
    )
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
