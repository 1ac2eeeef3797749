"""The Jury Card: a judge's findings as sections."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from trueplumb.evidence.findings import Finding
from trueplumb.judge.analysis.samples import NO_VERDICT
from trueplumb.judge.sections import tables as tables
from trueplumb.judge.sections.phrases import level
from trueplumb.metrics.sections import answers as asking
from trueplumb.metrics.sections import plots
from trueplumb.phrases import counted, listed, short_name, shortened
from trueplumb.report.sections import (
    Document,
    Heading,
    Layer,
    Notes,
    Paragraph,
    Plot,
    Plots,
    Ruling,
    ScreenSection,
    Section,
    Spans,
    Table,
    lead_and_rest,
)

_SEALED = ("plan", "answers", "judgments")
_MOST_UNFOLDED, _MOST_PLOTTED, _FEWEST_TO_PLOT = 5, 30, 50
_CITED = {
    "FAIL": ("Failures", "failure"),
    "UNCLEAR": ("Left unclear", "UNCLEAR verdict"),
    NO_VERDICT: ("No verdict", "conversation"),
}


def jury_card(findings: Sequence[Finding]) -> Document:
    """Lay the findings out."""
    first = {finding.id: finding for finding in reversed(findings)}
    record, jury, judge = first["record"], first["jury"], first["model"].details["title"]
    models, validated = record.details["models"], bool(first["trust"].details["validated"])
    rulings = [
        Ruling(
            jury.verdict or "INCONCLUSIVE",
            *lead_and_rest(jury),
            "The conversations" if validated else None,
        ),
        _on_the_judge(first["trust"]),
    ]
    fits = [f.text for f in findings if f.id == "thresholds" and f.value is not None]
    notes = Notes([*record.details["notes"], *asking.notes(findings)])
    screen: list[ScreenSection] = [*(rulings[::-1] if validated else rulings)]
    page: list[Section] = [*screen, Paragraph(first["to_label"].text), notes]
    for model in models:
        own = [finding for finding in findings if finding.scope.get("model") == model]
        own = [finding for finding in own if finding.id in ("check", "dimension", "corrected")]
        screen += [Paragraph(f"{model}:")] * (len(models) > 1)
        screen += tables.rates("check", own, brief=True)
        page += _of_model(model, own, record.details["checks"], several=len(models) > 1)
    screen += tables.of_judge(findings) * (len(first["trust"].details["validated"]) > 1)
    screen.append(Notes([*notes.items, *fits, first["to_label"].text]))
    page += _validation(findings) if validated else []
    page += [Heading("The checks"), tables.checks(record.details["checks"])]
    page += [Heading("The questions"), tables.questions(findings), *asking.page(findings)]
    page += [Heading("The record"), tables.record(record, findings)]
    return Document(
        f"Jury Card: {listed(models, most=3)}",
        f"{record.text} The judge is {judge}.",
        screen,
        page,
        seal=" ".join(f"{name}={record.details['sha256'][name][:16]}" for name in _SEALED),
        caveats=[ruling.lead for ruling in rulings if ruling.verdict == "UNVALIDATED"],
    )


def _on_the_judge(trust: Finding) -> Ruling:
    lead, rest = lead_and_rest(trust)
    paragraphs = trust.details.get("paragraphs", rest)
    if not (trust.verdict and trust.details["validated"]):
        return Ruling("UNVALIDATED", lead, paragraphs)
    return Ruling(trust.verdict, lead, paragraphs, "The judge")


def _of_model(
    model: str, findings: Sequence[Finding], checks: Sequence[Mapping[str, Any]], *, several: bool
) -> Iterator[Section]:
    whose, judged = f": {model}" * several, [f for f in findings if f.id == "check"]
    yield Heading(f"Rates{whose}")
    yield Paragraph(
        "A rate is the failures' share of the conversations that a check applies to. Its range is "
        "what the UNCLEAR and missing verdicts leave open, and its interval allows for those and "
        "for the sample. Verdicts are corrected for their number."
    )
    yield from tables.rates("check", findings)
    yield from _rate_plot(findings)
    yield Heading("By dimension", minor=True)
    yield Paragraph("A conversation fails a dimension if it fails any of its checks.")
    yield from tables.rates("dimension", findings)
    yield from tables.by_category(judged)
    about = {check["id"]: check for check in checks}
    for verdict, (title, noun) in _CITED.items():
        cited = [
            (f.scope["check"], [c for c in f.details["cited"] if c["verdict"] == verdict])
            for f in judged
        ]
        if any(own for _, own in cited):
            yield Heading(f"{title}{whose}")
        for id_, own in (pair for pair in cited if pair[1]):
            yield Heading(f"{about[id_]['name']} ({id_}, S{about[id_]['severity']})", minor=True)
            yield tables.cited(own[:_MOST_UNFOLDED])
            if rest := own[_MOST_UNFOLDED:]:
                yield tables.cited(rest, counted(len(rest), f"more {noun}"))


def _rate_plot(findings: Sequence[Finding]) -> Iterator[Plots]:
    judged = [f for f in findings if f.id == "check"][:_MOST_PLOTTED]
    ids = [finding.scope["check"] for finding in judged]
    corrected = [f for f in findings if f.id == "corrected" and f.scope.get("check") in ids]
    layers: list[Layer] = []
    for label, tone, own, shift in (
        ("As judged", 0, judged, -0.17 * bool(corrected)),
        ("Corrected by labels", 1, corrected, 0.17),
    ):
        rows = [
            (ids.index(f.scope["check"]) + shift, f.value, *f.interval)
            for f in own
            if f.value is not None and f.interval
        ]
        if rows:
            y, *shares = zip(*rows, strict=True)
            layers.append(Spans(label, tone, y, *([100 * s for s in side] for side in shares)))
    if layers and len(ids) > 1:
        limits = [100 * finding.details["tolerance"] for finding in judged]
        layers.append(Spans("Limit", 3, range(len(ids)), limits, limits, limits))
        yield Plots(
            [
                Plot(
                    "Failure rates",
                    f"Each rate with its {level(judged[0].alpha or 0)} interval. The dot as judged "
                    "leaves out the open verdicts, and its interval allows for them.",
                    "Failures (%)",
                    "",
                    layers,
                    x_range=(-3, 103),
                    y_range=(len(ids) - 0.4, -0.6),
                    y_ticks=[short_name(id_, 24) for id_ in ids],
                )
            ]
        )


def _validation(findings: Sequence[Finding]) -> Iterator[Section]:
    yield Heading("The judge against the labels")
    yield Paragraph(
        "Chance is the judge's own verdicts, shuffled. AUROC and ECE are of its probability of "
        "the answer on which a failure hinges, and ECE stands beside a perfectly calibrated "
        "judge's."
    )
    yield from tables.of_judge(findings, whole=True)
    eces = [f for f in findings if f.id == "ece" and f.n >= _FEWEST_TO_PLOT][:6]
    if eces:
        yield Plots(
            [
                replace(
                    plots.reliability(f), title=f"Reliability: {shortened(f.scope['check'], 30)}"
                )
                for f in eces
            ]
        )
    told = (
        "sensitivity",
        "specificity",
        "agreement",
        "false_alarms_by_length",
        "auroc",
        "ece",
        "departure",
        "thresholds",
    )
    rows = [[f.scope["check"], f.text] for f in findings if f.id in told]
    yield Table(
        ["Check", "Finding"], sorted(rows, key=lambda row: row[0]), folded="Each figure in words"
    )
    if fits := [f.text for f in findings if f.id == "thresholds" and f.value is not None]:
        yield Notes([*fits, "To use them, give this run's thresholds.json as --thresholds."])
