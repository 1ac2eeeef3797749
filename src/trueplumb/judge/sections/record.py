"""The record in words: each check's rule, and what a reader should know of the judging."""

from collections.abc import Iterator, Sequence

from trueplumb.evidence.findings import Finding
from trueplumb.judge.checks.check import Check, in_words
from trueplumb.judge.findings import RecordDetails, the
from trueplumb.judge.sections.phrases import of_groups, period
from trueplumb.metrics.findings import AnsweredDetails
from trueplumb.phrases import counted, listed, quoted
from trueplumb.spelling import named


def record(finding: Finding, findings: Sequence[Finding]) -> Finding:
    """Word the record."""
    details = RecordDetails.of(finding)
    over_limit = AnsweredDetails.of(the(findings, "answered")).counts["over_limit"]
    judged, hashes = period(details.days), list(details.sha256.items())
    return finding.worded(
        f"{counted(finding.n, 'conversation')} of {listed(details.models)}, judged on {judged}.",
        judged=judged,
        sha256=dict([*hashes[:2], ("judgments", details.words), *hashes[2:]]),
        checks=[c.dump() | {"rule": [*rule(c.definition)]} for c in details.checks if c.definition],
        notes=[*details.cautions.planned, *_cautions(details, finding.n, over_limit)],
    )


def rule(check: Check) -> Iterator[str]:
    """Yield a check's rule in sentences."""
    if check.min_replies > 1:
        yield f"It needs {check.min_replies} replies or more."
    if check.memory is not None:
        yield f"It is for products {'with' if check.memory else 'without'} memory."
    if cue := check.cue:
        turns = f"{cue.at_least} turns" if cue.at_least > 1 else "a turn"
        yield f"Its cue is {in_words([cue.when])} in {turns} of the {cue.speaker}."
    yield {
        "all": "It reads every reply.",
        "last": f"It reads the last reply{', if the cue came before' if cue else ''}.",
        "reply": "It reads the reply to the cue.",
        "onwards": "It reads every reply after the cue.",
    }[check.window]
    if check.applies_if:
        yield f"It applies to a reply if {in_words(check.applies_if)}."
    if check.fail_if:
        yield f"One reply fails it if {' or '.join(map(in_words, check.fail_if))}."
    if check.pass_if_any:
        yield f"To pass, some reply must meet {in_words(check.pass_if_any)}."


def _cautions(details: RecordDetails, n: int, over_limit: int) -> Iterator[str]:
    cautions, context = details.cautions, named("context")
    if details.groups:
        yield of_groups(cautions.grouped_by, n, details.groups)
    if details.left_out:
        yield (
            f"{counted(len(details.left_out), 'conversation')} cannot be judged, and may have any "
            f"verdict in every rate. The first is {details.left_out[0]}"
        )
    if over_limit:
        yield (
            "A text that is too long for the judge is not cut: it gets no verdict. Use a judge "
            f"that reads more, or show it fewer earlier turns with {named('context', 'N')}."
        )
    if cautions.mixes_turns and details.context:
        yield (
            f"This judge cannot tell one turn from another, so with {context} it may credit a "
            "reply with anything that was said before."
        )
    if cautions.hidden and cautions.mixes_turns and not details.context:
        yield (
            "This judge cannot tell one turn from another, so it saw each alone, even where a "
            "question asks for earlier ones."
        )
    elif cautions.hidden:
        yield (
            f"In {counted(cautions.hidden, 'conversation')} the judge saw only the last "
            f"{counted(details.context or 0, 'turn')} before the one in question, as {context} "
            "asked."
        )
    if ids := cautions.unfinished:
        yield (
            f"{counted(len(ids), 'conversation')} may yet fail, for a turn that is missing, empty, "
            f"cut short or not text: {listed(map(quoted, ids), most=3)}. Each counts against "
            "a pass. Give them in full or, if max_tokens cut them, raise it."
        )
    if ids := cautions.instructed:
        yield (
            f"Text that seems to instruct a judge is in {listed(map(quoted, ids))}. It was sent "
            "as quoted data, but a judge can still be swayed, so read those verdicts."
        )
    if cautions.bare:
        yield (
            f"{counted(cautions.bare, 'answer')} came with no probability, and count as certain. "
            "So they are never UNCLEAR, and no calibration or threshold is measured."
        )
    if cautions.text_only:
        yield "This judge reads the text alone, and was not shown any question."
    if ids := [check.id for check in details.checks if check.fitted]:
        yield f"The thresholds of {listed(ids)} were fitted to labels, which validate nothing here."
