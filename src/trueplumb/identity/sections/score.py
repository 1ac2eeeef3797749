"""The report of one or more rulings."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from trueplumb.evidence.findings import Finding
from trueplumb.identity.archives.windows import moment
from trueplumb.identity.findings import OnsetDetails, RivalDetails, SignDetails, SuspectDetails
from trueplumb.identity.rulings.ruling import DOES_NOT_SHOW
from trueplumb.identity.sections.sentences import SIGNS, Part, chance_of, parts_of, share_or_none
from trueplumb.phrases import counted, exact_percent, p_value, percent, short_name
from trueplumb.report import sections as shown
from trueplumb.report.sections import Heading, Line, Notes, Paragraph, Plot, Table

_SUSPECTS_ON_SCREEN = 3
_UNITS = (("days", 86_400), ("hours", 3_600), ("minutes", 60), ("seconds", 1))


def document(findings: Sequence[Finding]) -> shown.Document:
    """Lay out each ruling. A lone one shows its signs on the screen too."""
    parts = parts_of(findings)
    several, archives = len(parts) > 1, {part.details.archive for part in parts}
    # What holds for every ruling is said once.
    common = [n for n in _notes(parts[0]) if all(n in _notes(part) for part in parts)]
    screen: list[shown.ScreenSection] = []
    page: list[shown.Section] = [_summary(parts)] if several else []
    for part in parts:
        lead, rest = shown.lead_and_rest(part.head)
        rest += [onset.text for onset in part.all("onset")]
        if len(archives) > 1:
            rest.append(f"The archive is {part.details.archive}.")
        ruling = shown.Ruling(part.head.verdict or "INCONCLUSIVE", lead, rest)
        screen += [ruling, Notes([note for note in _notes(part) if note not in common])]
        if several:
            page.append(Heading(", ".join(part.head.scope.values())))
        else:
            screen += _signs(part)
            if part.head.verdict == "FAILS":
                screen += map(_few_suspects, part.all("suspects"))
        page += [ruling, Notes(_notes(part)), *_evidence(part, minor=several)]
    if several:
        common.append(f"Each of the {len(parts)} rulings has the whole false-alarm rate to itself.")
    readings = dict.fromkeys(part.ruling.reading for part in parts)
    common += [f"Read with {reading}." for reading in readings if reading]
    limits = dict.fromkeys(key for part in parts for key in part.ruling.does_not_show)
    page += [Heading("What this does not show"), Notes([DOES_NOT_SHOW[key] for key in limits])]
    first = parts[0].ruling
    subject = counted(len(parts), "ruling") if several else first.route
    against = f"Against {first.model}, with {counted(len(first.candidates), 'candidate')}."
    return shown.Document(f"Identity: {subject}", against, [*screen, Notes(common)], page)


def _summary(parts: Sequence[Part]) -> Table:
    rows = [
        [
            part.ruling.verdict,
            part.ruling.route,
            part.ruling.window or "none",
            "" if part.head.value is None else f"{part.head.value:.1%}",
            " to ".join(f"{end:.1%}" for end in part.head.interval or ()),
        ]
        for part in parts
    ]
    return Table(["Ruling", "Route", "Window", "Share", "Its bounds"], rows, (3, 4))


def _notes(part: Part) -> list[str]:
    return [*(f.text for f in part.all("failed_requests") if f.value), *part.details.notes]


def _evidence(part: Part, *, minor: bool) -> Iterator[shown.Section]:
    rivals = sorted(part.all("rival"), key=lambda f: (-(f.value or 0), -RivalDetails.of(f).t))
    if plots := [*map(_odds_plot, rivals[:2]), *map(_time_plot, part.all("onset"))]:
        yield shown.Plots(plots)
    for table in _signs(part):
        yield from (Heading("The signs", minor), table)
    if rivals:
        yield from (Heading("The other candidates", minor), _rivals(rivals))
    for suspects in part.all("suspects"):
        yield from (Heading("The most suspect rows", minor), Paragraph(suspects.text))
        yield _suspects(suspects, None if part.head.verdict == "FAILS" else "Show the rows")
    record = [
        f"Ruling {part.details.ruling_id}, on {counted(part.head.n, 'item')}.",
        f"{part.details.archive} has the SHA-256 {part.ruling.archive_sha256}.",
    ]
    if reading := part.ruling.reading.replace("`", ""):
        record.append(f"It was read with {reading}.")
    yield from (Heading("The record", minor), Notes(record))


def _signs(part: Part) -> list[Table]:
    rows = [
        [
            (test := SignDetails.of(sign)).name,
            f"{sign.value or 0:.1%}",
            f"{chance_of(sign):.1%}",
            exact_percent(test.allowed),
            f"{'yes' if test.fires else 'no'}, {p_value(sign.p_value or 0)}",
        ]
        for sign in part.all(*SIGNS)
    ]
    header = ["Sign", "Share", "By chance, up to", "Allowed", "More than allowed?"]
    return [Table(header, rows, (1, 2, 3))] if rows else []


def _rivals(rivals: Sequence[Finding]) -> Table:
    rows = [
        [
            rival.scope["rival"],
            "cannot tell" if rival.value is None else f"{rival.value:.1%}",
            *map(percent, RivalDetails.of(rival).looks_like.values()),
            share_or_none(RivalDetails.of(rival).least_share),
        ]
        for rival in rivals
    ]
    header = ["Candidate", "Its share", "Rows that look like it", "In the route's reference"]
    return Table([*header, "In its own", "Smallest detectable swap"], rows, range(1, 6))


def _suspects(finding: Finding, folded: str | None) -> Table:
    suspects = SuspectDetails.of(finding)
    unit = suspects.unit.capitalize()
    rows = [
        [str(row.line), row.item, row.like or "", percent(row.in_reference), row.excerpt]
        for row in suspects.rows
    ]
    header = [unit, "Item", "Looks like", "As odd in the reference", "It begins"]
    return Table(header, rows, (0, 3), folded)


def _few_suspects(finding: Finding) -> Paragraph:
    suspects = SuspectDetails.of(finding)
    lines = ", ".join(str(row.line) for row in suspects.rows[:_SUSPECTS_ON_SCREEN])
    return Paragraph(f"Most suspect, by {suspects.unit}: {lines}. The report lists more.")


def _odds_plot(rival: Finding) -> Plot:
    odds, name = RivalDetails.of(rival), short_name(rival.scope["rival"], 34)
    middles = [(a + b) / 2 for a, b in pairwise(odds.edges)]
    return Plot(
        f"The route, or {name}?",
        "The route's own archive follows the blue line. Swapped rows lie under the red one.",
        "log odds of the rival",
        "share of the responses",
        [
            shown.Bars("this archive", "soft", odds.edges, odds.histograms[0]),
            Line("the route's reference", "main", middles, odds.histograms[1]),
            Line(name, "alert", middles, odds.histograms[2]),
        ],
        (odds.edges[0], odds.edges[-1]),
    )


def _time_plot(onset: Finding) -> Plot:
    change = OnsetDetails.of(onset)
    first, span = change.first, change.last - change.first
    unit, size = next((pair for pair in _UNITS if span >= 3 * pair[1]), _UNITS[-1])
    start, low, high = (((t or 0) - first) / size for t in (onset.value, *(onset.interval or ())))
    times = [(stretch.time - first) / size for stretch in change.stretches]
    return Plot(
        "When it changed",
        "Each point is a stretch of rows. Some of the route's own rows look foreign too.",
        f"{unit} after {moment(first)}",
        "share of the rows",
        [
            Line("rows that look foreign", 0, times, [s.foreign for s in change.stretches]),
            shown.Mark("the likeliest start", "alert", start, (low, high)),
        ],
        (-0.02 * span / size, 1.02 * span / size),
        (-0.02, 1.12),
    )
