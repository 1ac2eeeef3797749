"""What every suite is read against: failures, accuracy, noise, and deciding without reading."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from operator import getitem

import numpy as np

from trueplumb.evidence.findings import Details, Finding
from trueplumb.stats.arrays import Bools, Floats, Ints
from trueplumb.stats.paired import mean_bounds
from trueplumb.stress.analysis.answers import NONE
from trueplumb.stress.analysis.claims import Case
from trueplumb.stress.analysis.study import CHANGE, SHARE, Results, Sheet, Study, by_chance, means
from trueplumb.stress.findings import AccuracyDetails, Figures, WordingsDetails
from trueplumb.stress.items import Matrix
from trueplumb.stress.probes import AGAIN, MAIN

# With fewer items to a list of options, hindsight would be reading the labels.
_FEWEST_IN_HINDSIGHT = 20


def results(study: Study) -> Results:
    """Claim that the unchanged items are answered, and give the figures that the suites rest on."""
    for sheet in study.sheets():
        claim = sheet.claim("failures", [_failed(sheet, sheet.main.asked)])
        yield sheet.by_class(claim, [partial(_failed, sheet.with_extras)])
        yield from [_accuracy(sheet)] if study.facts.labelled else ()
        if sheet.twice and (rows := sheet.paired()).any():
            changed = sheet.main.chosen != sheet.again.chosen
            yield sheet.mean("noise", Details(), rows, changed, arms=[AGAIN])
    firsts: dict[str, Sheet] = {}
    for sheet in study.sheets() if study.facts.labelled else ():
        first = firsts.setdefault(sheet.name, sheet)
        if first is not sheet and (rows := first.main.asked & sheet.main.asked).any():
            gain = first.main.right.astype(np.float64) - sheet.main.right
            scope = {"question": sheet.name, "a": first.model, "b": sheet.model}
            yield sheet.mean("difference", Details(), rows, gain, CHANGE, scope=scope)
    if any(sheet.model not in study.text_only for sheet in study.every_sheet):
        for name, kinds in study.facts.wordings.items():
            for kind, (source, asks) in kinds.items():
                scope = {"question": name, "kind": kind}
                details = WordingsDetails(source=source, asks=asks)
                yield Finding(id="wordings", scope=scope, n=len(asks), details=details.dump())
    yield from (Finding(id="text_only", scope={"model": model}, n=0) for model in study.text_only)


def reads_the_items(sheet: Sheet) -> bool:
    """Say whether the answers are shown to depend on the truth. If not, steadiness is worthless.

    Answers that ignore the item are right as often as they are that item's label or, where the
    options vary, that label's place. The test holds under any mix of classes. With no labels, the
    answer to the repeated request stands in for one.
    """
    sheet, study = sheet.with_extras, sheet.study
    main, truth = sheet.main, sheet.main.gold if study.facts.labelled else sheet.again.place
    if not (items := np.flatnonzero(main.asked & (truth >= 0))).size:
        return False
    places = np.array([truth[items], main.place[items]])
    offered = [(*main.options(item), "") for item in items.tolist()]
    names = [list(map(getitem, offered, own)) for own in places]
    for labels in (places, np.array(names)):
        gold, chosen = np.unique(labels, return_inverse=True)[1].reshape(2, -1)
        gain = (places[0] == places[1]) - np.bincount(chosen, minlength=gold.max() + 1)[
            gold
        ] / items.size
        if mean_bounds(gain, gain, study.cluster[items], CHANGE)(study.settings.alpha)[0] <= 0:
            return False
    return True


def prices(options: Sequence[str], costs: Matrix) -> Floats:
    """Return the cost of each decision (column) under each truth (row).

    A mistake that the matrix does not name costs what its dearest does or, with no matrix, 1.
    """
    dearest = max((cost for row in costs.values() for cost in row.values()), default=1)
    rows = [[costs.get(t, {}).get(d, dearest * (t != d)) for d in options] for t in options]
    return np.array(rows, float)


def blind_choices(sheet: Sheet, costs: Matrix) -> tuple[Ints, Ints]:
    """Give each item the one decision that is cheapest: in hindsight, and on the other half.

    The first does better than the truly best decision would, and the second worse.
    """
    held_out = np.full(sheet.main.asked.size, NONE)
    for half in sheet.study.halves:
        counts = Counter(map(sheet.main.truth, np.flatnonzero(sheet.main.asked & ~half).tolist()))
        for options, items in sheet.by_options.items():
            prior = np.array([counts[option] + 0.5 for option in options])
            held_out[items[half[items]]] = (prior @ prices(options, costs)).argmin()
    best = held_out.copy()
    for options, items in sheet.by_options.items():
        if items.size >= _FEWEST_IN_HINDSIGHT or len(sheet.by_options) == 1:
            gold = sheet.main.gold[items]
            prior = np.bincount(gold[gold >= 0], minlength=len(options))
            best[items] = (prior @ prices(options, costs)).argmin()
    return best, held_out


def blind_accuracy(sheet: Sheet) -> list[Floats]:
    """Return 1 for each item whose true label is the commonest, in those two ways."""
    gold = sheet.main.gold
    return [((own == gold) & (gold >= 0)).astype(np.float64) for own in blind_choices(sheet, {})]


def _failed(sheet: Sheet, rows: Bools) -> Case:
    main, failed = sheet.main, sheet.unanswered
    causes = main.failures + sheet.again.failures if sheet.twice else main.failures
    figures = Figures(observed=failed[rows].mean(), failures=causes)
    shown, spotless = sheet.witnesses(rows & main.failed), not failed[rows].any()
    return sheet.case(MAIN, figures, rows, failed, span=SHARE, witnesses=shown, spotless=spotless)


def _accuracy(sheet: Sheet) -> Finding:
    """Give accuracy, with failures as wrong, beside that of guessing."""
    main, rows = sheet.main, sheet.main.asked
    guess = (main.gold >= 0)[rows] / main.sizes[rows]
    floor = by_chance((guess * (1 - guess)).sum(), guess.size, guess.mean())
    floor = floor.model_copy(update={"p95": min(floor.p95, 1.0)})
    shares = means(rows, commonest_label=blind_accuracy(sheet)[0], failed=main.failed)
    return sheet.mean("accuracy", AccuracyDetails(**shares), rows, main.right, floor=floor)
