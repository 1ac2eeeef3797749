"""Run the suites over a study, rule on all their claims together, and sum the verdicts up."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from trueplumb.evidence.findings import Finding, gate_verdict
from trueplumb.phrases import counted
from trueplumb.stats.paired import mean_bounds
from trueplumb.stats.planning import round_up
from trueplumb.stress import unchanged
from trueplumb.stress.claims import FEWEST_TO_FORESEE, Claim, needed_if_none, ruled
from trueplumb.stress.study import SHARE, Study
from trueplumb.stress.suites import SUITES, suite_named


def judged(study: Study, suites: Sequence[str], *, stopped: bool = False) -> list[Finding]:
    """Return the headline, each suite's verdict, the claims, and then the other figures."""
    if not any(own.answered.any() for sheet in study.every_sheet for own in sheet.arms.values()):
        suites = ()
    results = list(results_of(study, suites))
    claims = [found for found in results if isinstance(found, Claim)]
    items = int(study.asked.sum()) if _clusters(study) >= FEWEST_TO_FORESEE else None
    verdicts = ruled(claims, study.settings.alpha, items)
    # A reason for skipping is often the same for every question.
    figures = {(f.id, *f.scope.values()): f for f in results if isinstance(f, Finding)}.values()
    summaries = [_suite(study, suite, verdicts, list(figures)) for suite in suites]
    return [_headline(study, verdicts, summaries, stopped=stopped), *summaries, *verdicts, *figures]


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


def _counts(verdicts: Sequence[Finding]) -> dict[str, int]:
    counts = Counter(finding.verdict for finding in verdicts)
    return {"fails": counts["FAILS"], "open": counts["INCONCLUSIVE"], "holds": counts["HOLDS"]}


def _hold(counts: dict[str, int]) -> str:
    return f"{counts['holds']:,} hold{'s' * (counts['holds'] == 1)}"


def _clusters(study: Study) -> int:
    return np.unique(study.cluster[study.asked]).size


def _headline(
    study: Study, verdicts: Sequence[Finding], suites: Sequence[Finding], *, stopped: bool
) -> Finding:
    counts, settings, verdict = _counts(verdicts), study.settings, gate_verdict(verdicts)
    checks, n = counted(len(verdicts), "check"), int(study.asked.sum())
    idle = [suite.scope["suite"] for suite in suites if suite.verdict is None]
    # Of all the suites, some seldom apply. One that was asked for by name must.
    untested = len(idle) == len(suites) or (bool(idle) and len(suites) < len(SUITES))
    if verdict == "FAILS":
        lead = f"{counts['fails']:,} of {checks} broke."
    elif verdict == "HOLDS" and not (stopped or untested):
        lead = f"Nothing broke: all {checks} hold."
    else:
        verdict, lead = "INCONCLUSIVE", "Nothing is shown to break, but this is not a pass."
    tally = [_hold(counts)] * bool(counts["holds"] and verdict != "HOLDS")
    tally += [f"{counts['open']:,} cannot be told"] * bool(counts["open"])
    rest = [
        f"{' and '.join(tally) + ',' if tally else 'That is'} at a tolerance of "
        f"{100 * settings.tolerance:g} points. The chance of any wrong FAILS in this report is at "
        f"most {100 * settings.alpha:g}%, and so is that of any wrong HOLDS."
    ]
    rest += [f"Not tested: {', '.join(idle)}."] * bool(idle)
    if stopped:
        rest.append(f"The run stopped early, after a random {n:,} of {study.asked.size:,} items.")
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
    )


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
