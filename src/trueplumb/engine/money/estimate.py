"""What a round of requests would cost, before anything is sent."""

from collections.abc import Sequence
from typing import NamedTuple

from trueplumb.engine.agreement import sample_size
from trueplumb.engine.cache import Cache
from trueplumb.engine.context import within_limits
from trueplumb.engine.money.costs import Tariff
from trueplumb.questions import Request


class Estimate(NamedTuple):
    """One model's share. It is `conditional` if it is asked only when another fails or is unsure.

    `tariff` is None for a model that runs in this process, and `usd` for any with no price.
    Of the `requests`, `checks` are asked afresh to test older replies. If they disagree, up to
    `if_changed` more are sent, which `most_usd` allows for. Each of a row's samples counts.
    A run that `may_stop` early sends at most so many.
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
    may_stop: bool = False

    @property
    def paid(self) -> bool:
        """Whether anything is to be sent that may cost money."""
        return self.tariff is not None and self.tariff.paid and self.requests > 0

    @property
    def usd_a_row(self) -> float:
        """What one row is likely to cost, with all its samples."""
        samples = self.tariff.service.samples if self.tariff else 1
        return (self.usd or 0.0) * samples / max(self.requests, 1)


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
        body = tariff.revised(request, body)
        likely, most = tariff.expected(request, body), tariff.bound(request, body)
        return each * (likely or 0.0), each * (most or 0.0)

    each = tariff.service.samples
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
        requests=each * (len(new) + sample + len(earlier)),
        tariff=tariff,
        cached=each * (len(to_send) - len(new) - sample),
        over_limit=len(over),
        usd=tariff.rate and usd,
        most_usd=tariff.rate and float(most),
        first_body=tariff.body(to_send[0]).decode() if to_send else None,
        checks=each * (sample + len(earlier)),
        if_changed=each * (len(old) - sample + second + len(earlier)),
    )
