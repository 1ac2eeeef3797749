"""Calibration findings to the sections of a screen and of a page."""

from collections.abc import Mapping, Sequence

from trueplumb.evidence.findings import Finding
from trueplumb.metrics.sections import plots
from trueplumb.phrases import at_least, at_most, counted, figure, percent, short_name
from trueplumb.report.sections import Heading, Paragraph, Plots, Ruling, Section, Table

ByName = dict[str, Finding]

_TYPES = {"choice": "Choice", "noul": "Yes/no", "score": "Ordered levels"}
_FIGURES = {
    "accuracy": ("Accuracy", "The share of answers that are right."),
    "ece": (
        "ECE (mean gap)",
        "The mean gap between stated probability and what happened, over bins.",
    ),
    "ece_top_label": (
        "ECE, answer given",
        "ECE with yes and no folded together, which hides a lean.",
    ),
    "lean": ("ECE, one class", "ECE of the probability of {of}, which shows a lean."),
    "mce": ("MCE (worst gap)", "The largest gap in a bin of ten rows or more. It is noisy."),
    "smooth_ece": ("Smooth ECE", "The mean gap, smoothed so that no choice of bins matters."),
    "brier": ("Brier", "The mean squared error of the probability, from 0 to 1."),
    "brier_multiclass": ("Brier, all classes", "The squared error over all classes, from 0 to 2."),
    "nll": ("NLL (log loss)", "Surprise at the {of}, in nats. Sure mistakes cost most."),
    "auroc": ("AUROC (ranking)", "How well the probability sorts the outcomes; 1 is flawless."),
    "auroc_confidence": (
        "AUROC of confidence",
        "How well the vendor's confidence sorts right from wrong.",
    ),
    "aurc": ("AURC (mean risk)", "The error among the surest rows, averaged over every coverage."),
}
_LEVELS = {
    "mae": ("Levels off", "The mean distance of the {of} level from the true one."),
    "rps": ("Ranked probability", "A Brier score that counts near misses less, from 0 to 1."),
    "cumulative_ece": ("Cumulative ECE", 'ECE over the events "the level is at most k".'),
}
_ON_SCREEN = ("accuracy", "ece", "lean", "brier", "nll", "auroc", *_LEVELS)


def by_scope(findings: Sequence[Finding]) -> list[ByName]:
    """Group the findings of each question type and kind by their id."""
    groups: dict[tuple[str, ...], ByName] = {}
    for finding in findings:
        if "type" in finding.scope and finding.scope.keys() <= {"type", "kind", "model"}:
            groups.setdefault(tuple(finding.scope.values()), {})[finding.id] = finding
    return list(groups.values())


def scope_title(scope: Mapping[str, str], findings: Sequence[Finding]) -> str | None:
    """Name a scope by what sets it apart from the others, as in "Yes/no"; None if it is alone."""
    parts = [short_name(scope["model"], 40)] if "model" in scope else []
    if len({f.scope["type"] for f in findings if "type" in f.scope}) > 1 or "kind" in scope:
        kind = f" ({scope['kind'].replace('_', ' ')})" if "kind" in scope else ""
        parts.append(_TYPES[scope["type"]] + kind)
    return ", ".join(parts) or None


def ruling(found: ByName, title: str | None, *, brief: bool = False) -> Ruling:
    """Return the verdict and the test of perfect calibration; if brief, only what went wrong."""
    head, departure = found["calibration"], found.get("departure")
    lead = head.details["lead"]
    rest = [head.text.removeprefix(lead).strip()]
    cautions = head.details.get("cautions", [])
    if cautions:
        together = " ".join(cautions)
        before, _, after = rest[0].partition(together)
        rest = [f"{before}{together}", after.strip()]
    if brief:
        rest = rest[:1] if cautions or departure is None else []
        if departure is not None and departure.verdict == "FAILS":
            rest.append(departure.text.partition(". ")[2])
    elif departure is not None:
        rest.append(departure.text)
    return Ruling(head.verdict or "INCONCLUSIVE", lead, rest, title)


def warnings(scopes: Sequence[ByName], titles: Sequence[str | None]) -> list[str]:
    """List what a reader must know about the figures, such as rounding or accuracy below chance."""
    whose: dict[str, list[str]] = {}
    facts = ("grid", "ties", "renormalised", "not_most_probable")
    for found, title in zip(scopes, titles, strict=True):
        notes = [
            f.details[k] for f in found.values() for k in ("warning", "note") if k in f.details
        ]
        notes = [n for n in notes if "threshold" not in found or n not in found["threshold"].text]
        if "rounding" in found and any(found["rounding"].details[fact] for fact in facts):
            notes.append(found["rounding"].text)
        for note in notes:
            whose.setdefault(note, []).append(title or "")
    return [n if len(at) == len(scopes) else f"{'; '.join(at)}: {n}" for n, at in whose.items()]


def screen_figures(scopes: Sequence[ByName], titles: Sequence[str | None]) -> Table:
    """Return the main figures of one scope, or a line for each of several."""
    if len(scopes) == 1:
        known = [scopes[0][id_] for id_ in _ON_SCREEN if id_ in scopes[0]]
        shown = [f for f in known if f.value is not None]
        rows = [[(_FIGURES | _LEVELS)[f.id][0], _value(f), _reference(f)] for f in shown]
        return Table(["", "Here", "Reference, on the same rows"], rows, numeric={1})
    header = ["", "Rows", "Accuracy (chance)", "ECE (perfect)", "At most", "Rows needed"]
    return Table(header, list(map(_summary_row, scopes, titles)), numeric={1, 2, 3, 4, 5})


def _summary_row(found: ByName, title: str | None) -> list[str]:
    head = found["calibration"]
    return [
        title or "",
        f"{head.n:,}",
        _with_floor(found["accuracy"]),
        _with_floor(found.get("ece")),
        at_most(head.interval[1]) if head.interval else "",
        f"{head.rows_needed:,}" if head.rows_needed else "",
    ]


def page_of_scope(
    found: ByName, unit: str, title: str | None, decisions: Sequence[Section]
) -> list[Section]:
    """Return one scope's plots, figures, decisions, most confident mistakes and bins."""
    suffix = f": {title}" if title else ""
    figures: list[Section] = [
        Heading(f"Figures{suffix}"),
        _figure_table(found, _FIGURES),
        Paragraph(found["accuracy"].text),
    ]
    levels: list[Section] = []
    if "mae" in found:
        levels = [
            Heading(f"Near and far misses{suffix}"),
            _figure_table(found, _LEVELS),
            Paragraph(found["mae"].text),
        ]
    if "ece" not in found:
        return [*figures, *levels]
    ece = found["ece"]
    drawn = [
        plots.reliability(ece),
        *([plots.reliability(found["lean"])] if "lean" in found else []),
        plots.confidence_histogram(ece),
        plots.on_its_floor(ruled_on(found), found["calibration"].details["tolerance"]),
    ]
    return [
        *([Heading(title)] if title else []),
        Plots(drawn),
        *figures,
        *_small_print(found),
        *levels,
        *decisions,
        Heading(f"The most confident mistakes{suffix}"),
        Paragraph(
            f"{found['mistakes'].text} A sure mistake may be a wrong label, so read these first."
        ),
        *_mistakes(found["mistakes"], unit),
        Heading(f"Bins{suffix}"),
        _bin_table(ece),
    ]


def ruled_on(found: ByName) -> Finding:
    """Return the ECE that the verdict reports: that of one class, if only a lean fails."""
    leans = "lean" in found and found["calibration"].value != found["ece"].value
    return found["lean" if leans else "ece"]


def _value(finding: Finding, number: float | None = None) -> str:
    number = finding.value if number is None else number
    return "none" if number is None else (percent if finding.id == "accuracy" else figure)(number)


def _reference(finding: Finding) -> str:
    if finding.floor is None:
        return ""
    commonest = finding.details.get("commonest_label", 0)
    if finding.details["against"] == "chance" and commonest > finding.floor.p95:
        return f"chance {percent(finding.floor.mean)}; the commonest label {percent(commonest)}"
    if "p05" in finding.details:
        return f"chance {figure(finding.floor.mean)}, down to {figure(finding.details['p05'])}"
    who = "chance" if finding.details["against"] == "chance" else "perfect model"
    return (
        f"{who} {_value(finding, finding.floor.mean)}, up to {_value(finding, finding.floor.p95)}"
    )


def _with_floor(finding: Finding | None) -> str:
    if finding is None or finding.value is None:
        return "none"
    if finding.floor is None or (
        finding.id == "accuracy" and finding.details["against"] != "chance"
    ):
        return _value(finding)
    return f"{_value(finding)} ({_value(finding, finding.floor.mean)})"


def _figure_table(found: ByName, names: Mapping[str, tuple[str, str]]) -> Table:
    rows = []
    for id_, (name, meaning) in names.items():
        if (finding := found.get(id_)) is not None:
            what = finding.text if finding.value is None else meaning.format(**finding.details)
            rows.append([name, _value(finding), _bounds(finding), _reference(finding), what])
    return Table(["Figure", "Here", "True value", "Reference", "Meaning"], rows, numeric={1, 2})


def _bounds(finding: Finding) -> str:
    if finding.interval is None:
        return ""
    low, high = finding.interval
    if finding.id == "accuracy":
        return f"{percent(low)} to {percent(high)}"
    return f"{at_least(low)} to {at_most(high)}"


def _small_print(found: ByName) -> list[Section]:
    parts, nll, head = found["brier"].details, found["nll"].details, found["calibration"]
    texts = [
        f"Brier = reliability {parts['reliability']:.4f} (lower is more honest) - resolution "
        f"{parts['resolution']:.4f} (higher tells rows apart better) + uncertainty "
        f"{parts['uncertainty']:.4f} (the score of always stating the base rate) "
        f"{'-' if parts['within_bins'] < 0 else '+'} {abs(parts['within_bins']):.4f} within bins.",
        found["rounding"].text,
    ]
    if nll["rows_at_zero"]:
        texts[-1] += (
            " In the log loss, the 0 given to what happened on "
            f"{counted(nll['rows_at_zero'], 'row')} counts as {nll['zero_counts_as']:g}."
        )
    if "rows_if_perfect" in head.details:
        texts.append(
            f"A perfect model with these probabilities would need about "
            f"{head.details['rows_if_perfect']:,} rows to pass four times in five. "
            "Choose the number of rows first: testing again after every few labels makes a wrong "
            "verdict likelier."
        )
    return [Paragraph(text) for text in texts]


def _mistakes(finding: Finding, unit: str) -> list[Section]:
    rows = finding.details["rows"]
    titles = {"predicted": "Answer", "gold": "True label", "text": "Text"}
    keys = [key for key in titles if any(row[key] for row in rows)]
    cells = [
        [str(row["line"]), percent(row["probability"]), *(row[key] or "" for key in keys)]
        for row in rows
    ]
    header = [unit.capitalize(), "Stated", *(titles[key] for key in keys)]
    return [Table(header, cells, numeric={0, 1})] if rows else []


def _bin_table(ece: Finding) -> Table:
    rows = [
        [
            f"{b['from']:.4g} to {b['to']:.4g}",
            f"{b['rows']:,}",
            percent(b["stated"]),
            percent(b["observed"]),
            " to ".join(map(percent, b["perfect"])),
        ]
        for b in ece.details["bins"]
    ]
    header = [f"Bin ({ece.details['binning']})", "Rows", "Stated", "Observed", "A perfect model"]
    return Table(header, rows, numeric={1, 2, 3, 4})
