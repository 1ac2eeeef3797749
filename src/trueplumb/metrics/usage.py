"""The models that were asked: who answered, what got no answer, at what cost, and how fast.

Money and time alone differ between a resumed run and an unbroken one.
"""

import math
from array import array
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, get_args

import numpy as np

from trueplumb.engine.limits import Terms
from trueplumb.engine.money.budget import Account
from trueplumb.engine.results import Use
from trueplumb.evidence.findings import Finding
from trueplumb.evidence.ledger import Ledger
from trueplumb.metrics.findings import (
    PRICE_PER,
    AnsweredDetails,
    CostDetails,
    FirstFailure,
    LatencyDetails,
    ModelDetails,
    Price,
    Purpose,
    SpendDetails,
)
from trueplumb.models.protocol import Origin
from trueplumb.phrases import listed
from trueplumb.questions import Answer, Failure
from trueplumb.stats.calibration.rounding import EXACT_TOTAL
from trueplumb.stats.tails import rate_bounds

UNUSABLE = (*get_args(Failure), "missing")
_FLAWED = ("truncated", "renormalised", "partial", "off_target", "no_probability")
# With more than this share unanswered, a verdict on the others passes no gate.
MOST_UNANSWERED = 0.05


class Tally:
    """The `n` questions that were to be put to a model or a route. `where` names a line.

    `right` counts the right answers, for the caller to set where each question is a row.
    """

    def __init__(
        self,
        model: str,
        n: int,
        uses: Sequence[Use],
        where: Callable[[int], str],
        purpose: Purpose = "questions",
    ) -> None:
        self.model, self.n, self.uses, self.purpose, self.right = model, n, uses, purpose, 0.0
        self._where = where
        self._counts = dict.fromkeys((*UNUSABLE, *_FLAWED), 0) | {"missing": n}
        self._first: dict[str, tuple[int, str]] = {}
        self._covered, self._slack = array("d"), array("d")

    @property
    def missing(self) -> int:
        """The questions that were never asked."""
        return self._counts["missing"]

    @property
    def lacking(self) -> int:
        """The questions that have no usable answer, asked or not."""
        return sum(self._counts[key] for key in UNUSABLE)

    @property
    def gates(self) -> bool:
        """Whether so many rows lack an answer that a verdict on the others must pass no gate."""
        lacks_many = bool(self.missing) or self.lacking > MOST_UNANSWERED * self.n
        return self.purpose == "rows" and lacks_many

    def add(self, line: int, answer: Answer, kind: str | None = None) -> None:
        """Count the answer on this line, from a model with this kind of probability."""
        counts = self._counts
        counts["missing"] -= 1
        if answer.failure is not None:
            counts[answer.failure] += 1
            failure = (line, answer.cause or "")
            self._first[answer.failure] = min(self._first.get(answer.failure, failure), failure)
            return
        if self.purpose in ("replies", "rewrites"):
            return
        total = sum(filter(None, answer.probabilities or (1.0,)))
        counts["truncated"] += answer.truncated
        counts["partial"] += answer.partial
        if answer.thought:
            counts["thought"] = counts.get("thought", 0) + 1
        counts["renormalised"] += not answer.partial and abs(total - 1) > EXACT_TOTAL
        counts["no_probability"] += kind == "none" or answer.probabilities is None
        if answer.covered is not None:
            self._covered.append(answer.covered)
            counts["off_target"] += answer.covered < 0.5
        self._slack.append(answer.slack or 0.0)

    def finding(self, alpha: float) -> Finding:
        """Return the share that got a usable answer, with the rate of each other outcome."""
        asked = self.n - self.missing
        details = AnsweredDetails(
            counts=self._counts,
            rates={key: count / self.n for key, count in self._counts.items()},
            first={
                key: FirstFailure(line=line, cause=cause, where=self._where(line))
                for key, (line, cause) in sorted(self._first.items())
            },
            median_covered=float(np.median(self._covered)) if self._covered else None,
            mean_slack=math.fsum(self._slack) / max(len(self._slack), 1),
            accuracy_of_all_rows=self.right / asked if asked and self.purpose == "rows" else None,
            purpose=self.purpose,
            insists=self.purpose not in ("rows", "questions"),
        )
        return Finding(
            id="answered",
            scope={"model": self.model},
            value=1 - self.lacking / self.n,
            n=self.n,
            interval=rate_bounds(self.n - self.lacking, self.n, alpha=alpha),
            alpha=alpha,
            verdict="INCONCLUSIVE" if self.gates else None,
            gates=self.gates,
            details=details.dump(),
        )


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
