"""What a round would cost. Paid work needs a ceiling or consent, and a ceiling needs prices."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from trueplumb.engine.cache import Cache
from trueplumb.engine.context import within_limits
from trueplumb.engine.money.budget import Account, Terms
from trueplumb.engine.money.prices import Tariff
from trueplumb.engine.rechecks import sample_size
from trueplumb.engine.watcher import Watcher
from trueplumb.errors import TrueplumbError
from trueplumb.phrases import counted, dollars, quoted
from trueplumb.questions import Request
from trueplumb.spelling import named


class Estimate(NamedTuple):
    """One model's share. It is `conditional` if it is asked only when another fails or is unsure.

    `tariff` is None for a model that runs in this process, and `usd` for any with no price.
    Of the `requests`, `checks` are asked afresh to test older replies. If they disagree, up to
    `if_changed` more are sent, which `most_usd` allows for.
    """

    model: str
    requests: int
    conditional: bool
    tariff: Tariff | None = None
    cached: int = 0
    over_limit: int = 0
    usd: float | None = None
    most_usd: float | None = None
    first_body: str | None = None
    checks: int = 0
    if_changed: int = 0

    @property
    def paid(self) -> bool:
        """Whether anything is to be sent that may cost money."""
        return self.tariff is not None and self.tariff.paid and self.requests > 0


def estimate(
    share: Estimate,
    tariff: Tariff,
    requests: Sequence[Request],
    cache: Cache,
    cache_row: int | None,
    rechecked: Sequence[Request],
) -> Estimate:
    """Count and price the requests that the cache does not hold, and the samples that check.

    Replies after `cache_row` need no check, and `rechecked` is a sample of the run's own.
    """

    def costs(request: Request, body: bytes) -> tuple[float, float]:
        return tariff.expected(request, body) or 0.0, tariff.bound(request, body) or 0.0

    to_send, over = within_limits(requests, tariff.card.limits)
    new, old, seen = [], [], set()
    for request in to_send:
        key = tariff.key(request, body := tariff.body(request))
        if key in seen and cache.wanted:
            continue
        seen.add(key)
        if tariff.cached(request, cache, key=key) is None:
            new.append(costs(request, body))
        elif not cache.is_after(key, cache_row):
            old.append(costs(request, body))
    earlier = [costs(request, tariff.body(request)) for request in rechecked]
    sample = sample_size(len(old))
    # A sample that differs is asked a second time, to learn the model's own noise.
    second = sample if sample < len(old) else 0
    usd = sum(e for e, _ in new + earlier) + sum(e for e, _ in old) * sample / max(len(old), 1)
    most = sum(b for _, b in new + old + 2 * earlier) + second * max((b for _, b in old), default=0)
    return share._replace(
        requests=len(new) + sample + len(earlier),
        tariff=tariff,
        cached=len(to_send) - len(new) - sample,
        over_limit=len(over),
        usd=tariff.rate and usd,
        most_usd=tariff.rate and float(most),
        first_body=tariff.body(to_send[0]).decode() if to_send else None,
        checks=sample + len(earlier),
        if_changed=len(old) - sample + second + len(earlier),
    )


def agreed_terms(
    terms: Terms,
    estimates: Sequence[Estimate],
    account: Account,
    tariffs: Mapping[str, Tariff],
    watcher: Watcher,
) -> Terms:
    """Return the terms under which the work may begin, or refuse it."""
    if (ceiling := terms.max_cost_usd) is not None:
        if count := sum(n for name, n in account.unpriced.items() if tariffs[name].paid):
            raise TrueplumbError(
                f"This run has bought {counted(count, 'reply', 'replies')} at no known price, so a "
                f"ceiling on the whole run cannot be kept. Resume without {named('max_cost_usd')}, "
                "or start a new run with it: the cache holds what was answered."
            )
        if refusal := unpriced(estimates):
            raise TrueplumbError(refusal)
        if warning := too_low(ceiling, estimates, account):
            watcher.say(warning)
        return terms
    if terms.agreed or not (offer := " ".join(in_words(own) for own in estimates if own.paid)):
        return terms
    if (answer := watcher.confirm(f"{offer} Go on?")) is None:
        raise TrueplumbError(
            f"{offer} Nothing was sent. Give a ceiling with {named('max_cost_usd')}, or agree "
            f"with {named('yes', True)}."
        )
    if not answer:
        raise TrueplumbError("Nothing was sent.")
    return terms.model_copy(update={"agreed": True})


def too_low(ceiling: float, estimates: Sequence[Estimate], account: Account) -> str | None:
    """Say that a ceiling is likely to stop the run, if that is so."""
    expected = sum(share.usd or 0.0 for share in estimates if share.paid and not share.conditional)
    if not expected or expected + account.most <= ceiling:
        return None
    more = f" on top of {dollars(account.most)}" if account.sent else ""
    return (
        f"This would cost about {dollars(expected)}{more}, so the ceiling of {dollars(ceiling)} "
        "may stop it early. The rows go in a random order, and those answered are measured."
    )


def unpriced(estimates: Sequence[Estimate]) -> str | None:
    """Say why no ceiling can be kept, if that is so."""
    for share in estimates:
        if share.tariff is not None and share.requests and share.usd is None:
            return (
                f"{share.model} has no known price, so {named('max_cost_usd')} cannot be kept. "
                f"Give the price of {quoted(share.tariff.service.asked)} in "
                f"{named('prices', 'FILE')} (`trueplumb models prices` prints a template, which "
                "can also mark it free), or go without a ceiling."
            )
    return None


def in_words(share: Estimate) -> str:
    """Say what one model would be asked, and at what cost."""
    count = f"{'up to ' if share.conditional else ''}{counted(share.requests, 'request')}"
    if share.tariff is None:
        return f"{share.model} would answer {count} in this process, at no charge."
    cost = "at a price that is not known"
    if share.usd is not None and share.most_usd is not None:
        cost = f"for about {dollars(share.usd)} and at most {dollars(share.most_usd)}"
    words = f"{share.model} would be sent {count} at {share.tariff.service.endpoint.url}, {cost}."
    if share.checks:
        words += f" That includes a fresh sample of {share.checks:,}, to check its older replies."
    if share.if_changed:
        words += f" If the sample differs, up to {share.if_changed:,} more are sent."
    return words
