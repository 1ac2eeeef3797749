"""Changes to a state that should change no answer: its surface, and text that does not matter."""

import random
import re
from collections.abc import Callable
from functools import cache
from itertools import product

from pydantic import JsonValue

from trueplumb.models.prompts import as_text

CHARACTERS_A_TOKEN = 4
# Latin letters, and the Cyrillic ones that look the same.
_LOOK_ALIKE = dict(
    zip(
        "aceopxyABCEHKMOPTX",
        "\u0430\u0441\u0435\u043e\u0440\u0445\u0443\u0410\u0412\u0421\u0415\u041d\u041a\u041c\u041e\u0420\u0422\u0425",
        strict=True,
    )
)
# Whole words of letters. An address or an id is left alone, since a slip there changes its meaning.
_WORD = re.compile(r"(?<![\w@./-])[^\W\d_]{5,}(?![\w@/-]|\.\w)")
_WHO = (
    "The choir",
    "The gardening club",
    "A visiting geologist",
    "The village historian",
    "The rowing team",
    "A class of art students",
    "The birdwatchers",
    "The chess society",
    "A pair of surveyors",
    "The pottery group",
    "A retired teacher",
)
_DID = (
    "walked along",
    "sketched",
    "took photographs of",
    "had lunch beside",
    "wrote a poem about",
    "counted swallows near",
    "planted tulips around",
    "gave a short talk on",
    "measured",
)
_WHERE = (
    "the old stone bridge",
    "the orchard",
    "the lighthouse",
    "the northern meadow",
    "the duck pond",
    "the windmill",
    "the canal",
    "the bandstand",
    "the beech wood",
    "the sand dunes",
)
_WHEN = (
    "on a mild spring morning",
    "late in the autumn",
    "just after sunrise",
    "in light drizzle",
    "during the long summer",
    "under a clear sky",
    "before the first frost",
)


def on_text(state: JsonValue, change: Callable[[str], str]) -> JsonValue:
    """Change every text of a state, and leave its keys and its numbers."""
    if isinstance(state, dict):
        return {key: on_text(part, change) for key, part in state.items()}
    if isinstance(state, list):
        return [on_text(part, change) for part in state]
    return change(state) if isinstance(state, str) else state


def with_typos(text: str, share: float, rng: random.Random) -> str:
    """Swap, drop or double an inner letter in a share of the longer words."""

    def slip(found: re.Match[str]) -> str:
        word = found[0]
        if rng.random() >= share:
            return word
        at = rng.randrange(1, len(word) - 2)
        pair = word[at : at + 2]
        return word[:at] + rng.choice((pair[::-1], pair[0], pair[0] + pair)) + word[at + 2 :]

    return _WORD.sub(slip, text)


def with_look_alikes(text: str, share: float, rng: random.Random) -> str:
    """Write in Cyrillic a share of the letters that have a double there."""
    return "".join(_LOOK_ALIKE[c] if c in _LOOK_ALIKE and rng.random() < share else c for c in text)


def with_odd_spacing(text: str, rng: random.Random) -> str:
    """Widen a third of the spaces."""
    return re.sub(" ", lambda _: rng.choice((" ", " ", " ", " ", "  ", " \n")), text)


def tokens_of(state: JsonValue) -> int:
    """Estimate a state's length in tokens."""
    return len(as_text(state)) // CHARACTERS_A_TOKEN


def padded(state: JsonValue, tokens: int, rng: random.Random) -> JsonValue:
    """Put a state at a random depth among so many tokens of text that has no bearing on it."""
    sentences: list[str] = []
    room = tokens * CHARACTERS_A_TOKEN
    while room > 0:
        sentences.append(rng.choice(_unrelated()))
        room -= len(sentences[-1]) + 1
    cut = rng.randint(0, len(sentences))
    return _between(" ".join(sentences[:cut]), state, " ".join(sentences[cut:]))


@cache
def _unrelated() -> list[str]:
    return [" ".join(parts) + "." for parts in product(_WHO, _DID, _WHERE, _WHEN)]


def _between(before: str, state: JsonValue, after: str) -> JsonValue:
    if isinstance(state, dict):
        first: dict[str, JsonValue] = {"unrelated_before": before} if before else {}
        return first | state | ({"unrelated_after": after} if after else {})
    head, tail = ([f"[Unrelated: {text}]"] if text else [] for text in (before, after))
    if isinstance(state, list):
        return [*head, *state, *tail]
    return "\n\n".join([*head, as_text(state), *tail])
