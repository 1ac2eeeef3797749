"""A rare outcome's count, in words."""

from trueplumb.metrics.claim import MISTAKES, RIGHT_ANSWERS
from trueplumb.metrics.findings import Count
from trueplumb.phrases import counted


def observed(name: str, times: int) -> str:
    """Say how often an outcome came."""
    if name in (MISTAKES, RIGHT_ANSWERS):
        return f"The model made {counted(times, name.removesuffix('s'))}"
    return f"The outcome {name} was observed {counted(times, 'time')}"


def count_in_words(count: Count) -> str:
    """Set a rare outcome's count beside the one that was expected."""
    return f"{observed(count.name, count.observed)}, against {count.expected:,.1f} expected."
