from dataclasses import asdict

from tests.tiny import sections
from tests.tiny.findings import RudeDetails
from tests.tiny.options import TinyOptions
from trueplumb.engine.results import Results
from trueplumb.evidence.findings import Finding
from trueplumb.evidence.verdicts import verdict_within
from trueplumb.files.file import read_file
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.models.lineup import Lineup
from trueplumb.models.specs import read_lineup
from trueplumb.questions import Question, Request
from trueplumb.runs.instrument import Instrument
from trueplumb.stats.tails import rate_bounds

RUDE = Question(
    type="noul", instructions="Is it rude?", options=("no", "yes"), descriptions=(None, None)
)


class Tiny(Instrument):
    name, method, options = "tiny", 1, TinyOptions

    def plan(self, options):
        file = read_file(options.file)
        inputs = {"lines.txt": file.text.encode(), **read_lineup([options.model]).to_files()}
        measure = asdict(MeasureSettings.from_options(options))
        return self.frozen(file.name, inputs, {"measure": measure, "most_rude": options.most_rude})

    def next_requests(self, plan, _):
        (model,) = Lineup.of(plan).routes
        lines = enumerate(plan.inputs["lines.txt"].decode().splitlines())
        return [Request(id=str(at), model=model, state=s, questions={"q": RUDE}) for at, s in lines]

    def derive(self, plan, ledger):
        (route,), requests = Lineup.of(plan).routes.values(), self.next_requests(plan, ledger)
        said = [answer.chosen for _, answer, *_ in Results(ledger, route, requests)]
        n, rude, settings = len(requests), said.count("yes"), plan.record.settings
        alpha, unknown = settings["measure"]["alpha"], n - rude - said.count("no")
        bounds = rate_bounds(rude, n, alpha=alpha, unknown=unknown)
        verdict = verdict_within(bounds, settings["most_rude"])
        details = RudeDetails(rude=rude, limit=settings["most_rude"]).dump()
        return [
            Finding(id="rude", n=n, interval=bounds, verdict=verdict, gates=True, details=details)
        ]

    def worded(self, findings):
        return [sections.worded(*findings)]

    def sections(self, findings):
        return sections.sections(*findings)


INSTRUMENT = Tiny()
