"""The sentences, tables and plots of the findings that several instruments share."""

from collections.abc import Callable, Iterable

from trueplumb.evidence.findings import Finding
from trueplumb.metrics.sections import figures, rows, usage

_WORDING: dict[str, Callable[[Finding], Finding]] = {
    **dict.fromkeys(figures.NAMES, figures.plain),
    "lean": figures.lean,
    "nll": figures.nll,
    "auroc": figures.auroc,
    "aurc": figures.aurc,
    "mae": figures.mae,
    "departure": figures.departure,
    "rows": rows.rows,
    "answered": usage.answered,
    "model": usage.model,
    "spend": usage.spend,
    "cost": usage.cost,
    "latency": usage.latency,
}


def worded(findings: Iterable[Finding]) -> list[Finding]:
    """Give the findings of `metrics` their sentences. Any other, or one that has them, is kept."""
    return [_WORDING[f.id](f) if f.id in _WORDING and not f.text else f for f in findings]
