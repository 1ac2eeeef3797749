"""A labelling as a kind of run. It stays open, and has its findings after every entry."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar

from trueplumb.calibration.items import EXAMPLES_FILE, items_from_files
from trueplumb.calibration.label.run import judge, returns, sections
from trueplumb.calibration.label.run.book import Book, writing
from trueplumb.calibration.label.run.labeller import Labeller
from trueplumb.calibration.label.run.lookup import look_up
from trueplumb.calibration.label.run.options import LabelOptions
from trueplumb.calibration.label.run.plan import METHOD, NAME
from trueplumb.calibration.label.run.predictions import Predicted
from trueplumb.calibration.label.run.subject import CHOICES_FILE, LABELS_FILE, Subject, Task
from trueplumb.engine.watcher import Watcher
from trueplumb.evidence.bundle import FINDINGS_FILE, Bundle
from trueplumb.evidence.findings import Finding
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import Plan
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.models.protocol import Material, Say
from trueplumb.questions import Example, Request
from trueplumb.runs import runner
from trueplumb.runs.damage import blaming_damage
from trueplumb.runs.instrument import Instrument
from trueplumb.runs.outcome import Outcome, derived, derived_as_run


class _Opened:
    """Stands for a plan in a cache, since its record has the hash of every input."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self._record = plan, plan.record.to_bytes()

    def __hash__(self) -> int:
        return hash(self._record)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Opened) and self._record == other._record


@lru_cache(2)
def _subject(opened: _Opened) -> Subject:
    is_judged = Task.in_plan(opened.plan.record).judge is not None
    return (judge.Conversations if is_judged else Predicted)(opened.plan)


def subject_of(plan: Plan) -> Subject:
    """Return what a plan has to be labelled."""
    return _subject(_Opened(plan))


@dataclass
class Sitting:
    """One writer's turn at a labelling."""

    bundle: Bundle
    subject: Subject
    book: Book

    def outcome(self) -> Outcome:
        """Return the findings as they stand, and write them if an entry has been added."""
        self.book.ledger.close()
        outcome = derived(INSTRUMENT, self.subject.plan, self.book.ledger)
        if not (self.bundle.path / FINDINGS_FILE).exists():
            return outcome.save(self.bundle)
        outcome.bundle, outcome.findings.run = self.bundle, self.bundle.name
        return outcome


@contextmanager
def sitting_at(bundle: Bundle) -> Iterator[Sitting]:
    """Wait for a turn at a labelling. The run has its findings again when the turn is over."""
    with blaming_damage(INSTRUMENT, bundle), writing(bundle) as book:
        sitting = Sitting(bundle, subject_of(bundle.plan(checked=False)), book)
        try:
            yield sitting
        finally:
            if not (bundle.path / FINDINGS_FILE).exists():
                sitting.outcome()


class Label(Instrument[LabelOptions]):
    """Which rows should be labelled, and when is it enough?"""

    name, method, options = NAME, METHOD, LabelOptions
    announced: ClassVar = {LABELS_FILE: "Labels so far"}
    worded, sections = staticmethod(sections.worded), staticmethod(sections.sections)

    def run(self, options: LabelOptions, watcher: Watcher) -> Outcome:
        """Begin a labelling, or go on with one: take in what it is brought, and ask any model."""
        found = look_up(options)
        if (bundle := found.bundle) is None and (options.model or options.dry_run):
            return runner.start(self, found.plan, options, watcher)
        if bundle is None:
            return derived_as_run(self, found.plan, Ledger(), options.results)
        if not options.dry_run:
            watcher.say(f"Going on with the labelling {bundle.name}.")
            with sitting_at(bundle) as sitting:
                returns.take_in(sitting.subject, sitting.book, bundle, found, options, watcher.say)
                if options.model is None:
                    return sitting.outcome()
        # The user has just named this very model.
        return runner.resume(self, bundle, options, watcher, trusted=True)

    def plan(self, options: LabelOptions) -> Plan:
        """Return the plan of the labelling that would be begun, or gone on with."""
        return look_up(options).plan

    def own_work(self, plan: Plan) -> Labeller | None:
        """Return the labelling by a model, if the plan has one."""
        return Labeller(subject_of(plan)) if plan.record.settings["models"] else None

    def material(self, plan: Plan) -> Material:
        """Return the questions, and any examples. No true label is known, so the mock has none."""
        if (labeller := self.own_work(plan)) is None:
            return Material()
        examples = items_from_files(plan.inputs, EXAMPLES_FILE)
        return Material(
            questions=labeller.questions(),
            examples=[Example(state=e.state, question=e.question, gold=e.gold) for e in examples],
            seed=MeasureSettings.of(plan.record).seed,
        )

    def next_requests(self, plan: Plan, ledger: Ledger) -> list[Request]:
        """Return a request for each row that the model holds."""
        labeller = self.own_work(plan)
        return labeller.requests(list(Book.of(ledger).held)) if labeller else []

    def foreseen(self, plan: Plan, ledger: Ledger) -> list[Request]:
        """Return as many requests as the limit allows, though the verdict may settle sooner."""
        labeller = self.own_work(plan)
        return labeller.requests(labeller.foreseen(Book.of(ledger))) if labeller else []

    def derive(self, plan: Plan, ledger: Ledger) -> list[Finding]:
        """Return what the labels show. If they are a model's, each finding names it."""
        subject, book, labeller = subject_of(plan), Book.of(ledger), self.own_work(plan)
        findings = subject.findings(book)
        if model := labeller.model if labeller else subject.task.brings_model_labels and "a model":
            findings = [sections.against(finding, model) for finding in findings]
        return [*findings, *(labeller.findings(book) if labeller else ())]

    def attachments(self, plan: Plan, ledger: Ledger, _: Sequence[Finding]) -> dict[str, bytes]:
        """Return the labels, and the list of those that a sheet takes."""
        subject = subject_of(plan)
        files = {LABELS_FILE: subject.exported(Book.of(ledger))}
        if subject.task.asks != "option":
            files[CHOICES_FILE] = "".join(f"{name}\n" for name in subject.choices(0)).encode()
        return files

    def finish(self, outcome: Outcome, options: LabelOptions, say: Say) -> None:
        """Write any policy that was asked for, as calibration does."""
        from trueplumb.calibration.instrument import INSTRUMENT

        INSTRUMENT.finish(outcome, INSTRUMENT.options(save_policy=options.save_policy), say)


INSTRUMENT = Label()
