"""Give each finding its words, and write the verdicts: of a check, of a suite and of the run."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from trueplumb.evidence.findings import Finding
from trueplumb.metrics import sections as shared
from trueplumb.metrics.sections.figures import count_in_words
from trueplumb.phrases import counted, listed, percent, quoted
from trueplumb.spelling import named
from trueplumb.stress import findings as details
from trueplumb.stress.classes import class_quota
from trueplumb.stress.sections import sentences


def worded(findings: Sequence[Finding]) -> list[Finding]:
    """Word the findings of a run, whose headline is the first."""
    head, rest = findings[0], worded_checks(findings[1:])
    skipped = [finding for finding in rest if finding.id == "skipped"]
    rest = [_suite(f, skipped) if f.id == "suite" else f for f in rest]
    return [_headline(head, rest, skipped), *rest]


def worded_checks(findings: Sequence[Finding]) -> list[Finding]:
    """The figures come first, since the verdicts quote them."""
    found = shared.worded(list(map(_figure, findings)))
    siblings: dict[tuple[str, ...], dict[str, Finding]] = defaultdict(dict)
    for finding in found:
        siblings[*finding.scope.values()][finding.id] = finding
    return [_claim(f, siblings[*f.scope.values()]) if is_claim(f) else f for f in found]


def is_claim(finding: Finding) -> bool:
    """Say whether a finding is the verdict of a check."""
    return finding.verdict is not None and finding.id in sentences.CHECKS


def span_in_points(low: float, high: float) -> tuple[str, str]:
    """Write bounds in percentage points, rounded outwards so that they are still bounds."""
    tenths = math.floor(round(1_000 * low, 6)), math.ceil(round(1_000 * high, 6))
    return f"{tenths[0] / 10:.1f}", f"{tenths[1] / 10:.1f}"


def _figure(finding: Finding) -> Finding:
    if finding.id == "skipped":
        why = sentences.why_skipped(details.SkippedDetails.of(finding).reason)
        text = f"{finding.scope['what']} was not tested: {why}."
        return finding.worded(text, unseen=[text for _ in finding.unseen], why=why)
    text = "" if finding.verdict else " ".join(sentences.figure_sentences(finding))
    if finding.id == "prior_shift":
        return finding.worded(text, of=sentences.shifted_labels(finding))
    return finding.worded(text)


def worded_witness(witness: details.Witness) -> dict[str, Any]:
    """Say what was changed, where that is no excerpt."""
    parts, shown = witness.parts, witness.model_dump(exclude_unset=True, exclude={"kind", "parts"})
    first, second, *_ = [*parts, "", ""]
    changes = {
        "padded": f"the same text, after {first} other characters and among {second} in all",
        "beside": f"asked with {listed(parts, most=3)}",
        "reworded": f'asked as "{first}"',
        "as_choice": "asked as a choice between two options",
        "gone": f"{first} is no longer offered",
        "options": f"the options {listed(parts, most=8)}",
    }
    return shown | {"change": changes[witness.kind]} if witness.kind else shown


def _classes(labels: Sequence[str]) -> str:
    return f"the {'class' if len(labels) == 1 else 'classes'} {listed(map(quoted, labels))}"


def _claim(finding: Finding, siblings: Mapping[str, Finding]) -> Finding:
    check, claim = sentences.CHECKS[finding.id], details.ClaimDetails.of(finding)
    lead = " ".join([*_rare(finding, claim), sentences.case_sentence(finding, siblings)])
    if share := claim.figures.set_aside:
        lead += f" What was set aside could be {percent(share)} of these items."
    unseen = [f"No item at {quoted(level)} was answered." for level in claim.unanswered_levels]
    if claim.unmatched:
        unseen.append(f"Not asked: {counted(claim.unmatched, 'pair')} whose text is no item.")
    if "stopped" in finding.unseen:
        unseen.append("The run stopped early, and passes nothing until it is resumed.")
    text = " ".join([lead, *_range(finding, claim, check.measure), *unseen])
    shown = list(map(worded_witness, claim.witnesses))
    return finding.worded(text, unseen=unseen, title=check.title, lead=lead, witnesses=shown)


def _rare(finding: Finding, claim: details.ClaimDetails) -> Iterator[str]:
    yield from map(count_in_words, claim.rare_outcomes)
    factor = f"a factor of {claim.figures.factor or 1:g}"
    if claim.rare_outcomes and finding.verdict == "FAILS":
        yield f"That is off by more than {factor}."
    elif claim.rare_outcomes:
        yield f"So rare a count must be shown within {factor}, unless you give a tolerance."


def _range(finding: Finding, own: details.ClaimDetails, measure: str) -> Iterator[str]:
    (low, high), it_is = finding.interval or (0, 0), f"{measure[0].upper()}{measure[1:]} is"
    (least, most), in_a_class = span_in_points(low, high), 100 * (own.class_tolerance or 0)
    limit = f"the tolerance of {100 * own.worst_tolerance:g}" if own.worst_tolerance else "0"
    if own.broken:
        yield f"{it_is} at least {least} points, which is over {limit}."
        if others := [name for name in own.broken if name != own.worst]:
            yield f"It also fails for: {listed(others, most=8)}."
        if own.broken_classes not in ([], [own.worst_class]):
            yield f"It fails in {_classes(own.broken_classes)}."
    elif own.worst_class is not None:
        yield f"{it_is} {least} to {most} points there, on {counted(finding.n, 'item')}."
    elif high > own.tolerance:
        yield f"{it_is} {least} to {most} points, on either side of {limit}."
    else:
        yield f"{it_is} at most {most} points, which is within {limit}."
        if own.classes:
            yield f"In each class it is at most {in_a_class:g}."
    if finding.rows_needed:
        yield f"About {finding.rows_needed:,} items would settle it."
    if own.open_classes:
        yield f"It is not shown to be within {in_a_class:g} points in {_classes(own.open_classes)}."


def _hold(counts: details.SuiteDetails) -> str:
    return "1 holds" if counts.holds == 1 else f"{counts.holds:,} hold"


def _suite(finding: Finding, skipped: Sequence[Finding]) -> Finding:
    if finding.n:
        counts, checks = details.SuiteDetails.of(finding), counted(finding.n, "check")
        return finding.worded(f"Of {checks}, {counts.fails} broke and {_hold(counts)}.")
    whys = (
        details.SkippedDetails.of(f).why
        for f in skipped
        if f.scope["suite"] == finding.scope["suite"]
    )
    why = "; ".join(dict.fromkeys(whys)) or "none of its probes was answered"
    return finding.worded(f"It does not apply: {why}.", why=why)


def _headline(head: Finding, findings: Sequence[Finding], skipped: Sequence[Finding]) -> Finding:
    run, claims = (
        details.StressDetails.of(head),
        list(map(details.ClaimDetails.of, filter(is_claim, findings))),
    )
    idle = [f.scope["suite"] for f in findings if f.id == "suite" and f.verdict is None]
    checks, unseen = counted(len(claims), "check"), list(_unseen(head, run, skipped))
    lead = {
        "FAILS": f"{run.fails:,} of {checks} broke.",
        "HOLDS": f"Nothing broke{' in what was tested' if idle else ''}: all {checks} hold.",
    }.get(str(head.verdict), "Nothing is shown to break, but this is not a pass.")
    tally = [_hold(run)] if run.holds and head.verdict != "HOLDS" else []
    tally += [f"{run.open:,} cannot be told"] if run.open else []
    tolerance = f"{100 * run.tolerance:g} points"
    if widest := max((claim.class_tolerance or 0 for claim in claims), default=0):
        tolerance += f", and of {100 * widest:g} for a class to hold"
    said = [
        lead,
        f"{' and '.join(tally) + ',' if tally else 'That is'} at a tolerance of {tolerance}. The "
        f"chance of any wrong FAILS in this report is at most {100 * (head.alpha or 0):g}%, and so "
        "is that of any wrong HOLDS.",
        *_of_classes(run, [claim for claim in claims if claim.worst_class is not None]),
    ]
    parts = (f.scope["what"] for f in skipped if f.scope["suite"] not in idle and not f.unseen)
    if left_out := [*idle, *dict.fromkeys(what[0].lower() + what[1:] for what in parts)]:
        said.append(f"Not tested: {', '.join(left_out)}.")
    said += unseen
    if run.unread and head.verdict == "INCONCLUSIVE":
        rows = counted(run.unread, "row")
        said.append(f"Every check takes the worst of {rows} that could not be used.")
    if head.rows_needed:
        which = "the open check" if run.open == 1 else "half of the open checks"
        said.append(f"About {head.rows_needed:,} items would settle {which}.")
    elif head.n < run.fewest:
        said.append(f"To show that a change moves no answer takes about {run.fewest:,} items.")
    return head.worded(" ".join(said), unseen=unseen, lead=lead)


def _unseen(head: Finding, run: details.StressDetails, skipped: Sequence[Finding]) -> Iterator[str]:
    if "stopped" in head.unseen:
        yield f"The run stopped early, with {head.n:,} of {run.planned:,} items begun."
    for model, suites in run.untested.items():
        yield f"{model} got no check of {', '.join(suites) or 'any suite'}."
    if unasked := listed(map(quoted, run.unasked_questions)):
        yield f"No item of the sample has the question {unasked}."
    yield from dict.fromkeys(part for finding in skipped for part in finding.unseen)
    for model, question in run.blind:
        yield (
            f"The answers of {model} to {quoted(question)} are not shown to beat a guess, and a "
            "model that reads nothing is steady under any change."
        )


def _of_classes(
    run: details.StressDetails, decided: Sequence[details.ClaimDetails]
) -> Iterator[str]:
    """Name the classes that broke where the average did not or, if none, that keep a check open."""
    if broken := dict.fromkeys(label for claim in decided for label in claim.broken_classes):
        yield f"The average hides a break in {_classes(list(broken))}."
    elif decided and not run.fails:
        labels = list(dict.fromkeys(label for claim in decided for label in claim.open_classes))
        quota = class_quota(run.tolerance, min(len(claim.classes) for claim in decided))
        yield (
            f"Too little is known of {_classes(labels)}. A class takes about {quota:,} answered "
            "items, and more if its answers move."
        )
        if empty := [label for label in labels if label in run.empty_classes]:
            yield f"The file has no item of {_classes(empty)}: add some, or do not offer it."


def notes(findings: Sequence[Finding], *, several: bool) -> Iterator[str]:
    """Say what a reader of the verdicts should know besides."""
    idle: dict[str, list[str]] = {}
    sources: dict[str, dict[str, None]] = {}
    deaf = []
    for f in findings:
        if f.id == "suite" and not f.verdict:
            idle.setdefault(details.SuiteDetails.of(f).why, []).append(f.scope["suite"])
        elif f.id == "wordings" and f.scope["kind"] != "adversarial":
            sources.setdefault(details.WordingsDetails.of(f).source, {})[f.scope["kind"]] = None
        elif f.id == "accuracy_range" and details.RangeDetails.of(f).same_probabilities:
            deaf.append(quoted(f.scope["question"]) + (f" ({f.scope['model']})" if several else ""))
    yield from (f"No check of {', '.join(names)} applies: {why}." for why, names in idle.items())
    yield from (finding.text for finding in findings if finding.id == "text_only")
    for head in (f for f in findings if f.id == "stress" and "stopped" not in f.unseen):
        if (run := details.StressDetails.of(head)).requests < run.requests_in_full:
            yield (
                f"Each check stopped once it was settled, or was unlikely to be, so this took "
                f"{run.requests:,} requests of {run.requests_in_full:,}. The ranges allow for "
                f"that. For every figure on every item, give {named('full', True)}."
            )
    counts = {(f.scope["question"], f.n) for f in findings if f.id == "accuracy"}
    if len(counts) > len(dict(counts)):
        yield "The models were not all asked the same items. Only the differences are paired."
    if which := ", ".join(deaf):
        yield f"No wording of {which} moves any probability, so the question may go unread."
    for source, kinds in sources.items():
        said = f"The {' and '.join(kinds)} come from {source}."
        if source.startswith("templates"):
            ways = f"{named('framings', 'FILE')}, or {named('reword', 'MODEL')}"
            yield f"{said} Give your own with {ways}."
        elif source.startswith("a model"):
            yield f"{said} Read them in the report."
