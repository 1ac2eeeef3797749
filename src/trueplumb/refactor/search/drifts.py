"""Search for an input on which a candidate and the original differ, shrink it, and confirm it."""

import re
import time
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from typing import NamedTuple

from trueplumb.refactor.guest.descriptions import SLOW, agrees
from trueplumb.refactor.inputs.cases import is_case
from trueplumb.refactor.inputs.literals import read_probe
from trueplumb.refactor.inputs.values import Draw, Value, largest_number, scaled, simplifications
from trueplumb.refactor.records import Cause, Doubt, Drift, PinRecord, ProbeRecord
from trueplumb.refactor.review.accepted import Entry as Accepted
from trueplumb.refactor.review.differences import Differences
from trueplumb.refactor.review.kinds import ROUNDING, Kind, is_odd
from trueplumb.refactor.sandbox.lab import FEW, LIMIT, MANY, MORE, Steps, is_fit
from trueplumb.refactor.sandbox.masks import masked
from trueplumb.refactor.search.fuzzer import Entry, Fuzzer
from trueplumb.refactor.search.odds import on_other_seeds, skewed
from trueplumb.refactor.search.powers import for_inexact, under_powers
from trueplumb.refactor.source.units import risks_of
from trueplumb.refactor.unseen.fakes import excuse
from trueplumb.refactor.unseen.interface import further_probes
from trueplumb.refactor.witnesses import in_a_line

# To run out of time on a larger number than this is a matter of speed, which is not compared. The
# second holds for code that has been seen to take `_NOTICEABLE` seconds and still finish.
_MODEST, _TINY, _NOTICEABLE = 10_000, 20, 0.02
_SMALLER = (0, 0.03, 0.1, 0.3, 0.55, 0.75)
_MOST_DRIFTS, _MOST_TRIES, _MOST_HISTORIES, _ENOUGH_FOR_A_SHARE = 6, 8, 3, 3_000
_PLAIN_STEPS = ("see(", "see.new(", "see.method(", "see.attribute(", "see.again(", "see.wait(")
_HURRIED, _FOR_A_FIRST_WITNESS, _AT_LEISURE = 5, 2, 0.25
_ASIDE = ("warns", "logs", "changes")
_TIMED_OUT = [{"ends": SLOW}]
_SHRINKING, _FOR_A_SECOND_KIND, _LONG_LIMIT = 0.7, 2, 6 * LIMIT


class _Difference(NamedTuple):
    value: Value
    kind: Kind
    is_endless: bool


class Prober:
    """Probes one target of one candidate for some `seconds`, and fills in its `record`.

    It keeps one witness of each kind of drift that is not `accepted`.
    """

    def __init__(
        self,
        record: ProbeRecord,
        fuzzer: Fuzzer,
        pinned: PinRecord,
        seconds: float,
        accepted: Sequence[Accepted] = (),
    ):
        self.record, self._fuzzer, self._deadline = record, fuzzer, time.monotonic() + seconds
        self._subject, self._harness = fuzzer.subject, fuzzer.subject.harness
        self._candidate = fuzzer.sides[1].plain
        self._settings, self._is_flaky = MANY[: pinned.runs], bool(pinned.flaky)
        self._modest = _MODEST
        self._differences, self._excused = Differences(fuzzer, accepted), fuzzer.excused
        self._differences.review.waived = record.review.waived if record.review else {}
        self._review = record.review = self._differences.review
        self._found: list[tuple[Kind, Drift]] = []
        self._pursued: list[Kind] = []
        self._tries = self._histories = 0

    def probe(self, pins: list[Steps], broken: Sequence[int], kept: Sequence[Entry]) -> None:
        """Pursue the `broken` pins, and search on from what the search for the pins `kept`."""
        fuzzer, target = self._fuzzer, self._subject.target
        read, values = [*map(read_probe, pins)], [entry.value for entry in kept]
        fuzzer.waiting = [*fuzzer.waiting, *values] if values else read
        fuzzer.waiting[:0] = [] if self.record.seconds else for_inexact(fuzzer, kept)
        # A value that was drawn knows its kind, and so shrinks better than one that was read.
        drawn = {str(value): value for value in (*read, *values)}
        self._accept()
        failed = [drawn.get("\n".join(pins[at]), read[at]) for at in broken]
        self._pursue(self._compared([*skewed(fuzzer, pins)]))
        self._pursue(self._compared(self._unexcused(failed)))
        self._review.pins = sum(str(value) in self._excused for value in failed)
        old, new = (side.about(target) for side in fuzzer.sides)
        further = further_probes(target.name, old, new, pins)
        self._pursue(self._compared([*map(read_probe, further)]))
        if not self._review.every:
            self._search(set(map("\n".join, pins)))

    def _accept(self) -> None:
        """Find each accepted drift again, to learn its kind."""
        differences, review = self._differences, self._review
        values = [read_probe(entry.probe) for entry in differences.entries]
        for entry, outcome in zip(differences.entries, self._compared(values), strict=True):
            if isinstance(outcome, _Difference):
                versions, steps = (self._harness.original, self._candidate), entry.probe
                old, new = (self._harness.each(own, [steps])[0]["seen"] for own in versions)
                differences.accepted.append(outcome.kind)
                review.accepted.append(
                    Drift(steps=steps, original=old, candidate=new, why=entry.why)
                )
                review.every |= entry.every

    def _search(self, pinned: set[str]) -> None:
        """Search until the time is up, or a drift's share is known. Pins are no part of that."""
        record, fuzzer, started = self.record, self._fuzzer, time.monotonic()
        seconds = self._deadline - started
        for batch in fuzzer.batches(0.93 * seconds):
            fit = [(v, r) for v, r in batch if is_fit(r) or r.get("side") == 1]
            if any(is_fit(result) and result["seconds"] > _NOTICEABLE for _, result in fit):
                self._modest = _TINY
            differing = [value for value, result in fit if result.get("differs", True)]
            differing = self._unexcused(differing)
            compared = dict(zip(map(str, differing), self._compared(differing), strict=True))
            for value, result in fit:
                outcome = compared.get(text := str(value), "same")
                record.unfinished += outcome == "slow"
                if text not in pinned and outcome not in ("slow", "left"):
                    record.probes += 1
                    record.processor_seconds += result["seconds"]
                    record.returned += result["mood"] == "ran"
                    record.drifting += isinstance(outcome, _Difference)
                    self._review.probes += text in self._excused
                    record.flaky += outcome == "flaky" and "differs" in result
            self._pursue(compared.values())
            if late := next((v for v in differing if compared[str(v)] == "same"), None):
                values = [value for value, _ in batch]
                self._after_others(values[: values.index(late) + 1])
            is_told = any(not kind.odd for kind, _ in self._found)
            is_enough = is_told and record.probes > _ENOUGH_FOR_A_SHARE
            if is_enough and time.monotonic() - started > seconds / 3:
                break
        record.unfinished += fuzzer.unfinished
        record.processor_seconds = round(record.processor_seconds, 3)
        if not record.drifts:
            if self._tries >= _MOST_TRIES:
                text = "several differences were seen, and none could be confirmed"
                record.doubts.append(Doubt(cause="unconfirmed", text=text))
            if fuzzer.untried:
                text = "reads the clock, and is too slow to try on every date"
                self._doubt(fuzzer.untried, text, "clock")
            record.flaky += record.drifting if self._is_flaky else 0
            record.drifting = 0
            if not record.seconds and self._harness.lab.budget.ease > _AT_LEISURE:
                self._look_further(fuzzer.draw, 0.05 * seconds)
        record.seconds = round(time.monotonic() - started, 2)

    def _unexcused(self, values: list[Value]) -> list[Value]:
        """Set aside what was accepted, which would take all the time to run on new imports."""
        differences = self._differences
        if not (differences.tolerance or differences.accepted or self._excused):
            return values
        results = differences.told([value.steps for value in values])
        for value, told in zip(values, results, strict=True):
            if differences.excuses(differences.kind(value.steps, told)):
                self._excused.add(str(value))
        return [value for value in values if str(value) not in self._excused]

    def _compared(self, values: Sequence[Value]) -> list[_Difference | str]:
        """Run probes on newly imported modules, and say how each differs, or why it does not."""
        probes, outcomes = [value.steps for value in values], list[_Difference | str]()
        theirs = self._harness.each(self._candidate, probes, 0, 2 * LIMIT)
        probes = probes[: sum(result["mood"] != "left" for result in theirs)]
        ours = self._harness.steady(probes, self._settings if len(probes) < 30 else FEW)
        ended = dict[int, bool]()
        for value, steady, result in zip(values, ours, theirs, strict=False):
            other = result["seen"]
            if steady is None or (steady != other and agrees(steady, other)):
                outcomes.append("flaky")
            elif (result["mood"] == "spent" or other == _TIMED_OUT) and self._is_large(value):
                outcomes.append("slow")
            elif steady == other:
                outcomes.append("same")
            elif why := excuse(steady, other):
                self._doubt(value, why, "fake")
                outcomes.append("left")
            else:
                ended[len(outcomes)] = "ends" in other[-1]
                outcomes.append("differs")
        run = [at for at in ended if not ended[at]]
        results = self._differences.told([probes[at] for at in run])
        told = dict(zip(run, results, strict=True))
        for at in ended:
            pair = ours[at] or [], theirs[at]["seen"]
            kind = self._differences.kind(probes[at], told.get(at, {}), pair)
            if kind is None or self._differences.excuses(kind):
                self._excused.add(str(values[at]))
                outcomes[at] = "excused"
            else:
                outcomes[at] = _Difference(values[at], kind, pair[1] == _TIMED_OUT)
        return outcomes + ["left"] * (len(values) - len(outcomes))

    def _pursue(self, outcomes: Iterable[_Difference | str]) -> None:
        """Shrink and confirm the plainest difference of each kind."""
        for difference in _by_size(outcomes):
            # One that only runs another changed line must be shown, or accepting would hide it.
            is_variant = difference.kind.is_like(self._pursued)
            grace = _FOR_A_SECOND_KIND if len(self._found) == 1 or is_variant else 0
            is_late = self._found and time.monotonic() > self._deadline + grace
            if is_late or self._tries >= _MOST_TRIES:
                continue
            # Once there are enough, only a plainer witness can take the place of one.
            odd = (kind for kind, _ in self._found if kind.odd > difference.kind.odd)
            if difference.is_endless and self._is_large(difference.value):
                self.record.unfinished += 1
            elif self._is_new(difference) and (len(self._found) < _MOST_DRIFTS or any(odd)):
                # With little time, a first witness is confirmed as it is, or it might be lost.
                if not self._found and self._harness.lab.room() < _HURRIED:
                    self._keep(difference)
                    self._pursued.clear()
                is_plain = is_variant and len(difference.value.steps) == 1
                tries = [difference] if is_plain else [self._shrunk(difference), difference]
                if any(map(self._keep, tries)):
                    self._pursued.append(difference.kind._replace(edits=frozenset()))
                else:
                    self._tries += 1

    def _keep(self, difference: _Difference) -> bool:
        """Confirm a difference, and let it stand for any earlier ones of its kind."""
        if (drift := self._confirmed(difference.value)) is None:
            return False
        kind, drift.rounding = difference.kind, difference.kind.signs == {ROUNDING}
        others = (own for own in self._found if own[1].steps != drift.steps)
        self._found = [*(own for own in others if not own[0].is_among([kind])), (kind, drift)]
        self._pursued.append(kind)
        self.record.drifts = _most_telling(self._found)[:_MOST_DRIFTS]
        return True

    def _shrunk(self, difference: _Difference) -> _Difference:
        best, tried, target = difference.value, set[str](), self._subject.target
        # A script may call other functions too, but a witness must still call this one.
        names = [
            own for own in (f"m.{target.name}", f"method({target.method!r}") if own in str(best)
        ]
        spare = min(self._harness.lab.room() / 4, _FOR_A_FIRST_WITNESS)
        more = 0 if self.record.drifts else max(spare, 10 * self._harness.lab.sandbox.batch)
        deadline, simpler = time.monotonic() + _SHRINKING + more, simplifications(best)
        simpler = chain(under_powers(best) if self._is_large(best) else (), simpler)
        while time.monotonic() < deadline:
            untried = (v for v in simpler if _size(v) < _size(best) and str(v) not in tried)
            untried = (v for v in untried if all(name in str(v) for name in names))
            if not (values := list(islice(untried, 4 if is_case(best.steps) else 24))):
                break
            tried.update(map(str, values))
            if (smaller := self._alike(difference, values)) is not difference:
                simpler = simplifications(best := (difference := smaller).value)
        # There may have been no time to cut out each plain call, and a chain keeps its first.
        steps = best.steps
        if steps[1:] and all(step.startswith(_PLAIN_STEPS) for step in steps):
            alone = ([step] for step in steps if step.startswith("see("))
            cut = ([*steps[:at], *steps[at + 1 :]] for at in range(1, len(steps)))
            starts = (steps[:end] for end in range(2, len(steps) - 1))
            values = [*map(read_probe, islice((*alone, *starts, *cut), 12))]
            return self._alike(difference, [v for v in values if all(n in str(v) for n in names)])
        return difference

    def _alike(self, difference: _Difference, values: Sequence[Value]) -> _Difference:
        """Return the plainest of some probes that has the same signs, or else the difference."""
        new = filter(self._is_new, _by_size(self._compared(values)))
        return next((own for own in new if own.kind.signs == difference.kind.signs), difference)

    def _is_new(self, difference: _Difference) -> bool:
        return not difference.kind.is_among(self._pursued)

    def _confirmed(self, value: Value) -> Drift | None:
        """Run a probe in two new interpreters, and the original in settings besides."""
        steps, harness, candidate = value.steps, self._harness, self._candidate
        ours, theirs = harness.alone([harness.original, candidate], steps, _LONG_LIMIT)
        has_sets = "hash seed" in risks_of(self._subject.target.units)
        is_shuffled = sorted(str(ours["seen"])) == sorted(str(theirs["seen"]))
        may_vary = has_sets and (is_shuffled or harness.lab.affords(MANY))
        settings = MANY if may_vary or len(self._settings) > len(FEW) or self.record.flaky else FEW
        by_hash = self._is_flaky and has_sets and (is_shuffled or harness.lab.affords(MORE))
        unused = range(MORE.stop, MORE.stop + len(MORE)) if by_hash else ()
        (steady,) = harness.steady([steps], [*settings, *unused])
        if theirs["seen"] == _TIMED_OUT and self._is_only_slow(value):
            self.record.unfinished += 1
            return None
        expected = steady if is_fit(ours) else None
        runs = [ours["seen"], *on_other_seeds(self._fuzzer, steps)]
        if expected and (others := [own for own in runs if not agrees(expected, own)]):
            expected = masked([expected, *others])
        if expected is None or agrees(expected, theirs["seen"]):
            if expected == theirs["seen"] and theirs["seconds"] < LIMIT / 2:
                self._doubt(value, "differed in the search, and not in a new interpreter")
            elif is_fit(ours) and is_fit(theirs) and ours["seen"] != theirs["seen"]:
                self.record.flaky = self.record.flaky or 1
            return None
        again = (harness.each(candidate, [steps], setting)[0]["seen"] for setting in FEW)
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
        if self.record.drifts or self._histories > _MOST_HISTORIES or is_case(values[-1].steps):
            return
        whole = Value(values[-1].kind, tuple(step for value in values for step in value.data))
        (outcome,) = self._compared([whole])
        if isinstance(outcome, _Difference):
            self._pursue([outcome])
        elif (
            outcome not in ("flaky", "excused")
            and len(self._settings) == len(FEW)
            and not self.record.flaky
        ):
            self._doubt(values[-1], "differed once, and not when it was run again")

    def _look_further(self, draw: Draw, seconds: float) -> None:
        """Note one difference on inputs of other types."""
        harness, stray = self._harness, [] if self._excused else self._subject.stray
        values = sorted((draw.probe(stray) for _ in range(200 if stray else 0)), key=_size)
        probes, more = [value.steps for value in values], {"skip": "misfit", "seconds": seconds}
        if steps := harness.first_differing(self._candidate, probes, **more):
            (steady,) = harness.steady([steps], self._settings)
            (other,) = harness.each(self._candidate, [steps])
            if steady and not agrees(steady, other["seen"]):
                self.record.stray = Drift(steps=steps, original=steady, candidate=other["seen"])

    def _doubt(self, value: Value, what: str, cause: Cause = "unconfirmed") -> None:
        doubt = Doubt(cause=cause, text=f"{in_a_line(value.steps)} {what}")
        self.record.doubts = self.record.doubts or [doubt]


def _by_size(outcomes: Iterable[_Difference | str]) -> list[_Difference]:
    differences = (own for own in outcomes if isinstance(own, _Difference))
    return sorted(differences, key=lambda own: _size(own.value))


def _size(value: Value) -> tuple[bool, int, bool, str]:
    """A witness with no odd or negative number is likelier to matter to its reader."""
    length = len(text := str(value)) + 4 * text.count("-")
    return is_odd(value.steps), length, not re.search(r"\b9{6,}\b", text), text


def _most_telling(found: Sequence[tuple[Kind, Drift]]) -> list[Drift]:
    """Put first what shows another sign on a usual input, and side effects and rounding last."""
    order, signs = list[tuple[tuple[int, ...], Drift]](), set[str]()
    for kind, drift in sorted(found, key=lambda own: (own[0].odd, len(str(own[1].steps)))):
        is_aside = drift.rounding or all(own.startswith(_ASIDE) for own in kind.signs)
        order.append(((kind.signs <= signs, kind.odd, is_aside, len(order)), drift))
        signs |= kind.signs
    return [drift for _, drift in sorted(order, key=lambda own: own[0])]
