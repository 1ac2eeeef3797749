"""Calibration and selective prediction on the unchanged items, with the control arms."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial

import numpy as np
import polars as pl

from trueplumb.evidence.findings import Finding, Floor
from trueplumb.evidence.verdicts import worst_of
from trueplumb.metrics import figures
from trueplumb.metrics.claim import claim_of, next_step
from trueplumb.metrics.recalibration import temperature
from trueplumb.metrics.scope import Scope, scopes_of
from trueplumb.predictions.rows import GROUP, Predictions, constant, unscored_frame
from trueplumb.questions import QUESTION_TYPES
from trueplumb.stats.arrays import Bools
from trueplumb.stress.analysis.claims import Case, Claim, Rider
from trueplumb.stress.analysis.study import Results, Sheet, Study, by_chance, means, skipped
from trueplumb.stress.findings import Figures, LabelNoiseDetails, WorstCase
from trueplumb.stress.probes import MAIN, Probe, Subject

UNKNOWABLE, NO_TEXT = "the deciding fact removed", "the text withheld"
_WITHHELD = "(The text is not available.)"
LABEL_NOISE = 0.05


def probes(subject: Subject) -> Iterator[Probe]:
    """Ask what cannot be known: an item's own twin or, if it has none, the item with no text."""
    if subject.item.unknowable is not None:
        return subject.of_twin(UNKNOWABLE, subject.item.unknowable)
    return withheld(subject)


def withheld(subject: Subject) -> Iterator[Probe]:
    """Ask with no text. Such requests are all alike, and each must get an answer of its own."""
    return (probe._replace(repeat=subject.place) for probe in subject.restated(NO_TEXT, _WITHHELD))


def results(study: Study) -> Results:
    """Return each question's figures, and the claims that its probabilities are honest."""
    for sheet in study.sheets():
        if not (rows := ~np.isnan(sheet.main.confidence) & study.trusted).any():
            reason = "no_probabilities" if study.trusted.any() else "all_corrupted"
            yield skipped(f"Calibration of {sheet.model}", reason)
            continue
        settings = replace(study.settings, alpha=study.settings.alpha * min(sheet.shares()))
        for each in scopes_of(_predictions(sheet, rows), settings):
            scope = replace(each, labels=sheet.scope | each.labels)
            ece, lean = figures.ece(scope), figures.lean(scope)
            shown = lean if lean is not None and (lean.value or 0) > (ece.value or 0) else ece
            yield _honest(sheet, scope, shown, rows)
            if not study.figures:
                continue
            yield from () if lean is None else [lean]
            yield from (ece, figures.brier(scope), figures.nll(scope), figures.auroc(scope))
            yield from (figures.aurc(scope), figures.smooth_ece(scope), figures.rounding(scope))
            yield from [] if (fitted := temperature(scope)) is None else [fitted]
            yield from figures.level_figures(scope) if sheet.type == "score" else ()
        yield from _with_label_noise(sheet)
    sheets = [sheet for sheet in study.every_sheet if sheet.name not in study.facts.parts]
    for sheet in sheets:
        yield from _unknowable(sheet)
    tried = any(UNKNOWABLE in sheet.arms for sheet in sheets)
    planned = not tried and any(probe.arm == UNKNOWABLE for probe in study.probes)
    reason = "no_probabilities" if planned else "no_twin"
    yield from study.unless(tried, "Confidence in the unknowable", reason, of_text=True)


def _predictions(sheet: Sheet, rows: Bools) -> Predictions:
    study, main, option_set = sheet.study, sheet.main, np.zeros(rows.size, np.int64)
    for number, items in enumerate(sheet.by_options.values()):
        option_set[items] = number
    stated = np.where(np.arange(main.stated.shape[1]) < main.sizes[:, None], main.stated, np.nan)
    probability = main.confidence
    if sheet.type == "noul":
        folded = np.where(main.chosen == 1, main.confidence, 1 - main.confidence)
        probability = np.where(main.whole, main.stated[:, 1], folded)
    every = Predictions(
        tuple(sheet.by_options),
        line=np.arange(rows.size),
        type=constant(QUESTION_TYPES.index(sheet.type), rows.size),
        kind=main.kind,
        option_set=option_set,
        gold=main.gold,
        predicted=main.chosen,
        correct=main.right,
        probability=probability,
        total=np.where(main.whole, main.stated.sum(axis=1), 1.0),
        distribution=stated if sheet.type != "noul" and main.whole.any() else None,
        context=pl.DataFrame({GROUP: study.cluster}),
    )
    # The rows that were set aside are unscored too, in the share that a sample would hold of them.
    asked = int(main.asked.sum())
    aside = math.ceil(study.unread * asked / (study.facts.usable or asked))
    unscored = unscored_frame(np.arange(aside), np.full(aside, every.type[0]), None)
    scored = replace(every.take(rows), unscored=unscored if aside else None)
    return scored.with_unscored(every.take(main.asked & study.trusted & ~rows))


def _honest(sheet: Sheet, scope: Scope, shown: Finding, rows: Bools) -> Claim:
    """Rule as `trueplumb calibration` does, at whichever level the report leaves to this check."""
    main, trusted, claim_at = sheet.main, sheet.study.trusted, cache(partial(claim_of, scope))

    def needed(alpha: float) -> int | None:
        claim = claim_at(alpha)
        return next_step(scope, claim, alpha).rows if claim.verdict == "INCONCLUSIVE" else None

    def rare_outcomes(alpha: float) -> Rider:
        if not (
            amiss := [count for count in claim_at(alpha).rare_outcomes if count.verdict != "HOLDS"]
        ):
            return Rider()
        verdict = worst_of(count.verdict for count in amiss)
        return Rider(verdict, [c for c in amiss if c.verdict == verdict], partial(needed, alpha))

    own = Figures(
        observed=scope.outcome.mean(),
        stated=scope.probability.mean(),
        factor=scope.settings.factor,
        failed=(~rows)[main.asked & trusted].mean(),
        corrupted=int((main.asked & ~trusted).sum()),
    )
    case = Case(MAIN, shown.value or 0.0, scope.n, lambda a: claim_at(a).interval, own, shown.floor)
    case = case._replace(witnesses=sheet.witnesses(rows & ~main.right), needed=needed)
    return sheet.claim("calibration", [case], scope=scope.labels, rider=rare_outcomes)


def _unknowable(sheet: Sheet) -> Results:
    """Only an item's own twin is ruled on.

    What stands in for a withheld text is one text, and ours. A model may be rightly sure of it, as
    a filter is that it is no spam, so its confidence there is told and decides nothing.
    """
    known = {arm for arm, own in sheet.arms.items() if not np.isnan(own.confidence).all()}
    if UNKNOWABLE in known:
        yield sheet.claim("unknowable", [_overconfidence(sheet, UNKNOWABLE)])
    elif UNKNOWABLE in sheet.arms:
        # A model that has probabilities, and gives none just here, has not shown that it is modest.
        what = f"The confidence of {sheet.model} in the unknowable"
        yield skipped(what, "no_probability_there", owed=MAIN in known)
    elif NO_TEXT in known:
        case, rows = _overconfidence(sheet, NO_TEXT), sheet.arms[NO_TEXT].asked
        details = WorstCase(worst=case.name, figures=case.figures)
        yield sheet.figure("unknowable", details, rows, value=case.value, floor=case.floor)


def _overconfidence(sheet: Sheet, arm: str) -> Case:
    """The labels stay, so an honest model is as often right as it says, however little it knows.

    It cannot know the mix of labels, though, so it is always allowed to be as sure as chance.
    """
    answers = sheet.arms[arm]
    known, even = ~np.isnan(answers.confidence), 1 / np.maximum(answers.sizes, 1)
    overs = [np.where(known, answers.confidence - side, 0.0) for side in (answers.right, even)]
    each = [sheet.study.bounds(answers.asked, over, np.where(known, over, 1.0)) for over in overs]
    sure, n = answers.confidence[known], int(answers.asked.sum())
    return Case(
        arm,
        min(float(over[answers.asked].mean()) for over in overs),
        n,
        lambda alpha: (min(of(alpha)[0] for of in each), min(of(alpha / 2)[1] for of in each)),
        Figures(**means(known, observed=answers.right, reference=even, stated=answers.confidence)),
        by_chance((sure * (1 - sure)).sum(), n),
        sheet.witnesses(known & ~answers.right, before=answers),
        arms=(arm,),
    )


def _with_label_noise(sheet: Sheet) -> Iterator[Finding]:
    """Corrupt some labels, and see how many of them the model's probabilities point to."""
    main, rng = sheet.main, sheet.study.settings.rng("label noise")
    rows = main.whole & (main.gold >= 0)
    label, corrupt, n = main.gold[rows], ~sheet.study.trusted[rows], int(rows.sum())
    if not (in_file := bool(corrupt.any())):
        corrupt, sizes = rng.random(n) < LABEL_NOISE, sheet.main.sizes[rows]
        label = np.where(corrupt, (label + rng.integers(1, sizes)) % sizes, label)
    if not (count := int(corrupt.sum())):
        return
    doubted = np.lexsort((rng.random(n), main.stated[rows, label]))[:count]
    drawn = rng.hypergeometric(count, n - count, count, 2_000) / count
    floor = Floor(mean=count / n, p95=float(np.quantile(drawn, 0.95)))
    accuracy = (main.chosen[rows] == label).mean()
    details = LabelNoiseDetails(corrupted=count, accuracy=accuracy, in_file=in_file)
    yield sheet.figure("label_noise", details, rows, value=corrupt[doubted].mean(), floor=floor)
