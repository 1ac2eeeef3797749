"""The canary as an instrument. A plan either makes a reference, or checks one."""

from collections.abc import Sequence
from dataclasses import asdict
from datetime import UTC, datetime

from trueplumb.engine.results import Results
from trueplumb.engine.watcher import Watcher
from trueplumb.errors import UsageError
from trueplumb.evidence.bundle import write_whole
from trueplumb.evidence.findings import Finding
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import Plan
from trueplumb.metrics.answers import MOST_UNANSWERED, Tally, model_finding
from trueplumb.metrics.expenses import money_and_time
from trueplumb.metrics.sections import answers as asking
from trueplumb.metrics.sections import worded
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.models.lineup import Lineup
from trueplumb.models.protocol import Material
from trueplumb.models.specs import read_lineup
from trueplumb.phrases import listed, percent
from trueplumb.questions import Answer, Request
from trueplumb.report.sections import (
    Document,
    Heading,
    Notes,
    Ruling,
    ScreenSection,
    Section,
    lead_and_rest,
)
from trueplumb.runs.instrument import Instrument
from trueplumb.runs.outcome import Outcome
from trueplumb.runs.runner import start
from trueplumb.stress.canary.checking import checked, ruling
from trueplumb.stress.canary.reference import (
    DRAWS,
    ITEMS,
    Reference,
    blank_reference,
    read_reference,
    usual_path,
)
from trueplumb.stress.options import CanaryOptions
from trueplumb.stress.stored import settings_of
from trueplumb.stress.tables import witnesses

METHOD = 2
REFERENCE_FILE = "reference.json"


class Canary(Instrument[CanaryOptions]):
    """Has the model behind a name changed?"""

    name, method, options = "canary", METHOD, CanaryOptions

    def run(self, options: CanaryOptions, watcher: Watcher) -> Outcome:
        """Ask afresh, and save any reference that the run makes."""
        plan = self.plan(options)
        path = options.reference or usual_path(options.results, *plan.record.settings["models"])
        outcome = start(self, plan, options.model_copy(update={"no_cache": True}), watcher)
        if (made := outcome.attachments.get(REFERENCE_FILE)) is not None:
            replaced = " (replaced)" if path.exists() else ""
            write_whole(path, made)
            watcher.say(f"Reference: {path}{replaced}. It changes only with --update.")
        elif not (_reference(plan).items[0].draws or outcome.dry or outcome.stopped):
            outcome.stopped = f"{path} was not written. Mend the failures, and run again."
        return outcome

    def plan(self, options: CanaryOptions) -> Plan:
        """Plan a check of the reference; or its making, if there is none or it is to be updated."""
        lineup = read_lineup([options.model], options.placement)
        settings, (model,) = MeasureSettings.from_options(options), lineup.routes
        path = options.reference or usual_path(options.results, model)
        # Even one that is to be replaced is read, so that no other file is overwritten.
        is_read = path.exists() and (options.reference or not options.update)
        reference = read_reference(path) if is_read else None
        if reference is None or options.update:
            _require_a_place(options)
            reference = blank_reference(model, datetime.now(UTC).date().isoformat())
        kept = settings.rng("limit").permutation(len(reference.items))[: options.limit]
        reference.items = [reference.items[at] for at in sorted(kept)]
        return self.frozen(
            f"reference of {reference.day}",
            {REFERENCE_FILE: reference.to_bytes()} | lineup.to_files(),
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
        return Material(reference.questions, truth=truth, seed=settings_of(plan).seed)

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
        reference, settings, requests = (
            _reference(plan),
            settings_of(plan),
            self.next_requests(plan, ledger),
        )
        ((model, route),) = Lineup.of(plan).routes.items()
        places = [(at, name) for at, request in enumerate(requests) for name in request.questions]
        results, tally = Results(ledger, route, requests), Tally(len(places))
        answers: list[dict[str, Answer]] = [{} for _ in requests]
        for place, answer, *_ in results:
            at, name = places[place]
            answers[at][name] = answer
            tally.add(at, answer, measurable=answer.probabilities is not None)
        answered = tally.of_questions(model, lambda at: requests[at].id, settings.alpha)
        by = sorted({name for use in results.uses for name in use.answered_by})
        if reference.items[0].draws:
            found = checked(reference, answers, settings)
            found[0].details["notes"] = _changed_names(reference, model, by)
        else:
            found = [_made(reference, answers, by, answered, settings.alpha)]
        about = [model_finding(model, results.uses, answered.n), answered]
        return [*found, *about, *money_and_time({model: (answered, results.uses)}, ledger)]

    def sections(self, findings: Sequence[Finding]) -> Document:
        """Lay the findings out."""
        head, model = (next(f for f in findings if f.id == id_) for id_ in ("canary", "model"))
        lead, rest = lead_and_rest(head)
        rest += [finding.text for finding in findings if finding.id == "flips"]
        notes = [*head.details.get("notes", []), *asking.notes(findings)]
        screen: list[ScreenSection] = [
            Ruling(head.verdict or "INCONCLUSIVE", lead, rest),
            Notes(notes),
        ]
        page: list[Section] = [*screen]
        if shown := head.details.get("witnesses"):
            page += [Heading("The answers that moved most"), witnesses(shown)]
        return Document(
            f"Canary of {model.details['name']}",
            model.text,
            screen,
            [*page, *asking.page(findings)],
        )

    def attachments(
        self, _plan: Plan, _ledger: Ledger, findings: Sequence[Finding]
    ) -> dict[str, bytes]:
        """Return the reference that the run made, if it made one."""
        made = next(finding for finding in findings if finding.id == "canary").details.get(
            "reference"
        )
        return {REFERENCE_FILE: Reference.model_validate(made).to_bytes()} if made else {}

    def worded(self, findings: Sequence[Finding]) -> list[Finding]:
        """Give the findings their sentences."""
        return worded(findings)


INSTRUMENT = Canary()


def _require_a_place(options: CanaryOptions) -> None:
    if (path := options.reference) and not path.absolute().parent.is_dir():
        raise UsageError(f"{path}: a reference cannot be saved there. Name a folder that exists.")
    if options.no_save and not (path or options.dry_run):
        raise UsageError(
            "A reference is to be made, and --no-save would lose it. Leave that out, or name a "
            "file with --reference."
        )


def _reference(plan: Plan) -> Reference:
    return Reference.model_validate_json(plan.inputs[REFERENCE_FILE])


def _changed_names(reference: Reference, model: str, by: list[str]) -> list[str]:
    notes = [f"The reference is of {reference.model}, and this is {model}."] * (
        model != reference.model
    )
    if (n := len(reference.items)) < ITEMS / 2:
        notes.append(
            f"Only {n} items are checked. A reference with --update and no --limit has {ITEMS}."
        )
    if by and reference.answered_by and by != reference.answered_by:
        notes.append(
            f"It was answered by {listed(reference.answered_by)}, and now is by {listed(by)}."
        )
    return notes


def _made(
    blank: Reference,
    answers: Sequence[dict[str, Answer]],
    by: list[str],
    answered: Finding,
    alpha: float,
) -> Finding:
    n, lacking = len(blank.items), 1 - (answered.value or 0.0)
    if lacking > MOST_UNANSWERED or answered.details["counts"]["missing"]:
        lead = f"No reference is made: {percent(lacking)} of the questions got no usable answer."
        return ruling("INCONCLUSIVE", lead, "", alpha, n=n)
    items = [
        item.model_copy(update={"draws": answers[at::n]}) for at, item in enumerate(blank.items)
    ]
    # An item whose request did not arrive could never be checked, and would keep every run open.
    items = [i for i in items if all(a.failure != "error" for d in i.draws for a in d.values())]
    made = blank.model_copy(update={"items": items, "answered_by": by})
    lead = "This run makes the reference, and checks nothing. This is not a pass."
    rest = f"Each of {len(items)} items was asked {DRAWS} times, which shows the model's own noise."
    found = ruling("INCONCLUSIVE", lead, rest, alpha, n=n)
    found.details["reference"] = made.model_dump(mode="json", exclude_defaults=True)
    return found
