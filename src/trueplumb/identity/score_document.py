"""The report of one or more rulings."""

from collections.abc import Sequence
from itertools import pairwise

from trueplumb.evidence.findings import Finding
from trueplumb.identity.windows import moment
from trueplumb.identity.wording import DOES_NOT_SHOW, share_or_none
from trueplumb.phrases import counted, exact_percent, p_value, percent, short_name
from trueplumb.report.sections import (
    Bars,
    Document,
    Heading,
    Layer,
    Line,
    Mark,
    Notes,
    Paragraph,
    Plot,
    Plots,
    Ruling,
    ScreenSection,
    Section,
    Table,
    lead_and_rest,
)

_SIGNS = ("like_rivals", "repeats", "unlike", "item_shift")
_SUSPECTS_ON_SCREEN = 3
_UNITS = (("days", 86_400), ("hours", 3_600), ("minutes", 60), ("seconds", 1))


def document(findings: Sequence[Finding]) -> Document:
    """Lay out each ruling. A lone one shows its signs on the screen too."""
    starts = [at for at, finding in enumerate(findings) if finding.id == "identity"]
    parts = [findings[a:b] for a, b in pairwise([*starts, len(findings)])]
    # What holds for every ruling is said once.
    common = [n for n in _notes(parts[0]) if all(n in _notes(part) for part in parts)]
    screen: list[ScreenSection] = []
    names = {part[0].details["archive"] for part in parts}
    page: list[Section] = [_summary([part[0] for part in parts])] * (len(parts) > 1)
    for part in parts:
        head, by_id = part[0], {finding.id: finding for finding in part}
        lead, rest = lead_and_rest(head)
        rest += [by_id["onset"].text] if "onset" in by_id else []
        rest += [f"The archive is {head.details['archive']}."] * (len(names) > 1)
        ruling = Ruling(head.verdict or "INCONCLUSIVE", lead, rest)
        screen += [ruling, Notes([note for note in _notes(part) if note not in common])]
        if len(parts) == 1:
            screen += _signs(part)
            if head.verdict == "FAILS" and "suspects" in by_id:
                screen.append(_few_suspects(by_id["suspects"]))
        page += [Heading(", ".join(head.scope.values()))] * (len(parts) > 1)
        page += [ruling, Notes(_notes(part)), *_details(part, by_id, minor=len(parts) > 1)]
    if len(parts) > 1:
        common.append(f"Each of the {len(parts)} rulings has the whole false-alarm rate to itself.")
    readings = dict.fromkeys(part[0].details["ruling"]["reading"] for part in parts)
    common += [f"Read with {reading}." for reading in readings if reading]
    page += [Heading("What this does not show"), Notes(list(DOES_NOT_SHOW.values()))]
    ruled = parts[0][0].details["ruling"]
    subject = ruled["route"] if len(parts) == 1 else counted(len(parts), "ruling")
    against = f"Against {ruled['model']}, a model of {counted(len(ruled['candidates']), 'route')}."
    return Document(f"Identity: {subject}", against, [*screen, Notes(common)], page)


def _summary(heads: Sequence[Finding]) -> Table:
    rows = [
        [
            head.details["ruling"]["verdict"],
            head.scope["route"],
            head.scope.get("window", "none"),
            "" if head.value is None else f"{head.value:.1%}",
            " to ".join(f"{end:.1%}" for end in head.interval or ()),
        ]
        for head in heads
    ]
    return Table(["Ruling", "Route", "Window", "Share", "Its bounds"], rows, (3, 4))


def _notes(part: Sequence[Finding]) -> list[str]:
    failed = [finding.text for finding in part if finding.id == "failed_requests" and finding.value]
    return [*failed, *part[0].details["notes"]]


def _details(part: Sequence[Finding], by_id: dict[str, Finding], *, minor: bool) -> list[Section]:
    head, rivals = part[0], [finding for finding in part if finding.id == "rival"]
    rivals.sort(key=lambda rival: (-(rival.value or 0), -rival.details["t"]))
    plots = [_odds_plot(rival) for rival in rivals[:2]]
    plots += [_time_plot(by_id["onset"])] if "onset" in by_id else []
    found: list[Section] = [Plots(plots)] if plots else []
    if signs := _signs(part):
        found += [Heading("The signs", minor), *signs]
    if rivals:
        found += [Heading("The other candidates", minor), _rivals(rivals)]
    if suspects := by_id.get("suspects"):
        found += [Heading("The most suspect rows", minor), Paragraph(suspects.text)]
        found.append(_suspects(suspects, None if head.verdict == "FAILS" else "Show the rows"))
    ruled = head.details["ruling"]
    record = [
        f"Ruling {head.details['ruling_id']}, on {counted(head.n, 'item')}.",
        f"{head.details['archive']} has the SHA-256 {ruled['archive_sha256']}.",
        *([f"It was read with {ruled['reading'].replace('`', '')}."] if ruled["reading"] else []),
    ]
    return [*found, Heading("The record", minor), Notes(record)]


def _signs(part: Sequence[Finding]) -> list[ScreenSection]:
    rows = [
        [
            sign.details["name"],
            f"{sign.value or 0:.1%}",
            f"{sign.floor.p95 if sign.floor else 0:.1%}",
            exact_percent(sign.details["allowed"]),
            f"{'yes' if sign.details['fires'] else 'no'}, {p_value(sign.p_value or 0)}",
        ]
        for sign in part
        if sign.id in _SIGNS
    ]
    header = ["Sign", "Share", "By chance, up to", "Allowed", "More than allowed?"]
    return [Table(header, rows, (1, 2, 3))] if rows else []


def _rivals(rivals: Sequence[Finding]) -> Table:
    rows = [
        [
            rival.scope["rival"],
            "cannot tell" if rival.value is None else f"{rival.value:.1%}",
            *map(percent, rival.details["looks_like"].values()),
            share_or_none(rival.details["least_share"]),
        ]
        for rival in rivals
    ]
    header = ["Candidate", "Its share", "Rows that look like it", "In the route's reference"]
    return Table([*header, "In its own", "Smallest detectable swap"], rows, range(1, 6))


def _suspects(finding: Finding, folded: str | None) -> Table:
    rows = [
        [str(r["line"]), r["item"], r["like"] or "", percent(r["in_reference"]), r["excerpt"]]
        for r in finding.details["rows"]
    ]
    header = [
        finding.details["unit"].capitalize(),
        "Item",
        "Looks like",
        "As odd in the reference",
        "It begins",
    ]
    return Table(header, rows, (0, 3), folded)


def _few_suspects(finding: Finding) -> Paragraph:
    lines = ", ".join(str(row["line"]) for row in finding.details["rows"][:_SUSPECTS_ON_SCREEN])
    return Paragraph(f"Most suspect, by {finding.details['unit']}: {lines}. The report lists more.")


def _odds_plot(rival: Finding) -> Plot:
    edges, (archive, own, other) = rival.details["edges"], rival.details["histograms"]
    middles, name = [(a + b) / 2 for a, b in pairwise(edges)], short_name(rival.scope["rival"], 34)
    layers: list[Layer] = [
        Bars("this archive", "soft", edges, archive),
        Line("the route's reference", "main", middles, own),
        Line(name, "alert", middles, other),
    ]
    return Plot(
        f"The route, or {name}?",
        "The route's own archive follows the blue line. Swapped rows lie under the red one.",
        "log odds of the rival",
        "share of the responses",
        layers,
        (edges[0], edges[-1]),
    )


def _time_plot(onset: Finding) -> Plot:
    stretches, first = onset.details["stretches"], onset.details["first"]
    span = onset.details["last"] - first
    unit, size = next((pair for pair in _UNITS if span >= 3 * pair[1]), _UNITS[-1])
    start, low, high = (((t or 0) - first) / size for t in (onset.value, *(onset.interval or ())))
    times = [(stretch["time"] - first) / size for stretch in stretches]
    layers: list[Layer] = [
        Line("rows that look foreign", 0, times, [stretch["foreign"] for stretch in stretches]),
        Mark("the likeliest start", "alert", start, (low, high)),
    ]
    return Plot(
        "When it changed",
        "Each point is a stretch of rows. Some of the route's own rows look foreign too.",
        f"{unit} after {moment(first)}",
        "share of the rows",
        layers,
        (-0.02 * span / size, 1.02 * span / size),
        (-0.02, 1.12),
    )
