"""Thresholds on P(yes) that promise a precision, a recall or a false-positive rate, together."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from trueplumb.calibration.analysis.goals import Goals
from trueplumb.calibration.analysis.promises.questions import (
    Question,
    at_stake,
    described,
    error_limit,
    limits_of,
    questions_of,
    with_curve,
)
from trueplumb.calibration.analysis.slices import empty_slices
from trueplumb.calibration.analysis.splits import column_of, sharing_alpha
from trueplumb.calibration.analysis.threshold import certifier_of, weakest_slice
from trueplumb.calibration.findings.promises import (
    Band,
    Obstacle,
    OwnThreshold,
    Rate,
    RateDetails,
)
from trueplumb.calibration.options import PER_CLASS
from trueplumb.evidence.findings import Finding
from trueplumb.evidence.verdicts import verdict_of
from trueplumb.metrics.scope import Scope
from trueplumb.stats.calibration.sample_size import round_up
from trueplumb.stats.decisions.flags import typed_threshold
from trueplumb.stats.decisions.threshold import Certifier

# A precise threshold is sought mostly among this many times the rows that are expected to be yes.
_BEYOND_EXPECTED = 3
# Rows that are flagged lie further apart than sure answers do.
_NARROW_GAP, _GAP_LEFT = 0.05, 0.05


class _Lack(NamedTuple):
    """Why there is no threshold. `growth` is how many times these rows would give one."""

    growth: float | None = None
    reachable: float | None = None
    weakest: Obstacle | None = None


class Search:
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
    def _certifier(self) -> Certifier:
        question, error = self.question, self.errors["precision"]
        rows = question.rankings[0].answers
        expected = max(rows.probability.sum() / (1 - error), -np.log(self.level) / error)
        likely = min(float(_BEYOND_EXPECTED * expected / rows.n), 1.0)
        scope = at_stake(question.scope, "precision")
        plan = {"likely": likely, "shifted": True, "seed": scope.settings.seed}
        return certifier_of(scope, question.rankings, self.level, **plan)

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
            return self._imprecise(briefly=briefly)
        pairs = zip(self.question.classes(rate), self.question.parts, strict=True)
        short = [(own, part) for own, part in pairs if own.edge(error, self.level) is None]
        growths = [own.growth_needed(error, self.level) or np.inf for own, _ in short]
        least = max(own.least_limit(self.level) or np.inf for own, _ in short)
        growth, (own, part) = max(zip(growths[::-1], short[::-1], strict=True), key=lambda p: p[0])
        return _Lack(
            None if growth == np.inf else growth,
            None if least == np.inf else least,
            None if part is None else Obstacle(by=part.by, slice=part.name, rows=own.places.size),
        )

    def _imprecise(self, *, briefly: bool) -> _Lack:
        scope, error, obstacle = self.question.scope, self.errors["precision"], None
        if weak := weakest_slice(scope, self._certifier, error):
            kept = weak.automated - weak.errors
            obstacle = Obstacle(by=weak.by, slice=weak.slice, kept=kept, rows=weak.automated)
        rows = self._certifier.rows_needed(error) if scope.outcome.any() else None
        # A lower precision might be had only where the false-positive rate does not allow it.
        lowest = None if briefly or "fpr" in self.found else self._certifier.lowest_promise(error)
        return _Lack(rows and rows / scope.n, lowest.max_error if lowest else None, obstacle)


def sought_promises(scope: Scope, goals: Goals, share: float = 1.0) -> list[Finding]:
    """Return a finding for each promise that was asked for. They share alpha, so all hold at once.

    The rows of the scope are this share of the user's, and the others fitted the recalibration.
    """
    limits, per = limits_of(goals), goals.threshold_per
    if not limits or not (scope.yes_no or per == PER_CLASS):
        return []
    scope, per = sharing_alpha(scope, goals, len(limits)), per and column_of(scope, per)
    questions = questions_of(scope, per)
    level = scope.settings.alpha / (len(limits) * len(questions))
    searches = {name: Search(question, limits, level) for name, question in questions.items()}
    shared = described(scope, per, limits) | {"held_out": share < 1}
    findings = [_finding(scope, rate, searches, shared, share) for rate in limits]
    return with_curve(findings, scope, questions, per)


def _finding(
    scope: Scope, rate: Rate, searches: dict[str, Search], shared: dict[str, Any], share: float
) -> Finding:
    unscored, value = at_stake(scope, rate, shared["per"]).unscored_rows(), None
    details = RateDetails(limit=shared["together"][rate], unscored=unscored, **shared)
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
