"""The sentences, tables and plots of the findings that several instruments share."""

from collections.abc import Iterable

from trueplumb.evidence.findings import Finding
from trueplumb.metrics.sections import answers, figures, rows, sampler

_WORDING = figures.WORDING | answers.WORDING | {"rows": rows.rows, "sampler": sampler.sampler}


def worded(findings: Iterable[Finding]) -> list[Finding]:
    """Give the findings of `metrics` their sentences. Any other, or one that has them, is kept."""
    return [_WORDING[f.id](f) if f.id in _WORDING and not f.text else f for f in findings]
