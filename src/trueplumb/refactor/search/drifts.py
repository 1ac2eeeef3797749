"""Search for an input on which a candidate and the original differ, shrink it, and confirm it."""

import time
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from trueplumb.refactor.guest.descriptions import SLOW, Seen, agrees
from trueplumb.refactor.inputs.literals import read_probe
from trueplumb.refactor.inputs.values import Draw, Value, largest_number, scaled, simplifications
from trueplumb.refactor.records import Drift, PinRecord, ProbeRecord
from trueplumb.refactor.sandbox.lab import FEW, LIMIT, MANY, MORE, Steps, is_fit
from trueplumb.refactor.sandbox.masks import first_difference, masked
from trueplumb.refactor.search.fuzzer import Entry, Fuzzer
from trueplumb.refactor.source.units import risks_of
from trueplumb.refactor.unseen.interface import further_probes
from trueplumb.refactor.witnesses import in_a_line

# To run out of time on a larger number than this is a matter of speed, which is not compared. The
# second holds for code that has been seen to take `_NOTICEABLE` seconds and still finish.
_MODEST, _TINY, _NOTICEABLE = 10_000, 20, 0.02
_SMALLER = (0, 0.03, 0.1, 0.3, 0.55, 0.75)
_MOST_DRIFTS, _MOST_TRIES, _ENOUGH_FOR_A_SHARE = 3, 8, 3_000
_TIMED_OUT = [{"ends": SLOW}]
_SHRINKING, _LONG_LIMIT = 0.7, 6 * LIMIT


class _Difference(NamedTuple):
    value: Value
    sort: tuple[str, ...]


class Prober:
    """Probes one target of one candidate for some `seconds`, and fills in its `record`."""

    def __init__(self, record: ProbeRecord, fuzzer: Fuzzer, pinned: PinRecord, seconds: float):
        self.record, self._fuzzer, self._deadline = record, fuzzer, time.monotonic() + seconds
        self._subject, self._harness = fuzzer.subject, fuzzer.subject.harness
        self._candidate = fuzzer.sides[1].plain
        self._settings, self._is_flaky = MANY[: pinned.runs], bool(pinned.flaky)
        self._modest = _MODEST
        self._sorts: set[tuple[str, ...]] = set()
        self._tries = self._histories = 0

    def probe(self, pins: list[Steps], broken: Sequence[int], kept: Sequence[Entry]) -> None:
        """Pursue the `broken` pins, and search on from what the search for the pins `kept`."""
        fuzzer, target = self._fuzzer, self._subject.target
        read, values = [*map(read_probe, pins)], [entry.value for entry in kept]
        fuzzer.waiting = [*fuzzer.waiting, *values] if values else read
        # A value that was drawn knows its kind, and so shrinks better than one that was read.
        drawn = {str(value): value for value in (*read, *values)}
        self._pursue(self._compared([drawn.get("\n".join(pins[at]), read[at]) for at in broken]))
        old, new = (side.about(target) for side in fuzzer.sides)
        further = further_probes(target.name, old, new, pins)
        self._pursue(self._compared([*map(read_probe, further)]))
        self._search(set(map("\n".join, pins)))

    def _search(self, pinned: set[str]) -> None:
        """Search until the time is up, or a drift's share is known. Pins are no part of that."""
        record, fuzzer, started = self.record, self._fuzzer, time.monotonic()
        seconds = self._deadline - started
        for batch in fuzzer.batches(0.93 * seconds):
            fit = [(v, r) for v, r in batch if is_fit(r) or r.get("side") == 1]
            if any(is_fit(result) and result["seconds"] > _NOTICEABLE for _, result in fit):
                self._modest = _TINY
            differing = [value for value, result in fit if result.get("differs", True)]
            compared = dict(zip(map(str, differing), self._compared(differing), strict=True))
            for value, result in fit:
                outcome = compared.get(text := str(value), "same")
                record.unfinished += outcome == "slow"
                if text not in pinned and outcome not in ("slow", "left"):
                    record.probes += 1
                    record.returned += result["mood"] == "ran"
                    record.drifting += isinstance(outcome, _Difference)
                    record.flaky += outcome == "flaky" and "differs" in result
            self._pursue(compared.values())
            if late := next((v for v in differing if compared[str(v)] == "same"), None):
                values = [value for value, _ in batch]
                self._after_others(values[: values.index(late) + 1])
            is_enough = record.drifts and record.probes > _ENOUGH_FOR_A_SHARE
            if is_enough and time.monotonic() - started > seconds / 3:
                break
        record.unfinished += fuzzer.unfinished
        if not record.drifts:
            if self._tries >= _MOST_TRIES:
                record.doubts.append("several differences were seen, and none could be confirmed")
            if fuzzer.untried:
                self._doubt(fuzzer.untried, "reads the clock, and is too slow to try on every date")
            record.flaky += record.drifting if self._is_flaky else 0
            record.drifting = 0
            self._look_further(fuzzer.draw, 0.05 * seconds)
        record.seconds = round(time.monotonic() - started, 2)

    def _compared(self, values: Sequence[Value]) -> list[_Difference | str]:
        """Run probes on newly imported modules, and say how each differs, or why it does not."""
        probes, outcomes = [value.steps for value in values], list[_Difference | str]()
        theirs = self._harness.each(self._candidate, probes, 0, 2 * LIMIT)
        probes = probes[: sum(result["mood"] != "left" for result in theirs)]
        ours = self._harness.steady(probes, self._settings if len(probes) < 30 else FEW)
        for value, steady, result in zip(values, ours, theirs, strict=False):
            other = result["seen"]
            if steady is None or (steady != other and agrees(steady, other)):
                outcomes.append("flaky")
            elif (result["mood"] == "spent" or other == _TIMED_OUT) and self._is_large(value):
                outcomes.append("slow")
            else:
                outcomes.append("same" if steady == other else _difference(value, steady, other))
        return outcomes + ["left"] * (len(values) - len(outcomes))

    def _pursue(self, outcomes: Iterable[_Difference | str]) -> None:
        """Shrink and confirm the shortest difference of each sort. Only the first may be late."""
        drifts = self.record.drifts
        for difference in _by_size(outcomes):
            is_late = drifts and time.monotonic() > self._deadline
            if is_late or len(drifts) >= _MOST_DRIFTS or self._tries >= _MOST_TRIES:
                return
            if difference.sort[-1] == SLOW and self._is_large(difference.value):
                self.record.unfinished += 1
            elif difference.sort not in self._sorts:
                self._tries += 1
                smallest = self._shrunk(difference)
                if drift := self._confirmed(smallest) or self._confirmed(difference.value):
                    self._sorts.add(difference.sort)
                    if all(drift.steps != other.steps for other in drifts):
                        drifts.append(drift)

    def _shrunk(self, difference: _Difference) -> Value:
        best, tried = difference.value, set[str]()
        more = 0 if self.record.drifts else 10 * self._harness.lab.sandbox.batch
        deadline, simpler = time.monotonic() + _SHRINKING + more, simplifications(best)
        while time.monotonic() < deadline:
            untried = (v for v in simpler if _size(v) < _size(best) and str(v) not in tried)
            # A script may call other functions too, but a witness must call this one.
            untried = (v for v in untried if f"m.{self._subject.target.name}" in str(v))
            if not (values := list(islice(untried, 24))):
                break
            tried.update(map(str, values))
            if alike := [d for d in _by_size(self._compared(values)) if d.sort == difference.sort]:
                simpler = simplifications(best := alike[0].value)
        return best

    def _confirmed(self, value: Value) -> Drift | None:
        """Run a probe in two new interpreters, and the original in settings besides."""
        steps, harness, candidate = value.steps, self._harness, self._candidate
        settings = MANY if len(self._settings) > len(FEW) or self.record.flaky else FEW
        by_hash = self._is_flaky and "hash seed" in risks_of(self._subject.target.units)
        unused = range(MORE.stop, MORE.stop + len(MORE)) if by_hash else ()
        (steady,) = harness.steady([steps], [*settings, *unused])
        ours, theirs = harness.alone([harness.original, candidate], steps, _LONG_LIMIT)
        if theirs["seen"] == _TIMED_OUT and self._is_only_slow(value):
            self.record.unfinished += 1
            return None
        expected = steady if is_fit(ours) else None
        if expected and not agrees(expected, ours["seen"]):
            expected = masked([expected, ours["seen"]])
        if expected is None or agrees(expected, theirs["seen"]):
            if expected == theirs["seen"] and theirs["seconds"] < LIMIT / 2:
                self._doubt(value, "differed in the search, and not in a new interpreter")
            elif is_fit(ours) and is_fit(theirs) and ours["seen"] != theirs["seen"]:
                self.record.flaky = self.record.flaky or 1
            return None
        again = (harness.each(candidate, [steps], setting)[0]["seen"] for setting in settings)
        drift = Drift(steps=steps, original=expected, candidate=theirs["seen"])
        drift.unsteady = theirs["mood"] != "ended" and any(agrees(expected, seen) for seen in again)
        drift.clock = self._subject.state.clock
        return drift

    def _is_large(self, value: Value) -> bool:
        return largest_number(value) > self._modest

    def _is_only_slow(self, value: Value) -> bool:
        """Tell work that grows with the input from an endless loop, by trying smaller inputs."""
        if _TINY < largest_number(value) <= self._modest:
            probes = [scaled(value, factor).steps for factor in _SMALLER]
            results = self._harness.each(self._candidate, probes)
            finished = [result["seconds"] for result in results if is_fit(result)]
            if finished and max(finished) - min(finished) > _NOTICEABLE / 4:
                self._modest = _TINY
        return self._is_large(value)

    def _after_others(self, values: Sequence[Value]) -> None:
        """Pursue a probe that differs only after the others of its batch, as one long script."""
        self._histories += 1
        if self.record.drifts or self._histories > _MOST_DRIFTS:
            return
        whole = Value(values[-1].kind, tuple(step for value in values for step in value.data))
        (outcome,) = self._compared([whole])
        if isinstance(outcome, _Difference):
            self._pursue([outcome])
        elif outcome != "flaky" and len(self._settings) == len(FEW) and not self.record.flaky:
            self._doubt(values[-1], "differed once, and not when it was run again")

    def _look_further(self, draw: Draw, seconds: float) -> None:
        """Note one difference on inputs of other types."""
        harness, stray = self._harness, self._subject.stray
        values = sorted((draw.probe(stray) for _ in range(200 if stray else 0)), key=_size)
        probes, more = [value.steps for value in values], {"skip": "misfit", "seconds": seconds}
        if steps := harness.first_differing(self._candidate, probes, **more):
            (steady,) = harness.steady([steps], self._settings)
            (other,) = harness.each(self._candidate, [steps])
            if steady and not agrees(steady, other["seen"]):
                self.record.stray = Drift(steps=steps, original=steady, candidate=other["seen"])

    def _doubt(self, value: Value, what: str) -> None:
        self.record.doubts = self.record.doubts or [f"{in_a_line(value.steps)} {what}"]


def _by_size(outcomes: Iterable[_Difference | str]) -> list[_Difference]:
    differences = (own for own in outcomes if isinstance(own, _Difference))
    return sorted(differences, key=lambda own: _size(own.value))


def _size(value: Value) -> tuple[int, str]:
    """A witness with no negative number is likelier to matter to its reader."""
    return len(text := str(value)) + 4 * text.count("-"), text


def _difference(value: Value, original: list[Seen], candidate: list[Seen]) -> _Difference:
    """Sort a difference by the first thing that differs, and by what each version raises."""
    _, ours, theirs, aspects = first_difference(original, candidate)
    endings = (seen.get("raises", seen.get("ends", "")) for seen in (ours, theirs))
    return _Difference(value, (*aspects[:1], *endings))
