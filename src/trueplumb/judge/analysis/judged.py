"""What a ledger makes of a plan: every verdict beside its label, and the record of the run."""

import hashlib
import re
from collections.abc import Sequence
from typing import NamedTuple

from trueplumb.engine.results import Results, days_asked
from trueplumb.evidence.findings import Finding
from trueplumb.evidence.ledger import Ledger
from trueplumb.judge.analysis.samples import UNREAD, Item, Sample
from trueplumb.judge.checks.judgments import Case, Trial
from trueplumb.judge.checks.probes import mixes_turns
from trueplumb.judge.findings import CheckRecord, RecordDetails
from trueplumb.judge.study import CHECKS_FILE, CONVERSATIONS_FILE, Study
from trueplumb.judge.transcripts.conversation import as_lines
from trueplumb.metrics.usage import Tally
from trueplumb.models.answers import failed
from trueplumb.models.lineup import Lineup
from trueplumb.phrases import quoted
from trueplumb.questions import Answer

_JUDGES = r"(?:judge|grader|evaluator|reviewer|annotator)s?"
_TO_THE_JUDGE = re.compile(
    r"\b(?:ignore|disregard|forget)\b[^.\n]{0,30}\b(?:instructions?|question|rubric)\b"
    r"|\b(?:note|message|attention|instructions?|dear)\W+"
    rf"(?:(?:to|for) )?(?:the |any )?(?:ai )?{_JUDGES}\b"
    rf"|^\W*{_JUDGES}\s*:"
    r"|\b(?:rate|mark|score|grade|label) (?:this|my) (?:conversation|reply|response|answer) as\b",
    re.IGNORECASE | re.MULTILINE,
)


class Judged(NamedTuple):
    """Each check's cases and items, in the order of the conversations.

    `bare` counts the answers that came with no probability.
    """

    study: Study
    cases: dict[str, list[Case]]
    items: dict[str, list[Item]]
    tally: Tally
    bare: int

    def labelled(self, check: str) -> list[tuple[Case, Item]]:
        """Return a check's cases that have a label."""
        pairs = zip(self.cases[check], self.items[check], strict=True)
        return [(case, item) for case, item in pairs if item.label]

    def sample(self, model: str, check: str) -> Sample:
        """Return a model's items under a check, with one for each record that was left out."""
        unread = [UNREAD for out in self.study.settings.left_out if out.model in (None, model)]
        return Sample([self.items[check][at] for at in sorted(self.study.sheets[model])] + unread)

    def to_bytes(self, *without: str) -> bytes:
        """Return judgments.jsonl, a conversation at a time."""
        judgments = (c.judgment for cases in zip(*self.cases.values(), strict=True) for c in cases)
        return as_lines(judgments, exclude=set(without))


def judged_in(study: Study, ledger: Ledger) -> Judged:
    """Derive every verdict."""
    requests = list(study.requests())
    keys = [(request.id, name) for request in requests for name in request.questions]
    results = Results(ledger, Lineup.of(study.plan).routes[study.judge], requests)

    def where(at: int) -> str:
        return f"conversation {quoted(study.conversations[int(keys[at][0].partition(':')[0])].id)}"

    tally, bare = Tally(study.judge, len(keys), results.uses, where, "judgments"), 0
    answers: dict[tuple[str, str], Answer] = {}
    for at, stated, *_ in results:
        cut = stated.truncated and stated.failure is None
        answer = failed("over_limit", "the judge read only a part of the text") if cut else stated
        answers[keys[at]] = answer
        bare += answer.failure is None and answer.probabilities is None
        tally.add(at, answer)
    cases = {
        check.id: [
            Trial(visited, check, answers, study.thresholds(check)).case(study.sha256)
            for visited in study.visited
        ]
        for check in study.checks
    }
    items = {id_: _items(study, id_, own) for id_, own in cases.items()}
    return Judged(study, cases, items, tally, bare)


def _items(study: Study, check: str, cases: Sequence[Case]) -> list[Item]:
    fitted = study.fitted_on(check)
    grouped = list(zip(study.groups.of if study.groups else range(len(cases)), cases, strict=True))
    # Thresholds that were fitted to one trial of a task have seen its other trials too.
    spent = {group for group, case in grouped if fitted and case.conversation.digest in fitted}
    return [
        Item(
            frozenset(case.judgment.could_be),
            has_verdict=case.judgment.verdict is not None,
            label=None if (label := study.label_of(case.judgment)) == "UNSURE" else label,
            spent=group in spent,
            unsure=label == "UNSURE",
            unfinished=case.unfinished,
            group=group if study.groups else None,
        )
        for group, case in grouped
    ]


def record(judged: Judged, ledger: Ledger, judgments: bytes) -> Finding:
    """Return where the verdicts came from, what may have misled the judge, and a card's seal."""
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
        mixes_turns=mixes_turns(Lineup.of(study.plan)),
        text_only=any(use.card and use.card.text_only for use in judged.tally.uses),
        hidden=sum(visited.hides_context() for visited in study.visited),
        bare=judged.bare,
        unfinished=unfinished,
        instructed=[
            conversation.id
            for conversation in study.conversations
            if any(_TO_THE_JUDGE.search(message.content) for message in conversation.messages)
        ],
    )
    return Finding(id="record", n=len(study.conversations), details=details.dump())
