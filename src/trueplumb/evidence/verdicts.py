"""The one rule behind every verdict, in every instrument.

HOLDS needs evidence about everything that it covers, and what was not seen counts against it.

- What can be counted, such as a row with no answer, enters the bounds: at its worst value in the
  bound that HOLDS rests on, and at its best in the bound that FAILS rests on. A few such rows
  then cost a sound model a little, and no number of them helps a bad one.
- What cannot be counted, such as a judge that nobody has checked, is named in `unseen`. It rules
  HOLDS out, and leaves FAILS standing, since a fault that was seen is a fault.
"""

from collections.abc import Collection, Iterable
from typing import Literal

Verdict = Literal["HOLDS", "FAILS", "INCONCLUSIVE"]


def verdict_of(*, holds: bool, fails: bool, unseen: Collection[str] = ()) -> Verdict:
    """Rule on a claim that the evidence shows to hold, to fail, or neither."""
    if fails:
        return "FAILS"
    return "HOLDS" if holds and not unseen else "INCONCLUSIVE"


def verdict_within(
    bounds: tuple[float, float], limit: float, unseen: Collection[str] = ()
) -> Verdict:
    """Rule on the claim that a figure with these bounds is at most `limit`."""
    return verdict_of(holds=bounds[1] <= limit, fails=bounds[0] > limit, unseen=unseen)


def worst_of(verdicts: Iterable[Verdict | None], unseen: Collection[str] = ()) -> Verdict:
    """Rule on several claims together. Having none is no pass."""
    kinds = set(verdicts)
    return verdict_of(holds=kinds == {"HOLDS"}, fails="FAILS" in kinds, unseen=unseen)
