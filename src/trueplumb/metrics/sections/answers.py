"""The findings about asking models, as sections: what came back, what it cost, how long it took."""

from collections.abc import Sequence

from trueplumb.evidence.findings import Finding
from trueplumb.metrics.answers import WORDS
from trueplumb.metrics.expenses import BLANKS
from trueplumb.phrases import dollars, duration, percent, shortened
from trueplumb.report.sections import Heading, Paragraph, Section, Table


def notes(findings: Sequence[Finding]) -> list[str]:
    """Return what a reader must know about the asking, and of which model."""
    several = sum(finding.id == "model" for finding in findings) > 1
    whose: dict[str, list[str]] = {}
    for finding in (f for f in findings if f.id in ("model", "answered", "cost")):
        for note in finding.details["notes"]:
            whose.setdefault(note, []).append(finding.scope.get("model") or finding.details["name"])
    found = [f"{', '.join(names)}: {note}" if several else note for note, names in whose.items()]
    spent = (f for f in findings if f.id == "spend")
    return found + [
        f.text
        for f in spent
        if f.value is not None or f.details["unconfirmed_usd"] or f.details["retries"]
    ]


def screen_table(findings: Sequence[Finding]) -> list[Table]:
    """Return the cost and the latency, unless the one model is the default or does no work."""
    models = [finding.details["name"] for finding in findings if finding.id == "model"]
    timed = any(finding.id in ("latency", "spend") for finding in findings)
    return [_cost_table(findings)] if timed and models != ["embedded"] else []


def page(findings: Sequence[Finding]) -> list[Section]:
    """Return the rate of every outcome, the cost, the latency, and who answered where."""
    answered = [finding for finding in findings if finding.id == "answered"]
    if not answered:
        return []
    rates = [["Usable answers", *(percent(f.value or 0) for f in answered)]]
    rates += [
        [words.capitalize(), *(_rate(f, key) for f in answered)] for key, words in WORDS.items()
    ]
    names = [finding.scope["model"] for finding in answered]
    prices = dict.fromkeys(
        f"{price['source']}, as of {price['as_of'] or 'no stated date'}"
        for finding in findings
        if finding.id == "cost"
        for price in finding.details["prices"]
    )
    return [
        Heading("The asking"),
        Table(["", *names], rates, numeric=set(range(1, len(names) + 1))),
        _cost_table(findings),
        Paragraph(
            "Hosted and local times are not comparable. A request that ran in a batch has its "
            "share of the batch's time, and one from the cache has none."
            + (f" Prices: {'; '.join(prices)}." if prices else "")
        ),
        Table(["Model", "Asked for", "Answered by", "Where"], _identities(findings)),
    ]


def _rate(answered: Finding, key: str) -> str:
    count = answered.details["counts"][key]
    return f"{percent(answered.details['rates'][key])} ({count:,})" if count else "0"


def _cost_table(findings: Sequence[Finding]) -> Table:
    costs = {f.scope["model"]: f for f in findings if f.id == "cost"}
    times = {f.scope["model"]: f for f in findings if f.id == "latency"}
    rows = []
    for name in dict.fromkeys([*costs, *times]):
        cost, time = costs.get(name), times.get(name)
        price = (
            "counted in its route"
            if cost is None
            else BLANKS[cost.details["blank"]]
            if cost.value is None
            else dollars(cost.value)
        )
        spans = [duration(time.details[p]) if time else "" for p in ("p50", "p90", "p99")]
        rows.append([shortened(name, 32), price, time.scope["where"] if time else "", *spans])
    rows.sort(key=lambda row: row[2])
    return Table(["", "100,000 decisions", "Ran", "Median", "90%", "99%"], rows, numeric={3, 4, 5})


def _identities(findings: Sequence[Finding]) -> list[list[str]]:
    rows = {}
    for model in (finding for finding in findings if finding.id == "model"):
        for step in model.details.get("steps", [model.details]):
            facts = step.get("details", {})
            rows[step["name"]] = [
                step["name"],
                facts.get("asked") or facts.get("repository", ""),
                ", ".join(step["answered_by"])
                or facts.get("revision")
                or step.get("version")
                or "",
                facts.get("endpoint") or facts.get("device", ""),
            ]
    return list(rows.values())
