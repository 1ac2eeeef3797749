"""Start a run, or resume one: ask what its ledger lacks, then derive."""

import json
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from trueplumb.engine.context import ChangedError, MisreadError
from trueplumb.engine.limits import Terms
from trueplumb.engine.money.budget import Account
from trueplumb.engine.money.consent import too_low, unpriced
from trueplumb.engine.money.estimate import Estimate
from trueplumb.engine.scheduler import Engine
from trueplumb.engine.watcher import Watcher
from trueplumb.errors import CancelledError, StoppedError, TrueplumbError, UsageError
from trueplumb.evidence.bundle import Bundle
from trueplumb.evidence.findings import Captions, Findings
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import Plan
from trueplumb.metrics.findings import EstimateDetails, lacks_answers
from trueplumb.metrics.sections.answers import estimate_finding
from trueplumb.models.lineup import Lineup
from trueplumb.models.local.python import as_model
from trueplumb.models.protocol import Model
from trueplumb.models.specs import name_of
from trueplumb.options import ColumnOrFile
from trueplumb.phrases import shortened
from trueplumb.report.sections import Document, Notes, Paragraph, ScreenSection
from trueplumb.runs import trust
from trueplumb.runs.damage import blaming_damage
from trueplumb.runs.options import Asking, Saved
from trueplumb.runs.outcome import Outcome, UnsavedError, derived, derived_as_run, new_bundle
from trueplumb.spelling import named

if TYPE_CHECKING:
    from trueplumb.runs.instrument import Instrument

# What to do after the errors that resuming would not get past.
_REMEDIES: dict[type[Exception], str] = {
    MisreadError: " Once that is fixed, run the command again.",
    ChangedError: "",
}
_HEED_SECONDS = 0.1


def start(
    instrument: "Instrument[Any]",
    plan: Plan,
    options: Saved,
    watcher: Watcher,
    *,
    spent: Ledger | None = None,
    ready: Callable[[], Mapping[str, Model]] = dict,
) -> Outcome:
    """Run a plan on the terms that the options give, and keep it where they say.

    `spent` holds what was asked to make the plan, which counts against its ceiling. `ready` gives
    models that are to be used in place of the plan's own.
    """
    asking = options if isinstance(options, Asking) else Asking()
    ledger, terms, lineup = spent or Ledger(), terms_of(asking), Lineup.of(plan)
    if work := instrument.own_work(plan):
        work.check()
    elif not lineup.routes and not asking.dry_run:
        return derived_as_run(instrument, plan, ledger, options.folder)
    material = instrument.material(plan)
    with closing(Engine(lineup, material, terms, watcher, options.folder)) as engine:
        run = _Run(instrument, plan, engine, watcher)
        estimates = run.estimates(ledger)
        if asking.dry_run:
            return run.dry(estimates, ledger)
        own = {name_of(model): model for model in _functions_in(options)}
        if own and asking.cluster:
            raise UsageError(
                "A function cannot go to a cluster. Name it, as in python:MODULE:NAME."
            )
        models = {
            name: as_model(model, lineup.specs[name], material) for name, model in own.items()
        }
        # Before the bundle, so that a model which cannot be had leaves nothing behind.
        engine.prepare(
            estimates, ledger, asking.cluster, {} if asking.cluster else {**models, **ready()}
        )
        engine.terms.record(ledger)
        with new_bundle(plan, options.folder, ledger) as bundle:
            keep_consent(instrument, bundle, plan, engine.terms, watcher)
            return run.to_its_end(bundle.ledger() if bundle else ledger, bundle)


def resume(
    instrument: "Instrument[Any]",
    source: Bundle,
    asking: Asking,
    watcher: Watcher,
    *,
    save: bool = True,
    trusted: bool | None = None,
) -> Outcome:
    """Ask what a run lacks, under the terms that the user gave it but for those given now.

    `trusted` says whether to go on with a bundle that the user has not agreed to before. With
    None, the watcher is asked.
    """
    plan, bundle = source.plan(), source if save and not asking.dry_run else None
    with blaming_damage(instrument, source), ExitStack() as held:
        if bundle is not None:
            trust.require_no_links(bundle)
            held.enter_context(bundle.locked())
        ledger, agreed = source.ledger(), trust.agreed_terms(source, plan)
        terms = terms_of(asking, trust.standing_terms(source, agreed))
        results: Path | None = source.path.absolute().parent
        if bundle is None and not asking.dry_run:
            if terms.max_cost_usd is not None:
                raise UsageError(
                    "A ceiling holds only if what is spent is saved. Leave out "
                    f"{named('no_save', True)}."
                )
            ledger, results = Ledger(lines=ledger.lines()), None
        material, vouched = instrument.material(plan), agreed is not None
        engine = Engine(Lineup.of(plan), material, terms, watcher, results, vouched=vouched)
        run = _Run(instrument, plan, held.enter_context(closing(engine)), watcher)
        estimates, work = run.estimates(ledger), instrument.own_work(plan)
        left = bool(estimates) or (work is not None and not work.is_done(ledger))
        if left and not vouched and (actions := trust.what_it_would_do(plan, work)):
            trust.require_trust(source, actions, watcher, trusted=trusted, dry=asking.dry_run)
        if asking.dry_run:
            return run.dry(estimates, ledger)
        engine.prepare(estimates, ledger, asking.cluster)
        if not left:
            watcher.say(f"{source.name} has every answer, so nothing is asked.")
            return run.to_its_end(ledger, bundle, asks=False)
        keep_consent(instrument, bundle, plan, engine.terms, watcher)
        with _kept_on_failure(bundle):
            if bundle is not None:
                bundle.unfinish()
            if engine.terms != Terms.of(ledger):
                engine.terms.record(ledger)
        return run.to_its_end(ledger, bundle)


def terms_of(asking: Asking, standing: Terms | None = None) -> Terms:
    """Return the usual terms, or the standing ones, with what the user gives now."""
    return (standing or Terms()).changed(
        max_cost_usd=asking.max_cost_usd,
        yes=asking.yes,
        prices=asking.prices,
        concurrency=asking.concurrency,
        timeout=asking.timeout,
        no_cache=asking.no_cache,
    )


def keep_consent(
    instrument: "Instrument[Any]", bundle: Bundle | None, plan: Plan, terms: Terms, watcher: Watcher
) -> None:
    """Note that the user has agreed to a run, so that it can be resumed without another word."""
    if bundle is not None and trust.what_it_would_do(plan, instrument.own_work(plan)):
        trust.remember(bundle, terms, watcher.say)
        trust.remember_models(Lineup.of(plan))


def _functions_in(options: Saved) -> Iterator[object]:
    """Yield the models that the library was given as objects."""
    for name, own in options.definitions().items():
        if own.option.takes.endswith("model"):
            values = getattr(options, name) if own.several else [getattr(options, name)]
            models = (value.model if isinstance(value, ColumnOrFile) else value for value in values)
            yield from (model for model in models if not isinstance(model, str | None))


@dataclass(frozen=True)
class _Run:
    instrument: "Instrument[Any]"
    plan: Plan
    engine: Engine
    watcher: Watcher

    def estimates(self, ledger: Ledger) -> list[Estimate]:
        found = self.engine.estimates(self.instrument.foreseen(self.plan, ledger), ledger)
        return [own._replace(may_stop=self.instrument.may_stop(self.plan)) for own in found]

    def dry(self, estimates: Sequence[Estimate], ledger: Ledger) -> Outcome:
        """Return what the run would do."""
        found = [estimate_finding(estimate) for estimate in estimates]
        screen: list[ScreenSection] = []
        for finding in found:
            screen.append(Paragraph(finding.text))
            if body := EstimateDetails.of(finding).body:
                spaced = json.dumps(json.loads(body), ensure_ascii=False)
                screen.append(Notes([f"Its first request: {shortened(spaced, 900)}"]))
        if (ceiling := self.engine.terms.max_cost_usd) is not None:
            if refusal := unpriced(estimates):
                screen.append(Paragraph(f"The run would be refused. {refusal}"))
            elif warning := too_low(ceiling, estimates, Account(ledger)):
                screen.append(Paragraph(warning))
        if any(estimate.may_stop for estimate in estimates):
            screen.append(
                Paragraph("It stops each check once it is settled, so it may ask far less.")
            )
        end = "This was a dry run: nothing was sent or written."
        screen.append(Paragraph(end if found else f"No model has anything to be asked. {end}"))
        document = Document("Dry run", "", screen, screen)
        return Outcome(self.instrument, Findings(run=None, findings=found), dry=document)

    def to_its_end(self, ledger: Ledger, bundle: Bundle | None, *, asks: bool = True) -> Outcome:
        """Ask and work, unless told not to, and then derive and save."""
        if bundle is not None:
            self.watcher.began(bundle.name)
        with _kept_on_failure(bundle):
            error = self._work(ledger, bundle) if asks else None
            outcome = derived(self.instrument, self.plan, ledger)
        try:
            with _kept_on_failure(bundle):
                outcome.save(bundle)
        except CancelledError:
            raise
        except StoppedError as unsaved:
            raise UnsavedError(str(unsaved), outcome) from None
        findings = outcome.findings.findings
        answered = [finding for finding in findings if finding.id == "answered"]
        kept = any(finding.value for finding in answered)
        go_on = how_to_resume(bundle, kept=kept)
        if error is not None:
            outcome.error, outcome.stopped = error, f"{error}{_REMEDIES.get(type(error), go_on)}"
        elif answered and not kept:
            causes = " ".join(note for own in answered for note in Captions.of(own).notes)
            outcome.stopped = causes + go_on if causes and lacks_answers(findings) else causes
        return outcome

    def _work(self, ledger: Ledger, bundle: Bundle | None) -> TrueplumbError | None:
        """Return the error that stopped the work, after which there is still a report to make."""

        def ask() -> None:
            while self.engine.ask(self.instrument.next_requests(self.plan, ledger), ledger):
                pass

        try:
            with closing(ledger), closing(self.engine), _heeding(bundle, self.watcher):
                if work := self.instrument.own_work(self.plan):
                    work.do(ledger, self.watcher, ask)
                else:
                    ask()
        except CancelledError:
            raise
        except TrueplumbError as error:
            return error
        return None


@contextmanager
def _heeding(bundle: Bundle | None, watcher: Watcher) -> Iterator[None]:
    """Cancel the run if another process asks for that, as the page does."""
    over = threading.Event()

    def heed() -> None:
        while bundle is not None and not over.wait(_HEED_SECONDS):
            if bundle.is_asked_to_stop():
                watcher.cancelled = True

    thread = threading.Thread(target=heed, daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()


@contextmanager
def _kept_on_failure(bundle: Bundle | None) -> Iterator[None]:
    """Say that the answers are safe, and how to go on, when a run is cancelled or cannot write."""
    try:
        yield
    except (KeyboardInterrupt, CancelledError):
        raise CancelledError(f"Stopped.{how_to_resume(bundle)}") from None
    except OSError as error:
        raise StoppedError(
            f"{bundle.path if bundle else 'The run'}: it cannot be written ({error.strerror}). "
            f"Make room, or move the folder.{how_to_resume(bundle)}"
        ) from None


def how_to_resume(bundle: Bundle | None, *, kept: bool = True) -> str:
    """Return the sentence that tells how to go on with a run, after a space."""
    if bundle is None:
        return ""
    safe = " Every answer so far is kept." if kept else ""
    return f"{safe} Continue with: trueplumb resume {bundle.in_shell}"
