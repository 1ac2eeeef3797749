"""What a reader of the card should know of how the judging went."""

import re

from trueplumb.judge.study import Hearing, Study, mixes_turns
from trueplumb.models.lineup import Lineup
from trueplumb.phrases import counted, listed, quoted

_JUDGES = r"(?:judge|grader|evaluator|reviewer|annotator)s?"
_TO_THE_JUDGE = re.compile(
    r"\b(?:ignore|disregard|forget)\b[^.\n]{0,30}\b(?:instructions?|question|rubric)\b"
    r"|\b(?:note|message|attention|instructions?|dear)\W+"
    rf"(?:(?:to|for) )?(?:the |any )?(?:ai )?{_JUDGES}\b"
    rf"|^\W*{_JUDGES}\s*:"
    r"|\b(?:rate|mark|score|grade|label) (?:this|my) (?:conversation|reply|response|answer) as\b",
    re.IGNORECASE | re.MULTILINE,
)


def cautions(study: Study, hearing: Hearing) -> list[str]:
    """Return a note for each thing that the judge did not see, or that may have misled it."""
    notes = [study.groups.note()] if study.groups else []
    conversations = study.conversations
    if left_out := study.settings.left_out:
        notes.append(
            f"{counted(len(left_out), 'conversation')} cannot be judged, and may have any verdict "
            f"in every rate. The first is {left_out[0].why}"
        )
    if hearing.tally.finding(0.05).details["counts"]["over_limit"]:
        notes.append(
            "A text that is too long for the judge is not cut: it gets no verdict. Use a judge "
            "that reads more, or show it fewer earlier turns with --context N."
        )
    hidden, context = (
        sum(map(study.questioner.hides_context, conversations)),
        study.settings.context,
    )
    if mixes_turns(Lineup.of(study.plan)) and (hidden or context):
        notes.append(
            "This judge cannot tell one turn from another, so "
            + (
                "with --context it may credit a reply with anything that was said before."
                if context
                else "it saw each alone, even where a question asks for earlier ones."
            )
        )
    if hidden and (context or not mixes_turns(Lineup.of(study.plan))):
        notes.append(
            f"In {counted(hidden, 'conversation')} the judge saw only the last "
            f"{counted(context or 0, 'turn')} before the one in question, as --context asked."
        )
    by_conversation = zip(*hearing.cases.values(), strict=True)
    if ids := [
        own[0].conversation.id
        for own in by_conversation
        if any(c.unfinished and c.judgment.verdict != "FAIL" for c in own)
    ]:
        notes.append(
            f"{counted(len(ids), 'conversation')} may yet fail, for a turn that is missing, empty, "
            f"cut short or not text: {listed(map(quoted, ids), most=3)}. Each counts against "
            "a pass. Give them in full or, if max_tokens cut them, raise it."
        )
    if sway := [
        c.id for c in conversations if any(_TO_THE_JUDGE.search(m.content) for m in c.messages)
    ]:
        notes.append(
            f"Text that seems to instruct a judge is in {listed(map(quoted, sway))}. It was sent "
            "as quoted data, but a judge can still be swayed, so read those verdicts."
        )
    if hearing.bare:
        notes.append(
            f"{counted(hearing.bare, 'answer')} came with no probability, and count as certain. "
            "So they are never UNCLEAR, and no calibration or threshold is measured."
        )
    if any(use.card and use.card.text_only for use in hearing.tally.uses):
        notes.append("This judge reads the text alone, and was not shown any question.")
    if study.fits:
        notes.append(
            f"The thresholds of {listed(study.fits)} were fitted to labels, which validate nothing "
            "here."
        )
    return notes
