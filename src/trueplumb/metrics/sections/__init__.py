"""The sentences, tables and plots of the findings that several instruments share."""

from collections.abc import Sequence

from trueplumb.evidence.findings import Finding


def worded(findings: Sequence[Finding]) -> list[Finding]:
    """Give the findings of `metrics` their sentences. Any other is returned as it is."""
    return list(findings)
