"""Findings about the models that were asked: who answered, at what cost, and how fast.

Money and time alone differ between a resumed run and an unbroken one.
"""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from trueplumb.engine.money.budget import Account, Terms
from trueplumb.engine.results import Use
from trueplumb.evidence.findings import Finding
from trueplumb.evidence.ledger import Ledger
from trueplumb.metrics.findings import (
    PRICE_PER,
    CostDetails,
    LatencyDetails,
    ModelDetails,
    Price,
    SpendDetails,
)
from trueplumb.metrics.tally import Tally
from trueplumb.models.protocol import Origin
from trueplumb.phrases import listed


def usage_findings(tallies: Sequence[Tally], ledger: Ledger, alpha: float) -> list[Finding]:
    """Return each route's `model` and `answered`, then `spend`, each `cost` and each `latency`."""
    uses = sorted((use for tally in tallies for use in tally.uses), key=lambda u: len(u.seconds))
    # A model that several routes share has one latency, from the route that used it most.
    fullest = {use.step.model: use for use in uses if use.seconds and use.card}
    account = Account(ledger)
    return [
        *(finding for tally in tallies for finding in (model_finding(tally), tally.finding(alpha))),
        *([_spend(account, Terms.of(ledger))] if account.sent else []),
        *(_cost(tally) for tally in tallies if tally.purpose != "rewrites"),
        *(_latency(fullest[name]) for name in sorted(fullest)),
    ]


def model_finding(tally: Tally) -> Finding:
    """Return which model was asked for, and which answered."""
    steps = [_step(use) for use in tally.uses]
    details: dict[str, Any] = steps[0].dump() if len(steps) == 1 else {"steps": steps}
    details.pop("notes", None)
    # What a card says of a model's probabilities has no bearing on the text that it writes.
    if tally.purpose == "rewrites":
        details["cost"] = CostDetails.of(_cost(tally))
    elif tally.purpose != "replies":
        details["card_notes"] = [note for step in steps for note in step.notes]
    named = ModelDetails.model_validate(details | {"name": tally.model, "purpose": tally.purpose})
    return Finding(id="model", n=tally.n, details=named.dump())


def _step(use: Use) -> ModelDetails:
    card = use.card.model_dump() if use.card else {"title": use.step.model}
    if use.answered_by and set(use.answered_by) != {_origin(use).asked}:
        card["title"] += f" as {listed(sorted(use.answered_by), most=3)}"
    return ModelDetails(
        **card,
        name=use.step.model,
        threshold=use.step.threshold,
        results=use.results,
        answered_by=dict(sorted(use.answered_by.items())),
    )


def _spend(account: Account, terms: Terms) -> Finding:
    details = SpendDetails(
        unconfirmed_usd=math.fsum(account.doubtful),
        max_cost_usd=terms.max_cost_usd,
        retries=account.retries,
        unpriced=account.unpriced.total(),
    )
    usd = math.fsum(account.known) if account.known else None
    return Finding(id="spend", value=usd, n=account.sent, details=details.dump())


def _cost(tally: Tally) -> Finding:
    """Return the cost of 100,000 decisions like these, or what leaves it blank."""
    uses, n = tally.uses, tally.n - tally.missing
    served = [use for use in uses if _origin(use).endpoint]
    services = [use for use in served if use.decisions]
    # A local server with no price adds nothing that is known, but does not blank a route's cost.
    billed = [use for use in services if use.priced_decisions or not _origin(use).local]
    blanks = sum((use.blanks for use in services), Counter[str]())
    value, cause = None, None
    if billed and all(use.priced_decisions for use in billed):
        # Replies from the cache, or with no counts, are taken to cost what the others did.
        value = PRICE_PER * sum(u.usd / u.priced_decisions * u.decisions for u in billed) / n
    else:
        usual = "none_came_back" if served else "no_tokens"
        cause = max(sorted(blanks), key=blanks.__getitem__, default=usual if n else "not_asked")
    details = CostDetails(
        blank=cause,
        blanks=dict(sorted(blanks.items())),
        cached=sum(use.cached for use in uses),
        prices=[Price(**price) for use in uses for price in use.prices],
        hosted_part=len(billed) < sum(bool(use.decisions) for use in uses),
        cached_since=min((use.cached_since for use in uses if use.cached_since), default=None),
        sampled=sum(use.sampled for use in uses),
    )
    return Finding(
        id="cost", scope={"model": tally.model}, value=value, n=n, details=details.dump()
    )


def _latency(use: Use) -> Finding:
    """Return percentiles of the time that a request took, without the cached and the failed."""
    p50, p90, p99 = np.percentile(use.seconds, (50, 90, 99)).tolist()
    batched = not _origin(use).endpoint and use.card is not None and use.card.limits.batch > 1
    return Finding(
        id="latency",
        scope={"model": use.step.model, "where": "local" if _origin(use).local else "hosted"},
        value=p50,
        n=len(use.seconds),
        details=LatencyDetails(p50=p50, p90=p90, p99=p99, unit="seconds", batched=batched).dump(),
    )


def _origin(use: Use) -> Origin:
    return use.card.origin if use.card else Origin()
