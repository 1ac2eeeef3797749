"""The tokens that a chat model generated, each with the others that it could have written."""

import math
from collections.abc import Sequence
from typing import Any

from trueplumb.models.answers import number
from trueplumb.phrases import quoted

# OpenAI writes -9999 for a token whose probability it does not give.
_SENTINEL = -9_000.0


def text_of(steps: Sequence[Any]) -> str:
    """Return what the tokens spell."""
    return "".join(step["token"] for step in steps)


def listed_tokens(step: Any) -> dict[str, float]:
    """Return each listed token's probability, with the generated one even if it is not listed."""
    listed: dict[str, float] = {}
    top = list(step["top_logprobs"])
    for entry in top if any(own["token"] == step["token"] for own in top) else (step, *top):
        if entry["logprob"] is None or entry["logprob"] <= _SENTINEL:
            continue
        if (logprob := number(entry["logprob"])) is None or logprob > 1e-3:
            raise ValueError(f"{quoted(entry['logprob'])} is not a log-probability")
        # Different tokens can print alike.
        listed[entry["token"]] = listed.get(entry["token"], 0.0) + math.exp(min(logprob, 0.0))
    if sum(listed.values()) > 1.01:
        raise ValueError(f"the top tokens' probabilities add up to {sum(listed.values()):.4g}")
    return listed


def from_offset(steps: Sequence[Any], offset: int) -> list[Any]:
    """Return the tokens from a character on. One that straddles it, as `>B` can, loses its start.

    So do its rivals that start alike, and the others are marked so that they spell nothing.
    """
    first = 0
    while first < len(steps) and offset >= len(steps[first]["token"]):
        offset -= len(steps[first]["token"])
        first += 1
    if not offset or first == len(steps):
        return list(steps[first:])
    step, lead = steps[first], steps[first]["token"][:offset]

    def trimmed(entry: Any) -> Any:
        token = entry["token"]
        return entry | {"token": token[offset:] if token.startswith(lead) else f"\0{token}"}

    rivals = list(map(trimmed, step["top_logprobs"]))
    return [trimmed(step) | {"top_logprobs": rivals}, *steps[first + 1 :]]
