"""The stress instrument: what to ask, and what the answers show."""

import math
import zlib
from typing import Any

from trueplumb.engine.results import Results, recorded_card
from trueplumb.engine.watcher import Watcher
from trueplumb.evidence.findings import Finding
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import Plan
from trueplumb.metrics.rows import rows_read
from trueplumb.metrics.usage import Tally, usage_findings
from trueplumb.models.lineup import Lineup
from trueplumb.models.protocol import Material
from trueplumb.questions import PROBABILITY_KINDS, Answer, Request
from trueplumb.runs.instrument import Instrument
from trueplumb.runs.options import Demo
from trueplumb.runs.outcome import Outcome
from trueplumb.runs.runner import start
from trueplumb.stress.analysis.answers import NONE, Row
from trueplumb.stress.analysis.study import PAIRS_REPORTED, Study
from trueplumb.stress.analysis.verdicts import judged
from trueplumb.stress.items import NONE_OF_THE_ABOVE
from trueplumb.stress.options import StressOptions
from trueplumb.stress.plan import Inputs, planned
from trueplumb.stress.probes import AGAIN, MAIN, Probe
from trueplumb.stress.sections import document, verdicts
from trueplumb.stress.suites.audits import NO_QUESTION
from trueplumb.stress.suites.calibration import NO_TEXT, UNKNOWABLE

# With fewer, not even a check that moves no answer can hold.
_DEMO_ITEMS = 200
# Not even the mock is told the truth where the item does not hold it.
_BLINDED = (NO_TEXT, NO_QUESTION, UNKNOWABLE)


class Stress(Instrument[StressOptions]):
    """Where do a model's answers break?"""

    name, method, options = "stress", 2, StressOptions
    worded, sections = staticmethod(verdicts.worded), staticmethod(document.sections)

    def run(self, options: StressOptions, watcher: Watcher) -> Outcome:
        """What it costs to have wordings written counts against the run's ceiling."""
        spent = Ledger()
        return start(self, self.plan(options, watcher, spent), options, watcher, spent=spent)

    def demo(self, options: Demo, watcher: Watcher) -> Outcome:
        """Put generated support tickets to the embedded model."""
        terms = options.model_dump(include=Demo.model_fields.keys() - {"limit"})
        limit = options.limit or _DEMO_ITEMS
        return self.run(StressOptions(task="support_tickets", limit=limit, **terms), watcher)

    def plan(
        self, options: StressOptions, watcher: Watcher | None = None, spent: Ledger | None = None
    ) -> Plan:
        """Freeze every request. What it costs to have wordings written is kept in `spent`."""
        return self.frozen(*planned(options, watcher or Watcher(), spent or Ledger()))

    def material(self, plan: Plan) -> Material:
        """Return what the plan's models may know before they are asked."""
        inputs = Inputs(plan)
        unchanged = (q for p in inputs.probes if p.arm == MAIN for q, _ in p.asked.values())
        truth = {
            (id_, name): gold
            for id_, probe in zip(inputs.ids, inputs.probes, strict=True)
            for name, (_, gold) in probe.asked.items()
            if gold is not None and probe.arm not in _BLINDED
        }
        return Material([*dict.fromkeys(unchanged)], inputs.examples, truth, inputs.settings.seed)

    def next_requests(self, plan: Plan, ledger: Ledger) -> list[Request]:
        """Return every request, item by item, so that a run which stops has a random sample."""
        routes = (_Route(plan, ledger, model) for model in plan.record.settings["models"])
        return [request for route in routes for request in route.requests.values()]

    def derive(self, plan: Plan, ledger: Ledger, pairs: int = PAIRS_REPORTED) -> list[Finding]:
        """Return the findings, with up to so many `pairs` of answers for each check that broke."""
        inputs = Inputs(plan)
        facts, reading, lines, tallies = inputs.facts, inputs.reading, 0, []
        unread = len(reading.set_aside) if facts.unread is None else facts.unread
        study = Study(facts, inputs.probes, inputs.settings, unread)
        study.pairs = pairs
        for model, rows in inputs.answers():
            study.add(model, rows)
            lines += len(rows)
        for model in plan.record.settings["models"]:
            rows, tally = (route := _Route(plan, ledger, model)).recorded(ledger)
            study.add(model, rows)
            study.text_only += [model] if route.text_only else []
            study.stopped += [model] if tally.missing else []
            tallies.append(tally)
        return [
            *judged(study, plan.record.settings["suites"]),
            rows_read(reading, lines or len(facts.ids)),
            *usage_findings(tallies, ledger, inputs.settings.alpha),
        ]


INSTRUMENT = Stress()


class _Route:
    """One model's `requests`, by the places of their probes."""

    def __init__(self, plan: Plan, ledger: Ledger, model: str) -> None:
        self.model, self.steps = model, Lineup.of(plan).routes[model]
        cards = (recorded_card(ledger, step.model) for step in self.steps)
        self.text_only = all(card is not None and card.text_only for card in cards)
        self.inputs = inputs = Inputs(plan)
        self.requests: dict[int, Request] = {}
        usual = {probe.item: probe.state for probe in inputs.probes if probe.arm == MAIN}
        for at, (id_, probe) in enumerate(zip(inputs.ids, inputs.probes, strict=True)):
            # A model of the text alone is put only an item's own question, as it is and alone.
            of_question = probe.arm not in (MAIN, AGAIN) and probe.state == usual.get(probe.item)
            if self.text_only and (of_question or inputs.facts.made.keys() & probe.asked):
                continue
            asked = {name: put.question for name, put in probe.asked.items()} | dict(probe.beside)
            if len(asked) > 1:
                if model in plan.record.settings["alone"]:
                    continue
                mixed = sorted((zlib.crc32(f"{name}{id_}".encode()), name) for name in asked)
                asked = {name: asked[name] for _, name in mixed}
            repeat = plan.record.settings["series"] + probe.repeat
            # The plan was checked as it was read, and a long state is slow to check again.
            self.requests[at] = Request.model_construct(
                id=id_, model=model, state=probe.state, questions=asked, repeat=repeat
            )

    def recorded(self, ledger: Ledger) -> tuple[list[Row], Tally]:
        """Return the answers that the suites read, and the tally of them all."""
        places = [(at, name) for at, request in self.requests.items() for name in request.questions]
        results, rows = Results(ledger, self.steps, list(self.requests.values())), []
        tally = Tally(self.model, len(places), results.uses, self.inputs.ids.__getitem__)
        for place, reply, use, entry in results:
            at, name = places[place]
            probe, kind = self.inputs.probes[at], use.card.probability_kind if use.card else None
            answer, put = reply, probe.asked.get(name)
            # Where "none of the above" is offered, to abstain is to choose it.
            if reply.failure == "abstained" and put and NONE_OF_THE_ABOVE in put.question.options:
                answer = Answer(chosen=NONE_OF_THE_ABOVE)
            tally.add(at, answer, kind)
            rows += [row_of(probe, at, name, answer, kind, entry)] if put else []
        return sorted(rows, key=lambda row: row.probe), tally


def row_of(
    probe: Probe, at: int, name: str, answer: Answer, kind: str | None, entry: dict[str, Any]
) -> Row:
    """Return the answer to one question of the probe at a place, given its ledger entry."""
    (question, truth), sure, whole = probe.asked[name], math.nan, None
    gold = NONE if truth is None else question.options.index(truth)
    chosen = NONE if answer.chosen is None else question.options.index(answer.chosen)
    if answer.probabilities is not None and kind != "none":
        stated = [p or 0.0 for p in answer.probabilities]
        sure = stated[chosen] if answer.partial else stated[chosen] / sum(stated)
        whole = None if answer.partial else stated
    said = gold, chosen, sure, whole, answer.failure, answer.truncated
    spent = entry.get("seconds", math.nan), entry.get("usd", math.nan)
    code = PROBABILITY_KINDS.index(kind) if kind else NONE
    return Row(probe.item, name, probe.arm, question, *said, code, *spent, at)
