"""Start a run, or resume one: ask what its ledger lacks, then derive."""

import json
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from trueplumb.engine.lanes import ChangedError, MisreadError
from trueplumb.engine.limits import Changes, Terms
from trueplumb.engine.money.budget import Account
from trueplumb.engine.money.consent import too_low, unpriced
from trueplumb.engine.money.estimate import Estimate
from trueplumb.engine.scheduler import Engine
from trueplumb.engine.watcher import Watcher
from trueplumb.errors import CancelledError, StoppedError, TrueplumbError, UsageError
from trueplumb.evidence.bundle import Bundle
from trueplumb.evidence.findings import Findings, lacks_answers
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import Plan
from trueplumb.metrics.expenses import estimate_finding
from trueplumb.models.lineup import Lineup
from trueplumb.models.protocol import Model
from trueplumb.phrases import shortened
from trueplumb.report.sections import Document, Notes, Paragraph, ScreenSection
from trueplumb.runs import trust
from trueplumb.runs.instruments import instrument_named
from trueplumb.runs.outcome import Outcome, derive_again, finished, new_bundle

# What to do after the errors that resuming would not get past.
_MENDS: dict[type[Exception], str] = {
    MisreadError: " Once that is mended, run the command again.",
    ChangedError: "",
}
_HEED_SECONDS = 0.1


@dataclass(frozen=True)
class Asking:
    """How to ask. `ready` gives models that are to be used in place of the plan's own.

    `began` is given the bundle once nothing stands in the way of asking. `trust` says whether to
    resume a bundle that the user has not agreed to before; with None, the watcher is asked.
    """

    terms: Changes = field(default_factory=Changes)
    dry_run: bool = False
    cluster: str | None = None
    ready: Callable[[], Mapping[str, Model]] = dict
    began: Callable[[Bundle], None] = lambda _: None
    trust: bool | None = None


def start(
    plan: Plan, results: Path | None, watcher: Watcher, asking: Asking, spent: Ledger | None = None
) -> Outcome:
    """Run a plan, and keep it under `results` unless that is None.

    `spent` holds what was asked to make the plan, which counts against its ceiling.
    """
    ledger, terms = spent or Ledger(), Terms().changed(asking.terms)
    if check := getattr(instrument_named(plan.instrument), "check", None):
        check(plan)
    elif not Lineup.of(plan).routes and not asking.dry_run:
        return derive_again(plan, ledger, results)
    with closing(_engine(plan, terms, watcher, results)) as engine:
        # Before the bundle, so that a model which cannot be had leaves nothing behind.
        if (dry := _prepare(engine, _estimates(engine, plan, ledger), ledger, asking)) is not None:
            return dry
        engine.terms.record(ledger)
        with new_bundle(plan, results, ledger) as bundle:
            own = bundle.ledger() if bundle else ledger
            keep_consent(bundle, plan, engine.terms, watcher)
            return _ask_and_derive(engine, plan, own, bundle, watcher, asking)


def keep_consent(bundle: Bundle | None, plan: Plan, terms: Terms, watcher: Watcher) -> None:
    """Note that the user has agreed to a run, so that it can be resumed without another word."""
    if bundle is not None and trust.what_it_would_do(plan):
        trust.remember(bundle, terms, watcher.say)
        trust.remember_models(Lineup.of(plan))


def resume(bundle: Bundle, watcher: Watcher, asking: Asking, *, save: bool = True) -> Outcome:
    """Ask what a run lacks, under the terms that the user gave it but for those given now."""
    plan = bundle.plan()
    if asking.dry_run or not save:
        return _resumed(plan, bundle, None, watcher, asking)
    trust.require_no_links(bundle)
    with bundle.locked():
        return _resumed(plan, bundle, bundle, watcher, asking)


def require_same_rows(bundle: Bundle, *, seed: int | None, limit: int | None) -> None:
    """Refuse a seed or a limit that is not the run's own."""
    settings = bundle.record().settings
    for flag, given, own in (
        ("seed", seed, settings["measure"]["seed"]),
        ("limit", limit, settings["limit"]),
    ):
        if given is not None and given != own:
            raise UsageError(
                f"--{flag} {given} is not this run's, and a resumed run keeps its rows. "
                "Leave it out, or start a new run: the cache holds what was answered."
            )


def _resumed(
    plan: Plan, source: Bundle, bundle: Bundle | None, watcher: Watcher, asking: Asking
) -> Outcome:
    ledger, agreed = source.ledger(), trust.agreed_terms(source, plan)
    terms = trust.standing_terms(source, agreed).changed(asking.terms)
    unsaved = bundle is None and not asking.dry_run
    if unsaved and terms.max_cost_usd is not None:
        raise UsageError("A ceiling holds only if what is spent is saved. Leave out --no-save.")
    if unsaved:
        ledger = Ledger(lines=ledger.lines())
    results = None if unsaved else source.path.absolute().parent
    with closing(_engine(plan, terms, watcher, results, vouched=agreed is not None)) as engine:
        estimates = _estimates(engine, plan, ledger)
        left = bool(estimates) or _has_work(plan, ledger)
        if left and agreed is None and (actions := trust.what_it_would_do(plan)):
            _require_trust(source, actions, watcher, asking)
        if (dry := _prepare(engine, estimates, ledger, asking)) is not None:
            return dry
        if not left:
            watcher.say(f"{source.name} lacks no answer, so nothing is asked.")
            return _ask_and_derive(None, plan, ledger, bundle, watcher, asking)
        keep_consent(bundle, plan, engine.terms, watcher)
        with _kept_on_failure(bundle):
            if bundle is not None:
                bundle.unfinish()
            if engine.terms != Terms.of(ledger):
                engine.terms.record(ledger)
        return _ask_and_derive(engine, plan, ledger, bundle, watcher, asking)


def _has_work(plan: Plan, ledger: Ledger) -> bool:
    """Say whether an instrument has work of its own left. Its last stage is the dossier."""
    if not hasattr(instrument_named(plan.instrument), "work"):
        return False
    stages = [entry.get("stage") for entry in ledger.entries("stage") if "terms" not in entry]
    return stages[-1:] != ["dossier"]


def _require_trust(source: Bundle, actions: str, watcher: Watcher, asking: Asking) -> None:
    if asking.trust:
        watcher.say(f"You trust {source.path} to:\n{actions}")
        return
    actions = trust.not_agreed(source, actions)
    how = (
        f"If you trust all that, go on with: trueplumb resume {source.in_shell} --trust-bundle\n"
        "Its own ceiling, prices and --yes do not count, so give yours for any paid work."
    )
    if asking.dry_run:
        watcher.say(f"{actions}\n{how}")
    elif asking.trust is False or (answer := watcher.confirm(f"{actions}\nDo all that?")) is None:
        raise trust.UntrustedError(f"{actions}\nNothing was run or sent. {how}")
    elif not answer:
        raise trust.UntrustedError("Nothing was run or sent.")


def _engine(
    plan: Plan, terms: Terms, watcher: Watcher, results: Path | None, *, vouched: bool = True
) -> Engine:
    material = instrument_named(plan.instrument).material(plan)
    return Engine(Lineup.of(plan), material, terms, watcher, results, vouched=vouched)


def _estimates(engine: Engine, plan: Plan, ledger: Ledger) -> list[Estimate]:
    instrument = instrument_named(plan.instrument)
    foreseen = getattr(instrument, "foreseen", instrument.next_requests)
    return engine.estimates(foreseen(plan, ledger), ledger)


def _prepare(
    engine: Engine, estimates: Sequence[Estimate], ledger: Ledger, asking: Asking
) -> Outcome | None:
    """Get the engine ready or, for a dry run, return what it would do."""
    if not asking.dry_run:
        engine.prepare(estimates, ledger, asking.cluster, {} if asking.cluster else asking.ready())
        return None
    found = [estimate_finding(estimate) for estimate in estimates]
    screen: list[ScreenSection] = []
    for finding in found:
        screen.append(Paragraph(finding.text))
        if body := finding.details.get("body"):
            spaced = json.dumps(json.loads(body), ensure_ascii=False)
            screen.append(Notes([f"Its first request: {shortened(spaced, 900)}"]))
    if (ceiling := engine.terms.max_cost_usd) is not None:
        if refusal := unpriced(estimates):
            screen.append(Paragraph(f"The run would be refused. {refusal}"))
        elif warning := too_low(ceiling, estimates, Account(ledger)):
            screen.append(Paragraph(warning))
    ending = "This was a dry run: nothing was sent or written."
    screen.append(Paragraph(ending if found else f"No model has anything to be asked. {ending}"))
    return Outcome(
        Findings(run=None, findings=found), Document("Dry run", "", screen, screen), None, dry=True
    )


def _ask_and_derive(
    engine: Engine | None,
    plan: Plan,
    ledger: Ledger,
    bundle: Bundle | None,
    watcher: Watcher,
    asking: Asking,
) -> Outcome:
    """With no engine, nothing is asked and no code is run."""
    instrument, stopped, mend = instrument_named(plan.instrument), None, None
    if bundle is not None:
        asking.began(bundle)

    def ask() -> None:
        while engine is not None and engine.ask(instrument.next_requests(plan, ledger), ledger):
            pass

    with _kept_on_failure(bundle):
        try:
            if engine is not None:
                with closing(ledger), closing(engine), _heeding(bundle, watcher):
                    if work := getattr(instrument, "work", None):
                        work(plan, ledger, watcher, ask)
                    else:
                        ask()
        except CancelledError:
            raise
        except TrueplumbError as error:
            stopped, mend = str(error), _MENDS.get(type(error))
        outcome = finished(plan, ledger, instrument.derive(plan, ledger), bundle)
    answered = [finding for finding in outcome.findings.findings if finding.id == "answered"]
    if stopped is None and answered and not any(finding.value for finding in answered):
        stopped = " ".join(note for finding in answered for note in finding.details["notes"])
        if not lacks_answers(outcome.findings):
            return replace(outcome, stopped=stopped)
    if mend is None:
        mend = how_to_resume(bundle, kept=any(finding.value for finding in answered))
    return replace(outcome, stopped=stopped and stopped + mend)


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
    safe = " Every answer so far is kept." * kept
    return f"{safe} Go on with: trueplumb resume {bundle.in_shell}"
