"""What tokens cost: by the user's table, a service's file or genai-prices. Unknown is not zero."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import lru_cache, partial
from typing import Any, NamedTuple

from pydantic import BaseModel, NonNegativeFloat

from trueplumb.engine.cache import Cache, key_of
from trueplumb.engine.results import Reply
from trueplumb.errors import InputError, ModelUnavailableError
from trueplumb.models.protocol import Endpoint
from trueplumb.models.remote.keys import is_loopback, plain_settings
from trueplumb.models.remote.service import Receipt, Service, Tokens
from trueplumb.phrases import quoted
from trueplumb.questions import WRITE, Request

_STALE_DAYS = 90
_TEMPLATE = {"MODEL NAME", "WHERE YOU READ THE PRICE", "YYYY-MM-DD"}
# No token is shorter than a byte. This allows for the template that a vendor puts around a prompt.
_TEMPLATE_TOKENS = 256
_BYTES_PER_TOKEN = 4
_USUAL_OUTPUT_TOKENS = 16
_as_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


class Price(BaseModel, extra="forbid", allow_inf_nan=False, defer_build=True):
    """One entry of a price table. A price of None is unknown."""

    input_usd_per_million: NonNegativeFloat | None
    output_usd_per_million: NonNegativeFloat | None
    source: str
    as_of: date | None
    free: bool = False


class Rate(NamedTuple):
    """How to price one model's tokens, and the facts about that price that a report gives."""

    usd: Callable[[Tokens], float]
    about: dict[str, Any]


def read_prices(source: str) -> dict[str, Price]:
    """Read a table of prices by exact model name. Keys that start with _ are comments."""
    from trueplumb.files.documents import as_record, read_document

    content, name = read_document(source, typed=True)
    if not isinstance(content, dict) or not (entries := _uncommented(content)):
        raise InputError(
            f"{name}: it holds no prices. `trueplumb models prices` prints a template."
        )
    prices = {}
    for model, entry in entries.items():
        where = f"{name}, {quoted(model)}"
        if isinstance(entry, dict) and _TEMPLATE & {model, *map(str, entry.values())}:
            raise InputError(
                f"{where}: the template is not filled in. Give the model's name, its prices, "
                "where you read them and when."
            )
        price = prices[model] = as_record(entry, Price, where)
        if price.as_of is None or not price.source.strip():
            raise InputError(f"{where}: a price needs its `source`, and `as_of` as in 2026-12-01.")
        if price.free != (price.input_usd_per_million == price.output_usd_per_million == 0):
            raise InputError(
                f'{where}: a free model has both prices at 0 and "free": true. '
                "For a price that you do not know, write null."
            )
    return prices


def _uncommented(content: Any) -> Any:
    if not isinstance(content, dict):
        return content
    return {key: _uncommented(part) for key, part in content.items() if not key.startswith("_")}


def _find_rate(table: Mapping[str, Price], endpoint: Endpoint, model: str) -> Rate | None:
    now = datetime.now(UTC)
    if not (price := table.get(model) or (endpoint.price and Price(**endpoint.price))):
        return _published(endpoint, model, now)
    read, written = price.input_usd_per_million, price.output_usd_per_million
    if read is None or written is None:
        return None
    stale = price.as_of is None or (now.date() - price.as_of).days > _STALE_DAYS
    as_of = price.as_of and price.as_of.isoformat()
    about = {"source": price.source, "as_of": as_of, "stale": stale, "free": price.free}
    return Rate(lambda tokens: (tokens.input * read + tokens.output * written) / 1e6, about)


def _published(endpoint: Endpoint, model: str, now: datetime) -> Rate | None:
    import genai_prices
    from genai_prices.data_snapshot import get_snapshot

    vendor = endpoint.vendor
    with suppress(LookupError):
        # OpenAI's two routes share an address, and a proxy has one of its own.
        if (by_address := get_snapshot().find_provider(None, None, endpoint.url).id) != "openai":
            vendor = by_address

    @lru_cache(maxsize=4_096)
    def usd(tokens: Tokens) -> float:
        usage = genai_prices.Usage(**{f"{kind}_tokens": n for kind, n in tokens._asdict().items()})
        bill = genai_prices.calc_price(
            usage, model, provider_id=vendor, genai_request_timestamp=now
        )
        return float(bill.total_price)

    source, today = f"genai-prices {genai_prices.__version__}, for {vendor}", now.date().isoformat()
    with suppress(LookupError, ValueError):
        # A model that is listed without a price for its input would come out as free.
        if vendor is not None and usd(Tokens(1_000, 0)):
            return Rate(usd, {"source": source, "as_of": today, "stale": False, "free": False})
    return None


class Tariff:
    """A service on a run's terms.

    It is `paid` unless the user calls it free, or it is on this machine and no price list knows it.
    """

    def __init__(
        self, service: Service, prices: Mapping[str, Price], timeout: float | None
    ) -> None:
        endpoint = service.endpoint._replace(timeout=timeout or service.endpoint.timeout)
        self.service, service.endpoint, self.card = service, endpoint, service.card
        self._find_rate = lru_cache(maxsize=256)(partial(_find_rate, prices, endpoint))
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
