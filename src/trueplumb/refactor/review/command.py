"""`trueplumb accept`: write a run's drifts, or a tolerance, into the file of accepted ones."""

from collections.abc import Iterator, Sequence

from trueplumb.engine.watcher import Watcher
from trueplumb.errors import UsageError
from trueplumb.evidence.findings import Finding
from trueplumb.phrases import counted, listed, quoted
from trueplumb.refactor.commands import Accept
from trueplumb.refactor.findings import FunctionDetails
from trueplumb.refactor.records import Drift, Records, Review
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
    findings = finished_findings(bundle).findings
    every = {f.scope["function"]: FunctionDetails.of(f) for f in findings if _has_drifts(f)}
    for name in options.function:
        if not any(is_named(label, name) for label in every):
            others = f"Name {listed(every)}" if every else "None has"
            raise UsageError(f"{bundle.name}: {quoted(name)} has no drift to accept. {others}.")
    names = options.function or ["*"]
    failing = {label: own for label, own in every.items() if any(is_named(label, n) for n in names)}
    if not failing:
        raise UsageError(f"{bundle.name}: it found no drift, so there is nothing to accept.")
    counts = {label: len(own.observed) for label, own in failing.items()}
    if options.drift and (len(counts) > 1 or options.drift > max(counts.values())):
        has = listed(f"{label} has {counted(count, 'drift')}" for label, count in counts.items())
        raise UsageError(f"{has}. Name one function, and the number of one of its drifts.")
    probed = {own.target: own for own in Records(bundle.ledger()).probed.values()}
    for label, details in failing.items():
        drifts = details.observed[options.drift - 1 :][:1] if options.drift else details.observed
        yield from _entries([*details.through, label][0], drifts, details.review, options)
        # What shows through a caller may have shown in a direct call too.
        if details.through and (direct := probed.get(label)) and direct.drifts:
            yield from _entries(label, direct.drifts, direct.review, options)


def _has_drifts(finding: Finding) -> bool:
    return finding.id == "refactor" and not finding.gates and finding.verdict == "FAILS"


def _entries(
    label: str, drifts: Sequence[Drift], review: Review | None, options: Accept
) -> Iterator[Entry]:
    if review is None:
        why = "it cannot be imported" if drifts and not drifts[0].steps else "this run is too old"
        raise UsageError(f"{label} cannot be accepted, since {why}. Compare again.")
    for drift in drifts:
        told = witness_of(drift)
        yield Entry(
            function=label,
            why=options.why,
            call=in_a_line(drift.steps),
            was=told.original,
            now=told.candidate,
            every=options.every,
            edit=review.edit,
            probe=drift.steps,
        )
