"""What a round of requests would cost, before anything is sent."""

from collections.abc import Sequence
from typing import NamedTuple

from trueplumb.engine.cache import Cache
from trueplumb.engine.lanes import within_limits
from trueplumb.engine.tariff import Tariff
from trueplumb.questions import Request


class Estimate(NamedTuple):
    """One model's share. It is `conditional` if it is asked only when another fails or is unsure.

    `tariff` is None for a model that runs in this process, and `usd` for any with no price.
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

    @property
    def paid(self) -> bool:
        """Whether anything is to be sent that may cost money."""
        return self.tariff is not None and self.tariff.paid and self.requests > 0


def estimate(
    name: str,
    tariff: Tariff | None,
    requests: Sequence[Request],
    cache: Cache,
    *,
    conditional: bool,
) -> Estimate:
    """Count and price the requests that the cache does not hold."""
    if tariff is None:
        return Estimate(name, len(requests), conditional)
    to_send, over = within_limits(requests, tariff.service.card.limits)
    seen: set[bytes] = set()
    count, usd, most, first = 0, 0.0, 0.0, None
    for request in to_send:
        body, key = tariff.body_and_key(request)
        first = first or body.decode()
        if key not in seen and tariff.cached(request, key, cache) is None:
            count += 1
            usd += tariff.expected(request, body) or 0.0
            most += tariff.bound(request, body) or 0.0
            seen |= {key} if cache.wanted else set()
    found = Estimate(
        name, count, conditional, tariff, len(to_send) - count, len(over), first_body=first
    )
    return found if tariff.rate is None else found._replace(usd=usd, most_usd=most)
