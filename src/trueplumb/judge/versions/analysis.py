"""The change in each check's failures from one version to another, and whether it is no worse."""

import math
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Literal, NamedTuple, Self

import numpy as np

from trueplumb.evidence.findings import Finding
from trueplumb.evidence.verdicts import Verdict, worst_of
from trueplumb.judge.analysis.samples import verdicts
from trueplumb.judge.findings import Cited, unseen_by
from trueplumb.judge.trials.analysis import Runs
from trueplumb.judge.trials.series import Basis, Mark, Series
from trueplumb.judge.versions.findings import ChangeDetails, ChangedTask, NoWorseDetails
from trueplumb.judge.versions.sides import Contrast, Side
from trueplumb.stats.arrays import Floats, Ints
from trueplumb.stats.calibration.sample_size import round_up
from trueplumb.stats.holm import holm
from trueplumb.stats.paired import Bounds
from trueplumb.stats.trials import (
    Terms,
    corrected_outcomes,
    p_value_of,
    sign_flip_tail,
    times_needed,
    unpaired_bounds,
)

USUAL_MARGIN = 0.05
# Signs are flipped if this share of the tasks has as many trials in each version, in so few steps.
_MOSTLY, _MOST_STEPS = 0.8, 200_000
_MOST_LISTED, _MOST_NEEDED = 50, 10_000_000


class _Pairing(NamedTuple):
    """Each version's tasks, the places of the `shared` ones in each, and of those that are `lone`.

    Versions that share too few tasks are not paired, and have neither.
    """

    runs: tuple[Runs, Runs]
    shared: tuple[Ints, Ints]
    lone: tuple[Ints, Ints]

    @classmethod
    def of(cls, old: Side, new: Side) -> Self:
        first, second = (Runs.of(own.tasks, own.clusters, own.unread) for own in (old, new))
        codes = np.unique(old.tasks), np.unique(new.tasks)
        _, ours, theirs = np.intersect1d(*codes, return_indices=True)
        none = np.empty(0, np.int64)
        if 2 * ours.size < min(codes[0].size, codes[1].size):
            return cls((first, second), (none, none), (none, none))
        lone = (
            none if new.sampled else np.setdiff1d(np.arange(codes[0].size), ours),
            none if old.sampled else np.setdiff1d(np.arange(codes[1].size), theirs),
        )
        return cls((first, second), (ours, theirs), lone)

    @property
    def n(self) -> int:
        """The tasks that the comparison rests on."""
        return self.shared[0].size or min(own.trials.size for own in self.runs)


class _Shares(NamedTuple):
    """Each task's share of failures: at either end of what is open, and with that left out.

    The check `applies` to a share of the conversations, surely and possibly.
    """

    terms: Terms
    value: Floats
    applies: tuple[float, float]

    @classmethod
    def of(cls, series: Series, runs: Runs, basis: Basis) -> Self:
        def by_task(values: Floats) -> Floats:
            return np.bincount(runs.task, values) / runs.trials

        best = worst = series.column(lambda mark: mark.fails)
        applies, reach = series.column(lambda mark: mark.applies), 1.0
        if basis == "labels":
            strata, read = series.strata, series.column(lambda m: m.truths is not None) == 1
            (best, weight), (worst, _), (applies, _) = (
                corrected_outcomes(strata, read, series.column(says))
                for says in (_fails_at_best, _fails_at_worst, _applies)
            )
            # A label speaks for others too, so one that is not yet seen could move a task so far.
            reach = max(float(by_task(weight).max()), 1.0)
        low, high = by_task(np.nan_to_num(best, nan=0.0)), by_task(np.nan_to_num(worst, nan=1.0))
        decided, failed = runs.tally(~np.isnan(best)), np.bincount(runs.task, np.nan_to_num(best))
        value = np.divide(failed, decided, out=np.full(failed.size, np.nan), where=decided > 0)
        sure, maybe = (float(by_task(np.nan_to_num(applies, nan=x)).mean()) for x in (0.0, 1.0))
        shares = float(np.clip(sure, 0, 1)), float(np.clip(maybe, 0, 1))
        return cls(Terms.of(low, high, runs.cluster, (1 - reach, reach)), value, shares)


def _fails_at_best(mark: Mark) -> bool | None:
    return mark.truths and mark.truths[0] == "FAIL"


def _fails_at_worst(mark: Mark) -> bool | None:
    return mark.truths and mark.truths[1] == "FAIL"


def _applies(mark: Mark) -> bool | None:
    return mark.truths and mark.truths[0] != "NOT_APPLICABLE"


class _Change:
    """One check in two versions. `limits` are the rises that HOLDS and that FAILS go by."""

    def __init__(
        self, contrast: Contrast, pairing: _Pairing, series: tuple[Series, Series], margin: float
    ) -> None:
        self.contrast, self._pairing, self._series = contrast, pairing, series
        bases = {own.basis for own in series}
        self._basis: Basis = bases.pop() if len(bases) == 1 else "judge"
        old, new = (_Shares.of(*own, self._basis) for own in zip(series, pairing.runs, strict=True))
        # A rule that seldom applies could otherwise fail every time, and stay within the margin.
        self.limits = [margin * (a + b) / 2 for a, b in zip(old.applies, new.applies, strict=True)]
        self._values, self._ends = (old.value, new.value), list[Terms]()
        if pairing.shared[0].size:
            self._values = old.value[pairing.shared[0]], new.value[pairing.shared[1]]
            both = ~np.isnan(self._values[0] + self._values[1])
            self._values = self._values[0][both], self._values[1][both]
            bounds = self._paired(old.terms, new.terms)
        else:
            bounds = self._unpaired(old.terms, new.terms)
        self.bounds = cache(bounds)

    def _paired(self, old: Terms, new: Terms) -> Bounds:
        """A task that one version lacks may be one that it lost, so it counts against a pass."""
        (runs, (a, b), (dropped, added)) = self._pairing
        reach = max(old.span[1], new.span[1])
        low, high = new.low[b] - old.high[a], new.high[b] - old.low[a]
        worst = np.concatenate([high, 1 - old.low[dropped], new.high[added]])
        clusters = np.concatenate([old.cluster[a], old.cluster[dropped], new.cluster[added]])
        unread = sum(own.unread for own in runs), 1 / min(float(r.trials.mean()) for r in runs)
        below, above = (
            Terms.of(terms, terms, cluster, (-reach, reach)).with_unread(*unread, (-1.0, 1.0))
            for terms, cluster in ((low, old.cluster[a]), (worst, clusters))
        )
        self._range, self._variance = (below.range[0], above.range[1]), above.variance
        self._unseen = reach / np.unique(above.cluster).size
        lower, upper, self._ends = below.bounds(), above.bounds(), [below, above]
        return lambda alpha: (lower(alpha)[0], upper(alpha)[1])

    def _unpaired(self, *sides: Terms) -> Bounds:
        old, new = (
            terms.with_unread(runs.unread, 1 / float(runs.trials.mean()), (0.0, 1.0))
            for terms, runs in zip(sides, self._pairing.runs, strict=True)
        )
        self._range = new.range[0] - old.range[1], new.range[1] - old.range[0]
        self._variance = old.variance + new.variance
        self._unseen = new.span[1] / np.unique(new.cluster).size
        return unpaired_bounds(old, new)

    def p_value(self) -> float:
        """Test that the versions are equal: exactly where it can be done, else by the bounds."""
        runs, shared, _ = self._pairing
        old, new = (own.trials[at] for own, at in zip(runs, shared, strict=True))
        even = np.flatnonzero(old == new)
        scale = math.lcm(*np.unique(old[even]).tolist())
        is_even = even.size > _MOSTLY * old.size and scale * even.size <= _MOST_STEPS
        if self._basis == "labels" or not is_even:
            return p_value_of(self.bounds)
        tails = []
        for sign, terms in zip((scale, -scale), self._ends, strict=True):
            steps = sign * terms.low * terms.weight
            against = max(-np.delete(steps, even).sum(), 0.0)
            tails.append(
                sign_flip_tail(np.rint(steps[even]).astype(int), terms.cluster[even], against)
            )
        return min(2 * min(tails), 1.0)

    def excess(self, alpha: float) -> tuple[float, float]:
        """Bound how far the change is over its limit."""
        low, high = self.bounds(alpha)
        return low - self.limits[1], high - self.limits[0]

    def finding(self, ruled: Verdict, p_value: float, alpha: float, claims: int) -> Finding:
        """`ruled` is what the bounds alone would say, and `p_value` is corrected."""
        old, new = (_mean(values) for values in self._values)
        (low, high), series = self.bounds(alpha / 2), self._series[0]
        shown: Literal["better", "worse"] | None = None
        if p_value <= alpha and not self._range[0] <= 0 <= self._range[1]:
            shown = "worse" if self._range[0] > 0 else "better"
        is_vouched = self._basis != "judge" and all(own.vouched for own in self._series)
        unseen = unseen_by(ruled, vouched=is_vouched, uncalled=self._series[1].uncalled)
        worse, better = self._changed_tasks()
        details = ChangeDetails(
            old=old,
            new=new,
            limit=self.limits[0],
            basis=self._basis,
            within=ruled == "HOLDS",
            shown=shown,
            open=sum(np.isnan(own.column(lambda m: m.best_known)).sum() for own in self._series),
            uncalled=self._series[1].uncalled,
            worse=len(worse),
            better=len(better),
            worse_tasks=[self._task(1, *own) for own in worse[:_MOST_LISTED]],
            better_tasks=[self._task(0, *own) for own in better[:_MOST_LISTED]],
        )
        value = None if old is None or new is None else new - old
        seen = low if value is None else value
        return Finding(
            id="change",
            scope=_scope(self.contrast) | {series.kind: series.name},
            value=value,
            n=self._pairing.n,
            interval=(max(min(low, seen), -1.0), min(max(high, seen), 1.0)),
            p_value=p_value,
            verdict=worst_of([ruled], unseen),
            unseen=unseen,
            alpha=alpha,
            rows_needed=self._needed(alpha, claims, shown) if ruled == "INCONCLUSIVE" else None,
            details=details.dump(),
        )

    def _needed(self, alpha: float, claims: int, shown: str | None) -> int | None:
        """Plan for equal versions, unless a difference is shown or the new one looks better."""
        (least, most), limit = self._range, self.limits[0]
        gap = limit - (most - least) - (least if shown else min(least, 0.0))
        if shown == "worse" and least > self.limits[1]:
            gap = least - self.limits[1]
        if gap <= 0 or not limit:
            return None
        times = times_needed(gap, self._variance, self._unseen, alpha / max(claims, 2))
        tasks = max(times, 1.1) * self._pairing.n
        return round_up(tasks) if tasks <= _MOST_NEEDED else None

    def _changed_tasks(self) -> tuple[list[tuple[int, int]], list[tuple[int, int]]]:
        """Return the tasks that fail more, and those that fail less; the furthest first."""
        (runs, (a, b), _), shares = self._pairing, []
        self._fails = [own.column(lambda mark: mark.best_known) for own in self._series]
        for fails, own, places in zip(self._fails, runs, (a, b), strict=True):
            failed, decided = own.tally(fails == 1)[places], own.tally(~np.isnan(fails))[places]
            shares.append(
                np.divide(failed, decided, out=np.full(a.size, np.nan), where=decided > 0)
            )
        rise = np.nan_to_num(shares[1] - shares[0])
        order = np.argsort(-np.abs(rise), kind="stable").tolist()
        worse, better = ([(a[at], b[at]) for at in order if s * rise[at] > 0] for s in (1, -1))
        return worse, better

    def _task(self, failing: int, *tasks: int) -> ChangedTask:
        side = (self.contrast.old, self.contrast.new)[failing]
        places = [
            np.flatnonzero(r.task == t) for r, t in zip(self._pairing.runs, tasks, strict=True)
        ]
        old, new = (fails[own] for fails, own in zip(self._fails, places, strict=True))
        at = int(places[failing][(old, new)[failing] == 1][0])
        bare = Cited(conversation=side.ids[at], verdict="FAIL", turn=None, quote="")
        return ChangedTask(
            task=side.names[at],
            old=[int(np.nansum(old)), old.size],
            new=[int(np.nansum(new)), new.size],
            cited=self._series[failing].cited.get(at, bare),
        )


def compared(contrasts: Sequence[Contrast], margin: float, alpha: float) -> Iterator[Finding]:
    """Yield each pair of versions' headline, and then its checks. All share one error rate."""
    pairings = [_Pairing.of(contrast.old, contrast.new) for contrast in contrasts]
    changes = [
        _Change(contrast, pairing, (old, new), margin)
        for contrast, pairing in zip(contrasts, pairings, strict=True)
        for old in contrast.old.series
        for new in contrast.new.series
        if (old.kind, old.name) == (new.kind, new.name) and old.name not in contrast.apart
    ]
    ruled = verdicts([(change.excess, 0.0) for change in changes], alpha)
    p_values = holm([change.p_value() for change in changes])
    found = [
        (change.contrast, change.finding(verdict, p_value, alpha, len(changes)))
        for change, verdict, p_value in zip(changes, ruled, p_values, strict=True)
    ]
    for contrast, pairing in zip(contrasts, pairings, strict=True):
        own = [finding for whose, finding in found if whose is contrast]
        yield from (_no_worse(contrast, pairing, own, margin, alpha), *own)


def _no_worse(
    contrast: Contrast, pairing: _Pairing, changes: Sequence[Finding], margin: float, alpha: float
) -> Finding:
    sides = contrast.old, contrast.new
    old, new = ({(series.kind, series.name) for series in side.series} for side in sides)
    details = NoWorseDetails(
        margin=margin,
        by=contrast.by,
        paired=pairing.shared[0].size,
        tasks=[runs.trials.size for runs in pairing.runs],
        conversations=[len(side.ids) for side in sides],
        lone=sum(own.size for own in pairing.lone),
        unread=[side.unread for side in sides],
        apart=sorted({*contrast.apart, *(name for _, name in old ^ new)}),
        unplaced=contrast.unplaced,
    )
    unseen = ["checks"] if details.apart else []
    verdict = worst_of((finding.verdict for finding in changes), unseen)
    if verdict != "FAILS":
        unseen += dict.fromkeys(doubt for finding in changes for doubt in finding.unseen)
    needs = [f.rows_needed for f in changes if f.rows_needed]
    return Finding(
        id="no_worse",
        scope=_scope(contrast),
        n=pairing.n,
        verdict=verdict,
        unseen=tuple(unseen),
        alpha=alpha,
        gates=True,
        rows_needed=max(needs) if verdict == "INCONCLUSIVE" and needs else None,
        details=details.dump(),
    )


def _scope(contrast: Contrast) -> dict[str, str]:
    of = {"of": contrast.model} if contrast.model else {}
    return {"old": contrast.old.name, "new": contrast.new.name, **of}


def _mean(values: Floats) -> float | None:
    known = values[~np.isnan(values)]
    return float(np.clip(known.mean(), 0, 1)) if known.size else None
