"""Thresholds on P(yes) that promise a precision, a recall or a false-positive rate, together."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from trueplumb.calibration.analysis.goals import Goals
from trueplumb.calibration.analysis.slices import empty_slices
from trueplumb.calibration.analysis.splits import against_the_rest, column_of, own_scopes
from trueplumb.calibration.analysis.threshold import certifier_of, weakest_slice
from trueplumb.calibration.findings.promises import (
    RATES,
    Band,
    Curve,
    Flagged,
    Obstacle,
    OwnThreshold,
    Rate,
    RateDetails,
)
from trueplumb.calibration.options import PER_CLASS
from trueplumb.errors import UsageError
from trueplumb.evidence.findings import Finding
from trueplumb.evidence.verdicts import verdict_of
from trueplumb.metrics.scope import Scope, Slice
from trueplumb.phrases import listed
from trueplumb.spelling import named
from trueplumb.stats.calibration.sample_size import round_up
from trueplumb.stats.decisions.flags import OneClass, flag_rates, typed_threshold
from trueplumb.stats.decisions.risk_coverage import Ranking

_CURVE_POINTS = 60
# A precise threshold is sought mostly among this many times the rows that are expected to be yes.
_BEYOND_EXPECTED = 3
# Rows that are flagged lie further apart than sure answers do.
_NARROW_GAP, _GAP_LEFT = 0.05, 0.05


def limits_of(goals: Goals) -> dict[Rate, float]:
    """Return the limit of each promise that was asked for."""
    return {rate: limit for rate, name in RATES.items() if (limit := getattr(goals, name))}


def error_limit(rate: Rate, limit: float) -> float:
    """Turn a rate's limit into one on a share of errors, or back."""
    return limit if rate == "fpr" else round(1 - limit, 12)


def require_yes_no(scopes: Sequence[Scope], goals: Goals) -> None:
    """Stop if a promise was asked for, and no rows say which class it is about."""
    asked = [named(RATES[rate]) for rate in limits_of(goals)]
    if not asked or not scopes or goals.policy:
        return
    if not (stated := [scope for scope in scopes if scope.kind != "none"]):
        raise UsageError(f"{asked[0]} sets a threshold on probabilities, and these rows have none.")
    if goals.threshold_per != PER_CLASS and not any(scope.yes_no for scope in stated):
        classes = stated[0].rows.names(stated[0].rows.gold)[0]
        which = f" ({listed(classes)})" if classes else ""
        raise UsageError(
            f"{asked[0]} is about one class. Run with {named('positive', 'CLASS')} to name "
            f"it{which}, or with {named('threshold_per', PER_CLASS)} for each against the rest."
        )


class Question:
    """Yes/no rows, by their stated P(yes): all of them, and each slice."""

    def __init__(self, scope: Scope) -> None:
        if scope.rows.total is not None:
            scope = replace(scope, rows=replace(scope.rows, total=None))
        self.scope = scope
        self.parts: list[Slice | None] = [None, *(p for p in scope.slices if p.rows.size)]

    @cached_property
    def rankings(self) -> list[Ranking]:
        """The rows of each part, from the likeliest yes down."""
        return [Ranking(self.scope.forecasts_of(part)) for part in self.parts]

    def classes(self, rate: Rate) -> list[OneClass]:
        """Return each part's yes rows for recall, and otherwise its no rows."""
        pairs = zip(self.rankings, self.parts, strict=True)
        return [OneClass(r.answers, self.scope.unscored(p), rate == "recall") for r, p in pairs]

    def flagged(self, threshold: float | None) -> Flagged | None:
        """Say what a threshold flags here."""
        if threshold is None:
            return None
        ranking = self.rankings[0]
        rows = ranking.at_or_above(threshold)
        rates = flag_rates(ranking.answers, np.array([threshold]))[:, 0].tolist()
        share, precision, recall, fpr = (None if np.isnan(rate) else rate for rate in rates)
        yes = rows - ranking.errors_in(rows)
        return Flagged(rows=rows, yes=yes, share=share, precision=precision, recall=recall, fpr=fpr)

    def band(self, allow: float | None, block: float | None) -> Band:
        """Return a band, with the share of these rows that lie in it."""
        ends = np.array([allow or 0.0, np.inf if block is None else block])
        above_allow, above_block = flag_rates(self.rankings[0].answers, ends)[0]
        return Band(allow=allow, block=block, reviewed=max(above_allow - above_block, 0.0))

    def curve(self) -> Curve | None:
        """Return each rate at thresholds that are spread over the yes rows and over the scale."""
        rows = self.rankings[0].answers
        if rows.outcome.all() or not rows.outcome.any():
            return None
        steps = np.linspace(0, 1, _CURVE_POINTS)
        of_yes = np.quantile(rows.probability[rows.outcome], steps, method="lower")
        thresholds = np.unique(np.append(of_yes, steps * rows.probability[-1]))
        _, precision, recall, fpr = flag_rates(rows, thresholds).tolist()
        return Curve(threshold=thresholds.tolist(), precision=precision, recall=recall, fpr=fpr)


def questions_of(scope: Scope, per: str | None) -> dict[str, Question]:
    """Return the rows of each threshold, by the name of its slice or class."""
    if per is None:
        return {"": Question(scope)}
    scopes = against_the_rest(scope) if per == PER_CLASS else own_scopes(scope, per)
    return {name: Question(own) for name, own in scopes.items()}


def described(scope: Scope, per: str | None, limits: dict[Rate, float]) -> dict[str, Any]:
    """Return the details that all the promises about some rows share."""
    of_one_class, names = per != PER_CLASS, scope.rows.names(scope.rows.gold)[0]
    yes = int(scope.outcome.sum()) if of_one_class else 0
    return {
        "together": limits,
        "positive": names[1] if of_one_class and len(names) == 2 else None,
        "after_map": scope.recalibrated,
        "yes_rows": yes,
        "no_rows": scope.n - yes if of_one_class else 0,
        "base_rate": scope.mean(scope.outcome) if of_one_class else None,
        "per": per,
        "by": list(dict.fromkeys(part.by for part in scope.slices if part.by != per)),
        "empty": empty_slices(scope),
        "unscored": scope.unscored_rows(),
        "grouped": scope.is_grouped,
        "weighted": scope.weight is not None,
    }


class _Lack(NamedTuple):
    """Why there is no threshold. `growth` is how many times these rows would give one."""

    growth: float | None = None
    reachable: float | None = None
    weakest: Obstacle | None = None


class _Search:
    """The thresholds of one question, each of which is wrong at most `level` of the time."""

    def __init__(self, question: Question, limits: dict[Rate, float], level: float) -> None:
        self.question, self.level = question, level
        self.errors = {rate: error_limit(rate, limit) for rate, limit in limits.items()}
        self.found: dict[Rate, float | None] = dict.fromkeys(limits)
        if not empty_slices(question.scope):
            for rate in reversed(limits):
                self.found[rate] = self._precise() if rate == "precision" else self._edge(rate)

    def _edge(self, rate: Rate) -> float | None:
        """The safest of the parts' thresholds breaks a part's promise only if its own does."""
        edges = [own.edge(self.errors[rate], self.level) for own in self.question.classes(rate)]
        if None in edges:
            return None
        safest = min if rate == "recall" else max
        rows, edge = self.question.rankings[0].answers, safest(e for e in edges if e is not None)
        return typed_threshold(rows, edge, yes=rate == "recall")

    def _precise(self) -> float | None:
        """Precision may fall as the threshold rises, so it is tested where the rows are blocked."""
        ranking, least = self.question.rankings[0], self.found.get("fpr")
        most = None if least is None else ranking.at_or_above(least)
        if (promise := self._certifier.promise(self.errors["precision"], most)) is None:
            return None
        return max(ranking.threshold(promise.rows, _NARROW_GAP, _GAP_LEFT), least or 0.0)

    @cached_property
    def _certifier(self) -> Any:
        question, error = self.question, self.errors["precision"]
        rows = question.rankings[0].answers
        expected = max(rows.probability.sum() / (1 - error), -np.log(self.level) / error)
        likely = min(float(_BEYOND_EXPECTED * expected / rows.n), 1.0)
        return certifier_of(question.scope, question.rankings, self.level, likely)

    def band(self) -> Band:
        """With no promise on one side, or room between the two, one threshold does for both."""
        upper = [self.found[rate] for rate in ("precision", "fpr") if rate in self.found]
        allow = self.found.get("recall")
        block = (None if None in upper else upper[0]) if upper else allow
        if "recall" not in self.found or (
            allow is not None and block is not None and allow > block
        ):
            allow = block
        return self.question.band(allow, block)

    def lack(self, rate: Rate, *, briefly: bool) -> _Lack:
        """Say what stands in the way of a promise and, unless `briefly`, what can be promised."""
        scope, error = self.question.scope, self.errors[rate]
        if empty_slices(scope):
            return _Lack()
        if rate == "precision":
            weakest = weakest_slice(scope, self._certifier, error)
            lowest = None if briefly else self._certifier.lowest_promise(above=error)
            rows = self._certifier.rows_needed(error) if scope.outcome.any() else None
            obstacle = weakest and Obstacle(
                by=weakest.by,
                slice=weakest.slice,
                kept=weakest.automated - weakest.errors,
                rows=weakest.automated,
            )
            return _Lack(rows and rows / scope.n, lowest and lowest.max_error, obstacle)
        pairs = zip(self.question.classes(rate), self.question.parts, strict=True)
        short = [(own, part) for own, part in pairs if own.edge(error, self.level) is None]
        growths = [own.growth_needed(error, self.level) or np.inf for own, _ in short]
        least = max(own.least_limit(self.level) or np.inf for own, _ in short)
        growth, (own, part) = max(zip(growths[::-1], short[::-1], strict=True), key=lambda p: p[0])
        obstacle = part and Obstacle(by=part.by, slice=part.name, rows=own.places.size)
        return _Lack(*(None if x == np.inf else x for x in (growth, least)), obstacle)


def sought_promises(scope: Scope, goals: Goals, share: float = 1.0) -> list[Finding]:
    """Return a finding for each promise that was asked for. They share alpha, so all hold at once.

    The rows of the scope are this share of the user's, and the others fitted the recalibration.
    """
    limits, per = limits_of(goals), goals.threshold_per
    if not limits or not (scope.yes_no or per == PER_CLASS):
        return []
    per = per and column_of(scope, per)
    questions = questions_of(scope, per)
    level = scope.settings.alpha / (len(limits) * len(questions))
    searches = {name: _Search(question, limits, level) for name, question in questions.items()}
    shared = described(scope, per, limits) | {"held_out": share < 1}
    findings = [_finding(scope, rate, searches, shared, share) for rate in limits]
    return with_curve(findings, scope, questions, per)


def with_curve(
    findings: list[Finding], scope: Scope, questions: dict[str, Question], per: str | None
) -> list[Finding]:
    """Let the first finding keep the curve of all the rows, if they are about one class."""
    whole = None if per == PER_CLASS else Question(scope) if per else questions[""]
    details = RateDetails.of(findings[0]).changed(curve=whole and whole.curve())
    return [findings[0].model_copy(update={"details": details.dump()}), *findings[1:]]


def _finding(
    scope: Scope, rate: Rate, searches: dict[str, _Search], shared: dict[str, Any], share: float
) -> Finding:
    details, value = RateDetails(limit=shared["together"][rate], **shared), None
    each = [
        OwnThreshold(
            name=name,
            threshold=search.found[rate],
            band=search.band(),
            flagged=search.question.flagged(search.found[rate]),
        )
        for name, search in searches.items()
    ]
    if details.per is None:
        value = each[0].threshold
        details = details.changed(band=each[0].band, flagged=each[0].flagged)
    else:
        details = details.changed(each=each)
    lacks, needed = [], None
    for search in (search for search in searches.values() if search.found[rate] is None):
        lacks.append(search.lack(rate, briefly=details.per is not None))
        if lacks[-1].growth is None:
            break
    if lacks and lacks[-1].growth and not details.unscored:
        needed = round_up(max(lack.growth or 0 for lack in lacks) * scope.n / share)
    if lacks and details.per is None:
        reachable = lacks[0].reachable and error_limit(rate, lacks[0].reachable)
        details = details.changed(reachable=reachable, weakest=lacks[0].weakest)
    unseen = ("empty",) if details.empty else ()
    verdict = verdict_of(holds=not lacks, fails=False, unseen=unseen)
    return scope.finding(
        rate, details, value=value, verdict=verdict, gates=True, unseen=unseen, rows_needed=needed
    )
