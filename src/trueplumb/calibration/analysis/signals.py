"""Which of several signals of how sure an answer is ranks best, and which automates most.

Half of the rows choose, and the other half judge, so that the winner is not flattered by its luck.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import reduce
from typing import NamedTuple, cast

import numpy as np
from scipy import special

from trueplumb.calibration.analysis.threshold import sought_threshold
from trueplumb.calibration.findings.signals import Sense, Signal, SignalsDetails
from trueplumb.calibration.findings.threshold import PromiseDetails
from trueplumb.evidence.findings import Finding, Floor
from trueplumb.metrics.scope import Scope, scopes_of
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.predictions.context import SIGNAL
from trueplumb.predictions.rows import GROUP, Predictions, constant
from trueplumb.questions import QUESTION_TYPES
from trueplumb.stats.arrays import Bools, Floats
from trueplumb.stats.bootstrap import random_folds
from trueplumb.stats.decisions.risk_coverage import short_threshold
from trueplumb.stats.paired import mean_bounds
from trueplumb.stats.placements import Placements, placements
from trueplumb.stats.tails import Z95
from trueplumb.stats.weights import effective_rows

PROBABILITY = "probability"
# Each half needs so many right answers, and so many wrong ones.
FEWEST = 3


class _Candidate(NamedTuple):
    """A signal's values, and the rows whose answers it is about.

    Some of them `choose`, and those that are `shared` have an answer from every candidate.
    """

    name: str
    scope: Scope
    values: Floats
    chooses: Bools
    shared: Bools

    @property
    def halves(self) -> tuple[Bools, Bools]:
        """The shared rows that choose, and those that judge."""
        return self.shared & self.chooses, self.shared & ~self.chooses


class _Oriented(NamedTuple):
    """The same with scores that rise with sureness, and the AUROC of the rows that chose that."""

    auroc: float
    candidate: _Candidate
    sense: Sense
    score: Floats


def of_columns(scope: Scope, max_error: float | None) -> Iterator[Finding]:
    """Compare the signals that a file holds with one another, and with its probability."""
    columns = [] if scope.rows.context is None else scope.rows.context.get_columns()
    signals = {c.name[len(SIGNAL) :]: c.to_numpy() for c in columns if c.name.startswith(SIGNAL)}
    if not signals:
        return
    if scope.kind != "none" and not any(_same_order(v, scope.stated) for v in signals.values()):
        signals = {PROBABILITY: scope.confidence} | signals
    if scope.rows.signal is not None:
        signals.setdefault("confidence", scope.rows.signal)
    chooses = random_folds(scope.n, scope.group, 2, scope.settings.rng("signals")) == 0
    rows = chooses, np.ones(scope.n, bool)
    candidates = [_Candidate(name, scope, values, *rows) for name, values in signals.items()]
    yield _compared(candidates, scope.labels, max_error)


def of_readings(
    readings: Mapping[str, Predictions], settings: MeasureSettings, max_error: float | None
) -> Iterator[Finding]:
    """Compare the ways in which one model was asked, on the rows that all of them answered.

    A threshold is tested on all that its own way answered, since it would act on those too.
    """
    by_type: dict[str, dict[str, Scope]] = {}
    for name, rows in readings.items():
        for scope in (scope for scope in scopes_of(rows, settings) if scope.kind != "none"):
            by_type.setdefault(scope.labels["type"], {})[name] = scope
    for type_, scopes in by_type.items():
        shared = reduce(np.intersect1d, (scope.rows.line for scope in scopes.values()))
        if len(scopes) > 1 and shared.size:
            halves = _choosers(list(scopes.values()), settings)
            candidates = [
                _Candidate(name, s, s.confidence, chooses, np.isin(s.rows.line, shared))
                for (name, s), chooses in zip(scopes.items(), halves, strict=True)
            ]
            labels = {"type": type_, "readings": ", ".join(scopes)}
            yield _compared(candidates, labels, max_error, asked=True)


def _choosers(scopes: list[Scope], settings: MeasureSettings) -> list[Bools]:
    """Mark the same half of the rows, or of their groups, in each of these parts of one file."""
    keys = [
        s.rows.line if (own := s.rows.column(GROUP)) is None else own.to_numpy() for s in scopes
    ]
    known = np.unique(np.concatenate(keys))
    chooses = random_folds(known.size, None, 2, settings.rng("signals")) == 0
    return [chooses[np.searchsorted(known, own)] for own in keys]


def _same_order(values: Floats, stated: Floats) -> bool:
    first, second = (np.unique(each, return_inverse=True)[1] for each in (values, stated))
    return np.array_equal(first, second)


def _compared(
    candidates: list[_Candidate], labels: dict[str, str], limit: float | None, asked: bool = False
) -> Finding:
    whole, (chooses, judges) = candidates[0].scope, candidates[0].halves
    details = SignalsDetails(names=[c.name for c in candidates], max_error=limit, asked=asked)
    halves = (c.scope.rows.correct[half] for c in candidates for half in c.halves)
    if min(np.bincount(right, minlength=2).min() for right in halves) < FEWEST:
        return whole.part(chooses | judges).finding("signals", details, scope=labels)
    ranked = sorted((_oriented(c, asked) for c in candidates), key=lambda s: -s.auroc)
    judged, alpha = whole.part(judges), whole.settings.alpha
    placed = [_placements(signal, signal.candidate.halves[1]) for signal in ranked]
    signals = [
        Signal(
            name=signal.candidate.name,
            sense=signal.sense,
            accuracy=judged.mean(signal.candidate.scope.rows.correct[signal.candidate.halves[1]]),
            auroc=own.value,
            bounds=np.clip(_bounds(judged, own.terms, own.span, alpha), 0, 1).tolist(),
            **({} if limit is None else _automated(signal, ~signal.candidate.chooses, limit)),
        )
        for signal, own in zip(ranked, placed, strict=True)
    ]
    details = details.changed(chosen_on=chooses.sum(), signals=signals, ranks_best=signals[0].name)
    if len(signals) > 1:
        # It is best only if it beats each of the others, which needs no correction.
        margins = [_margin(judged, placed[0], other, alpha) for other in placed[1:]]
        at = min(range(len(margins)), key=margins.__getitem__)
        details = details.changed(rival=signals[at + 1].name, margin=margins[at])
    if limit is not None:
        # Each share alone is noisy: the one promised is often 0, and the one in hindsight lucky.
        shares = [_automated(signal, signal.candidate.chooses, limit) for signal in ranked]
        totals = [(own["automated"] or 0) + (own["hindsight"] or 0) for own in shares]
        details = details.changed(automates_most=signals[int(np.argmax(totals))].name)
    weight, correct = (
        np.ones(judged.n) if judged.weight is None else judged.weight,
        judged.rows.correct,
    )
    right, wrong = effective_rows(weight[correct]), effective_rows(weight[~correct])
    spread = np.sqrt(judged.design_effect * (right + wrong + 1) / 12 / (right * wrong))
    return judged.finding(
        "signals",
        details,
        scope=labels,
        value=signals[0].auroc,
        interval=signals[0].bounds,
        floor=Floor(mean=0.5, p95=min(0.5 + Z95 * spread, 1)),
    )


def _oriented(candidate: _Candidate, asked: bool) -> _Oriented:
    """Learn which way a signal points. A row that lacks it is the least sure."""
    (name, scope, values, *_), chooses = candidate, candidate.halves[0]
    senses: dict[Sense, Floats] = {"higher": values}
    if not asked and name != PROBABILITY:
        senses["lower"] = -values
        if scope.yes_no and _are_probabilities(values):
            senses["yes"] = np.where(scope.rows.predicted == 1, values, 1 - values)
    tried = [_Oriented(0, candidate, s, np.nan_to_num(v, nan=-np.inf)) for s, v in senses.items()]
    tried = [signal._replace(auroc=_placements(signal, chooses).value) for signal in tried]
    return max(tried, key=lambda signal: signal.auroc)


def _are_probabilities(values: Floats) -> bool:
    return not ((values < 0) | (values > 1)).any()


def _placements(signal: _Oriented, half: Bools) -> Placements:
    scope = signal.candidate.scope
    weight = None if scope.weight is None else scope.weight[half]
    # Each half has right answers and wrong ones.
    return cast("Placements", placements(signal.score[half], scope.rows.correct[half], weight))


def _bounds(scope: Scope, terms: Floats, span: tuple[float, float], alpha: float) -> list[float]:
    group = np.arange(scope.n) if scope.group is None else scope.group
    bounds = mean_bounds(terms, terms, group, span, weight=scope.weight, heaviest=scope.heaviest)
    return list(bounds(alpha))


def _margin(scope: Scope, first: Placements, other: Placements, alpha: float) -> list[float]:
    gaps = first.terms - other.terms
    reach = max(float(np.abs(gaps).max()), 1e-12)
    return _bounds(scope, gaps, (-reach, reach), alpha)


def _automated(signal: _Oriented, half: Bools, max_error: float) -> dict[str, float | None]:
    """Seek a threshold on one half. It plans by probabilities, so each rank gets a likely one."""
    scope, chooses, score = signal.candidate.scope, signal.candidate.chooses, signal.score
    _, level, rows = np.unique(score, return_inverse=True, return_counts=True)
    place = special.ndtri((rows.cumsum() - rows / 2) / scope.n)[level]
    slope = np.sqrt(2) * special.ndtri(np.clip(signal.auroc, 0.55, 0.98))
    confidence = special.expit(special.logit(scope.rows.correct[chooses].mean()) + slope * place)
    type_ = constant(QUESTION_TYPES.index("choice"), scope.n)
    plain = replace(scope.rows, type=type_, probability=confidence, total=None, distribution=None)
    view = replace(scope, rows=plain.take(half), labels={"type": "choice"}, kind=None)
    finding = sought_threshold(view, max_error)
    sought, threshold = PromiseDetails.of(finding), None
    if finding.value is not None:
        acted = view.confidence >= finding.value
        if abs(least := float(score[half][acted].min())) < 1e300:
            threshold = short_threshold(least, score[half][~acted].max(initial=-np.inf))
            threshold = -threshold if signal.sense == "lower" else threshold
    shares = {"automated": sought.coverage, "hindsight": sought.hindsight_coverage}
    # A row with no answer is never automated.
    answered = scope.n / (scope.n + scope.unscored().sum())
    return {key: own and own * answered for key, own in shares.items()} | {"threshold": threshold}
