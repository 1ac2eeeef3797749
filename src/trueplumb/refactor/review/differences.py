"""Give each difference between two versions its kind, and say whether that was accepted."""

import ast
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

from trueplumb.refactor.guest.descriptions import Seen
from trueplumb.refactor.inputs.cases import is_case
from trueplumb.refactor.records import Review
from trueplumb.refactor.review.accepted import Entry, digest_of, tolerance_of
from trueplumb.refactor.review.kinds import Kind, is_odd, signs_of
from trueplumb.refactor.sandbox.lab import Result, Steps
from trueplumb.refactor.search.fuzzer import Fuzzer
from trueplumb.refactor.source.syntax import own_decorators


class Differences:
    """Those of one target. `entries` were written for its edit, and are of the kinds `accepted`."""

    def __init__(self, fuzzer: Fuzzer, entries: Sequence[Entry]) -> None:
        self._sides, self._harness = fuzzer.sides, fuzzer.subject.harness
        target = fuzzer.subject.target
        self._keys = frozenset(fuzzer.draw.pool.texts)
        ours, theirs = ({ast.unparse(unit.node) for unit in s.units[target]} for s in self._sides)
        digest = digest_of(
            [target.module, target.name, *map(sorted, (ours - theirs, theirs - ours))]
        )
        # The methods of a class may share an edit. A label has its module only among several.
        named = [e for e in entries if e.probe and f".{e.function}".endswith(f".{target.qualname}")]
        self.entries, self.accepted = [own for own in named if own.edit == digest], list[Kind]()
        self.tolerance = tolerance_of(entries, target.label)
        self.review = Review(edit=digest, reopened=bool(named) and not self.entries)
        self.review.tolerance = self.tolerance.relative if self.tolerance else None
        self._code = [dict(self._places(at)) for at in (0, 1)]
        # Only a method that a script calls by its name is known not to have run.
        is_plain = target.method and target.method[0] != "_" and not own_decorators(target.node)
        self._method = repr(target.method) if is_plain and not fuzzer.subject.world.site else None
        self._own = {place.number for place in self._sides[0].marks.within(target.own)}
        self._edited = {self._code[at][p.number] for at in (0, 1) for p in fuzzer.changed[at]}

    def told(self, probes: Sequence[Steps]) -> list[Result]:
        """Run probes on both versions, for what each did at full length and where it went."""
        marked, results = [side.marked for side in self._sides], list[Result]()
        while rest := probes[len(results) :]:
            results += self._harness.run(marked, rest, told=True, stop=False)
        return results

    def kind(self, steps: Steps, told: Result, pair: Sequence[list[Seen]] = ()) -> Kind | None:
        """Return the kind of what was `told`, or else of the `pair` that another run saw."""
        if not (pair := told.get("pair", pair)):
            return None
        (old, new), by_step = pair, told.get("by_step", [])
        heads = range(max(len(old), len(new)) + 1)
        signs = signs_of(old, new, self._keys, self.tolerance)
        count = next(
            n for n in heads if signs_of(old[:n], new[:n], self._keys, self.tolerance) == signs
        )
        # What differs only before a method is first called is the doing of another.
        if self._method and by_step and len(old) == len(new) and not is_case(steps):
            calls = (self._method in a or self._own & {*b} for a, b in zip(steps, by_step))  # noqa: B905
            first = next((at for at, is_call in enumerate(calls) if is_call), len(old))
            if first and old[first:] == new[first:]:
                return Kind(frozenset(), frozenset(), False)
        # A test's call comes as one step, with the places of both versions.
        both = zip(by_step[: len(old)], by_step[len(old) :] or by_step, strict=False)
        through, edits = set[object](), set[object]()
        for reached in islice(both, count):
            ours, theirs = (
                {code[at] for at in own if at in code}
                for code, own in zip(self._code, reached, strict=True)
            )
            through.update((place in ours, place) for place in ours ^ theirs)
            edits = {*(ours | theirs) & self._edited}
        signs = signs if signs or self.tolerance else frozenset({"text"})
        return Kind(signs, frozenset(through), is_odd(steps), frozenset(edits))

    def excuses(self, kind: Kind | None) -> bool:
        """Say whether a difference is within the tolerance, or of a kind that was accepted."""
        return kind is not None and (self.review.every or kind.is_among(self.accepted))

    def _places(self, side: int) -> Iterator[tuple[int, tuple[str, int]]]:
        """Name each place by its line's text and its turn in that line, as the other side would."""
        program, places = self._sides[side].program, self._sides[side].marks.places
        lines = {file: program.source(file).split("\n") for file in {own.file for own in places}}
        turns = Counter[tuple[str, int]]()
        for own in places:
            turns[own.file, own.line] += 1
            yield own.number, (lines[own.file][own.line - 1].strip(), turns[own.file, own.line])
