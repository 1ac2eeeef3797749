"""What the judge's reports share: how they write an interval, a setting or a table."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from trueplumb.evidence.findings import Finding
from trueplumb.phrases import counted, listed, percent
from trueplumb.report.sections import Table
from trueplumb.spelling import named


def span(interval: Sequence[float] | None) -> str:
    """Write an interval, rounded outwards, if there is one."""
    if not interval:
        return ""
    low, high = (round(1_000 * end, 6) for end in interval)
    return f"{math.floor(low) / 10:.1f}% to {math.ceil(high) / 10:.1f}%"


def open_range(ends: Sequence[float] | None) -> str:
    """Write a share, or the range that open verdicts leave it."""
    return " to ".join(dict.fromkeys(map(percent, ends or ())))


def untried(finding: Finding, whose: str, tools: Sequence[str]) -> list[str]:
    """Say, if it rules a pass out, that a check's tools were never called."""
    text = (
        f"{finding.scope.get('check')} is untried, since no conversation of {whose} calls "
        f"{listed(tools, most=4)}. If that is as it should be, list the tool under the check's "
        "`never_called`."
    )
    return [text] if tools and finding.unseen else []


def level(alpha: float | None) -> str:
    """Write "95% interval"."""
    return f"{100 * (1 - (alpha or 0)):g}% interval"


def interval(finding: Finding) -> str:
    """Write a finding's interval with its level, in brackets."""
    return f"({level(finding.alpha)} {span(finding.interval)})"


def beside_floor(finding: Finding | None, reference: str = "chance") -> str:
    """Write a figure with the most that its reference scores, if there is one."""
    if finding is None or finding.value is None or finding.floor is None:
        return ""
    return f"{finding.value:.2f} ({reference} ≤ {finding.floor.p95:.2f})"


def of_groups(by: Sequence[str], conversations: int, groups: int) -> str:
    """Say what the groups are, and how to have others."""
    return (
        f"Conversations with the same {' or '.join(by)} are not independent, so the intervals "
        f"count these {conversations:,} as {counted(groups, 'group')}. Choose the column with "
        f"{named('group', 'COLUMN')}, or turn this off with {named('no_group', True)}."
    )


def period(days: Sequence[str]) -> str:
    """Write a day, or the first and the last of several."""
    return " to ".join(dict.fromkeys([*days[:1], *days[-1:]]))


def played(how: Mapping[str, Any]) -> str:
    """Write the settings under which a model conversed."""
    return "; ".join(f"{key.replace('_', ' ')}: {v}" for key, v in how.items() if v is not None)


def pair(thresholds: Sequence[float]) -> str:
    """Write a question's thresholds."""
    return "no ≤ {:.4g}, yes ≥ {:.4g}".format(*thresholds)


def table(rows: Sequence[Mapping[str, str]], words: Collection[str]) -> Table:
    """Make a table of cells by their titles. All but the columns of `words` hold numbers."""
    numeric = {at for at, title in enumerate(rows[0]) if title not in words}
    return Table(list(rows[0]), [list(row.values()) for row in rows], numeric)


def top_and_rest(whole: Table, most: int, noun: str) -> Iterator[Table]:
    """Yield a table's first rows, and any others folded."""
    yield replace(whole, rows=whole.rows[:most])
    if rest := whole.rows[most:]:
        yield replace(whole, rows=rest, folded=counted(len(rest), f"more {noun}"))
