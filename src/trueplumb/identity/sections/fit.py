"""The sentences and the report of a fit."""

from collections.abc import Sequence

from trueplumb.evidence.findings import Finding
from trueplumb.identity.findings import CurveDetails, ModelDetails, PairDetails, SeparationDetails
from trueplumb.identity.sections.sentences import LEAKY, chance_of, share_or_none
from trueplumb.phrases import counted, exact_percent, figure, listed, percent, short_name
from trueplumb.report import sections as shown
from trueplumb.report.sections import Heading, Notes, Paragraph, Table

_PAIRS_ON_SCREEN = 10


def worded(findings: Sequence[Finding]) -> list[Finding]:
    """Give each finding of a fit its sentences."""
    return [_worded(finding, _of_task(findings, finding, "pair")) for finding in findings]


def _worded(finding: Finding, pairs: Sequence[Finding]) -> Finding:
    match finding.id:
        case "separation":
            lead, *rest = _separation(finding, pairs)
            unseen = [LEAKY for _ in finding.unseen]
            return finding.worded(" ".join([lead, *rest]), unseen=unseen, lead=lead)
        case "pair":
            can = "can" if PairDetails.of(finding).distinct else "cannot"
            return finding.worded(
                f"{finding.scope['route']} and {finding.scope['rival']} {can} be told apart: AUROC "
                f"is {figure(finding.value or 0)}, where a coin scores up to "
                f"{figure(chance_of(finding))}."
            )
        case "curve":
            return finding.worded(
                f"How often a swap in {finding.n} responses would be missed, estimated from the "
                "reference. Each cell gives the mean over the pairs, then the hardest pair. "
                "Guessing would miss all but the false-alarm rate."
            )
    model = ModelDetails.of(finding)
    return finding.worded(
        f"Model {model.id}, version {model.version}: {counted(len(model.routes), 'route')} from "
        f"{counted(finding.n, 'archive')}."
    )


def _separation(head: Finding, pairs: Sequence[Finding]) -> list[str]:
    routes, details = SeparationDetails.of(head).routes, list(map(PairDetails.of, pairs))
    if head.unseen:
        return ["It is not known whether the model tells its routes apart.", LEAKY]
    if not pairs:
        return [f"The model knows only {routes[0]}, so it can name no substitute."]
    said = [
        f"The model tells its {len(routes)} routes apart.",
        f"It names the writer of {percent(head.value or 0)} of the responses that it did not learn "
        f"from, where chance names {percent(1 / len(routes))}.",
    ]
    scopes = (pair.scope for pair in pairs if not PairDetails.of(pair).distinct)
    if alike := [f"{scope['route']} from {scope['rival']}" for scope in scopes]:
        said[0] = f"The model cannot tell {listed(alike, most=4, longest=200)}."
        said.append(
            "Neither of such a pair can earn a pass. Fit on more items, or without one of them."
        )
    leasts = [least for pair in details for least in pair.least_shares]
    if known := sorted(least for least in leasts if least is not None):
        worst = f"one of {exact_percent(known[-1])}" if len(known) == len(leasts) else "none"
        said.append(
            f"In {details[0].rows} responses it would catch a swap of {exact_percent(known[0])} at "
            f"best, and {worst} at worst."
        )
    return said


def document(findings: Sequence[Finding]) -> shown.Document:
    """Lay out each task's verdict, its pairs from the hardest on, and its curve."""
    screen: list[shown.ScreenSection] = []
    page: list[shown.Section] = []
    for head in (finding for finding in findings if finding.id == "separation"):
        (lead, rest), task = shown.lead_and_rest(head), head.scope.get("task")
        top = shown.Ruling(head.verdict, lead, rest, task) if head.verdict else Paragraph(head.text)
        screen += [top, Notes(SeparationDetails.of(head).notes)]
        page += screen[-2:]
        pairs = sorted(_of_task(findings, head, "pair"), key=lambda pair: pair.value or 0)
        for curve in _of_task(findings, head, "curve"):
            rates = CurveDetails.of(curve)
            misses = Paragraph(curve.text), _misses(rates)
            titled = {"The mean over the pairs": rates.mean, "The hardest pair": rates.worst}
            plots = [_plot(title, rates, table) for title, table in titled.items()]
            screen += [*_pairs(pairs, _PAIRS_ON_SCREEN, 30), *misses]
            page += [Heading("Pairs of routes"), *_pairs(pairs, len(pairs), 80)]
            page += [Heading("Misses against false alarms"), *misses, shown.Plots(plots)]
    model = next(finding for finding in findings if finding.id == "model")
    sources = ModelDetails.of(model).sources
    notes = [f"{source.name}: {note}" for source in sources for note in source.notes]
    readings = dict.fromkeys(f"Read with {s.reading}." for s in sources if s.reading)
    rows = [[s.name, s.route or "", s.window or "", s.reading.replace("`", "")] for s in sources]
    table = Table(["Archive", "Route", "Window", "Read"], rows)
    page += [Notes(notes), Heading("The reference"), table]
    return shown.Document("Identity model", model.text, [*screen, Notes([*notes, *readings])], page)


def _of_task(findings: Sequence[Finding], one: Finding, id_: str) -> list[Finding]:
    return [f for f in findings if f.id == id_ and f.scope.get("task") == one.scope.get("task")]


def _pairs(pairs: Sequence[Finding], most: int, width: int) -> tuple[Table, Paragraph]:
    rows = [
        [
            *(short_name(pair.scope[side], width) for side in ("route", "rival")),
            figure(pair.value or 0),
            figure(chance_of(pair)),
            *map(share_or_none, PairDetails.of(pair).least_shares),
            "" if PairDetails.of(pair).distinct else "alike",
        ]
        for pair in pairs[:most]
    ]
    far = exact_percent((first := PairDetails.of(pairs[0])).far)
    which = f" These are the hardest {most} of {len(pairs)} pairs." if len(pairs) > most else ""
    legend = Paragraph(
        f"AUROC is how often one of B's responses looks more like B than one of A's does. "
        f'"B in A" is the smallest share of B that would be caught four times in five among '
        f"{first.rows} responses credited to A, at a false-alarm rate of {far}.{which}"
    )
    header = ["A", "B", "AUROC", "By chance", "B in A", "A in B", ""]
    return Table(header, rows, range(2, 6)), legend


def _misses(curve: CurveDetails) -> Table:
    rows = [
        [exact_percent(far), *(f"{a:.0%} / {b:.0%}" for a, b in zip(mean, worst, strict=True))]
        for far, mean, worst in zip(curve.fars, curve.mean, curve.worst, strict=True)
    ]
    header = ["False alarms", *(f"{exact_percent(swap)} swapped" for swap in curve.swaps)]
    return Table(header, rows, range(len(header)))


def _plot(title: str, curve: CurveDetails, misses: list[list[float]]) -> shown.Plot:
    places, ticks = range(len(curve.fars)), list(map(exact_percent, curve.fars))
    lines = [
        shown.Line(f"{exact_percent(swap)} swapped", at, [*places], [row[at] for row in misses])
        for at, swap in enumerate(curve.swaps)
    ]
    labels, across = ("false-alarm rate", "swaps missed"), (-0.2, places[-1] + 0.2)
    return shown.Plot(title, "Lower is better.", *labels, lines, across, (-0.02, 1.02), ticks)
