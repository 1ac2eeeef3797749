"""The plot and the tables of the thresholds that flag rows."""

from trueplumb.calibration.findings.promises import RATES, Band, OwnThreshold, Rate, RateDetails
from trueplumb.calibration.sections.phrases import (
    Group,
)
from trueplumb.calibration.sections.promises import NAMES, claim_of, probability_of
from trueplumb.calibration.sections.threshold import typed
from trueplumb.evidence.findings import Finding
from trueplumb.phrases import (
    percent,
)
from trueplumb.report.sections import (
    Dots,
    Layer,
    Line,
    Mark,
    Plot,
    Plots,
    Section,
    Table,
    Tone,
)


def page(scope: Group) -> list[Section]:
    """Return the plot of what each threshold gives, and the table of the thresholds."""
    if not (found := {rate: scope[rate] for rate in RATES if rate in scope}):
        return []
    details = {rate: RateDetails.of(finding) for rate, finding in found.items()}
    first, rows = next(iter(details.values())), []
    for rate, own in details.items():
        for part in _each(found[rate], own):
            shares = (getattr(part.flagged, key, None) for key in ("share", *NAMES))
            cells = ["" if share is None else percent(share) for share in shares]
            claim = claim_of(rate, own.limit).removeprefix("a ").capitalize()
            rows.append([part.name, claim, _or_none(part.threshold), *cells])
    header = ["Promise", "Threshold", "Flagged", "Precision", "Recall", "False positives"]
    tables = [_table(first.per, header, rows, words=1)]
    if len(found) > 1:
        bands = ((part.name, part.band) for part in _each(next(iter(found.values())), first))
        rows = [
            [name, _or_none(b.allow), _or_none(b.block), percent(b.reviewed)] for name, b in bands
        ]
        tables.append(_table(first.per, ["Allow below", "Block from", "To review"], rows, words=0))
    plot = _plot(found, details) if first.curve else _each_class(details)
    return [scope.heading("Flagging rows"), *([Plots([plot])] if plot else []), *tables]


def _each(finding: Finding, own: RateDetails) -> list[OwnThreshold]:
    if own.band is None:
        return own.each
    return [OwnThreshold(name="", threshold=finding.value, band=own.band, flagged=own.flagged)]


def _or_none(threshold: float | None) -> str:
    return "none" if threshold is None else typed(threshold)


def _table(per: str | None, header: list[str], rows: list[list[str]], words: int) -> Table:
    """Each row starts with its slice's name, which is shown only if there are slices."""
    if per is None:
        return Table(header, [row[1:] for row in rows], range(words, len(header)))
    return Table([per, *header], rows, range(words + 1, len(header) + 1))


def _plot(found: dict[Rate, Finding], details: dict[Rate, RateDetails]) -> Plot | None:
    first = next(iter(details.values()))
    if (curve := first.curve) is None:
        return None
    top = min(1.05 * max(curve.threshold), 1.0) or 1.0
    layers: list[Layer] = [
        Line(name.capitalize(), at, curve.threshold, getattr(curve, rate))
        for at, (rate, name) in enumerate(NAMES.items())
    ]
    band, caption = first.band or Band(allow=None, block=None), "on all the rows together"
    ends = {"Flag from": band.block}
    if band.allow != band.block:
        ends = {"Allow below": band.allow, "Block from": band.block}
    for name, at in ends.items():
        if at is not None:
            layers.append(Mark(f"{name} {typed(at)}", "alert" if at == band.block else "plain", at))
    if kept := [(f.value, details[rate].limit) for rate, f in found.items() if f.value is not None]:
        layers.append(_dots("Promised", "alert", kept))
        caption = (
            "here. Each dot is a promise, and its distance from the line is the margin for luck"
        )
    return Plot(
        "What each threshold gives",
        f"The lines are as observed {caption}. A threshold read off them promises nothing.",
        f"Threshold on {probability_of(first).removeprefix('the ')}",
        "Share",
        layers,
        x_range=(0, top),
        y_range=(0, 1.02),
    )


def _each_class(details: dict[Rate, RateDetails]) -> Plot | None:
    points = {
        rate: [
            (f.recall or 0, f.precision or 0)
            for own in promised.each
            if (f := own.flagged) and f.yes
        ]
        for rate, promised in details.items()
    }
    layers: list[Layer] = [
        _dots(f"For {NAMES[rate]}", at, own) for at, (rate, own) in enumerate(points.items()) if own
    ]
    caption = "Each dot is a class at its own threshold, as observed here."
    plot = Plot("Each class", caption, "Recall", "Precision", layers, (0, 1.02), (0, 1.02))
    return plot if layers else None


def _dots(label: str, tone: Tone, points: list[tuple[float, float]]) -> Dots:
    return Dots(label, tone, [x for x, _ in points], [y for _, y in points], [0.3] * len(points))
