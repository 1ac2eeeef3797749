"""A failure rate: the range that open verdicts leave, its correction by labels, and its verdict."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set
from functools import cache, cached_property, partial
from itertools import product
from typing import Literal, NamedTuple, Self

import numpy as np

from trueplumb.evidence.verdicts import Verdict, verdict_of
from trueplumb.judge.checks.judgments import NO_VERDICT
from trueplumb.judge.checks.rules import OUTCOMES, Outcome
from trueplumb.stats import prediction_powered
from trueplumb.stats.arrays import Bools, Ints
from trueplumb.stats.calibration.sample_size import round_up
from trueplumb.stats.groups import renumbered, share_bounds, typical_size
from trueplumb.stats.holm import holm_level
from trueplumb.stats.paired import Bounds
from trueplumb.stats.prediction_powered import Rate, Stratum
from trueplumb.stats.tails import rate_bounds

COUNTED = ("FAIL", "PASS", "UNCLEAR", "NOT_APPLICABLE", NO_VERDICT)
# Labels are asked for until an interval reaches this far on each side.
MARGIN = 0.05
_IS_HIT = {"FAIL": True, "PASS": False, "NOT_APPLICABLE": None}

# What a learned judge has seen of a conversation.
Taught = Literal["itself", "its group"]


class Item(NamedTuple):
    """A conversation under one check or dimension.

    It is `spent` if its group's labels fitted or `taught` the judge, `unread` if its record could
    not be used, `unsure` if its labeller could not decide, and `unfinished` if its record lacks a
    part. With no `group` it is independent of all others. `score` is a learned judge's probability.
    """

    could_be: frozenset[Outcome]
    has_verdict: bool = True
    label: Outcome | None = None
    spent: bool = False
    unread: bool = False
    unsure: bool = False
    unfinished: bool = False
    group: int | None = None
    taught: Taught | None = None
    score: float | None = None

    @property
    def truths(self) -> tuple[Outcome, Outcome] | None:
        """The best and the worst that its label allows, if anybody has read it."""
        if self.unsure:
            return "PASS", "FAIL"
        return self.label and (self.label, "FAIL" if self.unfinished else self.label)

    @property
    def lacks_label(self) -> bool:
        """Whether a label is wanted. One of a group that taught the judge counts in the rate."""
        return not self.truths and (not self.spent or self.taught is not None)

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
        any(item.unfinished for item in items),
        items[0].group,
        max((item.taught for item in items if item.taught), default=None),
    )


def group_size(groups: Iterable[int | None]) -> float:
    """Return the size of the group that a typical row is in."""
    codes = _codes(list(groups))
    return 1.0 if codes is None else typical_size(np.bincount(codes))


def _codes(groups: Sequence[int | None]) -> Ints | None:
    """Number the groups from 0; None if each row is alone in its own."""
    codes = renumbered(np.array([-1 - at if g is None else g for at, g in enumerate(groups)], int))
    return codes if codes.size and codes.max() + 1 < codes.size else None


class Trials(NamedTuple):
    """So many `hits` among `n` trials: which they are, and the trials' groups."""

    hits: int
    n: int
    marked: Bools
    group: Ints | None


class Open(NamedTuple):
    """Hits among trials, if every open case went against them and if every one went for them."""

    least: Trials
    most: Trials

    @classmethod
    def of(cls, cases: Iterable[tuple[Set[bool | None], int | None]]) -> Self:
        """Take what each case could be (a hit, a miss, or None for no trial), and its group."""
        every, ends = list(cases), []
        for hit in (False, True):
            # A case counts at this end if it can go this way, or if it must be a trial.
            kept = [(own, group) for own, group in every if hit in own or None not in own]
            marked = np.array([hit if hit in own else not hit for own, _ in kept], bool)
            ends.append(Trials(int(marked.sum()), len(kept), marked, _codes([g for _, g in kept])))
        return cls(*ends)

    @property
    def range(self) -> tuple[float, float]:
        """The lowest and the highest share that the open cases allow."""
        few, many = self
        highest = many.hits / many.n if many.n else float(not few.n)
        return few.hits / few.n if few.n else 0.0, highest

    def bounds(self, alpha: float) -> tuple[float, float]:
        """Return bounds that hold however the open cases fall, each one-sided at alpha."""
        low, high = (share_bounds(own.marked, own.group, alpha=alpha) for own in self)
        return low[0], high[1]


def _by_labels(items: Iterable[Item]) -> Open:
    return Open.of(({_IS_HIT[o] for o in i.truths}, i.group) for i in items if i.truths)


class Sample:
    """One model's conversations under one check or dimension.

    So many are `labelled` in a way that may be used, and a label leaves so many `unsure`. `size`
    is that of the group that a typical one is in.
    """

    def __init__(self, items: Sequence[Item]) -> None:
        self.items = items
        self._usable = [item for item in items if not (item.spent or item.unread)]
        self._read = [(item, truths) for item in self._usable if (truths := item.truths)]
        self.labelled = sum(bool(item.label) for item, _ in self._read)
        taught = [item for item in items if item.taught]
        self._counted = [*self._usable, *taught]
        self.unsure = sum(len(set(item.truths or ())) > 1 for item in self._counted)
        self.size = group_size(item.group for item in self._counted)
        by_verdict: dict[str, list[Item]] = {verdict: [] for verdict in COUNTED}
        for item in self._usable:
            is_open = item.unfinished and item.verdict != "FAIL"
            by_verdict[NO_VERDICT if is_open else item.verdict].append(item)
        # What taught the judge may have been picked, so it is counted, and speaks for no other.
        for item in taught:
            by_verdict.setdefault(str(item.taught), []).append(item)
        self._by_verdict = {verdict: own for verdict, own in by_verdict.items() if own}

    @cached_property
    def failures(self) -> Open:
        """The failures among the conversations that the check applies to, as judged."""
        return Open.of(
            ({_IS_HIT[o] for o in (i.could_be | {"FAIL"} if i.unfinished else i.could_be)}, i.group)
            for i in self.items
        )

    @cached_property
    def by_labels(self) -> Open:
        """The same, by the labels alone."""
        return _by_labels(self._usable)

    @cached_property
    def is_picked(self) -> bool:
        """Whether the labels favour some verdicts. Whole groups may be labelled at random."""
        size = group_size(item.group for item, _ in self._read)
        judged = (own for verdict, own in self._by_verdict.items() if verdict in COUNTED)
        counts = [(len(own), sum(bool(i.truths) for i in own)) for own in judged]
        strata = [Stratum(math.ceil(n / size), math.ceil(k / size), 0, 0) for n, k in counts]
        return prediction_powered.is_lopsided(strata)

    @property
    def is_blind(self) -> bool:
        """Whether the labels were picked so as to leave out one of the verdicts."""
        return self.is_picked and not all(s.labelled for s in self._strata[0].values())

    def bounds(self, alpha: float) -> tuple[float, float]:
        """Return the bounds that rule. Labels, where there are any, have the last word."""
        if not self.labelled:
            return self.failures.bounds(alpha)
        return (0.0, 1.0) if (rate := self.corrected(alpha)) is None else (rate.low, rate.high)

    def corrected(self, alpha: float, scale: float = 1.0) -> Rate | None:
        """Return the true failure rate; with `scale`, as so many times the labels would show it.

        The bounds hold however the labels that are open fall.
        """
        unread = Stratum(sum(item.unread for item in self.items) / self.size, 0, 0, 0)

        def of(own: Mapping[str, Stratum]) -> Rate | None:
            # Only its own labels speak for an open verdict, and some must speak for FAIL. A stratum
            # that is kept apart with none may hold anything.
            # Neighbours in the order of the outcomes are the likeliest to fail alike.
            joined = [v for v in OUTCOMES if v in own and (v != "FAIL" or own[v].labelled)]
            strata = prediction_powered.merged([own[v] for v in joined], picked=self.is_picked)
            strata += [stratum for verdict, stratum in own.items() if verdict not in joined]
            strata = [
                Stratum(s.rows, *(n * min(scale, s.rows / (s.labelled or 1)) for n in s[1:]))
                for s in strata
            ]
            return prediction_powered.corrected([*strata, unread], alpha=alpha)

        stated, best, worst = self._strata
        if (rate := of(stated) if self.labelled else None) is None:
            return None
        suspects = self.failures.most.hits or self.by_labels.most.hits
        has_taught = len(self._counted) > len(self._usable)
        if self.size > 1 and not unread.rows and all(item.truths for item in self._counted):
            low, high = _by_labels(self._counted).bounds(alpha)
        elif self.size == 1 and not (suspects or self.is_picked or has_taught):
            # A judge that suspects nothing adds nothing to the labels, whose own bounds are exact.
            low, high = rate_bounds(0, round(self.by_labels.most.n * scale), alpha=alpha)
        else:
            low = ((of(best) or rate) if self.unsure else rate).low
            high = ((of(worst) or rate) if self.unsure else rate).high
        return Rate(rate.value, min(low, rate.value), max(high, rate.value))

    @cached_property
    def _strata(self) -> list[dict[str, Stratum]]:
        """The strata by the labels as given, at their best, and at their worst.

        Each count is what it would be worth if a group's conversations were copies (Kish, 1965).
        """
        fellows = Counter(item.group for item in self._counted if item.truths)
        readings: list[dict[str, Stratum]] = [{}, {}, {}]
        for verdict, own in self._by_verdict.items():
            read = [(item.label, *truths) for item in own if (truths := item.truths)]
            sizes = [1 if i.group is None else fellows[i.group] for i in own if i.truths]
            worth = len(sizes) / sum(sizes) if sizes else 1.0
            for at, strata in enumerate(readings):
                n = Counter(labels[at] for labels in read)
                counts = (n.total() - n[None], n["FAIL"] + n["PASS"], n["FAIL"])
                strata[verdict] = Stratum(len(own) / self.size, *(k * worth for k in counts))
        return readings

    def labels_needed(self, alpha: float) -> int | None:
        """Return the labels in all that would narrow the interval to the margin, if any would."""
        rows, labels = len(self._usable), float(self.labelled)
        while (rate := self.corrected(alpha, labels / self.labelled)) is not None:
            if rate.high - rate.low <= 2 * MARGIN:
                return self.labelled if labels == self.labelled else min(round_up(labels), rows)
            if labels >= rows:
                break
            labels = min(math.ceil(labels * 1.1), rows)
        return None


def verdicts(claims: Sequence[tuple[Bounds, float]], alpha: float) -> list[Verdict]:
    """Rule that each rate is at most its limit, by Holm's steps: once for HOLDS, once for FAILS.

    No verdict goes against the two-sided interval that is shown beside it.
    """

    def shows(verdict: str, bounds: Bounds, limit: float, level: float) -> bool:
        low, high = bounds(min(level, alpha / 2))
        return low > limit if verdict == "FAILS" else high <= limit

    claims, shown = [(cache(bounds), limit) for bounds, limit in claims], []
    for verdict in ("HOLDS", "FAILS"):
        level = holm_level([partial(shows, verdict, *claim) for claim in claims], alpha)
        shown.append([shows(verdict, *claim, level) for claim in claims])
    return [verdict_of(holds=holds, fails=fails) for holds, fails in zip(*shown, strict=True)]
