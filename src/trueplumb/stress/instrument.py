"""The stress instrument: what to ask, and what the answers show."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from trueplumb.engine.watcher import Watcher
from trueplumb.evidence.bundle import Bundle
from trueplumb.evidence.findings import Finding
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import Plan
from trueplumb.metrics.rows import rows_read
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.metrics.usage import Tally, usage_findings
from trueplumb.models.protocol import Material
from trueplumb.questions import Request
from trueplumb.runs.instrument import Instrument
from trueplumb.runs.options import Demo
from trueplumb.runs.outcome import Outcome, derived_as_run
from trueplumb.runs.runner import start
from trueplumb.stress.analysis.answers import Row
from trueplumb.stress.analysis.export import records
from trueplumb.stress.analysis.study import PAIRS_REPORTED, Study
from trueplumb.stress.analysis.verdicts import claims_of, judged
from trueplumb.stress.options import StressOptions
from trueplumb.stress.plan import Inputs, planned
from trueplumb.stress.probes import MAIN
from trueplumb.stress.rounds.route import ROUND, Route
from trueplumb.stress.rounds.schedule import next_round
from trueplumb.stress.sections import document, verdicts
from trueplumb.stress.suites.audits import NO_QUESTION
from trueplumb.stress.suites.calibration import NO_TEXT, UNKNOWABLE

# With fewer, not even a check that moves no answer can hold.
_DEMO_ITEMS = 100
# The others ask long texts, or every text many times over, which takes minutes.
_DEMO_SUITES = ("calibration", "framing", "robustness", "consistency", "decision")
_Reader = Callable[[Route], tuple[list[Row], Tally]]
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

    def compare(
        self, sides: Sequence[Bundle | str], settings: MeasureSettings, results: Path | None
    ) -> Outcome:
        """Say what broke since the first run."""
        from trueplumb.stress.regression.instrument import INSTRUMENT, Run

        plan = INSTRUMENT.of_runs(list(map(Run.of, sides)), settings)
        return derived_as_run(INSTRUMENT, plan, Ledger(), results)

    def predictions(self, plan: Plan, ledger: Ledger) -> list[dict[str, Any]]:
        """Return the answers to the unchanged items."""
        return records(studied(plan, ledger)[0])

    def demo(self, options: Demo, watcher: Watcher) -> Outcome:
        """Put generated support tickets to the embedded model."""
        terms = options.model_dump(include=Demo.model_fields.keys() - {"limit"})
        limit = options.limit or _DEMO_ITEMS
        own = StressOptions(_DEMO_SUITES, task="support_tickets", limit=limit, **terms)
        return self.run(own, watcher)

    def plan(
        self, options: StressOptions, watcher: Watcher | None = None, spent: Ledger | None = None
    ) -> Plan:
        """Freeze every request. What it costs to have wordings written is kept in `spent`."""
        return self.frozen(*planned(options, watcher or Watcher(), spent or Ledger()))

    def material(self, plan: Plan) -> Material:
        """Return what the plan's models may know before they are asked."""
        inputs = Inputs.of(plan)
        unchanged = (q for p in inputs.probes if p.arm == MAIN for q, _ in p.asked.values())
        truth = {
            (id_, name): gold
            for id_, probe in zip(inputs.ids, inputs.probes, strict=True)
            for name, (_, gold) in probe.asked.items()
            if gold is not None and probe.arm not in _BLINDED
        }
        return Material([*dict.fromkeys(unchanged)], inputs.examples, truth, inputs.settings.seed)

    def next_requests(self, plan: Plan, ledger: Ledger) -> list[Request]:
        """Return the requests of every round. Once all are answered, write the next one down."""
        asking = _Asking(plan, ledger, Route.so_far)
        if asking.inputs.in_rounds and not any(tally.missing for tally in asking.tallies):
            asking.study.figures, suites = False, plan.record.settings["suites"]
            study = asking.study
            more = next_round(study.courses, lambda: claims_of(study, suites), study.settings)
            if more or not asking.is_over:
                ledger.append(ROUND, [{"probes": more}])
            for route in asking.routes:
                route.sent += more.get(route.model, ())
        return [request for route in asking.routes for request in route.requests(route.sent)]

    def foreseen(self, plan: Plan, ledger: Ledger) -> list[Request]:
        """Return what a full run would ask, which the rounds never go beyond."""
        asking, requests = _Asking(plan, ledger), []
        for route in asking.routes:
            course = asking.study.courses[route.model]
            left = np.flatnonzero(course.usual & ~course.sent).tolist()
            room = 0 if asking.is_over else max(int(course.usual.sum()) - len(route.sent), 0)
            requests += route.requests([*route.sent, *left[:room]])
        return requests

    def may_stop(self, plan: Plan) -> bool:
        """A full run has one look."""
        return Inputs.of(plan).layout.stages > 1

    def derive(self, plan: Plan, ledger: Ledger, pairs: int = PAIRS_REPORTED) -> list[Finding]:
        """Return the findings, with up to so many `pairs` of answers for each check that broke."""
        (study, tallies), inputs = studied(plan, ledger), Inputs.of(plan)
        study.pairs = pairs
        return [
            *judged(study, plan.record.settings["suites"]),
            rows_read(inputs.reading, study.lines or study.usual(np.ones_like(study.asked))),
            *usage_findings(tallies, ledger, inputs.settings.alpha),
        ]


INSTRUMENT = Stress()


def studied(plan: Plan, ledger: Ledger) -> tuple[Study, list[Tally]]:
    """Return a run's answers as the suites read them, and each model's tally of them."""
    asking = _Asking(plan, ledger)
    study, is_over = asking.study, asking.is_over
    study.stopped = [tally.model for tally in asking.tallies if tally.missing or not is_over]
    return study, [tally for tally in asking.tallies if tally.n]


class _Asking:
    """A run as its ledger has it. It `is_over` once a round asks nothing, or nothing is left."""

    def __init__(self, plan: Plan, ledger: Ledger, read: _Reader = Route.recorded) -> None:
        self.inputs = inputs = Inputs.of(plan)
        rounds, facts = [entry["probes"] for entry in ledger.entries(ROUND)], inputs.facts
        unread = len(inputs.reading.set_aside) if facts.unread is None else facts.unread
        self.study = study = Study(facts, inputs.probes, inputs.settings, unread)
        study.learned = inputs.learned
        self.routes = [Route(inputs, ledger, own, rounds) for own in plan.record.settings["models"]]
        self.tallies: list[Tally] = []
        for model, rows in inputs.answers():
            study.add(model, rows)
            study.lines += len(rows)
        for route in self.routes:
            rows, tally = read(route)
            study.add(route.model, rows, route.course(rows))
            study.text_only += [route.model] if route.text_only else []
            self.tallies.append(tally)
        spent = all(own.sent.sum() >= own.usual.sum() for own in study.courses.values())
        self.is_over = spent or rounds[-1:] == [{}]
