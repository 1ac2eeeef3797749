"""Whether a conversation's calls are those that were expected."""

from bisect import bisect_right
from collections.abc import Sequence

from trueplumb.judge.checks.code import Order
from trueplumb.judge.checks.conditions import Known

# For each expected call, the places of the calls that would do for it.
_Fitting = Sequence[Sequence[int]]


def follows(steps: Sequence[Sequence[Sequence[Known]]], turns: Sequence[int], how: Order) -> Known:
    """Take, for each expected call of each step, whether each call fits; and the calls' turns."""
    lacks = [own for step in steps for row in step for own in row if isinstance(own, str)]
    answers = set()
    for refused in ((False, *lacks), (False,))[: 1 + bool(lacks)]:
        fitting = [
            [[at for at, own in enumerate(row) if own not in refused] for row in step]
            for step in steps
        ]
        answers.add(_follows(fitting, turns, how))
    return answers.pop() if len(answers) == 1 else lacks[0]


def _follows(steps: Sequence[_Fitting], turns: Sequence[int], how: Order) -> bool:
    expected = [row for step in steps for row in step]
    if how in ("exactly", "same_calls") and len(expected) != len(turns):
        return False
    if how not in ("in_order", "exactly"):
        return _paired(expected) == len(turns if how == "only" else expected)
    # Each step ends as early as it can, and the next begins in a later turn.
    start = 0
    for step in steps:
        for end in sorted({at for row in step for at in row if at >= start}):
            if _paired([[at for at in row if start <= at <= end] for row in step]) == len(step):
                start = bisect_right(turns, turns[end])
                break
        else:
            return False
    return True


def _paired(expected: _Fitting) -> int:
    """Return how many expected calls can each have a call of their own (Kuhn's algorithm)."""
    taken: dict[int, int] = {}
    held: dict[int, int] = {}
    for first in range(len(expected)):
        reached_by, waiting, free = dict[int, int](), [first], None
        while waiting and free is None:
            for at in (at for at in expected[waiting[0]] if at not in reached_by):
                reached_by[at] = waiting[0]
                if at not in taken:
                    free = at
                    break
                waiting.append(taken[at])
            del waiting[0]
        while free is not None:
            row = taken[free] = reached_by[free]
            held[row], free = free, held.get(row)
    return len(held)
