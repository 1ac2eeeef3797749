"""From the stages' records to verdicts. The words in a record are data, and pass through."""

from collections import Counter
from collections.abc import Iterator, Sequence

from trueplumb.engine.results import Results
from trueplumb.evidence.findings import Finding
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import Plan
from trueplumb.evidence.verdicts import verdict_of, worst_of
from trueplumb.metrics.usage import Tally, usage_findings
from trueplumb.models.lineup import Lineup
from trueplumb.refactor import findings as typed
from trueplumb.refactor.guest.descriptions import FUNCTION, OPAQUE
from trueplumb.refactor.plan.experiment import METHOD, settings_of
from trueplumb.refactor.plan.proposals import STYLES, requests_of
from trueplumb.refactor.records import CandidateRecord, Planted, ProbeRecord, Records
from trueplumb.refactor.sandbox.local import is_isolated


def derive(plan: Plan, ledger: Ledger) -> list[Finding]:
    """Return the verdicts and, if a model proposed, what the asking came to."""
    findings = [*_of_records(Records(ledger), settings_of(plan).candidate)]
    for model, route in Lineup.of(plan).routes.items():
        results = Results(ledger, route, requests_of(plan), in_order=False)
        tally = Tally(model, len(STYLES), results.uses, [*STYLES].__getitem__, "rewrites")
        for at, answer, *_ in results:
            tally.add(at, answer)
        findings += usage_findings([tally], ledger, alpha=0.05)
    return findings


def _of_records(records: Records, rewrite: str | None) -> Iterator[Finding]:
    """`rewrite` names the user's candidate. With none, they are a model's."""
    for name in [rewrite] if rewrite else STYLES:
        yield from _of_candidate(records, name, {} if rewrite else {"candidate": name})
    yield _score([mutant for own in records.planted.values() for mutant in own.mutants], {})
    yield from (_score(own.mutants, {"function": name}) for name, own in records.planted.items())
    if survey := records.survey:
        about = typed.SurveyDetails(**dict(survey), isolated=is_isolated(survey.isolation))
        yield Finding(id="survey", n=len(survey.entries), details=about.dump())
    for name, pinned in records.pinned.items():
        fields = pinned.model_dump(include={"signatures", "recorded", "runs", "flaky", "problem"})
        details = typed.PinsDetails(**fields, example_steps=pinned.example).dump()
        scope = {"function": name}
        yield Finding(id="pins", scope=scope, n=len(records.pins(name)), details=details)


def _of_candidate(records: Records, name: str, scope: dict[str, str]) -> list[Finding]:
    record, held = records.candidates.get(name, CandidateRecord(candidate=name)), set[str]()
    # A function that holds answers for its own lines, so its callers need not reach them.
    while True:
        functions = [_of_function(records, record, own, scope, held) for own in record.broken]
        if held == (held := {f.scope["function"] for f in functions if f.verdict == "HOLDS"}):
            break
    unseen = [*record.gaps, *(part for finding in functions for part in finding.unseen)]
    if records.survey and records.survey.method < METHOD and all(functions):
        unseen.append("earlier_method")
    probes = sum(finding.n for finding in functions)
    details = typed.CandidateDetails(
        **dict(record),
        drifting=sum(typed.FunctionDetails.of(finding).drifting for finding in functions),
        tried=name in records.candidates,
    )
    whole = Finding(
        id="refactor",
        scope=scope,
        value=details.drifting / probes if probes else None,
        n=probes,
        verdict=worst_of((finding.verdict for finding in functions), unseen),
        unseen=tuple(unseen),
        gates=True,
        details=details.dump(),
    )
    return [whole, *functions]


def _of_function(
    records: Records, candidate: CandidateRecord, target: str, scope: dict[str, str], held: set[str]
) -> Finding:
    stopped = ProbeRecord(candidate=candidate.candidate, target=target, doubts=["stopped"])
    probe, pins = records.probed.get((candidate.candidate, target), stopped), records.pins(target)
    held_out = [mutant.caught for mutant in records.planted[target].mutants if mutant.held_out]
    missed = [line for line in probe.lines if not line.reached]
    unreached = [line for line in missed if line.owner not in held]
    steps = [seen for pin in pins for seen in pin.seen]
    results = [seen.get(aspect, "") for seen in steps for aspect in ("returns", "yields")]
    raised = Counter(seen["raises"] for seen in steps if "raises" in seen)
    returns_function = any(FUNCTION in text for text in results)
    uncompared = _keys(
        returns_function=returns_function,
        returns_opaque=not returns_function and any(OPAQUE in text for text in results),
        flaky=probe.flaky,
    )
    # Where every change that an edit makes was accepted, there is nothing left to show.
    is_waived, excused = (probe.review.every, probe.review.pins) if probe.review else (False, 0)
    unseen = [] if probe.drifts or is_waived else [*probe.doubts, *uncompared]
    thin = _keys(
        pins_failed=len(candidate.broken[target]) - excused,
        unreached=unreached,
        no_bugs=not held_out,
        few_caught=held_out and 2 * sum(held_out) <= len(held_out),
        all_raised=probe.probes and not probe.returned,
    )
    problem = records.pinned[target].problem
    details = typed.FunctionDetails(
        **probe.model_dump(include={"drifting", "returned", "flaky", "unfinished", "seconds"}),
        pins=len(pins),
        pins_failed=len(candidate.broken[target]) - excused,
        changed_lines=len(probe.lines),
        reached_lines=len(probe.lines) - len(missed),
        unreached=[*unreached],
        held_out=len(held_out),
        caught=sum(held_out),
        lacks=[] if is_waived else [problem] if problem else thin,
        owners=sorted({line.owner for line in missed if line.owner}),
        raised=max(raised, key=raised.__getitem__, default=None),
        observed=probe.drifts,
        observed_stray=probe.stray,
        review=probe.review,
    )
    return Finding(
        id="refactor",
        scope=scope | {"function": target},
        value=probe.drifting / probe.probes if probe.probes else None,
        n=probe.probes,
        verdict=verdict_of(holds=not details.lacks, fails=bool(probe.drifts), unseen=unseen),
        unseen=tuple(unseen),
        details=details.dump(),
    )


def _keys(**conditions: object) -> list[str]:
    return [key for key, is_met in conditions.items() if is_met]


def _score(mutants: Sequence[Planted], scope: dict[str, str]) -> Finding:
    held_out = [mutant.caught for mutant in mutants if mutant.held_out]
    details = typed.ScoreDetails(
        caught=sum(held_out),
        planted=len(mutants),
        strengthened=sum(mutant.strengthened for mutant in mutants),
        survivors=[mutant for mutant in mutants if scope and not mutant.caught],
        at_once=sum(m.caught and not (m.held_out or m.strengthened) for m in mutants),
    )
    n, value = len(held_out), details.caught / len(held_out) if held_out else None
    return Finding(id="mutation_score", scope=scope, value=value, n=n, details=details.dump())
