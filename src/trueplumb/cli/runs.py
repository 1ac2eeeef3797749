"""The work of the commands that make, look at and go on with any instrument's runs."""

from pathlib import Path

from trueplumb import registry
from trueplumb.cli import commands
from trueplumb.engine.watcher import Watcher
from trueplumb.errors import UsageError
from trueplumb.evidence.bundle import Bundle
from trueplumb.evidence.writer import write_own
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.report.sections import Notes, Paragraph, Table
from trueplumb.runs import history, runner, verification
from trueplumb.runs.archive import archive as file_away
from trueplumb.runs.command import Reply
from trueplumb.runs.outcome import Outcome
from trueplumb.spelling import named

_COMPARISON = "<!-- trueplumb compare -->\n"


def demo(options: commands.Demo, watcher: Watcher) -> Outcome:
    """Run an instrument's demo."""
    return registry.instrument(options.instrument).demo(options, watcher)


def runs(options: commands.Runs, watcher: Watcher) -> Reply:
    """List the saved runs."""
    results = options.results / history.ARCHIVE if options.archived else options.results
    found = history.list_runs(results)
    if not found and not options.as_json:
        watcher.say(f"There are no runs in {results}. Make one with: trueplumb demo")
    rows = []
    for run in found:
        state = run.verdict or run.status
        state = f"{state} (partial)" if run.verdict and run.status == "partial" else state
        rows.append([run.run, run.instrument or "", state, run.model or "", run.subject or ""])
    table = Table(["Run", "Instrument", "Verdict", "Model", "Input"], rows)
    return Reply([table] if rows else "", {"runs": [run.model_dump() for run in found]})


def show(options: commands.Show, watcher: Watcher) -> Outcome:
    """Open a saved run, or derive it again."""
    bundle = history.find_run(options.run, options.results)
    instrument = registry.instrument_of(bundle)
    changes = history.changes_to(instrument, options.handed_on)
    relied = options.gate or options.junit or options.summary or changes.given("finish")
    if changes.given("derive") or options.save:
        if relied and bundle.findings(checked=False) is not None:
            bundle.require_whole()
        results = options.results if options.save else None
        outcome = history.revised(instrument, bundle, changes, results)
        if not options.save:
            watcher.say(
                f"Recomputed from {bundle.name}, which is unchanged. For a report, add --save."
            )
        return outcome
    if relied:
        return history.relied_on(instrument, bundle)
    outcome = history.reopened(instrument, bundle)
    for doubt in history.doubts_about(instrument, bundle, bundle.changed_files()):
        watcher.say(doubt)
    return outcome


def resume(options: commands.Resume, watcher: Watcher) -> Outcome:
    """Go on with a run, on the rows that it began with."""
    bundle = history.find_run(options.run, options.results)
    instrument, settings = registry.instrument_of(bundle), bundle.record().settings
    history.changes_to(instrument, options.handed_on)
    own = {"seed": settings.get("measure", settings).get("seed"), "limit": settings.get("limit")}
    for name, value in own.items():
        if (given := getattr(options, name)) not in (None, value):
            raise UsageError(
                f"{named(name, given)} is not this run's, and a resumed run keeps its rows. "
                "Leave it out, or start a new run: the cache holds what was answered."
            )
    trusted = options.trust_bundle or None
    return runner.resume(
        instrument, bundle, options, watcher, save=not options.no_save, trusted=trusted
    )


def verify(options: commands.Verify, _: Watcher) -> Reply:
    """Derive a saved run again."""
    bundle = history.find_run(options.run, options.results)
    found = verification.verify(registry.instrument_of(bundle), bundle)
    head = f"{found.run} {'is verified' if found.same else 'differs'}. {found.text}"
    code = 0 if found.same else 1
    return Reply([Paragraph(head), Notes(found.differences)], found.model_dump(), code=code)


def compare(options: commands.Compare, watcher: Watcher) -> Outcome:
    """Have the instrument of the first run compare the sides."""
    sources = list(options.sources)
    names_page = options.html and sources[-1].endswith(".html")
    page = Path(sources.pop() if names_page else "compare.html")
    if len(sources) < 2:
        raise UsageError("Name two or more runs, or files of predictions, to compare.")
    sides = [s if Path(s).is_file() else history.find_run(s, options.results) for s in sources]
    names = (side.record().instrument for side in sides if isinstance(side, Bundle))
    instrument = registry.instrument(next(names, next(iter(registry.PACKAGES))))
    outcome = instrument.compare(sides, MeasureSettings.from_options(options), options.folder)
    if options.html:
        text = _COMPARISON + outcome.derived_files()["report.html"].decode()
        watcher.say(write_own(page, text, "comparison", _COMPARISON.encode()))
    return outcome


def archive(options: commands.Archive, watcher: Watcher) -> None:
    """File a run away."""
    bundle = history.find_run(options.run, options.results)
    watcher.say(f"Archived: {file_away(bundle, options.results, partial=options.partial)}")
