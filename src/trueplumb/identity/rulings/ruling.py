"""A ruling: one verdict with all that it depends on, named by its content."""

import hashlib
import json
from typing import Any, Literal

from pydantic import ConfigDict

from trueplumb.evidence.verdicts import Verdict
from trueplumb.identity.formats import JsonFile

RULING_FORMAT = 1
Word = Literal["SAME-PRODUCER", "SUBSTITUTED", "UNDETERMINED"]
WORDS: dict[Verdict, Word] = {
    "HOLDS": "SAME-PRODUCER",
    "FAILS": "SUBSTITUTED",
    "INCONCLUSIVE": "UNDETERMINED",
}
# The share of responses that may repeat the reference without a word on it.
WORTH_SAYING = 0.2
# A certificate holds these sentences, so other words need a new format of certificates.
DOES_NOT_SHOW = {
    "NO_WEIGHTS_CLAIM": "It is about the route as served, never about weights.",
    "NO_CAUSE_CLAIM": "It names no cause: a new system prompt, sampler or quantisation is a change "
    "of producer too.",
    "CLOSED_SET": "Its bound covers the named candidates. A model outside them can pass if it "
    "writes much as the route does.",
    "RANDOM_ROWS": "Its shares take swapped rows to be like the rest. A swap of only the easy "
    "items, whose answers are short, is harder to see.",
    "DECLARED_INPUTS": "The route, the window and the reference are taken as declared. Text that "
    "was made to imitate the route can pass.",
    "PLAIN_CHANGES": "With no other candidate, its bound covers only a writer whose wording is "
    "plainly another's, as that of another vendor's model usually is.",
}
# Only a ruling whose bound rests on style alone has this among them.
BY_STYLE = "PLAIN_CHANGES"


class Ruling(JsonFile):
    """What was ruled of one route's responses in one window. It holds no time and no path."""

    NOUN, REMEDY = "ruling", "Restore the file from a copy."
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    format: int = RULING_FORMAT
    verdict: Word
    reasons: list[str]
    route: str
    window: str | None
    task: str | None
    scored_as: str | None
    archive_sha256: str
    reading: str
    model: str
    model_version: int
    method: int
    candidates: list[str]
    far: float
    fraction: float
    alpha: float
    drift: float
    seed: int
    items: int
    requests: int
    failed_requests: int
    rows_left_out: int
    share: float | None
    share_at_least: float
    share_at_most: float
    least_share: float | None
    repeated: float
    substitute: str | None
    does_not_show: list[str]
    supersedes: str | None = None
    restates: str | None = None
    why: str | None = None

    @property
    def rivals(self) -> str:
        """The other candidates as "a, b or c". All are named in full, since a pass covers those."""
        names = [name for name in self.candidates if name != self.route]
        return " or ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def canonical(content: Any) -> str:
    """Write JSON in one way only: sorted, compact, in ASCII, and with 1 for 1.0."""
    whole = json.loads(json.dumps(content), parse_float=_number)
    return json.dumps(whole, sort_keys=True, separators=(",", ":"))


def sha256_of(content: Any) -> str:
    """Hash JSON by its canonical form."""
    return hashlib.sha256(canonical(content).encode()).hexdigest()


def ruling_id(content: dict[str, Any]) -> str:
    """Name a ruling by its content as it was stored, which a later format must not rewrite."""
    return f"tp-r-{sha256_of(content)[:24]}"


def _number(text: str) -> float:
    """JavaScript and jq drop the point from whole numbers, and that is no edit."""
    return int(number) if (number := float(text)).is_integer() else number
