"""Two ways to send a ticket to a team by its keywords: a brittle one, and the same one mended."""

import difflib
import functools
import re

TEAMS = {
    "billing": ("invoice", "charged", "payment"),
    "delivery": ("parcel", "tracking", "courier"),
    "returns": ("return", "refund", "exchange"),
}
TEAM_OF = {word: team for team, words in TEAMS.items() for word in words}
# The Cyrillic letters that look like Latin ones.
LATIN = str.maketrans("\u0430\u0441\u0435\u043e\u0440\u0445\u0443\u0442", "aceopxyt")


def exact(text: str) -> str:
    """Go by the first keyword, spelled just so."""
    return next((TEAM_OF[word] for word in re.findall(r"\w+", text) if word in TEAM_OF), "delivery")


def forgiving(text: str) -> str:
    """Go by the first keyword, in any case and with a slip or two."""
    return exact(" ".join(map(_keyword, re.findall(r"\w+", text.lower().translate(LATIN)))))


@functools.cache
def _keyword(word: str) -> str:
    return "".join(difflib.get_close_matches(word, TEAM_OF, n=1, cutoff=0.8))
