"""Search for an input on which a candidate and the original differ, shrink it, and confirm it."""

import time
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from trueplumb.refactor.guest.expectations import SLOW, Seen, agrees
from trueplumb.refactor.inputs.values import Draw, Value, largest_number, scaled, simplifications
from trueplumb.refactor.records import Drift, PinRecord, ProbeRecord
from trueplumb.refactor.sandbox.lab import FEW, LIMIT, MANY, MORE, ORIGINAL, Lab, Result, is_fit
from trueplumb.refactor.sandbox.masks import first_difference, masked
from trueplumb.refactor.search.fuzzer import Search
from trueplumb.refactor.search.subject import Subject, steps_of
from trueplumb.refactor.sections.witnesses import in_a_line
from trueplumb.refactor.source.risks import uses_sets

# To run out of time on a larger number than this is a matter of speed, which is not compared. The
# second holds for code that has been seen to take `_NOTICEABLE` seconds and still finish.
_MODEST, _TINY, _NOTICEABLE = 10_000, 20, 0.02
_SMALLER = (0, 0.03, 0.1, 0.3, 0.55, 0.75)
_MOST_DRIFTS, _MOST_TRIES, _ENOUGH_FOR_A_SHARE = 3, 8, 3_000
_SHRINKING, _LONG_LIMIT = 0.7, 6 * LIMIT


class _Difference(NamedTuple):
    value: Value
    sort: tuple[str, ...]


class Prober:
    """Probes one target of one candidate until the `deadline`, and fills in its `record`."""

    def __init__(
        self,
        record: ProbeRecord,
        subject: Subject,
        lab: Lab,
        candidate: str,
        pinned: PinRecord,
        deadline: float,
    ) -> None:
        self.record, self._deadline = record, deadline
        self._subject, self._lab, self._candidate = subject, lab, candidate
        self._module, self._settings = subject.target.module, MANY[: pinned.runs]
        self._is_flaky = bool(pinned.flaky)
        self._by_hash = self._is_flaky and uses_sets(u.node for u in subject.target.units)
        self._modest = _MODEST
        self._sorts: set[tuple[str, ...]] = set()
        self._tries = self._histories = 0

    def examine(self, values: Sequence[Value]) -> None:
        """Take pins that the candidate fails. They are no part of its drifting share."""
        self._pursue([own for own in self._compared(values) if isinstance(own, _Difference)])

    def probe(self, search: Search, pinned: set[str]) -> None:
        """Search until the time is up, or until a drift's share is known well enough."""
        record, started = self.record, time.monotonic()
        seconds = self._deadline - started
        for batch in search.batches(0.93 * seconds):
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
            self._pursue([own for own in compared.values() if isinstance(own, _Difference)])
            if late := next((v for v in differing if compared[str(v)] == "same"), None):
                values = [value for value, _ in batch]
                self._after_others(values[: values.index(late) + 1])
            if (
                record.drifts
                and record.probes > _ENOUGH_FOR_A_SHARE
                and time.monotonic() - started > seconds / 3
            ):
                break
        record.unfinished += search.unfinished
        if not record.drifts and self._tries >= _MOST_TRIES:
            record.doubts.append("several differences were seen, and none could be confirmed")
        if not record.drifts and search.untried:
            self._doubt(search.untried, "reads the clock, and is too slow to try on every date")
        if not record.drifts:
            record.flaky += record.drifting if self._is_flaky else 0
            record.drifting = 0
            self._look_further(search.draw, 0.05 * seconds)
        record.seconds = round(time.monotonic() - started, 2)

    def _compared(
        self, values: Sequence[Value], settings: Sequence[int] = FEW
    ) -> list[_Difference | str]:
        """Run probes on newly imported modules, and say how each differs, or why it does not."""
        probes, lab, found = (
            [steps_of(value) for value in values],
            self._lab,
            list[_Difference | str](),
        )
        theirs = lab.each(self._candidate, self._module, probes, 0, 2 * LIMIT)
        probes = probes[: sum(result["mood"] != "left" for result in theirs)]
        settings = (
            self._settings if len(self._settings) > len(settings) and len(probes) < 30 else settings
        )
        for value, own, other in zip(
            values, lab.steady(self._module, probes, settings), theirs, strict=False
        ):
            slow = other["mood"] == "spent" or other["seen"] == [{"ends": SLOW}]
            if own is None or (own != other["seen"] and agrees(own, other["seen"])):
                found.append("flaky")
            elif slow and largest_number(value) > self._modest:
                found.append("slow")
            else:
                found.append(
                    "same"
                    if own == other["seen"]
                    else _Difference(value, _sort(own, other["seen"]))
                )
        return found + ["left"] * (len(values) - len(found))

    def _pursue(self, differences: Sequence[_Difference]) -> None:
        """Shrink and confirm the shortest difference of each sort. Only the first may be late."""
        for found in sorted(differences, key=lambda own: _size(own.value)):
            if len(self.record.drifts) >= _MOST_DRIFTS or self._tries >= _MOST_TRIES:
                return
            if self.record.drifts and time.monotonic() > self._deadline:
                return
            if found.sort[-1] == SLOW and largest_number(found.value) > self._modest:
                self.record.unfinished += 1
            elif found.sort not in self._sorts:
                self._tries += 1
                smallest = self._shrunk(found)
                if drift := self._confirmed(smallest) or self._confirmed(found.value):
                    self._sorts.add(found.sort)
                    if all(drift.steps != other.steps for other in self.record.drifts):
                        self.record.drifts.append(drift)

    def _shrunk(self, found: _Difference) -> Value:
        best, tried = found.value, set[str]()
        deadline = (
            time.monotonic() + _SHRINKING + 10 * self._lab.sandbox.batch * (not self.record.drifts)
        )
        simpler = simplifications(best)
        while time.monotonic() < deadline:
            own = (v for v in simpler if _size(v) < _size(best) and str(v) not in tried)
            # A script may call other functions too, but a witness must call this one.
            own = (v for v in own if f"m.{self._subject.target.name}" in str(v))
            if not (values := list(islice(own, 24))):
                break
            tried.update(map(str, values))
            same_sort = [
                d.value
                for d in self._compared(values)
                if isinstance(d, _Difference) and d.sort == found.sort
            ]
            if same_sort:
                simpler = simplifications(best := min(same_sort, key=_size))
        return best

    def _confirmed(self, value: Value) -> Drift | None:
        """Run a probe in two new interpreters, and the original in settings besides."""
        steps, lab = steps_of(value), self._lab
        settings = MANY if len(self._settings) > len(FEW) or self.record.flaky else FEW
        unused = range(MORE.stop, MORE.stop + len(MORE) * self._by_hash)
        (steady,) = lab.steady(self._module, [steps], [*settings, *unused])
        ours, theirs = lab.alone([ORIGINAL, self._candidate], self._module, steps, _LONG_LIMIT)
        if theirs["seen"] == [{"ends": SLOW}] and self._is_only_slow(value):
            self.record.unfinished += 1
            return None
        own = steady if is_fit(ours) else None
        if own and not agrees(own, ours["seen"]):
            own = masked([own, ours["seen"]])
        if own is None or agrees(own, theirs["seen"]):
            if own == theirs["seen"] and theirs["seconds"] < LIMIT / 2:
                self._doubt(value, "differed in the search, and not in a new interpreter")
            elif is_fit(ours) and is_fit(theirs) and ours["seen"] != theirs["seen"]:
                self.record.flaky = self.record.flaky or 1
            return None
        others = (
            [theirs]
            if theirs["mood"] == "ended"
            else [lab.each(self._candidate, self._module, [steps], at)[0] for at in settings]
        )
        unsteady = any(agrees(own, other["seen"]) for other in others)
        clock = self._subject.state.clock
        return Drift(
            steps=steps, original=own, candidate=theirs["seen"], unsteady=unsteady, clock=clock
        )

    def _is_only_slow(self, value: Value) -> bool:
        """Tell work that grows with the input from an endless loop, by trying smaller inputs."""
        if _TINY < largest_number(value) <= self._modest:
            probes = [steps_of(scaled(value, factor)) for factor in _SMALLER]
            results = self._lab.each(self._candidate, self._module, probes)
            finished = [result["seconds"] for result in results if is_fit(result)]
            if finished and max(finished) - min(finished) > _NOTICEABLE / 4:
                self._modest = _TINY
        return largest_number(value) > self._modest

    def _after_others(self, values: Sequence[Value]) -> None:
        """Pursue a probe that differs only after the others of its batch, as one long script."""
        self._histories += 1
        if self.record.drifts or self._histories > _MOST_DRIFTS:
            return
        whole = Value(values[-1].kind, tuple(step for value in values for step in value.data))
        (found,) = self._compared([whole])
        if isinstance(found, _Difference):
            self._pursue([found])
        elif found != "flaky" and len(self._settings) == len(FEW) and not self.record.flaky:
            self._doubt(values[-1], "differed once, and not when it was run again")

    def _look_further(self, draw: Draw, seconds: float) -> None:
        """Note one difference on inputs of other types."""
        values, lab = [], self._lab
        for _ in range(200 if self._subject.stray else 0):
            draw.begin()
            values.append(draw.value(draw.pick(self._subject.stray)))
        probes = [steps_of(value) for value in sorted(values, key=_size)]
        results: list[Result] = (
            lab.run(
                [ORIGINAL, self._candidate], self._module, probes, skip="misfit", seconds=seconds
            )
            if probes
            else [{}]
        )
        if results[-1].get("differs"):
            steps = probes[len(results) - 1]
            (own,) = lab.steady(self._module, [steps], self._settings)
            (other,) = lab.each(self._candidate, self._module, [steps])
            if own and not agrees(own, other["seen"]):
                self.record.stray = Drift(steps=steps, original=own, candidate=other["seen"])

    def _doubt(self, value: Value, what: str) -> None:
        self.record.doubts = self.record.doubts or [f"{in_a_line(steps_of(value))} {what}"]


def _size(value: Value) -> tuple[int, str]:
    """A witness with no negative number is likelier to matter to its reader."""
    return len(text := str(value)) + 4 * text.count("-"), text


def _sort(original: list[Seen], candidate: list[Seen]) -> tuple[str, ...]:
    """Name a difference by the first thing that differs, and by what each version raises."""
    _, own, other, aspects = first_difference(original, candidate)
    return *aspects[:1], *(seen.get("raises", seen.get("ends", "")) for seen in (own, other))
