"""Compare two versions again where one run says little: on chance, time, and hidden effects."""

import ast
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import cycle, islice
from typing import Any

from trueplumb.phrases import shortened
from trueplumb.refactor.guest.descriptions import FUNCTION, agrees
from trueplumb.refactor.inputs.moments import MOMENTS
from trueplumb.refactor.records import ACCEPTABLE, Cause, Doubt, Pin
from trueplumb.refactor.sandbox.lab import MANY, WARNING, Steps, in_common, is_fit
from trueplumb.refactor.search.fuzzer import Fuzzer
from trueplumb.refactor.search.sites import told
from trueplumb.refactor.source.normal import text_of
from trueplumb.refactor.source.units import risks_of
from trueplumb.refactor.unseen.world import redeclared, unanswered, unused_results
from trueplumb.refactor.witnesses import in_a_line

# Enough to tell one chance in ten from one in nine, nearly always.
_SEEDS = 1_200
_MOST_SECONDS, _AT_EACH_IMPORT, _SPARSELY = 2, 6, 45
_ENCODING = re.compile(r"encod|decod|bytes|utf|latin|ascii|cp\d|iso.?8859|'[rwax]b'", re.IGNORECASE)


class Replays:
    """Runs a target's pins and some probes on both sides, in each way that its code calls for."""

    def __init__(self, fuzzer: Fuzzer, pins: Sequence[Pin]) -> None:
        self._harness, self._sides = fuzzer.subject.harness, fuzzer.sides
        self._pins = [pin for pin in pins if "\n".join(pin.steps) not in fuzzer.excused]
        kept = [own.value.steps for own in fuzzer.kept if str(own.value) not in fuzzer.excused]
        self._subject = fuzzer.subject
        self._probes = [pin.steps for pin in self._pins] + kept[:60]
        self._original, self._candidate = (side.plain for side in self._sides)
        self._ours, self._theirs = (side.units[fuzzer.subject.target] for side in self._sides)
        texts = {unit.text for unit in self._theirs}
        self._edited = [unit for unit in self._ours if unit.text not in texts]

    def doubts(self, flaky_pins: int, flaky_probes: int) -> Iterator[Doubt]:
        """Yield the first difference of each kind, and all that a reviewer could accept."""
        if not self._probes:
            return
        risks, checks = risks_of([*self._ours, *self._theirs]), list[tuple[Cause, Iterator[str]]]()
        code = "\n".join(ast.unparse(unit.node) for unit in (*self._ours, *self._theirs))
        statements = (text for side in self._sides for text in side.statements.values())
        if self._pins and any(text.removeprefix("with ") in code for text in statements):
            checks.append(("statement", self._by_statements()))
        if not flaky_probes and (flaky_pins or "randomness" in risks):
            settings = MANY if flaky_pins and "hash seed" in risks else [0]
            checks.append(("chance", self._by_chance(settings)))
        if "clock" in risks:
            checks.append(("clock", self._by_duration()))
        if not flaky_probes:
            checks += [("clock", self._by_day_of_import("clock" in risks))]
            checks += [("private_state", self._by_private_state())]
        if any(_ENCODING.search(ast.unparse(unit.node)) for unit in self._edited):
            checks.append(("encoding", self._by_encoding()))
        checks += [("result", unused_results(self._subject.target, self._pins))]
        checks += [("blocked", unanswered(self._pins))]
        checks += [("declared", self._by_declarations())]
        for cause, check in checks:
            texts = dict.fromkeys(islice(check, None if cause in ACCEPTABLE else 1))
            yield from (Doubt(cause=cause, text=text) for text in texts)

    def _by_declarations(self) -> Iterator[str]:
        if site := self._subject.world.site:
            yield from redeclared(site, told(self._harness, self._candidate, site.step))

    def _by_statements(self) -> Iterator[str]:
        """Find a statement that the versions run on other values, and whose loss no pin notices."""
        run = partial(self._harness.run, probes=[pin.steps for pin in self._pins])
        results = run([side.reporting for side in self._sides], stop=False)
        lone = {number for result in results for number in result.get("unmatched", ())}
        without = partial(run, expected=[pin.seen for pin in self._pins], fresh=True)
        for side in self._sides:
            for number in sorted(lone & side.statements.keys()):
                text = shortened(side.statements[number], 70)
                runs = [] if text.startswith("with ") else without([side.reporting], omitted=number)
                if not any(result.get("differs", True) for result in runs):
                    yield f"the change bears on `{text}`, whose effect no probe shows"

    def _by_chance(self, settings: Sequence[int]) -> Iterator[str]:
        """Run both on many random seeds, the same for each, and in each setting's hash seed.

        Two ways to draw may differ, and yet give the same distribution.
        """
        for setting in settings:
            probes = self._probes if setting else [*islice(cycle(self._probes), _SEEDS)]
            share = _MOST_SECONDS / len(settings) if setting else _MOST_SECONDS
            seconds = share + self._harness.lab.sandbox.batch
            more: dict[str, Any] = {"setting": setting, "reseed": 1, "seconds": seconds}
            for probe in self._differing(probes, **more):
                # A library may draw when it is first used, and so upset one version's import.
                again = self._harness.run([side.marked for side in self._sides], probes, **more)
                if again[-1].get("differs", True):
                    yield f"with the same seeds, {probe} differs in what varies from run to run"

    def _by_duration(self) -> Iterator[str]:
        """On a clock that stands still, whatever is timed takes no time. So let it run.

        A moment differs between the original's runs and is masked, while a duration stays.
        """
        if not any(self._differing(self._probes, running=1)):
            return
        run = partial(self._harness.run, probes=self._probes, fresh=True, seen=True)
        runs = [run([self._original], running=running) for running in (1, 2, 3, 5)]
        theirs = run([self._candidate], running=1)
        steady = in_common([own[: min(map(len, runs))] for own in runs])
        for steps, expected, other in zip(self._probes, steady, theirs, strict=False):
            if expected and is_fit(other) and not agrees(expected, other["seen"]):
                probe = in_a_line(steps)
                yield f"while the clock runs, {probe} differs in a duration that it measures"

    def _by_day_of_import(self, names_clock: bool) -> Iterator[str]:
        """Import a module that reads the date as it is imported at each of the calendar's edges.

        A probe begins after the import, and so cannot show such a difference. Unless the code
        `names_clock`, it is likely a library that reads it, and a few imports are enough.
        """
        both = [self._original, self._candidate]
        (first,) = self._harness.run(both, self._probes[:1], fresh=True)
        nodes = (getattr(unit.node, "args", unit.node) for unit in (*self._ours, *self._theirs))
        is_likely = names_clock and "Call(" in text_of([*nodes])
        count, moments = (_AT_EACH_IMPORT, MOMENTS) if is_likely else (2, MOMENTS[::_SPARSELY])
        some = self._probes[:: max(len(self._probes) // count, 1)][:count]
        for moment in moments if "dated_at_import" in first else ():
            for probe in self._differing(some, fresh=True, moment=moment):
                yield f"{probe} differs after an import at {moment}"

    def _by_private_state(self) -> Iterator[str]:
        """Compare the private attributes, which no method may ever read, of unedited classes."""
        edited = {name for unit in self._edited for name in (unit.owner, *unit.classes)}
        edited |= {unit.owner for unit in self._ours if unit.uses & edited}
        alike = (unit for unit in self._ours if unit.uses.isdisjoint(edited))
        classes = sorted({name for unit in alike for name in unit.classes} - edited)
        # A decorator may leave its mark in a function's private attribute.
        classes += [FUNCTION] * ("_function(" in str(self._probes))
        if classes:
            for probe in self._differing(self._probes, fresh=True, laid_open=classes):
                yield f"{probe} leaves an object in another private state"

    def _by_encoding(self) -> Iterator[str]:
        """Find a probe on which the rewrite leaves more to the machine's encoding, here UTF-8."""
        runs = (self._harness.each(side.plain, self._probes, WARNING) for side in self._sides)
        texts = (" ".join(unit.text for unit in own) for own in (self._ours, self._theirs))
        old, new = (len(_ENCODING.findall(text)) for text in texts)
        for steps, *results in zip(self._probes, *runs, strict=True):
            ours, theirs = (str(result.get("seen")).count("EncodingWarning") for result in results)
            # One that opens a file more often is no worse, unless it names fewer encodings.
            if theirs > ours and (not ours or new < old):
                yield (
                    f"in {in_a_line(steps)}, the rewrite leaves a text's encoding to the machine, "
                    "and the original does not"
                )

    def _differing(self, probes: Sequence[Steps], **more: Any) -> Iterator[str]:
        if steps := self._harness.first_differing(self._candidate, probes, **more):
            yield in_a_line(steps)
