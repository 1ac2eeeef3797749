"""The judge as an instrument: its requests, its findings and its files."""

import hashlib
from collections.abc import Sequence
from weakref import WeakKeyDictionary

from trueplumb.engine.results import days_asked
from trueplumb.evidence.bundle import SHEET_FILE
from trueplumb.evidence.findings import Finding
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import Plan
from trueplumb.judge import advice
from trueplumb.judge.card import sections
from trueplumb.judge.cautions import cautions
from trueplumb.judge.judgments import JUDGMENTS_FILE
from trueplumb.judge.planning import require_tolerance
from trueplumb.judge.rate_findings import items_of, rate_findings
from trueplumb.judge.study import CHECKS_FILE, CONVERSATIONS_FILE, METHOD, Hearing, Study
from trueplumb.judge.thresholds import THRESHOLDS_FILE
from trueplumb.judge.validation import beside, validated_in, validation_findings
from trueplumb.judge.wording import period
from trueplumb.metrics.answers import model_finding
from trueplumb.metrics.expenses import money_and_time
from trueplumb.models.protocol import Material
from trueplumb.phrases import counted, listed
from trueplumb.questions import Request

__all__ = ["METHOD", "attachments", "derive", "material", "next_requests", "sections"]

# What `derive` last made of a ledger, for `attachments`, which would otherwise judge it all again.
_JUDGMENTS: WeakKeyDictionary[Ledger, bytes] = WeakKeyDictionary()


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
    judgments = _JUDGMENTS[ledger] = hearing.judgments()
    items = items_of(study, cases)
    trust, *figures = validation_findings(study, cases, items, bool(bare))
    found = rate_findings(study, cases, items, validated_in(figures))
    found += [beside(trust, found[0]), *figures]
    found += [] if bare else advice.threshold_findings(study, cases, items)
    found += [advice.to_label(study, items, found), *advice.question_findings(study, cases)]
    found += [
        _record(study, hearing, ledger, judgments),
        model_finding(study.judge, uses, answered.n),
    ]
    return [*found, answered, *money_and_time({study.judge: (answered, uses)}, ledger)]


def attachments(plan: Plan, ledger: Ledger, findings: Sequence[Finding]) -> dict[str, bytes]:
    """Return the judgments, the conversations to label, and any fitted thresholds."""
    study, details = Study(plan), {finding.id: finding.details for finding in findings}
    judgments, places = _JUDGMENTS.pop(ledger, b""), details["to_label"]["places"]
    if hashlib.sha256(judgments).hexdigest() != details["record"]["sha256"]["judgments"]:
        judgments = study.hear(ledger).judgments()
    files = {
        JUDGMENTS_FILE: judgments,
        SHEET_FILE: advice.sheet(study, places) if places else None,
        THRESHOLDS_FILE: advice.fitted_file(study, findings),
    }
    return {name: content for name, content in files.items() if content is not None}


def _record(study: Study, hearing: Hearing, ledger: Ledger, judgments: bytes) -> Finding:
    settings, record, answers = study.settings, study.plan.record, hashlib.sha256()
    for line in ledger.lines():
        answers.update(line)
    models = list(dict.fromkeys(conversation.model for conversation in study.conversations))
    when = period(days_asked(ledger)) or settings.day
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
                "judgments": hashlib.sha256(judgments).hexdigest(),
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
            "groups": study.groups.n if study.groups else None,
            "left_out": [out.why for out in settings.left_out],
            "notes": [*settings.notes, *study.labels.notes, *cautions(study, hearing)],
        },
    )
