"""Prediction sets: every class whose probability reaches a threshold, with a promised coverage.

These are the smallest sets for honest probabilities (Sadinle, Lei and Wasserman 2019). The promise
holds with probability 1 - alpha for the very threshold that is found (Vovk 2012).
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, cast

import numpy as np

from trueplumb.calibration.analysis.slices import empty_slices
from trueplumb.calibration.analysis.splits import without_unscored
from trueplumb.calibration.findings.sets import ClassSet, SetsDetails, Shortfall
from trueplumb.calibration.findings.slices import SliceName
from trueplumb.errors import InputError
from trueplumb.evidence.findings import Finding
from trueplumb.evidence.verdicts import verdict_of, worst_of
from trueplumb.files.labels import Options
from trueplumb.metrics.scope import Scope, Slice, slices_of
from trueplumb.phrases import listed
from trueplumb.predictions.rows import UNKNOWN
from trueplumb.stats.arrays import Floats, Ints
from trueplumb.stats.calibration.forecasts import Forecasts
from trueplumb.stats.calibration.rounding import snap
from trueplumb.stats.calibration.sample_size import round_up, rows_to_settle
from trueplumb.stats.decisions.flags import OneClass
from trueplumb.stats.groups import renumbered

_SIZES_SHOWN = 10


@dataclass(frozen=True)
class _Rows:
    """A scope's probabilities by class, and the rows about which a promise is made."""

    scope: Scope
    per_class: bool

    @cached_property
    def stated(self) -> Floats:
        scope = self.scope
        if scope.yes_no:
            return snap(np.column_stack([1 - scope.stated, scope.stated]), scope.grid)
        return snap(cast("Floats", scope.rows.distribution), scope.grid)

    @property
    def lacks(self) -> tuple[str, ...]:
        """What keeps any sets from being made."""
        if not self.scope.yes_no and self.scope.rows.distribution is None:
            return ("no_distribution",)
        return ("other_options",) if self.per_class and not self.scope.shares_options else ()

    @cached_property
    def truth(self) -> Floats:
        """Each row's probability of its true class; below 0 if no set could hold that."""
        gold = self.scope.rows.gold
        given = self.stated[np.arange(gold.size), gold]
        return np.where((gold == UNKNOWN) | np.isnan(given), -1.0, given)

    @cached_property
    def names(self) -> list[str | None]:
        """The classes that each have a promise; None stands for all of them together."""
        rows = self.scope.rows
        return [*rows.option_sets[rows.option_set[0]]] if self.per_class else [None]

    @cached_property
    def weight(self) -> Floats | None:
        """Weights that depend on the true class alone say nothing within a class."""
        weight, gold = self.scope.weight, self.scope.rows.gold
        if weight is None or not self.per_class:
            return weight
        _, first, member = np.unique(gold, return_index=True, return_inverse=True)
        return None if np.allclose(weight, weight[first][member]) else weight

    def claims(self) -> Iterator[list["_Claim"]]:
        """Yield for each class its claim on all the rows, and then that in each slice."""
        scope, names = self.scope, [str(name) for name in self.names]
        gold = scope.rows.gold if self.per_class else np.zeros(scope.n, np.int64)
        parts = [None, *scope.filled_slices]
        within = [np.arange(scope.n) if part is None else part.rows for part in parts]
        split = [slices_of("", names, gold[at]) for at in within]
        for name, *classes in zip(self.names, *split, strict=True):
            rest = without_unscored(scope, (own for own in names if name not in (None, own)))
            yield [
                _Claim(self, name, part, at[own.rows], self._unscored(rest, part))
                for part, at, own in zip(parts, within, classes, strict=True)
            ]

    def _unscored(self, scope: Scope, part: Slice | None) -> Floats:
        """Weigh the unscored groups as `weight` does the others."""
        if self.weight is None and scope.weight is not None:
            return np.ones(scope.unscored_rows(part))
        unit = 1 if self.weight is None or part is None else self.weight[part.rows].mean()
        return np.asarray(scope.unscored(part) * unit)


@dataclass(frozen=True)
class _Claim:
    """The coverage of one class, or of all, in one slice or in all. Unscored rows count against."""

    of: _Rows
    name: str | None
    part: Slice | None
    rows: Ints
    unscored: Floats

    @cached_property
    def _as_recall(self) -> OneClass:
        """A set misses its row where the true class's probability is under the threshold."""
        scope, truth, yes = self.of.scope, self.of.truth[self.rows], np.ones(self.rows.size, bool)
        group = None if scope.group is None else renumbered(scope.group[self.rows])
        weight = None if self.of.weight is None or not truth.size else self.of.weight[self.rows]
        most = np.broadcast_to(scope.heaviest, (2, truth.size))
        rows = Forecasts.rounded_to(
            None,
            truth,
            yes,
            probability=truth,
            group=group,
            weight=weight,
            ceilings=None if weight is None else most,
        )
        return OneClass(rows, self.unscored / (1 if weight is None else weight.mean()), yes=True)

    def bounds(self, threshold: float, alpha: float) -> tuple[float, float]:
        fewest, most = self._as_recall.test(threshold).bounds(alpha)
        return 1 - most, 1 - fewest

    def highest(self, coverage: float, alpha: float) -> float | None:
        """Return the highest threshold that shows the coverage."""
        edge = self._as_recall.edge(round(1 - coverage, 12), alpha)
        if edge is not None and edge >= 0:
            return edge
        return 0.0 if self.is_certain(0.0) else None

    def is_certain(self, threshold: float) -> bool:
        """Say whether this is a class that every set holds."""
        return self.name is not None and threshold <= 0 and not self.unscored.size

    def covered(self, threshold: float) -> float | None:
        weight = None if self.of.weight is None else self.of.weight[self.rows]
        held = self.of.truth[self.rows] >= threshold
        return float(np.average(held, weights=weight)) if held.size else None

    def shortfall(self, threshold: float) -> Shortfall:
        part = self.part and SliceName(by=self.part.by, slice=self.part.name)
        covered = self.covered(threshold)
        return Shortfall(name=self.name, part=part, rows=self.rows.size, covered=covered)


def sought_sets(scope: Scope, coverage: float, *, per_class: bool, share: float = 1.0) -> Finding:
    """Return the smallest sets that keep the coverage. The rows are this share of the user's.

    The classes share alpha. Slices need not, since the lowest of their thresholds is kept.
    """
    rows = _Rows(scope, per_class)
    if rows.lacks:
        return _impossible(rows, coverage)
    alpha, classes = scope.settings.alpha / len(rows.names), list(rows.claims())
    found = [[claim.highest(coverage, alpha) for claim in claims] for claims in classes]
    thresholds = [min(own or 0.0 for own in each) for each in found]
    pairs = zip(chain(*classes), chain(*found), strict=True)
    stuck = [claim for claim, own in pairs if own is None]
    details, unseen = _details(rows, coverage), _unseen(rows)
    if not (stuck or unseen) and any(thresholds):
        size, details = _applied(rows, classes, thresholds, details)
        return scope.finding("sets", details, value=size, verdict="HOLDS", gates=True)
    largest = max(classes, key=lambda claims: claims[0].rows.size)
    weakest, needed = min(stuck or largest, key=lambda claim: claim.rows.size), None
    if weakest.rows.size and weakest.covered(0) == 1 and not (unseen or details.unscored):
        # With this many, the threshold can be the least probability that a true class got.
        fewest = math.log(alpha) / math.log(coverage) * scope.group_size
        needed = round_up(max(fewest / weakest.rows.size, 1.25) * scope.n / share)
    details = details.changed(weakest=weakest.shortfall(0))
    return scope.finding(
        "sets", details, verdict="INCONCLUSIVE", gates=True, unseen=unseen, rows_needed=needed
    )


def checked_sets(scope: Scope, kept: dict[str, Any], by: list[str]) -> Finding:
    """Rule on a policy's sets. All claims must pass, so only FAILS is corrected for them."""
    rows, coverage, alpha = _Rows(scope, kept["per_class"]), kept["coverage"], scope.settings.alpha
    if rows.lacks:
        return _impossible(rows, coverage)
    details = _details(rows, coverage).changed(of_policy=True, overlap=scope.reused)
    if (thresholds := _thresholds(kept, rows.names)) is None:
        return scope.finding("sets", details, verdict="INCONCLUSIVE", gates=True)
    classes = list(rows.claims())
    tests = [(c, at) for claims, at in zip(classes, thresholds, strict=True) for c in claims]
    lows = [1.0 if c.is_certain(at) else c.bounds(at, alpha)[0] for c, at in tests]
    verdicts = [
        verdict_of(holds=low >= coverage, fails=c.bounds(at, alpha / len(tests))[1] < coverage)
        for (c, at), low in zip(tests, lows, strict=True)
    ]
    details = details.changed(unsliced=sorted(set(by) - set(details.by)))
    gaps = {"reused": scope.reused, "unsliced": details.unsliced}
    unseen = _unseen(rows) + tuple(key for key, gap in gaps.items() if gap)
    verdict, needed = worst_of(verdicts, unseen), None
    claim, at = tests[min(range(len(tests)), key=lambda i: (verdicts[i] != "FAILS", lows[i]))]
    size, details = _applied(rows, classes, thresholds, details)
    if verdict != "HOLDS":
        details = details.changed(weakest=claim.shortfall(at))
    if verdict == "INCONCLUSIVE" and claim.rows.size and not (unseen or details.unscored):
        seen = claim.rows.size
        more = rows_to_settle(1 - (claim.covered(at) or 0), 1 - coverage, seen, alpha=alpha) / seen
        needed = round_up(more * scope.design_effect * scope.n)
    return scope.finding(
        "sets", details, value=size, verdict=verdict, gates=True, unseen=unseen, rows_needed=needed
    )


def _impossible(rows: _Rows, coverage: float) -> Finding:
    details = SetsDetails(coverage=coverage, per_class=rows.per_class, after_map=False)
    return rows.scope.finding(
        "sets", details, verdict="INCONCLUSIVE", gates=True, unseen=rows.lacks
    )


def _thresholds(kept: dict[str, Any], names: list[str | None]) -> list[float] | None:
    if not kept["thresholds"]:
        return None if kept["threshold"] is None else [kept["threshold"]]
    known, values = Options(list(kept["thresholds"])), list(kept["thresholds"].values())
    if sorted(places := [known.find(str(name)) for name in names]) != list(range(len(values))):
        raise InputError(
            f"The policy's sets are of the classes {listed(known.names)}, and these rows have "
            f"{listed(map(str, names))}. Name them alike, or make a new policy."
        )
    return [values[at] for at in places]


def _unseen(rows: _Rows) -> tuple[str, ...]:
    outside = rows.per_class and (rows.scope.rows.gold == UNKNOWN).any()
    gaps = {"empty": empty_slices(rows.scope), "outside": outside}
    return tuple(key for key, gap in gaps.items() if gap)


def _details(rows: _Rows, coverage: float) -> SetsDetails:
    scope, blind = rows.scope, None
    if scope.shares_options and not rows.per_class:
        counts = np.bincount(scope.rows.gold + 1, scope.weight)[1:]
        reached = np.sort(counts)[::-1].cumsum() >= coverage * scope.n
        blind = int(reached.argmax()) + 1 if reached.any() else None
    return SetsDetails(
        coverage=coverage,
        per_class=rows.per_class,
        after_map=scope.recalibrated,
        classes=rows.stated.shape[1],
        blind_size=blind,
        by=scope.slice_columns,
        empty=empty_slices(scope),
        unscored=scope.unscored_rows(None),
        grouped=scope.is_grouped,
    )


def _applied(
    rows: _Rows, classes: list[list[_Claim]], thresholds: list[float], details: SetsDetails
) -> tuple[float, SetsDetails]:
    """Return the mean size of the sets that these thresholds make, and all else about them."""
    scope, limits = rows.scope, np.array(thresholds)
    sizes = (rows.stated >= limits).sum(axis=1)
    each = [
        ClassSet(name=whole.name, threshold=at, rows=whole.rows.size, covered=whole.covered(at))
        for (whole, *_), at in zip(classes, thresholds, strict=True)
        if whole.name is not None
    ]
    return scope.mean(sizes), details.changed(
        threshold=None if each else thresholds[0],
        each=each,
        covered=scope.mean(rows.truth >= (limits[scope.rows.gold] if each else limits)),
        sizes=(np.bincount(sizes.clip(max=_SIZES_SHOWN), scope.weight, 3) / scope.n).tolist(),
    )
