"""A failure rate: the range that open verdicts leave, and its correction by labels."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

from trueplumb.judge.judgments import OUTCOMES
from trueplumb.judge.rules import Outcome
from trueplumb.stats import prediction_powered
from trueplumb.stats.planning import round_up
from trueplumb.stats.prediction_powered import Rate, Stratum
from trueplumb.stats.tails import rate_bounds

NO_VERDICT = "NO_VERDICT"
COUNTED = ("FAIL", "PASS", "UNCLEAR", "NOT_APPLICABLE", NO_VERDICT)
# Labels are asked for until an interval reaches this far on each side.
MARGIN = 0.05
# Neighbours in this order are the likeliest to fail alike.
_STRATA = ("FAIL", "open", "PASS", "NOT_APPLICABLE")


class Item(NamedTuple):
    """A conversation under one check or dimension.

    It is `spent` if its label fitted a threshold, `unread` if its record could not be used, and
    `unsure` if its labeller could not decide.
    """

    could_be: frozenset[Outcome]
    has_verdict: bool = True
    label: Outcome | None = None
    spent: bool = False
    unread: bool = False
    unsure: bool = False

    @property
    def verdict(self) -> str:
        """The name under which it is counted."""
        if not self.has_verdict:
            return NO_VERDICT
        return next(iter(self.could_be)) if len(self.could_be) == 1 else "UNCLEAR"


UNREAD = Item(frozenset(OUTCOMES), has_verdict=False, unread=True)


def together(items: Sequence[Item]) -> Item:
    """Join a conversation's checks: it fails if any does, and applies if any does."""
    could_be: set[Outcome] = {"NOT_APPLICABLE"}
    for item in items:
        could_be = {min(pair, key=OUTCOMES.index) for pair in product(could_be, item.could_be)}
    # Only a full set of labels counts. To take a lone failure as enough would favour failures.
    labels = [item.label for item in items if item.label]
    whole = all(item.label or item.unsure for item in items)
    unsure = whole and len(labels) < len(items) and "FAIL" not in labels
    return Item(
        frozenset(could_be),
        could_be == {"FAIL"} or all(item.has_verdict for item in items),
        min(labels, key=OUTCOMES.index) if whole and not unsure else None,
        any(item.spent for item in items),
        items[0].unread,
        unsure,
    )


class Open(NamedTuple):
    """Hits among trials, if every open case went against them and if every one went for them."""

    least: tuple[int, int]
    most: tuple[int, int]

    @property
    def range(self) -> tuple[float, float]:
        """The lowest and the highest share that the open cases allow."""
        (few, of_few), (many, of_many) = self
        return few / of_few if of_few else 0.0, many / of_many if of_many else float(of_few == 0)

    def bounds(self, alpha: float) -> tuple[float, float]:
        """Return exact bounds that hold however the open cases fall, each one-sided at alpha."""
        return rate_bounds(*self.least, alpha=alpha)[0], rate_bounds(*self.most, alpha=alpha)[1]


@dataclass(frozen=True)
class Sample:
    """One model's conversations under one check or dimension."""

    items: Sequence[Item]

    @cached_property
    def counts(self) -> dict[str, int]:
        """How many have each verdict."""
        found = Counter(item.verdict for item in self.items)
        return {verdict: found[verdict] for verdict in COUNTED}

    @cached_property
    def failures(self) -> Open:
        """The failures among the conversations that the check applies to."""
        sure, may = self.counts, Counter(o for item in self.items for o in item.could_be)
        return Open(
            (sure["FAIL"], sure["FAIL"] + may["PASS"]), (may["FAIL"], may["FAIL"] + sure["PASS"])
        )

    @cached_property
    def strata(self) -> list[Stratum]:
        """The conversations and their labels, by the judge's verdict."""
        return self._strata(None)

    @cached_property
    def is_picked(self) -> bool:
        """Whether the labels favour some verdicts."""
        return prediction_powered.is_lopsided(self._strata("PASS"))

    @cached_property
    def unsure(self) -> int:
        """The number of conversations that their labeller could not decide."""
        return sum(item.unsure and not item.spent for item in self.items)

    @property
    def labelled(self) -> int:
        """The number of labels that may be used."""
        return round(sum(stratum.labelled for stratum in self.strata))

    def corrected(self, alpha: float, scale: float = 1.0) -> Rate | None:
        """Return the true failure rate; with `scale`, as so many times the labels would show it.

        The bounds hold however the unsure labels fall.
        """

        def of(own: list[Stratum]) -> Rate | None:
            strata = [
                Stratum(s.rows, *(n * min(scale, s.rows / (s.labelled or 1)) for n in s[1:]))
                for s in prediction_powered.merged(own)
            ]
            unread = Stratum(sum(item.unread for item in self.items), 0, 0, 0)
            return prediction_powered.corrected([*strata, unread], alpha=alpha)

        rate = of(self.strata) if self.labelled else None
        if rate and self.unsure:
            least, most = of(self._strata("PASS")) or rate, of(self._strata("FAIL")) or rate
            return Rate(rate.value, min(least.low, rate.value), max(most.high, rate.value))
        return rate

    def _strata(self, unsure: Outcome | None) -> list[Stratum]:
        own: dict[str, list[Outcome | None]] = {name: [] for name in _STRATA}
        for item in self.items:
            if not (item.spent or item.unread):
                label = unsure if item.unsure else item.label
                own[item.verdict if item.verdict in own else "open"].append(label)
        return [
            Stratum(len(own), len(own) - n[None], n["FAIL"] + n["PASS"], n["FAIL"])
            for own, n in ((labels, Counter(labels)) for labels in own.values() if labels)
        ]

    def labels_needed(self, alpha: float) -> int | None:
        """Return the labels in all that would narrow the interval to the margin, if any would."""
        rows, labels = sum(stratum.rows for stratum in self.strata), float(self.labelled)
        while (rate := self.corrected(alpha, labels / self.labelled)) is not None:
            if rate.high - rate.low <= 2 * MARGIN:
                return (
                    self.labelled if labels == self.labelled else min(round_up(labels), int(rows))
                )
            if labels >= rows:
                break
            labels = min(math.ceil(labels * 1.1), rows)
        return None
