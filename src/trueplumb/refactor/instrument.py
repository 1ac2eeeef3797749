"""Refactoring as an instrument. Its work is done in a sandbox; a model is asked only to propose."""

from collections.abc import Callable, Sequence
from contextlib import closing

from trueplumb.engine.results import Results
from trueplumb.engine.watcher import Watcher
from trueplumb.evidence.findings import Finding
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import Plan
from trueplumb.metrics.answers import Tally, model_finding
from trueplumb.metrics.expenses import money_and_time
from trueplumb.models.lineup import Lineup
from trueplumb.models.protocol import Material
from trueplumb.questions import WRITE, Request
from trueplumb.refactor.document import document_of
from trueplumb.refactor.experiment import METHOD as METHOD
from trueplumb.refactor.experiment import Experiment, settings_of
from trueplumb.refactor.findings import findings_of
from trueplumb.refactor.preparing import Setup
from trueplumb.refactor.program import deeply
from trueplumb.refactor.proposing import STYLES, UnusableError, requests_for, rewrite_in
from trueplumb.refactor.records import CandidateRecord, Records
from trueplumb.refactor.stages import run_stages
from trueplumb.report.sections import Document


def material(_: Plan) -> Material:
    """Return what a model may know before it is asked."""
    return Material([WRITE])


def next_requests(plan: Plan, _: Ledger) -> list[Request]:
    """Return the requests for rewrites, if a model is to propose any."""
    experiment = Experiment(plan)
    own = experiment.settings
    source = experiment.original.source(own.files[0])
    return [
        request for model in own.models for request in requests_for(model, source, own.functions)
    ]


@deeply()
def check(plan: Plan) -> None:
    """Raise what would stop the work at its start, such as an original that cannot be imported."""
    with closing(Setup(Experiment(plan), lambda: None)):
        pass


@deeply()
def work(plan: Plan, ledger: Ledger, watcher: Watcher, ask: Callable[[], None]) -> None:
    """Run the stages that the ledger lacks. `ask` gets the requests answered."""
    experiment = Experiment(plan)

    def proposals() -> list[CandidateRecord]:
        ask()
        requests, (route,) = next_requests(plan, ledger), Lineup.of(plan).routes.values()
        source, found = experiment.original.source(experiment.settings.files[0]), {}
        for at, answer, use, _ in Results(ledger, route, requests, in_order=False):
            found[at] = record = CandidateRecord(candidate=requests[at].id, by=use.step.model)
            try:
                record.text = rewrite_in(answer, source)
            except UnusableError as error:
                record.problem = str(error)
        unasked = (
            CandidateRecord(candidate=r.id, problem="the model was not asked") for r in requests
        )
        return [found.get(at, record) for at, record in enumerate(unasked)]

    run_stages(experiment, ledger, watcher, proposals)


def derive(plan: Plan, ledger: Ledger) -> list[Finding]:
    """Return the verdicts and, if a model proposed, what the asking came to."""
    given = settings_of(plan).candidate
    found = findings_of(Records(ledger), [given] if given else list(STYLES), proposed=not given)
    for model, route in Lineup.of(plan).routes.items():
        requests = next_requests(plan, ledger)
        results, tally = Results(ledger, route, requests, in_order=False), Tally(len(requests))
        for at, answer, *_ in results:
            tally.add(at, answer.model_copy(update={"truncated": False}), measurable=True)
        answered = tally.of_questions(
            model, [r.id for r in requests].__getitem__, 0.05, "Those rewrites were not examined."
        )
        answered.details["insists"] = True
        about = model_finding(model, results.uses, answered.n)
        spending = money_and_time({model: (answered, results.uses)}, ledger)
        # What a card says of a model's probabilities has no bearing on its code, and neither has
        # the cost of many decisions. The notes on its price and on the cache do.
        notes = [note for f in spending if f.id == "cost" for note in f.details["notes"]]
        text = f"The rewrites come from {about.details['title']}."
        about = about.model_copy(update={"text": text, "details": about.details | {"notes": notes}})
        found += [about, answered, *(f for f in spending if f.id != "cost")]
    return found


def sections(findings: Sequence[Finding]) -> Document:
    """Lay the findings out."""
    return document_of(findings)


def attachments(plan: Plan, ledger: Ledger, findings: Sequence[Finding]) -> dict[str, bytes]:
    """Return the dossier."""
    # It brings in matplotlib, which a call from Python does not need.
    from trueplumb.refactor.dossier import dossier_of

    return dossier_of(plan, Records(ledger), findings)
