"""The tables of a stress run's figures, and of the items that broke."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from trueplumb.evidence.findings import Finding
from trueplumb.metrics.findings import AurcDetails, TemperatureDetails
from trueplumb.metrics.sections.figures import floor_of
from trueplumb.phrases import amount, dollars, duration, figure, short_name, shortened
from trueplumb.report.sections import (
    Heading,
    Notes,
    Paragraph,
    Section,
    Table,
)
from trueplumb.stress import findings as details
from trueplumb.stress.sections.sentences import shifted_labels

_TEMPERATURE = (
    "Above 1, the model is overconfident. The figures after it are of each half of the items, at "
    "the other half's temperature. For a recalibration to use, give this run to "
    "`trueplumb calibration`."
)
# A row's cells, by their headings.
_Row = dict[str, str]
_Rows = Callable[[Finding], Iterable[_Row]]
_SCORES = {
    "ece": "ECE",
    "smooth_ece": "Smooth ECE",
    "brier": "Brier",
    "nll": "NLL",
    "auroc": "AUROC",
    "aurc": "AURC",
    "mae": "Levels off",
    "rps": "RPS",
}


def whose(finding: Finding, *, several: bool) -> str:
    """Name a finding's question and, if there are several, its model."""
    keys = ("model", "question", "kind", "change")[not several :]
    return ", ".join(short_name(finding.scope[key], 32) for key in keys if key in finding.scope)


def witness_table(shown: Sequence[details.Witness], folded: str | None = None) -> Table:
    """Return the items that broke, with each answer before and after."""
    rows = (
        {
            "Item": pair.item,
            "Text": pair.text or "",
            "Changed to": pair.change or "",
            "True": pair.gold or ("none of them" if any(own.gold for own in shown) else ""),
            "Answer": _answer(pair.before),
            "Then": _answer(pair.after) if pair.after else "",
        }
        for pair in shown
    )
    return table_of(rows, words=6, folded=folded)


def example(shown: details.Witness) -> str:
    """Tell of one item that broke."""
    text = "" if shown.text is None else f', "{shortened(shown.text, 140)}",'
    then = f", and then {_answer(shown.after)}" if shown.after else ""
    truth = f"The truth for {shown.item}{text} is {shown.gold}."
    truth = truth if shown.gold else f"Take {shown.item}{text.rstrip(',')}."
    change = "" if shown.change is None else f" The change: {shortened(shown.change, 160)}"
    stop = "." if change[-1:].isalnum() else ""
    return f"{truth} The answer was {_answer(shown.before)}{then}.{change}{stop}"


def figure_tables(findings: Sequence[Finding], *, several: bool) -> Iterator[Section]:
    """Return the tables of one suite's figures."""

    def table(id_: str, rows_of: _Rows, words: int = 1, folded: str | None = None) -> list[Table]:
        own = (finding for finding in findings if finding.id == id_)
        rows = [{"": whose(f, several=several)} | row for f in own for row in rows_of(f)]
        return [table_of(rows, words, folded)] if rows else []

    def scores(ece: Finding) -> Iterator[_Row]:
        alike = {finding.id: finding for finding in findings if finding.scope == ece.scope}
        yield {title: _floored(alike.get(id_)) for id_, title in _SCORES.items()}

    for scored in table("ece", scores):
        yield scored
        yield Paragraph(
            "In brackets is what a perfect model would score on the same items or, for AUROC, AURC "
            "and levels off, what chance would. Below is the share of the items, surest first, "
            "that stays within an error. It is the best in hindsight, and promises nothing."
        )
    yield from table("aurc", _coverage)
    for fitted in table("temperature", _temperature):
        yield from (Heading("A temperature", minor=True), fitted, Paragraph(_TEMPERATURE))
    if rounded := [
        f"{whose(f, several=several)}: {f.text}" for f in findings if f.id == "rounding"
    ]:
        yield from (Heading("Rounding", minor=True), Notes(rounded))
    yield from table("change", _change, 2, "Every change")
    yield from table("request_time", _time, 2, "The time of a request")
    yield from table("prior_shift", _shift, 2, "Another mix of labels")
    for costs in table("costs", _escalations):
        yield from (Heading("Escalating to one who is always right", minor=True), costs)
    yield from table("router", _sweep, 1, "The router's sweep") if several else ()


def table_of(rows: Iterable[_Row], words: int = 1, folded: str | None = None) -> Table:
    """Lay rows out, without the columns that none fills. All but the first few are of numbers."""
    rows = list(rows)
    header = [title for row in rows[:1] for title in row if any(own[title] for own in rows)]
    cells = [[row[title] for title in header] for row in rows]
    return Table(header, cells, range(words, len(header)), folded)


def as_share(value: float | None) -> str:
    """Write a share for a cell, which is empty if there is none."""
    return "" if value is None else f"{100 * value:.1f}%"


def _beside(
    value: float | None, reference: float | None, write: Callable[[float], str] = as_share
) -> str:
    if value is None:
        return ""
    return write(value) if reference is None else f"{write(value)} ({write(reference)})"


def _floored(finding: Finding | None, write: Callable[[float], str] = figure) -> str:
    if finding is None:
        return ""
    return _beside(finding.value, finding.floor.mean if finding.floor else None, write)


def _answer(shown: details.ShownAnswer) -> str:
    if shown.answer is None:
        return "no answer"
    said = [] if shown.probability is None else [f"{shown.probability:.0%}"]
    said += ["wrong"] if shown.right is False else []
    return f"{shown.answer} ({', '.join(said)})" if said else shown.answer


def _coverage(aurc: Finding) -> Iterator[_Row]:
    covered = {point.risk: point.coverage for point in AurcDetails.of(aurc).coverage_at_risk}
    yield {f"{risk:.0%} error": as_share(covered[risk]) for risk in (0.01, 0.05, 0.1)}


def _temperature(finding: Finding) -> Iterator[_Row]:
    own = TemperatureDetails.of(finding)
    yield {
        "Temperature": f"{finding.value:.2f}",
        "A perfect model's": f"{own.p05:.2f} to {floor_of(finding).p95:.2f}",
        "ECE": figure(own.ece_before),
        "ECE after (perfect)": _beside(own.ece_after, own.ece_floor, figure),
        "NLL": figure(own.nll_before),
        "NLL after": figure(own.nll_after),
    }


def _change(finding: Finding) -> Iterator[_Row]:
    change = details.ChangeDetails.of(finding)
    yield {
        "With": finding.scope["arm"],
        "Items": f"{finding.n:,}",
        "Changed (noise)": _floored(finding, as_share),
        "Accuracy (unchanged)": _beside(change.accuracy, change.accuracy_unchanged),
        "Divergence (noise)": _beside(change.divergence, change.divergence_noise, "{:.3f}".format),
        "ECE (perfect)": _beside(change.ece, change.ece_floor, "{:.3f}".format),
        "Failed": as_share(change.failed or None),
        "Cut": as_share(change.truncated or None),
    }


def _time(finding: Finding) -> Iterator[_Row]:
    own = details.TimeDetails.of(finding)
    yield {
        "With": finding.scope["arm"],
        "Requests": f"{finding.n:,}",
        "Median (unchanged)": _beside(finding.value, own.unchanged, duration),
        "95% within": duration(own.p95),
    }


def _shift(finding: Finding) -> Iterator[_Row]:
    shift = details.ShiftDetails.of(finding)
    yield {
        "If": f"{shifted_labels(finding)} made up {finding.scope['arm']}",
        "Accuracy (now)": _beside(shift.accuracy, shift.accuracy_unchanged),
        "ECE (perfect on today's mix)": _floored(finding),
    }


def _escalations(finding: Finding) -> Iterator[_Row]:
    costs = details.CostsDetails.of(finding)
    for way in costs.escalations:
        yield {
            "Below": f"{way.below:g}",
            "Escalated": as_share(way.escalated),
            "Mistakes cost, per 10,000": amount(way.cost),
            "With none escalated": amount(costs.strategies.argmax),
            "It pays at a fee under": _beside(way.break_even, None, amount),
        }


def _sweep(finding: Finding) -> Iterator[_Row]:
    for point in details.RouterDetails.of(finding).sweep:
        yield {
            "": f"{whose(finding, several=True)}, to {short_name(finding.scope['to'], 32)}",
            "Below": f"{point.threshold:g}",
            "Escalated": as_share(point.escalated),
            "Accuracy (at random)": _beside(point.accuracy, point.at_random),
            "Time": _beside(point.seconds, None, duration),
            "100,000 decisions": _beside(point.usd, None, dollars),
        }
