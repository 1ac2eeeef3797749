"""Ordered levels: they should rise with the truth, and mean the same on another scale."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise

import numpy as np

from trueplumb.evidence.findings import Finding, Floor
from trueplumb.phrases import percent, quoted
from trueplumb.questions import Question
from trueplumb.stats.arrays import Bools
from trueplumb.stats.paired import Bounds, mean_bounds
from trueplumb.stats.tails import Z95
from trueplumb.stress import changes
from trueplumb.stress.claims import Case, Claim
from trueplumb.stress.probes import Probe, Put, Subject, with_options
from trueplumb.stress.sheets import Answers, Sheet
from trueplumb.stress.study import CHANGE, SHARE, Study, scope_of
from trueplumb.stress.witnesses import witnesses

RUNG = "rung "
SCALES = {f"{count} levels": count for count in (3, 5, 10)}


def probes(subject: Subject) -> Iterator[Probe]:
    """Ask each rung of an item's ladder, and its levels on other scales."""
    for number, rung in enumerate(subject.item.ladder, 1):
        yield from subject.of_twin(f"{RUNG}{number}", rung)
    for name, own in subject.questions("score"):
        levels = own.question.options
        for arm, count in SCALES.items():
            if count != len(levels):
                scale, gold = rescaled(own.question, count), None
                if own.gold is not None:
                    gold = scale.options[
                        round(levels.index(own.gold) * (count - 1) / (len(levels) - 1))
                    ]
                yield Probe(arm, subject.item.state, {name: Put(scale, gold)})


def rescaled(question: Question, count: int) -> Question:
    """Return a question whose levels are spread evenly over the same range, and described by it."""
    old = [
        f"{quoted(option)} ({text.rstrip('.')})" if text else quoted(option)
        for option, text in zip(question.options, question.descriptions, strict=True)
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


def results(study: Study) -> Iterator[Claim | Finding]:
    """Claim that levels never fall as the truth rises, and that the scale does not matter."""
    if not any(study.sheets("score")):
        why = "no question has ordered levels. If the labels are levels, give --ordered"
        yield study.lacking("The order of levels", why)
        return
    for sheet in study.sheets("score"):
        yield from _ladder(study, sheet)
        yield from _level_order(study, sheet)
        apart = changes.Break(partial(_apart, sheet), "move along the range", noise_excuses=False)
        yield from changes.steady(study, sheet, "levels", "Other scales", list(SCALES), apart)
    yield from study.unless(RUNG, "A ladder", "only generated items have one", of_text=True)


def _apart(sheet: Sheet, first: Answers, second: Answers) -> Bools:
    """Mark answers whose stretches of the range do not overlap, each on its own scale."""
    steps = [1 / np.maximum(sheet.sizes(side) - 1, 1) for side in (first, second)]
    gap = np.abs(first.place * steps[0] - second.place * steps[1])
    far = gap > (steps[0] + steps[1]) / 2 - 1e-9
    return np.where(first.answered & second.answered, far, first.answered != second.answered)


def _ladder(study: Study, sheet: Sheet) -> Iterator[Claim]:
    rungs = [sheet.arms[arm] for arm in sorted(sheet.named(RUNG))]
    rows = np.all([sheet.paired(arm) for arm in sheet.named(RUNG)], axis=0)
    if len(rungs) < 2 or not rows.any():
        return
    # Asked again unchanged, a level that moves is as likely to fall as to rise.
    noise = (sheet.main.place != (sheet.again or sheet.main).place)[rows] / 2
    floor, cases = Floor(mean=0.0, p95=Z95 * float(np.sqrt(noise.sum())) / noise.size), []
    for step, (below, above) in enumerate(pairwise(rungs), 1):
        fell = rows & above.answered & (above.place < below.place)
        # Rungs are levels apart, so noise may cause none of the falls: it excuses no pass.
        low, high = (
            fell[rows] - noise,
            (fell | below.failed | above.failed | below.truncated | above.truncated)[rows].astype(
                np.float64
            ),
        )
        says = (
            f"When only a fact that raises {sheet.title} is added, from rung {step} to "
            f"{step + 1}, its level falls on {percent(float(fell[rows].mean()))} of the items, "
            f"against {percent(float(noise.mean()))} when asked again unchanged. Its expected "
            f"level rises on {percent(float((above.level > below.level)[rows].mean()))}."
        )
        bounds = mean_bounds(low, high, study.cluster[rows], CHANGE)
        shown = partial(witnesses, study, sheet, fell, above, below)
        cases.append(Case(f"step {step}", float(low.mean()), low.size, bounds, says, floor, shown))
    limit = study.settings.tolerance
    yield Claim("ladder", scope_of(sheet), "Ladders", "the excess of falls", limit, cases)


def _level_order(study: Study, sheet: Sheet) -> Iterator[Claim | Finding]:
    """The items' own ladder: the mean level given, at each true level."""
    sheet = sheet.with_extras
    main, sizes = sheet.main, sheet.sizes()
    usual = main.asked & (sizes == np.bincount(sizes[main.asked]).argmax())
    names = sheet.options(int(usual.argmax()))
    rungs = {name: usual & (main.gold == at) for at, name in enumerate(names)}
    rungs = {name: rows for name, rows in rungs.items() if (rows & main.answered).any()}
    if len(rungs) < 2:
        why = "fewer than two levels have an answered item"
        yield study.owing(f"The order of the levels of {sheet.title}", why)
        return
    means = {name: float(np.nanmean(main.level[rows])) for name, rows in rungs.items()}
    least, most = (np.nan_to_num(main.level, nan=blank) for blank in (0.0, 1.0))
    bounds = {
        name: mean_bounds(least[rows], most[rows], study.cluster[rows], SHARE)
        for name, rows in rungs.items()
    }
    cases = [
        Case(
            f"{low} to {high}",
            means[low] - means[high],
            int((rungs[low] | rungs[high]).sum()),
            _difference(bounds[low], bounds[high]),
            f"Items whose {sheet.title} is truly {quoted(high)} are put at "
            f"{percent(means[high])} of "
            f"the scale on average, and those at {quoted(low)}, below it, at "
            f"{percent(means[low])}.",
            witnesses=partial(
                witnesses, study, sheet, rungs[high] & (main.level < means[low]), None
            ),
        )
        for low, high in pairwise(rungs)
    ]
    limit, details = study.settings.tolerance, {"levels": means}
    unseen = tuple(f"No item at {quoted(n)} was answered." for n in names if n not in rungs)
    yield Claim(
        "level_order",
        scope_of(sheet),
        "Order of levels",
        "the fall",
        limit,
        cases,
        details,
        unseen=unseen,
    )


def _difference(first: Bounds, second: Bounds) -> Bounds:
    def bounds(alpha: float) -> tuple[float, float]:
        ours, theirs = first(alpha / 2), second(alpha / 2)
        return ours[0] - theirs[1], ours[1] - theirs[0]

    return bounds
