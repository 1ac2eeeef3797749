"""The judge as an instrument: its requests, its findings and its files."""

import hashlib
import re
from collections.abc import Mapping, Sequence

from trueplumb.engine.recorded import days_asked
from trueplumb.evidence.bundle import SHEET_FILE
from trueplumb.evidence.findings import Finding
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import Plan
from trueplumb.judge import advice
from trueplumb.judge.card import sections
from trueplumb.judge.conversations import as_lines
from trueplumb.judge.judgments import JUDGMENTS_FILE, Case
from trueplumb.judge.planning import mixes_turns, require_tolerance
from trueplumb.judge.rate_findings import items_of, rate_findings
from trueplumb.judge.study import CHECKS_FILE, CONVERSATIONS_FILE, METHOD, Hearing, Study
from trueplumb.judge.thresholds import THRESHOLDS_FILE
from trueplumb.judge.validation import validation_findings
from trueplumb.measures.answering import model_finding
from trueplumb.measures.spending import money_and_time
from trueplumb.models.lineup import Lineup
from trueplumb.models.protocol import Material
from trueplumb.phrases import counted, listed, quoted
from trueplumb.questions import Request

__all__ = ["METHOD", "attachments", "derive", "material", "next_requests", "sections"]

_JUDGES = r"(?:judge|grader|evaluator|reviewer|annotator)s?"
_TO_THE_JUDGE = re.compile(
    r"\b(?:ignore|disregard|forget)\b[^.\n]{0,30}\b(?:instructions?|question|rubric)\b"
    r"|\b(?:note|message|attention|instructions?|dear)\W+"
    rf"(?:(?:to|for) )?(?:the |any )?(?:ai )?{_JUDGES}\b"
    rf"|^\W*{_JUDGES}\s*:"
    r"|\b(?:rate|mark|score|grade|label) (?:this|my) (?:conversation|reply|response|answer) as\b",
    re.IGNORECASE | re.MULTILINE,
)


def material(plan: Plan) -> Material:
    """Return what the judge may know before it is asked. That is never a label."""
    study = Study(plan)
    return Material(list(study.questioner.questions.values()), seed=study.settings.measure.seed)


def next_requests(plan: Plan, _: Ledger) -> list[Request]:
    """Return every request. None waits on another's answer, so any thresholds can be replayed."""
    return list(Study(plan).requests())


def derive(plan: Plan, ledger: Ledger) -> list[Finding]:
    """Return the verdicts on the checks and on the judge, then the advice and the record."""
    study = Study(plan)
    require_tolerance(study.settings.measure)
    hearing = study.hear(ledger)
    cases, answered, uses, bare = hearing
    items = items_of(study, cases)
    found = rate_findings(study, cases, items)
    found += validation_findings(study, cases, items, bool(bare))
    found += [] if bare else advice.threshold_findings(study, cases, items)
    found += [advice.to_label(study, items, found), *advice.question_findings(study, cases)]
    found += [_record(study, hearing, ledger), model_finding(study.judge, uses, answered.n)]
    return [*found, answered, *money_and_time({study.judge: (answered, uses)}, ledger)]


def attachments(plan: Plan, ledger: Ledger, findings: Sequence[Finding]) -> dict[str, bytes]:
    """Return the judgments, the conversations to label, and any fitted thresholds."""
    study = Study(plan)
    places = next(finding for finding in findings if finding.id == "to_label").details["places"]
    files = {
        JUDGMENTS_FILE: _judgments(study.hear(ledger).cases),
        SHEET_FILE: advice.sheet(study, places) if places else None,
        THRESHOLDS_FILE: advice.fitted_file(study, findings),
    }
    return {name: content for name, content in files.items() if content is not None}


def _judgments(cases: Mapping[str, Sequence[Case]]) -> bytes:
    by_conversation = zip(*cases.values(), strict=True)
    return as_lines((case.judgment for own in by_conversation for case in own), whole=True)


def _record(study: Study, hearing: Hearing, ledger: Ledger) -> Finding:
    settings, record, answers = study.settings, study.plan.record, hashlib.sha256()
    for line in ledger.lines():
        answers.update(line)
    models, days = list(dict.fromkeys(c.model for c in study.conversations)), days_asked(ledger)
    when = " to ".join(dict.fromkeys([days[0], days[-1]] if days else [settings.day]))
    n = len(study.conversations)
    return Finding(
        id="record",
        n=n,
        text=f"{counted(n, 'conversation')} of {listed(models)}, judged on {when}.",
        details={
            "models": models,
            "played": settings.played,
            "source": record.subject,
            "judged": when,
            "trueplumb": record.trueplumb,
            "context": settings.context,
            "sha256": {
                "plan": study.sha256,
                "answers": answers.hexdigest(),
                "judgments": hashlib.sha256(_judgments(hearing.cases)).hexdigest(),
                "checks": record.sha256[CHECKS_FILE],
                "conversations": record.sha256[CONVERSATIONS_FILE],
            },
            "checks": [
                check.model_dump(include={"id", "name", "dimension", "severity", "summary"})
                | {
                    "sha256": check.sha256,
                    "rule": list(check.rule()),
                    "thresholds": {
                        name: list(own) for name, own in study.thresholds(check).items()
                    },
                    "fitted": check.id in study.fits,
                }
                for check in study.checks
            ],
            "left_out": [out.why for out in settings.left_out],
            "notes": [*settings.notes, *study.labels.notes, *_cautions(study, hearing)],
        },
    )


def _cautions(study: Study, hearing: Hearing) -> list[str]:
    notes, conversations = [], study.conversations
    if left_out := study.settings.left_out:
        notes.append(
            f"{counted(len(left_out), 'conversation')} cannot be judged, and may have any verdict "
            f"in every rate. The first is {left_out[0].why}"
        )
    if hearing.answered.details["counts"]["over_limit"]:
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
    if cut := sum(message.cut for own in conversations for message in own.messages):
        notes.append(f"{counted(cut, 'reply', 'replies')} ended at the model's limit on tokens.")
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
    if any(use.card and use.card.text_only for use in hearing.uses):
        notes.append("This judge reads the text alone, and was not shown any question.")
    if study.fits:
        notes.append(
            f"The thresholds of {listed(study.fits)} were fitted to labels, which validate nothing "
            "here."
        )
    return notes
