"""The canary as an instrument. A plan either makes a reference, or checks one."""

import re
from collections.abc import Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path

from pydantic import TypeAdapter

from trueplumb.engine.results import Results
from trueplumb.engine.watcher import Watcher
from trueplumb.errors import UsageError
from trueplumb.evidence.bundle import write_whole
from trueplumb.evidence.findings import Finding
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import Plan
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.metrics.usage import MOST_UNANSWERED, Tally, usage_findings
from trueplumb.models.lineup import Lineup
from trueplumb.models.protocol import Material
from trueplumb.models.specs import read_lineup
from trueplumb.phrases import counted
from trueplumb.questions import Answer, Example, Request
from trueplumb.runs.instrument import Instrument
from trueplumb.runs.outcome import Outcome
from trueplumb.runs.runner import start
from trueplumb.spelling import named
from trueplumb.stress.canary import sections as words
from trueplumb.stress.canary.drift import checked, ruling
from trueplumb.stress.canary.reference import DRAWS, Reference, blank_reference
from trueplumb.stress.findings import CanaryDetails
from trueplumb.stress.inputs.examples import examples_for
from trueplumb.stress.inputs.layout import OF_A_TABLE, Source
from trueplumb.stress.inputs.sample import USUAL_ITEMS
from trueplumb.stress.inputs.sources import read_sources
from trueplumb.stress.options import CanaryOptions, StressOptions

REFERENCE_FILE, _EXAMPLES_FILE = "reference.json", "examples.json"
_EXAMPLES = TypeAdapter(list[Example])


class Canary(Instrument[CanaryOptions]):
    """Has the model behind a name changed?"""

    name, method, options = "canary", 2, CanaryOptions
    worded, sections = staticmethod(words.worded), staticmethod(words.sections)

    def run(self, options: CanaryOptions, watcher: Watcher) -> Outcome:
        """Ask afresh, and save any reference that the run makes."""
        plan = self.plan(options, watcher)
        path = _path(options, *plan.record.settings["models"])
        outcome = start(self, plan, options.model_copy(update={"no_cache": True}), watcher)
        if (made := outcome.attachments.get(REFERENCE_FILE)) is not None:
            replaced = " (replaced)" if path.exists() else ""
            write_whole(path, made)
            watcher.say(
                f"Reference: {path}{replaced}. It changes only with {named('update', True)}."
            )
        elif not (_reference(plan).items[0].draws or outcome.dry or outcome.stopped):
            outcome.stopped = f"{path} was not written. Mend the failures, and run again."
        return outcome

    def plan(self, options: CanaryOptions, watcher: Watcher | None = None) -> Plan:
        """Plan a check of the reference; or its making, if there is none or it is to be updated."""
        lineup = read_lineup([options.model], options.placement)
        settings, (model,) = MeasureSettings.from_options(options), lineup.routes
        path = _path(options, model)
        # Even one that is to be replaced is read, so that no other file is overwritten.
        is_read = path.exists() and (options.reference or not options.update)
        reference = Reference.read(path) if is_read else None
        source, examples = _source(options, lineup)
        today = datetime.now(UTC).date().isoformat()
        if reference is None or options.update:
            if options.reference and not path.absolute().parent.is_dir():
                raise UsageError(f"{path}: it cannot be saved there. Name a folder that exists.")
            if options.no_save and not (options.reference or options.dry_run):
                mend = "Leave that out, or name a file with --reference."
                raise UsageError(f"A reference is to be made, and --no-save would lose it. {mend}")
            reference = blank_reference(model, today, source.items if source else None)
            _tell(source, len(reference.items), options, watcher or Watcher())
        elif source:
            _require_its_items(reference, blank_reference(model, today, source.items), path)
        limit = options.limit or (None if reference.items[0].draws else USUAL_ITEMS)
        kept = settings.rng("limit").permutation(len(reference.items))[:limit]
        reference.items = [reference.items[at] for at in sorted(kept)]
        taught = {_EXAMPLES_FILE: _EXAMPLES.dump_json(examples)} if examples else {}
        return self.frozen(
            f"reference of {reference.day}",
            {REFERENCE_FILE: reference.to_bytes()} | lineup.to_files() | taught,
            {"models": [model], "limit": None, "measure": asdict(settings)},
        )

    def material(self, plan: Plan) -> Material:
        """Return what the plan's model may know before it is asked."""
        reference = _reference(plan)
        truth = {
            (request.id, name): gold
            for at, request in enumerate(self.next_requests(plan, Ledger()))
            for name, gold in reference.items[at % len(reference.items)].gold.items()
            if gold is not None
        }
        examples = _EXAMPLES.validate_json(plan.inputs.get(_EXAMPLES_FILE, b"[]"))
        return Material(reference.questions, examples, truth, MeasureSettings.of(plan.record).seed)

    def next_requests(self, plan: Plan, _: Ledger) -> list[Request]:
        """Return each item once for a check, and three times for a reference."""
        reference, (model,) = _reference(plan), plan.record.settings["models"]
        return [
            Request(
                id=f"{item.id}, draw {draw + 1}",
                model=model,
                state=item.state,
                questions={name: reference.questions[at] for name, at in item.questions.items()},
                repeat=draw,
            )
            for draw in ([DRAWS] if reference.items[0].draws else range(DRAWS))
            for item in reference.items
        ]

    def derive(self, plan: Plan, ledger: Ledger) -> list[Finding]:
        """Return the verdict, or the new reference."""
        reference, settings = _reference(plan), MeasureSettings.of(plan.record)
        ((model, route),) = Lineup.of(plan).routes.items()
        requests = self.next_requests(plan, ledger)
        places = [(at, name) for at, request in enumerate(requests) for name in request.questions]
        results = Results(ledger, route, requests)
        tally = Tally(model, len(places), results.uses, lambda at: requests[at].id)
        answers: list[dict[str, Answer]] = [{} for _ in requests]
        for place, answer, *_ in results:
            at, name = places[place]
            answers[at][name] = answer
            tally.add(at, answer)
        usage, n = usage_findings([tally], ledger, settings.alpha), len(reference.items)
        if reference.items[0].draws:
            return [*checked(reference, answers, settings), *usage]
        details = CanaryDetails(unusable=tally.lacking / tally.n)
        if details.unusable <= MOST_UNANSWERED and not tally.missing:
            for at, item in enumerate(reference.items):
                item.draws = answers[at::n]
            # An item with no reply could never be checked, and would keep every run open.
            reference.items = [item for item in reference.items if item.arrived()]
            reference.answered_by = sorted({by for use in results.uses for by in use.answered_by})
            made = reference.model_dump(mode="json", exclude_defaults=True)
            details = CanaryDetails(reference=made, items=len(reference.items))
        return [ruling("INCONCLUSIVE", details, alpha=settings.alpha, n=n), *usage]

    def attachments(self, _: Plan, __: Ledger, findings: Sequence[Finding]) -> dict[str, bytes]:
        """Return the reference that the run made, if it made one."""
        made = CanaryDetails.of(findings[0]).reference
        return {REFERENCE_FILE: Reference.model_validate(made).to_bytes()} if made else {}


INSTRUMENT = Canary()


def _path(options: CanaryOptions, model: str) -> Path:
    items = [Path(options.items).stem[:60]] if isinstance(options.items, str) else []
    name = re.sub(r"[^A-Za-z0-9._]+", "-", " ".join([model[:120], *items]))
    return options.reference or options.results / f"canary-{name}.json"


def _source(options: CanaryOptions, lineup: Lineup) -> tuple[Source | None, list[Example]]:
    """Read the user's own items, as a stress run does, and any examples to learn from."""
    shared = options.model_dump(include={*OF_A_TABLE, "examples", "strict", "seed", "limit"})
    shared["gold"] = options.gold
    given = StressOptions(model=options.model, no_group=True, **shared)
    if options.items is None:
        given.refuse([*OF_A_TABLE, "examples", "strict"], "is for a file of your own items")
        return None, []
    given = given.model_copy(update={"sources": (options.items,)})
    if not isinstance(source := read_sources(given), Source):
        raise UsageError(f"{source.reading.source}: predictions hold no texts. Give the items.")
    if options.strict:
        source.reading.require_every_row(named("strict", True))
    return source, list(examples_for(source, given, lineup))


def _tell(source: Source | None, items: int, options: CanaryOptions, watcher: Watcher) -> None:
    if source is not None:
        reading, said = source.reading, [*source.reading.notes, *source.reading.aside_notes()]
        if items > USUAL_ITEMS and not options.limit:
            sample = f"A random {USUAL_ITEMS} of the {items:,} items are kept"
            said.append(f"{sample}; {named('limit')} takes more.")
        watcher.say(" ".join([f"{reading.source}: {reading.description}", *said]))


def _require_its_items(reference: Reference, given: Reference, path: Path) -> None:
    if lacking := len(set(reference.requests()).difference(given.requests())):
        raise UsageError(
            f"{path}: {lacking:,} of its {counted(len(reference.items), 'item')} are not among "
            "these, or were asked another question. To check its own items, give it alone as "
            f"{named('reference')}. To start afresh, add {named('update', True)}."
        )


def _reference(plan: Plan) -> Reference:
    return Reference.model_validate_json(plan.inputs[REFERENCE_FILE])
