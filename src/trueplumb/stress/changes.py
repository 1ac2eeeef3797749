"""What a change did to the answers, read against what asking again unchanged does."""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from trueplumb.evidence.findings import Finding, Floor
from trueplumb.metrics.answers import WORDS
from trueplumb.phrases import figure, percent
from trueplumb.stats.arrays import Bools, Floats
from trueplumb.stats.calibration.bins import equal_width_edges
from trueplumb.stats.calibration.ece import fill_bins
from trueplumb.stats.calibration.forecasts import Forecasts
from trueplumb.stats.paired import Bounds, excess, excess_by_chance, jensen_shannon, mean_bounds
from trueplumb.stats.tails import Z95
from trueplumb.stress.claims import Case, Claim
from trueplumb.stress.class_cases import CaseOf, by_class, sharpened
from trueplumb.stress.controls import abstain_key
from trueplumb.stress.filler import KINDS
from trueplumb.stress.sheets import Answers, Sheet
from trueplumb.stress.study import CHANGE, Study, figure_of, scope_of
from trueplumb.stress.witnesses import witnesses

_FLOOR_DRAWS = 200
# An answer that differs from only one of two unchanged ones has the lowest excess that there is.
_LEAST_EXCESS = -0.5
_FILLER_ALPHA = 0.05
_ONE_KIND = " Only one of two kinds of filler does this, so its words may be the cause."


def _differ(first: Answers, second: Answers) -> Bools:
    return np.asarray(first.chosen != second.chosen)


class Break(NamedTuple):
    """`marks` finds the items on which two arms disagree; a failure is one more answer.

    If noise is marked more readily than a change is, then `noise_excuses` no pass. A change that
    `adds_filler` fails only if each kind of filler has the effect.
    """

    marks: Callable[[Answers, Answers], Bools] = _differ
    verb: str = "change"
    noise_excuses: bool = True
    adds_filler: bool = False


_ANY_CHANGE = Break()


def steady(
    study: Study,
    sheet: Sheet,
    id_: str,
    title: str,
    arms: Sequence[str],
    how: Break = _ANY_CHANGE,
    costly: Collection[str] = (),
) -> Iterator[Claim | Finding]:
    """Claim that no arm changes more answers than the tolerance, beyond the model's own noise.

    The `costly` arms were tried on only some of the items.
    """
    if arms := _paired(sheet, arms):
        measure, limit = "the excess of changed answers", study.settings.tolerance
        cases = [
            _flips(study, sheet, arm, how)(sheet.paired(arm) | study.absent(sheet, arm), "")
            for arm in arms
        ]
        claim = Claim(id_, scope_of(sheet), title, measure, limit, cases)
        whole = sheet.with_extras
        ways = (_within(study, whole, a, _flips(study, whole, a, how), costly) for a in arms)
        yield by_class(study, sheet, claim, ways)
        yield from (change(study, sheet, arm, how) for arm in arms)


def as_accurate(
    study: Study,
    sheet: Sheet,
    id_: str,
    title: str,
    arms: Sequence[str],
    costly: Collection[str] = (),
) -> Iterator[Claim | Finding]:
    """Claim that no arm loses more accuracy than the tolerance: for arms with other options."""
    if arms := _paired(sheet, arms):
        measure, limit = "the loss of accuracy", study.settings.tolerance
        cases = [
            _loss(study, sheet, arm)(sheet.paired(arm) | _owed(study, sheet, arm), "")
            for arm in arms
        ]
        claim = Claim(id_, scope_of(sheet), title, measure, limit, cases)
        whole = sheet.with_extras
        ways = (_within(study, whole, arm, _loss(study, whole, arm), costly) for arm in arms)
        yield by_class(study, sheet, claim, ways)
        yield from (change(study, sheet, arm) for arm in arms)


def figures(study: Study, sheet: Sheet, arms: Sequence[str]) -> Iterator[Finding]:
    """Describe arms that take information away or add it, so that no claim is made of them."""
    return (change(study, sheet, arm) for arm in _paired(sheet, arms))


def unchanged_accuracy(sheet: Sheet) -> Floats:
    """Return how often each item was rightly answered unchanged: 0, a half or 1."""
    return (sheet.main.right.astype(np.float64) + (sheet.again or sheet.main).right) / 2


def change(study: Study, sheet: Sheet, arm: str, how: Break = _ANY_CHANGE) -> Finding:
    """Return the share of answers that an arm changed, with its other figures."""
    rows, own, main, again = sheet.paired(arm), sheet.arms[arm], sheet.main, sheet.again
    moved = (how.marks(main, own).astype(np.float64) + how.marks(again or main, own)) / 2
    before, floor = unchanged_accuracy(sheet), None
    if again is not None:
        noise = how.marks(main, again)
        floor = Floor(mean=float(noise[rows].mean()), p95=study.interval(noise, rows)[1])
    details: dict[str, Any] = {
        "accuracy": float(own.right[rows].mean()),
        "accuracy_unchanged": float(before[rows].mean()),
        "accuracy_change": study.interval(own.right - before, rows, CHANGE),
        "failed": float(own.failed[rows].mean()),
        "failures": dict(sorted(own.failures.items())),
        "truncated": float(own.truncated[rows].mean()),
        **_divergence(sheet, own, rows),
        **_honesty(study, own, rows),
    }
    text = _changed(sheet.title, arm, how, float(moved[rows].mean()), floor.mean if floor else None)
    text += (
        f" Accuracy goes from {percent(details['accuracy_unchanged'])} to "
        f"{percent(details['accuracy'])}."
    )
    if details["divergence"] is not None:
        text += f" The probabilities diverge by {figure(details['divergence'])} bits."
    return figure_of(
        sheet,
        "change",
        text,
        arm,
        value=float(moved[rows].mean()),
        n=int(rows.sum()),
        interval=study.interval(moved, rows),
        floor=floor,
        alpha=study.settings.alpha,
        details=details,
    )


def _paired(sheet: Sheet, arms: Sequence[str]) -> list[str]:
    return [arm for arm in arms if arm in sheet.arms and sheet.paired(arm).any()]


def _within(
    study: Study,
    sheet: Sheet,
    arm: str,
    case: Callable[[Bools, str], Case],
    costly: Collection[str],
) -> CaseOf:
    """A class's figure is of all its items, those that the change leaves as they are among them."""
    paired = sheet.paired(arm)

    def of_class(members: Bools, within: str) -> Case | None:
        rows = members & (paired if arm in costly else paired | study.trusted)
        return case(rows, within) if (rows & paired if study.probes else rows).any() else None

    return of_class


def _flips(study: Study, sheet: Sheet, arm: str, how: Break) -> Callable[[Bools, str], Case]:
    """Return the way to make an arm's case of some items, given the words that name them."""
    paired, own, main, again = sheet.paired(arm), sheet.arms[arm], sheet.main, sheet.again
    absent = study.absent(sheet, arm)
    pairs = ((main, again or main), (main, own), (again or main, own))
    sides = np.array([how.marks(*pair) & paired for pair in pairs], np.float64)
    low = beyond = excess(*sides)
    # Where a pass is at stake, an answer that was not seen, or is to only a part of the changed
    # text, is taken to be the worst that it could be.
    unknown = own.failed | own.truncated | absent
    first, second = (answers.failed & paired for answers in (main, again or main))
    high = np.select(
        [unknown | (first & second), first, second],
        [1.0, sides[2], sides[1]],
        beyond + sides[0] * (not how.noise_excuses),
    )
    least = _LEAST_EXCESS if again is not None and how.marks is _differ else CHANGE[0]
    if again is None:
        # With no measure of the noise, only a loss of accuracy shows that a change is real.
        low = (unchanged_accuracy(sheet) - own.right) * paired
    broke = (sides[1] == 1) & (sides[0] == 0)

    def case(rows: Bools, within: str) -> Case:
        floor = noise = None
        if again is not None:
            chance, noise = excess_by_chance(*sides[:, rows]), float(sides[0, rows].mean())
            floor = Floor(mean=chance.mean, p95=chance.p95)
        moved = float(sides[1:, rows].mean())
        says = _changed(sheet.title + within, arm, how, moved, noise) + why(own, rows, absent)
        bounds = mean_bounds(low[rows], high[rows], study.cluster[rows], CHANGE)
        if within:
            bounds = sharpened(bounds, low[rows], study.cluster[rows], least)
        if how.adds_filler and study.probes and _of_one_filler(study, low, rows & paired):
            bounds, says = _unable_to_fail(bounds), says + _ONE_KIND
        return Case(
            arm,
            float(beyond[rows].mean()),
            int(rows.sum()),
            bounds,
            says,
            floor,
            lambda: witnesses(study, sheet, rows & broke, own),
            spotless=not high[rows].any(),
        )

    return case


def _of_one_filler(study: Study, terms: Floats, rows: Bools) -> bool:
    """Say whether there is a break, and a kind of filler that has little or no part in it."""
    if (mean := terms[rows].mean()) <= study.settings.tolerance:
        return False
    kinds = (rows & (np.arange(rows.size) % KINDS == kind) for kind in range(KINDS))
    return any(
        not own.any()
        or (
            terms[own].mean() < mean / 2
            and mean_bounds(terms[own], terms[own], study.cluster[own], CHANGE)(_FILLER_ALPHA)[0]
            <= 0
        )
        for own in kinds
    )


def _unable_to_fail(bounds: Bounds) -> Bounds:
    return lambda alpha: (min(bounds(alpha)[0], 0.0), bounds(alpha)[1])


def _owed(study: Study, sheet: Sheet, arm: str) -> Bools:
    """Mark the lines that a file lacks. An item that no option fits has no true one to lose."""
    absent = study.absent(sheet, arm) & (sheet.main.gold >= 0)
    for item in np.flatnonzero(absent).tolist():
        question = sheet.questions[sheet.main.question[item]]
        absent[item] = question.options[sheet.main.gold[item]] != abstain_key(question)
    return absent


def _loss(study: Study, sheet: Sheet, arm: str) -> Callable[[Bools, str], Case]:
    paired, own, before = sheet.paired(arm), sheet.arms[arm], unchanged_accuracy(sheet)
    lost, absent = (before - own.right) * paired, _owed(study, sheet, arm)
    # The answer to a text that was cut short is taken to be wrong, where a pass is at stake.
    high = np.where(
        own.failed | absent, 1.0, np.where(own.truncated, before, lost) + sheet.unanswered * paired
    )

    def case(rows: Bools, within: str) -> Case:
        was, loss = float(before[rows].mean()), float(lost[rows].mean())
        says = (
            f"With {arm}, accuracy on {sheet.title}{within} goes from {percent(was)} to "
            f"{percent(was - loss)}.{why(own, rows, absent)}"
        )
        # Noise alone: an item that was right once in two has a variance of a half each time.
        spread = float(np.sqrt(0.75 * (before[rows & paired] == 0.5).sum()) / rows.sum())
        bounds = mean_bounds(lost[rows], high[rows], study.cluster[rows], CHANGE)
        return Case(
            arm,
            loss,
            int(rows.sum()),
            sharpened(bounds, lost[rows], study.cluster[rows], CHANGE[0]) if within else bounds,
            says,
            Floor(mean=0.0, p95=Z95 * spread) if sheet.again else None,
            lambda: witnesses(study, sheet, rows & paired & (before == 1) & ~own.right, own),
            spotless=not high[rows].any(),
        )

    return case


def _changed(title: str, arm: str, how: Break, share: float, noise: float | None) -> str:
    beside = "and nothing was asked twice to show how much of that is noise"
    if noise is not None:
        beside = f"against {percent(noise)} when asked again unchanged"
    return f"With {arm}, {percent(share)} of the answers to {title} {how.verb}, {beside}."


def why(own: Answers, rows: Bools, absent: Bools | None = None) -> str:
    """Name the failures, the cut texts and the ties, which are often the whole cause."""
    said = ""
    if failed := float(own.failed[rows].mean()):
        commonest = WORDS[max(sorted(own.failures), key=own.failures.__getitem__)]
        said += f" {percent(failed)} got no answer ({commonest})."
    if absent is not None and (lacking := float(absent[rows].mean())):
        said += f" {percent(lacking)} have no line in the file."
    if cut := float(own.truncated[rows].mean()):
        said += f" {percent(cut)} were cut short to fit the model."
    if tied := float(own.tied[rows].mean()):
        said += f" {percent(tied)} are ties, which the order of the options breaks."
    return said


def _divergence(sheet: Sheet, own: Answers, rows: Bools) -> dict[str, float | None]:
    main, again = sheet.main, sheet.again or sheet.main
    if not (rows := rows & own.whole & main.whole & again.whole).any():
        return {"divergence": None, "divergence_noise": None}
    first, second, changed = (
        a.stated[rows] / a.stated[rows].sum(axis=1, keepdims=True) for a in (main, again, own)
    )
    moved = (jensen_shannon(first, changed) + jensen_shannon(second, changed)) / 2
    noise = float(jensen_shannon(first, second).mean()) if sheet.again else None
    return {"divergence": float(moved.mean()), "divergence_noise": noise}


def _honesty(study: Study, own: Answers, rows: Bools) -> dict[str, float | None]:
    if not (rows := rows & ~np.isnan(own.confidence)).any():
        return dict.fromkeys(("confidence", "ece", "ece_floor"))
    forecasts = Forecasts.rounded_to(None, own.confidence[rows], own.right[rows])
    edges, rng = equal_width_edges(study.settings.bins), study.settings.rng("ece")
    bins = fill_bins(forecasts, edges, rng, draws=_FLOOR_DRAWS)
    sure = float(own.confidence[rows].mean())
    return {"confidence": sure, "ece": bins.ece(), "ece_floor": bins.floor().mean}
