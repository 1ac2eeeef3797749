"""The judge as an instrument: its runs, its requests, its findings and its files."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from types import MappingProxyType
from weakref import WeakKeyDictionary

from trueplumb.engine.results import days_asked
from trueplumb.engine.watcher import Watcher
from trueplumb.evidence.bundle import SHEET_FILE, Bundle
from trueplumb.evidence.findings import Finding
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import Plan
from trueplumb.judge.analysis import advice
from trueplumb.judge.analysis.rates import items_of, rate_findings
from trueplumb.judge.analysis.validation import beside, validated_in, validation_findings
from trueplumb.judge.checks.judgments import JUDGMENTS_FILE
from trueplumb.judge.checks.thresholds import THRESHOLDS_FILE
from trueplumb.judge.commands import ValidateOptions
from trueplumb.judge.files import packs
from trueplumb.judge.judges.instrument import INSTRUMENT as JUDGES
from trueplumb.judge.options import JudgeOptions
from trueplumb.judge.plan import changed, labelled_plan, make_plan
from trueplumb.judge.sections.card import jury_card
from trueplumb.judge.sections.cautions import cautions
from trueplumb.judge.sections.phrases import period
from trueplumb.judge.sources import sole_run
from trueplumb.judge.study import CHECKS_FILE, CONVERSATIONS_FILE, Hearing, Study
from trueplumb.metrics.findings import EstimateDetails
from trueplumb.metrics.sections import worded
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.metrics.usage import usage_findings
from trueplumb.models.protocol import Material
from trueplumb.phrases import counted, listed
from trueplumb.questions import Request
from trueplumb.report.sections import Document, Notes, Paragraph, ScreenSection
from trueplumb.runs import runner
from trueplumb.runs.instrument import Instrument
from trueplumb.runs.options import Demo
from trueplumb.runs.outcome import Outcome, derived_as_run, new_bundle

# What `derive` last made of a ledger, for `attachments`, which would otherwise judge it all again.
_JUDGMENTS: WeakKeyDictionary[Ledger, bytes] = WeakKeyDictionary()
# With one of these, a saved run is no longer the one to go on with.
_REVISIONS = {"tolerance", "alpha", "seed", "thresholds", "group", "no_group"}


class Judge(Instrument[JudgeOptions]):
    """Put each check's questions to a judge, and read its answers by the check's rule."""

    name, method, options = "judge", 2, JudgeOptions
    announced = MappingProxyType(
        {SHEET_FILE: "Rows to label", THRESHOLDS_FILE: "Fitted thresholds"}
    )

    def run(self, options: JudgeOptions, watcher: Watcher) -> Outcome:
        """Make a run. A saved one goes on, or lends its answers to labels, if they will do."""
        saved = None if options.asks_anew else sole_run(options)
        if saved and options.validates:
            results = None if options.dry_run else options.folder
            return derived_as_run(
                self, labelled_plan(self, saved, options), saved.ledger(), results
            )
        if saved and options.model_fields_set.isdisjoint(_REVISIONS):
            return runner.resume(self, saved, options, watcher, save=not options.no_save)
        plan = self.plan(options)
        if options.dry_run:
            return self.freeze(plan, options, watcher)
        return runner.start(self, self._priced(plan, options, watcher)[0], options, watcher)

    def plan(self, options: JudgeOptions) -> Plan:
        """Read the conversations, the checks and any labels."""
        return make_plan(self, options)

    def freeze(self, plan: Plan, options: JudgeOptions, watcher: Watcher) -> Outcome:
        """Price a plan, and keep it with its terms as a run that has asked nothing yet."""
        plan, dry = self._priced(plan, options, watcher)
        study, terms = Study(plan), runner.terms_of(options)
        terms.record(ledger := Ledger())
        with new_bundle(plan, None if options.dry_run else options.folder, ledger) as bundle:
            runner.keep_consent(self, bundle, plan, terms, watcher)
            dry.findings.run = bundle.name if bundle else None
        screen: list[ScreenSection] = [
            Paragraph(
                f"{counted(len(study.conversations), 'conversation')} and "
                f"{counted(len(study.checks), 'check')} make "
                f"{counted(study.settings.requests, 'text')} to ask about."
            ),
            *dry.document.screen[:-1],
            Notes(study.notes(most_left_out=5)),
            Paragraph(f"Nothing was sent{'' if bundle else ' or written'}."),
        ]
        return Outcome(self, dry.findings, bundle, dry=replace(dry.document, screen=screen))

    def _priced(self, plan: Plan, options: JudgeOptions, watcher: Watcher) -> tuple[Plan, Outcome]:
        """Return the plan with its estimated cost, and its dry run."""
        dry = runner.start(self, plan, options.model_copy(update={"dry_run": True}), watcher)
        costs = [f.value for f in dry.findings.findings if not EstimateDetails.of(f).conditional]
        return changed(plan, estimated_usd=None if None in costs else sum(filter(None, costs))), dry

    def material(self, plan: Plan) -> Material:
        """Return what the judge may know before it is asked. That is never a label."""
        study = Study(plan)
        return Material(list(study.questioner.questions.values()), seed=study.settings.measure.seed)

    def next_requests(self, plan: Plan, _: Ledger) -> list[Request]:
        """Return every request. None waits on an answer, so any thresholds can be replayed."""
        return list(Study(plan).requests())

    def derive(self, plan: Plan, ledger: Ledger) -> list[Finding]:
        """Return the verdicts on the checks and on the judge, then the advice and the record."""
        study = Study(plan)
        cases, tally, bare = hearing = study.hear(ledger)
        judgments = _JUDGMENTS[ledger] = hearing.judgments()
        items = items_of(study, cases)
        trust, *figures = validation_findings(study, cases, items, bool(bare))
        found = rate_findings(study, cases, items, validated_in(figures))
        found += [beside(trust, found[0]), *figures]
        found += [] if bare else advice.threshold_findings(study, cases, items)
        found += [advice.to_label(study, items, found), *advice.question_findings(study, cases)]
        found.append(_record(study, hearing, ledger, judgments))
        return found + usage_findings([tally], ledger, study.settings.measure.alpha)

    def worded(self, findings: Sequence[Finding]) -> list[Finding]:
        """Give each finding its sentences."""
        return worded(findings)

    def sections(self, findings: Sequence[Finding]) -> Document:
        """Lay out the Jury Card."""
        return jury_card(findings)

    def attachments(
        self, plan: Plan, ledger: Ledger, findings: Sequence[Finding]
    ) -> dict[str, bytes]:
        """Return the judgments, the conversations to label, and any fitted thresholds."""
        study, details = Study(plan), {finding.id: finding.details for finding in findings}
        judgments, places = _JUDGMENTS.pop(ledger, b""), details["to_label"]["places"]
        if hashlib.sha256(judgments).hexdigest() != details["record"]["sha256"]["judgments"]:
            judgments = study.hear(ledger).judgments()
        files = {
            JUDGMENTS_FILE: judgments,
            SHEET_FILE: advice.sheet(study, places) if places else None,
            THRESHOLDS_FILE: advice.fitted_file(study, findings),
        }
        return {name: content for name, content in files.items() if content is not None}

    def compare(
        self, sides: Sequence[Bundle | str], settings: MeasureSettings, results: Path | None
    ) -> Outcome:
        """Set two judges side by side."""
        return derived_as_run(JUDGES, JUDGES.plan_of(sides, settings), Ledger(), results)

    def demo(self, options: Demo, watcher: Watcher) -> Outcome:
        """Validate the default judge on a pack's examples."""
        watcher.say(
            "These conversations were written with the pack's checks, and their failures are "
            "planted, so the judge does better here than it will on yours. This takes a few "
            "minutes. For your own: trueplumb judge run FILE --checks customer-support"
        )
        terms = options.model_dump(include=set(Demo.model_fields))
        return self.run(ValidateOptions(sources=packs()["customer-support"], **terms), watcher)


INSTRUMENT = Judge()


def _record(study: Study, hearing: Hearing, ledger: Ledger, judgments: bytes) -> Finding:
    settings, record, answers = study.settings, study.plan.record, hashlib.sha256()
    for line in ledger.lines():
        answers.update(line)
    models = list(dict.fromkeys(conversation.model for conversation in study.conversations))
    when = period(days_asked(ledger)) or settings.day
    n = len(study.conversations)
    return Finding(
        id="record",
        n=n,
        text=f"{counted(n, 'conversation')} of {listed(models)}, judged on {when}.",
        details={
            "models": models,
            "played": settings.played,
            "source": record.subject,
            "judged": when,
            "trueplumb": record.trueplumb,
            "context": settings.context,
            "sha256": {
                "plan": study.sha256,
                "answers": answers.hexdigest(),
                "judgments": hashlib.sha256(judgments).hexdigest(),
                "checks": record.sha256[CHECKS_FILE],
                "conversations": record.sha256[CONVERSATIONS_FILE],
            },
            "checks": [
                check.model_dump(include={"id", "name", "dimension", "severity", "summary"})
                | {
                    "sha256": check.sha256,
                    "rule": list(check.rule()),
                    "thresholds": {
                        name: list(own) for name, own in study.thresholds(check).items()
                    },
                    "fitted": check.id in study.fits,
                }
                for check in study.checks
            ],
            "groups": study.groups.n if study.groups else None,
            "left_out": [out.why for out in settings.left_out],
            "notes": [*settings.notes, *study.labels.notes, *cautions(study, hearing)],
        },
    )
