"""Run the suites over a study, rule on all their claims together, and sum the verdicts up."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from trueplumb.evidence.findings import Finding, gate_verdict
from trueplumb.evidence.verdicts import worst_of
from trueplumb.phrases import counted, listed, percent, quoted
from trueplumb.stats.calibration.sample_size import round_up
from trueplumb.stats.paired import mean_bounds
from trueplumb.stats.tails import rate_bounds
from trueplumb.stress import unchanged
from trueplumb.stress.claims import (
    FEWEST_TO_FORESEE,
    Case,
    Claim,
    named_classes,
    needed_if_none,
    ruled,
)
from trueplumb.stress.classes import class_quota
from trueplumb.stress.study import SHARE, Study
from trueplumb.stress.suites import SUITES, suite_named

_STOPPED = "The run stopped early, and passes nothing until it is resumed."


def judged(study: Study, suites: Sequence[str]) -> list[Finding]:
    """Return the headline, each suite's verdict, the claims, and then the other figures."""
    if not any(own.answered.any() for sheet in study.every_sheet for own in sheet.arms.values()):
        suites = ()
    results = list(results_of(study, suites))
    claims = [_with_unseen(study, found) for found in results if isinstance(found, Claim)]
    items = int(study.asked.sum()) if _clusters(study) >= FEWEST_TO_FORESEE else None
    verdicts = ruled(claims, study.settings.alpha, items)
    # A reason for skipping is often the same for every question.
    figures = {(f.id, *f.scope.values()): f for f in results if isinstance(f, Finding)}.values()
    summaries = [_suite(study, suite, verdicts, list(figures)) for suite in suites]
    skipped = [finding for finding in figures if finding.id == "skipped"]
    return [_headline(study, verdicts, summaries, skipped), *summaries, *verdicts, *figures]


def results_of(study: Study, suites: Iterable[str]) -> Iterator[Claim | Finding]:
    """Yield what every run reports, and then each suite's claims and figures."""
    yield from unchanged.results(study)
    knowable = any(study.sheets())
    only_unknowable = study.lacking("It", "the file marks every item as unknowable")
    for suite in suites:
        applies = knowable or suite == "calibration"
        for found in suite_named(suite).results(study) if applies else [only_unknowable]:
            scope = {"suite": suite} | found.scope
            if isinstance(found, Claim):
                yield replace(found, scope=scope)
            else:
                yield found.model_copy(update={"scope": scope})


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

        says = f"{case.says} What was set aside could be {percent(share)} of these items."
        return case._replace(bounds=bounds, says=says, needed=None, spotless=False)

    if study.unread:
        cases, classes = (list(map(widened, own)) for own in (claim.cases, claim.classes))
        claim = replace(claim, cases=cases, classes=classes)
    if study.unasked.get(claim.scope.get("model", "")):
        claim = replace(claim, unseen=(*claim.unseen, _STOPPED))
    return claim


def _counts(verdicts: Sequence[Finding]) -> dict[str, int]:
    counts = Counter(finding.verdict for finding in verdicts)
    return {"fails": counts["FAILS"], "open": counts["INCONCLUSIVE"], "holds": counts["HOLDS"]}


def _hold(counts: dict[str, int]) -> str:
    return f"{counts['holds']:,} hold{'s' * (counts['holds'] == 1)}"


def _clusters(study: Study) -> int:
    return np.unique(study.cluster[study.asked]).size


def _headline(
    study: Study, verdicts: Sequence[Finding], suites: Sequence[Finding], skipped: Sequence[Finding]
) -> Finding:
    counts, settings = _counts(verdicts), study.settings
    checks, n = counted(len(verdicts), "check"), int(study.asked.sum())
    idle = [suite.scope["suite"] for suite in suites if suite.verdict is None]
    unseen = [
        *_stopped(study),
        *_untested(study, verdicts, suites),
        *dict.fromkeys(part for finding in skipped for part in finding.unseen),
    ]
    # While a check is open or broken, it is the news.
    if gate_verdict(verdicts) == "HOLDS":
        unseen += _blind(study)
    verdict = worst_of((finding.verdict for finding in verdicts), unseen)
    lead = {
        "FAILS": f"{counts['fails']:,} of {checks} broke.",
        "HOLDS": f"Nothing broke{' in what was tested' if idle else ''}: all {checks} hold.",
        "INCONCLUSIVE": "Nothing is shown to break, but this is not a pass.",
    }[verdict]
    tally = [_hold(counts)] * bool(counts["holds"] and verdict != "HOLDS")
    tally += [f"{counts['open']:,} cannot be told"] * bool(counts["open"])
    tolerance = f"{100 * settings.tolerance:g} points"
    if widest := max((f.details.get("class_tolerance", 0) for f in verdicts), default=0):
        tolerance += f", and of {100 * widest:g} for a class to hold"
    rest = [
        f"{' and '.join(tally) + ',' if tally else 'That is'} at a tolerance of {tolerance}. The "
        f"chance of any wrong FAILS in this report is at most {100 * settings.alpha:g}%, and so is "
        "that of any wrong HOLDS.",
        *_of_classes(study, verdicts),
    ]
    parts = (f.scope["what"] for f in skipped if f.scope["suite"] not in idle and not f.unseen)
    if left_out := [*idle, *dict.fromkeys(what[0].lower() + what[1:] for what in parts)]:
        rest.append(f"Not tested: {', '.join(left_out)}.")
    rest += unseen
    if study.unread and verdict == "INCONCLUSIVE":
        rest.append(
            f"Every check takes the worst of {counted(study.unread, 'row')} that could not be used."
        )
    needs = sorted(finding.rows_needed for finding in verdicts if finding.rows_needed)
    needed = needs[(counts["open"] - 1) // 2] if 2 * len(needs) >= counts["open"] > 0 else None
    if needed and verdict != "FAILS":
        which = "the open check" if counts["open"] == 1 else "half of the open checks"
        rest.append(f"About {needed:,} items would settle {which}.")
    elif counts["open"] and n < (fewest := _fewest(study, counts["open"])):
        rest.append(f"To show that a change moves no answer takes about {fewest:,} items.")
    return Finding(
        id="stress",
        value=counts["fails"],
        n=n,
        verdict=verdict,
        alpha=settings.alpha,
        gates=True,
        rows_needed=needed if verdict == "INCONCLUSIVE" else None,
        text=" ".join([lead, *rest]),
        details={"lead": lead, "tolerance": float(settings.tolerance), **counts},
        unseen=tuple(unseen),
    )


def _stopped(study: Study) -> Iterator[str]:
    if any(study.unasked.values()):
        n, planned = int(study.asked.sum()), study.asked.size
        yield f"The run stopped early, after a random {n:,} of {planned:,} items."


def _untested(
    study: Study, verdicts: Sequence[Finding], suites: Sequence[Finding]
) -> Iterator[str]:
    """Of all the suites, some seldom apply. One that was asked for by name must, to every model."""
    names = [suite.scope["suite"] for suite in suites]
    for model in dict.fromkeys(sheet.model for sheet in study.every_sheet):
        tested = {f.scope.get("suite") for f in verdicts if f.scope.get("model", model) == model}
        idle = [name for name in names if name not in tested]
        if idle == names or (idle and len(names) < len(SUITES)):
            yield f"{model} got no check of {', '.join(idle) or 'any suite'}."
    asked = {sheet.name for sheet in study.sheets()}
    if asked and (unasked := [quoted(name) for name in study.facts.classes if name not in asked]):
        yield f"No item of the sample has the question {listed(unasked)}."


def _blind(study: Study) -> Iterator[str]:
    for sheet in study.sheets():
        if not unchanged.reads_the_items(study, sheet):
            yield (
                f"The answers of {sheet.model} to {sheet.title} are not shown to beat a guess, and "
                "a model that reads nothing is steady under any change."
            )


def _of_classes(study: Study, verdicts: Sequence[Finding]) -> Iterator[str]:
    """Name the classes that broke where the average did not or, if none, that keep a check open."""
    alone = [finding for finding in verdicts if finding.details.get("worst_class") is not None]
    broken = dict.fromkeys(label for f in alone for label in f.details["broken_classes"])
    if broken:
        yield f"The average hides a break in {named_classes(list(broken))}."
    elif alone and gate_verdict(verdicts) != "FAILS":
        labels = dict.fromkeys(label for f in alone for label in f.details["open_classes"])
        absent = [
            label
            for label in labels
            if not any(own[label].size for own in study.classes.values() if label in own)
        ]
        sizes = [len(finding.details["classes"]) for finding in alone]
        quota = class_quota(study.settings.tolerance, min(sizes))
        yield (
            f"Too little is known of {named_classes(list(labels))}. A class takes about {quota:,} "
            "answered items, and more if its answers move."
        )
        if absent:
            yield f"The file has no item of {named_classes(absent)}: add some, or do not offer it."


def _fewest(study: Study, checks: int) -> int:
    """Each bound allows for one cluster at its worst, whatever the others show."""
    none = np.zeros(study.asked.sum())
    bound = mean_bounds(none, none, study.cluster[study.asked], SHARE)(
        study.settings.alpha / checks
    )
    return round_up(max(needed_if_none(none.size, bound[1], study.settings.tolerance), 1))


def _suite(
    study: Study, suite: str, verdicts: Sequence[Finding], figures: Sequence[Finding]
) -> Finding:
    own = [finding for finding in verdicts if finding.scope.get("suite") == suite]
    counts: dict[str, Any] = _counts(own)
    text = f"Of {counted(len(own), 'check')}, {counts['fails']} broke and {_hold(counts)}."
    if not own:
        skipped = (f for f in figures if f.id == "skipped" and f.scope["suite"] == suite)
        whys = dict.fromkeys(finding.details["why"] for finding in skipped)
        why = "; ".join(whys) or "none of its probes was answered"
        text, counts = f"It does not apply: {why}.", counts | {"why": why}
    return Finding(
        id="suite",
        scope={"suite": suite},
        value=counts["fails"] if own else None,
        n=len(own),
        verdict=gate_verdict(own) if own else None,
        alpha=study.settings.alpha,
        text=text,
        details=counts,
    )
