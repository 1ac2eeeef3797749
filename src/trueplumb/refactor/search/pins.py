"""Pin what the original does, and test the pins on planted bugs."""

import math
import random
import time
from collections import defaultdict
from collections.abc import Sequence

from trueplumb.phrases import shortened
from trueplumb.refactor.records import Pin, PinRecord, Planted, PlantRecord
from trueplumb.refactor.sandbox.lab import (
    FEW,
    LIMIT,
    MANY,
    MORE,
    ORIGINAL,
    Lab,
    Result,
    Steps,
    in_common,
    is_fit,
)
from trueplumb.refactor.sandbox.masks import varies
from trueplumb.refactor.search.fuzzer import Search
from trueplumb.refactor.search.subject import Subject, steps_of
from trueplumb.refactor.source.mutants import Lines, Mutant, mutants_of
from trueplumb.refactor.source.risks import risks_of, uses_sets
from trueplumb.refactor.source.survey import Target

_USUAL, _MOST_PINS, _MOST_MUTANTS, _FEWEST_HELD_OUT, _RESERVE = 12, 60, 48, 8, 1_500


def pin(subject: Subject, search: Search, lab: Lab, seconds: float) -> PinRecord:
    """Search the original for a short probe of each thing that it does, and run each again."""
    target, fitting = subject.target, defaultdict[int, list[Steps]](list)
    for batch in search.batches(seconds):
        for value, result in batch:
            if result["mood"] == "ran" and len(own := fitting[result["outcome"]]) < 4 * _USUAL:
                own.append(steps_of(value))
    # The shortest probes are mostly zeros and empty texts, which hide a bug in arithmetic.
    usual = [
        steps for own in fitting.values() for steps in _spread(own, 2 * _USUAL // len(fitting))
    ]
    entries = sorted(search.kept, key=lambda entry: len(str(entry.value)))
    covering, reached = list[Steps](), set[int]()
    for entry in entries:
        covering += [steps_of(entry.value)] * (not entry.reached <= reached)
        reached |= entry.reached
    generated = _distinct([*covering, *usual, *(steps_of(e.value) for e in entries)])
    recorded = [steps_of(value) for value in subject.recorded]
    probes = _distinct([*recorded, *generated[: max(_MOST_PINS, len(covering))]])
    probes, runs = _repeated(target, probes, lab)
    pairs = list(zip(probes, in_common(runs), strict=True))
    flaky = [steps for steps, seen in pairs if seen is None or varies(seen)]
    pins = [Pin(steps=steps, seen=seen) for steps, seen in pairs if seen is not None]
    return PinRecord(
        target=target.label,
        signatures=list(subject.signatures),
        pins=pins,
        recorded=sum(own.steps in recorded for own in pins),
        runs=len(runs),
        flaky=len(flaky),
        example=min(flaky, key=lambda steps: len(str(steps)), default=[]),
        problem=None if pins else _why_none(flaky, search),
    )


class Planter:
    """Runs mutants against pins. Half of them strengthen the pins, and the others score them."""

    def __init__(self, subject: Subject, pinned: PinRecord, search: Search, lab: Lab) -> None:
        self._target, self._search, self._lab = subject.target, search, lab
        self._pins, self._settings = list(pinned.pins), MANY[: pinned.runs]
        self._runs = pinned.runs
        self._added: list[Pin] = []
        # Code that keeps no state passes its pins without a new import for each, which is quicker.
        control = self._run(self._pins, {}, fresh=False, limit=LIMIT)
        self._fresh = any(result.get("differs", True) for result in control)
        self._limit = min(0.03 + 20 * max(result["seconds"] for result in control), LIMIT)

    def plant(self, near: Lines, spared: Lines, seed: str, seconds: float) -> PlantRecord:
        """Plant bugs, by choice on the lines `near` the change, and on none that is `spared`."""
        started = time.monotonic()
        rng = random.Random(seed)  # noqa: S311
        mutants = mutants_of(self._target.units, near, spared, _MOST_MUTANTS, rng)
        found: list[Planted] = []
        survivors: list[Mutant] = []
        for mutant in mutants[1::2]:
            if time.monotonic() - started > 0.3 * seconds:
                break
            if self._catcher(mutant, self._pins):
                found.append(_planted(mutant, held_out=False, caught=True))
            else:
                survivors.append(mutant)
        reserve = self._reserve(0.2 * seconds) if survivors else []
        for mutant in survivors:
            own = reserve if time.monotonic() - started < 0.8 * seconds else []
            catcher = self._catcher(mutant, self._added + own)
            caught = catcher is not None and self._strengthen(mutant, catcher)
            found.append(_planted(mutant, held_out=False, caught=caught, strengthened=caught))
        self._settle()
        for at, mutant in enumerate(mutants[::2]):
            if at >= _FEWEST_HELD_OUT and time.monotonic() - started > seconds:
                break
            caught = self._catcher(mutant, self._pins + self._added) is not None
            found.append(_planted(mutant, held_out=True, caught=caught))
        found.sort(key=lambda own: (own.file, own.line))
        return PlantRecord(target=self._target.label, mutants=found, pins=self._added)

    def _reserve(self, seconds: float) -> list[Pin]:
        """Return more probes that could be pins, the short ones first."""
        deadline, found = time.monotonic() + seconds, list[Pin]()
        values = [entry.value for entry in self._search.kept]
        while (values := values or self._search.drawn(100)) and len(found) < _RESERVE:
            probes, values = [steps_of(value) for value in values[:100]], values[100:]
            steady = self._lab.steady(self._target.module, probes, self._settings[:2], seconds)
            found += [
                Pin(steps=p, seen=seen) for p, seen in zip(probes, steady, strict=True) if seen
            ]
            if time.monotonic() > deadline:
                break
        return sorted(found, key=lambda own: len(str(own.steps)))

    def _strengthen(self, mutant: Mutant, catcher: Pin) -> bool:
        if catcher in self._added:
            return True
        (seen,) = self._lab.steady(self._target.module, [catcher.steps], self._settings)
        if seen is None or not self._catcher(mutant, [own := Pin(steps=catcher.steps, seen=seen)]):
            return False
        self._added.append(own)
        return True

    def _settle(self) -> None:
        """Run the added pins as often as the others were, which is too slow to do for each."""
        if self._added and self._runs > len(self._settings):
            probes = [own.steps for own in self._added]
            steady = self._lab.steady(self._target.module, probes, range(self._runs))
            pairs = zip(probes, steady, strict=True)
            self._added = [Pin(steps=steps, seen=seen) for steps, seen in pairs if seen]

    def _catcher(self, mutant: Mutant, pins: Sequence[Pin]) -> Pin | None:
        """Return the first pin that a mutant fails."""
        overlay = {mutant.file: mutant.planted(self._lab.versions[ORIGINAL].program)}
        results = (
            self._run(pins, overlay, fresh=self._fresh, limit=self._limit)
            if pins
            else [{"differs": False}]
        )
        return pins[len(results) - 1] if results[-1].get("differs", True) else None

    def _run(self, pins: Sequence[Pin], overlay: dict[str, str], **more: object) -> list[Result]:
        probes, expected = [own.steps for own in pins], [own.seen for own in pins]
        return self._lab.run(
            [ORIGINAL], self._target.module, probes, 0, expected=expected, overlay=overlay, **more
        )


def _repeated(
    target: Target, probes: Sequence[Steps], lab: Lab
) -> tuple[list[Steps], list[list[Result]]]:
    """Return the probes that fit, and their runs: the more, the likelier they are to vary."""
    first, nodes = lab.each(ORIGINAL, target.module, probes), [unit.node for unit in target.units]
    fit = [steps for steps, result in zip(probes, first, strict=True) if is_fit(result)]
    runs = [[*filter(is_fit, first)], *lab.repeated(target.module, fit, FEW[1:])]
    if uses_sets(nodes) or "randomness" in risks_of(nodes) or _any_varies(runs):
        runs += lab.repeated(target.module, fit, MANY[len(runs) :])
    if uses_sets(nodes) and _any_varies(runs):
        runs += lab.repeated(target.module, fit, MORE)
    return fit, runs


def _any_varies(runs: Sequence[Sequence[Result]]) -> bool:
    return any(seen is None or varies(seen) for seen in in_common(runs))


def _planted(mutant: Mutant, **outcome: bool) -> Planted:
    return Planted(
        file=mutant.file,
        line=mutant.node.lineno,
        was=mutant.was,
        now=shortened(mutant.now, 70),
        **outcome,
    )


def _spread(probes: Sequence[Steps], count: int) -> list[Steps]:
    """Choose probes of every length."""
    return sorted(probes, key=lambda steps: len(str(steps)))[:: math.ceil(len(probes) / count)]


def _distinct(probes: Sequence[Steps]) -> list[Steps]:
    return list({"\n".join(steps): steps for steps in probes}.values())


def _why_none(flaky: Sequence[Steps], search: Search) -> str:
    if flaky:
        return "the original does something else on every run"
    if search.unfinished:
        return "the original ran out of time or memory, or ended its process, on the inputs tried"
    return "no input that was tried suited it. Annotate its parameters, or give --tests"
