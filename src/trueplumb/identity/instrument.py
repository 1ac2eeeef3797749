"""Identity as an instrument. It asks no model: a plan holds scores, of a fit or of archives."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict

from trueplumb.evidence.findings import Finding
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import Plan, PlanRecord, hashes
from trueplumb.identity import fit_document, score_document
from trueplumb.identity.earlier import is_leaky, reviewed
from trueplumb.identity.fit_findings import leaky_finding, model_finding, task_findings
from trueplumb.identity.model import METHOD as METHOD
from trueplumb.identity.model import Card, Model, card_of, task_of
from trueplumb.identity.packing import array_files, arrays_from, unzipped, zipped
from trueplumb.identity.score_findings import findings_of
from trueplumb.identity.scored import Arrays, Facts, References, Scored
from trueplumb.identity.scoring import references_of
from trueplumb.identity.settings import Settings
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.models.protocol import Material
from trueplumb.phrases import counted, listed
from trueplumb.questions import Request
from trueplumb.report.sections import Document

_FIT, _SCORES = "reference.zip", "scores.zip"


def fit_plan(model: Model, settings: Settings) -> Plan:
    """Freeze a model's cross-fitted scores of its own reference."""
    subject = f"fit of {counted(len(model.routes), 'route')}"
    return _plan({_FIT: zipped(_fit_files(model))}, subject, settings)


def score_plan(parts: Sequence[Scored], settings: Settings) -> Plan:
    """Freeze the scores of each route and window."""
    files = {"facts.json": json.dumps([part.facts.model_dump() for part in parts]).encode()}
    for at, part in enumerate(parts):
        files |= array_files(f"{at}/", part.arrays)
    names = dict.fromkeys(part.facts.origin.name for part in parts)
    return _plan({_SCORES: zipped(files)}, listed(names, most=2), settings)


def material(_: Plan) -> Material:
    """Return nothing to know, since no model is asked."""
    return Material()


def next_requests(_plan: Plan, _ledger: Ledger) -> list[Request]:
    """Return no request."""
    return []


def derive(plan: Plan, _: Ledger) -> list[Finding]:
    """Return what a model can tell apart, or the rulings."""
    own = plan.record.settings
    settings = Settings(
        own["far"], own["fraction"], own["drift"], MeasureSettings(**own["measure"])
    )
    if _FIT in plan.inputs:
        return _of_fit(unzipped(plan.inputs[_FIT], _FIT), settings)
    files = unzipped(plan.inputs[_SCORES], _SCORES)
    parts = [
        Scored(Facts.model_validate(facts), arrays_from(files, f"{at}/", Arrays))
        for at, facts in enumerate(json.loads(files["facts.json"]))
    ]
    return score_findings([reviewed(part, plan.record.method) for part in parts], settings)


def fit_findings(model: Model, settings: Settings) -> list[Finding]:
    """Return what a model can tell apart."""
    return _of_fit(_fit_files(model), settings)


def score_findings(parts: Sequence[Scored], settings: Settings) -> list[Finding]:
    """Rule on each part alone, so that a ruling does not depend on what was scored beside it."""
    seen: Counter[tuple[str, str | None]] = Counter()
    found = []
    for part in parts:
        key = part.facts.route, part.facts.window
        seen[key] += 1
        scope = {"route": key[0], "window": key[1], "archive": str(seen[key]) * (seen[key] > 1)}
        found += findings_of(
            part, settings, {name: value for name, value in scope.items() if value}
        )
    return found


def sections(findings: Sequence[Finding]) -> Document:
    """Lay the findings out."""
    is_fit = any(finding.id == "separation" for finding in findings)
    return fit_document.document(findings) if is_fit else score_document.document(findings)


def attachments(_plan: Plan, _ledger: Ledger, _findings: Sequence[Finding]) -> dict[str, bytes]:
    """Return no further file."""
    return {}


def _plan(inputs: dict[str, bytes], subject: str, settings: Settings) -> Plan:
    record = PlanRecord(
        instrument="identity",
        method=METHOD,
        subject=subject,
        settings={"models": [], "limit": None, **asdict(settings)},
        sha256=hashes(inputs),
    )
    return Plan(record, inputs)


def _fit_files(model: Model) -> dict[str, bytes]:
    card = card_of(model)
    files = {"card.json": card.model_dump_json().encode(), "id": model.id.encode()}
    for at, task in enumerate(card.tasks):
        for route in range(len(task.routes)):
            files |= array_files(f"{at}/{route}/", references_of(task_of(model, task.name), route))
    return files


def _of_fit(files: dict[str, bytes], settings: Settings) -> list[Finding]:
    card, found = Card.model_validate_json(files["card.json"]), []
    for at, task in enumerate(card.tasks):
        views = [arrays_from(files, f"{at}/{r}/", References) for r in range(len(task.routes))]
        leaky = is_leaky(card.method, views[0])
        found += [leaky_finding(task, views)] if leaky else task_findings(task, views, settings)
    return [*found, model_finding(card, files["id"].decode())]
