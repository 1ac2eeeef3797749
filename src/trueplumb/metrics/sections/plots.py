"""The calibration plots, from the numbers in the `ece` finding."""

from collections.abc import Mapping

from trueplumb.evidence.findings import Finding
from trueplumb.phrases import exact_percent, figure, short_name
from trueplumb.report.sections import Band, Bars, Dots, Layer, Line, Mark, Plot, Reference


def reliability(ece: Finding) -> Plot:
    """Plot each bin's outcome against its probability, on the band that a perfect model fills."""
    bins = ece.details["bins"]
    outcome = ece.details.get("of") or ("yes" if ece.scope["type"] == "noul" else None)
    stated = [b["stated"] for b in bins]
    layers: list[Layer] = [
        Band(
            "A perfect model, 95% of the time",
            stated,
            *zip(*(b["perfect"] for b in bins), strict=True),
        ),
        Reference([0, 1], [0, 1]),
    ]
    most = max(b["rows"] for b in bins)
    for inside, label in ((True, "This model"), (False, "This model, outside the band")):
        part = [b for b in bins if (b["perfect"][0] <= b["observed"] <= b["perfect"][1]) == inside]
        if part:
            x, y = [b["stated"] for b in part], [b["observed"] for b in part]
            layers.append(
                Dots(label, "main" if inside else "alert", x, y, [b["rows"] / most for b in part])
            )
    top = (
        min(1.0, 1.25 * max(max(b["stated"], b["observed"], b["perfect"][1]) for b in bins)) or 1.0
    )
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


def confidence_histogram(ece: Finding) -> Plot:
    """Plot how many rows have each probability."""
    counts = ece.details["histogram"]
    yes_no = ece.scope["type"] == "noul"
    return Plot(
        "Confidence",
        "Where the rows lie. The verdict says little about ranges that hold few of them.",
        "Stated probability of yes" if yes_no else "Stated probability of the answer",
        "Rows",
        [
            Bars(
                "No" if yes_no else "Wrong",
                "soft" if yes_no else "alert",
                counts["edges"],
                counts["others"],
            ),
            Bars(
                "Yes" if yes_no else "Right",
                "main",
                counts["edges"],
                counts["events"],
                counts["others"],
            ),
        ],
        x_range=(0, counts["edges"][-1]),
    )


def on_its_floor(ece: Finding, tolerance: float) -> Plot:
    """Plot the measured ECE on the ECEs of simulated perfect models."""
    floor, value = ece.details["floor_histogram"], ece.value or 0.0
    layers: list[Layer] = [
        Bars("Perfect models", "soft", floor["edges"], floor["share"]),
        Mark(f"This model: {figure(value)}", "main", value, ece.interval),
    ]
    if tolerance:
        layers.append(Mark(f"Tolerance: {tolerance:g}", "plain", tolerance))
    top = max(floor["edges"][-1], tolerance, value, *(ece.interval or ()))
    return Plot(
        "ECE on its floor",
        "A perfect model's ECE is above 0 by luck alone. The crossbar bounds the true ECE of "
        "the scored rows. HOLDS needs it wholly left of the tolerance.",
        "ECE",
        "Share of perfect models",
        layers,
        x_range=(0, 1.08 * top),
    )


def risk_and_coverage(aurc: Finding, threshold: Finding | None) -> Plot:
    """Plot the error among the surest rows against their share, with the cut if there is one."""
    curve = aurc.details["curve"]
    layers: list[Layer] = [
        Band("95% bounds", curve["coverage"], *zip(*curve["band"], strict=True)),
        Line("Observed", "main", curve["coverage"], curve["risk"]),
        Line("As stated", "soft", curve["coverage"], curve["stated"]),
    ]
    top = max(*curve["risk"], curve["stated"][-1], curve["band"][-1][1])
    if threshold is not None:
        limit, found = threshold.details["max_error"], threshold.details
        layers.append(Line(f"Limit: {exact_percent(limit)}", "plain", [0, 1], [limit, limit]))
        top = max(top, limit)
        if found["automated"]:
            layers.append(
                Dots("The cut", "alert", [found["coverage"]], [found["observed_error"]], [0.4])
            )
    return Plot(
        "Risk and coverage",
        "Acting on the surest rows first, how often is the answer wrong? The bounds hold for each "
        "point alone, so a cut read off this plot promises nothing.",
        "Share of rows acted on",
        "Error among them",
        layers,
        x_range=(0, 1),
        y_range=(0, min(1.15 * top, 1.0)),
    )


def before_and_after(ece: Finding, recalibration: Finding) -> Plot:
    """Plot reliability as stated, and after the map on rows that it had not seen."""
    sides = {"As stated": ece, "After the map, held out": recalibration}
    return _overlaid_reliability("The map", "The map should bring the line to the diagonal.", sides)


def overlaid(eces: Mapping[str, Finding], aurcs: Mapping[str, Finding]) -> list[Plot]:
    """Plot several models' reliability, and their risk and coverage, each on one set of axes."""
    width = 32 if len(eces) <= 3 else 16
    curves = [(short_name(name, width), aurc.details["curve"]) for name, aurc in aurcs.items()]
    return [
        _overlaid_reliability(
            "Reliability",
            "Nearer the diagonal is more honest, though chance moves every line.",
            eces,
            width,
        ),
        Plot(
            "Risk and coverage",
            "Lower is better: fewer errors among the same share of surest rows.",
            "Share of rows acted on",
            "Error among them",
            [Line(n, at, c["coverage"], c["risk"]) for at, (n, c) in enumerate(curves)],
            x_range=(0, 1),
            y_range=(0, 1.1 * max(max(curve["risk"]) for _, curve in curves) or 1.0),
        ),
    ]


def _overlaid_reliability(
    title: str, caption: str, sides: Mapping[str, Finding], width: int = 32
) -> Plot:
    layers: list[Layer] = [Reference([0, 1], [0, 1])]
    for at, (name, finding) in enumerate(sides.items()):
        bins = finding.details["bins"]
        filled = [b for b in bins if b["rows"] >= 10] or bins
        x, y = [b["stated"] for b in filled], [b["observed"] for b in filled]
        layers.append(Line(short_name(name, width), at, x, y))
    yes_no = next(iter(sides.values())).scope["type"] == "noul"
    return Plot(
        title,
        f"{caption} Bins of under ten rows are left out.",
        "Probability of yes" if yes_no else "Probability of the answer",
        "Share that were yes" if yes_no else "Share that were right",
        layers,
        x_range=(0, 1),
        y_range=(0, 1),
    )
