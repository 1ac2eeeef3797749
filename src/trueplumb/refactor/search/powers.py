"""Numbers just under a power of ten or of two, where a logarithm or a division rounds up."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from trueplumb.refactor.inputs.cases import is_case
from trueplumb.refactor.inputs.values import Value, nodes, replaced
from trueplumb.refactor.search.fuzzer import Entry, Fuzzer

_POWERS = sorted([*(10**k for k in range(1, 16)), *(2**k for k in range(10, 51, 10))])
_INEXACT = re.compile(r"'(log|log2|log10|sqrt|pow|float)'|\bDiv\(")
_LONGEST = 120


def under_powers(value: Value) -> Iterator[Value]:
    """Yield a probe with each such number in the place of each of its first two."""
    numbers = ((path, own) for path, own in nodes(value) if own.kind.family in ("int", "float"))
    for path, own in islice(numbers, 0 if is_case(value.steps) else 2):
        yield from (replaced(value, {path: own.kind.nearest(power - 1)}) for power in _POWERS)


def for_inexact(fuzzer: Fuzzer, kept: Sequence[Entry]) -> list[Value]:
    """Return such probes if a changed place is inexact, from the plainest two that reach it."""
    ours, theirs = ({p.number for p in own if _INEXACT.search(p.key[-1])} for own in fuzzer.changed)
    short = (own for own in kept if (ours or theirs) and len(str(own.value)) < _LONGEST)
    aimed = ours or fuzzer.aimed
    numeric = (own for own in short if any(under_powers(own.value)))
    ranked = sorted(numeric, key=lambda own: (not own.reached & aimed, len(str(own.value))))
    return [value for own in ranked[:2] for value in under_powers(own.value)]
