"""The judge as an instrument: its runs, its requests, its findings and its files."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from weakref import WeakKeyDictionary

from trueplumb.engine.watcher import Watcher
from trueplumb.errors import UsageError
from trueplumb.evidence.bundle import SHEET_FILE, Bundle
from trueplumb.evidence.findings import Finding
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import Plan
from trueplumb.files.streams import uncollected
from trueplumb.judge.analysis import advice
from trueplumb.judge.analysis.agents import with_agents
from trueplumb.judge.analysis.judged import Judged, judged_in
from trueplumb.judge.analysis.rates import rate_findings
from trueplumb.judge.analysis.record import record
from trueplumb.judge.analysis.validation import validated_in, validation_findings
from trueplumb.judge.checks.judgments import JUDGMENTS_FILE
from trueplumb.judge.checks.thresholds import THRESHOLDS_FILE, Fitted
from trueplumb.judge.commands import ValidateOptions
from trueplumb.judge.files import packs
from trueplumb.judge.findings import RecordDetails, ThresholdsDetails, ToLabelDetails, by_scope, the
from trueplumb.judge.judges.instrument import INSTRUMENT as JUDGES
from trueplumb.judge.learned.lessons import learned_in, require_labels
from trueplumb.judge.learned.saved import LEARNED_FILE
from trueplumb.judge.learned.verdicts import lesson_findings
from trueplumb.judge.options import JudgeOptions
from trueplumb.judge.plan import changed, labelled_plan, make_plan, sole_run
from trueplumb.judge.sections.card import jury_card
from trueplumb.judge.sections.sentences import worded
from trueplumb.judge.study import Study
from trueplumb.judge.transcripts.sheet import blank_sheet
from trueplumb.metrics.findings import EstimateDetails
from trueplumb.metrics.usage import usage_findings
from trueplumb.models.protocol import Material
from trueplumb.phrases import counted
from trueplumb.questions import Request
from trueplumb.report.sections import Notes, Paragraph, ScreenSection
from trueplumb.runs import runner
from trueplumb.runs.instrument import Instrument
from trueplumb.runs.options import Demo
from trueplumb.runs.outcome import Outcome, derived_as_run, new_bundle
from trueplumb.spelling import named

# What `derive` last made of a ledger, for `attachments`, which would otherwise judge it all again.
_JUDGMENTS: WeakKeyDictionary[Ledger, bytes] = WeakKeyDictionary()
# With one of these, or any of the stage "derive", a saved run is no longer the one to go on with.
_REVISIONS = {"seed", "thresholds", "group", "no_group"}


class Judge(Instrument[JudgeOptions]):
    """Put each check's questions to a judge or to code, and read the answers by its rule."""

    name, method, options = "judge", 2, JudgeOptions
    announced = {
        SHEET_FILE: "Rows to label",
        THRESHOLDS_FILE: "Fitted thresholds",
        LEARNED_FILE: "The learned judge",
    }
    worded, sections = staticmethod(worded), staticmethod(jury_card)
    compare = staticmethod(JUDGES.compare)

    def run(self, options: JudgeOptions, watcher: Watcher) -> Outcome:
        """Make a run. A saved one goes on, or lends its answers to labels, if they will do."""
        saved = None if options.asks_anew else sole_run(options)
        if options.learn:
            return self._learn(saved, options, watcher)
        if options.hold_out is not None:
            raise UsageError(f"{named('hold_out')} is for teaching a judge. Leave it out.")
        if saved and options.validates:
            plan, ledger = labelled_plan(self, saved, options), saved.ledger()
            return derived_as_run(self, plan, ledger, None if options.dry_run else options.folder)
        if saved and not (options.given("derive") or options.model_fields_set & _REVISIONS):
            return runner.resume(self, saved, options, watcher, save=not options.no_save)
        plan = self.plan(options)
        if options.dry_run:
            return self.freeze(plan, options, watcher)
        return runner.start(self, self._priced(plan, options, watcher)[0], options, watcher)

    def _learn(self, saved: Bundle | None, options: JudgeOptions, watcher: Watcher) -> Outcome:
        """Teach a judge, as a new run. A model's answers are first kept as a run of their own."""
        plan = labelled_plan(self, saved, options) if saved else self.plan(options)
        plan, ledger = changed(plan, {LEARNED_FILE: b""}), saved.ledger() if saved else Ledger()
        require_labels(study := Study(plan), options.hold_out)
        if options.dry_run:
            return self.freeze(plan, options, watcher)
        if study.judge and not saved:
            asked = runner.start(self, self._priced(plan, options, watcher)[0], options, watcher)
            if asked.stopped or asked.error or asked.source is None:
                watcher.say("Nothing was learned. Once the run is whole: trueplumb judge learn RUN")
                return asked
            plan, ledger = asked.source
        learned, lacks = learned_in(Study(plan), ledger, options.hold_out)
        for lack in lacks:
            watcher.say(lack)
        plan = changed(plan, {LEARNED_FILE: learned.to_bytes()})
        return derived_as_run(self, plan, ledger, options.folder)

    def plan(self, options: JudgeOptions) -> Plan:
        """Read the conversations, the checks and any labels."""
        with uncollected():
            return make_plan(self, options)

    def freeze(self, plan: Plan, options: JudgeOptions, watcher: Watcher) -> Outcome:
        """Price a plan, and keep it with its terms as a run that has asked nothing yet."""
        plan, dry = self._priced(plan, options, watcher)
        study, terms = Study(plan), runner.terms_of(options)
        terms.record(ledger := Ledger())
        with new_bundle(plan, None if options.dry_run else options.folder, ledger) as bundle:
            runner.keep_consent(self, bundle, plan, terms, watcher)
            dry.findings.run = bundle.name if bundle else None
        texts = counted(study.settings.requests, "text")
        work = f"make {texts} to ask about" if study.judge else "need no judge"
        screen: list[ScreenSection] = [
            Paragraph(
                f"{counted(len(study.conversations), 'conversation')} and "
                f"{counted(len(study.checks), 'check')} {work}."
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
        return Material(list(study.questioner.questions.values()), seed=study.measure.seed)

    def next_requests(self, plan: Plan, _: Ledger) -> list[Request]:
        """Return every request. None waits on an answer, so any thresholds can be replayed."""
        return list(Study(plan).requests())

    def derive(self, plan: Plan, ledger: Ledger) -> list[Finding]:
        """Return the verdicts on the checks and on the judge, then the advice and the record."""
        with uncollected():
            judged = judged_in(Study(plan), ledger)
            findings = with_agents(self._derived(judged, ledger), judged)
            del judged  # or the collector, once it resumes, would search it all
        return findings

    def _derived(self, judged: Judged, ledger: Ledger) -> list[Finding]:
        judgments = _JUDGMENTS[ledger] = judged.to_bytes()
        if not judged.study.judged_checks:
            return [*rate_findings(judged, ()), record(judged, ledger, judgments)]
        trust, *figures = validation_findings(judged)
        jury, *rates = rate_findings(judged, validated_in(figures))
        # The judge leaves the gate where labels passed every check that it is not sure on.
        if jury.verdict == "HOLDS" and trust.verdict == "INCONCLUSIVE":
            trust = trust.model_copy(update={"gates": False})
        findings = [jury, *rates, trust, *figures, *advice.threshold_findings(judged)]
        findings += lesson_findings(judged.study, judged.items)
        findings += [advice.to_label(judged, findings), *advice.question_findings(judged)]
        findings.append(record(judged, ledger, judgments))
        tallies = [judged.tally] if judged.tally else []
        return findings + usage_findings(tallies, ledger, judged.study.measure.alpha)

    def attachments(
        self, plan: Plan, ledger: Ledger, findings: Sequence[Finding]
    ) -> dict[str, bytes]:
        """Return the judgments, the conversations to label, and any fitted thresholds."""
        study, judgments = Study(plan), _JUDGMENTS.pop(ledger, b"")
        sealed = RecordDetails.of(the(findings, "record")).sha256["judgments"]
        if hashlib.sha256(judgments).hexdigest() != sealed:
            judgments = judged_in(study, ledger).to_bytes()
        files = {JUDGMENTS_FILE: judgments}
        if not study.judged_checks:
            return files
        files |= {LEARNED_FILE: plan.inputs[LEARNED_FILE]} if study.learned else {}
        if places := ToLabelDetails.of(the(findings, "to_label")).places:
            waiting = [study.conversations[at] for at in places]
            files[SHEET_FILE] = blank_sheet(waiting, study.judged_checks)
        tried, context = by_scope(findings, "thresholds").items(), study.settings.context
        if fits := {check: fit for check, f in tried if (fit := ThresholdsDetails.of(f).fit)}:
            fitted = Fitted(judge=study.judge or "", context=context, checks=study.fits | fits)
            files[THRESHOLDS_FILE] = fitted.to_bytes()
        return files

    def demo(self, options: Demo, watcher: Watcher) -> Outcome:
        """Validate the default judge on a pack's examples."""
        watcher.say(
            "These conversations were written with the pack's checks, and their failures are "
            "planted, so the judge does better here than it will on yours. This takes a few "
            "minutes. For your own: trueplumb judge run FILE --checks customer-support"
        )
        terms = options.model_dump(include=set(Demo.model_fields))
        return self.run(ValidateOptions(sources=(packs()["customer-support"],), **terms), watcher)


INSTRUMENT = Judge()
