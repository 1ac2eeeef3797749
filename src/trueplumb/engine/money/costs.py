"""A service with its prices: what a request should cost, what it can cost, and what it did."""

import json
from collections.abc import Mapping
from functools import lru_cache, partial

from trueplumb.engine.cache import Cache, key_of
from trueplumb.engine.money.prices import Price, Rate, find_rate
from trueplumb.engine.reply import Reply
from trueplumb.errors import ModelUnavailableError
from trueplumb.models.remote.addresses import is_loopback
from trueplumb.models.remote.keys import plain_settings
from trueplumb.models.remote.service import Service
from trueplumb.models.remote.usage import Receipt, Tokens
from trueplumb.questions import WRITE, Request

# No token is shorter than a byte. This allows for the template that a vendor puts around a prompt.
_TEMPLATE_TOKENS = 256
_BYTES_PER_TOKEN = 4
_USUAL_OUTPUT_TOKENS = 16
_as_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


class Tariff:
    """A service on a run's terms.

    It is `paid` unless the user calls it free, or it is on this machine and no price list knows it.
    """

    def __init__(
        self, service: Service, prices: Mapping[str, Price], timeout: float | None
    ) -> None:
        endpoint = service.endpoint._replace(timeout=timeout or service.endpoint.timeout)
        self.service, service.endpoint, self.card = service, endpoint, service.card
        self._find_rate = lru_cache(maxsize=256)(partial(find_rate, prices, endpoint))
        self.rate = self._find_rate(service.asked)
        self._free = self.rate is not None and bool(self.rate.about["free"])
        local = is_loopback(endpoint.url) and (self.rate is None or self._free)
        self.paid = not (local or self._free)
        self.card.details |= {"endpoint": endpoint.url, "local": local, "asked": service.asked}
        self._answering: dict[str | None, Rate] = {}
        where = [endpoint.url, sorted(endpoint.headers.items()), *plain_settings(endpoint)]
        self._where = json.dumps(where).encode()
        self.model_key = key_of(b"model", self._where, service.asked.encode(errors="replace"))

    def body(self, request: Request) -> bytes:
        """Return what is sent."""
        return _as_json(self.service.body(request)).encode(errors="backslashreplace")

    def key(self, request: Request, body: bytes = b"") -> bytes:
        """Return a request's key in the cache. Its body saves time, if that is at hand."""
        return key_of(self._where, body or self.body(request), repeat=request.repeat)

    def cached(
        self, request: Request, cache: Cache, after: int = 0, key: bytes = b""
    ) -> Reply | None:
        """Return the reply that the cache holds, read again, unless it can serve no request."""
        if (kept := cache.get(key or self.key(request), self.model_key, after)) is None:
            return None
        raw, day, id_ = kept
        try:
            content = json.loads(raw)
            answers, receipt = self.service.answers(request, content), self.service.receipt(content)
        except (ModelUnavailableError, ValueError):
            return None
        failures = {answer.failure for answer in answers.values()}
        # With no answer and no bill, it was likely a gateway's passing fault under status 200.
        if "error" in failures or (failures == {"unreadable"} and receipt.tokens is None):
            return None
        facts = {"answered_by": receipt.model, "reply_id": id_ or receipt.id, "cached": day}
        return Reply(request, answers, facts | {"blank": "cache_hit", "raw": raw})

    def expected(self, request: Request, body: bytes) -> float | None:
        """Return what a request is likely to cost."""
        most = self.service.output_tokens(request)
        writes = WRITE in request.questions.values()
        written = most // _BYTES_PER_TOKEN if writes else min(most, _USUAL_OUTPUT_TOKENS)
        return self.rate and self.rate.usd(Tokens(len(body) // _BYTES_PER_TOKEN, written))

    def bound(self, request: Request, body: bytes) -> float | None:
        """Return the most that a request can cost, if the vendor bills by its tokens."""
        # Rounded up, so that few prices have to be worked out.
        read = (len(body) + _TEMPLATE_TOKENS) // 32 * 32 + 32
        written = self.service.output_tokens(request)
        return self.rate and max(
            rate.usd(Tokens(read, written, 0, to_cache))
            for rate in (self.rate, *self._answering.values())
            for to_cache in (0, read)
        )

    def rate_of(self, model: str | None) -> Rate | None:
        """Return the price of a model that answered. Every later bound allows for it."""
        rate = self.rate if self._free else self._find_rate(model or self.service.asked)
        if rate is not None and rate is not self.rate:
            self._answering[model] = rate
        return rate

    def cost(self, receipt: Receipt) -> tuple[float | None, str | None]:
        """Return what a reply cost, or why that is not known."""
        if receipt.usd is not None or self._free:
            return receipt.usd or 0.0, None
        if (rate := self.rate_of(receipt.model)) is None:
            return None, "no_price"
        return (rate.usd(receipt.tokens), None) if receipt.tokens else (None, "none_came_back")
