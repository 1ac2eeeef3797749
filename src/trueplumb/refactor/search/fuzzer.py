"""Choose the next probes: new ones, and changes to those that found something new."""

import ast
import re
import statistics
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from trueplumb.refactor.guest.hooks import EQUAL, SPAN
from trueplumb.refactor.inputs.cases import is_case
from trueplumb.refactor.inputs.literals import read_probe
from trueplumb.refactor.inputs.moments import WAITS
from trueplumb.refactor.inputs.values import Draw, Value, largest_number, steered, varied
from trueplumb.refactor.sandbox.lab import Result, is_fit
from trueplumb.refactor.search.setup import Side
from trueplumb.refactor.search.subject import Subject
from trueplumb.refactor.unseen.lacks import Lacks

Batch = list[tuple[Value, Result]]
_LONGEST, _SLOW, _FEWEST = 4_000, 0.02, 40
# The probes that are tried at every moment though they reach no new place, and the processor
# seconds after which no more of those are, and after which none is.
_SAMPLES, _SAMPLING, _MOST_AT_MOMENTS = 12, 1, 20
# The share of the time for the tests' calls, and that if the search needs them.
_FOR_TESTS, _IF_NEEDED = 0.3, 0.6
# The processor seconds that they get in any case if so, for the pins and beside a candidate.
_LEAST_FOR_TESTS = 0.3, 1.2
# So many of those are run at once. The moments are tried in so many rounds, each of every kind.
_CASES_AT_ONCE, _SPREAD = 8, 7
_OF_TIME = re.compile(
    r"(?i)(?<!up)(?<!vali)date|time|day|week|month|year|hour|minute|second|now|clock|zone|tz|utc|"
    r"expir|stamp|epoch|due|calendar|arrow|pendulum"
)


class Entry(NamedTuple):
    """A probe that is kept, with the places that it reached, what it compared, and its outcome."""

    value: Value
    reached: frozenset[int]
    operands: Sequence[Sequence[Any]]
    outcome: int


class Fuzzer:
    """A search over the marked original. It favours the probes that reach `changed` places.

    Beside a `candidate`, probes that read the date are tried again at each of the calendar's edges,
    and `untried` is one that was too slow for that.
    """

    def __init__(self, subject: Subject, candidate: Side | None = None) -> None:
        self.subject, self._candidate = subject, candidate
        self.sides, target = [subject.original, *filter(None, [candidate])], subject.target
        theirs = candidate.units[target] if candidate else []
        self.draw = Draw(subject.seed("probe" if candidate else "pin"), subject.pool(theirs))
        self.changed = candidate.changed(subject.original, target) if candidate else ([], [])
        self.aimed = frozenset(place.number for places in self.changed for place in places)
        seeds = [*subject.recorded, *(subject.seeds.others if candidate else ())]
        self.waiting, self.kept = [v for v in seeds if not is_case(v.steps)], list[Entry]()
        # The tests' calls are slow, so they have their own queue, parents, and share of the time.
        self._cases, self._varied = [v for v in seeds if is_case(v.steps)], list[Entry]()
        self._owed = sum(is_case(value.steps) for value in subject.recorded)
        self._spent, self._reached_plainly = {False: 0.0, True: 0.0}, set[int]()
        self.reached, self.at_import, self.unfinished = Counter[int](), set[int](), 0
        self.untried: Value | None = None
        # The probes, as texts, that differ only as a reviewer has accepted.
        self.differing = list[Value]()
        self.excused, self.pinned = set[str](), list[Entry]()
        self._lacks = Lacks(self.sides, self.aimed, subject.world)
        self._known, self._paths, self._took = set[int](), set[int](), list[float]()
        self._written, self._size = set[str](), 3 * _FEWEST if candidate else _FEWEST
        self._dated, self._tried_at_moments = set[int](), set[str]()
        self._samples, self._at_moments, self._misfits = 0, 0.0, 0

    @property
    def blocked(self) -> str | None:
        """The first thing that the code asked for, that the sandbox lacks, and that matters."""
        return self._lacks.first

    @property
    def pace(self) -> float:
        """The processor seconds of a usual probe."""
        return max(statistics.median(self._took or [0]), 1e-6)

    def batches(self, seconds: float) -> Iterator[Batch]:
        """Run batches of probes until the time is up, or no new probe can be drawn.

        A busy machine does little in that time, so the first probes count only what they used.
        """
        deadline, counts, used = time.monotonic() + seconds, Counter[bool](), 0.0
        while values := self._next_cases() or self._next() or self._next_cases(any_way=True):
            started, batch = time.monotonic(), self._run(values)
            if of_tests := is_case(values[0].steps):
                self._cases[:0], self._owed = values[len(batch) :], self._owed - len(batch)
            elif len(self.waiting) < 500:
                self.waiting[:0] = values[len(batch) :]
            self._spent[of_tests] += time.monotonic() - started
            # Few of the tests' calls can be pins, and those are among the `kept`.
            yield batch if self._candidate or not of_tests else []
            started = time.monotonic()
            for value, result in batch if self._candidate else ():
                if "dated" in result and is_fit(result):
                    yield from self._at_every_moment(value, result)
            deadline += time.monotonic() - started
            counts[of_tests] += sum(not of_tests or is_fit(result) for _, result in batch)
            used += sum(float(result.get("whole") or result["seconds"]) for _, result in batch)
            is_owed = self._owed > 0 or (self.subject.scripts and not self._spent[False])
            needs = self._needs_tests()
            ease = self.subject.harness.lab.budget.ease
            least = ease * _LEAST_FOR_TESTS[bool(self._candidate)] if needs else 0
            is_enough = counts[needs] >= _FEWEST or used > max(seconds, least)
            if time.monotonic() > deadline and is_enough and not is_owed:
                return

    def _at_every_moment(self, value: Value, result: Result) -> Iterator[Batch]:
        """Try a probe at each moment if it reaches more of a change that speaks of time.

        Any other, and a test's call, is tried at as many as there is a little time for.
        """
        reached, of_tests = set(result.get("reached", ())), is_case(value.steps)
        is_new = not self._dated or not reached & self.aimed <= self._dated
        is_due = is_new and self._is_about_time and not of_tests
        most = self.subject.harness.lab.budget.ease * _SAMPLING
        most = _MOST_AT_MOMENTS if is_due else most if is_new else min(most, self._spent[False])
        is_sampled = reached <= self._dated and (of_tests or self._samples >= _SAMPLES)
        if is_sampled or (result.get("differs") and of_tests):
            return
        self._samples += reached <= self._dated
        self._dated |= reached
        steps = [own for own in value.steps if not own.startswith(("see.wait", "see.until"))]
        waits = [wait for at in range(_SPREAD) for wait in WAITS[at::_SPREAD]]
        values = [read_probe([wait, *steps]) for wait in waits if self._at_moments < most]
        values = [own for own in values if str(own) not in self._tried_at_moments]
        self._tried_at_moments.update(map(str, values))
        self._written.update(map(str, values))
        while values and self._at_moments < most:
            batch = self._run(values)
            self._at_moments += sum(own.get("whole") or own["seconds"] for _, own in batch)
            values = values[len(batch) :]
            yield batch
        self.untried = self.untried or (value if is_due and self._at_moments >= most else None)

    @cached_property
    def _is_about_time(self) -> bool:
        change, target = self.subject.change, self.subject.target
        units = [unit for own in change.changed(target) for unit in own] if change else []
        return not change or any(_OF_TIME.search(ast.unparse(unit.node)) for unit in units)

    def _run(self, values: Sequence[Value]) -> Batch:
        started, pace = time.monotonic(), self.subject.harness.lab.sandbox.batch
        results = self.subject.harness.run(
            [side.marked for side in self.sides],
            [value.steps for value in values],
            known=sorted(self._known),
            paths=sorted(self._paths),
            skip="misfit",
            stop=False,
            seconds=3 * pace,
            variables=[*self.subject.state.variables, *self.subject.world.variables]
            if self._candidate
            else None,
        )
        if not is_case(values[0].steps):
            rate = len(results) / (time.monotonic() - started)
            self._size = min(max(int(rate * pace), _FEWEST), 3 * self._size, 2_000)
        batch = list(zip(values, results, strict=False))
        for value, result in batch:
            self._learn(value, result)
        return batch

    def drawn(self, count: int) -> list[Value]:
        """Return up to `count` probes that were not drawn before."""
        values, draw, parents = list[Value](), self.draw, self._parents()
        for _ in range(3 * count if parents or self.subject.scripts else 0):
            draw.size = 1.0 if len(self._written) > 60 and draw.chance(0.7) else 0.5
            if parents and (draw.chance(0.6) or not self.subject.scripts):
                value = self._changed(draw.pick(parents))
            else:
                value = draw.probe(self.subject.scripts)
            if (text := str(value)) not in self._written and len(text) < _LONGEST:
                self._written.add(text)
                values.append(value)
            if len(values) == count:
                break
        return values

    def _next(self) -> list[Value]:
        # Where only the tests can give it what it takes, they get the time.
        if self._varied and not self._reached_plainly and self._misfits > 2 * _FEWEST:
            return []
        due, self.waiting = self.waiting[: self._size], self.waiting[self._size :]
        if self.subject.recorded:
            self._cases[:0] = (v for v in due if is_case(v.steps) and str(v) not in self._written)
            due = [value for value in due if not is_case(value.steps)]
        if (most := self.draw.most) <= 1e15:
            due = [v for v in due if v in self.subject.recorded or largest_number(v) <= most]
        self._written.update(map(str, due))
        return due + self.drawn(self._size - len(due))

    def _needs_tests(self) -> bool:
        """Say whether the tests' calls get further than the others, which miss a changed place."""
        if self.subject.seeds.differs and not self._candidate:
            return False  # Its pins will do as they are.
        is_covered = self.aimed and self.aimed <= self._reached_plainly
        return not is_covered and not self.reached.keys() <= self._reached_plainly

    def _next_cases(self, *, any_way: bool = False) -> list[Value]:
        """Return some of the tests' calls, or variations of them, if it is their turn."""
        is_needed, ease = self._needs_tests(), self.subject.harness.lab.budget.ease
        share = _IF_NEEDED if is_needed else ease * _FOR_TESTS
        is_due = any_way or self._spent[True] < share * sum(self._spent.values())
        if self._owed <= 0 and not (is_due and (self._candidate or is_needed)):
            return []
        count = self._owed if self._owed > 0 else _CASES_AT_ONCE // 2
        values, self._cases = self._cases[:count], self._cases[count:]
        parents = [entry for entry in self._varied if entry.reached & self.aimed] or self._varied
        for _ in range(5 * _CASES_AT_ONCE if parents and self._owed <= 0 else 0):
            text = str(value := self._changed(self.draw.pick(parents)))
            if len(values) < _CASES_AT_ONCE and text not in self._written and len(text) < _LONGEST:
                self._written.add(text)
                values.append(value)
        self._written.update(map(str, values))
        return values

    def _parents(self) -> list[Entry]:
        """Return the kept probes, and several times those that reach a rare or a changed place.

        Each outcome has an equal part besides, however rare it is.
        """
        kept = (
            [entry for entry in self.kept if not is_case(entry.value.steps)]
            if self._varied
            else self.kept
        )
        rare = {place for place, visits in self.reached.items() if visits <= 2}
        aimed = [entry for entry in kept if entry.reached & self.aimed]
        outcomes = defaultdict[int, list[Entry]](list)
        for entry in kept:
            outcomes[entry.outcome].append(entry)
        share = len(kept) // max(len(outcomes), 1)
        return [
            *(self.draw.pick(own) for own in outcomes.values() for _ in range(share)),
            *kept,
            *aimed,
            *[entry for entry in kept if entry.reached & rare] * 4,
            *kept[-10:],
        ]

    def _changed(self, entry: Entry) -> Value:
        if not entry.operands or self.draw.chance(0.6):
            return varied(entry.value, self.draw)
        unmet = [own for own in entry.operands if own[0] * SPAN + EQUAL not in self._known]
        operands = unmet if unmet and self.draw.chance(0.7) else entry.operands
        _, left, right = self.draw.pick(operands)
        self.draw.begin()
        return steered(entry.value, left, right, self.draw)

    def _learn(self, value: Value, result: Result) -> None:
        if result.get("differs") and len(self.differing) < _FEWEST:
            self.differing.append(value)
            self.subject.harness.lab.budget.insist()
        self.at_import.update(result.get("at_import", ()))
        of_tests = is_case(value.steps)
        self._misfits += not (of_tests or is_fit(result))
        self._took += [result["seconds"]] if is_fit(result) and not of_tests else []
        if self._candidate:
            self._lacks.learn(result, of_tests=of_tests)
        self.unfinished += result.get("side") == 0 or result["mood"] == "spent"
        slow = not of_tests and (result["seconds"] > _SLOW or result["mood"] == "spent")
        if slow and (largest := largest_number(value)) > 100:
            self.draw.most = min(self.draw.most, max(min(largest / 4, largest**0.7, 1e6), 100))
        if "new" in result and is_fit(result):
            self._known.update(result["new"])
            self._paths.add(result["path"])
            self.reached.update(reached := frozenset(result["reached"]))
            entry = Entry(value, reached, result["operands"], result["outcome"])
            self._reached_plainly |= set() if of_tests else reached
            if of_tests:
                self._varied.append(entry)
                is_pin = not self._candidate and value not in self.subject.recorded
                if (
                    is_pin
                    and sum(is_case(own.value.steps) for own in self.kept) < _CASES_AT_ONCE // 2
                ):
                    self.kept.append(entry)
            elif result["seconds"] < _SLOW or len(self.kept) < 20:
                self.kept.append(entry)
