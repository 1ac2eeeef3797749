"""Ordered levels: they should rise with the truth, and mean the same on another scale."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from trueplumb.evidence.findings import Finding
from trueplumb.phrases import quoted
from trueplumb.questions import Question
from trueplumb.stats.arrays import Bools
from trueplumb.stats.paired import Bounds
from trueplumb.stress.analysis import changes
from trueplumb.stress.analysis.answers import Answers
from trueplumb.stress.analysis.claims import Case, Claim
from trueplumb.stress.analysis.study import SHARE, Results, Sheet, Study, by_chance, means, skipped
from trueplumb.stress.findings import ClaimDetails, Figures
from trueplumb.stress.items import described, with_options
from trueplumb.stress.probes import Probe, Put, Subject

RUNG = "rung "
SCALES = {f"{count} levels": count for count in (3, 5, 10)}


def probes(subject: Subject) -> Iterator[Probe]:
    """Ask each rung of an item's ladder, and its levels on other scales."""
    for number, rung in enumerate(subject.item.ladder, 1):
        yield from subject.of_twin(f"{RUNG}{number}", rung)
    for name, score in subject.item.wholes("score").items():
        levels = score.question.options
        for arm, count in SCALES.items():
            if count != len(levels):
                scale = rescaled(score.question, count)
                steps = [round(at * (count - 1) / (len(levels) - 1)) for at in range(len(levels))]
                gold = score.gold and scale.options[steps[levels.index(score.gold)]]
                yield Probe(arm, subject.item.state, {name: Put(scale, gold)})


def rescaled(question: Question, count: int) -> Question:
    """Return a question whose levels are spread evenly over the same range, and described by it."""
    old = [
        f"{quoted(option)} ({text.rstrip('.')})" if text else quoted(option)
        for option, text in described(question).items()
    ]
    steps: dict[str, str | None] = {}
    for step, at in enumerate(np.linspace(0, len(old) - 1, count).tolist(), 1):
        near, side = round(at), "above" if at > round(at) else "below"
        if abs(at - near) < 0.1:
            steps[f"step {step}"] = f"The same as {old[near]}."
        elif abs(at - near) > 0.49:
            steps[f"step {step}"] = f"Halfway between {old[int(at)]} and {old[int(at) + 1]}."
        else:
            how_far = "Just" if abs(at - near) < 0.28 else "Somewhat"
            steps[f"step {step}"] = f"{how_far} {side} {old[near]}."
    return with_options(question, steps)


def results(study: Study) -> Results:
    """Claim that levels never fall as the truth rises, and that the scale does not matter."""
    if not any(study.sheets("score")):
        yield skipped("The order of levels", "no_levels")
        return
    for sheet in study.sheets("score"):
        yield from _ladder(sheet)
        yield _level_order(sheet.with_extras)
        apart = changes.Break(_apart, noise_excuses=False)
        yield from changes.steady(sheet, "levels", SCALES, apart)
    yield from study.unless(study.tried(RUNG), "A ladder", "no_ladder", of_text=True)


def _apart(first: Answers, second: Answers) -> Bools:
    """Mark answers whose stretches of the range do not overlap, each on its own scale."""
    steps = [1 / np.maximum(side.sizes - 1, 1) for side in (first, second)]
    gap = np.abs(first.place * steps[0] - second.place * steps[1])
    far = gap > (steps[0] + steps[1]) / 2 - 1e-9
    return np.where(first.answered & second.answered, far, first.answered != second.answered)


def _ladder(sheet: Sheet) -> Iterator[Claim]:
    arms = sorted(sheet.named(RUNG))
    if len(arms) < 2 or not (rows := sheet.paired(*arms)).any():
        return
    # Asked again unchanged, a level that moves is as likely to fall as to rise.
    noise, cases = (sheet.main.place != sheet.again.place) / 2, []
    floor = by_chance(noise[rows].sum(), rows.sum())
    for step, (below, above) in enumerate(pairwise(sheet.arms[arm] for arm in arms), 1):
        fell = rows & above.answered & (above.place < below.place)
        shares = means(rows, observed=fell, reference=noise, rises=above.level > below.level)
        figures = Figures(**shares, pair=(str(step), str(step + 1)))
        # Rungs are levels apart, so noise may cause none of the falls: it excuses no pass.
        high = fell | below.failed | above.failed | below.truncated | above.truncated
        case = sheet.case(f"step {step}", figures, rows, fell - noise, high=high, floor=floor)
        shown, spotless = sheet.witnesses(fell, above, below), not high[rows].any()
        cases.append(case._replace(witnesses=shown, spotless=spotless, arms=tuple(arms)))
    yield sheet.claim("ladder", cases)


def _level_order(sheet: Sheet) -> Claim | Finding:
    """The items' own ladder: the mean level given, at each true level."""
    main, sizes = sheet.main, sheet.main.sizes
    usual = main.asked & (sizes == np.bincount(sizes[main.asked]).argmax())
    levels = sheet.main.options(int(usual.argmax()))
    rungs = {name: usual & (main.gold == at) for at, name in enumerate(levels)}
    rungs = {name: rows for name, rows in rungs.items() if (rows & main.answered).any()}
    if len(rungs) < 2:
        return skipped(f"The order of the levels of {quoted(sheet.name)}", "one_level", owed=True)
    level = {name: float(np.nanmean(main.level[rows])) for name, rows in rungs.items()}
    least, most = (np.nan_to_num(main.level, nan=blank) for blank in SHARE)
    bounds = {name: sheet.study.bounds(rows, least, most, SHARE) for name, rows in rungs.items()}
    cases = [
        Case(
            f"{low} to {high}",
            level[low] - level[high],
            int((rungs[low] | rungs[high]).sum()),
            _difference(bounds[low], bounds[high]),
            Figures(observed=level[high], reference=level[low], pair=(low, high)),
            witnesses=sheet.witnesses(rungs[high] & (main.level < level[low])),
        )
        for low, high in pairwise(rungs)
    ]
    unanswered = [name for name in levels if name not in rungs]
    details = ClaimDetails(levels=level, unanswered_levels=unanswered)
    unseen = ("unanswered_levels",) if unanswered else ()
    return sheet.claim("level_order", cases, details=details, unseen=unseen)


def _difference(first: Bounds, second: Bounds) -> Bounds:
    def bounds(alpha: float) -> tuple[float, float]:
        ours, theirs = first(alpha / 2), second(alpha / 2)
        return ours[0] - theirs[1], ours[1] - theirs[0]

    return bounds
