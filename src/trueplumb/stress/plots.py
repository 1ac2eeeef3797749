"""The plots of a stress run, from its findings. Several models share each plot."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from trueplumb.evidence.findings import Finding
from trueplumb.metrics.sections import plots
from trueplumb.phrases import short_name, shortened
from trueplumb.report.sections import Layer, Line, Plot, Reference, Spans, Tone
from trueplumb.stress.probes import MAIN
from trueplumb.stress.suites import scaling
from trueplumb.stress.suites.consistency import AS_YES_NO
from trueplumb.stress.suites.framing import LEADING

_TONES: dict[str, Tone] = {"FAILS": "alert", "INCONCLUSIVE": "open", "HOLDS": "good"}


def grouped(findings: Sequence[Finding], id_: str | None, key: str) -> dict[str, list[Finding]]:
    """Sort the findings of one id, or of any, by a part of their scope."""
    groups: dict[str, list[Finding]] = {}
    for finding in findings:
        if id_ in (None, finding.id) and key in finding.scope:
            groups.setdefault(finding.scope[key], []).append(finding)
    return groups


def overview(claims: Sequence[Finding], tolerance: float) -> Iterator[Plot]:
    """Plot each check of a question that has the usual tolerance, as a range beside it."""
    usual = [claim for claim in claims if claim.details["tolerance"] == tolerance]
    questions: dict[str, list[Finding]] = {}
    for name, own in grouped(usual, None, "question").items():
        # A yes/no question that is made of a choice goes with it.
        questions.setdefault(name.removesuffix(AS_YES_NO), []).extend(own)
    for question, own in questions.items():
        titles = list(dict.fromkeys(claim.details["title"] for claim in own))
        models = grouped(own, None, "model")
        if len(titles) < 3:
            continue
        layers: list[Layer] = [Reference([100 * tolerance] * 2, [-1, len(titles)])]
        for at, (model, found) in enumerate(models.items()):
            if len(models) > 1:
                shift = 0.6 * (at + 0.5) / len(models) - 0.3
                layers.append(_spans(_name(model, models), at, found, titles, shift))
                continue
            for verdict, tone in _TONES.items():
                if alike := [claim for claim in found if claim.verdict == verdict]:
                    layers.append(_spans(verdict, tone, alike, titles, 0.0))
        top = max(*((claim.interval or (0, 0))[1] for claim in own), 2 * tolerance, 0.01)
        yield Plot(
            f"Checks: {shortened(question, 40)}",
            "How far each check moved, beyond noise. A range wholly right of the dashed tolerance "
            "is FAILS, and HOLDS needs it wholly left. Where one class decides, the range is that "
            "class's. What is far below 0 is drawn at the edge.",
            "Points",
            "",
            layers,
            x_range=(-12 * top, 105 * top),
            y_range=(len(titles) - 0.4, -0.6),
            y_ticks=titles,
        )


def of_suite(suite: str, findings: Sequence[Finding]) -> Iterator[Plot]:
    """Return a suite's plots."""
    return _PLOTS[suite](findings) if suite in _PLOTS else iter(())


def _name(model: str, models: Mapping[str, object]) -> str:
    return short_name(model, 32 if len(models) <= 3 else 16)


def _spans(
    label: str, tone: Tone, claims: Sequence[Finding], titles: list[str], shift: float
) -> Spans:
    low, high = zip(*(claim.interval or (0.0, 0.0) for claim in claims), strict=True)
    places = [titles.index(claim.details["title"]) + shift for claim in claims]
    values = [claim.value or 0.0 for claim in claims]
    # What is better than no change at all is drawn at the left edge.
    edge = -0.1 * max(*high, 0.01)
    return Spans(
        label, tone, places, *([100 * max(v, edge) for v in own] for own in (values, low, high))
    )


def _calibration(findings: Sequence[Finding]) -> Iterator[Plot]:
    pairs = []
    for question, own in grouped(findings, None, "question").items():
        eces, aurcs = ({_side(f): f for f in own if f.id == id_} for id_ in ("ece", "aurc"))
        drawn = plots.overlaid(eces, aurcs) if len(eces) > 1 else []
        if len(eces) == 1:
            (ece,), (aurc,) = eces.values(), aurcs.values()
            drawn = [plots.reliability(ece), plots.risk_and_coverage(aurc, None)]
        pairs.append([replace(p, title=f"{p.title}: {shortened(question, 30)}") for p in drawn])
    return (plot for alike in zip(*filter(None, pairs), strict=True) for plot in alike)


def _side(finding: Finding) -> str:
    return ", ".join(finding.scope[key] for key in ("model", "kind") if key in finding.scope)


def _curves(
    title: str,
    caption: str,
    labels: tuple[str, str],
    sides: Mapping[str, Mapping[str, float]],
    ticks: Mapping[str, str],
    references: Sequence[Mapping[str, float]] = (),
) -> Iterator[Plot]:
    """Plot each model's values at named places, over dashed levels to read them against."""
    shown = [arm for arm in ticks if any(arm in own for own in sides.values())]
    if len(shown) < 2:
        return
    layers: list[Layer] = [
        Reference(
            [at for at, a in enumerate(shown) if a in own], [own[a] for a in shown if a in own]
        )
        for own in references
    ]
    for at, (model, own) in enumerate(sides.items()):
        places = [place for place, arm in enumerate(shown) if arm in own]
        layers.append(Line(_name(model, sides), at, places, [own[shown[p]] for p in places]))
    top = max(value for own in sides.values() for value in own.values())
    yield Plot(
        title,
        caption,
        *labels,
        layers,
        x_range=(-0.3, len(shown) - 0.7),
        y_range=(0, 1.02 if labels[1] == "Accuracy" else 1.1 * top or 1.0),
        x_ticks=[ticks[arm] for arm in shown],
    )


def _framing(findings: Sequence[Finding]) -> Iterator[Plot]:
    for question, own in grouped(findings, "accuracy_range", "question").items():
        sides = {found.scope["model"]: found.details["accuracy"] for found in own}
        ticks = {
            arm: "own" if arm == MAIN else "L" * arm.startswith(LEADING) + arm.rpartition(" ")[2]
            for side in sides.values()
            for arm in side
        }
        caption = "Accuracy under each wording."
        caption += " L marks a leading one." * any(arm.startswith(LEADING) for arm in ticks)
        yield from _curves(
            f"Wordings: {shortened(question, 30)}", caption, ("Wording", "Accuracy"), sides, ticks
        )


def _scaling(findings: Sequence[Finding]) -> Iterator[Plot]:
    axes = {
        "Options": (scaling.COUNTS, "Wrong options are taken away, or unrelated ones added."),
        "Tokens of text": (scaling.LENGTHS, "The item lies at a random depth in unrelated text."),
    }
    for question, own in grouped(findings, "change", "question").items():
        sides, unchanged = (
            {
                model: {found.scope["arm"]: found.details[key] for found in changes}
                for model, changes in grouped(own, None, "model").items()
            }
            for key in ("accuracy", "accuracy_unchanged")
        )
        for label, (arms, caption) in axes.items():
            yield from _curves(
                f"{label}: {shortened(question, 30)}",
                f"{caption} A failure counts as wrong. Dashed is the same items unchanged.",
                (label, "Accuracy"),
                sides,
                {arm: f"{size:,}" for arm, size in arms.items()},
                list(unchanged.values()),
            )


def _interference(findings: Sequence[Finding]) -> Iterator[Plot]:
    sides = {
        model: {f"{f.details['questions']:g}": 1_000 * f.value for f in own if f.value is not None}
        for model, own in grouped(findings, "per_question", "model").items()
    }
    ticks = {size: size for size in sorted({s for own in sides.values() for s in own}, key=float)}
    labels = "Questions in a request", "Milliseconds a question"
    caption = "The median time of a request, shared among its questions."
    yield from _curves(
        "Time for each question", caption, labels, {m: o for m, o in sides.items() if o}, ticks
    )


def _ordinal(findings: Sequence[Finding]) -> Iterator[Plot]:
    for question, own in grouped(findings, "level_order", "question").items():
        sides = {found.scope["model"]: found.details["levels"] for found in own}
        ticks = {level: shortened(level, 8) for side in sides.values() for level in side}
        labels, caption = ("True level", "Mean place on the scale"), "The line should rise."
        yield from _curves(f"Levels: {shortened(question, 30)}", caption, labels, sides, ticks)


def _decision(findings: Sequence[Finding]) -> Iterator[Plot]:
    for question, own in grouped(findings, "router", "question").items():
        layers: list[Layer] = []
        for at, found in enumerate(own):
            ends, sweep = (found.details["first"], found.details["second"]), found.details["sweep"]
            x = [0, *(point["escalated"] for point in sweep), 1]
            y = [ends[0], *(point["accuracy"] for point in sweep), ends[1]]
            layers += [
                Reference([0, 1], ends),
                Line(f"to {short_name(found.scope['to'], 28)}", at, x, y),
            ]
        caption = "Each point is a threshold. The dashed line is escalating as many at random."
        title = f"The router: {shortened(question, 30)}"
        yield Plot(title, caption, "Share escalated", "Accuracy", layers, (0, 1), (0, 1.02))


_PLOTS: dict[str, Callable[[Sequence[Finding]], Iterator[Plot]]] = {
    "calibration": _calibration,
    "framing": _framing,
    "scaling": _scaling,
    "interference": _interference,
    "ordinal": _ordinal,
    "decision": _decision,
}
