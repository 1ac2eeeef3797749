"""A service with its prices: what a request should cost, what it can cost, and what it did."""

import json
from collections.abc import Mapping
from functools import lru_cache, partial
from typing import Any
from urllib.parse import urlsplit

from trueplumb.engine.cache import Cache, key_of
from trueplumb.engine.money.lengths import likely_tokens
from trueplumb.engine.money.prices import Price, Rate, find_rate
from trueplumb.engine.reply import Reply
from trueplumb.engine.samples import together
from trueplumb.engine.statuses import error_within
from trueplumb.errors import ModelUnavailableError
from trueplumb.models.answers import dig
from trueplumb.models.remote.addresses import is_loopback
from trueplumb.models.remote.keys import plain_settings
from trueplumb.models.remote.service import Service
from trueplumb.models.remote.usage import Receipt, Tokens, tier_of
from trueplumb.questions import WRITE, Request

# No token is shorter than a byte. This allows for the template that a vendor puts around a prompt.
_TEMPLATE_TOKENS = 256
_BYTES_PER_TOKEN = 4
# xAI's limit on a reply does not cover reasoning, and another server may pass its own too.
# The bound then allows for this much more, or for so many times the most that it was passed by.
_UNLIMITED_THINKING_TOKENS, _OVERLONG_TIMES = 8_192, 4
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
        self._find_rate = lru_cache(maxsize=256)(
            partial(find_rate, prices, endpoint, service.asked)
        )
        self.rate = self._find_rate(service.asked, None)
        self._free = self.rate is not None and bool(self.rate.about["free"])
        local = is_loopback(endpoint.url) and (self.rate is None or self._free)
        self.paid = not (local or self._free)
        self.card.details |= {"endpoint": endpoint.url, "local": local, "asked": service.asked}
        self._answering: set[tuple[str, str | None]] = {(service.asked, None)}
        self._settings: dict[tuple[int, int, bool], Any] = {}
        at_xai = f".{urlsplit(endpoint.url).hostname}".endswith(".x.ai")
        unlimited = at_xai and "non-reasoning" not in service.asked
        self._beyond = _UNLIMITED_THINKING_TOKENS if unlimited else 0
        where: list[Any] = [
            endpoint.url,
            sorted(endpoint.headers.items()),
            *plain_settings(endpoint),
        ]
        where += [{"samples": service.samples}] if service.samples > 1 else []
        self._where = json.dumps(where).encode()
        self.model_key = key_of(b"model", self._where, service.asked.encode(errors="replace"))

    def body(self, request: Request) -> bytes:
        """Return what is sent at first, by which the cache knows a request."""
        return _encoded(self.service.body(request))

    def revised(self, request: Request, body: bytes) -> bytes:
        """Return what is sent in its place, once the service has learned what its server takes."""
        return _encoded(self.service.revised_body(request)) if self.service.revision else body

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
        facts = {"cached": day, "blank": "cache_hit"}
        if self.service.samples == 1:
            return self.read_again(request, raw, facts | ({"reply_id": id_} if id_ else {}))
        try:
            raws = json.loads(raw)
            parts = [reply for own in raws if (reply := self.read_again(request, own, facts))]
        except (ValueError, TypeError):
            return None
        if len(parts) != self.service.samples:
            return None
        reply = together(self.service, parts)
        return reply._replace(facts={**reply.facts, "raw": raw})

    def read_again(self, request: Request, raw: str, facts: Mapping[str, Any]) -> Reply | None:
        """Read a reply that was kept, unless it was a fault."""
        try:
            content = json.loads(raw)
            answers, receipt = self.service.answers(request, content), self.service.receipt(content)
        except (ModelUnavailableError, ValueError):
            return None
        failures = {answer.failure for answer in answers.values()}
        # With no answer and no bill, it was likely a gateway's passing fault under status 200.
        empty = failures == {"unreadable"} and receipt.tokens is None
        if empty or "error" in failures or error_within(content):
            return None
        read = {"answered_by": receipt.model, "reply_id": receipt.id, "raw": raw}
        return Reply(request, answers, {**read, **facts})

    def expected(self, request: Request, body: bytes) -> float | None:
        """Return what sending a request once is likely to cost."""
        if self.rate is None:
            return None
        most, writes = self.service.output_tokens(request), WRITE in request.questions.values()
        settings = self._settings_of(request, body)
        written = likely_tokens(settings, most, writes=writes, beyond=self._beyond)
        rate = self._find_rate(self.service.asked, tier_of(settings)) or self.rate
        return rate.usd(Tokens(len(body) // _BYTES_PER_TOKEN, written))

    def bound(self, request: Request, body: bytes) -> float | None:
        """Return the most that sending it once can cost, if the vendor bills by its tokens."""
        if self.rate is None:
            return None
        # Rounded up, so that few prices have to be worked out.
        read = (len(body) + _TEMPLATE_TOKENS) // 32 * 32 + 32
        written = self.service.output_tokens(request) + self._beyond
        settings = self._settings_of(request, body)
        # An account's own settings can give the priority tier to a request that names none.
        open_ = dig(settings, "service_tier") in (None, "auto")
        asked = tier_of(settings) or ("priority" if open_ else None)
        served = {(model, t) for model, tier in self._answering for t in (None, tier, asked)}
        return max(
            rate.usd(Tokens(read, written, 0, to_cache))
            for rate in filter(None, (self._find_rate(*pair) for pair in served))
            for to_cache in (0, read)
        )

    def rate_of(self, model: str | None, tier: str | None = None) -> Rate | None:
        """Return the price of a model that answered. Every later bound allows for it."""
        if self._free:
            return self.rate
        if rate := self._find_rate(model := model or self.service.asked, tier):
            self._answering.add((model, tier))
        return rate

    def overlong(self, request: Request, receipt: Receipt) -> int:
        """Return by how many tokens a reply passed its request's limit."""
        written = receipt.tokens.output if receipt.tokens else 0
        return max(written - self.service.output_tokens(request), 0)

    def allow_for(self, overlong: int) -> None:
        """Have every later bound allow for replies that pass their limit, as one did."""
        self._beyond = max(self._beyond, _OVERLONG_TIMES * overlong)

    def cost(self, receipt: Receipt) -> tuple[float | None, str | None]:
        """Return what a reply cost, or why that is not known."""
        if receipt.usd is not None or self._free:
            return receipt.usd or receipt.fee, None
        if (rate := self.rate_of(receipt.model, receipt.tier)) is None:
            return None, "no_price"
        if receipt.tokens is None:
            return None, "none_came_back"
        return rate.usd(receipt.tokens) + receipt.fee, None

    def _settings_of(self, request: Request, body: bytes) -> Any:
        """Return the body of a request of this kind. All of a kind have one tier and effort."""
        service = self.service
        kind = service.revision, service.output_tokens(request), WRITE in request.questions.values()
        if kind not in self._settings:
            self._settings[kind] = json.loads(body)
        return self._settings[kind]


def _encoded(body: Any) -> bytes:
    return _as_json(body).encode(errors="backslashreplace")
