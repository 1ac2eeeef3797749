"""What tokens cost: by the user's own table, or by genai-prices. Unknown is never zero."""

from collections.abc import Callable, Mapping
from datetime import UTC, date, datetime
from functools import lru_cache
from typing import Any, NamedTuple

from pydantic import BaseModel, ConfigDict, NonNegativeFloat

from trueplumb.errors import InputError
from trueplumb.files.documents import as_record, read_document
from trueplumb.models.protocol import Endpoint, Tokens
from trueplumb.phrases import quoted

_STALE_DAYS = 90
_TEMPLATE = {"MODEL NAME", "WHERE YOU READ THE PRICE", "YYYY-MM-DD"}


class Price(BaseModel):
    """One entry of a price table. A price of None is unknown."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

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
    content, name = read_document(source, typed=True)
    if not isinstance(content, dict) or all(key.startswith("_") for key in content):
        raise InputError(
            f"{name}: it holds no prices. `trueplumb models prices` prints a template."
        )
    return {
        model: _price(entry, model, f"{name}, {quoted(model)}")
        for model, entry in content.items()
        if not model.startswith("_")
    }


class PriceList:
    """The prices of the models at one endpoint."""

    def __init__(self, table: Mapping[str, Price], endpoint: Endpoint) -> None:
        self._table, self._endpoint, self._now = table, endpoint, datetime.now(UTC)
        self.rate = lru_cache(maxsize=256)(self._rate)

    def _rate(self, model: str) -> Rate | None:
        stated = self._endpoint.price
        price = self._table.get(model) or (Price.model_validate(stated) if stated else None)
        if price is None:
            return self._published(model)
        read, written = price.input_usd_per_million, price.output_usd_per_million
        if read is None or written is None:
            return None
        stale = price.as_of is None or (self._now.date() - price.as_of).days > _STALE_DAYS
        as_of = price.as_of and price.as_of.isoformat()
        about = {"source": price.source, "as_of": as_of, "stale": stale, "free": price.free}
        return Rate(lambda t: (t.input * read + t.output * written) / 1e6, about)

    def _published(self, model: str) -> Rate | None:
        import genai_prices
        from genai_prices.data_snapshot import get_snapshot

        try:
            vendor: str | None = get_snapshot().find_provider(None, None, self._endpoint.url).id
        except LookupError:
            vendor = None
        # OpenAI's two routes share an address, and a proxy has one of its own.
        vendor = self._endpoint.vendor if vendor in (None, "openai") else vendor

        def priced(tokens: Tokens) -> Any:
            usage = genai_prices.Usage(
                input_tokens=tokens.input,
                output_tokens=tokens.output,
                cache_read_tokens=tokens.cache_read,
                cache_write_tokens=tokens.cache_write,
            )
            return genai_prices.calc_price(
                usage, model, provider_id=vendor, genai_request_timestamp=self._now
            )

        try:
            # A model that is listed without a price for its input would come out as free.
            if vendor is None or not priced(Tokens(1_000, 0)).total_price:
                return None
        except (LookupError, ValueError):
            return None
        source = f"genai-prices {genai_prices.__version__}, for {vendor}"
        about = {
            "source": source,
            "as_of": self._now.date().isoformat(),
            "stale": False,
            "free": False,
        }
        return Rate(lru_cache(maxsize=4_096)(lambda t: float(priced(t).total_price)), about)


def _price(entry: object, model: str, where: str) -> Price:
    if isinstance(entry, dict):
        entry = {key: value for key, value in entry.items() if not key.startswith("_")}
        if _TEMPLATE & {model, *map(str, entry.values())}:
            raise InputError(
                f"{where}: the template is not filled in. Give the model's name, its prices, "
                "where you read them and when."
            )
    price = as_record(entry, Price, where)
    if price.as_of is None or not price.source.strip():
        raise InputError(f"{where}: a price needs its `source`, and `as_of` as in 2026-12-01.")
    zero = price.input_usd_per_million == price.output_usd_per_million == 0
    if zero != price.free:
        raise InputError(
            f'{where}: a free model has both prices at 0 and "free": true. '
            "For a price that you do not know, write null."
        )
    return price
