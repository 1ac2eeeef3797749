"""From the stages' records to verdicts. The words in a record are data, and pass through."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

from trueplumb.engine.results import Results
from trueplumb.evidence.findings import Finding
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import Plan
from trueplumb.evidence.verdicts import verdict_of, worst_of
from trueplumb.metrics.usage import Tally, usage_findings
from trueplumb.models.lineup import Lineup
from trueplumb.refactor import findings as typed
from trueplumb.refactor.guest.descriptions import FUNCTION, OPAQUE
from trueplumb.refactor.inputs.cases import is_case
from trueplumb.refactor.plan.experiment import METHOD, settings_of
from trueplumb.refactor.plan.proposals import STYLES, requests_of
from trueplumb.refactor.records import (
    CandidateRecord,
    DossierRecord,
    Doubt,
    Edit,
    PinRecord,
    Planted,
    ProbedLine,
    ProbeRecord,
    Records,
)
from trueplumb.refactor.sandbox.local import is_isolated

# So many bugs on the changed lines, if all or none are noticed, show whether probes see those.
_TELLING = 3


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
    edits = {edit.label for own in records.candidates.values() for edit in own.edits}
    yield from (_score([], {"function": name}) for name in sorted(edits - records.planted.keys()))
    if survey := records.survey:
        about = typed.SurveyDetails(**dict(survey), isolated=is_isolated(survey.isolation))
        yield Finding(id="survey", n=len(survey.entries), details=about.dump())
    for name, pinned in records.pinned.items():
        fields = pinned.model_dump(include={"signatures", "recorded", "runs", "flaky", "problem"})
        details = typed.PinsDetails(**fields, example_steps=pinned.example).dump()
        scope = {"function": name}
        yield Finding(id="pins", scope=scope, n=len(records.pins(name)), details=details)


def _of_candidate(records: Records, name: str, scope: dict[str, str]) -> list[Finding]:
    record = records.candidates.get(name, CandidateRecord(candidate=name))
    evidence = Evidence(records, record)
    functions = [evidence.rulings[label].finding(scope, label) for label in evidence.edits]
    unseen = [*_texts(record.gaps), *(part for finding in functions for part in finding.unseen)]
    if evidence.is_earlier and all(functions):
        unseen.append("earlier_method")
    probed = [evidence.probed[label] for label in evidence.probed]
    probes, drifting = sum(own.probes for own in probed), sum(own.drifting for own in probed)
    details = typed.CandidateDetails(
        **record.model_dump(include={"candidate", "by", "notes", "problem", "review"}),
        gaps=_texts(record.gaps),
        causes=_causes(record.gaps),
        drifting=drifting,
        tried=name in records.candidates,
    )
    # A change that edits no function, such as one of comments and imports, is no untested one.
    verdicts = [finding.verdict for finding in functions] or ["HOLDS"] * record.same
    whole = Finding(
        id="refactor",
        scope=scope,
        value=drifting / probes if probes else None,
        n=probes,
        verdict=worst_of(verdicts, unseen),
        unseen=tuple(unseen),
        gates=True,
        details=details.dump(),
    )
    return [whole, *functions]


class _Ruling:
    """A function's `details`, from so many `probes`, with what they left `unseen`."""

    def __init__(self, details: typed.FunctionDetails, probes: int, unseen: list[str]) -> None:
        self.details, self.probes, self.unseen = details, probes, unseen
        holds, fails = not details.lacks, bool(details.observed)
        self.verdict = verdict_of(holds=holds, fails=fails, unseen=unseen)

    def but(self, unseen: list[str] | None = None, **details: Any) -> "_Ruling":
        changed = self.details.model_copy(update=details)
        return _Ruling(changed, self.probes, self.unseen if unseen is None else unseen)

    def finding(self, scope: dict[str, str], label: str) -> Finding:
        return Finding(
            id="refactor",
            scope=scope | {"function": label},
            value=self.details.drifting / self.probes if self.probes else None,
            n=self.probes,
            verdict=self.verdict,
            unseen=tuple(self.unseen),
            details=self.details.dump(),
        )


class Evidence:
    """What the records show of a candidate. `failing` are the functions that have a witness.

    `rulings` are those of its `edits`, and of the callers that were `probed` for their sake.
    """

    def __init__(self, records: Records, candidate: CandidateRecord) -> None:
        self._records, self._candidate = records, candidate
        self.is_earlier = records.survey is not None and records.survey.method < METHOD
        self.edits = {own: Edit(label=own) for own in candidate.broken}
        self.edits |= {own.label: own for own in candidate.edits}
        self.probed = {t: own for (c, t), own in records.probed.items() if c == candidate.candidate}
        self.failing = {label for label, own in self.probed.items() if own.drifts}
        self._reached = _reached(own for own in self.probed.values() if not own.drifts)
        callers = (caller for own in self.edits.values() for caller in own.callers)
        labels = [*dict.fromkeys([*self.edits, *callers, *self.probed])]
        self.rulings, self._held = dict[str, _Ruling](), set[str]()
        # A function that holds answers for its own lines, so its callers need not reach them.
        for _ in (*labels, 0):
            before = {label: own.verdict for label, own in self.rulings.items()}
            self._own = {label: self._of_probes(label) for label in labels}
            self.rulings = {label: self._of_edit(label) for label in labels}
            self._held = {label for label in labels if self.rulings[label].verdict == "HOLDS"}
            if before == {label: own.verdict for label, own in self.rulings.items()}:
                break

    def is_wanted(self, label: str) -> bool:
        """Say whether a caller's probes could decide a private function."""
        waiting = (own for own in self.edits.values() if label in own.callers)
        return any(
            self.rulings[own.label].verdict != "HOLDS"
            and not self.failing & {*own.callers}
            and own.way == "private"
            for own in waiting
        )

    def is_short(self, label: str) -> bool:
        """Say whether more probes could decide a function."""
        own = self._own[label]
        return bool(own.details.unreached) or "out_of_time" in {c.cause for c in own.details.causes}

    def _of_edit(self, label: str) -> _Ruling:
        edit, own = self.edits.get(label), self._own[label]
        if edit is None or self.is_earlier:
            return own
        if edit.way == "proved" and label not in self.probed:
            own = _Ruling(_blank(proved=True), 0, [])
        elif edit.way == "through" or (edit.way == "private" and own.verdict != "HOLDS"):
            own = self._through(edit, own)
        return own.but(**edit.model_dump(include={"edited", "file", "line", "now"}))

    def _through(self, edit: Edit, direct: _Ruling) -> _Ruling:
        """Rule on a private function by its callers, after any `direct` calls of it."""
        rulings = {own: self.rulings.get(own, self._own[own]) for own in edit.callers}
        is_direct, differs = edit.way == "private", direct.verdict == "FAILS"
        for caller, ruling in rulings.items():
            ran = {*self.probed[caller].ran} if caller in self.probed else set()
            is_alone = ran - {caller} == {edit.label} and caller not in self.edits
            is_blamed = edit.label in ran and (differs or is_alone or not is_direct)
            if ruling.verdict == "FAILS" and is_blamed:
                return ruling.but(through=[caller], proved=False)
        held = [caller for caller, own in rulings.items() if own.verdict == "HOLDS"]
        probed = [own for label, own in self.probed.items() if label != edit.label]
        lines = {_place(line): line for own in probed for line in own.lines}
        own = [line for line in lines.values() if line.owner == edit.label]
        seen = _reached(own for own in probed if own.target in self._held)
        # A caller that holds by its text alone has run nothing.
        is_shown = any(caller in self.probed for caller in held) and bool(own or not is_direct)
        is_shown &= all(_place(line) in seen for line in own)
        is_whole = len(held) == len(rulings)
        if not is_direct or (differs and edit.adapted == "all"):
            is_sound = is_shown and is_whole
        else:
            is_sound = is_shown and not differs and not _is_doubted(direct)
        if is_sound:
            return _summed([rulings[caller] for caller in held], own).but(through=held)
        if is_direct and not (differs and self._may_be_unmet(edit, direct)):
            return direct
        if differs:
            stray, doubts = direct.details.observed[0], ["only_direct"]
            return direct.but(doubts, observed=[], observed_stray=stray, drifting=0, lacks=[])
        open_ = [caller for caller in rulings if caller not in held]
        missed = [line for line in own if _place(line) not in _reached(probed)]
        counts = {"changed_lines": len(own), "reached_lines": len(own) - len(missed)}
        blank = _blank(
            through=open_ or held, unreached=missed, lacks=_keys(unreached=missed), **counts
        )
        return _Ruling(blank, 0, ["callers" if rulings else "no_callers"])

    def _may_be_unmet(self, edit: Edit, direct: _Ruling) -> bool:
        """Say whether a private function may differ only on what its callers never give it.

        With callers that cannot be run, it is held to its inputs as a public function is.
        """
        steps = (drift.steps for drift in direct.details.observed)
        is_tested = any(is_case(own) and "={" not in own[-1] for own in steps)
        are_run = (own not in self.probed or self.probed[own].returned for own in edit.callers)
        return edit.adapted != "none" or (any(are_run) and not is_tested)

    def _of_probes(self, label: str) -> _Ruling:
        records, candidate = self._records, self._candidate
        is_over = not self.is_earlier and isinstance(records.every[-1], DossierRecord)
        stopped = ProbeRecord(candidate=candidate.candidate, target=label, doubts=["stopped"])
        probe, planted = self.probed.get(label, stopped), records.planted.get(label)
        # A witness needs no planted bug, and nor does a doubt that the code can be imported.
        is_unplanted = not (planted or probe.drifts or label not in records.pinned)
        if (probe is stopped or (is_unplanted and not is_over)) and not self.is_earlier:
            return _Ruling(_blank(), 0, ["out_of_time" if is_over else "stopped"])
        pins, mutants = records.pins(label), planted.mutants if planted else []
        held_out = [mutant for mutant in mutants if mutant.held_out]
        noticed, on_edit = sum(m.is_noticed for m in held_out), [m for m in mutants if m.on_edit]
        missed = [line for line in probe.lines if not line.reached]
        unreached = [
            line
            for line in missed
            if line.owner not in self._held and not (line.helper and _place(line) in self._reached)
        ]
        aspects = ("returns", "yields", "calls", "asks")
        steps = [seen for pin in pins for seen in pin.seen]
        results = [seen.get(aspect, "") for seen in steps for aspect in aspects]
        raised = Counter(seen["raises"] for seen in steps if "raises" in seen)
        returns_function = self.is_earlier and any(FUNCTION in text for text in results)
        uncompared = _keys(
            returns_function=returns_function,
            returns_opaque=not returns_function and any(OPAQUE in text for text in results),
            flaky=probe.flaky,
        )
        # Where every change that an edit makes was accepted, there is nothing left to show.
        is_waived, excused = (probe.review.every, probe.review.pins) if probe.review else (False, 0)
        doubts = [] if probe.drifts or is_waived else [*probe.doubts, *uncompared]
        if is_unplanted and not (self.is_earlier or is_waived):
            doubts.append(
                Doubt(cause="out_of_time", text="the time ran out before bugs were planted")
            )
        failed = len(candidate.broken.get(label, probe.broken)) - excused
        # Bugs beside the edit only make up the number, and say less than those in it.
        is_seen = len(on_edit) >= _TELLING and all(own.is_noticed for own in on_edit)
        thin = _keys(
            pins_failed=failed,
            unreached=unreached,
            no_bugs=self.is_earlier and not held_out,
            few_caught=held_out and 2 * noticed <= len(held_out) and not is_seen,
            edit_unseen=len(on_edit) >= _TELLING and not any(m.is_noticed for m in on_edit),
            all_raised=probe.probes and not probe.returned and self._should_return(label),
        )
        pinned = records.pinned.get(label, PinRecord(target=label))
        problem, cause = pinned.problem, pinned.cause
        why = [Doubt(cause=cause, text=problem)] if problem and not self.is_earlier else []
        owners = {line.owner for line in missed if line.owner}
        details = typed.FunctionDetails(
            **probe.model_dump(include={"drifting", "returned", "flaky", "unfinished", "seconds"}),
            pins=len(pins),
            pins_failed=failed,
            changed_lines=len(probe.lines),
            reached_lines=len(probe.lines) - len(missed),
            unreached=[*unreached],
            held_out=len(held_out),
            caught=sum(mutant.caught for mutant in held_out),
            caught_by_probes=sum(mutant.by_probes for mutant in held_out),
            lacks=[] if is_waived else [problem] if problem else thin,
            causes=_causes([*doubts, *why]),
            owners=sorted(owners if self.is_earlier else owners & self._held),
            raised=max(raised, key=raised.__getitem__, default=None),
            observed=probe.drifts,
            observed_stray=probe.stray,
            review=probe.review,
        )
        return _Ruling(details, probe.probes, _texts(doubts))

    def _should_return(self, label: str) -> bool:
        """Say whether a function is not there only to raise, and no pin saw it do anything else."""
        pins = () if self.is_earlier else self._records.pins(label)
        has_returned = any(all("raises" not in seen for seen in pin.seen) for pin in pins)
        return not has_returned and not (label in self.edits and self.edits[label].only_raises)


def _is_doubted(ruling: _Ruling) -> bool:
    """Say whether direct calls left a doubt that calls from elsewhere would not lift."""
    causes = {own.cause for own in ruling.details.causes if own.text in ruling.unseen}
    return bool(causes - {"out_of_time", "blocked", "parameter"} or ruling.details.pins_failed)


def _summed(rulings: Sequence[_Ruling], lines: Collection[ProbedLine]) -> _Ruling:
    """Add up the counts of the callers that hold, for a helper with these changed lines."""
    counts = ("returned", "unfinished", "pins", "seconds", "held_out", "caught", "caught_by_probes")
    sums = {name: sum(getattr(own.details, name) for own in rulings) for name in counts}
    details = _blank(**sums, changed_lines=len(lines), reached_lines=len(lines))
    return _Ruling(details, sum(own.probes for own in rulings), [])


def _blank(**fields: Any) -> typed.FunctionDetails:
    counts = (
        "drifting returned flaky unfinished pins pins_failed changed_lines reached_lines seconds"
    )
    zeros = dict.fromkeys(counts.split(), 0)
    return typed.FunctionDetails.model_validate({**zeros, "unreached": [], **fields})


def _place(line: ProbedLine) -> tuple[str, str, int]:
    return line.version, line.file, line.line


def _reached(records: Iterable[ProbeRecord]) -> set[tuple[str, str, int]]:
    return {_place(line) for record in records for line in record.lines if line.reached}


def _texts(doubts: Iterable[Doubt | str]) -> list[str]:
    return [own.text if isinstance(own, Doubt) else own for own in doubts]


def _causes(doubts: Iterable[Doubt | str]) -> list[Doubt]:
    return [own for own in doubts if isinstance(own, Doubt)]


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
