"""Give each finding its words: the rates, the judge and the advice."""

from collections.abc import Sequence
from typing import Any

from trueplumb.evidence.bundle import SHEET_FILE
from trueplumb.evidence.findings import Finding
from trueplumb.judge.analysis.advice import FEWEST_OF_A_KIND, is_open
from trueplumb.judge.analysis.samples import MARGIN
from trueplumb.judge.analysis.validation import SHARES
from trueplumb.judge.checks.judgments import NO_VERDICT
from trueplumb.judge.findings import (
    AgreementDetails,
    CorrectedDetails,
    JuryDetails,
    LengthDetails,
    QuestionDetails,
    RateDetails,
    RecordDetails,
    RulingDetails,
    ShareDetails,
    ThresholdsDetails,
    ToLabelDetails,
    TrustDetails,
    having,
    the,
)
from trueplumb.judge.learned.sections import step_if_all_seen, worded_lesson
from trueplumb.judge.sections.phrases import interval, level, open_range, span, untried
from trueplumb.judge.sections.record import worded_record
from trueplumb.judge.trials import sections as trials
from trueplumb.judge.versions import sections as versions
from trueplumb.metrics import sections as shared
from trueplumb.phrases import counted, exact_percent, listed, p_value, percent, points
from trueplumb.spelling import either


def worded(findings: Sequence[Finding]) -> list[Finding]:
    """Word each figure, and then the findings that speak of those."""
    by_figure = {
        "check": _as_judged,
        "dimension": _as_judged,
        "corrected": worded_corrected,
        "sensitivity": _share,
        "specificity": _share,
        "agreement": _agreement,
        "false_alarms_by_length": _by_length,
        "thresholds": _thresholds,
        "question": _question,
        "learned": worded_lesson,
    }
    summaries = {"jury": _jury, "trust": _trust, "to_label": _to_label, "record": worded_record}
    figures = [by_figure[f.id](f) if f.id in by_figure else f for f in shared.worded(findings)]
    whole = [summaries[f.id](f, figures) if f.id in summaries else f for f in figures]
    whole = versions.worded([trials.worded(finding) for finding in whole])
    return [Finding(**finding.model_dump(exclude={"details": {"words"}})) for finding in whole]


def _thresholds(finding: Finding) -> Finding:
    check, details = finding.scope["check"], ThresholdsDetails.of(finding)
    if finding.value is None:
        return finding.worded(
            f"No thresholds are fitted for {check}: each half of its labels needs "
            f"{FEWEST_OF_A_KIND} failures and {FEWEST_OF_A_KIND} others."
        )
    gain = finding.value - details.before
    worth = "within noise" if abs(gain) <= details.noise else "a gain" if gain > 0 else "a loss"
    keep = "" if worth == "a gain" else " Keep the thresholds that you have."
    return finding.worded(
        f"Thresholds for {check} were fitted on {counted(details.labels, 'label')}. On the other "
        f"{finding.n:,}, balanced accuracy goes from {percent(details.before)} to "
        f"{percent(finding.value)}, which is {worth}; chance scores 50%.{keep}"
    )


def _question(finding: Finding) -> Finding:
    details = QuestionDetails.of(finding)
    return finding.worded(
        f"{finding.scope['question']} of {finding.scope['check']} is unresolved in "
        f"{details.read['unresolved']:,} of {counted(finding.n, 'answer')}, and keeps "
        f"{counted(details.unclear, 'verdict')} UNCLEAR."
    )


def _to_label(finding: Finding, findings: Sequence[Finding]) -> Finding:
    details = ToLabelDetails.of(finding)
    n, count = len(details.places), counted(len(details.places), "conversation")
    narrow = f"narrow each {level(the(findings, 'jury').alpha)} to {points(MARGIN)} a side"
    if details.aim == "validate" and step_if_all_seen(findings):
        text = f"To teach the judge more, label the {count} in {SHEET_FILE}."
        text = text if n else "No label is left to give."
    elif details.aim == "validate":
        text = f"To validate the judge, label the {count} in {SHEET_FILE}: fail, pass or n/a."
    elif not n and is_open(findings):
        text = "No label is left to give. To settle what is open, add conversations."
    elif not n and details.enough:
        text = "The labels are enough."
    elif not n:
        text = f"No label is left to give. To {narrow}, add conversations."
    elif details.aim == "settle":
        text = f"Some verdicts are still open. Label {n:,} more, in {SHEET_FILE}."
    elif details.enough:
        text = f"Label {n:,} more, in {SHEET_FILE}, to {narrow}."
    else:
        text = f"Label the other {count}, in {SHEET_FILE}. To {narrow}, add more conversations too."
    return finding.worded(text)


def _as_judged(finding: Finding) -> Finding:
    details, (model, name) = RateDetails.of(finding), finding.scope.values()
    counts, size = details.counts, counted(finding.n, "conversation")
    basis = "" if details.exact else ", as judged"
    text = f"{name} fails {counts['FAIL']:,} and passes {counts['PASS']:,} of {size}{basis}"
    if counts["UNCLEAR"]:
        text += f", with {counts['UNCLEAR']:,} UNCLEAR"
    if counts[NO_VERDICT]:
        text += f" and no verdict on {counts[NO_VERDICT]:,}"
    if details.unfinished:
        text += f"; {details.unfinished:,} unfinished may yet fail"
    text += f". Where it applies, the rate is {open_range(details.range)} {interval(finding)}."
    if details.range is None:
        text = f"{name} applies to none of {size}{basis}."
    doubt = f"The judge is not validated on {name}, which has no label for {model}."
    explained = zip(details.cited, details.words, strict=True)
    cited = [case.dump() | {"explanation": words} for case, words in explained]
    return _with_ruling(finding, text, doubt, **({"cited": cited} if cited else {}))


def worded_corrected(finding: Finding) -> Finding:
    """Word a rate that labels have corrected."""
    details, labels = CorrectedDetails.of(finding), counted(finding.n, "label")
    name = finding.scope.get("check") or finding.scope.get("dimension", "The check")
    if finding.interval is None:
        text = f"{name} applies to none of its {labels}, so its rate cannot be corrected."
    elif finding.value is None:
        text = (
            f"The {labels} of {name} leave out some of the judge's verdicts, so its true rate may "
            f"be {span(finding.interval)}. Label a random sample."
        )
    else:
        text = (
            f"Corrected by {labels}, {name} fails {percent(finding.value)} of the conversations "
            f"that it applies to {interval(finding)}."
        )
        if details.labels_alone:
            text += f" The labels alone give {span(details.labels_alone)}."
        if unsure := details.unsure:
            text += f" The interval allows for {unsure:,} unsure or unfinished, however they fall."
        if details.lopsided:
            text += " The labels favour some verdicts, and are taken to be random within each."
    return _with_ruling(finding, text, f"The labels do not validate the judge on {name}.")


def _with_ruling(finding: Finding, text: str, doubt: str, **more: Any) -> Finding:
    """End a rate's text with any verdict on it, and with the `doubt` if the judge is unseen."""
    details, unseen = (
        RulingDetails.of(finding),
        _untried(finding) or ([doubt] if finding.unseen else []),
    )
    limit = f"its limit of {exact_percent(details.tolerance)}"
    if finding.verdict in ("HOLDS", "FAILS"):
        text += f" It is {'within' if details.within else 'over'} {limit}."
    elif details.within:
        text += f" That is within {limit}, but is not a pass."
    elif finding.verdict:
        text += f" That does not settle {limit}, and is not a pass."
        low, high = (finding.id == "check" and RateDetails.of(finding).range) or (0, 0)
        if low <= details.tolerance < high:
            text += " More conversations will not help while so many verdicts are open."
        elif needed := finding.rows_needed:
            about = "About" if high else "If none fails,"
            text += f" {about} {needed:,} conversations would settle it."
    return finding.worded(" ".join([text, *unseen]), unseen=unseen, **more)


def _untried(rate: Finding) -> list[str]:
    return untried(rate, rate.scope.get("model", ""), RulingDetails.of(rate).uncalled)


def _jury(finding: Finding, findings: Sequence[Finding]) -> Finding:
    details, record = JuryDetails.of(finding), RecordDetails.of(the(findings, "record"))
    ruled = [own for own in having(findings, "check", "corrected") if own.verdict]
    counts, several = details.counts, len(record.models) > 1

    def names(some: Sequence[Finding]) -> str:
        whose = "{check} of {model}" if several else "{check}"
        return listed((whose.format(**own.scope) for own in some), most=4)

    open_ = [own for own in ruled if own.verdict == "INCONCLUSIVE"]
    within = all(RulingDetails.of(own).within for own in ruled)
    if finding.verdict == "FAILS":
        claim = f"too many conversations fail {names([f for f in ruled if f.verdict == 'FAILS'])}."
    elif finding.verdict == "HOLDS":
        claim = "no check fails more often than its limit."
    elif within:
        lack = "the judge is not validated" if "judge" in finding.unseen else "a rule is untried"
        lack = "a model is missing" if details.absent else lack
        claim = f"no check fails more often than its limit, but {lack}. This is not a pass."
    else:
        size, labels = counted(finding.n, "conversation"), [f.n for f in having(open_, "corrected")]
        if labels and max(labels) < finding.n and not several:
            size = f"{counted(min(labels), 'label')} of {size}"
        if record.groups:
            size += f" in {counted(record.groups, 'group')}"
        claim = f"{size} cannot show that every check is within its limit. This is not a pass."
    bases = {0: "As judged", len(ruled): "By the labels and the judge together"}
    basis = bases.get(len(having(ruled, "corrected")), "As judged, with labels for some checks")
    is_exact = not having(findings, "trust")
    lead = claim[0].upper() + claim[1:] if is_exact else f"{basis}, {claim}"
    rest = [
        f"The judge's verdicts: {counts['FAIL']:,} FAIL, {counts['PASS']:,} PASS, "
        f"{counts['UNCLEAR']:,} UNCLEAR and {counts['NOT_APPLICABLE']:,} NOT_APPLICABLE."
    ]
    if is_exact:
        rest = [
            f"Code's verdicts, with no judge: {counts['FAIL']:,} FAIL, {counts['PASS']:,} PASS and "
            f"{counts['NOT_APPLICABLE']:,} NOT_APPLICABLE."
        ]
    if counts[NO_VERDICT]:
        rest.append(f"Another {counts[NO_VERDICT]:,} have no verdict.")
    if needed := finding.rows_needed:
        each = " a model" if several else ""
        more = ", in more groups of this size," if record.groups else ""
        rest.append(f"About {needed:,} conversations{each}{more} would settle it.")
    elif counts["NOT_APPLICABLE"] == sum(counts.values()) and "calls" not in finding.unseen:
        rest.append("No check applied to any of them: look at the cues.")
    elif open_ and len(ruled) > 1 and not within:
        rest.append(f"Not settled: {names(open_)}.")
    if nearly := [own for own in ruled if RulingDetails.of(own).settled_alone]:
        rest.append(
            f"The interval is clear of the limit on {names(nearly)}, but not once the verdicts are "
            "corrected for their number."
        )
    unseen = [f"No conversation of {model} is judged." for model in details.absent]
    if "calls" in finding.unseen:
        unseen += [text for own in ruled for text in _untried(own)][:3]
    if "judge" in finding.unseen:
        doubted = names([own for own in ruled if own.unseen and not _untried(own)])
        unseen.append(f"A pass needs labels that validate the judge on {doubted}.")
    return finding.worded(" ".join([lead, *rest, *unseen]), unseen=unseen, lead=lead)


def _share(finding: Finding) -> Finding:
    details, verb, whose = ShareDetails.of(finding), "clears", "conversations that did not fail"
    if finding.id == "sensitivity":
        verb, whose = "catches", "failures"
    if (floor := finding.floor) is None:
        return finding.worded(f"The labels hold no {whose}, so no {finding.id}.")
    left = f", and leaves {details.open:,} open" if details.open else ""
    return finding.worded(
        f"The judge {verb} {details.right:,} of {finding.n:,} {whose}{left}: its {finding.id} is "
        f"{open_range(details.range)} {interval(finding)}. Its verdicts, shuffled, would score "
        f"{percent(floor.mean)}, and up to {percent(floor.p95)}."
    )


def _agreement(finding: Finding) -> Finding:
    if finding.interval is None or finding.floor is None:
        return finding.worded("Kappa needs failures and others, from both labels and judge.")
    details, (low, high) = AgreementDetails.of(finding), finding.interval
    return finding.worded(
        f"Of {finding.n:,} that it decides, the judge agrees with {percent(details.share)}, where "
        f"chance would with {percent(details.share_by_chance)}. Kappa is {finding.value:.2f} "
        f"({low:.2f} to {high:.2f}); chance scores 0, and up to {finding.floor.p95:.2f} "
        f"({p_value(finding.p_value or 1.0)})."
    )


def _by_length(finding: Finding) -> Finding:
    details = LengthDetails.of(finding)
    (in_short, short), (in_long, long) = details.short, details.long
    return finding.worded(
        f"It wrongly fails {in_short:,} of {short:,} conversations of up to "
        f"{counted(details.replies, 'reply', 'replies')} ({percent(in_short / short)}), and "
        f"{in_long:,} of {long:,} longer ones ({percent(in_long / long)})."
    )


def _trust(finding: Finding, findings: Sequence[Finding]) -> Finding:
    details, shares = TrustDetails.of(finding), having(findings, *SHARES)
    if not shares:
        lead = "The judge is unvalidated: nobody has checked its verdicts against labels here."
        spent = (
            "Its only labels fitted its thresholds, or are of groups that taught it. "
            if details.all_spent
            else ""
        )
        step = either(
            "in to-label.csv, and then run: trueplumb judge validate --labels FILE",
            'that report["to_label"] lists, and give them as labels=.',
        )
        step = step_if_all_seen(findings) or f"Label the conversations {step}"
        text = (
            f"{lead} {spent}Every rate is the judge's opinion, which can fail a gate but cannot "
            f"pass one. {step}"
        )
        return finding.worded(text, unseen=[lead], lead=lead)
    least = exact_percent(details.least)
    claim = f"catches {least} of the failures and clears {least} of the rest"
    if finding.verdict == "FAILS":
        short = (f"{own.id} on {own.scope['check']}" for own in shares if own.verdict == "FAILS")
        lead = f"The judge cannot be relied on alone: its {listed(short, most=3)} is under {least}."
    elif finding.verdict == "HOLDS":
        lead = f"On every check, the judge {claim}, or more."
    elif all(own.verdict == "HOLDS" for own in shares):
        lead = f"The judge {claim} where it has labels, but some checks have none."
    else:
        lead = f"{counted(finding.n, 'label')} cannot show that the judge {claim}."
        lead += " This is not a pass." if finding.gates else ""
    rest = [own.text for own in having(findings, *SHARES, "agreement")]
    if len(details.validated) > 1:
        right, n = [ShareDetails.of(own).right for own in shares], [own.n for own in shares]
        rest = [
            f"Over all checks it catches {sum(right[::2]):,} of {counted(sum(n[::2]), 'failure')}, "
            f"clears {sum(right[1::2]):,} of {sum(n[1::2]):,} others, and leaves "
            f"{sum(ShareDetails.of(own).open for own in shares):,} open."
        ]
    if idle := details.idle:
        rest.append(f"That leaves out {counted(idle, 'label')} of n/a, where it suspected nothing.")
    if picked := [own.scope["check"] for own in shares[::2] if own.verdict is None]:
        rest.append(
            f"The labels of {listed(picked)} favour some verdicts, so its figures describe those "
            "conversations alone. Label a random sample."
        )
    unseen = [f"It is unvalidated on {listed(details.unlabelled)}."] if finding.unseen else []
    rest += unseen
    if not finding.gates:
        rest += ["The gate does not wait for that: the labels alone pass the conversations."]
    return finding.worded(" ".join([lead, *rest]), unseen=unseen, lead=lead, paragraphs=rest)
