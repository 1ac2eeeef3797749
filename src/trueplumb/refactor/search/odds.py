"""Tell a rewrite that draws with other odds from one that only draws in another way."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import cycle, islice, takewhile

from trueplumb.refactor.guest.descriptions import Seen
from trueplumb.refactor.inputs.cases import is_case
from trueplumb.refactor.inputs.compounds import OneOf
from trueplumb.refactor.inputs.values import Value
from trueplumb.refactor.sandbox.lab import LIMIT, Steps, is_fit, length
from trueplumb.refactor.search.fuzzer import Fuzzer
from trueplumb.refactor.source.units import risks_of

# A feature's shares must lie so many standard errors apart. With 500 features, equal odds then
# pass for different ones less than once in a million.
_APART, _MOST_FEATURES = 6, 500
_DRAWS, _SHOWN, _SECONDS = 2_000, 200, 1.0


def on_other_seeds(fuzzer: Fuzzer, steps: Steps) -> list[list[Seen]]:
    """Return what the original does on many seeds, since a few may agree by luck."""
    if not _draws(fuzzer) or is_case(steps):
        return []
    harness, probes = fuzzer.subject.harness, [steps] * _SHOWN
    results = harness.run(
        [harness.original], probes, reseed=1, fresh=True, seen=True, seconds=_SECONDS
    )
    return [result["seen"] for result in results if is_fit(result)]


def skewed(fuzzer: Fuzzer, pins: Sequence[Steps] = ()) -> Iterator[Value]:
    """Yield a probe that counts an outcome, if the two versions give that with other odds.

    The probe has its own seeds. So it would show any two ways of drawing as different, and must
    never be varied.
    """
    harness = fuzzer.subject.harness
    ours, theirs = (side.plain for side in fuzzer.sides)
    if not _draws(fuzzer):
        return
    kept = sorted(pins or [own.value.steps for own in fuzzer.kept], key=length)
    probes = [*islice(cycle([steps for steps in kept if not is_case(steps)][:30]), 200)]
    if not (steps := harness.first_differing(theirs, probes, reseed=1, seconds=_SECONDS / 4)):
        return
    (once,) = harness.run([ours], [[*steps, "see.chance.tally(0, 20)"]])
    each = max(once["seconds"] / 20, 1e-6)
    draws, tallies = min(_DRAWS, int(_SECONDS / each)), []
    for at, version in enumerate((ours, theirs)):
        probe = [*steps, f"see.chance.tally({at * draws}, {draws})"]
        (result,) = harness.run([version], [probe], seen=True, limit=4 * _SECONDS)
        if not is_fit(result):
            return
        tallies.append(result["seen"][-1])
    if feature := most_skewed(*tallies):
        times = max(min(_SHOWN, int(LIMIT / 3 / each)), 1)
        text = "\n".join([*steps, f"see.chance.count({times}, {feature})"])
        yield Value(OneOf([text]), text)


def most_skewed(ours: dict[str, int], theirs: dict[str, int]) -> str | None:
    """Return the start or the length of an outcome whose shares plainly differ, as a keyword.

    Each tally counts the outcomes of equally many independent calls.
    """
    texts = [*ours, *theirs]
    same, counts = (
        sum(takewhile(bool, map(str.__eq__, min(texts), max(texts)))),
        (Counter[str](), Counter[str]()),
    )
    for tally, features in zip((ours, theirs), counts, strict=True):
        for text, count in tally.items():
            starts = {f"start={text[: same + more]!r}" for more in (1, 2, 3, 200)}
            features.update(dict.fromkeys([*starts, f"length={len(text)}"], count))
    (old, new), calls = counts, sum(ours.values())

    def apart(feature: str) -> float:
        both = old[feature] + new[feature]
        return abs(old[feature] - new[feature]) / math.sqrt(both * (1 - both / (2 * calls)) or 1)

    common = sorted(own for own, _ in (old + new).most_common(_MOST_FEATURES))
    best = max(common, key=lambda own: (apart(own), own.startswith("start")), default=None)
    return best if best and apart(best) > _APART else None


def _draws(fuzzer: Fuzzer) -> bool:
    target = fuzzer.subject.target
    return "randomness" in risks_of(unit for side in fuzzer.sides for unit in side.units[target])
