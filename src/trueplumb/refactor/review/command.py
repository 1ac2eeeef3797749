"""`trueplumb accept`: write a run's drifts, or a tolerance, into the file of accepted ones."""

from collections.abc import Iterator

from trueplumb.engine.watcher import Watcher
from trueplumb.errors import UsageError
from trueplumb.phrases import counted, listed, quoted
from trueplumb.refactor.commands import Accept
from trueplumb.refactor.records import Records
from trueplumb.refactor.review.accepted import Entry, add_accepted, is_named, usual_file
from trueplumb.refactor.witnesses import in_a_line, witness_of
from trueplumb.report.sections import Code, Paragraph
from trueplumb.runs.command import Reply
from trueplumb.runs.history import find_run, finished_findings
from trueplumb.spelling import named


def accept(options: Accept, _: Watcher) -> Reply:
    """Add the entries, and show them."""
    if not options.why.strip():
        raise UsageError(f"{named('why')} is empty. Say why the change is meant.")
    entries = [*(_drifts(options) if options.tolerance is None else _tolerances(options))]
    path = options.accepted or usual_file()
    added = add_accepted(path, entries)
    lines = [
        f"{own.call}: it {own.was}, and now {own.now}"
        if own.edit
        else f"floats within {own.tolerance:g} in {own.function.replace('*', 'every function')}"
        for own in added
    ]
    said = f"Added to {path}. Commit it, and run the comparison again."
    screen = [Code("\n".join(lines)), Paragraph(said)] if added else f"{path} has that already."
    return Reply(screen, {"file": str(path), "added": [own.model_dump() for own in added]})


def _tolerances(options: Accept) -> Iterator[Entry]:
    if options.every or options.drift:
        raise UsageError(f"Give {named('tolerance')}, or else drifts to accept, and not both.")
    for name in options.function or ["*"]:
        yield Entry(function=name, why=options.why, tolerance=options.tolerance)


def _drifts(options: Accept) -> Iterator[Entry]:
    bundle = find_run(options.run, options.results, ["refactor"])
    if bundle.record().instrument != "refactor":
        raise UsageError(f"{bundle.path}: it is no run of refactor. Name one that is.")
    finished_findings(bundle)
    failing = [own for own in Records(bundle.ledger()).probed.values() if own.drifts]
    for name in options.function:
        if not any(is_named(own.target, name) for own in failing):
            others = f"Name {listed(own.target for own in failing)}" if failing else "None does"
            raise UsageError(f"{bundle.name}: {quoted(name)} has no drift to accept. {others}.")
    names = options.function or ["*"]
    failing = [own for own in failing if any(is_named(own.target, name) for name in names)]
    if not failing:
        raise UsageError(f"{bundle.name}: it found no drift, so there is nothing to accept.")
    if options.drift and (failing[1:] or options.drift > len(failing[0].drifts)):
        has = listed(f"{own.target} has {counted(len(own.drifts), 'drift')}" for own in failing)
        raise UsageError(f"{has}. Name one function, and the number of one of its drifts.")
    for probed in failing:
        if probed.review is None:
            why = "this run is too old" if probed.drifts[0].steps else "it cannot be imported"
            raise UsageError(f"{probed.target} cannot be accepted, since {why}. Compare again.")
        for number, drift in enumerate(probed.drifts, 1):
            if options.drift in (None, number):
                told = witness_of(drift)
                yield Entry(
                    function=probed.target,
                    why=options.why,
                    call=in_a_line(drift.steps),
                    was=told.original,
                    now=told.candidate,
                    every=options.every,
                    edit=probed.review.edit,
                    probe=drift.steps,
                )
