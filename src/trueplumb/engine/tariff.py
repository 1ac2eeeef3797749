"""A service with its prices: what a request should cost, what it can cost, and what it did."""

import json
from collections.abc import Mapping
from typing import Literal

from trueplumb.engine.cache import key_of
from trueplumb.engine.prices import Price, PriceList, Rate, is_loopback
from trueplumb.models.protocol import Receipt, Service, Tokens
from trueplumb.questions import Request

Blank = Literal["no_tokens", "none_came_back", "no_price", "cache_hit"]

# No token is shorter than a byte. This allows for the template that a vendor puts around a prompt.
_TEMPLATE_TOKENS = 256
_BYTES_PER_TOKEN = 4
_USUAL_OUTPUT_TOKENS = 16
_as_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


class Tariff:
    """`local` is a server on this machine that no price list knows, or that the user calls free."""

    def __init__(self, service: Service, table: Mapping[str, Price]) -> None:
        self.service = service
        self.prices = PriceList(table, service.endpoint)
        self.rate = self.prices.rate(service.asked)
        self.free = self.rate is not None and bool(self.rate.about["free"])
        self.local = is_loopback(service.endpoint.url) and (self.rate is None or self.free)
        endpoint = service.endpoint
        self._where = json.dumps([endpoint.url, sorted(endpoint.headers.items())]).encode()

    def body_and_key(self, request: Request) -> tuple[bytes, bytes]:
        """Return what is sent, and its key in the cache."""
        body = _as_json(self.service.body(request)).encode(errors="backslashreplace")
        return body, key_of(self._where, body)

    def expected(self, request: Request, body: bytes) -> float | None:
        """Return what a request is likely to cost."""
        written = min(self.service.output_tokens(request), _USUAL_OUTPUT_TOKENS)
        return self.rate and self.rate.usd(Tokens(len(body) // _BYTES_PER_TOKEN, written))

    def bound(self, request: Request, body: bytes) -> float | None:
        """Return the most that a request can cost, if the vendor bills by its tokens."""
        if self.rate is None:
            return None
        # Rounded up, so that few prices have to be worked out.
        read = (len(body) + _TEMPLATE_TOKENS) // 32 * 32 + 32
        written = self.service.output_tokens(request)
        return max(
            self.rate.usd(Tokens(read, written)), self.rate.usd(Tokens(read, written, 0, read))
        )

    def rate_of(self, receipt: Receipt) -> Rate | None:
        """Return the price of the model that answered."""
        return self.rate if self.free else self.prices.rate(receipt.model or self.service.asked)

    def cost(self, receipt: Receipt) -> tuple[float | None, Blank | None]:
        """Return what a reply cost, or why that is not known."""
        if receipt.usd is not None or self.free:
            return receipt.usd or 0.0, None
        if (rate := self.rate_of(receipt)) is None:
            return None, "no_price"
        return (
            (None, "none_came_back") if receipt.tokens is None else (rate.usd(receipt.tokens), None)
        )
