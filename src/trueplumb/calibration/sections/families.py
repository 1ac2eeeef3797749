"""Families of findings to sections: the slices of one model, and the differences between models."""

from collections.abc import Sequence

from trueplumb import phrases
from trueplumb.calibration.analysis.slices import CLASS
from trueplumb.calibration.sections.verdicts import scope_title
from trueplumb.evidence.findings import Finding
from trueplumb.metrics.sections import plots
from trueplumb.phrases import at_least, at_most, figure, percent, short_name
from trueplumb.report.sections import (
    Heading,
    Paragraph,
    Plots,
    Ruling,
    Section,
    Table,
    lead_and_rest,
)


def slice_rulings(findings: Sequence[Finding]) -> list[Ruling]:
    """Return the verdict on each column asked for, and on the classes if only they fail."""
    failed = [f.scope for f in findings if f.id == "calibration" and f.verdict == "FAILS"]
    return [
        Ruling(f.verdict, *lead_and_rest(f), scope_title(f.scope, findings))
        for f in findings
        if f.id == "slices"
        and f.verdict is not None
        and (
            f.scope["by"] != CLASS or f.gates or (f.verdict == "FAILS" and _whole(f) not in failed)
        )
    ]


def no_worse_rulings(findings: Sequence[Finding]) -> list[Ruling]:
    """Return the verdict on each new model against the old one."""
    return [
        Ruling(f.verdict or "INCONCLUSIVE", *lead_and_rest(f))
        for f in findings
        if f.id == "no_worse"
    ]


def slice_pages(findings: Sequence[Finding]) -> list[Section]:
    """Return a table of the slices of each column."""
    sections: list[Section] = []
    for summary in (f for f in findings if f.id == "slices"):
        own = [
            f for f in findings if "slice" in f.scope and f.scope.items() >= summary.scope.items()
        ]
        title = scope_title(summary.scope, findings)
        unlisted = summary.details["slices"] - len(own) // 2
        sections += [
            Heading(f"By {summary.scope['by']}{f': {title}' if title else ''}"),
            Paragraph(
                f"{summary.details['lead']} Ranges and p-values allow for all "
                f"{summary.details['family']:,} slices being tested."
                + (f" The {unlisted:,} that show no fault are not listed." if unlisted else "")
            ),
        ]
        header = [
            "Slice",
            "Verdict",
            "Rows",
            "Stated",
            "Observed",
            "ECE (perfect)",
            "True ECE",
            "Departure",
        ]
        rows = list(map(_slice_row, own[::2], own[1::2]))
        sections += [Table(header, rows, numeric={2, 3, 4, 5, 6})] if rows else []
    return sections


def difference_table(findings: Sequence[Finding]) -> list[Table]:
    """Return the paired differences, if several models were measured."""
    found = [f for f in findings if f.id == "difference"]
    if not found:
        return []
    one_pair = len({(f.scope["a"], f.scope["b"]) for f in found}) == 1
    rows = []
    for finding in found:
        scope, better = finding.scope, finding.details["better"]
        what = [
            scope_title(scope, findings),
            finding.details["title"],
            None if one_pair else _pair(finding),
        ]
        low, high = finding.interval or (0.0, 0.0)
        form = "+z.2%" if scope["figure"] == "accuracy" else "+z.4f"
        rows.append(
            [
                ", ".join(filter(None, what)),
                f"{finding.value:{form}}",
                f"{low:{form}} to {high:{form}}",
                phrases.p_value(finding.p_value or 0).removeprefix("p = ").removeprefix("p "),
                (short_name(better, 20) if better else "cannot tell")
                + ", but less accurate" * ("less_accurate" in finding.details),
            ]
        )
    header = [_pair(found[0]) if one_pair else "", "Here", "True value", "Holm's p", "Better"]
    return [Table(header, rows, numeric={1, 2, 3})]


def comparison_page(findings: Sequence[Finding]) -> list[Section]:
    """Return the differences, and the models' plots laid over one another."""
    if not (table := difference_table(findings)):
        return []
    sections: list[Section] = [
        Heading("Differences"),
        *table,
        Paragraph(
            "Each is the first model's figure less the second's, on the rows that both answered. "
            "Accuracy is "
            "better higher, the others lower. The p-values are corrected for their number and the "
            "ranges are not. The figures answer different questions, so they are not combined."
        ),
    ]
    for type_ in dict.fromkeys(f.scope["type"] for f in findings if f.id == "difference"):
        eces, aurcs = (
            {f.scope["model"]: f for f in findings if f.id == id_ and f.scope["type"] == type_}
            for id_ in ("ece", "aurc")
        )
        title = scope_title({"type": type_}, findings)
        if eces:
            sections += [*([Heading(title)] if title else []), Plots(plots.overlaid(eces, aurcs))]
    return sections


def _pair(finding: Finding) -> str:
    return f"{short_name(finding.scope['a'], 16)} less {short_name(finding.scope['b'], 16)}"


def _whole(summary: Finding) -> dict[str, str]:
    return {key: value for key, value in summary.scope.items() if key != "by"}


def _slice_row(calibration: Finding, departure: Finding) -> list[str]:
    (low, high), floor = calibration.interval or (0.0, 1.0), calibration.floor
    way = (departure.details["direction"] or "none shown").replace("_", " ")
    return [
        calibration.scope["slice"],
        calibration.verdict or "",
        f"{calibration.n:,}",
        percent(calibration.details["mean_probability"]),
        percent(calibration.details["observed_rate"]),
        f"{figure(calibration.value or 0)} ({figure(floor.mean if floor else 0)})",
        f"{at_least(low)} to {at_most(high)}",
        f"{way}, {phrases.p_value(departure.p_value or 0)}",
    ]
