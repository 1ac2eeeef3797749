"""The report of a fit."""

from collections.abc import Sequence

from trueplumb.evidence.findings import Finding
from trueplumb.identity.wording import share_or_none
from trueplumb.phrases import exact_percent, figure, short_name
from trueplumb.report.sections import (
    Document,
    Heading,
    Line,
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

_PAIRS_ON_SCREEN = 10


def document(findings: Sequence[Finding]) -> Document:
    """Lay out each task's verdict, its pairs from the hardest on, and its curve."""
    model = next(finding for finding in findings if finding.id == "model")
    screen: list[ScreenSection] = []
    page: list[Section] = []
    for head in (finding for finding in findings if finding.id == "separation"):
        task = head.scope.get("task")
        own = [finding for finding in findings if finding.scope.get("task") == task]
        lead, rest = lead_and_rest(head)
        ruling = Ruling(head.verdict, lead, rest, task) if head.verdict else Paragraph(head.text)
        screen += [ruling, Notes(head.details["notes"])]
        page += screen[-2:]
        pairs = sorted((f for f in own if f.id == "pair"), key=lambda pair: pair.value or 0)
        for curve in (finding for finding in own if finding.id == "curve"):
            misses: list[ScreenSection] = [Paragraph(curve.text), _misses(curve)]
            screen += [*_pairs(pairs, _PAIRS_ON_SCREEN, 30), *misses]
            page += [Heading("Pairs of routes"), *_pairs(pairs, len(pairs), 80)]
            page += [Heading("Misses against false alarms"), *misses, _curves(curve)]
    sources = model.details["sources"]
    notes = [f"{source['name']}: {note}" for source in sources for note in source["notes"]]
    readings = dict.fromkeys(f"Read with {s['reading']}." for s in sources if s["reading"])
    screen.append(Notes([*notes, *readings]))
    rows = [
        [s["name"], s["route"] or "", s["window"] or "", s["reading"].replace("`", "")]
        for s in sources
    ]
    page += [
        Notes(notes),
        Heading("The reference"),
        Table(["Archive", "Route", "Window", "Read"], rows),
    ]
    return Document("Identity model", model.text, screen, page)


def _pairs(pairs: Sequence[Finding], most: int, width: int) -> list[ScreenSection]:
    rows = [
        [
            short_name(pair.scope["route"], width),
            short_name(pair.scope["rival"], width),
            figure(pair.value or 0),
            figure(pair.floor.p95) if pair.floor else "",
            *map(share_or_none, pair.details["least_shares"]),
            "" if pair.details["distinct"] else "alike",
        ]
        for pair in pairs[:most]
    ]
    far, size = exact_percent(pairs[0].details["far"]), pairs[0].details["rows"]
    shown = f" These are the hardest {most} of {len(pairs)} pairs." * (len(pairs) > most)
    return [
        Table(["A", "B", "AUROC", "By chance", "B in A", "A in B", ""], rows, range(2, 6)),
        Paragraph(
            f"AUROC is how often one of B's responses looks more like B than one of A's does. "
            f'"B in A" is the smallest share of B that would be caught four times in five among '
            f"{size} responses credited to A, at a false-alarm rate of {far}.{shown}"
        ),
    ]


def _misses(curve: Finding) -> Table:
    own = curve.details
    rows = [
        [exact_percent(far), *(f"{a:.0%} / {b:.0%}" for a, b in zip(mean, worst, strict=True))]
        for far, mean, worst in zip(own["fars"], own["mean"], own["worst"], strict=True)
    ]
    header = ["False alarms", *(f"{exact_percent(swap)} swapped" for swap in own["swaps"])]
    return Table(header, rows, range(len(header)))


def _curves(curve: Finding) -> Plots:
    own = curve.details
    places = list(range(len(own["fars"])))
    return Plots(
        [
            Plot(
                title,
                "Lower is better.",
                "false-alarm rate",
                "swaps missed",
                [
                    Line(
                        f"{exact_percent(swap)} swapped", at, places, [row[at] for row in own[key]]
                    )
                    for at, swap in enumerate(own["swaps"])
                ],
                (-0.2, places[-1] + 0.2),
                (-0.02, 1.02),
                [exact_percent(far) for far in own["fars"]],
            )
            for title, key in (("The mean over the pairs", "mean"), ("The hardest pair", "worst"))
        ]
    )
