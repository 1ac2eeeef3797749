"""The record in words: each check's rule, and what may have misled the judge."""

from collections.abc import Iterator, Sequence

from trueplumb.evidence.findings import Finding
from trueplumb.judge.checks.check import Check, in_words
from trueplumb.judge.findings import RecordDetails, having
from trueplumb.judge.sections.phrases import of_groups, period
from trueplumb.metrics.findings import AnsweredDetails
from trueplumb.phrases import counted, listed, quoted
from trueplumb.spelling import named


def worded_record(finding: Finding, findings: Sequence[Finding]) -> Finding:
    """Word the record."""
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
    windows = {
        "all": "every reply",
        "last": f"the last reply{', if the cue came before' if cue else ''}",
        "reply": "the reply to the cue",
        "onwards": "every reply after the cue",
    }
    yield f"It reads {'the conversation as a whole' if check.is_whole else windows[check.window]}."
    applies, fails, passes = "It applies to a reply", "One reply fails it", "some reply"
    if check.is_whole:
        applies, fails, passes = "It applies", "It fails", "the conversation"
    if check.applies_if:
        yield f"{applies} if {in_words(check.applies_if)}."
    if check.fail_if:
        yield f"{fails} if {' or '.join(map(in_words, check.fail_if))}."
    if check.pass_if_any:
        yield f"To pass, {passes} must meet {in_words(check.pass_if_any)}."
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
