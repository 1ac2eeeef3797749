"""What every stress run reports, whichever suites it has: failures, accuracy and noise."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from trueplumb.evidence.findings import Finding, Floor
from trueplumb.metrics.answers import WORDS
from trueplumb.phrases import percent
from trueplumb.stats.arrays import Bools
from trueplumb.stats.paired import mean_bounds
from trueplumb.stats.tails import Z95
from trueplumb.stress.blind import blind_accuracy
from trueplumb.stress.claims import Case, Claim
from trueplumb.stress.class_cases import by_class
from trueplumb.stress.sheets import Sheet
from trueplumb.stress.study import CHANGE, SHARE, Study, figure_of, scope_of
from trueplumb.stress.witnesses import witnesses


def results(study: Study) -> Iterator[Claim | Finding]:
    """Claim that the unchanged items are answered, and give the figures that the suites rest on."""
    for sheet in study.sheets():
        yield _answers(study, sheet)
        yield from _unchanged(study, sheet)
    yield from _differences(study)
    if any(sheet.model not in study.text_only for sheet in study.every_sheet):
        yield from _wordings(study)
    for model in study.text_only:
        text = f"{model} sees only the text, so no change to a question or its options is tried."
        yield Finding(id="text_only", scope={"model": model}, n=0, text=text)


def _answers(study: Study, sheet: Sheet) -> Claim:
    case, limit = _failed(study, sheet, sheet.main.asked, ""), study.settings.tolerance
    claim = Claim("failures", scope_of(sheet), "Failed requests", "the true share", limit, [case])
    return by_class(study, sheet, claim, [partial(_failed, study, sheet.with_extras)])


def _failed(study: Study, sheet: Sheet, rows: Bools, within: str) -> Case:
    main, failed = sheet.main, sheet.unanswered[rows]
    causes = main.failures + sheet.again.failures if sheet.again else main.failures
    kinds = ", ".join(f"{n:,} {WORDS[key]}" for key, n in sorted(causes.items()))
    says = (
        f"{percent(float(failed.mean()))} of the unchanged requests{within} got no answer to "
        f"{sheet.title}"
    )
    return Case(
        "unchanged",
        float(failed.mean()),
        failed.size,
        mean_bounds(failed, failed, study.cluster[rows], SHARE),
        says + (f" ({kinds})." if kinds and not within else "."),
        witnesses=partial(witnesses, study, sheet, rows & main.failed, None),
        spotless=not failed.any(),
    )


def reads_the_items(study: Study, sheet: Sheet) -> bool:
    """Say whether the answers are shown to depend on the truth. If not, steadiness is worthless.

    Answers that ignore the item are right as often as they are that item's label or, where the
    options vary, that label's place. The test holds under any mix of classes.
    """
    sheet = sheet.with_extras
    main, items = sheet.main, np.flatnonzero(sheet.main.asked & (sheet.main.gold >= 0))
    if not items.size:
        return False
    places = np.array([main.gold[items], main.place[items]])
    names = [
        [(*sheet.options(i), "")[at] for i, at in zip(items.tolist(), own, strict=True)]
        for own in places
    ]
    for labels in (places, np.array(names)):
        gold, given = np.unique(labels, return_inverse=True)[1].reshape(2, -1)
        gain = main.right[items] - np.bincount(given, minlength=gold.max() + 1)[gold] / items.size
        if mean_bounds(gain, gain, study.cluster[items], CHANGE)(study.settings.alpha)[0] <= 0:
            return False
    return True


def _unchanged(study: Study, sheet: Sheet) -> Iterator[Finding]:
    """Give accuracy, with failures as wrong, beside the baselines; and the model's own noise."""
    main, again, alpha = sheet.main, sheet.again, study.settings.alpha
    rows, n = main.asked, int(main.asked.sum())
    guess = (main.gold >= 0)[rows] / sheet.sizes()[rows]
    spread = float(np.sqrt((guess * (1 - guess)).sum())) / n
    floor = Floor(mean=float(guess.mean()), p95=min(float(guess.mean()) + Z95 * spread, 1.0))
    value = float(main.right[rows].mean())
    commonest = float(blind_accuracy(study, sheet)[0][rows].mean())
    yield figure_of(
        sheet,
        "accuracy",
        f"It is right on {percent(value)} of {sheet.title}. Guessing gets {percent(floor.mean)}, "
        f"and always giving the commonest label {percent(commonest)}.",
        value=value,
        n=n,
        interval=study.interval(main.right, rows),
        floor=floor,
        alpha=alpha,
        details={"commonest_label": commonest, "failed": float(main.failed[rows].mean())},
    )
    if again is not None and (rows := rows & again.asked).any():
        flips = main.chosen != again.chosen
        share = float(flips[rows].mean())
        text = f"Asked again unchanged, {percent(share)} of the answers to {sheet.title} change."
        interval = study.interval(flips, rows)
        yield figure_of(
            sheet, "noise", text, value=share, n=int(rows.sum()), interval=interval, alpha=alpha
        )


def _differences(study: Study) -> Iterator[Finding]:
    """Compare the first model's accuracy with each other's, item by item."""
    firsts: dict[str, Sheet] = {}
    for sheet in study.sheets():
        first = firsts.setdefault(sheet.name, sheet)
        if first is not sheet and (rows := first.main.asked & sheet.main.asked).any():
            gain = first.main.right.astype(np.float64) - sheet.main.right
            value, (low, high) = float(gain[rows].mean()), study.interval(gain, rows, CHANGE)
            yield Finding(
                id="difference",
                scope={"question": sheet.name, "a": first.model, "b": sheet.model},
                value=value,
                n=int(rows.sum()),
                interval=(low, high),
                alpha=study.settings.alpha,
                text=f"On {sheet.title}, the accuracy of {first.model} less that of "
                f"{sheet.model} is "
                f"{100 * value:+.1f} points ({100 * low:+.1f} to {100 * high:+.1f}).",
            )


def _wordings(study: Study) -> Iterator[Finding]:
    for name, kinds in study.facts.wordings.items():
        for kind, (source, asks) in kinds.items():
            what = "leading wordings" if kind == "adversarial" else kind
            yield Finding(
                id="wordings",
                scope={"question": name, "kind": kind},
                n=len(asks),
                text=f"The {what} of {name} come from {source}.",
                details={"source": source, "asks": asks},
            )
