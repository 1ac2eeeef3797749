"""Changes to the surface of a state, which should change no answer."""

import random
import re
from collections.abc import Callable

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
