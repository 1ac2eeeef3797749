"""The plots of reliability, of confidence, and of risk and coverage."""

from collections.abc import Mapping, Sequence

from trueplumb.evidence.findings import Finding
from trueplumb.metrics.findings import AurcDetails, EceDetails, Point
from trueplumb.phrases import exact_percent, figure, short_name
from trueplumb.report.sections import Band, Bars, Dots, Layer, Line, Mark, Plot, Reference


def reliability(ece: Finding) -> Plot:
    """Plot each bin's outcome against its probability, on the band that a perfect model fills."""
    details, yes_no = EceDetails.of(ece), ece.scope["type"] == "noul"
    bins, outcome = details.bins, details.subject or ("yes" if yes_no else None)
    band = zip(*(b.perfect for b in bins), strict=True)
    layers: list[Layer] = [
        Band("A perfect model, 95% of the time", [b.stated for b in bins], *band),
        Reference([0, 1], [0, 1]),
    ]
    most = max(b.weight or b.rows for b in bins)
    for inside, label in ((True, "This model"), (False, "This model, outside the band")):
        if part := [b for b in bins if (b.perfect[0] <= b.observed <= b.perfect[1]) == inside]:
            sizes = [(b.weight or b.rows) / most for b in part]
            layers.append(Dots(label, "main" if inside else "alert", *_xy(part), sizes))
    top = min(1.0, 1.25 * max(max(b.stated, b.observed, b.perfect[1]) for b in bins)) or 1.0
    return Plot(
        "Reliability for one class" if ece.id == "lean" else "Reliability",
        "Each dot is a bin of rows, and a larger dot holds more. Below the diagonal, the model "
        "says more than it delivers. One dot in twenty falls outside the band by chance.",
        f"Stated probability of {outcome or 'the answer'}",
        f"Share that were {outcome or 'right'}",
        layers,
        x_range=(0, top),
        y_range=(0, top),
    )


def confidence(ece: Finding) -> Plot:
    """Plot the rows by probability, with those that came true on top of the others."""
    details, yes_no = EceDetails.of(ece), ece.scope["type"] == "noul"
    counts, rows = details.histogram, "Rows, by weight" if details.bins[0].weight else "Rows"
    yes, no = ("Yes", "No") if yes_no else ("Right", "Wrong")
    others = Bars(no, "soft" if yes_no else "alert", counts.edges, counts.others)
    events = Bars(yes, "main", counts.edges, counts.events, counts.others)
    caption = "Where the rows lie. The verdict says little about ranges that hold few of them."
    axes = f"Stated probability of {'yes' if yes_no else 'the answer'}", rows
    return Plot("Confidence", caption, *axes, [others, events], x_range=(0, counts.edges[-1]))


def on_floor(ece: Finding, tolerance: float) -> Plot:
    """Plot an ECE on those of perfect models."""
    floor, value = EceDetails.of(ece).floor_histogram, ece.value or 0.0
    layers: list[Layer] = [
        Bars("Perfect models", "soft", floor.edges, floor.share),
        Mark(f"This model: {figure(value)}", "main", value, ece.interval),
        *([Mark(f"Tolerance: {tolerance:g}", "plain", tolerance)] if tolerance else []),
    ]
    caption = (
        "A perfect model's ECE is above 0 by luck alone. The crossbar bounds the true ECE of the "
        "scored rows. HOLDS needs it wholly left of the tolerance."
    )
    top = 1.08 * max(floor.edges[-1], tolerance, value, *(ece.interval or ()))
    return Plot("ECE on its floor", caption, "ECE", "Share of perfect models", layers, (0, top))


def risk_and_coverage(
    aurc: Finding, limit: float | None = None, acted: tuple[float, float] | None = None
) -> Plot:
    """Plot the error among the surest rows against their share, with any threshold's two."""
    curve = AurcDetails.of(aurc).curve
    layers: list[Layer] = [
        Band("95% bounds", curve.coverage, *zip(*curve.band, strict=True)),
        Line("Observed", "main", curve.coverage, curve.risk),
        Line("As stated", "soft", curve.coverage, curve.stated),
    ]
    if limit is not None:
        layers.append(Line(f"Limit: {exact_percent(limit)}", "plain", [0, 1], [limit, limit]))
    if acted is not None:
        layers.append(Dots("The threshold", "alert", [acted[0]], [acted[1]], [0.4]))
    top = max(*curve.risk, curve.stated[-1], curve.band[-1][1], limit or 0)
    caption = (
        "Acting on the surest rows first, how often is the answer wrong? The bounds hold for each "
        "point alone, so a threshold read off this plot promises nothing."
    )
    return _risk_plot(caption, layers, min(1.15 * top, 1.0))


def overlaid(eces: Mapping[str, Finding], aurcs: Mapping[str, Finding]) -> list[Plot]:
    """Plot several models' reliability, and their risk and coverage, each on one set of axes."""
    width = 32 if len(eces) <= 3 else 16
    curves = [(short_name(name, width), AurcDetails.of(f).curve) for name, f in aurcs.items()]
    return [
        overlaid_reliability(
            "Reliability",
            "Nearer the diagonal is more honest, though chance moves every line.",
            [(short_name(name, width), EceDetails.of(ece).bins) for name, ece in eces.items()],
            next(iter(eces.values())),
        ),
        _risk_plot(
            "Lower is better: fewer errors among the same share of surest rows.",
            [Line(name, at, curve.coverage, curve.risk) for at, (name, curve) in enumerate(curves)],
            1.1 * max(max(curve.risk) for _, curve in curves) or 1.0,
        ),
    ]


def overlaid_reliability(
    title: str, caption: str, sides: Sequence[tuple[str, Sequence[Point]]], like: Finding
) -> Plot:
    """Plot a line through each side's bins. They are of the type that a finding is `like`."""
    yes_no = like.scope["type"] == "noul"
    lines = [
        Line(name, at, *_xy([b for b in bins if b.rows >= 10] or bins))
        for at, (name, bins) in enumerate(sides)
    ]
    return Plot(
        title,
        f"{caption} Bins of under ten rows are left out.",
        "Probability of yes" if yes_no else "Probability of the answer",
        "Share that were yes" if yes_no else "Share that were right",
        [Reference([0, 1], [0, 1]), *lines],
        x_range=(0, 1),
        y_range=(0, 1),
    )


def _risk_plot(caption: str, layers: Sequence[Layer], top: float) -> Plot:
    axes = "Share of rows acted on", "Error among them"
    return Plot("Risk and coverage", caption, *axes, layers, x_range=(0, 1), y_range=(0, top))


def _xy(bins: Sequence[Point]) -> tuple[list[float], list[float]]:
    return [b.stated for b in bins], [b.observed for b in bins]
