"""Identity as an instrument. It asks no model: a plan holds scores, of a fit or of archives."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from trueplumb.engine.watcher import Watcher
from trueplumb.errors import UsageError
from trueplumb.evidence.findings import Finding, Findings
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import Plan
from trueplumb.evidence.writer import is_replaced
from trueplumb.evidence.zips import zipped
from trueplumb.identity import demo
from trueplumb.identity.analysis.rulings import score_findings
from trueplumb.identity.analysis.separation import fit_findings
from trueplumb.identity.archives.reader import open_archive, open_references
from trueplumb.identity.commands import Build, Fit
from trueplumb.identity.formats import array_files, arrays_from, unzipped
from trueplumb.identity.options import IdentityOptions, Limits
from trueplumb.identity.reference import corpus
from trueplumb.identity.reference.model import (
    DEFAULT,
    MARK,
    METHOD,
    Card,
    Model,
    load,
    looks_like_model,
)
from trueplumb.identity.reference.trainer import fit_model
from trueplumb.identity.rulings.store import keep_rulings, store_to_write
from trueplumb.identity.scores.arrays import Facts, References, Scored, Written, mark_old_faults
from trueplumb.identity.scores.scorer import score_archive
from trueplumb.identity.sections import fit as of_fit
from trueplumb.identity.sections import score, sentences
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.phrases import counted, listed
from trueplumb.report.sections import Document, Paragraph
from trueplumb.runs.instrument import Instrument
from trueplumb.runs.options import Demo
from trueplumb.runs.outcome import Outcome, derived_as_run
from trueplumb.spelling import named

_FIT, _SCORES = "reference.zip", "scores.zip"
_NOBODY = Watcher()


class Identity(Instrument[IdentityOptions]):
    """Rules on archives, or says what a model can tell apart."""

    name, method, options = "identity", METHOD, IdentityOptions

    def run(self, options: IdentityOptions, watcher: Watcher) -> Outcome:
        """Score the archives, and keep their rulings."""
        store = store_to_write(options)
        outcome = derived_as_run(self, self.plan(options, watcher), Ledger(), options.folder)
        if store is not None:
            keep_rulings(outcome.findings.findings, store, watcher.say)
        return outcome

    def plan(self, options: IdentityOptions, watcher: Watcher = _NOBODY) -> Plan:
        """Score the archives against their reference."""
        (model, only, notes), parts = _reference(options, watcher), list[Scored]()
        for source in options.archives:
            archive = open_archive(source, options, model.routes, only)
            archive.origin.notes += notes
            parts += score_archive(model, archive, options, watcher)
        return self.score_plan(parts, options)

    def demo(self, options: Demo, watcher: Watcher) -> Outcome:
        """Score the demo's two months against the packaged model."""
        if options.dry_run:
            said = [Paragraph("This demo asks no model, so there is nothing to estimate.")]
            nothing = Findings(run=None, findings=[])
            return Outcome(self, nothing, dry=Document("Dry run", "", said, said))
        model, chosen = load(demo.MODEL), IdentityOptions(seed=options.seed)
        months = demo.demo_archives(options.limit)
        parts = [part for month in months for part in score_archive(model, month, chosen, watcher)]
        return derived_as_run(self, self.score_plan(parts, chosen), Ledger(), options.folder)

    def score_plan(self, parts: Sequence[Scored], limits: Limits) -> Plan:
        """Freeze the scores of each route and window."""
        files = {"facts.json": json.dumps([part.facts.model_dump() for part in parts]).encode()}
        for at, part in enumerate(parts):
            files |= array_files(str(at), part)
        names = dict.fromkeys(part.facts.origin.name for part in parts)
        return self._plan(listed(names, most=2), _SCORES, files, limits)

    def fit_plan(self, model: Model, limits: Limits) -> Plan:
        """Freeze a model's cross-fitted scores of its own reference."""
        files = {"card.json": model.card.model_dump_json().encode(), "id": model.id.encode()}
        for at, task in enumerate(model.tasks.values()):
            for route in range(len(task.card.routes)):
                files |= array_files(f"{at}/{route}", task.written(route))
        return self._plan(f"fit of {counted(len(model.routes), 'route')}", _FIT, files, limits)

    def _plan(self, subject: str, name: str, files: dict[str, bytes], limits: Limits) -> Plan:
        measure = asdict(MeasureSettings.from_options(limits))
        others = limits.model_dump(include=set(Limits.model_fields), exclude=set(measure))
        settings = {"models": [], "limit": None, **others, "measure": measure}
        return self.frozen(subject, {name: zipped(files, compress=True)}, settings)

    def derive(self, plan: Plan, _: Ledger) -> list[Finding]:
        """Return what a model can tell apart, or the rulings."""
        settings = plan.record.settings | asdict(MeasureSettings.of(plan.record))
        limits = Limits(**{name: settings[name] for name in settings.keys() & Limits.model_fields})
        if _FIT in plan.inputs:
            files = unzipped(plan.inputs[_FIT], _FIT)
            card = Card.parse(files["card.json"], _FIT)
            written = [_written(files, at, len(task.routes)) for at, task in enumerate(card.tasks)]
            return list(fit_findings(card, files["id"].decode(), written, limits.far))
        files = unzipped(plan.inputs[_SCORES], _SCORES)
        parts = [
            arrays_from(files, str(at), Scored, facts=Facts.model_validate(facts))
            for at, facts in enumerate(json.loads(files["facts.json"]))
        ]
        for part in parts:
            mark_old_faults(part, plan.record.method)
        return list(score_findings(parts, limits))

    def worded(self, findings: Sequence[Finding]) -> list[Finding]:
        """Give each finding its sentences."""
        return (of_fit.worded if findings[0].id == "separation" else sentences.worded)(findings)

    def sections(self, findings: Sequence[Finding]) -> Document:
        """Lay the findings out."""
        return (of_fit.document if findings[0].id == "separation" else score.document)(findings)


INSTRUMENT = Identity()


def fit(options: Fit | Build, watcher: Watcher) -> Outcome:
    """Fit a model on archives or on a pinned corpus, save it, and report what it tells apart."""
    replaced = " (replaced)" if is_replaced(options.out, "model", MARK) else ""
    if isinstance(options, Build):
        archives = corpus.open_pinned(options)
    else:
        archives = open_references(options.archives, options)
    model = fit_model(archives, options.version, options.seed, watcher, text=options.text)
    model.save(options.out)
    watcher.say(f"Model: {options.out}{replaced}, {model.id}")
    return derived_as_run(INSTRUMENT, INSTRUMENT.fit_plan(model, options), Ledger(), options.folder)


def _written(files: dict[str, bytes], task: int, routes: int) -> list[Written]:
    kind = Written if f"{task}/0/seen.npy" in files else References
    stored = [arrays_from(files, f"{task}/{route}", kind) for route in range(routes)]
    return stored if kind is Written else [Written.from_views(stored, at) for at in range(routes)]


def _reference(options: IdentityOptions, watcher: Watcher) -> tuple[Model, str | None, list[str]]:
    """Open the model, or fit one on archives. Of such a one, add its only route and its notes."""
    if not (sources := list(dict.fromkeys(options.against))):
        return _default(options), None, []
    if models := [source for source in sources if looks_like_model(Path(source))]:
        if len(sources) > 1:
            raise UsageError(
                f"{models[0]} is a model, which is a whole reference. Give {named('against')} one "
                "model, or archives alone."
            )
        return load(sources[0]), None, []
    route = options.route if len(sources) == 1 else None
    reading = options.model_copy(update={"route": route, "window": None, "task": None})
    model = fit_model(open_references(sources, reading), 1, options.seed, watcher)
    only = model.routes[0] if len(model.routes) == 1 else None
    notes = [f"{source.name}: {note}" for source in model.card.sources for note in source.notes]
    if not notes and (route or only):
        names = listed(source.name for source in model.card.sources)
        notes = [f"{names} was the reference of {route or only}."]
    return model, only, notes


def _default(options: IdentityOptions) -> Model:
    """Return the packaged model, if the archives are credited to its routes."""
    model = load(DEFAULT)
    for source in options.archives:
        origin, rows, _ = open_archive(source, options, model.routes)
        if not all(model.knows(row.route or origin.route) for row in rows):
            raise UsageError(
                "Add the reference: archives whose producers you trust, or a fitted model "
                f"({named('against')}). The default one knows only the Spaghetti benchmark's "
                f"tasks, as answered by {listed(model.routes, most=4, longest=200)}."
            )
    return model
