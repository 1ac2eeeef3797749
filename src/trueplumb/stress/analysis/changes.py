"""What a change did to the answers, read against what asking again unchanged does."""

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from trueplumb.evidence.findings import Finding, Floor
from trueplumb.stats.arrays import Bools, Floats, Ints
from trueplumb.stats.calibration.bins import equal_width_edges
from trueplumb.stats.calibration.ece import fill_bins
from trueplumb.stats.calibration.forecasts import Forecasts
from trueplumb.stats.groups import renumbered
from trueplumb.stats.paired import Bounds, excess, excess_by_chance, jensen_shannon
from trueplumb.stats.tails import Z95, rate_bounds
from trueplumb.stress.analysis.answers import Answers
from trueplumb.stress.analysis.claims import Case
from trueplumb.stress.analysis.study import CHANGE, SHARE, Results, Sheet, Study
from trueplumb.stress.analysis.witnesses import witnesses
from trueplumb.stress.findings import ChangeDetails, Figures
from trueplumb.stress.probes.filler import KINDS
from trueplumb.stress.probes.questions import abstain_key
from trueplumb.stress.probes.subjects import AGAIN, COSTLY_SHARE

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


ANY_CHANGE, PADDING, LOSS = Break(), Break(adds_filler=True), Break(of_accuracy=True)


class _Effect(NamedTuple):
    """An arm's terms, none under `least`. One that is unknown lies from `low` to `high`."""

    terms: Floats
    low: Floats
    high: Floats
    least: float
    observed: Floats
    reference: Floats | None
    absent: Bools
    broke: Bools
    chance_p95: Callable[[Bools], float]


def steady(
    sheet: Sheet,
    id_: str,
    arms: Iterable[str],
    how: Break = ANY_CHANGE,
    costly: Collection[str] = (),
) -> Results:
    """Claim that no arm breaks more answers than the tolerance, beyond the model's own noise.

    The `costly` arms were tried on only some of the items.
    """
    if not (arms := _paired(sheet, arms)):
        return
    effect_of, whole, study = _loss if how.of_accuracy else _flips, sheet.with_extras, sheet.study

    def of_class(arm: str, effect: _Effect, members: Bools) -> Case | None:
        # A class's figure is of all its items, those that the change leaves as they are among them.
        paired = whole.paired(arm)
        rows = members & (paired if arm in costly else paired | study.trusted)
        if not (rows & paired if study.probes else rows).any():
            return None
        return _case(whole, arm, how, effect, rows, of_class=True)

    effects = {arm: effect_of(sheet, arm, how) for arm in arms}
    cases = [_case(sheet, a, how, own, sheet.paired(a) | own.absent) for a, own in effects.items()]
    claim = sheet.claim(id_, cases, reach=COSTLY_SHARE if costly else 1.0)
    yield sheet.by_class(claim, (partial(of_class, a, effect_of(whole, a, how)) for a in arms))
    yield from described(sheet, arms, how, id_)


def described(
    sheet: Sheet, arms: Iterable[str], how: Break = ANY_CHANGE, check: str | None = None
) -> Iterator[Finding]:
    """Give the share of answers that each arm changed, with its other figures, and no claim."""
    study, main, again = sheet.study, sheet.main, sheet.again
    for arm in _paired(sheet, arms):
        rows, own, noise = sheet.paired(arm), sheet.arms[arm], how.marks(main, again)
        moved = (how.marks(main, own).astype(np.float64) + how.marks(again, own)) / 2
        floor = Floor(mean=noise[rows].mean(), p95=study.interval(rows, noise, SHARE)[1])
        details = ChangeDetails(
            check=check,
            accuracy=own.right[rows].mean(),
            accuracy_unchanged=sheet.accuracy[rows].mean(),
            accuracy_change=study.interval(rows, own.right - sheet.accuracy, CHANGE),
            failed=own.failed[rows].mean(),
            failures=dict(sorted(own.failures.items())),
            truncated=own.truncated[rows].mean(),
            **_divergence(sheet, own, rows),
            **_honesty(study, own, rows),
        )
        measured = floor if AGAIN in sheet.arms else None
        yield sheet.mean("change", details, rows, moved, arm=arm, floor=measured)


def with_causes(own: Answers, rows: Bools, **figures: Any) -> Figures:
    """Add the failures, the cut texts and the ties, which are often the whole cause of a case."""
    failed, truncated, tied = (
        marks[rows].mean() for marks in (own.failed, own.truncated, own.tied)
    )
    return Figures(**figures, failed=failed, failures=own.failures, truncated=truncated, tied=tied)


def _paired(sheet: Sheet, arms: Iterable[str]) -> list[str]:
    return [arm for arm in arms if arm in sheet.arms and sheet.paired(arm).any()]


def _flips(sheet: Sheet, arm: str, how: Break) -> _Effect:
    paired, own, main, again = sheet.paired(arm), sheet.arms[arm], sheet.main, sheet.again
    pairs = ((main, again), (main, own), (again, own))
    sides = np.array([how.marks(*pair) & paired for pair in pairs], np.float64)
    beyond, absent, twice = excess(*sides), sheet.absent(arm), AGAIN in sheet.arms
    # Where a pass is at stake, an answer that was not seen, or is to only a part of the changed
    # text, is taken to be the worst that it could be.
    first, second = main.failed & paired, again.failed & paired
    high = np.select(
        [own.failed | own.truncated | absent | (first & second), first, second],
        [1.0, sides[2], sides[1]],
        beyond if how.noise_excuses else beyond + sides[0],
    )
    return _Effect(
        beyond,
        # With no measure of the noise, only a loss of accuracy shows that a change is real.
        beyond if twice else (sheet.accuracy - own.right) * paired,
        high,
        _LEAST_EXCESS if twice and how.marks is _differ else CHANGE[0],
        sides[1:].mean(axis=0),
        sides[0] if twice else None,
        absent,
        (sides[1] == 1) & (sides[0] == 0),
        lambda rows: excess_by_chance(*sides[:, rows]).p95,
    )


def _loss(sheet: Sheet, arm: str, _: Break) -> _Effect:
    paired, own, before = sheet.paired(arm), sheet.arms[arm], sheet.accuracy
    lost, absent, main = (before - own.right) * paired, sheet.absent(arm), sheet.main
    # An item that no option fits has no true one to lose, so a file owes no line for it.
    for item in np.flatnonzero(absent).tolist():
        absent[item] = main.truth(item) not in (None, abstain_key(main.questions[item]))
    # The answer to a text that was cut short is taken to be wrong, where a pass is at stake.
    known = np.where(own.truncated, before, lost) + sheet.unanswered * paired
    high, broke = np.where(own.failed | absent, 1.0, known), paired & (before == 1) & ~own.right

    def chance_p95(rows: Bools) -> float:
        # Noise alone: an item that was right once in two has a variance of a half each time.
        return Z95 * float(np.sqrt(0.75 * (before[rows & paired] == 0.5).sum()) / rows.sum())

    return _Effect(lost, lost, high, CHANGE[0], before - lost, before, absent, broke, chance_p95)


def _case(
    sheet: Sheet, arm: str, how: Break, effect: _Effect, rows: Bools, *, of_class: bool = False
) -> Case:
    study, own, low = sheet.study, sheet.arms[arm], effect.low
    bounds = study.bounds(rows, low, effect.high)
    if of_class:
        bounds = _sharpened(bounds, low[rows], study.cluster[rows], effect.least)
    padded = how.adds_filler and bool(study.probes)
    one_filler = padded and _of_one_filler(study, low, rows & sheet.paired(arm))
    figures = with_causes(
        own,
        rows,
        observed=effect.observed[rows].mean(),
        reference=None if effect.reference is None else effect.reference[rows].mean(),
        absent=effect.absent[rows].mean(),
        one_filler=one_filler,
    )
    return Case(
        arm,
        float(effect.terms[rows].mean()),
        int(rows.sum()),
        (lambda alpha: (min(bounds(alpha)[0], 0.0), bounds(alpha)[1])) if one_filler else bounds,
        figures,
        Floor(mean=0.0, p95=effect.chance_p95(rows)) if AGAIN in sheet.arms else None,
        witnesses(sheet, rows & effect.broke, own),
        spotless=not effect.high[rows].any(),
    )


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


def _divergence(sheet: Sheet, own: Answers, rows: Bools) -> dict[str, Any]:
    main, again = sheet.main, sheet.again
    if not (rows := rows & own.whole & main.whole & again.whole).any():
        return {"divergence": None, "divergence_noise": None}
    first, second, changed = (
        a.stated[rows] / a.stated[rows].sum(axis=1, keepdims=True) for a in (main, again, own)
    )
    moved = (jensen_shannon(first, changed) + jensen_shannon(second, changed)) / 2
    noise = jensen_shannon(first, second).mean() if AGAIN in sheet.arms else None
    return {"divergence": moved.mean(), "divergence_noise": noise}


def _honesty(study: Study, own: Answers, rows: Bools) -> dict[str, Any]:
    if not (rows := rows & ~np.isnan(own.confidence)).any():
        return dict.fromkeys(("confidence", "ece", "ece_floor"))
    forecasts = Forecasts.rounded_to(None, sure := own.confidence[rows], own.right[rows])
    edges, rng = equal_width_edges(study.settings.bins), study.settings.rng("ece")
    bins = fill_bins(forecasts, edges, rng, draws=_FLOOR_DRAWS)
    return {"confidence": sure.mean(), "ece": bins.ece(), "ece_floor": bins.floor().mean}
