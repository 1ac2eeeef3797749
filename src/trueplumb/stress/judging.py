"""Run the suites over a study, rule on all their claims together, and sum the verdicts up."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from trueplumb.evidence.findings import Finding, Floor, gate_verdict
from trueplumb.measures.answering import WORDS
from trueplumb.measures.settings import MeasureSettings
from trueplumb.phrases import counted, percent
from trueplumb.stats.paired import mean_bounds
from trueplumb.stats.planning import round_up
from trueplumb.stress.blind import label_counts
from trueplumb.stress.claims import Case, Claim, ruled
from trueplumb.stress.sheets import Sheet
from trueplumb.stress.study import CHANGE, SHARE, Study, figure_of, scope_of
from trueplumb.stress.suites import suite_named
from trueplumb.stress.witnesses import witnesses


def judged(study: Study, suites: Sequence[str], *, stopped: bool = False) -> list[Finding]:
    """Return the headline, each suite's verdict, the claims, and then the other figures."""
    if not any(own.answered.any() for sheet in study.every_sheet for own in sheet.arms.values()):
        suites = ()
    results = list(results_of(study, suites))
    verdicts = ruled([found for found in results if isinstance(found, Claim)], study.settings.alpha)
    # A reason for skipping is often the same for every question.
    figures = {(f.id, *f.scope.values()): f for f in results if isinstance(f, Finding)}.values()
    summaries = [_suite(study, suite, verdicts, list(figures)) for suite in suites]
    return [_headline(study, verdicts, stopped=stopped), *summaries, *verdicts, *figures]


def results_of(study: Study, suites: Iterable[str]) -> Iterator[Claim | Finding]:
    """Yield what every run reports, and then each suite's claims and figures."""
    for sheet in study.sheets():
        yield _answers(study, sheet)
        yield from _unchanged(study, sheet)
    yield from _differences(study)
    yield from _wordings(study)
    for suite in suites:
        only_unknowable = study.lacking("It", "the file marks every item as unknowable")
        applies = suite == "calibration" or any(study.sheets())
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


def _headline(study: Study, verdicts: Sequence[Finding], *, stopped: bool) -> Finding:
    counts, settings, verdict = _counts(verdicts), study.settings, gate_verdict(verdicts)
    checks = counted(len(verdicts), "check")
    if verdict == "FAILS":
        lead = f"{counts['fails']:,} of {checks} broke."
    elif verdict == "HOLDS" and not stopped:
        lead = f"Nothing broke: every one of {checks} holds."
    else:
        verdict, lead = "INCONCLUSIVE", "Nothing is shown to break, but this is not a pass."
    rest = [
        f"{_hold(counts)} and {counts['open']:,} cannot be told, at a tolerance of "
        f"{100 * settings.tolerance:g} points. The chance of any wrong FAILS in this report is at "
        f"most {100 * settings.alpha:g}%, and so is that of any wrong HOLDS."
    ]
    rest += ["The run stopped early, and its items are a random sample."] * stopped
    needs = sorted(finding.rows_needed for finding in verdicts if finding.rows_needed)
    needed = needs[len(needs) // 2] if 2 * len(needs) >= counts["open"] > 0 else None
    if needed and verdict != "FAILS":
        rest.append(f"About {needed:,} items would settle half of those that more items can.")
    if (n := len(study.facts.ids)) < (fewest := _fewest(settings, len(verdicts))):
        rest.append(f"Even a check that moves no answer needs about {fewest:,} items to hold.")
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


def _fewest(settings: MeasureSettings, checks: int) -> int:
    """Each bound allows for one item at its worst, whatever the others show."""
    level = settings.alpha / max(checks, 1)
    return round_up(math.log(level) / math.log1p(-min(settings.tolerance, 0.99)))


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


def _answers(study: Study, sheet: Sheet) -> Claim:
    main = sheet.main
    failed = main.failed[main.asked].astype(np.float64)
    kinds = ", ".join(f"{n:,} {WORDS[key]}" for key, n in sorted(main.failures.items()))
    says = f"{percent(float(failed.mean()))} of the unchanged items got no answer to {sheet.name}"
    case = Case(
        "unchanged",
        float(failed.mean()),
        failed.size,
        mean_bounds(failed, failed, study.cluster[main.asked], SHARE),
        says + (f" ({kinds})." if kinds else "."),
        witnesses=partial(witnesses, study, sheet, main.failed, None),
    )
    limit = study.settings.tolerance
    return Claim("failures", scope_of(sheet), "Failed requests", "the true share", limit, [case])


def _unchanged(study: Study, sheet: Sheet) -> Iterator[Finding]:
    """Give accuracy, with failures as wrong, beside the baselines; and the model's own noise."""
    main, again, alpha = sheet.main, sheet.again, study.settings.alpha
    rows, n = main.asked, int(main.asked.sum())
    guess = (main.gold >= 0)[rows] / sheet.sizes()[rows]
    spread = float(np.sqrt((guess * (1 - guess)).sum())) / n
    floor = Floor(mean=float(guess.mean()), p95=min(float(guess.mean()) + 1.645 * spread, 1.0))
    value = float(main.right[rows].mean())
    commonest = max(label_counts(sheet, rows).values(), default=0) / n
    yield figure_of(
        sheet,
        "accuracy",
        f"It is right on {percent(value)} of {sheet.name}. Guessing gets {percent(floor.mean)}, "
        f"and always giving the commonest label {percent(commonest)}.",
        value=value,
        n=n,
        interval=study.interval(main.right, rows),
        floor=floor,
        alpha=alpha,
        details={"commonest_label": commonest, "failed": float(main.failed[rows].mean())},
    )
    if again is not None and (rows := rows & again.asked).any():
        flips = main.chosen != again.chosen
        share = float(flips[rows].mean())
        text = f"Asked again unchanged, {percent(share)} of the answers to {sheet.name} change."
        interval = study.interval(flips, rows)
        yield figure_of(
            sheet, "noise", text, value=share, n=int(rows.sum()), interval=interval, alpha=alpha
        )


def _differences(study: Study) -> Iterator[Finding]:
    """Compare the first model's accuracy with each other's, item by item."""
    firsts: dict[str, Sheet] = {}
    for sheet in study.sheets():
        first = firsts.setdefault(sheet.name, sheet)
        if first is not sheet and (rows := first.main.asked & sheet.main.asked).any():
            gain = first.main.right.astype(np.float64) - sheet.main.right
            value, (low, high) = float(gain[rows].mean()), study.interval(gain, rows, CHANGE)
            yield Finding(
                id="difference",
                scope={"question": sheet.name, "a": first.model, "b": sheet.model},
                value=value,
                n=int(rows.sum()),
                interval=(low, high),
                alpha=study.settings.alpha,
                text=f"On {sheet.name}, the accuracy of {first.model} less that of "
                f"{sheet.model} is "
                f"{100 * value:+.1f} points ({100 * low:+.1f} to {100 * high:+.1f}).",
            )


def _wordings(study: Study) -> Iterator[Finding]:
    for name, kinds in study.facts.wordings.items():
        for kind, (source, asks) in kinds.items():
            what = "leading wordings" if kind == "adversarial" else kind
            yield Finding(
                id="wordings",
                scope={"question": name, "kind": kind},
                n=len(asks),
                text=f"The {what} of {name} come from {source}.",
                details={"source": source, "asks": asks},
            )
