"""How a run may ask: its ceiling, its prices and its pace. A resumed run keeps them."""

from typing import Any, Self

from pydantic import BaseModel

from trueplumb.engine.money.costs import Tariff
from trueplumb.engine.money.prices import Price, read_prices
from trueplumb.evidence.ledger import Ledger


class Terms(BaseModel, defer_build=True):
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

    def allow(self, tariff: Tariff) -> bool:
        """Say whether a request may be sent to a service."""
        covered = self.agreed if self.max_cost_usd is None else tariff.rate is not None
        return covered or not tariff.paid

    def changed(self, *, yes: bool, prices: str | None, no_cache: bool, **given: Any) -> Self:
        """Return these terms with what the user gives now. `prices` names a file."""
        given |= {"agreed": yes or self.agreed, "cache": self.cache and not no_cache}
        given["prices"] = None if prices is None else self.prices | read_prices(prices)
        return self.model_copy(update={k: v for k, v in given.items() if v is not None})
