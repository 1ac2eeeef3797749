"""The findings about asking models, as sections: what came back, what it cost, how long it took."""

from collections.abc import Sequence

from trueplumb.evidence.findings import Captions, Finding
from trueplumb.metrics.findings import (
    AnsweredDetails,
    CostDetails,
    LatencyDetails,
    ModelDetails,
    SpendDetails,
)
from trueplumb.metrics.sections.usage import BLANKS, WORDS, price_source
from trueplumb.phrases import dollars, duration, percent, shortened
from trueplumb.report.sections import Heading, Paragraph, Section, Table


def notes(findings: Sequence[Finding]) -> list[str]:
    """Return what a reader must know about the asking, and of which model."""
    several = len(_models(findings)) > 1
    whose: dict[str, list[str]] = {}
    for finding in (f for f in findings if f.id in ("model", "answered", "cost")):
        own = Captions.of(finding)
        for note in own.notes:
            whose.setdefault(note, []).append(own.name or finding.scope["model"])
    said = [f"{', '.join(names)}: {note}" if several else note for note, names in whose.items()]
    for finding in (f for f in findings if f.id == "spend"):
        spend = SpendDetails.of(finding)
        if finding.value is not None or spend.unconfirmed_usd or spend.retries:
            said.append(finding.text)
    return said


def screen_table(findings: Sequence[Finding]) -> list[Table]:
    """Return the cost and the latency, unless the one model is the default or does no work."""
    timed = any(finding.id in ("latency", "spend") for finding in findings)
    names = [model.name for model in _models(findings)]
    return [_cost_table(findings)] if timed and names != ["embedded"] else []


def page(findings: Sequence[Finding]) -> list[Section]:
    """Return the rate of every outcome, the cost, the latency, and who answered where."""
    answered = [finding for finding in findings if finding.id == "answered"]
    if not answered:
        return []
    names, each = [f.scope["model"] for f in answered], list(map(AnsweredDetails.of, answered))
    rates = [["Usable answers", *(percent(f.value or 0) for f in answered)]]
    rates += [
        [words.capitalize(), *(_rate(own, key) for own in each)] for key, words in WORDS.items()
    ]
    costs = (CostDetails.of(finding) for finding in findings if finding.id == "cost")
    prices = dict.fromkeys(price_source(price) for cost in costs for price in cost.prices)
    steps = {step.name: step for model in _models(findings) for step in model.steps or [model]}
    return [
        Heading("The asking"),
        Table(["", *names], rates, numeric=set(range(1, len(names) + 1))),
        _cost_table(findings),
        Paragraph(
            "Hosted and local times are not comparable. A request that ran in a batch has its "
            "share of the batch's time, and one from the cache has none."
            + (f" Prices: {'; '.join(prices)}." if prices else "")
        ),
        Table(["Model", "Asked for", "Answered by", "Where"], list(map(_identity, steps.values()))),
    ]


def _models(findings: Sequence[Finding]) -> list[ModelDetails]:
    return [ModelDetails.of(finding) for finding in findings if finding.id == "model"]


def _rate(own: AnsweredDetails, key: str) -> str:
    return f"{percent(own.rates[key])} ({own.counts[key]:,})" if own.counts[key] else "0"


def _cost_table(findings: Sequence[Finding]) -> Table:
    prices, times = {}, {}
    for finding in findings:
        if finding.id == "cost":
            blank = CostDetails.of(finding).blank
            prices[finding.scope["model"]] = BLANKS[blank] if blank else dollars(finding.value or 0)
        elif finding.id == "latency":
            own = LatencyDetails.of(finding)
            spans = map(duration, (own.p50, own.p90, own.p99))
            times[finding.scope["model"]] = [finding.scope["where"], *spans]
    rows = [
        [shortened(name, 32), prices.get(name, "counted in its route"), *times.get(name, [""] * 4)]
        for name in prices | times
    ]
    rows.sort(key=lambda row: row[2])
    return Table(["", "100,000 decisions", "Ran", "Median", "90%", "99%"], rows, numeric={3, 4, 5})


def _identity(step: ModelDetails) -> list[str]:
    facts = step.details
    return [
        step.name,
        facts.get("asked") or facts.get("repository", ""),
        ", ".join(step.answered_by) or facts.get("revision") or step.version or "",
        facts.get("endpoint") or facts.get("device", ""),
    ]
