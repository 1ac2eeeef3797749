"""`trueplumb accept`: write a run's drifts, or a tolerance, into the file of accepted ones."""

from collections.abc import Iterator, Mapping, Sequence

from trueplumb.engine.watcher import Watcher
from trueplumb.errors import UsageError
from trueplumb.phrases import counted, listed, quoted
from trueplumb.refactor.commands import Accept
from trueplumb.refactor.findings import CandidateDetails, FunctionDetails, acceptable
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
    entries = [*(_of_run(options) if options.tolerance is None else _tolerances(options))]
    path = options.accepted or usual_file()
    added = add_accepted(path, entries)
    lines = [*map(_line, added)]
    said = f"Added to {path}. Commit it, and run the comparison again."
    record = {"file": str(path), "added": [own.model_dump() for own in added]}
    if not added:
        return Reply(f"{path} has that already.", record)
    return Reply([Code("\n".join(lines)), Paragraph(said)], record)


def _tolerances(options: Accept) -> Iterator[Entry]:
    if options.every or options.drift:
        raise UsageError(f"Give {named('tolerance')}, or else drifts to accept, and not both.")
    for name in options.function or ["*"]:
        yield Entry(function=name, why=options.why, tolerance=options.tolerance)


def _line(entry: Entry) -> str:
    if entry.doubt:
        return entry.doubt if entry.function == "*" else f"{entry.function}: {entry.doubt}"
    if entry.edit:
        return f"{entry.call}: it {entry.was}, and now {entry.now}"
    return f"floats within {entry.tolerance:g} in {entry.function.replace('*', 'every function')}"


def _of_run(options: Accept) -> Iterator[Entry]:
    """Yield the drifts of the chosen functions or, if they have none, what is in doubt."""
    bundle = find_run(options.run, options.results, ["refactor"])
    if bundle.record().instrument != "refactor":
        raise UsageError(f"{bundle.path}: it is no run of refactor. Name one that is.")
    findings = [f for f in finished_findings(bundle).findings if f.id == "refactor"]
    every = {f.scope["function"]: FunctionDetails.of(f) for f in findings if not f.gates}
    every = {label: own for label, own in every.items() if own.observed or acceptable(own)}
    for name in options.function:
        if not any(is_named(label, name) for label in every):
            others = f"Name {listed(every)}" if every else "None has"
            raise UsageError(f"{bundle.name}: {quoted(name)} has no drift to accept. {others}.")
    names = options.function or ["*"]
    chosen = {label: own for label, own in every.items() if any(is_named(label, n) for n in names)}
    wholes = [CandidateDetails.of(own) for own in findings if own.gates]
    gaps = [entry for own in wholes for entry in _doubts("*", own, options)]
    if failing := {label: own for label, own in chosen.items() if own.observed}:
        yield from _drifts(failing, Records(bundle.ledger()), options)
        # A constant that changed is the drift's cause, and no other change.
        values = {own.text for whole in wholes for own in whole.causes if own.cause == "value"}
        is_all = not options.drift and len(failing) == sum(bool(o.observed) for o in every.values())
        yield from (own for own in gaps if is_all and own.doubt in values)
    elif options.drift or options.every or not (chosen or gaps):
        raise UsageError(f"{bundle.name}: it found no drift, so there is nothing to accept.")
    else:
        yield from (e for label, own in chosen.items() for e in _doubts(label, own, options))
        yield from () if options.function else gaps


def _doubts(
    label: str, details: CandidateDetails | FunctionDetails, options: Accept
) -> Iterator[Entry]:
    for text in acceptable(details):
        edit = details.review.edit if details.review else None
        yield Entry(function=label, why=options.why, doubt=text, edit=edit)


def _drifts(
    failing: Mapping[str, FunctionDetails], records: Records, options: Accept
) -> Iterator[Entry]:
    counts = {label: len(own.observed) for label, own in failing.items()}
    if options.drift and (len(counts) > 1 or options.drift > max(counts.values())):
        has = listed(f"{label} has {counted(count, 'drift')}" for label, count in counts.items())
        raise UsageError(f"{has}. Name one function, and the number of one of its drifts.")
    probed = {own.target: own for own in records.probed.values()}
    for label, details in failing.items():
        drifts = details.observed[options.drift - 1 :][:1] if options.drift else details.observed
        yield from _entries([*details.through, label][0], drifts, details.review, options)
        # What shows through a caller may have shown in a direct call too.
        if details.through and (direct := probed.get(label)) and direct.drifts:
            yield from _entries(label, direct.drifts, direct.review, options)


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
