"""Findings about money and time. These alone differ between a resumed run and an unbroken one."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from trueplumb.engine.limits import Terms
from trueplumb.engine.money.budget import Account
from trueplumb.engine.money.consent import in_words
from trueplumb.engine.money.estimate import Estimate
from trueplumb.engine.results import Use
from trueplumb.evidence.findings import Finding
from trueplumb.evidence.ledger import Ledger
from trueplumb.phrases import counted, dollars, duration

PER = 100_000
BLANKS = {
    "no_tokens": "no tokens are billed",
    "none_came_back": "no token counts came back",
    "no_price": "no price is known",
    "cache_hit": "from the cache",
    "not_asked": "not asked",
}


def money_and_time(
    routes: Mapping[str, tuple[Finding, Sequence[Use]]], ledger: Ledger
) -> list[Finding]:
    """Return the spend, costs and latencies, given each route's `answered` finding and its uses."""
    found, fullest = [spend(ledger)], {}
    for name, (answered, uses) in routes.items():
        found.append(cost(name, uses, answered.n - answered.details["counts"]["missing"]))
    # A model that several routes share has one latency.
    for use in sorted(
        (u for _, uses in routes.values() for u in uses), key=lambda u: len(u.seconds)
    ):
        fullest[use.step.model] = use
    found += [latency(fullest[name]) for name in sorted(fullest)]
    return [finding for finding in found if finding is not None]


def spend(ledger: Ledger) -> Finding | None:
    """Return what the whole run cost, with what may have been billed besides."""
    account = Account(ledger)
    if not account.sent:
        return None
    sent, retries, known = account.sent, account.retries, account.known
    usd, more, unpriced = math.fsum(known), math.fsum(account.doubtful), account.unpriced.total()
    ceiling = Terms.of(ledger).max_cost_usd
    text = f"{counted(sent, 'request')} sent" + (
        f", {retries:,} of them in vain" if retries else ""
    )
    if known:
        text += f", for {dollars(usd)}" + (
            "" if ceiling is None else f" of a ceiling of {dollars(ceiling)}"
        )
    text += "."
    if more:
        text += (
            f" Up to {dollars(more)} more may have been billed for requests with no counted reply."
        )
    if unpriced and known:
        text += f" That leaves out {counted(unpriced, 'reply', 'replies')} with no known price."
    if ceiling is not None and usd > ceiling:
        text += (
            " That is over the ceiling: either it was lowered after the money was spent, or a "
            "server billed more than its price could explain."
        )
    details = {
        "unconfirmed_usd": more,
        "max_cost_usd": ceiling,
        "retries": retries,
        "unpriced": unpriced,
    }
    return Finding(id="spend", value=usd if known else None, n=sent, text=text, details=details)


def cost(name: str, uses: Sequence[Use], n: int) -> Finding:
    """Return the cost of 100,000 decisions like these, or what leaves it blank."""
    services = [
        use for use in uses if use.card and "endpoint" in use.card.details and use.decisions
    ]
    # A local server with no price adds nothing that is known, but does not blank a route's cost.
    billed = [use for use in services if use.priced_decisions or not _is_local(use)]
    blanks = sum((use.blanks for use in services), Counter[str]())
    value, cause = None, None
    if billed and all(use.priced_decisions for use in billed):
        # Replies from the cache, or with no counts, are taken to cost what the others did.
        value = PER * sum(use.usd / use.priced_decisions * use.decisions for use in billed) / n
        text = f"100,000 decisions would cost {dollars(value)}."
        if len(billed) < sum(bool(use.decisions) for use in uses):
            text += " That is the hosted part alone."
    else:
        served = any(use.card and "endpoint" in use.card.details for use in uses)
        usual = "not_asked" if not n else "none_came_back" if served else "no_tokens"
        cause = max(sorted(blanks), key=blanks.__getitem__, default=usual)
        text = f"The cost is blank: {BLANKS[cause]}."
    prices = [price for use in uses for price in use.prices]
    cached = sum(use.cached for use in uses)
    notes = [
        f"The price from {price['source']} is "
        + (f"of {price['as_of']}, over 90 days old." if price["as_of"] else "undated.")
        for price in prices
        if price["stale"]
    ]
    if cached:
        since = min(use.cached_since for use in uses if use.cached_since)
        notes.append(
            f"The cache answered {counted(cached, 'request')} made before, in this run or since "
            f"{since}."
        )
        if sampled := sum(use.sampled for use in uses):
            notes[-1] += f" A fresh sample of {sampled:,} agreed with it."
    details: dict[str, Any] = {
        "blank": cause,
        "blanks": dict(sorted(blanks.items())),
        "cached": cached,
    }
    details |= {"prices": prices, "notes": notes}
    return Finding(id="cost", scope={"model": name}, value=value, n=n, text=text, details=details)


def latency(use: Use) -> Finding | None:
    """Return percentiles of the time that a request took, without the cached and the failed."""
    if not use.seconds or use.card is None:
        return None
    where = "local" if _is_local(use) else "hosted"
    p50, p90, p99 = map(float, np.percentile(use.seconds, (50, 90, 99)))
    batched = "endpoint" not in use.card.details and use.card.limits.batch > 1
    text = (
        f"Half of its {where} requests took up to {duration(p50)}, 90% up to {duration(p90)} and "
        f"99% up to {duration(p99)}{', each as its share of a batch' * batched}."
    )
    return Finding(
        id="latency",
        scope={"model": use.step.model, "where": where},
        value=p50,
        n=len(use.seconds),
        text=text,
        details={"p50": p50, "p90": p90, "p99": p99, "unit": "seconds", "batched": batched},
    )


def estimate_finding(found: Estimate) -> Finding:
    """Return what a dry run shows of one model."""
    text, details = in_words(found), dict[str, Any](conditional=found.conditional, paid=found.paid)
    if (tariff := found.tariff) is not None:
        price = tariff.rate and tariff.rate.about
        details |= {
            "endpoint": tariff.service.endpoint.url,
            "most_usd": found.most_usd,
            "price": price,
        }
        details |= {
            "cached": found.cached,
            "checks": found.checks,
            "over_limit": found.over_limit,
            "body": found.first_body,
        }
        if price:
            text += (
                f" The price is from {price['source']}, as of {price['as_of'] or 'no stated date'}."
            )
            text += " It may be out of date." * price["stale"]
        if found.cached:
            text += f" Another {found.cached:,} are in the cache, or repeat one of these."
        if found.over_limit:
            text += f" Over its limits, and not sent: {found.over_limit:,}."
    scope = {"model": found.model}
    return Finding(
        id="estimate", scope=scope, value=found.usd, n=found.requests, text=text, details=details
    )


def _is_local(use: Use) -> bool:
    return use.card is None or bool(use.card.details.get("local", True))
