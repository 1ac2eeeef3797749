"""Noise in the text, input that no option fits, and another mix of labels."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from trueplumb.evidence.findings import Finding, Floor
from trueplumb.stats.arrays import Bools, Floats, Ints
from trueplumb.stats.calibration.bins import cuts_of, equal_width_edges
from trueplumb.stats.tails import Z95
from trueplumb.stress import noise
from trueplumb.stress.analysis import changes
from trueplumb.stress.analysis.study import Results, Sheet, Study, means
from trueplumb.stress.findings import OutOfScopeDetails, ShiftDetails
from trueplumb.stress.items import abstain_key, with_way_out, without_truth
from trueplumb.stress.probes import Probe, Put, Subject

DISTRACTED = "a distractor"
CAPITALS, LOWER, SPACING = "the text in capitals", "the text in lower case", "odd spacing"
TYPOS = {"typos in a tenth of the long words": 0.1, "typos in a third of the long words": 1 / 3}
LOOK_ALIKES = "look-alike letters"
NONE_FITS = 'the true option gone and "none of the above" offered'
WAY_OUT, NO_WAY_OUT = '"none of the above" offered needlessly', "the true option gone"
# Each check of noise, with what it is called where it was skipped, and its arms.
_CHECKS = {
    "distractor": ("distractors", [DISTRACTED]),
    "case": ("case and spacing", [CAPITALS, LOWER, SPACING]),
    "typos": ("typos", list(TYPOS)),
    "look_alikes": ("look-alike letters", [LOOK_ALIKES]),
}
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
        SPACING: partial(noise.with_odd_spacing, rng=subject.rng(SPACING)),
        **{a: partial(noise.with_typos, share=s, rng=subject.rng(a)) for a, s in TYPOS.items()},
        LOOK_ALIKES: partial(noise.with_look_alikes, share=0.2, rng=subject.rng(LOOK_ALIKES)),
    }
    for arm, way in ways.items():
        yield from subject.restated(arm, noise.on_text(item.state, way))
    for name, choice in subject.item.wholes("choice").items():
        yield from subject.reworded(WAY_OUT, name, with_way_out(choice.question))
        if (narrowed := without_truth(choice)) is not None:
            yield Probe(NONE_FITS, item.state, {name: Put(narrowed.question, narrowed.gold)})
            if len(narrowed.question.options) > 2 and abstain_key(choice.question) is None:
                bare = without_truth(choice, way_out=False) or narrowed
                yield Probe(NO_WAY_OUT, item.state, {name: Put(bare.question, None)})


def results(study: Study) -> Results:
    """Claim that the noise changes nothing, and that it abstains just when it should."""
    for sheet in study.sheets():
        for id_, (_, arms) in _CHECKS.items():
            how = changes.PADDING if DISTRACTED in arms else changes.FLIPS
            yield from changes.steady(sheet, id_, arms, how)
        yield from changes.steady(sheet, "abstention", [NONE_FITS], changes.LOSS)
        yield from changes.steady(sheet, "false_abstention", [WAY_OUT], changes.LOSS)
        yield from _forced(sheet)
        yield from _shifted(sheet) if study.figures else ()
    for what, arms in _CHECKS.values():
        tried = study.tried(*arms)
        yield from study.unless(tried, f"The effect of {what}", "same_text", of_text=True)
    yield from study.unless(study.tried(NONE_FITS), "Out-of-scope input", "no_choice")
    if study.tried(NONE_FITS):
        yield from study.unless(study.tried(WAY_OUT), "Needless abstention", "has_way_out")


def _forced(sheet: Sheet) -> Iterator[Finding]:
    """With no way out, can its confidence tell that the true option is gone?"""
    forced = sheet.arms.get(NO_WAY_OUT)
    if forced is None or not (rows := ~np.isnan(forced.confidence + sheet.main.confidence)).any():
        return
    inside, outside = sheet.main.confidence[rows], forced.confidence[rows]
    ranked, n = np.sort(outside), outside.size
    beaten = (np.searchsorted(ranked, inside) + np.searchsorted(ranked, inside, "right")) / 2
    floor = Floor(mean=0.5, p95=min(0.5 + Z95 * ((2 * n + 1) / (12 * n * n)) ** 0.5, 1.0))
    details = OutOfScopeDetails(confidence=outside.mean(), confidence_unchanged=inside.mean())
    yield sheet.figure("out_of_scope", details, rows, value=beaten.mean() / n, floor=floor)


def _shifted(sheet: Sheet) -> Iterator[Finding]:
    """Reweigh the items so that yes, or the later half of the labels, has another share."""
    main, rng = sheet.main, sheet.study.settings.rng("prior shift")
    upper = sheet.main.sizes // 2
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
    bin_ = np.searchsorted(cuts_of(equal_width_edges(sheet.study.settings.bins)), p)

    def ece_of(gold: Ints, share: float) -> float:
        gaps = _weights(gold >= upper[scored], share) * ((gold == focus) - p)
        return float(np.abs(np.bincount(bin_, gaps)).sum())

    unchanged = means(rows, share_unchanged=side, accuracy_unchanged=main.right)
    for share in _SHARES:
        ece = floor = None
        if scored.size >= 2 * _FEWEST_OF_A_SIDE:
            ece, *perfect = (ece_of(gold, share) for gold in (main.gold[scored], *drawn))
            floor = Floor(mean=float(np.mean(perfect)), p95=float(np.quantile(perfect, 0.95)))
        accuracy = float(_weights(side[rows], share) @ main.right[rows])
        details = ShiftDetails(share=share, accuracy=accuracy, **unchanged)
        yield sheet.figure("prior_shift", details, rows, f"{share:.0%}", value=ece, floor=floor)


def _weights(side: Bools, share: float) -> Floats:
    weight = np.where(side, share / max(side.sum(), 1), (1 - share) / max((~side).sum(), 1))
    return np.asarray(weight / weight.sum())
