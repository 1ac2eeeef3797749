"""Run the suites over a study, rule on all their claims together, and sum the verdicts up."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from trueplumb.evidence.findings import Finding, gate_verdict
from trueplumb.evidence.verdicts import worst_of
from trueplumb.stats.calibration.sample_size import round_up
from trueplumb.stats.tails import rate_bounds
from trueplumb.stress.analysis import baseline
from trueplumb.stress.analysis.claims import FEWEST_TO_FORESEE, Case, Claim, needed_if_none, ruled
from trueplumb.stress.analysis.study import NOTHING, SHARE, Results, Study, skipped
from trueplumb.stress.findings import StressDetails, SuiteDetails
from trueplumb.stress.suites import SUITES, suite_named


def judged(study: Study, suites: Sequence[str]) -> list[Finding]:
    """Return the headline, each suite's verdict, the claims, and then the other figures."""
    if not any(own.answered.any() for sheet in study.every_sheet for own in sheet.arms.values()):
        suites = ()
    results = list(results_of(study, suites))
    claims = _claims_among(study, results)
    foreseeable = np.unique(study.cluster[study.asked]).size >= FEWEST_TO_FORESEE
    checks = ruled(claims, study.settings.alpha, study.usual(study.asked) if foreseeable else None)
    # A reason for skipping is often the same for every question.
    figures = {(f.id, *f.scope.values()): f for f in results if isinstance(f, Finding)}.values()
    headline = _headline(study, checks, suites, owed=any(figure.unseen for figure in figures))
    return [headline, *(_suite(study, suite, checks) for suite in suites), *checks, *figures]


def claims_of(study: Study, suites: Iterable[str]) -> list[Claim]:
    """Return the claims as they are ruled on."""
    return _claims_among(study, results_of(study, suites))


def results_of(study: Study, suites: Iterable[str]) -> Results:
    """Yield what every run reports, and then each suite's claims and figures."""
    yield from baseline.results(study)
    for suite in suites:
        applies = any(study.sheets()) or suite == "calibration"
        for own in suite_named(suite).results(study) if applies else [skipped("It", "unknowable")]:
            scope = {"suite": suite} | own.scope
            if isinstance(own, Claim):
                yield replace(own, scope=scope)
            else:
                yield own.model_copy(update={"scope": scope})


def _claims_among(study: Study, results: Iterable[Claim | Finding]) -> list[Claim]:
    claims = (own for own in results if isinstance(own, Claim))
    return [as_ruled(study, claim) for claim in claims]


def as_ruled(study: Study, claim: Claim) -> Claim:
    """Make a claim's bounds allow for the stopping, and for what was not seen."""
    return _with_unseen(study, _with_looks(study, claim))


def _with_looks(study: Study, claim: Claim) -> Claim:
    """Give each case the shares of its look, and each class that is yet to be asked its case."""
    name = claim.scope.get("question", "")
    model = claim.scope.get("model") or next(s.model for s in study.sheets() if s.name == name)
    if (course := study.courses.get(model)) is None:
        return claim

    def at_its_look(case: Case) -> Case:
        look = course.look(name, case.arms, case.label)
        asked = look.counts[look.stage] / max(look.counts[course.layout.looks.usual], 1)
        return case._replace(shares=look.shares(spotless=case.spotless), asked=float(asked) or 1.0)

    has = {(case.arms, case.label) for case in claim.classes}
    waiting = [
        NOTHING._replace(label=label, among=size, arms=arms)
        for arms in dict.fromkeys(case.arms for case in claim.cases if case.arms)
        for label, size in _classes(study, claim).items()
        if (arms, label) not in has and course.look(name, arms, label).counts[-1]
    ]
    cases, classes = (
        list(map(at_its_look, own)) for own in (claim.cases, [*claim.classes, *waiting])
    )
    return replace(claim, cases=cases, classes=classes, model=model)


def _classes(study: Study, claim: Claim) -> dict[str, int]:
    name = claim.scope.get("question", "")
    return study.facts.classes.get(study.facts.made.get(name, name), {}) if claim.by_class else {}


def _with_unseen(study: Study, claim: Claim) -> Claim:
    """Count the rows that were set aside against a claim. A run that stopped shows none to hold."""

    def widened(case: Case) -> Case:
        # They could all be of one class, or all be one arm's lines.
        among = case.among if case.label is not None else study.facts.usable
        rows = study.unread + ((study.probes and among) or case.n)
        share = study.unread / rows

        def bounds(alpha: float) -> tuple[float, float]:
            low, high = case.bounds(alpha)
            # Their share is a sample's too. They raise a bound most where nothing else does.
            most, none = (rate_bounds(own, rows, alpha=alpha)[1] for own in (study.unread, 0))
            return min(low, low * (1 - share)), min(high + most - none, 1.0)

        figures = case.figures.model_copy(update={"set_aside": share})
        return case._replace(bounds=bounds, figures=figures, needed=None, spotless=False)

    if study.unread:
        cases, classes = (list(map(widened, own)) for own in (claim.cases, claim.classes))
        claim = replace(claim, cases=cases, classes=classes)
    if claim.scope.get("model") in study.stopped:
        claim = replace(claim, unseen=(*claim.unseen, "stopped"))
    return claim


def counts_of(checks: Sequence[Finding]) -> dict[str, Any]:
    """Count the checks by their verdict."""
    counts = Counter(check.verdict for check in checks)
    return {"fails": counts["FAILS"], "open": counts["INCONCLUSIVE"], "holds": counts["HOLDS"]}


def _suite(study: Study, suite: str, checks: Sequence[Finding]) -> Finding:
    ruled_on = [check for check in checks if check.scope.get("suite") == suite]
    details = SuiteDetails(**counts_of(ruled_on))
    return Finding(
        id="suite",
        scope={"suite": suite},
        value=details.fails if ruled_on else None,
        n=len(ruled_on),
        verdict=gate_verdict(ruled_on) if ruled_on else None,
        alpha=study.settings.alpha,
        details=details.dump(),
    )


def _headline(
    study: Study, checks: Sequence[Finding], suites: Sequence[str], *, owed: bool
) -> Finding:
    counts, asked = counts_of(checks), {sheet.name for sheet in study.sheets()}
    sizes = [(label, own[1]) for sheet in study.every_sheet for label, own in sheet.classes.items()]
    # While a check is open or broken, it is the news.
    doubted = study.sheets() if gate_verdict(checks) == "HOLDS" else ()
    in_rounds = [own for own in study.courses.values() if own.layout.stages > 1]
    details = StressDetails(
        tolerance=study.settings.tolerance,
        **counts,
        planned=study.usual(np.ones_like(study.asked)),
        requests=sum(int(own.sent.sum()) for own in in_rounds),
        requests_in_full=sum(int(own.usual.sum()) for own in in_rounds),
        unread=study.unread,
        fewest=_fewest(study, counts["open"]) if counts["open"] else 0,
        untested=_untested(study, checks, suites),
        unasked_questions=[name for name in study.facts.classes if asked and name not in asked],
        blind=[(own.model, own.name) for own in doubted if not baseline.reads_the_items(own)],
        empty_classes=sorted({label for label, _ in sizes} - {label for label, n in sizes if n}),
    )
    gaps = {
        "stopped": study.stopped,
        "untested": details.untested,
        "unasked_questions": details.unasked_questions,
        "owed": owed,
        "blind": details.blind,
    }
    unseen = tuple(key for key, gap in gaps.items() if gap)
    verdict = worst_of((check.verdict for check in checks), unseen)
    needs = sorted(check.rows_needed for check in checks if check.rows_needed)
    foreseen = verdict == "INCONCLUSIVE" and 2 * len(needs) >= details.open > 0
    return Finding(
        id="stress",
        value=details.fails,
        n=int(study.asked.sum()),
        verdict=verdict,
        alpha=study.settings.alpha,
        gates=True,
        rows_needed=needs[(details.open - 1) // 2] if foreseen else None,
        details=details.dump(),
        unseen=unseen,
    )


def _untested(
    study: Study, checks: Sequence[Finding], suites: Sequence[str]
) -> dict[str, list[str]]:
    """Of all the suites, some seldom apply. One that was asked for by name must, to every model."""
    untested = {}
    for model in dict.fromkeys(sheet.model for sheet in study.every_sheet):
        tested = {f.scope.get("suite") for f in checks if f.scope.get("model", model) == model}
        idle = [suite for suite in suites if suite not in tested]
        if len(idle) == len(suites) or (idle and not set(SUITES) <= set(suites)):
            untested[model] = idle
    return untested


def _fewest(study: Study, checks: int) -> int:
    """Each bound allows for one cluster at its worst, whatever the others show."""
    none, settings = np.zeros(study.asked.size), study.settings
    bound = study.bounds(study.asked, none, none, SHARE)(settings.alpha / checks)[1]
    return round_up(max(needed_if_none(study.asked.sum(), bound, settings.tolerance), 1))
