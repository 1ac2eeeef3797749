"""The asking of models, in sentences and tables: what came back, its cost and its time."""

from collections.abc import Iterator, Sequence

from trueplumb.engine.money.consent import in_words
from trueplumb.engine.money.estimate import Estimate
from trueplumb.evidence.findings import Captions, Finding
from trueplumb.metrics.findings import (
    PRICE_PER,
    AnsweredDetails,
    CostDetails,
    EstimateDetails,
    LatencyDetails,
    ModelDetails,
    Price,
    SpendDetails,
)
from trueplumb.metrics.usage import MOST_UNANSWERED, UNUSABLE, Tally, model_finding
from trueplumb.phrases import (
    counted,
    dollars,
    duration,
    figure,
    listed,
    percent,
    short_name,
    shortened,
)
from trueplumb.report.sections import Heading, Paragraph, Section, Table

WORDS = {
    "refused": "refused",
    "abstained": "abstained",
    "over_limit": "over a limit",
    "off_label": "off the list of options",
    "unreadable": "unreadable",
    "error": "failed",
    "missing": "not asked",
    "truncated": "cut short",
    "renormalised": "renormalised",
    "partial": "without every option's probability",
    "off_target": "with the options under half of the next token",
    "no_probability": "with no probability",
}
BLANKS = {
    "no_tokens": "no tokens are billed",
    "none_came_back": "no token counts came back",
    "no_price": "no price is known",
    "cache_hit": "from the cache",
    "not_asked": "not asked",
}
KINDS = {
    "restricted_softmax": "The probabilities are a restricted softmax: they depend on the options "
    "offered, and nobody has claimed that they are calibrated.",
    "calibrated_claim": "The probabilities are a calibrated claim: their source says that they "
    "are calibrated, and this report tests that.",
    "stated_confidence": "The probabilities are a stated confidence: a number that the model wrote "
    "beside its answer. Such numbers crowd on a few round values, and depend on the prompt.",
    "sample_agreement": "The probabilities are the agreement of samples: the share of several "
    "answers to one prompt that named the option. With few samples that is coarse, and overstates "
    "how sure even a perfectly calibrated model is.",
    "field_probability": "The probabilities are a field's probability: that of the tokens which "
    "spell the answer in a structured reply. It is conditional on all that the model wrote before, "
    "and is renormalised only between yes and no.",
}
_A_FAILURE = {
    "questions": "A failure counts as a wrong answer.",
    "judgments": "A missing answer is never a verdict.",
    "replies": "A conversation stops at one.",
    "rewrites": "Those rewrites were not examined.",
}
_SLACK_WORTH_SAYING = 0.001


def _answered(finding: Finding) -> Finding:
    tally, n = AnsweredDetails.of(finding), finding.n
    lacking, missing = sum(tally.counts[key] for key in UNUSABLE), tally.counts["missing"]
    noun = "row" if tally.purpose == "rows" else "question"
    others = ", ".join(
        f"{tally.counts[key]:,} {WORDS[key]} ({percent(tally.rates[key])})"
        for key in UNUSABLE
        if tally.counts[key]
    )
    text = f"{n - lacking:,} of {counted(n, noun)} got a usable answer."
    if lacking and tally.purpose != "rows":
        text += f" The others: {others}. {_A_FAILURE[tally.purpose]}"
    elif lacking:
        text += f" The others count against a pass: {others}."
    if tally.accuracy_of_all_rows is not None and lacking < n:
        if missing < lacking:
            accuracy = percent(tally.accuracy_of_all_rows)
            text += f" With failures counted as wrong, accuracy is {accuracy}."
        if missing:
            text += (
                " The run stopped early. The rows that it measures are a random sample, but it "
                "passes no gate until it is resumed."
            )
        if lacking - missing > MOST_UNANSWERED * (n - missing):
            text += " So many failed that the run passes no gate."
    firsts = (
        f"{WORDS[key].capitalize()}, first at {first.where}: {shortened(first.cause, 200)}."
        for key, first in tally.first.items()
    )
    return finding.worded(text, notes=[*([text] if lacking else []), *firsts, *_flaws(tally, noun)])


def _flaws(tally: AnsweredDetails, noun: str) -> Iterator[str]:
    def share(key: str, noun: str) -> str:
        return f"{counted(tally.counts[key], noun)} ({percent(tally.rates[key])})"

    if tally.counts["truncated"]:
        yield f"The model read only part of {share('truncated', 'long text')}."
    if tally.counts["partial"]:
        note = (
            f"On {share('partial', noun)} the probabilities do not cover exactly these options. "
            "What is missing is unknown, not zero, so only the answer's own probability is "
            "measured."
        )
        if tally.mean_slack > _SLACK_WORTH_SAYING:
            note += (
                " That is taken at the least it can be, and so is the verdict; it could be "
                f"{figure(tally.mean_slack)} higher on average. A longer list (,top=N) narrows "
                "this."
            )
        yield note
    if tally.counts.get("thought"):
        yield (
            f"On {share('thought', noun)} the model thought before it answered. A log-probability "
            "after that is conditional on the thinking, and is often close to 1."
        )
    if tally.counts["off_target"]:
        yield (
            f"On {share('off_target', noun)} the options held under half of the next token's "
            "probability, so the model wanted to write something else. They are measured as if it "
            "had to choose."
        )


def _model(finding: Finding) -> Finding:
    model = ModelDetails.of(finding)
    title, notes, ways = model.title, list(model.card_notes), []
    for step in model.steps or [model]:
        sure = "" if step.threshold is None else f", when at least {step.threshold:g} sure"
        ways.append(f"{step.title} ({percent(step.results / finding.n)}{sure})")
        if len(step.answered_by) > 1:
            shares = listed(f"{by} ({count:,})" for by, count in step.answered_by.items())
            notes.append(f"More than one model answered for {step.name}: {shares}.")
    if model.steps:
        title = f"{model.name}: {', then '.join(ways)}"
    if model.cost is not None:
        text, notes = f"The rewrites come from {title}.", list(_cost_notes(model.cost))
    else:
        notes = list(dict.fromkeys(notes))
        text = " ".join([f"The answers come from {title}.", *notes])
    return finding.worded(text, title=title, notes=notes)


def about(tally: Tally, alpha: float) -> list[str]:
    """Say who answered and what went amiss, for a report that holds only the answers."""
    notes = AnsweredDetails.of(_answered(tally.finding(alpha))).notes
    return [_model(model_finding(tally)).text, *notes]


def _spend(finding: Finding) -> Finding:
    spend, usd = SpendDetails.of(finding), finding.value
    text, ceiling = f"{counted(finding.n, 'request')} sent", spend.max_cost_usd
    if spend.retries:
        text += f", {spend.retries:,} of them in vain"
    allowed = "" if ceiling is None else f" of a ceiling of {dollars(ceiling)}"
    text += "." if usd is None else f", for {dollars(usd)}{allowed}."
    if spend.unconfirmed_usd:
        more = dollars(spend.unconfirmed_usd)
        text += f" Up to {more} more may have been billed for requests with no counted reply."
    if spend.unpriced and usd is not None:
        replies = counted(spend.unpriced, "reply", "replies")
        text += f" That leaves out {replies} with no known price."
    if ceiling is not None and (usd or 0) > ceiling:
        text += (
            " That is over the ceiling: either it was lowered after the money was spent, or a "
            "server billed more than its price could explain."
        )
    return finding.worded(text)


def _cost(finding: Finding) -> Finding:
    cost = CostDetails.of(finding)
    part = " That is the hosted part alone." if cost.hosted_part else ""
    text = f"{PRICE_PER:,} decisions would cost {dollars(finding.value or 0)}.{part}"
    if cost.blank is not None:
        text = f"The cost is blank: {BLANKS[cost.blank]}."
    return finding.worded(text, notes=list(_cost_notes(cost)))


def _cost_notes(cost: CostDetails) -> Iterator[str]:
    for price in cost.prices:
        if price.stale:
            age = f"of {price.as_of}, over 90 days old" if price.as_of else "undated"
            yield f"The price from {price.source} is {age}."
    if cost.cached:
        agreed = f" A fresh sample of {cost.sampled:,} agreed with it." if cost.sampled else ""
        yield (
            f"The cache answered {counted(cost.cached, 'request')} made before, in this run or "
            f"since {cost.cached_since}.{agreed}"
        )


def _latency(finding: Finding) -> Finding:
    times = LatencyDetails.of(finding)
    shared = ", each as its share of a batch" if times.batched else ""
    return finding.worded(
        f"Half of its {finding.scope['where']} requests took up to {duration(times.p50)}, 90% up "
        f"to {duration(times.p90)} and 99% up to {duration(times.p99)}{shared}."
    )


def estimate_finding(estimate: Estimate) -> Finding:
    """Return what a dry run shows of one model. It is never stored, so it comes with its words."""
    tariff, text = estimate.tariff, in_words(estimate)
    details = EstimateDetails(
        **estimate._asdict(),
        paid=estimate.paid,
        endpoint=tariff.service.endpoint.url if tariff else None,
        price=Price(**tariff.rate.about) if tariff and tariff.rate else None,
        body=estimate.first_body,
    )
    if (price := details.price) is not None:
        age = " It may be out of date." if price.stale else ""
        text += f" The price is from {_price_source(price)}.{age}"
    if estimate.cached:
        text += f" Another {estimate.cached:,} are in the cache, or repeat one of these."
    if estimate.over_limit:
        text += f" Over its limits, and not sent: {estimate.over_limit:,}."
    return Finding(
        id="estimate",
        scope={"model": estimate.model},
        value=estimate.usd,
        n=estimate.requests,
        text=text,
        details=details.dump(),
    )


def _price_source(price: Price) -> str:
    return f"{price.source}, as of {price.as_of or 'no stated date'}"


def notes(findings: Sequence[Finding]) -> list[str]:
    """Return what a reader must know about the asking, and of which model."""
    several = len(_models(findings)) > 1
    whose: dict[str, list[str]] = {}
    for finding in (f for f in findings if f.id in ("model", "answered", "cost")):
        captions = Captions.of(finding)
        for note in captions.notes:
            whose.setdefault(note, []).append(captions.name or finding.scope["model"])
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
        [words.capitalize(), *(_rate(tally, key) for tally in each)] for key, words in WORDS.items()
    ]
    costs = (CostDetails.of(finding) for finding in findings if finding.id == "cost")
    prices = dict.fromkeys(_price_source(price) for cost in costs for price in cost.prices)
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


def _rate(tally: AnsweredDetails, key: str) -> str:
    return f"{percent(tally.rates[key])} ({tally.counts[key]:,})" if tally.counts[key] else "0"


def _cost_table(findings: Sequence[Finding]) -> Table:
    prices, times = {}, {}
    for finding in findings:
        if finding.id == "cost":
            blank = CostDetails.of(finding).blank
            prices[finding.scope["model"]] = BLANKS[blank] if blank else dollars(finding.value or 0)
        elif finding.id == "latency":
            details = LatencyDetails.of(finding)
            spans = map(duration, (details.p50, details.p90, details.p99))
            times[finding.scope["model"]] = [finding.scope["where"], *spans]
    rows = [
        [short_name(name, 32), prices.get(name, "counted in its route"), *times.get(name, [""] * 4)]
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


WORDING = {
    "answered": _answered,
    "model": _model,
    "spend": _spend,
    "cost": _cost,
    "latency": _latency,
}
