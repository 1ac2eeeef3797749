"""The monitor as an instrument. A run is one look, and its plan is the watch as it then stood."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import asdict
from typing import Annotated

from pydantic import BaseModel, Field

from trueplumb.engine.watcher import Watcher
from trueplumb.errors import UsageError
from trueplumb.evidence.bundle import SHEET_FILE, make_results
from trueplumb.evidence.findings import Finding, Findings
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import Plan
from trueplumb.evidence.writer import is_replaced, write_own
from trueplumb.metrics.settings import MeasureSettings, checked
from trueplumb.monitor.analysis import findings_of
from trueplumb.monitor.demo import demo_snapshot
from trueplumb.monitor.options import MonitorOptions
from trueplumb.monitor.sections import document, prometheus, sentences
from trueplumb.monitor.watch.folder import Watch
from trueplumb.monitor.watch.snapshot import Snapshot
from trueplumb.predictions.sheets import sheet_of
from trueplumb.report.sections import Document, Paragraph
from trueplumb.runs.instrument import Instrument
from trueplumb.runs.options import Demo
from trueplumb.runs.outcome import Outcome, derived_as_run
from trueplumb.spelling import named

_SNAPSHOT_FILE, _WATCHES = "watch.json", "monitor"
_METRICS = "file of metrics", f"# HELP {prometheus.PREFIX}".encode()


class _Settings(BaseModel):
    margin: Annotated[float, Field(ge=0, lt=1)] = 0.0


class MonitorInstrument(Instrument[MonitorOptions]):
    """Planning adds the files to the watch. Doing that again changes nothing."""

    name, method, options = "monitor", 1, MonitorOptions
    announced = {SHEET_FILE: "Audit sheet"}

    def plan(self, options: MonitorOptions) -> Plan:
        """Add the logs and the labels to the watch, and freeze what it then shows."""
        if options.prometheus is not None:
            is_replaced(options.prometheus, *_METRICS)
        keep = options.state is not None or not options.no_save
        if keep and options.state is None:
            make_results(options.results)
        with closing(
            Watch(options, options.state or options.results / _WATCHES, keep=keep)
        ) as watch:
            snapshot = watch.look(options)
        if not (snapshot.rows or options.files or options.labels or options.restart):
            raise UsageError(
                "There is no watch of this policy yet. Give a log of its predictions, and the "
                f"policy with {named('policy')}."
            )
        return self._plan_of(snapshot, options)

    def _plan_of(self, snapshot: Snapshot, options: MonitorOptions) -> Plan:
        measure = asdict(MeasureSettings(alpha=snapshot.alpha, seed=options.seed))
        inputs = {_SNAPSHOT_FILE: snapshot.model_dump_json().encode()}
        subject = snapshot.watch.source or f"watch {snapshot.watch.name}"
        return self.frozen(subject, inputs, {"measure": measure, "margin": options.margin})

    def derive(self, plan: Plan, _: Ledger, /) -> list[Finding]:
        """Return the verdicts."""
        return findings_of(_snapshot(plan), checked(_Settings, plan.record.settings).margin)

    def worded(self, findings: Sequence[Finding], /) -> list[Finding]:
        """Give each finding its sentences."""
        return sentences.worded(findings)

    def sections(self, findings: Sequence[Finding], /) -> Document:
        """Lay out the report."""
        return document.sections(findings)

    def attachments(self, plan: Plan, _: Ledger, __: Sequence[Finding], /) -> dict[str, bytes]:
        """Return the audit sheet, if any row waits for a label."""
        return {SHEET_FILE: sheet_of(rows)} if (rows := _snapshot(plan).sheet) else {}

    def finish(
        self, outcome: Outcome, options: MonitorOptions, say: Callable[[str], None], /
    ) -> None:
        """Write the figures for Prometheus."""
        if options.prometheus is not None:
            text = prometheus.as_prometheus(outcome.findings.findings)
            say(write_own(options.prometheus, text, *_METRICS))

    def demo(self, options: Demo, _: Watcher, /) -> Outcome:
        """Watch a simulated month, in which the model goes wrong in one region."""
        if options.dry_run:
            said = [Paragraph("This demo asks no model, so there is nothing to estimate.")]
            nothing = Findings(run=None, findings=[])
            return Outcome(self, nothing, dry=Document("Dry run", "", said, said))
        if options.limit is not None:
            raise UsageError(f"The monitor takes every row. Leave out {named('limit')}.")
        plan = self._plan_of(demo_snapshot(options.seed), MonitorOptions(seed=options.seed))
        return derived_as_run(self, plan, Ledger(), options.folder)


def _snapshot(plan: Plan) -> Snapshot:
    return Snapshot.parse(plan.inputs[_SNAPSHOT_FILE], _SNAPSHOT_FILE)


INSTRUMENT = MonitorInstrument()
