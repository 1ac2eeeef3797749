"""The figures that only calibration gives, and the facts of rounding and of the worst mistakes."""

import numpy as np

from trueplumb.calibration.analysis.verdicts import verdicts
from trueplumb.calibration.findings.figures import (
    ClaimDetails,
    Mistake,
    MistakesDetails,
    WeightsDetails,
)
from trueplumb.evidence.findings import Finding
from trueplumb.metrics import figures as shared
from trueplumb.metrics.claim import MISTAKES, RIGHT_ANSWERS
from trueplumb.metrics.findings import PERFECT, FigureDetails
from trueplumb.metrics.sampler import sampler
from trueplumb.metrics.scope import Scope
from trueplumb.phrases import shortened
from trueplumb.predictions.rows import UNKNOWN
from trueplumb.stats import chance
from trueplumb.stats.calibration.ece import fill_bins
from trueplumb.stats.calibration.scores import multiclass_brier
from trueplumb.stats.groups import share_bounds
from trueplumb.stats.tails import Reference, reference_from_draws
from trueplumb.stats.weights import are_equal, effective_rows

_MISTAKES_SHOWN = 10


def of_answers(scope: Scope, *, gates: bool) -> list[Finding]:
    """Return what can be said of rows that have no probability. Their calibration stays open."""
    details = ClaimDetails(tolerance=scope.settings.tolerance)
    verdict = scope.finding("calibration", details, verdict="INCONCLUSIVE", gates=gates)
    return [verdict, _accuracy(scope), *shared.level_figures(scope), *_weights(scope)]


def of_probabilities(whole: Scope, stated: Scope) -> list[Finding]:
    """Return the verdicts and every figure. Only the rounding is that of the rows as `stated`."""
    scope, stated = whole.listed, stated.listed
    ece, lean = shared.ece(scope), shared.lean(scope)
    findings = [
        *verdicts(scope, ece, lean),
        _accuracy(whole),
        ece,
        _ece_top_label(scope) if scope.yes_no else None,
        lean,
        sampler(scope),
        _mce(scope),
        shared.smooth_ece(scope),
        shared.brier(scope),
        None if scope.yes_no else _brier_multiclass(scope),
        shared.nll(scope),
        shared.auroc(whole),
        _auroc_confidence(scope),
        *shared.level_figures(scope),
        shared.rounding(stated),
        _mistakes(scope),
        *_weights(whole),
    ]
    return [finding for finding in findings if finding is not None]


def _weights(scope: Scope) -> list[Finding]:
    """Return the effective number of rows, if they are weighted."""
    if scope.weight is None:
        return []
    details = WeightsDetails(heaviest=scope.weight.max() / scope.n, fair=_taken_as_fair(scope))
    return [scope.finding("weights", details, value=effective_rows(scope.weight))]


def _taken_as_fair(scope: Scope) -> str | None:
    """Name the outcome whose rows are all light, and are trusted to have no heavy fellows."""
    if scope.kind == "none" or scope.weight is None:
        return None
    for came, name in ((True, RIGHT_ANSWERS), (False, MISTAKES)):
        own = scope.weight[scope.outcome == came]
        if own.size and are_equal(own) and scope.forecasts.heaviest(came) < scope.heaviest / 2:
            return f"rows of {scope.outcome_name(yes=came)}" if scope.yes_no else name
    return None


def _accuracy(scope: Scope) -> Finding:
    """Return accuracy against guessing, or against its own promise if no options are known."""
    rows, alpha, rng = scope.rows, scope.settings.alpha, scope.settings.rng("accuracy")
    right, options = int(np.count_nonzero(rows.correct)), rows.rows_by_option_count()
    value = right / scope.n if scope.weight is None else scope.mean(rows.correct)
    labelled, floor, below = (rows.gold != UNKNOWN).all(), None, False
    # Labels of one column alone, such as free-text answers, do not show what was on offer.
    both_labels = labelled and (rows.predicted != UNKNOWN).all()
    if guesses := not options[:2].any() and (rows.distribution is not None or both_labels):
        if scope.weight is None:
            guessed = chance.guessing(right, options, rng)
        else:
            offered = np.array([len(each) for each in rows.option_sets])[rows.option_set]
            guessed = chance.weighted_guessing(rows.correct, offered, scope.weight)
        floor = scope.widened(guessed.floor)
        below = value < floor.mean and (floor.p_value or 1) <= alpha
    elif scope.kind != "none":
        answers, cells = scope.answers, scope.answers.cells
        stated = float(answers.weighted(answers.probability).mean())
        drawn = np.minimum(cells.draw_total(cells.high, 4_000, rng) / scope.n, 1)
        p95 = max(reference_from_draws(drawn, value).p95, stated)
        floor = scope.widened(Reference(stated, p95))
    one_set = labelled and len(rows.option_sets) == 1
    details = FigureDetails(
        right=right if scope.weight is None else None,
        against="chance" if guesses else "perfect" if floor else None,
        worse_than_chance=below,
        commonest_label=np.bincount(rows.gold, scope.weight).max() / scope.n if one_set else None,
    )
    interval = share_bounds(
        rows.correct, scope.group, alpha=alpha, weight=scope.weight, heaviest=scope.heaviest
    )
    return scope.finding("accuracy", details, floor, value=value, interval=interval)


def _ece_top_label(scope: Scope) -> Finding:
    """Return a yes/no question's ECE with P(yes) folded onto the answer given."""
    answers = scope.answers
    bins = fill_bins(answers, scope.edges_of(answers), scope.settings.rng("ece_top_label"))
    return scope.finding("ece_top_label", PERFECT, bins.floor(), value=bins.ece())


def _mce(scope: Scope) -> Finding:
    if (largest := scope.bins.mce()) is None:
        return scope.finding("mce", FigureDetails(lacks="full_bin"))
    return scope.finding("mce", PERFECT, largest.floor, value=largest.value)


def _brier_multiclass(scope: Scope) -> Finding:
    if scope.distribution is None:
        stated = scope.rows.distribution
        partial = 0 if stated is None else int(np.isnan(stated[:, 0]).sum())
        lacking = FigureDetails(lacks="distribution", partial_rows=partial)
        return scope.finding("brier_multiclass", lacking)
    score = multiclass_brier(scope.distribution, scope.rows.gold, scope.grid, scope.weight)
    return scope.figure("brier_multiclass", score)


def _auroc_confidence(scope: Scope) -> Finding | None:
    """Return how well a vendor's confidence, if any, ranks right answers above wrong ones."""
    signal = scope.rows.signal
    if signal is None or not (known := np.isfinite(signal)).any():
        return None
    order = np.flatnonzero(known)[np.argsort(signal[known])]
    right, weight = scope.rows.correct[order], None if scope.weight is None else scope.weight[order]
    return shared.auroc_of(scope, "auroc_confidence", signal[order], right, weight)


def _mistakes(scope: Scope) -> Finding:
    rows, confidence = scope.rows, scope.probability_of_answer
    wrong = np.flatnonzero(~rows.correct)
    sure = confidence[wrong]
    surest = wrong[sure >= np.sort(sure)[-_MISTAKES_SHOWN:].min(initial=1.0)]
    surest = surest[np.argsort(-confidence[surest], kind="stable")[:_MISTAKES_SHOWN]]
    shown = [mistake(scope, row, confidence[row], 300) for row in surest.tolist()]
    if (weight := scope.weight) is None:
        details = MistakesDetails(expected=scope.n - confidence.sum(), rows=shown)
        return scope.finding("mistakes", details, value=wrong.size)
    details = MistakesDetails(expected=float(weight @ (1 - confidence)), rows=shown, out_of=scope.n)
    return scope.finding("mistakes", details, value=weight[wrong].sum())


def mistake(scope: Scope, row: int, probability: float, longest: int) -> Mistake:
    """Describe one row, with at most so many characters of its text."""
    rows = scope.rows
    text = None if rows.text is None else rows.text[row]
    return Mistake(
        line=rows.line[row],
        probability=probability,
        predicted=rows.label(row, rows.predicted[row]),
        gold=rows.label(row, rows.gold[row]),
        text=text and shortened(text, longest),
    )
