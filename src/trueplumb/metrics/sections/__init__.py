"""The sentences, tables and plots of the findings that several instruments share."""

from collections.abc import Callable, Iterable

from trueplumb.evidence.findings import Finding
from trueplumb.metrics.sections import answers, figures, rows

_WORDING: dict[str, Callable[[Finding], Finding]] = {
    **dict.fromkeys(figures.NAMES, figures.plain),
    "lean": figures.lean,
    "nll": figures.nll,
    "auroc": figures.auroc,
    "aurc": figures.aurc,
    "mae": figures.mae,
    "departure": figures.departure,
    "rows": rows.rows,
    "answered": answers.answered,
    "model": answers.model,
    "spend": answers.spend,
    "cost": answers.cost,
    "latency": answers.latency,
}


def worded(findings: Iterable[Finding]) -> list[Finding]:
    """Give the findings of `metrics` their sentences. Any other, or one that has them, is kept."""
    return [_WORDING[f.id](f) if f.id in _WORDING and not f.text else f for f in findings]
