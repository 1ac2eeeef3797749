"""Pin what the original does, and test the pins on planted bugs."""

import ast
import math
import time
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from trueplumb.phrases import shortened
from trueplumb.refactor.guest.descriptions import Seen
from trueplumb.refactor.inputs.cases import is_case
from trueplumb.refactor.inputs.literals import read_probe
from trueplumb.refactor.inputs.values import Value
from trueplumb.refactor.records import Pin, PinRecord, Planted, PlantRecord
from trueplumb.refactor.sandbox import lab
from trueplumb.refactor.sandbox.lab import MANY, Result, Steps, Version, in_common, is_fit, length
from trueplumb.refactor.sandbox.masks import varies
from trueplumb.refactor.search.fuzzer import Entry, Fuzzer
from trueplumb.refactor.search.setup import Setup
from trueplumb.refactor.search.subject import Subject
from trueplumb.refactor.source.mutants import Mutant
from trueplumb.refactor.source.units import risks_of
from trueplumb.refactor.witnesses import in_a_line

_USUAL, _MOST_PINS, _FEWEST_PINS, _FEWEST_HELD_OUT, _RESERVE = 12, 60, 24, 6, 1_500
# With fewer seconds than this before its turn is cut short, a function gets the fewest pins.
_AMPLE = 6
# The processor seconds that one run of a function's pins should take at most.
_PINS_TAKE = 0.4
_VARYING = {"hash seed", "randomness"}


def pin(fuzzer: Fuzzer, seconds: float, setup: Setup) -> PinRecord:
    """Search the original for a short probe of each thing that it does, and run each again."""
    subject, fitting = fuzzer.subject, defaultdict[int, list[Steps]](list)
    record = PinRecord(target=subject.target.label, signatures=subject.signatures)
    if subject.problem:
        is_there = not subject.original.failure(subject.target.module)
        record.problem, record.cause = (
            subject.problem,
            "unbuildable" if is_there else "unimportable",
        )
        return record
    fuzzer.aimed, drawn = frozenset(p.number for p in setup.edited(subject.target)), list[Value]()
    for batch in fuzzer.batches(seconds):
        for value, result in batch:
            if result["mood"] == "ran" and len(alike := fitting[result["outcome"]]) < 4 * _USUAL:
                alike.append(value.steps)
                drawn.append(value)
    # The shortest probes are mostly zeros and empty texts, which hide a bug in arithmetic.
    usual = [
        steps
        for own in fitting.values()
        for steps in sorted(own, key=length)[:: math.ceil(len(own) / (2 * _USUAL // len(fitting)))]
    ]
    entries = sorted(fuzzer.kept, key=lambda e: (not e.reached & fuzzer.aimed, len(str(e.value))))
    covering, reached = list[Steps](), set[int]()
    for entry in entries:
        if not entry.reached <= reached:
            covering.append(entry.value.steps)
        reached |= entry.reached
    generated = _distinct([*covering, *usual, *(entry.value.steps for entry in entries)])
    most = max(_MOST_PINS, len(covering)) if setup.budget.room > _AMPLE else _FEWEST_PINS
    # Each pin is run some dozens of times.
    affordable = int(_PINS_TAKE * setup.budget.ease / fuzzer.pace)
    most = min(most, max(affordable, len(covering), _FEWEST_PINS // 2))
    recorded = [value.steps for value in subject.recorded]
    probes = _distinct([*recorded, *generated[:most]])
    probes, runs = _repeated(subject, probes, setup)
    fuzzer.pinned = [Entry(own, frozenset(), [], 0) for own in drawn if own.steps in probes]
    steady = in_common(runs)
    flaky = [steps for steps, seen in zip(probes, steady, strict=True) if varies(seen)]
    record.pins, record.runs = _pins(probes, steady), len(runs)
    record.recorded = sum(own.steps in recorded for own in record.pins)
    record.flaky, record.example = len(flaky), min(flaky, key=length, default=[])
    record.problem = None if record.pins else _why_none(flaky, fuzzer)
    return record


class Planter:
    """Runs mutants against pins. Half of them strengthen the pins, and the others score them."""

    def __init__(self, fuzzer: Fuzzer, pinned: PinRecord, setup: Setup) -> None:
        self._fuzzer, self._harness, self._setup = fuzzer, fuzzer.subject.harness, setup
        self._pins, self._runs = pinned.pins, range(pinned.runs)
        self._record = PlantRecord(target=pinned.target)

    def plant(self, to_search: float, seconds: float) -> PlantRecord:
        """Plant as many bugs as there is time for, and a few that are held out in any case.

        A run that was resumed first takes some time `to_search` again from the pins.
        """
        fuzzer, subject, record = self._fuzzer, self._fuzzer.subject, self._record
        if not self._pins or subject.problem:
            return record
        if not fuzzer.reached:
            fuzzer.waiting = [read_probe(own.steps) for own in self._pins]
            list(fuzzer.batches(to_search))
        # The versions are compared on the same seeds, and so a bug may show where a pin is masked.
        masked = [own.steps for own in self._pins if varies(own.seen) and not is_case(own.steps)]
        seeded = self._steady(masked, range(1))
        self._pins = seeded + [own for own in self._pins if own.steps not in masked]
        # Code that keeps no state passes its pins without a new import for each, which is quicker.
        control = self._run(self._pins, self._setup.bugged, fresh=False)
        self._fresh = any(result.get("differs", True) for result in control)
        self._limit = min(0.03 + 20 * max(result["seconds"] for result in control), lab.LIMIT)
        # Were the bugs' switches to change what a pin sees, every bug would seem caught.
        if self._fresh:
            self._pins = [own for own in self._pins if self._passes(own)]
        started, places, survivors = time.monotonic(), subject.original.marks.places, []
        entered = {(own.file, own.line) for own in places if own.number in fuzzer.reached}
        mutants = self._setup.bugs.drawn(subject.target, entered, subject.seed("plant"))
        if all(is_case(own.steps) for own in self._pins):
            mutants = [own for own in mutants if own.line]
        for mutant in mutants[1::2]:
            if time.monotonic() - started > 0.3 * seconds:
                break
            if self._catcher(mutant, self._pins):
                self._note(mutant, held_out=False, caught=True)
            else:
                survivors.append(mutant)
        reserve = self._reserve(0.2 * seconds) if survivors else []
        for mutant in survivors:
            own = reserve if time.monotonic() - started < 0.8 * seconds else []
            catcher = self._catcher(mutant, record.pins + own, seconds=0.1 * seconds)
            caught = catcher is not None and self._strengthen(mutant, catcher)
            self._note(mutant, held_out=False, caught=caught, strengthened=caught)
        # The added pins are run as often as the others were, which is too slow to do for each.
        if len(self._runs) > len(MANY):
            record.pins = self._steady([own.steps for own in record.pins], self._runs)
        missed = list[tuple[Mutant, Planted]]()
        for at, mutant in enumerate(mutants[::2]):
            if at >= _FEWEST_HELD_OUT and time.monotonic() - started > seconds:
                break
            caught = self._catcher(mutant, self._pins + record.pins) is not None
            planted = self._note(mutant, held_out=True, caught=caught)
            missed += [] if caught else [(mutant, planted)]
        # A verdict rests on all of the probes, and those may notice what the pins do not.
        held_out = sum(own.held_out for own in record.mutants)
        is_blind = not any(own.caught for own in record.mutants if own.on_edit)
        for mutant, planted in missed if is_blind or 2 * len(missed) >= held_out else ():
            reserve = reserve or self._reserve(0.2 * seconds)
            planted.by_probes = self._catcher(mutant, reserve, seconds=seconds / 8) is not None
        record.mutants.sort(key=lambda own: (own.file, own.line))
        return record

    def _note(self, mutant: Mutant, **outcome: bool) -> Planted:
        was, now = shortened(ast.unparse(mutant.node), 70), shortened(mutant.now, 70)
        planted = Planted(file=mutant.file, line=mutant.node.lineno, was=was, now=now, **outcome)
        planted.on_edit = self._setup.bugs.is_on_edit(self._fuzzer.subject.target, mutant)
        self._record.mutants.append(planted)
        return planted

    def _passes(self, pin: Pin) -> bool:
        return not self._run([pin], self._setup.bugged, fresh=False)[0].get("differs", True)

    def _reserve(self, seconds: float) -> list[Pin]:
        """Return more probes that could be pins, the short ones first."""
        deadline, pins = time.monotonic() + seconds, list[Pin]()
        values = [entry.value for entry in self._fuzzer.kept]
        while (values := values or self._fuzzer.drawn(100)) and len(pins) < _RESERVE:
            probes, values = [value.steps for value in values[:100]], values[100:]
            pins += self._steady(probes, self._runs[:2], seconds)
            if time.monotonic() > deadline:
                break
        return sorted(pins, key=lambda own: length(own.steps))

    def _strengthen(self, mutant: Mutant, catcher: Pin) -> bool:
        if catcher in self._record.pins:
            return True
        steady = self._steady([catcher.steps], self._runs[: len(MANY)])
        if caught := self._catcher(mutant, steady):
            self._record.pins.append(caught)
        return caught is not None

    def _steady(self, probes: list[Steps], settings: range, seconds: float = 60) -> list[Pin]:
        return _pins(probes, self._harness.steady(probes, settings, seconds))

    def _catcher(self, mutant: Mutant, pins: Sequence[Pin], **more: Any) -> Pin | None:
        """Return the first pin that a mutant fails."""
        version, more = self._setup.bugged, more | {"fresh": self._fresh, "limit": self._limit}
        if mutant.line:
            more["omitted"] = self._setup.bugs.numbers[mutant]
        else:
            version, pins = self._harness.original, [p for p in pins if not is_case(p.steps)]
            more["overlay"] = {mutant.file: mutant.planted(version.program)}
        results = self._run(pins, version, **more) if pins else []
        return pins[len(results) - 1] if pins and results[-1].get("differs", True) else None

    def _run(self, pins: Sequence[Pin], version: Version, **more: Any) -> list[Result]:
        probes, expected = [own.steps for own in pins], [own.seen for own in pins]
        return self._harness.run([version], probes, expected=expected, **more)


def _repeated(
    subject: Subject, probes: Sequence[Steps], setup: Setup
) -> tuple[list[Steps], list[list[Result]]]:
    """Return the probes that fit, and their runs: the more, the likelier they are to vary.

    Each further run needs an interpreter, which there may be no time to start.
    """
    harness, risks = subject.harness, risks_of(subject.target.units)
    first = harness.each(harness.original, probes)
    fit = [steps for steps, result in zip(probes, first, strict=True) if is_fit(result)]
    runs = [[*filter(is_fit, first)], *harness.repeated(fit, lab.FEW[1:])]
    each = setup.starting + 2 * sum(result["seconds"] for result in first)
    share = 0.4 if any(map(varies, in_common(runs))) else 0.1 * bool(risks & _VARYING)
    share *= setup.budget.ease
    if share and len(MANY) * each < share * setup.budget.room:
        runs += harness.repeated(fit, MANY[len(runs) :])
        is_due = "hash seed" in risks and any(map(varies, in_common(runs)))
        if is_due and len(lab.MORE) * each < 0.4 * setup.budget.room:
            runs += harness.repeated(fit, lab.MORE)
    return fit, runs


def _pins(probes: Sequence[Steps], steady: Sequence[list[Seen] | None]) -> list[Pin]:
    return [Pin(steps=steps, seen=seen) for steps, seen in zip(probes, steady, strict=True) if seen]


def _distinct(probes: Sequence[Steps]) -> list[Steps]:
    return list({"\n".join(steps): steps for steps in probes}.values())


def _why_none(flaky: Sequence[Steps], fuzzer: Fuzzer) -> str:
    if flaky:
        return "the original does something else on every run"
    if fuzzer.unfinished:
        return "the original ran out of time or memory, or ended its process, on the inputs tried"
    harness, text = fuzzer.subject.harness, "no input that was tried suited it"
    for steps in sorted((value.steps for value in fuzzer.drawn(10)), key=length)[:1]:
        (result,) = harness.run([harness.original], [steps], seen=True)
        if error := next((own["raises"] for own in result["seen"] if "raises" in own), None):
            text += f"; for example, {in_a_line(steps)} raises {error}"
    return text
