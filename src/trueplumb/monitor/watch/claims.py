"""A claim is one promise on all the rows or on one slice. This says what each row adds to it.

A row whose outcome is not known stands at its best for an alarm, and at its worst for a pass. So
neither depends on why a label is missing, or on when it comes.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from trueplumb import policy
from trueplumb.monitor.watch.record import (
    MOST_MEMBERS,
    NO,
    OTHER,
    UNKNOWN,
    UNUSABLE,
    YES,
    Promise,
    Record,
    Rows,
    code_of,
)
from trueplumb.policy import Rule
from trueplumb.stats.arrays import Amounts, Bools, Floats, Ints
from trueplumb.stats.calibration.bins import cuts_of, equal_width_edges
from trueplumb.stats.sequential.change import stakes_up_from
from trueplumb.stats.sequential.ratio import Moments

_BINS = 10
_CUTS = cuts_of(equal_width_edges(_BINS))
# ECE is the largest mean gap under any choice of a sign for each bin. An alarm tries these: one
# sign below 0, 0.5, 0.8 or 0.9, and the other above it.
_ABOVE = np.where(np.arange(_BINS) >= np.array([[0], [5], [8], [9]]), 1.0, -1.0)
_SIGNS = np.vstack([_ABOVE, -_ABOVE])
# The least stake suits odds of a bad row that are a twentieth too high, or a gap of 0.005.
_LEAST_ODDS, _LEAST_GAP_STAKE = 0.05, 0.04
# Shares of alpha: of calibration beside the promises, and of the slices beside the whole.
_FOR_CALIBRATION, _FOR_SLICES = 0.2, 0.5
# Half of a column's share goes to its first so many slices, and some is left for any later one.
_FIRST_SLICES = 8
# The newest rows may hold so many bad ones more than a limit allows, and one more for each e-fold
# of the claims. A rate of four fifths of the limit goes beyond that on about 1 look in 30.
_SLACK = 7


class Claim(NamedTuple):
    """A promise by its place, and any slice by the places of its column and its value."""

    promise: int
    column: int = -1
    slice: int = -1

    @property
    def key(self) -> str:
        """Its name in a stored watch."""
        return " ".join(map(str, self))


def share_of_alpha(record: Record, claim: Claim) -> float:
    """Return a claim's part of the error rate. The parts of all that could ever arise total 1."""
    own = record.promises[claim.promise].kind == "calibration"
    kin = sum((promise.kind == "calibration") == own for promise in record.promises)
    family = _FOR_CALIBRATION if own else 1 - _FOR_CALIBRATION
    share = (1 if kin == len(record.promises) else family) / kin
    if claim.column < 0:
        return share * (1 - _FOR_SLICES if record.columns else 1)
    rank = claim.slice + _FIRST_SLICES
    return share * _FOR_SLICES / len(record.columns) * _FIRST_SLICES / (rank * (rank + 1))


@dataclass(frozen=True)
class Outcomes:
    """The rows that a claim could be about, by their places `at`.

    `counts` says whether a row is one of those that the rate is of, and `bad` whether it is bad:
    1, 0 or UNKNOWN. For calibration, `bad` says whether the event came whose chance is `p`.
    """

    promise: Promise
    at: Ints
    counts: Amounts
    bad: Amounts
    p: Floats
    weight: Floats
    group: Ints

    def take(self, rows: Ints | Bools | slice) -> "Outcomes":
        """Return some of the rows."""
        names = ("at", "counts", "bad", "p", "weight", "group")
        return replace(self, **{name: getattr(self, name)[rows] for name in names})

    @cached_property
    def is_open(self) -> Bools:
        """Which rows could still go either way."""
        return np.asarray((self.counts < 0) | ((self.counts > 0) & (self.bad < 0)))

    @property
    def is_gap(self) -> bool:
        """Whether the claim is about calibration, and not about a share of the rows."""
        return self.promise.kind == "calibration"

    @property
    def stakes(self) -> Floats:
        """The shares of wealth that are bet on `payoffs`."""
        least = _LEAST_GAP_STAKE if self.is_gap else _LEAST_ODDS * self.promise.rate
        return stakes_up_from(least, 4 if self.is_gap else 10)

    def best(self) -> tuple[Floats, Floats]:
        """Return each row's part, as (kinds of departure, rows), and its size, both at best."""
        if self.is_gap:
            signs, middle, reach = _SIGNS[:, self._bins], *self._gaps()
            return signs * middle - reach, self.weight
        part = (self.counts > 0) & (self.bad > 0)
        size = (self.counts > 0) | ((self.counts < 0) & (self.bad <= 0))
        return (part * self.weight)[None], size * self.weight

    def payoffs(self, cap: float) -> Floats:
        """Return what each unit wins for a bet that the limit is broken. None loses more than 1."""
        (part, size), rate = self.best(), self.promise.rate
        return self._by_unit((part - rate * size) / (cap * (rate + self.is_gap)))

    def worst(self) -> Moments:
        """Sum the rows up for a bound from above."""
        if self.is_gap:
            middle, reach = self._gaps()
            most, size = self._by_unit(np.abs(middle) + reach), self._by_unit(self.weight)
            total = np.abs(np.bincount(self._bins, middle)).sum() + reach.sum()
            # These moments bound those of every choice of signs, so one bound covers them all.
            return Moments.of(-most, size, self.cap)._replace(part=float(total))
        part, size = self._at_worst()
        return Moments.of(self._by_unit(part[0]), self._by_unit(size), self.cap)

    def newest(self, claims: int, *, at_worst: bool) -> float:
        """Return the least limit that every stretch up to the last row keeps, with some slack."""
        part, size = (
            own[..., ::-1].cumsum(axis=-1)
            for own in (self._at_worst() if at_worst else self.best())
        )
        slack = (_SLACK + np.log(claims)) * self.cap * (1 + self.is_gap)
        return float(((part - slack).clip(0) / size.clip(1e-30)).max(initial=0))

    def _at_worst(self) -> tuple[Floats, Floats]:
        if self.is_gap:
            signs, middle, reach = _SIGNS[:, self._bins], *self._gaps()
            return signs * middle + reach, self.weight
        part = (self.counts != 0) & (self.bad != 0)
        return (part * self.weight)[None], (part | (self.counts > 0)) * self.weight

    def good(self) -> Moments:
        """Sum up the good rows at their most, for a bound from below."""
        part, size = self.best()
        return Moments.of(self._by_unit(size - part[0]), self._by_unit(size), self.cap)

    @cached_property
    def cap(self) -> float:
        """The weight of the heaviest unit, which is a group or else a row."""
        return float(self._by_unit(self.weight).max(initial=0))

    @property
    def ends(self) -> Ints:
        """The place of each unit's last row. The units are in this order."""
        return self.at if self._units is None else self.at[self._units[1]]

    @cached_property
    def _units(self) -> tuple[Ints, Ints] | None:
        if not self.group.any():
            return None
        every = np.arange(self.at.size)
        _, from_end, member = np.unique(self.group[::-1], return_index=True, return_inverse=True)
        last = np.where(self.group == 0, every, every[-1] - from_end[member[::-1]])
        ends, unit = np.unique(last, return_inverse=True)
        return unit, ends

    def _by_unit(self, values: Floats) -> Floats:
        if self._units is None:
            return values
        if values.ndim == 2:
            return np.array([self._by_unit(own) for own in values])
        return np.asarray(np.bincount(self._units[0], values), np.float64)

    @cached_property
    def _bins(self) -> Ints:
        return np.searchsorted(_CUTS, self.p)

    def _gaps(self) -> tuple[Floats, Floats]:
        """Return the middle of what each outcome less its chance may be, and the reach from it."""
        middle = np.where(self.counts < 0, 0, np.where(self.bad < 0, 0.5, self.bad) - self.p)
        reach = np.where(self.counts < 0, 1, np.where(self.bad < 0, 0.5, 0))
        return middle * self.weight, reach * self.weight


def claims_in(
    record: Record, rows: Rows, *, are_drawn: bool = True
) -> Iterator[tuple[Claim, Outcomes]]:
    """Yield each promise on all the rows, and then on each slice that has some."""
    for number in range(len(record.promises)):
        yield (
            Claim(number),
            (whole := outcomes_of(record, Claim(number), rows, are_drawn=are_drawn)),
        )
        for column in range(len(record.columns)):
            codes = rows["slice"][whole.at, column]
            for code in np.flatnonzero(np.bincount(codes[codes >= 0])).tolist():
                yield Claim(number, column, code), whole.take(np.flatnonzero(_within(codes, code)))


def _within(codes: Amounts, code: int) -> Bools:
    """A line that could not be read may be of any slice."""
    return np.asarray((codes == code) | (codes == UNKNOWN))


def outcomes_of(record: Record, claim: Claim, rows: Rows, *, are_drawn: bool = True) -> Outcomes:
    """Return what some kept rows add to one claim.

    Where labels are random, a row is drawn for those rules alone that it has a label for.
    """
    promise = record.promises[claim.promise]
    use = rows["use"][:, promise.rule]
    pool, counts, bad = _judged(promise, record.rules[promise.rule], rows)
    pool = (pool & (use != OTHER)) | (lost := use == UNUSABLE)
    if are_drawn and record.terms.random_labels and len(record.rules) > 1:
        pool &= rows["right"][:, promise.rule] >= 0
    if claim.column >= 0:
        pool &= _within(rows["slice"][:, claim.column], claim.slice)
    at = np.flatnonzero(pool)
    counts, bad = (np.where(lost, UNKNOWN, own)[at] for own in (counts, bad))
    p, weight = rows["p"][at, promise.rule].astype(float), rows["weight"][at].astype(float)
    return Outcomes(promise, at, counts, bad, p, weight, rows["group"][at])


def _judged(promise: Promise, rule: Rule, rows: Rows) -> tuple[Bools, Amounts, Amounts]:
    """Return the rows that a promise could be about, whether each is, and whether it is bad."""
    said, truth, right = (rows[name][:, promise.rule] for name in ("said", "truth", "right"))
    every, code = np.ones(len(rows), bool), 1 if promise.of is None else code_of(rule, promise.of)
    if promise.kind == "calibration":
        return every, every, truth if rule["type"] == "noul" else right
    if promise.kind == "error":
        acted = rows["act"][:, promise.rule] > 0
        return acted if promise.of is None else acted & (said == code), every, _not(right)
    is_class = np.where(truth >= 0, truth == code, np.where((right == 0) & (said == code), 0, -1))
    if promise.kind == "coverage":
        members = rows["set"][:, promise.rule]
        if promise.of is None:
            return every, every, _not(_is_member(rule, members, truth))
        return every, is_class, _not(_is_member(rule, members, np.full(len(rows), code)))
    flag = rows["flag"][:, promise.rule, code if policy.flags_each_class(rule) else 0]
    if promise.kind == "precision":
        return flag == YES, every, _not(is_class)
    if promise.kind == "recall":
        return every, is_class, flag == NO
    return every, _not(is_class), flag == YES


def _not(marks: Amounts) -> Amounts:
    return np.where(marks < 0, UNKNOWN, 1 - marks)


def _is_member(rule: Rule, members: Amounts, code: Amounts) -> Amounts:
    """A set is kept as a bit for each class or, where a rule lists none, as its first members."""
    if rule["classes"]:
        known = code.clip(0, len(rule["classes"]) - 1)
        held = (members[np.arange(code.size), known // 32] >> (known % 32)) & (code == known)
    else:
        is_full = members[:, MOST_MEMBERS - 1] >= 0
        held = np.where((members == code[:, None]).any(axis=1), 1, np.where(is_full, UNKNOWN, 0))
    return np.where(code < 0, UNKNOWN, held)
