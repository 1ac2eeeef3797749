"""Pin what the original does, and test the pins on planted bugs."""

import ast
import math
import time
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from trueplumb.phrases import shortened
from trueplumb.refactor.guest.descriptions import Seen
from trueplumb.refactor.inputs.literals import read_probe
from trueplumb.refactor.records import Pin, PinRecord, Planted, PlantRecord
from trueplumb.refactor.sandbox import lab
from trueplumb.refactor.sandbox.lab import MANY, Result, Steps, in_common, is_fit, length
from trueplumb.refactor.sandbox.masks import varies
from trueplumb.refactor.search.fuzzer import Fuzzer
from trueplumb.refactor.search.subject import Subject
from trueplumb.refactor.source.mutants import Mutant, mutants_of
from trueplumb.refactor.source.units import risks_of
from trueplumb.spelling import named

_USUAL, _MOST_PINS, _FEWEST_HELD_OUT, _RESERVE = 12, 60, 8, 1_500


def pin(fuzzer: Fuzzer, seconds: float) -> PinRecord:
    """Search the original for a short probe of each thing that it does, and run each again."""
    subject, fitting = fuzzer.subject, defaultdict[int, list[Steps]](list)
    record = PinRecord(target=subject.target.label, signatures=subject.signatures)
    if subject.problem:
        return record.model_copy(update={"problem": subject.problem})
    for batch in fuzzer.batches(seconds):
        for value, result in batch:
            if result["mood"] == "ran" and len(alike := fitting[result["outcome"]]) < 4 * _USUAL:
                alike.append(value.steps)
    # The shortest probes are mostly zeros and empty texts, which hide a bug in arithmetic.
    usual = [
        steps
        for own in fitting.values()
        for steps in sorted(own, key=length)[:: math.ceil(len(own) / (2 * _USUAL // len(fitting)))]
    ]
    entries = sorted(fuzzer.kept, key=lambda entry: len(str(entry.value)))
    covering, reached = list[Steps](), set[int]()
    for entry in entries:
        if not entry.reached <= reached:
            covering.append(entry.value.steps)
        reached |= entry.reached
    generated = _distinct([*covering, *usual, *(entry.value.steps for entry in entries)])
    recorded = [value.steps for value in subject.recorded]
    probes = _distinct([*recorded, *generated[: max(_MOST_PINS, len(covering))]])
    probes, runs = _repeated(subject, probes)
    steady = in_common(runs)
    flaky = [steps for steps, seen in zip(probes, steady, strict=True) if varies(seen)]
    record.pins, record.runs = _pins(probes, steady), len(runs)
    record.recorded = sum(own.steps in recorded for own in record.pins)
    record.flaky, record.example = len(flaky), min(flaky, key=length, default=[])
    record.problem = None if record.pins else _why_none(flaky, fuzzer)
    return record


class Planter:
    """Runs mutants against pins. Half of them strengthen the pins, and the others score them."""

    def __init__(self, fuzzer: Fuzzer, pinned: PinRecord) -> None:
        self._fuzzer, self._harness = fuzzer, fuzzer.subject.harness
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
        # Code that keeps no state passes its pins without a new import for each, which is quicker.
        control = self._run(self._pins, {}, fresh=False)
        self._fresh = any(result.get("differs", True) for result in control)
        self._limit = min(0.03 + 20 * max(result["seconds"] for result in control), lab.LIMIT)
        started, reached, survivors = time.monotonic(), {*fuzzer.reached, *fuzzer.at_import}, []
        entered = {(p.file, p.line) for p in subject.original.marks.places if p.number in reached}
        mutants = mutants_of(subject.target, subject.change, entered, subject.seed("plant"))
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
            catcher = self._catcher(mutant, record.pins + own)
            caught = catcher is not None and self._strengthen(mutant, catcher)
            self._note(mutant, held_out=False, caught=caught, strengthened=caught)
        # The added pins are run as often as the others were, which is too slow to do for each.
        if len(self._runs) > len(MANY):
            record.pins = self._steady([own.steps for own in record.pins], self._runs)
        for at, mutant in enumerate(mutants[::2]):
            if at >= _FEWEST_HELD_OUT and time.monotonic() - started > seconds:
                break
            caught = self._catcher(mutant, self._pins + record.pins) is not None
            self._note(mutant, held_out=True, caught=caught)
        record.mutants.sort(key=lambda own: (own.file, own.line))
        return record

    def _note(self, mutant: Mutant, **outcome: bool) -> None:
        was, now = shortened(ast.unparse(mutant.node), 70), shortened(mutant.now, 70)
        planted = Planted(file=mutant.file, line=mutant.node.lineno, was=was, now=now, **outcome)
        self._record.mutants.append(planted)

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

    def _catcher(self, mutant: Mutant, pins: Sequence[Pin]) -> Pin | None:
        """Return the first pin that a mutant fails."""
        overlay = {mutant.file: mutant.planted(self._harness.original.program)}
        results = self._run(pins, overlay, fresh=self._fresh, limit=self._limit) if pins else []
        return pins[len(results) - 1] if pins and results[-1].get("differs", True) else None

    def _run(self, pins: Sequence[Pin], overlay: dict[str, str], **more: Any) -> list[Result]:
        probes, expected = [own.steps for own in pins], [own.seen for own in pins]
        original = [self._harness.original]
        return self._harness.run(original, probes, expected=expected, overlay=overlay, **more)


def _repeated(subject: Subject, probes: Sequence[Steps]) -> tuple[list[Steps], list[list[Result]]]:
    """Return the probes that fit, and their runs: the more, the likelier they are to vary."""
    harness, risks = subject.harness, risks_of(subject.target.units)
    first = harness.each(harness.original, probes)
    fit = [steps for steps, result in zip(probes, first, strict=True) if is_fit(result)]
    runs = [[*filter(is_fit, first)], *harness.repeated(fit, lab.FEW[1:])]
    if risks & {"hash seed", "randomness"} or any(map(varies, in_common(runs))):
        runs += harness.repeated(fit, MANY[len(runs) :])
    if "hash seed" in risks and any(map(varies, in_common(runs))):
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
    return f"no input that was tried suited it. Annotate its parameters, or give {named('tests')}"
