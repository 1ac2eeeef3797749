"""How a run may ask: its ceiling, its prices and its pace. A resumed run keeps them."""

import math
from typing import Any, NamedTuple, Self

from pydantic import BaseModel

from trueplumb.engine.money.prices import Price, read_prices
from trueplumb.errors import UsageError
from trueplumb.evidence.ledger import Ledger

MOST_CONCURRENCY = 512


class Changes(NamedTuple):
    """The terms that the user gives. `prices` names a file."""

    max_cost_usd: float | None = None
    yes: bool = False
    prices: str | None = None
    concurrency: int | None = None
    timeout: float | None = None
    no_cache: bool = False


class Terms(BaseModel):
    """`agreed` says that the user has accepted paid work with no ceiling."""

    max_cost_usd: float | None = None
    agreed: bool = False
    prices: dict[str, Price] = {}
    concurrency: int = 8
    timeout: float | None = None
    cache: bool = True

    @classmethod
    def of(cls, ledger: Ledger) -> Self:
        """Return the terms that a run last had."""
        stated = [entry["terms"] for entry in ledger.entries("stage") if "terms" in entry]
        return cls.model_validate(stated[-1] if stated else {})

    def record(self, ledger: Ledger) -> None:
        """Write the terms down."""
        ledger.append("stage", [{"stage": "terms", "terms": self.model_dump(mode="json")}])

    def changed(self, changes: Changes) -> Self:
        """Return these terms with what the user gives now."""
        max_cost_usd, yes, prices, concurrency, timeout, no_cache = changes
        if max_cost_usd is not None and not 0 <= max_cost_usd < math.inf:
            raise UsageError(
                f"--max-cost-usd is {max_cost_usd}; give a sum in dollars, such as 2.50."
            )
        if timeout is not None and not 0 < timeout <= 86_400:
            raise UsageError(f"--timeout is {timeout}; give seconds, above 0 and up to a day.")
        if concurrency is not None and not 1 <= concurrency <= MOST_CONCURRENCY:
            raise UsageError(f"--concurrency is {concurrency}; give 1 to {MOST_CONCURRENCY}.")
        given: dict[str, Any] = {
            "max_cost_usd": max_cost_usd,
            "agreed": yes or self.agreed,
            "prices": None if prices is None else self.prices | read_prices(prices),
            "concurrency": concurrency,
            "timeout": timeout,
            "cache": self.cache and not no_cache,
        }
        return self.model_copy(update={k: v for k, v in given.items() if v is not None})
