"""What a reply says about itself: who answered, its tokens, its tier, and what was billed."""

from typing import Any, NamedTuple

from trueplumb.models.answers import dig, number, word

# xAI states a cost in these.
_TICKS_PER_USD = 1e10
_USUAL_TIERS = ("auto", "default", "standard", "on_demand")


class Tokens(NamedTuple):
    """A reply's token counts.

    `input` includes those read from and written to a vendor's cache, and `output` any reasoning.
    """

    input: int
    output: int
    cache_read: int = 0
    cache_write: int = 0


class Receipt(NamedTuple):
    """`usd` is the whole cost if the reply states it. A `fee` comes on top of the tokens' price."""

    model: str | None = None
    id: str | None = None
    tokens: Tokens | None = None
    usd: float | None = None
    tier: str | None = None
    fee: float = 0.0


def read_receipt(reply: Any) -> Receipt:
    """Read a reply in the manner of OpenAI, Anthropic, Jev, OpenRouter, xAI or Gemini."""
    if not isinstance(reply, dict):
        return Receipt()
    usage = reply["usage"] if isinstance(reply.get("usage"), dict) else {}
    usd, fee = _billed(usage)
    tier = tier_of(usage) or tier_of(reply)
    return Receipt(word(reply.get("model")), word(reply.get("id")), _tokens(usage), usd, tier, fee)


def tier_of(fields: Any) -> str | None:
    """Return the tier of service that a request or a reply names; None for the usual one."""
    named = (word(dig(fields, key)) for key in ("speed", "service_tier"))
    return next((tier for tier in named if tier and tier not in _USUAL_TIERS), None)


def token_count(value: object) -> int | None:
    """Return a count of tokens, and None for anything else."""
    count = number(value)
    return int(count) if count is not None and 0 <= count < 1e12 else None


def _billed(usage: dict[str, Any]) -> tuple[float | None, float]:
    """With one's own key, OpenRouter's `cost` is its fee. Otherwise it holds the upstream cost."""
    if (ticks := number(usage.get("cost_in_usd_ticks"))) is not None:
        return _dollars(ticks / _TICKS_PER_USD), 0.0
    cost = _dollars(usage.get("cost"))
    upstream = _dollars(dig(usage, "cost_details", "upstream_inference_cost"))
    own_key = usage.get("is_byok")
    if not (own_key or (own_key is None and upstream and upstream > (cost or 0))):
        return cost, 0.0
    return (upstream + (cost or 0), 0.0) if upstream else (None, cost or 0.0)


def _dollars(value: object) -> float | None:
    usd = number(value)
    return usd if usd is not None and 0 <= usd < 1e6 else None


def _tokens(usage: dict[str, Any]) -> Tokens | None:
    def count(*paths: str) -> int | None:
        counts = (token_count(dig(usage, *path.split("."))) for path in paths)
        return max((n for n in counts if n is not None), default=None)

    read, total = count("input_tokens", "prompt_tokens"), count("total_tokens")
    written = count("output_tokens", "completion_tokens")
    if read is None or (written is None and total is None):
        return None
    hit = count("input_tokens_details.cached_tokens", "prompt_tokens_details.cached_tokens")
    new = count(*(f"{side}_tokens_details.cache_write_tokens" for side in ("input", "prompt")))
    if hit is None and new is None:
        hit, new = count("cache_read_input_tokens"), count("cache_creation_input_tokens")
        # Anthropic alone counts cached tokens apart from the input.
        read += 0 if "prompt_tokens" in usage else (hit or 0) + (new or 0)
    hit = min(hit or count("prompt_cache_hit_tokens") or 0, read)
    written = written or 0
    details = (f"{side}_tokens_details.reasoning_tokens" for side in ("output", "completion"))
    thought = count("reasoning_tokens", *details) or 0
    # Gemini and xAI count reasoning in the total, and not in the completion.
    if total is not None and total >= read + written:
        written = total - read
    elif thought > written:
        written += thought
    return Tokens(read, written, hit, min(new or 0, read - hit))
