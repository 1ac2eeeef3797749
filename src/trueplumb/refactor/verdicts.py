"""From the stages' records to verdicts."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

from trueplumb.evidence.findings import Finding
from trueplumb.evidence.verdicts import verdict_of, worst_of
from trueplumb.phrases import counted, listed, percent, quoted
from trueplumb.refactor.guest.clock import START
from trueplumb.refactor.guest.descriptions import FUNCTION, OPAQUE
from trueplumb.refactor.plan.experiment import METHOD
from trueplumb.refactor.records import CandidateRecord, Drift, Pin, Planted, ProbeRecord, Records
from trueplumb.refactor.sandbox.local import is_isolated
from trueplumb.refactor.sections.witnesses import outcomes, plain

_STARTED = f"{datetime.fromtimestamp(START, UTC):%Y-%m-%d %H:%M:%S} UTC"

_EARLIER_METHOD = (
    "An earlier release made these probes, and did not compare clocks, requests or routes. Run "
    "the command again."
)


def findings_of(records: Records, candidates: Sequence[str], *, proposed: bool) -> list[Finding]:
    """Return each candidate's verdict and its functions', then the pins' scores and the survey."""
    found = []
    for name in candidates:
        scope = {"candidate": name} if proposed else {}
        record = records.candidates.get(
            name, CandidateRecord(candidate=name, problem="the run stopped before it was tried")
        )
        own = _of_targets(records, record, scope)
        if records.survey is not None and records.survey.method < METHOD and all(own):
            record = record.model_copy(update={"gaps": [*record.gaps, _EARLIER_METHOD]})
        found += [_of_candidate(record, own, scope), *own]
    scores = [
        _score(record.mutants, {"function": target}) for target, record in records.planted.items()
    ]
    every = [mutant for record in records.planted.values() for mutant in record.mutants]
    return [*found, _score(every, {}), *scores, *_surveyed(records)]


def _of_candidate(
    record: CandidateRecord, own: Sequence[Finding], scope: dict[str, str]
) -> Finding:
    by = {
        v: [f.scope["function"] for f in own if f.verdict == v]
        for v in ("FAILS", "INCONCLUSIVE", "HOLDS")
    }
    probes, drifting = sum(f.n for f in own), sum(f.details["drifting"] for f in own)
    unseen = [*record.gaps, *(part for finding in own for part in finding.unseen)]
    if record.problem:
        text = f"It was not run: {record.problem}."
    elif by["FAILS"]:
        text = f"It behaves differently in {listed(map(quoted, by['FAILS']))}."
    elif by["INCONCLUSIVE"]:
        text = (
            "No drift was confirmed, but the evidence is too thin for "
            f"{listed(by['INCONCLUSIVE'])}."
        )
    elif record.gaps:
        text = " ".join(
            ["No drift was found, but a part of the change was not examined.", *record.gaps]
        )
    elif own:
        text = f"No drift in {counted(probes, 'probe')} of {listed(by['HOLDS'])}."
    else:
        text = "No function that was to be examined has changed, so nothing was probed."
    witnesses = (f.details["witness"] for f in own if f.verdict == "FAILS")
    return Finding(
        id="refactor",
        scope=scope,
        value=drifting / probes if probes else None,
        n=probes,
        verdict=worst_of((finding.verdict for finding in own), unseen),
        unseen=tuple(unseen),
        gates=True,
        text=text,
        details={
            "candidate": record.candidate,
            "by": record.by,
            "witness": next(witnesses, None),
            "drifting": drifting,
            "gaps": record.gaps,
            "notes": record.notes,
        },
    )


def _of_targets(
    records: Records, candidate: CandidateRecord, scope: dict[str, str]
) -> list[Finding]:
    """A function that holds answers for its own lines, so its callers need not reach them."""
    held: set[str] = set()
    while True:
        own = [_of_target(records, candidate, target, scope, held) for target in candidate.broken]
        if held == (held := {f.scope["function"] for f in own if f.verdict == "HOLDS"}):
            return own


def _of_target(
    records: Records, candidate: CandidateRecord, target: str, scope: dict[str, str], held: set[str]
) -> Finding:
    stopped = ProbeRecord(
        candidate=candidate.candidate,
        target=target,
        doubts=["the run stopped before it was probed"],
    )
    probe, pins = records.probed.get((candidate.candidate, target), stopped), records.pins(target)
    held_out = [mutant.caught for mutant in records.planted[target].mutants if mutant.held_out]
    broken, drifts = candidate.broken[target], [_drift(drift) for drift in probe.drifts]
    missed = [line for line in probe.lines if not line.reached]
    unreached = [line for line in missed if line.owner not in held]
    unseen = [] if drifts else [*probe.doubts, *_unseen(probe, pins)]
    thin = [
        *_reasons(records.pinned[target].problem, probe, held_out, len(broken), len(unreached)),
        *_all_raised(probe, pins),
    ]
    reasons = [*unseen, *thin]
    if drifts:
        text = (
            f"It fails {len(broken):,} of {counted(len(pins), 'pin')}." if broken else "It drifts."
        )
        if probe.probes and (broken or probe.drifting):
            text = (
                f"It fails {len(broken):,} of {counted(len(pins), 'pin')}, and drifts on "
                f"{probe.drifting:,} of {counted(probe.probes, 'other probe')} "
                f"({percent(probe.drifting / probe.probes)})."
            )
    elif reasons and not probe.seconds and not probe.probes:
        text = f"It was not probed: {reasons[0]}."
    elif reasons:
        text = (
            f"No drift was confirmed in {counted(probe.probes, 'probe')}, but "
            f"{'; and '.join(reasons)}."
        )
    else:
        lines = counted(len(probe.lines), "changed line")
        text = (
            f"No drift in {counted(probe.probes, 'probe')} and {counted(len(pins), 'pin')}. They "
            f"reached {len(probe.lines) - len(missed):,} of {lines}, and the pins caught "
            f"{_caught(held_out)}."
        )
        if owners := sorted({line.owner for line in missed if line.owner}):
            text += f" The other lines are in {listed(owners)}, with a HOLDS of its own."
    return Finding(
        id="refactor",
        scope=scope | {"function": target},
        value=probe.drifting / probe.probes if probe.probes else None,
        n=probe.probes,
        verdict=verdict_of(holds=not thin, fails=bool(drifts), unseen=unseen),
        unseen=tuple(f"{target}: {part}." for part in unseen),
        text=text,
        details={
            "witness": drifts[0]["witness"] if drifts else None,
            "drifts": drifts,
            "drifting": probe.drifting,
            "returned": probe.returned,
            "flaky": probe.flaky,
            "unfinished": probe.unfinished,
            "pins": len(pins),
            "pins_failed": len(broken),
            "changed_lines": len(probe.lines),
            "reached_lines": len(probe.lines) - len(missed),
            "unreached": [line.model_dump(exclude={"reached", "owner"}) for line in unreached],
            "stray": probe.stray and _drift(probe.stray),
            "seconds": probe.seconds,
        },
    )


def _reasons(
    problem: str | None, probe: ProbeRecord, held_out: Sequence[bool], broken: int, unreached: int
) -> Iterator[str]:
    """Yield whatever keeps a target with no drift from holding."""
    if problem:
        yield problem
        return
    if broken:
        yield f"it fails {counted(broken, 'pin')}, by no drift that could be confirmed"
    if unreached:
        yield (
            f"{unreached:,} of {counted(len(probe.lines), 'changed line')} "
            f"{'was' if unreached == 1 else 'were'} not wholly reached"
        )
    if not held_out:
        yield "no bug could be planted to test the pins"
    elif 2 * sum(held_out) <= len(held_out):
        yield f"the pins caught {_caught(held_out)}, too few"


def _all_raised(probe: ProbeRecord, pins: Sequence[Pin]) -> Iterator[str]:
    if probe.probes and not probe.returned:
        raised = Counter(seen["raises"] for pin in pins for seen in pin.seen if "raises" in seen)
        such = "".join(f", such as {name}" for name, _ in raised.most_common(1))
        hint = " (is an import missing?)" * ("NameError" in such)
        yield f"the original raised an exception on every one{such}{hint}"


def _unseen(probe: ProbeRecord, pins: Sequence[Pin]) -> Iterator[str]:
    """Yield the signs that the change bears on something that was not compared."""
    results = [
        s.get(aspect, "") for pin in pins for s in pin.seen for aspect in ("returns", "yields")
    ]
    if any(FUNCTION in text for text in results):
        yield "it returns a function, which was not called"
    elif any(OPAQUE in text for text in results):
        yield "it returns an object that cannot be looked into"
    if probe.flaky:
        yield (
            f"with the same seeds, {counted(probe.flaky, 'probe')} differed in what varies from "
            "run to run"
        )


def _caught(held_out: Sequence[bool]) -> str:
    return f"{sum(held_out):,} of {counted(len(held_out), 'held-out bug')}"


def _drift(drift: Drift) -> dict[str, Any]:
    original, candidate = outcomes(drift)
    return {
        "witness": plain(drift.steps),
        "original": original,
        "candidate": candidate,
        "unsteady": drift.unsteady,
    } | ({"clock": _STARTED} if drift.clock else {})


def _score(mutants: Sequence[Planted], scope: dict[str, str]) -> Finding:
    held_out = [mutant.caught for mutant in mutants if mutant.held_out]
    others = [mutant for mutant in mutants if not mutant.held_out]
    strengthened = sum(mutant.strengthened for mutant in others)
    text = f"The pins caught {_caught(held_out)}."
    if others:
        text += (
            f" Of {len(others):,} more, they caught "
            f"{sum(m.caught for m in others) - strengthened:,} at once"
            f"{f', and {strengthened:,} more once they were strengthened' * bool(strengthened)}."
        )
    survivors = [m.model_dump(exclude={"caught", "strengthened"}) for m in mutants if not m.caught]
    return Finding(
        id="mutation_score",
        scope=scope,
        value=sum(held_out) / len(held_out) if held_out else None,
        n=len(held_out),
        text=text if mutants else "No bug was planted.",
        details={
            "caught": sum(held_out),
            "planted": len(mutants),
            "strengthened": strengthened,
            "survivors": survivors if scope else [],
        },
    )


def _surveyed(records: Records) -> Iterator[Finding]:
    if (survey := records.survey) is None:
        return
    means = listed(survey.isolation)
    text = f"The code ran under Python {survey.python}, "
    text += (
        f"confined by {means}."
        if is_isolated(survey.isolation)
        else (
            f"with no isolation{f' but {means}' * bool(means)}: only limits, and a guard against "
            "accidents."
        )
    )
    if "nebius" in survey.isolation:
        text += " The Nebius back end had never been run against the service when it was released."
    yield Finding(
        id="survey",
        n=len(survey.entries),
        text=text,
        details=survey.model_dump(exclude={"stage", "fields", "method"})
        | {"isolated": is_isolated(survey.isolation)},
    )
    for target, record in records.pinned.items():
        pins = records.pins(target)
        yield Finding(
            id="pins",
            scope={"function": target},
            n=len(pins),
            text=f"{target} has no pins: {record.problem}."
            if record.problem
            else f"{target} has {counted(len(pins), 'pin')}, each run {record.runs} times.",
            details=record.model_dump(include={"signatures", "recorded", "runs", "flaky"})
            | {"example": plain(record.example) if record.example else None},
        )
