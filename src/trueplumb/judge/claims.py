"""Verdicts on a family of claims that each say: this rate is at most that limit."""

import math
from collections.abc import Iterable, Sequence
from functools import cache, partial
from typing import NamedTuple

from trueplumb.evidence.findings import Verdict
from trueplumb.phrases import percent
from trueplumb.stats.paired import Bounds, holm_level


class Claim(NamedTuple):
    """That a rate with these bounds is at most the limit."""

    bounds: Bounds
    limit: float


def verdicts(claims: Sequence[Claim], alpha: float) -> list[Verdict]:
    """Rule by Holm's steps, once for FAILS and once for HOLDS.

    No verdict goes against the two-sided interval that is shown beside it.
    """

    def shows(verdict: Verdict, claim: Claim, level: float) -> bool:
        low, high = claim.bounds(min(level, alpha / 2))
        return low > claim.limit if verdict == "FAILS" else high <= claim.limit

    claims = [claim._replace(bounds=cache(claim.bounds)) for claim in claims]
    found: list[Verdict] = ["INCONCLUSIVE"] * len(claims)
    kinds: tuple[Verdict, ...] = ("HOLDS", "FAILS")
    for kind in kinds:
        level = holm_level([partial(shows, kind, claim) for claim in claims], alpha)
        found = [kind if shows(kind, c, level) else v for c, v in zip(claims, found, strict=True)]
    return found


def worst(found: Iterable[Verdict | None]) -> Verdict:
    """Return the verdict on a whole family."""
    kinds = set(found)
    return "FAILS" if "FAILS" in kinds else "HOLDS" if kinds == {"HOLDS"} else "INCONCLUSIVE"


def span(interval: Sequence[float]) -> str:
    """Write an interval, rounded outwards."""
    low, high = (round(1_000 * end, 6) for end in interval)
    return f"{math.floor(low) / 10:.1f}% to {math.ceil(high) / 10:.1f}%"


def open_range(ends: Sequence[float]) -> str:
    """Write a share, or the range that open verdicts leave it."""
    return " to ".join(dict.fromkeys(map(percent, ends)))


def level(alpha: float) -> str:
    """Write "95%"."""
    return f"{100 * (1 - alpha):g}%"
