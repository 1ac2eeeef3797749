"""The stress instrument: what to ask, and what the answers show."""

import math
import zlib
from collections.abc import Iterator, Sequence
from typing import Any

from trueplumb.engine.results import Results, Use, recorded_card
from trueplumb.engine.watcher import Watcher
from trueplumb.evidence.findings import Finding
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import Plan
from trueplumb.metrics.answers import Tally, model_finding
from trueplumb.metrics.expenses import money_and_time
from trueplumb.metrics.row_facts import rows_read
from trueplumb.metrics.sections import worded
from trueplumb.models.lineup import Lineup
from trueplumb.models.protocol import Material
from trueplumb.questions import PROBABILITY_KINDS, Answer, Request
from trueplumb.report.sections import Document
from trueplumb.runs.instrument import Instrument
from trueplumb.runs.options import Demo
from trueplumb.runs.outcome import Outcome
from trueplumb.runs.runner import start
from trueplumb.stress import stored
from trueplumb.stress.controls import chosen_by_abstaining
from trueplumb.stress.document import sections
from trueplumb.stress.given import given_rows
from trueplumb.stress.judging import judged
from trueplumb.stress.options import StressOptions
from trueplumb.stress.planning import planned
from trueplumb.stress.probes import AGAIN, MAIN
from trueplumb.stress.sheets import NONE, Row, sheets_of
from trueplumb.stress.stored import METHOD
from trueplumb.stress.study import PAIRS_REPORTED, Study
from trueplumb.stress.suites.audits import NO_QUESTION
from trueplumb.stress.suites.calibration import NO_TEXT, UNKNOWABLE

# With fewer, not even a check that moves no answer can hold.
_DEMO_ITEMS = 200
# Not even the mock is told the truth where the item does not hold it.
_BLINDED = (NO_TEXT, NO_QUESTION, UNKNOWABLE)


class Stress(Instrument[StressOptions]):
    """Where do a model's answers break?"""

    name, method, options = "stress", METHOD, StressOptions

    def run(self, options: StressOptions, watcher: Watcher) -> Outcome:
        """What it costs to have wordings written counts against the run's ceiling."""
        spent = Ledger()
        return start(self, planned(options, watcher, spent), options, watcher, spent=spent)

    def demo(self, options: Demo, watcher: Watcher) -> Outcome:
        """Put generated support tickets to the embedded model."""
        own = {"task": "support_tickets", "limit": options.limit or _DEMO_ITEMS}
        return self.run(StressOptions(**dict(options) | own), watcher)

    def plan(self, options: StressOptions) -> Plan:
        """Read the items, and vary them."""
        return planned(options, Watcher(), Ledger())

    def material(self, plan: Plan) -> Material:
        """Return what the plan's models may know before they are asked."""
        found, ids = stored.probes_of(plan), _request_ids(plan)
        unchanged = (
            put for probe in found.probes if probe.arm == MAIN for put in probe.asked.values()
        )
        return Material(
            questions=list(dict.fromkeys(put.question for put in unchanged)),
            examples=found.examples,
            truth={
                (id_, name): gold
                for id_, probe in zip(ids, found.probes, strict=True)
                for name, (_, gold) in probe.asked.items()
                if gold is not None and probe.arm not in _BLINDED
            },
            seed=stored.settings_of(plan).seed,
        )

    def next_requests(self, plan: Plan, ledger: Ledger) -> list[Request]:
        """Return every request, item by item, so that a run which stops has a random sample."""
        models = plan.record.settings["models"]
        return [request for model in models for _, request in _requests(plan, ledger, model)]

    def derive(self, plan: Plan, ledger: Ledger, pairs: int = PAIRS_REPORTED) -> list[Finding]:
        """Return the findings, which depend on nothing but the plan and the ledger."""
        facts, found, settings = (
            stored.facts_of(plan),
            stored.probes_of(plan),
            stored.settings_of(plan),
        )
        n, sheets, about, routes = len(facts.ids), [], [], {}
        given, lines = plan.inputs.get(stored.GIVEN_FILE), 0
        for model, rows in given_rows(given) if given else ():
            sheets += sheets_of(model, rows, found.questions, n)
            lines += len(rows)
        extra = {at for at, probe in enumerate(found.probes) if probe.extra}
        for model in plan.record.settings["models"]:
            rows, answered, uses = _recorded(plan, ledger, model)
            sheets += sheets_of(model, rows, found.questions, n, extra)
            about += [model_finding(model, uses, answered.n), answered]
            routes[model] = answered, uses
        text_only = [model for model in routes if _sees_only_text(plan, ledger, model)]
        unasked = {model: own.details["counts"]["missing"] for model, (own, _) in routes.items()}
        reading = stored.reading_of(plan)
        unread = len(reading.set_aside) if facts.unread is None else facts.unread
        study = Study(facts, found.probes, sheets, settings, text_only, pairs, unread, unasked)
        return [
            *judged(study, plan.record.settings["suites"]),
            rows_read(reading, lines or n),
            *about,
            *money_and_time(routes, ledger),
        ]

    def worded(self, findings: Sequence[Finding]) -> list[Finding]:
        """Give the findings their sentences."""
        return worded(findings)

    def sections(self, findings: Sequence[Finding]) -> Document:
        """Lay them out."""
        return sections(findings)


INSTRUMENT = Stress()


def _request_ids(plan: Plan) -> list[str]:
    found, ids = stored.probes_of(plan), stored.facts_of(plan).ids
    return [
        f"{ids[item]}: {next(iter(probe.asked))}, {probe.arm}"
        for item, probe in zip(found.items, found.probes, strict=True)
    ]


def _sees_only_text(plan: Plan, ledger: Ledger, model: str) -> bool:
    cards = (recorded_card(ledger, step.model) for step in Lineup.of(plan).routes[model])
    return all(card is not None and card.text_only for card in cards)


def _keeping_the_question(plan: Plan) -> set[int]:
    """Return the places of the probes that put an item's own question, as it is and alone."""
    found, made = stored.probes_of(plan), stored.facts_of(plan).made
    pairs = list(enumerate(zip(found.items, found.probes, strict=True)))
    usual = {item: probe.state for _, (item, probe) in pairs if probe.arm == MAIN}
    return {
        at
        for at, (item, probe) in pairs
        if (probe.arm in (MAIN, AGAIN) or probe.state != usual.get(item))
        and not made.keys() & probe.asked
    }


def _requests(plan: Plan, ledger: Ledger, model: str) -> Iterator[tuple[int, Request]]:
    settings, probes = plan.record.settings, stored.probes_of(plan).probes
    alone = model in settings["alone"]
    seen = _keeping_the_question(plan) if _sees_only_text(plan, ledger, model) else None
    for at, (id_, probe) in enumerate(zip(_request_ids(plan), probes, strict=True)):
        if seen is not None and at not in seen:
            continue
        questions = {name: put.question for name, put in probe.asked.items()} | dict(probe.beside)
        if len(questions) > 1:
            if alone:
                continue
            mixed = sorted((zlib.crc32(f"{name}{id_}".encode()), name) for name in questions)
            questions = {name: questions[name] for _, name in mixed}
        # The plan's content was checked as it was read, and a long state is slow to check again.
        fields: dict[str, Any] = {
            "state": probe.state,
            "questions": questions,
            "repeat": settings["series"] + probe.repeat,
        }
        yield at, Request.model_construct(id=id_, model=model, **fields)


def _recorded(plan: Plan, ledger: Ledger, model: str) -> tuple[list[Row], Finding, list[Use]]:
    found, asked = stored.probes_of(plan), list(_requests(plan, ledger, model))
    places = [(at, name) for at, request in asked for name in request.questions]
    results = Results(ledger, Lineup.of(plan).routes[model], [request for _, request in asked])
    tally, rows = Tally(len(places)), []
    for place, given, use, entry in results:
        at, name = places[place]
        put = found.probes[at].asked.get(name) if given.failure == "abstained" else None
        way_out = chosen_by_abstaining(put.question.options) if put else None
        answer = Answer(chosen=way_out) if way_out else given
        kind = use.card.probability_kind if use.card else None
        tally.add(at, answer, measurable=kind != "none" and answer.probabilities is not None)
        if name in found.places[at]:
            code = PROBABILITY_KINDS.index(kind) if kind else NONE
            rows.append(row_of(found, at, name, answer, code, entry))
    rows.sort(key=lambda row: row.probe)
    alpha, ids = stored.settings_of(plan).alpha, _request_ids(plan)
    return rows, tally.of_questions(model, ids.__getitem__, alpha), results.uses


def row_of(
    found: stored.Probes, at: int, name: str, answer: Answer, kind: int, entry: dict[str, Any]
) -> Row:
    """Return the answer to one question of the probe at a place, given its ledger entry."""
    probe = found.probes[at]
    question, gold = probe.asked[name]
    chosen = NONE if answer.chosen is None else question.options.index(answer.chosen)
    sure, whole = math.nan, None
    if answer.probabilities is not None and kind != PROBABILITY_KINDS.index("none"):
        stated = [p or 0.0 for p in answer.probabilities]
        sure = stated[chosen] if answer.partial else stated[chosen] / sum(stated)
        whole = None if answer.partial else stated
    return Row(
        found.items[at],
        name,
        probe.arm,
        found.places[at][name],
        NONE if gold is None else question.options.index(gold),
        chosen,
        sure,
        whole,
        answer.failure,
        answer.truncated,
        kind,
        entry.get("seconds", math.nan),
        entry.get("usd", math.nan),
        at,
    )
