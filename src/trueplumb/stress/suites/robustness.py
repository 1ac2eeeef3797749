"""Noise in the text, input that no option fits, and another mix of labels."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from trueplumb.evidence.findings import Finding, Floor
from trueplumb.phrases import figure, percent
from trueplumb.stats.arrays import Bools, Floats, Ints
from trueplumb.stats.calibration.bins import cuts_of, equal_width_edges
from trueplumb.stats.tails import Z95
from trueplumb.stress import changes, perturbing
from trueplumb.stress.claims import Claim
from trueplumb.stress.controls import abstain_key, with_way_out, without_truth
from trueplumb.stress.probes import Probe, Put, Subject
from trueplumb.stress.sheets import Sheet
from trueplumb.stress.study import Study, figure_of

DISTRACTED = "a distractor"
CAPITALS, LOWER, SPACING = "the text in capitals", "the text in lower case", "odd spacing"
TYPOS = {"typos in a tenth of the long words": 0.1, "typos in a third of the long words": 1 / 3}
LOOK_ALIKES = "look-alike letters"
NONE_FITS = 'the true option gone and "none of the above" offered'
WAY_OUT, NO_WAY_OUT = '"none of the above" offered needlessly', "the true option gone"
_CHECKS = (
    ("distractor", "Distractors", [DISTRACTED]),
    ("case", "Case and spacing", [CAPITALS, LOWER, SPACING]),
    ("typos", "Typos", list(TYPOS)),
    ("look_alikes", "Look-alike letters", [LOOK_ALIKES]),
)
_DISTRACTOR_TOKENS = 30
_SHARES = (0.2, 0.5, 0.8)
_SHIFT_DRAWS, _SHIFT_ROWS, _FEWEST_OF_A_SIDE = 40, 2_000, 10


def probes(subject: Subject) -> Iterator[Probe]:
    """Disturb the text, and take each choice's true option away."""
    item = subject.item
    if item.distracted is not None:
        yield from subject.of_twin(DISTRACTED, item.distracted)
    else:
        yield from subject.padded(DISTRACTED, _DISTRACTOR_TOKENS)
    ways: dict[str, Callable[[str], str]] = {
        CAPITALS: str.upper,
        LOWER: str.lower,
        SPACING: partial(perturbing.with_odd_spacing, rng=subject.rng(SPACING)),
        **{
            a: partial(perturbing.with_typos, share=s, rng=subject.rng(a)) for a, s in TYPOS.items()
        },
        LOOK_ALIKES: partial(perturbing.with_look_alikes, share=0.2, rng=subject.rng(LOOK_ALIKES)),
    }
    for arm, way in ways.items():
        yield from subject.restated(arm, perturbing.on_text(item.state, way))
    for name, own in subject.questions("choice"):
        yield from subject.reworded(WAY_OUT, name, with_way_out(own.question))
        if (narrowed := without_truth(own)) is not None:
            yield Probe(NONE_FITS, item.state, {name: Put(narrowed.question, narrowed.gold)})
            if len(narrowed.question.options) > 2 and abstain_key(own.question) is None:
                bare = without_truth(own, way_out=False) or narrowed
                yield Probe(NO_WAY_OUT, item.state, {name: Put(bare.question, None)})


def results(study: Study) -> Iterator[Claim | Finding]:
    """Claim that the noise changes nothing, and that it abstains just when it should."""
    for sheet in study.sheets():
        for id_, title, arms in _CHECKS:
            how = changes.Break(adds_filler=DISTRACTED in arms)
            yield from changes.steady(study, sheet, id_, title, arms, how)
        yield from changes.as_accurate(study, sheet, "abstention", "No option fits", [NONE_FITS])
        title = "Needless abstention"
        yield from changes.as_accurate(study, sheet, "false_abstention", title, [WAY_OUT])
        yield from _forced(sheet)
        yield from _shifted(study, sheet)
    for _, title, arms in _CHECKS:
        if not any(sheet.arms.keys() & arms for sheet in study.every_sheet):
            yield study.skipped(
                f"The effect of {title.lower()}", "it changes none of these texts", of_text=True
            )
    yield from study.unless(NONE_FITS, "Out-of-scope input", "no question is a choice")
    if any(NONE_FITS in sheet.arms for sheet in study.every_sheet):
        yield from study.unless(
            WAY_OUT, "Needless abstention", "an option already says that none fits"
        )


def _forced(sheet: Sheet) -> Iterator[Finding]:
    """With no way out, can its confidence tell that the true option is gone?"""
    if (own := sheet.arms.get(NO_WAY_OUT)) is None:
        return
    if not (rows := ~np.isnan(own.confidence + sheet.main.confidence)).any():
        return
    inside, outside = sheet.main.confidence, own.confidence
    ranked = np.sort(outside[rows])
    beaten = (np.searchsorted(ranked, inside) + np.searchsorted(ranked, inside, "right")) / 2
    auroc, n = float(beaten[rows].mean() / ranked.size), ranked.size
    sure = [float(side[rows].mean()) for side in (inside, outside)]
    yield figure_of(
        sheet,
        "out_of_scope",
        f"With the true option of {sheet.title} gone and no way to say so, it is "
        f"{percent(sure[1])} sure, against {percent(sure[0])} with it. Its confidence tells the "
        f"two apart with an AUROC of {figure(auroc)}, where chance gets 0.5.",
        value=auroc,
        n=n,
        floor=Floor(mean=0.5, p95=min(0.5 + Z95 * ((2 * n + 1) / (12 * n * n)) ** 0.5, 1.0)),
        details={"confidence": sure[1], "confidence_unchanged": sure[0]},
    )


def _shifted(study: Study, sheet: Sheet) -> Iterator[Finding]:
    """Reweigh the items so that yes, or the later half of the labels, has another share."""
    main, rng = sheet.main, study.settings.rng("prior shift")
    upper = sheet.sizes() // 2
    rows = main.asked & (main.gold >= 0)
    side = main.gold >= upper
    if min((rows & side).sum(), (rows & ~side).sum()) < _FEWEST_OF_A_SIDE:
        return
    scored = rng.permutation(np.flatnonzero(rows & main.whole))[:_SHIFT_ROWS]
    stated = main.stated[scored] / main.stated[scored].sum(axis=1, keepdims=True)
    # Labels that follow the model's own probabilities: even it is miscalibrated by a shift.
    drawn = (rng.random((_SHIFT_DRAWS, scored.size, 1)) > stated.cumsum(axis=1)).sum(axis=2)
    focus = np.ones(scored.size, np.int64) if sheet.type == "noul" else main.chosen[scored]
    p = stated[np.arange(scored.size), focus]
    bin_ = np.searchsorted(cuts_of(equal_width_edges(study.settings.bins)), p)
    which = "yes" if sheet.type == "noul" else "the later half of the options"
    for share in _SHARES:
        weight = _weights(side[rows], share)
        accuracy = float(weight @ main.right[rows])
        text = (
            f"If {which} made up {share:.0%} of {sheet.title}, not "
            f"{percent(float(side[rows].mean()))}, "
            f"accuracy would be {percent(accuracy)}."
        )
        ece = floor = None
        if scored.size >= 2 * _FEWEST_OF_A_SIDE:
            ece, *perfect = (
                _ece(p, gold == focus, bin_, _weights(gold >= upper[scored], share))
                for gold in (main.gold[scored], *drawn)
            )
            floor = Floor(mean=float(np.mean(perfect)), p95=float(np.quantile(perfect, 0.95)))
            text += (
                f" ECE would be {figure(ece)}; a model that is perfect on today's mix would score "
                f"about {figure(floor.mean)}."
            )
        details = {"share": share, "accuracy": accuracy, "of": which}
        details["accuracy_unchanged"] = float(main.right[rows].mean())
        arm, n = f"{share:.0%}", int(rows.sum())
        yield figure_of(
            sheet, "prior_shift", text, arm, value=ece, n=n, floor=floor, details=details
        )


def _weights(side: Bools, share: float) -> Floats:
    weight = np.where(side, share / max(side.sum(), 1), (1 - share) / max((~side).sum(), 1))
    return np.asarray(weight / weight.sum())


def _ece(p: Floats, outcome: Bools, bin_: Ints, weight: Floats) -> float:
    return float(np.abs(np.bincount(bin_, weight * (outcome - p))).sum())
