"""What a change did to the answers, read against what asking again unchanged does."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from trueplumb.evidence.findings import Finding, Floor
from trueplumb.measures.answering import WORDS
from trueplumb.phrases import figure, percent
from trueplumb.stats.arrays import Bools, Floats
from trueplumb.stats.binning import equal_width_edges
from trueplumb.stats.ece import fill_bins
from trueplumb.stats.forecasts import Forecasts
from trueplumb.stats.paired import excess, excess_by_chance, jensen_shannon, mean_bounds
from trueplumb.stats.tails import Z95
from trueplumb.stress.claims import Case, Claim
from trueplumb.stress.sheets import Answers, Sheet
from trueplumb.stress.study import CHANGE, Study, figure_of, scope_of
from trueplumb.stress.witnesses import witnesses

_FLOOR_DRAWS = 200


def _differ(first: Answers, second: Answers) -> Bools:
    return np.asarray(first.chosen != second.chosen)


class Break(NamedTuple):
    """`marks` finds the items on which two arms disagree; a failure is one more answer.

    If noise is marked more readily than a change is, then `noise_excuses` no pass.
    """

    marks: Callable[[Answers, Answers], Bools] = _differ
    verb: str = "change"
    noise_excuses: bool = True


_ANY_CHANGE = Break()


def steady(
    study: Study, sheet: Sheet, id_: str, title: str, arms: Sequence[str], how: Break = _ANY_CHANGE
) -> Iterator[Claim | Finding]:
    """Claim that no arm changes more answers than the tolerance, beyond the model's own noise."""
    arms = _paired(sheet, arms)
    if cases := [_flips(study, sheet, arm, how) for arm in arms]:
        measure = "the excess of changed answers"
        yield Claim(id_, scope_of(sheet), title, measure, study.settings.tolerance, cases)
        yield from (change(study, sheet, arm, how) for arm in arms)


def as_accurate(
    study: Study, sheet: Sheet, id_: str, title: str, arms: Sequence[str]
) -> Iterator[Claim | Finding]:
    """Claim that no arm loses more accuracy than the tolerance: for arms with other options."""
    arms = _paired(sheet, arms)
    if cases := [_loss(study, sheet, arm) for arm in arms]:
        measure = "the loss of accuracy"
        yield Claim(id_, scope_of(sheet), title, measure, study.settings.tolerance, cases)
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
    text = (
        f"{_changed(sheet, arm, how, float(moved[rows].mean()), floor.mean if floor else None)} "
        "Accuracy goes "
        f"from {percent(details['accuracy_unchanged'])} to {percent(details['accuracy'])}."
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


def _flips(study: Study, sheet: Sheet, arm: str, how: Break) -> Case:
    rows, own, main, again = sheet.paired(arm), sheet.arms[arm], sheet.main, sheet.again
    pairs = ((main, again or main), (main, own), (again or main, own))
    sides = [how.marks(*pair)[rows].astype(np.float64) for pair in pairs]
    low = beyond = excess(*sides)
    # Where a pass is at stake, an answer that failed is taken to be the worst that it could be.
    first, second, changed = (answers.failed[rows] for answers in (main, again or main, own))
    high = np.select(
        [changed | (first & second), first, second],
        [1.0, sides[2], sides[1]],
        beyond + sides[0] * (not how.noise_excuses),
    )
    floor = noise = None
    if again is None:
        # With no measure of the noise, only a loss of accuracy shows that a change is real.
        low = (unchanged_accuracy(sheet) - own.right)[rows]
    else:
        chance, noise = excess_by_chance(*sides), float(sides[0].mean())
        floor = Floor(mean=chance.mean, p95=chance.p95)
    moved = float((sides[1] + sides[2]).mean() / 2)
    says = _changed(sheet, arm, how, moved, noise) + why(own, rows)
    broke = rows & how.marks(main, own) & ~how.marks(main, again or main)
    return Case(
        arm,
        float(beyond.mean()),
        int(rows.sum()),
        mean_bounds(low, high, study.cluster[rows], CHANGE),
        says,
        floor,
        lambda: witnesses(study, sheet, broke, own),
        spotless=not high.any(),
    )


def _loss(study: Study, sheet: Sheet, arm: str) -> Case:
    rows, own, before = sheet.paired(arm), sheet.arms[arm], unchanged_accuracy(sheet)
    lost = (before - own.right)[rows]
    says = (
        f"With {arm}, accuracy on {sheet.title} goes from {percent(float(before[rows].mean()))} to "
        f"{percent(float(own.right[rows].mean()))}.{why(own, rows)}"
    )
    # Noise alone: an item that was right once in two has a variance of a half each time.
    spread = float(np.sqrt(0.75 * (before[rows] == 0.5).sum())) / lost.size
    high = np.where(own.failed[rows], 1.0, lost + sheet.unanswered[rows])
    return Case(
        arm,
        float(lost.mean()),
        lost.size,
        mean_bounds(lost, high, study.cluster[rows], CHANGE),
        says,
        Floor(mean=0.0, p95=Z95 * spread) if sheet.again else None,
        lambda: witnesses(study, sheet, rows & (before == 1) & ~own.right, own),
        spotless=not high.any(),
    )


def _changed(sheet: Sheet, arm: str, how: Break, share: float, noise: float | None) -> str:
    beside = "and nothing was asked twice to show how much of that is noise"
    if noise is not None:
        beside = f"against {percent(noise)} when asked again unchanged"
    return f"With {arm}, {percent(share)} of the answers to {sheet.title} {how.verb}, {beside}."


def why(own: Answers, rows: Bools) -> str:
    """Name the failures, the cut texts and the ties, which are often the whole cause."""
    said = ""
    if failed := float(own.failed[rows].mean()):
        commonest = WORDS[max(sorted(own.failures), key=own.failures.__getitem__)]
        said += f" {percent(failed)} got no answer ({commonest})."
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
