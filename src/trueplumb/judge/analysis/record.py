"""The record of a run: where its verdicts came from, and what may have misled the judge."""

import hashlib
import re

from trueplumb.engine.results import days_asked
from trueplumb.evidence.findings import Finding
from trueplumb.evidence.ledger import Ledger
from trueplumb.judge.analysis.judged import Judged
from trueplumb.judge.checks.probes import mixes_turns
from trueplumb.judge.findings import CheckRecord, RecordDetails
from trueplumb.judge.study import CHECKS_FILE, CONVERSATIONS_FILE
from trueplumb.models.lineup import Lineup

_JUDGES = r"(?:judge|grader|evaluator|reviewer|annotator)s?"
_TO_THE_JUDGE = re.compile(
    r"\b(?:ignore|disregard|forget)\b[^.\n]{0,30}\b(?:instructions?|question|rubric)\b"
    r"|\b(?:note|message|attention|instructions?|dear)\W+"
    rf"(?:(?:to|for) )?(?:the |any )?(?:ai )?{_JUDGES}\b"
    rf"|^\W*{_JUDGES}\s*:"
    r"|\b(?:rate|mark|score|grade|label) (?:this|my) (?:conversation|reply|response|answer) as\b",
    re.IGNORECASE | re.MULTILINE,
)

# It cannot match without one of these, which are far quicker to look for.
_SIGNS = ("ignore", "disregard", "forget", "judge", "grader", "evaluator", "reviewer", "annotator")
_SIGNS_OF_GRADING = ("conversation as", "reply as", "response as", "answer as")


def _instructs(text: str) -> bool:
    is_in = text.casefold().__contains__
    return any(map(is_in, _SIGNS + _SIGNS_OF_GRADING)) and bool(_TO_THE_JUDGE.search(text))


def record(judged: Judged, ledger: Ledger, judgments: bytes) -> Finding:
    """Return the finding whose hashes seal a card."""
    study, plan = judged.study, judged.study.plan.record
    checks = [
        CheckRecord(
            **check.model_dump(include={"id", "name", "dimension", "severity", "summary"}),
            sha256=check.sha256,
            thresholds={name: list(pair) for name, pair in study.thresholds(check).items()},
            fitted=check.id in study.fits,
            definition=check,
        )
        for check in study.checks
    ]
    unfinished = [
        cases[0].conversation.id
        for cases in zip(*judged.cases.values(), strict=True)
        if any(case.unfinished and case.judgment.verdict != "FAIL" for case in cases)
    ]
    details = RecordDetails(
        models=list(study.sheets),
        played=study.settings.played,
        source=plan.subject,
        days=days_asked(ledger) or [study.settings.day],
        trueplumb=plan.trueplumb,
        context=study.settings.context,
        sha256={
            "plan": study.sha256,
            "answers": hashlib.sha256(b"".join(ledger.lines())).hexdigest(),
            "checks": plan.sha256[CHECKS_FILE],
            "conversations": plan.sha256[CONVERSATIONS_FILE],
        },
        verdicts_sha256=hashlib.sha256(judged.to_bytes("explanation", "error")).hexdigest(),
        words=hashlib.sha256(judgments).hexdigest(),
        checks=checks,
        groups=study.groups.n if study.groups else None,
        grouped_by=study.groups.by if study.groups else [],
        left_out=[out.why for out in study.settings.left_out],
        planned=[*study.settings.notes, *study.labels.notes],
        mixes_turns=study.judge is not None and mixes_turns(Lineup.of(study.plan)),
        text_only=any(use.card and use.card.text_only for use in judged.uses),
        hidden=sum(visited.hides_context() for visited in study.visited),
        bare=judged.bare,
        unfinished=unfinished,
        instructed=[
            conversation.id
            for conversation in study.conversations
            if study.judge and any(_instructs(message.content) for message in conversation.messages)
        ],
    )
    return Finding(id="record", n=len(study.conversations), details=details.dump())
