"""What a round of requests would cost, before anything is sent."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from trueplumb.engine.agreement import sample_size
from trueplumb.engine.cache import Cache
from trueplumb.engine.lanes import within_limits
from trueplumb.engine.money.pricing import Tariff
from trueplumb.questions import Request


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
    name: str,
    tariff: Tariff | None,
    requests: Sequence[Request],
    cache: Cache,
    *,
    conditional: bool,
    cache_row: int | None,
    rechecked: Sequence[Request],
) -> Estimate:
    """Count and price the requests that the cache does not hold, and the samples that check.

    Replies after `cache_row` need no check, and `rechecked` is a sample of the run's own.
    """
    if tariff is None:
        return Estimate(name, len(requests), conditional)
    to_send, over = within_limits(requests, tariff.service.card.limits)
    seen: set[bytes] = set()
    new, old, earlier, first = _Cost(tariff), _Cost(tariff), _Cost(tariff), None
    for request in to_send:
        body, key = tariff.body_and_key(request)
        first = first or body.decode()
        if key in seen:
            continue
        seen |= {key} if cache.wanted else set()
        if tariff.cached(request, key, cache) is None:
            new.add(request, body)
        elif not cache.is_after(key, cache_row):
            old.add(request, body)
    for request in rechecked:
        earlier.add(request, tariff.body_and_key(request)[0])
    sample = sample_size(old.count)
    # A sample that differs is asked a second time, to learn the model's own noise.
    second = sample if sample < old.count else 0
    found = Estimate(
        name,
        new.count + sample + earlier.count,
        conditional,
        tariff,
        len(to_send) - new.count - sample,
        len(over),
        first_body=first,
        checks=sample + earlier.count,
        if_changed=old.count - sample + second + earlier.count,
    )
    usd = new.usd + old.usd * sample / max(old.count, 1) + earlier.usd
    most = new.most + old.most + second * old.dearest + 2 * earlier.most
    return found if tariff.rate is None else found._replace(usd=usd, most_usd=most)


@dataclass
class _Cost:
    tariff: Tariff
    count: int = 0
    usd: float = 0.0
    most: float = 0.0
    dearest: float = 0.0

    def add(self, request: Request, body: bytes) -> None:
        bound = self.tariff.bound(request, body) or 0.0
        self.count, self.most = self.count + 1, self.most + bound
        self.usd += self.tariff.expected(request, body) or 0.0
        self.dearest = max(self.dearest, bound)
