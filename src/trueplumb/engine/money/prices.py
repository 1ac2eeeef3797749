"""What tokens cost: by the user's table, a service's file or genai-prices. Unknown is not zero."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from typing import Any, NamedTuple

from pydantic import BaseModel, Field, NonNegativeFloat

from trueplumb.errors import InputError
from trueplumb.models.protocol import Endpoint
from trueplumb.models.remote.usage import Tokens
from trueplumb.phrases import quoted

_STALE_DAYS = 90
_TEMPLATE = {"MODEL NAME", "WHERE YOU READ THE PRICE", "YYYY-MM-DD"}


class Price(BaseModel, extra="forbid", allow_inf_nan=False, defer_build=True):
    """One entry of a price table. A price of None is unknown."""

    input_usd_per_million: NonNegativeFloat | None = None
    output_usd_per_million: NonNegativeFloat | None = None
    source: str
    as_of: date | None
    free: bool = False
    note: str | None = Field(default=None, exclude=True)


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
        if price.as_of > datetime.now(UTC).date() + timedelta(days=1):
            raise InputError(f"{where}: `as_of` is in the future. Give the day that you read it.")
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


def find_rate(
    table: Mapping[str, Price], endpoint: Endpoint, asked: str, model: str, tier: str | None = None
) -> Rate | None:
    """Return the price of a model that answers for `asked`, from the first source that lists it.

    At Azure `asked` is a deployment, and a price under that name is for whichever model it serves.
    """
    now = datetime.now(UTC)
    served = endpoint.priced_as if endpoint.priced_as and model == asked else model
    names = [model, served, asked] if endpoint.vendor == "azure" else [model, served]
    keys = [*(f"{name}@{tier}" for name in names if tier), *names]
    key = next(filter(table.__contains__, keys), None)
    if not (price := table[key] if key else endpoint.price and Price(**endpoint.price)):
        return _published(endpoint, served, tier, now)
    read, written = price.input_usd_per_million, price.output_usd_per_million
    if read is None or written is None:
        return None
    stale = price.as_of is None or (now.date() - price.as_of).days > _STALE_DAYS
    as_of = price.as_of and price.as_of.isoformat()
    source = price.source + _of_the_tier(tier, listed=key is not None and key not in names)
    about = {"source": source, "as_of": as_of, "stale": stale, "free": price.free}
    return Rate(lambda tokens: (tokens.input * read + tokens.output * written) / 1e6, about)


def _published(endpoint: Endpoint, name: str, tier: str | None, now: datetime) -> Rate | None:
    import genai_prices
    from genai_prices.data_snapshot import get_snapshot

    vendor, snapshot = endpoint.vendor, get_snapshot()
    with suppress(LookupError):
        # OpenAI's two routes share an address, and a proxy has one of its own.
        if (by_address := snapshot.find_provider(None, None, endpoint.url).id) != "openai":
            vendor = by_address
    try:
        provider, model = snapshot.find_provider_model(name, None, vendor or "", None)
    except LookupError:
        return None
    when = dict.fromkeys(("service_tier", "speed"), tier) if tier else None
    # Asked of the model itself, so that a reseller such as Azure has its maker's tiers too.
    prices = model.get_prices(now, when)

    @lru_cache(maxsize=4_096)
    def usd(tokens: Tokens) -> float:
        usage = genai_prices.Usage(**{f"{kind}_tokens": n for kind, n in tokens._asdict().items()})
        return float(prices.calc_price(usage)["total_price"])

    source = f"genai-prices {genai_prices.__version__}, for {provider.id}"
    source += _of_the_tier(tier, listed=vars(prices) != vars(model.get_prices(now)))
    about = {"source": source, "as_of": now.date().isoformat(), "stale": False, "free": False}
    with suppress(LookupError, ValueError):
        # A model that is listed without a price for its input would come out as free.
        if usd(Tokens(1_000, 0)):
            return Rate(usd, about)
    return None


def _of_the_tier(tier: str | None, *, listed: bool) -> str:
    if tier is None:
        return ""
    return f", at the {tier} tier" if listed else f", which has no other price for the {tier} tier"
