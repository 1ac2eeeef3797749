"""What a change did to the answers, read against what asking again unchanged does."""

from collections.abc import Callable, Container, Iterable, Iterator
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from trueplumb.evidence.findings import Finding, Floor
from trueplumb.stats.arrays import Bools, Floats, Ints
from trueplumb.stats.calibration.bins import equal_width_edges
from trueplumb.stats.calibration.ece import fill_bins
from trueplumb.stats.calibration.forecasts import Forecasts
from trueplumb.stats.distances import jensen_shannon
from trueplumb.stats.groups import renumbered
from trueplumb.stats.paired import Bounds, excess, excess_by_chance
from trueplumb.stats.tails import rate_bounds
from trueplumb.stress.analysis.answers import Answers
from trueplumb.stress.analysis.claims import Case, Terms
from trueplumb.stress.analysis.study import CHANGE, SHARE, Results, Sheet, Study, by_chance, means
from trueplumb.stress.findings import ChangeDetails, Figures
from trueplumb.stress.items import abstain_key
from trueplumb.stress.noise import KINDS
from trueplumb.stress.probes import COSTLY_SHARE

_FLOOR_DRAWS = 200
# An answer that differs from only one of two unchanged ones has the lowest excess that there is.
_LEAST_EXCESS = -0.5
_FILLER_ALPHA = 0.05


def _differ(first: Answers, second: Answers) -> Bools:
    return np.asarray(first.chosen != second.chosen)


class Break(NamedTuple):
    """`marks` finds the items on which two arms disagree; a failure is one more answer.

    If noise is marked more readily than a change is, then `noise_excuses` no pass. A change that
    `adds_filler` fails only if each kind of filler has the effect. Where the arms have other
    options, only a loss `of_accuracy` is a break.
    """

    marks: Callable[[Answers, Answers], Bools] = _differ
    noise_excuses: bool = True
    adds_filler: bool = False
    of_accuracy: bool = False


FLIPS, PADDING, LOSS = Break(), Break(adds_filler=True), Break(of_accuracy=True)


class _Effect:
    """What one arm did to each item: its `terms`, none of which can be under `least`.

    A term that is not known lies from `low` to `high`. Where a pass is at stake, an answer that
    was not seen, or is to only a part of the changed text, is taken at its worst.
    """

    def __init__(self, sheet: Sheet, arm: str, how: Break) -> None:
        self.sheet, self.arm, self.how, self.least = sheet, arm, how, CHANGE[0]
        self.own, self.paired, self.absent = sheet.arms[arm], sheet.paired(arm), sheet.absent(arm)
        self.terms = self.low = (sheet.accuracy - self.own.right) * self.paired
        (self._lose_accuracy if how.of_accuracy else self._flip)(sheet, self.own, self.paired)

    def _flip(self, sheet: Sheet, changed: Answers, paired: Bools) -> None:
        main, again, how = sheet.main, sheet.again, self.how
        pairs = ((main, again), (main, changed), (again, changed))
        sides = np.array([how.marks(*pair) & paired for pair in pairs], np.float64)
        self.terms, first, second = excess(*sides), main.failed & paired, again.failed & paired
        self.high = np.select(
            [changed.failed | changed.truncated | self.absent | (first & second), first, second],
            [1.0, sides[2], sides[1]],
            self.terms if how.noise_excuses else self.terms + sides[0],
        )
        # With no measure of the noise, only a loss of accuracy shows that a change is real.
        if sheet.twice:
            self.low, self.least = self.terms, _LEAST_EXCESS if how.marks is _differ else CHANGE[0]
        self.observed, self.reference = sides[1:].mean(axis=0), sides[0] if sheet.twice else None
        self.broke = (sides[1] == 1) & (sides[0] == 0)
        self.p95: Callable[[Bools], float] = lambda rows: excess_by_chance(*sides[:, rows]).p95

    def _lose_accuracy(self, sheet: Sheet, changed: Answers, paired: Bools) -> None:
        main, before = sheet.main, sheet.accuracy
        # An item that no option fits has no true one to lose, so a file owes no line for it.
        for item in np.flatnonzero(self.absent).tolist():
            self.absent[item] = main.truth(item) not in (None, abstain_key(main.questions[item]))
        known = np.where(changed.truncated, before, self.terms) + sheet.unanswered * paired
        self.high = np.where(changed.failed | self.absent, 1.0, known)
        self.observed, self.reference = before - self.terms, before
        self.broke = paired & (before == 1) & ~changed.right
        # Noise alone: an item that was right once in two has a variance of a half each time.
        variances = 0.75 * (paired & (before == 0.5))
        self.p95 = lambda rows: by_chance(variances[rows].sum(), rows.sum()).p95

    @cached_property
    def _left_alone(self) -> Bools:
        return np.asarray(self.sheet.study.trusted & self.sheet.reached(self.arm))

    def of_class(self, members: Bools, *, costly: bool) -> Case | None:
        """A class's figure is of all its items, those that the change leaves alone among them."""
        study = self.sheet.study
        rows = members & (self.paired if costly else self.paired | self._left_alone)
        seen = rows & self.paired if study.probes else rows
        return self.case(rows, of_class=True) if seen.any() else None

    def case(self, rows: Bools, *, of_class: bool = False) -> Case:
        """Return the case of some items."""
        study, padded = self.sheet.study, self.how.adds_filler and bool(self.sheet.study.probes)
        bounds = study.bounds(rows, self.low, self.high)
        if of_class:
            bounds = _sharpened(bounds, self.low[rows], study.cluster[rows], self.least)
        excused = padded and _of_one_filler(study, self.low, rows & self.paired)
        shares = {"observed": self.observed, "reference": self.reference, "absent": self.absent}
        return Case(
            self.arm,
            float(self.terms[rows].mean()),
            int(rows.sum()),
            (lambda alpha: (min(bounds(alpha)[0], 0.0), bounds(alpha)[1])) if excused else bounds,
            Figures(**means(rows, **shares), **causes(self.own, rows), one_filler=excused),
            Floor(mean=0.0, p95=self.p95(rows)) if self.sheet.twice else None,
            self.sheet.witnesses(rows & self.broke, self.own),
            spotless=not self.high[rows].any(),
            terms=Terms(rows, self.terms, self.high),
            arms=(self.arm,),
        )


def steady(
    sheet: Sheet, id_: str, arms: Iterable[str], how: Break = FLIPS, costly: Container[str] = ()
) -> Results:
    """Claim that no arm breaks more answers than the tolerance, beyond the model's own noise.

    The `costly` arms were tried on only some of the items.
    """
    if arms := _paired(sheet, arms):
        effects = (_Effect(sheet, arm, how) for arm in arms)
        cases = [effect.case(effect.paired | effect.absent) for effect in effects]
        claim = sheet.claim(id_, cases, reach=COSTLY_SHARE if costly else 1.0)
        effects = (_Effect(sheet.with_extras, arm, how) for arm in arms)
        yield sheet.by_class(claim, [partial(e.of_class, costly=e.arm in costly) for e in effects])
        yield from described(sheet, arms, how, id_, stopped=True)


def described(
    sheet: Sheet,
    arms: Iterable[str],
    how: Break = FLIPS,
    check: str | None = None,
    *,
    stopped: bool = False,
) -> Iterator[Finding]:
    """Give the share of answers that each arm changed, with its other figures, and no claim.

    The arms are `stopped` if a check decides how far they are asked.
    """
    study, main, again = sheet.study, sheet.main, sheet.again
    for arm in _paired(sheet, arms) if study.figures else ():
        looks = [arm] if stopped else []
        rows, changed, noise = sheet.paired(arm), sheet.arms[arm], how.marks(main, again)
        moved = (how.marks(main, changed).astype(np.float64) + how.marks(again, changed)) / 2
        most = sheet.interval(rows, noise, SHARE, looks)[1]
        floor = Floor(mean=noise[rows].mean(), p95=most) if sheet.twice else None
        details = ChangeDetails(
            check=check,
            **means(rows, accuracy=changed.right, accuracy_unchanged=sheet.accuracy),
            **means(rows, failed=changed.failed, truncated=changed.truncated),
            accuracy_change=sheet.interval(rows, changed.right - sheet.accuracy, CHANGE, looks),
            failures=dict(sorted(changed.failures.items())),
            **_divergence(sheet, changed, rows),
            **_honesty(study, changed, rows),
        )
        yield sheet.mean("change", details, rows, moved, arm=arm, floor=floor, arms=looks)


def causes(answers: Answers, rows: Bools) -> dict[str, Any]:
    """Return the failures, the cut texts and the ties, which are often a case's whole cause."""
    shares = means(rows, failed=answers.failed, truncated=answers.truncated, tied=answers.tied)
    return shares | {"failures": answers.failures}


def _paired(sheet: Sheet, arms: Iterable[str]) -> list[str]:
    return [arm for arm in arms if arm in sheet.arms and sheet.paired(arm).any()]


def _sharpened(bounds: Bounds, terms: Floats, cluster: Ints, least: float) -> Bounds:
    """Raise a lower bound where few clusters have nearly all their terms at 1.

    The bootstrap's three moments are too cautious there. If a share p of the clusters is wholly at
    1, and no term can be under `least`, the mean is at least p + (1 - p) * least, and p has an
    exact bound. The two bounds share the error rate.
    """
    intact = np.bincount(renumbered(cluster), terms < 1)
    broken, mean = int(np.count_nonzero(intact == 0)), float(terms.mean())

    def sharper(alpha: float) -> tuple[float, float]:
        share = rate_bounds(broken, intact.size, alpha=alpha / 2)[0]
        exact = min(share + (1 - share) * least, mean)
        return max(bounds(alpha / 2)[0], exact), bounds(alpha)[1]

    return sharper


def _of_one_filler(study: Study, terms: Floats, rows: Bools) -> bool:
    """Say whether there is a break, and a kind of filler that has little or no part in it."""
    if (mean := terms[rows].mean()) <= study.settings.tolerance:
        return False
    kinds = (rows & (np.arange(rows.size) % KINDS == kind) for kind in range(KINDS))
    return any(
        not own.any()
        or (terms[own].mean() < mean / 2 and study.bounds(own, terms, terms)(_FILLER_ALPHA)[0] <= 0)
        for own in kinds
    )


def _divergence(sheet: Sheet, answers: Answers, rows: Bools) -> dict[str, Any]:
    main, again = sheet.main, sheet.again
    if not (rows := rows & answers.whole & main.whole & again.whole).any():
        return {"divergence": None, "divergence_noise": None}
    first, second, changed = (
        a.stated[rows] / a.stated[rows].sum(axis=1, keepdims=True) for a in (main, again, answers)
    )
    moved = (jensen_shannon(first, changed) + jensen_shannon(second, changed)) / 2
    noise = jensen_shannon(first, second).mean() if sheet.twice else None
    return {"divergence": moved.mean(), "divergence_noise": noise}


def _honesty(study: Study, answers: Answers, rows: Bools) -> dict[str, Any]:
    if not (rows := rows & ~np.isnan(answers.confidence)).any():
        return dict.fromkeys(("confidence", "ece", "ece_floor"))
    forecasts = Forecasts.rounded_to(None, sure := answers.confidence[rows], answers.right[rows])
    edges, rng = equal_width_edges(study.settings.bins), study.settings.rng("ece")
    bins = fill_bins(forecasts, edges, rng, draws=_FLOOR_DRAWS)
    return {"confidence": sure.mean(), "ece": bins.ece(), "ece_floor": bins.floor().mean}
