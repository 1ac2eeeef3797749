"""Several signals compared: the sentences, the table and the plot."""

from collections.abc import Iterator, Sequence

import numpy as np

from trueplumb.calibration.analysis.signals import FEWEST
from trueplumb.calibration.findings.signals import Signal, SignalsDetails
from trueplumb.calibration.sections.phrases import joined, scope_title
from trueplumb.evidence.findings import Finding
from trueplumb.phrases import (
    at_least,
    at_most,
    counted,
    exact_percent,
    figure,
    listed,
    percent,
    short_name,
    sureness,
)
from trueplumb.report.sections import (
    Heading,
    Mark,
    Plot,
    Plots,
    Ruling,
    Section,
    Spans,
    Table,
    lead_and_rest,
)
from trueplumb.spelling import named


def _signals(finding: Finding) -> Finding:
    return joined(finding, _sentences(finding, SignalsDetails.of(finding)))


def _sentences(finding: Finding, found: SignalsDetails) -> Iterator[str]:
    if not found.signals:
        yield f"{counted(finding.n, 'row')} cannot compare {listed(found.names)}."
        yield f"Each half of them needs {FEWEST} right answers and {FEWEST} wrong ones."
        return
    by_name, sure = {own.name: own for own in found.signals}, sureness(finding.alpha or 0)
    best, rival = found.signals[0], by_name.get(found.rival or "")
    if best.bounds[0] <= 0.5:
        yield f"{_name(best)} seems to rank best, and is not shown to beat chance."
    elif rival is None:
        yield f"{_name(best)} sorts right answers from wrong ones better than chance."
    elif found.margin[0] > 0:
        yield f"{_name(best)} ranks best: it sorts right answers from wrong better than the others."
    else:
        yield f"{_name(best)} seems to rank best, and is not shown to beat {_name(rival)}."
    against = f", against {figure(rival.auroc or 0)} for {_name(rival)}" if rival else ""
    yield (
        f"It was chosen on {counted(found.chosen_on, 'row')}. On the other {finding.n:,} its AUROC "
        f"is {figure(best.auroc or 0)}{against}; chance gets 0.5."
    )
    if found.max_error is None:
        yield f"To see which automates most, give a largest error ({named('max_error')})."
        return
    most, limit = by_name[found.automates_most or ""], exact_percent(found.max_error)
    yield f"At {limit} error, {_name(most)} was chosen as the one that automates most."
    if most.automated:
        yield (
            f"Act {_rule(most)}: on the held-out rows that automates {percent(most.automated)}, "
            f"and it keeps the limit {sure}."
        )
    else:
        yield (
            "The held-out rows can promise no threshold for it; in hindsight it automates "
            f"{percent(most.hindsight or 0)} of them."
        )
    other = max(found.signals, key=lambda own: own.automated or 0)
    if (other.automated or 0) > (most.automated or 0):
        yield f"That is not settled: {_name(other)} automates {percent(other.automated or 0)}."


def _name(signal: Signal) -> str:
    return f'"{short_name(signal.name, 60)}"'


def _rule(signal: Signal) -> str:
    if signal.threshold is None:
        return "on every row" if signal.automated else ""
    what = "the probability that it gives the answer" if signal.sense == "yes" else "it"
    value = np.format_float_positional(signal.threshold, trim="-")
    return f"where {what} is {value} or {'less' if signal.sense == 'lower' else 'more'}"


def _table(found: SignalsDetails) -> Table:
    columns = {
        "Signal": [
            own.name + (" (lower is surer)" if own.sense == "lower" else "")
            for own in found.signals
        ],
        "Accuracy": [percent(own.accuracy) if found.asked else "" for own in found.signals],
        "AUROC": [figure(own.auroc or 0) for own in found.signals],
        "True AUROC": [f"{at_least(s.bounds[0])} to {at_most(s.bounds[1])}" for s in found.signals],
    }
    if found.max_error is not None:
        columns["Automates"] = [percent(own.automated or 0) for own in found.signals]
        columns["In hindsight"] = [percent(own.hindsight or 0) for own in found.signals]
    filled = {title: cells for title, cells in columns.items() if any(cells)}
    rows = list(map(list, zip(*filled.values(), strict=True)))
    return Table(list(filled), rows, numeric=range(1, len(filled)))


def _compared(findings: Sequence[Finding]) -> list[tuple[Finding, SignalsDetails]]:
    return [(f, SignalsDetails.of(f)) for f in findings if f.id == "signals"]


def rulings(findings: Sequence[Finding]) -> list[Ruling]:
    """Return what each comparison comes to."""
    return [
        Ruling("SIGNAL", *lead_and_rest(finding), scope_title(finding.scope, findings))
        for finding, _ in _compared(findings)
    ]


def tables(findings: Sequence[Finding]) -> list[Table]:
    """Return each comparison's figures on its held-out rows."""
    return [_table(found) for _, found in _compared(findings) if found.signals]


def page(findings: Sequence[Finding]) -> Iterator[Section]:
    """Yield each comparison's plot and table."""
    for _, found in _compared(findings):
        if not (signals := found.signals[::-1]):
            continue
        low, high = ([own.bounds[end] for own in signals] for end in (0, 1))
        values = [own.auroc or 0 for own in signals]
        plot = Plot(
            "How well each signal ranks",
            "On the rows that did not choose. Further right sorts right from wrong better.",
            "AUROC",
            "",
            [
                Spans("AUROC", "main", range(len(signals)), values, low, high),
                Mark("Chance", "plain", 0.5),
            ],
            (min(*low, 0.45), 1),
            (-0.5, len(signals) - 0.5),
            y_ticks=[short_name(own.name, 24) for own in signals],
        )
        yield from (Heading("Signals"), Plots([plot]), _table(found))


WORDING = {"signals": _signals}
