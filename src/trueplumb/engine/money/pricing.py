"""A service with its prices: what a request should cost, what it can cost, and what it did."""

import json
from collections.abc import Mapping
from typing import Literal, NamedTuple

from trueplumb.engine.cache import Cache, Kept, key_of, repeat_part
from trueplumb.engine.money.prices import Price, PriceList, Rate
from trueplumb.errors import ModelUnavailableError
from trueplumb.models.protocol import Receipt, Service, Tokens
from trueplumb.models.remote.addresses import is_loopback
from trueplumb.models.remote.keys import plain_settings
from trueplumb.questions import WRITE, Answer, Request

Blank = Literal["no_tokens", "none_came_back", "no_price", "cache_hit"]

# No token is shorter than a byte. This allows for the template that a vendor puts around a prompt.
_TEMPLATE_TOKENS = 256
_BYTES_PER_TOKEN = 4
_USUAL_OUTPUT_TOKENS = 16
_as_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


class Cached(NamedTuple):
    """A reply from the cache, read again."""

    kept: Kept
    answers: dict[str, Answer]
    receipt: Receipt


class Tariff:
    """`local` is a server on this machine that no price list knows, or that the user calls free."""

    def __init__(self, service: Service, table: Mapping[str, Price]) -> None:
        self.service = service
        self.prices = PriceList(table, service.endpoint)
        self.rate = self.prices.rate(service.asked)
        self.free = self.rate is not None and bool(self.rate.about["free"])
        self.local = is_loopback(service.endpoint.url) and (self.rate is None or self.free)
        self._answering: dict[str | None, Rate] = {}
        endpoint = service.endpoint
        where = [endpoint.url, sorted(endpoint.headers.items()), *plain_settings(endpoint)]
        self._where = json.dumps(where).encode()
        self.model_key = key_of(b"model", self._where, service.asked.encode(errors="replace"))

    @property
    def paid(self) -> bool:
        """Whether a request may cost money."""
        return not (self.local or self.free)

    def body_and_key(self, request: Request) -> tuple[bytes, bytes]:
        """Return what is sent, and its key in the cache."""
        body = _as_json(self.service.body(request)).encode(errors="backslashreplace")
        return body, key_of(self._where, body, *repeat_part(request))

    def cached(self, request: Request, key: bytes, cache: Cache) -> Cached | None:
        """Return the reply that the cache holds, unless it can serve no request."""
        if (kept := cache.get(key, self.model_key)) is None:
            return None
        try:
            content = json.loads(kept.raw)
            found = Cached(
                kept, self.service.answers(request, content), self.service.receipt(content)
            )
        except (ModelUnavailableError, ValueError):
            return None
        if any(answer.failure == "error" for answer in found.answers.values()):
            return None
        # With no answer and no bill, it was likely a gateway's passing fault under status 200.
        unread = all(answer.failure == "unreadable" for answer in found.answers.values())
        return None if unread and found.receipt.tokens is None else found

    def expected(self, request: Request, body: bytes) -> float | None:
        """Return what a request is likely to cost."""
        most = self.service.output_tokens(request)
        writes = WRITE in request.questions.values()
        written = most // _BYTES_PER_TOKEN if writes else min(most, _USUAL_OUTPUT_TOKENS)
        return self.rate and self.rate.usd(Tokens(len(body) // _BYTES_PER_TOKEN, written))

    def bound(self, request: Request, body: bytes) -> float | None:
        """Return the most that a request can cost, if the vendor bills by its tokens."""
        if self.rate is None:
            return None
        # Rounded up, so that few prices have to be worked out.
        read = (len(body) + _TEMPLATE_TOKENS) // 32 * 32 + 32
        written = self.service.output_tokens(request)
        return max(
            rate.usd(Tokens(read, written, 0, to_cache))
            for rate in (self.rate, *self._answering.values())
            for to_cache in (0, read)
        )

    def rate_of(self, model: str | None) -> Rate | None:
        """Return the price of a model that answered. Every later bound allows for it."""
        rate = self.rate if self.free else self.prices.rate(model or self.service.asked)
        if rate is not None and rate is not self.rate:
            self._answering[model] = rate
        return rate

    def cost(self, receipt: Receipt) -> tuple[float | None, Blank | None]:
        """Return what a reply cost, or why that is not known."""
        if receipt.usd is not None or self.free:
            return receipt.usd or 0.0, None
        if (rate := self.rate_of(receipt.model)) is None:
            return None, "no_price"
        return (
            (None, "none_came_back") if receipt.tokens is None else (rate.usd(receipt.tokens), None)
        )
