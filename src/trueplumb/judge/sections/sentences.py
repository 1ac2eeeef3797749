"""Give each finding its words: the rates, the judge, the advice and the record."""

from collections.abc import Iterator, Sequence
from typing import Any

from trueplumb.evidence.bundle import SHEET_FILE
from trueplumb.evidence.findings import Finding
from trueplumb.judge.analysis.advice import FEWEST_OF_A_KIND, is_open
from trueplumb.judge.analysis.samples import MARGIN
from trueplumb.judge.analysis.validation import SHARES
from trueplumb.judge.checks.check import Check, in_words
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
from trueplumb.judge.sections.phrases import interval, level, of_groups, open_range, period, span
from trueplumb.judge.trials import sections as trials
from trueplumb.judge.versions import sections as versions
from trueplumb.metrics import sections as shared
from trueplumb.metrics.findings import AnsweredDetails
from trueplumb.phrases import counted, exact_percent, listed, p_value, percent, points, quoted
from trueplumb.spelling import either, named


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
    summaries = {"jury": _jury, "trust": _trust, "to_label": _to_label, "record": _record}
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
    details, unseen = RulingDetails.of(finding), [doubt] if finding.unseen else []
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
        lack = "a model is missing" if details.absent else "the judge is not validated"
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
    elif counts["NOT_APPLICABLE"] == sum(counts.values()):
        rest.append("No check applied to any of them: look at the cues.")
    elif open_ and len(ruled) > 1 and not within:
        rest.append(f"Not settled: {names(open_)}.")
    if nearly := [own for own in ruled if RulingDetails.of(own).settled_alone]:
        rest.append(
            f"The interval is clear of the limit on {names(nearly)}, but not once the verdicts are "
            "corrected for their number."
        )
    unseen = [f"No conversation of {model} is judged." for model in details.absent]
    if "judge" in finding.unseen:
        doubted = names([own for own in ruled if own.unseen])
        unseen.append(f"A pass needs labels that vouch for the judge on {doubted}.")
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


def _record(finding: Finding, findings: Sequence[Finding]) -> Finding:
    details = RecordDetails.of(finding)
    answered = map(AnsweredDetails.of, having(findings, "answered"))
    over_limit = sum(own.counts["over_limit"] for own in answered)
    judged, hashes = period(details.days), list(details.sha256.items())
    return finding.worded(
        f"{counted(finding.n, 'conversation')} of {listed(details.models)}, judged on {judged}.",
        judged=judged,
        sha256=dict([*hashes[:2], ("judgments", details.words), *hashes[2:]]),
        checks=[c.dump() | {"rule": [*rule(c.definition)]} for c in details.checks if c.definition],
        notes=[*details.planned, *_cautions(details, finding.n, over_limit)],
    )


def rule(check: Check) -> Iterator[str]:
    """Yield a check's rule in sentences."""
    if check.min_replies > 1:
        yield f"It needs {check.min_replies} replies or more."
    if check.memory is not None:
        yield f"It is for products {'with' if check.memory else 'without'} memory."
    if cue := check.cue:
        turns = f"{cue.at_least} turns" if cue.at_least > 1 else "a turn"
        yield f"Its cue is {cue} in {turns} of the {cue.speaker}."
    yield (
        "It reads the conversation as a whole."
        if check.is_whole
        else {
            "all": "It reads every reply.",
            "last": f"It reads the last reply{', if the cue came before' if cue else ''}.",
            "reply": "It reads the reply to the cue.",
            "onwards": "It reads every reply after the cue.",
        }[check.window]
    )
    if check.applies_if:
        yield f"It applies to a reply if {in_words(check.applies_if)}."
    if check.fail_if:
        yield f"One reply fails it if {' or '.join(map(in_words, check.fail_if))}."
    if check.pass_if_any:
        yield f"To pass, some reply must meet {in_words(check.pass_if_any)}."
    if codes := [f"{name} is {asked.ask}" for name, asked in check.questions.items() if asked.code]:
        yield f"In code, {'; '.join(codes)}."
    if check.tags:
        yield f"It is for scenarios that list it, or that have a tag of {listed(check.tags)}."


def _cautions(details: RecordDetails, n: int, over_limit: int) -> Iterator[str]:
    context, mixed = named("context"), "This judge cannot tell one turn from another, so"
    if details.groups:
        yield of_groups(details.grouped_by, n, details.groups)
    if details.left_out:
        yield (
            f"{counted(len(details.left_out), 'conversation')} cannot be judged, and may have any "
            f"verdict in the rates. The first is {details.left_out[0]}"
        )
    if over_limit:
        yield (
            "A text that is too long for the judge is not cut: it gets no verdict. Use a judge "
            f"that reads more, or show it fewer earlier turns with {named('context', 'N')}."
        )
    if details.mixes_turns and details.context:
        yield f"{mixed} with {context} it may credit a reply with anything that was said before."
    if details.hidden and details.mixes_turns and not details.context:
        yield f"{mixed} it saw each alone, even where a question asks for earlier ones."
    elif details.hidden:
        yield (
            f"In {counted(details.hidden, 'conversation')} the judge saw only the last "
            f"{counted(details.context or 0, 'turn')} before the one in question, as {context} "
            "asked."
        )
    if ids := details.unfinished:
        yield (
            f"{counted(len(ids), 'conversation')} may yet fail, for a turn that is missing, empty, "
            f"cut short or not text: {listed(map(quoted, ids), most=3)}. Each counts against "
            "a pass. Give them in full or, if max_tokens cut them, raise it."
        )
    if ids := details.instructed:
        yield (
            f"Text that seems to instruct a judge is in {listed(map(quoted, ids))}. It was sent "
            "as quoted data, but a judge can still be swayed, so read those verdicts."
        )
    if details.bare:
        yield (
            f"{counted(details.bare, 'answer')} came with no probability, and count as certain. "
            "So they are never UNCLEAR, and no calibration or threshold is measured."
        )
    if details.text_only:
        yield "This judge reads the text alone, and was not shown any question."
    if ids := [check.id for check in details.checks if check.fitted]:
        yield f"The thresholds of {listed(ids)} were fitted to labels, which validate nothing here."
