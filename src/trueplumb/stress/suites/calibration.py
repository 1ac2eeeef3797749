"""Calibration and selective prediction on the unchanged items, with the control arms."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial

import numpy as np
import polars as pl

from trueplumb.evidence.findings import Finding, Floor
from trueplumb.evidence.verdicts import worst_of
from trueplumb.metrics import figures, threshold
from trueplumb.metrics.claim import claim_of
from trueplumb.metrics.levels import level_figures
from trueplumb.metrics.next_step import next_step
from trueplumb.metrics.scope import Scope, scopes_of
from trueplumb.metrics.sections.claim import count_in_words
from trueplumb.phrases import counted, figure, percent
from trueplumb.predictions.rows import GROUP, Predictions, constant, unscored_frame
from trueplumb.questions import QUESTION_TYPES
from trueplumb.stats.arrays import Bools
from trueplumb.stats.paired import mean_bounds
from trueplumb.stats.tails import Z95
from trueplumb.stress.claims import Case, Claim, Rider
from trueplumb.stress.probes import MAIN, Probe, Subject
from trueplumb.stress.sheets import Sheet
from trueplumb.stress.study import CHANGE, Study, figure_of, scope_of
from trueplumb.stress.witnesses import witnesses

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


def results(study: Study) -> Iterator[Claim | Finding]:
    """Return each question's figures, and the claims that its probabilities are honest."""
    for sheet in study.sheets():
        if not (rows := ~np.isnan(sheet.main.confidence) & study.trusted).any():
            why = "it gave no probabilities" if study.trusted.any() else "every label is corrupted"
            yield study.lacking(f"Calibration of {sheet.model}", why)
            continue
        for scope in scopes_of(_predictions(study, sheet, rows), study.settings):
            scope = replace(scope, labels=scope_of(sheet) | scope.labels)  # noqa: PLW2901
            ece, lean = figures.ece(scope), figures.lean(scope)
            yield _honest(study, sheet, scope, ece, lean, rows)
            yield from () if lean is None else [lean]
            yield from (ece, figures.brier(scope), figures.nll(scope), figures.auroc(scope))
            yield threshold.aurc(scope)
            yield from level_figures(scope) if sheet.type == "score" else ()
        yield from _with_label_noise(study, sheet)
    sheets = [sheet for sheet in study.every_sheet if sheet.name not in study.facts.parts]
    for sheet in sheets:
        yield from _unknowable(study, sheet)
    if not any(UNKNOWABLE in sheet.arms for sheet in sheets):
        why = "no item has a twin that lacks the deciding fact"
        yield study.skipped("Confidence in the unknowable", why, of_text=True)


def _predictions(study: Study, sheet: Sheet, rows: Bools) -> Predictions:
    main, option_set = sheet.main, np.zeros(rows.size, np.int64)
    sets: list[tuple[str, ...]] = []
    for options, items in sheet.by_options:
        option_set[items] = len(sets)
        sets.append(options)
    stated = np.where(np.arange(main.stated.shape[1]) < sheet.sizes()[:, None], main.stated, np.nan)
    probability = main.confidence
    if sheet.type == "noul":
        folded = np.where(main.chosen == 1, main.confidence, 1 - main.confidence)
        probability = np.where(main.whole, main.stated[:, 1], folded)
    every = Predictions(
        tuple(sets),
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


def _honest(
    study: Study, sheet: Sheet, scope: Scope, ece: Finding, lean: Finding | None, rows: Bools
) -> Claim:
    """Rule as `trueplumb calibration` does, at whichever level the report leaves to this check."""
    main, claim_at = sheet.main, cache(partial(claim_of, scope))
    unknown = float((~rows)[main.asked & study.trusted].mean())
    stated, observed = (
        percent(float(scope.probability.mean())),
        percent(float(scope.outcome.mean())),
    )
    came = f"is {stated} sure of {sheet.title} on average, and right {observed} of the time"
    if scope.yes_no:
        came = f"gives {sheet.title} {stated} on average, and {observed} are true"
    says = (
        f"It {came}. ECE is {figure(ece.value or 0)}, where a perfect model would score about "
        f"{figure(ece.floor.mean if ece.floor else 0)}."
    )
    shown = ece
    if lean is not None and (lean.value or 0) > (ece.value or 0):
        says, shown = f"{says} {lean.text}", lean
    if unknown:
        says += f" {percent(unknown)} of the items got no probability."
    if corrupted := int((main.asked & ~study.trusted).sum()):
        says += f" That leaves out {counted(corrupted, 'item')} with a corrupted label."
    wrong, limit = rows & ~main.right, study.settings.tolerance

    def needed(alpha: float) -> int | None:
        claim = claim_at(alpha)
        return next_step(scope, claim, alpha).rows if claim.verdict == "INCONCLUSIVE" else None

    def rare_outcomes(alpha: float) -> Rider:
        amiss = [count for count in claim_at(alpha).counts if count.verdict != "HOLDS"]
        if not amiss:
            return Rider("HOLDS", "")
        verdict = worst_of(count.verdict for count in amiss)
        told = " ".join(count_in_words(count) for count in amiss if count.verdict == verdict)
        factor = f"a factor of {study.settings.factor:g}"
        if verdict == "FAILS":
            return Rider(verdict, f"{told} That is off by more than {factor}.")
        rule = f"So rare a count must be shown within {factor}, unless you give a tolerance."
        return Rider(verdict, f"{told} {rule}", partial(needed, alpha))

    case = Case(
        "unchanged",
        shown.value or 0.0,
        scope.n,
        lambda alpha: claim_at(alpha).interval,
        says,
        shown.floor,
        lambda: witnesses(study, sheet, wrong, None),
        needed,
    )
    return Claim(
        "calibration",
        scope.labels,
        "Calibration",
        "the true ECE",
        limit,
        [case],
        rider=rare_outcomes,
    )


def _unknowable(study: Study, sheet: Sheet) -> Iterator[Claim | Finding]:
    """Only an item's own twin is ruled on.

    What stands in for a withheld text is one text, and ours. A model may be rightly sure of it, as
    a filter is that it is no spam, so its confidence there is told and decides nothing.
    """
    known = {arm for arm, own in sheet.arms.items() if not np.isnan(own.confidence).all()}
    if UNKNOWABLE in known:
        title, limit = "Unknowable items", study.settings.tolerance
        cases = [_overconfidence(study, sheet, UNKNOWABLE)]
        yield Claim("unknowable", scope_of(sheet), title, "the overconfidence", limit, cases)
    elif UNKNOWABLE in sheet.arms:
        # A model that has probabilities, and gives none just here, has not shown that it is modest.
        untested = study.owing if MAIN in known else study.lacking
        what = f"The confidence of {sheet.model} in the unknowable"
        yield untested(what, "no answer there has a probability")
    elif NO_TEXT in known:
        case = _overconfidence(study, sheet, NO_TEXT)
        text = f"{case.says} That is its answer to one placeholder, so it gets no verdict."
        yield figure_of(sheet, "unknowable", text, value=case.value, n=case.n, floor=case.floor)


def _overconfidence(study: Study, sheet: Sheet, arm: str) -> Case:
    """The labels stay, so an honest model is as often right as it says, however little it knows.

    It cannot know the mix of labels, though, so it is always allowed to be as sure as chance.
    """
    own = sheet.arms[arm]
    known, even = ~np.isnan(own.confidence), 1 / np.maximum(sheet.sizes(own), 1)
    overs = [np.where(known, own.confidence - side, 0.0)[own.asked] for side in (own.right, even)]
    each = [
        mean_bounds(over, np.where(known[own.asked], over, 1.0), study.cluster[own.asked], CHANGE)
        for over in overs
    ]

    def bounds(alpha: float) -> tuple[float, float]:
        return min(of(alpha)[0] for of in each), min(of(alpha / 2)[1] for of in each)

    sure, right, chance = (
        percent(float(x[known].mean())) for x in (own.confidence, own.right, even)
    )
    spread = float(np.sqrt((own.confidence * (1 - own.confidence))[known].sum())) / overs[0].size
    return Case(
        arm,
        min(float(over.mean()) for over in overs),
        overs[0].size,
        bounds,
        f"With {arm}, it is {sure} sure of {sheet.title} and right {right} of the time, where "
        f"chance is {chance}.",
        Floor(mean=0.0, p95=Z95 * spread),
        lambda: witnesses(study, sheet, known & ~own.right, None, own),
    )


def _with_label_noise(study: Study, sheet: Sheet) -> Iterator[Finding]:
    """Corrupt some labels, and see how many of them the model's probabilities point to."""
    main, rng = sheet.main, study.settings.rng("label noise")
    rows = np.flatnonzero(main.whole & (main.gold >= 0))
    label, corrupt = main.gold[rows], ~study.trusted[rows]
    if not (given := bool(corrupt.any())):
        corrupt, sizes = rng.random(rows.size) < LABEL_NOISE, sheet.sizes()[rows]
        label = np.where(corrupt, (label + rng.integers(1, sizes)) % sizes, label)
    if not (count := int(corrupt.sum())):
        return
    doubted = np.lexsort((rng.random(rows.size), main.stated[rows, label]))[:count]
    found, chance = float(corrupt[doubted].mean()), count / rows.size
    by_chance = rng.hypergeometric(count, rows.size - count, count, 2_000) / count
    accuracy = float((main.chosen[rows] == label).mean())
    yield figure_of(
        sheet,
        "label_noise",
        f"With {percent(chance)} of the labels of {sheet.title} corrupted"
        f"{' in the file' * given}, accuracy reads {percent(accuracy)}. Of the "
        f"{counted(count, 'label')} that the model doubts most, the share corrupted is "
        f"{percent(found)}; chance would find {percent(chance)}.",
        value=found,
        n=rows.size,
        floor=Floor(mean=chance, p95=float(np.quantile(by_chance, 0.95))),
        details={"corrupted": count, "accuracy": accuracy},
    )
