"""Carry evidence between the arguments of calls and the parameters of what they call.

A function that is called from one place shares its uses with that call. One that is called from
several gives each a copy, or whatever is passed to a general helper would seem to be of one type.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from trueplumb.refactor.inputs.analysis.evidence import suggested
from trueplumb.refactor.inputs.uses import Use

# So many parts are copied for one call, and for all the calls that are connected at once.
_MOST_COPIED, _MOST_IN_ALL = 60, 15_000
_TYPES = ("str", "int", "float", "number", "list", "dict", "date", "bool")


class Site(NamedTuple):
    """A call in one version. `pairs` have each parameter and the result, then the caller's use."""

    original: bool
    caller: str
    callee: str
    pairs: Sequence[tuple[Use, Use]]


def connect(
    sites: Sequence[Site], counts: Counter[tuple[bool, str]], shared: Collection[Use]
) -> None:
    """Pass evidence up from callees, and then down from callers. `shared` uses are not copied."""
    counts.update((site.original, site.callee) for site in sites)
    waiting, running, copied = defaultdict[str, list[Site]](list), set[str](), list[Site]()
    most = min(_MOST_COPIED, _MOST_IN_ALL // (len(sites) or 1) + 3)
    for site in sites:
        waiting[site.caller].append(site)

    def finish(function: str) -> None:
        running.add(function)
        for site in waiting.pop(function, ()):
            if site.callee in waiting:
                finish(site.callee)
            is_alone = max(counts[own, site.callee] for own in (False, True)) == 1
            pairs = [pair for pair in site.pairs if not _is_more_general(*pair)]
            if is_alone or site.callee in running:
                for theirs, ours in pairs:
                    theirs.same(ours)
            else:
                _copy(pairs, shared, most)
                copied.append(site)
        running.remove(function)

    while waiting:
        finish(next(iter(waiting)))
    for site in reversed(copied):
        _copy([(ours, theirs) for theirs, ours in site.pairs], shared, most)


def _is_more_general(parameter: Use, argument: Use) -> bool:
    """Say whether a parameter takes several types, and an argument is known to be of one."""
    ours, theirs = argument.root, parameter.root
    tests = [
        sum(v > 0 for k, v in own.votes.items() if k.startswith("may be")) for own in (theirs, ours)
    ]
    is_known = any(ours.votes[own] >= 2 for own in _TYPES) or any(map(suggested, ours.names[:1]))
    return tests[0] > 1 and not tests[1] and is_known and bool(ours.names)


def _copy(pairs: Sequence[tuple[Use, Use]], shared: Collection[Use], most: int) -> None:
    """Add the evidence of each pair's first use to its second."""
    copies: dict[Use, Use] = {}
    waiting, kept = list[Use](), {own.root for own in shared}

    def copy(use: Use) -> Use:
        if (root := use.root) not in copies and root not in kept:
            copies[root] = Use()
            waiting.append(root)
        return copies.get(root, root)

    made = [(copy(source), target) for source, target in pairs if source.root is not target.root]
    for at, use in enumerate(waiting):
        other = copies[use]
        other.votes.update(use.votes)
        other.names, other.forms = use.names[:3], [*dict.fromkeys(use.forms)]
        other.constants, other.stated = [*dict.fromkeys(use.constants)][:40], use.stated[:8]
        other.optional, other.flags, other.scopes = {*use.optional}, {*use.flags}, {**use.scopes}
        if at < most:
            other.parts = {key: copy(own) for key, own in use.parts.items()}
            other.near, other.operands = ([*map(copy, own[:8])] for own in (use.near, use.operands))
            other.splits = [(separator, copy(own)) for separator, own in use.splits[:4]]
            calls = [*{call.node: call for call in use.calls}.values()][:40]
            other.calls = [
                c._replace(reply=copy(c.reply), args=[*map(copy, c.args)]) for c in calls
            ]
    for source, target in made:
        target.same(source)
