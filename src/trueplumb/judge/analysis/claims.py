"""Verdicts on a family of claims that each say: this rate is at most that limit."""

from collections.abc import Sequence
from functools import cache, partial
from typing import NamedTuple

from trueplumb.evidence.verdicts import Verdict, verdict_of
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
    shown = []
    kinds: tuple[Verdict, ...] = ("HOLDS", "FAILS")
    for kind in kinds:
        level = holm_level([partial(shows, kind, claim) for claim in claims], alpha)
        shown.append([shows(kind, claim, level) for claim in claims])
    return [verdict_of(holds=holds, fails=fails) for holds, fails in zip(*shown, strict=True)]
