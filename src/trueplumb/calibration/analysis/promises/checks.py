"""A policy's promises of precision, recall and false-positive rate, checked on fresh rows."""

from typing import Any, NamedTuple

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
from trueplumb.calibration.analysis.splits import absent_slices, per_of
from trueplumb.calibration.findings.policy import Rule
from trueplumb.calibration.findings.promises import RATES, Obstacle, OwnThreshold, Rate, RateDetails
from trueplumb.errors import UsageError
from trueplumb.evidence.findings import Finding
from trueplumb.evidence.verdicts import verdict_of
from trueplumb.metrics.scope import Scope
from trueplumb.policy import threshold_of
from trueplumb.spelling import named
from trueplumb.stats.calibration.sample_size import round_up, rows_to_settle
from trueplumb.stats.decisions.error_test import ErrorTest
from trueplumb.stats.decisions.sliced_threshold import is_left_alone

_NEVER = -1.0


class _Part(NamedTuple):
    """Rows that must keep a promise. If `idle`, they show that none like them is flagged."""

    place: tuple[str, str] | None
    test: ErrorTest
    idle: bool = False


def checked_promises(scope: Scope, goals: Goals, rule: Rule) -> list[Finding]:
    """Rule on each of a policy's promises, against its own limit or else the one that is given."""
    given = limits_of(goals)
    if (flag := rule.get("flag")) is None:
        if given and goals.policy and not any("flag" in r for r in goals.policy["rules"]):
            raise UsageError(
                f"The policy has no threshold for flagging rows, so {named(RATES[min(given)])} "
                "has nothing to check. Leave it out, or make a new policy with it."
            )
        return []
    asked = {rate: given.get(rate) or flag[name] for rate, name in RATES.items()}
    limits, per = {rate: limit for rate, limit in asked.items() if limit}, per_of(scope, rule)
    questions, shared = questions_of(scope, per), described(scope, per, limits)
    unsliced = sorted(set(rule.get("by", ())) - {part.by for part in scope.slices} - {per})
    shared |= {"of_policy": True, "overlap": scope.reused, "unsliced": unsliced}
    shared["empty"] += absent_slices(per, flag["yes_from"], questions)
    findings = []
    for rate, limit in limits.items():
        details = RateDetails(limit=limit, promised=limit == flag[RATES[rate]], **shared)
        details = details.changed(unscored=at_stake(scope, rate, per).unscored_rows())
        findings.append(_checked(scope, rate, details, questions, flag))
    return with_curve(findings, scope, questions, per)


def _checked(
    scope: Scope, rate: Rate, details: RateDetails, questions: dict[str, Question], flag: Rule
) -> Finding:
    alpha, error = scope.settings.alpha, error_limit(rate, details.limit)
    each, parts = [], []
    for name, question in questions.items():
        ends = (threshold_of(flag[key], name, _NEVER) for key in ("no_below", "yes_from"))
        allow, block = (None if end == _NEVER else end for end in ends)
        threshold = allow if rate == "recall" else block
        band, flagged = question.band(allow, block), question.flagged(threshold)
        each.append(OwnThreshold(name=name, threshold=threshold, band=band, flagged=flagged))
        if threshold is not None:
            place = (details.per, name) if details.per else None
            parts += _parts(question, rate, threshold, error, place)
    value = None if details.per else each[0].threshold
    if details.per:
        details = details.changed(each=each)
    else:
        details = details.changed(band=each[0].band, flagged=each[0].flagged)
    gaps = {"empty": details.empty, "reused": scope.reused, "unsliced": details.unsliced}
    unseen = tuple(key for key, gap in gaps.items() if gap)
    fields: dict[str, Any] = {"value": value, "gates": True, "unseen": unseen}
    if not parts:
        return scope.finding(rate, details, verdict="INCONCLUSIVE", **fields)
    # Any of the tests can fail the policy, so they share alpha for that. All must pass it.
    fails = [part.test.bounds(alpha / len(parts))[0] > error for part in parts]
    holds = [part.idle or part.test.bounds(alpha)[1] <= error for part in parts]
    is_whole = all(own.threshold is not None for own in each)
    verdict = verdict_of(holds=all(holds) and is_whole, fails=any(fails), unseen=unseen)
    at = max(range(len(parts)), key=lambda at: (fails[at], not holds[at], parts[at].test.error))
    place, test, _ = parts[at]
    if place is not None and not holds[at]:
        kept, rows = int((~test.wrong).sum()), test.wrong.size
        details = details.changed(
            weakest=Obstacle(by=place[0], slice=place[1], kept=kept, rows=rows)
        )
    if details.per is None:
        details = details.changed(
            bounds=sorted(error_limit(rate, end) for end in parts[0].test.bounds(alpha))
        )
    is_open = verdict == "INCONCLUSIVE" and is_whole and not (unseen or details.unscored)
    open_ = [part.test for part, held in zip(parts, holds, strict=True) if not held]
    needed = None
    if is_open and all(test.wrong.size for test in open_):
        growth = (rows_to_settle(t.error, error, t.worth, alpha=alpha) / t.worth for t in open_)
        needed = round_up(max(growth) * scope.design_effect * scope.n)
    return scope.finding(rate, details, verdict=verdict, rows_needed=needed, **fields)


def _parts(
    question: Question, rate: Rate, threshold: float, error: float, whole: tuple[str, str] | None
) -> list[_Part]:
    """Return the test of all the rows, and then of each slice."""
    scope, rankings = at_stake(question.scope, rate), question.rankings
    places = [whole if part is None else (part.by, part.name) for part in question.parts]
    if rate != "precision":
        tests = [own.test(threshold) for own in question.classes(rate)]
        return [_Part(place, test) for place, test in zip(places, tests, strict=True)]
    coverage, parts = rankings[0].coverage(rankings[0].at_or_above(threshold)), []
    for place, ranking, part in zip(places, rankings, question.parts, strict=True):
        test = ranking.test(ranking.at_or_above(threshold), scope.unscored(part))
        alone = is_left_alone(ranking.worth, coverage, error, scope.settings.alpha)
        parts.append(_Part(place, test, bool(alone) and not test.wrong.size + test.unscored.size))
    return parts
