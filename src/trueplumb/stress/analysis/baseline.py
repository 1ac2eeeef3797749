"""What every stress run reports, whichever suites it has: failures, accuracy and noise."""

from functools import partial
from operator import getitem

import numpy as np

from trueplumb.evidence.findings import Details, Finding, Floor
from trueplumb.stats.arrays import Bools
from trueplumb.stats.paired import mean_bounds
from trueplumb.stats.tails import Z95
from trueplumb.stress.analysis.blind import blind_accuracy
from trueplumb.stress.analysis.claims import Case
from trueplumb.stress.analysis.study import CHANGE, SHARE, Results, Sheet, Study
from trueplumb.stress.analysis.witnesses import witnesses
from trueplumb.stress.findings import AccuracyDetails, Figures, WordingsDetails
from trueplumb.stress.probes.subjects import AGAIN, MAIN


def results(study: Study) -> Results:
    """Claim that the unchanged items are answered, and give the figures that the suites rest on."""
    for sheet in study.sheets():
        claim = sheet.claim("failures", [_failed(sheet, sheet.main.asked)])
        yield sheet.by_class(claim, [partial(_failed, sheet.with_extras)])
        yield _accuracy(sheet)
        if AGAIN in sheet.arms and (rows := sheet.paired()).any():
            yield sheet.mean("noise", Details(), rows, sheet.main.chosen != sheet.again.chosen)
    firsts: dict[str, Sheet] = {}
    for sheet in study.sheets():
        first = firsts.setdefault(sheet.name, sheet)
        if first is not sheet and (rows := first.main.asked & sheet.main.asked).any():
            gain = first.main.right.astype(np.float64) - sheet.main.right
            scope = {"question": sheet.name, "a": first.model, "b": sheet.model}
            difference = sheet.mean("difference", Details(), rows, gain, CHANGE)
            yield difference.model_copy(update={"scope": scope})
    if any(sheet.model not in study.text_only for sheet in study.every_sheet):
        for name, kinds in study.facts.wordings.items():
            for kind, (source, asks) in kinds.items():
                scope, own = (
                    {"question": name, "kind": kind},
                    WordingsDetails(source=source, asks=asks),
                )
                yield Finding(id="wordings", scope=scope, n=len(asks), details=own.dump())
    yield from (Finding(id="text_only", scope={"model": model}, n=0) for model in study.text_only)


def reads_the_items(sheet: Sheet) -> bool:
    """Say whether the answers are shown to depend on the truth. If not, steadiness is worthless.

    Answers that ignore the item are right as often as they are that item's label or, where the
    options vary, that label's place. The test holds under any mix of classes.
    """
    sheet, study = sheet.with_extras, sheet.study
    main, items = sheet.main, np.flatnonzero(sheet.main.asked & (sheet.main.gold >= 0))
    if not items.size:
        return False
    places = np.array([main.gold[items], main.place[items]])
    offered = [(*main.options(item), "") for item in items.tolist()]
    names = [list(map(getitem, offered, own)) for own in places]
    for labels in (places, np.array(names)):
        gold, chosen = np.unique(labels, return_inverse=True)[1].reshape(2, -1)
        gain = main.right[items] - np.bincount(chosen, minlength=gold.max() + 1)[gold] / items.size
        if mean_bounds(gain, gain, study.cluster[items], CHANGE)(study.settings.alpha)[0] <= 0:
            return False
    return True


def _failed(sheet: Sheet, rows: Bools) -> Case:
    main, failed = sheet.main, sheet.unanswered
    causes = main.failures + sheet.again.failures if AGAIN in sheet.arms else main.failures
    figures = Figures(observed=failed[rows].mean(), failures=causes)
    shown, spotless = witnesses(sheet, rows & main.failed), not failed[rows].any()
    return sheet.case(MAIN, figures, rows, failed, span=SHARE, witnesses=shown, spotless=spotless)


def _accuracy(sheet: Sheet) -> Finding:
    """Give accuracy, with failures as wrong, beside that of guessing."""
    main, rows = sheet.main, sheet.main.asked
    guess = (main.gold >= 0)[rows] / sheet.main.sizes[rows]
    spread = np.sqrt((guess * (1 - guess)).sum()) / guess.size
    floor = Floor(mean=guess.mean(), p95=min(guess.mean() + Z95 * spread, 1.0))
    commonest = blind_accuracy(sheet)[0][rows].mean()
    details = AccuracyDetails(commonest_label=commonest, failed=main.failed[rows].mean())
    return sheet.mean("accuracy", details, rows, main.right, floor=floor)
