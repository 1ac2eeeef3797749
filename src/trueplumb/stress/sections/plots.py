"""The plots of a stress run, from its findings. Several models share each plot."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain

from trueplumb.evidence.findings import Finding
from trueplumb.metrics.sections import plots
from trueplumb.phrases import short_name, shortened
from trueplumb.report.sections import Layer, Line, Plot, Reference, Spans, Tone
from trueplumb.stress import findings as details
from trueplumb.stress.items import grouped
from trueplumb.stress.probes import MAIN
from trueplumb.stress.suites import scaling
from trueplumb.stress.suites.consistency import AS_YES_NO
from trueplumb.stress.suites.framing import LEADING, WORDING

_TONES: dict[str, Tone] = {"FAILS": "alert", "INCONCLUSIVE": "open", "HOLDS": "good"}
_MOVED = (
    "How far each check moved, beyond noise. A range wholly right of the dashed tolerance is "
    "FAILS, and HOLDS needs it wholly left. Where one class decides, the range is that class's. "
    "What is far below 0 is drawn at the edge."
)
# Each model's values, by their places.
_Sides = Mapping[str, Mapping[str, float]]


def overview(claims: Sequence[Finding], tolerance: float, caption: str = _MOVED) -> Iterator[Plot]:
    """Plot each check of a question that has the usual tolerance, as a range beside it."""
    usual = [
        c for c in claims if c.id == "no_worse" or details.ClaimDetails.of(c).tolerance == tolerance
    ]
    # A yes/no question that is made of a choice goes with it.
    for question, own in _grouped(usual, "question", AS_YES_NO).items():
        titles, models = list(dict.fromkeys(map(_title, own))), _grouped(own, "model")
        if len(titles) < 3:
            continue
        layers: list[Layer] = [Reference([100 * tolerance] * 2, [-1, len(titles)])]
        for at, (model, checks) in enumerate(models.items()):
            if len(models) > 1:
                shift = 0.6 * (at + 0.5) / len(models) - 0.3
                layers.append(_spans(_name(model, models), at, checks, titles, shift))
                continue
            for verdict, tone in _TONES.items():
                if alike := [claim for claim in checks if claim.verdict == verdict]:
                    layers.append(_spans(verdict, tone, alike, titles, 0.0))
        top = max(*((claim.interval or (0, 0))[1] for claim in own), 2 * tolerance, 0.01)
        title = f"Checks: {shortened(question, 40)}"
        ranges = (-12 * top, 105 * top), (len(titles) - 0.4, -0.6)
        yield Plot(title, caption, "Points", "", layers, *ranges, y_ticks=titles)


def of_suite(findings: Sequence[Finding]) -> Iterator[Plot]:
    """Return the plots of one suite's findings, by question."""
    each = []
    for question, own in _grouped(findings, "question").items():
        drawn = [
            plot for draw in (_scores, _wordings, _sizes, _levels, _router) for plot in draw(own)
        ]
        each.append([replace(p, title=f"{p.title}: {shortened(question, 30)}") for p in drawn])
    # The questions' plots of calibration stand side by side, kind by kind.
    is_calibration = any(finding.id == "ece" for finding in findings)
    yield from chain(*(zip(*filter(None, each), strict=True) if is_calibration else each))
    yield from _times(findings)


def _grouped(findings: Sequence[Finding], key: str, suffix: str = "") -> dict[str, list[Finding]]:
    scoped = (finding for finding in findings if key in finding.scope)
    return grouped(scoped, lambda finding: finding.scope[key].removesuffix(suffix))


def _title(claim: Finding) -> str:
    return shortened(claim.scope.get("change", ""), 24) or details.WorstCase.of(claim).title


def _name(model: str, models: Mapping[str, object]) -> str:
    return short_name(model, 32 if len(models) <= 3 else 16)


def _spans(
    label: str, tone: Tone, claims: Sequence[Finding], titles: list[str], shift: float
) -> Spans:
    low, high = zip(*(claim.interval or (0.0, 0.0) for claim in claims), strict=True)
    places = [titles.index(_title(claim)) + shift for claim in claims]
    # What is better than no change at all is drawn at the left edge.
    edge, values = -0.1 * max(*high, 0.01), [claim.value or 0.0 for claim in claims]
    points = ([100 * max(value, edge) for value in own] for own in (values, low, high))
    return Spans(label, tone, places, *points)


def _curves(
    words: tuple[str, str, str, str],
    sides: _Sides,
    ticks: Mapping[str, str],
    usual: Iterable[Mapping[str, float]] = (),
) -> Iterator[Plot]:
    """Plot each model's values at named places, over dashed levels to read them against."""
    shown = [arm for arm in ticks if any(arm in own for own in sides.values())]
    if len(shown) < 2:
        return

    def points(own: Mapping[str, float]) -> tuple[list[int], list[float]]:
        return [at for at, a in enumerate(shown) if a in own], [own[a] for a in shown if a in own]

    layers: list[Layer] = [Reference(*points(own)) for own in usual]
    layers += [
        Line(_name(model, sides), at, *points(sides[model])) for at, model in enumerate(sides)
    ]
    top = max(value for own in sides.values() for value in points(own)[1])
    y_range = (0, 1.02 if words[-1] == "Accuracy" else 1.1 * top or 1.0)
    yield Plot(*words, layers, (-0.3, len(shown) - 0.7), y_range, x_ticks=[ticks[a] for a in shown])


def _by_model(findings: Sequence[Finding], id_: str) -> dict[str, Finding]:
    return {
        ", ".join(f.scope[key] for key in ("model", "kind") if key in f.scope): f
        for f in findings
        if f.id == id_
    }


def _scores(findings: Sequence[Finding]) -> Sequence[Plot]:
    eces, aurcs = _by_model(findings, "ece"), _by_model(findings, "aurc")
    if len(eces) > 1:
        return plots.overlaid(eces, aurcs)
    return [*map(plots.reliability, eces.values()), *map(plots.risk_and_coverage, aurcs.values())]


def _wordings(findings: Sequence[Finding]) -> Iterator[Plot]:
    ranges = _by_model(findings, "accuracy_range")
    sides = {model: details.RangeDetails.of(own).accuracy for model, own in ranges.items()}
    ticks = {
        arm: arm.replace(LEADING, "L").replace(WORDING, "").replace(MAIN, "own")
        for arm in chain(*sides.values())
    }
    caption = "Accuracy under each wording."
    if any(arm.startswith(LEADING) for arm in ticks):
        caption += " L marks a leading one."
    return _curves(("Wordings", caption, "Wording", "Accuracy"), sides, ticks)


def _sizes(findings: Sequence[Finding]) -> Iterator[Plot]:
    sides, unchanged, times, usual = (defaultdict[str, dict[str, float]](dict) for _ in range(4))
    for finding in (finding for finding in findings if "arm" in finding.scope):
        model, arm = finding.scope["model"], finding.scope["arm"]
        if finding.id == "change":
            change = details.ChangeDetails.of(finding)
            sides[model][arm], unchanged[model][arm] = change.accuracy, change.accuracy_unchanged
        elif finding.id == "request_time":
            times[model][arm] = 1_000 * (finding.value or 0)
            if (before := details.TimeDetails.of(finding).unchanged) is not None:
                usual[model][arm] = 1_000 * before
    for label, arms, how in (
        ("Options", scaling.COUNTS, "Wrong options are taken away, or unrelated ones added."),
        ("Tokens of text", scaling.LENGTHS, "The item lies at a random depth in unrelated text."),
    ):
        caption = f"{how} A failure counts as wrong. Dashed is the same items unchanged."
        ticks = {arm: f"{size:,}" for arm, size in arms.items()}
        yield from _curves((label, caption, label, "Accuracy"), sides, ticks, unchanged.values())
        caption = "The median time of an answered request. Dashed is the same items unchanged."
        words = f"Time by {label.lower()}", caption, label, "Milliseconds"
        yield from _curves(words, times, ticks, usual.values())


def _levels(findings: Sequence[Finding]) -> Iterator[Plot]:
    orders = _by_model(findings, "level_order")
    sides = {model: details.ClaimDetails.of(own).levels for model, own in orders.items()}
    words = "Levels", "The line should rise.", "True level", "Mean place on the scale"
    return _curves(words, sides, {level: shortened(level, 8) for level in chain(*sides.values())})


def _router(findings: Sequence[Finding]) -> Iterator[Plot]:
    layers: list[Layer] = []
    for at, finding in enumerate(finding for finding in findings if finding.id == "router"):
        router, to = details.RouterDetails.of(finding), short_name(finding.scope["to"], 28)
        x = [0, *(point.escalated for point in router.sweep), 1]
        y = [router.first, *(point.accuracy for point in router.sweep), router.second]
        layers += [Reference([0, 1], (y[0], y[-1])), Line(f"to {to}", at, x, y)]
    if layers:
        caption = "Each point is a threshold. The dashed line is escalating as many at random."
        yield Plot("The router", caption, "Share escalated", "Accuracy", layers, (0, 1), (0, 1.02))


def _times(findings: Sequence[Finding]) -> Iterator[Plot]:
    sides: dict[str, dict[str, float]] = defaultdict(dict)
    for finding in findings:
        if finding.id == "per_question" and finding.value is not None:
            size = details.PerQuestionDetails.of(finding).questions
            sides[finding.scope["model"]][f"{size:g}"] = 1_000 * finding.value
    caption = "The median time of a request, shared among its questions."
    words = "Time for each question", caption, "Questions in a request", "Milliseconds a question"
    return _curves(words, sides, {size: size for size in sorted(chain(*sides.values()), key=float)})
